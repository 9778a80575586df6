//! Where in a key each column's value is. A string gets as many bytes as most of the first ones need. One that does not
//! fit is there as its number among the [`LongStrings`].

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BinaryViewArray, BooleanArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{DataType, ToByteSlice};
use skep_core::Result;
use skep_core::strings::{BytesBuilder, INLINE};

use crate::long::LongStrings;

pub const SAMPLE: usize = 256;
/// The bytes that a string may get: from those of a long string's number, up to where hashing it once costs less.
const ROOM: [usize; 2] = [4, 55];
/// A string's tag is its length, or one of these. That of any other value is one bit, which is set for NULL.
const LONG: u64 = 254;
const NULL: u64 = 255;
const OWNER_BITS: usize = 30;

/// Gives the numbers of long strings.
type Numberer<'n> = dyn FnMut(&[&[u8]]) -> Vec<usize> + 'n;

/// Bits of a key. Only those that start a word go on into the next.
#[derive(Clone, Copy, Default)]
struct Bits {
    word: usize,
    shift: usize,
    width: usize,
}

impl Bits {
    fn mask(self) -> u64 {
        u64::MAX >> 64usize.saturating_sub(self.width)
    }

    /// The first 64 of them.
    #[inline(always)]
    fn get(self, key: &[u64]) -> u64 {
        key[self.word] >> self.shift & self.mask()
    }

    fn set(self, key: &mut [u64], value: u64) {
        for (word, width) in (self.word..).zip((1..=self.width).rev().step_by(64)) {
            key[word] &= !(Self { width, ..self }.mask() << self.shift);
        }
        key[self.word] |= (value & self.mask()) << self.shift;
    }
}

struct Part {
    ty: DataType,
    value: Bits,
    tag: Bits,
}

#[derive(Default)]
pub struct Layout {
    pub words: usize,
    parts: Vec<Part>,
    owner: Bits,
    long: LongStrings,
}

fn is_bytes(ty: &DataType) -> bool {
    matches!(ty, DataType::Utf8View | DataType::BinaryView)
}

/// The least bits that a value needs.
pub fn width(ty: &DataType) -> Option<usize> {
    match ty {
        DataType::Boolean => Some(1),
        _ if is_bytes(ty) => Some(ROOM[0] * 8),
        _ => ty.primitive_width().filter(|bytes| *bytes <= 16).map(|bytes| bytes * 8),
    }
}

fn as_bytes(column: &ArrayRef) -> BinaryViewArray {
    column.as_string_view_opt().map_or_else(|| column.as_binary_view().clone(), |text| text.clone().to_binary_view())
}

/// The bits that all but a few of these strings fit in.
fn usual_width(column: &ArrayRef) -> usize {
    let mut lengths: Vec<_> = as_bytes(column).lengths().take(SAMPLE).map(|length| length as usize).collect();
    lengths.sort_unstable();
    8 * lengths
        .get(lengths.len() * 49 / 50)
        .copied()
        .filter(|length| (ROOM[0]..=ROOM[1]).contains(length))
        .unwrap_or(ROOM[0])
}

impl Layout {
    pub fn new(columns: &[ArrayRef], has_owners: bool) -> Self {
        let bits = |width| Bits { width, ..Bits::default() };
        let part = |column: &ArrayRef| match column.data_type().clone() {
            ty if is_bytes(&ty) => Part { ty, value: bits(usual_width(column)), tag: bits(8) },
            ty => Part { value: bits(width(&ty).unwrap_or_default()), ty, tag: bits(1) },
        };
        let (mut parts, mut owner) = (Vec::from_iter(columns.iter().map(part)), bits(OWNER_BITS));
        // Strings and wide numbers start words of their own. The rest fill the free bits of words from the top down.
        let (mut free, mut narrow) = (Vec::new(), Vec::from_iter(has_owners.then_some(&mut owner)));
        for Part { ty, value, tag } in &mut parts {
            narrow.push(tag);
            if is_bytes(ty) || value.width > 64 {
                value.word = free.len();
                free.extend((1..=value.width).rev().step_by(64).map(|width| width.min(64)..64));
            } else {
                narrow.push(value);
            }
        }
        narrow.sort_by_key(|bits| std::cmp::Reverse(bits.width));
        for bits in narrow {
            bits.word = free.iter().position(|free| free.len() >= bits.width).unwrap_or(free.len());
            free.extend((bits.word == free.len()).then_some(0..64));
            free[bits.word].end -= bits.width;
            bits.shift = free[bits.word].end;
        }
        for Part { value, .. } in parts.iter_mut().filter(|part| is_bytes(&part.ty)) {
            value.width += free[value.word + (value.width - 1) / 64].len() / 8 * 8;
        }
        Self { words: free.len().max(1), parts, owner, long: LongStrings::default() }
    }

