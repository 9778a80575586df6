//! Reaching a metastore, and calling it.

use std::sync::Mutex;

use skep_core::settings::{METASTORE_COMPACT, METASTORE_FRAMED, METASTORE_TIME, METASTORE_URIS};
use skep_core::{Error, Result, Settings, lock};
use skep_thrift::{Address, Client, Method, Protocol, Transport};

use super::wire::{Faults, SetUser};

/// Starts an error that the metastore itself gave.
pub const REFUSAL: &str = "the metastore says";
const USUAL_PORT: u16 = 9083;
/// The settings that ask for what skep cannot do.
const REFUSED: [(&str, &str); 2] =
    [("hive.metastore.sasl.enabled", "logging in with Kerberos"), ("hive.metastore.use.SSL", "TLS to a metastore")];

pub struct Connection {
    /// Those that are for the metastore.
    pub settings: Settings,
    pub user: String,
    /// Opened on first use.
    client: Mutex<Option<Client>>,
}

impl Connection {
    pub fn new(settings: &Settings, user: &str) -> Self {
        Self { settings: settings.only(&["hive.metastore."]), user: user.to_owned(), client: Mutex::default() }
    }

    pub fn uris(&self) -> &str {
        self.settings.text(&METASTORE_URIS)
    }

    fn open_one(&self, uri: &str) -> Result<Client> {
        let authority = uri.strip_prefix("thrift://").map(|rest| rest.trim_end_matches('/'));
        let authority = authority.ok_or_else(|| Error::semantic(format!("`{uri}' does not start with thrift://")))?;
        let numbered = authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = numbered.unwrap_or((authority, USUAL_PORT));
        let mut client = Client::connect(&Address {
            host: host.trim_matches(['[', ']']).to_owned(),
            port,
            transport: if self.settings.flag(&METASTORE_FRAMED) { Transport::Framed } else { Transport::Buffered },
            protocol: if self.settings.flag(&METASTORE_COMPACT) { Protocol::Compact } else { Protocol::Binary },
            timeout: self.settings.time(&METASTORE_TIME),
            ..Address::default()
        })?;
        // As Hive's own client does, it goes on if the metastore does not act for its users.
        client.call(&SetUser { user: self.user.clone(), groups: Vec::new() }).map(|_| client)
    }

    fn open(&self) -> Result<Client> {
        let is_on =
            |(name, _): &&(&str, &str)| self.settings.lookup(name).is_some_and(|it| it.eq_ignore_ascii_case("true"));
        if let Some((name, what)) = REFUSED.iter().find(is_on) {
            return Err(Error::not_implemented(format!("{what}, as `{name}` asks,")));
        }
        let mut failures = Vec::new();
        for uri in self.uris().split(',').map(str::trim) {
            match self.open_one(uri) {
                Ok(client) => return Ok(client),
                Err(error) => failures.push(error.to_string()),
            }
        }
        Err(Error::execution(format!("cannot reach the metastore: {}", failures.join("; "))))
    }

    /// A question is asked again if the connection has been lost, as it may be after a long statement.
    fn exchange<M: Method<Fault = Faults>>(&self, call: &M) -> Result<Result<M::Output, (u8, String)>> {
        let mut kept = lock(&self.client);
        let answer = match kept.take().map(|mut client| (client.call(call), client)) {
            Some((answer, client)) if answer.is_ok() || client.is_open() || !M::NAME.starts_with("get_") => {
                *kept = Some(client).filter(Client::is_open);
                answer
            }
            _ => kept.insert(self.open()?).call(call),
        };
        Ok(answer.map_err(|error| error.within("the metastore"))?.map_err(Faults::thrown))
    }

    pub fn call<M: Method<Fault = Faults>>(&self, call: M) -> Result<M::Output> {
        self.exchange(&call)?.map_err(|(_, cause)| refusal(&cause))
    }

    /// Gives nothing if the method throws its exception number `absent`, by which it says that there is no such thing.
    pub fn find<M: Method<Fault = Faults>>(&self, call: M, absent: u8) -> Result<Option<M::Output>> {
        self.exchange(&call)?
            .map(Some)
            .or_else(|(number, cause)| if number == absent { Ok(None) } else { Err(refusal(&cause)) })
    }
}

fn refusal(cause: &str) -> Error {
    // Hive 3 hides its insert-only tables from older clients.
    let kind = if cause.contains("capabilit") {
        skep_core::ErrorKind::NotImplemented
    } else {
        skep_core::ErrorKind::Execution
    };
    Error::new(kind, format!("{REFUSAL}: {}", cause.lines().next().unwrap_or_default().trim()))
}
