//! Writes each row in its SerDe's form, as a line or as a record.

use std::io::Write;

use arrow::array::ArrayRef;
use skep_core::table::Column;
use skep_core::{Result, strings};

use super::Layout;
use super::sequence::RecordWriter;
use crate::codec::{Codec, Encoder};
use crate::print::Cells;
use crate::serdes::SerDe;
use crate::{Writer, failed, row_count};

pub fn writer(layout: &Layout, columns: &[Column]) -> Result<(Box<dyn Writer>, &'static str)> {
    layout.serde.check_writable().and_then(|()| layout.serde.settle(&mut columns.to_vec()))?;
    let (codec, columns) = (layout.output_codec.as_deref().map(Codec::of_class).transpose()?, columns.to_vec());
    if layout.is_sequence {
        let records = RecordWriter::new(layout.serde.is_text(), codec);
        return Ok((Box::new(SequenceWriter { serde: layout.serde.clone(), columns, records }), ""));
    }
    let encoder = codec.map(Codec::encoder).transpose()?;
    let writer = LineWriter { layout: layout.clone(), columns, blank_lines: layout.header, encoder };
    Ok((Box::new(writer), codec.map_or("", |codec| codec.extension)))
}

struct LineWriter {
    layout: Layout,
    columns: Vec<Column>,
    /// Readers skip the first and last lines of every file of a table with a header or a footer. Without blank lines
    /// in their place they would skip rows. This many are due.
    blank_lines: usize,
    encoder: Option<Box<dyn Encoder>>,
}

impl Writer for LineWriter {
    fn write(&mut self, values: &[ArrayRef], out: &mut Vec<u8>) -> Result<()> {
        let (cells, start) = (Cells::of(values, &self.columns), out.len());
        let end = self.layout.row_end.as_deref().filter(|_| self.layout.writes_row_end).unwrap_or(b"\n");
        out.extend(end.repeat(std::mem::take(&mut self.blank_lines)));
        for row in 0..row_count(values) {
            self.layout.serde.encode(&self.columns, &cells, row, out);
            match end {
                [byte] => out.push(*byte),
                _ => out.extend_from_slice(end),
            }
        }
        strings::restore(out, start);
        if let Some(charset) = self.layout.charset {
            charset.encode(&out.split_off(start), out);
        }
        if let Some(encoder) = &mut self.encoder {
            encoder.write_all(&out[start..]).map_err(failed)?;
            out.truncate(start);
            out.append(encoder.output());
        }
        Ok(())
    }

    fn held(&self) -> usize {
        0
    }

    fn flush(&mut self, _: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.blank_lines += self.layout.footer;
        self.write(&[], out)?;
        out.append(&mut self.encoder.map_or(Ok(Vec::new()), Encoder::end).map_err(failed)?);
        Ok(())
    }
}

struct SequenceWriter {
    serde: SerDe,
    columns: Vec<Column>,
    records: RecordWriter,
}

impl Writer for SequenceWriter {
    fn write(&mut self, values: &[ArrayRef], out: &mut Vec<u8>) -> Result<()> {
        let (cells, mut bytes) = (Cells::of(values, &self.columns), Vec::new());
        (0..row_count(values)).try_for_each(|row| {
            bytes.clear();
            self.serde.encode(&self.columns, &cells, row, &mut bytes);
            if self.serde.is_text() {
                strings::restore(&mut bytes, 0);
            }
            self.records.push(&bytes, out)
        })
    }

    fn held(&self) -> usize {
        self.records.block.capacity()
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.records.flush(out)
    }
}
