//! An operator whose rows come from outside its plan.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};
use futures::StreamExt;

use super::{Plan, Received, from_wire};
use crate::unary::{Visit, Visited};

type Start = dyn Fn(usize, Arc<TaskContext>) -> Result<SendableRecordBatchStream> + Send + Sync;

pub struct LeafExec {
    /// Present if it stands for one.
    stage: Option<usize>,
    properties: Arc<PlanProperties>,
    start: Box<Start>,
}

fn plain(schema: SchemaRef, partitioning: Partitioning) -> Arc<PlanProperties> {
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(schema),
        partitioning,
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
}

pub fn single(schema: SchemaRef) -> Arc<PlanProperties> {
    plain(schema, Partitioning::UnknownPartitioning(1))
}

pub fn unordered(plan: &Plan) -> Arc<PlanProperties> {
    plain(plan.schema(), plan.output_partitioning().clone())
}

/// Those whose rows `plan` takes.
pub fn stages_in(plan: &Plan) -> Vec<usize> {
    let mut stages = Vec::new();
    let _ = plan.apply(|operator| {
        stages.extend(operator.downcast_ref::<LeafExec>().and_then(|leaf| leaf.stage));
        Ok(TreeNodeRecursion::Continue)
    });
    stages
}

impl LeafExec {
    pub fn plan(
        properties: Arc<PlanProperties>,
        start: impl Fn(usize, Arc<TaskContext>) -> Result<SendableRecordBatchStream> + Send + Sync + 'static,
    ) -> Plan {
        Arc::new(Self { stage: None, properties, start: Box::new(start) })
    }

    pub fn one_partition(plan: Plan, partition: usize) -> Plan {
        Self::plan(single(plan.schema()), move |_, context| plan.execute(partition, context))
    }

    pub fn received(stage: usize, properties: Arc<PlanProperties>) -> Plan {
        let schema = Arc::clone(properties.eq_properties.schema());
        let start = move |partition, context: Arc<TaskContext>| {
            let inbox = context.session_config().get_extension::<Received>();
            let sent =
                inbox.ok_or_else(|| internal_datafusion_err!("a task has no inbox"))?.0.rows(stage, partition)?;
            let own = Arc::clone(&schema);
            Ok(Box::pin(RecordBatchStreamAdapter::new(
                Arc::clone(&schema),
                sent.map(move |batch| from_wire(&batch?, &own)),
            )) as _)
        };
        Arc::new(Self { stage: Some(stage), properties, start: Box::new(start) })
    }
}

impl fmt::Debug for LeafExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.stage.map_or(Ok(()), |stage| write!(f, "Stage {stage}"))
    }
}

impl DisplayAs for LeafExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for LeafExec {
    fn name(&self) -> &str {
        "LeafExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn apply_expressions(&self, _: &mut Visit) -> Visited {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        (self.start)(partition, context)
    }
}
