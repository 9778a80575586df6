//! Writes a plan's rows to staged files. Each of its partitions has its own task and its own files.

use std::hash::BuildHasher;
use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array, UInt64Array};
use datafusion::common::runtime::SpawnedTask;
use datafusion::physical_plan::ExecutionPlanProperties;
use futures::StreamExt;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use skep_core::table::Column;
use skep_core::{Error, IoContext, Notices, Result};
use skep_formats::{Format, Writer};
use skep_fs::Location;
use skep_functions::from_engine;
use skep_warehouse::{Staged, StagedWriter, Transaction};

use crate::spill::{self, DEEPEST_LEVEL, Scatter, Share};
use crate::{Engine, Prepared};

/// A file's bytes are written once there are this many.
const WRITE_SIZE: usize = 1 << 20;
/// What one task may hold for all its files together. Past it, or the statement's budget, the fullest files are flushed.
const TASK_BUDGET: usize = 192 << 20;

/// Rows for several files are dealt out once there are this many for each, or this many bytes.
const WORTHWHILE_ROWS: usize = 256;
const MOST_MIXED: usize = 64 << 20;

/// A task opens only as many files as leave each column of each this many bytes, or at least [`FEW_FILES`]. The rows of any
/// others wait on the disk. With less, the files would be all small stripes, and the records of those would fill the memory.
const COLUMN_ROOM: usize = 64 << 10;
const FEW_FILES: usize = 32;

pub struct Destination {
    /// The table's, the partition's or the directory's. Files are staged on its file system.
    pub folder: Location,
    pub format: Format,
    /// What the files hold. Any further columns of the plan are the values of dynamic partition keys, as text.
    pub columns: Vec<Column>,
    /// If so, the plan's last column is each row's bucket, as text, and each bucket gets one file.
    pub is_bucketed: bool,
    /// Counts the rows.
    pub notices: Arc<Notices>,
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    /// The values of the dynamic keys. NULL is the empty string.
    pub partition: Vec<String>,
    pub file: Staged,
    pub extension: String,
    pub bucket: Option<u32>,
}

impl Written {
    /// As a task hands them to the process that commits.
    pub fn batch(all: &[Self]) -> Result<RecordBatch> {
        let each = all.iter().map(|file| serde_json::to_string(file).map(Some).map_err(Error::internal));
        let column = each.collect::<Result<arrow::array::StringViewArray>>()?;
        Ok(RecordBatch::try_from_iter_with_nullable([("file", Arc::new(column) as ArrayRef, true)])?)
    }
}

impl Engine {
    /// The files come in the order of the rows.
    pub fn write(
        &self,
        prepared: Prepared,
        destination: Destination,
        transaction: &Arc<Transaction>,
    ) -> Result<Vec<Written>> {
        if prepared.is_written {
            return self.written_elsewhere(prepared);
        }
        let Prepared { plan, context, budget, .. } =
            if destination.is_bucketed { prepared.merged()? } else { prepared };
        let destination = Arc::new(destination);
        let tasks = (0..plan.output_partitioning().partition_count()).map(|partition| {
            let (plan, context) = (Arc::clone(&plan), Arc::clone(&context));
            let (destination, transaction) = (Arc::clone(&destination), Arc::clone(transaction));
            let (share, room) = (budget.share(), TASK_BUDGET.min(budget.room() / 2 / self.threads));
            let task = async move {
                let most_open = FEW_FILES.max(room / COLUMN_ROOM / destination.columns.len().max(1));
                let mut files = Files::new(destination, transaction, share, most_open);
                let mut batches = plan.execute(partition, context).map_err(from_engine)?;
                while let Some(batch) = batches.next().await {
                    let batch = batch.map_err(from_engine)?;
                    files.destination.notices.activity.rows.add(batch.num_rows() as u64);
                    files.write(&batch)?;
                }
                files.finish()
            };
            async { SpawnedTask::spawn(task).join_unwind().await.map_err(Error::internal)? }
        });
        Ok(self.wait(futures::future::try_join_all(tasks))?.into_iter().flatten().collect())
    }

