//! Hadoop's SequenceFile. Hive ignores the keys, and each value is a row.

use std::ops::Range;

use skep_core::{Error, Result};
use skep_fs::Input;

use super::lines::PIECE;
use super::records::{Records, Rows};
use crate::codec::Codec;
use crate::frames::{self, Frames, Marker};
use crate::writable::{self, Header, read_int, read_long, sized, write_int, write_long, write_text};

const TEXT: &str = "org.apache.hadoop.io.Text";
const BYTES: &str = "org.apache.hadoop.io.BytesWritable";
const LONG: &str = "org.apache.hadoop.io.LongWritable";

pub struct RecordReader {
    frames: Frames,
    header: Header,
    unpacked: Vec<u8>,
}

impl RecordReader {
    pub fn new(input: Input, range: Range<u64>) -> Result<Self> {
        let mut frames = Frames::new("SequenceFile", input);
        let header = Header::read(&mut frames, range)?;
        if ![TEXT, BYTES].contains(&&*header.classes[1]) {
            return Err(Error::not_implemented(format!("a SequenceFile whose values are {}", header.classes[1])));
        }
        Ok(Self { frames, header, unpacked: Vec::new() })
    }
}

impl Records for RecordReader {
    fn fill(&mut self, rows: &mut Rows) -> Result<()> {
        let is_text = self.header.classes[1] == TEXT;
        rows.bytes.reserve(PIECE + PIECE / 8);
        while rows.bytes.len() < PIECE && writable::has_record(&mut self.frames)? {
            let offset = self.frames.position();
            let (count, mut values) = next_values(&mut self.frames, &self.header, None, &mut self.unpacked)?;
            let mut push = |_| {
                let row = if is_text { sized(&mut values, read_long) } else { sized(&mut values, read_int) };
                row.map(|row| rows.push(row, offset))
            };
            if (0..count).try_for_each(&mut push).is_none() || !values.is_empty() {
                return Err(self.frames.damaged("a value has the wrong length"));
            }
        }
        Ok(())
    }
}

/// The values of the next record or block, and how many they are. Their keys are appended to `keys`.
#[inline]
pub fn next_values<'a>(
    frames: &'a mut Frames,
    header: &Header,
    keys: Option<&mut Vec<u8>>,
    unpacked: &'a mut Vec<u8>,
) -> Result<(usize, &'a [u8])> {
    let (count, length) = if header.packs_blocks {
        // The lengths of the keys and of the values, which they themselves repeat.
        let skip_lengths = |frames: &mut Frames| frames.count(read_long).and_then(|length| frames.skip(length));
        let count = frames.count(read_long)?;
        skip_lengths(frames)?;
        match (frames.count(read_long)?, keys.zip(header.codec)) {
            (length, Some((keys, codec))) => codec.unpack_into(frames.take(length)?, keys)?,
            (length, None) => _ = frames.skip(length)?,
        }
        skip_lengths(frames)?;
        (count, frames.count(read_long)?)
    } else {
        let (whole, key) = (frames.count(read_int)?, frames.count(read_int)?);
        match keys {
            Some(keys) => keys.extend_from_slice(frames.take(key)?),
            None => _ = frames.skip(key)?,
        }
        (1, whole.checked_sub(key).ok_or_else(|| frames.damaged("a key is longer than its record"))?)
    };
    let Some(codec) = header.codec else { return Ok((count, frames.take(length)?)) };
    unpacked.clear();
    codec.unpack_into(frames.take(length)?, unpacked).map(|()| (count, &unpacked[..]))
}

/// Gathers rows into blocks. A packed file is always packed by the block, which every reader accepts.
pub struct RecordWriter {
    /// Until it has been written.
    header: Option<Header>,
    codec: Option<&'static Codec>,
    marker: Marker,
    is_text: bool,
    rows: usize,
    keys: Vec<u8>,
    lengths: Vec<u8>,
    pub block: Vec<u8>,
}

impl RecordWriter {
    pub fn new(is_text: bool, codec: Option<&'static Codec>) -> Self {
        Self::with_keys(BYTES, is_text, codec)
    }

    /// For [`Self::push_numbered`].
    pub fn numbered(is_text: bool, codec: Option<&'static Codec>) -> Self {
        Self::with_keys(LONG, is_text, codec)
    }

    fn with_keys(class: &str, is_text: bool, codec: Option<&'static Codec>) -> Self {
        let classes = [class, if is_text { TEXT } else { BYTES }].map(str::to_owned);
        let header = Some(Header { classes, codec, packs_blocks: codec.is_some(), metadata: Vec::new() });
        let (keys, lengths, block) = Default::default();
        Self { header, codec, marker: frames::new_marker(), is_text, rows: 0, keys, lengths, block }
    }

    pub fn push(&mut self, row: &[u8], out: &mut Vec<u8>) -> Result<()> {
        // An empty `BytesWritable`.
        self.push_record([0; 4], row, out)
    }

    pub fn push_numbered(&mut self, key: i64, row: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.push_record(key.to_be_bytes(), row, out)
    }

    fn push_record<const KEY: usize>(&mut self, key: [u8; KEY], row: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let start = self.block.len();
        if self.codec.is_none() {
            // Room for the record's length, and then the key's.
            self.block.extend([0, 0, 0, 0, 0, 0, 0, KEY as u8]);
            self.block.extend(key);
        } else {
            self.keys.extend(key);
        }
        if self.is_text {
            write_long(row.len() as i64, &mut self.block)
        } else {
            write_int(row.len(), &mut self.block)
        }
        self.block.extend_from_slice(row);
        let length = self.block.len() - start;
        match self.codec {
            Some(_) => write_long(length as i64, &mut self.lengths),
            None => self.block[start..start + 4].copy_from_slice(&(length as u32 - 8).to_be_bytes()),
        }
        self.rows += 1;
        if self.block.len() >= PIECE / 2 { self.write_block(out) } else { Ok(()) }
    }

    pub fn flush(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.write_block(out).map(|()| self.block = Vec::new())
    }

    fn write_block(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.header.take().iter().for_each(|header| header.write(&self.marker, out));
        let rows = std::mem::take(&mut self.rows);
        if rows == 0 {
            return Ok(());
        }
        writable::write_marker(&self.marker, out);
        let Some(codec) = self.codec else {
            out.append(&mut self.block);
            return Ok(());
        };
        write_long(rows as i64, out);
        let (keys, block) = (std::mem::take(&mut self.keys), std::mem::take(&mut self.block));
        let parts = [vec![(keys.len() / rows) as u8; rows], keys, std::mem::take(&mut self.lengths), block];
        parts.iter().try_for_each(|part| codec.pack(part).map(|packed| write_text(&packed, out)))
    }
}
