//! Expressions: names and calls.

use datafusion_expr::{Case, Expr};
use skep_core::{Error, ErrorKind, Result, Span, Type};
use skep_functions::{Body, Function, Typed, call, case, cast, coerce, is_repeatable, once};
use skep_syntax::ast::{self, ExprKind, Name};

use crate::grouping::{Bind, Collected};
use crate::java::Callee;
use crate::relation::{Field, Reach};
use crate::{Binder, literal};

/// What an expression can see.
pub struct Scope<'s> {
    pub fields: &'s [Field],
    /// The select list, for `HAVING` and `ORDER BY`. Outside aggregates it is searched first.
    pub aliases: &'s [Field],
    /// Where aggregates and windows go, in the clauses that allow them.
    pub collected: Option<&'s mut Collected>,
}

impl<'s> Scope<'s> {
    pub fn of(fields: &'s [Field]) -> Self {
        Self { fields, aliases: &[], collected: None }
    }

    pub fn has_table(&self, name: &Name) -> bool {
        self.fields.iter().any(|field| field.table.as_ref() == Some(&name.text))
    }
}

/// The one field that a reference means, if any.
pub fn find<'f>(fields: &'f [Field], table: Option<&str>, name: &Name) -> Result<Option<&'f Field>> {
    let is_meant = |field: &&Field| {
        field.name == name.text
            && if table.is_some() { field.table.as_deref() == table } else { field.reach != Reach::Qualified }
    };
    let mut found = fields.iter().filter(is_meant);
    let first = found.next();
    match first.and_then(|first| found.find(|other| other.value != first.value).map(|other| (first, other))) {
        None => Ok(first),
        Some((first, other)) => {
            let error = Error::semantic(format!("the column `{}` is ambiguous", name.text)).at(name.span);
            let (first, other) = (first.qualified_name(), other.qualified_name());
            Err(if first == other { error } else { error.with_hint(format!("write `{first}` or `{other}`")) })
        }
    }
}

pub fn unknown_column(fields: &[Field], table: Option<&str>, name: &Name) -> Error {
    let candidates = || fields.iter().filter(|field| table.is_none() || field.table.as_deref() == table);
    let mut tables: Vec<_> = candidates().filter_map(|field| field.table.as_deref()).collect();
    tables.dedup();
    let place = if tables.is_empty() { String::new() } else { format!(" in {}", tables.join(" or ")) };
    Error::semantic(format!("no column `{}`{place}", name.text))
        .suggest(&name.text, candidates().map(|field| &field.name))
        .at(name.span)
}

