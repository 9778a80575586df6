//! The values of all the groups of an aggregate, in one table. A set or a list for each group would cost more in
//! allocation than in work.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BooleanArray, Int64Array, UInt64Array, make_array, new_empty_array,
};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::compute::{concat, filter, take};
use arrow::datatypes::{ArrowNativeType, DataType};
use arrow::row::{RowConverter, SortField};
use skep_core::strings::BytesBuilder;
use skep_core::{Error, Result};
use skep_formats::nested;
use skep_keys::Keys;

pub struct Bag {
    ty: DataType,
    /// Turns nested values into bytes and back.
    converter: Option<RowConverter>,
    is_distinct: bool,
    /// In the order of arrival.
    items: Keys,
    /// Takes the place of `items` for numbers that are only listed.
    plain: Vec<ArrayRef>,
    plain_count: usize,
    /// The group of each item, in runs as they came. A distinct item has its group in its key instead.
    groups: Vec<Vec<u32>>,
    /// For each item, its place in the order of the rows. Empty if the rows have no order.
    positions: Vec<i64>,
    numbers: Vec<usize>,
    pub group_count: usize,
}

impl Bag {
    pub fn new(ty: &DataType, is_distinct: bool) -> Result<Self> {
        let converter = (!skep_keys::can_hold(ty)).then(|| RowConverter::new(vec![SortField::new(ty.clone())]));
        let items = if is_distinct { Keys::distinct() } else { Keys::default() };
        let (plain, groups, positions, numbers, group_count) = Default::default();
        Ok(Self {
            ty: ty.clone(),
            converter: converter.transpose()?,
            is_distinct,
            items,
            plain,
            plain_count: 0,
            groups,
            positions,
            numbers,
            group_count,
        })
    }

    /// With the copy that [`Self::lists`] makes.
    pub fn size(&self) -> usize {
        let items = self.items.size() + self.plain_count * self.ty.primitive_width().unwrap_or(0);
        2 * (items + (self.items.len() + self.plain_count) * size_of::<u32>() + size_of_val(&self.positions[..]))
    }

    fn encode(&self, values: &ArrayRef) -> Result<ArrayRef> {
        let Some(converter) = &self.converter else { return Ok(Arc::clone(values)) };
        let mut builder = BytesBuilder::new(values.len());
        converter.convert_columns(std::slice::from_ref(values))?.iter().for_each(|row| builder.push(row.as_ref()));
        Ok(Arc::new(builder.finish_binary()))
    }

    fn decode(&self, places: impl ExactSizeIterator<Item = usize> + Clone) -> Result<ArrayRef> {
        if !self.plain.is_empty() {
            let all = concat(&Vec::from_iter(self.plain.iter().map(AsRef::as_ref)))?;
            return Ok(take(&all, &UInt64Array::from_iter_values(places.map(|place| place as u64)), None)?);
        }
        match (self.items.columns(places)?.pop(), &self.converter) {
            (None, _) => Ok(new_empty_array(&self.ty)),
            (Some(values), None) => Ok(values),
            (Some(rows), Some(converter)) => {
                let parser = converter.parser();
                Ok(converter.convert_rows(rows.as_binary_view().bytes_iter().map(|row| parser.parse(row)))?.remove(0))
            }
        }
    }

    /// Adds each value to its group, unless it is NULL or not `wanted`.
    pub fn add(
        &mut self,
        values: &ArrayRef,
        groups: &[usize],
        positions: Option<&[i64]>,
        wanted: Option<&NullBuffer>,
    ) -> Result<()> {
        let present = NullBuffer::union(values.logical_nulls().as_ref(), wanted).filter(|it| it.null_count() > 0);
        if let Some(present) = present {
            let groups: Vec<_> = present.valid_indices().map(|row| groups[row]).collect();
            let positions: Option<Vec<_>> = positions.map(|all| present.valid_indices().map(|row| all[row]).collect());
            let values = filter(values, &BooleanArray::new(present.into_inner(), None))?;
            return self.add(&values, &groups, positions.as_deref(), None);
        }
        if !self.is_distinct && positions.is_none() && matches!(self.ty.primitive_width(), Some(4 | 8)) {
            if self.plain_count + values.len() > i32::MAX as usize {
                return Err(Error::execution("one thread holds more than two billion values"));
            }
            self.plain.push(Arc::clone(values));
            self.plain_count += values.len();
        } else {
            let (encoded, owners) = ([self.encode(values)?], Some(groups).filter(|_| self.is_distinct));
            self.items.add_owned(&encoded, owners, groups.len(), &mut self.numbers)?;
        }
        if !self.is_distinct {
            self.groups.push(groups.iter().map(|group| *group as u32).collect());
            self.positions.extend_from_slice(positions.unwrap_or_default());
        } else if let Some(positions) = positions {
            self.positions.resize(self.items.len(), i64::MAX);
            for (item, position) in self.numbers.iter().zip(positions) {
                self.positions[*item] = self.positions[*item].min(*position);
            }
        }
        Ok(())
    }

