//! Runs a statement for a server's client, who gets typed columns where the shell prints lines.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Seek};
use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use skep_core::table::Column;
use skep_core::{Error, IoContext, Notices, Result, Role, Type, strings};
use skep_exec::{Cancel, Engine, Prepared};
use skep_syntax::ast::{Show, Statement};
use skep_syntax::script;
use skep_warehouse::Terms;
use tempfile::SpooledTempFile;

use crate::report::Excerpt;
use crate::script::caught;
use crate::{Console, Failure, Recording, Session};

/// What a command prints goes to a file once it is longer than this.
const HELD_TEXT: usize = 1 << 20;
const LINES_AT_ONCE: usize = 4096;
const SPOOL: &str = "a temporary file";

/// What a statement needs from its server.
pub struct Request<'a> {
    pub text: &'a str,
    pub engine: &'a Engine,
    pub cancel: &'a Cancel,
    /// Called before the work of a statement that gives no rows, which may take long.
    pub begin_change: &'a dyn Fn(),
    pub tell: &'a mut dyn FnMut(&str),
}

/// Rows that are still to be made. The session is free for other statements meanwhile.
pub struct Answer {
    pub columns: Vec<Column>,
    source: Source,
    notices: Arc<Notices>,
    text: String,
    recording: Recording,
}

enum Source {
    Query(Arc<Engine>, Prepared),
    /// With a tab between the cells, if there are several.
    Lines {
        file: SpooledTempFile,
        tidy: fn(&mut [Option<&str>]),
    },
}

fn place(error: Error, text: &str) -> Failure {
    Failure::placed(error, &Excerpt { script: "statement", line: 1, before: "", text })
}

/// Clients leave in the comments around a statement, and the semicolon after it.
fn bare(text: &str) -> &str {
    let mut all = script::statements(text);
    match (all.next(), all.next()) {
        (Some(only), None) => only.text,
        (Some(first), Some(_)) => text[first.offset..].trim_end(),
        (None, _) => "",
    }
}

impl Session {
    /// From here on, the session acts as `user` and has only the rights of `role`.
    pub fn restrict(&mut self, user: &str, role: Role) {
        (self.user, self.settings.role, self.initial.role) = (user.to_owned(), role, role);
    }

    pub fn function_names(&mut self) -> Result<Vec<String>> {
        self.shown(&Show::Functions { pattern: None }).map(|(_, names)| names)
    }

    /// Runs `work` with some settings changed.
    pub fn with_settings<T>(
        &mut self,
        changed: &BTreeMap<String, String>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        let before = (!changed.is_empty()).then(|| self.settings.clone());
        let outcome = changed.iter().try_for_each(|(name, value)| self.settings.set(name, value)).map(|()| work(self));
        before.iter().for_each(|before| changed.keys().for_each(|name| self.settings.reset(Some(name), before)));
        outcome
    }

    /// From here on, statements run on the threads of `engine`, and `cancel` stops them.
    pub fn share(&mut self, engine: &Engine, cancel: &Cancel) {
        self.shared = Some((engine.share(usize::MAX, cancel), cancel.clone()));
        let (own, notices) = (cancel.clone(), Arc::clone(&self.notices));
        self.warehouse.impose(Terms { role: self.settings.role, notices, go_on: Arc::new(move || own.check()) });
    }

    /// Gives nothing for a statement without rows, which has then been carried out.
    pub fn answer(&mut self, request: Request) -> Result<Option<Answer>, Failure> {
        let Request { text: written, engine, cancel, begin_change, tell } = request;
        let recording = self.record(self.served_by, None, bare(written));
        let text = match self.substituted(bare(written)) {
            Ok(text) => text,
            Err(error) => {
                recording.finish(&Notices::default(), Some(&error));
                return Err(place(error, written));
            }
        };
        self.notices = Notices::new(&self.settings).into();
        self.share(engine, cancel);
        let found = caught(|| cancel.check().and_then(|()| self.source(&text, begin_change, tell)));
        let notices = Arc::clone(&self.notices);
        if let Ok(Some((columns, source))) = found {
            return Ok(Some(Answer { columns, source, notices, text: text.into_owned(), recording }));
        }
        crate::script::tell_notices(&notices, tell);
        recording.finish(&notices, found.as_ref().err());
        found.map(|_| None).map_err(|error| place(error, &text))
    }

