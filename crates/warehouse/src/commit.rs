//! Plans the steps of a commit, and takes them all or none.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use skep_catalog::{Catalog, Change};
use skep_core::table::TableName;
use skep_core::{Error, IoContext, Result, Settings};
use skep_fs::{Entry, FileSystem, Location};

use crate::afar::Afar;
use crate::journal::{Journal, Place, Step};
use crate::staged::Spot;
use crate::staging::{FOREIGN, Use};
use crate::trash::{MANIFEST, Removal};
use crate::{Access, Staged, Transaction, disk};

/// Collects changes while no other process can read or write. Nothing happens until the plan is whole, so the
/// catalog and [`Commit::fs`] go on showing the old state, while the other methods allow for the steps so far.
pub struct Commit<'t> {
    transaction: &'t Transaction,
    catalog: &'t dyn Catalog,
    steps: Vec<Step>,
    afar: Afar,
    changes: Vec<Change>,
    /// What the steps take away, with everything below it.
    gone: HashSet<Location>,
    /// What the steps bring, and whether each is a folder.
    added: HashMap<Location, bool>,
    /// The folders that the steps empty.
    cleared: HashSet<Location>,
    /// What remote stores have said was there before.
    asked: RefCell<HashMap<Location, Option<bool>>>,
    /// Present if what it removes is to be kept.
    removal: Option<Removal>,
}

impl Transaction {
    /// If this fails, nothing has changed. Call it at most once.
    pub fn commit<T>(&self, plan: impl FnOnce(&mut Commit) -> Result<T>) -> Result<T> {
        let warehouse = &self.warehouse;
        self.make_durable()?;
        let _lock = warehouse.commit_lock(Access::Exclusive)?;
        warehouse.terms().map_or(Ok(()), |terms| (terms.go_on)())?;
        let catalog = warehouse.catalog()?;
        #[rustfmt::skip]
        let mut commit = Commit {
            transaction: self, catalog, steps: Vec::new(), afar: Afar::default(), changes: Vec::new(), gone: HashSet::new(),
            added: HashMap::new(), cleared: HashSet::new(), asked: RefCell::default(), removal: None,
        };
        let planned = plan(&mut commit)?;
        commit.write_manifest()?;
        let Commit { steps, afar, changes, gone, added, .. } = commit;
        let paths = gone.iter().chain(added.keys()).map(Location::to_string);
        let lasting = catalog.metastore().map_or(Vec::new(), |_| catalog.lasting_changes(&changes));
        let metastore = catalog.metastore().map(|metastore| metastore.prepare(&lasting, paths)).transpose()?.flatten();
        let journal = Journal { id: self.id, steps, afar, metastore, changes: lasting };
        let take_effect = || {
            if !journal.is_empty() {
                disk::sync_all(self.folders())?;
                warehouse.perform(&journal)?;
            }
            match (changes.is_empty(), journal.is_empty()) {
                (true, true) => Ok(()),
                (true, false) => warehouse.retire(),
                // A failure after the catalog's own commit point is no failure.
                _ => catalog
                    .apply(&changes, self.id)
                    .or_else(|error| (catalog.last_commit()? == self.id).then_some(()).ok_or(error)),
            }
        };
        let outcome = take_effect();
        // If these fail, the next process to take the lock tries again. They cannot change the outcome.
        let _ = warehouse.settle();
        if changes.is_empty() && !journal.is_empty() {
            let _ = disk::sync(&warehouse.path("log"));
        }
        outcome.map(|()| planned)
    }
}

fn refusal(location: &Location, cause: &str) -> Error {
    Error::execution(format!("`{location}': {cause}"))
}

