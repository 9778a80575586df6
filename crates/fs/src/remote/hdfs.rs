//! HDFS, by its own protocol. The library finds the active name node of a name service, and checks each block's sums.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use skep_core::{Error, Result, Settings};
use tokio::time::timeout;

use super::{Attribute, Ranges, Remote, SOCKETS, Upload, identity, wait};
use crate::{Entry, Location, Ownership};

const USUAL_PORT: u16 = 8020;
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// Long enough for a failover, or to replace a data node in the middle of a block.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Hdfs(Client);

fn call<T>(request: impl Future<Output = Result<T, HdfsError>>) -> io::Result<T> {
    let late = |_| io::Error::new(ErrorKind::TimedOut, "HDFS did not answer in time");
    wait(async { timeout(PATIENCE, request).await }).map_err(late)?.map_err(explain)
}

/// Without Java's stack.
fn explain(error: HdfsError) -> io::Error {
    let kind = match &error {
        HdfsError::FileNotFound(_) => return io::Error::new(ErrorKind::NotFound, "No such file or directory"),
        HdfsError::PermissionDenied(_) => ErrorKind::PermissionDenied,
        HdfsError::AlreadyExists(_) => ErrorKind::AlreadyExists,
        HdfsError::RPCError(class, _) if class.ends_with("FileNotFoundException") => ErrorKind::NotFound,
        HdfsError::RPCError(class, _) if class.ends_with("PathIsNotEmptyDirectoryException") => {
            ErrorKind::DirectoryNotEmpty
        }
        HdfsError::RPCError(class, _) if class.ends_with("ParentNotDirectoryException") => ErrorKind::NotADirectory,
        _ => ErrorKind::Other,
    };
    let text = match error {
        HdfsError::RPCError(_, text) | HdfsError::FatalRPCError(_, text) | HdfsError::PermissionDenied(text) => text,
        other => other.to_string(),
    };
    io::Error::new(kind, text.lines().next().unwrap_or_default())
}

fn or_absent<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(T::default()),
        _ => Err(error),
    })
}

/// The addresses of the name service `name`, if there is one.
fn name_nodes(name: &str, settings: &Settings) -> Option<Vec<String>> {
    let address = |id: &str| settings.lookup(&format!("dfs.namenode.rpc-address.{name}.{}", id.trim()));
    Some(settings.lookup(&format!("dfs.ha.namenodes.{name}"))?.split(',').filter_map(address).map(Into::into).collect())
}

/// The library would try for minutes, in the hope of a failover.
fn check_reachable(name_nodes: &[String]) -> Result<()> {
    let attempts = name_nodes.iter().map(|address| tokio::net::TcpStream::connect(address).boxed());
    let cause = match wait(async { timeout(CONNECT_TIME, futures::future::select_ok(attempts)).await }) {
        Ok(Ok(_)) => return Ok(()),
        Ok(Err(error)) => error.kind().to_string(),
        Err(_) => "no answer".to_owned(),
    };
    Err(Error::execution(format!("cannot reach the name node at {}: {cause}", name_nodes.join(" or "))))
}

impl Hdfs {
    pub fn connect(address: &str, settings: &Settings) -> Result<Self> {
        if settings.lookup("hadoop.security.authentication").is_some_and(|it| !it.eq_ignore_ascii_case("simple")) {
            return Err(Error::not_implemented("logging in with Kerberos, as `hadoop.security.authentication` asks,"));
        }
        let mut address = address.to_owned();
        if let Some(authority) = address.clone().strip_prefix("hdfs://") {
            let service = name_nodes(authority, settings).filter(|nodes| !nodes.is_empty());
            let single = settings.lookup(&format!("dfs.namenode.rpc-address.{authority}")).map(str::to_owned);
            let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
            let own =
                single.unwrap_or(if has_port { authority.to_owned() } else { format!("{authority}:{USUAL_PORT}") });
            if service.is_none() {
                address = format!("hdfs://{own}");
            }
            check_reachable(&service.unwrap_or(vec![own]))?;
        }
        let builder = ClientBuilder::new().with_url(address).with_config(settings.given().clone());
        let client = builder.with_io_runtime(SOCKETS.handle().clone()).build();
        client.map(Self).map_err(|error| Error::execution(explain(error)))
    }
}

