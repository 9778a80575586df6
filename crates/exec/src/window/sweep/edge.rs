//! Where a row's frame starts and ends. Each row has a *place*, an integer that never falls within a partition, and an edge
//! of a `RANGE` is found by looking for a place.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::ScalarBuffer;
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};

use super::tape::Tape;

/// The places of NULL, from which every distance leads nowhere else.
const NULLS: [i128; 2] = [i128::MIN, i128::MAX];

/// Distances are negative for `PRECEDING`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    Partition,
    Rows(isize),
    Tie,
    Exact(i128),
    Float(f64),
}

/// With the other bits of the negative ones flipped, floats are in the order of integers. It is its own inverse.
fn flipped(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

fn place_of_float(value: f64) -> i128 {
    // Adding zero turns -0.0 into 0.0.
    flipped((value + 0.0).to_bits() as i64).into()
}

/// Of a key of one of the three types that the binder measures distances in.
pub fn places(keys: &ArrayRef, order: SortOptions) -> Result<Vec<i128>> {
    let (null, sign) = (NULLS[usize::from(!order.nulls_first)], if order.descending { -1 } else { 1 });
    let of_float = |key: f64| place_of_float(if order.descending { -key } else { key });
    Ok(match keys.data_type() {
        DataType::Float64 => keys.as_primitive::<Float64Type>().iter().map(|key| key.map_or(null, of_float)).collect(),
        DataType::Int64 => {
            keys.as_primitive::<Int64Type>().iter().map(|key| key.map_or(null, |key| sign * i128::from(key))).collect()
        }
        _ => keys.as_primitive::<Decimal128Type>().iter().map(|key| key.map_or(null, |key| sign * key)).collect(),
    })
}

impl Edge {
    pub fn of(bound: &WindowFrameBound, units: WindowFrameUnits) -> Option<Self> {
        let (distance, sign): (_, i8) = match bound {
            _ if bound.is_unbounded() => return Some(Self::Partition),
            WindowFrameBound::CurrentRow if units == WindowFrameUnits::Rows => return Some(Self::Rows(0)),
            WindowFrameBound::CurrentRow => return Some(Self::Tie),
            WindowFrameBound::Preceding(distance) => (distance, -1),
            WindowFrameBound::Following(distance) => (distance, 1),
        };
        Some(match *distance {
            ScalarValue::UInt64(rows) => Self::Rows(isize::from(sign) * isize::try_from(rows?).ok()?),
            ScalarValue::Int64(distance) => Self::Exact(i128::from(sign) * i128::from(distance?)),
            ScalarValue::Decimal128(digits, ..) => Self::Exact(i128::from(sign) * digits?),
            ScalarValue::Float64(distance) => Self::Float(f64::from(sign) * distance?),
            _ => return None,
        })
    }

    /// Where it is for a row at `place`.
    fn seen_from(self, place: i128) -> i128 {
        match self {
            _ if NULLS.contains(&place) => place,
            Self::Exact(distance) => place.saturating_add(distance).clamp(NULLS[0] + 1, NULLS[1] - 1),
            Self::Float(distance) => place_of_float(f64::from_bits(flipped(place as i64) as u64) + distance),
            _ => place,
        }
    }
}

/// The places of the batch that was read last.
#[derive(Default)]
struct Places(Range<usize>, ScalarBuffer<i128>);

impl Places {
    #[inline]
    fn of(&mut self, operands: &Tape, row: usize) -> Result<i128> {
        if !self.0.contains(&row) {
            let (rows, batch) = operands.read(row)?;
            *self = Self(rows, batch.column(0).as_primitive::<Decimal128Type>().values().clone());
        }
        Ok(self.1[row - self.0.start])
    }
}

/// Gives the frames of rows in turn. Neither end ever moves back.
#[derive(Default)]
pub struct Finder {
    own: Places,
    /// For each edge, the row that it has reached.
    reached: [(usize, Places); 2],
}

impl Finder {
    pub fn frame(
        &mut self,
        edges: [Edge; 2],
        row: usize,
        partition: &Range<usize>,
        tape: &Tape,
    ) -> Result<Range<usize>> {
        for (side, (edge, (at, places))) in edges.into_iter().zip(&mut self.reached).enumerate() {
            match edge {
                Edge::Partition => *at = [partition.start, partition.end][side],
                Edge::Rows(after) => {
                    *at = (row + side).saturating_add_signed(after).clamp(partition.start, partition.end)
                }
                _ => {
                    let wanted = edge.seen_from(self.own.of(tape, row)?);
                    let is_before = |place| place < wanted || (side == 1 && place == wanted);
                    *at = partition.start.max(*at);
                    while *at < partition.end && is_before(places.of(tape, *at)?) {
                        *at += 1;
                    }
                }
            }
        }
        Ok(self.reached[0].0..self.reached[1].0)
    }
}
