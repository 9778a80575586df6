//! Queries: `WITH`, `SELECT`, set operations and the clauses that order and limit them.

use skep_core::{Error, Result, Span, Type};

use super::Parser;
use crate::ast::*;

/// What starts a clause, and so cannot be an alias without `AS`.
const CLAUSES: &[&str] = &[
    "from",
    "where",
    "group by",
    "having",
    "order by",
    "sort by",
    "cluster by",
    "distribute by",
    "limit",
    "union",
    "intersect",
    "except",
    "minus",
    "window",
    "lateral",
    "insert",
    "select",
];

const SET_KINDS: &[(&str, SetKind)] = &[
    ("union", SetKind::Union),
    ("intersect", SetKind::Intersect),
    ("except", SetKind::Except),
    ("minus", SetKind::Except),
];

impl Query {
    pub fn of(body: Body, span: Span) -> Self {
        Self { with: Vec::new(), body, order_by: Vec::new(), distribute_by: Vec::new(), limit: None, span }
    }

    /// `SELECT * FROM (self) (columns)`.
    fn renamed(self, columns: Vec<Name>) -> Self {
        let (span, from) = (self.span, Some(From::Subquery { query: Box::new(self), alias: None, columns }));
        Self::of(
            Body::Select(Box::new(Select { items: vec![SelectItem::Star(None, span)], from, ..Select::default() })),
            span,
        )
    }

    pub(super) fn under(mut self, mut with: Vec<(Name, Query)>) -> Self {
        with.append(&mut self.with);
        Self { with, ..self }
    }
}

/// `(a, b)` in a list of keys stands for `a, b`.
fn flatten(expr: Expr) -> Vec<Expr> {
    if let ExprKind::Tuple(items) = expr.kind { items } else { vec![expr] }
}

