//! One client's session: its statements, each on a thread of its own, and its open operations.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use skep_core::settings::QUERY_TIMEOUT;
use skep_core::{Error, Result, Role, lock, strings};
use skep_session::{Console, Engine, Failure, Request, STACK_SIZE, Script, Session};
use skep_syntax::script::{first_word, statements};
use skep_thrift::Peer;
use skep_warehouse::Warehouse;

use super::operation::Operation;
use super::{HiveServer, identifier};
use crate::idl::{Execution, Identifier, NEWEST_VERSION, Opening, OperationHandle, Started, Status};
use crate::page::Page;

/// Past this, the result that has lain longest is dropped, since some programs close nothing.
const MOST_OPERATIONS: usize = 128;
const EXECUTE_STATEMENT: i32 = 0;

pub struct Client {
    pub version: i32,
    /// Sees the session's temporary tables, and is free while a statement runs.
    pub warehouse: Warehouse,
    /// Held while a statement compiles or changes something, but not while a query's rows are made.
    pub session: Mutex<Session>,
    /// Only this login may use the handles.
    login: (String, Role),
    operations: Mutex<HashMap<Identifier, Arc<Operation>>>,
    last_used: Mutex<Instant>,
    is_closed: AtomicBool,
}

impl Client {
    pub fn open(server: &HiveServer, request: &Opening, peer: &Peer) -> Result<Self, Status> {
        let (warehouse, settings) = (Warehouse::open(&server.home)?, server.settings.clone());
        let console = &mut Console { out: &mut std::io::sink(), tell: &mut |_| {} };
        let mut session = Session::new(warehouse.clone(), settings, console);
        session.served_by = server.name;
        if let Some(path) = std::env::var("HIVE_CONF_DIR").ok().map(|folder| folder + "/.hiverc")
            && std::fs::exists(&path).unwrap_or(false)
        {
            session.run(&session.read_script(&path)?, console).map(drop)?;
        }
        let names = [Some(peer.name()), request.user.as_deref()];
        session.restrict(names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or("anonymous"), peer.role());
        for (key, value) in &request.configuration {
            match key.strip_prefix("set:").unwrap_or(key) {
                "use:database" => {
                    let text = format!("use {}", skep_syntax::quote::name(value));
                    session.run(&Script::new("the address", &strings::to_bytes(&text)), console).map(drop)?
                }
                "hive.server2.proxy.user" => return Err(Error::not_implemented("acting as another user").into()),
                name => session.assign(name, value)?,
            }
        }
        Ok(Self {
            version: request.version.min(NEWEST_VERSION),
            warehouse,
            session: session.into(),
            login: (peer.name().to_owned(), peer.role()),
            operations: Mutex::default(),
            last_used: Instant::now().into(),
            is_closed: false.into(),
        })
    }

    /// Whether the session is open and `peer`'s. If so, it is no longer idle.
    pub fn is_used_by(&self, peer: &Peer) -> bool {
        let is_own = !self.is_closed() && peer.name() == self.login.0 && peer.role() >= self.login.1;
        if is_own {
            *lock(&self.last_used) = Instant::now();
        }
        is_own
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub fn close(&self) {
        let mut operations = lock(&self.operations);
        self.is_closed.store(true, Ordering::Relaxed);
        operations.drain().for_each(|(_, operation)| operation.abandon());
    }

    pub fn operation(&self, id: &Identifier) -> Option<Arc<Operation>> {
        lock(&self.operations).get(id).cloned()
    }

    pub fn forget(&self, id: &Identifier) {
        lock(&self.operations).remove(id).iter().for_each(|operation| operation.abandon());
    }

    /// Ends what has run or lain for too long.
    pub fn expire(&self, idle_session: Option<Duration>, idle_operation: Option<Duration>) {
        let mut operations = lock(&self.operations);
        operations.values().for_each(|operation| operation.check_deadline());
        let is_stale =
            |operation: &Operation| operation.idle_time().zip(idle_operation).is_some_and(|(idle, most)| idle > most);
        operations.extract_if(|_, operation| is_stale(operation)).for_each(|(_, operation)| operation.abandon());
        let is_busy = operations.values().any(|operation| operation.idle_time().is_none());
        drop(operations);
        if is_busy {
            *lock(&self.last_used) = Instant::now();
        } else if idle_session.is_some_and(|most| lock(&self.last_used).elapsed() > most) {
            self.close();
        }
    }

    pub fn add(&self, operation: &Arc<Operation>) -> Result<Identifier> {
        let (id, mut operations) = (identifier()?, lock(&self.operations));
        if self.is_closed() {
            return Err(Error::execution("the session has been closed"));
        }
        if operations.len() >= MOST_OPERATIONS {
            let idle = operations.iter().filter_map(|(id, operation)| Some((operation.idle_time()?, id)));
            let busy = || Error::execution(format!("the session already runs {MOST_OPERATIONS} statements"));
            let oldest = idle.max_by_key(|(time, _)| *time).ok_or_else(busy)?.1.clone();
            operations.remove(&oldest).iter().for_each(|operation| operation.abandon());
        }
        operations.insert(id.clone(), Arc::clone(operation));
        Ok(id)
    }

    pub fn execute(self: Arc<Self>, request: Execution, server: &HiveServer, peer: &Peer) -> Result<Started, Status> {
        let (operation, is_async) = (Arc::new(Operation::new()), request.is_async);
        operation.limit_time(server.settings.time(&QUERY_TIMEOUT));
        operation.limit_time(u64::try_from(request.timeout).ok().filter(|it| *it > 0).map(Duration::from_secs));
        let (id, is_query) = (self.add(&operation)?, looks_like_query(&request.statement));
        let (client, engine, running) = (Arc::clone(&self), Arc::clone(&server.engine), Arc::clone(&operation));
        let work = move || running.run(|| client.run(&request, &engine, &running));
        let no_thread = |error| Error::execution(format!("cannot start a thread: {error}"));
        let started = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(work).map_err(no_thread);
        let started = started.map_err(Status::from).and_then(|_| operation.wait_for_start(is_async, peer));
        let has_rows = started.inspect_err(|_| self.forget(&id))?.unwrap_or(is_query);
        Ok(Started { operation: Some(OperationHandle { id, kind: EXECUTE_STATEMENT, has_rows }), ..Started::default() })
    }

    fn run(&self, request: &Execution, engine: &Engine, operation: &Operation) -> Result<(), Failure> {
        let tell = &mut |line: &str| operation.log(line);
        let answer = lock(&self.session).with_settings(&request.overlay, |session| {
            operation.begin(session.settings().time(&QUERY_TIMEOUT));
            let (text, cancel, begin_change) = (&request.statement, &operation.signal, &|| operation.give(None));
            session.answer(Request { text, engine, cancel, begin_change, tell })
        })??;
        operation.give(answer.as_ref().map(|answer| answer.columns.clone()));
        let Some(answer) = answer else { return Ok(()) };
        let types: Arc<[_]> = answer.columns.iter().map(|column| column.ty.clone()).collect();
        answer.run(move |columns| Page::new(columns, &types), |page| operation.push(page), tell)
    }
}

/// For a statement that waits behind another, and so has not been parsed when its handle is due.
fn looks_like_query(text: &str) -> bool {
    let word = statements(text).next().map_or("", |statement| first_word(statement.text).0).to_ascii_lowercase();
    ["", "select", "with", "show", "desc", "describe", "explain", "dfs", "list"].contains(&&*word)
}
