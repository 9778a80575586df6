//! Files that no reader can see yet.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use skep_core::{IoContext, Result, lock};
use skep_fs::{Input, Location, Pending, Remote, Upload};

use crate::disk;

/// How much is written between two requests to start writeback.
const WRITEBACK_STEP: u64 = 4 << 20;
/// A remote file waits on the disk until it is this large, so that thousands of small ones hold no connections.
const SPOOLED: u64 = 4 << 20;
const UPLOAD_STEP: u64 = 1 << 20;

/// Where a transaction keeps something of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Spot {
    Disk(PathBuf),
    Remote(Location),
}

/// A finished file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Staged {
    pub(crate) spot: Spot,
    pub size: u64,
}

/// The remote files that are still on their way.
pub(crate) type Uploads = Arc<Mutex<Vec<(Location, Pending<()>)>>>;

/// Holds no descriptor between writes, so that a statement can have thousands. Write in large pieces.
pub struct StagedWriter {
    /// The file itself, or the start of a remote one.
    path: PathBuf,
    size: u64,
    written_back: u64,
    target: Option<Target>,
}

pub(crate) struct Target {
    pub store: Arc<dyn Remote>,
    pub location: Location,
    pub upload: Option<Box<dyn Upload>>,
    pub uploads: Uploads,
}

impl Spot {
    pub(crate) fn join(&self, name: &str) -> Self {
        match self {
            Self::Disk(path) => Self::Disk(path.join(name)),
            Self::Remote(location) => Self::Remote(location.join(name)),
        }
    }
}

impl Target {
    /// The first call sends what has waited in `spool`.
    fn upload(&mut self, spool: &PathBuf) -> io::Result<&mut Box<dyn Upload>> {
        let upload = match self.upload.take() {
            Some(upload) => upload,
            None => {
                let mut upload = self.store.create(&self.location)?;
                upload.write(std::fs::read(spool)?.into())?;
                std::fs::remove_file(spool).map(|()| upload)?
            }
        };
        Ok(self.upload.insert(upload))
    }
}

impl StagedWriter {
    pub(crate) fn new(path: PathBuf, target: Option<Target>) -> io::Result<Self> {
        File::create_new(&path).map(|_| Self { path, size: 0, written_back: 0, target })
    }

    /// Appends all of `source`. From a file to the disk, the kernel does the copying.
    pub fn copy_from(&mut self, mut source: impl Read) -> io::Result<u64> {
        let start = self.size;
        if self.target.is_some() {
            return io::copy(&mut io::BufReader::with_capacity(UPLOAD_STEP as usize, source), self);
        }
        let mut file = File::options().write(true).open(&self.path)?;
        io::Seek::seek(&mut file, io::SeekFrom::Start(start))?;
        loop {
            match io::copy(&mut (&mut source).take(WRITEBACK_STEP), &mut file)? {
                0 => return Ok(self.size - start),
                count => self.wrote(&file, count),
            }
        }
    }

    /// The same for a file that has just been opened.
    pub fn copy_input(&mut self, source: &Input) -> io::Result<()> {
        match source.file() {
            Some(file) if self.copy_from(file.take(source.size()))? == source.size() => Ok(()),
            Some(_) => Err(io::Error::other("the file was cut short while it was being copied")),
            None => source.copy_to(self),
        }
    }

    fn wrote(&mut self, file: &File, count: u64) {
        self.size += count;
        if self.size - self.written_back >= WRITEBACK_STEP && self.target.is_none() {
            disk::start_writeback(file, self.written_back, self.size - self.written_back);
            self.written_back = self.size;
        }
    }

    /// If the rest of a remote file cannot be sent, its transaction fails.
    pub fn finish(self) -> Staged {
        let Self { path, size, target, .. } = self;
        let Some(mut target) = target else { return Staged { spot: Spot::Disk(path), size } };
        let (location, uploads) = (target.location.clone(), Arc::clone(&target.uploads));
        let rest =
            move || target.upload(&path).map(drop).and_then(|()| target.upload.take().map_or(Ok(()), Upload::finish));
        lock(&uploads).push((location.clone(), Pending::start(rest)));
        Staged { spot: Spot::Remote(location), size }
    }
}

/// Waits for all, and gives the first failure.
pub(crate) fn await_uploads(uploads: &Uploads) -> Result<()> {
    let all = std::mem::take(&mut *lock(uploads));
    all.into_iter().map(|(location, upload)| upload.wait().naming(location)).fold(Ok(()), Result::and)
}

impl Write for StagedWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.target {
            Some(target) if self.size + bytes.len() as u64 > SPOOLED => {
                target.upload(&self.path)?.write(bytes.to_vec().into())?;
                self.size += bytes.len() as u64;
            }
            _ => {
                let mut file = File::options().append(true).open(&self.path)?;
                file.write_all(bytes)?;
                self.wrote(&file, bytes.len() as u64);
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
