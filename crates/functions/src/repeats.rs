//! Dates, hosts and categories repeat from row to row. A function that is slow runs once for each distinct value, for as
//! long as that saves time.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use skep_core::Result;
use skep_keys::Keys;

use crate::kernel::Operand;

const FEWEST_ROWS: usize = 128;
/// About what it takes to find a value among the distinct ones, and to hand on its result.
const LOOKUP_NANOS: usize = 8;
/// For how many batches a choice stands before the function is timed again.
const TERM: u32 = 256;
const MOST_VALUES: usize = 1 << 14;
const MOST_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Repeats {
    /// What a row took when the function was last timed, or zero if its values did not repeat enough.
    nanos: AtomicU32,
    batches: AtomicU32,
    /// One for each thread that has used one.
    idle: Mutex<Vec<Memo>>,
}

struct Memo {
    values: Keys,
    results: Option<ArrayRef>,
    rows: usize,
}

impl Repeats {
    /// Gives what `run` would, which must depend on nothing but its operands.
    pub fn run(
        &self,
        operands: &mut [Operand],
        rows: usize,
        run: impl Fn(&[Operand], usize) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        let varying: Vec<_> = operands.iter().filter(|it| it.mask != 0).map(|it| it.array.clone()).collect();
        if rows < FEWEST_ROWS || !varying.iter().all(|column| skep_keys::can_hold(column.data_type())) {
            return run(operands, rows);
        }
        // The first batches are slowed by what the function prepares.
        if self.batches.fetch_add(1, Relaxed) % TERM == 3 {
            let (start, result) = (Instant::now(), run(operands, rows)?);
            let nanos = if result.data_type().is_nested() { 0 } else { start.elapsed().as_nanos() / rows as u128 };
            self.nanos.store(nanos as u32, Relaxed);
            return Ok(result);
        }
        let (nanos, cost) = (self.nanos.load(Relaxed) as usize, LOOKUP_NANOS * varying.len());
        if nanos <= cost {
            return run(operands, rows);
        }
        let idle = || skep_core::lock(&self.idle);
        let mut memo = idle().pop().unwrap_or_else(|| Memo { values: Keys::distinct(), results: None, rows: 0 });
        let (known, mut numbers) = (memo.values.len(), Vec::with_capacity(rows));
        memo.values.add(&varying, rows, &mut numbers)?;
        let new = memo.values.len() - known;
        let results = match memo.results {
            Some(results) if new == 0 => results,
            earlier => {
                let columns = memo.values.columns(known..known + new)?;
                operands
                    .iter_mut()
                    .filter(|it| it.mask != 0)
                    .zip(columns)
                    .for_each(|(operand, values)| operand.array = values);
                joined(earlier, run(operands, new)?)?
            }
        };
        let places = UInt32Array::from_iter_values(numbers.iter().map(|number| *number as u32));
        let taken = arrow::compute::take(&results, &places, None)?;
        let (rows, count) = (memo.rows + rows, memo.values.len());
        if count < MOST_VALUES && memo.values.size() + results.get_buffer_memory_size() < MOST_BYTES {
            idle().push(Memo { values: memo.values, results: Some(results), rows });
        } else if (rows - count) * nanos < (rows + 4 * count) * cost {
            self.nanos.store(0, Relaxed);
        }
        Ok(taken)
    }
}

/// Strings are kept in few buffers, since every batch of results names them all.
fn joined(earlier: Option<ArrayRef>, later: ArrayRef) -> Result<ArrayRef> {
    let all = earlier.map_or(Ok(later.clone()), |earlier| arrow::compute::concat(&[&earlier, &later]))?;
    let scattered = all.as_string_view_opt().filter(|texts| texts.data_buffers().len() > 8);
    Ok(scattered.map_or_else(|| all.clone(), |texts| std::sync::Arc::new(texts.gc())))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::sync::Arc;

    use arrow::array::StringViewArray;

    use super::*;

    #[test]
    fn a_slow_function_sees_each_value_once_and_gives_the_same() {
        let texts: ArrayRef = Arc::new(
            (0..500).map(|row| [Some("a"), None, Some("a value that is long")][row % 3]).collect::<StringViewArray>(),
        );
        let (repeats, seen) = (Repeats::default(), Cell::new(0));
        let slow = |operands: &[Operand], rows| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            seen.set(seen.get() + rows);
            Ok(operands[0].array.clone())
        };
        for _ in 0..9 {
            assert_eq!(
                &repeats.run(&mut [Operand { array: texts.clone(), mask: usize::MAX }], 500, slow).unwrap(),
                &texts
            );
        }
        assert_eq!(seen.get(), 4 * 500 + 3);
    }
}
