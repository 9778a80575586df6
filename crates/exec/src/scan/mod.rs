//! Reading tables. While a plan is optimized, its scans hold only a table's definition. Then [`list_files`] prunes
//! partitions by the filters that reached each scan and lists their files, and [`operator`] reads those.

pub mod condition;
mod evolve;
mod listing;
mod operator;
mod partitions;
mod pieces;
mod sample;
mod split;
mod test;
mod transactional;

use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableSource};
pub use listing::{batch, keep_files, list_files, reads_only_files};
pub use operator::ScanExec;
pub use sample::Sample;
use skep_core::Portion;
use skep_core::table::{Table, VIRTUAL_COLUMNS};
use skep_functions::java;
use skep_functions::shared::Part;

/// The source of a scan. Its columns are the table's, and then the virtual ones.
pub fn source(table: Table, portion: Portion) -> Arc<dyn TableSource> {
    let fields = table.columns().map(|column| (&*column.name, column.ty.clone())).chain(VIRTUAL_COLUMNS);
    let schema = Arc::new(Schema::new(fields.map(|(name, ty)| Field::new(name, ty.arrow(), true)).collect::<Vec<_>>()));
    Arc::new(Unlisted { table, schema, portion })
}

struct Unlisted {
    table: Table,
    schema: SchemaRef,
    portion: Portion,
}

impl TableSource for Unlisted {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::common::Result<Vec<TableProviderFilterPushDown>> {
        // A JSON path or a pattern's group stays above the scan, where it can share its work with the select list.
        // So does a Java call, which the other filters may guard.
        let is_key = |name: &str| self.table.partition_keys.iter().any(|key| key.name == name);
        let stays_above = |filter: &Expr| {
            let on_keys = filter.column_refs().iter().all(|column| is_key(&column.name));
            filter
                .exists(|expr| {
                    let has_plan = matches!(
                        expr,
                        Expr::ScalarSubquery(_)
                            | Expr::Exists(_)
                            | Expr::InSubquery(_)
                            | Expr::OuterReferenceColumn(..)
                    );
                    Ok(has_plan || expr.is_volatile_node() || (!on_keys && Part::of(expr).is_some()))
                })
                .map(|stays| stays || (!on_keys && java::turn(filter).is_some()))
        };
        let verdict = |stays| match stays {
            true => TableProviderFilterPushDown::Unsupported,
            false if self.table.is_in_hbase() => TableProviderFilterPushDown::Inexact,
            false => TableProviderFilterPushDown::Exact,
        };
        filters.iter().map(|filter| stays_above(filter).map(verdict)).collect()
    }
}
