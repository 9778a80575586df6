//! The usual column: one value or NULL for each row, plain or from a dictionary. Unlike the library's reader, this decodes
//! only the rows that filters have left, converts a dictionary's values once, and does not unpack a page that has no such row.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryViewArray, Decimal128Array, FixedSizeBinaryArray, PrimitiveArray, UInt32Array, make_view,
    new_null_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{ArrowPrimitiveType, Float32Type, Float64Type, Int32Type, Int64Type};
use bytes::{Buf, Bytes};
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;
use skep_core::page::loosened;
use skep_core::{Error, Result, Type};
use skep_values::wide;

use super::leaf::Leaf;
use super::runs::Runs;
use super::{PIECE_ROWS, damaged, guarded};
use crate::decoded::{Picks, gather};

/// One column of one row group.
pub struct Flat {
    column: ColumnDescPtr,
    pages: Box<dyn PageReader>,
    dictionary: Option<ArrayRef>,
    /// How many rows the current page has, and how many of them come before the piece.
    size: usize,
    start: usize,
    /// The page, once any row of it has been asked for.
    open: Option<Open>,
}

struct Open {
    /// A one for each row that is not NULL, unless none can be.
    presence: Option<Runs>,
    values: Values,
    /// The rows that have been decoded.
    passed: usize,
}

enum Values {
    Plain(Bytes),
    Entries(Runs),
}

fn too_short() -> Error {
    damaged("a page has too few values")
}

fn take(bytes: &mut Bytes, length: usize) -> Result<Bytes> {
    (length <= bytes.len()).then(|| bytes.split_to(length)).ok_or_else(too_short)
}

fn numbers<T: ArrowPrimitiveType, const SIZE: usize>(
    bytes: &[u8],
    picks: Picks,
    number: impl Fn([u8; SIZE]) -> T::Native,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(gather(bytes.as_chunks().0, picks, number).into(), None))
}

fn decimals<const SIZE: usize>(bytes: &[u8], picks: Picks) -> Decimal128Array {
    let number = |digits: [u8; SIZE]| {
        let word = skep_values::word::of_few(&digits).swap_bytes();
        i128::from(word.cast_signed() >> (64 - 8 * SIZE))
    };
    gather(bytes.as_chunks().0, picks, number).into()
}

/// Each has its length before it.
fn strings(bytes: &mut Bytes, count: usize, picks: Picks) -> Result<ArrayRef> {
    let (mut places, mut end) = (Vec::with_capacity(count.min(bytes.len())), 0);
    for _ in 0..count {
        let length = bytes.get(end..).and_then(<[u8]>::first_chunk).ok_or_else(too_short)?;
        places.push((end as u32 + 4, u32::from_le_bytes(*length)));
        end += 4 + u32::from_le_bytes(*length) as usize;
    }
    let bytes = take(bytes, end)?;
    let views =
        gather(&places, picks, |(start, length)| make_view(&bytes[start as usize..][..length as usize], 0, start));
    // SAFETY: each view was just made from the bytes that it points to.
    Ok(Arc::new(loosened(unsafe { BinaryViewArray::new_unchecked(views.into(), vec![Buffer::from(bytes)], None) })))
}

/// Takes `count` plain values, and converts those that are picked.
fn plain(column: &ColumnDescPtr, leaf: &Leaf, bytes: &mut Bytes, count: usize, picks: Picks) -> Result<ArrayRef> {
    let size = match column.physical_type() {
        Physical::BYTE_ARRAY => return leaf.convert(strings(bytes, count, picks)?),
        Physical::INT32 | Physical::FLOAT => 4,
        Physical::INT64 | Physical::DOUBLE => 8,
        Physical::INT96 => 12,
        _ => column.type_length() as usize,
    };
    let bytes = &take(bytes, count.saturating_mul(size))?[..];
    macro_rules! short_decimals {
        ($($size:literal)*) => {
            match size {
                $($size => decimals::<$size>(bytes, picks),)*
                _ => decimals::<8>(bytes, picks),
            }
        };
    }
    leaf.convert(match column.physical_type() {
        Physical::INT32 => numbers::<Int32Type, 4>(bytes, picks, i32::from_le_bytes),
        Physical::FLOAT => numbers::<Float32Type, 4>(bytes, picks, f32::from_le_bytes),
        Physical::INT64 => numbers::<Int64Type, 8>(bytes, picks, i64::from_le_bytes),
        Physical::DOUBLE => numbers::<Float64Type, 8>(bytes, picks, f64::from_le_bytes),
        _ if size <= 8 && matches!(leaf.ty, Type::Decimal(..)) => {
            return Ok(Arc::new(short_decimals!(1 2 3 4 5 6 7).with_data_type(leaf.ty.arrow())));
        }
        _ => {
            let picked =
                |picks: &[u32]| picks.iter().flat_map(|at| &bytes[*at as usize * size..][..size]).copied().collect();
            Arc::new(FixedSizeBinaryArray::try_new(
                size as i32,
                picks.map_or_else(|| bytes.to_vec(), picked).into(),
                None,
            )?)
        }
    })
}

