//! A part: the events of one output file so far, and the rules that close it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use skep_catalog::{Change, Record};
use skep_core::{IoContext, Result};

use super::Target;
use crate::event::Events;

/// How much is written between two requests to start writeback.
const WRITEBACK_STEP: u64 = 4 << 20;

/// How a part holds an event. Codecs and file formats come later, since their files cannot be cut back and ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text {
        has_headers: bool,
        has_line_feed: bool,
    },
    /// Eight bytes of time, four of length, and the body.
    Stamped,
}

impl Form {
    pub const LINES: Self = Self::Text { has_headers: false, has_line_feed: true };
}

/// A sink's rules for its parts. Zero turns a rule off.
pub struct Rolling {
    pub sink: String,
    pub form: Form,
    /// From a part's first event, and from its last.
    pub interval: Duration,
    pub idle: Duration,
    /// The bytes of the bodies alone, as Flume counts.
    pub size: u64,
    pub count: u64,
    pub most_open: usize,
}

impl Rolling {
    fn is_reached(&self, count: u64, size: u64) -> bool {
        (1..=count).contains(&self.count) || (1..=size).contains(&self.size)
    }
}

/// What a checkpoint stores of a part.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub target: Target,
    /// Of the part's file. What lies beyond belongs to no checkpoint.
    pub length: u64,
}

impl Record for Saved {
    const KIND: &'static str = "flume part";
}

pub struct Part {
    /// Of its record, and of its file in the folder of all the runs.
    pub name: String,
    pub path: PathBuf,
    pub saved: Saved,
    /// The length that the catalog has.
    recorded: Option<u64>,
    written_back: u64,
    /// What follows the file's bytes. A small part never has a file.
    buffer: Vec<u8>,
    count: u64,
    size: u64,
    expires: Option<Instant>,
    idle: Duration,
    pub touched: Instant,
    /// By source, the first batch that has events here.
    pub first_batches: BTreeMap<usize, u64>,
}

fn after(start: Instant, duration: Duration) -> Option<Instant> {
    start.checked_add(duration).filter(|_| !duration.is_zero())
}

impl Part {
    pub fn new(folder: &Path, name: String, target: Target, rolling: &Rolling) -> Self {
        let (expires, idle) = (after(Instant::now(), rolling.interval), rolling.idle);
        Self { recorded: None, expires, idle, ..Self::recovered(folder, name, Saved { target, length: 0 }) }
    }

    #[rustfmt::skip]
    pub fn recovered(folder: &Path, name: String, saved: Saved) -> Self {
        Self {
            path: folder.join(&name), name, recorded: Some(saved.length), saved, written_back: 0, buffer: Vec::new(),
            count: 0, size: 0, expires: None, idle: Duration::ZERO, touched: Instant::now(),
            first_batches: BTreeMap::new(),
        }
    }

    /// Takes all the events in one piece, if they need no change and leave it room.
    pub fn take_whole(&mut self, rolling: &Rolling, events: &Events) -> bool {
        let count = events.count() as u64;
        let (count, size) = (self.count + count, self.size + events.bytes().len() as u64 - count);
        let fits = rolling.form == Form::LINES && !rolling.is_reached(count, size);
        if fits {
            self.buffer.extend_from_slice(events.bytes());
            (self.count, self.size, self.touched) = (count, size, Instant::now());
        }
        fits
    }

    /// Takes some `bodies` of the `events`, and tells whether it stopped because it is full.
    pub fn fill<'e>(&mut self, rolling: &Rolling, events: &Events, bodies: impl Iterator<Item = &'e [u8]>) -> bool {
        let before = match rolling.form {
            Form::Text { has_headers: true, .. } => {
                [&skep_core::strings::to_bytes(&events.printed_headers()), &b" "[..]].concat()
            }
            Form::Text { .. } => Vec::new(),
            Form::Stamped => events.timestamp().unwrap_or_else(skep_core::now).to_be_bytes().into(),
        };
        self.touched = Instant::now();
        for body in bodies {
            self.buffer.extend_from_slice(&before);
            if rolling.form == Form::Stamped {
                self.buffer.extend((body.len() as u32).to_be_bytes());
            }
            self.buffer.extend_from_slice(body);
            self.buffer.extend(matches!(rolling.form, Form::Text { has_line_feed: true, .. }).then_some(b'\n'));
            (self.count, self.size) = (self.count + 1, self.size + body.len() as u64);
            if rolling.is_reached(self.count, self.size) {
                return true;
            }
        }
        false
    }

    /// When a timer closes it.
    pub fn deadline(&self) -> Option<Instant> {
        self.expires.into_iter().chain(after(self.touched, self.idle)).min()
    }

    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    pub fn is_on_disk(&self) -> bool {
        self.saved.length > 0
    }

    pub fn is_recorded(&self) -> bool {
        self.recorded.is_some()
    }

    /// Whether its file is the output file as it stands.
    pub fn is_ready(&self) -> bool {
        let is_plain = matches!(&self.saved.target, Target::File(file) if file.packing.is_plain());
        is_plain && self.is_on_disk() && self.buffer.is_empty()
    }

    /// Moves the buffer to the file. After a failure it can be called again.
    pub fn write(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let file =
            File::options().write(true).create(true).truncate(false).open(&self.path).naming(self.path.display())?;
        file.write_all_at(&self.buffer, self.saved.length).naming(self.path.display())?;
        self.saved.length += std::mem::take(&mut self.buffer).len() as u64;
        if self.saved.length - self.written_back >= WRITEBACK_STEP {
            skep_warehouse::start_writeback(&file, self.written_back, self.saved.length - self.written_back);
            self.written_back = self.saved.length;
        }
        Ok(())
    }

    /// The change that saves what has been written, if any is needed. What must be durable first joins `unsynced`.
    pub fn record(&mut self, unsynced: &mut Vec<PathBuf>) -> Result<Option<Change>> {
        if !self.is_on_disk() || self.recorded == Some(self.saved.length) {
            return Ok(None);
        }
        unsynced.extend(self.path.ancestors().take(if self.is_recorded() { 1 } else { 2 }).map(Path::to_owned));
        self.recorded = Some(self.saved.length);
        self.saved.put(&self.name).map(Some)
    }

    pub fn contents(&self) -> Result<Box<dyn Read + Send + '_>> {
        if !self.is_on_disk() {
            return Ok(Box::new(&self.buffer[..]));
        }
        let file = File::open(&self.path).naming(self.path.display())?;
        Ok(Box::new(BufReader::with_capacity(1 << 16, file.take(self.saved.length)).chain(&self.buffer[..])))
    }

    /// After it has been published. A file that stays is removed by a later start.
    pub fn discard(self) {
        if self.is_on_disk() {
            let _ = std::fs::remove_file(self.path);
        }
    }
}
