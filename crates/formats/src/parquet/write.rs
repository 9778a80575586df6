//! Writes Parquet as Hive lays it out. Timestamps are INT96 readings of a clock, which Hive does not convert, as the
//! file is not from Java's writer. The library's Arrow writer lacks INT96, so they are encoded as 12 bytes, which is
//! the same encoding, and their chunks are relabelled.

use std::io;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, ListArray, StructArray};
use arrow::datatypes::{DataType, Decimal128Type, Field, Fields, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, ConvertedType, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::errors::Result as Outcome;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, Type as Node, TypePtr};
use skep_core::settings::PARQUET_COMPRESSION;
use skep_core::table::Column;
use skep_core::{Error, Result, Type};
use skep_values::decimal;
use skep_values::time::DAY;

use super::{JULIAN_EPOCH, Options};
use crate::properties::choose;
use crate::writable::big_integer_length;
use crate::{Writer, failed, instant, row_count, scalar};

/// A column that outgrows this goes on without a dictionary. A larger one would not stay in the cache.
const DICTIONARY_SIZE: usize = 256 << 10;
/// Once encoded. Hive's 128 MB suit HDFS blocks: here a row group is what a writer holds in memory. It ends at the smaller size
/// if it has [`ENOUGH_ROWS`].
const ROW_GROUP_SIZES: [usize; 2] = [4 << 20, 32 << 20];
const ENOUGH_ROWS: usize = 1 << 17;

pub struct ParquetWriter {
    columns: Vec<Column>,
    row_group_size: Option<usize>,
    /// In the open row group.
    rows: usize,
    file: SerializedFileWriter<Vec<u8>>,
    /// The second is for decimals.
    factories: [ArrowRowGroupWriterFactory; 2],
    /// One for each leaf, while a row group is open.
    leaves: Vec<ArrowColumnWriter>,
}

/// `timestamps` is the physical type that those have.
fn node(name: &str, ty: &Type, repetition: Repetition, timestamps: Physical) -> Result<TypePtr> {
    let leaf = |physical, logical| {
        Node::primitive_type_builder(name, physical).with_logical_type(logical).with_repetition(repetition)
    };
    let group =
        |name, repetition, fields| Node::group_type_builder(name).with_repetition(repetition).with_fields(fields);
    let optional = |name, ty| node(name, ty, Repetition::OPTIONAL, timestamps);
    let built = match ty {
        Type::Boolean => leaf(Physical::BOOLEAN, None).build(),
        Type::TinyInt => leaf(Physical::INT32, Some(LogicalType::integer(8, true))).build(),
        Type::SmallInt => leaf(Physical::INT32, Some(LogicalType::integer(16, true))).build(),
        Type::Int => leaf(Physical::INT32, None).build(),
        Type::BigInt => leaf(Physical::INT64, None).build(),
        Type::Float => leaf(Physical::FLOAT, None).build(),
        Type::Double => leaf(Physical::DOUBLE, None).build(),
        Type::Date => leaf(Physical::INT32, Some(LogicalType::Date)).build(),
        Type::Timestamp => {
            leaf(timestamps, None).with_length(if timestamps == Physical::INT96 { -1 } else { 12 }).build()
        }
        Type::Binary => leaf(Physical::BYTE_ARRAY, None).build(),
        _ if ty.is_text() => leaf(Physical::BYTE_ARRAY, Some(LogicalType::String)).build(),
        Type::Decimal(precision, scale) => {
            let (length, [precision, scale]) =
                (big_integer_length(decimal::power(*precision) - 1), [*precision, *scale].map(i32::from));
            let decimal = leaf(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision)));
            decimal.with_length(length as i32).with_precision(precision).with_scale(scale).build()
        }
        Type::Array(element) => {
            let bag = group("bag", Repetition::REPEATED, vec![optional("array_element", element)?]).build();
            group(name, repetition, vec![bag.map_err(failed)?.into()]).with_converted_type(ConvertedType::LIST).build()
        }
        Type::Map(key, value) => {
            let parts = vec![node("key", key, Repetition::REQUIRED, timestamps)?, optional("value", value)?];
            let entry =
                group("map", Repetition::REPEATED, parts).with_converted_type(ConvertedType::MAP_KEY_VALUE).build();
            group(name, repetition, vec![entry.map_err(failed)?.into()]).with_converted_type(ConvertedType::MAP).build()
        }
        Type::Struct(fields) => {
            group(name, repetition, fields.iter().map(|(name, ty)| optional(name, ty)).collect::<Result<_>>()?).build()
        }
        _ => return Err(Error::semantic(format!("Parquet cannot hold the type {ty}"))),
    };
    built.map(Arc::new).map_err(failed)
}

