//! Beeline: where its lines come from, how they make statements, and how it ends.

mod arguments;
mod commands;
mod connection;
mod output;
mod statement;
mod table;
mod url;

use std::fs::File;
use std::io::Write;

use arguments::{Arguments, Options, USAGE};
pub use commands::may_hold_password;
use connection::Connection;
use skep_core::{Error, ErrorKind, IoContext, Result, Settings, strings};
use skep_session::Console;
use skep_syntax::script::{self, statements};
use skep_warehouse::Warehouse;
use statement::Interrupt;
use url::Url;

use crate::idl::{Pairs, Status};

const TITLE: &str = concat!("Beeline of skep ", env!("CARGO_PKG_VERSION"));
const DEEPEST_SCRIPT: usize = 64;
/// Beeline's exit codes. With `-e` it is the number of those that failed.
const MISUSE: u8 = 255;
const CANNOT_START: u8 = 1;
const FAILED: u8 = 2;
const INTERRUPTED: u8 = 130;

pub enum Line {
    Text(String),
    /// Ctrl-C.
    Interrupted,
    End,
}

/// Standard input, or the terminal.
pub trait Input {
    fn is_terminal(&self) -> bool;
    fn line(&mut self, prompt: &str) -> Result<Line>;
    fn password(&mut self, prompt: &str) -> Result<String>;
    fn history(&self) -> Vec<String>;
}

struct Slot {
    url: Url,
    login: (String, String),
    /// For the prompt.
    database: String,
    connection: Option<Connection>,
}

/// The lines that are being run.
struct Source {
    /// What errors call it, unless there is no use in that.
    name: Option<String>,
    /// Those that are left, unless they come from the input.
    lines: Option<std::vec::IntoIter<String>>,
    number: usize,
}

struct Shell<'a, 'c> {
    warehouse: &'a Warehouse,
    settings: Settings,
    input: &'a mut dyn Input,
    console: &'a mut Console<'c>,
    options: Options,
    configuration: Pairs,
    first_files: Vec<String>,
    slots: Vec<Slot>,
    current: usize,
    /// The innermost is last.
    sources: Vec<Source>,
    record: Option<(String, File)>,
    interrupt: Interrupt,
    is_quitting: bool,
    /// As after `| head`, which is no failure.
    has_lost_reader: bool,
}

/// Nothing if it has been told already.
type Failed = Option<Status>;

fn failed(error: Error) -> Failed {
    Some(Status::error(error, "", 0))
}

/// Gives the exit status.
pub fn run(args: &[String], warehouse: &Warehouse, input: &mut dyn Input, console: &mut Console) -> Result<u8> {
    let given = match Arguments::read(args) {
        Ok(given) if given.wants_help || given.wants_version => {
            return writeln!(console.out, "{}", if given.wants_help { USAGE } else { TITLE })
                .map(|()| 0)
                .map_err(Error::output);
        }
        Ok(given) if given.file.is_none() || given.statements.is_empty() => given,
        Ok(_) => {
            (console.tell)("The '-e' and '-f' options cannot be specified simultaneously");
            return Ok(CANNOT_START);
        }
        Err(error) => {
            (console.tell)(&format!("beeline: {error}\n`beeline --help` lists the options."));
            return Ok(if error.kind() == ErrorKind::Parse { MISUSE } else { CANNOT_START });
        }
    };
    let Arguments { url, user, password, statements, file, first_files, configuration, options, .. } = given;
    let (settings, interrupt) = (warehouse.configured_settings()?, Interrupt::new()?);
    // Hive 3 takes a default from beeline-site.xml.
    let named = |name: &str| settings.lookup(&format!("beeline.hs2.jdbc.url.{name}"));
    let url = url.or_else(|| named("default").and_then(named).map(str::to_owned));
    #[rustfmt::skip]
    let mut shell = Shell {
        warehouse, settings, input, console, options, configuration, first_files, slots: Vec::new(), current: 0,
        sources: Vec::new(), record: None, interrupt, is_quitting: false, has_lost_reader: false,
    };
    let is_connected = url.is_some_and(|url| {
        let outcome = shell.connect(&url, Some(user), password);
        shell.report(outcome, None)
    });
    let status = match file {
        Some(path) => {
            let outcome = shell.run_file(&path);
            if shell.report(outcome, None) { 0 } else { FAILED }
        }
        None if statements.is_empty() => {
            shell.inform(TITLE);
            if shell.run_lines(Source { name: None, lines: None, number: 0 }, false) { 0 } else { FAILED }
        }
        None if !is_connected && !statements[0].trim_start().starts_with('!') => {
            shell.tell("Cannot run commands specified using -e. No current connection");
            CANNOT_START
        }
        None => statements.iter().filter(|text| !shell.run_lines(Source::of(None, text), true)).count().min(255) as u8,
    };
    shell.close_all();
    Ok(if shell.interrupt.is_raised() {
        INTERRUPTED
    } else if shell.has_lost_reader {
        0
    } else {
        status
    })
}

/// Spares a long statement with semicolons in its strings from being cut up anew after each line.
fn may_end(line: &str) -> bool {
    line.contains("*/") || line.split("--").any(|part| part.trim_end().ends_with(';'))
}

impl Source {
    fn of(name: Option<&str>, text: &str) -> Self {
        let lines: Vec<_> = text.replace("\r\n", "\n").split(['\n', '\r']).map(str::to_owned).collect();
        Self { name: name.map(str::to_owned), lines: Some(lines.into_iter()), number: 0 }
    }
}

impl Shell<'_, '_> {
    fn tell(&mut self, line: &str) {
        (self.console.tell)(line);
        self.record.iter_mut().for_each(|(_, file)| drop(writeln!(file, "{line}")));
    }

