//! Settings and variables. Each setting that skep reads, or must refuse, is one row of a table in [`TOPICS`].

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use Accepts::*;
use serde::{Deserialize, Serialize};
use skep_values::zone;

use crate::{Error, IoContext, Result, Role};

#[derive(Clone, Copy, Debug)]
pub enum Accepts {
    Boolean,
    Count,
    /// Bytes, such as `512MB`.
    Size,
    Port,
    /// Such as `90s` or `2h`. A bare number has this unit.
    Time(&'static str),
    Text,
    /// The name or offset of a time zone.
    Zone,
    OneOf(&'static [&'static str]),
    /// Another value would change results in a way that skep does not implement.
    OnlyDefault,
}

#[derive(Debug)]
pub struct Setting {
    pub name: &'static str,
    pub accepts: Accepts,
    pub default: &'static str,
    pub help: &'static str,
}

macro_rules! settings {
    ($($constant:ident: $name:literal, $accepts:expr, $default:expr, $help:literal;)*) => {
        use super::{Accepts::*, Setting};
        $(pub const $constant: Setting = Setting { name: $name, accepts: $accepts, default: $default, help: $help };)*
        pub(super) const ALL: &[Setting] = &[$($constant),*];
    };
}

mod estate;
mod files;
mod hbase;
mod java;
mod servers;
mod sqoop;
mod statements;
mod tuning;
mod values;

pub use estate::*;
pub use files::*;
pub use hbase::*;
pub use java::*;
pub use servers::*;
pub use sqoop::*;
pub use statements::*;
pub use values::*;

/// Every setting, under the heading that the manual gives it.
pub const TOPICS: [(&str, &[Setting]); 8] = [
    ("The shell and statements", statements::ALL),
    ("Values", values::ALL),
    ("Files", files::ALL),
    ("Java", java::ALL),
    ("Sqoop", sqoop::ALL),
    ("Servers", servers::ALL),
    ("HBase", hbase::ALL),
    ("Other machines", estate::ALL),
];

pub fn known() -> impl Iterator<Item = &'static Setting> {
    TOPICS.into_iter().flat_map(|(_, settings)| settings)
}

/// What to say of a `hive.*` name that neither skep nor Hive is known to have.
pub fn notice_of_unknown(name: &str) -> Option<Error> {
    let is_unknown = !tuning::is_tuning(name.strip_prefix("hive.")?) && known().all(|setting| setting.name != name);
    let notice = Error::semantic(format!("the setting `{name}` is unknown, and has no effect"));
    is_unknown.then(|| notice.suggest(name, known().map(|setting| setting.name)))
}

/// Whether the value of a setting or a variable is never shown.
pub fn is_secret(name: &str) -> bool {
    ["password", "secret", "credential", "access.key", "session.token", "encryption.key"]
        .iter()
        .any(|word| name.to_lowercase().contains(word))
}

/// Those that lift a limit, lead to another machine or load code.
fn is_for_admins(name: &str) -> bool {
    const FAMILIES: &str =
        "skep. fs. dfs.ha. dfs.namenode. hbase. hive.metastore.uris hive.aux. hive.added. hive.reloadable.";
    FAMILIES.split(' ').any(|family| name.starts_with(family)) && ![HIVE_VERSION.name, STRICT.name].contains(&name)
}

/// The values in force: `hiveconf` settings, and the `hivevar` and `system` variables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    values: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    pub system: BTreeMap<String, String>,
    /// Only a server lowers it, and no statement can change it.
    pub role: Role,
}

