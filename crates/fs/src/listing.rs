//! What is at a location.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{DirEntry, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_core::{Error, IoContext, Result, Settings, partition, strings};

use crate::remote::{Remote, RemoteFile, Remotes, in_parallel};
use crate::{Input, Location, Store};

/// Tells a file from another that has taken its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// A file or a folder, as it was when it was listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub location: Location,
    pub is_folder: bool,
    /// Zero for a folder.
    pub size: u64,
    /// Milliseconds since 1970.
    pub modified: i64,
    pub mode: u32,
    pub id: FileId,
    /// Only HDFS lists it.
    #[serde(skip)]
    pub ownership: Option<Box<Ownership>>,
}

#[derive(Clone, Debug)]
pub struct Ownership {
    pub owner: String,
    pub group: String,
    pub replication: String,
}

#[derive(Clone)]
pub struct FileSystem {
    /// The folder that `/` stands for.
    root: PathBuf,
    /// One that stands for the machine's disk and for every remote store, so that nothing can touch those.
    disk: Option<PathBuf>,
    remotes: Arc<Remotes>,
}

impl FileSystem {
    pub fn new(root: PathBuf) -> Self {
        Self { root, disk: None, remotes: Arc::default() }
    }

    pub fn sealed(root: PathBuf, disk: PathBuf) -> Self {
        Self { disk: Some(disk), ..Self::new(root) }
    }

    pub fn is_sealed(&self) -> bool {
        self.disk.is_some()
    }

    /// Says how remote stores are reached, and whether they may be. Until then, none may be changed.
    pub fn configure(&self, settings: &Settings) {
        self.remotes.configure(settings);
    }

    /// The one that bare paths are in.
    pub fn usual_store(&self) -> Store {
        self.remotes.usual()
    }

    /// The store that has `location`, unless that is on this machine.
    pub fn remote(&self, location: &Location) -> Result<Option<Arc<dyn Remote>>> {
        match location.store {
            Store::Remote(address) if !self.is_sealed() => self.remotes.connect(location.store, address).map(Some),
            _ => Ok(None),
        }
    }

    /// The same, for a caller that is about to change it.
    pub fn changeable_remote(&self, location: &Location) -> Result<Option<Arc<dyn Remote>>> {
        if location.store.is_remote() && !self.is_sealed() {
            self.remotes.require_consent(location)?;
        }
        self.remote(location)
    }

    pub fn on_disk(&self, location: &Location) -> Result<PathBuf> {
        let path = strings::to_bytes(location.path());
        match (location.store, &self.disk) {
            (Store::Warehouse, _) => Ok(self.root.join(OsStr::from_bytes(&path[1..]))),
            (_, Some(disk)) => Ok(disk.join(OsStr::from_bytes(&path[1..]))),
            (Store::Local, None) => Ok(OsStr::from_bytes(&path).into()),
            (Store::Remote(_), None) => Err(Error::execution(format!("`{location}' must be on this machine"))),
        }
    }

    /// Opens a file as it was listed. If it is remote and goes away, `moved` is asked where to.
    pub fn open(
        &self,
        entry: &Entry,
        moved: impl Fn() -> Result<Option<Location>> + Send + Sync + 'static,
    ) -> Result<Input> {
        Ok(match self.remote(&entry.location)? {
            Some(store) => Input::remote(RemoteFile::new(store, entry.clone(), Box::new(moved)), entry.size),
            None => Input::new(File::open(self.on_disk(&entry.location)?).naming(&entry.location)?, entry.size),
        })
    }

    /// All of a small file.
    pub fn read(&self, location: &Location) -> Result<Vec<u8>> {
        if self.remote(location)?.is_none() {
            return std::fs::read(self.on_disk(location)?).naming(location);
        }
        let file = self.entry(location)?.filter(|entry| !entry.is_folder);
        let file = file.ok_or_else(|| Error::execution(format!("`{location}': No such file or directory")))?;
        self.open(&file, || Ok(None))?.range(0..file.size).naming(location)
    }

