//! What rows take up. Arrow counts whole buffers, however little of them a slice or a column of strings uses.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, GenericByteViewArray, ListArray, RecordBatch, RecordBatchOptions, StructArray,
};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::{ByteViewType, DataType};
use datafusion::common::Result;
use skep_core::strings::INLINE;
use skep_values::wide;

/// The items of just these lists.
fn items(lists: &ListArray) -> ArrayRef {
    let offsets = lists.value_offsets();
    lists.values().slice(offsets[0] as usize, (offsets[lists.len()] - offsets[0]) as usize)
}

/// The bytes that the values have outside their views.
fn long_bytes<T: ByteViewType>(values: &GenericByteViewArray<T>) -> usize {
    let add = |sum, view: u128| sum + if view as u32 as usize > INLINE { view as u32 as usize } else { 0 };
    if values.data_buffers().is_empty() { 0 } else { wide::fold(values.views(), 0, add) }
}

/// Once it is [compact].
pub fn size(batch: &RecordBatch) -> usize {
    fn of(column: &ArrayRef) -> usize {
        match column.data_type() {
            DataType::Utf8View => 16 * column.len() + long_bytes(column.as_string_view()),
            DataType::BinaryView => 16 * column.len() + long_bytes(column.as_binary_view()),
            DataType::List(_) => 4 * column.len() + of(&items(column.as_list())),
            DataType::Struct(_) => column.as_struct().columns().iter().map(of).sum(),
            ty => ty.primitive_width().unwrap_or(1) * column.len(),
        }
    }
    batch.columns().iter().map(of).sum()
}

pub fn compact(batch: &RecordBatch) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        batch.schema(),
        batch.columns().iter().map(compact_column).collect(),
        &options,
    )?)
}

/// Copies the strings that leave over a third of their buffers to other rows or columns.
pub fn compact_column(column: &ArrayRef) -> ArrayRef {
    fn views<T: ByteViewType>(values: &GenericByteViewArray<T>) -> ArrayRef {
        let held: usize = values.data_buffers().iter().map(Buffer::capacity).sum();
        Arc::new(if held * 2 > long_bytes(values) * 3 { values.gc() } else { values.clone() })
    }
    let nulls = || column.nulls().cloned();
    match column.data_type() {
        DataType::Utf8View => views(column.as_string_view()),
        DataType::BinaryView => views(column.as_binary_view()),
        DataType::List(item) => {
            let lists = column.as_list::<i32>();
            let offsets = OffsetBuffer::from_lengths(lists.offsets().lengths());
            Arc::new(ListArray::new(Arc::clone(item), offsets, compact_column(&items(lists)), nulls()))
        }
        DataType::Struct(fields) if !fields.is_empty() => {
            let columns = column.as_struct().columns().iter().map(compact_column);
            Arc::new(StructArray::new(fields.clone(), columns.collect(), nulls()))
        }
        _ => Arc::clone(column),
    }
}
