//! The statements that are commands to the shell, not HiveQL: `SET`, `RESET`, `dfs`, `!` and those about resources.

use std::process::{Command, Stdio};

use skep_core::settings::{METASTORE_URIS, TIME_ZONE, is_secret, notice_of_unknown};
use skep_core::{Error, IoContext, Result, Role};
use skep_syntax::variables;

use crate::{Console, Session};

impl Session {
    /// Gives nothing if `word`, which is in lower case, starts no command.
    pub(crate) fn command(&mut self, word: &str, rest: &str, console: &mut Console) -> Option<Result<()>> {
        let rest = &rest.replace("\\;", ";");
        Some(match word {
            "set" => self.set(rest, console),
            "reset" => {
                let names: Vec<_> = rest.split_whitespace().filter(|name| *name != "-d").map(Some).collect();
                (if names.is_empty() { vec![None] } else { names })
                    .into_iter()
                    .for_each(|name| self.settings.reset(name, &self.initial));
                self.warehouse.configure(&self.settings);
                Ok(())
            }
            "dfs" => self.dfs(rest, console),
            "!" => self.settings.require(Role::Admin, "running a program").and_then(|()| shell(rest, console)),
            "add" if let Err(refusal) = self.settings.require(Role::Admin, "ADD") => Err(refusal),
            "add" | "list" | "delete" => self.resource_command(word, &words(rest), console)?,
            _ => return None,
        })
    }

    fn set(&mut self, rest: &str, console: &mut Console) -> Result<()> {
        if let [time, zone, name] = &words(rest)[..]
            && [time, zone].map(|word| word.to_ascii_lowercase()) == ["time", "zone"]
        {
            return self.settings.set(TIME_ZONE.name, name);
        }
        let Some((name, value)) = rest.split_once('=').map(|(name, value)| (name.trim(), value.trim())) else {
            return self.show_setting(rest, console);
        };
        // Usually a semicolon is missing, and the next statement would be lost inside the value.
        if value.contains('\n') && name.contains('.') && !name.starts_with("hivevar:") {
            return Err(Error::parse(format!("the value of `{name}` goes on past the end of its line"))
                .with_hint("end the SET with `;`"));
        }
        self.assign(name, value)?;
        if name.ends_with(METASTORE_URIS.name) {
            self.mention_metastore(console);
        }
        Ok(())
    }

    /// As `SET name=value` does.
    pub fn assign(&mut self, name: &str, value: &str) -> Result<()> {
        match name.split_once(':') {
            Some(("hivevar", name)) => drop(self.settings.variables.insert(name.to_owned(), value.to_owned())),
            Some(("system", name)) => {
                self.settings.require(Role::Admin, format_args!("setting `system:{name}`"))?;
                self.settings.system.insert(name.to_owned(), value.to_owned());
            }
            Some(("env", _)) => return Err(Error::semantic("env:* variables cannot be set")),
            Some(("hiveconf" | "metaconf", name)) => self.set_setting(name, value)?,
            _ => self.set_setting(name, value)?,
        }
        Ok(())
    }

    fn set_setting(&mut self, name: &str, value: &str) -> Result<()> {
        notice_of_unknown(name).into_iter().for_each(|notice| self.notices.mention(notice));
        self.settings.set(name, value).map(|()| self.warehouse.configure(&self.settings))
    }

    fn show_setting(&self, name: &str, console: &mut Console) -> Result<()> {
        let line = |name: &str, value: &str| match is_secret(name) {
            true => format!("{name} is a hidden config"),
            false => format!("{name}={value}"),
        };
        if name.is_empty() || name == "-v" {
            let variables = [("hivevar", &self.settings.variables), ("system", &self.settings.system)];
            let variables = variables
                .into_iter()
                .flat_map(|(space, all)| all.iter().map(move |(name, value)| line(&format!("{space}:{name}"), value)));
            return console
                .print(self.settings.all().into_iter().map(|(name, value)| line(name, value)).chain(variables));
        }
        if name.contains(char::is_whitespace) {
            let is_hive = ["role", "autocommit", "transaction"]
                .iter()
                .any(|word| name.to_lowercase().starts_with(&format!("{word} ")));
            return Err(if is_hive {
                Error::not_implemented(format!("SET {name}"))
            } else {
                Error::parse("expected SET name=value")
            });
        }
        variables::permit(name, &self.settings)?;
        let value = self.settings.lookup(name).map(Into::into).or_else(|| variables::lookup(name, &self.settings));
        console.print([value.map_or_else(|| format!("{name} is undefined"), |value| line(name, &value))])
    }

    fn dfs(&self, rest: &str, console: &mut Console) -> Result<()> {
        let mut complaints = Vec::new();
        let status = skep_dfs::run(&words(rest), &self.warehouse, &self.settings, console.out, &mut |line| {
            complaints.push(line.to_owned())
        })?;
        match complaints.first() {
            _ if status == 0 => Ok(()),
            Some(first) => {
                complaints[1..].iter().for_each(|line| (console.tell)(line));
                Err(Error::execution(first.lines().next().unwrap_or_default()))
            }
            None => Err(Error::execution(format!("the command failed with exit code {status}"))),
        }
    }
}

fn words(text: &str) -> Vec<String> {
    skep_core::transform::words(text, &[' ', '\t', '\n'])
}

/// As in Hive, no shell reads the line: `|`, `>` and `*` are plain arguments.
fn shell(line: &str, console: &mut Console) -> Result<()> {
    let words = words(line);
    let (program, args) = words.split_first().ok_or_else(|| Error::parse("expected a command after `!`"))?;
    let mut child =
        Command::new(program).args(args).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().naming(program)?;
    let copied = child.stdout.take().map_or(Ok(0), |mut output| std::io::copy(&mut output, console.out));
    let status = child.wait().naming(program)?;
    copied.map_err(Error::output)?;
    if status.success() { Ok(()) } else { Err(Error::execution(format!("`{program}` failed with {status}"))) }
}
