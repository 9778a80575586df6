//! One look after another at the logs: which are new, which have been rotated or truncated, and what has been added.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, UNIX_EPOCH};

use skep_core::{IoContext, Result};

use super::Taildir;
use super::position_file::{self, Position};
use super::rotation::Found;
use crate::channel::{Batch, Outlet, Stage};
use crate::event::Events;
use crate::log;
use crate::source::cursor::{Cursor, Reading, Stamp, age, is_finished, stamp};
use crate::source::text;

/// How long a copy of a log waits for the log to be truncated.
const COPY_PATIENCE: Duration = Duration::from_secs(10);

/// Its cursor's path is the last name under which it matched.
struct Log {
    cursor: Cursor,
    group: usize,
    /// Kept open while it is active, so that it can be finished even if it is removed.
    file: Option<File>,
    /// The file as it was when there was nothing more to read.
    read: Option<Stamp>,
    /// A file that is renamed during a look can be missed by that one.
    was_missed: bool,
}

impl From<Cursor> for Log {
    fn from(cursor: Cursor) -> Self {
        Self { cursor, group: 0, file: None, read: None, was_missed: false }
    }
}

impl Log {
    /// Its file, if that may have changed.
    fn if_changed(&mut self, found: &Found) -> io::Result<Option<&File>> {
        if self.read == Some(stamp(&found.metadata)) {
            return Ok(None);
        } else if self.file.is_none() {
            self.file = found.open()?;
        }
        Ok(self.file.as_ref())
    }
}

fn inode(identity: &str) -> u64 {
    identity.split('@').next().and_then(|inode| inode.parse().ok()).unwrap_or_default()
}

pub struct Tailer {
    pub(super) settings: Taildir,
    pub outlet: Outlet,
    /// By identity.
    logs: HashMap<String, Log>,
    /// For each group, when it was first followed, in milliseconds. What was rotated before then is not wanted.
    followed_since: Vec<Option<u64>>,
    /// Flume's positions, for the groups that are new.
    inherited: Vec<Position>,
    pub is_busy: bool,
}

impl Tailer {
    pub(super) fn new(mut settings: Taildir, outlet: Outlet) -> Result<Self> {
        // A group's mark is named by its path, and has its time in place of an offset.
        let (groups, logs): (HashMap<_, _>, _) =
            outlet.marks::<Cursor>()?.into_iter().partition(|(name, _)| name.starts_with('/'));
        let followed_since: Vec<_> =
            settings.groups.iter().map(|group| groups.get(&group.path).map(|mark| mark.offset)).collect();
        let inherited =
            if followed_since.contains(&None) { position_file::read(&settings.position_file)? } else { Vec::new() };
        // That is how Flume is told to start over. But the file is often in /tmp, where it goes unasked.
        if !logs.is_empty() && !skep_core::strings::to_path(&settings.position_file).exists() {
            log::warn(format!(
                "`{}' is gone, but no line is read twice; to start over, name another positionFile",
                settings.position_file
            ));
        }
        // The marks of logs that the configuration no longer names are kept, in case it does again.
        let logs =
            logs.into_iter().filter(|(_, cursor)| settings.groups.iter_mut().any(|group| group.matches(&cursor.path)));
        let logs = logs.map(|(identity, cursor)| (identity, cursor.into())).collect();
        Ok(Self { settings, outlet, logs, followed_since, inherited, is_busy: false })
    }

    pub fn log_count(&self) -> usize {
        self.logs.len()
    }

    /// Oldest first. Tells also whether every folder could be read.
    fn find(&mut self) -> (Vec<Found>, bool) {
        let inodes: HashSet<_> = self.logs.keys().map(|identity| inode(identity)).collect();
        let (mut found, mut is_whole, mut seen) = (Vec::new(), true, HashSet::new());
        for (index, group) in self.settings.groups.iter_mut().enumerate() {
            match group.find(index, |inode| inodes.contains(&inode)) {
                Ok(files) => found.extend(files),
                Err(error) => {
                    log::warn(error);
                    is_whole = false;
                }
            }
        }
        // A file that several groups find belongs to the first that it matches.
        found.sort_by_key(|file| (file.metadata.modified().ok(), !file.candidate.matches));
        found.retain(|file| seen.insert(file.identity.clone()));
        (found, is_whole)
    }

