//! Runs logical plans: DataFusion's optimizer and operators, with skep's own scans, writers and rules. Nothing here
//! knows the grammar, and nothing here commits.

mod analyze;
mod cancel;
mod exchange;
mod explain;
mod fan_out;
mod hbase;
mod in_order;
mod large_join;
mod lister;
mod operators;
mod rules;
mod scan;
mod spill;
mod stages;
mod supplied;
mod table_call;
mod transform;
mod unary;
mod window;
mod write;

use std::sync::Arc;

use arrow::array::RecordBatch;
pub use cancel::Cancel;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNode;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
pub use fan_out::{FanOut, branch, is_repeatable, with_own_source};
use futures::{FutureExt, StreamExt};
pub use lister::{Files, Lister, Spread};
pub use scan::source;
use skep_core::settings::{OLD_SPLIT_SIZE, SPLIT_SIZE};
use skep_core::{Error, Result, Settings};
use skep_fs::Entry;
use skep_functions::from_engine;
use spill::Budget;
pub use spill::allocator::start_with_small_pages;
pub use spill::memory_limit;
pub use stages::{Inbox, Stage, Stages, from_wire, wire_schema};
pub use supplied::supplied;
pub use table_call::table_call;
use tokio::runtime::{Builder, Runtime};
pub use transform::transform;
pub use write::{Destination, Written};

/// With less input than this, a statement runs as one task. That is quicker, and its rows come in a fixed order.
const SMALL_INPUT: u64 = 2 << 20;
/// So many are rendered where they are, which is quicker than waking a thread or waiting for a busy one.
const FEW_ROWS: usize = 256;
/// Expressions are evaluated by recursion. This is address space, of which a thread touches only what it uses.
pub const STACK_SIZE: usize = 256 << 20;

pub struct Engine {
    runtime: Arc<Runtime>,
    threads: usize,
    /// Present where statements share the threads.
    cancel: Option<Cancel>,
    is_idle: bool,
}

/// An optimized plan whose files have been listed. It needs its snapshot no longer.
#[derive(Clone)]
pub struct Listed {
    plan: LogicalPlan,
    /// The size of the files.
    bytes: u64,
    budget: Arc<Budget>,
    /// On a cluster, how many tasks an exchange of rows has.
    width: Option<usize>,
}

/// A plan of operators, ready to run.
#[derive(Clone)]
pub struct Prepared {
    plan: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    budget: Arc<Budget>,
    /// Other processes write the rows, and the plan gives only their [`Written`] files.
    is_written: bool,
}

impl Listed {
    /// Whether other machines can run it, and would gain by that over so many bytes. The first rows of a table are soon read.
    pub fn is_worth_spreading(&self, least: u64) -> bool {
        let is_limited = self.plan.exists(|node| Ok(matches!(node, LogicalPlan::Limit(_)))).unwrap_or(false);
        let is_brief = is_limited && rules::only_streams(&self.plan);
        self.bytes >= least && scan::reads_only_files(&self.plan) && !is_brief && !rules::is_serial(&self.plan)
    }

    /// Leaves the scan called `scan` only some of its files, and gives those.
    pub fn keep_files(&mut self, scan: &str, keep: &dyn Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
        let kept;
        (self.plan, kept) = scan::keep_files(self.plan.clone(), scan, keep)?;
        Ok(kept)
    }
}

/// What becomes of a plan's rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Print,
    Store,
}

impl Engine {
    pub fn new(threads: usize) -> Result<Self> {
        let runtime =
            Builder::new_multi_thread().worker_threads(threads).thread_stack_size(STACK_SIZE).enable_time().build();
        Ok(Self {
            runtime: runtime.map_err(|error| Error::execution(format!("cannot start threads: {error}")))?.into(),
            threads,
            cancel: None,
            is_idle: false,
        })
    }