impl Parser<'_> {
    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let with = parser.with()?;
            let first = parser.operand()?;
            Ok(parser.rest_of_query(first)?.under(with))
        })
    }

    pub(super) fn with(&mut self) -> Result<Vec<(Name, Query)>> {
        self.list_after("with", |parser| {
            let (name, columns) = (parser.name()?, parser.names()?);
            parser.expect("as")?;
            let query = parser.in_parentheses(Self::query)?;
            Ok((name, if columns.is_empty() { query } else { query.renamed(columns) }))
        })
    }

    /// Set operations on `first`, if any follow.
    pub(super) fn rest_of_query(&mut self, first: Query) -> Result<Query> {
        let mut rest = Vec::new();
        while let Some(kind) = self.choose(SET_KINDS) {
            let all = self.choose(&[("all", true), ("distinct", false)]).unwrap_or(false);
            rest.push((SetOperator { kind, all }, self.operand()?));
        }
        let span = self.since(first.span);
        let Some((_, last)) = rest.last_mut() else { return Ok(first) };
        // What orders and limits the last operand belongs to the whole.
        let (order_by, distribute_by) = (std::mem::take(&mut last.order_by), std::mem::take(&mut last.distribute_by));
        let limit = last.limit.take();
        Ok(Query { order_by, distribute_by, limit, ..Query::of(Body::Set(Box::new(first), rest), span) })
    }

    fn operand(&mut self) -> Result<Query> {
        let start = self.peek().span;
        if self.sees("(") {
            let inner = self.in_parentheses(Self::query)?;
            self.ordered(Body::Nested(Box::new(inner)), start)
        } else if self.eat("values") {
            let rows = self.list(|parser| parser.tuple(Self::expr))?;
            self.ordered(Body::Values(rows), start)
        } else {
            let from = self.after("from", Self::from)?;
            self.select(from)
        }
    }

    /// From `SELECT` on. In the FROM-first form, the source has been read already.
    pub(super) fn select(&mut self, from: Option<From>) -> Result<Query> {
        let start = self.peek().span;
        let (mut distinct, mut program) = (false, None);
        let value = |parser: &mut Self| {
            parser.star_or_expr().map(|expr| match expr.kind {
                ExprKind::Star(table) => SelectItem::Star(table, expr.span),
                _ => SelectItem::Expr(expr, Vec::new()),
            })
        };
        let items;
        if self.eat_any(&["map", "reduce"]) {
            (items, program) = (self.list(value)?, Some(self.program()?));
        } else if self.sees("select transform (") && self.eat("select transform") {
            (items, program) = (self.tuple(value)?, Some(self.program()?));
        } else {
            self.expect("select")?;
            distinct = self.choose(&[("distinct", true), ("all", false)]).unwrap_or(false);
            items = self.list(Self::select_item)?;
        }
        let from = match from {
            Some(from) => Some(self.lateral_views(from)?),
            None => self.after("from", Self::from)?,
        };
        let filter = self.after("where", Self::expr)?;
        let group_by = self.after("group by", Self::group_by)?;
        let having = self.after("having", Self::expr)?;
        let windows = self.windows()?;
        let select = Box::new(Select { distinct, items, from, filter, group_by, having, windows });
        let body = match program {
            Some(program) => Body::Transform(select, Box::new(program)),
            None => Body::Select(select),
        };
        let mut query = self.ordered(body, start)?;
        // Hive 2 has the WINDOW clause after the ordering.
        if let Body::Select(select) = &mut query.body {
            select.windows.extend(self.windows()?);
        }
        query.limit = query.limit.or(self.after("limit", Self::limit)?);
        Ok(query)
    }

    fn program(&mut self) -> Result<Program> {
        let input = self.row_format("recordwriter", "TextRecordWriter")?;
        let command = self.expect("using").and_then(|()| self.string())?;
        let column = |parser: &mut Self| {
            let name = parser.name()?;
            Ok((name, if parser.sees_type() { parser.data_type()? } else { Type::String }))
        };
        let columns =
            if self.sees("as (") && self.eat("as") { self.tuple(column)? } else { self.list_after("as", column)? };
        Ok(Program { input, command, columns, output: self.row_format("recordreader", "TextRecordReader")? })
    }

    /// How a program's rows are laid out. Its records must be lines.
    fn row_format(&mut self, keyword: &str, of_lines: &str) -> Result<Option<Format>> {
        let mut format = Format::default();
        let is_given = self.sees("row format") && self.format_clause(&mut format)?;
        match self.after(keyword, Self::string)? {
            Some(class) if class.value.rsplit('.').next() != Some(of_lines) => {
                Err(Error::not_implemented(format!("{} {}", keyword.to_uppercase(), class.value)).at(class.span))
            }
            _ => Ok(is_given.then_some(format)),
        }
    }

    fn windows(&mut self) -> Result<Vec<(Name, Window)>> {
        self.list_after("window", |parser| {
            let name = parser.name()?;
            parser.expect("as")?;
            Ok((name, parser.window()?))
        })
    }

    fn select_item(&mut self) -> Result<SelectItem> {
        let expr = match self.star_or_expr()? {
            Expr { kind: ExprKind::Star(table), span } => return Ok(SelectItem::Star(table, span)),
            expr => expr,
        };
        let aliases = match self.sees("as (") && self.eat("as") {
            true => self.tuple(Self::name)?,
            false => self.alias(&[])?.into_iter().collect(),
        };
        Ok(SelectItem::Expr(expr, aliases))
    }

    /// `[AS] name`. Without `AS`, neither a clause nor one of `stops` is a name.
    pub(super) fn alias(&mut self, stops: &[&str]) -> Result<Option<Name>> {
        let is_alias = self.eat("as") || (self.sees_name() && !self.sees_any(CLAUSES) && !self.sees_any(stops));
        is_alias.then(|| self.name()).transpose()
    }

    pub(super) fn keys(&mut self) -> Result<Vec<Expr>> {
        Ok(self.list(Self::expr)?.into_iter().flat_map(flatten).collect())
    }

    fn group_by(&mut self) -> Result<GroupBy> {
        if self.ahead(1).is("(")
            && let Some(sets) = self.choose(&[("rollup", GroupingSets::Rollup), ("cube", GroupingSets::Cube)])
        {
            return Ok(GroupBy { keys: self.tuple(Self::expr)?, sets });
        }
        let mut keys = if self.eat("( )") || self.sees("grouping sets") { Vec::new() } else { self.keys()? };
        let mut sets = self.choose(&[("with rollup", GroupingSets::Rollup), ("with cube", GroupingSets::Cube)]);
        if sets.is_none() && self.eat("grouping sets") {
            let listed =
                self.tuple(|parser| Ok(if parser.eat("( )") { Vec::new() } else { flatten(parser.expr()?) }))?;
            if keys.is_empty() {
                keys = listed.concat();
            }
            sets = Some(GroupingSets::Listed(listed));
        }
        Ok(GroupBy { keys, sets: sets.unwrap_or(GroupingSets::None) })
    }

    pub(super) fn sort_keys(&mut self) -> Result<Vec<SortKey>> {
        if self.sees_keys_in_parentheses() { self.tuple(Self::sort_key) } else { self.list(Self::sort_key) }
    }

    /// Tells `(a, b)` and `(a desc)` from `(a + b) desc`. To try both readings would double the time at each depth.
    fn sees_keys_in_parentheses(&self) -> bool {
        if !self.sees("(") || self.sees_subquery() {
            return false;
        }
        let mut depth = 0;
        let mut inside = self.tokens[self.at..].windows(3).map_while(|tokens| {
            depth = depth + usize::from(tokens[0].is("(")) - usize::from(tokens[0].is(")"));
            (depth > 0).then_some((depth, tokens))
        });
        inside.any(|(depth, tokens)| {
            let is_direction = tokens[1].is("asc") || tokens[1].is("desc");
            let ends_key = tokens[2].is(")") && is_direction && !tokens[0].is(".");
            let places_nulls = tokens[1].is("nulls") && (tokens[2].is("first") || tokens[2].is("last"));
            depth == 1 && (tokens[1].is(",") || ends_key || places_nulls)
        })
    }

    fn sort_key(&mut self) -> Result<SortKey> {
        let expr = self.expr()?;
        let ascending = self.choose(&[("asc", true), ("desc", false)]).unwrap_or(true);
        let nulls_first = self.choose(&[("nulls first", true), ("nulls last", false)]).unwrap_or(ascending);
        Ok(SortKey { expr, ascending, nulls_first })
    }

    fn ordered(&mut self, body: Body, start: Span) -> Result<Query> {
        let mut query = Query::of(body, start);
        if self.eat("order by") {
            query.order_by = self.sort_keys()?;
        } else if self.eat("cluster by") {
            query.order_by = self.keys()?.into_iter().map(SortKey::ascending).collect();
        } else {
            query.distribute_by = self.after("distribute by", Self::keys)?.unwrap_or_default();
            query.order_by = self.after("sort by", Self::sort_keys)?.unwrap_or_default();
        }
        query.limit = self.after("limit", Self::limit)?;
        query.span = self.since(start);
        Ok(query)
    }

    fn limit(&mut self) -> Result<Limit> {
        let number = |parser: &mut Self| parser.integer::<u32>().map(|number| number as usize);
        let first = number(self)?;
        Ok(match self.after(",", number)? {
            Some(count) => Limit { skip: first, count },
            None => Limit { skip: self.after("offset", number)?.unwrap_or(0), count: first },
        })
    }
}
