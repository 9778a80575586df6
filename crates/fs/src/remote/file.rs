//! Reads a remote file in chunks. While a reader goes forward, the chunks ahead of it are fetched several at a time.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use skep_core::{Result, lock};

use super::{Pending, Ranges, Remote};
use crate::input::cut_short;
use crate::{Entry, Location};

/// A request costs about as much as this many bytes.
const LEAST_CHUNK: u64 = 256 << 10;
const LARGEST_CHUNK: u64 = 4 << 20;
/// The most that is fetched ahead of one run of reads.
const FURTHEST_AHEAD: u64 = 3 * LARGEST_CHUNK;
/// A columnar file is read in one place for each stream of each column, of which so many are followed.
const MOST_RUNS: usize = 64;
/// The waits before a failed request is sent again. The libraries have already tried again where they can.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(300), Duration::from_secs(2)];

type Moved = dyn Fn() -> Result<Option<Location>> + Send + Sync;

pub struct RemoteFile {
    origin: Arc<Origin>,
    /// The latest first.
    runs: Mutex<VecDeque<Run>>,
}

struct Origin {
    store: Arc<dyn Remote>,
    listed: Entry,
    moved: Box<Moved>,
    /// Where it is, and what reads it once it is open.
    place: Mutex<(Location, Option<Arc<Ranges>>)>,
}

/// Chunks that follow each other.
struct Run {
    /// Where the first read was.
    origin: u64,
    /// The chunks that have arrived, each with its start. The one before the current one stays, as readers step back a little.
    arrived: VecDeque<(u64, Bytes)>,
    coming: VecDeque<(u64, Pending<Bytes>)>,
    /// What those two hold.
    covered: Range<u64>,
}

impl Origin {
    fn try_fetch(&self, range: Range<u64>) -> io::Result<Bytes> {
        let ranges = match &mut *lock(&self.place) {
            (_, Some(ranges)) => Arc::clone(ranges),
            (at, ranges) => Arc::clone(ranges.insert(self.store.open(&self.listed, at)?)),
        };
        let bytes = ranges(range.clone())?;
        if bytes.len() as u64 == range.end - range.start { Ok(bytes) } else { Err(cut_short()) }
    }

    fn fetch(&self, range: Range<u64>) -> io::Result<Bytes> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let tried = lock(&self.place).0.clone();
            let error = match self.try_fetch(range.clone()) {
                Ok(bytes) => return Ok(bytes),
                Err(error) => error,
            };
            let place = match error.kind() {
                io::ErrorKind::NotFound => {
                    let replaced =
                        || io::Error::other("another program removed or replaced the file during the statement");
                    (self.moved)().map_err(io::Error::other)?.filter(|place| *place != tried).ok_or_else(replaced)?
                }
                io::ErrorKind::PermissionDenied => return Err(error),
                _ => pauses.next().map(std::thread::sleep).map(|()| tried).ok_or(error)?,
            };
            *lock(&self.place) = (place, None);
        }
    }
}

impl Run {
    /// Asks for chunks until `end` is covered.
    fn extend(&mut self, end: u64, origin: &Arc<Origin>) {
        while self.covered.end < end.min(origin.listed.size) {
            let (start, origin) = (self.covered.end, Arc::clone(origin));
            let usual = (start - self.origin).clamp(LEAST_CHUNK, LARGEST_CHUNK);
            let end = origin.listed.size.min(start + (end - start).clamp(usual, LARGEST_CHUNK));
            self.coming.push_back((start, Pending::start(move || origin.fetch(start..end))));
            self.covered.end = end;
        }
    }

    /// What one chunk has of `wanted`, from its start on.
    fn read(&mut self, wanted: Range<u64>, origin: &Arc<Origin>) -> io::Result<Bytes> {
        // The further it has come, the likelier it is to go on.
        let guess = wanted.end + (wanted.start.saturating_sub(self.origin) / 2);
        self.extend(guess.min(wanted.start + FURTHEST_AHEAD), origin);
        loop {
            let holds = |(start, bytes): &&(u64, Bytes)| (*start..start + bytes.len() as u64).contains(&wanted.start);
            if let Some((start, bytes)) = self.arrived.iter().find(holds) {
                return Ok(bytes.slice((wanted.start - start) as usize..bytes.len().min((wanted.end - start) as usize)));
            }
            let (start, chunk) = self.coming.pop_front().ok_or_else(cut_short)?;
            self.arrived.push_back((start, chunk.wait()?));
            self.arrived.drain(..self.arrived.len().saturating_sub(2));
            self.covered.start = self.arrived[0].0;
        }
    }
}

