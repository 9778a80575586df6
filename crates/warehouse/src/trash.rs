//! What commits have removed, kept so that a mistake can be taken back.
//!
//! A commit moves what it removes into its work folder in any case. To keep it, one of its steps puts a [`Removal`] there
//! too. The sweep then moves that folder into `trash` in place of deleting it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_catalog::{Catalog, Change};
use skep_core::settings::{TRASH_SHARE, TRASH_TIME};
use skep_core::table::{Partition, Table};
use skep_core::{Error, IoContext, Result, Settings};
use skep_fs::Location;

use crate::journal::Place;
use crate::staged::Spot;
use crate::staging::REMOVED;
use crate::sweep::{foreign_folders, try_lock};
use crate::{Commit, Warehouse, disk, journal};

pub(crate) const MANIFEST: &str = "removal.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Removal {
    /// Such as `DROP TABLE sales.orders`.
    pub cause: String,
    /// Milliseconds since 1970.
    pub time: u64,
    expiry: u64,
    disk_percent: u64,
    /// The folders whose contents were replaced.
    pub(crate) cleared: Vec<String>,
    /// Where each file or folder was, and where it is, seen from the manifest's folder.
    pub(crate) paths: Vec<(String, Place)>,
    /// What puts back the definitions that were dropped, each after the one that it belongs to.
    dropped: Vec<Change>,
    /// The same for overwritten partitions, whose files may have had another format or other columns.
    replaced: Vec<Change>,
    /// The one that had those definitions, if not the home's own catalog.
    #[serde(default)]
    metastore: Option<String>,
}

/// All of this is in its folder's name, so that finding what has expired opens nothing.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Trashed {
    time: u64,
    expiry: u64,
    pub size: u64,
    pub id: String,
    folder: PathBuf,
}

fn now() -> u64 {
    skep_core::now() as u64
}

fn size_of_tree(path: &Path) -> u64 {
    let inside = fs::read_dir(path).into_iter().flatten().flatten();
    let size = |entry: fs::DirEntry| {
        entry.metadata().map_or(0, |own| if own.is_dir() { size_of_tree(&entry.path()) } else { own.len() })
    };
    inside.map(size).sum()
}

impl Removal {
    /// Gives nothing if the settings switch the trash off.
    pub(crate) fn new(cause: String, settings: &Settings) -> Option<Self> {
        let (time, disk_percent) = (now(), settings.count(&TRASH_SHARE) as u64);
        let expiry = time.saturating_add(settings.time(&TRASH_TIME)?.as_millis() as u64);
        Some(Self { cause, time, expiry, disk_percent, ..Self::default() })
    }

    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        serde_json::from_slice(&fs::read(&path).naming(path.display())?)
            .map_err(|error| Error::execution(error).within(path.display()))
    }

    /// Notes the definitions that the changes undo, and gives whether anything at all is removed.
    pub(crate) fn complete(&mut self, changes: &[Change], catalog: &dyn Catalog) -> Result<bool> {
        self.metastore = catalog.metastore().map(|metastore| metastore.uris().to_owned());
        for change in changes {
            match change {
                Change::PutPartition(..) => self.replaced.extend(change.displaced(catalog)?),
                Change::PutDatabase(_) | Change::PutTable(_) | Change::MoveTable(..) | Change::PutRecord { .. } => {}
                _ => self.dropped.extend(change.displaced(catalog)?),
            }
        }
        Ok(!self.paths.is_empty() || !self.dropped.is_empty())
    }

    fn define(self, commit: &mut Commit) -> Result<()> {
        let catalog = commit.catalog().lasting();
        let is_elsewhere = catalog.metastore().as_ref().map(|now| now.uris()) != self.metastore.as_deref();
        if is_elsewhere && !(self.dropped.is_empty() && self.replaced.is_empty()) {
            let own = self.metastore.map_or("the local catalog".to_owned(), |uris| format!("the metastore at {uris}"));
            return Err(Error::execution(format!(
                "its definitions were in {own}, which the settings do not choose now"
            )));
        }
        // A metastore removes the statistics only of what has been looked up.
        let overwritten = self.cause.rsplit_once("OVERWRITE ").or(self.cause.rsplit_once("TRUNCATE "));
        if let Some((database, table)) =
            overwritten.filter(|_| catalog.metastore().is_some()).and_then(|(_, it)| it.split_once('.'))
        {
            let name = skep_core::table::TableName { database: database.to_owned(), table: table.to_owned() };
            catalog.table(&name)?.map(|_| catalog.partitions(&name)).transpose()?;
        }
        let has_database = self.dropped.iter().any(|change| matches!(change, Change::PutDatabase(_)));
        let has_tables = self.dropped.iter().any(|change| matches!(change, Change::PutTable(_)));
        for change in self.dropped {
            let taken = match &change {
                Change::PutDatabase(database) if catalog.database(&database.name)?.is_some() => continue,
                Change::PutTable(Table { name, .. }) => {
                    (!has_database).then(|| catalog.existing_database(&name.database)).transpose()?;
                    catalog.table(name)?.map(|_| format!("a table {name}"))
                }
                Change::PutPartition(table, Partition { name, .. }) if !has_tables => {
                    catalog.existing_table(table)?;
                    catalog.partition(table, name)?.map(|_| format!("a partition {name} of {table}"))
                }
                Change::PutRecord { kind, name, .. } => {
                    catalog.record(kind, name)?.map(|_| format!("the {kind} {name}"))
                }
                _ => None,
            };
            match taken {
                Some(what) => {
                    return Err(Error::execution(format!("{what} exists")).with_hint("rename it or drop it first"));
                }
                None => commit.change(change),
            }
        }
        for change in self.replaced {
            if let Change::PutPartition(table, _) = &change {
                catalog.existing_table(table)?;
            }
            commit.change(change);
        }
        Ok(())
    }
}

