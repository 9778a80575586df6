//! The operator for [`Positional`] and [`Framed`] window functions. It takes the place of the engine's, after the engine
//! has arranged for the input to be distributed and sorted. Small partitions are computed many at a time, and a [`large`]
//! one in parts. Other calls go to the [`sweep`].

mod large;
mod sweep;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, SlidingAggregateWindowExpr, StandardWindowExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec, WindowUDFExpr};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PhysicalExpr, PlanProperties, WindowExpr,
};
use futures::StreamExt;
use large::Large;
use skep_functions::{Frame, Framed, Positional};

use crate::operators::evaluate;
use crate::spill::{self, Budget};

/// A partition of more bytes than this is large.
const PART: usize = 4 << 20;

type Exprs = Vec<Arc<dyn PhysicalExpr>>;

#[derive(Clone, Copy, Debug)]
enum Function {
    Positional(Positional),
    Framed(Framed, Frame),
}

#[derive(Clone, Debug)]
struct PositionalExec {
    input: Arc<dyn ExecutionPlan>,
    partition_by: Exprs,
    /// Each with its arguments, and the keys on which rows tie.
    functions: Vec<(Function, Exprs, Exprs)>,
    properties: Arc<PlanProperties>,
    budget: Arc<Budget>,
}

/// One task's way through its input.
struct Progress {
    input: SendableRecordBatchStream,
    /// What followed a large partition in its last batch.
    unread: Option<RecordBatch>,
    /// The rows of the open partition that are not in `large`, and their size.
    held: Vec<RecordBatch>,
    bytes: usize,
    large: Option<Large>,
    /// The latest batch of the open partition.
    last: Option<RecordBatch>,
}

impl Function {
    fn needs_ties(self) -> bool {
        match self {
            Self::Positional(function) => function.needs_ties(),
            Self::Framed(_, frame) => frame.needs_ties(),
        }
    }
}

fn positional(call: &dyn WindowExpr) -> Option<Positional> {
    let function = call.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr();
    Positional::of(function.as_any().downcast_ref::<WindowUDFExpr>()?.fun())
}

fn aggregate(call: &dyn WindowExpr) -> Option<&AggregateFunctionExpr> {
    let plain = call.as_any().downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr);
    plain.or(call.as_any().downcast_ref().map(SlidingAggregateWindowExpr::get_aggregate_expr))
}

fn function(call: &dyn WindowExpr) -> Option<Function> {
    let framed = match positional(call) {
        Some(Positional::End { is_last, skips_nulls }) => Framed::End { is_last, skips_nulls },
        Some(function) => return Some(Function::Positional(function)),
        None => Framed::named(aggregate(call).filter(|it| !it.is_distinct())?.fun().name())?,
    };
    Some(Function::Framed(framed, Frame::of(call.get_window_frame())?))
}

fn replacement(plan: &Arc<dyn ExecutionPlan>, budget: &Arc<Budget>) -> Option<Arc<dyn ExecutionPlan>> {
    let bounded =
        plan.downcast_ref::<BoundedWindowAggExec>().filter(|it| it.input_order_mode == InputOrderMode::Sorted);
    let calls = bounded.map(|it| it.window_expr()).or(plan.downcast_ref().map(WindowAggExec::window_expr))?;
    let functions = calls.iter().map(|call| {
        let keys = call.partition_by().iter().chain(call.order_by().iter().map(|key| &key.expr));
        Some((function(call.as_ref())?, call.expressions(), keys.cloned().collect()))
    });
    let Some(functions) = functions.collect() else {
        return Some(Arc::new(sweep::SweepExec::new(plan, calls, budget)?));
    };
    Some(Arc::new(PositionalExec {
        input: Arc::clone(plan.children()[0]),
        partition_by: calls[0].partition_by().to_vec(),
        functions,
        properties: Arc::clone(plan.properties()),
        budget: Arc::clone(budget),
    }))
}

/// The partition keys of the window operator `plan`, if `column` is a row number or a rank, and no function there looks
/// at a later row.
pub fn ranking(plan: &Arc<dyn ExecutionPlan>, column: usize) -> Option<&Exprs> {
    let window = plan.downcast_ref::<PositionalExec>().filter(|it| column >= it.input.schema().fields().len())?;
    let ranks = |(function, ..): &(Function, _, _)| {
        matches!(function, Function::Positional(Positional::RowNumber | Positional::Rank))
    };
    window.functions.iter().all(ranks).then_some(&window.partition_by)
}

pub fn use_positional(plan: Arc<dyn ExecutionPlan>, budget: &Arc<Budget>) -> Result<Arc<dyn ExecutionPlan>> {
    let replace = |plan| Ok(replacement(&plan, budget).map_or(Transformed::no(plan), Transformed::yes));
    Ok(plan.transform_up(replace)?.data)
}

