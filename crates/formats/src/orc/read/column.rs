//! Decodes one column of one stripe. A column's streams hold nothing for the rows in which it or a parent is NULL.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::NullBuffer;
use arrow::datatypes::*;
use skep_core::page::Page;
use skep_core::{Error, Result, Type};
use skep_values::time::{SECOND, Zone};
use skep_values::wide;

use super::decimals;
use super::stripe::OpenStripe;
use crate::decoded::{Picks, gather};
use crate::orc::compression::{InStream, Positions};
use crate::orc::integers::IntegerDecoder;
use crate::orc::proto::{RowIndex, encoding, stream};
use crate::orc::runs::ByteDecoder;
use crate::orc::{TIMESTAMP_BASE, damaged};
use crate::{nested, scalar};

pub struct ColumnDecoder {
    number: u32,
    ty: Type,
    /// Read at the first seek.
    index: Option<RowIndex>,
    present: Option<ByteDecoder>,
    values: Values,
    children: Vec<ColumnDecoder>,
}

enum Values {
    /// Booleans, bytes and a union's tags.
    Bytes(ByteDecoder),
    /// Integers, dates and the lengths of lists.
    Integers(IntegerDecoder),
    Floats(InStream),
    Strings {
        data: InStream,
        lengths: IntegerDecoder,
    },
    Dictionary {
        entries: ArrayRef,
        codes: IntegerDecoder,
    },
    Decimals {
        digits: InStream,
        scales: IntegerDecoder,
    },
    Timestamps {
        seconds: IntegerDecoder,
        nanos: IntegerDecoder,
        zone: Zone,
    },
    Struct,
}

impl ColumnDecoder {
    /// `next` is the column's number, and is moved past the columns inside it.
    pub fn new(ty: &Type, next: &mut u32, stripe: &OpenStripe) -> Result<Self> {
        let number = std::mem::replace(next, *next + 1);
        let encoding = stripe.encodings.get(number as usize).ok_or_else(|| damaged("a column has no encoding"))?;
        let range = |kind| stripe.range(number, kind);
        let open = |kind| stripe.source.stream(range(kind).unwrap_or(0..0));
        let integers = |kind, signed| IntegerDecoder::new(open(kind), signed, encoding.kind >= encoding::DIRECT_V2);
        let values = match ty {
            Type::Boolean | Type::TinyInt | Type::Union(_) => Values::Bytes(ByteDecoder::new(open(stream::DATA))),
            Type::Float | Type::Double => Values::Floats(open(stream::DATA)),
            Type::Decimal(..) => {
                Values::Decimals { digits: open(stream::DATA), scales: integers(stream::SECONDARY, true) }
            }
            Type::Timestamp => Values::Timestamps {
                seconds: integers(stream::DATA, true),
                nanos: integers(stream::SECONDARY, false),
                zone: stripe.zone.ok_or_else(|| Error::execution("the file's time zone is unknown"))?,
            },
            Type::Array(_) | Type::Map(..) => Values::Integers(integers(stream::LENGTH, false)),
            Type::Struct(_) => Values::Struct,
            _ if !ty.is_text() && *ty != Type::Binary => Values::Integers(integers(stream::DATA, true)),
            _ if [encoding::DICTIONARY, encoding::DICTIONARY_V2].contains(&encoding.kind) => {
                let size = encoding.dictionary_size.unwrap_or(0) as usize;
                let entries =
                    strings(ty, &mut open(stream::DICTIONARY), integers(stream::LENGTH, false).take(size)?, None)?;
                Values::Dictionary { entries, codes: integers(stream::DATA, false) }
            }
            _ => Values::Strings { data: open(stream::DATA), lengths: integers(stream::LENGTH, false) },
        };
        let children = ty.children().into_iter().map(|child| Self::new(child, next, stripe)).collect::<Result<_>>()?;
        let present = range(stream::PRESENT).map(|_| ByteDecoder::new(open(stream::PRESENT)));
        Ok(Self { number, ty: ty.clone(), index: None, present, values, children })
    }

    pub fn has_index(&self, stripe: &OpenStripe) -> bool {
        stripe.range(self.number, stream::ROW_INDEX).is_some()
    }

