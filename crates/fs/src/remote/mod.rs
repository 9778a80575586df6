//! Stores on other machines. Their libraries are asynchronous, and their callers are not: each call here blocks its own
//! thread, while a few others serve the sockets.

mod file;
mod hdfs;
mod s3;

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, mpsc};

use bytes::Bytes;
pub(crate) use file::RemoteFile;
use skep_core::settings::REMOTE;
use skep_core::{Error, Result, Settings, lock};
use tokio::runtime::{Builder, Runtime};

use crate::{Entry, FileId, Location, Store};

/// How many requests wait for an answer at once.
const WIDTH: usize = 32;

pub trait Remote: Send + Sync {
    fn entry(&self, location: &Location) -> io::Result<Option<Entry>>;

    /// In any order. A folder that does not exist is empty.
    fn list(&self, folder: &Location) -> io::Result<Vec<Entry>>;

    /// What reads the `listed` file, which is now `at` this place. It fails with `NotFound`, here or later, if that file is
    /// not there.
    fn open(&self, listed: &Entry, at: &Location) -> io::Result<Arc<Ranges>>;

    /// The file is whole and durable once the upload has finished.
    fn create(&self, file: &Location) -> io::Result<Box<dyn Upload>>;

    /// With any parents that it lacks.
    fn make_folder(&self, folder: &Location) -> io::Result<()>;

    /// In a bucket this moves one file, by copying it and then deleting it.
    fn rename(&self, from: &Location, to: &Location, size: u64) -> io::Result<()>;

    /// Removes a file or a whole folder, if it is there.
    fn remove(&self, location: &Location) -> io::Result<()>;

    /// Makes a folder that holds nothing exist or not. One that holds something exists in any case.
    fn keep_if_empty(&self, folder: &Location, exists: bool) -> io::Result<()>;

    /// A bucket has no attributes, and Hadoop ignores them there too.
    fn set(&self, _: &Location, _: Attribute) -> io::Result<()> {
        Ok(())
    }
}

pub type Ranges = dyn Fn(Range<u64>) -> io::Result<Bytes> + Send + Sync;

pub trait Upload: Send {
    fn write(&mut self, bytes: Bytes) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<()>;
}

#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    Mode(u32),
    Owner(&'a str),
    Group(&'a str),
    Replication(u16),
    /// Milliseconds since 1970.
    Modified(i64),
}

/// The stores that have been reached with the settings in force.
#[derive(Default)]
pub(crate) struct Remotes(Mutex<(Settings, Reached)>);

type Reached = HashMap<Store, Arc<dyn Remote>>;

impl Remotes {
    pub fn configure(&self, settings: &Settings) {
        let (settings, mut state) =
            (settings.only(&[REMOTE.name, "skep.fs.", "fs.", "dfs.", "ipc.", "hadoop."]), lock(&self.0));
        if state.0 != settings {
            *state = (settings, HashMap::new());
        }
    }

    pub fn usual(&self) -> Store {
        Store::usual(&lock(&self.0).0).unwrap_or(Store::Warehouse)
    }

    pub fn require_consent(&self, location: &Location) -> Result<()> {
        let refusal = || Error::execution(format!("`{location}' is on another machine"));
        let hint = format!("set {}=true to let skep use it", REMOTE.name);
        lock(&self.0).0.flag(&REMOTE).then_some(()).ok_or_else(|| refusal().with_hint(hint))
    }

    pub fn connect(&self, store: Store, address: &str) -> Result<Arc<dyn Remote>> {
        if !store.is_bucket() {
            self.require_consent(&Location::root(store))?;
        }
        let (settings, known) = &mut *lock(&self.0);
        if let Some(remote) = known.get(&store) {
            return Ok(Arc::clone(remote));
        }
        let remote = match store.is_bucket() {
            true => s3::Bucket::connect(address, settings).map(|it| Arc::new(it) as Arc<dyn Remote>),
            false => hdfs::Hdfs::connect(address, settings).map(|it| Arc::new(it) as _),
        };
        Ok(Arc::clone(known.entry(store).or_insert(remote.map_err(|error| error.within(format!("`{address}'")))?)))
    }
}

static SOCKETS: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime =
        Builder::new_multi_thread().max_blocking_threads(4 * WIDTH).thread_name("remote").enable_all().build();
    runtime.expect("threads can be started")
});

/// The caller may itself be one of the engine's tasks, whose budget of polls must not stop this one.
fn wait<T>(work: impl Future<Output = T>) -> T {
    let _inside = SOCKETS.enter();
    futures::executor::block_on(tokio::task::unconstrained(work))
}

/// Work that goes on while its caller does something else.
pub struct Pending<T>(mpsc::Receiver<io::Result<T>>);

impl<T: Send + 'static> Pending<T> {
    pub fn start(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::sync_channel(1);
        SOCKETS.spawn_blocking(move || drop(sender.send(work())));
        Self(receiver)
    }

    pub fn wait(self) -> io::Result<T> {
        self.0.recv().map_err(io::Error::other)?
    }
}

/// Calls `ask` for many `subjects` at once. After a failure it starts no more, and waits for those that have started.
pub fn in_parallel<S: Sync, T: Send, E: Send>(
    subjects: &[S],
    ask: impl Fn(&S) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let (next, answers) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        while let at = next.fetch_add(1, Relaxed)
            && let Some(subject) = subjects.get(at)
        {
            let answer = ask(subject).inspect_err(|_| next.store(subjects.len(), Relaxed));
            lock(&answers).push((at, answer));
        }
    };
    std::thread::scope(|scope| {
        (1..subjects.len().min(WIDTH)).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    let mut answers = std::mem::take(&mut *lock(&answers));
    answers.sort_unstable_by_key(|(at, _)| *at);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

/// `version` is whatever the store changes when a file is replaced. Every process gets the same numbers.
fn identity(location: &Location, version: impl Hash) -> FileId {
    let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new();
    FileId { device: hasher.hash_one(location.to_string()), inode: hasher.hash_one(version) }
}

#[test]
fn answers_keep_their_order_and_a_failure_stops_the_rest() {
    let (numbers, asked) = (Vec::from_iter(0..100_000), AtomicUsize::new(0));
    assert_eq!(in_parallel(&numbers[..500], |number| Ok::<_, ()>(*number)).unwrap(), numbers[..500]);
    let fail = |number: &i32| Err::<(), _>((*number, asked.fetch_add(1, Relaxed)));
    assert_eq!(in_parallel(&numbers, fail).unwrap_err().0, 0);
    assert!(asked.into_inner() <= WIDTH);
}
