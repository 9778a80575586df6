//! NULLs in the keys of joins.
//!
//! A join has one answer for all its keys to whether NULL matches NULL. Once the engine has made keys of `<=>`, it goes
//! on to add keys of `=`, which then match NULLs too. So keys are made of `<=>` only after all other rules.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::{Expr, Join, LogicalPlan, lit};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::filter_null_join_keys::FilterNullJoinKeys;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// Like the engine's rule, for `=` alone.
#[derive(Debug)]
pub struct PlainKeys;

impl OptimizerRule for PlainKeys {
    fn name(&self) -> &str {
        "extract_plain_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        ExtractEquijoinPredicate.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if !matches!(plan, LogicalPlan::Join(_)) {
            return Ok(Transformed::no(plan));
        }
        let keyed = ExtractEquijoinPredicate.rewrite(plan.clone(), config)?;
        let matches_nulls =
            matches!(&keyed.data, LogicalPlan::Join(it) if it.null_equality == NullEquality::NullEqualsNull);
        Ok(if matches_nulls { Transformed::no(plan) } else { keyed })
    }
}

/// The engine drops the rows with NULL keys before a join. It would compute a key that is no plain column twice.
pub fn spare_computed_keys(rules: &mut [Arc<dyn OptimizerRule + Send + Sync>]) {
    rules
        .iter_mut()
        .filter(|rule| rule.name() == FilterNullJoinKeys::default().name())
        .for_each(|rule| *rule = Arc::new(NullColumns));
}

#[derive(Debug)]
struct NullColumns;

impl OptimizerRule for NullColumns {
    fn name(&self) -> &str {
        "filter_null_join_columns"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        FilterNullJoinKeys::default().apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Join(join) = plan else { return Ok(Transformed::no(plan)) };
        let shown = |key: &Expr| if key.try_as_col().is_some() { key.clone() } else { lit(true) };
        let (columns, on) = (join.on.iter().map(|(left, right)| (shown(left), shown(right))).collect(), join.on);
        let filtered =
            FilterNullJoinKeys::default().rewrite(LogicalPlan::Join(Join { on: columns, ..join }), config)?;
        Ok(filtered.update_data(|plan| match plan {
            LogicalPlan::Join(join) => LogicalPlan::Join(Join { on, ..join }),
            other => other,
        }))
    }
}
