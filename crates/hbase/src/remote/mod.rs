//! A cluster, through its Thrift gateway. That service knows no namespaces and cannot alter a table.

mod fetch;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use skep_core::settings::{HBASE_COMPACT, HBASE_FRAMED, HBASE_GATEWAY, HBASE_HTTP, HBASE_USER, REMOTE};
use skep_core::table::Properties;
use skep_core::{Error, Result, Settings, lock};
use skep_thrift::{Address, Client, Method, Protocol, Transport};

use crate::cell::{self, Cell, Column, Kind, LATEST, Mutation};
use crate::definition::{Definition, Name};
use crate::protocol::*;
use crate::scan::{Keys, Rows, Scan, until};
use crate::{NamespaceChange, Store};

const USUAL_PORT: u16 = 9090;
const PASSWORD_VARIABLE: &str = "SKEP_HBASE_PASSWORD";
const ANSWER_TIME: Duration = Duration::from_secs(600);
/// A gateway closes a connection that has been silent for a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

/// Its clones share one connection, which is made on first use.
#[derive(Clone)]
pub struct Remote {
    address: Arc<Address>,
    connection: Arc<Mutex<Option<(Client, std::time::Instant)>>>,
}

fn text(name: &Name) -> Bytes {
    name.to_string().into()
}

fn unavailable(what: &str) -> Error {
    Error::not_implemented(format!("{what} through a Thrift gateway")).with_hint("use the cluster's own shell")
}

impl Remote {
    pub fn configured(settings: &Settings) -> Result<Option<Self>> {
        let (given, setting) = (settings.text(&HBASE_GATEWAY).trim(), HBASE_GATEWAY.name);
        if given.is_empty() {
            return Ok(None);
        } else if !settings.flag(&REMOTE) {
            return Err(Error::semantic(format!("`{setting}` names a cluster"))
                .with_hint("empty it to use the embedded store, or set skep.remote=true to contact the cluster"));
        }
        let (host, port) = match given.rsplit_once(':').filter(|_| !given.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|_| !host.contains(['/', '@']) && !host.is_empty())),
            None => (given, Some(USUAL_PORT)),
        };
        let user = settings.text(&HBASE_USER).to_owned();
        let transport = match () {
            () if settings.flag(&HBASE_HTTP) => Transport::Http("/".to_owned()),
            () if !user.is_empty() => Transport::Sasl,
            () if settings.flag(&HBASE_FRAMED) => Transport::Framed,
            () => Transport::Buffered,
        };
        let address = Address {
            host: host.trim_matches(['[', ']']).to_owned(),
            port: port.ok_or_else(|| Error::semantic(format!("`{setting}` takes `host:port`")))?,
            transport,
            protocol: if settings.flag(&HBASE_COMPACT) { Protocol::Compact } else { Protocol::Binary },
            user,
            password: std::env::var(PASSWORD_VARIABLE).unwrap_or_default(),
            tls: None,
            timeout: Some(ANSWER_TIME),
        };
        Ok(Some(Self { address: Arc::new(address), connection: Arc::default() }))
    }

    pub fn authority(&self) -> String {
        format!("{}:{}", self.address.host, self.address.port)
    }

    fn call<M: Method<Fault = Faults>>(&self, method: &M) -> Result<M::Output> {
        let mut connection = lock(&self.connection);
        let fresh = connection.take().filter(|(_, used)| used.elapsed() < LONGEST_PAUSE);
        let mut client = fresh.map_or_else(|| Client::connect(&self.address), |(client, _)| Ok(client))?;
        let outcome = client.call(method)?;
        *connection = Some((client, std::time::Instant::now()));
        outcome.map_err(|Faults { io, argument, exists }| {
            // A Java stack trace follows.
            let message = io.or(argument).or(exists).unwrap_or_default().message;
            Error::execution(message.lines().next().unwrap_or("the call failed")).within(self.authority())
        })
    }

    /// Deletes up to a time are all that the service has, so one version can go only if it is the oldest.
    fn as_delete_up_to(&self, name: &Name, key: &[u8], cell: &Cell) -> Result<Option<i64>> {
        let (table, key, column) = (text(name), key.to_vec(), cell.column_text());
        let before = if cell.kind == Kind::DeleteVersion { cell.time.saturating_add(1) } else { LATEST };
        match &self.call(&GetVerTs { table, key, column, before, versions: 2 })?[..] {
            [] => Ok(None),
            [first, ..] if cell.kind == Kind::DeleteVersion && first.time != cell.time => Ok(None),
            [only] => Ok(Some(only.time)),
            _ => Err(unavailable("deleting one version but not the older ones")),
        }
    }
}

impl Store for Remote {
    fn namespaces(&self) -> Result<BTreeMap<String, Properties>> {
        Err(unavailable("listing namespaces"))
    }

    fn change_namespace(&self, _: &str, _: &NamespaceChange) -> Result<()> {
        Err(unavailable("changing namespaces"))
    }

    fn names(&self) -> Result<Vec<Name>> {
        self.call(&GetTableNames {})?.iter().map(|name| Name::from_bytes(name)).collect()
    }

