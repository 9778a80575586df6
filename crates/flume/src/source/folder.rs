//! Listing folders, as seldom as their times of change allow.

use std::os::unix::fs::DirEntryExt;
use std::path::PathBuf;
use std::time::Duration;

use skep_core::strings::{from_path, to_path};
use skep_core::{IoContext, Result};
use skep_formats::codec::{self, Codec};

use super::cursor::{Stamp, age, stamp};
use crate::log;

/// A second change within the resolution of a file system's clock leaves the time as it was.
const RESOLUTION: Duration = Duration::from_secs(2);

pub fn absolute(path: &str) -> Result<String> {
    Ok(from_path(std::path::absolute(to_path(path)).naming(path)?.components().collect::<PathBuf>()))
}

/// Cutting such a file into lines would destroy it.
pub fn is_packed(path: &str) -> bool {
    let is_packed = Codec::of_file(path).is_some() || codec::is_archive(path) || path.ends_with(".xz");
    if is_packed {
        log::warn(format!("`{path}' is compressed, and is left alone"));
    }
    is_packed
}

pub struct Name {
    pub text: String,
    pub inode: u64,
    /// A link to a folder is not one.
    pub is_folder: bool,
}

/// What a source makes of the names in a folder.
pub struct Listing<T> {
    /// Absent while it cannot be trusted.
    stamp: Option<Stamp>,
    kept: Vec<T>,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { stamp: None, kept: Vec::new() }
    }
}

impl<T> Listing<T> {
    /// Reads the folder again only if it may have changed.
    pub fn of(&mut self, folder: &str, mut keep: impl FnMut(Name) -> Option<T>) -> Result<&[T]> {
        let metadata = to_path(folder).metadata().naming(folder)?;
        if self.stamp != Some(stamp(&metadata)) {
            let trusted = Some(stamp(&metadata)).filter(|_| age(&metadata) > RESOLUTION);
            (self.stamp, self.kept) = (None, Vec::new());
            for entry in to_path(folder).read_dir().naming(folder)? {
                let entry = entry.naming(folder)?;
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                self.kept.extend(keep(Name { text: from_path(entry.file_name()), inode: entry.ino(), is_folder }));
            }
            self.stamp = trusted;
        }
        Ok(&self.kept)
    }
}
