//! The joins in which each row of the streamed side decides its own output: inner, and right outer, semi and anti. Rows keep
//! their order. Unlike the engine's operator, this builds its [`Index`] and joins up its columns on several threads, needs no
//! hashing for integers that lie close together, and copies no streamed column where each row has one partner.

mod index;
mod meeting;

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, AsArray, RecordBatch, new_empty_array};
use arrow::compute::concat;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, JoinSide, JoinType, NullEquality, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PhysicalExpr, PlanProperties,
    displayable,
};
use futures::future::{BoxFuture, Shared, try_join_all};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};
use skep_functions::engine_error;

use self::index::{Builder, Index, NONE};
use self::meeting::Meeting;
use super::{BATCH_ROWS, Plan, evaluate};
use crate::spill::{self, Budget};

/// Every batch that is taken from a column of strings refers to all of its buffers.
const MOST_BUFFERS: usize = 32;

type Building = Shared<BoxFuture<'static, Result<Arc<Held>, Arc<DataFusionError>>>>;

struct Join {
    description: String,
    properties: Arc<PlanProperties>,
    kind: JoinType,
    nulls: NullEquality,
    /// Of the held side, and of the other.
    keys: [Vec<Arc<dyn PhysicalExpr>>; 2],
    filter: Option<JoinFilter>,
    output: Vec<ColumnIndex>,
    /// Whether all partitions meet the same held rows.
    is_shared: bool,
    /// For an anti join.
    is_not_in: bool,
}

struct OwnJoinExec {
    join: Arc<Join>,
    sides: Vec<Plan>,
    shared: OnceLock<Building>,
}

struct Held {
    index: Index,
    /// Those that are not used are empty.
    columns: Vec<ArrayRef>,
    rows: usize,
    has_null_key: bool,
    _reservation: MemoryReservation,
}

impl Join {
    /// Gives nothing if the engine's operator has to stay.
    fn like(plan: &Plan) -> Option<Self> {
        let join = plan.downcast_ref::<HashJoinExec>().filter(|it| it.fetch().is_none())?;
        let (mut schemas, mut kind) = ([join.left().schema(), join.right().schema()], *join.join_type());
        let mut keys = <[Vec<_>; 2]>::from(join.on().iter().cloned().unzip::<_, _, Vec<_>, Vec<_>>());
        if join.null_aware {
            (kind == JoinType::LeftAnti && join.filter().is_none() && join.on().len() == 1).then_some(())?;
            kind = JoinType::RightAnti;
            schemas.reverse();
            keys.reverse();
        }
        let types =
            |side: usize| keys[side].iter().map(|key| key.data_type(&schemas[side]).ok()).collect::<Option<Vec<_>>>();
        types(0).filter(|own| {
            types(1).as_ref() == Some(own) && own.iter().all(|ty| skep_keys::can_hold(ty) && !ty.is_floating())
        })?;
        let columns = |at: usize, side| (0..schemas[at].fields().len()).map(move |index| ColumnIndex { index, side });
        let all: Vec<_> = match kind {
            JoinType::Inner | JoinType::Right => {
                columns(0, JoinSide::Left).chain(columns(1, JoinSide::Right)).collect()
            }
            JoinType::RightSemi | JoinType::RightAnti => columns(1, JoinSide::Right).collect(),
            _ => return None,
        };
        Some(Self {
            description: displayable(plan.as_ref())
                .one_line()
                .to_string()
                .replace(&format!("={}", join.join_type()), &format!("={kind}")),
            properties: Arc::clone(plan.properties()),
            kind,
            nulls: join.null_equality(),
            keys,
            filter: join.filter().cloned(),
            output: join
                .projection
                .as_ref()
                .map_or(all.clone(), |picks| picks.iter().map(|at| all[*at].clone()).collect()),
            is_shared: *join.partition_mode() == PartitionMode::CollectLeft,
            is_not_in: join.null_aware,
        })
    }

    fn over(self, sides: Vec<Plan>) -> Plan {
        Arc::new(OwnJoinExec { join: Arc::new(self), sides, shared: OnceLock::new() })
    }
}

pub fn replacement(plan: &Plan, _: &Arc<Budget>) -> Result<Option<Plan>> {
    let sides = || plan.children().into_iter().cloned().collect();
    Ok(Join::like(plan).filter(|join| !join.is_not_in).map(|join| join.over(sides())))
}

