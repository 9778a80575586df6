//! Which side of a join is held in memory.
//!
//! The engine's own rule takes a join to give as many rows as its smaller side has. It would hold a whole table of facts
//! that had been joined to one small dimension.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};

use super::guess::{Plan, bytes, guess, join_type};
use crate::large_join::LargeJoinExec;
use crate::spill::Budget;

/// Up to this many rows are held once for all threads. That spares exchanging the other side's rows, and lets its scan
/// test them in one step. More are built into tables in parallel.
const SHARED_ROWS: f64 = 2e6;

/// The join with its smaller side on the left, which is the one that the engine holds.
fn arranged(plan: Plan, left: f64, right: f64) -> Result<Plan> {
    let swaps = right < left && join_type(&plan).is_none_or(|kind| kind.supports_swap());
    if let Some(join) = plan.downcast_ref::<HashJoinExec>().filter(|join| !join.null_aware) {
        let is_shared = *join.partition_mode() == PartitionMode::CollectLeft || left.min(right) <= SHARED_ROWS;
        let mode = if is_shared { PartitionMode::CollectLeft } else { PartitionMode::Partitioned };
        return if swaps { join.swap_inputs(mode) } else { join.builder().with_partition_mode(mode).build_exec() };
    }
    match (plan.downcast_ref::<NestedLoopJoinExec>(), plan.downcast_ref::<CrossJoinExec>()) {
        (Some(join), _) if swaps => join.swap_inputs(),
        (_, Some(join)) if swaps => join.swap_inputs(),
        _ => Ok(plan),
    }
}

pub fn choose(plan: Plan) -> Result<Plan> {
    let arranged = plan.transform_up(|plan| match plan.children()[..] {
        [left, right] if join_type(&plan).is_some() || plan.is::<CrossJoinExec>() => {
            let (left, right) = (guess(left).rows(), guess(right).rows());
            arranged(plan, left, right).map(Transformed::yes)
        }
        _ => Ok(Transformed::no(plan)),
    });
    Ok(arranged?.data)
}

/// Sends through the disk the joins whose held side may not fit.
pub fn bound(plan: Plan, budget: &Arc<Budget>, threads: usize) -> Result<Plan> {
    let bounded = plan.transform_down(|plan| match plan.downcast_ref::<HashJoinExec>() {
        Some(join) if !join.null_aware && bytes(join.left()) > budget.room() as f64 / 2.0 => {
            Ok(Transformed::yes(Arc::new(LargeJoinExec::new(join, budget, threads)?) as _))
        }
        _ => Ok(Transformed::no(plan)),
    });
    Ok(bounded?.data)
}
