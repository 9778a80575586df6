//! One `SELECT`, in the order in which it runs: `FROM`, `WHERE`, `GROUP BY`, `HAVING`, windows, table functions, the
//! select list, `DISTINCT`.

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, LogicalPlanBuilder};
use skep_core::settings::{
    ALIAS_PREFIX, GROUP_ORDER_BY_POSITION, ORDER_BY_POSITION, QUOTED_IDENTIFIERS, UNIQUE_COLUMN_NAMES,
};
use skep_core::{Error, Result, Span, Type};
use skep_functions::from_engine;
use skep_syntax::ast::{self, ExprKind, Literal, Name, SelectItem};
use skep_values::regex::Regex;

use crate::Binder;
use crate::expr::Scope;
use crate::grouping::Collected;
use crate::relation::{Field, Order, Reach, Relation, distinct, filter};
use crate::window::with_windows;

/// The column, counted from 0, that a bare number stands for.
pub fn position(expr: &ast::Expr, count: usize) -> Option<Result<usize>> {
    let ExprKind::Literal(Literal::Number(digits)) = &expr.kind else { return None };
    let at = digits.parse::<usize>().ok()?.checked_sub(1).filter(|at| *at < count);
    Some(at.ok_or_else(|| {
        Error::semantic(format!("there is no column {digits} among the {count} selected")).at(expr.span)
    }))
}

/// The column of an item that only casts it. The item takes its name, if that is free.
fn cast_column<'i>(item: &'i SelectItem, fields: &[Field]) -> Option<&'i Name> {
    let SelectItem::Expr(ast::Expr { kind: ExprKind::Cast(value, _), .. }, aliases) = item else { return None };
    let is_table = |parent: &ast::Expr| matches!(&parent.kind, ExprKind::Column(it) if Scope::of(fields).has_table(it));
    match &value.kind {
        ExprKind::Column(name) if aliases.is_empty() => Some(name),
        ExprKind::Field(parent, name) if aliases.is_empty() && is_table(parent) => Some(name),
        _ => None,
    }
}

