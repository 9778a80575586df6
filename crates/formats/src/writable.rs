//! Hadoop's encodings of numbers, and the header that SequenceFile and RCFile share.

use std::ops::Range;

use skep_core::{Error, Result};
use skep_values::decimal;

use crate::codec::Codec;
use crate::frames::{Frames, Marker};

/// Where a record's length would be, this announces a marker.
const ESCAPE: [u8; 4] = [0xFF; 4];

/// Hadoop's `VLong`: one byte for a small number, and otherwise a byte that gives the sign and how many follow.
#[inline]
pub fn read_long(bytes: &mut &[u8]) -> Option<i64> {
    let first = *bytes.split_off_first()? as i8;
    if first >= -112 {
        return Some(first.into());
    }
    let (length, flip) = if first < -120 { (-120 - first, -1) } else { (-112 - first, 0) };
    Some(bytes.split_off(..length as usize)?.iter().fold(0, |value, byte| value << 8 | i64::from(*byte)) ^ flip)
}

#[inline]
pub fn write_long(value: i64, out: &mut Vec<u8>) {
    if (-112..=127).contains(&value) {
        return out.push(value as u8);
    }
    let (magnitude, base) = if value < 0 { (!value, -120) } else { (value, -112) };
    let unused = magnitude.leading_zeros() as usize / 8;
    out.push((base - (8 - unused) as i8) as u8);
    // A copy of fixed size needs no call.
    out.extend_from_slice(&(magnitude << (8 * unused)).to_be_bytes());
    out.truncate(out.len() - unused);
}

#[inline]
pub fn read_int(bytes: &mut &[u8]) -> Option<i64> {
    Some(i32::from_be_bytes(*bytes.split_off(..4)?.first_chunk()?).into())
}

pub fn write_int(value: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(value as u32).to_be_bytes());
}

