//! `collect_list`, `collect_set` and `count(DISTINCT ...)` for the engine, all on one [`Bag`].

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility};
use skep_formats::nested;

use super::bag::Bag;
use crate::engine_error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    List,
    Set,
    CountDistinct,
}

/// Takes the value and, if the rows have an order, the row's position.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Gather {
    kind: Kind,
    signature: Signature,
}

/// Unlike the engine's own, it is as quick with many groups as with one.
pub fn count_distinct() -> Arc<AggregateUDF> {
    Gather::function(Kind::CountDistinct)
}

impl Gather {
    pub fn function(kind: Kind) -> Arc<AggregateUDF> {
        Arc::new(AggregateUDF::new_from_impl(Self { kind, signature: Signature::variadic_any(Volatility::Immutable) }))
    }

    fn groups(&self, args: &AccumulatorArgs) -> Result<Groups> {
        let bag = match (self.kind, args.expr_fields[0].data_type()) {
            (Kind::CountDistinct, ty) => Bag::for_counting(ty),
            (kind, ty) => Bag::new(ty, kind == Kind::Set || args.is_distinct),
        };
        Ok(Groups {
            bag: bag.map_err(engine_error)?,
            counted: (self.kind == Kind::CountDistinct).then(Vec::new),
            lists_in_state: args.expr_fields.len(),
        })
    }
}

impl AggregateUDFImpl for Gather {
    fn name(&self) -> &str {
        match self.kind {
            Kind::List => "collect_list",
            Kind::Set => "collect_set",
            Kind::CountDistinct => "count_distinct",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, args: &[DataType]) -> Result<DataType> {
        Ok(if self.kind == Kind::CountDistinct { DataType::Int64 } else { DataType::new_list(args[0].clone(), true) })
    }

    fn default_value(&self, ty: &DataType) -> Result<ScalarValue> {
        match ty {
            DataType::List(item) => Ok(ScalarValue::List(ScalarValue::new_list_nullable(&[], item.data_type()))),
            _ => ScalarValue::new_zero(ty),
        }
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let list = |(at, input): (usize, &FieldRef)| {
            Field::new(format!("{}[{at}]", args.name), DataType::new_list(input.data_type().clone(), true), true)
        };
        let counted = (self.kind == Kind::CountDistinct)
            .then(|| Field::new(format!("{}[counted]", args.name), DataType::Int64, true));
        Ok(args.input_fields.iter().enumerate().map(list).chain(counted).map(Arc::new).collect())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let mut groups = self.groups(&args)?;
        groups.bag.group_count = 1;
        Ok(Box::new(Single(groups)))
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Sliding::new(&args, self.kind != Kind::List || args.is_distinct)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.groups(&args)?))
    }
}

struct Groups {
    bag: Bag,
    /// For a count: how many values each group has besides those in the bag, which have been counted on the disk.
    counted: Option<Vec<i64>>,
    lists_in_state: usize,
}

fn positions(column: Option<&ArrayRef>) -> Option<&[i64]> {
    column.map(|column| &column.as_primitive::<Int64Type>().values()[..])
}

fn wanted(filter: Option<&BooleanArray>) -> Option<NullBuffer> {
    filter.map(|filter| filter.iter().map(|keep| keep == Some(true)).collect())
}

impl Groups {
    fn result(&self, groups: usize) -> Result<ArrayRef> {
        match &self.counted {
            Some(_) => {
                let counts = self.bag.counts().into_iter().zip(self.counted(groups));
                Ok(Arc::new(Int64Array::from_iter_values(counts.map(|(held, others)| i64::from(held) + others))))
            }
            None => self.bag.lists(groups).map(|[values, _]| values).map_err(engine_error),
        }
    }

    fn counted(&self, groups: usize) -> impl Iterator<Item = i64> {
        self.counted.iter().flatten().copied().chain(std::iter::repeat(0)).take(groups)
    }

    fn partial(&self, groups: usize) -> Result<Vec<ArrayRef>> {
        let lists = self.bag.lists(groups).map_err(engine_error)?.into_iter().take(self.lists_in_state);
        Ok(lists
            .chain(self.counted.as_ref().map(|_| Arc::new(Int64Array::from_iter_values(self.counted(groups))) as _))
            .collect())
    }

