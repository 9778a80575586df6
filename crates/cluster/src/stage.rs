//! A stage as Ballista sees it: an operator with no expressions, over the exchanges that feed it.

use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt64Array};
use arrow::datatypes::{Schema, SchemaRef};
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use bytes::Bytes;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result, internal_datafusion_err};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties, InputDistributionRequirements,
    Partitioning, PhysicalExpr, PlanProperties,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf;
use prost::Message;
use skep_exec::{Stages, wire_schema};

use crate::task::{self, Planner};

pub type Plan = Arc<dyn ExecutionPlan>;

/// What a worker is told.
#[derive(Clone, Message)]
pub struct Order {
    #[prost(bytes = "bytes", tag = 1)]
    pub brief: Bytes,
    #[prost(fixed64, tag = 2)]
    pub fingerprint: u64,
    /// Those of the subqueries that have run.
    #[prost(message, repeated, tag = 3)]
    pub values: Vec<protobuf::ScalarValue>,
    #[prost(uint32, tag = 4)]
    pub stage: u32,
    #[prost(message, optional, tag = 5)]
    schema: Option<protobuf::Schema>,
    /// For each input, whether a task takes only its own share.
    #[prost(bool, repeated, tag = 6)]
    pub takes_share: Vec<bool>,
    /// Whether a task may run again after others have used its rows.
    #[prost(bool, tag = 7)]
    pub may_repeat: bool,
}

#[derive(Clone)]
pub struct StageExec {
    pub order: Arc<Order>,
    /// The first has one row in each partition, with that partition's number. Ballista cuts it down to the task's own.
    pub children: Vec<Plan>,
    pub metrics: ExecutionPlanMetricsSet,
    properties: Arc<PlanProperties>,
    /// Present in a worker.
    planner: Option<Arc<Planner>>,
}

impl StageExec {
    /// The job that gives the rows of the stage `root`, which have this `schema`.
    pub fn job(stages: &Stages, root: usize, schema: &SchemaRef, order: &Order) -> Result<Plan> {
        Self::tree(stages, root, wire_schema(schema), Order { may_repeat: true, ..order.clone() })
    }

    fn tree(stages: &Stages, number: usize, schema: SchemaRef, order: Order) -> Result<Plan> {
        let stage = &stages.all[number];
        let ticket =
            |task| Ok(vec![RecordBatch::try_from_iter([("task", Arc::new(UInt64Array::from(vec![task])) as _)])?]);
        let tickets = (0..stage.tasks() as u64).map(ticket).collect::<Result<Vec<_>>>()?;
        let mut children: Vec<Plan> = vec![MemorySourceConfig::try_new_exec(&tickets, ticket(0)?[0].schema(), None)?];
        for (number, input) in stage.inputs.iter().map(|number| (*number, &stages.all[*number])) {
            let (schema, may_repeat) = (wire_schema(&input.schema()), input.is_repeatable);
            let hash = schema.fields().len() - 1;
            let hash = Arc::new(Column::new(schema.field(hash).name(), hash));
            let below = Self::tree(stages, number, schema, Order { may_repeat, ..order.clone() })?;
            children.push(match input.spreads_over {
                Some(count) => Arc::new(RepartitionExec::try_new(below, Partitioning::Hash(vec![hash], count))?),
                None => Arc::new(CoalescePartitionsExec::new(below)),
            });
        }
        let takes_share = stage.inputs.iter().map(|input| stages.all[*input].spreads_over.is_some()).collect();
        let order = Order { stage: number as u32, schema: Some(schema.as_ref().try_into()?), takes_share, ..order };
        Ok(Self::over(Arc::new(order), schema, children, None))
    }

    fn over(order: Arc<Order>, schema: SchemaRef, children: Vec<Plan>, planner: Option<Arc<Planner>>) -> Plan {
        let tasks = Partitioning::UnknownPartitioning(children[0].output_partitioning().partition_count());
        let properties =
            PlanProperties::new(EquivalenceProperties::new(schema), tasks, EmissionType::Final, Boundedness::Bounded);
        Arc::new(Self {
            order,
            children,
            metrics: ExecutionPlanMetricsSet::new(),
            properties: Arc::new(properties),
            planner,
        })
    }
}

impl fmt::Debug for StageExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Stage {}", self.order.stage)
    }
}

impl DisplayAs for StageExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for StageExec {
    fn name(&self) -> &str {
        NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.children.iter().collect()
    }

    /// Ballista gives a task all of an input that must be in one partition.
    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let needed = |takes_share| {
            if takes_share { Distribution::UnspecifiedDistribution } else { Distribution::SinglePartition }
        };
        InputDistributionRequirements::new(
            std::iter::once(true).chain(self.order.takes_share.clone()).map(needed).collect(),
        )
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.children.len()]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Self::over(Arc::clone(&self.order), self.schema(), children, self.planner.clone()))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let planner = self.planner.clone().ok_or_else(|| internal_datafusion_err!("only a worker runs a stage"))?;
        Ok(task::start(self.clone(), planner, partition, context))
    }
}

pub const NAME: &str = "StageExec";
/// Starts a stage's bytes. No protocol buffer of Ballista's starts so.
const MARK: u8 = 0;

#[derive(Default)]
pub struct Codec {
    ballista: BallistaPhysicalExtensionCodec,
    planner: Option<Arc<Planner>>,
}

impl Codec {
    pub fn for_worker(planner: Arc<Planner>) -> Self {
        Self { planner: Some(planner), ..Self::default() }
    }
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Codec")
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        let [MARK, order @ ..] = bytes else { return self.ballista.try_decode(bytes, inputs, context, converter) };
        let order = Order::decode(order).map_err(|error| DataFusionError::External(error.into()))?;
        let schema = order.schema.as_ref().filter(|_| inputs.len() == order.takes_share.len() + 1);
        let schema = Schema::try_from(schema.ok_or_else(|| internal_datafusion_err!("a stage is incomplete"))?)?;
        Ok(StageExec::over(Arc::new(order), Arc::new(schema), inputs.to_vec(), self.planner.clone()))
    }

    fn try_encode(
        &self,
        plan: Plan,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(stage) = plan.downcast_ref::<StageExec>() else {
            return self.ballista.try_encode(plan, bytes, converter);
        };
        bytes.push(MARK);
        stage.order.encode(bytes).map_err(|error| DataFusionError::External(error.into()))
    }
}
