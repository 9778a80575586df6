//! A file of batches that has no name, so that nothing is left of it however its process ends.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::Buffer;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::{DataFusionError, Result, internal_datafusion_err};
use skep_fs::Input;
use skep_functions::engine_error;

use super::{Budget, compact};

pub struct SpillFile {
    budget: Arc<Budget>,
    /// Made by the first write.
    file: Option<(Input, u64)>,
}

/// One batch on the disk. The file lasts as long as any of its segments.
#[derive(Clone, Debug)]
pub struct Segment {
    file: Input,
    range: Range<u64>,
}

impl SpillFile {
    pub fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: Arc::clone(budget), file: None }
    }

    fn failed(&self, cause: impl std::fmt::Display) -> DataFusionError {
        let folder = self.budget.folder.display();
        engine_error(skep_core::Error::execution(format!(
            "cannot move rows that do not fit in memory to `{folder}': {cause}"
        )))
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<Segment> {
        let create = || tempfile::tempfile_in(&self.budget.folder).map(|file| (Input::new(file, u64::MAX), 0));
        let (file, start) = self.file.clone().map_or_else(create, Ok).map_err(|cause| self.failed(cause))?;
        let append = |mut out: &File, batch: RecordBatch| {
            let mut writer = StreamWriter::try_new(BufWriter::new(out), batch.schema_ref())?;
            writer.write(&batch).and_then(|()| writer.finish())?;
            Ok::<_, arrow::error::ArrowError>(out.stream_position()?)
        };
        let end = append(file.file().ok_or_else(|| self.failed("it is not on the disk"))?, compact(batch)?)
            .map_err(|cause| self.failed(cause))?;
        self.file = Some((file.clone(), end));
        Ok(Segment { file, range: start..end })
    }
}

impl Segment {
    pub fn size(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    pub fn read(&self) -> Result<RecordBatch> {
        let batch = StreamDecoder::new().decode(&mut Buffer::from_vec(self.file.range(self.range.clone())?))?;
        batch.ok_or_else(|| internal_datafusion_err!("a segment holds no batch"))
    }
}