/// For `NOT IN`, the engine holds the outer rows however many they are. This holds the subquery's if those are fewer.
pub fn not_in(plan: &Plan, _: &Arc<Budget>) -> Result<Option<Plan>> {
    let Some(mut join) = Join::like(plan).filter(|join| join.is_not_in && join.is_shared) else { return Ok(None) };
    let (outer, list) = (plan.children()[0], plan.children()[1]);
    if crate::rules::guess(outer).rows() <= crate::rules::guess(list).rows() || plan.output_ordering().is_some() {
        return Ok(None);
    }
    let tasks = |plan: &Plan| plan.output_partitioning().partition_count();
    let merged = |plan: Plan| if tasks(&plan) > 1 { Arc::new(CoalescePartitionsExec::new(plan)) } else { plan };
    let parts =
        if outer.is::<CoalescePartitionsExec>() && outer.fetch().is_none() { outer.children()[0] } else { outer };
    let (wanted, spread) = (tasks(plan), Partitioning::UnknownPartitioning(tasks(parts)));
    // The operators above have been planned for the engine's partitions.
    if wanted > 1 && (wanted != tasks(parts) || matches!(plan.output_partitioning(), Partitioning::Hash(..))) {
        return Ok(None);
    }
    join.properties = Arc::new(PlanProperties::clone(plan.properties()).with_partitioning(spread));
    let joined = join.over(vec![merged(Arc::clone(list)), Arc::clone(parts)]);
    Ok(Some(if wanted == 1 { merged(joined) } else { joined }))
}

fn joined_up(parts: &[ArrayRef]) -> Result<ArrayRef> {
    let column = concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?;
    let scattered = column.as_string_view_opt().filter(|strings| strings.data_buffers().len() > MOST_BUFFERS);
    Ok(scattered.map(|strings| Arc::new(strings.gc()) as ArrayRef).unwrap_or(column))
}

/// Does `work` on another thread, if so many rows are worth that.
fn beside<T: Send + 'static>(
    rows: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> BoxFuture<'static, Result<T>> {
    if rows <= BATCH_ROWS {
        return std::future::ready(work()).boxed();
    }
    SpawnedTask::spawn(async { work() })
        .join_unwind()
        .unwrap_or_else(|error| Err(DataFusionError::External(error.into())))
        .boxed()
}

impl Join {
    async fn hold(
        self: Arc<Self>,
        mut input: SendableRecordBatchStream,
        reservation: MemoryReservation,
    ) -> Result<Arc<Held>> {
        let tested = self.filter.iter().flat_map(JoinFilter::column_indices);
        let used: Vec<_> =
            self.output.iter().chain(tested).filter(|it| it.side == JoinSide::Left).map(|it| it.index).collect();
        let mut columns =
            Vec::from_iter(input.schema().fields().iter().map(|it| vec![new_empty_array(it.data_type())]));
        let (mut index, mut rows, mut has_null_key) = (Builder::new(self.nulls), 0, false);
        while let Some(batch) = input.try_next().await? {
            reservation.try_grow(spill::size(&batch))?;
            rows += batch.num_rows();
            if rows >= NONE as usize {
                return Err(engine_error(skep_core::Error::execution(
                    "one thread holds over four billion rows of a join",
                )));
            }
            let keys = evaluate(&self.keys[0], &batch)?;
            has_null_key |= keys.iter().any(|key| key.null_count() > 0);
            index.add(&keys)?;
            for (at, parts) in columns.iter_mut().enumerate().filter(|(at, _)| used.contains(at)) {
                parts.push(Arc::clone(batch.column(at)));
            }
        }
        let index = beside(rows, || index.finish());
        let columns = try_join_all(columns.into_iter().map(|parts| beside(rows, move || joined_up(&parts))));
        let (index, columns) = futures::try_join!(index, columns)?;
        reservation.try_grow(index.size())?;
        Ok(Arc::new(Held { index, columns, rows, has_null_key, _reservation: reservation }))
    }
}

impl fmt::Debug for OwnJoinExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.join.description.trim_end())
    }
}

impl DisplayAs for OwnJoinExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for OwnJoinExec {
    fn name(&self) -> &str {
        "OwnJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.join.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.sides.iter().collect()
    }

