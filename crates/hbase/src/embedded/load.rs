//! Loading any number of rows at once. Each task sorts what fits in its memory and sets that aside. All the parts
//! are then merged into one run, which a commit puts in the table's folder, or else they are sent to a cluster.

use std::fs::File;
use std::sync::Arc;

use skep_core::{IoContext, Result};
use skep_fs::{Input, Location};
use skep_warehouse::{Commit, Staged, Transaction, Warehouse};

use super::held::Held;
use super::merge::{self, Layer, Merge, Reduction};
use super::run::Run;
use super::{admin, folder};
use crate::Store;
use crate::cell::{self, Cell, Mutation};
use crate::definition::{Definition, Name};
use crate::scan::{Keys, Visitor};
use crate::versions::Retention;

/// What one task holds.
const BUDGET: usize = 32 << 20;
/// A task that gets this many rows is likely to use its budget.
const MANY_ROWS: usize = 10_000;
/// So many parts of one size are merged into one, so that few files are open.
const MOST_PARTS: usize = 64;
/// What one call to a cluster takes.
const CALL_SIZE: usize = 1 << 20;

/// Rows that one task has sorted.
pub struct Part(Layer);

#[derive(Clone)]
pub struct Loader {
    transaction: Arc<Transaction>,
    retention: Arc<Retention>,
    held: Held,
    /// Each with the number of merges that it has been through.
    parts: Vec<(u32, Layer)>,
}

impl Loader {
    pub fn new(transaction: Arc<Transaction>, definition: &Definition) -> Self {
        let retention = Arc::new(Retention::new(definition, skep_core::now()));
        Self { transaction, retention, held: Held::default(), parts: Vec::new() }
    }

    pub fn warehouse(&self) -> &Warehouse {
        self.transaction.warehouse()
    }

    /// Of two cells with the same place and time, the later one stays.
    #[inline]
    pub fn push(&mut self, key: &[u8], cells: &[Cell]) -> Result<()> {
        cell::check(key, cells)?;
        if self.held.count() == MANY_ROWS {
            self.held.reserve(BUDGET + BUDGET / 8);
        }
        self.held.push_cells(key, cells);
        if self.held.size() >= BUDGET { self.set_aside() } else { Ok(()) }
    }

    fn sorted(&mut self) -> Arc<Held> {
        self.held.sort();
        Arc::new(std::mem::take(&mut self.held))
    }

    fn set_aside(&mut self) -> Result<()> {
        let held = self.sorted();
        self.parts.push((0, self.spill(&[Layer::Held(Arc::clone(&held))])?));
        self.held = Arc::into_inner(held).unwrap_or_default();
        self.held.clear();
        while let Some(start) = self.parts.len().checked_sub(MOST_PARTS)
            && self.parts[start].0 == self.parts[start + MOST_PARTS - 1].0
        {
            let (merges, layers): (Vec<_>, Vec<_>) = self.parts.drain(start..).unzip();
            self.parts.push((merges[0] + 1, self.spill(&layers)?));
        }
        Ok(())
    }

    fn write<W: std::io::Write>(&self, layers: &[Layer], out: W, name: &str) -> Result<W> {
        merge::write(
            layers,
            Reduction { reduce: &|cells| self.retention.shorten(cells), is_thorough: false },
            out,
            name,
        )
    }

    /// To a file that has no name, so that nothing waits for it to reach the disk.
    fn spill(&self, layers: &[Layer]) -> Result<Layer> {
        let place = self.transaction.scratch()?;
        let path = self.warehouse().fs().on_disk(&place)?;
        let file =
            File::create_new(&path).and_then(|file| std::fs::remove_file(&path).map(|()| file)).naming(&place)?;
        let file = self.write(layers, file, &place.to_string())?;
        let size = file.metadata().naming(&place)?.len();
        Ok(Layer::Run(Arc::new(Run::open(Input::new(file, size), place)?)))
    }

    pub fn take_parts(&mut self) -> Vec<Part> {
        let last = (self.held.count() > 0).then(|| Layer::Held(self.sorted()));
        self.parts.drain(..).map(|(_, layer)| layer).chain(last).map(Part).collect()
    }

    /// `parts` are in the order of their rows, and their cells are in these `families`.
    pub fn stage(&self, name: &Name, families: Vec<Vec<u8>>, parts: Vec<Part>) -> Result<Load> {
        let run = (!parts.is_empty()).then(|| self.save(&folder::location(name), parts)).transpose()?;
        Ok(Load { name: name.clone(), families, run })
    }

    /// One run, for `folder`.
    pub fn save(&self, folder: &Location, parts: Vec<Part>) -> Result<Staged> {
        self.write(&layers(parts), self.transaction.create(folder)?, &folder.to_string()).map(|file| file.finish())
    }

    /// Like [`Self::stage`], for a store that has no commits.
    pub fn send(&self, store: &dyn Store, name: &Name, parts: Vec<Part>) -> Result<()> {
        let (mut merge, mut call) = (Merge::new(&layers(parts), Keys::default(), false)?, Held::default());
        loop {
            let row = merge.next()?;
            if let Some(row) = &row {
                let mut cells = cell::decode(row.changes)?;
                self.retention.shorten(&mut cells);
                call.push_cells(row.key, &cells);
            }
            if row.is_none() || call.size() >= CALL_SIZE {
                let mutation = |(key, changes)| Ok(Mutation { key, cells: cell::decode(changes)? });
                store
                    .mutate(name, &(0..call.count()).map(|at| mutation(call.entry(at))).collect::<Result<Vec<_>>>()?)?;
                call.clear();
            }
            if row.is_none() {
                return Ok(());
            }
        }
    }
}

fn layers(parts: Vec<Part>) -> Vec<Layer> {
    parts.into_iter().map(|Part(layer)| layer).collect()
}

/// A run that belongs to no table.
pub struct Saved(Layer);

impl Saved {
    pub fn open(input: Input, location: &Location) -> Result<Self> {
        Ok(Self(Layer::Run(Arc::new(Run::open(input, location)?))))
    }

    pub fn for_each(&self, take: &mut Visitor<()>) -> Result<()> {
        let mut rows = Merge::new(std::slice::from_ref(&self.0), Keys::default(), false)?;
        while let Some(row) = rows.next()? {
            take(row.key, &cell::decode(row.changes)?)?;
        }
        Ok(())
    }
}

/// A run that waits for its commit.
pub struct Load {
    name: Name,
    families: Vec<Vec<u8>>,
    run: Option<Staged>,
}

impl Load {
    /// `is_new` if the same commit creates the table.
    pub fn install(self, commit: &mut Commit, is_new: bool) -> Result<()> {
        if !is_new {
            admin::existing(commit.catalog(), &self.name)?
                .check_write(&self.name, self.families.iter().map(Vec::as_slice))?;
        }
        let location = folder::location(&self.name);
        let mut number = folder::list(commit.fs(), &location)?.last().map_or(1, |(last, _)| last + 1);
        // One statement may have several loads for a table.
        while commit.is_folder(&folder::file_location(&location, number, folder::RUN))?.is_some() {
            number += 1;
        }
        self.run.map_or(Ok(()), |run| commit.install(run, &folder::file_location(&location, number, folder::RUN)))
    }
}