    /// One that plans as any other, and then runs nothing and gives no rows.
    pub fn idle(threads: usize) -> Result<Self> {
        Ok(Self { is_idle: true, ..Self::new(threads)? })
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn prepare(&self, listed: Listed, settings: &Settings) -> Result<Prepared> {
        self.operators(&listed, &self.state(&[&listed], &listed.budget)?, settings)
    }

    fn state(&self, plans: &[&Listed], budget: &Arc<Budget>) -> Result<SessionState> {
        let bytes: u64 = plans.iter().map(|listed| listed.bytes).sum();
        let width = plans.iter().find_map(|listed| listed.width);
        let is_small = width.map_or(bytes < SMALL_INPUT, |width| width == 1 && bytes < SMALL_INPUT);
        let is_one_task = is_small || plans.iter().any(|listed| rules::is_serial(&listed.plan));
        let config = SessionConfig::new()
            .with_target_partitions(if is_one_task { 1 } else { width.unwrap_or(self.threads) })
            .with_round_robin_repartition(false)
            .with_create_default_catalog_and_schema(false)
            // It cannot hold a NaN.
            .set_bool("datafusion.optimizer.enable_topk_aggregation", false)
            .set_bool("datafusion.optimizer.enable_aggregate_dynamic_filter_pushdown", false)
            .set_bool("datafusion.optimizer.join_reordering", false)
            .set_bool("datafusion.execution.skip_physical_aggregate_schema_check", true);
        let environment = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(spill::Pool::new(budget.limit)));
        let environment = environment.build_arc().map_err(from_engine)?;
        Ok(SessionStateBuilder::new()
            .with_config(config)
            .with_runtime_env(environment)
            .with_physical_optimizer_rules(rules::physical(is_small, width.is_none().then_some(budget)))
            .build())
    }

    /// The engine's own plan, but for windows.
    fn planned(&self, listed: &Listed, state: &SessionState, settings: &Settings) -> Result<Arc<dyn ExecutionPlan>> {
        let has_many_splits = listed.bytes > settings.renamed_size(&SPLIT_SIZE, &OLD_SPLIT_SIZE) as u64;
        let planner =
            DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(transform::Planner { has_many_splits })]);
        let plan = self.runtime.block_on(planner.create_physical_plan(&listed.plan, state)).map_err(from_engine)?;
        window::use_positional(plan, &listed.budget).map_err(from_engine)
    }

    fn operators(&self, listed: &Listed, state: &SessionState, settings: &Settings) -> Result<Prepared> {
        let plan = self.planned(listed, state, settings)?;
        let plan = in_order::keep_file_order(plan, listed.bytes < SMALL_INPUT).map_err(from_engine)?;
        let plan = operators::use_own(plan, &listed.budget).map_err(from_engine)?;
        let plan = operators::use_own_joins(plan, &listed.budget).map_err(from_engine)?;
        let plan = exchange::use_own(plan, &listed.budget).map_err(from_engine)?;
        let plan = if self.cancel.is_some() { cancel::add_pauses(plan).map_err(from_engine)? } else { plan };
        let plan = if self.is_idle { Arc::new(EmptyExec::new(plan.schema())) } else { plan };
        Ok(Prepared { plan, context: state.task_ctx(), budget: Arc::clone(&listed.budget), is_written: false })
    }

    /// Turns each batch into a `T` on the engine's threads, and hands those to `take` in order.
    pub fn run<T: Send + 'static>(
        &self,
        prepared: Prepared,
        render: impl Fn(RecordBatch) -> T + Clone + Send + 'static,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let Prepared { plan, context, .. } = prepared.merged()?;
        self.wait(async {
            let batches = plan.execute(0, context).map_err(from_engine)?;
            let rendered = batches.map(|batch| {
                let render = render.clone();
                match batch {
                    Ok(batch) if batch.num_rows() > FEW_ROWS => {
                        SpawnedTask::spawn(async move { Ok(render(batch)) }).join_unwind().left_future()
                    }
                    batch => std::future::ready(Ok(batch.map(render))).right_future(),
                }
            });
            let mut rendered = rendered.buffered(self.threads + 1);
            while let Some(next) = rendered.next().await {
                take(next.map_err(Error::internal)?.map_err(from_engine)?)?;
            }
            Ok(())
        })
    }
}

impl Prepared {
    /// With all its rows in one partition.
    fn merged(mut self) -> Result<Self> {
        if self.plan.output_partitioning().partition_count() > 1 {
            self.plan = in_order::in_order(Arc::new(CoalescePartitionsExec::new(self.plan))).map_err(from_engine)?;
        }
        Ok(self)
    }
}
