//! What a statement's thread and its client share: its state, its log, and the few pages that are made ahead.

mod client;

use std::collections::VecDeque;
use std::io::ErrorKind::BrokenPipe;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use skep_core::table::Column;
use skep_core::{Error, Result, lock, now};
use skep_session::{Cancel, Failure};

use crate::idl::Status;
use crate::idl::state::*;
use crate::page::Page;

/// A query counts as finished, and waits for its client, once it has made this many bytes of rows.
const AHEAD: usize = 1 << 20;

pub struct Operation {
    pub signal: Cancel,
    created: Instant,
    shared: Mutex<Shared>,
    changed: Condvar,
}

#[derive(Default)]
struct Shared {
    state: i32,
    /// The state that it will be in once its thread has noticed the signal.
    stopping: Option<i32>,
    failure: Option<Status>,
    is_over: bool,
    time_limit: Option<Duration>,
    /// Milliseconds since 1970.
    started: Option<i64>,
    completed: Option<i64>,
    last_used: Option<Instant>,
    /// Known once the statement is compiled. There are none if it gives no rows.
    columns: Option<Option<Vec<Column>>>,
    pages: VecDeque<Arc<Page>>,
    /// The size of `pages`, and how many rows of the first have been sent.
    held: usize,
    taken: usize,
    sent: i64,
    /// A result that was made before any of it was fetched, and so can be fetched again.
    whole: Option<VecDeque<Arc<Page>>>,
    log: Vec<String>,
    log_sent: usize,
}

impl Shared {
    fn is_running(&self) -> bool {
        [PENDING, RUNNING].contains(&self.state)
    }

    fn settle(&mut self, state: i32) {
        (self.state, self.completed, self.last_used) = (state, self.completed.or(Some(now())), Some(Instant::now()));
    }

    fn check(&self) -> Result<(), Status> {
        match self.state {
            CANCELLED => Err(Status::cancelled()),
            TIMED_OUT => Err(Status::error(
                format!("Query timed out after {:?}", self.time_limit.unwrap_or_default()),
                "HYT00",
                0,
            )),
            _ => self.failure.clone().map_or(Ok(()), Err),
        }
    }

    fn columns(&self) -> Result<&[Column], Status> {
        self.check().map(|()| self.columns.iter().flatten().next().map_or(&[][..], |columns| columns))
    }
}

/// The side of the statement's thread. The other is in [`client`].
impl Operation {
    pub fn new() -> Self {
        let shared = Shared { state: PENDING, started: Some(now()), ..Shared::default() };
        Self { signal: Cancel::default(), created: Instant::now(), shared: shared.into(), changed: Condvar::new() }
    }

    /// One whose rows are all there.
    pub fn finished(columns: Vec<Column>, page: Page) -> Self {
        let operation = Self::new();
        operation.give(Some(columns));
        operation.change(|shared| (shared.held, shared.pages) = (page.size(), [page.into()].into()));
        operation.run(|| Ok(()));
        operation.change(|shared| shared.log.clear());
        operation
    }

    fn change(&self, change: impl FnOnce(&mut Shared)) {
        change(&mut lock(&self.shared));
        self.changed.notify_all();
    }

    fn wait(&self, time: Duration, until: impl Fn(&Shared) -> bool) -> MutexGuard<'_, Shared> {
        let waited = self.changed.wait_timeout_while(lock(&self.shared), time, |shared| !until(shared));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// The shortest limit applies.
    pub fn limit_time(&self, limit: Option<Duration>) {
        let mut shared = lock(&self.shared);
        shared.time_limit = shared.time_limit.into_iter().chain(limit).min();
    }

    pub fn begin(&self, limit: Option<Duration>) {
        self.limit_time(limit);
        let mut shared = lock(&self.shared);
        if shared.state == PENDING {
            shared.state = RUNNING;
            shared.log.push("INFO  : Executing command".to_owned());
        }
    }

    pub fn log(&self, text: &str) {
        lock(&self.shared).log.extend(text.lines().map(str::to_owned));
    }

    /// Says which columns the result has.
    pub fn give(&self, columns: Option<Vec<Column>>) {
        self.change(|shared| shared.columns = Some(columns));
    }

    /// Waits while the client is behind.
    pub fn push(&self, page: Page) -> Result<()> {
        let mut shared = lock(&self.shared);
        shared.held += page.size();
        shared.pages.push_back(page.into());
        if shared.held >= AHEAD && shared.state == RUNNING && shared.stopping.is_none() {
            shared.settle(FINISHED);
        }
        if !shared.is_running() {
            self.changed.notify_all();
        }
        // One page beyond the one that is being fetched is made in any case.
        let is_ahead =
            |shared: &mut Shared| shared.held >= AHEAD && shared.pages.len() > 1 && shared.stopping.is_none();
        let is_finished = shared.state == FINISHED;
        drop(self.changed.wait_while(shared, is_ahead));
        // To leave the rest of a result unread is no failure, and the history is not to call it one.
        self.signal.check().map_err(|error| if is_finished { Error::output(BrokenPipe.into()) } else { error })
    }

    /// A change that was committed in spite of a signal has finished, and says so.
    pub fn run(&self, work: impl FnOnce() -> Result<(), Failure>) {
        let panicked = |_| Err(Error::internal("the statement panicked").into());
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked);
        self.change(|shared| {
            match (outcome, shared.stopping) {
                (Ok(()), _) if !shared.is_running() && shared.state != FINISHED => {}
                (Ok(()), _) => {
                    shared.log.push("INFO  : OK".to_owned());
                    shared.settle(FINISHED);
                }
                (Err(_), Some(state)) => shared.settle(state),
                (Err(failure), None) => {
                    shared.failure = Some(failure.into());
                    shared.settle(FAILED);
                }
            }
            (shared.is_over, shared.whole) = (true, (shared.sent == 0).then(|| shared.pages.clone()));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_fails_its_statement() {
        let operation = Operation::new();
        operation.run(|| std::panic::resume_unwind(Box::new(())));
        let progress = operation.progress();
        assert_eq!(progress.state, Some(FAILED));
        assert!(progress.message.unwrap().contains("panicked"));
    }
}
