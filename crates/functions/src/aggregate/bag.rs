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
    /// The group of each item, in runs as they came. A distinct item has its group in its key instead.
    groups: Vec<Vec<u32>>,
    /// Present if the items are only counted, and have no order. A distinct item is then held once for 32 groups, with a bit for
    /// each that has it, since the same visitors come in every hour and from every source.
    members: Option<Vec<u32>>,
    /// How many items the groups have together.
    count: usize,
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
            members: None,
            count: 0,
            groups,
            positions,
            numbers,
            group_count,
        })
    }

    pub fn for_counting(ty: &DataType) -> Result<Self> {
        Ok(Self { members: Some(Vec::new()), ..Self::new(ty, true)? })
    }

    /// With the copy that [`Self::lists`] makes.
    pub fn size(&self) -> usize {
        let each = self.items.size().checked_div(self.items.len()).or(self.ty.primitive_width()).unwrap_or(0);
        let held = if self.members.is_some() { self.items.len() } else { self.count };
        (held + self.count) * (each + size_of::<u32>()) + 2 * size_of_val(&self.positions[..])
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
        if self.count + groups.len() > i32::MAX as usize {
            return Err(Error::execution("one thread holds more than two billion values"));
        }
        if !self.is_distinct && positions.is_none() && matches!(self.ty.primitive_width(), Some(4 | 8)) {
            self.plain.push(Arc::clone(values));
        } else {
            let bands = self.members.as_ref().map(|_| Vec::from_iter(groups.iter().map(|group| group / 32)));
            let owners = bands.as_deref().or(Some(groups)).filter(|_| self.is_distinct);
            self.items.add_owned(&[self.encode(values)?], owners, groups.len(), &mut self.numbers)?;
        }
        if let Some(members) = &mut self.members {
            members.resize(self.items.len(), 0);
            for (item, group) in self.numbers.iter().zip(groups) {
                self.count += usize::from(members[*item] >> (group % 32) & 1 == 0);
                members[*item] |= 1 << (group % 32);
            }
            return Ok(());
        }
        self.count = if self.is_distinct { self.items.len() } else { self.count + groups.len() };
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

    /// Shows each item with each of its groups.
    #[inline]
    fn each(&self, mut visit: impl FnMut(usize, usize)) {
        match &self.members {
            Some(members) => {
                for (item, (band, mut members)) in self.items.owners().zip(members.iter().copied()).enumerate() {
                    while members != 0 {
                        visit(item, band * 32 + members.trailing_zeros() as usize);
                        members &= members - 1;
                    }
                }
            }
            None if self.is_distinct => self.items.owners().enumerate().for_each(|(item, group)| visit(item, group)),
            None => self.groups.iter().flatten().enumerate().for_each(|(item, group)| visit(item, *group as usize)),
        }
    }

    pub fn counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.group_count];
        self.each(|_, group| counts[group] += 1);
        counts
    }

    /// The plain items, group by group. Each group starts at its place in `ends`.
    fn deal<T: ArrowNativeType>(&self, mut ends: Vec<u32>) -> Buffer {
        let mut dealt = vec![T::default(); self.count];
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
        let mut order = vec![0u32; self.count];
        self.each(|item, group| {
            order[ends[group] as usize] = item as u32;
            ends[group] += 1;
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
        (self.members, self.group_count) = (old.members.as_ref().map(|_| Vec::new()), old.group_count - groups);
        if self.group_count == 0 {
            return Ok(());
        }
        let mut kept: (Vec<_>, Vec<_>) = Default::default();
        old.each(|item, group| kept.extend(group.checked_sub(groups).map(|group| (item, group))));
        let (kept, owners) = kept;
        let positions =
            (!old.positions.is_empty()).then(|| Vec::from_iter(kept.iter().map(|item| old.positions[*item])));
        self.add(&old.decode(kept.iter().copied())?, &owners, positions.as_deref(), None)
    }
}
