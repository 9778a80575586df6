//! From HBase's rows to Arrow's columns. Hive asks HBase only for the cells that a query uses, and for a map the whole
//! family. So a query has the rows that hold any of those, or every row of the HBase table if it uses none.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::datatypes::{Decimal128Type, Int64Type};
use skep_core::{Notices, Result, Settings, Tally, Type};
use skep_formats::condition::Condition;
use skep_formats::flaws::{Misfits, why_unparsed};
use skep_formats::{nested, scalar};
use skep_warehouse::Snapshot;

use super::{COLUMN_LEVEL, ENTRY_LEVEL, Mapping, Place, Slot, binary};
use crate::Store;
use crate::cell::{Cell, Column, Short};
use crate::embedded::{self, View};
use crate::remote::Remote;
use crate::scan::{Keys, Rows, Scan, until};

/// A batch ends at whichever it reaches first.
const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 8 << 20;
/// For guessing the number of rows.
const BYTES_IN_CELL: f64 = 20.0;
/// What a range of a cluster's table is taken to hold.
const REMOTE_BYTES: u64 = 1 << 30;
const ONLY_KEYS: &str = "FirstKeyOnlyFilter() AND KeyOnlyFilter()";

enum Source {
    Embedded(View),
    Remote(Remote),
}

/// The part of a table that a query needs, as its snapshot saw it.
pub struct Selection {
    pub mapping: Mapping,
    source: Source,
    ranges: Vec<Keys>,
    /// A guess.
    pub bytes: u64,
    cuts: Vec<Vec<u8>>,
    /// Whether the query's filters let through no row without cells, so that leaving those out changes nothing.
    needs_cell: bool,
    notices: Arc<Notices>,
}

impl Selection {
    pub fn new(
        mapping: Mapping,
        condition: &Condition,
        snapshot: &Snapshot,
        settings: &Settings,
        notices: Arc<Notices>,
    ) -> Result<Self> {
        let ranges = mapping.ranges(condition);
        let wide = ranges.iter().filter(|keys| keys.only_key().is_none()).count() as u64;
        let ((bytes, cuts), source) = match Remote::configured(settings)? {
            Some(remote) => ((wide.min(1) * REMOTE_BYTES, Vec::new()), Source::Remote(remote)),
            None => {
                let view = embedded::view(snapshot, &mapping.name)?;
                view.definition.check_use(&mapping.name, mapping.families())?;
                (view.measure(&ranges)?, Source::Embedded(view))
            }
        };
        Ok(Self { needs_cell: mapping.needs_cell(condition), mapping, source, ranges, bytes, cuts, notices })
    }

    /// A guess.
    pub fn rows(&self) -> f64 {
        self.ranges.len() as f64 + self.bytes as f64 / BYTES_IN_CELL / self.mapping.slots.len() as f64
    }

    /// For `EXPLAIN`.
    pub fn describe(&self) -> String {
        let gets = self.ranges.iter().filter(|keys| keys.only_key().is_some()).count();
        match &self.ranges[..] {
            [only] if *only == Keys::default() => "all keys".to_owned(),
            ranges => format!("gets={gets}, ranges={}", ranges.len() - gets),
        }
    }

    /// Up to `count` stretches of the keys, in order and of about the same size.
    pub fn shares(&self, count: usize) -> Vec<Keys> {
        let count = count.clamp(1, self.cuts.len() + 1);
        let mut cuts: Vec<_> =
            (1..count).map(|share| self.cuts[share * (self.cuts.len() + 1) / count - 1].clone()).collect();
        cuts.dedup();
        let (starts, ends) = ([Vec::new()].into_iter().chain(cuts.clone()), cuts.into_iter().map(Some).chain([None]));
        starts.zip(ends).map(|(start, end)| Keys { start, end }).collect()
    }

    /// `wanted` has positions in the table.
    pub fn read(self: &Arc<Self>, share: &Keys, wanted: &[usize]) -> Result<Batches> {
        let (slots, scan) =
            (&self.mapping.slots, Scan::of(self.ranges.iter().filter_map(|it| it.common(share)).collect()));
        let mut order: Vec<_> =
            (0..slots.len()).filter(|at| wanted.contains(at) && slots[*at].family().is_some()).collect();
        order.sort_by_key(|at| &slots[*at].place);
        let rows = match &self.source {
            Source::Embedded(view) => view.scan(scan)?,
            Source::Remote(remote) => {
                // A filter would turn gets into scans.
                let has_range = scan.ranges.iter().any(|keys| keys.only_key().is_none());
                let filter = (order.is_empty() && has_range).then(|| ONLY_KEYS.into());
                remote.scan(&self.mapping.name, Scan { columns: self.mapping.columns(&order), filter, ..scan })?
            }
        };
        let gathered = (0..slots.len()).map(|at| wanted.contains(&at).then(Gathered::default)).collect();
        Ok(Batches { selection: Arc::clone(self), rows, wanted: wanted.to_vec(), order, gathered })
    }
}

