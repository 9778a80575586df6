//! Runs a script statement by statement, and stops at the first that fails.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use skep_core::settings::{IGNORE_ERRORS, SUBSTITUTE};
use skep_core::{Error, ErrorKind, IoContext, Notices, Result, Role, strings};
use skep_fs::Store;
use skep_syntax::{script, variables};

use crate::report::Excerpt;
use crate::{Console, Failure, Session};

const DEEPEST_SOURCE: usize = 64;

pub struct Script {
    /// What errors call it.
    name: String,
    text: String,
    first_line: usize,
}

impl Script {
    /// Bytes that are not UTF-8 are kept, so a comment in another encoding does no harm.
    pub fn new(name: &str, bytes: &[u8]) -> Self {
        Self { name: name.to_owned(), text: script::plain(&strings::from_bytes(bytes)), first_line: 1 }
    }

    /// For part of a longer input.
    pub fn from_line(self, first_line: usize) -> Self {
        Self { first_line, ..self }
    }

    /// Whether more lines are needed to end the last statement.
    pub fn is_unfinished(&self) -> bool {
        script::statements(&self.text).last().is_some_and(|last| !last.terminated)
    }
}

/// `Break` after `quit`.
type Flow = ControlFlow<()>;

impl Session {
    /// Reads a script from the machine's disk or, if `path` has a scheme, from wherever that leads.
    pub fn read_script(&self, path: &str) -> Result<Script> {
        self.settings.require(Role::Admin, "reading a script")?;
        let bytes = match path.contains(":/") {
            true => self.warehouse.fs().read(&skep_fs::Location::resolve(path, Store::Local, &self.settings)?),
            false => std::fs::read(path).naming(path),
        };
        Ok(Script::new(path, &bytes?))
    }

    pub fn run(&mut self, script: &Script, console: &mut Console) -> Result<Flow, Failure> {
        let (mut line, mut counted, mut outcome) = (script.first_line, 0, Ok(Flow::Continue(())));
        for statement in script::statements(&script.text) {
            line += script.text[counted..statement.offset].matches('\n').count();
            counted = statement.offset;
            let before = || script.text[..statement.offset].rsplit('\n').next().unwrap_or_default();
            let place = |error: Error, text: &str| {
                Failure::placed(error, &Excerpt { script: &script.name, line, before: before(), text })
            };
            match self.run_one(statement.text, (&script.name, line), console, &place) {
                Ok(Flow::Continue(())) => {}
                Err(failure) if self.settings.flag(&IGNORE_ERRORS) && failure.kind != ErrorKind::OutputClosed => {
                    outcome = Err(failure.tell(console))
                }
                Ok(Flow::Break(())) if outcome.is_err() => break,
                stop => return stop,
            }
        }
        outcome
    }

    fn run_one(
        &mut self,
        written: &str,
        (name, line): (&str, usize),
        console: &mut Console,
        place: &dyn Fn(Error, &str) -> Failure,
    ) -> Result<Flow, Failure> {
        self.notices = Notices::new(&self.settings).into();
        let record = |session: &Self| session.record(name, Some(line), written);
        let refuse = |error: Error, text| {
            record(self).finish(&self.notices, Some(&error));
            place(error, text)
        };
        let text = self.substituted(written).map_err(|error| refuse(error, written))?;
        let (word, rest) = script::first_word(&text);
        let word = word.to_ascii_lowercase();
        match word.as_str() {
            "quit" | "exit" if rest.is_empty() => return Ok(Flow::Break(())),
            "source" => {
                let too_deep =
                    || Error::execution(format!("scripts source each other more than {DEEPEST_SOURCE} deep"));
                let script = if self.depth < DEEPEST_SOURCE { self.read_script(rest) } else { Err(too_deep()) };
                let script = script.map_err(|error| refuse(error, &text))?;
                self.depth += 1;
                let outcome = self.run(&script, console);
                self.depth -= 1;
                return outcome;
            }
            // A variable may stand for nothing.
            _ if text.trim().is_empty() => return Ok(Flow::Continue(())),
            _ => {}
        }
        let recording = record(self);
        let cancelled = self.shared.as_ref().map_or(Ok(()), |(_, cancel)| cancel.check());
        let outcome = cancelled
            .and_then(|()| caught(|| self.command(&word, rest, console).unwrap_or_else(|| self.timed(&text, console))));
        let outcome = outcome.and(console.out.flush().map_err(Error::output));
        tell_notices(&self.notices, console.tell);
        recording.finish(&self.notices, outcome.as_ref().err());
        outcome.map(Flow::Continue).map_err(|error| place(error, &text))
    }

    pub fn substituted<'t>(&self, written: &'t str) -> Result<Cow<'t, str>> {
        if self.settings.flag(&SUBSTITUTE) {
            variables::substitute(written, &self.settings)
        } else {
            Ok(written.into())
        }
    }

    fn timed(&mut self, text: &str, console: &mut Console) -> Result<()> {
        if self.echoes {
            console.print([text])?;
        }
        let start = Instant::now();
        let (statement, notices) = (self.parse(text)?, Arc::clone(&self.notices));
        self.screen.iter_mut().for_each(|screen| screen.watch(Some(&notices)));
        let rows = caught(|| self.execute(statement, console));
        self.screen.iter_mut().for_each(|screen| screen.watch(None));
        let rows = rows?;
        self.notices.activity.rows.add(rows as u64);
        console.out.flush().map_err(Error::output)?;
        tell_notices(&self.notices, console.tell);
        let fetched = if rows > 0 { format!(", Fetched: {rows} row(s)") } else { String::new() };
        self.inform(console, &format!("OK\nTime taken: {:.3} seconds{fetched}", start.elapsed().as_secs_f64()));
        Ok(())
    }
}

/// Whatever a panic interrupts has not been committed, and the session holds nothing else half done.
pub(crate) fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::internal("the statement panicked")))
}

pub(crate) fn tell_notices(notices: &Notices, tell: &mut dyn FnMut(&str)) {
    notices.take().iter().for_each(|line| tell(&format!("Notice: {line}")));
}
