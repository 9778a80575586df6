//! Several inserts after one `FROM`. The source runs once, and each of its batches goes to every insert, so all the
//! inserts must run at the same time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DataFusionError};
use datafusion::datasource::provider_as_source;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::utils::{conjunction, disjunction};
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableScan, TableSource,
};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::StreamExt;
use skep_core::{Error, Result};
use skep_functions::from_engine;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::{Engine, Listed, Lister, Prepared, Purpose, STACK_SIZE, rules};

/// How many batches the source may run ahead of the slowest insert.
const LEAD: usize = 4;

/// What an insert scans in place of the common source.
pub fn branch(schema: SchemaRef) -> Arc<dyn TableSource> {
    Arc::new(Branch(schema))
}

struct Branch(SchemaRef);

impl TableSource for Branch {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0)
    }

    /// An insert keeps its filters, and they are also noted here.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>, DataFusionError> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }
}

fn replace_branches(
    plan: LogicalPlan,
    mut replacement: impl FnMut(TableScan) -> Result<LogicalPlan, DataFusionError>,
) -> Result<LogicalPlan> {
    let replaced = plan.transform_up_with_subqueries(|plan| match plan {
        LogicalPlan::TableScan(scan) if scan.source.is::<Branch>() => replacement(scan).map(Transformed::yes),
        plan => Ok(Transformed::no(plan)),
    });
    Ok(replaced.map_err(from_engine)?.data)
}

/// Whether each copy of `source` would give the same rows.
pub fn is_repeatable(source: &LogicalPlan) -> bool {
    let mut is_same = true;
    let _ = source.apply_with_subqueries(|node| {
        is_same &= !matches!(node, LogicalPlan::Limit(_) | LogicalPlan::Window(_) | LogicalPlan::Extension(_));
        is_same &= !node.expressions().iter().any(Expr::is_volatile);
        Ok(TreeNodeRecursion::Continue)
    });
    is_same
}

/// The plan of one insert, with a copy of the common `source` in place of each [`branch`].
pub fn with_own_source(insert: LogicalPlan, source: &LogicalPlan) -> Result<LogicalPlan> {
    replace_branches(insert, |scan| LogicalPlanBuilder::new(source.clone()).alias(scan.table_name)?.build())
}

/// A join would hold up the other inserts while it waited for its other side, and it needs to know the source's size.
fn joins(plan: &LogicalPlan) -> bool {
    let mut found = false;
    let _ = plan.apply(|node| {
        found |= matches!(node, LogicalPlan::Join(_));
        node.apply_subqueries(|_| {
            found = true;
            Ok(TreeNodeRecursion::Stop)
        })
    });
    found
}

/// The source, cut down to what any of the scans needs. A column that each of them filters, such as a partition key,
/// is filtered by all their tests at once.
fn narrowed(source: LogicalPlan, scans: &[TableScan], used: &[usize]) -> Result<LogicalPlan, DataFusionError> {
    let columns = source.schema().columns();
    let any_wants = |column: &Column| {
        let is_on_it = |test: &&Expr| test.column_refs().iter().map(|it| &it.name).eq([&column.name]);
        let wants = |scan: &TableScan| conjunction(scan.filters.iter().filter(is_on_it).cloned().map(unnormalize_col));
        disjunction(scans.iter().map(wants).collect::<Option<Vec<_>>>()?)
    };
    let filtered =
        columns.iter().filter_map(any_wants).try_fold(LogicalPlanBuilder::new(source), LogicalPlanBuilder::filter)?;
    filtered.project(used.iter().map(|at| Expr::Column(columns[*at].clone())))?.build()
}

/// One partition of the source, as one insert gets it.
#[derive(Debug)]
struct Outlet(SchemaRef, Mutex<Option<Receiver<RecordBatch>>>);

impl PartitionStream for Outlet {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut batches = skep_core::lock(&self.1).take();
        let stream = futures::stream::poll_fn(move |waker| match &mut batches {
            Some(batches) => batches.poll_recv(waker).map(|batch| batch.map(Ok)),
            None => Some(datafusion::common::internal_err!("a shared source is read twice")).into(),
        });
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.0), stream))
    }
}

/// The source, and for each of its partitions the channels to the inserts.
pub struct FanOut {
    pub source: Prepared,
    senders: Vec<Vec<Sender<RecordBatch>>>,
}

