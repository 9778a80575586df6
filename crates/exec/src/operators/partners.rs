//! Prepares the held side of a join. Its batches are made compact, since a few strings can keep large buffers alive. And the
//! scans of the other side are told which keys it has, as a bitmap for each key. The engine would have them look every row
//! up in the join's own table, which is far larger than the cache.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, Int64Type, Schema};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::conjunction;
use datafusion::physical_expr::expressions::DynamicFilterPhysicalExpr;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::{ExecutionPlanProperties, PhysicalExpr};
use skep_values::wide;

use super::{Batches, OwnExec, Plan, Task, evaluate};
use crate::spill::{self, Budget};

/// A bitmap of up to this many bits has one for every number between the least and the greatest.
const ALWAYS_EXACT: u64 = 1 << 24;
/// So has one of this many for each key. Otherwise keys are hashed to a quarter as many, and some others pass.
const BITS_FOR_KEY: u64 = 64;
/// With more rows on the held side, the scans are told nothing.
const MOST_ROWS: usize = 1 << 24;

pub const HOLD: &str = "Hold";

type Expr = Arc<dyn PhysicalExpr>;

pub fn replacement(plan: &Plan, budget: &Arc<Budget>) -> Result<Option<Plan>> {
    let is_plain = |join: &&HashJoinExec| !join.null_aware && join.null_equality() == NullEquality::NullEqualsNothing;
    let Some(join) = plan.downcast_ref().filter(is_plain) else { return Ok(None) };
    let filter = plan.dynamic_expressions_produced().pop();
    let (input, (held, probed)): (_, (Vec<_>, Vec<_>)) = (Arc::clone(join.left()), join.on().iter().cloned().unzip());
    let found = Mutex::new((input.output_partitioning().partition_count(), Some(Vec::new())));
    let room = if filter.is_some() { MOST_ROWS.min(budget.room() / 64 / held.len()) } else { 0 };
    let join_keys = Arc::new(JoinKeys { held, probed, filter, found, room });
    let start = move || Ok(Box::new(Collect(Arc::clone(&join_keys), Some(Vec::new()), 0)) as _);
    let (description, properties) = (HOLD.to_owned(), Arc::clone(input.properties()));
    let sides = vec![
        Arc::new(OwnExec { description, properties, input, start: Arc::new(start) }) as _,
        Arc::clone(join.right()),
    ];
    join.builder().reset_state().with_new_children(sides)?.build_exec().map(Some)
}

/// For each batch, the numbers of each key. Nothing once there have been too many.
type Found = Option<Vec<Vec<ScalarBuffer<i64>>>>;

struct JoinKeys {
    held: Vec<Expr>,
    probed: Vec<Expr>,
    filter: Option<Expr>,
    /// How many tasks have not ended, and what the others found.
    found: Mutex<(usize, Found)>,
    /// The most rows for one task.
    room: usize,
}

struct Collect(Arc<JoinKeys>, Found, usize);