    pub fn look(&mut self) -> Result<()> {
        // The cursors that truncated logs had, which their copies inherit in the same batch.
        let (mut orphans, mut batch, started) = (Vec::new(), Batch::default(), skep_core::now() as u64);
        let (found, is_whole, copies) = loop {
            let (found, is_whole) = self.find();
            // In this order: a copy that no longer looks like one is then sure to meet its orphan.
            let new = found.iter().filter(|file| !self.logs.contains_key(&file.identity) && self.is_wanted(file));
            let copies: HashSet<_> = new.filter(|file| file.is_copy()).map(|file| file.identity.clone()).collect();
            let known = orphans.len();
            for file in &found {
                if let Some(log) = self.logs.get_mut(&file.identity)
                    && let cursor = log.cursor.clone()
                    && matches!(
                        log.if_changed(file).map(|file| file.map(|file| cursor.fits(file))),
                        Ok(Some(Ok(false)))
                    )
                {
                    log.cursor = Cursor::start(&cursor.path);
                    batch.mark(&file.identity, &log.cursor)?;
                    orphans.push(cursor);
                }
            }
            if orphans.len() == known {
                break (found, is_whole, copies);
            }
        };
        for file in &found {
            if !self.logs.contains_key(&file.identity) {
                match self.first_cursor(file, copies.contains(&file.identity), &orphans).naming(&file.candidate.path) {
                    Ok(None) => {}
                    Ok(Some(cursor)) => {
                        batch.mark(&file.identity, &cursor)?;
                        self.logs.insert(file.identity.clone(), cursor.into());
                    }
                    Err(error) => log::warn(error),
                }
            }
        }
        for (group, since) in
            self.settings.groups.iter().zip(&mut self.followed_since).filter(|(_, since)| since.is_none())
        {
            let mut mark = Cursor::default();
            mark.offset = *since.insert(started);
            batch.mark(&group.path, &mark)?;
        }
        if !batch.marks.is_empty() {
            self.outlet.send_and_wait(batch, Stage::Durable)?;
        }
        self.read_all(&found, is_whole)
    }

    /// A rotated file that does not match is wanted if it has been the log since its group was first followed.
    fn is_wanted(&self, file: &Found) -> bool {
        let since = self.followed_since[file.group].map(|since| UNIX_EPOCH + Duration::from_millis(since));
        file.candidate.matches
            || (file.candidate.original.is_some() && since.is_some() && file.metadata.modified().ok() >= since)
    }

    /// Where to start in a file that is new, if it is to be read.
    fn first_cursor(&self, found: &Found, is_copy: bool, orphans: &[Cursor]) -> io::Result<Option<Cursor>> {
        let (candidate, is_first_look) = (&found.candidate, self.followed_since[found.group].is_none());
        let inherited = self.inherited.iter().filter(|_| is_first_look).find(|position| {
            position.inode == found.metadata.ino()
                && [Some(&candidate.path), candidate.original.as_ref()].contains(&Some(&position.file))
        });
        if !self.is_wanted(found) && inherited.is_none() && orphans.is_empty() {
            return Ok(None);
        }
        let Some(file) = found.open()? else { return Ok(None) };
        let path = candidate.original.as_ref().filter(|_| !candidate.matches).unwrap_or(&candidate.path);
        for orphan in orphans {
            if let Some(cursor) = orphan.in_copy(&file)? {
                return Ok(Some(cursor));
            }
        }
        let offset = match inherited {
            Some(position) => position.pos,
            None if !self.is_wanted(found) => return Ok(None),
            None if is_first_look && self.settings.skips_to_end => found.metadata.len(),
            None if is_copy && age(&found.metadata) < COPY_PATIENCE => return Ok(None),
            // Its lines come from the log itself.
            None if is_copy && !candidate.matches => found.metadata.len(),
            None => 0,
        };
        Cursor::at(path, &file, offset).map(Some)
    }