    fn apply_expressions(&self, _: &mut crate::unary::Visit) -> crate::unary::Visited {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, sides: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self { join: Arc::clone(&self.join), sides, shared: OnceLock::new() }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let build = |partition| {
            let (join, input, context) = (Arc::clone(&self.join), Arc::clone(&self.sides[0]), Arc::clone(&context));
            let reservation = MemoryConsumer::new("HashJoinInput").register(context.memory_pool());
            async move { join.hold(input.execute(partition, context)?, reservation).await }
                .map_err(Arc::new)
                .boxed()
                .shared()
        };
        let held = if self.join.is_shared { self.shared.get_or_init(|| build(0)).clone() } else { build(partition) };
        let (join, streamed) = (Arc::clone(&self.join), self.sides[1].execute(partition, context)?);
        let batches = held.map_err(DataFusionError::Shared).map_ok(move |held| {
            let needs_partner = matches!(join.kind, JoinType::Inner | JoinType::RightSemi);
            let is_hopeless =
                join.is_shared && if join.is_not_in { held.has_null_key } else { needs_partner && held.rows == 0 };
            let meet = move |batch: Result<RecordBatch>| {
                Meeting::new(Arc::clone(&join), Arc::clone(&held), batch?).map(stream::iter)
            };
            streamed.take(if is_hopeless { 0 } else { usize::MAX }).map(meet).try_flatten()
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.try_flatten_stream())))
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::{Int32Array, Int64Array, StringViewArray};
    use arrow::row::{RowConverter, SortField};
    use datafusion::catalog::memory::MemorySourceConfig;
    use datafusion::logical_expr::Operator;
    use datafusion::physical_expr::expressions::{BinaryExpr, Column};
    use datafusion::physical_plan::joins::HashJoinExecBuilder;

    use super::*;

    /// Integers that are close, integers that are far apart, and strings of which a few are long.
    fn side(random: &mut fastrand::Rng, rows: usize, spread: i32) -> Plan {
        let (has_nulls, is_unique, mut last) = (random.bool(), random.bool(), -spread);
        let mut batch = |rows| {
            let picks = Vec::from_iter((0..rows).map(|_| {
                last = if is_unique { last + random.i32(1..3) } else { random.i32(-spread..=spread) };
                Some(last).filter(|_| !has_nulls || random.u8(..8) > 0)
            }));
            let text = |it: i32| format!("{it:0width$}", width = if it % 60 == 0 { 70 } else { 1 });
            let columns: [ArrayRef; 4] = [
                Arc::new(Int32Array::from(picks.clone())),
                Arc::new(
                    picks
                        .iter()
                        .map(|it| it.map(|it| i64::from(it).wrapping_mul(i64::MAX / 3)))
                        .collect::<Int64Array>(),
                ),
                Arc::new(picks.iter().map(|it| it.map(text)).collect::<StringViewArray>()),
                Arc::new((0..rows).map(|_| Some(random.i32(..9)).filter(|it| *it != 0)).collect::<Int32Array>()),
            ];
            RecordBatch::try_from_iter_with_nullable(columns.map(|column| ("c", column, true))).unwrap()
        };
        let batches = vec![batch(rows / 3), batch(0), batch(rows)];
        MemorySourceConfig::try_new_exec(std::slice::from_ref(&batches), batches[0].schema(), None).unwrap()
    }

    async fn rows(plan: Plan) -> Vec<Vec<u8>> {
        let fields = plan.schema().fields().iter().map(|field| SortField::new(field.data_type().clone())).collect();
        let (converter, mut rows) = (RowConverter::new(fields).unwrap(), Vec::new());
        for batch in datafusion::physical_plan::collect(plan, Arc::default()).await.unwrap() {
            rows.extend(converter.convert_columns(batch.columns()).unwrap().iter().map(|row| row.data().to_vec()));
        }
        rows.sort();
        rows
    }

    #[tokio::test]
    async fn it_gives_the_rows_that_the_engine_gives() {
        let (mut random, column) =
            (fastrand::Rng::with_seed(9), |at| Arc::new(Column::new("c", at)) as Arc<dyn PhysicalExpr>);
        for round in 0..600 {
            let kind = [JoinType::Inner, JoinType::Right, JoinType::RightSemi, JoinType::RightAnti][round % 4];
            let (most, spread) = if round % 25 == 0 { (250, 1) } else { (1 << random.u32(..8), random.i32(1..200)) };
            let [left, right] = [random.usize(most / 2..most), most].map(|rows| side(&mut random, rows, spread));
            let on = (0..random.usize(1..3)).map(|_| random.usize(..3)).map(|at| (column(at), column(at))).collect();
            let filter = random.bool().then(|| {
                let sources = [JoinSide::Left, JoinSide::Right].map(|side| ColumnIndex { index: 3, side });
                let less = Arc::new(BinaryExpr::new(column(0), Operator::Lt, column(1)));
                JoinFilter::new(less, sources.into(), left.schema().project(&[3, 3]).unwrap().into())
            });
            let nulls = if random.bool() { NullEquality::NullEqualsNull } else { NullEquality::NullEqualsNothing };
            let join = HashJoinExecBuilder::new(left, right, on, kind).with_partition_mode(PartitionMode::CollectLeft);
            let join = join.with_filter(filter).with_null_equality(nulls).build_exec().unwrap();
            let own = replacement(&join, &Budget::of(0)).unwrap().unwrap();
            assert!(rows(own).await == rows(join).await, "round {round}");
        }
    }
}
