//! Which of the engine's aggregates become a [`Table`]. Each thread first groups its own rows, and then the threads exchange
//! the results by key.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::aggregates::{
    AggregateExec, AggregateInputMode, AggregateMode, AggregateOutputMode, aggregate_expressions,
};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, Partitioning, PhysicalExpr, replace_children_if_necessary,
};

use super::overflow::counts_distinct;
use super::table::{Grouping, Table};
use super::{Plan, replace};
use crate::spill::Budget;

/// The first step of `last`, if it would only copy its rows: a list has an item for each, however they are grouped.
fn needless_first_step(last: &AggregateExec) -> Option<&AggregateExec> {
    let exchange =
        last.input().downcast_ref::<RepartitionExec>().filter(|_| *last.mode() == AggregateMode::FinalPartitioned)?;
    let first = exchange.input().downcast_ref::<AggregateExec>().filter(|it| it.group_expr().is_single())?;
    first.aggr_expr().iter().any(|call| call.fun().name() == "collect_list" && !call.is_distinct()).then_some(first)
}

/// Lists that would be exchanged by some of their keys are gathered where they are going, which saves copying them.
fn without_exchange(exchange: &RepartitionExec, budget: &Arc<Budget>) -> Option<Plan> {
    let (Partitioning::Hash(keys, count), above) = (exchange.partitioning(), exchange.input()) else { return None };
    let projection =
        above.downcast_ref::<ProjectionExec>().filter(|_| above.output_partitioning().partition_count() == *count)?;
    let first = needless_first_step(projection.input().downcast_ref()?).filter(|_| !exchange.preserve_order())?;
    let position = |key: &Arc<dyn PhysicalExpr>| key.downcast_ref().map(Column::index);
    let own = |key| first.group_expr().input_exprs().get(position(&projection.expr()[position(key)?].expr)?).cloned();
    let grouping = grouping(projection.input(), Some(keys.iter().map(own).collect::<Option<_>>()?), budget).ok()??;
    replace_children_if_necessary(Arc::clone(above), vec![grouping]).ok()
}

pub fn replacement(plan: &Plan, budget: &Arc<Budget>) -> Result<Option<Plan>> {
    plan.downcast_ref().map_or_else(|| grouping(plan, None, budget), |exchange| Ok(without_exchange(exchange, budget)))
}

/// `spread_by` are those of the keys by which rows are exchanged, if not all.
fn grouping(plan: &Plan, spread_by: Option<Vec<Arc<dyn PhysicalExpr>>>, budget: &Arc<Budget>) -> Result<Option<Plan>> {
    let Some(last) = plan.downcast_ref::<AggregateExec>() else { return Ok(None) };
    let first = needless_first_step(last).unwrap_or(last);
    let (keys, calls, mut input) =
        (first.group_expr().input_exprs(), first.aggr_expr().to_vec(), Arc::clone(first.input()));
    let types = keys.iter().map(|key| key.data_type(&input.schema())).collect::<Result<Vec<_>>>()?;
    let sets = Some(first.group_expr()).filter(|sets| !sets.is_single());
    let is_plain = (sets.is_none() || *first.mode() == AggregateMode::Partial)
        && first.limit_options().is_none()
        && plan.output_ordering().is_none();
    let has_accumulators = calls.iter().all(|call| call.groups_accumulator_supported() && call.order_bys().is_empty());
    if (keys.is_empty() && (sets.is_some() || !calls.iter().any(|call| counts_distinct(call))))
        || !is_plain
        || !has_accumulators
        || first.filter_expr().iter().any(Option::is_some)
        || !types.iter().all(skep_keys::can_hold)
    {
        return Ok(None);
    }
    if !std::ptr::eq(first, last) {
        let by_key =
            Partitioning::Hash(spread_by.unwrap_or_else(|| keys.clone()), plan.output_partitioning().partition_count());
        input = Arc::new(RepartitionExec::try_new(input, by_key)?);
    }
    let grouping = Grouping {
        inputs: aggregate_expressions(&calls, first.mode(), keys.len())?,
        takes_states: first.mode().input_mode() == AggregateInputMode::Partial,
        gives_states: last.mode().output_mode() == AggregateOutputMode::Partial,
        schema: last.schema(),
        budget: Arc::clone(budget),
        keys,
        calls,
    };
    if let Some(sets) = sets {
        return super::sets::replacement(plan, input, grouping, sets).map(Some);
    } else if *last.mode() == AggregateMode::Partial
        && let Some(by_value) = super::counts::replacement(plan, &input, &grouping)?
    {
        return Ok(Some(by_value));
    }
    let grouping = Arc::new(grouping);
    Ok(Some(replace(plan, input, move || Ok(Box::new(Table::new(Arc::clone(&grouping))?)))))
}
