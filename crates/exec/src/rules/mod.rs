//! The logical optimizer: DataFusion's rules until they settle, then skep's own, then those that tidy up after them.

mod distinct;
mod guards;
mod guess;
mod join_order;
mod null_keys;
mod share;
mod sides;
mod totals;

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNode;
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::{Optimizer, OptimizerContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
pub use guess::{guess, sample};
use skep_functions::java;

use crate::spill::Budget;

/// These would hide from [`share`] which calls have the same subject, so they wait until it has run.
const LAST: [&str; 2] = ["common_sub_expression_eliminate", "optimize_projections"];
/// This waits too: see [`null_keys`].
const NULL_KEYS: &str = "extract_equijoin_predicate";
/// The first is replaced by [`distinct`], and the others are for functions that skep does not use.
const UNUSED: [&str; 3] =
    ["single_distinct_aggregation_to_group_by", "extract_leaf_expressions", "push_down_leaf_projections"];

/// Starts the name of each column that these rules add. The binder's names never start so.
const NEW_COLUMN: &str = "#shared";

pub fn optimize(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut rules = Optimizer::new().rules;
    let keys = rules.iter().position(|rule| rule.name() == NULL_KEYS).unwrap_or_default();
    rules.insert(keys, Arc::new(null_keys::PlainKeys));
    null_keys::spare_computed_keys(&mut rules);
    let run = |plan, passes, wanted: &dyn Fn(&str) -> bool| {
        let rules = rules.iter().filter(|rule| wanted(rule.name())).map(Arc::clone).collect();
        Optimizer::with_rules(rules).optimize(plan, &OptimizerContext::new().with_max_passes(passes), |_, _| {})
    };
    let plan = run(plan, 3, &|name| ![LAST[0], NULL_KEYS].contains(&name) && !UNUSED.contains(&name))?;
    let mut names = (1..).map(|number| format!("{NEW_COLUMN}{number}"));
    let plan = plan.transform_up_with_subqueries(|plan| distinct::rewrite(plan, &mut names))?.data;
    let plan = plan.transform_down_with_subqueries(|plan| share::rewrite(plan, &mut names))?.data;
    let plan = run(plan, 1, &|name| LAST.contains(&name) || name == NULL_KEYS)?;
    Ok(plan.transform_up_with_subqueries(guards::rewrite)?.data)
}

/// The rules for a plan of operators. Over small input, joins keep their written order, and so their rows do. Without
/// a `budget` the plan is for a cluster, whose tasks each have their own.
pub fn physical(is_small: bool, budget: Option<&Arc<Budget>>) -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    [vec![Arc::new(Joins { reorders: !is_small, budget: budget.cloned() }) as _], PhysicalOptimizer::new().rules]
        .concat()
}

#[derive(Debug)]
struct Joins {
    reorders: bool,
    budget: Option<Arc<Budget>>,
}

impl PhysicalOptimizerRule for Joins {
    fn optimize(&self, plan: guess::Plan, options: &ConfigOptions) -> Result<guess::Plan> {
        let plan =
            if self.reorders { join_order::reorder(guess::sampled_ahead(totals::rewrite(plan)?))? } else { plan };
        let plan = sides::choose(plan)?;
        match &self.budget {
            Some(budget) => sides::bound(plan, budget, options.execution.target_partitions),
            None => crate::stages::separable(plan),
        }
    }

    fn name(&self) -> &str {
        "joins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Whether a function must get the rows one after another, in the order of the files.
pub fn is_serial(plan: &LogicalPlan) -> bool {
    let calls = |expr: &Expr| expr.exists(|expr| Ok(java::is_stateful(expr))).unwrap_or(false);
    plan.exists(|node| Ok(node.expressions().iter().any(calls))).unwrap_or(false)
}

/// Whether every row goes from a scan to the output on its own.
pub fn only_streams(plan: &LogicalPlan) -> bool {
    use LogicalPlan::*;
    let has_subquery = |node: &LogicalPlan| node.expressions().iter().any(|expr| expr.contains_scalar_subquery());
    let blocks = |node: &LogicalPlan| {
        Ok(!matches!(node, Projection(_) | Filter(_) | Unnest(_) | Limit(_) | Union(_) | TableScan(_))
            || has_subquery(node))
    };
    plan.exists(blocks).is_ok_and(|blocks| !blocks)
}
