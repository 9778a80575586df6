//! From a bound plan to one whose files are known.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use datafusion::logical_expr::LogicalPlan;
use skep_catalog::Catalog;
use skep_core::{Notices, Result, Settings, lock};
use skep_fs::{Entry, Location};
use skep_functions::from_engine;
use skep_warehouse::Snapshot;

use crate::spill::Budget;
use crate::{Listed, Purpose, rules, scan};

/// What listing a statement's files takes.
#[derive(Clone, Copy)]
pub struct Lister<'a> {
    pub snapshot: &'a Snapshot,
    pub settings: &'a Settings,
    pub notices: &'a Arc<Notices>,
    pub spread: Option<&'a Spread<'a>>,
}

/// By the folder of their table or partition.
pub type Files = BTreeMap<Location, Vec<Entry>>;

/// For a statement that runs on a cluster. Each process plans it for itself, from what the first has found.
pub struct Spread<'a> {
    pub catalog: &'a dyn Catalog,
    pub files: Mutex<Files>,
    /// This is not the first.
    pub is_replayed: bool,
    /// The bytes that one task reads.
    pub task_size: u64,
    /// The most tasks among which rows are exchanged.
    pub width: usize,
    /// Where this process may spill.
    pub work_folder: std::path::PathBuf,
}

impl<'a> Lister<'a> {
    pub fn list(self, plan: LogicalPlan, purpose: Purpose) -> Result<Listed> {
        self.list_optimized(rules::optimize(plan).map_err(from_engine)?, purpose)
    }

    pub(crate) fn list_optimized(self, plan: LogicalPlan, purpose: Purpose) -> Result<Listed> {
        // Printing takes the partitions one after another, so it needs many small ones to keep all threads busy.
        let in_small_steps = purpose == Purpose::Print && rules::only_streams(&plan) && !rules::is_serial(&plan);
        let (plan, bytes) = scan::list_files(plan, self, in_small_steps)?;
        let width = self.spread.map(|spread| (bytes.div_ceil(spread.task_size) as usize).clamp(1, spread.width.max(1)));
        let folder = self.spread.map_or_else(|| self.snapshot.work_folder(), |spread| spread.work_folder.clone());
        Ok(Listed { plan, bytes, budget: Budget::new(self.settings, folder), width })
    }

    pub(crate) fn catalog(self) -> Result<&'a dyn Catalog> {
        self.spread.map_or_else(|| self.snapshot.catalog(), |spread| Ok(spread.catalog))
    }

    pub(crate) fn data_files(self, folders: &[Location]) -> Result<Vec<Vec<Entry>>> {
        let fs = self.snapshot.fs();
        let Some(mut known) = self.spread.map(|spread| lock(&spread.files)) else {
            return fs.data_files_of_each(folders);
        };
        let new: Vec<_> = folders.iter().filter(|folder| !known.contains_key(folder)).cloned().collect();
        known.extend(new.iter().cloned().zip(fs.data_files_of_each(&new)?));
        Ok(folders.iter().map(|folder| known[folder].clone()).collect())
    }
}
