//! The `FROM` clause: tables, views, subqueries, joins and lateral views.

use datafusion_common::{Column, NullHandling, TableReference, UnnestOptions};
use datafusion_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use skep_core::table::{Definition, Properties, Table, TableKind, VIRTUAL_COLUMNS};
use skep_core::{Error, Portion, Result, Type};
use skep_functions::java::{self, TableCall};
use skep_functions::{Body, Function, Generated, Typed, from_engine};
use skep_syntax::ast::{self, From, Name, Sample};

use crate::expr::{Scope, misused};
use crate::grouping::{DRAWN, draw};
use crate::java::Callee;
use crate::relation::{Field, Reach, Relation, extend};
use crate::{Binder, Names, table_name};

const DEEPEST_VIEW: usize = 100;

/// Gives the fields the names that an alias lists, if it lists any.
fn rename(fields: &mut [Field], names: &[Name]) -> Result<()> {
    if !names.is_empty() && names.len() != fields.len() {
        return Err(Error::semantic(format!("there are {} columns to name, not {}", fields.len(), names.len()))
            .at(names[0].span));
    }
    fields.iter_mut().zip(names).for_each(|(field, name)| field.name = name.text.clone());
    Ok(())
}

pub fn aliased(mut relation: Relation, alias: Option<&str>) -> Relation {
    for field in &mut relation.fields {
        (field.table, field.heading) = (alias.map(str::to_owned), None);
    }
    relation
}