impl Engine {
    /// The `inserts` scan a [`branch`] where they mean `source`. One that joins it gets a copy of its own.
    pub fn prepare_together(
        &self,
        source: LogicalPlan,
        inserts: Vec<LogicalPlan>,
        lister: Lister,
    ) -> Result<(Option<FanOut>, Vec<Prepared>)> {
        let (mut listed, mut scans) = (Vec::new(), Vec::new());
        for mut plan in inserts {
            if joins(&plan) {
                plan = with_own_source(plan, &source)?;
            }
            let note = |scan: TableScan| {
                scans.push(scan.clone());
                Ok(LogicalPlan::TableScan(scan))
            };
            let plan = replace_branches(rules::optimize(plan).map_err(from_engine)?, note)?;
            listed.push(lister.list_optimized(plan, Purpose::Store)?);
        }
        if scans.is_empty() {
            return Ok((None, listed.into_iter().map(|it| self.prepare(it, lister.settings)).collect::<Result<_>>()?));
        }
        let positions = |scan: &TableScan| {
            scan.projection.clone().unwrap_or_else(|| (0..scan.source.schema().fields().len()).collect())
        };
        let used: Vec<_> =
            scans.iter().flat_map(positions).collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let source = lister.list(narrowed(source, &scans, &used).map_err(from_engine)?, Purpose::Store)?;
        let state = self.state(&Vec::from_iter(listed.iter().chain([&source])), &source.budget)?;
        let budget = Arc::clone(&source.budget);
        let (bytes, mut source) = (source.bytes, self.operators(&source, &state, lister.settings)?);
        if state.config().target_partitions() == 1 {
            source = source.merged()?;
        }

        let mut senders = vec![Vec::new(); source.plan.output_partitioning().partition_count()];
        let mut connect = |scan: TableScan| {
            let schema = Arc::new(scan.source.schema().project(&used)?);
            let outlets = senders.iter_mut().map(|senders| {
                let (sender, receiver) = channel(LEAD);
                senders.push(sender);
                Arc::new(Outlet(Arc::clone(&schema), Mutex::new(Some(receiver)))) as _
            });
            let source = provider_as_source(Arc::new(StreamingTable::try_new(Arc::clone(&schema), outlets.collect())?));
            let projection = Some(positions(&scan).iter().map(|at| used.partition_point(|other| other < at)).collect());
            Ok(LogicalPlan::TableScan(TableScan { source, projection, filters: Vec::new(), ..scan }))
        };
        let prepare = |own: Listed| {
            let listed = Listed {
                plan: replace_branches(own.plan, &mut connect)?,
                bytes: own.bytes + bytes,
                budget: Arc::clone(&budget),
                width: None,
            };
            self.operators(&listed, &state, lister.settings)
        };
        let inserts = listed.into_iter().map(prepare).collect::<Result<_>>()?;
        Ok((Some(FanOut { source, senders }), inserts))
    }

    /// Calls `write` for each insert, side by side if they share a source.
    pub fn write_together<D: Send, T: Send>(
        &self,
        fan_out: Option<FanOut>,
        inserts: Vec<(Prepared, D)>,
        write: &(impl Fn(Prepared, D) -> Result<T> + Sync),
    ) -> Result<Vec<T>> {
        let Some(FanOut { source, senders }) = fan_out else {
            return inserts.into_iter().map(|(rows, destination)| write(rows, destination)).collect();
        };
        let has_failed = &Arc::new(AtomicBool::new(false));
        let feed = |(partition, mut senders): (usize, Vec<Sender<_>>)| {
            let (plan, context, has_failed) =
                (Arc::clone(&source.plan), Arc::clone(&source.context), Arc::clone(has_failed));
            let task = async move {
                let mut batches = plan.execute(partition, context)?;
                // An insert with a limit hangs up early.
                while !senders.is_empty()
                    && !has_failed.load(Relaxed)
                    && let Some(batch) = batches.next().await.transpose()?
                {
                    futures::future::join_all(senders.iter().map(|sender| sender.send(batch.clone()))).await;
                    senders.retain(|sender| !sender.is_closed());
                }
                Ok(())
            };
            async { SpawnedTask::spawn(task).join_unwind().await.map_err(Error::internal)?.map_err(from_engine) }
        };
        std::thread::scope(|scope| {
            let start = |(rows, destination)| {
                let write = move || write(rows, destination).inspect_err(|_| has_failed.store(true, Relaxed));
                std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, write)
            };
            let writers: Vec<_> = inserts.into_iter().map(start).collect();
            // To an insert, a source that fails just ends. So this verdict comes first.
            self.wait(futures::future::try_join_all(senders.into_iter().enumerate().map(feed)))?;
            let finish = |writer: std::io::Result<std::thread::ScopedJoinHandle<_>>| {
                let writer = writer.map_err(|error| Error::execution(format!("cannot start threads: {error}")))?;
                writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            writers.into_iter().map(finish).collect()
        })
    }
}