impl Open {
    fn new(page: Page, is_optional: bool) -> Result<Self> {
        let (mut bytes, encoding) = (page.buffer().clone(), page.encoding());
        let levels = match page {
            Page::DataPage { .. } if !is_optional => 0,
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => take(&mut bytes, 4)?.get_u32_le(),
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                take(&mut bytes, rep_levels_byte_len as usize).map(|_| def_levels_byte_len)?
            }
            _ => return Err(Error::not_implemented("a Parquet page whose NULLs are not in runs")),
        };
        let presence = Some(Runs::new(take(&mut bytes, levels as usize)?, 1)).filter(|_| is_optional);
        let values = match encoding {
            Encoding::PLAIN => Values::Plain(bytes),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = bytes.try_get_u8().unwrap_or_default();
                Values::Entries(Runs::new(bytes, width))
            }
            _ => return Err(damaged("a page has an encoding that the footer does not list")),
        };
        Ok(Self { presence, values, passed: 0 })
    }

    fn nulls(&mut self, rows: usize) -> Result<Option<NullBuffer>> {
        self.passed += rows;
        let Some(presence) = &mut self.presence else { return Ok(None) };
        if presence.skip_ones(rows) {
            return Ok(None);
        }
        let levels = presence.take(rows)?;
        Ok(Some(NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| levels[row] != 0)))
            .filter(|it| it.null_count() > 0))
    }
}

impl Flat {
    pub fn can_read(chunk: &ColumnChunkMetaData) -> bool {
        use Encoding::*;
        #[expect(deprecated, reason = "Java's writer lists it for levels that are not stored")]
        let is_known = |encoding| matches!(encoding, PLAIN | RLE | BIT_PACKED | PLAIN_DICTIONARY | RLE_DICTIONARY);
        chunk.column_type() != Physical::BOOLEAN && chunk.encodings().all(is_known)
    }

    pub fn new(chunk: &ColumnChunkMetaData, pages: Box<dyn PageReader>) -> Self {
        Self { column: chunk.column_descr_ptr(), pages, dictionary: None, size: 0, start: 0, open: None }
    }

    /// Moves past the `rows` of a piece, and gives the most that the next can have. There must be a next.
    pub fn advance(&mut self, rows: usize, leaf: &Leaf) -> Result<usize> {
        self.start += rows;
        if self.start == self.size && self.open.take().is_none() && self.size > 0 {
            guarded(|| self.pages.skip_next_page())?;
        }
        while self.start == self.size {
            let next = guarded(|| self.pages.peek_next_page())?.ok_or_else(|| damaged("a column has too few rows"))?;
            (self.start, self.size) = (0, next.num_levels.filter(|_| !next.is_dict).unwrap_or(0));
            if self.size == 0
                && let Some(Page::DictionaryPage { mut buf, num_values, .. }) = guarded(|| self.pages.get_next_page())?
            {
                self.dictionary = Some(plain(&self.column, leaf, &mut buf, num_values as usize, None)?);
            }
        }
        Ok(self.size - self.start)
    }

    /// At most once for each piece.
    pub fn read(&mut self, rows: usize, picks: Picks, leaf: &Leaf) -> Result<ArrayRef> {
        let mut open = match self.open.take() {
            Some(open) => open,
            None => Open::new(
                guarded(|| self.pages.get_next_page())?.ok_or_else(too_short)?,
                self.column.max_def_level() > 0,
            )?,
        };
        while let behind @ 1.. = self.start - open.passed {
            self.decode(&mut open, behind.min(PIECE_ROWS), Some(&[]), leaf)?;
        }
        let values = self.decode(&mut open, rows, picks, leaf);
        self.open = Some(open);
        values
    }

    fn decode(&self, open: &mut Open, rows: usize, picks: Picks, leaf: &Leaf) -> Result<ArrayRef> {
        let nulls = open.nulls(rows)?;
        let count = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        if count == 0 {
            return Ok(new_null_array(&leaf.ty.arrow(), picks.map_or(rows, <[u32]>::len)));
        }
        // NULLs are not stored. Each stands in for the value before it, or else for the first.
        let places = nulls.as_ref().map(|nulls| {
            let stored = nulls.iter().scan(0u32, |seen, is_valid| {
                *seen += u32::from(is_valid);
                Some(seen.saturating_sub(1))
            });
            gather(&Vec::from_iter(stored), picks, |place| place)
        });
        let nulls = nulls.map(|all| {
            picks.map_or(all.clone(), |picks| picks.iter().map(|row| all.is_valid(*row as usize)).collect())
        });
        let picks = places.as_deref().or(picks);
        let values = match &mut open.values {
            Values::Plain(bytes) => plain(&self.column, leaf, bytes, count, picks)?,
            Values::Entries(entries) => {
                let entries = gather(entries.take(count)?, picks, |entry| entry);
                let last = wide::fold(&entries, 0, u32::max) as usize;
                let dictionary = self.dictionary.as_ref().filter(|dictionary| last < dictionary.len());
                let dictionary = dictionary.ok_or_else(|| damaged("a page points outside its dictionary"))?;
                arrow::compute::take(dictionary, &UInt32Array::from(entries), None)?
            }
        };
        let hide = |nulls: NullBuffer| arrow::compute::nullif(&values, &(!nulls.inner()).into());
        Ok(nulls.map_or(Ok(Arc::clone(&values)), hide)?)
    }
}
