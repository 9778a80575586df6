//! Where a plan is cut.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, Result, ScalarValue, internal_err};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning, replace_children_if_necessary};

use super::leaf::{self, LeafExec};
use super::{Plan, Stage, Stages};
use crate::in_order::{InOrderExec, in_turn};
use crate::operators;

/// Tells the expressions that use a subquery its value.
pub type Answer = dyn Fn(ScalarValue) -> Result<()> + Send + Sync;

/// Operators whose rows depend on nothing but their input's, if no expression of theirs is volatile.
const FAITHFUL: [&str; 8] = [
    "ScanExec",
    "ProjectionExec",
    "FilterExec",
    "UnnestExec",
    "UnionExec",
    "CooperativeExec",
    "AggregateExec",
    "OwnExec",
];

fn partitions(plan: &Plan) -> usize {
    plan.output_partitioning().partition_count()
}

/// Whether a join that holds its left side once must see all of the right before it knows the fate of a held row.
fn needs_all_of_right(plan: &Plan) -> bool {
    let shared =
        plan.downcast_ref::<HashJoinExec>().filter(|join| *join.partition_mode() == PartitionMode::CollectLeft);
    let kind = shared.map(HashJoinExec::join_type).or(plan.downcast_ref().map(NestedLoopJoinExec::join_type));
    matches!(kind, Some(JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark | JoinType::Full))
}

/// Divides such joins by their keys or, where that cannot be done, gives them one task. Rows are distributed afterwards.
pub fn separable(plan: Plan) -> Result<Plan> {
    let rewrite = |plan: Plan| match plan.downcast_ref::<HashJoinExec>() {
        _ if !needs_all_of_right(&plan) => Ok(Transformed::no(plan)),
        Some(join) if !join.null_aware => {
            join.builder().with_partition_mode(PartitionMode::Partitioned).build_exec().map(Transformed::yes)
        }
        _ => {
            let sides = vec![Arc::clone(plan.children()[0]), in_turn(Arc::clone(plan.children()[1]), None)];
            replace_children_if_necessary(plan, sides).map(Transformed::yes)
        }
    };
    Ok(plan.transform_up(rewrite)?.data)
}

fn is_repeatable(plan: &Plan) -> Result<bool> {
    let may_differ = |operator: &Plan| {
        let mut is_random = false;
        operator.apply_expressions(&mut |expr| {
            is_random |= is_volatile(expr);
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(is_random || operator.fetch().is_some() || !FAITHFUL.contains(&operator.name()))
    };
    plan.exists(may_differ).map(|differs| !differs)
}

impl Stages {
    /// Makes `plan` a stage, after those that it needs, and gives its number.
    pub(super) fn add(&mut self, plan: Plan, spread: Option<&Partitioning>) -> Result<usize> {
        let plan = self.cut(plan)?;
        self.push(plan, spread)
    }

    fn push(&mut self, plan: Plan, spread: Option<&Partitioning>) -> Result<usize> {
        let (keys, spreads_over) = match spread {
            None => (Vec::new(), None),
            Some(Partitioning::Hash(keys, count)) => (keys.clone(), Some(*count)),
            Some(other) => return internal_err!("a cluster cannot divide rows by {other}"),
        };
        let is_repeatable = is_repeatable(&plan)? && !keys.iter().any(is_volatile);
        self.all.push(Stage { inputs: leaf::stages_in(&plan), plan, keys, spreads_over, is_repeatable });
        Ok(self.all.len() - 1)
    }

    /// What stands for a plan that has been cut, once it is a stage whose rows stay in their partitions.
    fn detach(&mut self, plan: Plan) -> Result<Plan> {
        let properties = Arc::clone(plan.properties());
        Ok(LeafExec::received(self.push(plan, None)?, properties))
    }

    /// The part of `plan` that one task can run, with leaves for the stages below it.
    fn cut(&mut self, plan: Plan) -> Result<Plan> {
        if let Some(node) = plan.downcast_ref::<ScalarSubqueryExec>() {
            for link in node.subqueries() {
                let (stage, results, index) =
                    (self.add(Arc::clone(&link.plan), None)?, node.results().clone(), link.index);
                self.subqueries.push(stage);
                self.answers.push(Box::new(move |value| results.set(index, value)));
            }
            return self.cut(Arc::clone(node.input()));
        } else if let Some(exchange) = plan.downcast_ref::<RepartitionExec>() {
            let stage = self.add(Arc::clone(exchange.input()), Some(exchange.partitioning()))?;
            let rows = LeafExec::received(stage, leaf::unordered(&plan));
            let sort =
                |order: &_| SortExec::new(Clone::clone(order), Arc::clone(&rows)).with_preserve_partitioning(true);
            return Ok(plan.output_ordering().map_or(Arc::clone(&rows), |order| Arc::new(sort(order))));
        }
        let children = plan.children().into_iter().map(|child| self.cut(Arc::clone(child)));
        let mut children = children.collect::<Result<Vec<_>>>()?;
        let is_merge = plan.is::<CoalescePartitionsExec>() || plan.is::<InOrderExec>();
        if (is_merge || plan.is::<SortPreservingMergeExec>()) && partitions(&children[0]) > 1 {
            let input = children.remove(0);
            let input = self
                .detach(plan.fetch().map_or(Arc::clone(&input), |rows| Arc::new(LocalLimitExec::new(input, rows))))?;
            return if is_merge {
                Ok(in_turn(input, plan.fetch()))
            } else {
                replace_children_if_necessary(plan, vec![input])
            };
        } else if needs_all_of_right(&plan) && partitions(&plan) > 1 {
            return internal_err!("a {} cannot be divided among tasks", plan.name());
        }
        for child in &mut children {
            let takes_share = leaf::stages_in(child).iter().any(|stage| self.all[*stage].spreads_over.is_some());
            if plan.is::<UnionExec>() {
                // A union numbers its partitions anew, and a task's share goes by its number.
                *child = if takes_share { self.detach(Arc::clone(child))? } else { Arc::clone(child) };
            } else if partitions(child) == 1 && partitions(&plan) > 1 {
                *child = self.shared(Arc::clone(child))?;
            }
        }
        match plan.downcast_ref::<HashJoinExec>() {
            // The engine's filter for the other side's scans waits to hear from every partition.
            Some(join) => join.builder().reset_state().with_new_children(children)?.build_exec(),
            None => replace_children_if_necessary(plan, children),
        }
    }

    /// A side of a join that every task takes whole. It is computed once, so that all see the same rows.
    fn shared(&mut self, side: Plan) -> Result<Plan> {
        if operators::is_hold(&side) {
            let input = self.shared(Arc::clone(side.children()[0]))?;
            return replace_children_if_necessary(side, vec![input]);
        }
        let is_computed = side.is::<InOrderExec>() && side.children()[0].is::<LeafExec>();
        if is_computed { Ok(side) } else { self.detach(side) }
    }
}