impl Mapping {
    /// What a cluster is asked for. There, naming a column narrows a family that was named whole.
    fn columns(&self, wanted: &[usize]) -> Vec<Column> {
        let slots = || wanted.iter().map(|at| &self.slots[*at]);
        let is_whole = |family: &Vec<u8>| slots().any(|it| matches!(&it.place, Place::Map(own, _) if own == family));
        let column = |slot: &Slot| match &slot.place {
            Place::Cell(family, _) if is_whole(family) => None,
            Place::Cell(family, qualifier) => {
                Some(Column { family: family.clone(), qualifier: Some(qualifier.clone()) })
            }
            Place::Map(family, _) => Some(Column { family: family.clone(), qualifier: None }),
            Place::Key | Place::Time => None,
        };
        slots().filter_map(column).collect()
    }

    fn needs_cell(&self, condition: &Condition) -> bool {
        match condition {
            Condition::All(parts) => parts.iter().any(|part| self.needs_cell(part)),
            Condition::Any(parts) => parts.iter().all(|part| self.needs_cell(part)),
            Condition::Within(at, ..) => self.slots.get(*at).is_some_and(|slot| slot.family().is_some()),
            Condition::IsNull(_) => false,
        }
    }

    /// Whether `select *` would give the row.
    fn has_row(&self, cells: &[Cell]) -> bool {
        let holds = |slot: &Slot, cell: &Cell| match &slot.place {
            Place::Cell(family, qualifier) => cell.family == family && cell.qualifier == qualifier,
            _ => slot.family() == Some(cell.family),
        };
        cells.iter().any(|cell| self.slots.iter().any(|slot| holds(slot, cell)))
    }
}

/// One column's bytes in the rows of a batch so far.
#[derive(Default)]
struct Gathered {
    bytes: Vec<u8>,
    /// For a map, each key and then its value.
    parts: Vec<Option<Range<u32>>>,
    /// Each row's time, or its number of entries.
    numbers: Vec<i64>,
}

impl Gathered {
    #[inline]
    fn push(&mut self, part: Option<&[u8]>) {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(part.unwrap_or_default());
        self.parts.push(part.map(|_| start..self.bytes.len() as u32));
    }

    fn parts(&self) -> impl Iterator<Item = Option<&[u8]>> {
        self.parts.iter().map(|part| part.as_ref().map(|at| &self.bytes[at.start as usize..at.end as usize]))
    }
}

pub struct Batches {
    selection: Arc<Selection>,
    rows: Box<dyn Rows>,
    wanted: Vec<usize>,
    /// The wanted columns that are in cells, by their places, which is the order of a row's cells.
    order: Vec<usize>,
    /// For each column of the table, if it is wanted.
    gathered: Vec<Option<Gathered>>,
}

fn entries<'c>(cells: &'c [Cell], family: &'c [u8], prefix: &'c [u8]) -> impl Iterator<Item = &'c Cell<'c>> {
    cells.iter().filter(move |cell| cell.family == family && cell.qualifier.starts_with(prefix))
}

impl Batches {
    /// The wanted columns of the next rows, and the number of those. A position past the table's gives no column.
    pub fn next_batch(&mut self) -> Result<Option<(Vec<Option<ArrayRef>>, usize)>> {
        let Self { selection, rows, wanted, order, gathered } = self;
        let (mapping, mut found) = (&selection.mapping, vec![None; gathered.len()]);
        let (mut count, mut size, mut left_out) = (0, 0, 0);
        rows.visit(&mut |key, cells| {
            // To find the keys, Hive asks for the first cell of each row.
            let (mut newest, mut next) = (order.is_empty().then(|| cells[0].time), 0);
            for &at in &*order {
                match &mapping.slots[at].place {
                    Place::Cell(family, qualifier) => {
                        let own = (Short(family), Short(qualifier));
                        let mut order = None;
                        while let Some(cell) = cells.get(next)
                            && order.insert(cell.column().cmp(&own)).is_lt()
                        {
                            next += 1;
                        }
                        found[at] = order.is_some_and(|order| order.is_eq()).then_some(next);
                        newest = newest.max(found[at].map(|at| cells[at].time));
                    }
                    Place::Map(family, _) => newest = newest.max(entries(cells, family, &[]).map(|it| it.time).max()),
                    Place::Key | Place::Time => {}
                }
            }
            let Some(newest) = newest else {
                left_out += u64::from(!selection.needs_cell && mapping.has_row(cells));
                return until(false);
            };
            for ((slot, found), column) in mapping.slots.iter().zip(&found).zip(&mut *gathered) {
                let Some(column) = column else { continue };
                let before = column.bytes.len();
                match &slot.place {
                    Place::Key => column.push(Some(key)),
                    Place::Time => column.numbers.push(newest),
                    Place::Cell(..) => column.push(found.map(|at| cells[at].value)),
                    Place::Map(family, prefix) => {
                        let (hidden, start) = (if mapping.hides_prefix { prefix.len() } else { 0 }, column.parts.len());
                        // Hive leaves out the empty values.
                        for cell in entries(cells, family, prefix).filter(|cell| !cell.value.is_empty()) {
                            column.push(Some(&cell.qualifier[hidden..]));
                            column.push(Some(cell.value));
                        }
                        column.numbers.push((column.parts.len() - start) as i64 / 2);
                    }
                }
                size += column.bytes.len() - before;
            }
            count += 1;
            until(count == BATCH_ROWS || size >= BATCH_BYTES)
        })?;
        if left_out > 0 {
            selection.note_left_out(left_out, order);
        }
        let decode = |&at: &usize| Some(selection.column(mapping.slots.get(at)?, gathered[at].as_ref()?));
        let columns = wanted.iter().map(|at| decode(at).transpose()).collect::<Result<_>>()?;
        for Gathered { bytes, parts, numbers } in gathered.iter_mut().flatten() {
            bytes.clear();
            parts.clear();
            numbers.clear();
        }
        Ok((count > 0).then_some((columns, count)))
    }
}