    fn definition(&self, name: &Name) -> Result<Option<Definition>> {
        if !self.call(&GetTableNames {})?.contains(&text(name)) {
            return Ok(None);
        }
        let families = self.call(&GetFamilies { table: text(name) })?.values().map(TFamily::family).collect();
        let is_disabled = !self.call(&IsTableEnabled { table: text(name) })?;
        Ok(Some(Definition { families, is_disabled, ..Definition::default() }))
    }

    fn create(&self, name: &Name, definition: &Definition) -> Result<()> {
        definition.check()?;
        if definition.families.values().any(|family| family.min_versions > 0) {
            return Err(unavailable("setting MIN_VERSIONS"));
        }
        let families = definition.families.iter().map(|(name, family)| TFamily::new(name, family)).collect();
        self.call(&CreateTable { table: text(name), families })
    }

    fn alter(&self, _: &Name, _: &dyn Fn(&mut Definition) -> Result<()>) -> Result<()> {
        Err(unavailable("altering a table"))
    }

    fn set_enabled(&self, name: &Name, is_enabled: bool) -> Result<()> {
        let table = text(name);
        if is_enabled { self.call(&EnableTable { table }) } else { self.call(&DisableTable { table }) }
    }

    fn drop_table(&self, name: &Name) -> Result<()> {
        self.call(&DeleteTable { table: text(name) })
    }

    /// Row by row, since a table that was dropped and created again would lose its regions and most of its settings.
    fn truncate(&self, name: &Name) -> Result<()> {
        let definition = self.existing(name)?;
        if definition.is_disabled {
            self.set_enabled(name, true)?;
        }
        let mut rows =
            self.scan(name, Scan { filter: Some("KeyOnlyFilter()".into()), ..Scan::of(vec![Keys::default()]) })?;
        loop {
            let mut doomed = Vec::new();
            rows.visit(&mut |key, cells| {
                // A cell may be from the future.
                let newest = cells.iter().map(|cell| cell.time).max().filter(|time| *time > skep_core::now());
                doomed.push((key.to_vec(), newest.unwrap_or(LATEST)));
                until(doomed.len() == 1000)
            })?;
            if doomed.is_empty() {
                return Ok(());
            }
            let deletes = |time| definition.families.keys().map(|it| Cell::delete(it.as_bytes(), time)).collect();
            self.mutate(
                name,
                &Vec::from_iter(doomed.iter().map(|(key, time)| Mutation { key, cells: deletes(*time) })),
            )?;
        }
    }

    fn compact(&self, name: &Name) -> Result<()> {
        self.call(&MajorCompact { table: text(name) })
    }

    fn scan(&self, name: &Name, scan: Scan) -> Result<Box<dyn Rows>> {
        // On a connection of its own, so that scans run side by side.
        Ok(Box::new(fetch::Fetching::new(Self { connection: Arc::default(), ..self.clone() }, text(name), scan)?))
    }

    /// A call has one time for all its cells, so there is one call for each.
    fn mutate(&self, name: &Name, mutations: &[Mutation]) -> Result<()> {
        let mut by_time = BTreeMap::<i64, Vec<TBatch>>::new();
        for Mutation { key, cells } in mutations {
            cell::check(key, cells)?;
            for cell in cells {
                let (time, column) = match cell.kind {
                    Kind::DeleteFamily if cell.family.is_empty() => {
                        self.call(&DeleteRowTs { table: text(name), key: key.to_vec(), time: cell.time })?;
                        continue;
                    }
                    Kind::DeleteFamily => (Some(cell.time), cell.family.to_vec()),
                    Kind::Put | Kind::DeleteColumn => (Some(cell.time), cell.column_text()),
                    Kind::DeleteVersion | Kind::DeleteNewest => {
                        (self.as_delete_up_to(name, key, cell)?, cell.column_text())
                    }
                };
                let Some(rows) = time.map(|time| by_time.entry(time).or_default()) else { continue };
                let mutation = TMutation { is_delete: cell.kind != Kind::Put, column, value: cell.value.to_vec() };
                match rows.last_mut().filter(|row| row.key == *key) {
                    Some(row) => row.mutations.push(mutation),
                    None => rows.push(TBatch { key: key.to_vec(), mutations: vec![mutation] }),
                }
            }
        }
        let call =
            |(time, rows)| self.call(&MutateRowsTs { table: text(name), rows, time, attributes: Attributes::new() });
        by_time.into_iter().try_for_each(call)
    }

    fn increment(&self, name: &Name, key: &[u8], column: &Column, amount: i64) -> Result<i64> {
        self.call(&AtomicIncrement { table: text(name), key: key.to_vec(), column: column.text(), amount })
    }

    fn append(&self, name: &Name, key: &[u8], column: &Column, end: &[u8]) -> Result<Vec<u8>> {
        let append =
            TAppend { table: text(name), key: key.to_vec(), columns: vec![column.text()], values: vec![end.to_vec()] };
        Ok(self.call(&Append { append })?.pop().unwrap_or_default().value)
    }
}
