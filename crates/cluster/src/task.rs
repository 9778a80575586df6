//! One partition of one stage, in a worker.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use arrow::array::{AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::UInt64Type;
use ballista_core::execution_plans::ShuffleReaderExec;
use ballista_core::serde::protobuf::PartitionStats;
use ballista_core::serde::scheduler::PartitionLocation;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use datafusion::common::{DataFusionError, ScalarValue, exec_datafusion_err, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::MetricBuilder;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use futures::executor::block_on;
use futures::{StreamExt, TryStreamExt};
use skep_core::{Error, Notices, Result, lock};
use skep_exec::{Destination, Engine, Inbox, STACK_SIZE, Stages, Written};
use skep_warehouse::Transaction;
use tokio::runtime::Handle;
use tokio::task::unconstrained;

use crate::stage::{Plan, StageExec};

/// Makes of a brief what its client made of it.
pub type Planner = dyn Fn(&[u8]) -> Result<Assignment> + Send + Sync;

pub struct Assignment {
    pub engine: Arc<Engine>,
    pub stages: Stages,
    pub notices: Arc<Notices>,
    /// Present if the last stage writes its rows.
    pub writer: Option<(Destination, Arc<Transaction>)>,
    /// Whatever else must live while the task runs.
    pub held: Box<dyn std::any::Any>,
}

/// Ballista hands on only the text of a task's failure. One of ours is between two of these.
const FENCE: &str = "~skep~";
/// The failure after which a job must start again.
pub const START_AGAIN: &str = "a worker was lost, and its rows cannot be made again alone";
/// How much larger rows are than their packed form, as a guess.
const PACKING: usize = 3;

fn pack(error: &Error) -> DataFusionError {
    exec_datafusion_err!("{FENCE}{}{FENCE}", BASE64_STANDARD.encode(serde_json::to_vec(error).unwrap_or_default()))
}

/// The error of ours that a job's `failure` holds.
pub fn unpack(failure: &str) -> Option<Error> {
    serde_json::from_slice(&BASE64_STANDARD.decode(failure.split(FENCE).nth(1)?).ok()?).ok()
}

struct Inputs {
    /// Each with the number of its stage, and whether the task takes only its share.
    readers: Vec<(usize, bool, Plan)>,
    /// The task's place among the partitions that Ballista has left in its plan.
    slot: usize,
    context: Arc<TaskContext>,
    sockets: Handle,
    /// Ballista must get this back as it was, to know whose rows are lost.
    failure: Arc<Mutex<Option<DataFusionError>>>,
}

impl Inputs {
    fn of(&self, stage: usize) -> Option<(&Plan, bool)> {
        self.readers.iter().find(|(own, ..)| *own == stage).map(|(_, takes_share, reader)| (reader, *takes_share))
    }
}

impl Inbox for Inputs {
    fn rows(&self, stage: usize, partition: usize) -> Result<SendableRecordBatchStream, DataFusionError> {
        let (reader, takes_share) =
            self.of(stage).ok_or_else(|| internal_datafusion_err!("stage {stage} is no input"))?;
        let (reader, partition) = (Arc::clone(reader), if takes_share { self.slot } else { partition });
        let mut rows = RecordBatchReceiverStreamBuilder::new(reader.schema(), 2);
        let (sender, context, failure) = (rows.tx(), Arc::clone(&self.context), Arc::clone(&self.failure));
        let forward = async move {
            let mut batches = reader.execute(partition, context)?;
            while let Some(batch) = batches.try_next().await?
                && sender.send(Ok(batch)).await.is_ok()
            {}
            Ok(())
        };
        let note = move |error| {
            lock(&failure).get_or_insert(error);
            exec_datafusion_err!("rows of stage {stage} did not arrive")
        };
        rows.spawn_on(async { forward.await.map_err(note) }, &self.sockets);
        Ok(rows.build())
    }

    fn size(&self, stage: usize) -> usize {
        let reader = self.of(stage).and_then(|(reader, _)| reader.downcast_ref::<ShuffleReaderExec>());
        let size = |sent: &PartitionLocation| {
            let (stats, columns): (PartitionStats, _) =
                (sent.partition_stats.into(), reader.map_or(0, |it| it.schema().fields().len()));
            (stats.num_bytes.max(0) as usize * PACKING).max(stats.num_rows.max(0) as usize * columns * 16)
        };
        reader.into_iter().flat_map(|reader| reader.partition.iter().flatten()).map(size).sum()
    }
}

/// Whether the stage has run before, so that others may have used its rows. Ballista calls a task
/// `TID job/stage.attempt/task.attempt`.
fn is_repeat(context: &TaskContext) -> bool {
    !context.task_id().unwrap_or_default().split('/').nth(1).is_some_and(|stage| stage.ends_with(".0"))
}

pub fn start(
    stage: StageExec,
    planner: Arc<Planner>,
    slot: usize,
    context: Arc<TaskContext>,
) -> SendableRecordBatchStream {
    let mut rows = RecordBatchReceiverStreamBuilder::new(stage.schema(), 2);
    let sender = rows.tx();
    rows.spawn(async move {
        if !stage.order.may_repeat && is_repeat(&context) {
            return Err(exec_datafusion_err!("{START_AGAIN}"));
        }
        let ticket = stage.children[0].execute(slot, Arc::clone(&context))?.next().await;
        let ticket = ticket.ok_or_else(|| internal_datafusion_err!("a task has no number"))??;
        let partition = ticket.column(0).as_primitive::<UInt64Type>().value(0) as usize;
        let inputs = Inputs { readers: Vec::new(), slot, context, sockets: Handle::current(), failure: Arc::default() };
        let (failure, (done, outcome)) = (Arc::clone(&inputs.failure), tokio::sync::oneshot::channel());
        let work = move || {
            // It is called while this thread drives the engine.
            let send = |batch| {
                block_on(unconstrained(sender.send(Ok(batch)))).map_err(|_| Error::execution("the task was cancelled"))
            };
            let outcome = catch_unwind(AssertUnwindSafe(|| run(&stage, &*planner, partition, inputs, &send)));
            drop(done.send(outcome.unwrap_or_else(|_| Err(Error::internal("a task panicked")))));
        };
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(work)?;
        let outcome = outcome.await.map_err(Error::internal).flatten();
        outcome.map_err(|error| lock(&failure).take().unwrap_or_else(|| pack(&error)))
    });
    rows.build()
}

fn run(
    exec: &StageExec,
    planner: &Planner,
    partition: usize,
    mut inputs: Inputs,
    send: &dyn Fn(RecordBatch) -> Result<()>,
) -> Result<()> {
    let (Assignment { engine, stages, notices, writer, held: _held }, order) =
        (planner(&exec.order.brief)?, &exec.order);
    if stages.fingerprint() != order.fingerprint {
        let error = Error::execution("a worker has planned the statement differently");
        return Err(
            error.with_hint("it must run the same release of skep, and see the tables' files at the same paths")
        );
    }
    stages
        .answer(order.values.iter().map(ScalarValue::try_from).collect::<Result<_, _>>().map_err(Error::internal)?)?;
    let (number, stage) = (order.stage as usize, &stages.all[order.stage as usize]);
    for ((input, takes_share), child) in stage.inputs.iter().zip(&order.takes_share).zip(&exec.children[1..]) {
        // Under a merge that is only there to have Ballista end a stage.
        let reader = child.children().first().map_or(child, |reader| *reader);
        inputs.readers.push((*input, *takes_share, Arc::clone(reader)));
    }
    // The client has seen those of planning.
    notices.take();
    let prepared = stages.task(number, partition, Arc::new(inputs))?;
    match writer.filter(|_| number + 1 == stages.all.len()) {
        None => engine.run(prepared, stage.packer(), |batch| send(batch?))?,
        Some((destination, transaction)) => {
            let files = Written::batch(&engine.write(prepared, destination, &transaction)?)?;
            transaction.make_durable()?;
            let columns = [
                arrow::compute::cast(files.column(0), exec.schema().field(0).data_type())?,
                Arc::new(UInt32Array::new_null(files.num_rows())),
            ];
            send(RecordBatch::try_new(exec.schema(), columns.into())?)?;
        }
    }
    // A counter's name is the only text that Ballista takes back from a task.
    let report = serde_json::to_string(&(number, partition, notices.hand_over())).map_err(Error::internal)?;
    MetricBuilder::new(&exec.metrics).counter(report, partition).add(1);
    Ok(())
}
