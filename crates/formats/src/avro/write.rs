//! Writes rows by the table's schema.

use std::sync::LazyLock;

use arrow::array::ArrayRef;
use skep_core::table::Column;
use skep_core::{Error, Result};
use skep_values::zone::Zone;

use super::schema::Schema;
use super::{CODEC_KEY, MAGIC, Options, Packing, SCHEMA_KEY, write_bytes, write_long};
use crate::codec::Codec;
use crate::codec::block::Block;
use crate::frames::{self, Marker};
use crate::print::{Cells, Shape};
use crate::scalar::Scalars;
use crate::writable::big_integer_length;
use crate::{Writer, instant, nested, row_count};

const BLOCK: usize = 128 << 10;

static OWN_ZONE: LazyLock<(Zone, &str)> = LazyLock::new(|| Zone::of_session(None));

/// Higher levels only add a dictionary that is larger than a block.
const XZ_LEVEL: u32 = 2;

pub struct AvroWriter {
    schema: Schema,
    columns: Vec<Column>,
    packing: Packing,
    /// Until it has been written.
    header: Vec<u8>,
    marker: Marker,
    rows: i64,
    block: Vec<u8>,
}

impl AvroWriter {
    pub fn new(options: &Options, columns: &[Column]) -> Result<Self> {
        let json = options.json(columns)?;
        let (schema, marker, mut header) = (Schema::parse(&json)?, frames::new_marker(), MAGIC.to_vec());
        if options.has_schema() && !schema.columns().iter().map(|it| &it.ty).eq(columns.iter().map(|it| &it.ty)) {
            return Err(Error::semantic("the columns are no longer those of the Avro schema")
                .with_hint("run ALTER TABLE ... UPDATE COLUMNS"));
        }
        let zone = (OWN_ZONE.0 != Zone::Local).then_some([instant::WRITER_ZONE, OWN_ZONE.1]);
        let metadata: Vec<_> = [[SCHEMA_KEY, &json], [CODEC_KEY, &options.codec]].into_iter().chain(zone).collect();
        write_long(metadata.len() as i64, &mut header);
        metadata.iter().flatten().for_each(|text| write_bytes(text.as_bytes(), &mut header));
        header.extend([0].iter().chain(&marker));
        let (columns, packing) = (columns.to_vec(), Packing::named(&options.codec)?);
        Ok(Self { schema, columns, packing, header, marker, rows: 0, block: Vec::new() })
    }
}

/// Gives what is wrong with the value, if the schema does not allow it.
fn encode(schema: &Schema, cells: &Cells, row: usize, out: &mut Vec<u8>) -> Result<(), &'static str> {
    const NO_NULL: &str = "is NULL";
    match (schema, cells.at(row)) {
        (Schema::Union(branches, _), shape) => {
            let (tag, cells) = match shape {
                Shape::Union(tags, alternatives) => (tags[row] as usize, &alternatives[tags[row] as usize]),
                _ => (0, cells),
            };
            let is_null = matches!(cells.at(row), Shape::Void);
            let mut fitting = (0..).zip(branches).filter(|(_, branch)| matches!(branch, Schema::Null) == is_null);
            let (at, branch) = fitting.nth(if is_null { 0 } else { tag }).ok_or(NO_NULL)?;
            write_long(at, out);
            match cells.at(row) {
                Shape::Scalar(values) => scalar(branch, values, row, out)?,
                _ => encode(branch, cells, row, out)?,
            }
        }
        (Schema::Null, _) => {}
        (_, Shape::Scalar(values)) => scalar(schema, values, row, out)?,
        (Schema::Record(fields), Shape::Struct(values)) => {
            fields.iter().zip(values).try_for_each(|(field, (_, cells))| encode(&field.schema, cells, row, out))?;
        }
        (Schema::Array(item) | Schema::Map(item), shape @ (Shape::Array(lists, _) | Shape::Map(lists, _))) => {
            let range = nested::range(lists, row);
            if !range.is_empty() {
                write_long(range.len() as i64, out);
            }
            for at in range {
                if let Shape::Map(_, parts) = shape {
                    let Shape::Scalar(keys) = parts[0].at(at) else { return Err("has a NULL key") };
                    write_bytes(&keys.bytes(at), out);
                    encode(item, &parts[1], at, out)?;
                } else if let Shape::Array(_, items) = shape {
                    encode(item, items, at, out)?;
                }
            }
            out.push(0);
        }
        _ => return Err(NO_NULL),
    }
    Ok(())
}

