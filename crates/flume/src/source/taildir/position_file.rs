//! Flume's own record of tailed files. It is read when skep takes over, and kept up so that Flume can take over again.

use std::{fs, io};

use serde::{Deserialize, Serialize};
use skep_core::strings::to_path;
use skep_core::{Error, IoContext, Result};

#[derive(Serialize, Deserialize)]
pub struct Position {
    pub inode: u64,
    pub pos: u64,
    pub file: String,
}

pub fn read(path: &str) -> Result<Vec<Position>> {
    let bytes = match fs::read(to_path(path)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes.naming(path)?,
    };
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii() {
        [] => Ok(Vec::new()),
        json => serde_json::from_slice(json).map_err(|cause| {
            Error::execution(format!("`{path}': {cause}")).with_hint("remove it to read the logs from their starts")
        }),
    }
}

/// Keeps the entries that are not its own, since all the sources that name no position file share one.
pub fn write(path: &str, mut positions: Vec<Position>, mut is_own: impl FnMut(&str) -> bool) -> Result<()> {
    let draft = to_path(&format!("{path}.draft"));
    let folder = draft.parent().unwrap_or(&draft);
    let lock = fs::create_dir_all(folder).and_then(|()| fs::File::open(folder)).naming(path)?;
    // Some network file systems lock no folders.
    let _ = lock.lock();
    positions.extend(read(path).unwrap_or_default().into_iter().filter(|position| !is_own(&position.file)));
    positions.sort_by(|a, b| a.file.cmp(&b.file));
    let write = || {
        fs::write(&draft, serde_json::to_vec(&positions)?)?;
        fs::rename(&draft, to_path(path))
    };
    write().naming(path)
}
