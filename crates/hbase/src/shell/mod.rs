//! `hbase shell`. It prints what the shell of HBase 2.1 does, and knows no terminal.

mod java;
mod print;
mod question;
mod rows;
mod syntax;
mod tables;
mod value;

use std::collections::HashMap;
use std::io::Write;
use std::ops::ControlFlow;
use std::time::Instant;

use print::Printer;
use question::Question;
use skep_core::{Error, ErrorKind, Result};
use syntax::{Action, Failure, Parser, Statement};
use value::{Arguments, Value};

use crate::Store;

/// The longest command.
const MOST_PENDING: usize = 64 << 20;

pub struct Context<'c> {
    store: &'c dyn Store,
    out: Printer<'c>,
    question: Option<Question>,
}

/// Its names, an example of its arguments, and what it does.
type Command = (&'static str, &'static str, fn(&mut Context, Arguments) -> Result<Value>);

fn commands() -> impl Iterator<Item = &'static Command> {
    const GENERAL: &[Command] = &[
        ("help", "['scan']", help),
        ("version", "", |shell, _| shell.say(concat!("skep ", env!("CARGO_PKG_VERSION"), ", as HBase 2.1"))),
        ("whoami", "", |shell, _| shell.say(format!("{} (auth:SIMPLE)", skep_fs::user_name()))),
        ("status", "", |shell, _| {
            let load = shell.store.names()?.len();
            shell.say(format!("1 active master, 0 backup masters, 1 servers, 0 dead, {load}.0000 average load"))
        }),
        ("exit quit", "[status]", |_, mut given| Ok(given.optional().unwrap_or(Value::Number(0)))),
    ];
    [GENERAL, tables::COMMANDS, rows::COMMANDS].into_iter().flatten()
}

fn command_names() -> impl Iterator<Item = &'static str> {
    commands().flat_map(|(names, ..)| names.split(' '))
}

/// Whether it is one of the real shell's other commands, by the words of its name.
fn is_cluster_command(name: &str) -> bool {
    const WORDS: &str = "grant revoke permission snapshot snapshots peer peers replication quota quotas balancer split \
        splits assign unassign move region regions rsgroup labels auths filters balance switch clone processlist";
    name.split('_').any(|word| WORDS.split_whitespace().any(|own| own == word))
}

fn help(shell: &mut Context, mut given: Arguments) -> Result<Value> {
    let wanted = given.optional().map(Value::string).transpose()?;
    let chosen = |names: &str| wanted.as_ref().is_none_or(|wanted| names.split(' ').any(|name| name == wanted));
    let lines = commands()
        .filter(|(names, ..)| chosen(names))
        .map(|(names, example, _)| format!("{} {example}", names.replace(' ', " | ")));
    match lines.map(|line| line.trim_end().to_owned()).collect::<Vec<_>>().join("\n") {
        text if text.is_empty() => Err(Error::semantic(format!("no command `{}`", wanted.unwrap_or_default()))),
        text => shell.say(text),
    }
}

impl Context<'_> {
    fn say(&mut self, line: impl std::fmt::Display) -> Result<Value> {
        self.out.line(line).map(|()| Value::Nil)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Nothing but `exit` ends the shell.
    Terminal,
    /// A command that fails is reported among the output. One that cannot be understood ends the shell.
    Script,
    /// Like a script, with each command printed first.
    Piped,
    /// `-n`: any failure ends the shell.
    Batch,
}

pub struct Shell {
    store: Box<dyn Store>,
    variables: HashMap<String, Value>,
    /// The terminal's, or 0.
    pub width: usize,
    mode: Mode,
    source: String,
    /// Input that is no whole command yet, and the line on which it starts.
    pending: Vec<u8>,
    line: usize,
    /// The last command's, which the next line answers.
    question: Option<Question>,
}

/// A statement, its text and its line.
type Placed = (Statement, Vec<u8>, usize);

impl Shell {
    pub fn new(store: Box<dyn Store>) -> Self {
        let (variables, source, pending) = Default::default();
        Self { store, variables, width: 0, mode: Mode::Terminal, source, pending, line: 1, question: None }
    }

    /// Forgets an unfinished command. `source` names the input that follows.
    pub fn start(&mut self, source: &str, mode: Mode) {
        (self.source, self.mode, self.line) = (source.to_owned(), mode, 1);
        self.pending.clear();
        self.question = None;
    }

