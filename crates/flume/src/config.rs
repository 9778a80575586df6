//! The properties file. Each value remembers its line, for errors, and whether anything has read it, for warnings.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use java_properties::{LineContent, PropertiesIter};
use skep_core::{Error, Result, strings};
use skep_values::regex::Regex;
use skep_values::time::Zone;

/// The property that makes `${NAME}` in the file a variable of the environment.
const ENVIRONMENT: (&str, &str) = ("propertiesImplementation", "org.apache.flume.node.EnvVarResolverProperties");

pub struct Config {
    file: String,
    zone: Zone,
    entries: BTreeMap<String, Entry>,
    /// The keys that were looked for, which a misspelt one is compared with.
    asked: RefCell<BTreeSet<String>>,
}

struct Entry {
    value: String,
    line: usize,
    is_read: Cell<bool>,
}

/// The keys that start alike, such as those of one sink.
#[derive(Clone)]
pub struct Section<'c> {
    config: &'c Config,
    /// Empty, or with its last dot.
    prefix: String,
}

/// The library would read escapes in comments too, and refuse `# see C:\users`.
fn without_comments(text: &str) -> String {
    let (mut kept, mut is_continued) = (String::new(), false);
    for line in text.trim_start_matches('\u{feff}').replace("\r\n", "\n").split(['\n', '\r']) {
        let line = if !is_continued && line.trim_start().starts_with(['#', '!']) { "" } else { line };
        is_continued = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
        kept.extend([line, "\n"]);
    }
    kept
}

/// Replaces each `${NAME}` with the environment's variable.
fn substitute(mut value: &str) -> Result<String> {
    let mut done = String::new();
    while let Some((before, rest)) = value.split_once("${")
        && let Some((name, after)) = rest.split_once('}')
    {
        let missing = |_| Error::semantic(format!("the environment has no variable `{name}`"));
        done.extend([before, &std::env::var(name).map_err(missing)?]);
        value = after;
    }
    Ok(done + value)
}

impl Config {
    /// The `properties` are Java's, from the command line.
    pub fn parse(file: &str, bytes: &[u8], properties: &[(&str, &str)]) -> Result<Self> {
        let zone = match properties.iter().rfind(|(name, _)| *name == "user.timezone") {
            Some((property, name)) => zone(name).map_err(|error| error.within(format!("-D{property}")))?,
            None => Zone::of_session(None).0,
        };
        let (text, mut entries) = (without_comments(&strings::from_bytes(bytes)), BTreeMap::new());
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
            let line = line.map_err(|cause| {
                Error::parse("a `\\u` escape is malformed")
                    .within(format!("{file}:{}", cause.line_number().unwrap_or(0)))
            })?;
            let (number, LineContent::KVPair(key, value)) = (line.line_number(), line.consume_content()) else {
                continue;
            };
            let value = if properties.contains(&ENVIRONMENT) { substitute(&value) } else { Ok(value) };
            let value = value.map_err(|error| error.within(format!("{file}:{number}")))?;
            // Java's `trim`, which takes control characters too.
            let value = value.trim_matches(|c| c <= ' ').to_owned();
            entries.insert(key, Entry { value, line: number, is_read: Cell::new(false) });
        }
        Ok(Self { file: file.to_owned(), zone, entries, asked: RefCell::default() })
    }

    pub fn root(&self) -> Section<'_> {
        Section { config: self, prefix: String::new() }
    }
}

impl<'c> Section<'c> {
    pub fn section(&self, name: &str) -> Self {
        Self { config: self.config, prefix: format!("{}{name}.", self.prefix) }
    }

    /// Such as `a1.sinks.k1`.
    pub fn name(&self) -> &str {
        self.prefix.trim_end_matches('.')
    }

    /// That of the agent's own clocks.
    pub fn zone(&self) -> Zone {
        self.config.zone
    }

    fn entries(&self) -> impl Iterator<Item = (&'c str, &'c Entry)> {
        let from_here = self.config.entries.range(self.prefix.clone()..);
        from_here.map_while(|(key, entry)| Some((key.strip_prefix(&self.prefix)?, entry)))
    }

