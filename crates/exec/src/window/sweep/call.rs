//! One call's results, row after row. A result is computed once for all the rows that share its frame.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::SchemaRef;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_plan::WindowExpr;
use skep_functions::{Framed, Positional};

use super::edge::{Edge, Finder};
use super::tape::{Cursor, Tape};
use super::{Exprs, Stretch, distinct};
use crate::spill::{Budget, Share};
use crate::window::{aggregate, positional};

/// A batch ends early once a call's results take this many bytes, as lists soon do.
const MOST_RESULTS: usize = 4 << 20;

#[derive(Clone, Debug)]
pub struct Call {
    function: Function,
    edges: [Edge; 2],
    pub args: Exprs,
    /// Where its arguments are among the operands.
    operands: Range<usize>,
}

#[derive(Clone, Debug)]
enum Function {
    Aggregate(Arc<AggregateFunctionExpr>),
    /// An aggregate without its `DISTINCT`, of the rows that [`distinct`] picks.
    OfFirsts(Arc<AggregateFunctionExpr>),
    End {
        is_last: bool,
        skips_nulls: bool,
    },
}

impl Call {
    /// `operands` counts those of the calls so far.
    pub fn of(call: &dyn WindowExpr, input: &SchemaRef, operands: &mut usize) -> Option<Self> {
        let (frame, args) = (call.get_window_frame(), call.expressions());
        let edges = [Edge::of(&frame.start_bound, frame.units)?, Edge::of(&frame.end_bound, frame.units)?];
        let has_keys = || args[0].data_type(input).is_ok_and(|ty| skep_keys::can_hold(&ty));
        let function = match (positional(call), aggregate(call)) {
            (Some(Positional::End { is_last, skips_nulls }), _) => Function::End { is_last, skips_nulls },
            (_, Some(it))
                if it.is_distinct()
                    && edges[0] == Edge::Partition
                    && Framed::named(it.fun().name()).is_some()
                    && has_keys() =>
            {
                let plain = AggregateExprBuilder::new(Arc::new(it.fun().clone()), args.clone());
                Function::OfFirsts(plain.schema(Arc::clone(input)).alias(it.name()).build().ok()?.into())
            }
            (_, aggregate) => Function::Aggregate(Arc::new(aggregate?.clone())),
        };
        *operands += args.len();
        Some(Self { function, edges, operands: *operands - args.len()..*operands, args })
    }

    pub fn has_distance(&self) -> bool {
        self.edges.iter().any(|edge| matches!(edge, Edge::Exact(_) | Edge::Float(_)))
    }

    pub fn name(&self) -> &str {
        match &self.function {
            Function::Aggregate(aggregate) | Function::OfFirsts(aggregate) => aggregate.fun().name(),
            Function::End { is_last: true, .. } => "last_value",
            Function::End { is_last: false, .. } => "first_value",
        }
    }
}

pub struct Sweep {
    call: Call,
    finder: Finder,
    /// The next row, and which partition the last one was in.
    row: usize,
    partition: usize,
    /// The last row's frame.
    frame: Range<usize>,
    head: Cursor,
    tail: Cursor,
    accumulator: Option<Box<dyn Accumulator>>,
    firsts: Option<BooleanBuffer>,
    /// For an end of the frame: the row that was picked last, and how many rows have been looked at.
    picked: Option<usize>,
    seen: usize,
    /// Each with its size, and the number of rows that have yet to get it. The last stays, for the rows to come.
    results: VecDeque<(ScalarValue, usize, usize)>,
    /// The rows that have yet to get theirs, and the bytes of those.
    ready: usize,
    ready_bytes: usize,
    share: Share,
}

impl Sweep {
    pub fn new(call: &Call, stretch: &Stretch, budget: &Arc<Budget>) -> Result<Self> {
        let needs_firsts = matches!(call.function, Function::OfFirsts(_));
        Ok(Self {
            call: call.clone(),
            finder: Finder::default(),
            row: 0,
            partition: 0,
            frame: 0..0,
            head: Cursor::default(),
            tail: Cursor::default(),
            accumulator: None,
            firsts: needs_firsts.then(|| distinct::firsts(stretch, call.operands.start, budget)).transpose()?,
            picked: None,
            seen: 0,
            results: VecDeque::new(),
            ready: 0,
            ready_bytes: 0,
            share: budget.share(),
        })
    }

