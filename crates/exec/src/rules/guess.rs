//! How many rows an operator gives. Users never run `ANALYZE`, so this goes by the sizes of files and a sample of each.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use skep_functions::java;

use crate::hbase::HBaseScanExec;
use crate::scan::{Sample, ScanExec};

/// The share of rows that a filter or a grouping is taken to leave.
const KEPT: f64 = 0.3;
const ITEMS_IN_ARRAY: f64 = 4.0;

pub type Plan = Arc<dyn ExecutionPlan>;
pub type Expr = Arc<dyn PhysicalExpr>;

#[derive(Clone, Copy)]
pub struct Guess {
    /// Before any filter.
    pub all: f64,
    kept: f64,
}

impl Guess {
    pub fn rows(self) -> f64 {
        self.all * self.kept
    }
}

pub fn join_type(plan: &Plan) -> Option<JoinType> {
    let hashed = plan.downcast_ref::<HashJoinExec>().map(|join| *join.join_type());
    hashed.or(plan.downcast_ref::<NestedLoopJoinExec>().map(|join| *join.join_type()))
}

/// Each row of the larger table is taken to have one partner in the other.
fn of_join(kind: JoinType, left: Guess, right: Guess) -> Guess {
    let (all, kept) = match kind {
        JoinType::Inner => (left.all.max(right.all), left.kept * right.kept),
        JoinType::Left => (left.all.max(right.all), left.kept),
        JoinType::Right => (left.all.max(right.all), right.kept),
        JoinType::Full => (left.all.max(right.all), 1.0),
        JoinType::LeftSemi => (left.all, left.kept * right.kept),
        JoinType::RightSemi => (right.all, left.kept * right.kept),
        JoinType::LeftAnti | JoinType::LeftMark => return left,
        JoinType::RightAnti | JoinType::RightMark => return right,
    };
    Guess { all, kept }
}

pub fn guess(plan: &Plan) -> Guess {
    let inputs: Vec<_> = plan.children().into_iter().map(guess).collect();
    let whole = |all: f64| Guess { all, kept: 1.0 };
    let guess = match inputs[..] {
        [] if let Some(scan) = plan.downcast_ref::<HBaseScanExec>() => whole(scan.table.selection.rows()),
        [] => plan.downcast_ref::<ScanExec>().map(ScanExec::rows).map_or(whole(1.0), |(all, kept)| Guess { all, kept }),
        [input] if plan.is::<FilterExec>() => Guess { kept: input.kept * KEPT, ..input },
        [input] if plan.is::<UnnestExec>() => Guess { all: input.all * ITEMS_IN_ARRAY, ..input },
        [input] => match plan.downcast_ref::<AggregateExec>().filter(|it| *it.mode() != AggregateMode::Partial) {
            Some(grouping) if grouping.group_expr().is_true_no_grouping() => whole(1.0),
            Some(_) => Guess { all: input.all * KEPT, ..input },
            None => input,
        },
        [left, right] if let Some(kind) = join_type(plan) => of_join(kind, left, right),
        [left, right] if plan.is::<CrossJoinExec>() => whole(left.rows() * right.rows()),
        _ => whole(inputs.iter().map(|input| input.rows()).sum()),
    };
    plan.fetch().map(|limit| limit as f64).filter(|limit| *limit < guess.rows()).map_or(guess, whole)
}

/// How many distinct values `expr` takes, before any filter. Without a sample, each row is taken to have its own.
pub fn distinct(plan: &Plan, expr: &Expr) -> f64 {
    let sampled = expr.downcast_ref::<Column>().and_then(|column| match plan.downcast_ref::<ProjectionExec>() {
        Some(projection) => Some(distinct(projection.input(), &projection.expr()[column.index()].expr)),
        None => plan.downcast_ref::<ScanExec>()?.distinct(column.index()),
    });
    sampled.unwrap_or_else(|| guess(plan).all)
}

/// The scan that `plan` only computes columns of, and `exprs` in terms of that.
pub fn over_scan(plan: &Plan, exprs: Vec<Expr>) -> Option<(&ScanExec, Vec<Expr>)> {
    match plan.downcast_ref::<ProjectionExec>() {
        Some(projection) => {
            let own = |expr: Expr| {
                expr.transform_up(|expr| match expr.downcast_ref::<Column>() {
                    Some(column) => Ok(Transformed::yes(Arc::clone(&projection.expr()[column.index()].expr))),
                    None => Ok(Transformed::no(expr)),
                })
            };
            over_scan(projection.input(), exprs.into_iter().map(|it| Some(own(it).ok()?.data)).collect::<Option<_>>()?)
        }
        None if plan.is::<CooperativeExec>() => over_scan(plan.children()[0], exprs),
        None => Some((plan.downcast_ref()?, exprs)),
    }
}

/// Has these expressions as its columns, if they are a scan's.
pub fn sample(plan: &Plan, exprs: Vec<Expr>, is_filtered: bool) -> Option<Sample> {
    let (scan, exprs) = over_scan(plan, exprs)?;
    let columns = exprs.iter().map(|expr| expr.downcast_ref().map(Column::index));
    Some(scan.sample_of(&columns.collect::<Option<Vec<_>>>()?, is_filtered))
}

/// Gives nothing unless `exprs` may be computed once more: none is volatile or calls a user's function.
pub fn used_columns(exprs: &[Expr]) -> Option<Vec<usize>> {
    let has_effect = |expr: &Expr| {
        Ok(expr.is_volatile_node()
            || expr.downcast_ref::<ScalarFunctionExpr>().is_some_and(|it| java::is_users(it.fun())))
    };
    let columns = BTreeSet::from_iter(exprs.iter().flat_map(collect_columns).map(|column| column.index()));
    exprs.iter().all(|expr| expr.exists(has_effect).is_ok_and(|has| !has)).then(|| Vec::from_iter(columns))
}

/// Has idle threads take the samples that the joins will ask for, starting from the last.
pub fn sampled_ahead(plan: Plan) -> Plan {
    fn start(plan: &Plan, is_joined: bool) {
        if let Some(scan) = plan.downcast_ref::<ScanExec>().filter(|_| is_joined).cloned() {
            tokio::spawn(async move { scan.rows() });
        }
        plan.children().into_iter().rev().for_each(|child| start(child, is_joined || join_type(plan).is_some()));
    }
    start(&plan, false);
    plan
}

/// What holding the rows of `plan` may take. Filters are trusted only so far, since to guess too low is to fail.
pub fn bytes(plan: &Plan) -> f64 {
    /// Those of the strings and nested values in a row of each scan.
    fn text(plan: &Plan) -> f64 {
        let has_text = plan.schema().fields().iter().any(|field| field.data_type().primitive_width().is_none());
        let own = || {
            plan.downcast_ref::<ScanExec>()
                .map_or_else(|| plan.children().into_iter().map(text).sum(), ScanExec::row_size)
        };
        if has_text { own() } else { 0.0 }
    }
    let Guess { all, kept } = guess(plan);
    all * kept.max(KEPT) * (text(plan) + 16.0 * (plan.schema().fields().len() + 1) as f64)
}