    fn inform(&mut self, line: &str) {
        if !self.options.flag("silent") {
            self.tell(line);
        }
    }

    fn print(&mut self, bytes: &[u8]) -> Result<(), Failed> {
        self.record.iter_mut().try_for_each(|(path, file)| file.write_all(bytes).naming(path)).map_err(failed)?;
        self.console.out.write_all(bytes).and_then(|()| self.console.out.flush()).map_err(Error::output).map_err(
            |error| {
                self.is_quitting = true;
                self.has_lost_reader = error.kind() == ErrorKind::OutputClosed;
                failed(error).filter(|_| !self.has_lost_reader)
            },
        )
    }

    /// Tells of a failure, and says whether there was none.
    fn report(&mut self, outcome: Result<(), Failed>, line: Option<usize>) -> bool {
        let Err(Some(Status { message, sql_state, code, .. })) = outcome else { return outcome.is_ok() };
        let (message, state) = (message.unwrap_or_default(), sql_state.unwrap_or_default());
        self.tell(&format!("Error: {message} (state={state},code={})", code.unwrap_or(0)));
        if let Some((name, line)) = self.sources.last().and_then(|source| source.name.clone()).zip(line) {
            self.tell(&format!("The statement is at {name}:{line}"));
        }
        false
    }

    fn prompt(&self, goes_on: bool) -> String {
        let prompt = self.slots.get(self.current).map_or("beeline".to_owned(), |slot| {
            let database =
                if self.options.flag("showDbInPrompt") { format!(" ({})", slot.database) } else { String::new() };
            let closed = if slot.connection.is_none() { " (closed)" } else { "" };
            format!("{}: {}{database}{closed}", self.current, slot.url.shown)
        });
        (if goes_on { ". ".chars().cycle().take(prompt.chars().count()).collect() } else { prompt }) + "> "
    }

    fn next_line(&mut self, prompt: &str) -> Line {
        let next = self.sources.last_mut().and_then(|source| {
            let line = source.lines.as_mut()?.next();
            source.number += usize::from(line.is_some());
            Some(line.map_or(Line::End, Line::Text))
        });
        match next.map_or_else(|| self.input.line(prompt), Ok) {
            Ok(Line::Text(line)) => Line::Text(line.trim_start_matches('\u{feff}').to_owned()),
            Ok(other) => other,
            Err(error) => {
                self.report(Err(failed(error)), None);
                Line::End
            }
        }
    }

    fn is_at_terminal(&self) -> bool {
        self.sources.last().is_none_or(|source| source.lines.is_none()) && self.input.is_terminal()
    }

    /// As in beeline, a file that `force` lets run to its end has succeeded.
    fn run_file(&mut self, path: &str) -> Result<(), Failed> {
        if self.sources.len() >= DEEPEST_SCRIPT {
            return Err(failed(Error::execution(format!("scripts run each other more than {DEEPEST_SCRIPT} deep"))));
        }
        let bytes = std::fs::read(path).naming(path).map_err(failed)?;
        let has_succeeded = self.run_lines(Source::of(Some(path), &strings::from_bytes(&bytes)), true);
        if has_succeeded || self.options.flag("force") { Ok(()) } else { Err(None) }
    }

    /// Says whether the last thing that it ran succeeded.
    fn run_lines(&mut self, source: Source, stops: bool) -> bool {
        let (is_file, mut pending, mut has_succeeded) = (source.name.is_some(), String::new(), true);
        self.sources.push(source);
        while !self.is_quitting && (has_succeeded || !stops || (is_file && self.options.flag("force"))) {
            let prompt = self.prompt(!pending.is_empty());
            let line = match self.next_line(&prompt) {
                Line::Text(line) => line,
                Line::Interrupted => {
                    pending.clear();
                    continue;
                }
                Line::End => {
                    has_succeeded = if pending.is_empty() { has_succeeded } else { self.run_statements(&pending) };
                    break;
                }
            };
            if is_file && !line.is_empty() && !may_hold_password(&line) && !skep_core::settings::is_secret(&line) {
                self.inform(&format!("{prompt}{line}"));
            }
            let is_command =
                pending.is_empty() && (line.trim_start().starts_with('!') || ["help", "?"].contains(&line.trim()));
            let is_first = pending.is_empty();
            pending.extend([&line, "\n"]);
            if is_command {
                let outcome = self.command(line.trim().strip_prefix('!').unwrap_or("help"));
                has_succeeded = self.report(outcome, self.sources.last().map(|source| source.number));
            } else if is_first && statements(&pending).next().is_none() {
                // Only blanks and comments.
            } else if may_end(&line) && statements(&pending).last().is_none_or(|last| last.terminated) {
                has_succeeded = self.run_statements(&pending);
            } else {
                continue;
            }
            pending.clear();
        }
        self.sources.pop();
        has_succeeded
    }

    /// `text` ends with the line that was read last.
    fn run_statements(&mut self, text: &str) -> bool {
        let next_line = self.sources.last().map_or(0, |source| source.number) + 1;
        statements(text).all(|statement| {
            let outcome = match script::first_word(statement.text) {
                _ if self.is_quitting => Ok(()),
                ("!", rest) => self.command(rest),
                (word, "") if ["quit", "exit"].contains(&&*word.to_ascii_lowercase()) => self.command("quit"),
                (word, path) if word.eq_ignore_ascii_case("source") => self.run_file(path),
                (word, _) if word.eq_ignore_ascii_case("set") => self.execute(&statement.text.replace("\\;", ";")),
                _ => self.execute(statement.text),
            };
            self.report(outcome, Some(next_line.saturating_sub(text[statement.offset..].matches('\n').count())))
        })
    }
}
