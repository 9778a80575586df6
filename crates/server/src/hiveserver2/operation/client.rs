//! What a client does with an operation: waits for it, stops it, and fetches its rows and its log.

use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use skep_core::table::Column;
use skep_core::{Error, Result, lock};
use skep_thrift::Peer;

use super::{AHEAD, Operation, Shared};
use crate::idl::state::*;
use crate::idl::{Described, Fetched, Progress, RowSet, Schema, Status};
use crate::page::{Cells, Page};
use crate::types;

/// A page that is this large goes out with fewer rows than were asked for.
const LARGEST_PAGE: usize = 16 << 20;
/// Drivers ask for the state in a loop, and cannot cancel while they wait for it.
const POLL: Duration = Duration::from_millis(250);
/// How long a cancelled statement has to stop before the client hears that it has not yet.
const CANCEL_TIME: Duration = Duration::from_secs(5);

impl Operation {
    /// Gives up on the statement if the client hangs up meanwhile.
    fn wait_for(&self, peer: &Peer, until: impl Fn(&Shared) -> bool) -> MutexGuard<'_, Shared> {
        loop {
            let mut shared = self.wait(POLL, |shared| until(shared) || shared.check().is_err());
            shared.last_used = Some(Instant::now());
            if until(&shared) || shared.check().is_err() {
                return shared;
            }
            drop(shared);
            if peer.has_gone() {
                self.abandon();
            }
        }
    }

    /// Says whether there are rows, if that is known by the time that the client should have its handle.
    pub fn wait_for_start(&self, is_async: bool, peer: &Peer) -> Result<Option<bool>, Status> {
        // Most statements are over by then, which spares the client its polling.
        let is_queued = is_async && self.wait(POLL / 2, |shared| !shared.is_running()).state == PENDING;
        let is_due = |shared: &Shared| is_queued || !shared.is_running() || (is_async && shared.columns.is_some());
        let shared = self.wait_for(peer, is_due);
        match shared.check() {
            Err(status) if !is_async || status.is_of_compiling() => Err(status),
            _ => Ok(shared.columns.as_ref().map(Option::is_some)),
        }
    }

    /// Waits a moment for it to end.
    pub fn is_running(&self) -> bool {
        self.wait(POLL, |shared| !shared.is_running()).is_running()
    }

    pub fn progress(&self) -> Progress {
        let mut shared = self.wait(POLL, |shared| !shared.is_running());
        shared.last_used = Some(Instant::now());
        let Status { sql_state, code, message, .. } = shared.check().err().unwrap_or_default();
        let (state, has_rows) = (Some(shared.state), shared.columns.as_ref().map(Option::is_some));
        let Shared { started, completed, .. } = *shared;
        Progress { status: Status::default(), state, sql_state, code, message, started, completed, has_rows }
    }

    fn stop(&self, state: i32) {
        self.change(|shared| {
            let state = *shared.stopping.get_or_insert(state);
            self.signal.now();
            // One that has not begun never will, and a query has nothing to commit.
            if !shared.is_over && (shared.state == PENDING || matches!(shared.columns, Some(Some(_)))) {
                shared.settle(state);
            }
        });
    }

    pub fn abandon(&self) {
        self.stop(CANCELLED);
    }

    pub fn cancel(&self) {
        self.abandon();
        drop(self.wait(CANCEL_TIME, |shared| !shared.is_running()));
    }

    pub fn check_deadline(&self) {
        let is_late =
            |shared: &Shared| shared.is_running() && shared.time_limit.is_some_and(|it| self.created.elapsed() > it);
        if is_late(&lock(&self.shared)) {
            self.stop(TIMED_OUT);
        }
    }

    /// Nothing while it runs.
    pub fn idle_time(&self) -> Option<Duration> {
        let shared = lock(&self.shared);
        shared.last_used.filter(|_| !shared.is_running()).map(|time| time.elapsed())
    }

    pub fn columns(&self, peer: &Peer) -> Result<Vec<Column>, Status> {
        self.wait_for(peer, |shared| shared.columns.is_some()).columns().map(<[_]>::to_vec)
    }

    pub fn describe(&self, version: i32, peer: &Peer) -> Result<Described, Status> {
        let columns = types::describe(&self.columns(peer)?, version);
        Ok(Described { schema: Some(Schema { columns }), ..Described::default() })
    }

    /// Gives fewer than `rows` only at the end, or if they are huge: some clients take a short page for the last.
    pub fn fetch(&self, rows: usize, from_start: bool, peer: &Peer) -> Result<Fetched, Status> {
        let mut shared = self.wait_for(peer, |shared| !shared.is_running());
        if from_start && shared.sent > 0 {
            let streamed = || Error::not_implemented(format!("going back in a result of over {} MB", AHEAD >> 20));
            (shared.pages, shared.taken, shared.sent) = (shared.whole.clone().ok_or_else(streamed)?, 0, 0);
            shared.held = shared.pages.iter().map(|page| page.size()).sum();
        }
        let (offset, mut out) = (shared.sent, Page::empty(shared.columns()?.iter().map(|column| &column.ty)));
        while out.rows() < rows && out.size() < LARGEST_PAGE && !(shared.is_over && shared.pages.is_empty()) {
            let Some(page) = shared.pages.front().cloned() else {
                drop(shared);
                shared = self.wait_for(peer, |shared| shared.is_over || !shared.pages.is_empty());
                shared.check()?;
                continue;
            };
            let wanted = shared.taken..page.rows().min(shared.taken + rows - out.rows());
            (shared.taken, shared.sent) = (wanted.end, shared.sent + wanted.len() as i64);
            out.append(&page, wanted);
            if shared.taken == page.rows() {
                (shared.taken, shared.held) = (0, shared.held - page.size());
                shared.pages.pop_front();
                self.changed.notify_all();
            }
        }
        Ok(fetched(offset, out.0, !shared.is_over || !shared.pages.is_empty()))
    }

    /// Gives the number of the first line, and the lines.
    pub fn take_log(&self, lines: usize, from_start: bool) -> (usize, Vec<String>) {
        let mut shared = lock(&self.shared);
        let start = if from_start { 0 } else { shared.log_sent };
        shared.log_sent = shared.log.len().min(start.saturating_add(lines));
        (start, shared.log[start..shared.log_sent].to_vec())
    }

    pub fn fetch_log(&self, lines: usize, from_start: bool) -> Fetched {
        let (start, lines) = self.take_log(lines, from_start);
        fetched(start as i64, vec![Cells::of_lines(&lines)], false)
    }
}

fn fetched(offset: i64, columns: Vec<Cells>, has_more: bool) -> Fetched {
    Fetched {
        has_more: Some(has_more),
        rows: Some(RowSet { offset, columns, ..RowSet::default() }),
        ..Fetched::default()
    }
}