impl Binder<'_> {
    pub(crate) fn expr(&mut self, expr: &ast::Expr, scope: &mut Scope) -> Result<Typed> {
        self.expr_kind(expr, scope).map_err(|error| error.at(expr.span))
    }

    pub(crate) fn exprs(&mut self, exprs: &[ast::Expr], scope: &mut Scope) -> Result<Vec<Typed>> {
        exprs.iter().map(|expr| self.expr(expr, scope)).collect()
    }

    /// A value that decides whether a row is kept.
    pub(crate) fn condition(&mut self, expr: &ast::Expr, scope: &mut Scope) -> Result<Expr> {
        let value = self.expr(expr, scope)?.expect("a condition", |ty| *ty == Type::Boolean || ty.is_numeric());
        Ok(cast::convert(value.map_err(|error| error.at(expr.span))?, &Type::Boolean).expr)
    }

    fn expr_kind(&mut self, expr: &ast::Expr, scope: &mut Scope) -> Result<Typed> {
        match &expr.kind {
            ExprKind::Literal(value) => literal::bind(value, &self.context),
            ExprKind::Column(name) => match self.column(None, name, scope)? {
                Some(value) => Ok(value),
                None if name.text == "grouping__id" => self.grouping_bits(None, scope),
                None if name.text == "row__id" => Err(Error::not_implemented("ROW__ID")),
                None => Err(unknown_column(&[scope.fields, scope.aliases].concat(), None, name)),
            },
            ExprKind::Field(parent, name) => self.member(parent, name, scope),
            ExprKind::Call(call) => self.call(call, scope),
            ExprKind::Cast(value, ty) => self.expr(value, scope).and_then(|value| self.context.cast(value, ty)),
            ExprKind::Case { operand, branches, otherwise } => {
                let operand = operand.as_ref().map(|operand| self.expr(operand, scope)).transpose()?;
                let (mut tests, mut results) = (Vec::new(), Vec::new());
                for (when, then) in branches {
                    tests.push(self.expr(when, scope)?);
                    results.push(self.expr(then, scope)?);
                }
                let otherwise = otherwise.as_ref().map(|otherwise| self.expr(otherwise, scope)).transpose()?;
                match operand {
                    Some(operand) => case_of(operand, tests, branches, results, otherwise),
                    None => case(tests.into_iter().zip(results).collect(), otherwise),
                }
            }
            ExprKind::Tuple(items) => call("struct", self.exprs(items, scope)?),
            ExprKind::Star(_) => Err(Error::semantic("`*` cannot be used here")),
            ExprKind::Subquery(query) => self.scalar_subquery(query, scope),
            ExprKind::Exists(query) => self.exists(query, scope),
            ExprKind::InSubquery(value, query) => self.in_subquery(value, query, scope),
        }
    }

    fn column(&mut self, table: Option<&str>, name: &Name, scope: &mut Scope) -> Result<Option<Typed>> {
        if let Some(alias) = find(scope.aliases, table, name)? {
            return Ok(Some(alias.value.clone()));
        }
        // Of several columns with one name, only a key is left after grouping.
        let is_key = |field: &&Field| scope.collected.as_ref().is_some_and(|it| it.keys.contains(&field.value));
        let among_keys = |ambiguity| {
            let keys: Vec<_> = scope.fields.iter().filter(is_key).cloned().collect();
            find(&keys, table, name).ok().flatten().cloned().map(Some).ok_or(ambiguity)
        };
        if let Some(field) = find(scope.fields, table, name).map(|field| field.cloned()).or_else(among_keys)? {
            if let Some(collected) = &mut scope.collected {
                collected.mentions.push((field.clone(), name.span));
            }
            return Ok(Some(field.value));
        }
        Ok(find(&self.names.outer, table, name)?.and_then(|field| {
            let Typed { expr, ty } = field.value.clone();
            Some(Typed::new(datafusion_expr::out_ref_col(ty.arrow(), expr.try_as_col()?.clone()), ty))
        }))
    }

    /// `table.column`, `database.table.column` or `struct.field`.
    fn member(&mut self, parent: &ast::Expr, name: &Name, scope: &mut Scope) -> Result<Typed> {
        let table = match &parent.kind {
            ExprKind::Column(table) => Some(table),
            ExprKind::Field(database, table) => match &database.kind {
                ExprKind::Column(database) if self.catalog.database(&database.text)?.is_some() => Some(table),
                _ => None,
            },
            _ => None,
        };
        let is_table = |table: &&Name| {
            scope.fields.iter().chain(&self.names.outer).any(|field| field.table.as_ref() == Some(&table.text))
        };
        let Some(table) = table.filter(is_table) else {
            return skep_functions::field(self.expr(parent, scope)?, &name.text).map_err(|error| error.at(name.span));
        };
        if let Some(value) = self.column(Some(&table.text), name, scope)? {
            return Ok(value);
        }
        // A struct may have the name of its table.
        match self.column(None, table, scope)?.filter(|value| !value.ty.is_primitive()) {
            Some(value) => skep_functions::field(value, &name.text),
            None => Err(unknown_column(scope.fields, Some(&table.text), name)),
        }
    }

    pub(crate) fn arguments(&mut self, call: &ast::Call, scope: &mut Scope) -> Result<Vec<Typed>> {
        let mut args = Vec::new();
        for arg in &call.args {
            match &arg.kind {
                ExprKind::Star(None) if call.name.text == "count" && call.args.len() == 1 && !call.distinct => {}
                ExprKind::Star(table) => {
                    args.extend(self.star(table.as_ref(), arg.span, scope)?.into_iter().map(|field| field.value))
                }
                _ => args.push(self.expr(arg, scope)?),
            }
        }
        Ok(args)
    }

    fn call(&mut self, written: &ast::Call, scope: &mut Scope) -> Result<Typed> {
        let name = &*written.name.text;
        match (name, &written.args[..]) {
            ("grouping", args) => return self.grouping_bits(Some(args), scope),
            // The sign is part of a literal, so that the least bigint is one.
            ("negative", [ast::Expr { kind: ExprKind::Literal(ast::Literal::Number(digits)), .. }])
                if digits != "2147483648" =>
            {
                return literal::number(&format!("-{digits}"), &self.context);
            }
            ("in" | "=", [ast::Expr { kind: ExprKind::Tuple(left), span }, rights @ ..]) => {
                return self.tuple_in(left, rights, *span, scope);
            }
            _ => {}
        }
        if let Some(definition) = self.resources.macros.get(name) {
            let args = self.arguments(written, scope)?;
            return once(args, |args| self.expand_macro(name, definition, args));
        }
        let function = match self.callee(&written.name)? {
            Callee::BuiltIn(function) => function,
            Callee::Java(class) => return self.java_call(written, &class, scope),
        };
        match function.body {
            Body::Aggregate(bind) | Body::Window(bind) => {
                let bind: Bind = &|args, into| bind(args, into).map_err(misused(name, function));
                let is_positional = matches!(function.body, Body::Window(_));
                // In the argument of a windowed call, these two share its window.
                if written.over.is_some() || (["lead", "lag"].contains(&name) && self.names.window.is_some()) {
                    // Ranks tie without an order of their own.
                    let is_rank = name.contains("rank") || name == "cume_dist";
                    self.over_window(written, !is_rank && (is_positional || name.starts_with("collect")), bind, scope)
                } else if is_positional {
                    Err(Error::semantic(format!("`{name}` needs OVER")))
                } else {
                    self.aggregate(written, bind, scope)
                }
            }
            _ => {
                let args = self.plain_arguments(written, matches!(function.body, Body::Table(_)), scope)?;
                once(args, |args| self.context.call(name, args)).map_err(misused(name, function))
            }
        }
    }

    /// Those of a call that must give one value for each row.
    pub(crate) fn plain_arguments(
        &mut self,
        call: &ast::Call,
        gives_rows: bool,
        scope: &mut Scope,
    ) -> Result<Vec<Typed>> {
        let name = &call.name.text;
        if gives_rows {
            let error = Error::semantic(format!("`{name}` gives rows, so it cannot be part of an expression"));
            return Err(error.with_hint("use LATERAL VIEW"));
        } else if call.over.is_some() || call.distinct {
            return Err(Error::semantic(format!("`{name}` is not an aggregate")));
        }
        self.arguments(call, scope)
    }

    /// `(a, b) IN ((1, 2), ...)`.
    fn tuple_in(&mut self, left: &[ast::Expr], rights: &[ast::Expr], span: Span, scope: &mut Scope) -> Result<Typed> {
        let mut values = self.exprs(left, scope)?;
        for right in rights {
            match &right.kind {
                ExprKind::Tuple(items) if items.len() == left.len() => values.extend(self.exprs(items, scope)?),
                _ => {
                    return Err(Error::semantic(format!("expected {} values in parentheses", left.len()))
                        .at(span.to(right.span)));
                }
            }
        }
        once(values, |values| {
            let (own, others) = values.split_at(left.len());
            let equals = |other: &[Typed]| {
                let tests = own.iter().zip(other).map(|(left, right)| call("=", [left.clone(), right.clone()]));
                call("and", tests.collect::<Result<Vec<_>>>()?)
            };
            call("or", others.chunks(own.len()).map(equals).collect::<Result<Vec<_>>>()?)
        })
    }
}

