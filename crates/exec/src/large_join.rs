//! A join whose smaller side may not fit in memory. Both sides are divided by key on the disk, and the engine joins each
//! pair of buckets. Where one key has too many rows, the held side is taken a part at a time.

use std::fmt;
use std::sync::Arc;

use arrow::array::BooleanArray;
use arrow::buffer::NullBuffer;
use arrow::compute::{filter, filter_record_batch};
use arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, JoinType, NullEquality, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use crate::spill::{Budget, DEEPEST_LEVEL, Scatter, Segment};

/// Each part of the held side reads all of the other, so more than this many are divided again.
const MOST_PARTS: usize = 4;

type Plan = Arc<dyn ExecutionPlan>;
/// Rows of the left side and of the right.
type Pair = [Vec<Segment>; 2];

#[derive(Clone, Debug)]
pub struct LargeJoinExec {
    /// The pattern for each pair's.
    join: Arc<HashJoinExec>,
    sides: [Plan; 2],
    budget: Arc<Budget>,
    properties: Arc<PlanProperties>,
    pairs: Arc<OnceCell<Result<Vec<Pair>, Arc<DataFusionError>>>>,
}

#[derive(Debug)]
struct Stored(SchemaRef, Vec<Segment>);

impl PartitionStream for Stored {
    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        Box::pin(RecordBatchStreamAdapter::new(
            Arc::clone(&self.0),
            stream::iter(self.1.clone()).map(|segment| segment.read()),
        ))
    }
}

fn size(segments: &[Segment]) -> usize {
    segments.iter().map(Segment::size).sum()
}

impl LargeJoinExec {
    /// It claims no order and no distribution, so it must be planned before those are.
    pub fn new(join: &HashJoinExec, budget: &Arc<Budget>, threads: usize) -> Result<Self> {
        let (columns, partitioning) =
            (EquivalenceProperties::new(join.schema()), Partitioning::UnknownPartitioning(threads));
        Ok(Self {
            join: Arc::new(join.builder().with_partition_mode(PartitionMode::CollectLeft).build()?),
            sides: [join.left(), join.right()].map(Arc::clone),
            budget: Arc::clone(budget),
            properties: Arc::new(PlanProperties::new(
                columns,
                partitioning,
                EmissionType::Incremental,
                Boundedness::Bounded,
            )),
            pairs: Arc::default(),
        })
    }

