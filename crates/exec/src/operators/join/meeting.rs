//! One batch of the streamed side meets the held rows.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch, UInt32Array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use datafusion::common::{JoinSide, JoinType, Result, cast::as_boolean_array};
use datafusion::physical_plan::joins::utils::ColumnIndex;
use skep_functions::engine_error;
use skep_values::wide;

use super::index::NONE;
use super::{Held, Join};
use crate::operators::{BATCH_ROWS, evaluate};

/// Rows of the held side, or [`NONE`], and their partners in a batch of the other.
type Pairs = [Vec<u32>; 2];

/// The output for one batch, which may be far more than fits in memory.
pub struct Meeting {
    join: Arc<Join>,
    held: Arc<Held>,
    batch: RecordBatch,
    numbers: Vec<u32>,
    /// How many rows have met all their partners, and how many partners the next has met.
    met: (usize, usize),
    /// The rows before this one have had a partner, or are known to have none.
    settled: u32,
}

/// Leaves the pairs to `keep`, with no branch.
fn retain([held, streamed]: &mut Pairs, keep: impl Fn(usize, u32) -> bool) {
    let mut kept = 0;
    for at in 0..held.len() {
        let is_kept = keep(at, held[at]);
        (held[kept], streamed[kept]) = (held[at], streamed[at]);
        kept += usize::from(is_kept);
    }
    held.truncate(kept);
    streamed.truncate(kept);
}

impl Meeting {
    pub fn new(join: Arc<Join>, held: Arc<Held>, batch: RecordBatch) -> Result<Self> {
        let keys = evaluate(&join.keys[1], &batch)?;
        let mut numbers = held.index.find(&keys)?;
        // To `NOT IN`, a NULL may be any value.
        if let Some(nulls) = keys[0].nulls().filter(|_| join.is_not_in && held.rows > 0) {
            (!nulls.inner()).set_indices().for_each(|row| numbers[row] = 0);
        }
        Ok(Self { join, held, batch, numbers, met: (0, 0), settled: 0 })
    }

    /// The next pairs with equal keys. A row that has none is paired with [`NONE`] if it has no other to be paired with.
    fn candidates(&mut self) -> Pairs {
        let (index, needs_one) =
            (&self.held.index, matches!(self.join.kind, JoinType::RightSemi | JoinType::RightAnti));
        if index.is_unique() || (needs_one && self.join.filter.is_none()) {
            let mut held = std::mem::take(&mut self.numbers);
            if index.is_unique() {
                index.make_rows(&mut held);
            }
            self.met.0 = held.len();
            return [held, (0..self.met.0 as u32).collect()];
        }
        let ([mut held, mut streamed], (row, partners)) = (Pairs::default(), &mut self.met);
        while *row < self.numbers.len() && held.len() < BATCH_ROWS {
            let left = &index.rows(self.numbers[*row])[*partners..];
            let count = left.len().min(BATCH_ROWS - held.len());
            held.extend(left[..count].iter().copied());
            streamed.resize(held.len(), *row as u32);
            (*row, *partners) = if count == left.len() { (*row + 1, 0) } else { (*row, *partners + count) };
        }
        [held, streamed]
    }

    fn columns(&self, sources: &[ColumnIndex], schema: &SchemaRef, [held, streamed]: Pairs) -> Result<RecordBatch> {
        let rows = streamed.len();
        let is_whole =
            rows == self.batch.num_rows() && (0..).zip(&streamed).fold(0, |bits, (at, row)| bits | (at ^ row)) == 0;
        let has_gaps = self.join.kind == JoinType::Right && held.contains(&NONE);
        let nulls = has_gaps.then(|| NullBuffer::new(BooleanBuffer::collect_bool(rows, |at| held[at] != NONE)));
        let held =
            if has_gaps { held.into_iter().map(|row| if row == NONE { 0 } else { row }).collect() } else { held };
        let (held, streamed) = (UInt32Array::new(held.into(), nulls), UInt32Array::from(streamed));
        let column = |&ColumnIndex { index, side }: &ColumnIndex| match side {
            JoinSide::Left if self.held.rows == 0 => Ok(new_null_array(self.held.columns[index].data_type(), rows)),
            JoinSide::Left => take(&self.held.columns[index], &held, None),
            _ if is_whole => Ok(Arc::clone(self.batch.column(index))),
            _ => take(self.batch.column(index), &streamed, None),
        };
        crate::scan::batch(schema, sources.iter().map(column).collect::<Result<_, _>>()?, rows).map_err(engine_error)
    }

    /// From the pairs that meet the whole condition to those that the kind of join gives.
    fn settle(&mut self, [held, streamed]: Pairs) -> Pairs {
        let (kind, mut pairs) = (self.join.kind, Pairs::default());
        let mut push = |held, streamed| [0, 1].into_iter().for_each(|side| pairs[side].push([held, streamed][side]));
        for (held, row) in held.into_iter().zip(streamed).chain([(NONE, self.met.0 as u32)]) {
            if kind != JoinType::RightSemi {
                (self.settled..row).for_each(|alone| push(NONE, alone));
            }
            if held != NONE && (kind == JoinType::Right || (kind == JoinType::RightSemi && row >= self.settled)) {
                push(held, row);
            }
            self.settled = self.settled.max(row + u32::from(held != NONE));
        }
        pairs
    }

    fn step(&mut self) -> Result<RecordBatch> {
        let (join, mut pairs) = (Arc::clone(&self.join), self.candidates());
        match (&join.filter, join.kind) {
            (None, JoinType::Right) if self.held.index.is_unique() => {}
            (None, JoinType::Inner | JoinType::RightSemi) if wide::fold(&pairs[0], 0, u32::max) != NONE => {}
            (None, JoinType::Right) => pairs = self.settle(pairs),
            (None, kind) => retain(&mut pairs, |_, held| (held == NONE) == (kind == JoinType::RightAnti)),
            (Some(filter), kind) => {
                retain(&mut pairs, |_, held| held != NONE);
                if !pairs[0].is_empty() {
                    let tested = self.columns(filter.column_indices(), filter.schema(), pairs.clone())?;
                    let verdicts = evaluate([filter.expression()], &tested)?.remove(0);
                    let verdicts = as_boolean_array(&verdicts)?;
                    retain(&mut pairs, |at, _| verdicts.value(at) & verdicts.is_valid(at));
                }
                pairs = if kind == JoinType::Inner { pairs } else { self.settle(pairs) };
            }
        }
        self.columns(&join.output, join.properties.eq_properties.schema(), pairs)
    }
}

impl Iterator for Meeting {
    type Item = Result<RecordBatch>;

    /// A batch may be empty, so that a join that finds nothing for hours can still be stopped.
    fn next(&mut self) -> Option<Self::Item> {
        (self.met.0 < self.batch.num_rows()).then(|| self.step())
    }
}