    pub fn entry(&self, location: &Location) -> Result<Option<Entry>> {
        if let Some(store) = self.remote(location)? {
            return store.entry(location).naming(location);
        }
        match std::fs::metadata(self.on_disk(location)?) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
            metadata => Ok(Some(entry(location.clone(), &metadata.naming(location)?))),
        }
    }

    /// What is directly in a folder, by name. A folder that does not exist is empty.
    pub fn list(&self, folder: &Location) -> Result<Vec<Entry>> {
        self.list_where(folder, |_| true)
    }

    pub(crate) fn list_where(&self, folder: &Location, wanted: impl Fn(&Location) -> bool) -> Result<Vec<Entry>> {
        let mut entries = match self.remote(folder)? {
            Some(store) => store.list(folder).naming(folder)?.into_iter().filter(|it| wanted(&it.location)).collect(),
            None => self.list_on_disk(folder, wanted)?,
        };
        entries.sort_unstable_by(|a, b| a.location.cmp(&b.location));
        Ok(entries)
    }

    fn list_on_disk(&self, folder: &Location, wanted: impl Fn(&Location) -> bool) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for child in self.children(folder)? {
            let child = child.naming(folder)?;
            let location = folder.join(&strings::from_bytes(child.file_name().as_bytes()));
            if wanted(&location) {
                let is_link = child.file_type().is_ok_and(|kind| kind.is_symlink());
                match if is_link { std::fs::metadata(child.path()) } else { child.metadata() } {
                    // Another program has just removed it. A link that leads nowhere is an error, though.
                    Err(error) if error.kind() == io::ErrorKind::NotFound && !is_link => {}
                    metadata => entries.push(entry(location.clone(), &metadata.naming(&location)?)),
                }
            }
        }
        Ok(entries)
    }

    /// The folders directly in `parent` that are called `key=value`, each with its value. None is opened, as a table
    /// may have many thousands.
    pub fn key_folders(&self, parent: &Location, key: &str) -> Result<Vec<(String, Location)>> {
        let value = |folder: &Location| {
            let (name, value) = folder.name().split_once('=')?;
            (name.to_lowercase() == key && !value.is_empty()).then(|| partition::unescape(value).into_owned())
        };
        let mut found = Vec::new();
        if self.remote(parent)?.is_some() {
            let folders = self.list(parent)?.into_iter().filter(|entry| entry.is_folder);
            found.extend(folders.filter_map(|folder| Some((value(&folder.location)?, folder.location))));
        } else {
            for child in self.children(parent)? {
                let child = child.naming(parent)?;
                let location = parent.join(&strings::from_bytes(child.file_name().as_bytes()));
                if let Some(value) = value(&location)
                    && child.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && child.path().is_dir()))
                {
                    found.push((value, location));
                }
            }
        }
        found.sort_unstable();
        Ok(found)
    }

    fn children(&self, folder: &Location) -> Result<impl Iterator<Item = io::Result<DirEntry>>> {
        let children = match std::fs::read_dir(self.on_disk(folder)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            children => Some(children.naming(folder)?),
        };
        Ok(children.into_iter().flatten())
    }

    /// Everything below `start`, each folder before its contents. What is not `wanted` is not entered.
    pub fn walk(&self, start: &Entry, wanted: impl Fn(&Location) -> bool) -> Result<Vec<Entry>> {
        let (mut found, mut pending, mut entered) = (Vec::new(), vec![start.clone()], HashSet::new());
        while let Some(entry) = pending.pop() {
            if entry.is_folder {
                if !entered.insert(entry.id) {
                    return Err(Error::execution(format!("`{}': links lead to this folder twice", entry.location)));
                }
                pending.extend(self.list_where(&entry.location, &wanted)?.into_iter().rev());
            }
            found.push(entry);
        }
        Ok(found.split_off(1))
    }

    /// The files that hold the rows of a table or a partition.
    pub fn data_files(&self, location: &Location) -> Result<Vec<Entry>> {
        let mut files = match self.entry(location)? {
            Some(folder) if folder.is_folder => self.walk(&folder, |location| !location.is_hidden())?,
            file => file.into_iter().collect(),
        };
        files.retain(|entry| !entry.is_folder);
        Ok(files)
    }

    /// The same for each of many. A remote store is asked for several at once.
    pub fn data_files_of_each(&self, locations: &[Location]) -> Result<Vec<Vec<Entry>>> {
        match locations.iter().any(|location| location.store.is_remote()) {
            true => in_parallel(locations, |location| self.data_files(location)),
            false => locations.iter().map(|location| self.data_files(location)).collect(),
        }
    }
}

fn entry(location: Location, metadata: &Metadata) -> Entry {
    Entry {
        location,
        is_folder: metadata.is_dir(),
        size: if metadata.is_dir() { 0 } else { metadata.len() },
        modified: metadata.mtime() * 1000 + metadata.mtime_nsec() / 1_000_000,
        mode: metadata.mode() & 0o1777,
        id: FileId::of(metadata),
        ownership: None,
    }
}
