//! Codecs that pack one block in memory, with no framing. Each file format frames the blocks in its own way.

use std::io::Write;

use skep_core::Result;

use super::snappy;
use crate::{failed, guard};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Block {
    Deflate,
    Snappy,
    Lzo,
    Lz4,
    Zstd,
}

impl Block {
    /// Appends `plain`, packed.
    pub fn pack(self, plain: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let bound = lz4_flex::block::get_maximum_output_size(plain.len());
        match self {
            Self::Deflate => {
                let mut encoder = flate2::write::DeflateEncoder::new(out, flate2::Compression::new(4));
                encoder.write_all(plain).and_then(|()| encoder.try_finish()).map_err(failed)
            }
            Self::Snappy => {
                snappy::pack(plain, out);
                Ok(())
            }
            Self::Lzo => {
                super::lzo::pack(plain, out);
                Ok(())
            }
            Self::Lz4 => fill(out, bound, |room| lz4_flex::block::compress_into(plain, room).map_err(failed)),
            Self::Zstd => fill(out, bound + 128, |room| zstd::bulk::compress_to_buffer(plain, room, 3).map_err(failed)),
        }
    }

    /// No sound block grows to more.
    pub fn most_unpacked(self, packed: &[u8]) -> usize {
        if self == Self::Snappy { snappy::size(packed).unwrap_or(0) } else { packed.len() << 15 }
    }

    /// Gives the length of the result, or nothing if the block is malformed or does not fit.
    pub fn unpack(self, packed: &[u8], room: &mut [u8]) -> Option<usize> {
        match self {
            Self::Deflate => {
                let mut inflater = flate2::Decompress::new(false);
                let status = inflater.decompress(packed, room, flate2::FlushDecompress::Finish).ok()?;
                (status == flate2::Status::StreamEnd).then(|| inflater.total_out() as usize)
            }
            Self::Snappy => snappy::unpack(packed, room),
            Self::Lzo => {
                let plain = guard::contain(|| lzokay_native::decompress_all(packed, Some(room.len())))?.ok()?;
                room.get_mut(..plain.len())?.copy_from_slice(&plain);
                Some(plain.len())
            }
            Self::Lz4 => lz4_flex::block::decompress_into(packed, room).ok(),
            Self::Zstd => zstd::bulk::decompress_to_buffer(packed, room).ok(),
        }
    }
}

/// Lets `write` append up to `most` bytes.
fn fill(out: &mut Vec<u8>, most: usize, write: impl FnOnce(&mut [u8]) -> Result<usize>) -> Result<()> {
    let start = out.len();
    out.resize(start + most, 0);
    let written = write(&mut out[start..])?;
    out.truncate(start + written);
    Ok(())
}