impl Selection {
    fn note_left_out(&self, count: u64, wanted: &[usize]) {
        let names = Vec::from_iter(wanted.iter().map(|at| format!("`{}`", self.mapping.slots[*at].column.name)));
        let (table, names) = (self.mapping.table.clone(), names.join(" or "));
        let describe = move |total| {
            let rows = if total == 1 { "1 row that has".to_owned() } else { format!("{total} rows that have") };
            format!("{table}: as in Hive, the query does not see {rows} no cell for {names}")
        };
        self.notices.add_up(format!("left out {self:p}"), Tally { count, order: (0, 0), describe: Box::new(describe) });
    }

    fn column(&self, slot: &Slot, gathered: &Gathered) -> Result<ArrayRef> {
        let (ty, numbers) = (&slot.column.ty, gathered.numbers.iter().copied());
        match (&slot.place, ty) {
            (Place::Time, Type::BigInt) => Ok(scalar::collect::<Int64Type>(ty, numbers.map(Some))),
            (Place::Time, _) => {
                Ok(scalar::collect::<Decimal128Type>(ty, numbers.map(|it| Some(i128::from(it) * 1_000_000))))
            }
            (Place::Map(..), Type::Map(key, value)) => {
                let decode = |side: usize, ty| {
                    let parts: Vec<_> = gathered.parts().skip(side).step_by(2).collect();
                    self.decode(slot, ty, slot.is_binary[side], ENTRY_LEVEL, &parts)
                };
                let (keys, mut start) = (decode(0, key)?, 0);
                let has_key = BooleanArray::from_iter((0..keys.len()).map(|at| Some(keys.is_valid(at))));
                let lengths = numbers.map(|length| {
                    start += length as usize;
                    has_key.slice(start - length as usize, length as usize).true_count()
                });
                let entries = nested::entries(ty, keys, decode(1, value)?)?;
                nested::list(lengths.collect::<Vec<_>>(), arrow::compute::filter(&entries, &has_key)?, None)
            }
            _ => self.decode(slot, ty, slot.is_binary[0], COLUMN_LEVEL, &gathered.parts().collect::<Vec<_>>()),
        }
    }

    fn decode(
        &self,
        slot: &Slot,
        ty: &Type,
        is_binary: bool,
        level: usize,
        parts: &[Option<&[u8]>],
    ) -> Result<ArrayRef> {
        let mut misfits = Misfits::default();
        let column = match is_binary {
            true => binary::decode(ty, parts).inspect(|column| {
                let failed = parts.iter().enumerate().filter(|(row, _)| column.is_null(*row));
                failed.filter_map(|(_, part)| *part).for_each(|part| misfits.note_unparsed(part));
            })?,
            false => self.mapping.spelling.decode(ty, level, parts, &mut misfits)?,
        };
        let Some((_, first)) = misfits.first else { return Ok(column) };
        let why = match first.iter().any(u8::is_ascii_control) {
            _ if is_binary && matches!(ty, Type::Decimal(..)) => "the first is not as Hive writes one".to_owned(),
            _ if is_binary => "the first has too few bytes".to_owned(),
            true => "the first looks binary, which needs #b in the mapping".to_owned(),
            false => why_unparsed(&first, ty),
        };
        let (table, subject) = (self.mapping.table.clone(), format!("`{}` did not parse as {ty}", slot.column.name));
        let kind = format!("{table} {subject} {self:p}");
        let describe =
            move |total| format!("{table}: {total} {} of {subject}: {why}", if total == 1 { "cell" } else { "cells" });
        self.notices
            .tally(kind, Tally { count: misfits.unparsed, order: (0, 0), describe: Box::new(describe) })
            .map(|()| column)
    }
}
