//! `GROUP BY`, with the engine's accumulators over skep's [`Keys`].
//!
//! A table that gives states is the first of two steps. It stays small enough for the cache, and is left out for as long as
//! it merges too few rows. One that gives results hands its groups to an [`Overflow`] when it outgrows its budget.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::PhysicalExpr;
use datafusion::physical_plan::aggregates::{AggregateMode, aggregate_expressions};
use skep_functions::engine_error;
use skep_keys::Keys;

use super::overflow::{Overflow, counts_distinct};
use super::{BATCH_ROWS, Batches, Task, evaluate, evaluate_keys};
use crate::spill::{Budget, DEEPEST_LEVEL, Share};

/// The most groups that the first step holds.
const EARLY_GROUPS: usize = 1 << 16;
/// After a table that was not worth making, this many rows pass by before the next.
const PAUSE: usize = 1 << 21;

#[derive(Clone)]
pub struct Grouping {
    pub keys: Vec<Arc<dyn PhysicalExpr>>,
    pub calls: Vec<Arc<AggregateFunctionExpr>>,
    /// For each call, its arguments or the parts of its state.
    pub inputs: Vec<Vec<Arc<dyn PhysicalExpr>>>,
    pub takes_states: bool,
    pub gives_states: bool,
    pub schema: SchemaRef,
    pub budget: Arc<Budget>,
}

impl Grouping {
    /// The same for rows that are the first `keys` columns of its output, and then states.
    pub fn of_states(&self, keys: usize) -> Result<Self> {
        Ok(Self {
            keys: (0..keys).map(|at| Arc::new(Column::new(self.schema.field(at).name(), at)) as _).collect(),
            inputs: aggregate_expressions(&self.calls, &AggregateMode::Final, keys)?,
            takes_states: true,
            ..self.clone()
        })
    }

    pub fn giving_states(&self) -> Result<Self> {
        let mut fields = self.schema.fields()[..self.keys.len()].to_vec();
        self.calls.iter().try_for_each(|call| call.state_fields().map(|own| fields.extend(own)))?;
        Ok(Self { gives_states: true, schema: Arc::new(Schema::new(fields)), ..self.clone() })
    }

    /// The states of groups that have no rows.
    pub fn empty_states(&self, groups: usize) -> Result<Vec<ArrayRef>> {
        // An accumulator of many groups takes each of them to have had a row, and would give a sum of 0.
        let states = self.calls.iter().map(|call| call.create_accumulator()?.state()).collect::<Result<Vec<_>>>()?;
        states.iter().flatten().map(|state| state.to_array_of_size(groups)).collect()
    }
}

pub struct Table {
    grouping: Arc<Grouping>,
    groups: Keys,
    accumulators: Vec<Box<dyn GroupsAccumulator>>,
    numbers: Vec<usize>,
    rows: usize,
    /// How many more rows are to pass by.
    paused_for: usize,
    share: Share,
    /// How many times its rows have been through an overflow.
    pub level: u32,
    overflow: Option<Box<Overflow>>,
}

impl Table {
    pub fn new(grouping: Arc<Grouping>) -> Result<Self> {
        let accumulators = grouping.calls.iter().map(|call| call.create_groups_accumulator()).collect::<Result<_>>()?;
        let (groups, numbers, share) = (Keys::distinct(), Vec::new(), grouping.budget.share());
        Ok(Self { grouping, groups, accumulators, numbers, rows: 0, paused_for: 0, share, level: 0, overflow: None })
    }

