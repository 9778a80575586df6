//! Gathers each column's bytes and lengths, and writes them out a group at a time.

use std::borrow::Cow;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use skep_core::table::Column;
use skep_core::{Result, Type, strings};

use super::{COLUMN_COUNT, Options};
use crate::codec::Codec;
use crate::frames::{self, Marker};
use crate::print::Cells;
use crate::scalar::Scalars;
use crate::serdes::binary::columnar;
use crate::writable::{self, Header, write_int, write_long, write_text};
use crate::{Writer, row_count};

/// Hive's.
const GROUP_SIZE: usize = 4 << 20;

pub struct RcWriter {
    options: Options,
    columns: Vec<Column>,
    /// Until it has been written.
    header: Option<Header>,
    codec: Option<&'static Codec>,
    marker: Marker,
    rows: usize,
    /// For each column, its bytes and the length of each value.
    group: Vec<(Vec<u8>, Vec<u32>)>,
}

impl RcWriter {
    pub fn new(options: &Options, columns: &[Column]) -> Result<Self> {
        options.check(columns)?;
        let codec = options.output_codec.as_deref().map(Codec::of_class).transpose()?;
        let metadata = vec![[COLUMN_COUNT.to_owned(), columns.len().to_string()]];
        Ok(Self {
            options: options.clone(),
            columns: columns.to_vec(),
            header: Some(Header { classes: Default::default(), codec, packs_blocks: false, metadata }),
            codec,
            marker: frames::new_marker(),
            rows: 0,
            group: vec![Default::default(); columns.len()],
        })
    }

    fn pack<'p>(&self, plain: &'p [u8]) -> Result<Cow<'p, [u8]>> {
        self.codec.map_or(Ok(plain.into()), |codec| codec.pack(plain).map(Cow::Owned))
    }
}

fn code_lengths(lengths: &[u32]) -> Vec<u8> {
    let mut coded = Vec::new();
    for run in lengths.chunk_by(PartialEq::eq) {
        write_long(run[0].into(), &mut coded);
        if run.len() > 1 {
            write_long(!(run.len() as i64 - 1), &mut coded);
        }
    }
    coded
}

impl Writer for RcWriter {
    fn write(&mut self, values: &[ArrayRef], out: &mut Vec<u8>) -> Result<()> {
        for ((bytes, lengths), (values, Column { ty, .. })) in
            self.group.iter_mut().zip(values.iter().zip(&self.columns))
        {
            let cells = Cells::new(values, ty);
            let is_plain = |texts: &&StringViewArray| *ty == Type::String && !strings::any_may_hold_stray(texts);
            let texts = values.as_string_view_opt().filter(is_plain);
            lengths.extend((0..values.len()).map(|row| {
                let start = bytes.len();
                match &self.options.dialect {
                    Some(dialect) => {
                        dialect.encode(&cells, row, 1, bytes);
                        strings::restore(bytes, start);
                    }
                    None if let Some(texts) = texts.filter(|texts| texts.is_valid(row) && texts.views()[row] != 0) => {
                        Scalars::Text(texts).write(row, bytes)
                    }
                    None => columnar::encode(ty, &cells, row, bytes),
                }
                (bytes.len() - start) as u32
            }));
        }
        self.rows += row_count(values);
        if self.held() >= GROUP_SIZE { self.write_group(out) } else { Ok(()) }
    }

    fn held(&self) -> usize {
        self.group.iter().map(|(bytes, lengths)| bytes.len() + size_of_val(&lengths[..])).sum()
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.write_group(out).map(|()| self.group.fill_with(Default::default))
    }
}

impl RcWriter {
    /// The buffers are kept for the next.
    fn write_group(&mut self, out: &mut Vec<u8>) -> Result<()> {
        match self.header.take() {
            Some(header) => header.write(&self.marker, out),
            None if self.rows > 0 => writable::write_marker(&self.marker, out),
            None => {}
        }
        if self.rows == 0 {
            return Ok(());
        }
        let (mut key, mut stored) = (Vec::new(), Vec::new());
        write_long(std::mem::take(&mut self.rows) as i64, &mut key);
        for (bytes, lengths) in &self.group {
            let (size, packed) = (bytes.len(), self.pack(bytes)?);
            [packed.len(), size].into_iter().for_each(|length| write_long(length as i64, &mut key));
            write_text(&code_lengths(lengths), &mut key);
            stored.push(packed);
        }
        let (size, key) = (key.len(), self.pack(&key)?);
        let whole = size + stored.iter().map(|part| part.len()).sum::<usize>();
        [whole, size, key.len()].into_iter().for_each(|length| write_int(length, out));
        std::iter::once(key).chain(stored).for_each(|part| out.extend_from_slice(&part));
        for (bytes, lengths) in &mut self.group {
            bytes.clear();
            lengths.clear();
        }
        Ok(())
    }
}
