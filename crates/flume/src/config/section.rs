//! Reading one component's values, with errors that say where each is.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use skep_core::{Error, Result};
use skep_values::time::Zone;

use super::{Config, Entry};

/// The keys that start alike, such as those of one sink.
#[derive(Clone)]
pub struct Section<'c> {
    config: &'c Config,
    /// Empty, or with its last dot.
    prefix: String,
}

impl<'c> Section<'c> {
    pub(super) fn root(config: &'c Config) -> Self {
        Self { config, prefix: String::new() }
    }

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