    /// Moves to the start of a group of rows.
    pub fn seek(&mut self, group: usize, stripe: &OpenStripe) -> Result<()> {
        let index = self.index.take().map_or_else(|| stripe.index(self.number, stream::ROW_INDEX), Ok)?;
        let positions = &mut Positions(self.index.insert(index).groups.get(group).map_or(&[], |it| &it.positions));
        self.present.iter_mut().try_for_each(|present| present.seek(positions, true))?;
        match &mut self.values {
            Values::Bytes(bytes) => bytes.seek(positions, self.ty == Type::Boolean),
            Values::Integers(integers) | Values::Dictionary { codes: integers, .. } => integers.seek(positions),
            Values::Floats(data) => data.seek(positions),
            Values::Strings { data, lengths: integers } | Values::Decimals { digits: data, scales: integers } => {
                data.seek(positions).and_then(|()| integers.seek(positions))
            }
            Values::Timestamps { seconds, nanos, .. } => seconds.seek(positions).and_then(|()| nanos.seek(positions)),
            Values::Struct => Ok(()),
        }?;
        if !positions.0.is_empty() {
            return Err(damaged("a row index is malformed"));
        }
        self.children.iter_mut().try_for_each(|child| child.seek(group, stripe))
    }

    /// Passes over `rows` values, and decodes those that are picked.
    pub fn read(&mut self, rows: usize, picks: Picks) -> Result<ArrayRef> {
        let present = self.present.as_mut().map(|present| present.bits(rows).map(NullBuffer::new)).transpose()?;
        let Some(present) = present.filter(|present| present.null_count() > 0) else {
            return self.read_present(rows, picks);
        };
        let count = rows - present.null_count();
        let Some(picks) = picks else { return nested::spread(&self.read_present(count, None)?, present) };
        let (mut places, is_valid) = (vec![0; rows], |row: &&u32| present.is_valid(**row as usize));
        present.valid_indices().zip(0..).for_each(|(row, place)| places[row] = place);
        let dense: Vec<_> = picks.iter().filter(is_valid).map(|row| places[*row as usize]).collect();
        nested::spread(&self.read_present(count, Some(&dense))?, picks.iter().map(|row| is_valid(&row)).collect())
    }

    fn read_present(&mut self, count: usize, picks: Picks) -> Result<ArrayRef> {
        let ty = &self.ty;
        Ok(match (&mut self.values, ty) {
            (Values::Bytes(bytes), Type::TinyInt) => {
                Arc::new(Int8Array::from(gather(bytes.bytes(count)?, picks, |it| it as i8)))
            }
            (Values::Integers(values), _) if ty.is_primitive() => {
                let values = values.take(count)?;
                match ty {
                    Type::SmallInt => Arc::new(Int16Array::from(gather(values, picks, |it| it as i16))),
                    Type::Int => Arc::new(Int32Array::from(gather(values, picks, |it| it as i32))),
                    Type::Date => Arc::new(Date32Array::from(gather(values, picks, |it| it as i32))),
                    _ => Arc::new(Int64Array::from(gather(values, picks, |it| it))),
                }
            }
            (Values::Floats(data), Type::Float) => {
                Arc::new(Float32Array::from(gather(data.take(count * 4)?.as_chunks().0, picks, f32::from_le_bytes)))
            }
            (Values::Floats(data), _) => {
                Arc::new(Float64Array::from(gather(data.take(count * 8)?.as_chunks().0, picks, f64::from_le_bytes)))
            }
            (Values::Strings { data, lengths }, _) => strings(ty, data, lengths.take(count)?, picks)?,
            (Values::Dictionary { entries, codes }, _) => {
                let codes = gather(codes.take(count)?, picks, |code| code as u32);
                if !codes.is_empty() && wide::fold(&codes, 0, u32::max) as usize >= entries.len() {
                    return Err(damaged("a value is not in its dictionary"));
                }
                arrow::compute::take(entries, &UInt32Array::from(codes), None)?
            }
            (Values::Decimals { digits, scales }, _) => decimals::read(ty, digits, scales.take(count)?, picks)?,
            (Values::Timestamps { seconds, nanos, zone }, _) => {
                let base = TIMESTAMP_BASE - zone.offset_of_clock(TIMESTAMP_BASE);
                let [seconds, nanos] =
                    [seconds.take(count)?, nanos.take(count)?].map(|part| gather(part, picks, |it| it));
                let pairs = seconds.into_iter().zip(nanos);
                scalar::collect::<Decimal128Type>(
                    ty,
                    pairs.map(|(seconds, nanos)| timestamp(seconds.checked_add(base)?, nanos, *zone)),
                )
            }
            _ => match (self.read_whole(count)?, picks) {
                (whole, None) => whole,
                (whole, Some(picks)) => arrow::compute::take(&whole, &UInt32Array::from(picks.to_vec()), None)?,
            },
        })
    }

