//! The table of verbs, and the reading of a command line by it.

use std::ops::RangeInclusive;

use skep_core::{Error, Result, Role};
use skep_fs::Store::{Local, Warehouse};

use crate::{MISUSE, Shell, attributes, change, copy, find, inspect, read};

struct Verb {
    name: &'static str,
    /// Also says which flags there are: each `[-x]`, or `[-x <value>]`.
    usage: &'static str,
    arguments: RangeInclusive<usize>,
    run: fn(&mut Shell, &Call) -> Result<()>,
}

const MANY: usize = usize::MAX;
const PUT: &str = "[-f] [-p] [-l] [-d] [-t <threads>] <localsrc> ... <dst>";
const GET: &str = "[-f] [-p] [-ignoreCrc] [-t <threads>] <src> ... <localdst>";

const fn verb(
    name: &'static str,
    usage: &'static str,
    arguments: RangeInclusive<usize>,
    run: fn(&mut Shell, &Call) -> Result<()>,
) -> Verb {
    Verb { name, usage, arguments, run }
}

#[rustfmt::skip]
static VERBS: &[Verb] = &[
    verb("appendToFile", "<localsrc> ... <dst>", 2..=MANY, copy::append),
    verb("cat", "[-ignoreCrc] <src> ...", 1..=MANY, read::cat),
    verb("chgrp", "[-R] GROUP PATH...", 2..=MANY, attributes::chgrp),
    verb("chmod", "[-R] <MODE[,MODE]... | OCTALMODE> PATH...", 2..=MANY, attributes::chmod),
    verb("chown", "[-R] [OWNER][:[GROUP]] PATH...", 2..=MANY, attributes::chown),
    verb("copyFromLocal", PUT, 1..=MANY, |shell, call| copy::copy(shell, call, Local, false)),
    verb("copyToLocal", GET, 1..=MANY, copy::get),
    verb("count", "[-q] [-h] [-v] <path> ...", 1..=MANY, inspect::count),
    verb("cp", "[-f] [-p] [-d] <src> ... <dst>", 2..=MANY, |shell, call| copy::copy(shell, call, Warehouse, false)),
    verb("df", "[-h] [<path> ...]", 0..=MANY, inspect::df),
    verb("du", "[-s] [-h] [-v] [-x] <path> ...", 0..=MANY, inspect::du),
    verb("dus", "[-h] <path> ...", 0..=MANY, |shell, call| inspect::du(shell, &call.with("s"))),
    verb("expunge", "[-immediate]", 0..=0, change::expunge),
    verb("find", "<path> ... <expression> ...", 0..=MANY, find::find),
    verb("get", GET, 1..=MANY, copy::get),
    verb("getmerge", "[-nl] [-skip-empty-file] <src> <localdst>", 2..=MANY, read::getmerge),
    verb("head", "<file>", 1..=1, read::head),
    verb("ls", "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [<path> ...]", 0..=MANY, inspect::ls),
    verb("lsr", "[<path> ...]", 0..=MANY, |shell, call| inspect::ls(shell, &call.with("R"))),
    verb("mkdir", "[-p] <path> ...", 1..=MANY, change::mkdir),
    verb("moveFromLocal", PUT, 1..=MANY, |shell, call| copy::copy(shell, call, Local, true)),
    verb("mv", "<src> ... <dst>", 2..=MANY, change::mv),
    verb("put", PUT, 1..=MANY, |shell, call| copy::copy(shell, call, Local, false)),
    verb("rm", "[-f] [-r] [-R] [-skipTrash] <src> ...", 1..=MANY, change::rm),
    verb("rmdir", "[--ignore-fail-on-non-empty] <dir> ...", 1..=MANY, change::rmdir),
    verb("rmr", "[-f] [-skipTrash] <src> ...", 1..=MANY, |shell, call| change::rm(shell, &call.with("r"))),
    verb("setrep", "[-R] [-w] <rep> <path> ...", 2..=MANY, attributes::setrep),
    verb("stat", "[format] <path> ...", 1..=MANY, inspect::stat),
    verb("tail", "[-f] <file>", 1..=1, read::tail),
    verb("test", "[-d] [-e] [-f] [-s] [-z] [-r] [-w] <path>", 1..=1, inspect::test),
    verb("text", "[-ignoreCrc] <src> ...", 1..=MANY, read::text),
    verb("touchz", "<path> ...", 1..=MANY, change::touchz),
];

const NOT_YET: [&str; 12] = [
    "checksum",
    "concat",
    "createSnapshot",
    "deleteSnapshot",
    "getfacl",
    "getfattr",
    "moveToLocal",
    "renameSnapshot",
    "setfacl",
    "setfattr",
    "touch",
    "truncate",
];