impl Settings {
    /// Reads the `*-site.xml` files of `folder`, if it exists. Hive's own file is read last.
    pub fn read_site_files(&mut self, folder: &Path) -> Result<()> {
        let entries = match std::fs::read_dir(folder) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
            entries => entries.naming(folder.display())?,
        };
        let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.to_string_lossy().ends_with("-site.xml"));
        files.sort_by_key(|file| (!file.ends_with("skep-site.xml"), !file.ends_with("hive-site.xml")));
        for file in files.iter().rev() {
            let text = std::fs::read_to_string(file).naming(file.display())?;
            self.read_site_text(&text).map_err(|error| error.within(file.display()))?;
        }
        Ok(())
    }

    fn read_site_text(&mut self, text: &str) -> Result<()> {
        let document = roxmltree::Document::parse(text).map_err(Error::execution)?;
        for property in document.descendants().filter(|node| node.has_tag_name("property")) {
            let child = |tag| property.children().find(|node| node.has_tag_name(tag)).and_then(|node| node.text());
            if let (Some(name), Some(value)) = (child("name"), child("value")) {
                self.set(name.trim(), value.trim())?;
            }
        }
        Ok(())
    }

    /// Other programs' settings are kept as they are, for `${hiveconf:...}` to find.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        if is_for_admins(name) {
            self.require(Role::Admin, format_args!("setting `{name}`"))?;
        }
        match known().find(|setting| setting.name == name) {
            Some(setting) => setting.check(value)?,
            None if name.starts_with("skep.") => {
                let error = Error::semantic(format!("there is no setting `{name}`"));
                return Err(error.suggest(name, known().map(|setting| setting.name)));
            }
            None => {}
        }
        self.values.insert(name.to_owned(), value.to_owned());
        Ok(())
    }

    /// Gives one setting, or all, the value that it has in `initial`.
    pub fn reset(&mut self, name: Option<&str>, initial: &Settings) {
        match name.map(|name| (name, initial.values.get(name))) {
            None => self.values = initial.values.clone(),
            Some((name, None)) => drop(self.values.remove(name)),
            Some((name, Some(value))) => drop(self.values.insert(name.to_owned(), value.clone())),
        }
    }

    /// Takes from `others` those that were not set here.
    pub fn fall_back_on(&mut self, others: &Settings) {
        others.values.iter().for_each(|(name, value)| {
            self.values.entry(name.clone()).or_insert_with(|| value.clone());
        });
    }

    /// The value that was set, or else the default.
    pub fn lookup(&self, name: &str) -> Option<&str> {
        let default = || known().find(|setting| setting.name == name).map(|setting| setting.default);
        self.values.get(name).map(String::as_str).or_else(default)
    }

    /// Every setting that has a value, by name.
    pub fn all(&self) -> BTreeMap<&str, &str> {
        let set = self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        known().map(|setting| (setting.name, setting.default)).chain(set).collect()
    }

    /// Those that were set, by name.
    pub fn given(&self) -> &BTreeMap<String, String> {
        &self.values
    }

    /// Those that were set and whose names start with any of `families`.
    pub fn only(&self, families: &[&str]) -> Self {
        let values = self.values.iter().filter(|(name, _)| families.iter().any(|start| name.starts_with(start)));
        Self { values: values.map(|(name, value)| (name.clone(), value.clone())).collect(), ..Self::default() }
    }

    pub fn text(&self, setting: &Setting) -> &str {
        self.values.get(setting.name).map_or(setting.default, String::as_str)
    }

    pub fn is_set(&self, setting: &Setting) -> bool {
        self.values.contains_key(setting.name)
    }

    /// The value of a setting that has had two names.
    pub fn renamed(&self, setting: &Setting, older: &Setting) -> &str {
        self.text(if self.is_set(setting) { setting } else { older })
    }

    pub fn flag(&self, setting: &Setting) -> bool {
        self.text(setting).eq_ignore_ascii_case("true")
    }

    pub fn size(&self, setting: &Setting) -> usize {
        bytes(self.text(setting)).unwrap_or(0)
    }

    pub fn renamed_size(&self, setting: &Setting, older: &Setting) -> usize {
        bytes(self.renamed(setting, older)).unwrap_or(0)
    }

    pub fn count(&self, setting: &Setting) -> usize {
        self.text(setting).parse::<u16>().map_or(0, usize::from)
    }

    /// `skep.threads`, or else one for each core.
    pub fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Some(self.count(&THREADS)).filter(|threads| *threads > 0).unwrap_or_else(cores)
    }

    pub fn port(&self, setting: &Setting) -> u16 {
        self.text(setting).parse().unwrap_or(0)
    }

    /// Nothing for a time of zero or less, which switches a limit off.
    pub fn time(&self, setting: &Setting) -> Option<Duration> {
        let Time(unit) = setting.accepts else { return None };
        time(self.text(setting), unit).filter(|time| !time.is_zero())
    }

    /// Refuses `what` to a server's client whose role is less than `needed`.
    pub fn require(&self, needed: Role, what: impl std::fmt::Display) -> Result<()> {
        self.role.require(needed, what)
    }
}

/// As Hive reads it: a unit is a symbol, or any word that starts like one.
pub fn time(text: &str, bare: &str) -> Option<Duration> {
    const SECOND: u64 = 1_000_000_000;
    #[rustfmt::skip]
    const UNITS: [(&str, &str, u64); 7] = [
        ("d", "day", 86_400 * SECOND), ("h", "hour", 3600 * SECOND), ("m", "min", 60 * SECOND), ("s", "sec", SECOND),
        ("ms", "msec", 1_000_000), ("us", "usec", 1000), ("ns", "nsec", 1),
    ];
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = if ["", "l", "L"].contains(&unit) { bare } else { unit }.to_ascii_lowercase();
    let (.., nanos) = UNITS.iter().find(|(symbol, word, _)| unit == *symbol || unit.starts_with(word))?;
    Some(Duration::from_nanos((number.trim().parse::<i64>().ok()?.max(0) as u64).saturating_mul(*nanos)))
}

fn bytes(text: &str) -> Option<usize> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_uppercase();
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit.trim_end_matches('B'))?;
    digits.parse::<usize>().ok()?.checked_mul(1 << (10 * power))
}

impl Setting {
    fn check(&self, value: &str) -> Result<()> {
        let is = |word: &&str| word.eq_ignore_ascii_case(value);
        let expected = match self.accepts {
            Boolean if !["true", "false"].iter().any(is) => "true or false".to_owned(),
            Count if !value.parse::<u16>().is_ok_and(|count| count <= 1024) => "a number up to 1024".to_owned(),
            Size if bytes(value).is_none() => "a size such as 512MB".to_owned(),
            Port if value.parse::<u16>().is_err() => "a port up to 65535".to_owned(),
            Time(unit) if time(value, unit).is_none() => "a time such as 90s or 2h".to_owned(),
            Zone if !is(&self.default) && zone::Zone::named_or_offset(value).is_none() => {
                "a zone such as Europe/Rome".to_owned()
            }
            OneOf(words) if !words.iter().any(is) => words.join(" or "),
            OnlyDefault if !is(&self.default) => {
                return Err(Error::not_implemented(format!("`{}={value}`", self.name)));
            }
            _ => return Ok(()),
        };
        Err(Error::semantic(format!("`{}` takes {expected}, not `{value}`", self.name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn site_files_may_start_with_a_byte_order_mark() {
        let mut settings = Settings::default();
        let property = "<property><name> hive.cli.print.header </name><value>TRUE</value></property>";
        settings.read_site_text(&format!("\u{feff}<configuration>\r\n{property}</configuration>")).unwrap();
        assert!(settings.flag(&PRINT_HEADER));
    }

    #[test]
    fn every_default_is_a_valid_value() {
        known().for_each(|setting| setting.check(setting.default).unwrap());
    }
}
