//! While a frame only grows, its distinct values are those that its partition has not had before. Finding those rows can be
//! done through the disk, where a set of the values would have to fit in memory.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanBufferBuilder, RecordBatch, UInt64Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::UInt64Type;
use datafusion::common::Result;
use skep_functions::engine_error;
use skep_keys::Keys;

use super::Stretch;
use crate::spill::{Budget, DEEPEST_LEVEL, Scatter, Segment};

/// Each batch has values, and the numbers of their rows.
type Batches<'b> = &'b mut dyn Iterator<Item = Result<RecordBatch>>;

struct Search<'s> {
    ends: &'s [usize],
    budget: &'s Arc<Budget>,
    firsts: BooleanBufferBuilder,
}

/// True for the rows that are the first of their partition with their value of an operand.
pub fn firsts(Stretch { operands, ends, .. }: &Stretch, operand: usize, budget: &Arc<Budget>) -> Result<BooleanBuffer> {
    let mut search = Search { ends, budget, firsts: BooleanBufferBuilder::new(operands.len()) };
    search.firsts.append_n(operands.len(), false);
    let mut done = 0;
    let mut read = || {
        let Some((rows, batch)) = (done < operands.len()).then(|| operands.read(done)).transpose()? else {
            return Ok(None);
        };
        done = rows.end;
        let numbers: ArrayRef = Arc::new(UInt64Array::from_iter_values(rows.map(|row| row as u64)));
        let columns = [("value", Arc::clone(batch.column(operand)), true), ("row", numbers, false)];
        Ok(Some(RecordBatch::try_from_iter_with_nullable(columns)?))
    };
    search.among(&mut std::iter::from_fn(|| read().transpose()), operands.bytes(), 0)?;
    Ok(search.firsts.finish())
}

impl Search<'_> {
    fn among(&mut self, batches: Batches, bytes: usize, level: u32) -> Result<()> {
        if bytes <= self.budget.room() / 8 || level == DEEPEST_LEVEL {
            return self.in_memory(batches);
        }
        let mut scatter = Scatter::new(self.budget, level);
        for batch in batches {
            batch.and_then(|batch| scatter.push(&batch, &batch.columns()[..1]))?;
        }
        scatter.into_buckets()?.into_iter().try_for_each(|bucket| {
            self.among(&mut bucket.iter().map(Segment::read), bucket.iter().map(Segment::size).sum(), level + 1)
        })
    }

    fn in_memory(&mut self, batches: Batches) -> Result<()> {
        let (mut seen, mut numbers, mut share) = (Keys::distinct(), Vec::new(), self.budget.share());
        for batch in batches {
            let (batch, mut next) = (batch?, seen.len());
            let rows = batch.column(1).as_primitive::<UInt64Type>().values();
            let partitions =
                Vec::from_iter(rows.iter().map(|row| self.ends.partition_point(|end| *end as u64 <= *row)));
            seen.add_owned(&batch.columns()[..1], Some(&partitions), rows.len(), &mut numbers).map_err(engine_error)?;
            for (row, number) in rows.iter().zip(&numbers) {
                self.firsts.set_bit(*row as usize, *number == next);
                next += usize::from(*number == next);
            }
            share.set(seen.size());
        }
        Ok(())
    }
}