    fn emit<T>(&mut self, emit_to: EmitTo, make: fn(&Self, usize) -> Result<T>) -> Result<T> {
        let groups = if let EmitTo::First(groups) = emit_to { groups } else { self.bag.group_count };
        let emitted = make(self, groups)?;
        self.counted.iter_mut().for_each(|counted| drop(counted.drain(..groups.min(counted.len()))));
        self.bag.drop_first(groups).map_err(engine_error).map(|()| emitted)
    }
}

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        args: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.bag.group_count = total;
        self.bag.add(&args[0], groups, positions(args.get(1)), wanted(filter).as_ref()).map_err(engine_error)
    }

    fn merge_batch(&mut self, state: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        // A slice of a list keeps all the items of the whole, so cut out those that are this batch's.
        let items = |lists: &ArrayRef| {
            let (items, offsets) = (lists.as_list::<i32>().values(), lists.as_list::<i32>().value_offsets());
            items.slice(offsets[0] as usize, (offsets[lists.len()] - offsets[0]) as usize)
        };
        let (values, places, lists) =
            (items(&state[0]), state[..self.lists_in_state].get(1).map(items), state[0].as_list::<i32>());
        if let Some(counted) = &mut self.counted {
            counted.resize(total, 0);
            let others = state[self.lists_in_state].as_primitive::<Int64Type>().values();
            groups.iter().zip(others).for_each(|(group, others)| counted[*group] += others);
        }
        let mut owners = Vec::with_capacity(values.len());
        lists.offsets().lengths().zip(groups).for_each(|(length, group)| owners.resize(owners.len() + length, *group));
        let present = lists.nulls().map(|nulls| nulls.iter().zip(lists.offsets().lengths()));
        let present: Option<NullBuffer> =
            present.map(|lists| lists.flat_map(|(is_valid, length)| std::iter::repeat_n(is_valid, length)).collect());
        self.bag.group_count = total;
        self.bag.add(&values, &owners, positions(places.as_ref()), present.as_ref()).map_err(engine_error)
    }

    fn convert_to_state(&self, args: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let wanted = wanted(filter);
        let singletons =
            |column: &ArrayRef| nested::list(std::iter::repeat_n(1, column.len()), Arc::clone(column), wanted.clone());
        let counted = self.counted.as_ref().map(|_| Ok(Arc::new(Int64Array::from_value(0, args[0].len())) as _));
        args.iter().map(|column| singletons(column).map_err(engine_error)).chain(counted).collect()
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        self.emit(emit_to, Self::result)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        self.emit(emit_to, Self::partial)
    }

    fn size(&self) -> usize {
        self.bag.size()
    }
}

/// For a window, and for an aggregate without `GROUP BY`.
struct Single(Groups);

impl std::fmt::Debug for Single {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} values", self.0.bag.counts())
    }
}

impl Accumulator for Single {
    fn update_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(args, &vec![0; args[0].len()], None, 1)
    }

    fn merge_batch(&mut self, state: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(state, &vec![0; state[0].len()], 1)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.0.result(1)?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.partial(1)?.iter().map(|list| ScalarValue::try_from_array(list, 0)).collect()
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}

/// `collect_list` or `collect_set` over a window frame whose start moves.
#[derive(Debug)]
pub struct Sliding {
    frame: ArrayRef,
    distinct: bool,
}

impl Sliding {
    pub fn new(args: &AccumulatorArgs, distinct: bool) -> Self {
        Self { frame: arrow::array::new_empty_array(args.expr_fields[0].data_type()), distinct }
    }
}

impl Accumulator for Sliding {
    fn update_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        // Strings are copied, or the frame would keep a buffer for every row that it ever held.
        let joined = arrow::compute::concat(&[&self.frame, &args[0]])?;
        self.frame = joined.as_string_view_opt().map(|texts| Arc::new(texts.gc()) as ArrayRef).unwrap_or(joined);
        Ok(())
    }

    fn retract_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        self.frame = self.frame.slice(args[0].len(), self.frame.len() - args[0].len());
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut bag = Bag::new(self.frame.data_type(), self.distinct).map_err(engine_error)?;
        bag.group_count = 1;
        bag.add(&self.frame, &vec![0; self.frame.len()], None, None).map_err(engine_error)?;
        ScalarValue::try_from_array(&bag.lists(1).map_err(engine_error)?[0], 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn merge_batch(&mut self, state: &[ArrayRef]) -> Result<()> {
        state[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.update_batch(&[values]))
    }

    fn size(&self) -> usize {
        self.frame.get_array_memory_size()
    }
}
