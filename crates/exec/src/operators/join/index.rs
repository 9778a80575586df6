//! From the keys of a join to the held rows that have them. Each distinct key has a number, and the rows are listed by those.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{NullEquality, Result};
use skep_functions::engine_error;
use skep_keys::Keys;
use skep_values::wide;

/// As a key's number, and as a row.
pub const NONE: u32 = u32::MAX;
/// Integers are ranked if there is one for about every so many numbers between the least and the greatest.
const SPARSEST: u64 = 256;

pub struct Builder {
    nulls: NullEquality,
    /// The batches of a single integer key, which wait until its range is known.
    integers: Vec<Int64Array>,
    keys: Keys,
    /// For each row.
    numbers: Vec<u32>,
}

pub struct Index {
    nulls: NullEquality,
    numbering: Numbering,
    /// Where each key's rows start, and the last one's end twice. Empty if every key has one row.
    starts: Vec<u32>,
    /// Ends with [`NONE`].
    rows: Vec<u32>,
}

enum Numbering {
    /// For 32 integers at a time: a bit for each that is a key, and how many keys come before them. The last has no key.
    Ranks {
        least: i64,
        words: Vec<[u32; 2]>,
    },
    Keys(Box<Keys>),
}

fn as_integers(keys: &[ArrayRef]) -> Result<Option<Int64Array>> {
    Ok(match keys {
        [key] if key.data_type().is_signed_integer() || *key.data_type() == DataType::Date32 => {
            Some(arrow::compute::cast(key, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
        }
        _ => None,
    })
}

/// The rows with a NULL in any of `keys` get no number.
fn pass_over_nulls(keys: &[ArrayRef], numbers: &mut [u32]) {
    if let Some(nulls) = keys.iter().fold(None, |all, key| NullBuffer::union(all.as_ref(), key.nulls())) {
        (!nulls.inner()).set_indices().for_each(|row| numbers[row] = NONE);
    }
}

impl Builder {
    pub fn new(nulls: NullEquality) -> Self {
        Self { nulls, integers: Vec::new(), keys: Keys::distinct(), numbers: Vec::new() }
    }

    pub fn add(&mut self, keys: &[ArrayRef]) -> Result<()> {
        let Some(integers) = as_integers(keys)? else { return self.number(keys) };
        self.integers.push(integers);
        Ok(())
    }

    fn number(&mut self, keys: &[ArrayRef]) -> Result<()> {
        let mut numbers = Vec::new();
        self.keys.add(keys, keys[0].len(), &mut numbers).map_err(engine_error)?;
        self.numbers.extend(numbers.into_iter().map(|number| number as u32));
        Ok(())
    }

    /// Gives nothing unless the keys are integers that lie close together, and no NULL among them has to be found.
    fn ranks(&self) -> Option<(Numbering, usize)> {
        let each = |visit: &mut dyn FnMut(&[i64])| {
            for batch in &self.integers {
                match batch.nulls() {
                    Some(nulls) => nulls.valid_slices().for_each(|(start, end)| visit(&batch.values()[start..end])),
                    None => visit(batch.values()),
                }
            }
        };
        let (mut bounds, mut count) = ((i64::MAX, i64::MIN), 0);
        each(&mut |values| {
            bounds = wide::fold(values, bounds, |(least, greatest), it| (least.min(it), greatest.max(it)));
            count += values.len();
        });
        let (least, span) = (bounds.0, bounds.1.abs_diff(bounds.0));
        let has_nulls = count < self.integers.iter().map(Int64Array::len).sum();
        if span >= SPARSEST * (count as u64 + 1024) || (has_nulls && self.nulls == NullEquality::NullEqualsNull) {
            return None;
        }
        let (mut words, mut keys) = (vec![[0, 0]; span as usize / 32 + 2], 0);
        each(&mut |values| {
            values.iter().map(|value| value.abs_diff(least) as usize).for_each(|at| words[at / 32][0] |= 1 << (at % 32))
        });
        for [bits, before] in &mut words {
            *before = keys;
            keys += u32::count_ones(*bits);
        }
        Some((Numbering::Ranks { least, words }, keys as usize))
    }

    pub fn finish(mut self) -> Result<Index> {
        let ranks = self.ranks();
        for batch in std::mem::take(&mut self.integers) {
            let keys = [Arc::new(batch) as ArrayRef];
            match &ranks {
                Some((ranks, _)) => self.numbers.extend(ranks.find(&keys, self.nulls)?),
                None => self.number(&keys)?,
            }
        }
        let count = self.keys.len();
        let (numbering, count) = ranks.unwrap_or_else(|| (Numbering::Keys(Box::new(self.keys)), count));
        let numbered =
            || self.numbers.iter().zip(0..).filter(|(number, _)| **number != NONE).map(|(it, row)| (*it as usize, row));
        let (mut rows, mut starts) = (vec![NONE; numbered().count() + 1], Vec::new());
        if rows.len() == count + 1 {
            numbered().for_each(|(number, row)| rows[number] = row);
        } else {
            // Each key's rows are put in from its end, which leaves its start.
            starts = vec![0; count + 2];
            numbered().for_each(|(number, _)| starts[number] += 1);
            (1..starts.len()).for_each(|number| starts[number] += starts[number - 1]);
            for (row, number) in self.numbers.iter().enumerate().rev().filter(|(_, number)| **number != NONE) {
                starts[*number as usize] -= 1;
                rows[starts[*number as usize] as usize] = row as u32;
            }
        }
        Ok(Index { nulls: self.nulls, numbering, starts, rows })
    }
}

impl Numbering {
    fn find(&self, keys: &[ArrayRef], nulls: NullEquality) -> Result<Vec<u32>> {
        let mut numbers = match (self, as_integers(keys)?) {
            (Self::Ranks { least, words }, Some(integers)) => {
                let (least, words) = (*least, &words[..]);
                wide::collect(integers.values().iter().map(move |value| {
                    let at = value.wrapping_sub(least).cast_unsigned();
                    let [bits, before] = words[(words.len() - 1).min((at / 32) as usize)];
                    let up_to = bits << (31 - at % 32);
                    select_unpredictable(up_to >> 31 == 1, (before + up_to.count_ones()).wrapping_sub(1), NONE)
                }))
            }
            (Self::Keys(known), Some(integers)) => known.find(&[Arc::new(integers)]),
            (Self::Keys(known), None) => known.find(keys),
            (Self::Ranks { .. }, None) => vec![NONE; keys[0].len()],
        };
        if nulls == NullEquality::NullEqualsNothing || matches!(self, Self::Ranks { .. }) {
            pass_over_nulls(keys, &mut numbers);
        }
        Ok(numbers)
    }
}

impl Index {
    /// In bytes.
    pub fn size(&self) -> usize {
        let numbering = match &self.numbering {
            Numbering::Ranks { words, .. } => size_of_val(&words[..]),
            Numbering::Keys(keys) => keys.size(),
        };
        numbering + size_of::<u32>() * (self.starts.len() + self.rows.len())
    }

    /// The number of each row's key, or [`NONE`].
    pub fn find(&self, keys: &[ArrayRef]) -> Result<Vec<u32>> {
        self.numbering.find(keys, self.nulls)
    }

    pub fn is_unique(&self) -> bool {
        self.starts.is_empty()
    }

    /// Replaces numbers by their rows, in an index that [is unique](Self::is_unique). [`NONE`] stays.
    pub fn make_rows(&self, numbers: &mut [u32]) {
        let rows = &self.rows[..];
        wide::update(numbers, move |number| rows[(rows.len() - 1).min(number as usize)]);
    }

    /// For any other, in the order in which they came.
    #[inline]
    pub fn rows(&self, number: u32) -> &[u32] {
        let at = (self.starts.len() - 2).min(number as usize);
        &self.rows[self.starts[at] as usize..self.starts[at + 1] as usize]
    }
}
