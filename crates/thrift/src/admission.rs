//! Who gets in. With no configured users that is the server's own user, under any name and password. With users it is
//! whoever has one's password.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::net::RecvFlags;
use sha2::{Digest, Sha256};
use skep_core::{Error, Result, Role, lock, strings};

use crate::users::User;
use crate::{Users, owner};

const LOCKOUT: Duration = Duration::from_secs(60);

pub(crate) struct Door {
    users: Option<Users>,
    most_failures: usize,
    /// For each address and name, how many and when the last was.
    failures: Mutex<HashMap<(IpAddr, String), (usize, Instant)>>,
    /// Held while a password is hashed, which bounds the memory and the cores that logins take.
    hashing: Mutex<()>,
    /// For each user, a quick digest of the hash and the password that last matched it. HTTP logs in with every call.
    proven: Mutex<HashMap<String, [u8; 32]>>,
}

impl Door {
    pub fn new(users: Option<Users>, most_failures: usize) -> Self {
        Self { users, most_failures, failures: Mutex::default(), hashing: Mutex::default(), proven: Mutex::default() }
    }

    pub fn users(&self) -> Result<BTreeMap<String, User>> {
        self.users.as_ref().map_or(Ok(BTreeMap::new()), Users::all)
    }

    /// Gives nothing if there are no users.
    fn check(&self, from: IpAddr, name: &str, password: &[u8]) -> Result<Option<Role>> {
        let users = self.users()?;
        let Some(any) = users.values().next() else { return Ok(None) };
        // An unknown name takes as long as a wrong password.
        let user = users.get(name).unwrap_or(any);
        let digest: [u8; 32] = Sha256::new().chain_update(&user.hash).chain_update(password).finalize().into();
        let (key, is_proven) =
            ((from, strings::truncate(name, 100).to_owned()), || lock(&self.proven).get(name) == Some(&digest));
        // Guesses wait their turn, and are counted as they come to it.
        self.failures_of(&key)?;
        let _turn = (!is_proven()).then(|| lock(&self.hashing));
        let failed = self.failures_of(&key)?;
        if is_proven() || (user.has_password(password) && users.contains_key(name)) {
            lock(&self.proven).insert(name.to_owned(), digest);
            return Ok(Some(user.role));
        }
        lock(&self.failures).insert(key, (failed + 1, Instant::now()));
        Err(Error::execution("wrong user name or password"))
    }

    fn failures_of(&self, key: &(IpAddr, String)) -> Result<usize> {
        let mut failures = lock(&self.failures);
        failures.retain(|_, (_, last)| last.elapsed() < LOCKOUT);
        match failures.get(key).map_or(0, |(count, _)| *count) {
            count if count < self.most_failures.max(1) => Ok(count),
            _ => Err(Error::execution("too many failed logins").with_hint("try again in a minute")),
        }
    }
}

/// A connection, as both its own thread and the listener see it.
pub(crate) struct Link {
    pub socket: TcpStream,
    pub address: SocketAddr,
    pub opened: Instant,
    pub was_admitted: AtomicBool,
}

/// The client at the other end of a connection.
pub struct Peer<'a> {
    door: &'a Door,
    link: &'a Link,
    log: &'a (dyn Fn(&str) + Sync),
    is_owner: bool,
    login: Option<(String, Role)>,
    /// Over HTTP, a client may use another connection for each call.
    pub is_http: bool,
}

impl<'a> Peer<'a> {
    pub(crate) fn new(door: &'a Door, link: &'a Link, log: &'a (dyn Fn(&str) + Sync), is_http: bool) -> Self {
        Self { door, link, log, is_owner: false, login: None, is_http }
    }

    /// Admits the peer, or else leaves it logged out.
    pub fn log_in(&mut self, name: &str, password: &[u8]) -> Result<()> {
        self.login = None;
        let role =
            self.door.check(self.link.address.ip(), name, password).transpose().unwrap_or_else(|| self.as_owner());
        // The name is left out: it may be a password that was typed in the wrong place.
        let role = role.inspect_err(|error| (self.log)(&format!("{}: refused: {error}", self.link.address)))?;
        self.link.was_admitted.store(true, Ordering::Relaxed);
        self.login = Some((name.to_owned(), role));
        Ok(())
    }

    fn as_owner(&mut self) -> Result<Role> {
        let Link { socket, address, .. } = self.link;
        self.is_owner = self.is_owner || socket.local_addr().is_ok_and(|local| owner::is_own_user(local, *address));
        let stranger = || Error::execution("this server admits only the operating-system user that runs it");
        self.is_owner.then_some(Role::Admin).ok_or_else(|| stranger().with_hint("`skep user add` lets others in"))
    }

    /// For a transport that carries no name and password.
    pub(crate) fn log_in_unnamed(&mut self) -> Result<()> {
        self.login = None;
        match self.door.users()?.is_empty() {
            true => self.log_in("", b""),
            false => Err(Error::execution("this server needs a user name and a password")),
        }
    }

    pub(crate) fn log_out(&mut self) {
        self.login = None;
    }

    /// For a peer that has shown a secret of the owner's. Where the system can tell, it must also be the owner.
    pub fn log_in_with_secret(&mut self, owner: &str) -> Result<()> {
        self.is_owner |= cfg!(not(target_os = "linux"));
        self.log_in(owner, b"")
    }

    pub fn is_admitted(&self) -> bool {
        self.login.is_some()
    }

    /// The name that it logged in with. Only that of a configured user has been checked.
    pub fn name(&self) -> &str {
        self.login.as_ref().map_or("", |(name, _)| name)
    }

    pub fn role(&self) -> Role {
        self.login.as_ref().map_or(Role::Reader, |(_, role)| *role)
    }

    /// Whether it has hung up, for a call that takes long.
    pub fn has_gone(&self) -> bool {
        let peeked = rustix::net::recv(&self.link.socket, &mut [0; 1], RecvFlags::PEEK | RecvFlags::DONTWAIT);
        matches!(peeked, Ok((0, _)) | Err(rustix::io::Errno::CONNRESET))
    }
}