    fn written_elsewhere(&self, prepared: Prepared) -> Result<Vec<Written>> {
        let mut all = Vec::new();
        let read = |files: RecordBatch| {
            let each = files.column(0).as_string_view().iter().flatten();
            each.map(|json| serde_json::from_str(json).map_err(Error::internal)).collect::<Result<Vec<Written>>>()
        };
        self.run(prepared, read, |files| files.map(|files| all.extend(files))).map(|()| all)
    }
}

struct Files {
    destination: Arc<Destination>,
    transaction: Arc<Transaction>,
    open: Vec<OpenFile>,
    /// Positions in `open`, by the dynamic keys' values, each after its length.
    places: HashMap<Vec<u8>, usize>,
    share: Share,
    mixed: Mixed,
    most_open: usize,
    /// The rows for which no file could be opened, and how often they have been put off before.
    put_off: Option<Scatter>,
    level: u32,
}

/// Batches whose rows are for several files. They wait until each file's share is worth a call to its writer.
#[derive(Default)]
struct Mixed {
    batches: Vec<Vec<ArrayRef>>,
    /// By a file's position, the batch and the row of each of its rows.
    addresses: HashMap<usize, Vec<(usize, usize)>>,
    rows: usize,
    bytes: usize,
}

struct OpenFile {
    partition: Vec<String>,
    writer: Box<dyn Writer>,
    extension: &'static str,
    bytes: Vec<u8>,
    file: StagedWriter,
}

impl OpenFile {
    fn held(&self) -> usize {
        self.bytes.capacity() + self.writer.held()
    }
}

impl Files {
    fn new(destination: Arc<Destination>, transaction: Arc<Transaction>, share: Share, most_open: usize) -> Self {
        let (open, places, mixed, put_off, level) = Default::default();
        Self { destination, transaction, open, places, share, mixed, most_open, put_off, level }
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (columns, keys) = batch.columns().split_at(self.destination.columns.len());
        let keys: Vec<_> = keys.iter().map(|key| key.as_string_view()).collect();
        let mut key = Vec::new();
        let is_as_before = |row: usize| {
            keys.iter().all(|key| {
                key.views()[row] == key.views()[row - 1]
                    && key.nulls().is_none_or(|it| it.is_valid(row) == it.is_valid(row - 1))
            })
        };
        // The rows to put off, and a hash of the key of each.
        let (mut start, mut later, mut hashes) = (0, Vec::new(), Vec::new());
        while start < batch.num_rows() {
            let end = (start + 1..batch.num_rows()).find(|row| !is_as_before(*row)).unwrap_or(batch.num_rows());
            let values = keys.iter().map(|key| if key.is_valid(start) { key.value(start) } else { "" });
            key.clear();
            values.clone().for_each(|value| key.extend(value.len().to_le_bytes().iter().chain(value.as_bytes())));
            let place = match self.places.get(&key) {
                Some(place) => *place,
                None if self.open.len() < self.most_open || self.level == DEEPEST_LEVEL => self.create(&key, values)?,
                None => {
                    later.extend(start as u32..end as u32);
                    hashes.resize(later.len(), self.places.hasher().hash_one(&key));
                    start = end;
                    continue;
                }
            };
            if end - start == batch.num_rows() {
                return self.deal().and_then(|()| self.append(place, columns));
            }
            let number = self.mixed.batches.len();
            self.mixed.addresses.entry(place).or_default().extend((start..end).map(|row| (number, row)));
            start = end;
        }
        if !later.is_empty() {
            let rows = arrow::compute::take_record_batch(batch, &UInt32Array::from(later))?;
            let put_off = self.put_off.get_or_insert_with(|| Scatter::new(&self.share.budget, self.level));
            put_off.push(&rows, &[Arc::new(UInt64Array::from(hashes))]).map_err(from_engine)?;
        }
        let Mixed { batches, addresses, rows, bytes } = &mut self.mixed;
        (*rows, *bytes) =
            (*rows + batch.num_rows(), *bytes + spill::size(batch) + size_of::<(usize, usize)>() * batch.num_rows());
        if *rows >= WORTHWHILE_ROWS * addresses.len() || *bytes > MOST_MIXED.min(self.share.budget.room() / 8) {
            batches.push(columns.to_vec());
            return self.deal();
        }
        batches.push(columns.iter().map(spill::compact_column).collect());
        Ok(())
    }