fn entry(location: Location, status: FileStatus) -> Entry {
    let FileStatus { length, isdir, permission, owner, group, modification_time, replication, .. } = status;
    Entry {
        id: identity(&location, if isdir { 0 } else { modification_time }),
        location,
        is_folder: isdir,
        size: length as u64,
        modified: modification_time as i64,
        mode: u32::from(permission) & 0o1777,
        ownership: Some(Box::new(Ownership { owner, group, replication: replication.unwrap_or(0).to_string() })),
    }
}

impl Remote for Hdfs {
    fn entry(&self, location: &Location) -> io::Result<Option<Entry>> {
        or_absent(call(self.0.get_file_info(location.path())).map(|status| Some(entry(location.clone(), status))))
    }

    fn list(&self, folder: &Location) -> io::Result<Vec<Entry>> {
        let inside = or_absent(call(self.0.list_status(folder.path(), false)))?.into_iter();
        // A file lists as itself.
        let inside = inside.filter(|status| status.path.trim_end_matches('/') != folder.path());
        Ok(inside
            .map(|status| entry(folder.join(status.path.rsplit('/').next().unwrap_or_default()), status))
            .collect())
    }

    /// Blocks keep their numbers when a file is renamed, so it is read to its end whatever happens to its name.
    fn open(&self, listed: &Entry, at: &Location) -> io::Result<Arc<Ranges>> {
        let reader = call(self.0.read(at.path()))?;
        if self.entry(at)?.is_none_or(|now| now.modified != listed.modified)
            || (reader.file_length() as u64) < listed.size
        {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(Arc::new(move |range| call(reader.read_range(range.start as usize, (range.end - range.start) as usize))))
    }

    fn create(&self, file: &Location) -> io::Result<Box<dyn Upload>> {
        Ok(Box::new(call(self.0.create(file.path(), WriteOptions::default().permission(0o666).create_parent(false)))?))
    }

    fn make_folder(&self, folder: &Location) -> io::Result<()> {
        call(self.0.mkdirs(folder.path(), 0o777, true))
    }

    fn rename(&self, from: &Location, to: &Location, _: u64) -> io::Result<()> {
        call(self.0.rename(from.path(), to.path(), false))
    }

    fn remove(&self, location: &Location) -> io::Result<()> {
        or_absent(call(self.0.delete(location.path(), true)).map(drop))
    }

    fn keep_if_empty(&self, folder: &Location, exists: bool) -> io::Result<()> {
        if exists {
            return self.make_folder(folder);
        }
        match self.entry(folder)?.filter(|entry| entry.is_folder).map(|_| call(self.0.delete(folder.path(), false))) {
            Some(Err(error)) if error.kind() != ErrorKind::DirectoryNotEmpty => Err(error),
            _ => Ok(()),
        }
    }

    fn set(&self, location: &Location, attribute: Attribute) -> io::Result<()> {
        let (client, path) = (&self.0, location.path());
        match attribute {
            Attribute::Mode(mode) => call(client.set_permission(path, mode)),
            Attribute::Owner(owner) => call(client.set_owner(path, Some(owner), None)),
            Attribute::Group(group) => call(client.set_owner(path, None, Some(group))),
            Attribute::Replication(count) => call(client.set_replication(path, count.into())).map(drop),
            Attribute::Modified(time) => call(client.set_times(path, time as u64, time as u64)),
        }
    }
}

impl Upload for FileWriter {
    fn write(&mut self, bytes: Bytes) -> io::Result<()> {
        call(self.write_bytes(bytes)).map(drop)
    }

    /// Closing alone leaves the last block in the data nodes' memory.
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        call(self.hsync()).and_then(|()| call(self.close()))
    }
}
