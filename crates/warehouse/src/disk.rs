//! Making writes durable.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use skep_core::{IoContext, Result};

pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Gives a small file new contents, durably and at one instant.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_file_name("draft");
    let mut file = File::create(&draft)?;
    io::Write::write_all(&mut file, bytes)?;
    file.sync_all()?;
    std::fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), sync)
}

pub fn exists(path: &Path) -> io::Result<bool> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(false),
        other => other.map(|_| true),
    }
}

/// Syncs those of these files and folders that exist.
pub fn sync_all(paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.sort_unstable();
    paths.dedup();
    paths.retain(|path| exists(path).unwrap_or(true));
    #[cfg(target_os = "linux")]
    if paths.len() > linux::MOST_SINGLE_SYNCS {
        return linux::sync_file_systems(&paths);
    }
    paths.iter().try_for_each(|path| sync(path).naming(path.display()))
}

/// Starts writing a range to the disk, so that the final sync finds little left to wait for.
pub fn start_writeback(file: &File, offset: u64, length: u64) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open. A failure here shows again in the final sync.
    unsafe {
        use std::os::fd::AsRawFd;
        libc::sync_file_range(file.as_raw_fd(), offset as _, length as _, libc::SYNC_FILE_RANGE_WRITE);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, offset, length);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashSet;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    use super::*;

    /// Each `fsync` waits for the disk. Past this many, one sync of the whole file system is quicker.
    pub const MOST_SINGLE_SYNCS: usize = 64;

    pub fn sync_file_systems(paths: &[PathBuf]) -> Result<()> {
        let mut synced = HashSet::new();
        for path in paths {
            if synced.insert(path.metadata().naming(path.display())?.dev()) {
                let file = File::open(path).naming(path.display())?;
                // SAFETY: the descriptor is open.
                if unsafe { libc::syncfs(file.as_raw_fd()) } != 0 {
                    return Err(io::Error::last_os_error()).naming(path.display());
                }
            }
        }
        Ok(())
    }
}