/// `CASE operand WHEN value THEN result`.
fn case_of(
    operand: Typed,
    values: Vec<Typed>,
    written: &[(ast::Expr, ast::Expr)],
    results: Vec<Typed>,
    otherwise: Option<Typed>,
) -> Result<Typed> {
    let tests = |operand: &Typed, values: Vec<Typed>| {
        let test = |(value, (when, _)): (Typed, &(ast::Expr, _))| {
            call("=", [operand.clone(), value]).map_err(|error| error.at(when.span))
        };
        values.into_iter().zip(written).map(test).collect::<Result<Vec<_>>>()
    };
    if is_repeatable(&operand) {
        return case(tests(&operand, values)?.into_iter().zip(results).collect(), otherwise);
    }
    // The operand is computed once, for the number of the branch. A result is still computed only for its own rows.
    let numbers = || (0..).map(Typed::int);
    let number = once([vec![operand], values].concat(), |mut values| {
        case(tests(&values.remove(0), values)?.into_iter().zip(numbers()).collect(), None)
    })?;
    let (mut results, ty) = coerce::unify([results, vec![otherwise.unwrap_or(Typed::null(Type::Void))]].concat())?;
    let otherwise = results.pop().map(|otherwise| Box::new(otherwise.expr));
    let branches = numbers().zip(results).map(|(number, result)| (Box::new(number.expr), Box::new(result.expr)));
    Ok(Typed::new(Expr::Case(Case::new(Some(Box::new(number.expr)), branches.collect(), otherwise)), ty))
}

/// Says which function refused its arguments, and how it is called.
pub fn misused(name: &str, function: &Function) -> impl Fn(Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::Semantic if error.message().starts_with("cannot take") => {
            error.within(format!("`{name}`")).with_hint(format!("write {}", function.usage(name).join(" or ")))
        }
        _ => error.within(format!("`{name}`")),
    }
}
