//! Rows between two stages. Strings lose their views, or a few rows would take whole buffers along. A last column has a hash
//! of the keys, so that whoever divides the rows needs no function of ours.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::physical_plan::PhysicalExpr;

use crate::{operators, spill};

const SEED: u64 = 12;

fn without_views(field: &FieldRef) -> Field {
    field.as_ref().clone().with_data_type(match field.data_type() {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::List(item) => DataType::List(without_views(item).into()),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(without_views).collect()),
        other => other.clone(),
    })
}

pub fn wire_schema(schema: &SchemaRef) -> SchemaRef {
    let columns = schema.fields().iter().map(without_views).chain([Field::new("", DataType::UInt32, true)]);
    let numbered = columns.enumerate().map(|(at, field)| field.with_name(at.to_string()).with_nullable(true));
    Arc::new(Schema::new(numbered.collect::<Vec<_>>()))
}

fn converted(columns: &[ArrayRef], rows: usize, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = columns.iter().zip(schema.fields()).map(|(column, field)| cast(column, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(Arc::clone(schema), columns.collect::<Result<_, _>>()?, &options)?)
}

pub fn to_wire(batch: &RecordBatch, keys: &[Arc<dyn PhysicalExpr>], schema: &SchemaRef) -> Result<RecordBatch> {
    let mut hashes = vec![0; batch.num_rows()];
    create_hashes(&operators::evaluate_keys(keys, batch)?, &RandomState::with_seed(SEED), &mut hashes)?;
    let hashes = Arc::new(UInt32Array::from_iter_values(hashes.into_iter().map(|hash| (hash >> 32) as u32))) as _;
    // A slice of lists still has all their items.
    let own = |column: &ArrayRef| {
        if column.data_type().is_nested() { spill::compact_column(column) } else { Arc::clone(column) }
    };
    converted(&Vec::from_iter(batch.columns().iter().map(own).chain([hashes])), batch.num_rows(), schema)
}

pub fn from_wire(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    converted(batch.columns(), batch.num_rows(), schema)
}