    /// Without marking them as read.
    pub fn keys(&self) -> impl Iterator<Item = &'c str> {
        self.entries().map(|(key, _)| key)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&'c str, &'c str)> {
        self.entries().inspect(|(_, entry)| entry.is_read.set(true)).map(|(key, entry)| (key, &*entry.value))
    }

    /// The file and the line of `key` or, if it is missing, of the section's start. And then the key in full.
    pub fn place(&self, key: &str) -> String {
        let key = format!("{}{key}", self.prefix);
        let own = self.config.entries.get(&key).map(|entry| entry.line);
        let first = |start: &str| {
            let inside = self.config.entries.iter().filter(|(key, _)| key.starts_with(start));
            inside.map(|(_, entry)| entry.line).min()
        };
        let line = own.or_else(|| key.rmatch_indices('.').find_map(|(dot, _)| first(&key[..=dot])));
        format!("{}{}: {key}", self.config.file, line.map(|line| format!(":{line}")).unwrap_or_default())
    }

    /// Even an empty value.
    pub fn raw(&self, key: &str) -> Option<&'c str> {
        let key = format!("{}{key}", self.prefix);
        let entry = self.config.entries.get(&key).inspect(|entry| entry.is_read.set(true));
        self.config.asked.borrow_mut().insert(key);
        entry.map(|entry| &*entry.value)
    }

    /// As in Flume, an empty value is no value.
    pub fn text(&self, key: &str) -> Option<&'c str> {
        self.raw(key).filter(|value| !value.is_empty())
    }

    pub fn required(&self, key: &str) -> Result<&'c str> {
        let missing = || {
            let unread =
                self.entries().filter(|(other, entry)| !entry.is_read.get() && other.eq_ignore_ascii_case(key));
            let error = Error::semantic("a value is required").within(self.place(key));
            unread.fold(error, |error, (other, _)| error.with_hint(format!("`{other}` has the wrong letter case")))
        };
        self.text(key).ok_or_else(missing)
    }

    /// Reads a value that has a `default`, or else is required. An error gets the value's place.
    pub fn read<T>(&self, key: &str, default: Option<&'c str>, read: impl FnOnce(&'c str) -> Result<T>) -> Result<T> {
        let value = self.text(key).or(default).map_or_else(|| self.required(key), Ok)?;
        read(value).map_err(|error| error.within(self.place(key)))
    }

    /// Reads a value that may be missing.
    pub fn optional<T>(&self, key: &str, read: impl FnOnce(&'c str) -> Result<T>) -> Result<Option<T>> {
        self.text(key).map(|_| self.read(key, None, read)).transpose()
    }

    pub fn choice<T: Copy>(&self, key: &str, default: Option<&'c str>, choices: &[(&str, T)]) -> Result<T> {
        self.read(key, default, |value| {
            let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value));
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            found.map(|(_, choice)| *choice).ok_or_else(|| wrong(value, &names.join(" or ")))
        })
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        self.choice(key, Some(if default { "true" } else { "false" }), &[("true", true), ("false", false)])
    }

    pub fn bounded(&self, key: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let expected = match range.end() {
            &u64::MAX => format!("a whole number from {} up", range.start()),
            end => format!("a whole number from {} to {end}", range.start()),
        };
        self.optional(key, |value| {
            value.parse().ok().filter(|n| range.contains(n)).ok_or_else(|| wrong(value, &expected))
        })
    }

    pub fn number(&self, key: &str, default: u64) -> Result<u64> {
        Ok(self.bounded(key, 0..=u64::MAX)?.unwrap_or(default))
    }

    pub fn milliseconds(&self, key: &str, default: u64) -> Result<Duration> {
        self.number(key, default).map(Duration::from_millis)
    }

    /// The names in a list, each once.
    pub fn names(&self, key: &str) -> Vec<&'c str> {
        let mut seen = BTreeSet::new();
        self.text(key).unwrap_or_default().split_whitespace().filter(|name| seen.insert(*name)).collect()
    }

    /// Checks numbers that only tune Flume's threads, buffers and retries.
    pub fn tuning(&self, keys: &str) -> Result<()> {
        let check = |value: &str| value.parse::<i64>().map_err(|_| wrong(value, "a whole number"));
        keys.split_whitespace().try_for_each(|key| self.optional(key, check).map(drop))
    }

    /// Accepts other keys that change no result here.
    pub fn moot(&self, keys: &str) {
        keys.split_whitespace().for_each(|key| _ = self.raw(key));
    }

    /// The row of `kinds` that `key` names, by its short name or its Java class. `others` are Flume's that skep lacks.
    pub fn kind<T: Copy>(
        &self,
        key: &str,
        default: Option<&'c str>,
        kinds: &[(&str, &str, T)],
        others: &str,
    ) -> Result<T> {
        self.read(key, default, |value| {
            let class = value.strip_prefix("org.apache.flume.").map(|class| class.trim_end_matches("$Builder"));
            let found = kinds.iter().find(|(name, own, _)| name.eq_ignore_ascii_case(value) || class == Some(own));
            let names = kinds.iter().map(|(name, ..)| *name);
            let hint = format!("skep has {}", names.clone().collect::<Vec<_>>().join(", "));
            let lower = value.to_ascii_lowercase();
            found.map(|(.., kind)| *kind).ok_or_else(|| {
                match value.contains('.') || others.split_whitespace().any(|other| other == lower) {
                    true => Error::not_implemented(format!("`{value}`")).with_hint(hint),
                    false => Error::semantic(format!("`{value}` is unknown")).with_hint(hint).suggest(&lower, names),
                }
            })
        })
    }

    /// Flume passes over keys that it does not know, so files that work have some. They are not errors.
    pub fn unread(&self) -> Vec<Error> {
        let mut unread: Vec<_> = self.entries().filter(|(_, entry)| !entry.is_read.get()).collect();
        unread.sort_by_key(|(_, entry)| entry.line);
        let asked = self.config.asked.borrow();
        let notice = |(key, _): (&str, _)| {
            // Only the keys of the same component are compared, without the start that they share.
            let split = key.match_indices('.').nth(1).map_or(0, |(dot, _)| dot + 1);
            let (component, own) = (format!("{}{}", self.prefix, &key[..split]), &key[split..]);
            let known = asked.iter().filter_map(|known| known.strip_prefix(&component));
            let error = Error::semantic("nothing reads this key").within(self.place(key));
            match known.clone().find(|known| known.ends_with(&format!(".{own}"))) {
                Some(longer) => error.with_hint(format!("did you mean `{longer}`?")),
                None => error.suggest(own, known),
            }
        };
        unread.into_iter().map(notice).collect()
    }
}