    /// The group of each item.
    fn owners(&self) -> impl Iterator<Item = usize> {
        let listed = self.groups.iter().flatten().map(|group| *group as usize);
        listed.chain(self.is_distinct.then(|| self.items.owners()).into_iter().flatten())
    }

    pub fn counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.group_count];
        self.owners().for_each(|group| counts[group] += 1);
        counts
    }

    /// The plain items, group by group. Each group starts at its place in `ends`.
    fn deal<T: ArrowNativeType>(&self, mut ends: Vec<u32>) -> Buffer {
        let mut dealt = vec![T::default(); self.plain_count];
        for (values, groups) in self.plain.iter().zip(&self.groups) {
            for (value, group) in values.to_data().buffer::<T>(0).iter().zip(groups) {
                let end = &mut ends[*group as usize];
                dealt[*end as usize] = *value;
                *end += 1;
            }
        }
        Buffer::from_vec(dealt)
    }

    /// For the first `groups`, a list of each one's values and a list of their positions.
    pub fn lists(&self, groups: usize) -> Result<[ArrayRef; 2]> {
        let counts = self.counts();
        let mut ends: Vec<_> =
            counts.iter().scan(0, |start, count| Some(std::mem::replace(start, *start + count))).collect();
        let lengths = counts[..groups].iter().map(|count| *count as usize);
        if !self.plain.is_empty() {
            let values =
                if self.ty.primitive_width() == Some(4) { self.deal::<u32>(ends) } else { self.deal::<u64>(ends) };
            let values =
                make_array(ArrayData::builder(self.ty.clone()).len(lengths.clone().sum()).add_buffer(values).build()?);
            let none = nested::list(lengths.clone().map(|_| 0), new_empty_array(&DataType::Int64), None)?;
            return Ok([nested::list(lengths, values, None)?, none]);
        }
        let (mut order, mut item) = (vec![0u32; self.items.len()], 0);
        self.owners().for_each(|group| {
            order[ends[group] as usize] = item;
            (ends[group], item) = (ends[group] + 1, item + 1);
        });
        order.truncate(lengths.clone().sum());
        let mut positions = Vec::new();
        if !self.positions.is_empty() {
            for (end, length) in ends.iter().zip(lengths.clone()) {
                order[*end as usize - length..][..length].sort_unstable_by_key(|item| self.positions[*item as usize]);
            }
            positions.extend(order.iter().map(|item| self.positions[*item as usize]));
        }
        let values = self.decode(order.iter().map(|item| *item as usize))?;
        let counted = lengths.clone().map(|length| if self.positions.is_empty() { 0 } else { length });
        Ok([nested::list(lengths, values, None)?, nested::list(counted, Arc::new(Int64Array::from(positions)), None)?])
    }

    /// Forgets the first `groups`, and numbers the others from 0.
    pub fn drop_first(&mut self, groups: usize) -> Result<()> {
        let old = std::mem::replace(self, Self::new(&self.ty, self.is_distinct)?);
        self.group_count = old.group_count - groups;
        if self.group_count == 0 {
            return Ok(());
        }
        let (kept, owners): (Vec<_>, Vec<_>) =
            old.owners().enumerate().filter_map(|(item, group)| Some((item, group.checked_sub(groups)?))).unzip();
        let positions =
            (!old.positions.is_empty()).then(|| Vec::from_iter(kept.iter().map(|item| old.positions[*item])));
        self.add(&old.decode(kept.iter().copied())?, &owners, positions.as_deref(), None)
    }
}