    pub fn is_unfinished(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Runs the commands that `input` completes. Empty input is the end. Breaks with the status of `exit`.
    pub fn feed(&mut self, input: &[u8], out: &mut dyn Write) -> Result<ControlFlow<u8>> {
        let mut text = std::mem::take(&mut self.pending);
        text.extend_from_slice(if input.is_empty() { b"\n" } else { input });
        let mut rest = text.strip_prefix(skep_core::strings::BYTE_ORDER_MARK).unwrap_or(&text);
        if self.line == 1 && [[0xFF, 0xFE], [0xFE, 0xFF]].iter().any(|mark| rest.starts_with(mark)) {
            return Err(Error::parse(format!("{} is UTF-16", self.source)).with_hint("save it as UTF-8"));
        }
        let (partial, mut puts) = (rest.iter().rev().take_while(|byte| **byte != b'\n').count(), Vec::new());
        let refusal = loop {
            let mut parser = Parser { rest: &rest[..rest.len() - partial], variables: &self.variables };
            parser.skip(b"\n;");
            let (start, parsed) =
                (parser.rest.len(), if self.question.is_some() { parser.answer() } else { parser.statement() });
            let mut pass = |left: usize| {
                let passed = rest.split_off(..rest.len() - partial - left).unwrap_or_default();
                self.line += memchr::memchr_iter(b'\n', passed).count();
                (passed.to_vec(), self.line)
            };
            let (_, line) = pass(start);
            let statement = match parsed {
                Ok(statement) => (statement, pass(parser.rest.len()).0, line),
                Err(Failure::Refused(error)) => break Some(error),
                Err(Failure::Unfinished) if input.is_empty() && start > 0 => {
                    break Some(Error::parse("the command is not finished"));
                }
                Err(Failure::Unfinished) if rest.len() > MOST_PENDING => {
                    break Some(Error::parse("the command is longer than 64 MB"));
                }
                Err(Failure::Unfinished) => {
                    break self.question.take_if(|_| input.is_empty()).map(|question| question.unanswered());
                }
            };
            if matches!(statement.0, Statement { assigns: None, action: Action::Call("put", _) }) {
                puts.push(statement);
                continue;
            }
            self.put_together(std::mem::take(&mut puts), out)?;
            if let ControlFlow::Break(status) = self.run(statement, false, out)? {
                return Ok(ControlFlow::Break(status));
            }
        };
        self.put_together(puts, out)?;
        match refusal {
            Some(error) => self.fail(error, self.line, out)?,
            None => self.pending = rest.to_vec(),
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Puts that have arrived together share a write, and so one wait for the disk. If it fails, each is tried alone.
    fn put_together(&mut self, mut puts: Vec<Placed>, out: &mut dyn Write) -> Result<()> {
        puts.reverse();
        while !puts.is_empty() {
            let arguments = puts.iter().rev().filter_map(|(statement, ..)| match &statement.action {
                Action::Call(_, arguments) => Some(arguments.clone()),
                Action::Value(_) => None,
            });
            let (count, are_done) = rows::put_several(&*self.store, arguments);
            puts.drain(puts.len() - count..).rev().try_for_each(|put| self.run(put, are_done, out).map(drop))?;
        }
        Ok(())
    }

    fn run(&mut self, (statement, text, line): Placed, is_done: bool, out: &mut dyn Write) -> Result<ControlFlow<u8>> {
        if self.mode == Mode::Piped {
            out.write_all(&[text.trim_ascii(), b"\n"].concat()).map_err(Error::output)?;
        }
        let (started, is_call) = (Instant::now(), matches!(statement.action, Action::Call(..)));
        let mut context = Context { store: &*self.store, out: Printer { out, width: self.width }, question: None };
        let outcome = match statement.action {
            Action::Value(answer) if let Some(question) = self.question.take() => question.settle(&mut context, answer),
            Action::Value(value) => Ok(value),
            Action::Call(..) if is_done => Ok(Value::Nil),
            Action::Call(name, arguments) => {
                let command = commands().find(|(names, ..)| names.split(' ').any(|own| own == name));
                let outcome = command.map_or(Ok(Value::Nil), |(.., run)| run(&mut context, arguments));
                if ["exit", "quit"].contains(&name) {
                    return Ok(ControlFlow::Break(outcome.and_then(Value::number).unwrap_or(1)));
                }
                outcome
            }
        };
        self.question = context.question;
        let value = outcome.or_else(|error| self.fail(error, line, out).map(|()| Value::Nil))?;
        let mut out = Printer { out, width: 0 };
        if is_call && self.question.is_none() {
            out.line(format!("Took {:.4} seconds", started.elapsed().as_secs_f64()))?;
        }
        match (self.mode, value.clone()) {
            (Mode::Batch, Value::Table(_) | Value::Hash(_)) => out.line(&value)?,
            (Mode::Batch, value) => {
                out.line(Vec::from_iter(value.items().into_iter().filter_map(|it| it.string().ok())).join("\n"))?
            }
            (Mode::Script, _) | (_, Value::Nil) => {}
            (_, value) => out.line(format!("=> {value}"))?,
        }
        self.variables.extend(statement.assigns.map(|name| (name, value)));
        Ok(ControlFlow::Continue(()))
    }

    fn fail(&self, error: Error, line: usize, out: &mut dyn Write) -> Result<()> {
        let goes_on = match (self.mode, error.kind()) {
            (_, ErrorKind::OutputClosed) | (Mode::Batch, _) => false,
            (Mode::Terminal, _) => true,
            (_, kind) => !matches!(kind, ErrorKind::Parse | ErrorKind::NotImplemented),
        };
        match goes_on {
            true => writeln!(out, "\nERROR: {error}\n").map_err(Error::output),
            false => Err(error.within(format!("{}:{line}", self.source))),
        }
    }
}