#[inline]
fn scalar(schema: &Schema, values: &Scalars, row: usize, out: &mut Vec<u8>) -> Result<(), &'static str> {
    match (values, schema) {
        (Scalars::Boolean(values), _) => out.push(values.value(row).into()),
        (Scalars::TinyInt(values), _) => write_long(values[row].into(), out),
        (Scalars::SmallInt(values), _) => write_long(values[row].into(), out),
        (Scalars::Int(values) | Scalars::Date(values), _) => write_long(values[row].into(), out),
        (Scalars::BigInt(values), _) => write_long(values[row], out),
        (Scalars::Float(values), _) => out.extend(values[row].to_le_bytes()),
        (Scalars::Double(values), _) => out.extend(values[row].to_le_bytes()),
        (Scalars::Timestamp(values), Schema::Timestamp(unit, is_instant)) => {
            let nanos = if *is_instant { OWN_ZONE.0.first_instant(values[row]) } else { values[row] };
            write_long(nanos.div_euclid((*unit).into()) as i64, out);
        }
        (Scalars::Decimal(values, _), Schema::Bytes(_, size)) => {
            let length = big_integer_length(values[row]);
            match size {
                Some(size) if *size < length || *size > 64 => return Err("has the wrong length"),
                Some(size) => out.resize(out.len() + size - length, (values[row] >> 127) as u8),
                None => write_long(length as i64, out),
            }
            out.extend_from_slice(&values[row].to_be_bytes()[16 - length..]);
        }
        (Scalars::Text(values), Schema::Enum(symbols)) => {
            let at = symbols.iter().position(|symbol| symbol == values.value(row));
            write_long(at.ok_or("is not one of its enum's symbols")? as i64, out);
        }
        (Scalars::Char(values, _), _) => write_bytes(&Scalars::Text(values).bytes(row), out),
        (_, Schema::Bytes(_, Some(size))) => {
            out.extend_from_slice(
                &Some(values.bytes(row)).filter(|it| it.len() == *size).ok_or("has the wrong length")?,
            );
        }
        _ => write_bytes(&values.bytes(row), out),
    }
    Ok(())
}

impl Writer for AvroWriter {
    fn write(&mut self, values: &[ArrayRef], out: &mut Vec<u8>) -> Result<()> {
        let columns = self.columns.clone();
        let cells = Cells::of(values, &columns);
        for row in 0..row_count(values) {
            for (field, cells) in self.schema.fields().iter().zip(&cells) {
                encode(&field.schema, cells, row, &mut self.block).map_err(|fault| {
                    Error::execution(format!(
                        "a value in `{}` {fault}, which the Avro schema does not allow",
                        field.name
                    ))
                })?;
            }
            self.rows += 1;
            if self.block.len() >= BLOCK {
                self.flush(out)?;
            }
        }
        Ok(())
    }

    fn held(&self) -> usize {
        self.block.capacity()
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        out.append(&mut self.header);
        if self.rows == 0 {
            return Ok(());
        }
        let (plain, mut stored) = (std::mem::take(&mut self.block), Vec::new());
        match self.packing {
            Packing::None => stored = plain,
            Packing::Deflate => Block::Deflate.pack(&plain, &mut stored)?,
            Packing::Stream(class) => stored = Codec::of_class(class)?.pack(&plain)?,
            Packing::Xz => stored = liblzma::encode_all(&plain[..], XZ_LEVEL).map_err(crate::failed)?,
            Packing::Snappy => {
                Block::Snappy.pack(&plain, &mut stored)?;
                stored.extend(crc32fast::hash(&plain).to_be_bytes());
            }
        }
        write_long(std::mem::take(&mut self.rows), out);
        write_bytes(&stored, out);
        out.extend(self.marker);
        Ok(())
    }
}
