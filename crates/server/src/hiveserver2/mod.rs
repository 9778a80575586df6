//! The server: its sessions, and where each call goes.

pub mod direct;
mod jdbc;
mod metadata;
mod operation;
mod session;
mod start;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use operation::Operation;
use session::Client;
use skep_core::settings::{FETCH_SIZE, IDLE_OPERATION, IDLE_SESSION, MAX_CONNECTIONS, USUAL_FETCH_SIZE};
use skep_core::{Error, Result, Settings, lock};
use skep_session::Engine;
use skep_thrift::{Answered, Call, Method, Peer, Service, tls};
pub use start::serve;

use crate::idl::*;

/// How long the statements that were cancelled by a stop have to clear up.
const STOP_TIME: Duration = Duration::from_secs(5);

pub struct HiveServer {
    /// What the history calls it.
    name: &'static str,
    home: PathBuf,
    settings: Settings,
    engine: Arc<Engine>,
    sessions: Mutex<HashMap<Identifier, Arc<Client>>>,
}

/// The sessions that a connection opened, which end with it.
#[derive(Default)]
pub struct Own(Vec<Weak<Client>>);

impl Drop for Own {
    fn drop(&mut self) {
        self.0.iter().filter_map(Weak::upgrade).for_each(|client| client.close());
    }
}

impl HiveServer {
    pub fn new(name: &'static str, home: PathBuf, settings: Settings) -> Result<Self> {
        let engine = Engine::new(settings.threads())?;
        Ok(Self { name, home, settings, engine: engine.into(), sessions: Mutex::default() })
    }

    fn log_in(&self, request: &Opening, own: &mut Own, peer: &mut Peer) -> Result<Opened, Status> {
        if !peer.is_admitted() {
            let [name, password] = [&request.user, &request.password].map(|it| it.as_deref().unwrap_or_default());
            peer.log_in(name, password.as_bytes())?;
        }
        self.open(request, own, peer)
    }

    fn open(&self, request: &Opening, own: &mut Own, peer: &Peer) -> Result<Opened, Status> {
        if request.version < OLDEST_VERSION {
            return Err(Error::not_implemented("the protocol of drivers older than Hive 0.13's").into());
        }
        let (client, id) = (Arc::new(Client::open(self, request, peer)?), identifier()?);
        let mut sessions = lock(&self.sessions);
        sessions.retain(|_, client| !client.is_closed());
        if sessions.len() >= self.settings.count(&MAX_CONNECTIONS) {
            let refusal =
                format!("{} sessions are open, which is all that {} allows", sessions.len(), MAX_CONNECTIONS.name);
            return Err(Error::execution(refusal).into());
        }
        own.0.retain(|client| client.strong_count() > 0);
        own.0.extend((!peer.is_http).then(|| Arc::downgrade(&client)));
        sessions.insert(id.clone(), Arc::clone(&client));
        Ok(Opened {
            version: client.version,
            session: Some(SessionHandle { id }),
            configuration: [(USUAL_FETCH_SIZE.name.to_owned(), self.fetch_size(request))].into(),
            ..Opened::default()
        })
    }

    /// JDBC's driver sends its own default if its user has chosen none, and then goes by the answer.
    fn fetch_size(&self, request: &Opening) -> String {
        let asked = request.configuration.get(&format!("set:hiveconf:{}", USUAL_FETCH_SIZE.name));
        let chosen = asked.filter(|rows| *rows != "1000").cloned();
        chosen.unwrap_or_else(|| self.settings.size(&USUAL_FETCH_SIZE).to_string())
    }

    fn client(&self, handle: &SessionHandle, peer: &Peer) -> Result<Arc<Client>, Status> {
        let client = lock(&self.sessions).get(&handle.id).filter(|client| client.is_used_by(peer)).cloned();
        // Clients look for these words, and then connect again.
        client.ok_or_else(|| Error::execution("Invalid SessionHandle: the session has been closed").into())
    }

    fn operation(&self, handle: &OperationHandle, peer: &Peer) -> Result<(Arc<Client>, Arc<Operation>), Status> {
        let holder =
            lock(&self.sessions).values().find_map(|client| Some((client.clone(), client.operation(&handle.id)?)));
        let found = holder.filter(|(client, _)| client.is_used_by(peer));
        found.ok_or_else(|| Error::execution("Invalid OperationHandle: the operation has been closed").into())
    }