    fn source(
        &mut self,
        text: &str,
        begin_change: &dyn Fn(),
        tell: &mut dyn FnMut(&str),
    ) -> Result<Option<(Vec<Column>, Source)>> {
        let (mut file, mut tidy): (_, fn(&mut [Option<&str>])) = (SpooledTempFile::new(HELD_TEXT), |_| {});
        let (console, (word, rest)) = (&mut Console { out: &mut file, tell }, script::first_word(text));
        let word = word.to_ascii_lowercase();
        let headings = match self.command(&word, rest, console) {
            Some(outcome) => outcome.map(|()| heading_of_command(&word, rest))?,
            None => match self.parse(text)? {
                Statement::Query(query) => {
                    let (engine, columns, prepared) = self.prepare_query(&query)?;
                    return Ok(Some((columns, Source::Query(engine, prepared))));
                }
                Statement::Show(show) => {
                    let (headings, lines) = self.shown(&show)?;
                    if matches!(show, Show::Table { .. } | Show::Columns { .. }) {
                        tidy = unpad;
                    }
                    console.print(lines).map(|()| Some(headings))?
                }
                explain @ (Statement::Explain(_) | Statement::ExplainAnalyze(_)) => {
                    self.execute(explain, console).map(|_| Some("Explain"))?
                }
                change => {
                    begin_change();
                    self.execute(change, console).map(|_| None)?
                }
            },
        };
        let columns = |all: &str| all.split('\t').map(|name| Column::new(name, Type::String)).collect();
        Ok(headings.map(|headings| (columns(headings), Source::Lines { file, tidy })))
    }
}

fn heading_of_command(word: &str, rest: &str) -> Option<&'static str> {
    match word {
        "set" if !rest.contains('=') && !rest.to_ascii_lowercase().starts_with("time ") => Some("set"),
        "dfs" => Some("DFS Output"),
        "list" => Some("resource"),
        "!" => Some("output"),
        _ => None,
    }
}

/// HiveServer2 pads no line that describes a column, though it pads headings and details.
fn unpad(cells: &mut [Option<&str>]) {
    let is_column = |name: &str| !name.is_empty() && !name.starts_with('#');
    if cells[0].is_some_and(is_column) && cells.iter().all(Option::is_some) {
        cells.iter_mut().flatten().for_each(|cell| *cell = cell.trim_end());
    }
}

impl Answer {
    /// Turns each batch of columns into a `T`, perhaps on other threads, and hands those to `take` in order.
    pub fn run<T: Send + 'static>(
        self,
        render: impl Fn(&[ArrayRef]) -> T + Clone + Send + 'static,
        mut take: impl FnMut(T) -> Result<()>,
        tell: &mut dyn FnMut(&str),
    ) -> Result<(), Failure> {
        let render = move |columns: &[ArrayRef]| (columns.first().map_or(0, |column| column.len()), render(columns));
        let mut take = |(rows, rendered)| take(rendered).map(|()| self.notices.activity.rows.add(rows as u64));
        let outcome = caught(|| match self.source {
            Source::Query(engine, prepared) => engine.run(prepared, move |batch| render(batch.columns()), take),
            Source::Lines { mut file, tidy } => {
                file.rewind().naming(SPOOL)?;
                let mut all =
                    BufReader::new(file).split(b'\n').map(|line| Ok(strings::from_bytes(&line?).into_owned()));
                loop {
                    let lines: Vec<_> =
                        all.by_ref().take(LINES_AT_ONCE).collect::<std::io::Result<_>>().naming(SPOOL)?;
                    if lines.is_empty() {
                        return Ok(());
                    }
                    take(render(&cells(&lines, self.columns.len(), tidy)))?;
                }
            }
        });
        crate::script::tell_notices(&self.notices, tell);
        self.recording.finish(&self.notices, outcome.as_ref().err());
        outcome.map_err(|error| place(error, &self.text))
    }
}

/// After the first cell, the shell prints NULL as one space.
fn cells(lines: &[String], width: usize, tidy: fn(&mut [Option<&str>])) -> Vec<ArrayRef> {
    let mut rows = Vec::new();
    for line in lines {
        let mut row: Vec<_> =
            line.splitn(width, '\t').map(|cell| (width == 1 || cell != " ").then_some(cell)).collect();
        row.resize(width, None);
        tidy(&mut row);
        rows.push(row);
    }
    (0..width).map(|at| Arc::new(StringViewArray::from_iter(rows.iter().map(|row| row[at]))) as _).collect()
}