#[derive(Clone)]
pub struct Call {
    flags: Vec<String>,
    pub args: Vec<String>,
}

impl Call {
    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }

    fn with(&self, flag: &str) -> Self {
        Self { flags: [&self.flags[..], &[flag.to_owned()]].concat(), ..self.clone() }
    }

    /// The arguments, or else the user's folder.
    pub fn paths(&self) -> Vec<String> {
        if self.args.is_empty() { vec![".".to_owned()] } else { self.args.clone() }
    }

    /// The sources and the target, which is the current folder if there is only one argument.
    pub fn sources_and_target(&self) -> (&[String], &str) {
        self.args
            .split_last()
            .filter(|(_, sources)| !sources.is_empty())
            .map_or((&self.args, "."), |(target, sources)| (sources, target))
    }
}

impl Verb {
    fn usage(&self) -> String {
        format!("Usage: hadoop fs [generic options] -{} {}", self.name, self.usage)
    }

    /// In a server, standard input is the server's own, and `-tail -f` would never end.
    fn role(&self, call: &Call) -> Role {
        const READING: &str = "cat count df du dus find head ls lsr stat tail test text";
        match READING.split(' ').any(|name| name == self.name) {
            _ if call.args.iter().any(|arg| arg == "-") || (self.name == "tail" && !call.flags.is_empty()) => {
                Role::Admin
            }
            true => Role::Reader,
            false => Role::Writer,
        }
    }

    fn read(&self, mut args: &[String]) -> Result<Call> {
        let mut flags = Vec::new();
        while let [flag, rest @ ..] = args
            && flag.len() > 1
            && flag.starts_with('-')
        {
            let is_argument = self.name == "find" || (self.name == "chmod" && flag != "-R");
            args = match flag.as_str() {
                "--" => rest,
                _ if is_argument => args,
                _ if self.usage.contains(&format!("[{flag}]")) => rest,
                _ if self.usage.contains(&format!("[{flag} <")) => rest.get(1..).unwrap_or_default(),
                _ => return Err(Error::parse(format!("Illegal option {flag}"))),
            };
            if is_argument || flag == "--" {
                break;
            }
            flags.push(flag[1..].to_owned());
        }
        match args.len() {
            count if count < *self.arguments.start() => {
                Err(Error::parse(format!("Not enough arguments: expected {} but got {count}", self.arguments.start())))
            }
            count if count > *self.arguments.end() => {
                Err(Error::parse(format!("Too many arguments: expected {} but got {count}", self.arguments.end())))
            }
            _ => Ok(Call { flags, args: args.to_vec() }),
        }
    }
}

impl Shell<'_> {
    pub(crate) fn dispatch(&mut self, args: &[String]) -> Result<()> {
        let all = || {
            VERBS
                .iter()
                .map(|verb| format!("\t[-{} {}]", verb.name, verb.usage))
                .fold("Usage: hadoop fs [generic options]".to_owned(), |text, line| text + "\n" + &line)
        };
        let find = |word: &str| VERBS.iter().find(|verb| verb.name == word.trim_start_matches('-'));
        let (word, rest) = args.split_first().map_or(("", args), |(word, rest)| (word, rest));
        let generic = match (word, rest) {
            ("-D", [setting, rest @ ..]) => Some((setting.as_str(), rest)),
            _ => word.strip_prefix("-D").map(|setting| (setting, rest)),
        };
        if let Some((setting, rest)) = generic {
            let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
            return self.settings.set(name, value).and_then(|()| self.dispatch(rest));
        }
        match (word, rest) {
            ("-fs", [address, rest @ ..]) if self.locate(address, Warehouse)?.store != Local => {
                self.settings.set(skep_core::settings::DEFAULT_FS.name, address).and_then(|()| self.dispatch(rest))
            }
            ("-help" | "--help" | "-usage" | "-h", topics) => {
                self.say(topics.first().and_then(|topic| find(topic)).map_or_else(all, Verb::usage))
            }
            _ if let Some(verb) = find(word).filter(|_| word.starts_with('-')) => {
                self.verb = verb.name;
                self.warehouse.configure(&self.settings);
                let outcome = verb.read(rest).and_then(|call| {
                    self.settings.require(verb.role(&call), word)?;
                    (verb.run)(self, &call)
                });
                self.tolerate(outcome)?;
                if self.status == MISUSE {
                    (self.complain)(&verb.usage());
                }
                Ok(())
            }
            _ if ["-fs", "-conf"].contains(&word) || NOT_YET.contains(&word.trim_start_matches('-')) => {
                Err(Error::not_implemented(word))
            }
            _ => {
                (self.complain)(&if word.is_empty() { all() } else { format!("{word}: Unknown command\n{}", all()) });
                self.status = MISUSE;
                Ok(())
            }
        }
    }
}