/// The values in the form that gives the bytes and the levels of their [`node`].
fn physical(values: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    let record = |values: &StructArray| {
        let columns = values.columns().iter().zip(ty.children()).map(|(values, ty)| physical(values, ty));
        let (columns, is_map) = (columns.collect::<Result<Vec<_>>>()?, matches!(ty, Type::Map(..)));
        if is_map && columns[0].null_count() > 0 {
            return Err(Error::execution("Parquet cannot hold a map with a NULL key"));
        }
        let field = |(at, column): (usize, &ArrayRef)| Field::new("", column.data_type().clone(), !is_map || at > 0);
        let fields: Fields = columns.iter().enumerate().map(field).collect();
        Ok(Arc::new(StructArray::try_new(fields, columns, values.nulls().cloned())?) as ArrayRef)
    };
    Ok(match ty {
        Type::Timestamp => {
            let int96 = |nanos: &i128| {
                let day = nanos.div_euclid(DAY);
                ((day + JULIAN_EPOCH) << 64 | (nanos - day * DAY)).to_le_bytes()
            };
            let mut bytes = Vec::with_capacity(12 * values.len());
            values
                .as_primitive::<Decimal128Type>()
                .values()
                .iter()
                .for_each(|it| bytes.extend_from_slice(&int96(it)[..12]));
            Arc::new(FixedSizeBinaryArray::try_new(12, bytes.into(), values.nulls().cloned())?)
        }
        // Hive stores a `char` without its padding here.
        _ if ty.is_text() => Arc::new(scalar::stored_bytes(values, &Type::String)),
        Type::Struct(_) => record(values.as_struct())?,
        Type::Array(_) | Type::Map(..) => {
            let (lists, is_map) = (values.as_list::<i32>(), matches!(ty, Type::Map(..)));
            let items =
                if is_map { record(lists.values().as_struct()) } else { physical(lists.values(), ty.children()[0]) }?;
            let item = Arc::new(Field::new_list_field(items.data_type().clone(), !is_map));
            Arc::new(ListArray::try_new(item, lists.offsets().clone(), items, lists.nulls().cloned())?)
        }
        _ => Arc::clone(values),
    })
}

fn field(values: &ArrayRef) -> Field {
    Field::new("", DataType::clone(values.data_type()), true)
}

/// Without statistics, as INT96 has no order.
fn relabelled(chunk: &ColumnChunkMetaData, column: ColumnDescPtr) -> Outcome<ColumnChunkMetaData> {
    ColumnChunkMetaData::builder(column)
        .set_compression(chunk.compression())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_num_values(chunk.num_values())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset())
        .build()
}