/// The runs of rows with equal keys.
fn runs(keys: &Exprs, batch: &RecordBatch) -> Result<Vec<Range<usize>>> {
    Ok(if keys.is_empty() {
        std::iter::once(0..batch.num_rows()).collect()
    } else {
        arrow::compute::partition(&evaluate(keys, batch)?)?.ranges()
    })
}

/// Whether the first row of `batch` has the keys of the last row of `before`.
fn continues(keys: &Exprs, before: &RecordBatch, batch: &RecordBatch) -> Result<bool> {
    let pair = concat_batches(batch.schema_ref(), &[before.slice(before.num_rows() - 1, 1), batch.slice(0, 1)])?;
    Ok(runs(keys, &pair)?.len() == 1)
}

impl Progress {
    fn take_held(&mut self) -> Result<Option<RecordBatch>> {
        let (held, _) = (std::mem::take(&mut self.held), std::mem::take(&mut self.bytes));
        Ok(Some(concat_batches(&self.input.schema(), &held)?).filter(|rows| rows.num_rows() > 0))
    }
}

impl PositionalExec {
    /// The output for whole partitions.
    fn compute(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let (partitions, mut columns) = (runs(&self.partition_by, &batch)?, batch.columns().to_vec());
        for (function, args, keys) in &self.functions {
            let (args, ties) =
                (evaluate(args, &batch)?, if function.needs_ties() { runs(keys, &batch)? } else { vec![] });
            columns.push(match function {
                Function::Positional(function) => function.compute(&args, &partitions, &ties)?,
                Function::Framed(function, frame) => {
                    let frames = frame.rows(&partitions, &ties);
                    function.compute(&args[0], &partitions, &frames, self.schema().field(columns.len()).data_type())?
                }
            });
        }
        Ok(RecordBatch::try_new(self.schema(), columns)?)
    }

    /// Ends the open partition. Gives the output, unless that comes in parts.
    fn close(&self, state: &mut Progress) -> Result<Option<RecordBatch>> {
        state.last = None;
        match (state.take_held()?, &mut state.large) {
            (rows, Some(large)) => large.close(rows).map(|()| None),
            (rows, None) => rows.map(|rows| self.compute(rows)).transpose(),
        }
    }

    fn take(&self, batch: RecordBatch, state: &mut Progress) -> Result<Option<RecordBatch>> {
        let partitions = runs(&self.partition_by, &batch)?;
        let goes_on = state.last.as_ref().map_or(Ok(true), |last| continues(&self.partition_by, last, &batch))?;
        if !goes_on || partitions.len() > 1 {
            let end = match state.large {
                Some(_) => usize::from(goes_on) * partitions[0].end,
                None => partitions[partitions.len() - 1].start,
            };
            state.held.push(batch.slice(0, end));
            state.unread = Some(batch.slice(end, batch.num_rows() - end));
            return self.close(state);
        }
        state.bytes += spill::size(&batch);
        state.held.push(spill::compact(&batch)?);
        state.last = Some(batch);
        if state.bytes > PART.min(self.budget.room() / 16)
            && let Some(part) = state.take_held()?
        {
            state.large.get_or_insert_with(|| Large::new(self.clone())).push(part)?;
        }
        Ok(None)
    }

    async fn next(&self, state: &mut Progress) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(part) = state.large.as_mut().and_then(Large::next) {
                return part.map(Some);
            }
            state.large.take_if(|large| large.is_closed);
            let batch =
                if state.unread.is_some() { state.unread.take() } else { state.input.next().await.transpose()? };
            let output = match batch {
                Some(batch) if batch.num_rows() == 0 => None,
                Some(batch) => self.take(batch, state)?,
                None if state.last.is_none() => return Ok(None),
                None => self.close(state)?,
            };
            if output.is_some() {
                return Ok(output);
            }
        }
    }
}

impl DisplayAs for PositionalExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {:?}", self.name(), self.functions.iter().map(|(function, ..)| function).collect::<Vec<_>>())
    }
}

impl ExecutionPlan for PositionalExec {
    crate::unary::unary_methods!("PositionalExec");

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { input: children.remove(0), ..Self::clone(&self) }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = self.input.execute(partition, context)?;
        let input = Box::pin(RecordBatchStreamAdapter::new(input.schema(), input.fuse()));
        let start = Progress { input, unread: None, held: Vec::new(), bytes: 0, large: None, last: None };
        let batches = futures::stream::try_unfold((self.clone(), start), |(operator, mut state)| async move {
            Ok(operator.next(&mut state).await?.map(|batch| (batch, (operator, state))))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
