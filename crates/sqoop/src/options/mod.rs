//! A command line, read by the rules of Sqoop's parser. No error repeats a value, since any might be a password.

mod file;
mod known;

use std::collections::BTreeMap;

pub use file::{arguments, expand};
use known::Known;
pub use known::{TOOLS, Tool, help};
use serde::{Deserialize, Serialize};
use skep_core::{Error, Result};

/// A saved job holds this, so it is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub tool: Tool,
    /// By long name. A flag's value is empty.
    pub given: BTreeMap<String, String>,
    /// Those of `-D`.
    pub settings: BTreeMap<String, String>,
    /// What follows `--`.
    pub rest: Vec<String>,
}

const SHORT_NAMES: [(&str, &str); 4] = [("m", "num-mappers"), ("e", "query"), ("z", "compress"), ("h", "help")];
/// Hadoop's options that ship files to a cluster or choose one.
const GENERIC: [&str; 4] = ["libjars", "files", "archives", "jt"];

impl Options {
    /// The first of the arguments names the tool.
    pub fn of_command(args: &[String]) -> Result<Self> {
        let name = args.first().map_or("", String::as_str);
        match TOOLS.iter().find(|(own, ..)| *own == name) {
            Some((_, tool, _)) => Self::parse(*tool, &args[1..]),
            None if ["codegen", "import-mainframe", "merge", "metastore"].contains(&name) => {
                Err(Error::not_implemented(format!("`sqoop {name}`")))
            }
            None => Err(Error::semantic("the first argument must be a tool, such as `import` or `export`")
                .with_hint("`sqoop help` lists them")
                .suggest(name, TOOLS.map(|(name, ..)| name))),
        }
    }

    pub fn parse(tool: Tool, args: &[String]) -> Result<Self> {
        let mut options = Self { tool, given: BTreeMap::new(), settings: BTreeMap::new(), rest: Vec::new() };
        let (mut args, mut previous) = (args.iter(), tool.name().to_owned());
        while let Some(arg) = args.next() {
            if arg == "--" {
                options.rest.extend(args.by_ref().cloned());
            } else if let Some(pair) = arg.strip_prefix("-D") {
                let pair = if pair.is_empty() { args.next().map_or("", String::as_str) } else { pair };
                let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
                options.settings.insert(name.to_owned(), value.to_owned());
            } else if arg.starts_with('-') {
                previous = options.take(arg, &mut args)?;
            } else if !arg.is_empty() {
                return Err(Error::semantic(format!("what follows {previous} is not an option"))
                    .with_hint("quote a value that has spaces, and end a continued line with `\\` alone"));
            }
        }
        Ok(options)
    }

    /// Gives the option's name for messages.
    fn take(&mut self, arg: &str, args: &mut std::slice::Iter<String>) -> Result<String> {
        let bare = arg.trim_start_matches('-');
        let (name, joined) = match bare.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None if let Some(count) = bare.strip_prefix('m').filter(|it| it.parse::<u32>().is_ok()) => {
                ("m", Some(count))
            }
            None => (bare, None),
        };
        let name = SHORT_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |(_, long)| long);
        // MySQL's own client takes `-pSECRET`.
        let shown = match known::find(self.tool, name) {
            None if !arg.starts_with("--") => arg.chars().take(2).collect(),
            _ => format!("--{}", name.split_whitespace().next().unwrap_or_default()),
        };
        let value = match known::find(self.tool, name) {
            Some(Known::Flag) if joined.is_none() => "",
            Some(Known::Flag) => return Err(Error::semantic(format!("{shown} takes no value"))),
            Some(Known::Valued) => {
                let is_option =
                    |next: &str| next.strip_prefix("--").and_then(|it| known::find(self.tool, it)).is_some();
                let value = joined.or_else(|| args.next().map(String::as_str).filter(|next| !is_option(next)));
                value.ok_or_else(|| Error::semantic(format!("{shown} needs a value")))?
            }
            Some(Known::Missing) => return Err(Error::not_implemented(shown)),
            Some(Known::OfOtherTools) => {
                return Err(Error::semantic(format!("`sqoop {}` does not take {shown}", self.tool.name())));
            }
            None if GENERIC.contains(&name) => return Ok(args.next().map_or(shown, |_| format!("-{name}"))),
            None if name == "conf" || name == "fs" => {
                return Err(Error::not_implemented(format!("-{name}")).with_hint("use -D, or HADOOP_CONF_DIR"));
            }
            None => return Err(Error::semantic(format!("no option {shown}")).suggest(&shown, known::names(self.tool))),
        };
        // Java's parser drops double quotes around a value, and keeps the first of two values.
        let inner = value.strip_prefix('"').and_then(|it| it.strip_suffix('"')).filter(|it| !it.contains('"'));
        self.given.entry(name.to_owned()).or_insert_with(|| inner.unwrap_or(value).to_owned());
        Ok(shown)
    }

    pub fn has(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(String::as_str)
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| Error::semantic(format!("`sqoop {}` needs --{name}", self.tool.name())))
    }

    pub fn count(&self, name: &str) -> Result<Option<u64>> {
        let wrong = |_| Error::semantic(format!("--{name} needs a whole number"));
        self.get(name).map(|text| text.trim().parse::<i64>().map(|it| it.max(0) as u64).map_err(wrong)).transpose()
    }

    pub fn list(&self, name: &str) -> Option<Vec<&str>> {
        self.get(name).map(|list| list.split(',').map(str::trim).filter(|item| !item.is_empty()).collect())
    }

    /// `a=int,b=decimal(9,2)`. Sqoop wants such a comma written as `%2C`, which works too.
    pub fn mapping(&self, name: &str) -> Result<Vec<(String, String)>> {
        let mut pairs = Vec::<(String, String)>::new();
        for item in self.list(name).unwrap_or_default() {
            let item = skep_core::partition::unescape(item);
            match (item.split_once('='), pairs.last_mut()) {
                (Some((column, ty)), _) => pairs.push((column.trim().to_owned(), ty.trim().to_owned())),
                (None, Some((_, ty))) if ty.contains(['(', '<']) => *ty += &format!(",{item}"),
                _ => return Err(Error::semantic(format!("--{name} needs COLUMN=TYPE"))),
            }
        }
        Ok(pairs)
    }

    /// Refuses both options of any pair.
    pub fn exclude(&self, pairs: &[[&str; 2]]) -> Result<()> {
        match pairs.iter().find(|pair| pair.iter().all(|name| self.has(name))) {
            Some([one, other]) => Err(Error::semantic(format!("--{one} and --{other} do not go together"))),
            None => Ok(()),
        }
    }

    /// Refuses the first option of any pair without the second.
    pub fn require(&self, pairs: &[[&str; 2]]) -> Result<()> {
        match pairs.iter().find(|[one, other]| self.has(one) && !self.has(other)) {
            Some([one, other]) => Err(Error::semantic(format!("--{one} needs --{other}"))),
            None => Ok(()),
        }
    }

    /// PostgreSQL's `-- --schema NAME`. The other arguments there are for programs that skep does not run.
    pub fn schema(&self) -> Result<Option<&str>> {
        let is_needless = |arg: &&String| arg.is_empty() || arg.starts_with("--default-character-set=");
        match self.rest.iter().filter(|arg| !is_needless(arg)).map(String::as_str).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            ["--schema", name] => Ok(Some(name)),
            [joined] if joined.starts_with("--schema=") => Ok(joined.strip_prefix("--schema=")),
            _ => Err(Error::not_implemented("anything after `--` but `--schema NAME`")),
        }
    }
}