    /// Starts afresh, and gives what it held in the form that `output` asks for.
    fn drain(&mut self, output: Arc<Grouping>) -> Result<Batches> {
        let fresh =
            Self { level: self.level, overflow: self.overflow.take(), ..Self::new(Arc::clone(&self.grouping))? };
        let (Self { mut groups, accumulators, share, .. }, mut results) = (std::mem::replace(self, fresh), Vec::new());
        let count = groups.len();
        groups.seal();
        for mut accumulator in accumulators.into_iter().filter(|_| count > 0) {
            match output.gives_states {
                true => results.extend(accumulator.state(EmitTo::All)?),
                false => results.push(accumulator.evaluate(EmitTo::All)?),
            }
        }
        Ok(Box::new((0..count).step_by(BATCH_ROWS).map(move |start| {
            let (rows, _held) = (BATCH_ROWS.min(count - start), &share);
            let keys = groups.columns(start..start + rows).map_err(engine_error)?;
            let columns = keys.into_iter().chain(results.iter().map(|it| it.slice(start, rows)));
            Ok(RecordBatch::try_new(Arc::clone(&output.schema), columns.collect())?)
        })))
    }

    fn stay_within_budget(&mut self) -> Result<()> {
        let has_parts = self.groups.len() > 1 || self.grouping.calls.iter().any(|call| counts_distinct(call));
        match has_parts && self.level <= DEEPEST_LEVEL {
            true if self.share.must_spill() => self.spill(),
            false if self.share.held() > self.share.budget.limit => {
                Err(self.share.budget.exceeded("what an aggregate holds for one group"))
            }
            _ => Ok(()),
        }
    }

    fn spill(&mut self) -> Result<()> {
        let mut overflow =
            self.overflow.take().map_or_else(|| Overflow::new(&self.grouping, self.level).map(Box::new), Ok)?;
        self.drain(Arc::clone(&overflow.states))?.try_for_each(|states| overflow.take(states?))?;
        self.overflow = Some(overflow);
        Ok(())
    }
}

impl Task for Table {
    fn take(&mut self, batch: RecordBatch) -> Result<Vec<RecordBatch>> {
        let Grouping { keys, inputs, takes_states, gives_states, schema, .. } = &*self.grouping;
        let (mut columns, rows) = (evaluate_keys(keys, &batch)?, batch.num_rows());
        if self.paused_for > 0 {
            self.paused_for = self.paused_for.saturating_sub(rows);
            for (accumulator, args) in self.accumulators.iter().zip(inputs) {
                columns.extend(accumulator.convert_to_state(&evaluate(args, &batch)?, None)?);
            }
            return Ok(vec![RecordBatch::try_new(Arc::clone(schema), columns)?]);
        }
        self.groups.add(&columns, rows, &mut self.numbers).map_err(engine_error)?;
        for (accumulator, args) in self.accumulators.iter_mut().zip(inputs) {
            match takes_states {
                true => accumulator.merge_batch(&evaluate(args, &batch)?, &self.numbers, self.groups.len())?,
                false => accumulator.update_batch(&evaluate(args, &batch)?, &self.numbers, None, self.groups.len())?,
            }
        }
        self.rows += rows;
        self.share
            .set(self.groups.size() + self.accumulators.iter().map(|accumulator| accumulator.size()).sum::<usize>());
        if !gives_states {
            return self.stay_within_budget().map(|()| Vec::new());
        } else if self.groups.len() < EARLY_GROUPS && self.share.held() < self.share.budget.room() / 32 {
            return Ok(Vec::new());
        }
        let paused_for = if self.rows < 2 * self.groups.len() && !takes_states { PAUSE } else { 0 };
        let states = self.drain(Arc::clone(&self.grouping))?.collect();
        self.paused_for = paused_for;
        states
    }

    fn finish(mut self: Box<Self>) -> Result<Batches> {
        if self.overflow.is_some() {
            self.spill()?;
        } else if self.grouping.keys.is_empty() && self.groups.is_empty() && !self.grouping.gives_states {
            // Without keys there is a group even if there are no rows.
            let mut table = Self::new(Arc::new(self.grouping.of_states(0)?))?;
            table.take(RecordBatch::try_new(self.grouping.giving_states()?.schema, self.grouping.empty_states(1)?)?)?;
            *self = table;
        }
        self.overflow.take().map_or_else(|| self.drain(Arc::clone(&self.grouping)), |overflow| overflow.finish())
    }
}