impl RemoteFile {
    pub fn new(store: Arc<dyn Remote>, listed: Entry, moved: Box<Moved>) -> Self {
        let place = Mutex::new((listed.location.clone(), None));
        Self { origin: Arc::new(Origin { store, listed, moved, place }), runs: Mutex::default() }
    }

    /// Hands `range` to `take`, a part at a time.
    pub fn read(&self, mut range: Range<u64>, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let mut runs = lock(&self.runs);
        let reaches = |run: &Run| (run.covered.start..=run.covered.end).contains(&range.start);
        let mut run = runs.iter().position(reaches).and_then(|at| runs.remove(at)).unwrap_or_else(|| {
            // A file's last bytes are its footer's, and the rest of that is wanted next.
            let start = range.start.min(self.origin.listed.size.saturating_sub(LEAST_CHUNK));
            Run { origin: start, arrived: VecDeque::new(), coming: VecDeque::new(), covered: start..start }
        });
        while !range.is_empty() {
            let bytes = run.read(range.clone(), &self.origin)?;
            take(&bytes)?;
            range.start += bytes.len() as u64;
        }
        runs.push_front(run);
        let mut held = 0;
        runs.retain(|run| {
            held += (run.covered.end - run.covered.start).max(LEAST_CHUNK);
            held <= MOST_RUNS as u64 * LEAST_CHUNK + 4 * FURTHEST_AHEAD
        });
        Ok(())
    }
}

impl std::fmt::Debug for RemoteFile {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.origin.listed.location)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::*;
    use crate::remote::{Upload, identity};

    /// One file, which is at `/moved` after so many requests. Every seventh request fails.
    struct Flaky(Bytes, Arc<AtomicU64>, u64);

    impl Remote for Flaky {
        fn open(&self, _: &Entry, at: &Location) -> io::Result<Arc<Ranges>> {
            let (bytes, asked, moves, is_moved) = (self.0.clone(), Arc::clone(&self.1), self.2, at.name() == "moved");
            Ok(Arc::new(move |range| match asked.fetch_add(1, Relaxed) {
                count if count >= moves && !is_moved => Err(io::ErrorKind::NotFound.into()),
                count if count % 7 == 6 => Err(io::ErrorKind::ConnectionReset.into()),
                _ => Ok(bytes.slice(range.start as usize..range.end as usize)),
            }))
        }

        fn entry(&self, _: &Location) -> io::Result<Option<Entry>> {
            unreachable!()
        }
        fn list(&self, _: &Location) -> io::Result<Vec<Entry>> {
            unreachable!()
        }
        fn create(&self, _: &Location) -> io::Result<Box<dyn Upload>> {
            unreachable!()
        }
        fn make_folder(&self, _: &Location) -> io::Result<()> {
            unreachable!()
        }
        fn rename(&self, _: &Location, _: &Location, _: u64) -> io::Result<()> {
            unreachable!()
        }
        fn remove(&self, _: &Location) -> io::Result<()> {
            unreachable!()
        }
        fn keep_if_empty(&self, _: &Location, _: bool) -> io::Result<()> {
            unreachable!()
        }
    }

    #[test]
    fn any_ranges_are_the_files_through_failures_and_a_move() {
        let mut random = fastrand::Rng::with_seed(12);
        let mut bytes = vec![0; 40 << 20];
        random.fill(&mut bytes);
        let bytes = Bytes::from(bytes);
        for round in 0..12 {
            let (size, location) = (random.u64(1..bytes.len() as u64) >> round, Location::stored("/file").unwrap());
            let (id, asked) = (identity(&location, ()), Arc::new(AtomicU64::new(0)));
            let listed = Entry { location, is_folder: false, size, modified: 0, mode: 0, id, ownership: None };
            let store = Arc::new(Flaky(bytes.clone(), Arc::clone(&asked), random.u64(..20)));
            let file = RemoteFile::new(store, listed, Box::new(|| Location::stored("/moved").map(Some)));
            let mut at = 0;
            for _ in 0..60 {
                let start = if random.u8(..4) == 0 { random.u64(..=size) } else { at - random.u64(..=at.min(99)) };
                at = size.min(start + (random.u64(..20 << 20) >> random.u32(..20)));
                let mut read = Vec::new();
                file.read(start..at, |part| io::Write::write_all(&mut read, part)).unwrap();
                assert!(read == bytes[start as usize..at as usize]);
            }
            assert!(size > LEAST_CHUNK || asked.load(Relaxed) <= 2);
        }
    }
}
