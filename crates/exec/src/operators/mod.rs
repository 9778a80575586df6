//! skep's own grouping, sorting and joins. They take the places of the engine's operators once it has arranged how rows are
//! distributed and ordered.

mod best;
mod counts;
mod group;
mod join;
mod merge;
mod order;
mod overflow;
mod partners;
mod sets;
mod sort;
mod table;

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, displayable,
};
use futures::{StreamExt, TryStreamExt};

use crate::spill::Budget;

/// The rows in a batch that these operators give out.
const BATCH_ROWS: usize = 8192;

type Plan = Arc<dyn ExecutionPlan>;
type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The work on one partition of the input.
trait Task: Send {
    /// Gives the output that is ready.
    fn take(&mut self, batch: RecordBatch) -> Result<Vec<RecordBatch>>;

    fn finish(self: Box<Self>) -> Result<Batches>;
}

type Rule = fn(&Plan, &Arc<Budget>) -> Result<Option<Plan>>;
type Start = dyn Fn() -> Result<Box<dyn Task>> + Send + Sync;

/// Gives what the operator that it replaces would, and is described like it.
#[derive(Clone)]
struct OwnExec {
    description: String,
    properties: Arc<PlanProperties>,
    input: Plan,
    start: Arc<Start>,
}

fn replace(original: &Plan, input: Plan, start: impl Fn() -> Result<Box<dyn Task>> + Send + Sync + 'static) -> Plan {
    let (description, properties) =
        (displayable(original.as_ref()).one_line().to_string(), Arc::clone(original.properties()));
    Arc::new(OwnExec { description, properties, input, start: Arc::new(start) })
}

/// All but joins.
pub fn use_own(plan: Plan, budget: &Arc<Budget>) -> Result<Plan> {
    apply(
        plan,
        &[join::not_in, best::replacement, sort::replacement, group::replacement, partners::replacement],
        budget,
    )
}

/// These come last, as a task of a cluster may first send a join through the disk.
pub fn use_own_joins(plan: Plan, budget: &Arc<Budget>) -> Result<Plan> {
    apply(plan, &[join::replacement], budget)
}

fn apply(mut plan: Plan, rules: &[Rule], budget: &Arc<Budget>) -> Result<Plan> {
    for rule in rules {
        plan =
            plan.transform_down(|plan| Ok(rule(&plan, budget)?.map_or(Transformed::no(plan), Transformed::yes)))?.data;
    }
    Ok(plan)
}

/// Whether its state is its result, whatever the order of the rows.
pub fn is_plain_total(call: &AggregateFunctionExpr) -> bool {
    ["count", "sum", "min", "max"].contains(&call.fun().name()) && !call.is_distinct()
}

/// Whether `plan` only prepares the held side of a join.
pub fn is_hold(plan: &Plan) -> bool {
    plan.downcast_ref::<OwnExec>().is_some_and(|own| own.description == partners::HOLD)
}

pub fn evaluate<'e>(
    exprs: impl IntoIterator<Item = &'e Arc<dyn PhysicalExpr>>,
    batch: &RecordBatch,
) -> Result<Vec<ArrayRef>> {
    exprs.into_iter().map(|expr| expr.evaluate(batch)?.into_array(batch.num_rows())).collect()
}

/// Values that are equal exactly where their bits are. Adding zero turns -0.0 into 0.0.
pub fn evaluate_keys<'e>(
    exprs: impl IntoIterator<Item = &'e Arc<dyn PhysicalExpr>>,
    batch: &RecordBatch,
) -> Result<Vec<ArrayRef>> {
    let plain = |column: ArrayRef| match column.data_type() {
        DataType::Float32 => Arc::new(column.as_primitive::<Float32Type>().unary::<_, Float32Type>(|it| it + 0.0)) as _,
        DataType::Float64 => Arc::new(column.as_primitive::<Float64Type>().unary::<_, Float64Type>(|it| it + 0.0)) as _,
        _ => column,
    };
    Ok(evaluate(exprs, batch)?.into_iter().map(plain).collect())
}

impl fmt::Debug for OwnExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.description.trim_end())
    }
}

impl DisplayAs for OwnExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for OwnExec {
    crate::unary::unary_methods!("OwnExec");

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self { input: children.remove(0), ..Self::clone(&self) }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let start = Some((self.input.execute(partition, context)?, (self.start)()?));
        let steps = futures::stream::try_unfold(start, |state| async move {
            let Some((mut input, mut task)) = state else { return Ok::<_, DataFusionError>(None) };
            Ok(Some(match input.next().await.transpose()? {
                Some(batch) => (Box::new(task.take(batch)?.into_iter().map(Ok)) as Batches, Some((input, task))),
                None => (task.finish()?, None),
            }))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), steps.map_ok(futures::stream::iter).try_flatten())))
    }
}
