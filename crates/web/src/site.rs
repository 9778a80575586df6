//! Where each request goes, and what it must show to get there. The page's own files hold no data, and are open to all.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use skep_core::Result;
use skep_core::lock;
use skep_fs::user_name;
use skep_server::{Direct, HiveServer};
use skep_thrift::{Site, Visit, tls};

use crate::spool::Spools;
use crate::{assets, csv};

pub struct Web {
    pub sessions: Arc<HiveServer>,
    pub spools: Spools,
    /// Secrets are compared by their digests, so that the time of a comparison tells nothing.
    token: [u8; 32],
    /// For each statement, the ticket that downloads it once.
    tickets: Mutex<HashMap<String, [u8; 32]>>,
}

pub fn secret() -> Result<String> {
    Ok(skep_core::strings::hex(&tls::random::<16>()?))
}

fn digest(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

fn headers(kind: &str) -> [(&str, &str); 5] {
    [
        ("Content-Type", kind),
        ("Content-Security-Policy", assets::POLICY),
        ("Cache-Control", "no-store"),
        ("Cross-Origin-Resource-Policy", "same-origin"),
        ("X-Content-Type-Options", "nosniff"),
    ]
}

impl Web {
    pub fn new(sessions: Arc<HiveServer>, home: PathBuf, token: &str) -> Self {
        Self { sessions, spools: Spools::new(home), token: digest(token), tickets: Mutex::default() }
    }

    pub fn issue_ticket(&self, statement: &str) -> Result<String> {
        let (ticket, mut tickets) = (secret()?, lock(&self.tickets));
        tickets.retain(|statement, _| self.sessions.holds(statement));
        tickets.insert(statement.to_owned(), digest(&ticket));
        Ok(ticket)
    }

    fn download(&self, ticket: &str, visit: &mut Visit) -> io::Result<()> {
        let given = digest(ticket);
        let found = lock(&self.tickets).extract_if(|_, own| *own == given).next();
        let Some((handle, _)) = found.filter(|_| visit.peer.log_in_with_secret(&user_name()).is_ok()) else {
            return visit.refuse("403 Forbidden", "this link works once, and for the user who runs skep web");
        };
        let mut chunks = 0..;
        let headers = [&headers("text/csv; charset=utf-8")[..], &[("Content-Disposition", "attachment")]].concat();
        visit.stream(&headers, |peer| {
            let (statement, chunk) = (Direct { server: &self.sessions, peer }.statement(&handle)?, chunks.next());
            let Some((page, _)) = self.spools.chunk(&handle, &statement, chunk.unwrap_or_default())? else {
                return Ok(None);
            };
            let columns = statement.columns()?;
            let mut bytes = if chunk == Some(0) { csv::heading(&columns) } else { Vec::new() };
            csv::rows(&page, &columns, &mut bytes);
            Ok(Some(bytes))
        })
    }
}

impl Site for Web {
    fn answer(&self, visit: &mut Visit) -> io::Result<()> {
        let path = visit.path().to_owned();
        match visit.method() {
            "GET" if let Some((kind, bytes)) = assets::find(&path) => visit.reply("200 OK", &headers(kind), bytes),
            "GET" if let Some(ticket) = path.strip_prefix("/download/") => self.download(ticket, visit),
            "POST" if let Some(name) = path.strip_prefix("/api/") => {
                if visit.token().map(digest) != Some(self.token) {
                    return visit.refuse("401 Unauthorized", "Open the address that skep web printed, with its token.");
                } else if let Err(error) = visit.peer.log_in_with_secret(&user_name()) {
                    return visit.refuse("401 Unauthorized", error.message());
                }
                let body = visit.body()?;
                match self.call(name, &body, &Direct { server: &self.sessions, peer: visit.peer }) {
                    Ok(json) => visit.reply("200 OK", &headers("application/json"), &json),
                    Err((status, reason)) => visit.refuse(status, reason),
                }
            }
            _ => visit.refuse("404 Not Found", "there is no such page"),
        }
    }
}
