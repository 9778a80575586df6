//! Reads splits piece by piece. Each filter decodes only its own columns, and only for the rows that passed the
//! filters before it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::and;
use arrow::datatypes::SchemaRef;
use skep_core::{Error, Result, Tally};

use super::listing::{Listing, batch};
use super::split::{OpenSplit, Split};
use super::test::{Hint, Test};

pub struct Pieces {
    hints: Vec<Hint>,
    listing: Arc<Listing>,
    projection: Vec<usize>,
    schema: SchemaRef,
    splits: std::vec::IntoIter<Split>,
    current: Option<OpenSplit>,
    /// The part of the current split that progress has not counted yet.
    ahead: Range<u64>,
}

/// The runtime keeps the last task that a thread has woken for that thread, until the one that it is running pauses. A scan
/// may never pause, so the other partitions of a join, woken when its table is ready, would wait beside idle threads. An empty
/// task takes that place, and sends its holder to the queue that all threads take from.
fn release_woken_task() {
    tokio::spawn(async {});
}

impl Pieces {
    pub fn new(
        listing: Arc<Listing>,
        projection: Vec<usize>,
        schema: SchemaRef,
        splits: Vec<Split>,
        hints: &[Test],
    ) -> Self {
        listing.notices.activity.bytes_listed.add(splits.iter().map(|(_, range)| range.end - range.start).sum());
        let hints = hints.iter().cloned().map(Hint::new).collect();
        Self { hints, listing, projection, schema, splits: splits.into_iter(), current: None, ahead: 0..0 }
    }

    pub fn next(&mut self) -> Result<Option<RecordBatch>> {
        release_woken_task();
        loop {
            let open = |split: Split| {
                self.ahead = split.1.clone();
                OpenSplit::new(&self.listing, split, &self.projection, &self.listing.condition)
            };
            let Some(mut split) = self.current.take().map(Ok).or_else(|| self.splits.next().map(open)).transpose()?
            else {
                return Ok(None);
            };
            let location = &self.listing.files[split.file].0.location;
            let rows = split.reader.advance().map_err(|error| error.within(format!("`{location}'")))?;
            self.count_progress(&split, rows);
            if let Some(rows) = rows {
                let batch = self.decode(&mut split, rows)?;
                self.report_flaws(&mut split)?;
                self.current = Some(split);
                if batch.is_some() {
                    return Ok(batch);
                }
            }
        }
    }

    /// The offsets in a packed file are those of its text, so it counts only once it is done.
    fn count_progress(&mut self, split: &OpenSplit, rows: Option<usize>) {
        let (file, folder) = &self.listing.files[split.file];
        let reached = match rows {
            None => self.ahead.end,
            Some(1..) if folder.format.can_split(file.location.name()) => split.reader.offset(0).unwrap_or(0),
            Some(_) => 0,
        };
        let reached = reached.clamp(self.ahead.start, self.ahead.end);
        self.listing.notices.activity.bytes_read.add(reached - std::mem::replace(&mut self.ahead.start, reached));
    }

    fn report_flaws(&self, split: &mut OpenSplit) -> Result<()> {
        let Listing { table, files, notices, .. } = &*self.listing;
        split.reader.take_flaws().into_iter().try_for_each(|flaw| {
            // A table that is scanned twice is counted twice, so each scan has its own totals.
            let kind = format!("{} {:?} {}", table.name, flaw.kind, self.listing.name);
            let (count, table, file) = (flaw.count, table.name.clone(), files[split.file].0.location.to_string());
            let describe = Box::new(move |total| format!("{table}: {}", flaw.describe(total, &file)));
            notices.tally(kind, Tally { count, order: (split.file, split.start), describe })
        })
    }

    /// The rows of the reader's piece that pass the filters, if any do.
    fn decode(&self, split: &mut OpenSplit, mut rows: usize) -> Result<Option<RecordBatch>> {
        let mut decoded: Vec<(usize, ArrayRef)> = Vec::new();
        let mut apply = |tests: &[Test], later: &[Test], rows: usize| -> Result<usize> {
            if rows == 0 {
                return Ok(0);
            }
            let columns = self.columns(&tests[0].columns, split, rows, &mut decoded)?;
            let narrow =
                |keep: BooleanArray, test: &Test| Ok::<_, Error>(and(&keep, &test.run(columns.clone(), rows)?)?);
            let keep = tests[1..].iter().try_fold(tests[0].run(columns.clone(), rows)?, narrow)?;
            if (1..rows).contains(&keep.true_count()) {
                split.reader.retain(&keep)?;
                decoded.retain(|(at, _)| {
                    self.projection.contains(at) || later.iter().any(|test| test.columns.contains(at))
                });
                for (_, column) in &mut decoded {
                    *column = arrow::compute::filter(column, &keep)?;
                }
            }
            Ok(keep.true_count())
        };
        // Joins ask for keys that are not NULL. That drops few rows, so those keys are decoded last.
        let tests = &self.listing.tests;
        let last = tests.iter().position(Test::is_not_null).unwrap_or(tests.len());
        let mut done = 0;
        // The two ends of a range are tested together.
        for alike in tests[..last].chunk_by(|a, b| a.columns == b.columns && b.is_cheap()) {
            done += alike.len();
            rows = apply(alike, &tests[done..], rows)?;
        }
        for hint in &self.hints {
            rows = hint.apply(rows, |test, rows| apply(std::slice::from_ref(test), &tests[last..], rows))?;
        }
        rows = tests[last..].chunks(1).try_fold(rows, |rows, test| apply(test, &tests[last..], rows))?;
        (rows > 0)
            .then(|| batch(&self.schema, self.columns(&self.projection, split, rows, &mut decoded)?, rows))
            .transpose()
    }

    fn columns(
        &self,
        positions: &[usize],
        split: &mut OpenSplit,
        rows: usize,
        decoded: &mut Vec<(usize, ArrayRef)>,
    ) -> Result<Vec<ArrayRef>> {
        let known = decoded.len();
        let column = |&at: &usize| {
            if let Some((_, column)) = decoded[..known].iter().find(|(own, _)| *own == at) {
                return Ok(Arc::clone(column));
            }
            split.column(&self.listing, at, rows).inspect(|column| decoded.push((at, Arc::clone(column))))
        };
        positions.iter().map(column).collect()
    }
}