impl<'t> Commit<'t> {
    pub fn catalog(&self) -> &'t dyn Catalog {
        self.catalog
    }

    pub fn fs(&self) -> &'t FileSystem {
        self.transaction.warehouse.fs()
    }

    pub fn change(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// Whether the changes so far drop the table, and so the partitions that the catalog still shows.
    pub fn drops(&self, table: &TableName) -> bool {
        self.changes.iter().any(|change| matches!(change, Change::DropTable(name) if name == table))
    }

    /// Whether `location` will be a folder, if anything will be there.
    pub fn is_folder(&self, location: &Location) -> Result<Option<bool>> {
        match self.added.get(location) {
            Some(is_folder) => Ok(Some(*is_folder)),
            None => self.original(location),
        }
    }

    /// Whether the steps so far take away all that `folder` held.
    pub fn is_empty(&self, folder: &Location) -> Result<bool> {
        self.fs()
            .list(folder)?
            .iter()
            .try_fold(true, |empty, child| Ok(empty && self.is_folder(&child.location)?.is_none()))
    }

    /// `hdfs dfs` and other machines take no table's lock, so they may have replaced a file since it was listed, or added to
    /// one that `was_read`.
    pub fn check_same(&self, file: &Entry, was_read: bool) -> Result<()> {
        match self.fs().entry(&file.location)? {
            Some(now) if now.id == file.id && (!was_read || now.size == file.size) => Ok(()),
            _ => Err(Error::execution(format!("`{}' was moved or changed while the statement ran", file.location))),
        }
    }

    /// Like [`Self::is_folder`], for what was there before the commit.
    fn original(&self, location: &Location) -> Result<Option<bool>> {
        if !self.gone.is_empty() && location.ancestors().any(|ancestor| self.gone.contains(&ancestor)) {
            return Ok(None);
        }
        let look = || Ok(self.fs().entry(location)?.map(|entry| entry.is_folder));
        if !location.store.is_remote() {
            return look();
        }
        // Each look is a request.
        let mut asked = self.asked.borrow_mut();
        let is_missing = |parent: Location| self.cleared.contains(&parent) || asked.get(&parent) == Some(&None);
        let found = match asked.get(location) {
            Some(known) => *known,
            None if location.parent().is_some_and(is_missing) => None,
            None => look()?,
        };
        asked.insert(location.clone(), found);
        Ok(found)
    }

    fn spot(&self, location: &Location) -> Result<Spot> {
        match self.fs().remote(location)? {
            Some(_) => Ok(Spot::Remote(location.clone())),
            None => self.fs().on_disk(location).map(Spot::Disk),
        }
    }

    fn holds_home(&self, location: &Location) -> bool {
        self.fs().on_disk(location).is_ok_and(|path| self.transaction.warehouse.home().starts_with(path))
    }

    /// With any parents that it lacks.
    pub fn make_folder(&mut self, folder: &Location) -> Result<()> {
        match self.is_folder(folder)? {
            Some(true) => Ok(()),
            Some(false) => Err(refusal(folder, "Is not a directory")),
            None => {
                self.claim(folder, true)?;
                match self.spot(folder)? {
                    Spot::Disk(path) => self.steps.push(Step::MakeFolder(self.transaction.warehouse.place(&path))),
                    Spot::Remote(folder) => self.afar.make_folder(&folder),
                }
                Ok(())
            }
        }
    }

    fn claim(&mut self, target: &Location, is_folder: bool) -> Result<()> {
        self.transaction.warehouse.permit_change(target)?;
        if self.is_folder(target)?.is_some() {
            return Err(refusal(target, "File exists"));
        }
        target.parent().map_or(Ok(()), |parent| self.make_folder(&parent))?;
        self.added.insert(target.clone(), is_folder);
        Ok(())
    }

    fn push_rename(&mut self, from: &Path, to: &Path) {
        let warehouse = &self.transaction.warehouse;
        self.steps.push(Step::Rename { from: warehouse.place(from), to: warehouse.place(to) });
    }

    fn push_move(&mut self, from: &Spot, to: &Spot, is_removal: bool) -> Result<()> {
        match (from, to) {
            (Spot::Disk(from), Spot::Disk(to)) => self.push_rename(from, to),
            (Spot::Remote(from), Spot::Remote(to)) if from.store == to.store => {
                let fs = self.transaction.warehouse.fs();
                self.afar.move_any(fs, (from, to), is_removal, |inside| self.gone.contains(inside))?
            }
            _ => return Err(Error::execution("a file cannot be moved from one file system to another")),
        }
        Ok(())
    }

    /// Refuses to take away a root, or anything that the home needs.
    fn release(&mut self, source: &Location) -> Result<Location> {
        self.transaction.warehouse.permit_change(source)?;
        let holds_home = self.holds_home(source);
        let parent =
            source.parent().filter(|_| !holds_home).ok_or_else(|| refusal(source, "cannot be moved or removed"))?;
        self.gone.insert(source.clone());
        Ok(parent)
    }

    /// Removes a file or a whole folder, if it is there. Running readers still find it.
    pub fn remove(&mut self, location: &Location) -> Result<()> {
        if self.original(location)?.is_some() {
            let trash = self.transaction.fresh(&self.release(location)?, Use::Removal)?;
            self.push_move(&self.spot(location)?, &trash, true)?;
            let Transaction { warehouse, id, .. } = self.transaction;
            if let Some(removal) = &mut self.removal {
                removal.paths.push((location.to_string(), Place::of(&trash, &warehouse.work_folder(*id))));
            }
        }
        Ok(())
    }

    /// From here on, what it removes is kept in the trash, with the definitions that it drops.
    pub fn use_trash(&mut self, cause: String, settings: &Settings) {
        self.removal = self.removal.take().or_else(|| Removal::new(cause, settings));
    }

    fn write_manifest(&mut self) -> Result<()> {
        let Some(mut removal) = self.removal.take() else { return Ok(()) };
        if removal.complete(&self.changes, self.catalog.lasting())? {
            let draft = self.transaction.fresh_path()?;
            let json = serde_json::to_vec(&removal).map_err(Error::internal)?;
            std::fs::write(&draft, json).and_then(|()| disk::sync(&draft)).naming(draft.display())?;
            self.push_rename(&draft, &draft.with_file_name(MANIFEST));
        }
        Ok(())
    }

    /// An empty folder may be there again.
    pub(crate) fn bring_back(&mut self, from: &Spot, to: &Location) -> Result<()> {
        let (is_folder, is_empty) = match from {
            Spot::Disk(path) => {
                (path.is_dir(), std::fs::read_dir(path).is_ok_and(|mut inside| inside.next().is_none()))
            }
            Spot::Remote(from) => (self.original(from)? == Some(true), self.fs().list(from)?.is_empty()),
        };
        if is_folder && is_empty {
            return self.make_folder(to);
        }
        self.claim(to, is_folder)?;
        self.push_move(from, &self.spot(to)?, false)
    }

    /// Removes a folder of the home's own.
    pub(crate) fn discard(&mut self, folder: &Path) -> Result<()> {
        self.transaction.fresh_path().map(|gone| self.push_rename(folder, &gone))
    }

    /// Removes what a folder held before the commit, apart from what is `kept`, or creates the folder.
    pub fn clear(&mut self, folder: &Location, kept: impl Fn(&Location) -> bool) -> Result<()> {
        if self.holds_home(folder) || folder.parent().is_none() {
            return Err(refusal(folder, "cannot be overwritten, because the warehouse is inside it"));
        }
        self.make_folder(folder)?;
        if let Some(removal) = &mut self.removal {
            removal.cleared.push(folder.to_string());
        }
        let present = self.fs().list(folder)?;
        self.asked.borrow_mut().extend(present.iter().map(|entry| (entry.location.clone(), Some(entry.is_folder))));
        self.cleared.insert(folder.clone());
        let mut old =
            present.iter().map(|entry| &entry.location).filter(|it| !kept(it) && !it.name().starts_with(FOREIGN));
        old.try_for_each(|location| self.remove(location))
    }

    /// Nothing may be at `to`.
    pub fn rename(&mut self, from: &Location, to: &Location) -> Result<()> {
        let is_folder = self.original(from)?.ok_or_else(|| refusal(from, "No such file or directory"))?;
        if to.below(from).is_some() && to != from {
            return Err(refusal(from, "cannot be moved into itself"));
        }
        self.claim(to, is_folder)?;
        self.release(from)?;
        self.push_move(&self.spot(from)?, &self.spot(to)?, false)
    }

    /// Nothing may be at `to`.
    pub fn install(&mut self, file: Staged, to: &Location) -> Result<()> {
        self.claim(to, false)?;
        match &file.spot {
            Spot::Remote(staged) if staged.store == to.store => self.afar.move_file(staged, to, file.size, false),
            staged => self.push_move(staged, &self.spot(to)?, false)?,
        }
        Ok(())
    }

    /// Creates `to` if it is not there. A remote file cannot be cut back, so it is replaced and never appended to.
    pub fn append(&mut self, file: Staged, to: &Location) -> Result<()> {
        let warehouse = &self.transaction.warehouse;
        match (self.fs().entry(to)?, &file.spot) {
            (None, _) => return self.install(file, to),
            (Some(entry), _) if entry.is_folder => return Err(refusal(to, "Is a directory")),
            (Some(_), Spot::Remote(_)) => return Err(refusal(to, "File exists")),
            (Some(entry), Spot::Disk(staged)) => self.steps.push(Step::Append {
                from: warehouse.place(staged),
                to: warehouse.place(&self.fs().on_disk(to)?),
                length: entry.size,
            }),
        }
        Ok(())
    }

    /// Where a file called `name` can go in `folder`. After `a.txt`, Hive's rule gives `a_copy_1.txt`.
    pub fn free_name(&self, folder: &Location, name: &str) -> Result<Location> {
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let candidate = |copy: u64| match copy {
            0 => folder.join(name),
            _ => folder.join(&format!("{stem}_copy_{copy}{extension}")),
        };
        // A bucket would let two machines both add a `000000_0`, and keep only the later one.
        let is_numbered = stem.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_') && stem.ends_with("_0")
            || stem.starts_with("part-");
        if folder.store.is_bucket() && is_numbered && !self.cleared.contains(folder) {
            let mut numbers = ((1 << 30) + self.transaction.id % (1 << 29)..).map(candidate);
            return numbers.find(|name| !self.added.contains_key(name)).ok_or_else(|| refusal(folder, "File exists"));
        }
        // Copies are numbered without gaps, so the end is found by doubling and halving.
        let (mut taken, mut free) = (0, 0);
        while self.is_folder(&candidate(free))?.is_some() {
            (taken, free) = (free, (free * 2).max(1));
        }
        while free > taken + 1 {
            let middle = taken.midpoint(free);
            *if self.is_folder(&candidate(middle))?.is_some() { &mut taken } else { &mut free } = middle;
        }
        Ok(candidate(free))
    }
}
