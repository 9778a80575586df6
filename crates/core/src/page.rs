//! A piece of a file in memory. It is checked once as a whole, and string columns then point into it.

use std::cell::OnceCell;
use std::hint::select_unpredictable;
use std::ops::Range;

use arrow::array::{BinaryViewArray, BooleanBufferBuilder, GenericByteViewArray, make_view};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::ByteViewType;

use crate::strings::{INLINE, KEPT};

/// The least part of its buffers that a column may fill.
const LEAST_SHARE: usize = 16;

#[derive(Default)]
pub struct Page {
    buffer: Buffer,
    is_plain: OnceCell<bool>,
}

impl Page {
    /// There must be fewer than 2^32 bytes.
    pub fn new(bytes: Vec<u8>) -> Self {
        assert!(u32::try_from(bytes.len()).is_ok());
        Self { buffer: bytes.into(), is_plain: OnceCell::new() }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer
    }

    /// Whether it is UTF-8 that has no stray byte.
    pub fn is_plain(&self) -> bool {
        *self.is_plain.get_or_init(|| skep_values::utf8::is_below_last_plane(&self.buffer))
    }

    /// A column of these parts of the page, in which the text `null` stands for NULL.
    #[inline(never)]
    pub fn slices(
        &self,
        spans: impl ExactSizeIterator<Item = Option<Range<usize>>>,
        null: Option<&[u8]>,
    ) -> BinaryViewArray {
        let (bytes, mut missing) = (self.bytes(), Vec::new());
        let null_head = null.map_or(u64::MAX, |null| make_view(null, 0, 0) as u64);
        let mut views = vec![0; spans.len()];
        for (row, (view, span)) in views.iter_mut().zip(spans).enumerate() {
            let found = span.clone().and_then(|span| view_of(bytes, span)).filter(|view| *view as u64 != null_head);
            *view = found.unwrap_or_else(|| rare_view(bytes, span, null, row, &mut missing));
        }
        let nulls = nulls_at(&missing, views.len());
        // SAFETY: each view is of a part of the page.
        loosened(unsafe { BinaryViewArray::new_unchecked(views.into(), vec![self.buffer.clone()], nulls) })
    }
}

/// Has no branch on the length. Gives nothing for a span near the end.
#[inline(always)]
fn view_of(bytes: &[u8], Range { start, end }: Range<usize>) -> Option<u128> {
    let ((head, tail), length) = (bytes.get(start..start + INLINE)?.split_first_chunk()?, bytes.get(start..end)?.len());
    let (head, tail) = (u32::from_le_bytes(*head), u64::from_le_bytes(*tail.first_chunk()?));
    let kept = KEPT[length.min(INLINE + 1)];
    let tail = select_unpredictable(length > INLINE, (start as u64) << 32, tail & (kept >> 64) as u64);
    Some(u128::from(tail) << 64 | u128::from(u64::from(head) << 32 & kept as u64 | length as u64))
}

#[inline(never)]
fn rare_view(
    bytes: &[u8],
    span: Option<Range<usize>>,
    null: Option<&[u8]>,
    row: usize,
    missing: &mut Vec<usize>,
) -> u128 {
    let present = span.filter(|span| null.is_none_or(|null| !bytes[span.clone()].iter().eq(null)));
    missing.extend(present.is_none().then_some(row));
    present.map_or(0, |span| make_view(&bytes[span.clone()], 0, span.start as u32))
}

/// Copies the values of a column that fills little of its buffers, so that holding it does not hold all the rest.
pub fn loosened<T: ByteViewType>(column: GenericByteViewArray<T>) -> GenericByteViewArray<T> {
    let long = |view: &u128| select_unpredictable(*view as u32 > INLINE as u32, *view as u32, 0) as usize;
    match column.views().iter().map(long).sum() {
        0 => {
            let (views, _, nulls) = column.into_parts();
            // SAFETY: no view names a buffer.
            unsafe { GenericByteViewArray::new_unchecked(views, Vec::new(), nulls) }
        }
        used if used * LEAST_SHARE < column.data_buffers().iter().map(Buffer::len).sum() => column.gc(),
        _ => column,
    }
}

/// NULL in the `missing` rows.
pub fn nulls_at(missing: &[usize], rows: usize) -> Option<NullBuffer> {
    (!missing.is_empty()).then(|| {
        let mut valid = BooleanBufferBuilder::new(rows);
        valid.append_n(rows, true);
        missing.iter().for_each(|row| valid.set_bit(*row, false));
        NullBuffer::new(valid.finish())
    })
}

#[cfg(test)]
mod tests {
    use arrow::array::Array;

    use super::*;

    #[test]
    fn slices_are_valid_and_have_the_bytes_of_their_spans() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let page = Page::new((0..random.usize(..900)).map(|_| random.u8(..2)).collect());
            let (size, null) = (page.bytes().len(), vec![0; random.usize(..7)]);
            let mut span = || {
                Some(random.usize(..=size))
                    .map(|start| start..size.min(start + random.usize(..40) / random.usize(1..9)))
            };
            let spans = [span(), None, span(), span()];
            let column = page.slices(spans.iter().cloned(), Some(&null));
            column.to_data().validate_full().unwrap();
            assert!(column.iter().eq(spans.map(|span| page.bytes().get(span?).filter(|it| *it != null))));
        }
    }
}
