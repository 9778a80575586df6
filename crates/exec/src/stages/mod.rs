//! A plan for a cluster, cut into *stages* wherever rows pass from one partition to another. Each partition of a stage is a
//! task, which needs nothing from its neighbours and can run in any process.

mod cut;
mod leaf;
mod wire;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
pub use cut::separable;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, PhysicalExpr, displayable};
use futures::StreamExt;
use leaf::LeafExec;
use skep_core::{Error, Result, Settings, lock};
use skep_functions::from_engine;
pub use wire::{from_wire, wire_schema};

use crate::large_join::LargeJoinExec;
use crate::spill::Budget;
use crate::{Engine, Listed, Prepared, Written, in_order, operators};

type Plan = Arc<dyn ExecutionPlan>;

/// Where a task gets the rows of earlier stages.
pub trait Inbox: Send + Sync {
    /// In their [wire schema](wire_schema).
    fn rows(&self, stage: usize, partition: usize) -> datafusion::common::Result<SendableRecordBatchStream>;

    /// A guess at what the task's share of a stage takes up in memory.
    fn size(&self, stage: usize) -> usize;
}

struct Received(Arc<dyn Inbox>);

pub struct Stage {
    plan: Plan,
    /// The stages whose rows it takes. Of one that [spreads](Self::spreads_over) them, a task takes only its own share.
    pub inputs: Vec<usize>,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    /// Among how many tasks its rows are divided by their last column. Otherwise they stay in their partitions.
    pub spreads_over: Option<usize>,
    /// Whether a task that is run again gives the same rows for each of those.
    pub is_repeatable: bool,
}

pub struct Stages {
    /// Each after its inputs. The last gives the statement's rows.
    pub all: Vec<Stage>,
    /// The stages that each give one value, which later ones need from their start.
    pub subqueries: Vec<usize>,
    answers: Vec<Box<cut::Answer>>,
    context: Arc<TaskContext>,
    budget: Arc<Budget>,
}

impl Stage {
    pub fn tasks(&self) -> usize {
        self.plan.output_partitioning().partition_count()
    }

    pub fn schema(&self) -> SchemaRef {
        self.plan.schema()
    }

    /// What a task sends for these rows of its own.
    pub fn packer(&self) -> impl Fn(RecordBatch) -> Result<RecordBatch> + Clone + Send + 'static {
        let (keys, schema) = (self.keys.clone(), wire_schema(&self.schema()));
        move |batch| wire::to_wire(&batch, &keys, &schema).map_err(from_engine)
    }
}

impl Engine {
    /// With `is_whole`, the last stage has one task.
    pub fn stages(&self, listed: &Listed, settings: &Settings, is_whole: bool) -> Result<Stages> {
        let state = self.state(&[listed], &listed.budget)?;
        let plan = operators::use_own(self.planned(listed, &state, settings)?, &listed.budget).map_err(from_engine)?;
        let (all, subqueries, answers, budget) = (Vec::new(), Vec::new(), Vec::new(), Arc::clone(&listed.budget));
        let mut stages = Stages { all, subqueries, answers, context: state.task_ctx(), budget };
        stages.add(if is_whole { in_order::in_turn(plan, None) } else { plan }, None).map_err(from_engine)?;
        Ok(stages)
    }
}

impl Stages {
    /// Tells whether two processes have made the same plan. It leaves out expressions, as each `rand()` has a name of its own.
    pub fn fingerprint(&self) -> u64 {
        fn add(plan: &Plan, hasher: &mut DefaultHasher) {
            (plan.name(), plan.output_partitioning().partition_count()).hash(hasher);
            plan.schema().fields().iter().for_each(|field| field.data_type().hash(hasher));
            plan.children().is_empty().then(|| displayable(&**plan).one_line().to_string()).hash(hasher);
            plan.children().into_iter().for_each(|child| add(child, hasher));
        }
        let mut hasher = DefaultHasher::new();
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        self.all.iter().for_each(|stage| add(&stage.plan, &mut hasher));
        hasher.finish()
    }

