//! One piece of a table, by which joins, groups and windows are planned.

use std::ops::Range;

use arrow::array::ArrayRef;
use skep_core::Result;
use skep_formats::condition::Condition;
use skep_keys::Keys;

use super::listing::Listing;
use super::split::OpenSplit;

/// For a format that cannot say.
const BYTES_IN_FIELD: f64 = 8.0;
/// Rows are often stored in the order of what is filtered on, so a piece with no passing row proves little.
const LEAST_KEPT: f64 = 0.005;
const LARGE_GROUP: f64 = 32.0;

pub struct Sample {
    /// In all the files.
    pub rows: f64,
    /// The share of them that the filters leave.
    pub kept: f64,
    /// Those that were asked for, before the filters.
    columns: Vec<ArrayRef>,
}

impl Sample {
    /// Whatever goes wrong here is for the scan to report. Unless it `is_filtered`, all rows are taken to be kept.
    pub fn of(listing: &Listing, columns: &[usize], is_filtered: bool) -> Self {
        let bytes = listing.size() as f64;
        let blind = Self {
            rows: bytes / BYTES_IN_FIELD / listing.table.storage.columns.len() as f64,
            kept: 1.0,
            columns: Vec::new(),
        };
        let read = || -> Result<Option<Self>> {
            let Some((file, _)) = listing.files.get(listing.files.len() / 2) else { return Ok(None) };
            let mut split =
                OpenSplit::new(listing, (listing.files.len() / 2, 0..file.size), columns, Condition::ALWAYS)?;
            let Some(count @ 1..) = split.reader.advance()? else { return Ok(None) };
            let rows = split.reader.rows_in_byte().map_or(blind.rows, |density| density * bytes);
            let mut decode = |positions: &[usize]| {
                positions.iter().map(|at| split.column(listing, *at, count)).collect::<Result<Vec<_>>>()
            };
            let mut passing = arrow::buffer::BooleanBuffer::new_set(count);
            for test in listing.tests.iter().filter(|_| is_filtered) {
                passing = &passing & test.run(decode(&test.columns)?, count)?.values();
            }
            let kept = (passing.count_set_bits() as f64 / count as f64).max(LEAST_KEPT);
            Ok(Some(Self { rows, kept, columns: decode(columns)? }))
        };
        read().ok().flatten().unwrap_or(blind)
    }

    /// How many values these columns have together in the whole table, if each run of equal rows draws on them evenly.
    pub fn distinct(&self, columns: Range<usize>) -> Option<f64> {
        let columns =
            self.columns.get(columns).filter(|all| all.iter().all(|it| skep_keys::can_hold(it.data_type())))?;
        let Some(count) = columns.first().map(|column| column.len()) else { return Some(1.0) };
        let (mut keys, mut numbers) = (Keys::distinct(), Vec::new());
        keys.add(columns, count, &mut numbers).ok()?;
        let (drawn, seen) = (numbers.chunk_by(PartialEq::eq).count() as f64, keys.len() as f64);
        let most = self.rows * drawn / count as f64;
        let mut sizes = std::iter::successors(Some(seen), |size| Some(size * 1.2)).take_while(|size| *size < most);
        Some(sizes.find(|size| size * -(-drawn / size).exp_m1() >= seen - 0.5).unwrap_or(most))
    }

    /// Whether its first `keys` columns make groups so large that the work for each group is nothing beside that for its rows.
    pub fn has_large_groups(&self, keys: usize) -> bool {
        self.distinct(0..keys).is_some_and(|groups| groups * LARGE_GROUP <= self.rows * self.kept)
    }
}