    /// Booleans and nested values, for which picking would save little.
    fn read_whole(&mut self, count: usize) -> Result<ArrayRef> {
        let (ty, children) = (&self.ty, &mut self.children);
        let mut parts = |count| children.iter_mut().map(|child| child.read(count, None)).collect::<Result<Vec<_>>>();
        match (&mut self.values, ty) {
            (Values::Bytes(bits), Type::Boolean) => Ok(Arc::new(BooleanArray::new(bits.bits(count)?, None))),
            (Values::Bytes(tags), _) => union(ty, tags.bytes(count)?, children),
            (Values::Integers(lengths), _) => {
                let lengths = lengths.take(count)?;
                let total = total(lengths)?;
                let mut parts = parts(total)?;
                let items = if parts.len() == 1 { parts.remove(0) } else { nested::record(ty, parts, None, total)? };
                nested::list(lengths.iter().map(|length| *length as usize), items, None)
            }
            _ => nested::record(ty, parts(count)?, None, count),
        }
    }
}

fn total(lengths: &[i64]) -> Result<usize> {
    let (sum, bits) = wide::fold(lengths, (0i64, 0), |(sum, bits), length| (sum.wrapping_add(length), bits | length));
    if (sum | bits) >> 31 == 0 { Ok(sum as usize) } else { Err(damaged("a length is out of range")) }
}

fn strings(ty: &Type, data: &mut InStream, lengths: &[i64], picks: Picks) -> Result<ArrayRef> {
    let (bytes, mut start) = (data.take(total(lengths)?)?, 0);
    let range = |length: &i64| {
        let end = start + *length as u32;
        [std::mem::replace(&mut start, end), end]
    };
    let ranges: Vec<_> = lengths.iter().map(range).collect();
    let is_dense = picks.is_none_or(|picks| picks.len() * 4 > lengths.len());
    let is_whole = |[start, _]: &[u32; 2]| bytes.get(*start as usize).is_none_or(|first| *first as i8 >= -0x40);
    let page = (is_dense && ty.is_text()).then(|| Page::new(bytes.to_vec()));
    let page = page.filter(|page| page.is_plain() && (bytes.is_ascii() || ranges.iter().all(is_whole)));
    let ranges = if picks.is_some() { gather(&ranges, picks, |range| range) } else { ranges };
    if let Some(page) = page {
        let values = page.slices(ranges.iter().map(|[start, end]| Some(*start as usize..*end as usize)), None);
        // SAFETY: the page is valid text, its values follow each other, and none starts inside a character.
        return Ok(scalar::fit_text(ty, unsafe { values.to_string_view_unchecked() }));
    }
    let size = ranges.iter().map(|[start, end]| end - start).filter(|length| *length > 12).sum::<u32>();
    let values = ranges.iter().map(|[start, end]| Some(&bytes[*start as usize..*end as usize]));
    Ok(scalar::finish_bytes(ty, scalar::gather(values, size as usize)))
}

fn union(ty: &Type, tags: &[u8], alternatives: &mut [ColumnDecoder]) -> Result<ArrayRef> {
    if tags.iter().any(|tag| usize::from(*tag) >= alternatives.len()) {
        return Err(damaged("a union's tag is out of range"));
    }
    let mut fields: Vec<ArrayRef> = vec![Arc::new(Int8Array::from_iter_values(tags.iter().map(|tag| *tag as i8)))];
    for (own, alternative) in (0..).zip(alternatives) {
        let chosen: NullBuffer = tags.iter().map(|tag| *tag == own).collect();
        fields.push(nested::spread(&alternative.read(tags.len() - chosen.null_count(), None)?, chosen)?);
    }
    nested::record(ty, fields, None, tags.len())
}

/// What the writer's clock showed at an instant. The low three bits of `coded` count the nanoseconds' trailing zeros.
#[inline]
fn timestamp(seconds: i64, coded: i64, zone: Zone) -> Option<i128> {
    const ZEROS: [i64; 8] = [1, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let nanos = (coded >> 3).checked_mul(ZEROS[(coded & 7) as usize])?;
    // Java's writer rounds milliseconds toward zero.
    let seconds = seconds.checked_sub(i64::from(seconds < 0 && nanos > 999_999))?;
    Some((i128::from(seconds) + i128::from(zone.offset_at(seconds))) * SECOND + i128::from(nanos))
}
