//! Joins a scan's partitions in the order of the files, so that `SELECT * ... LIMIT 5` gives the first five rows. The
//! engine's own operator takes whichever batch is ready first.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNode;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::stream::{RecordBatchReceiverStreamBuilder, RecordBatchStreamAdapter};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties, replace_children_if_necessary,
};
use futures::StreamExt;

/// How many batches a partition may run ahead.
const LEAD: usize = 16;

/// Operators whose partitions do not wait for each other, so that they can be run a few at a time.
const INDEPENDENT: [&str; 10] = [
    "ScanExec",
    "HBaseScanExec",
    "ProjectionExec",
    "FilterExec",
    "UnnestExec",
    "TableCallExec",
    "UnionExec",
    "LocalLimitExec",
    "CooperativeExec",
    "PlaceholderRowExec",
];

type Plan = Arc<dyn ExecutionPlan>;

/// A join takes all of its held side, so later partitions would only wait for the first. That side is left in any order,
/// unless the input `is_small`.
pub fn keep_file_order(plan: Plan, is_small: bool) -> Result<Plan> {
    fn below(plan: Plan, is_small: bool) -> Result<Plan> {
        let holds = !is_small && plan.is::<HashJoinExec>();
        let child = |(at, child): (usize, &Plan)| match holds && at == 0 && child.fetch().is_none() {
            true => below(Arc::clone(child), is_small),
            false => keep_file_order(Arc::clone(child), is_small),
        };
        let children = plan.children().into_iter().enumerate().map(child).collect::<Result<_>>()?;
        replace_children_if_necessary(plan, children)
    }
    in_order(below(plan, is_small)?)
}

/// The same for the top operator alone.
pub fn in_order(plan: Plan) -> Result<Plan> {
    let Some(merge) = plan.downcast_ref::<CoalescePartitionsExec>() else { return Ok(plan) };
    if merge.input().exists(|operator| Ok(!INDEPENDENT.contains(&operator.name())))? {
        return Ok(plan);
    }
    Ok(in_turn(Arc::clone(merge.input()), plan.fetch()))
}

/// The partitions one after another, up to `limit` rows.
pub fn in_turn(input: Plan, limit: Option<usize>) -> Plan {
    let properties = Arc::clone(CoalescePartitionsExec::new(Arc::clone(&input)).properties());
    let ordered = Arc::new(InOrderExec { input, properties });
    if limit.is_some() { Arc::new(GlobalLimitExec::new(ordered, 0, limit)) } else { ordered }
}

#[derive(Debug)]
pub struct InOrderExec {
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl DisplayAs for InOrderExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for InOrderExec {
    crate::unary::unary_methods!("InOrderExec");

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { input: children.remove(0), properties: Arc::clone(&self.properties) }))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (input, ahead) = (Arc::clone(&self.input), context.session_config().target_partitions() + 1);
        let mut waiting = (0..input.output_partitioning().partition_count()).map(move |partition| {
            let mut channel = RecordBatchReceiverStreamBuilder::new(input.schema(), LEAD);
            let (input, context, sender) = (Arc::clone(&input), Arc::clone(&context), channel.tx());
            channel.spawn(async move {
                let mut batches = input.execute(partition, context)?;
                while let Some(batch) = batches.next().await
                    && sender.send(Ok(batch?)).await.is_ok()
                {}
                Ok(())
            });
            channel.build()
        });
        let mut running = VecDeque::new();
        let partitions = std::iter::from_fn(move || {
            running.extend(waiting.by_ref().take(ahead - running.len()));
            running.pop_front()
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::iter(partitions).flatten())))
    }
}
