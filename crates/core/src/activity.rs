//! What a statement has done so far, for the history and for a progress bar.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::lock;

#[derive(Debug, Default)]
pub struct Activity {
    pub tables_read: Names,
    /// Those that the statement set out to change, whether it succeeded or not.
    pub tables_changed: Names,
    /// Printed, sent or written.
    pub rows: Counter,
    /// The size of the files to scan.
    pub bytes_listed: Counter,
    pub bytes_read: Counter,
}

#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Debug, Default)]
pub struct Names(Mutex<BTreeSet<String>>);

impl Names {
    pub fn add(&self, name: impl ToString) {
        lock(&self.0).insert(name.to_string());
    }

    pub fn sorted(&self) -> Vec<String> {
        lock(&self.0).iter().cloned().collect()
    }
}