impl ParquetWriter {
    pub fn new(options: &Options, columns: &[Column]) -> Result<Self> {
        let codecs = [
            ("SNAPPY", Compression::SNAPPY),
            ("UNCOMPRESSED", Compression::UNCOMPRESSED),
            ("NONE", Compression::UNCOMPRESSED),
            ("GZIP", Compression::GZIP(Default::default())),
            ("ZSTD", Compression::ZSTD(Default::default())),
            ("LZ4", Compression::LZ4),
            ("BROTLI", Compression::BROTLI(Default::default())),
        ];
        if options.compression.eq_ignore_ascii_case("lzo") {
            return Err(Error::not_implemented(format!("{} in Parquet", options.compression)));
        }
        let properties = WriterProperties::builder()
            .set_compression(choose(PARQUET_COMPRESSION.name, &options.compression, &codecs)?)
            .set_dictionary_enabled(options.has_dictionaries)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_dictionary_page_size_limit(DICTIONARY_SIZE)
            .set_write_batch_size(8192)
            .set_created_by(concat!("skep version ", env!("CARGO_PKG_VERSION"), " (build 0)").to_owned())
            .set_key_value_metadata(Some(vec![KeyValue::new(instant::WRITER_ZONE.to_owned(), "UTC".to_owned())]));
        // The library gives values of a fixed length a dictionary only in pages of the second version.
        let for_decimals =
            properties.clone().set_writer_version(WriterVersion::PARQUET_2_0).set_encoding(Encoding::PLAIN);
        let [properties, for_decimals] = [properties, for_decimals].map(|builder| Arc::new(builder.build()));
        let schema = |timestamps| {
            let fields = columns.iter().map(|column| node(&column.name, &column.ty, Repetition::OPTIONAL, timestamps));
            Node::group_type_builder("hive_schema").with_fields(fields.collect::<Result<_>>()?).build().map_err(failed)
        };
        let empty = |column: &Column| physical(&arrow::array::new_empty_array(&column.ty.arrow()), &column.ty);
        let fields = columns.iter().map(|column| empty(column).map(|it| field(&it))).collect::<Result<Fields>>()?;
        let factory = |properties| {
            let encoded =
                SerializedFileWriter::new(io::sink(), schema(Physical::FIXED_LEN_BYTE_ARRAY)?.into(), properties);
            Ok::<_, Error>(ArrowRowGroupWriterFactory::new(
                &encoded.map_err(failed)?,
                Arc::new(Schema::new(fields.clone())),
            ))
        };
        Ok(Self {
            columns: columns.to_vec(),
            row_group_size: options.row_group_size,
            rows: 0,
            factories: [factory(Arc::clone(&properties))?, factory(for_decimals)?],
            file: SerializedFileWriter::new(Vec::new(), schema(Physical::INT96)?.into(), properties).map_err(failed)?,
            leaves: Vec::new(),
        })
    }

    fn open_row_group(&mut self) -> Outcome<()> {
        let [plain, decimal] =
            self.factories.each_ref().map(|it| it.create_column_writers(self.file.flushed_row_groups().len()));
        for (column, (plain, decimal)) in
            self.file.schema_descr().columns().iter().zip(plain?.into_iter().zip(decimal?))
        {
            self.leaves.push(if column.converted_type() == ConvertedType::DECIMAL { decimal } else { plain });
        }
        Ok(())
    }

    fn close_row_group(&mut self) -> Outcome<()> {
        let columns = self.file.schema_descr().columns().to_vec();
        self.rows = 0;
        let size: usize = self.leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
        self.file.inner_mut().reserve(size + size / 8);
        let mut group = self.file.next_row_group()?;
        for (leaf, column) in self.leaves.drain(..).zip(columns) {
            let mut chunk = leaf.close()?;
            if column.physical_type() == Physical::INT96 {
                chunk.close_mut().metadata = relabelled(&chunk.close().metadata, column)?;
            }
            chunk.append_to_row_group(&mut group)?;
        }
        group.close().map(drop)
    }
}

impl Writer for ParquetWriter {
    fn write(&mut self, values: &[ArrayRef], out: &mut Vec<u8>) -> Result<()> {
        if self.leaves.is_empty() {
            self.open_row_group().map_err(failed)?;
        }
        let mut writers = self.leaves.iter_mut();
        for (values, column) in values.iter().zip(&self.columns) {
            let values = physical(values, &column.ty)?;
            let leaves = compute_leaves(&field(&values), &values).map_err(failed)?;
            leaves.iter().zip(&mut writers).try_for_each(|(leaf, writer)| writer.write(leaf)).map_err(failed)?;
        }
        let size: usize = self.leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
        self.rows += row_count(values);
        if size >= self.row_group_size.unwrap_or(ROW_GROUP_SIZES[usize::from(self.rows < ENOUGH_ROWS)]) {
            self.flush(out)
        } else {
            Ok(())
        }
    }

    fn held(&self) -> usize {
        self.leaves.iter().map(ArrowColumnWriter::memory_size).sum()
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if !self.leaves.is_empty() {
            self.close_row_group().map_err(failed)?;
        }
        let bytes = std::mem::take(self.file.inner_mut());
        if out.is_empty() {
            *out = bytes
        } else {
            out.extend_from_slice(&bytes)
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.flush(out)?;
        self.file.into_inner().map(|mut rest| out.append(&mut rest)).map_err(failed)
    }
}
