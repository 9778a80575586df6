//! ORC's streams, which are compressed in blocks that each have a three-byte header.

use std::ops::Range;

use skep_core::Result;
use skep_fs::Input;

use super::damaged;
use crate::codec::block::Block;
use crate::failed;
use crate::properties::choose;

/// What the writer compresses at a time.
pub const BLOCK: usize = 256 << 10;
/// The most that a header can describe.
const LARGEST_BLOCK: u64 = 1 << 23;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compression(Option<Block>);

/// In the order of ORC's numbers for them.
const CODECS: [(&str, Option<Block>); 6] = [
    ("NONE", None),
    ("ZLIB", Some(Block::Deflate)),
    ("SNAPPY", Some(Block::Snappy)),
    ("LZO", Some(Block::Lzo)),
    ("LZ4", Some(Block::Lz4)),
    ("ZSTD", Some(Block::Zstd)),
];

impl Compression {
    pub const NONE: Self = Self(None);

    pub fn named(name: &str) -> Result<Self> {
        choose("orc.compress", name, &CODECS).map(Self)
    }

    pub fn numbered(number: i32) -> Result<Self> {
        CODECS.get(number as usize).map(|(_, block)| Self(*block)).ok_or_else(|| damaged("its codec is unknown"))
    }

    pub fn number(self) -> i32 {
        CODECS.iter().take_while(|(_, block)| *block != self.0).count() as i32
    }

    /// Appends `plain` as blocks.
    pub fn pack(self, plain: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.pack_unless(&mut 0, plain, out)
    }

    /// So many blocks are `untried`: they are stored as they are, like the one before them.
    fn pack_unless(self, untried: &mut u8, plain: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let Some(codec) = self.0 else {
            out.extend_from_slice(plain);
            return Ok(());
        };
        for block in plain.chunks(BLOCK) {
            let start = out.len() + 3;
            out.resize(start, 0);
            if *untried == 0 {
                codec.pack(block, out)?;
            }
            // A block that hardly shrinks is not worth unpacking. This keeps a file within a tenth of what it could be.
            let is_original = *untried > 0 || out.len() - start >= block.len() - block.len() / 12;
            if is_original {
                *untried = untried.checked_sub(1).unwrap_or(3);
                out.truncate(start);
                out.extend_from_slice(block);
            }
            let header = (out.len() - start) << 1 | usize::from(is_original);
            out[start - 3..start].copy_from_slice(&header.to_le_bytes()[..3]);
        }
        Ok(())
    }
}

/// A stream that is being written.
pub struct OutStream {
    compression: Compression,
    /// Encoders append here, and then call [`Self::settle`].
    pub pending: Vec<u8>,
    packed: Vec<u8>,
    packed_from: usize,
    untried: u8,
    /// The size before compression at the start of each group of rows.
    marks: Vec<usize>,
}

impl OutStream {
    pub fn new(compression: Compression) -> Self {
        Self { compression, pending: Vec::new(), packed: Vec::new(), packed_from: 0, untried: 0, marks: Vec::new() }
    }

    /// Compresses the blocks that are full, while they are still in the cache.
    pub fn settle(&mut self) -> Result<()> {
        let whole = self.pending.len() / BLOCK * BLOCK;
        self.compression.pack_unless(&mut self.untried, &self.pending[..whole], &mut self.packed)?;
        self.pending.drain(..whole);
        self.packed_from += whole;
        Ok(())
    }

    /// The size before compression.
    pub fn size(&self) -> usize {
        self.packed_from + self.pending.len()
    }

    pub fn mark(&mut self) {
        self.marks.push(self.size());
    }

    /// Moves the stream's bytes to `out`, and starts afresh. Gives each mark as a row index has it: the offset of a
    /// block, and an offset in what that block holds.
    pub fn finish(&mut self, out: &mut Vec<u8>) -> Result<Vec<Vec<u64>>> {
        let Self { compression, pending, packed, marks, .. } = std::mem::replace(self, Self::new(self.compression));
        let start = out.len();
        out.extend_from_slice(&packed);
        compression.pack(&pending, out)?;
        if compression == Compression::NONE {
            return Ok(marks.into_iter().map(|mark| vec![mark as u64]).collect());
        }
        let after =
            |block: &usize| out[start + block..].first_chunk().map(|header| block + 3 + read_header(header).0 as usize);
        let blocks: Vec<_> = std::iter::successors(Some(0), after).collect();
        Ok(marks.into_iter().map(|mark| vec![blocks[mark / BLOCK] as u64, (mark % BLOCK) as u64]).collect())
    }
}

