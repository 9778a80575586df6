//! From a syntax tree to a logical plan: names are resolved, and Hive's conversions are made explicit. Nothing here
//! opens a file or knows how a plan runs.
//!
//! Every computed column gets a name such as `total#7`, whose number is unique in the statement. Users' names live
//! only in [`relation::Field`], so they cannot clash inside the engine.

mod constraint;
mod decorrelate;
mod dependent;
mod expr;
mod finished;
mod from;
mod grouping;
mod insert;
mod java;
mod join;
mod layout;
mod literal;
mod macros;
mod merge;
mod partition;
mod query;
mod relation;
mod select;
mod statistics;
mod subquery;
mod transform;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use datafusion_common::DFSchemaRef;
use datafusion_common::arrow::datatypes::SchemaRef;
use datafusion_expr::{LogicalPlan, SortExpr, TableSource};
use grouping::Collected;
pub use java::{Classes, function_name};
pub use merge::Rewrite;
pub use partition::PartitionValues;
use relation::{Field, Relation};
use skep_catalog::Catalog;
use skep_core::settings::ESCAPE_CRLF;
use skep_core::table::{Column, Table, TableName};
use skep_core::transform::Transform;
use skep_core::{Portion, Result, Settings};
use skep_functions::java::TableCall;
use skep_functions::{Context, Typed, call};
use skep_syntax::ast;

/// Makes the nodes that only whoever runs a plan understands.
#[derive(Clone, Copy)]
pub struct Nodes {
    /// The source of a table's scan.
    pub table: fn(Table, Portion) -> Arc<dyn TableSource>,
    /// The source through which one of several inserts reads their common `FROM`.
    pub branch: fn(SchemaRef) -> Arc<dyn TableSource>,
    /// The input has the program's columns, and then one for each key of the order in which it must get them.
    pub transform: fn(LogicalPlan, Vec<SortExpr>, Transform, DFSchemaRef) -> LogicalPlan,
    /// Replaces the input's last column, the arguments of a Java table function, with a list of that function's rows.
    pub table_call: fn(LogicalPlan, TableCall) -> Result<LogicalPlan>,
}

/// What a session's earlier statements have added.
#[derive(Default)]
pub struct Resources {
    pub macros: BTreeMap<String, ast::Macro>,
    /// The class of each temporary function.
    pub functions: BTreeMap<String, String>,
    pub files: Vec<PathBuf>,
    pub jars: Vec<PathBuf>,
}

/// A query, ready to run.
pub struct Rows {
    pub plan: LogicalPlan,
    pub columns: Vec<Column>,
    /// What `hive.cli.print.header` prints.
    pub headings: Vec<String>,
}

pub struct Binder<'a> {
    catalog: &'a dyn Catalog,
    settings: &'a Settings,
    resources: &'a Resources,
    classes: &'a dyn Classes,
    context: Context,
    nodes: Nodes,
    names: Names,
    /// The views that are being expanded.
    views: Vec<TableName>,
    /// Where the outermost of them names a table without its database.
    bare_tables: Vec<skep_core::Span>,
    /// What [`ast::From::Shared`] stands for.
    shared: Option<Relation>,
    macro_depth: usize,
    has_subqueries: bool,
    last_id: usize,
    /// The selects and macro calls so far.
    expansions: usize,
}

/// What a name can mean, besides a column of the select at hand. A view starts afresh.
#[derive(Default)]
struct Names {
    /// Where bare table names are looked up.
    database: String,
    ctes: Vec<query::Cte>,
    /// The columns of the query around the subquery that is being bound.
    outer: Vec<Field>,
    /// Where that query's aggregates go, if the subquery stands where it may have them.
    outer_groups: Option<Collected>,
    /// The window of the call whose arguments are being bound.
    window: Option<ast::Window>,
}

impl<'a> Binder<'a> {
    pub fn new(
        catalog: &'a dyn Catalog,
        settings: &'a Settings,
        resources: &'a Resources,
        classes: &'a dyn Classes,
        context: Context,
        nodes: Nodes,
    ) -> Self {
        let names = Names { database: context.database.clone(), ..Names::default() };
        #[rustfmt::skip]
        return Self {
            catalog, settings, resources, classes, context, nodes, names,
            views: Vec::new(), bare_tables: Vec::new(), shared: None, macro_depth: 0, has_subqueries: false, last_id: 0, expansions: 0,
        };
    }

    /// A query whose rows are printed.
    pub fn printed(&mut self, query: &ast::Query) -> Result<Rows> {
        let mut relation = self.query(query)?;
        for field in relation.fields.iter_mut().filter(|it| it.value.ty.is_text() && self.settings.flag(&ESCAPE_CRLF)) {
            for (line_break, escape) in [("\n", "\\n"), ("\r", "\\r")] {
                field.value = call("replace", [field.value.clone(), Typed::text(line_break), Typed::text(escape)])?;
            }
        }
        for field in relation.fields.iter_mut().filter(|field| matches!(field.value.ty, skep_core::Type::Decimal(..))) {
            let value = relation::constant(&relation.plan, &field.value.expr).unwrap_or(&field.value.expr);
            field.value =
                self.context.printed(Typed::new(value.clone(), field.value.ty.clone()), !query.order_by.is_empty());
        }
        self.rows(relation)
    }

    /// A query whose rows are stored, which keeps an order only if it asks for one.
    pub fn stored(&mut self, query: &ast::Query) -> Result<Rows> {
        let relation = self.query(query)?.without_incidental_order();
        self.rows(relation)
    }

    /// The query of the view `name`, which must not lead back to it. Its bare table names are those of `database`.
    pub fn view(&mut self, name: &TableName, query: &ast::Query, database: &str) -> Result<Rows> {
        self.views.push(name.clone());
        self.names.database = database.to_owned();
        self.stored(query)
    }

    /// The `text` of such a view, with each table's database. Hive looks for a bare name in that of whoever reads the view.
    pub fn qualified_view(&mut self, name: &TableName, text: &str, database: &str) -> Result<String> {
        self.view(name, &skep_syntax::parse_query(text)?, database)?;
        let (starts, mut text) = (BTreeSet::from_iter(self.bare_tables.iter().map(|span| span.start)), text.to_owned());
        starts
            .into_iter()
            .rev()
            .for_each(|start| text.insert_str(start, &format!("{}.", skep_syntax::quote::name(database))));
        Ok(text)
    }

    fn rows(&mut self, relation: Relation) -> Result<Rows> {
        let Relation { plan, fields, .. } = relation.sorted();
        let values = fields.iter().map(|field| field.value.expr.clone().alias(self.unique(&field.name))).collect();
        Ok(Rows {
            plan: self.decorrelate(relation::project(plan, values)?)?,
            columns: fields.iter().map(|field| Column::new(&field.name, field.value.ty.clone())).collect(),
            headings: fields.into_iter().map(|field| field.heading.unwrap_or(field.name)).collect(),
        })
    }

    fn unique(&mut self, name: &str) -> String {
        self.last_id += 1;
        format!("{name}#{}", self.last_id)
    }
}

/// The full name of a table that a statement mentions.
pub fn table_name(table: &ast::TableRef, current_database: &str) -> TableName {
    TableName { database: table.database.as_deref().unwrap_or(current_database).to_owned(), table: table.table.clone() }
}
