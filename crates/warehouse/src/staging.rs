//! A transaction's own folders, where files are written before a commit moves them into place.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use skep_core::{Error, IoContext, Result, lock, strings};
use skep_fs::{Input, Location, Remote, Store};

use crate::staged::{Spot, Target, Uploads, await_uploads};
use crate::{Staged, StagedWriter, Warehouse, disk};

/// In a work folder: the transaction's folders on other file systems, each ended by a zero byte.
pub(crate) const ELSEWHERE: &str = "elsewhere";
/// How the names of those folders start.
pub(crate) const FOREIGN: &str = ".skep-";
/// How the name ends of a remote one that holds removed files.
pub(crate) const REMOVED: &str = "-removed";

/// Dropping it without a commit discards what it staged.
pub struct Transaction {
    pub(crate) warehouse: Warehouse,
    pub(crate) id: u64,
    /// Present if it stages files for another process's commit.
    lent: Option<Lent>,
    state: Mutex<State>,
    uploads: Uploads,
}

/// A folder of a transaction, in which other processes may stage files for it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lent(Spot);

#[derive(Default)]
struct State {
    /// The lock on `work/ID` that keeps sweepers away.
    owner: Option<File>,
    /// A folder for each device, because a rename cannot leave one. Nor can it leave a bind mount, which has no device
    /// of its own, so files for the machine's disk are never staged in the home.
    folders: HashMap<(Store, u64), PathBuf>,
    /// In each remote store, one for new files and one for those that are removed.
    remote_folders: HashMap<(Store, Use), Location>,
    names_given: u64,
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Use {
    Staging,
    Removal,
}

impl Warehouse {
    pub fn begin(&self) -> Transaction {
        let id = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
        Transaction { warehouse: self.clone(), id, lent: None, state: Mutex::default(), uploads: Uploads::default() }
    }

    /// One that only stages files, for whoever has lent the folder. End it with [`Transaction::make_durable`].
    pub fn assist(&self, lent: Lent) -> Transaction {
        let mut transaction = self.begin();
        transaction.lent = Some(lent);
        transaction
    }

    pub(crate) fn work_folder(&self, id: u64) -> PathBuf {
        self.path(format!("work/{id:016x}"))
    }
}

/// The nearest of `path` and its ancestors that exists, and its device.
fn nearest(path: &Path) -> (&Path, u64) {
    path.ancestors().find_map(|path| Some((path, path.metadata().ok()?.dev()))).unwrap_or((path, 0))
}

impl Transaction {
    pub fn warehouse(&self) -> &Warehouse {
        &self.warehouse
    }

    /// Its work folder is there from now on.
    fn state(&self) -> Result<MutexGuard<'_, State>> {
        let (mut state, own) = (lock(&self.state), self.warehouse.work_folder(self.id));
        while state.owner.is_none() {
            fs::create_dir_all(&own).naming(own.display())?;
            // A sweeper can remove the folder before it is locked.
            let lock = File::open(&own).and_then(|file| file.lock().map(|()| file));
            if let Ok(folder) = own.metadata() {
                state.owner = Some(lock.naming(own.display())?);
                state.folders.insert((Store::Warehouse, folder.dev()), own.clone());
            }
        }
        Ok(state)
    }

    /// The staged files must be, before a commit starts.
    pub fn make_durable(&self) -> Result<()> {
        let mut paths = lock(&self.state).files.clone();
        paths.extend(
            self.lent.iter().filter_map(|it| if let Spot::Disk(path) = &it.0 { Some(path.clone()) } else { None }),
        );
        await_uploads(&self.uploads).and_then(|()| disk::sync_all(paths))
    }

    /// The folders that must be durable before a file is moved into them.
    pub(crate) fn folders(&self) -> Vec<PathBuf> {
        lock(&self.state).folders.values().flat_map(|folder| folder.ancestors().take(2)).map(Path::to_owned).collect()
    }

    /// Notes a folder outside the home before it is made, so that a sweep can find it.
    fn register(&self, folder: &[u8]) -> Result<()> {
        let own = self.warehouse.work_folder(self.id);
        let mut register = File::options().create(true).append(true).open(own.join(ELSEWHERE)).naming(own.display())?;
        register.write_all(&[folder, b"\0"].concat()).and_then(|()| register.sync_all()).naming(own.display())
    }

    /// An unused place from which a rename can reach `folder`.
    pub(crate) fn fresh(&self, folder: &Location, purpose: Use) -> Result<Spot> {
        self.warehouse.permit_change(folder)?;
        let (mut state, store) = (self.state()?, self.warehouse.fs().remote(folder)?);
        state.names_given += 1;
        let name = state.names_given.to_string();
        Ok(match (&self.lent, store) {
            (Some(Lent(lent)), _) => lent.join(&format!("{:016x}-{name}", self.id)),
            (None, Some(store)) => Spot::Remote(self.remote_folder(&mut state, &*store, folder, purpose)?.join(&name)),
            (None, None) => Spot::Disk(self.disk_folder(&mut state, folder)?.join(name)),
        })
    }

    /// One in the work folder.
    pub(crate) fn fresh_path(&self) -> Result<PathBuf> {
        let mut state = self.state()?;
        state.names_given += 1;
        Ok(self.warehouse.work_folder(self.id).join(state.names_given.to_string()))
    }

