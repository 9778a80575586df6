//! The scans that clients have open. They belong to a user and not to a connection, which over HTTP lasts for one call.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use skep_core::{Error, Result, lock};

use crate::cell::Cell;
use crate::protocol::{Exception, Faults, TCell, TColumn, TRow};
use crate::scan::{Rows, until};

/// Of one user. Opening another closes the one that has waited longest.
const MOST_SCANNERS: usize = 1024;
const LEASE: Duration = Duration::from_secs(600);
/// An answer cannot be cut short instead, as some clients take fewer rows than they asked for as the end.
const LARGEST_ANSWER: usize = 256 << 20;
/// What a cell costs besides its bytes.
const CELL_OVERHEAD: usize = 64;

/// How rows become results.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// A row with more makes several results.
    pub most_cells: Option<usize>,
    pub is_sorted: bool,
}

impl Layout {
    fn result(self, key: &[u8], cells: &[Cell]) -> TRow {
        let pairs =
            cells.iter().map(|cell| (cell.column_text(), TCell { value: cell.value.to_vec(), time: cell.time }));
        match self.is_sorted {
            true => {
                let sorted = Some(pairs.map(|(name, cell)| TColumn { name, cell }).collect());
                TRow { key: key.to_vec(), columns: None, sorted }
            }
            false => TRow { key: key.to_vec(), columns: Some(pairs.collect()), sorted: None },
        }
    }

    /// At least `count` results, unless the rows end.
    pub fn fetch(self, rows: &mut dyn Rows, count: usize) -> Result<Vec<TRow>> {
        let (mut results, mut size) = (Vec::new(), 0);
        rows.visit(&mut |key, cells| {
            size +=
                cells.iter().map(|it| key.len() + it.qualifier.len() + it.value.len() + CELL_OVERHEAD).sum::<usize>();
            if size > LARGEST_ANSWER {
                return Err(
                    Error::execution("the answer would be larger than 256 MB").with_hint("ask for less at once")
                );
            }
            results.extend(cells.chunks(self.most_cells.unwrap_or(usize::MAX)).map(|some| self.result(key, some)));
            until(results.len() >= count)
        })?;
        Ok(results)
    }
}

struct Scanner {
    /// Gone once they have ended. A failure lasts, or the scan would go on with rows missing.
    rows: Result<Option<Box<dyn Rows>>>,
    layout: Layout,
    ready: VecDeque<TRow>,
}

/// Each scanner, and when it was last used.
type Open = HashMap<i32, (Instant, Arc<Mutex<Scanner>>)>;

#[derive(Default)]
pub struct Scanners {
    by_user: Mutex<HashMap<String, Open>>,
    last_id: std::sync::atomic::AtomicI32,
}

fn invalid() -> Faults {
    Faults { argument: Some(Exception { message: "scanner ID is invalid".to_owned() }), ..Faults::default() }
}

impl Scanners {
    pub fn open(&self, user: &str, rows: Box<dyn Rows>, layout: Layout) -> i32 {
        let (id, mut all) = (self.last_id.fetch_add(1, std::sync::atomic::Ordering::Relaxed), lock(&self.by_user));
        let own = all.entry(user.to_owned()).or_default();
        if own.len() >= MOST_SCANNERS
            && let Some(oldest) = own.iter().min_by_key(|(_, (used, _))| *used).map(|(id, _)| *id)
        {
            own.remove(&oldest);
        }
        let scanner = Scanner { rows: Ok(Some(rows)), layout, ready: VecDeque::new() };
        own.insert(id, (Instant::now(), Arc::new(Mutex::new(scanner))));
        id
    }

    pub fn next(&self, user: &str, id: i32, count: usize) -> Result<Vec<TRow>, Faults> {
        let renew = |(used, scanner): &mut (Instant, Arc<_>)| {
            *used = Instant::now();
            Arc::clone(scanner)
        };
        let found =
            lock(&self.by_user).get_mut(user).and_then(|own| own.get_mut(&id)).map(renew).ok_or_else(invalid)?;
        let Scanner { rows, layout, ready } = &mut *lock(&found);
        if let Some(mut open) = rows.as_mut().map_err(|error| error.clone())?.take_if(|_| ready.len() < count) {
            ready
                .extend(layout.fetch(&mut *open, count - ready.len()).inspect_err(|error| *rows = Err(error.clone()))?);
            *rows = Ok((ready.len() >= count).then_some(open));
        }
        Ok(ready.drain(..count.min(ready.len())).collect())
    }

    pub fn close(&self, user: &str, id: i32) -> Result<(), Faults> {
        lock(&self.by_user).get_mut(user).and_then(|own| own.remove(&id)).map(drop).ok_or_else(invalid)
    }

    pub fn expire(&self) {
        let is_alive = |(used, scanner): &(Instant, Arc<_>)| used.elapsed() < LEASE || Arc::strong_count(scanner) > 1;
        lock(&self.by_user).values_mut().for_each(|own| own.retain(|_, scanner| is_alive(scanner)));
    }
}
