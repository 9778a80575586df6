//! Merges a table's files, so that they stay few and lose what has been deleted. Others go on reading and writing.

use std::fs::File;

use skep_core::{Error, IoContext, Result};
use skep_warehouse::Access;

use super::folder::{self, OpenFile};
use super::merge::{self, Reduction};
use super::{Embedded, admin};
use crate::cell::Cell;
use crate::definition::Name;
use crate::versions::Retention;

/// In a table's folder. Whoever merges its files holds a lock on this one.
const MERGE_LOCK: &str = ".merging";
/// Fewer runs are not worth merging.
const FEWEST_RUNS: usize = 4;
/// Any file counts as at least this large.
const SMALL_FILE: u64 = 1 << 20;

/// The newest files, back to one that is larger than they are together. So a row is written again only when the file
/// that holds it about doubles. A log is always taken.
fn worth_merging(files: &[OpenFile]) -> &[OpenFile] {
    let size = |file: &OpenFile| file.entry.size.max(SMALL_FILE);
    let first_log = files.iter().position(|file| file.log().is_some());
    let mut start = first_log.unwrap_or(files.len().saturating_sub(1));
    while start > 0 && size(&files[start - 1]) <= files[start..].iter().map(size).sum::<u64>() * 5 / 4 {
        start -= 1;
    }
    match files.len() - start >= FEWEST_RUNS {
        true => &files[start..],
        false => &files[first_log.unwrap_or(files.len())..],
    }
}

impl Embedded {
    /// Follows a write that has added a file. That write has taken effect, so nothing here can fail it, and the next
    /// one tries again.
    pub fn tidy(&self, name: &Name) {
        let (store, name) = (self.clone(), name.clone());
        let work = move || while store.merge_files(&name, false).is_ok_and(|has_merged| has_merged) {};
        if self.merges_aside { drop(std::thread::Builder::new().spawn(work)) } else { work() }
    }

    /// Merges all the files, or those that are worth it. Says whether there were any.
    pub(super) fn merge_files(&self, name: &Name, takes_all: bool) -> Result<bool> {
        let (location, fs) = (folder::location(name), self.warehouse.fs());
        admin::existing(self.warehouse.snapshot()?.catalog()?, name)?;
        let lock = File::options().create(true).append(true).open(fs.on_disk(&location)?.join(MERGE_LOCK));
        let lock = lock.naming(&location)?;
        if takes_all {
            lock.lock().naming(&location)?;
        } else if lock.try_lock().is_err() {
            return Ok(false);
        }
        let (definition, files) = self.locked(name, Access::Exclusive, |table| {
            let mut files = table.files.clone();
            let is_open = |last: &mut OpenFile| last.log().is_some_and(|log| !takes_all || log.rows.count() == 0);
            if files.pop_if(is_open).is_none() && files.last().is_some_and(|last| last.log().is_some()) {
                table.start_log()?;
            }
            Ok((table.view.definition.clone(), files))
        })?;
        let chosen = if takes_all { &files[..] } else { worth_merging(&files) };
        let Some(newest) = chosen.last() else { return Ok(false) };
        let (retention, has_oldest) = (Retention::new(&definition, skep_core::now()), chosen.len() == files.len());
        let reduce =
            |cells: &mut Vec<Cell>| if has_oldest { _ = retention.settle(cells) } else { retention.shorten(cells) };
        let (transaction, layers) = (self.warehouse.begin(), chosen.iter().map(OpenFile::layer).collect::<Vec<_>>());
        let (reduction, out) = (Reduction { reduce: &reduce, is_thorough: true }, transaction.create(&location)?);
        let merged = merge::write(&layers, reduction, out, &location.to_string())?.finish();
        transaction.commit(|commit| {
            let is_there =
                |file: &OpenFile| Ok(fs.entry(&file.entry.location)?.is_some_and(|it| it.id == file.entry.id));
            let are_there = chosen.iter().map(is_there).collect::<Result<Vec<_>>>()?;
            if are_there.contains(&false) || admin::existing(commit.catalog(), name)?.families != definition.families {
                return Err(Error::execution(format!("{name} was truncated or altered while its files were merged")));
            }
            chosen.iter().try_for_each(|file| commit.remove(&file.entry.location))?;
            commit.install(merged, &folder::file_location(&location, newest.number, folder::RUN))
        })?;
        Ok(true)
    }
}