    pub fn size(&self) -> usize {
        self.long.size()
    }

    #[inline]
    pub fn owner(&self, key: &[u64]) -> usize {
        self.owner.get(key) as usize
    }

    pub fn pack(&mut self, columns: &[ArrayRef], owners: Option<&[usize]>, rows: usize, packed: &mut Vec<u64>) {
        let Self { words, parts, owner, long } = self;
        Self::pack_with(parts, *words, columns, rows, packed, &mut |strings| long.number(strings));
        put(packed, *words, *owner, owners.unwrap_or_default().iter().map(|owner| *owner as u64));
    }

    /// A long string that is new gets a number that no other has.
    pub fn pack_known(&self, columns: &[ArrayRef], rows: usize, packed: &mut Vec<u64>) {
        Self::pack_with(&self.parts, self.words, columns, rows, packed, &mut |strings| self.long.look_up(strings));
    }

    fn pack_with(
        parts: &[Part],
        words: usize,
        columns: &[ArrayRef],
        rows: usize,
        packed: &mut Vec<u64>,
        number: &mut Numberer,
    ) {
        packed.clear();
        packed.resize(rows * words, 0);
        for (part @ Part { ty, value, tag }, column) in parts.iter().zip(columns) {
            let data = || column.to_data();
            match value.width {
                _ if is_bytes(ty) => {
                    let strings = as_bytes(column);
                    let mut rows = pack_strings(packed, words, part, &strings);
                    rows.retain(|row| strings.is_valid(*row));
                    let numbers = number(&Vec::from_iter(rows.iter().map(|row| strings.value(*row))));
                    for (row, number) in rows.iter().zip(numbers) {
                        value.set(&mut packed[row * words..], number as u64);
                        tag.set(&mut packed[row * words..], LONG);
                    }
                }
                1 => put(packed, words, *value, column.as_boolean().values().iter()),
                8 => put(packed, words, *value, data().buffer::<u8>(0).iter().copied()),
                16 => put(packed, words, *value, data().buffer::<u16>(0).iter().copied()),
                32 => put(packed, words, *value, data().buffer::<u32>(0).iter().copied()),
                64 => put(packed, words, *value, data().buffer::<u64>(0).iter().copied()),
                _ => (0..2).for_each(|half| {
                    let bits = Bits { word: value.word + half, ..*value };
                    put(packed, words, bits, data().buffer::<u128>(0).iter().map(|wide| (wide >> (64 * half)) as u64))
                }),
            }
            let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| !nulls.inner());
            for row in nulls.iter().flat_map(BooleanBuffer::set_indices) {
                value.set(&mut packed[row * words..], 0);
                tag.set(&mut packed[row * words..], NULL);
            }
        }
    }

    pub fn unpack<'k>(&self, keys: impl ExactSizeIterator<Item = &'k [u64]> + Clone) -> Result<Vec<ArrayRef>> {
        let column = |part: &Part| match is_bytes(&part.ty) {
            true => Ok(self.unpack_strings(part, keys.clone())),
            false => unpack_numbers(part, keys.clone()),
        };
        self.parts.iter().map(column).collect()
    }

    fn unpack_strings<'k>(&self, part: &Part, keys: impl ExactSizeIterator<Item = &'k [u64]>) -> ArrayRef {
        let mut builder = BytesBuilder::new(keys.len());
        builder.reserve(if part.value.width > 16 * 8 { keys.len() * part.value.width / 8 } else { 0 });
        let second = part.value.word + usize::from(part.value.width > 64);
        keys.for_each(
            #[inline(always)]
            |key| match part.tag.get(key) {
                NULL => builder.push_null(),
                LONG => builder.push(self.long.get(part.value.get(key) as usize)),
                length if length as usize <= INLINE => {
                    let [low, high] = [part.value.word, second].map(|word| u128::from(key[word]));
                    builder.push_short(high << 64 | low, length as usize)
                }
                length => builder.push(&key[part.value.word..].to_byte_slice()[..length as usize]),
            },
        );
        let bytes = builder.finish_binary();
        if part.ty == DataType::Utf8View {
            // SAFETY: each value is a copy of a whole string.
            Arc::new(unsafe { bytes.to_string_view_unchecked() })
        } else {
            Arc::new(bytes)
        }
    }
}

