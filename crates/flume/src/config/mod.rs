//! The properties file. Each value remembers its line, for errors, and whether anything has read it, for warnings.

mod section;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use java_properties::{LineContent, PropertiesIter};
pub use section::Section;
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
        Section::root(self)
    }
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
