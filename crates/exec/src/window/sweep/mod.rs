//! The operator for the windows that are left: a `RANGE` with a distance, `DISTINCT`, and any aggregate. Rows wait on a
//! [`tape`] until their partition has ended. Then each [`call`]'s frame sweeps over them: rows are added to an accumulator
//! at its head and taken out at its tail, so only the accumulator has to fit in memory.

mod call;
mod distinct;
mod edge;
mod tape;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, RecordBatch};
use call::{Call, Sweep};
use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, WindowExpr};
use futures::StreamExt;
use tape::{Cursor, Tape};

use super::{Exprs, continues, runs};
use crate::operators::evaluate;
use crate::spill::Budget;

#[derive(Clone, Debug)]
pub struct SweepExec {
    input: Arc<dyn ExecutionPlan>,
    partition_by: Exprs,
    /// The keys on which rows tie.
    keys: Exprs,
    /// The key on which distances are measured, if a frame has one.
    measured: Option<PhysicalSortExpr>,
    calls: Vec<Call>,
    properties: Arc<PlanProperties>,
    budget: Arc<Budget>,
}

/// Some partitions, of which only the first can be large.
struct Stretch {
    rows: Tape,
    /// Each row's place on the scale of the [`edge`]s, and then the arguments of all the calls.
    operands: Tape,
    /// Where each partition ends, once it has.
    ends: Vec<usize>,
}

/// A stretch whose rows are being given out.
struct Closed {
    stretch: Stretch,
    given: usize,
    cursor: Cursor,
    sweeps: Vec<Sweep>,
}

/// One task's way through its input.
struct Progress {
    input: SendableRecordBatchStream,
    open: Stretch,
    closed: Option<Closed>,
    last: Option<RecordBatch>,
    ties: i128,
}

impl Stretch {
    fn new(budget: &Arc<Budget>) -> Self {
        Self { rows: Tape::new(budget), operands: Tape::new(budget), ends: Vec::new() }
    }

    fn push(&mut self, [rows, operands]: [&RecordBatch; 2], wanted: Range<usize>) -> Result<()> {
        self.rows.push(&rows.slice(wanted.start, wanted.len()))?;
        self.operands.push(&operands.slice(wanted.start, wanted.len()))
    }
}

impl SweepExec {
    /// In place of the engine's operator `plan`, whose `calls` share their partitions and their order.
    pub fn new(plan: &Arc<dyn ExecutionPlan>, calls: &[Arc<dyn WindowExpr>], budget: &Arc<Budget>) -> Option<Self> {
        let (input, partition_by, order) = (plan.children()[0], calls[0].partition_by(), calls[0].order_by());
        let mut operands = 1;
        let calls = calls.iter().map(|call| Call::of(call.as_ref(), &input.schema(), &mut operands));
        let calls: Vec<_> = calls.collect::<Option<_>>()?;
        Some(Self {
            input: Arc::clone(input),
            partition_by: partition_by.to_vec(),
            keys: partition_by.iter().chain(order.iter().map(|key| &key.expr)).cloned().collect(),
            measured: order.first().filter(|_| calls.iter().any(Call::has_distance)).cloned(),
            calls,
            properties: Arc::clone(plan.properties()),
            budget: Arc::clone(budget),
        })
    }

    /// Without a distance to measure, a row's place is the number of its tie.
    fn places(&self, batch: &RecordBatch, state: &mut Progress) -> Result<Vec<i128>> {
        if let Some(key) = &self.measured {
            return edge::places(&evaluate([&key.expr], batch)?[0], key.options);
        }
        state.ties -= i128::from(state.last.as_ref().map_or(Ok(false), |last| continues(&self.keys, last, batch))?);
        let mut places = Vec::with_capacity(batch.num_rows());
        for tie in runs(&self.keys, batch)? {
            state.ties += 1;
            places.resize(tie.end, state.ties);
        }
        Ok(places)
    }

    fn take(&self, batch: RecordBatch, state: &mut Progress) -> Result<()> {
        let places: ArrayRef = Arc::new(Decimal128Array::from(self.places(&batch, state)?));
        let columns = [places].into_iter().chain(evaluate(self.calls.iter().flat_map(|call| &call.args), &batch)?);
        let operands = RecordBatch::try_from_iter_with_nullable(columns.map(|column| ("operand", column, true)))?;
        let goes_on = state.last.as_ref().map_or(Ok(true), |last| continues(&self.partition_by, last, &batch))?;
        let partitions = runs(&self.partition_by, &batch)?;
        let starts = &partitions[usize::from(goes_on)..];
        let cut = starts.last().map_or(0, |last| last.start);
        if !starts.is_empty() {
            state.open.ends = starts.iter().map(|rows| state.open.rows.len() + rows.start).collect();
            state.open.push([&batch, &operands], 0..cut)?;
            self.close(state)?;
        }
        state.open.push([&batch, &operands], cut..batch.num_rows())?;
        state.last = Some(batch);
        Ok(())
    }

    fn close(&self, state: &mut Progress) -> Result<()> {
        let stretch = std::mem::replace(&mut state.open, Stretch::new(&self.budget));
        let sweeps = self.calls.iter().map(|call| Sweep::new(call, &stretch, &self.budget)).collect::<Result<_>>()?;
        state.closed = Some(Closed { stretch, given: 0, cursor: Cursor::default(), sweeps });
        Ok(())
    }

    fn give(&self, Closed { stretch, given, cursor, sweeps }: &mut Closed) -> Result<RecordBatch> {
        let (rows, at) = cursor.seek(&stretch.rows, *given)?;
        let ready = |most, sweep: &mut Sweep| sweep.prepare(stretch, most);
        let count = sweeps.iter_mut().try_fold(rows.num_rows() - at, ready)?;
        *given += count;
        let own = rows.columns().iter().map(|column| Ok(column.slice(at, count)));
        let columns = own.chain(sweeps.iter_mut().map(|sweep| sweep.take(count))).collect::<Result<_>>()?;
        Ok(RecordBatch::try_new(self.schema(), columns)?)
    }

    async fn next(&self, state: &mut Progress) -> Result<Option<RecordBatch>> {
        loop {
            state.closed.take_if(|closed| closed.given == closed.stretch.rows.len());
            if let Some(closed) = &mut state.closed {
                return self.give(closed).map(Some);
            }
            match state.input.next().await.transpose()? {
                Some(batch) if batch.num_rows() == 0 => {}
                Some(batch) => self.take(batch, state)?,
                None if state.open.rows.len() == 0 => return Ok(None),
                None => {
                    state.open.ends = vec![state.open.rows.len()];
                    self.close(state)?;
                }
            }
        }
    }
}

impl DisplayAs for SweepExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: [{}]", self.name(), Vec::from_iter(self.calls.iter().map(Call::name)).join(", "))
    }
}

impl ExecutionPlan for SweepExec {
    crate::unary::unary_methods!("SweepExec");

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { input: children.remove(0), ..Self::clone(&self) }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = self.input.execute(partition, context)?;
        let input = Box::pin(RecordBatchStreamAdapter::new(input.schema(), input.fuse()));
        let start = Progress { input, open: Stretch::new(&self.budget), closed: None, last: None, ties: 0 };
        let batches = futures::stream::try_unfold((self.clone(), start), |(operator, mut state)| async move {
            Ok(operator.next(&mut state).await?.map(|batch| (batch, (operator, state))))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
