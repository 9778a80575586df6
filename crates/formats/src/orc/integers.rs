//! Run-length encoding of integers. Both versions are read, and version 2 is written.

use skep_core::Result;
use skep_values::wide;

use super::compression::{InStream, Positions};
use super::runs::{read_varint, write_varint};
use super::{bits, damaged};

const LONGEST_RUN: usize = 512;
/// A shorter run of equal values saves less than the extra headers cost.
const WORTHWHILE_RUN: usize = 32;

const SHORT_REPEAT: u8 = 0;
const DIRECT: u8 = 1;
const PATCHED_BASE: u8 = 2;
const DELTA: u8 = 3;

/// The bit width that each five-bit code stands for.
pub const WIDTHS: [u8; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

/// The code of the narrowest width that has this many bits.
fn width_code(bits: u32) -> usize {
    WIDTHS.partition_point(|width| u32::from(*width) < bits).min(WIDTHS.len() - 1)
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

fn pack(values: impl Iterator<Item = u64>, width: u8, out: &mut Vec<u8>) {
    let (mut bits, mut held) = (0u128, 0);
    for value in values {
        (bits, held) = (bits << width | u128::from(value), held + usize::from(width));
        if held >= 64 {
            held -= 64;
            out.extend_from_slice(&((bits >> held) as u64).to_be_bytes());
        }
    }
    out.extend_from_slice(&((bits << (64 - held)) as u64).to_be_bytes()[..held.div_ceil(8)]);
}

fn unpack(stream: &mut InStream, width: u8, count: usize, out: &mut Vec<i64>) -> Result<()> {
    let size = (count * usize::from(width)).div_ceil(8);
    if let bytes = stream.peek(size)?
        && bytes.len() >= size
    {
        bits::unpack(bytes, width, count, out);
    }
    stream.take(size).map(drop)
}

pub fn write(mut values: &[i64], signed: bool, out: &mut Vec<u8>) {
    let code = |value: i64| if signed { zigzag(value) } else { value as u64 };
    let header =
        |kind: u8, width: usize, count: usize| [kind << 6 | (width << 1 | (count - 1) >> 8) as u8, (count - 1) as u8];
    while !values.is_empty() {
        let run = values.split_off(..next_run(values)).unwrap_or_default();
        let width = width_code(u64::BITS - run.iter().fold(0, |bits, value| bits | code(*value)).leading_zeros());
        match delta_width(run).filter(|delta| *delta < width || (*delta == 0 && run.len() >= WORTHWHILE_RUN)) {
            Some(width) => {
                out.extend(header(DELTA, width, run.len()));
                write_varint(code(run[0]).into(), out);
                write_varint(zigzag(run[1] - run[0]).into(), out);
                if width > 0 {
                    pack(run[1..].array_windows().map(|[a, b]| a.abs_diff(*b)), WIDTHS[width], out);
                }
            }
            None => {
                out.extend(header(DIRECT, width, run.len()));
                pack(run.iter().map(|value| code(*value)), WIDTHS[width], out);
            }
        }
    }
}

/// How many values the next header should cover: equal ones, or all up to the next stretch of equal ones.
fn next_run(values: &[i64]) -> usize {
    let values = &values[..values.len().min(LONGEST_RUN)];
    let is_constant = |part: &[i64]| part.iter().all(|value| *value == part[0]);
    match values.chunks_exact(WORTHWHILE_RUN).position(is_constant) {
        Some(0) => values.iter().take_while(|value| **value == values[0]).count(),
        Some(part) => {
            let (before, rest) = values.split_at(part * WORTHWHILE_RUN);
            before.len() - before.iter().rev().take_while(|value| **value == rest[0]).count()
        }
        None => values.len(),
    }
}

/// The width code for the differences of a run that only rises or only falls. 0 means that they are all the same.
fn delta_width(run: &[i64]) -> Option<usize> {
    let first = run.get(1).filter(|_| run.len() > 2)?.checked_sub(run[0])?;
    let (mut bits, mut is_fixed) = (0, true);
    for [a, b] in run[1..].array_windows() {
        let delta = b.checked_sub(*a).filter(|delta| *delta == 0 || (*delta < 0) == (first < 0))?;
        (bits, is_fixed) = (bits | delta.unsigned_abs(), is_fixed && delta == first);
    }
    Some(if is_fixed { 0 } else { width_code(u64::BITS - bits.leading_zeros()).max(1) })
}

pub struct IntegerDecoder {
    stream: InStream,
    signed: bool,
    is_version_2: bool,
    decoded: Vec<i64>,
    used: usize,
}

impl IntegerDecoder {
    pub fn new(stream: InStream, signed: bool, is_version_2: bool) -> Self {
        Self { stream, signed, is_version_2, decoded: Vec::new(), used: 0 }
    }

    pub fn take(&mut self, count: usize) -> Result<&[i64]> {
        self.decoded.drain(..std::mem::take(&mut self.used));
        while self.decoded.len() < count {
            if self.is_version_2 { self.read_version_2() } else { self.read_version_1() }?;
        }
        self.used = count;
        Ok(&self.decoded[..count])
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<()> {
        self.stream.seek(positions)?;
        self.used = self.decoded.len();
        self.take(positions.next()?).map(drop)
    }

    fn value(&self, coded: u64) -> i64 {
        if self.signed { unzigzag(coded) } else { coded as i64 }
    }

    fn varint(&mut self) -> Result<i64> {
        read_varint(&mut self.stream).map(|coded| self.value(coded as u64))
    }

    fn big_endian(&mut self, bytes: u8) -> Result<u64> {
        Ok(self.stream.take(bytes.into())?.iter().fold(0, |value, byte| value << 8 | u64::from(*byte)))
    }

    fn push_steps(&mut self, base: i64, step: i64, count: usize) {
        match step {
            0 => wide::extend(&mut self.decoded, (0..count).map(move |_| base)),
            _ => self.decoded.extend((0..count as i64).map(|at| base.wrapping_add(step.wrapping_mul(at)))),
        }
    }

    fn read_version_1(&mut self) -> Result<()> {
        match self.stream.byte()? {
            run @ ..0x80 => {
                let (step, base) = (self.stream.byte()? as i8, self.varint()?);
                self.push_steps(base, step.into(), usize::from(run) + 3);
            }
            literals => {
                for _ in usize::from(literals)..256 {
                    let value = self.varint()?;
                    self.decoded.push(value);
                }
            }
        }
        Ok(())
    }

    fn read_version_2(&mut self) -> Result<()> {
        let (first, start) = (self.stream.byte()?, self.decoded.len());
        if first >> 6 == SHORT_REPEAT {
            let coded = self.big_endian((first >> 3 & 7) + 1)?;
            self.decoded.resize(start + usize::from(first & 7) + 3, self.value(coded));
            return Ok(());
        }
        let (code, count) =
            (usize::from(first >> 1 & 31), (usize::from(first & 1) << 8 | usize::from(self.stream.byte()?)) + 1);
        match first >> 6 {
            DIRECT => {
                unpack(&mut self.stream, WIDTHS[code], count, &mut self.decoded)?;
                if self.signed {
                    wide::update(&mut self.decoded[start..], |value| unzigzag(value as u64));
                }
            }
            PATCHED_BASE => self.read_patched(WIDTHS[code], count)?,
            _ => {
                let (base, step) = (self.varint()?, unzigzag(read_varint(&mut self.stream)? as u64));
                self.push_steps(base, step, if code == 0 { count } else { count.min(2) });
                if code > 0 && count > 2 {
                    unpack(&mut self.stream, WIDTHS[code], count - 2, &mut self.decoded)?;
                    let (mut previous, differences) = (base.wrapping_add(step), &mut self.decoded[start + 2..]);
                    if step < 0 {
                        wide::update(differences, i64::wrapping_neg);
                    }
                    for value in differences {
                        previous = previous.wrapping_add(*value);
                        *value = previous;
                    }
                }
            }
        }
        Ok(())
    }

    /// Narrow offsets from a base, and a list of the high bits of the few that did not fit.
    fn read_patched(&mut self, width: u8, count: usize) -> Result<()> {
        let (third, fourth, start) = (self.stream.byte()?, self.stream.byte()?, self.decoded.len());
        let (base_bytes, patch_width, gap_width) =
            ((third >> 5) + 1, WIDTHS[usize::from(third & 31)], (fourth >> 5) + 1);
        let (coded, sign) = (self.big_endian(base_bytes)?, 1 << (base_bytes * 8 - 1));
        let base = if coded & sign == 0 { coded as i64 } else { -((coded & !sign) as i64) };
        if patch_width + gap_width > 64 || width == 64 {
            return Err(damaged("a run of numbers is malformed"));
        }
        unpack(&mut self.stream, width, count, &mut self.decoded)?;
        let (mut patches, mut at) = (Vec::new(), start);
        unpack(
            &mut self.stream,
            WIDTHS[width_code((patch_width + gap_width).into())],
            usize::from(fourth & 31),
            &mut patches,
        )?;
        for patch in patches.into_iter().map(|patch| patch as u64) {
            at = at.saturating_add((patch >> patch_width) as usize);
            let value = self.decoded.get_mut(at).ok_or_else(|| damaged("a run of numbers is malformed"))?;
            *value |= ((patch & ((1 << patch_width) - 1)) << width) as i64;
        }
        self.decoded[start..].iter_mut().for_each(|value| *value = value.wrapping_add(base));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::orc::compression::{Compression, Source};

    fn decoder(bytes: &[u8], signed: bool) -> IntegerDecoder {
        let (mut file, size) = (tempfile::tempfile().unwrap(), bytes.len() as u64);
        file.write_all(bytes).unwrap();
        IntegerDecoder::new(
            Source::new(skep_fs::Input::new(file, size), Compression::NONE, 0).stream(0..size),
            signed,
            true,
        )
    }

    #[test]
    fn what_is_written_is_read() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..300 {
            let (signed, mut values) = (random.bool(), Vec::new());
            for _ in 0..random.usize(..6) {
                let (mut value, shift, shape) = (random.i64(..) >> random.u32(..64), random.u32(..64), random.u8(..4));
                values.extend((0..random.usize(..700)).map(|_| {
                    let noise = random.i64(..) >> shift;
                    value = [value, value.wrapping_sub(7), value.wrapping_add(noise & i64::MAX >> shift), noise]
                        [usize::from(shape)];
                    if signed { value } else { value & i64::MAX }
                }));
            }
            let mut bytes = Vec::new();
            write(&values, signed, &mut bytes);
            let mut decoder = decoder(&bytes, signed);
            values.chunks(random.usize(1..900)).for_each(|part| assert_eq!(decoder.take(part.len()).unwrap(), part));
            assert!(decoder.take(1).is_err());
        }
    }

    #[test]
    fn patches_restore_the_high_bits() {
        // Four 4-bit offsets from -5, and one 8-bit patch at a gap of 2.
        let bytes = [0x86, 0x03, 0x07, 0x21, 0x85, 0x01, 0x2F, 0b1000_0000, 0b1100_0000];
        assert_eq!(decoder(&bytes, true).take(4).unwrap(), [-5, -4, (3 << 4) + 2 - 5, 10]);
    }
}