/// Equal values get equal numbers: an integer its own, and others their hash. A NULL gets any.
fn numbers(column: &ArrayRef) -> Result<ScalarBuffer<i64>> {
    if column.data_type().is_signed_integer() || *column.data_type() == DataType::Date32 {
        return Ok(arrow::compute::cast(column, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone());
    }
    let mut hashes = vec![0; column.len()];
    create_hashes([column], &RandomState::with_seed(0), &mut hashes)?;
    Ok(hashes.into_iter().map(u64::cast_signed).collect())
}

impl Task for Collect {
    fn take(&mut self, batch: RecordBatch) -> Result<Vec<RecordBatch>> {
        let Self(join, found, rows) = self;
        *rows += batch.num_rows();
        match found.as_mut().filter(|_| *rows <= join.room) {
            Some(found) => found.push(evaluate(&join.held, &batch)?.iter().map(numbers).collect::<Result<_>>()?),
            None => *found = None,
        }
        Ok(vec![spill::compact(&batch)?])
    }

    fn finish(self: Box<Self>) -> Result<Batches> {
        let (running, all) = &mut *skep_core::lock(&self.0.found);
        (*running, *all) = (*running - 1, all.take().zip(self.1).map(|(others, own)| [others, own].concat()));
        if let Some((all, filter)) = all
            .take_if(|_| *running == 0)
            .zip(self.0.filter.as_ref().and_then(|it| it.downcast_ref::<DynamicFilterPhysicalExpr>()))
        {
            let test = |(at, key): (usize, &Expr)| {
                let bitmap = Bitmap::of(&Vec::from_iter(all.iter().map(|keys| &keys[at][..])));
                Arc::new(MayMatch { key: Arc::clone(key), bitmap: Arc::new(bitmap) }) as _
            };
            filter.update(conjunction(self.0.probed.iter().enumerate().map(test)))?;
        }
        Ok(Box::new(std::iter::empty()))
    }
}

/// A number's bit is `(number - least) * factor >> shift`, or else the last one, which is clear.
struct Bitmap {
    words: Vec<u32>,
    least: i64,
    factor: u64,
    shift: u32,
}

impl Bitmap {
    fn of(batches: &[&[i64]]) -> Self {
        let (all, count) =
            (batches.iter().copied().flatten().copied(), batches.iter().map(|it| it.len() as u64).sum::<u64>());
        let (least, greatest) = all.clone().fold((i64::MAX, i64::MIN), |(a, b), it| (a.min(it), b.max(it)));
        let (bits, factor, shift) = match greatest.abs_diff(least) {
            span if span < ALWAYS_EXACT.max(count * BITS_FOR_KEY) => (span + 1, 1, 0),
            _ => {
                let bits = (count * BITS_FOR_KEY / 4).next_power_of_two().max(1 << 16);
                (bits, 0x9E37_79B9_7F4A_7C15, 64 - bits.ilog2())
            }
        };
        let mut bitmap = Self { words: vec![0; bits as usize / 32 + 1], least, factor, shift };
        all.for_each(|number| {
            let bit = bitmap.bit(number);
            bitmap.words[bit / 32] |= 1 << (bit % 32);
        });
        bitmap
    }

    fn bit(&self, number: i64) -> usize {
        let bit = number.wrapping_sub(self.least).cast_unsigned().wrapping_mul(self.factor) >> self.shift;
        (bit as usize).min(self.words.len() * 32 - 1)
    }

    fn may_have(&self, numbers: &[i64]) -> BooleanBuffer {
        let mut words = vec![0u64; numbers.len().div_ceil(64)];
        // The bits are worked out for many numbers at once, and only then looked up.
        wide::run(
            #[inline(always)]
            || {
                for (word, numbers) in words.iter_mut().zip(numbers.chunks(64)) {
                    let mut bits = [0; 64];
                    for (bit, number) in bits.iter_mut().zip(numbers) {
                        *bit = self.bit(*number);
                    }
                    *word =
                        bits.iter().rfold(0, |word, bit| 2 * word + u64::from(self.words[bit / 32] >> (bit % 32) & 1));
                }
            },
        );
        BooleanBuffer::new(words.into(), 0, numbers.len())
    }
}

struct MayMatch {
    key: Expr,
    bitmap: Arc<Bitmap>,
}

impl fmt::Display for MayMatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} may have a partner", self.key)
    }
}

impl fmt::Debug for MayMatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for MayMatch {
    fn eq(&self, other: &Self) -> bool {
        self.key.eq(&other.key) && Arc::ptr_eq(&self.bitmap, &other.bitmap)
    }
}

impl Eq for MayMatch {}

impl Hash for MayMatch {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl PhysicalExpr for MayMatch {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(false)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let numbers = numbers(&self.key.evaluate(batch)?.into_array(batch.num_rows())?)?;
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(self.bitmap.may_have(&numbers), None))))
    }

    fn children(&self) -> Vec<&Expr> {
        vec![&self.key]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Expr>) -> Result<Expr> {
        Ok(Arc::new(Self { key: children.remove(0), bitmap: Arc::clone(&self.bitmap) }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[test]
fn a_bitmap_has_its_numbers_and_few_others() {
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..200 {
        let (shift, offset) = (random.u32(..54), random.i64(..));
        let mut some = |count| Vec::from_iter((0..count).map(|_| (random.i64(..) >> shift).wrapping_add(offset)));
        let (held, others) = (some(round % 70), some(500));
        let bitmap = Bitmap::of(&[&held[..held.len() / 2], &held[held.len() / 2..]]);
        assert_eq!(bitmap.may_have(&held).count_set_bits(), held.len());
        assert!(bitmap.may_have(&others).set_indices().filter(|at| !held.contains(&others[*at])).count() < 10);
    }
}
