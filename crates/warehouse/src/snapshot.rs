//! Reading. A reader holds up writers only while it looks up tables and lists their files. After that it finds each
//! file wherever later commits have moved it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use skep_catalog::Catalog;
use skep_core::{Error, IoContext, Result};
use skep_fs::{Entry, FileId, FileSystem, Input, Location};

use crate::journal::Step;
use crate::{Access, Warehouse, lock};

/// While this lives, no commit runs. Drop it before the reading starts, and before committing.
pub struct Snapshot {
    pin: Pin,
    _lock: Option<File>,
}

/// Keeps the files that a [`Snapshot`] listed on the disk.
#[derive(Clone)]
pub struct Pin(Arc<Pinned>);

struct Pinned {
    warehouse: Warehouse,
    /// The last commit that the snapshot saw, and a shared lock on its record, which sweepers respect.
    record: u64,
    _lock: Option<File>,
    /// The renames of later commits, as far as they have been needed.
    moves: Mutex<BTreeMap<u64, Moves>>,
}

struct Moves {
    on_disk: HashMap<PathBuf, PathBuf>,
    afar: HashMap<Location, Location>,
}

impl Warehouse {
    pub fn snapshot(&self) -> Result<Snapshot> {
        let _lock = self.commit_lock(Access::Shared)?;
        let record = self.records()?.last().copied().unwrap_or(0);
        let record_lock = lock::take(&self.record_path(record), Access::Shared)?;
        Ok(self.snapshot_with(record, Some(record_lock), Some(_lock)))
    }

    /// That of another process, which keeps it pinned. See [`Snapshot::number`].
    pub fn borrowed_snapshot(&self, number: u64) -> Snapshot {
        self.snapshot_with(number, None, None)
    }

    fn snapshot_with(&self, record: u64, record_lock: Option<File>, _lock: Option<File>) -> Snapshot {
        let pinned = Pinned { warehouse: self.clone(), record, _lock: record_lock, moves: Mutex::default() };
        Snapshot { pin: Pin(Arc::new(pinned)), _lock }
    }
}

impl Snapshot {
    pub fn catalog(&self) -> Result<&dyn Catalog> {
        Ok(self.pin.0.warehouse.catalog()?)
    }

    pub fn number(&self) -> u64 {
        self.pin.0.record
    }

    pub fn fs(&self) -> &FileSystem {
        self.pin.0.warehouse.fs()
    }

    /// A place for files that have no name, on the home's disk.
    pub fn work_folder(&self) -> PathBuf {
        self.pin.0.warehouse.path("work")
    }

    pub fn pin(&self) -> Pin {
        self.pin.clone()
    }
}

/// The file at `path`, if it is the one that was listed.
fn open_same(path: &Path, entry: &Entry) -> Result<Option<Input>> {
    let file = match File::open(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        file => file.naming(&entry.location)?,
    };
    // Each machine has its own number for a shared device.
    let is_same = FileId::of(&file.metadata().naming(&entry.location)?).inode == entry.id.inode;
    Ok(is_same.then(|| Input::new(file, entry.size)))
}

impl Pin {
    /// Opens a file as it was listed.
    pub fn open(&self, entry: &Entry) -> Result<Input> {
        let fs = self.0.warehouse.fs();
        if fs.remote(&entry.location)?.is_some() {
            let (pin, listed) = (self.clone(), entry.location.clone());
            return fs.open(entry, move || pin.follow_afar(&listed));
        }
        let mut path = fs.on_disk(&entry.location)?;
        if let Some(input) = open_same(&path, entry)? {
            return Ok(input);
        }
        let (moves, _lock) = self.later_moves()?;
        for Moves { on_disk, .. } in moves.values() {
            let moved =
                |folder: &Path| Some(on_disk.get(folder)?.iter().chain(path.strip_prefix(folder).ok()?).collect());
            path = path.ancestors().find_map(moved).unwrap_or(path);
        }
        let replaced =
            || format!("`{}': another program removed or replaced the file during the statement", entry.location);
        open_same(&path, entry)?.ok_or_else(|| Error::execution(replaced()))
    }

    fn follow_afar(&self, listed: &Location) -> Result<Option<Location>> {
        if !self.0.warehouse.home().exists() {
            return Ok(None);
        }
        let follow = |at: Location, Moves { afar, .. }: &Moves| {
            let moved = at.ancestors().find_map(|folder| at.moved(&folder, afar.get(&folder)?));
            moved.unwrap_or(at)
        };
        Ok(Some(self.later_moves()?.0.values().fold(listed.clone(), follow)))
    }

    /// With the lock that keeps further commits away.
    fn later_moves(&self) -> Result<(MutexGuard<'_, BTreeMap<u64, Moves>>, File)> {
        let (warehouse, mut moves) = (&self.0.warehouse, skep_core::lock(&self.0.moves));
        let commit_lock = warehouse.commit_lock(Access::Shared)?;
        let known = moves.last_key_value().map_or(self.0.record, |(number, _)| *number);
        for number in warehouse.records()?.into_iter().filter(|number| *number > known) {
            let journal = warehouse.read_journal(&warehouse.record_path(number))?;
            let renames = journal.steps.iter().filter_map(|step| {
                let Step::Rename { from, to } = step else { return None };
                Some((warehouse.at(from), warehouse.at(to)))
            });
            let afar = journal.afar.moves().map(|(from, to)| (from.clone(), to.clone())).collect();
            moves.insert(number, Moves { on_disk: renames.collect(), afar });
        }
        Ok((moves, commit_lock))
    }
}