/// The bytes after a length in the encoding that `read` reads.
#[inline]
pub fn sized<'t>(bytes: &mut &'t [u8], read: impl Fn(&mut &'t [u8]) -> Option<i64>) -> Option<&'t [u8]> {
    let length = read(bytes)?.try_into().ok()?;
    bytes.split_off(..length)
}

pub fn write_text(text: &[u8], out: &mut Vec<u8>) {
    write_long(text.len() as i64, out);
    out.extend_from_slice(text);
}

/// An integer from its two's complement, most significant byte first, as Java's `BigInteger` gives it.
#[inline]
pub fn big_integer(bytes: &[u8]) -> Option<i128> {
    if let length @ 1..=8 = bytes.len() {
        return Some((skep_values::word::of_few(bytes).swap_bytes() as i64 >> (64 - 8 * length)).into());
    }
    let sign = if bytes.first().is_some_and(|first| *first >= 0x80) { -1 } else { 0 };
    let (padding, digits) = bytes.split_at(bytes.len().saturating_sub(16));
    let value = digits.iter().fold(sign, |value, byte| value << 8 | i128::from(*byte));
    (padding.iter().all(|byte| *byte == sign as u8) && value >> 127 == sign).then_some(value)
}

/// The fewest bytes that [`big_integer`] needs for `value`.
pub fn big_integer_length(value: i128) -> usize {
    (128 - (value ^ (value >> 127)).leading_zeros() as usize) / 8 + 1
}

/// As `HiveDecimalWritable` has it: a scale, and then the digits. The inner value is missing if the type cannot hold it.
#[inline]
pub fn read_decimal(bytes: &mut &[u8], precision: u8, scale: u8) -> Option<Option<i128>> {
    let (own, digits) = (i16::try_from(read_long(bytes)?).ok()?, big_integer(sized(bytes, read_long)?)?);
    Some(decimal::rescale(digits, own.into(), scale.into()).and_then(|it| decimal::fit(it, precision)))
}

#[inline]
pub fn write_decimal(value: i128, scale: u8, out: &mut Vec<u8>) {
    let (digits, scale) = decimal::normalize(value, scale);
    write_long(scale.into(), out);
    let unused = 16 - big_integer_length(digits);
    out.push(16 - unused as u8);
    // A copy of fixed size needs no call.
    out.extend_from_slice(&(digits << (8 * unused)).to_be_bytes());
    out.truncate(out.len() - unused);
}

pub struct Header {
    /// Of the keys and of the values. A newer RCFile names none.
    pub classes: [String; 2],
    pub codec: Option<&'static Codec>,
    pub packs_blocks: bool,
    pub metadata: Vec<[String; 2]>,
}

impl Header {
    pub const SEQUENCE_MAGIC: &[u8] = b"SEQ\x06";
    pub const RC_MAGIC: &[u8] = b"RCF\x01";

    /// Leaves `frames` at the first record of `range`.
    pub fn read(frames: &mut Frames, range: Range<u64>) -> Result<Self> {
        let text = |frames: &mut Frames| {
            let length = frames.count(read_long)?;
            frames.take(length).map(|text| String::from_utf8_lossy(text).into_owned())
        };
        let is_sequence = match frames.take(4)? {
            Self::SEQUENCE_MAGIC => true,
            Self::RC_MAGIC => false,
            _ => return Err(Error::not_implemented("this version of the file's format")),
        };
        let classes = if is_sequence { [text(frames)?, text(frames)?] } else { Default::default() };
        let (is_packed, packs_blocks) = (frames.take(1)? != [0], is_sequence && frames.take(1)? != [0]);
        let codec = is_packed.then(|| Codec::of_class(&text(frames)?)).transpose()?;
        let metadata =
            (0..frames.count(read_int)?).map(|_| Ok([text(frames)?, text(frames)?])).collect::<Result<_>>()?;
        frames.start(range).map(|()| Self { classes, codec, packs_blocks, metadata })
    }

    pub fn write(&self, marker: &Marker, out: &mut Vec<u8>) {
        let is_sequence = !self.classes[0].is_empty();
        out.extend_from_slice(if is_sequence { Self::SEQUENCE_MAGIC } else { Self::RC_MAGIC });
        self.classes.iter().filter(|_| is_sequence).for_each(|class| write_text(class.as_bytes(), out));
        out.push(self.codec.is_some().into());
        out.extend(is_sequence.then_some(u8::from(self.packs_blocks)));
        self.codec.iter().for_each(|codec| write_text(codec.class.as_bytes(), out));
        write_int(self.metadata.len(), out);
        self.metadata.iter().flatten().for_each(|text| write_text(text.as_bytes(), out));
        out.extend_from_slice(marker);
    }

    pub fn is_rcfile(&self) -> bool {
        self.classes[0].is_empty() || self.classes[0].ends_with("RCFile$KeyBuffer")
    }
}

/// Passes any markers, and tells whether a record of this reader's range follows.
#[inline]
pub fn has_record(frames: &mut Frames) -> Result<bool> {
    while frames.peek(4)?.starts_with(&ESCAPE) {
        frames.skip(4).and_then(|_| frames.pass_marker())?;
    }
    Ok(!frames.is_at_end())
}

pub fn write_marker(marker: &Marker, out: &mut Vec<u8>) {
    out.extend(ESCAPE.iter().chain(marker));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_they_were_written() {
        let mut random = fastrand::Rng::with_seed(21);
        for _ in 0..5000 {
            let (long, wide, mut out) =
                (random.i64(..) >> random.u32(..64), random.i128(..) >> random.u32(..128), Vec::new());
            write_long(long, &mut out);
            let mut bytes = &out[..];
            assert_eq!((read_long(&mut bytes), bytes.len()), (Some(long), 0));
            assert_eq!(big_integer(&wide.to_be_bytes()[16 - big_integer_length(wide)..]), Some(wide));
        }
    }
}
