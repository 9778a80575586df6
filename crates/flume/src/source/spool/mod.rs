//! The `spooldir` source: reads each file of a folder, and marks it complete once its lines have been published.

mod settings;

use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use settings::{Policy, Spool};
use skep_core::strings::to_path;
use skep_core::{IoContext, Result};

use super::Source;
use super::cursor::{Cursor, QUIET, Reading, Stamp, age, identity, is_finished, stamp};
use super::watch::Watch;
use crate::bell::Bell;
use crate::channel::{Batch, Outlet, Stage};
use crate::config::Section;
use crate::event::Events;
use crate::log;

const BATCH_BYTES: usize = 256 << 10;
/// Files are marked, or deleted to make room, while the rest of a backlog is still being read.
const LONGEST_LOOK: Duration = Duration::from_secs(2);

pub fn configure(section: &Section) -> Result<Box<dyn Source>> {
    Ok(Box::new(Spool::configure(section)?))
}

struct Spooled {
    cursor: Cursor,
    /// The file as it was when all of it had been read.
    read: Option<Stamp>,
    /// The receipt that covers those lines.
    receipt: u64,
    /// For a file that stays where it is.
    is_complete: bool,
    /// A file that is renamed during a look can be missed by that one.
    was_missed: bool,
}

impl From<Cursor> for Spooled {
    fn from(cursor: Cursor) -> Self {
        Self { cursor, read: None, receipt: 0, is_complete: false, was_missed: false }
    }
}

struct Reader {
    spool: Spool,
    outlet: Outlet,
    /// By identity.
    files: HashMap<String, Spooled>,
    /// Files that a writer opened just as they were marked complete.
    reopened: Vec<(File, Cursor)>,
    /// Small files share a batch.
    batch: Batch,
    /// The number of the last receipt asked for, and of the last that has come, which rings.
    asked: u64,
    answered: Arc<(AtomicU64, Bell)>,
    is_busy: bool,
}

impl Source for Spool {
    fn input(&self) -> Option<String> {
        Some(format!("the spool folder `{}'", self.real_folder))
    }

    fn run(self: Box<Self>, outlet: Outlet) -> Result<()> {
        let files = outlet.marks::<Cursor>()?.into_iter().map(|(identity, cursor)| (identity, cursor.into())).collect();
        let (mut watch, answered) = (Watch::new(self.poll_delay), Arc::new((AtomicU64::new(0), Bell::new()?)));
        let (reopened, batch) = Default::default();
        let mut reader = Reader { spool: *self, outlet, files, reopened, batch, asked: 0, answered, is_busy: false };
        loop {
            reader.answered.1.silence();
            reader.look(LONGEST_LOOK)?;
            let (was_busy, bells) = (std::mem::take(&mut reader.is_busy), [&*reader.outlet.stop, &reader.answered.1]);
            if watch.pause(was_busy, reader.files.len(), reader.spool.folders(), bells) {
                return reader.finish();
            }
        }
    }
}

impl Reader {
    /// Starts on new files for as long as `patience` lasts. A file that cannot be read now is left for a later look.
    fn look(&mut self, patience: Duration) -> Result<()> {
        let Ok(found) = self.spool.files().inspect_err(|error| log::warn(error)) else { return Ok(()) };
        let (mut seen, mut gone, start) = (HashSet::new(), Vec::new(), Instant::now());
        for (path, metadata) in found {
            if seen.insert(identity(&metadata)) {
                match self.visit(&path, &metadata, start.elapsed() < patience).naming(&path) {
                    Ok(is_gone) => gone.extend(is_gone.then(|| (identity(&metadata), path))),
                    Err(error) => log::warn(error),
                }
            }
        }
        for (file, mut cursor) in std::mem::take(&mut self.reopened) {
            // In this order, so that nothing can have come after the reading.
            let is_over = is_finished(&file).unwrap_or(true);
            if !self.read(None, &file, &mut cursor).is_ok_and(|is_whole| is_whole && is_over) {
                self.reopened.push((file, cursor));
            }
        }
        for (identity, file) in &mut self.files {
            let is_missed = !seen.contains(identity);
            if std::mem::replace(&mut file.was_missed, is_missed) && is_missed {
                // Its name is free for another file.
                self.spool.tracker(&file.cursor.path).map(std::fs::remove_file);
                gone.push((identity.clone(), file.cursor.path.clone()));
            }
        }
        self.forget(gone);
        if self.files.values().any(|file| file.receipt > self.asked) {
            self.ask_for_receipt();
        }
        self.outlet.send(std::mem::take(&mut self.batch))
    }

