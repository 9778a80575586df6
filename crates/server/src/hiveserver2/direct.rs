//! The server's sessions and statements for a front end in the same process, which speaks no Thrift.

use std::sync::Arc;

use skep_core::table::Column;
use skep_core::{Error, Result, Settings, lock};
use skep_thrift::Peer;
use skep_warehouse::Warehouse;

use super::operation::Operation;
use super::session::Client;
use super::{HiveServer, Own};
use crate::idl::{Execution, Identifier, NEWEST_VERSION, Opening, OperationHandle, SessionHandle};
use crate::page::Page;

/// The server, as one peer may use it. Sessions and statements go by their handles, spelled in hexadecimal.
pub struct Direct<'d, 'a> {
    pub server: &'d HiveServer,
    pub peer: &'d Peer<'a>,
}

pub struct DirectSession<'d, 'a>(&'d Direct<'d, 'a>, Arc<Client>);

pub struct DirectStatement<'d, 'a> {
    peer: &'d Peer<'a>,
    client: Arc<Client>,
    id: Identifier,
    operation: Arc<Operation>,
}

fn spelled(id: &Identifier) -> String {
    skep_core::strings::hex(&[&id.guid[..], &id.secret].concat())
}

/// What is no handle gives one that nothing has.
fn parsed(text: &str) -> Identifier {
    let half = |digits: &str| u128::from_str_radix(digits, 16).unwrap_or(0).to_be_bytes().into();
    let (guid, secret) = text.split_at_checked(32).unwrap_or_default();
    Identifier { guid: half(guid), secret: half(secret) }
}

impl HiveServer {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whether a statement is still open.
    pub fn holds(&self, statement: &str) -> bool {
        let id = parsed(statement);
        lock(&self.sessions).values().any(|client| client.operation(&id).is_some())
    }
}

impl<'d, 'a> Direct<'d, 'a> {
    pub fn open(&self) -> Result<String> {
        let request = Opening { version: NEWEST_VERSION, ..Opening::default() };
        Ok(spelled(&self.server.open(&request, &mut Own::default(), self.peer)?.session.unwrap_or_default().id))
    }

    /// Nothing if it has ended.
    pub fn session(&'d self, handle: &str) -> Option<DirectSession<'d, 'a>> {
        self.server.client(&SessionHandle { id: parsed(handle) }, self.peer).ok().map(|it| DirectSession(self, it))
    }

    pub fn statement(&self, handle: &str) -> Result<DirectStatement<'d, 'a>> {
        let handle = OperationHandle { id: parsed(handle), ..OperationHandle::default() };
        let dropped = |_| Error::execution("this result is no longer kept").with_hint("run its statement again");
        let (client, operation) = self.server.operation(&handle, self.peer).map_err(dropped)?;
        Ok(DirectStatement { peer: self.peer, client, id: handle.id, operation })
    }
}

impl DirectSession<'_, '_> {
    pub fn warehouse(&self) -> &Warehouse {
        &self.1.warehouse
    }

    /// Nothing while a statement has the session.
    pub fn database(&self) -> Option<String> {
        self.1.session.try_lock().ok().map(|session| session.database().to_owned())
    }

    /// Gives the statement's handle once it has been compiled.
    pub fn start(self, statement: String) -> Result<String> {
        let request = Execution { statement, is_async: true, ..Execution::default() };
        Ok(spelled(&self.1.execute(request, self.0.server, self.0.peer)?.operation.unwrap_or_default().id))
    }

    pub fn close(self) {
        self.1.close();
    }
}

impl DirectStatement<'_, '_> {
    /// Waits a moment for it to end.
    pub fn is_running(&self) -> bool {
        self.operation.is_running()
    }

    /// None if it gives no rows.
    pub fn columns(&self) -> Result<Vec<Column>> {
        Ok(self.operation.columns(self.peer)?)
    }

    /// The next rows, and whether more may follow.
    pub fn fetch(&self, rows: usize) -> Result<(Page, bool)> {
        let fetched = self.operation.fetch(rows, false, self.peer)?;
        Ok((Page(fetched.rows.unwrap_or_default().columns), fetched.has_more == Some(true)))
    }

    /// Those that have not been taken yet.
    pub fn notices(&self) -> Vec<String> {
        self.operation.take_log(usize::MAX, false).1.into_iter().filter(|line| !line.starts_with("INFO ")).collect()
    }

    pub fn cancel(&self) {
        self.operation.cancel();
    }

    pub fn forget(&self) {
        self.client.forget(&self.id);
    }
}
