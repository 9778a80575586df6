//! Columns of strings, as Arrow's views.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryViewArray, StringViewArray};
use arrow::buffer::{Buffer, NullBuffer};

use super::{RESERVED_LEAD, from_bytes, is_plain, may_hold_stray, truncate};

/// Arrow keeps a string of up to this many bytes in its view.
pub const INLINE: usize = 12;
const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]);
/// For each length, the bits that so many bytes have in a view. A long value has only its first four there.
pub(crate) static KEPT: [u128; INLINE + 2] = {
    let (mut kept, mut length) = ([(u32::MAX as u128) << 32; INLINE + 2], 0);
    while length <= INLINE {
        kept[length] = ((1 << (8 * length)) - 1) << 32;
        length += 1;
    }
    kept
};
/// Offsets in a view have 32 bits, so a buffer is closed once it has grown to this.
const FULL_BUFFER: usize = 1 << 30;

/// The view of a value of up to 12 bytes, made without a call to `memcpy`.
#[inline(always)]
fn inline_view(value: &[u8]) -> u128 {
    let length = value.len();
    let bytes = if let (Some(low), Some(high)) = (value.first_chunk::<8>(), value.last_chunk::<8>()) {
        u128::from(u64::from_le_bytes(*low)) | u128::from(u64::from_le_bytes(*high)) << ((length - 8) * 8)
    } else if length > 0 {
        skep_values::word::of_few(value).into()
    } else {
        0
    };
    bytes << 32 | length as u128
}

#[inline(always)]
fn long_view(value: &[u8], buffer: usize, offset: usize) -> u128 {
    let prefix = value.first_chunk::<4>().map_or(0, |prefix| u32::from_le_bytes(*prefix));
    value.len() as u128 | u128::from(prefix) << 32 | (buffer as u128) << 64 | (offset as u128) << 96
}

/// Builds a column of strings or binary values from bytes, which it checks all at once at the end.
pub struct BytesBuilder {
    views: Vec<u128>,
    missing: Vec<usize>,
    closed: Vec<Buffer>,
    open: Vec<u8>,
}

impl BytesBuilder {
    pub fn new(rows: usize) -> Self {
        Self { views: Vec::with_capacity(rows), missing: Vec::new(), closed: Vec::new(), open: Vec::new() }
    }

    /// Makes room for this many bytes of values.
    pub fn reserve(&mut self, bytes: usize) {
        self.open.reserve(bytes);
    }

    #[inline(always)]
    pub fn push(&mut self, value: &[u8]) {
        if value.len() <= INLINE {
            return self.views.push(inline_view(value));
        }
        if self.open.len() >= FULL_BUFFER {
            self.close();
        }
        self.views.push(long_view(value, self.closed.len(), self.open.len()));
        self.open.extend_from_slice(value);
    }

    /// The first `length` of these bytes, of which there are at most [`INLINE`].
    #[inline(always)]
    pub fn push_short(&mut self, bytes: u128, length: usize) {
        self.views.push(bytes << 32 & KEPT[..=INLINE][length] | length as u128);
    }

    #[inline]
    pub fn push_null(&mut self) {
        self.missing.push(self.views.len());
        self.views.push(0);
    }

    #[cold]
    fn close(&mut self) {
        if !self.open.is_empty() {
            self.closed.push(std::mem::take(&mut self.open).into());
        }
    }

    fn into_parts(mut self) -> (Vec<u128>, Vec<Buffer>, Option<NullBuffer>) {
        self.close();
        let nulls = crate::page::nulls_at(&self.missing, self.views.len());
        (self.views, self.closed, nulls)
    }

    pub fn finish_binary(self) -> BinaryViewArray {
        let (views, buffers, nulls) = self.into_parts();
        // SAFETY: `push` made every view from the bytes that it stored.
        unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, nulls) }
    }

    /// The values as strings, with stray bytes mapped.
    pub fn finish_text(self) -> StringViewArray {
        self.finish_plain_text().unwrap_or_else(from_binary)
    }

    /// The values as strings if none has stray bytes, and otherwise as they are.
    pub fn finish_plain_text(self) -> Result<StringViewArray, BinaryViewArray> {
        let binary = self.finish_binary();
        // SAFETY: checked first.
        if holds_plain_text(&binary) { Ok(unsafe { binary.to_string_view_unchecked() }) } else { Err(binary) }
    }
}

/// [`from_bytes`] for a column, which is not copied if it is plain text.
pub fn from_binary(values: BinaryViewArray) -> StringViewArray {
    let is_long = |view: &u128| *view as u32 as usize > INLINE;
    let inline_bits = values.views().iter().fold(0, |bits, view| bits | if is_long(view) { 0 } else { *view });
    // A look at whole buffers is quicker, unless they are mostly other rows'.
    let buffers = values.data_buffers();
    let is_ascii = inline_bits & HIGH_BITS == 0
        && buffers.iter().map(|buffer| buffer.len()).sum::<usize>() <= 256 * values.len()
        && buffers.iter().all(|buffer| buffer.is_ascii());
    if is_ascii || values.bytes_iter().all(|value| value.is_ascii() || is_plain(value)) {
        // SAFETY: just checked.
        return unsafe { values.to_string_view_unchecked() };
    }
    values.iter().map(|value| value.map(from_bytes)).collect()
}

