//! Keeps the rows that a statement has given, since it gives them once. So a download has the very rows that the page
//! shows, and runs nothing again.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use skep_core::{IoContext, Result, lock};
use skep_server::{DirectStatement, Page};
use skep_thrift::Wire;
use tempfile::SpooledTempFile;

/// Fewer, if they are huge.
const CHUNK_ROWS: usize = 10_000;
/// Past this, the rows are in a file that has no name, and so goes with the process.
const IN_MEMORY: usize = 1 << 20;
const FILE: &str = "the file that keeps a result";

pub struct Spools {
    pub home: PathBuf,
    all: Mutex<HashMap<String, Arc<Mutex<Spool>>>>,
}

struct Spool {
    file: SpooledTempFile,
    chunks: Vec<Range<u64>>,
    is_complete: bool,
}

impl Spools {
    pub fn new(home: PathBuf) -> Self {
        Self { home, all: Mutex::default() }
    }

    pub fn retain(&self, is_open: impl Fn(&str) -> bool) {
        lock(&self.all).retain(|handle, _| is_open(handle));
    }

    /// The rows of a chunk, and whether it is known to be the last. Nothing past the end.
    pub fn chunk(&self, handle: &str, statement: &DirectStatement, number: usize) -> Result<Option<(Page, bool)>> {
        let new = || {
            let file = SpooledTempFile::new_in(IN_MEMORY, &self.home);
            Arc::new(Mutex::new(Spool { file, chunks: Vec::new(), is_complete: false }))
        };
        let spool = Arc::clone(lock(&self.all).entry(handle.to_owned()).or_insert_with(new));
        let (mut spool, mut newest) = (lock(&spool), None);
        while number >= spool.chunks.len() && !spool.is_complete {
            let (page, has_more) = statement.fetch(CHUNK_ROWS)?;
            // The rows cannot be had again, and the result must not go on without them.
            spool.append(&page).naming(FILE).inspect_err(|_| statement.forget())?;
            (spool.is_complete, newest) = (!has_more, Some(page));
        }
        let Some(range) = spool.chunks.get(number).cloned() else { return Ok(None) };
        let page = newest.map_or_else(|| spool.read(range).naming(FILE), Ok)?;
        Ok(Some((page, spool.is_complete && number + 1 == spool.chunks.len())))
    }
}

impl Spool {
    fn append(&mut self, page: &Page) -> std::io::Result<()> {
        let (bytes, start) = (page.0.to_bytes(), self.file.seek(SeekFrom::End(0))?);
        self.file.write_all(&bytes).map(|()| self.chunks.push(start..start + bytes.len() as u64))
    }

    fn read(&mut self, range: Range<u64>) -> std::io::Result<Page> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.seek(SeekFrom::Start(range.start))?;
        self.file.read_exact(&mut bytes)?;
        Wire::from_bytes(&bytes).map(Page)
    }
}