#[inline(always)]
fn put(packed: &mut [u64], words: usize, bits: Bits, values: impl Iterator<Item = impl Into<u64>>) {
    packed.chunks_exact_mut(words).zip(values).for_each(|(key, value)| key[bits.word] |= value.into() << bits.shift);
}

/// Gives the rows whose strings do not fit.
fn pack_strings(
    packed: &mut [u64],
    words: usize,
    Part { value, tag, .. }: &Part,
    strings: &BinaryViewArray,
) -> Vec<usize> {
    let (room, mut too_long) = (value.width / 8, Vec::new());
    if strings.lengths().fold(0, u32::max) as usize <= room.min(INLINE) {
        let views = || strings.views().iter();
        if value.word == tag.word && room <= 8 {
            put(packed, words, *value, views().map(|view| (view >> 32) as u64 | u64::from(*view as u32) << tag.shift));
            return too_long;
        }
        let places = [tag.word, value.word, value.word + usize::from(room > 8)];
        assert!(places.iter().all(|place| *place < words));
        for (key, view) in packed.chunks_exact_mut(words).zip(views()) {
            key[places[0]] |= u64::from(*view as u32) << tag.shift;
            key[places[1]] |= (view >> 32) as u64;
            key[places[2]] |= (view >> 96) as u64;
        }
        return too_long;
    }
    let sources =
        Vec::from_iter([strings.views().inner()].into_iter().chain(strings.data_buffers()).map(Buffer::as_slice));
    for (row, (key, &view)) in packed.chunks_exact_mut(words).zip(strings.views()).enumerate() {
        let length = view as u32 as usize;
        if length > room {
            too_long.push(row);
            continue;
        }
        key[tag.word] |= (length as u64) << tag.shift;
        // Short and long strings are read alike, since a branch between them would often mispredict.
        let source = select_unpredictable(length > INLINE, (view >> 64) as u32 as usize + 1, 0);
        let start = select_unpredictable(length > INLINE, (view >> 96) as usize, 16 * row + 4);
        let bytes = &sources[source][start..][..length.max(INLINE)];
        for (word, wanted) in key[value.word..].iter_mut().zip((0..room.div_ceil(8)).map(|at| at * 8)) {
            let from = wanted.min(bytes.len() - 8);
            let loaded = bytes[from..].first_chunk().map_or(0, |eight| u64::from_le_bytes(*eight));
            *word |= loaded.unbounded_shr(8 * (wanted - from) as u32);
        }
    }
    too_long
}

fn unpack_numbers<'k>(part: &Part, keys: impl ExactSizeIterator<Item = &'k [u64]> + Clone) -> Result<ArrayRef> {
    let (Part { ty, value, tag }, rows, mut tags) = (part, keys.len(), 0);
    let noted = keys.clone().map(
        #[inline(always)]
        |key| {
            tags |= tag.get(key);
            (value.get(key), key)
        },
    );
    let values = match value.width {
        1 => noted.map(|(bits, _)| bits == 1).collect::<BooleanBuffer>().into_inner(),
        8 => Buffer::from_vec(noted.map(|(bits, _)| bits as u8).collect()),
        16 => Buffer::from_vec(noted.map(|(bits, _)| bits as u16).collect()),
        32 => Buffer::from_vec(noted.map(|(bits, _)| bits as u32).collect()),
        64 => Buffer::from_vec(noted.map(|(bits, _)| bits).collect()),
        _ => {
            Buffer::from_vec(noted.map(|(low, key)| u128::from(key[value.word + 1]) << 64 | u128::from(low)).collect())
        }
    };
    let nulls = (tags != 0).then(|| keys.map(|key| tag.get(key) == 0).collect::<NullBuffer>());
    Ok(match ty {
        DataType::Boolean => Arc::new(BooleanArray::new(BooleanBuffer::new(values, 0, rows), nulls)),
        _ => make_array(ArrayData::builder(ty.clone()).len(rows).add_buffer(values).nulls(nulls).build()?),
    })
}
