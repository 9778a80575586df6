//! Finishing within `skep.memory.limit`. Each operator that holds rows reports how much, and is told when it must move
//! them to the disk.

pub mod allocator;
mod file;
mod pool;
mod scatter;
mod size;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use datafusion::common::DataFusionError;
pub use file::{Segment, SpillFile};
pub use pool::Pool;
pub use scatter::{DEEPEST_LEVEL, Scatter};
pub use size::{compact, compact_column, size};
use skep_core::Settings;
use skep_core::settings::MEMORY_LIMIT;

/// Less than this is not worth a write.
const SMALLEST_SPILL: usize = 256 << 10;

/// What the operators of one statement may hold together.
#[derive(Debug)]
pub struct Budget {
    pub limit: usize,
    folder: PathBuf,
    held: AtomicUsize,
    /// How many hold anything.
    holders: AtomicUsize,
}

/// The machine's memory, or less if a control group of this process says so.
fn available() -> usize {
    let own = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let groups = own.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", path] => Some((PathBuf::from(format!("/sys/fs/cgroup{path}")), "memory.max")),
        [_, "memory", path] => Some((PathBuf::from(format!("/sys/fs/cgroup/memory{path}")), "memory.limit_in_bytes")),
        _ => None,
    });
    let files = groups.flat_map(|(group, file)| Vec::from_iter(group.ancestors().map(|folder| folder.join(file))));
    let machine = rustix::system::sysinfo();
    let limits = files.filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok());
    limits.fold(machine.totalram as usize * machine.mem_unit as usize, usize::min)
}

pub fn memory_limit(settings: &Settings) -> usize {
    Some(settings.size(&MEMORY_LIMIT)).filter(|limit| *limit > 0).unwrap_or_else(|| available() / 3 * 2)
}

impl Budget {
    pub fn new(settings: &Settings, folder: PathBuf) -> Arc<Self> {
        let limit = memory_limit(settings);
        allocator::suit(limit);
        Arc::new(Self { limit, folder, held: AtomicUsize::new(0), holders: AtomicUsize::new(0) })
    }

    /// The rest of the limit is for rows in flight, and for the copies that growing and spilling make.
    pub fn room(&self) -> usize {
        self.limit / 2
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share { budget: Arc::clone(self), held: 0 }
    }

    pub fn exceeded(&self, what: &str) -> DataFusionError {
        let cause = format!("{what} does not fit in the memory limit of {} MB", self.limit >> 20);
        skep_functions::engine_error(
            skep_core::Error::execution(cause).with_hint(format!("raise `{}`", MEMORY_LIMIT.name)),
        )
    }
}

/// One task's part of a budget, which it gives back when dropped.
pub struct Share {
    pub budget: Arc<Budget>,
    held: usize,
}

impl Share {
    pub fn held(&self) -> usize {
        self.held
    }

    pub fn set(&mut self, bytes: usize) {
        let before = std::mem::replace(&mut self.held, bytes);
        self.budget.held.fetch_add(bytes.wrapping_sub(before), Relaxed);
        self.budget.holders.fetch_add(usize::from(bytes > 0).wrapping_sub(usize::from(before > 0)), Relaxed);
        let step = (self.budget.limit / 32).clamp(4 << 20, 64 << 20);
        if bytes / step != before / step {
            allocator::adapt(self.budget.held.load(Relaxed), self.budget.limit);
        }
    }

    /// Whether the statement holds too much, and this task enough of that to make a difference.
    pub fn must_spill(&self) -> bool {
        let (room, holders) = (self.budget.room(), self.budget.holders.load(Relaxed).max(1));
        self.budget.held.load(Relaxed) > room && self.held >= SMALLEST_SPILL.max(room / (2 * holders))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}

#[cfg(test)]
impl Budget {
    pub fn of(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, folder: std::env::temp_dir(), held: AtomicUsize::new(0), holders: AtomicUsize::new(0) })
    }
}