    fn deal(&mut self) -> Result<()> {
        let Mixed { batches, addresses, .. } = std::mem::take(&mut self.mixed);
        let sources = |at: usize| Vec::from_iter(batches.iter().map(|columns: &Vec<ArrayRef>| columns[at].as_ref()));
        let sources: Vec<_> = (0..self.destination.columns.len()).map(sources).collect();
        addresses.into_iter().try_for_each(|(place, rows)| {
            let columns = sources.iter().map(|column| arrow::compute::interleave(column, &rows));
            self.append(place, &columns.collect::<Result<Vec<_>, _>>()?)
        })
    }

    fn create<'v>(&mut self, key: &[u8], values: impl Iterator<Item = &'v str>) -> Result<usize> {
        let (writer, extension) = self.destination.format.writer(&self.destination.columns)?;
        let (file, partition) =
            (self.transaction.create(&self.destination.folder)?, values.map(str::to_owned).collect());
        self.open.push(OpenFile { partition, writer, extension, bytes: Vec::new(), file });
        self.places.insert(key.to_vec(), self.open.len() - 1);
        Ok(self.open.len() - 1)
    }

    fn append(&mut self, place: usize, columns: &[ArrayRef]) -> Result<()> {
        let (open, folder) = (&mut self.open[place], &self.destination.folder);
        let before = open.held();
        open.writer.write(columns, &mut open.bytes)?;
        if open.bytes.len() >= WRITE_SIZE {
            open.file.write_all(&open.bytes).naming(folder)?;
            open.bytes.clear();
        }
        self.share.set((self.share.held() + open.held()).saturating_sub(before));
        if self.share.held() > TASK_BUDGET || self.share.must_spill() {
            let average = self.share.held() / self.open.len();
            for open in self.open.iter_mut().filter(|open| open.held() >= average) {
                open.writer.flush(&mut open.bytes)?;
                open.file.write_all(&std::mem::take(&mut open.bytes)).naming(folder)?;
            }
            self.share.set(self.open.iter().map(OpenFile::held).sum());
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Written>> {
        self.deal()?;
        let finish = |OpenFile { mut partition, writer, extension, mut bytes, mut file }| {
            writer.finish(&mut bytes)?;
            file.write_all(&bytes).naming(&self.destination.folder)?;
            let bucket = partition.pop_if(|_| self.destination.is_bucketed).and_then(|bucket| bucket.parse().ok());
            Ok(Written { partition, file: file.finish(), extension: extension.to_owned(), bucket })
        };
        let mut written = self.open.drain(..).map(finish).collect::<Result<Vec<_>>>()?;
        self.share.set(0);
        for bucket in self.put_off.map_or(Ok(Vec::new()), Scatter::into_buckets).map_err(from_engine)? {
            let (destination, transaction) = (Arc::clone(&self.destination), Arc::clone(&self.transaction));
            let files = Self::new(destination, transaction, self.share.budget.share(), self.most_open);
            let mut files = Self { level: self.level + 1, ..files };
            bucket.into_iter().try_for_each(|rows| files.write(&rows.read().map_err(from_engine)?))?;
            written.extend(files.finish()?);
        }
        Ok(written)
    }
}