    fn fetch(&self, request: &Fetch, operation: &Operation, peer: &Peer) -> Result<Fetched, Status> {
        let most = self.settings.size(&FETCH_SIZE).max(1);
        let rows = usize::try_from(request.most_rows).ok().filter(|rows| *rows > 0).map_or(most, |rows| rows.min(most));
        match (request.orientation, request.what) {
            (FETCH_NEXT | FETCH_FIRST, LOG) => Ok(operation.fetch_log(rows, request.orientation == FETCH_FIRST)),
            (FETCH_NEXT | FETCH_FIRST, _) => operation.fetch(rows, request.orientation == FETCH_FIRST, peer),
            _ => Err(Status::error("fetching in any direction but forward is not implemented", "HY106", 0)),
        }
    }
}

fn info(topic: i32) -> Info {
    const SERVER_NAME: i32 = 13;
    const LONGEST_NAMES: [i32; 3] = [30, 32, 35];
    const KEYWORDS: i32 = 10006;
    let text = |text: &str| InfoValue { text: Some(text.to_owned()), length: None };
    let value = match topic {
        SERVER_NAME => text("Hive"),
        DBMS_NAME => text("Apache Hive"),
        DBMS_VERSION => text("3.1.3"),
        KEYWORDS => text(""),
        _ if LONGEST_NAMES.contains(&topic) => InfoValue { text: None, length: Some(128) },
        _ => return Reply::of(Err(Error::not_implemented(format!("GetInfo({topic})")).into())),
    };
    Info { value, ..Info::default() }
}

/// The secret is what keeps others from using a handle that they have seen in a log.
fn identifier() -> Result<Identifier> {
    Ok(Identifier { guid: tls::random::<16>()?.into(), secret: tls::random::<16>()?.into() })
}

impl Service for HiveServer {
    type Connection = Own;
    const LOGIN: Option<&'static str> = Some(OpenSession::NAME);
    const STACK_SIZE: usize = skep_session::STACK_SIZE;

    fn call(&self, own: &mut Own, peer: &mut Peer, call: Call) -> std::io::Result<Answered> {
        // Each call is about a session or an operation, whose handle is looked up first.
        macro_rules! route {
            (
                |$it:ident, $client:ident| { $($of_session:ident => $first:expr,)* }
                |$operation:ident| { $($of_operation:ident => $second:expr,)* }
            ) => {
                match call.name() {
                    OpenSession::NAME => call.answer(|OpenSession { request }| Ok(Reply::of(self.log_in(&request, own, peer)))),
                    $($of_session::NAME => call.answer(|$of_session { request: $it }| {
                        Ok(Reply::of(self.client(&$it.session, peer).and_then(#[allow(unused)] |$client| $first)))
                    }),)*
                    $($of_operation::NAME => call.answer(|$of_operation { request: $it }| {
                        Ok(Reply::of(self.operation(&$it.operation, peer).and_then(#[allow(unused)] |($client, $operation)| $second)))
                    }),)*
                    GetQueryId::NAME => call.answer(|GetQueryId { request }| {
                        Ok(QueryId { id: skep_core::strings::hex(&request.operation.id.guid) })
                    }),
                    _ => call.unknown(),
                }
            };
        }
        route! {
            |it, client| {
                CloseSession => { client.close(); Ok(Done::default()) },
                SetClientInfo => Ok(Done::default()),
                GetInfo => Ok(info(it.topic)),
                ExecuteStatement => client.execute(it, self, peer),
                GetTypeInfo => client.type_info(),
                GetCatalogs => client.catalogs(),
                GetSchemas => client.schemas(&it),
                GetTables => client.tables(&it),
                GetTableTypes => client.table_types(),
                GetColumns => client.columns(&it),
                GetFunctions => client.functions(&it),
                GetPrimaryKeys => client.primary_keys(&it),
                GetCrossReference => client.foreign_keys(&it),
            }
            |operation| {
                GetOperationStatus => Ok(operation.progress()),
                CancelOperation => { operation.cancel(); Ok(Done::default()) },
                CloseOperation => { client.forget(&it.operation.id); Ok(Done::default()) },
                GetResultSetMetadata => operation.describe(client.version, peer),
                FetchResults => self.fetch(&it, &operation, peer),
            }
        }
    }

    fn tick(&self) {
        let (session, operation) = (self.settings.time(&IDLE_SESSION), self.settings.time(&IDLE_OPERATION));
        let all: Vec<_> = lock(&self.sessions).values().cloned().collect();
        all.iter().for_each(|client| client.expire(session, operation));
        lock(&self.sessions).retain(|_, client| !client.is_closed());
    }

    fn stop(&self) {
        let all = std::mem::take(&mut *lock(&self.sessions));
        all.values().for_each(|client| client.close());
        // Each statement's thread holds its session, whose temporary tables go with the last holder.
        let deadline = Instant::now() + STOP_TIME;
        while Instant::now() < deadline && all.values().any(|client| Arc::strong_count(client) > 1) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
