//! Rows that are read more than once, each time from start to end. They are in memory while there is room.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::Result;

use crate::spill::{self, Budget, Segment, Share, SpillFile};

pub struct Tape {
    /// The first batches are on the disk, and the others in memory.
    spilled: Vec<Segment>,
    held: Vec<RecordBatch>,
    /// The number of rows up to the end of each.
    ends: Vec<usize>,
    share: Share,
    file: SpillFile,
}

impl Tape {
    pub fn new(budget: &Arc<Budget>) -> Self {
        let (spilled, held, ends) = Default::default();
        Self { spilled, held, ends, share: budget.share(), file: SpillFile::new(budget) }
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn bytes(&self) -> usize {
        self.share.held() + self.spilled.iter().map(Segment::size).sum::<usize>()
    }

    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() > 0 {
            self.ends.push(self.len() + batch.num_rows());
            self.held.push(spill::compact(batch)?);
            self.share.set(self.share.held() + spill::size(batch));
        }
        if self.share.must_spill() {
            for batch in self.held.drain(..) {
                self.spilled.push(self.file.write(&batch)?);
            }
            self.share.set(0);
        }
        Ok(())
    }

    /// The batch that has `row`, and which rows it has.
    pub fn read(&self, row: usize) -> Result<(Range<usize>, RecordBatch)> {
        let at = self.ends.partition_point(|end| *end <= row);
        let batch =
            self.spilled.get(at).map_or_else(|| Ok(self.held[at - self.spilled.len()].clone()), Segment::read)?;
        Ok((self.ends[at] - batch.num_rows()..self.ends[at], batch))
    }
}

/// Keeps the batch that it read last.
#[derive(Default)]
pub struct Cursor(Option<(Range<usize>, RecordBatch)>);

impl Cursor {
    /// The batch that has `row`, and where.
    pub fn seek(&mut self, tape: &Tape, row: usize) -> Result<(&RecordBatch, usize)> {
        self.0.take_if(|(rows, _)| !rows.contains(&row));
        let (rows, batch) = match &mut self.0 {
            Some(known) => known,
            unknown => unknown.insert(tape.read(row)?),
        };
        Ok((batch, row - rows.start))
    }
}
