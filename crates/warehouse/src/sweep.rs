//! Removes work folders that no process owns and no reader needs, whether their transaction committed or died.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use skep_core::{IoContext, Result};

use crate::journal::Place;
use crate::staged::Spot;
use crate::staging::ELSEWHERE;
use crate::{Warehouse, disk, journal, trash};

pub(crate) fn try_lock(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|file| file.try_lock().is_ok())
}

impl Warehouse {
    /// Takes no commit lock, so the order of its looks matters: a folder's owner is gone before the journal that
    /// could mention the folder is looked for, and a pending journal is looked for before the finished ones.
    pub(crate) fn sweep(&self) -> Result<()> {
        let folders = fs::read_dir(self.path("work")).naming("work")?.flatten().map(|entry| entry.path());
        let ownerless: Vec<_> = folders.filter(|folder| try_lock(folder).is_some()).collect();
        if disk::exists(&self.path(journal::PENDING)).naming(journal::PENDING)? {
            return Ok(());
        }
        // What a commit replaced is needed by the readers that have pinned an earlier record.
        let (records, mut needed, mut pinned) = (self.records()?, HashSet::new(), false);
        for (at, number) in records.iter().enumerate() {
            let path = self.record_path(*number);
            if pinned {
                needed.insert(self.work_folder(self.read_journal(&path)?.id));
            } else if at + 1 < records.len() {
                match try_lock(&path) {
                    Some(_lock) => fs::remove_file(&path).naming(path.display())?,
                    None => pinned = true,
                }
            }
        }
        for folder in ownerless.iter().filter(|folder| !needed.contains(*folder)) {
            // Locked again, in case its owner had only just created it.
            let Some(lock) = try_lock(folder) else { continue };
            if disk::exists(&folder.join(trash::MANIFEST)).naming(folder.display())? {
                self.keep(folder, lock)?;
            } else if disk::exists(folder).naming(folder.display())? {
                self.remove_work_folder(folder).naming(folder.display())?;
            }
        }
        self.expunge(false)
    }

    /// While one of its remote folders cannot be removed, it stays for a later sweep.
    pub(crate) fn remove_work_folder(&self, folder: &Path) -> io::Result<()> {
        if self.remove_foreign_folders(&foreign_folders(folder))? { fs::remove_dir_all(folder) } else { Ok(()) }
    }

    /// Tells whether all are gone.
    pub(crate) fn remove_foreign_folders(&self, folders: &[Spot]) -> io::Result<bool> {
        let remove = |spot: &Spot| match spot {
            Spot::Disk(path) => disk::exists(path)?.then(|| fs::remove_dir_all(path)).transpose().map(|_| true),
            Spot::Remote(folder) => Ok(match self.fs().changeable_remote(folder) {
                // It is registered before it is made, and may have been where this user can make nothing.
                Ok(Some(store)) => store.remove(folder).is_ok() || store.entry(folder).is_ok_and(|it| it.is_none()),
                _ => false,
            }),
        };
        folders.iter().try_fold(true, |all, spot| Ok(remove(spot)? && all))
    }
}

/// Those that a work folder's transaction made outside the home.
pub(crate) fn foreign_folders(folder: &Path) -> Vec<Spot> {
    let register = fs::read(folder.join(ELSEWHERE)).unwrap_or_default();
    let paths = register.split_inclusive(|byte| *byte == 0).filter_map(|path| path.strip_suffix(b"\0"));
    paths.map(|path| Place::new(OsStr::from_bytes(path).as_ref(), folder).spot(folder)).collect()
}