impl Trashed {
    pub fn removal(&self) -> Result<Removal> {
        Removal::read(&self.folder)
    }
}

impl Warehouse {
    /// The oldest first.
    fn trashed(&self) -> Vec<Trashed> {
        let parse = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let [time, expiry, size, id] = name.split('-').collect::<Vec<_>>()[..] else { return None };
            Some(Trashed {
                time: time.parse().ok()?,
                expiry: expiry.parse().ok()?,
                size: size.parse().ok()?,
                id: id.get(..8)?.to_owned(),
                folder: entry.path(),
            })
        };
        let mut all: Vec<_> =
            fs::read_dir(self.path("trash")).into_iter().flatten().flatten().filter_map(parse).collect();
        all.sort_unstable();
        all
    }

    /// What can be brought back, the oldest first.
    pub fn trash(&self) -> Result<Vec<Trashed>> {
        drop(self.snapshot()?);
        self.sweep()?;
        Ok(self.trashed().into_iter().filter(|it| it.folder.join(MANIFEST).exists()).collect())
    }

    /// Moves the work folder of a finished commit into the trash, and makes room for it.
    pub(crate) fn keep(&self, folder: &Path, lock: fs::File) -> Result<()> {
        let Removal { time, expiry, disk_percent, .. } = Removal::read(folder)?;
        let size_on_disk = |spot: &Spot| if let Spot::Disk(path) = spot { size_of_tree(path) } else { 0 };
        let size = size_of_tree(folder) + foreign_folders(folder).iter().map(size_on_disk).sum::<u64>();
        // A remote staging folder is in the way of whoever lists its parent.
        let is_spent = |spot: &Spot| matches!(spot, Spot::Remote(it) if !it.name().ends_with(REMOVED));
        let spent: Vec<_> = foreign_folders(folder).into_iter().filter(is_spent).collect();
        self.remove_foreign_folders(&spent).naming(folder.display())?;
        let name = format!("trash/{time}-{expiry}-{size}-{}", folder.file_name().unwrap_or_default().display());
        fs::create_dir_all(self.path("trash"))
            .and_then(|()| fs::rename(folder, self.path(name)))
            .naming(folder.display())?;
        drop(lock);
        let (all, disk) =
            (self.trashed(), rustix::fs::statvfs(self.home()).map_err(std::io::Error::from).naming("trash")?);
        let mut held: u64 = all.iter().map(|it| it.size).sum();
        // On a disk that is nearly full, it leaves as much as it takes.
        let room = (disk.f_blocks * disk.f_frsize / 100 * disk_percent).min((disk.f_bavail * disk.f_frsize + held) / 2);
        // What can never fit does not push the rest out.
        for trashed in all.iter().filter(|it| it.size > room).chain(all.iter().filter(|it| it.size <= room)) {
            if held > room {
                held -= trashed.size;
                self.forget(trashed)?;
            }
        }
        Ok(())
    }

    /// Deletes what has expired, or everything.
    pub fn expunge(&self, everything: bool) -> Result<()> {
        self.trashed().iter().filter(|it| everything || it.expiry <= now()).try_for_each(|trashed| self.forget(trashed))
    }

    /// A restore has the folder's lock, or else has died and left a pending commit.
    fn forget(&self, Trashed { folder, .. }: &Trashed) -> Result<()> {
        let Some(_lock) = try_lock(folder) else { return Ok(()) };
        let delete = || {
            if !disk::exists(&self.path(journal::PENDING))? {
                // First, so that half of it is never offered.
                disk::exists(&folder.join(MANIFEST))?.then(|| fs::remove_file(folder.join(MANIFEST))).transpose()?;
                disk::exists(folder)?.then(|| self.remove_work_folder(folder)).transpose()?;
            }
            Ok(())
        };
        delete().naming(folder.display())
    }

    /// Brings files and definitions back in one commit. What has since taken the place of overwritten files goes to the trash.
    pub fn restore(&self, Trashed { folder, .. }: &Trashed, settings: &Settings) -> Result<()> {
        let _lock = fs::File::open(folder).and_then(|file| file.lock().map(|()| file)).naming(folder.display())?;
        let foreign = foreign_folders(folder);
        self.begin().commit(|commit| {
            let mut removal = Removal::read(folder)?;
            commit.use_trash(format!("restore of {}", removal.cause.trim_start_matches("restore of ")), settings);
            removal.cleared.iter().try_for_each(|cleared| commit.clear(&Location::stored(cleared)?, |_| false))?;
            let paths = std::mem::take(&mut removal.paths);
            removal.define(commit)?;
            // A folder was removed after what had been in it, and may be there again.
            for (path, name) in paths.iter().rev() {
                commit.bring_back(&name.spot(folder), &Location::stored(path)?)?;
            }
            commit.discard(folder)
        })?;
        let _ = self.remove_foreign_folders(&foreign);
        Ok(())
    }
}