    fn read_all(&mut self, found: &[Found], is_whole: bool) -> Result<()> {
        let (mut logs, mut batch) = (std::mem::take(&mut self.logs), Batch::default());
        let seen: HashSet<_> = found.iter().map(|file| &file.identity).collect();
        // Those that were removed or moved away are the oldest.
        logs.retain(|identity, log| {
            let is_missed = !seen.contains(identity);
            let is_done = is_missed && self.read(identity, log, true).unwrap_or(true);
            let is_gone = std::mem::replace(&mut log.was_missed, is_missed) && is_done && is_whole;
            is_gone.then(|| batch.forget(identity)).is_none()
        });
        for file in found {
            let Some(log) = logs.get_mut(&file.identity) else { continue };
            log.group = file.group;
            if file.candidate.matches {
                log.cursor.path.clone_from(&file.candidate.path);
            }
            let is_rotated = !file.candidate.matches;
            let is_changed = log.if_changed(file).map(|file| file.is_some());
            match is_changed
                .and_then(|is_changed| Ok(is_changed && self.read(&file.identity, log, is_rotated)?))
                .naming(&file.candidate.path)
            {
                Ok(true) => log.read = Some(stamp(&file.metadata)),
                Ok(false) => {}
                Err(error) => log::warn(error),
            }
            if age(&file.metadata) > self.settings.idle_timeout {
                log.file = None;
            }
        }
        self.logs = logs;
        self.outlet.send(batch)
    }

    /// Sends a log's new lines, and tells whether that was all. Nobody will end the last line of a log that
    /// `is_rotated` and closed, so it is sent as it is.
    fn read(&mut self, identity: &str, log: &mut Log, is_rotated: bool) -> io::Result<bool> {
        let Some(file) = &log.file else { return Ok(true) };
        let (takes_rest, length) = (is_rotated && is_finished(file)?, file.metadata()?.len());
        while !self.outlet.stop.has_rung() {
            let (lines, start) = match log.cursor.read(file, takes_rest)? {
                Reading::Lines(lines, start) => (lines, start),
                Reading::End => return Ok(takes_rest || !is_rotated),
                Reading::Rewritten => return Ok(takes_rest && file.metadata()?.nlink() == 0),
            };
            let mut batch = Batch::of(self.events(log, lines, start));
            batch.mark(identity, &log.cursor).and_then(|()| self.outlet.send(batch)).map_err(io::Error::other)?;
            self.is_busy = true;
            // A log that keeps growing does not hold up the others.
            if log.cursor.offset > length {
                break;
            }
        }
        Ok(false)
    }

    fn events(&self, log: &Log, lines: Vec<u8>, mut start: u64) -> Vec<Events> {
        let mut headers = self.settings.groups[log.group].headers.clone();
        headers.extend(self.settings.path_header.clone().map(|name| (name, log.cursor.path.clone())));
        if !self.settings.has_offset_header {
            return vec![Events::lines(headers, text::without_returns(lines))];
        }
        let numbered = |line: &[u8]| {
            headers.insert("byteoffset".to_owned(), start.to_string());
            start += line.len() as u64;
            Events::lines(headers.clone(), text::without_returns(line.to_vec()))
        };
        lines.split_inclusive(|byte| *byte == b'\n').map(numbered).collect()
    }

    /// It is never ahead of the checkpoint, so Flume would lose nothing by it.
    pub fn save_position_file(&mut self) -> Result<()> {
        self.outlet.send_and_wait(Batch::default(), Stage::Durable)?;
        let position = |(identity, log): (&String, &Log)| Position {
            inode: inode(identity),
            pos: log.cursor.offset,
            file: log.cursor.path.clone(),
        };
        let Taildir { position_file, groups, .. } = &mut self.settings;
        let is_own = |path: &str| groups.iter_mut().any(|group| group.matches(path));
        position_file::write(position_file, self.logs.iter().map(position).collect(), is_own).unwrap_or_else(log::warn);
        Ok(())
    }
}