    /// The value of a subquery whose stage has given these rows.
    pub fn value_of(&self, stage: usize, rows: &[RecordBatch]) -> Result<ScalarValue> {
        match rows.iter().filter(|batch| batch.num_rows() > 0).collect::<Vec<_>>()[..] {
            [] => self.all[stage].schema().field(0).data_type().try_into().map_err(from_engine),
            [only] if only.num_rows() == 1 => ScalarValue::try_from_array(only.column(0), 0).map_err(from_engine),
            _ => Err(Error::execution("Scalar subquery returned more than one row")),
        }
    }

    /// Gives the first subqueries their values.
    pub fn answer(&self, values: Vec<ScalarValue>) -> Result<()> {
        self.answers.iter().zip(values).try_for_each(|(answer, value)| answer(value)).map_err(from_engine)
    }

    pub fn task(&self, stage: usize, partition: usize, inbox: Arc<dyn Inbox>) -> Result<Prepared> {
        let plan = Arc::clone(&self.all[stage].plan).transform_up(|plan| self.within_budget(plan, partition, &*inbox));
        let plan = plan.and_then(|plan| operators::use_own_joins(plan.data, &self.budget)).map_err(from_engine)?;
        let config =
            self.context.session_config().clone().with_target_partitions(2).with_extension(Arc::new(Received(inbox)));
        let context = TaskContext::default().with_session_config(config).with_runtime(self.context.runtime_env());
        Ok(self.prepared(LeafExec::one_partition(plan, partition), Arc::new(context)))
    }

    /// Sends a join through the disk if the task's share of its held side is too large.
    fn within_budget(
        &self,
        plan: Plan,
        partition: usize,
        inbox: &dyn Inbox,
    ) -> datafusion::common::Result<Transformed<Plan>> {
        let is_divided = |join: &&HashJoinExec| *join.partition_mode() == PartitionMode::Partitioned;
        let Some(join) = plan.downcast_ref().filter(is_divided).filter(|_| plan.output_ordering().is_none()) else {
            return Ok(Transformed::no(plan));
        };
        if leaf::stages_in(join.left()).iter().map(|stage| inbox.size(*stage)).sum::<usize>() <= self.budget.room() / 2
        {
            return Ok(Transformed::no(plan));
        }
        let sides = [join.left(), join.right()].map(|side| LeafExec::one_partition(Arc::clone(side), partition));
        let large = LargeJoinExec::new(&join.builder().with_new_children(sides.into())?.build()?, &self.budget, 1)?;
        Ok(Transformed::yes(LeafExec::plan(Arc::clone(plan.properties()), move |_, context| large.execute(0, context))))
    }

    fn prepared(&self, plan: Plan, context: Arc<TaskContext>) -> Prepared {
        Prepared { plan, context, budget: Arc::clone(&self.budget), is_written: false }
    }

    /// What the last stage sends: its rows or, if it `writes` them, its files.
    pub fn result_schema(&self, writes: bool) -> Result<SchemaRef> {
        match self.all.last().filter(|_| !writes) {
            Some(last) => Ok(last.schema()),
            None => Ok(Written::batch(&[])?.schema()),
        }
    }

    /// The statement as its client runs it. `start` is called for the first row.
    pub fn outcome(
        &self,
        writes: bool,
        start: impl FnOnce() -> futures::stream::BoxStream<'static, Result<RecordBatch>> + Send + 'static,
    ) -> Result<Prepared> {
        let (schema, start) = (self.result_schema(writes)?, std::sync::Mutex::new(Some(start)));
        let plan = LeafExec::plan(leaf::single(Arc::clone(&schema)), move |_, _| {
            let rows = futures::stream::iter(lock(&start).take()).flat_map(|start| start());
            Ok(Box::pin(RecordBatchStreamAdapter::new(
                Arc::clone(&schema),
                rows.map(|it| it.map_err(skep_functions::engine_error)),
            )))
        });
        Ok(Prepared { is_written: writes, ..self.prepared(plan, Arc::clone(&self.context)) })
    }
}