    /// Reads what is new in a file, or marks it complete. Tells whether it has left the spool.
    fn visit(&mut self, path: &str, metadata: &Metadata, has_time: bool) -> io::Result<bool> {
        let (key, published) = (identity(metadata), self.answered.0.load(Ordering::Acquire));
        let is_read = match self.files.get(&key) {
            Some(known) if known.read == Some(stamp(metadata)) && (known.is_complete || known.receipt > published) => {
                return Ok(false);
            }
            Some(known) => known.read == Some(stamp(metadata)),
            None if self.spool.tracker(path).is_some_and(|tracker| tracker.exists()) => return Ok(false),
            None => false,
        };
        if !is_read && (!has_time || self.outlet.stop.has_rung()) {
            self.is_busy = true;
            return Ok(false);
        }
        let file = File::open(to_path(path))?;
        let now = file.metadata()?;
        if identity(&now) != key {
            return Ok(false);
        }
        let mut known = self.files.remove(&key).unwrap_or_else(|| Cursor::default().into());
        known.cursor.path = path.to_owned();
        let outcome = match is_read && known.read == Some(stamp(&now)) {
            true => self.complete(file, &mut known),
            false => self.read(Some(&key), &file, &mut known.cursor).map(|is_whole| {
                (known.read, known.is_complete) = (is_whole.then(|| stamp(&now)), false);
                known.receipt = if is_whole { self.asked + 1 } else { 0 };
                false
            }),
        };
        self.files.insert(key, known);
        outcome
    }

    /// Sends the rest of a file, with marks under `key`. Tells whether that reached its end.
    fn read(&mut self, key: Option<&str>, file: &File, cursor: &mut Cursor) -> io::Result<bool> {
        let (length, mut takes_rest) = (file.metadata()?.len(), false);
        loop {
            match cursor.read(file, takes_rest)? {
                Reading::Lines(lines, _) => {
                    // A file that keeps growing does not hold up the others.
                    if !self.send(key, cursor, lines).map_err(io::Error::other)? || cursor.offset >= length {
                        return Ok(cursor.offset >= length);
                    }
                }
                Reading::End if cursor.offset >= length => return Ok(true),
                Reading::End if takes_rest || !is_finished(file)? => return Ok(false),
                Reading::End => takes_rest = true,
                Reading::Rewritten => {
                    log::warn(format!("`{}' was rewritten, and is read again from its start", cursor.path));
                    *cursor = Cursor::start(&cursor.path);
                    return self.read(key, file, cursor);
                }
            }
        }
    }

    fn ask_for_receipt(&mut self) {
        self.asked += 1;
        let (answered, number) = (Arc::clone(&self.answered), self.asked);
        let receipt = move || {
            answered.0.fetch_max(number, Ordering::Release);
            answered.1.ring();
        };
        self.batch.receipt = Some((Stage::Published, Box::new(receipt)));
    }

    /// Tells whether to go on.
    fn send(&mut self, key: Option<&str>, cursor: &Cursor, lines: Vec<u8>) -> Result<bool> {
        self.is_busy = true;
        self.batch.events.push(Events::lines(self.spool.headers(&cursor.path), self.spool.decoding.apply(lines)));
        key.map_or(Ok(()), |key| self.batch.mark(key, cursor))?;
        if self.batch.events.len() < 100
            && self.batch.events.iter().map(|events| events.bytes().len()).sum::<usize>() < BATCH_BYTES
        {
            return Ok(true);
        }
        self.outlet.send(std::mem::take(&mut self.batch)).map(|()| !self.outlet.stop.has_rung())
    }

    fn complete(&mut self, file: File, known: &mut Spooled) -> io::Result<bool> {
        if !is_finished(&file)? {
            self.is_busy |= age(&file.metadata()?) < QUIET;
            return Ok(false);
        }
        self.spool.mark_complete(&known.cursor.path)?;
        known.is_complete = self.spool.policy == Policy::Track;
        if !known.is_complete && !is_finished(&file).unwrap_or(true) {
            self.reopened.push((file, known.cursor.clone()));
        }
        Ok(!known.is_complete)
    }

    /// Drops the positions of files that have left, once a power cut can no longer bring them back.
    fn forget(&mut self, gone: Vec<(String, String)>) {
        let folders = gone.iter().filter_map(|(_, path)| to_path(path).parent().map(PathBuf::from));
        if let Err(error) = skep_warehouse::sync_all(folders) {
            log::warn(error);
        }
        for (identity, _) in gone {
            self.files.remove(&identity);
            self.batch.forget(&identity);
        }
    }

    /// Publishes what has been read, so that those files can be marked before the agent ends.
    fn finish(mut self) -> Result<()> {
        if self.files.values().any(|file| file.read.is_some() && !file.is_complete) {
            self.outlet.send_and_wait(Batch::default(), Stage::Flushed)?;
            self.look(Duration::ZERO)?;
        }
        Ok(())
    }
}
