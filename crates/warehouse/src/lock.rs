//! The two kinds of lock. A statement takes its table locks first, and the commit lock only for moments.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use skep_core::table::TableName;
use skep_core::{IoContext, Result, partition};

use crate::{Warehouse, disk, journal};

pub(crate) const COMMIT: &str = "locks/commit";
/// Held by a writer while it waits, so that a stream of readers cannot starve it.
const TURNSTILE: &str = "locks/turnstile";
/// Between two looks at a table's lock, and after how many a statement says that it is waiting.
const PAUSE: Duration = Duration::from_millis(5);
const QUIET_TURNS: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Shared,
    Exclusive,
}

/// Released on drop.
pub struct TableLocks(#[expect(dead_code)] Vec<File>);

pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::open(path).or_else(|_| File::options().create(true).read(true).append(true).open(path))
}

pub(crate) fn take(path: &Path, access: Access) -> Result<File> {
    let file = open(path).naming(path.display())?;
    if access == Access::Shared { file.lock_shared() } else { file.lock() }.naming(path.display())?;
    Ok(file)
}

impl Warehouse {
    /// Keeps other writers off the tables that a statement will change. Those that only add rows share a table. One
    /// that replaces rows has it alone, from before it reads them. Readers are never held up.
    pub fn lock_tables(&self, tables: impl IntoIterator<Item = (TableName, Access)>) -> Result<TableLocks> {
        // Sorted, so that two statements cannot each hold what the other waits for.
        let mut sorted = BTreeMap::new();
        let is_own = |name: &TableName| self.0.catalog.get().is_some_and(|catalog| catalog.is_temporary(name));
        for (name, access) in tables.into_iter().filter(|(name, _)| !is_own(name)) {
            let strongest = sorted.entry(name).or_insert(access);
            *strongest = access.max(*strongest);
        }
        let locks = sorted.into_iter().map(|(name, access)| {
            let mut file = partition::name([(&name.database, &name.table)]);
            file.truncate(file.floor_char_boundary(250));
            self.lock_table(&name, &self.path("locks").join(file), access)
        });
        locks.collect::<Result<_>>().map(TableLocks)
    }

    /// No call can wake a thread that waits for a lock, so this one looks again and again.
    fn lock_table(&self, table: &TableName, path: &Path, access: Access) -> Result<File> {
        let (file, terms) = (open(path).naming(path.display())?, self.terms());
        let mut turn = 0;
        loop {
            match if access == Access::Shared { file.try_lock_shared() } else { file.try_lock() } {
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
                taken => break taken.map_err(io::Error::from).naming(path.display())?,
            }
            terms.iter().try_for_each(|terms| (terms.go_on)())?;
            turn += 1;
            if turn == QUIET_TURNS {
                let notice = format!("waiting for {table}, which is held by {}", self.signer(&file));
                terms.iter().for_each(|terms| terms.notices.mention(&notice));
                skep_core::status_line::say(&format!("Notice: {notice}"));
            }
        }
        self.sign(&file);
        Ok(file)
    }

    /// The lock under which the catalog and the folders agree. A commit whose process died is settled first.
    pub(crate) fn commit_lock(&self, access: Access) -> Result<File> {
        loop {
            let turnstile = take(&self.path(TURNSTILE), access)?;
            let lock = take(&self.path(COMMIT), access)?;
            drop(turnstile);
            if !disk::exists(&self.path(journal::PENDING)).naming(journal::PENDING)? {
                return Ok(lock);
            }
            if access == Access::Exclusive {
                return self.settle_abandoned().map(|()| lock);
            }
            drop(lock);
            self.commit_lock(Access::Exclusive)?;
        }
    }
}
