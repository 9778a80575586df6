//! A connection to either kind of server, behind one blocking interface. Each has a small runtime of its own, so a
//! thread that reads rows also does their I/O.

mod dialect;
mod mysql;
mod postgres;
mod tls;

use bytes::Bytes;
pub use dialect::{Dialect, Table};
pub use postgres::values::{spell_binary, spell_text};
use skep_core::{Error, Result, strings};
use tokio::runtime::{Builder, Runtime};

use crate::address::Address;
use crate::field::Field;
use crate::row::{Row, Take};
use crate::spell::Spelling;

pub struct Fault {
    pub error: Error,
    pub blame: Blame,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    /// Some of the rows that were sent. The transaction can go on from a savepoint.
    Rows,
    /// The server does not allow bulk loads.
    Loading,
    Other,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

/// What any statement gives.
pub enum Event<'a> {
    Columns(&'a [Field]),
    Row(&'a Row),
    Changed(u64),
}

pub trait Server: Send {
    /// Runs statements that give no rows. Counts the rows that they added or matched.
    fn execute(&mut self, statements: &str) -> Result<u64, Fault>;

    /// The columns of a query that has no rows.
    fn describe(&mut self, query: &str) -> Result<Vec<Field>>;

    fn select(&mut self, query: &str, spelling: &Spelling, take: Take) -> Result<()>;

    /// Runs anything. Values are as the server prints them.
    fn evaluate(&mut self, statements: &str, take: &mut dyn FnMut(Event) -> Result<()>) -> Result<()>;

    /// Adds `lines` in the form that `COPY` and `LOAD DATA` share. A value that the server changes is a fault.
    fn load(&mut self, table: &str, fields: &[Field], lines: Bytes) -> Result<u64, Fault>;
}

impl dyn Server + '_ {
    /// The few rows of a query.
    pub fn texts(&mut self, query: &str) -> Result<Vec<Vec<Option<String>>>> {
        let mut rows = Vec::new();
        self.select(query, &Spelling::default(), &mut |row| {
            rows.push(row.values().map(|value| value.map(|it| strings::from_bytes(it).into_owned())).collect());
            Ok(())
        })?;
        Ok(rows)
    }

    pub fn column(&mut self, query: &str) -> Result<Vec<String>> {
        Ok(self.texts(query)?.into_iter().filter_map(|row| row.into_iter().next()?).collect())
    }

    pub fn value(&mut self, query: &str) -> Result<Option<String>> {
        Ok(self.column(query)?.into_iter().next())
    }
}

/// To the first of the hosts that answers.
pub fn connect(address: &Address) -> Result<Box<dyn Server>> {
    let (tls, mut outcome) = (tls::Tls::of(address)?, Err(Error::internal("a URL has no host")));
    for (host, port) in &address.hosts {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::execution)?;
        let opened = match address.dialect {
            Dialect::MySql => mysql::connect(runtime, address, host, *port, &tls),
            Dialect::Postgres => postgres::connect(runtime, address, host, *port, &tls),
        };
        outcome = opened.map_err(|error| error.within(format!("cannot connect to {host}:{port}")));
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn in_time<T>(runtime: &Runtime, address: &Address, login: impl Future<Output = Result<T>>) -> Result<T> {
    let limit = address.connect_timeout();
    let late = |_| Error::execution(format!("no answer in {limit:?}")).with_hint("is it the database's port?");
    runtime.block_on(async { tokio::time::timeout(limit, login).await.map_err(late)? })
}

/// Not for long, since a connection that was left in the middle of a result would first read all of it.
fn take_leave(runtime: &Runtime, goodbye: impl Future) {
    let _ = runtime.block_on(async { tokio::time::timeout(std::time::Duration::from_millis(200), goodbye).await });
}

/// The drivers wrap a cause in several layers that each say "error".
fn root_cause(error: &dyn std::error::Error) -> Error {
    let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    Error::execution(cause.split(" (os error").next().unwrap_or(&cause))
}