impl Binder<'_> {
    pub(crate) fn from(&mut self, from: &From) -> Result<Relation> {
        match from {
            From::Table { name, properties, sample, alias } => {
                let relation = self.named(name, properties, sample.as_ref()).map_err(|error| error.at(name.span))?;
                let relation = aliased(relation, Some(alias.as_ref().map_or(&name.table, |alias| &alias.text)));
                sample.iter().try_fold(relation, |relation, sample| {
                    self.sample(relation, name, sample).map_err(|error| error.at(name.span))
                })
            }
            From::Subquery { query, alias, columns } => {
                let mut relation = self.query(query)?;
                rename(&mut relation.fields, columns)?;
                Ok(aliased(relation, alias.as_ref().map(|alias| &*alias.text)))
            }
            From::Shared => self.shared.clone().ok_or_else(|| Error::internal("no source is shared")),
            From::UniqueJoin(sources) => self.unique_join(sources),
            From::Join(join) => self.join(join),
            From::LateralView(view) => self.lateral_view(view),
        }
    }

    /// Binds the `FROM` of several inserts, and gives its plan. The inserts that are bound next read it through a branch.
    pub fn share(&mut self, with: &[(Name, ast::Query)], from: &From) -> Result<LogicalPlan> {
        let rows = self.under(with, |binder| binder.from(from))?;
        let Relation { plan, mut fields, mut order } = self.computed(rows)?;
        let qualifier = TableReference::bare(self.unique("source"));
        let columns =
            fields.iter_mut().map(|field| &mut field.value.expr).chain(order.keys.iter_mut().map(|it| &mut it.expr));
        columns.for_each(|expr| *expr = Expr::Column(Column::new(Some(qualifier.clone()), expr.qualified_name().1)));
        let branch = LogicalPlanBuilder::scan(qualifier, (self.nodes.branch)(plan.schema().inner().clone()), None);
        self.shared =
            Some(Relation { plan: branch.and_then(LogicalPlanBuilder::build).map_err(from_engine)?, fields, order });
        self.decorrelate(plan)
    }

    /// The definition that a query sees. A view sees no temporary table, as it outlives them.
    pub(crate) fn table(&self, name: &ast::TableRef) -> Result<Table> {
        let name = table_name(name, &self.names.database);
        match self.catalog.existing_table(&name)? {
            table if table.is_temporary && !self.views.is_empty() => (self.catalog.lasting().table(&name)?)
                .ok_or_else(|| Error::semantic(format!("a view cannot use the temporary table {name}"))),
            table => Ok(table),
        }
    }

    fn named(&mut self, name: &ast::TableRef, properties: &Properties, sample: Option<&Sample>) -> Result<Relation> {
        let portion = match sample {
            Some(Sample::Percent(percent)) => Portion::Percent(*percent),
            Some(Sample::Bytes(bytes)) => Portion::Bytes(*bytes),
            _ => Portion::All,
        };
        let relation = match name.database.is_none().then(|| self.cte(&name.table)).flatten() {
            Some(relation) => relation,
            None => {
                self.bare_tables.extend((name.database.is_none() && self.views.len() == 1).then_some(name.span));
                let mut table = self.table(name)?;
                table.properties.extend(properties.clone());
                let TableKind::View(definition) = &table.kind else { return self.scan(table, portion) };
                self.expand(&table, definition)
                    .map_err(|it| it.unplaced().within(format!("in the view {}", table.name)))
            }
        };
        match sample {
            None | Some(Sample::Rows(_)) if properties.is_empty() => relation,
            _ => Err(Error::semantic("only a table takes properties, or can be sampled by buckets or by size")),
        }
    }

    pub(crate) fn scan(&mut self, table: Table, portion: Portion) -> Result<Relation> {
        let qualifier = TableReference::bare(self.unique(&table.name.table));
        let field = |name: &str, ty: &Type| {
            Field::new(
                None,
                name,
                Typed::new(Expr::Column(Column::new(Some(qualifier.clone()), name)), ty.shown_in(&self.context.zone)),
            )
        };
        let virtuals = VIRTUAL_COLUMNS.map(|(name, ty)| Field { reach: Reach::Named, ..field(name, &ty) });
        let fields = table.columns().map(|column| field(&column.name, &column.ty)).chain(virtuals).collect();
        let plan = LogicalPlanBuilder::scan(qualifier, (self.nodes.table)(table, portion), None)
            .and_then(LogicalPlanBuilder::build);
        Ok(Relation::new(plan.map_err(from_engine)?, fields))
    }

    fn expand(&mut self, view: &Table, definition: &Definition) -> Result<Relation> {
        if self.views.contains(&view.name) || self.views.len() >= DEEPEST_VIEW {
            return Err(Error::semantic(format!("views refer to themselves, or nest more than {DEEPEST_VIEW} deep")));
        }
        let query = skep_syntax::parse_query(&definition.query)?;
        self.views.push(view.name.clone());
        let around =
            std::mem::replace(&mut self.names, Names { database: definition.database.clone(), ..Names::default() });
        let relation = self.query(&query);
        self.names = around;
        self.views.pop();
        // A `*` has gained columns if its table has. The view keeps those that it was made with.
        let mut relation = relation?;
        let (columns, found) = (view.columns().collect::<Vec<_>>(), std::mem::take(&mut relation.fields));
        for (at, column) in columns.iter().enumerate() {
            let field = if found.len() == columns.len() {
                found.get(at)
            } else {
                found.iter().find(|field| field.name == column.name)
            };
            let field = field
                .ok_or_else(|| Error::semantic(format!("its tables no longer give the column `{}`", column.name)))?;
            relation.fields.push(Field::new(None, &column.name, field.value.clone()));
        }
        Ok(relation)
    }

    /// Adds the named arrays in `lists` as columns, and makes a row of each of their elements. With `outer`, a row whose
    /// arrays are empty is kept. Drawn arguments among them are only added, and first.
    pub(crate) fn unnest(&self, input: LogicalPlan, lists: Vec<Expr>, outer: bool) -> Result<LogicalPlan> {
        let (drawn, lists): (_, Vec<_>) = lists.into_iter().partition(|it| it.qualified_name().1.starts_with(DRAWN));
        let input = extend(input, drawn)?;
        let columns: Vec<_> = lists.iter().map(|list| Column::new_unqualified(list.qualified_name().1)).collect();
        let input = match &lists[..] {
            [] => return Ok(input),
            [Expr::Alias(list)] if let Some((call, arguments)) = TableCall::of(&list.expr) => {
                (self.nodes.table_call)(extend(input, vec![arguments.clone().alias(&list.name)])?, call.clone())?
            }
            _ => extend(input, lists)?,
        };
        let null_handling = if outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let options = UnnestOptions { null_handling, recursions: Vec::new() };
        datafusion_expr::logical_plan::builder::unnest_with_options(input, columns, options).map_err(from_engine)
    }

    fn lateral_view(&mut self, view: &ast::LateralView) -> Result<Relation> {
        let (Relation { plan, mut fields, order }, mut lists, mut computed) =
            (self.from(&view.input)?, Vec::new(), Vec::new());
        for field in self.generate(&view.call, &view.columns, &mut Scope::of(&fields.clone()), &mut lists)? {
            let value = self.compute(&field.name, field.value, &mut computed);
            fields.push(Field::new(view.alias.as_ref().map(|alias| alias.text.clone()), field.name, value));
        }
        let plan = self.in_order(plan, &order, &mut lists)?;
        Ok(Relation::new(extend(self.unnest(plan, lists, view.outer)?, computed)?, fields))
    }

    /// The fields of a table function, which hold once `lists` has been passed to [`Self::unnest`].
    pub(crate) fn generate(
        &mut self,
        written: &ast::Call,
        names: &[Name],
        scope: &mut Scope,
        lists: &mut Vec<Expr>,
    ) -> Result<Vec<Field>> {
        let (name, placed) = (&written.name.text, |error: Error| error.at(written.name.span));
        let (callee, is_plain) = (self.callee(&written.name)?, !written.distinct && written.over.is_none());
        let args = self.arguments(written, scope)?;
        let generated = match callee {
            Callee::BuiltIn(function @ Function { body: Body::Table(bind), .. }) if is_plain => {
                let mut drawn = Vec::new();
                let args = draw(self, &mut drawn, args);
                lists.extend(drawn.into_iter().map(|(value, name)| value.alias(name)));
                bind(args).map_err(misused(name, function)).map_err(placed)?
            }
            Callee::Java(class) if is_plain && class.kind == java::Kind::Table => {
                let rows =
                    java::table(name, &class, args).map_err(|error| placed(error.within(format!("`{name}`"))))?;
                let row = self.compute(name, Typed::new(rows.expr, rows.ty.children()[0].clone()), lists);
                Generated { columns: java::columns(&row), are_lists: false }
            }
            _ => {
                let wanted = "expected a plain call of a table function, such as `explode`";
                return Err(placed(Error::semantic(format!("{wanted}, not of `{name}`"))));
            }
        };
        let field = |(name, value): (String, Typed)| match value.ty.children().first().filter(|_| generated.are_lists) {
            Some(element) => {
                Field::new(None, &name, self.compute(&name, Typed::new(value.expr.clone(), (*element).clone()), lists))
            }
            None => Field::new(None, name, value),
        };
        let mut fields: Vec<_> = generated.columns.into_iter().map(field).collect();
        rename(&mut fields, names).map(|()| fields)
    }
}
