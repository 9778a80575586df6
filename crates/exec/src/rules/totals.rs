//! Totals over whole partitions, such as `sum(x) OVER (PARTITION BY k)`, where the rows come straight from a table and the
//! partitions are large. To read the table twice, once to group it and once to join the groups back, is far less work than to
//! hold and sort its rows.

use std::sync::Arc;

use datafusion::common::{JoinType, NullEquality, Result};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::reassign_expr_columns;
use datafusion::physical_expr::window::PlainAggregateWindowExpr;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExecBuilder};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, WindowExpr, replace_children_if_necessary};

use super::guess::{Expr, Plan, over_scan, sample, used_columns};
use crate::operators::is_plain_total;

/// A window under another is left alone, since that one sorts the rows anyway.
pub fn rewrite(plan: Plan) -> Result<Plan> {
    if let Some(joined) = plan.downcast_ref().map_or(Ok(None), as_join)? {
        return Ok(joined);
    }
    let is_window = |plan: &Plan| plan.is::<WindowAggExec>() || plan.is::<BoundedWindowAggExec>();
    let child = |child: &Plan| match is_window(&plan) && is_window(child) {
        true => Ok(Arc::clone(child)),
        false => rewrite(Arc::clone(child)),
    };
    let children = plan.children().into_iter().map(child).collect::<Result<_>>()?;
    replace_children_if_necessary(plan, children)
}

fn total(call: &Arc<dyn WindowExpr>) -> Option<&AggregateFunctionExpr> {
    let frame = call.get_window_frame();
    let is_whole = frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded() && call.order_by().is_empty();
    let total = call.as_any().downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr);
    total.filter(|total| is_whole && is_plain_total(total))
}

fn as_join(window: &WindowAggExec) -> Result<Option<Plan>> {
    let (input, keys) = (window.input(), window.window_expr()[0].partition_by());
    let Some(totals) = window.window_expr().iter().map(total).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let used = keys.iter().cloned().chain(totals.iter().flat_map(|total| total.expressions()));
    let Some((scan, used)) = over_scan(input, used.collect()) else { return Ok(None) };
    let is_float = |key: &Expr| key.data_type(&input.schema()).is_ok_and(|ty| ty.is_floating());
    let has_floats = keys.iter().any(is_float);
    let are_large = || sample(input, keys.to_vec(), true).is_some_and(|sample| sample.has_large_groups(keys.len()));
    let Some(columns) = used_columns(&used).filter(|_| !has_floats && are_large()) else { return Ok(None) };
    let scan = Arc::new(scan.again(&columns)?);
    let mut used = used.into_iter().map(|expr| reassign_expr_columns(expr, &scan.schema()));
    let by = (0..keys.len()).zip(&mut used).map(|(at, key)| Ok((key?, format!("key{at}")))).collect::<Result<_>>()?;
    let call = |total: &&AggregateFunctionExpr| {
        let args = used.by_ref().take(total.expressions().len()).collect::<Result<_>>()?;
        let call = AggregateExprBuilder::new(Arc::new(total.fun().clone()), args);
        call.schema(scan.schema()).alias(total.name()).build().map(Arc::new)
    };
    let calls = totals.iter().map(call).collect::<Result<_>>()?;
    let groups = grouped(scan, PhysicalGroupBy::new_single(by), calls)?;

    let column = |plan: &Plan, at: usize| Arc::new(Column::new(plan.schema().field(at).name(), at)) as Expr;
    let (width, on) =
        (groups.schema().fields().len(), (0..).zip(keys).map(|(at, key)| (column(&groups, at), Arc::clone(key))));
    let joined: Plan = match Vec::from_iter(on) {
        on if on.is_empty() => Arc::new(CrossJoinExec::new(groups, Arc::clone(input))),
        on => HashJoinExecBuilder::new(groups, Arc::clone(input), on, JoinType::Inner)
            .with_null_equality(NullEquality::NullEqualsNull)
            .build_exec()?,
    };
    let places = (width..joined.schema().fields().len()).chain(keys.len()..width);
    let named: Vec<_> =
        places.zip(window.schema().fields()).map(|(at, field)| (column(&joined, at), field.name().clone())).collect();
    Ok(Some(Arc::new(ProjectionExec::try_new(named, joined)?)))
}

fn grouped(input: Plan, keys: PhysicalGroupBy, calls: Vec<Arc<AggregateFunctionExpr>>) -> Result<Plan> {
    let (schema, filters) = (input.schema(), vec![None; calls.len()]);
    let step = |mode, keys, input| {
        AggregateExec::try_new(mode, keys, calls.clone(), filters.clone(), input, Arc::clone(&schema)).map(Arc::new)
    };
    let (mode, merged) =
        (if keys.is_empty() { AggregateMode::Final } else { AggregateMode::FinalPartitioned }, keys.as_final());
    Ok(step(mode, merged, step(AggregateMode::Partial, keys, input)?)?)
}