/// [`may_hold_stray`] for a column, by a look at whole buffers where they are not mostly other rows'.
pub fn any_may_hold_stray(values: &StringViewArray) -> bool {
    let buffers = values.data_buffers();
    if buffers.iter().map(|buffer| buffer.len()).sum::<usize>() > 8 * values.total_buffer_bytes_used() {
        return values.bytes_iter().any(may_hold_stray);
    }
    let is_inline = |view: &u128| *view as u32 as usize <= INLINE;
    let in_view = |at: usize| is_inline(&values.views()[at / size_of::<u128>()]);
    buffers.iter().any(|buffer| may_hold_stray(buffer))
        || memchr::memchr_iter(RESERVED_LEAD, values.views().inner()).any(in_view)
}

/// Validates whole buffers, which is many times faster than value by value. The values must fill the buffers
/// without gaps, so that each ends on a character boundary if each starts on one.
fn holds_plain_text(values: &BinaryViewArray) -> bool {
    // An inline view is its length and zero padding around the value, so it is valid text if the value is.
    let mut inline: Vec<u128> = Vec::new();
    let mut starts_inside_character = false;
    for &view in values.views() {
        if view as u32 as usize > INLINE {
            starts_inside_character |= (view >> 32) as u8 & 0xC0 == 0x80;
        } else if view & HIGH_BITS != 0 {
            inline.push(view);
        }
    }
    !starts_inside_character
        && is_plain(&Buffer::from_vec(inline))
        && values.data_buffers().iter().all(|buffer| is_plain(buffer))
}

/// Builds a column of strings. A value that is a slice of the `source` column is not copied.
pub struct TextBuilder {
    bytes: BytesBuilder,
    /// The source's buffers come first in `bytes.closed`. This is the one in which the last slice was found.
    current: usize,
    shared: usize,
}

impl TextBuilder {
    /// The most buffers of a source that are worth searching.
    const MOST_SHARED: usize = 8;

    pub fn new(rows: usize) -> Self {
        Self { bytes: BytesBuilder::new(rows), current: 0, shared: 0 }
    }

    pub fn sharing(rows: usize, source: &StringViewArray) -> Self {
        let mut builder = Self::new(rows);
        if source.data_buffers().len() <= Self::MOST_SHARED {
            builder.bytes.closed = source.data_buffers().to_vec();
            builder.shared = builder.bytes.closed.len();
        }
        builder
    }

    #[inline(always)]
    pub fn push(&mut self, value: &str) {
        let value = value.as_bytes();
        if value.len() > INLINE {
            for _ in 0..self.shared {
                let buffer = &self.bytes.closed[self.current];
                let offset = (value.as_ptr() as usize).wrapping_sub(buffer.as_ptr() as usize);
                if offset < buffer.len() && value.len() <= buffer.len() - offset {
                    return self.bytes.views.push(long_view(value, self.current, offset));
                }
                self.current = (self.current + 1) % self.shared;
            }
        }
        self.bytes.push(value);
    }

    #[inline(always)]
    pub fn push_option(&mut self, value: Option<&str>) {
        match value {
            Some(value) => self.push(value),
            None => self.bytes.push_null(),
        }
    }

    pub fn len(&self) -> usize {
        self.bytes.views.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.views.is_empty()
    }

    pub fn finish(self) -> ArrayRef {
        let (views, buffers, nulls) = self.bytes.into_parts();
        // SAFETY: every view was made from a `str`, which it holds, or which lies in the buffer that it names.
        Arc::new(crate::page::loosened(unsafe { StringViewArray::new_unchecked(views.into(), buffers, nulls) }))
    }
}

/// Cuts each value to the length of a `varchar`, or of a `char` if trailing spaces are to be dropped.
pub fn fit(values: &StringViewArray, length: u32, trim: bool) -> ArrayRef {
    let mut fitted = TextBuilder::sharing(values.len(), values);
    for value in values {
        let value = value.map(|value| truncate(value, length as usize));
        fitted.push_option(value.map(|value| if trim { value.trim_end_matches(' ') } else { value }));
    }
    fitted.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strings::to_bytes;

    fn random_bytes(random: &mut fastrand::Rng) -> Vec<u8> {
        let pieces: [&[u8]; 7] =
            [b"a", b"0123456789", "中".as_bytes(), b"\xE4\xB8", b"\xAD", b"\xFF", "\u{10FFFF}".as_bytes()];
        let usable = if random.bool() { 3 } else { pieces.len() };
        (0..random.usize(..6)).flat_map(|_| pieces[random.usize(..usable)]).copied().collect()
    }

    #[test]
    fn columns_are_valid_and_give_back_their_bytes() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let values: Vec<_> = (0..random.usize(..4)).map(|_| random_bytes(&mut random)).collect();
            let mut builder = BytesBuilder::new(values.len());
            values.iter().for_each(|value| builder.push(value));
            let column = builder.finish_text();
            column.to_data().validate_full().unwrap();
            assert_eq!(column.iter().flatten().map(to_bytes).collect::<Vec<_>>(), values);
        }
    }

    #[test]
    fn slices_of_the_source_are_not_copied() {
        let source = StringViewArray::from(vec!["a value that is not inline"]);
        let mut builder = TextBuilder::sharing(2, &source);
        builder.push(&source.value(0)[2..]);
        builder.push("a value from somewhere else");
        let column = builder.finish();
        column.to_data().validate_full().unwrap();
        let column: &StringViewArray = arrow::array::AsArray::as_string_view(&column);
        assert_eq!(column.value(0).as_ptr(), source.value(0)[2..].as_ptr());
        assert_eq!(column.value(1), "a value from somewhere else");
    }
}
