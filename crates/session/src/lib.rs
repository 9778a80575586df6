//! Runs scripts and statements: the one API that every front end calls. A session knows no terminal. It hands rows
//! and messages to a [`Console`].

mod access;
mod command;
mod concatenate;
mod ddl;
mod delivery;
mod explain;
mod export;
mod functions;
mod hbase;
mod history;
mod import;
mod insert;
mod load;
mod merge;
pub mod reference;
mod rehearsal;
mod report;
mod resources;
mod screen;
mod script;
mod served;
mod show;
mod spread;
mod statement;
mod statistics;
mod store;
mod upkeep;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::sync::Arc;

pub use delivery::{Delivery, Present};
pub use history::Recording;
pub use import::Import;
pub use report::Failure;
pub use screen::{Layout, Row, Screen};
pub use script::Script;
pub use served::{Answer, Request};
use skep_catalog::Catalog;
use skep_core::settings::{METASTORE_URIS, REMOTE, SILENT, THREADS};
use skep_core::table::{DEFAULT_DATABASE, TableName};
use skep_core::{Error, Notices, Result, Settings, strings};
use skep_exec::Lister;
pub use skep_exec::{Cancel, Engine};
/// The stack that a thread needs to run the most deeply nested statement.
pub use skep_exec::{STACK_SIZE, start_with_small_pages};
use skep_fs::{Location, Store};
use skep_jvm::Java;
use skep_plan::{Binder, Nodes, Resources};
use skep_syntax::ast;
use skep_warehouse::{Snapshot, Transaction, Warehouse};
pub use spread::planner;

const NODES: Nodes = Nodes {
    table: skep_exec::source,
    branch: skep_exec::branch,
    transform: skep_exec::transform,
    table_call: skep_exec::table_call,
};

pub struct Console<'a> {
    /// Where rows go.
    pub out: &'a mut dyn Write,
    /// Takes each line of the error output.
    pub tell: &'a mut dyn FnMut(&str),
}

pub struct Session {
    warehouse: Warehouse,
    settings: Settings,
    /// What `RESET` goes back to.
    initial: Settings,
    database: String,
    user: String,
    resources: Resources,
    java: Java,
    /// Owns the files of the temporary tables. It is never committed.
    scratch: OnceCell<Transaction>,
    /// Started by the first statement that has rows to work on.
    engine: Option<Arc<Engine>>,
    /// In a server or at a prompt: the threads, and what cancels the statement that is running.
    shared: Option<(Engine, Cancel)>,
    /// Those of the statement that is running.
    notices: Arc<Notices>,
    /// The statement that is running, and when it started.
    text: String,
    started: std::time::Duration,
    /// The statement that made each macro.
    macro_texts: BTreeMap<String, String>,
    /// Whether each statement is printed before it runs.
    pub echoes: bool,
    /// What the history has in place of a script's name, for a server's statements.
    pub served_by: &'static str,
    pub screen: Option<Box<dyn Screen>>,
    /// The tables that a rehearsal has created.
    rehearsed: HashSet<TableName>,
    /// How many `source` commands are running.
    depth: usize,
}

impl Session {
    pub fn new(warehouse: Warehouse, mut settings: Settings, console: &mut Console) -> Self {
        settings.system.entry("user.name".to_owned()).or_insert_with(skep_fs::user_name);
        settings
            .system
            .entry("java.io.tmpdir".to_owned())
            .or_insert_with(|| std::env::temp_dir().display().to_string());
        let (initial, database) = (settings.clone(), DEFAULT_DATABASE.to_owned());
        #[rustfmt::skip]
        let session = Self {
            java: Java::new(warehouse.home().to_owned()),
            warehouse, settings, initial, database, resources: Resources::default(), scratch: OnceCell::new(),
            user: skep_fs::user_name(), engine: None, shared: None, notices: Arc::default(), echoes: false, depth: 0,
            served_by: "hiveserver2", screen: None, rehearsed: HashSet::new(),
            text: String::new(), started: now(), macro_texts: BTreeMap::new(),
        };
        session.warehouse.configure(&session.settings);
        session.mention_metastore(console);
        session
    }

    /// For a process that is about to end, and need not wait for the engine's threads to.
    pub fn close(mut self) {
        std::mem::forget(self.engine.take());
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn database(&self) -> &str {
        &self.database
    }

    /// A line for the error output that `-S` leaves out.
    fn inform(&self, console: &mut Console, line: &str) {
        if !self.settings.flag(&SILENT) {
            (console.tell)(line);
        }
    }

    fn mention_metastore(&self, console: &mut Console) {
        let address = self.settings.text(&METASTORE_URIS);
        if !address.is_empty() && !self.settings.flag(&REMOTE) {
            (console.tell)(&format!(
                "Notice: the metastore at {address} is not contacted without skep.remote=true; tables are those of the local catalog"
            ));
        }
    }

    fn engine(&mut self) -> Result<Arc<Engine>> {
        let threads = match self.settings.count(&THREADS) {
            threads if let Some((engine, cancel)) = &self.shared => {
                return Ok(engine.share(if threads == 0 { usize::MAX } else { threads }, cancel).into());
            }
            0 if let Some(engine) = &self.engine => engine.threads(),
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        let new = || if self.warehouse.is_sealed() { Engine::idle(threads) } else { Engine::new(threads) };
        let engine = self
            .engine
            .take()
            .filter(|engine| engine.threads() == threads)
            .map_or_else(|| new().map(Into::into), Ok)?;
        Ok(self.engine.insert(engine).clone())
    }

    /// Makes `text` the statement that is running.
    fn parse(&mut self, text: &str) -> Result<ast::Statement> {
        (self.text, self.started) = (text.to_owned(), now());
        skep_syntax::parse(text)
    }

    fn binder<'a>(&'a self, catalog: &'a dyn Catalog) -> Binder<'a> {
        let (now, database, notices) =
            (self.started.as_nanos() as i128, self.database.clone(), Arc::clone(&self.notices));
        let context = skep_functions::Context::new(now, database, self.user.clone(), &self.settings, notices);
        Binder::new(catalog, &self.settings, &self.resources, self, context, NODES)
    }

    fn lister<'a>(&'a self, snapshot: &'a Snapshot) -> Lister<'a> {
        Lister { snapshot, settings: &self.settings, notices: &self.notices, spread: None }
    }

    fn name(&self, table: &ast::TableRef) -> TableName {
        skep_plan::table_name(table, &self.database)
    }

    fn locate(&self, path: &ast::Text, local: bool) -> Result<Location> {
        let location =
            Location::resolve(&path.value, if local { Store::Local } else { Store::Warehouse }, &self.settings);
        let is_allowed = |location: Location| match local && location.store != Store::Local {
            true => Err(Error::semantic("with LOCAL, the path must be on the machine's disk")),
            false => Ok(location),
        };
        location.and_then(is_allowed).map_err(|error| error.at(path.span))
    }
}

fn now() -> std::time::Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Console<'_> {
    pub fn print(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        lines.into_iter().try_for_each(|line| {
            self.out.write_all(&strings::to_bytes(&format!("{}\n", line.as_ref()))).map_err(Error::output)
        })
    }
}