    fn disk_folder(&self, state: &mut State, folder: &Location) -> Result<PathBuf> {
        let target = self.warehouse.fs().on_disk(folder)?;
        let (existing, device) = nearest(&target);
        if let Some(folder) = state.folders.get(&(folder.store, device)) {
            return Ok(folder.clone());
        }
        // Beside the target if that is allowed. Its name hides it from every reader of tables in any case.
        let beside = target.parent().filter(|parent| existing == target && nearest(parent).1 == device);
        let mut outcome = Err(Error::internal("there is no place to stage in"));
        for parent in beside.into_iter().chain([existing]) {
            let foreign = parent.join(format!("{FOREIGN}{:016x}", self.id));
            self.register(foreign.as_os_str().as_bytes())?;
            outcome = fs::create_dir(&foreign).naming(parent.display()).map(|()| foreign);
            if outcome.is_ok() {
                break;
            }
        }
        outcome.inspect(|foreign| drop(state.folders.insert((folder.store, device), foreign.clone())))
    }

    /// New files are made near their target, whose group and ACLs they then inherit. Removed ones may stay for days, and so
    /// go where Hadoop has its own trash. A view may have that on another name node.
    fn remote_folder(
        &self,
        state: &mut State,
        store: &dyn Remote,
        folder: &Location,
        purpose: Use,
    ) -> Result<Location> {
        if let Some(known) = state.remote_folders.get(&(folder.store, purpose)) {
            return Ok(known.clone());
        }
        let is_folder = |place: &Location| store.entry(place).is_ok_and(|entry| entry.is_some_and(|it| it.is_folder));
        let existing = folder.ancestors().find(is_folder).unwrap_or(folder.clone());
        let trash = Location::root(folder.store).join(&format!("user/{}/.Trash", skep_fs::user_name()));
        let has_trash = purpose == Use::Removal && !folder.to_string().starts_with("viewfs:");
        let (beside, name) =
            (folder.parent().filter(|_| existing == *folder), if purpose == Use::Removal { REMOVED } else { "" });
        let mut outcome = Err(Error::internal("there is no place to stage in"));
        for parent in has_trash.then_some(trash).into_iter().chain(beside).chain([existing]) {
            let foreign = parent.join(&format!("{FOREIGN}{:016x}{name}", self.id));
            self.register(&strings::to_bytes(&foreign.to_string()))?;
            // It has left the folder that may have kept others out.
            let close = |()| {
                if purpose == Use::Removal { store.set(&foreign, skep_fs::Attribute::Mode(0o700)) } else { Ok(()) }
            };
            outcome = store.make_folder(&foreign).and_then(close).naming(&parent).map(|()| foreign);
            if outcome.is_ok() {
                break;
            }
        }
        outcome.inspect(|foreign| drop(state.remote_folders.insert((folder.store, purpose), foreign.clone())))
    }

    /// An unused place that is removed with the transaction, or after its process has died.
    pub fn scratch(&self) -> Result<Location> {
        Location::stored(&format!("file://{}", strings::from_bytes(self.fresh_path()?.as_os_str().as_bytes())))
    }

    /// For files that are meant for `folder`.
    pub fn lend(&self, folder: &Location) -> Result<Lent> {
        let spot = self.fresh(folder, Use::Staging)?;
        match (&spot, self.warehouse.fs().remote(folder)?) {
            (Spot::Remote(lent), Some(store)) => store.make_folder(lent).naming(lent)?,
            (Spot::Disk(lent), _) => fs::create_dir(lent).naming(lent.display())?,
            (Spot::Remote(_), None) => {}
        }
        Ok(Lent(spot))
    }

    /// A new file that is meant for `folder`.
    pub fn create(&self, folder: &Location) -> Result<StagedWriter> {
        let (path, target) = match self.fresh(folder, Use::Staging)? {
            Spot::Disk(path) => {
                lock(&self.state).files.push(path.clone());
                (path, None)
            }
            Spot::Remote(location) => {
                let target = |store| Target { store, location, upload: None, uploads: self.uploads.clone() };
                (self.fresh_path()?, self.warehouse.fs().remote(folder)?.map(target))
            }
        };
        StagedWriter::new(path, target).naming(folder)
    }

    /// A second name for a finished file that is meant for `folder`, or else a copy. Unlike a staged file, the
    /// original outlives a commit that fails.
    pub fn link(&self, original: &Path, folder: &Location) -> Result<Staged> {
        let size = original.metadata().naming(original.display())?.len();
        match self.fresh(folder, Use::Staging)? {
            Spot::Disk(path) if fs::hard_link(original, &path).is_ok() => {
                lock(&self.state).files.push(path.clone());
                Ok(Staged { spot: Spot::Disk(path), size })
            }
            _ => self.copy(&Input::new(File::open(original).naming(original.display())?, size), folder),
        }
    }

    /// A copy of `source` that is meant for `folder`.
    pub fn copy(&self, source: &Input, folder: &Location) -> Result<Staged> {
        let mut writer = self.create(folder)?;
        writer.copy_input(source).naming(folder).map(|()| writer.finish())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let _ = await_uploads(&self.uploads);
        if lock(&self.state).owner.take().is_some() {
            // What cannot be removed now is swept after a later commit.
            let _ = self.warehouse.sweep();
        }
    }
}
