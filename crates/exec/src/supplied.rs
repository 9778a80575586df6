//! Rows that come from outside the engine, such as a database's or an agent's.

use std::fmt::{self, Debug};
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::catalog::streaming::StreamingTable;
use datafusion::datasource::provider_as_source;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::TableSource;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use skep_core::Result;
use skep_core::table::Column;
use skep_functions::{engine_error, from_engine};

type Batches = Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send>;

struct Supplied(SchemaRef, Mutex<Option<Batches>>);

/// A source that can be scanned once. One of the engine's threads waits for each batch.
pub fn supplied(columns: &[Column], batches: Batches) -> Result<Arc<dyn TableSource>> {
    let fields = columns.iter().enumerate().map(|(at, column)| Field::new(at.to_string(), column.ty.arrow(), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let only = Arc::new(Supplied(Arc::clone(&schema), Mutex::new(Some(batches))));
    Ok(provider_as_source(Arc::new(StreamingTable::try_new(schema, vec![only]).map_err(from_engine)?)))
}

impl Debug for Supplied {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Supplied")
    }
}

impl PartitionStream for Supplied {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (schema, batches) = (Arc::clone(&self.0), skep_core::lock(&self.1).take());
        let batches = (batches.into_iter().flatten())
            .map(move |columns| Ok(RecordBatch::try_new(Arc::clone(&schema), columns.map_err(engine_error)?)?));
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.0), futures::stream::iter(batches)))
    }
}
