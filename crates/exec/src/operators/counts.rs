//! The first step of a distinct count of many values in few groups. Each thread would gather most of the values, and then all
//! would be gathered again. Here the rows are exchanged by value first, so that each is held once and the counts add up.

use std::sync::Arc;

use arrow::array::{RecordBatch, new_null_array};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};

use super::overflow::counts_distinct;
use super::table::{Grouping, Table};
use super::{Batches, Plan, Task, is_plain_total, replace};

/// Fewer are merged in less time than it takes to exchange the rows.
const MANY_VALUES: f64 = (1 << 16) as f64;

/// `first` gives states, and has the schema of `plan`.
pub fn replacement(plan: &Plan, input: &Plan, first: &Grouping) -> Result<Option<Plan>> {
    let (tasks, keys) = (plan.output_partitioning().partition_count(), first.keys.len());
    let (counts, others): (Vec<_>, Vec<_>) = first.calls.iter().partition(|call| counts_distinct(call));
    let Some(value) = counts.first().map(|count| count.expressions()) else { return Ok(None) };
    let is_sound =
        counts.iter().all(|count| count.expressions() == value) && others.iter().all(|it| is_plain_total(it));
    let sample =
        (is_sound && tasks > 1).then(|| crate::rules::sample(input, [&first.keys[..], &value].concat(), false));
    if !sample.flatten().is_some_and(|sample| {
        sample.has_large_groups(keys)
            && sample.distinct(keys..keys + 1) > Some(tasks as f64 * 64.0)
            && sample.distinct(0..keys + 1) >= Some(MANY_VALUES)
    }) {
        return Ok(None);
    }
    let fields = first.schema.fields()[..keys].iter().cloned().chain(first.calls.iter().map(|call| call.field()));
    let results =
        Grouping { gives_states: false, schema: Arc::new(Schema::new(Vec::from_iter(fields))), ..first.clone() };
    let (results, states) = (Arc::new(results), plan.schema());
    let by_value = Arc::new(RepartitionExec::try_new(Arc::clone(input), Partitioning::Hash(value, tasks))?);
    Ok(Some(replace(plan, by_value, move || {
        Ok(Box::new(Counts {
            table: Table::new(Arc::clone(&results))?,
            results: Arc::clone(&results),
            states: Arc::clone(&states),
        }))
    })))
}

struct Counts {
    table: Table,
    results: Arc<Grouping>,
    states: SchemaRef,
}

impl Task for Counts {
    fn take(&mut self, batch: RecordBatch) -> Result<Vec<RecordBatch>> {
        self.table.take(batch)
    }

    /// Each result is a state, once a count has an empty list of values before it.
    fn finish(self: Box<Self>) -> Result<Batches> {
        let Self { table, results, states } = *self;
        Ok(Box::new(Box::new(table).finish()?.map(move |batch| {
            let (batch, keys) = (batch?, results.keys.len());
            let mut columns = batch.columns()[..keys].to_vec();
            for (call, result) in results.calls.iter().zip(&batch.columns()[keys..]) {
                let none = || new_null_array(states.field(columns.len()).data_type(), batch.num_rows());
                columns.extend(counts_distinct(call).then(none));
                columns.push(Arc::clone(result));
            }
            Ok(RecordBatch::try_new(Arc::clone(&states), columns)?)
        })))
    }
}
