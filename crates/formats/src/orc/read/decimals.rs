//! A decimal is a variable-length integer in one stream, and its scale in another. Where each integer ends is found
//! first, a word at a time, so that decoding one does not wait for the one before, and can be left out.

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array};
use arrow::datatypes::Decimal128Type;
use skep_core::{Result, Type};
use skep_values::{decimal, wide};

use crate::decoded::{Picks, SET_BITS, gather};
use crate::orc::compression::InStream;
use crate::orc::damaged;
use crate::orc::integers::unzigzag;
use crate::orc::runs::{short_varint, take_varint};
use crate::scalar;

/// No integer has more bytes.
const LONGEST: usize = 19;
const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// Where each of the first `count` integers starts, and where the last ends.
#[inline(always)]
fn starts(bytes: &[u8], count: usize) -> Option<Vec<u32>> {
    let (words, rest) = bytes.as_chunks::<8>();
    let (mut starts, mut found) = (vec![0; count.min(bytes.len()) + 9], 1);
    for at in 0..=words.len() {
        let word = words
            .get(at)
            .map_or_else(|| last_word(rest, 0) | HIGH_BITS << (8 * rest.len()), |it| u64::from_le_bytes(*it));
        // One multiplication gathers a bit from each byte, and another adds them up.
        let ends = (!word & HIGH_BITS) >> 7;
        let [bits, total] =
            [0x0102_0408_1020_4080, 0x0101_0101_0101_0101].map(|by| (ends.wrapping_mul(by) >> 56) as usize);
        *starts[found..].first_chunk_mut()? = SET_BITS[bits].map(|last| 8 * at as u32 + last + 1);
        found += total;
        if found > count {
            starts.truncate(count + 1);
            return Some(starts);
        }
    }
    None
}

#[cold]
fn last_word(bytes: &[u8], start: u32) -> u64 {
    bytes[start as usize..].iter().rfold(0, |word, byte| word << 8 | u64::from(*byte))
}

/// Those of `count` integers that are picked, a size that none exceeds, and the bytes that all take.
fn integers(bytes: &[u8], count: usize, picks: Picks) -> Option<(Vec<i128>, u128, usize)> {
    if let Some(singles) = bytes.get(..count).filter(|bytes| bytes.is_ascii()) {
        let size = wide::fold(singles, 0, u8::max).div_ceil(2);
        return Some((gather(singles, picks, |byte| unzigzag(byte.into()).into()), size.into(), count));
    }
    let starts = wide::run(
        #[inline(always)]
        || starts(bytes, count),
    )?;
    let (starts, length) = (&starts[..count], starts[count] as usize);
    // An integer of up to eight bytes is read with no branch. One that is longer sends them all another way.
    let mut words = gather(starts, picks, move |start| {
        let whole = bytes.get(start as usize..start as usize + 8).and_then(<[u8]>::first_chunk);
        whole.map_or_else(|| last_word(bytes, start), |word| u64::from_le_bytes(*word))
    });
    if wide::fold(&words, 0, |endless, word| endless | u64::from(word & HIGH_BITS == HIGH_BITS)) == 0 {
        wide::update(&mut words, short_varint);
        let size = wide::fold(&words, 0, |bits, coded| bits | coded).div_ceil(2);
        wide::update(&mut words, |coded| unzigzag(coded) as u64);
        return Some((gather(&words, None, |value| (value as i64).into()), size.into(), length));
    }
    let values = gather(starts, picks, |start| {
        let coded = take_varint(&mut &bytes[start as usize..]).unwrap_or(u128::MAX);
        (coded >> 1) as i128 ^ -((coded & 1) as i128)
    });
    let size = values.iter().fold(0, |bits, value| bits | value.unsigned_abs());
    Some((values, size, length))
}

pub fn read(ty: &Type, digits: &mut InStream, scales: &[i64], picks: Picks) -> Result<ArrayRef> {
    let (bytes, (precision, scale)) = (digits.peek(LONGEST * scales.len())?, ty.digits().unwrap_or_default());
    let (values, size, length) = integers(bytes, scales.len(), picks).ok_or_else(|| damaged("a stream ends early"))?;
    digits.take(length)?;
    // Java's writer drops trailing zeros, and so lowers the scales. Others mostly keep the column's.
    let is_plain = wide::fold(scales, 0, move |bits, own| bits | (own ^ i64::from(scale))) == 0
        && size < decimal::power(precision) as u128;
    if is_plain {
        return Ok(Arc::new(Decimal128Array::from(values).with_data_type(ty.arrow())));
    }
    let fit = |(value, own): (i128, i32)| decimal::fit(decimal::rescale(value, own, scale.into())?, precision);
    Ok(scalar::collect::<Decimal128Type>(ty, values.into_iter().zip(gather(scales, picks, |own| own as i32)).map(fit)))
}