    /// Computes the results of up to `most` rows, and at least one. Says how many.
    pub fn prepare(&mut self, Stretch { operands, ends, .. }: &Stretch, most: usize) -> Result<usize> {
        while self.ready < most && self.ready_bytes < MOST_RESULTS {
            self.partition += usize::from(ends[self.partition] == self.row);
            let partition = self.partition.checked_sub(1).map_or(0, |before| ends[before])..ends[self.partition];
            let frame = self.finder.frame(self.call.edges, self.row, &partition, operands)?;
            if frame != self.frame || self.results.is_empty() {
                let result = match &self.call.function {
                    Function::Aggregate(it) | Function::OfFirsts(it) => {
                        self.slide(&Arc::clone(it), &frame, operands)?
                    }
                    &Function::End { is_last, skips_nulls } => self.end(is_last, skips_nulls, &frame, operands)?,
                };
                let size = result.size();
                self.results.push_back((result, size, 0));
                self.frame = frame;
            }
            if let Some((_, size, rows)) = self.results.back_mut() {
                (*rows, self.ready_bytes) = (*rows + 1, self.ready_bytes + *size);
            }
            (self.row, self.ready) = (self.row + 1, self.ready + 1);
        }
        self.share.set(self.accumulator.as_ref().map_or(0, |accumulator| accumulator.size()));
        Ok(self.ready.min(most))
    }

    /// The next results, which are ready.
    pub fn take(&mut self, count: usize) -> Result<ArrayRef> {
        let (mut values, mut picks) = (Vec::new(), Vec::with_capacity(count));
        while picks.len() < count
            && let Some((value, size, rows)) = self.results.front_mut()
        {
            let taken = (*rows).min(count - picks.len());
            (*rows, self.ready_bytes) = (*rows - taken, self.ready_bytes - taken * *size);
            picks.resize(picks.len() + taken, values.len() as u32);
            values.push(value.clone());
            if *rows == 0 && self.results.len() > 1 {
                self.results.pop_front();
            }
        }
        self.ready -= count;
        Ok(arrow::compute::take(&ScalarValue::iter_to_array(values)?, &UInt32Array::from(picks), None)?)
    }

    fn slide(&mut self, aggregate: &AggregateFunctionExpr, frame: &Range<usize>, tape: &Tape) -> Result<ScalarValue> {
        let (before, moves) = (self.frame.clone(), self.call.edges[0] != Edge::Partition);
        let follows = |it: &dyn Accumulator| {
            frame.start == before.start || (moves && frame.start < before.end && it.supports_retract_batch())
        };
        let (mut accumulator, held) = match self.accumulator.take().filter(|it| follows(it.as_ref())) {
            Some(accumulator) => (accumulator, before),
            // One that can take no rows out starts again for each frame.
            None => match moves.then(|| aggregate.create_sliding_accumulator()).and_then(Result::ok) {
                Some(sliding) => (sliding, frame.start..frame.start),
                None => (aggregate.create_accumulator()?, frame.start..frame.start),
            },
        };
        let mut added = held.end..frame.end;
        while !added.is_empty() {
            accumulator.update_batch(&arguments(&self.call, &self.firsts, &mut self.head, tape, &mut added)?)?;
            // Measuring is not free, so it is left to `prepare` unless the frame has leapt.
            if !added.is_empty() {
                self.share.set(accumulator.size());
            }
            if self.share.held() > self.share.budget.limit {
                return Err(self.share.budget.exceeded(&format!("what `{}` keeps of one frame", self.call.name())));
            }
        }
        let mut removed = held.start..frame.start;
        while !removed.is_empty() {
            accumulator.retract_batch(&arguments(&self.call, &None, &mut self.tail, tape, &mut removed)?)?;
        }
        self.accumulator.insert(accumulator).evaluate()
    }

    fn end(&mut self, is_last: bool, skips_nulls: bool, frame: &Range<usize>, tape: &Tape) -> Result<ScalarValue> {
        let operand = self.call.operands.start;
        self.picked.take_if(|row| *row < frame.start);
        self.seen = self.seen.max(frame.start);
        while self.seen < frame.end && (is_last || self.picked.is_none()) {
            let (batch, at) = self.head.seek(tape, self.seen)?;
            if !skips_nulls || batch.column(operand).is_valid(at) {
                self.picked = Some(self.seen);
            }
            self.seen += 1;
        }
        let (batch, at) = self.tail.seek(tape, self.picked.unwrap_or(self.row))?;
        match self.picked {
            Some(_) => ScalarValue::try_from_array(batch.column(operand), at).map(ScalarValue::compacted),
            None => ScalarValue::try_new_null(batch.column(operand).data_type()),
        }
    }
}

/// Those of as many of the first `rows` as are in one batch, which it takes off the range.
fn arguments(
    call: &Call,
    firsts: &Option<BooleanBuffer>,
    cursor: &mut Cursor,
    tape: &Tape,
    rows: &mut Range<usize>,
) -> Result<Vec<ArrayRef>> {
    let (start, (batch, at)) = (rows.start, cursor.seek(tape, rows.start)?);
    let count = rows.len().min(batch.num_rows() - at);
    rows.start += count;
    let argument = |column: &ArrayRef| match firsts {
        Some(firsts) => {
            let wanted = BooleanArray::new(firsts.slice(start, count), None);
            Ok(arrow::compute::filter(&column.slice(at, count), &wanted)?)
        }
        None => Ok(column.slice(at, count)),
    };
    batch.columns()[call.operands.clone()].iter().map(argument).collect()
}
