//! The one hash table under grouping, distinct values, joins and dictionaries.
//!
//! The values of a row are packed into a *key* of a few words, strings included, so that comparing two is one visit to
//! memory and no branch. The visits of many rows are made to overlap.

mod layout;
mod long;
mod table;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use layout::Layout;
use skep_core::{Error, Result};
pub use table::prefetch;
use table::{Blocks, Table};

/// How many rows are packed at a time, which keeps them in the cache.
const STEP: usize = 2048;
/// How many keys ahead of the one that is being unpacked are fetched.
const AHEAD: usize = 32;

/// Whether a column of this type can be part of a key. Floats are compared by their bits.
pub fn can_hold(ty: &DataType) -> bool {
    layout::width(ty).is_some()
}

/// Rows as keys, in the order in which they came.
#[derive(Default)]
pub struct Keys {
    layout: Layout,
    /// How many rows the layout was chosen by.
    sampled: usize,
    rows: Blocks,
    /// Present if equal rows are held once.
    table: Option<Table>,
    packed: Vec<u64>,
}

impl Keys {
    pub fn distinct() -> Self {
        Self { table: Some(Table::default()), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.rows.size() + self.layout.size() + self.table.as_ref().map_or(0, Table::size)
    }

    /// Adds rows, and sets `numbers` to their places if equal ones are held once. New keys get the next numbers.
    pub fn add(&mut self, columns: &[ArrayRef], rows: usize, numbers: &mut Vec<usize>) -> Result<()> {
        self.add_owned(columns, None, rows, numbers)
    }

    /// The same for keys that each start with a number of the caller's, such as that of a group.
    pub fn add_owned(
        &mut self,
        columns: &[ArrayRef],
        owners: Option<&[usize]>,
        rows: usize,
        numbers: &mut Vec<usize>,
    ) -> Result<()> {
        if self.len() + rows > i32::MAX as usize / 2 {
            return Err(Error::execution("one thread holds more than a billion keys"));
        }
        // The first few rows may not show how long the strings are.
        if self.sampled == 0 || (self.sampled < layout::SAMPLE / 4 && rows > 4 * self.sampled && self.len() < STEP) {
            self.lay_out(columns, owners.is_some(), rows)?;
        }
        numbers.clear();
        self.append(columns, owners, rows, numbers);
        Ok(())
    }

    fn lay_out(&mut self, columns: &[ArrayRef], has_owners: bool, rows: usize) -> Result<()> {
        let (count, layout) = (self.len(), Layout::new(columns, has_owners));
        let (held, owners) = (self.columns(0..count)?, has_owners.then(|| self.owners().collect::<Vec<_>>()));
        let table = self.table.as_ref().map(|_| Table::default());
        *self = Self { rows: Blocks::new(layout.words), layout, sampled: rows, table, packed: Vec::new() };
        self.append(&held, owners.as_deref(), count, &mut Vec::new());
        Ok(())
    }

    fn append(&mut self, columns: &[ArrayRef], owners: Option<&[usize]>, rows: usize, numbers: &mut Vec<usize>) {
        for start in (0..rows).step_by(STEP) {
            let count = STEP.min(rows - start);
            let columns: Vec<_> = columns.iter().map(|column| column.slice(start, count)).collect();
            self.layout.pack(&columns, owners.map(|owners| &owners[start..][..count]), count, &mut self.packed);
            match &mut self.table {
                Some(table) => table.number(&mut self.rows, &self.packed, numbers),
                None => self.rows.extend(&self.packed),
            }
        }
    }

    /// The places of these rows among distinct ones, or `u32::MAX` for those that it lacks.
    pub fn find(&self, columns: &[ArrayRef]) -> Vec<u32> {
        let rows = columns.first().map_or(0, |column| column.len());
        let Some(table) = self.table.as_ref().filter(|_| !self.is_empty()) else { return vec![u32::MAX; rows] };
        let (mut packed, mut numbers) = (Vec::new(), Vec::with_capacity(rows));
        for start in (0..rows).step_by(STEP) {
            let count = STEP.min(rows - start);
            let columns: Vec<_> = columns.iter().map(|column| column.slice(start, count)).collect();
            self.layout.pack_known(&columns, count, &mut packed);
            table.look_up(&self.rows, &packed, &mut numbers);
        }
        numbers.into_iter().map(|number| number as u32).collect()
    }

    /// The rows at these places. There are no columns until a row has been added.
    pub fn columns(&self, places: impl ExactSizeIterator<Item = usize> + Clone) -> Result<Vec<ArrayRef>> {
        let mut ahead = places.clone().skip(AHEAD);
        self.layout.unpack(places.map(move |place| {
            ahead.next().into_iter().for_each(|place| prefetch(self.rows.get(place).as_ptr()));
            self.rows.get(place)
        }))
    }

    /// What [`Self::add_owned`] was given for each key.
    pub fn owners(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        (0..self.len()).map(|place| self.layout.owner(self.rows.get(place)))
    }

    /// Frees what only adding needs.
    pub fn seal(&mut self) {
        self.table = None;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Arc;

    use arrow::array::*;
    use arrow::row::{RowConverter, SortField};

    use super::*;

    /// With NULLs, extremes and repeats, and as a slice of a longer array.
    fn column(random: &mut fastrand::Rng, kind: usize, rows: usize, spread: i64) -> ArrayRef {
        let (longest, mut picker) = (random.i64(1..12), random.fork());
        let picks = (0..rows + 3).map(|_| (picker.u8(..9) > 0).then(|| picker.i64(-spread..=spread)));
        let text = |it: i64, piece: &str| {
            piece.repeat(it.rem_euclid(longest) as usize) + &format!("{it}\0")[(it & 1) as usize..]
        };
        let column: ArrayRef = match kind {
            0 => Arc::new(picks.map(|it| it.map(|it| it as i8)).collect::<Int8Array>()),
            1 => Arc::new(picks.map(|it| it.map(|it| it as i32)).collect::<Int32Array>()),
            2 => Arc::new(picks.map(|it| it.map(|it| it.wrapping_mul(i64::MAX))).collect::<Int64Array>()),
            3 => Arc::new(picks.map(|it| it.map(|it| 1.0 / it as f64)).collect::<Float64Array>()),
            4 => Arc::new(
                picks.map(|it| it.map(|it| i128::from(it) << (it.rem_euclid(4) * 30))).collect::<Decimal128Array>(),
            ),
            5 => Arc::new(picks.map(|it| it.map(|it| it > 0)).collect::<BooleanArray>()),
            6 => Arc::new(picks.map(|it| it.map(|it| text(it, "\0"))).collect::<StringViewArray>()),
            7 => Arc::new(picks.map(|it| it.map(|it| text(it, "é"))).collect::<StringViewArray>()),
            _ => Arc::new(picks.map(|it| it.map(|it| text(it, "long ago"))).collect::<BinaryViewArray>()),
        };
        column.slice(3, rows)
    }

    #[test]
    fn rows_share_a_number_exactly_when_they_are_equal_and_come_back_whole() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..200 {
            let kinds: Vec<_> = (0..random.usize(1..5)).map(|_| random.usize(..9)).collect();
            let (most, spread) = if round % 50 == 0 { (30_000, 1 << 20) } else { (300, 12) };
            let batches = [random.usize(..3), random.usize(..most), most].map(|rows| {
                let owners: Vec<_> = (0..rows).map(|_| random.usize(..2) << 29).collect();
                (Vec::from_iter(kinds.iter().map(|kind| column(&mut random, *kind, rows, spread))), owners)
            });
            let fields = batches[0].0.iter().map(|column| SortField::new(column.data_type().clone()));
            let converter = RowConverter::new(fields.collect()).unwrap();
            let rows = |columns: &[ArrayRef]| {
                Vec::from_iter(converter.convert_columns(columns).unwrap().iter().map(|row| row.owned()))
            };
            let (mut distinct, mut all, mut numbers) = (Keys::distinct(), Keys::default(), Vec::new());
            let (mut known, mut given) = (HashMap::new(), Vec::new());
            for (columns, owners) in batches.iter().chain(&batches[1..2]) {
                all.add(columns, owners.len(), &mut numbers).unwrap();
                distinct.add_owned(columns, Some(owners), owners.len(), &mut numbers).unwrap();
                given.extend(rows(columns));
                let expected = rows(columns).into_iter().zip(owners.iter().copied()).map(|key| {
                    let next = known.len();
                    *known.entry(key).or_insert(next)
                });
                assert!(expected.eq(numbers.iter().copied()));
            }
            let keys = rows(&distinct.columns(0..distinct.len()).unwrap()).into_iter().zip(distinct.owners());
            assert!(keys.map(|key| known[&key]).eq(0..known.len()));
            assert!(rows(&all.columns(0..all.len()).unwrap()) == given);
        }
    }
}