fn wrong(value: &str, expected: &str) -> Error {
    let error = Error::semantic(format!("expected {expected}, not `{value}`"));
    if value.contains('#') { error.with_hint("a comment needs a line of its own") } else { error }
}

pub fn zone(name: &str) -> Result<Zone> {
    Zone::named(name).ok_or_else(|| Error::semantic(format!("`{name}` is not a time zone")))
}

pub fn regex(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(Error::semantic)
}

/// A regular expression that must match all of a name.
pub struct NamePattern(Regex);

impl NamePattern {
    pub fn new(pattern: &str) -> Result<Self> {
        regex(pattern).and_then(|_| regex(&format!(r"\A(?:{pattern})\z"))).map(Self)
    }

    pub fn matches(&mut self, name: &str) -> bool {
        matches!(self.0.find(name, 0), Ok(Some(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_keeps_its_values_and_lines() {
        let text = "\u{feff}a.x = 1 \r\n# C:\\users\\\r\n\r\na.y : two \\\r\n  # words\r\na.z \\u4e2d文\\\\d\r\n";
        let config = Config::parse("f", text.as_bytes(), &[]).unwrap();
        let section = config.root().section("a");
        assert_eq!(section.pairs().collect::<Vec<_>>(), [("x", "1"), ("y", "two # words"), ("z", "中文\\d")]);
        assert_eq!(section.place("z"), "f:6: a.z");
    }

    #[test]
    fn random_files_are_read_or_refused_with_a_line() {
        let pieces: [&[u8]; 14] =
            [b"a", b".", b"=", b":", b" ", b"\\", b"\\u", b"00e9", b"\n", b"\r", b"#", b"\xff", b"${", b"}"];
        let (mut random, mut read) = (fastrand::Rng::with_seed(8), 0);
        for _ in 0..2000 {
            let bytes =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect::<Vec<_>>().concat();
            match Config::parse("f", &bytes, &[ENVIRONMENT]) {
                Ok(config) => read += config.root().unread().len(),
                Err(error) => assert!(error.message().starts_with("f:") && !error.message().starts_with("f:0")),
            }
        }
        assert!(read > 500);
    }
}