impl Binder<'_> {
    /// `query` holds the select, and has its `ORDER BY`.
    pub(crate) fn select(&mut self, select: &ast::Select, query: &ast::Query) -> Result<Relation> {
        let Relation { mut plan, fields, mut order } = match &select.from {
            Some(from) => self.from(from)?,
            None => Relation::new(LogicalPlanBuilder::empty(true).build().map_err(from_engine)?, Vec::new()),
        };
        if let Some(condition) = &select.filter {
            let mut condition = self.condition(condition, &mut Scope::of(&fields))?;
            plan = filter(self.in_order(plan, &order, [&mut condition])?, condition)?;
        }

        if let Some((name, _)) = (1..select.windows.len())
            .map(|at| (&select.windows[at].0, &select.windows[..at]))
            .find(|(name, earlier)| earlier.iter().any(|(other, _)| other.text == name.text))
        {
            return Err(Error::semantic(format!("the window `{}` is defined twice", name.text)).at(name.span));
        }
        let input_order = if order.is_incidental { Vec::new() } else { order.keys.clone() };
        let mut collected = Collected { named_windows: select.windows.clone(), input_order, ..Collected::default() };
        self.group_keys(select, &fields, &mut collected)?;
        let (mut items, mut lists, mut casts) = (Vec::new(), Vec::new(), Vec::new());
        for item in &select.items {
            casts.extend(cast_column(item, &fields).map(|name| (items.len(), name)));
            self.item(
                item,
                &mut Scope { fields: &fields, aliases: &[], collected: Some(&mut collected) },
                &mut items,
                &mut lists,
            )?;
        }
        for (at, name) in casts {
            if !items.iter().any(|item| item.name == name.text) {
                items[at].name = name.text.clone();
            }
        }
        let is_key =
            |name: &str| fields.iter().any(|field| field.name == name && collected.keys.contains(&field.value));
        let (aliases, windows): (Vec<_>, _) =
            (items.iter().filter(|item| !is_key(&item.name)).cloned().collect(), collected.windows.len());
        let scope = &mut Scope { fields: &fields, aliases: &aliases, collected: Some(&mut collected) };
        let mut having = select.having.as_ref().map(|having| self.condition(having, scope)).transpose()?;
        let uses_window = |having: &Expr| {
            collected.windows.iter().any(|(_, name)| having.column_refs().iter().any(|it| it.name == *name))
        };
        if let Some(written) = select
            .having
            .as_ref()
            .filter(|_| collected.windows.len() > windows || having.as_ref().is_some_and(uses_window))
        {
            return Err(Error::semantic("HAVING cannot use a window").at(written.span));
        }
        let mut asked =
            self.order(query, &mut Scope { fields: &fields, aliases: &items, collected: Some(&mut collected) })?;

        if select.group_by.is_some() || !collected.aggregates.is_empty() {
            let (grouped, regrouping) = self.group(plan, &mut collected)?;
            let values = items.iter_mut().map(|item| &mut item.value.expr).chain(&mut lists).chain(&mut having);
            let mut all = values
                .chain(asked.keys.iter_mut().map(|key| &mut key.expr))
                .chain(collected.windows.iter_mut().map(|(call, _)| call));
            all.try_for_each(|expr| regrouping.apply(expr))?;
            (plan, order) = (grouped, Order::incidental(regrouping.keys.into_iter().map(|(_, key)| key)));
        }
        plan = having.into_iter().try_fold(plan, filter)?;
        let has_windows = !collected.windows.is_empty();
        for item in items.iter_mut().filter(|_| has_windows) {
            self.finish_lists(&mut item.value.expr, &mut collected.windows)?;
        }
        plan = self.in_order(with_windows(plan, collected.windows)?, &order, &mut lists)?;
        if (order.is_incidental && has_windows) || !lists.is_empty() || select.distinct {
            order = Order::default();
        }
        plan = self.unnest(plan, lists, false)?;
        plan = self.in_order(plan, &order, items.iter_mut().map(|item| &mut item.value.expr))?;
        let rows = Relation { plan, fields: items, order: if asked.keys.is_empty() { order } else { asked } };
        if select.distinct {
            self.distinct(rows, query.order_by.first().map_or(query.span, |key| key.expr.span))
        } else {
            self.computed(rows)
        }
    }

    fn distinct(&mut self, rows: Relation, span: Span) -> Result<Relation> {
        let originals: Vec<_> = rows.fields.iter().map(|field| field.value.expr.clone()).collect();
        let (mut order, Relation { plan, fields, .. }) =
            (rows.order, self.computed(Relation::new(rows.plan, rows.fields))?);
        let replace = |expr: Expr| {
            Ok(match originals.iter().position(|original| *original == expr) {
                Some(at) => Transformed::new(fields[at].value.expr.clone(), true, TreeNodeRecursion::Jump),
                None => Transformed::no(expr),
            })
        };
        for key in &mut order.keys {
            key.expr = key.expr.clone().transform_down(replace).map_err(from_engine)?.data;
            if !key.expr.column_refs().iter().all(|column| plan.schema().has_column(column)) {
                return Err(Error::semantic("with DISTINCT, ORDER BY can use only what is selected").at(span));
            }
        }
        if order.keys.is_empty() {
            order = Order::incidental(fields.iter().map(|field| field.value.clone()));
        }
        self.computed(Relation { plan: distinct(plan), fields, order })
    }

    /// The order that the query asks for. One reducer gets all the rows, so `DISTRIBUTE BY` alone only brings together
    /// those with the same keys.
    pub(crate) fn order(&mut self, query: &ast::Query, scope: &mut Scope) -> Result<Order> {
        let mut together = self.exprs(&query.distribute_by, scope)?;
        if query.order_by.is_empty() {
            together.retain(|value| value.constant().is_none());
            return Ok(Order::incidental(together));
        }
        let by_position = self.settings.flag(&ORDER_BY_POSITION) || self.settings.flag(&GROUP_ORDER_BY_POSITION);
        let mut keys = Vec::new();
        for key in &query.order_by {
            let value = match position(&key.expr, scope.aliases.len()).filter(|_| by_position) {
                Some(at) => scope.aliases[at?].value.clone(),
                None => self.expr(&key.expr, scope)?,
            };
            if value.constant().is_none() && value.ty != Type::Void {
                keys.push(value.expr.sort(key.ascending, key.nulls_first));
            }
        }
        Ok(Order { keys, is_incidental: false })
    }

    /// The fields of `*` or `table.*`.
    pub(crate) fn star(&mut self, table: Option<&Name>, span: Span, scope: &mut Scope) -> Result<Vec<Field>> {
        let is_meant = |field: &&Field| match table {
            Some(table) => field.table.as_ref() == Some(&table.text) && field.reach != Reach::Named,
            None => field.reach == Reach::Any,
        };
        let fields: Vec<_> = scope.fields.iter().filter(is_meant).cloned().collect();
        if let Some(collected) = &mut scope.collected {
            collected.mentions.extend(fields.iter().map(|field| (field.clone(), span)));
        }
        match table {
            _ if !fields.is_empty() => Ok(fields),
            Some(table) => Err(Error::semantic(format!("no table `{}` in FROM", table.text)).at(table.span)),
            None => Err(Error::semantic("`*` needs a FROM").at(span)),
        }
    }

    /// Adds an item's fields to `items`. Those of a table function come from the arrays that it adds to `lists`.
    fn item(
        &mut self,
        item: &SelectItem,
        scope: &mut Scope,
        items: &mut Vec<Field>,
        lists: &mut Vec<Expr>,
    ) -> Result<()> {
        let (expr, aliases) = match item {
            SelectItem::Expr(expr, aliases) => (expr, aliases),
            SelectItem::Star(table, span) => {
                let is_qualified = self.settings.flag(&UNIQUE_COLUMN_NAMES);
                let output = |field: Field| Field {
                    heading: is_qualified.then(|| field.qualified_name()),
                    ..Field::new(None, field.name, field.value)
                };
                items.extend(self.star(table.as_ref(), *span, scope)?.into_iter().map(output));
                return Ok(());
            }
        };
        let (table, own_name) = match &expr.kind {
            ExprKind::Column(name) => (None, Some(name)),
            ExprKind::Field(parent, name) => {
                (if let ExprKind::Column(table) = &parent.kind { Some(table) } else { None }, Some(name))
            }
            ExprKind::Call(call) if self.callee(&call.name).is_ok_and(|callee| callee.gives_rows()) => {
                if !lists.is_empty() {
                    return Err(Error::semantic("a select list takes only one table function")
                        .with_hint("use LATERAL VIEW")
                        .at(expr.span));
                }
                items.extend(self.generate(call, aliases, scope, lists)?);
                return Ok(());
            }
            _ => (None, None),
        };
        let is_pattern = |name: &&Name| name.text.contains(|c: char| !c.is_alphanumeric() && c != '_');
        if let Some(pattern) =
            own_name.filter(is_pattern).filter(|_| self.settings.text(&QUOTED_IDENTIFIERS).eq_ignore_ascii_case("none"))
        {
            return self.matching(table, pattern, scope, items);
        }
        let value = self.expr(expr, scope)?;
        let mut field = match (&aliases[..], own_name) {
            ([alias], _) | ([], Some(alias)) => Field::new(None, &alias.text, value),
            ([], None) => Field::new(None, format!("{}{}", self.settings.text(&ALIAS_PREFIX), items.len()), value),
            ([_, second, ..], _) => {
                return Err(Error::semantic("only a table function takes several aliases").at(second.span));
            }
        };
        if let Some(table) = table
            .filter(|table| aliases.is_empty() && scope.has_table(table) && self.settings.flag(&UNIQUE_COLUMN_NAMES))
        {
            field.heading = Some(format!("{}.{}", table.text, field.name));
        }
        items.push(field);
        Ok(())
    }

    /// Adds the columns whose whole name matches a regular expression.
    fn matching(
        &mut self,
        table: Option<&Name>,
        pattern: &Name,
        scope: &mut Scope,
        items: &mut Vec<Field>,
    ) -> Result<()> {
        let failed = |cause: String| Error::semantic(cause).at(pattern.span);
        let (mut regex, before) = (Regex::new(&format!("^(?:{})$", pattern.text)).map_err(failed)?, items.len());
        for field in self.star(table, pattern.span, scope)? {
            items
                .extend(regex.find(&field.name, 0).map_err(failed)?.map(|_| Field::new(None, field.name, field.value)));
        }
        if items.len() > before { Ok(()) } else { Err(failed(format!("no column matches `{}`", pattern.text))) }
    }
}