    fn stored(&self, side: usize, segments: &[Segment]) -> Result<Plan> {
        let schema = self.sides[side].schema();
        let source = Arc::new(Stored(Arc::clone(&schema), segments.to_vec()));
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![source], None, [], false, None)?))
    }

    async fn divide(&self, sides: [Plan; 2], level: u32, context: &Arc<TaskContext>) -> Result<Vec<Pair>> {
        let mut pairs = Vec::new();
        for (side, input) in sides.into_iter().enumerate() {
            let tasks = (0..input.output_partitioning().partition_count()).map(|partition| {
                let keys: Vec<_> = self.join.on().iter().map(|(left, right)| Arc::clone([left, right][side])).collect();
                let (mut scatter, batches) =
                    (Scatter::new(&self.budget, level), input.execute(partition, Arc::clone(context)));
                // Rows that can have no partner would all crowd into one bucket.
                let drops_nulls = self.join.null_equality() == NullEquality::NullEqualsNothing
                    && <[bool; 2]>::from(self.join.join_type().on_lr_is_preserved())[side];
                SpawnedTask::spawn(async move {
                    let mut batches = batches?;
                    while let Some(batch) = batches.try_next().await? {
                        let keys = crate::operators::evaluate_keys(&keys, &batch)?;
                        let nulls = keys.iter().fold(None, |all, key| NullBuffer::union(all.as_ref(), key.nulls()));
                        match nulls.filter(|_| drops_nulls).map(|nulls| BooleanArray::from(nulls.into_inner())) {
                            Some(keep) => {
                                let keys = keys.iter().map(|key| filter(key, &keep)).collect::<Result<Vec<_>, _>>()?;
                                scatter.push(&filter_record_batch(&batch, &keep)?, &keys)?
                            }
                            None => scatter.push(&batch, &keys)?,
                        }
                    }
                    scatter.into_buckets()
                })
            });
            for task in tasks.collect::<Vec<_>>() {
                let buckets = task.join_unwind().await.map_err(|error| DataFusionError::External(error.into()))??;
                pairs.resize(buckets.len(), Pair::default());
                pairs.iter_mut().zip(buckets).for_each(|(pair, bucket)| pair[side].extend(bucket));
            }
        }
        Ok(pairs)
    }

    /// The joins, each within the budget, whose rows together are those of a pair.
    async fn joins(&self, pair: Pair, level: u32, context: &Arc<TaskContext>) -> Result<Vec<Plan>> {
        // The engine copies what it holds, and every thread holds a pair.
        let room = self.budget.room() / (3 * self.properties.partitioning.partition_count());
        let ([left, right], kind) = (pair.each_ref().map(|side| size(side)), *self.join.join_type());
        // In parts, only the held side's rows can be given without partners.
        let held = match kind {
            _ if left.min(right) <= room || kind == JoinType::Inner => Some(usize::from(right < left)),
            JoinType::Full => None,
            JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => Some(0),
            _ => Some(1),
        };
        if held.is_none_or(|held| size(&pair[held]) > MOST_PARTS * room) && level < DEEPEST_LEVEL {
            let pairs = self.divide([self.stored(0, &pair[0])?, self.stored(1, &pair[1])?], level + 1, context).await?;
            let mut joins = Vec::new();
            for smaller in pairs.into_iter().filter(|pair| pair.iter().any(|side| !side.is_empty())) {
                joins.extend(Box::pin(self.joins(smaller, level + 1, context)).await?);
            }
            return Ok(joins);
        }
        let held = held.ok_or_else(|| self.budget.exceeded("what both sides of a full join have for one key"))?;
        let mut parts = vec![Vec::new()];
        for segment in &pair[held] {
            let is_full = parts.last().is_some_and(|part| !part.is_empty() && size(part) + segment.size() > room);
            parts.extend(is_full.then(Vec::new));
            parts.last_mut().into_iter().for_each(|part| part.push(segment.clone()));
        }
        let join = |part: &Vec<Segment>| {
            let sides = [0, 1].map(|side| self.stored(side, if side == held { part } else { &pair[side] }));
            let join = self
                .join
                .builder()
                .with_new_children(sides.into_iter().collect::<Result<_>>()?)?
                .reset_state()
                .build()?;
            if held == 0 { Ok(Arc::new(join) as Plan) } else { join.swap_inputs(PartitionMode::CollectLeft) }
        };
        parts.iter().map(join).collect()
    }
}

impl DisplayAs for LargeJoinExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.join.fmt_as(format, f).and_then(|()| f.write_str(", through the disk"))
    }
}

impl ExecutionPlan for LargeJoinExec {
    fn name(&self) -> &str {
        "LargeJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.sides.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self {
            sides: [0, 1].map(|side| Arc::clone(&children[side])),
            pairs: Arc::default(),
            ..Self::clone(&self)
        }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let this = Arc::new(self.clone());
        let batches = stream::once(async move {
            let pairs = this
                .pairs
                .get_or_init(async || this.divide(this.sides.clone(), 0, &context).await.map_err(Arc::new))
                .await;
            let pairs = pairs.as_ref().map_err(|error| DataFusionError::Shared(Arc::clone(error)))?;
            let own: Vec<_> =
                pairs.iter().skip(partition).step_by(this.properties.partitioning.partition_count()).cloned().collect();
            // The engine's count of a segment's memory is far too high, and the parts are known to fit.
            let unlimited = Arc::new(TaskContext::default().with_session_config(context.session_config().clone()));
            let joins = stream::iter(own).then(move |pair| {
                let (this, context) = (Arc::clone(&this), Arc::clone(&context));
                async move {
                    this.joins(pair, 0, &context).await.map(|joins| stream::iter(joins).map(Ok::<_, DataFusionError>))
                }
            });
            Ok::<_, DataFusionError>(
                joins
                    .try_flatten()
                    .and_then(move |join| std::future::ready(join.execute(0, Arc::clone(&unlimited))))
                    .try_flatten(),
            )
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.try_flatten())))
    }
}