/// A block's length, and whether it is stored as it is.
fn read_header(&[low, middle, high]: &[u8; 3]) -> (u64, bool) {
    (u64::from(u32::from_le_bytes([low, middle, high, 0]) >> 1), low & 1 == 1)
}

/// What is left of a row index's positions for one column.
pub struct Positions<'a>(pub &'a [u64]);

impl Positions<'_> {
    pub fn next(&mut self) -> Result<usize> {
        let position = self.0.split_off_first().filter(|position| **position < 1 << 48);
        position.map(|position| *position as usize).ok_or_else(|| damaged("a row index is malformed"))
    }
}

/// A file, and how its streams are compressed.
#[derive(Clone)]
pub struct Source {
    input: Input,
    compression: Compression,
    block_size: usize,
}

impl Source {
    pub fn new(input: Input, compression: Compression, block_size: u64) -> Self {
        Self { input, compression, block_size: block_size.min(LARGEST_BLOCK) as usize }
    }

    pub fn size(&self) -> u64 {
        self.input.size()
    }

    pub fn stream(&self, range: Range<u64>) -> InStream {
        let (source, start) = (self.clone(), range.start);
        InStream { source, start, unread: range, block: Vec::new(), buffer: Vec::new(), ready: 0..0, newest: None }
    }

    pub fn message<M: prost::Message + Default>(&self, range: Range<u64>) -> Result<M> {
        M::decode(self.stream(range).peek(1 << 28)?).map_err(|_| damaged("a footer is malformed"))
    }
}

/// A stream that is being read, one block at a time.
pub struct InStream {
    source: Source,
    start: u64,
    unread: Range<u64>,
    block: Vec<u8>,
    buffer: Vec<u8>,
    /// The part of `buffer` that is decompressed and not yet taken.
    ready: Range<usize>,
    /// Where the last block that was read is in the file, and in `buffer`.
    newest: Option<(u64, usize)>,
}

impl InStream {
    /// The next bytes: at least `wanted` of them, unless the stream ends first.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> Result<&[u8]> {
        while self.ready.len() < wanted && !self.unread.is_empty() {
            self.read_block()?;
        }
        Ok(&self.buffer[self.ready.clone()])
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&[u8]> {
        if self.peek(count)?.len() < count {
            return Err(damaged("a stream ends early"));
        }
        self.ready.start += count;
        Ok(&self.buffer[self.ready.start - count..self.ready.start])
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        let block = (self.start + positions.next()? as u64).min(self.unread.end);
        match self.newest {
            Some((newest, start)) if newest == block => self.ready.start = start,
            _ => (self.unread.start, self.ready, self.newest) = (block, 0..0, None),
        }
        self.take(if self.source.compression == Compression::NONE { 0 } else { positions.next()? }).map(drop)
    }

    /// Where in the file the next `count` bytes are.
    fn pass(&mut self, count: u64) -> Result<Range<u64>> {
        if count > self.unread.end - self.unread.start {
            return Err(damaged("a block runs past its stream"));
        }
        self.unread.start += count;
        Ok(self.unread.start - count..self.unread.start)
    }

    fn read_raw(&mut self, count: u64) -> Result<()> {
        let range = self.pass(count)?;
        self.block.clear();
        self.source.input.read_into(range, &mut self.block).map_err(failed)
    }

    fn read_block(&mut self) -> Result<()> {
        let offset = self.unread.start;
        let (length, is_original) = if self.source.compression == Compression::NONE {
            ((self.unread.end - self.unread.start).min(BLOCK as u64), true)
        } else {
            self.read_raw(3)?;
            read_header(&[self.block[0], self.block[1], self.block[2]])
        };
        if self.ready.start > 0 {
            self.buffer.copy_within(self.ready.clone(), 0);
            self.ready = 0..self.ready.len();
        }
        self.newest = Some((offset, self.ready.end));
        let Some(codec) = self.source.compression.0.filter(|_| !is_original) else {
            let range = self.pass(length)?;
            self.buffer.truncate(self.ready.end);
            self.source.input.read_into(range, &mut self.buffer).map_err(failed)?;
            self.ready.end = self.buffer.len();
            return Ok(());
        };
        self.read_raw(length)?;
        // A small stream should not cost a whole block.
        let most = self.source.block_size.min(codec.most_unpacked(&self.block));
        if self.buffer.len() < self.ready.end + most {
            self.buffer.resize(self.ready.end + most, 0);
        }
        let room = &mut self.buffer[self.ready.end..];
        self.ready.end += codec.unpack(&self.block, room).ok_or_else(|| damaged("a block does not decompress"))?;
        Ok(())
    }
}
