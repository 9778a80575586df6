//! Java and other programs read their files from the machine's disk.

use std::fs;
use std::path::{Path, PathBuf};

use skep_core::{Error, IoContext, Result};
use skep_fs::Location;

use crate::Warehouse;

/// Beside the versions of a file, with its location.
const ORIGIN: &str = "origin";

impl Warehouse {
    /// Undoes [`Self::local_path`], for another machine.
    pub fn origin_of(&self, path: &Path) -> Result<Location> {
        match path.ancestors().nth(2).filter(|_| path.starts_with(self.path("downloads"))) {
            Some(versions) => Location::stored(&fs::read_to_string(versions.join(ORIGIN)).naming(path.display())?),
            None => Location::stored(&format!("file://{}", path.display())),
        }
    }

    /// Where a file is on this machine. A remote one is copied into the home, once for each version of it.
    pub fn local_path(&self, location: &Location) -> Result<PathBuf> {
        if self.fs().remote(location)?.is_none() {
            return self.fs().on_disk(location);
        }
        let file = self.fs().entry(location)?.filter(|entry| !entry.is_folder);
        let file = file.ok_or_else(|| Error::execution(format!("`{location}': No such file or directory")))?;
        let versions = self.path(format!("downloads/{:016x}", file.id.device));
        let folder = versions.join(format!("{:016x}-{}", file.id.inode, file.size));
        let path = folder.join(location.name());
        if !path.exists() {
            let (transaction, input) = (self.begin(), self.fs().open(&file, || Ok(None))?);
            let draft = self.fs().on_disk(&transaction.scratch()?)?;
            let copy = || {
                let mut copy = fs::File::create(&draft)?;
                input.copy_to(&mut copy).and_then(|()| copy.sync_all())?;
                let older = fs::read_dir(&versions).into_iter().flatten().flatten().filter(|it| it.path() != folder);
                older.for_each(|version| drop(fs::remove_dir_all(version.path())));
                fs::create_dir_all(&folder)?;
                fs::write(versions.join(ORIGIN), location.to_string()).and_then(|()| fs::rename(&draft, &path))
            };
            copy().naming(location)?;
        }
        Ok(path)
    }
}
