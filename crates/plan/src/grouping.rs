//! `GROUP BY` and aggregates. A select's expressions are first bound over its input, while their aggregates are set
//! aside. Then the parts that equal a key are replaced by it, and any input column that is left is an error.

use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::{Aggregate, AggregateUDF, Expr, GroupingSet, LogicalPlan, SortExpr, WindowUDF};
use skep_core::settings::{GROUP_BY_POSITION, GROUP_ORDER_BY_POSITION};
use skep_core::{Error, Result, Span, Type};
use skep_functions::aggregate::Accumulate;
use skep_functions::{Body, Typed, Version, call, cast, from_engine};
use skep_syntax::ast::{self, GroupingSets};

use crate::Binder;
use crate::expr::Scope;
use crate::relation::{Field, column, extend};

/// `GROUPING__ID` has a bit for each key, and a cube has a set for each pattern of them.
const MOST_KEYS_IN_SETS: usize = 48;
const MOST_KEYS_IN_CUBE: usize = 12;

/// How the names of [`draw`]'s columns start.
pub const DRAWN: &str = "drawn once";

pub type Bind<'b> = &'b dyn Fn(Vec<Typed>, &mut dyn Accumulate) -> Result<Typed>;

/// What the expressions of one select have set aside.
#[derive(Default)]
pub struct Collected {
    pub keys: Vec<Typed>,
    /// Positions in `keys`.
    pub sets: Option<Vec<Vec<usize>>>,
    /// Each with the name of the column that holds it.
    pub aggregates: Vec<(Expr, String)>,
    /// The aggregates' volatile arguments. See [`draw`].
    pub drawn: Vec<(Expr, String)>,
    /// With their own volatile arguments among them.
    pub windows: Vec<(Expr, String)>,
    pub named_windows: Vec<(ast::Name, ast::Window)>,
    /// The order that the input's subquery asked for.
    pub input_order: Vec<SortExpr>,
    /// The column that numbers the input's rows in that order, once an aggregate needs it.
    pub position: Option<String>,
    /// Where input columns are used outside aggregates.
    pub mentions: Vec<(Field, Span)>,
}

/// The column for `call`, which an equal one shares.
pub fn set_aside(binder: &mut Binder, calls: &mut Vec<(Expr, String)>, name: &str, call: Expr) -> Expr {
    let at = calls.iter().position(|(known, _)| *known == call).unwrap_or_else(|| {
        calls.push((call, binder.unique(name)));
        calls.len() - 1
    });
    column(&calls[at].1)
}

/// Makes columns of the arguments such as `rand()`, since a function may use an argument several times.
pub fn draw(binder: &mut Binder, columns: &mut Vec<(Expr, String)>, mut args: Vec<Typed>) -> Vec<Typed> {
    for arg in args.iter_mut().filter(|arg| arg.expr.is_volatile()) {
        arg.expr = set_aside(binder, columns, DRAWN, std::mem::take(&mut arg.expr));
    }
    args
}

struct Grouped<'c, 'a> {
    binder: &'c mut Binder<'a>,
    collected: &'c mut Collected,
    distinct: bool,
}

impl Accumulate for Grouped<'_, '_> {
    fn aggregate(&mut self, function: Arc<AggregateUDF>, args: Vec<Expr>) -> Expr {
        let call = AggregateFunction::new_udf(Arc::clone(&function), args, self.distinct, None, Vec::new(), None);
        set_aside(self.binder, &mut self.collected.aggregates, function.name(), Expr::AggregateFunction(call))
    }

    fn window(&mut self, function: Arc<WindowUDF>, _: Vec<Expr>) -> Expr {
        unreachable!("`{}` is bound only with OVER", function.name())
    }

    fn frame(&self) -> Option<&datafusion_expr::WindowFrame> {
        None
    }

    fn is_distinct(&self) -> bool {
        self.distinct
    }

    fn context(&self) -> &skep_functions::Context {
        &self.binder.context
    }

    fn position(&mut self) -> Option<Expr> {
        let is_ordered = !self.collected.input_order.is_empty();
        is_ordered.then(|| column(&*self.collected.position.get_or_insert_with(|| self.binder.unique("position"))))
    }
}

/// Turns expressions over a select's input into expressions over its groups.
pub struct Regrouping {
    /// Each key, and the column that holds it.
    pub keys: Vec<(Expr, Typed)>,
    mentions: Vec<(Field, Span)>,
}

impl Regrouping {
    pub fn apply(&self, expr: &mut Expr) -> Result<()> {
        let mut ungrouped = None;
        let rewritten = std::mem::take(expr).transform_down(|expr| {
            if let Some((_, key)) = self.keys.iter().find(|(key, _)| *key == expr && key.as_literal().is_none()) {
                return Ok(Transformed::new(key.expr.clone(), true, TreeNodeRecursion::Jump));
            }
            ungrouped = ungrouped.or_else(|| self.mentions.iter().rfind(|(field, _)| field.value.expr == expr));
            Ok(Transformed::no(expr))
        });
        *expr = rewritten.map_err(from_engine)?.data;
        ungrouped.map_or(Ok(()), |(field, span)| {
            let error = Error::semantic(format!("`{}` is neither in GROUP BY nor inside an aggregate", field.name));
            Err(error.with_hint("add it to GROUP BY, or use max() or collect_set()").at(*span))
        })
    }
}

impl Binder<'_> {
    pub(crate) fn aggregate(&mut self, call: &ast::Call, bind: Bind, scope: &mut Scope) -> Result<Typed> {
        let name = &call.name.text;
        let args = self.arguments(call, &mut Scope::of(scope.fields))?;
        let is_outer =
            args.iter().any(|arg| arg.expr.contains_outer()) && !args.iter().any(|it| it.expr.any_column_refs());
        if is_outer && let Some(mut collected) = self.names.outer_groups.take() {
            let args = args.into_iter().map(|arg| Ok(Typed::new(crate::subquery::inward(arg.expr)?, arg.ty)));
            let into = &mut Grouped { binder: self, collected: &mut collected, distinct: call.distinct };
            let value = bind(args.collect::<Result<_>>()?, into)?;
            let value = crate::subquery::outward(value, &self.names.outer, &collected.aggregates);
            self.names.outer_groups = Some(collected);
            return value;
        }
        let misplaced = || Error::semantic(format!("the aggregate `{name}` cannot be used here"));
        let collected = scope.collected.as_deref_mut().ok_or_else(misplaced)?;
        if call.args.is_empty() {
            return Err(Error::semantic(format!("`{name}` needs an argument")));
        }
        let args = draw(self, &mut collected.drawn, args);
        bind(args, &mut Grouped { binder: self, collected, distinct: call.distinct })
    }

    /// Calls of aggregates by name: what an aggregating plan must compute, and each call's value over that plan.
    pub(crate) fn summarize(
        &mut self,
        calls: impl IntoIterator<Item = (&'static str, Typed)>,
    ) -> Result<(Vec<Expr>, Vec<Typed>)> {
        let (mut collected, mut values) = (Collected::default(), Vec::new());
        for (name, value) in calls {
            let (name, distinct) = name.strip_suffix(" distinct").map_or((name, false), |name| (name, true));
            let Body::Aggregate(bind) = skep_functions::lookup(name)?.body else {
                return Err(Error::internal(format!("`{name}` is not an aggregate")));
            };
            values.push(bind(vec![value], &mut Grouped { binder: self, collected: &mut collected, distinct })?);
        }
        Ok((collected.aggregates.into_iter().map(|(call, name)| call.alias(name)).collect(), values))
    }

    /// `GROUPING__ID`, or `grouping(keys)`: a bit for each key that the row's set leaves out.
    pub(crate) fn grouping_bits(&mut self, wanted: Option<&[ast::Expr]>, scope: &mut Scope) -> Result<Typed> {
        let wanted = wanted.map(|wanted| self.exprs(wanted, &mut Scope::of(scope.fields))).transpose()?;
        let collected = scope.collected.as_deref().filter(|collected| !collected.keys.is_empty());
        let Collected { keys, sets, .. } = collected.ok_or_else(|| Error::semantic("this needs GROUP BY"))?;
        let long = |value: i64| Typed::literal(value.into(), Type::BigInt);
        let id = datafusion_expr::cast(column(Aggregate::INTERNAL_GROUPING_ID), Type::BigInt.arrow());
        let id = if sets.is_some() { Typed::new(id, Type::BigInt) } else { long(0) };
        let all = long((1 << keys.len().min(MOST_KEYS_IN_SETS)) - 1);
        let (id, wanted) = match wanted {
            Some(wanted) => (id, wanted),
            None if self
                .context
                .follows(Version::V1_2, "GROUPING__ID has a bit for each key that is there, from the right") =>
            {
                (call("^", [id, all])?, keys.iter().rev().cloned().collect())
            }
            None => return call("&", [id, all]),
        };
        wanted.iter().try_fold(long(0), |bits, value| {
            let later = keys
                .iter()
                .rev()
                .position(|key| key == value)
                .ok_or_else(|| Error::semantic("`grouping` takes keys of GROUP BY"))?;
            let bit = call("&", [call("shiftright", [id.clone(), Typed::int(later as i32)])?, long(1)])?;
            call("+", [call("*", [bits, long(2)])?, bit])
        })
    }

    pub(crate) fn group_keys(
        &mut self,
        select: &ast::Select,
        fields: &[Field],
        collected: &mut Collected,
    ) -> Result<()> {
        let Some(group_by) = &select.group_by else { return Ok(()) };
        let by_position = self.settings.flag(&GROUP_BY_POSITION) || self.settings.flag(&GROUP_ORDER_BY_POSITION);
        let mut key = |written: &ast::Expr| {
            let item = crate::select::position(written, select.items.len()).filter(|_| by_position).transpose()?;
            let value = match item.map(|at| &select.items[at]) {
                Some(ast::SelectItem::Expr(expr, _)) => self.expr(expr, &mut Scope::of(fields))?,
                Some(ast::SelectItem::Star(..)) => return Err(Error::semantic("cannot group by `*`").at(written.span)),
                None => self.expr(written, &mut Scope::of(fields))?,
            };
            Ok(if value.ty == Type::Void { cast::convert(value, &Type::Boolean) } else { value })
        };
        for written in &group_by.keys {
            let value = key(written)?;
            if !collected.keys.contains(&value) {
                collected.keys.push(value);
            }
        }
        let (keys, count) = (&collected.keys, collected.keys.len());
        let most = if matches!(group_by.sets, GroupingSets::Cube) { MOST_KEYS_IN_CUBE } else { MOST_KEYS_IN_SETS };
        collected.sets = match &group_by.sets {
            GroupingSets::None => None,
            _ if count > most => {
                return Err(Error::semantic(format!("this kind of grouping takes at most {most} keys"))
                    .at(group_by.keys[0].span));
            }
            _ if count == 0 => None,
            GroupingSets::Rollup => Some((0..=count).rev().map(|length| (0..length).collect()).collect()),
            GroupingSets::Cube => Some(
                (0..1 << count).map(|left_out| (0..count).filter(|at| left_out >> at & 1 == 0).collect()).collect(),
            ),
            GroupingSets::Listed(sets) => {
                let mut place = |written: &ast::Expr| {
                    let value = key(written)?;
                    keys.iter()
                        .position(|key| *key == value)
                        .ok_or_else(|| Error::semantic("this is not in GROUP BY").at(written.span))
                };
                Some(sets.iter().map(|set| set.iter().map(&mut place).collect()).collect::<Result<_>>()?)
            }
        };
        Ok(())
    }

    pub(crate) fn group(
        &mut self,
        mut input: LogicalPlan,
        collected: &mut Collected,
    ) -> Result<(LogicalPlan, Regrouping)> {
        if let Some(name) = collected.position.take() {
            input = crate::window::numbered(input, Vec::new(), collected.input_order.clone(), name)?;
        }
        // A key that is a column keeps its name, by which a subquery of HAVING refers to it.
        let mut computed = collected.drawn.drain(..).map(|(value, name)| value.alias(name)).collect();
        let mut named = |key: &Typed| {
            if key.expr.try_as_col().is_some() { key.clone() } else { self.compute("key", key.clone(), &mut computed) }
        };
        let keys: Vec<_> = collected.keys.iter().map(|key| (key.expr.clone(), named(key))).collect();
        let columns: Vec<_> = keys.iter().map(|(_, key)| key.expr.clone()).collect();
        let aggregates = collected.aggregates.drain(..).map(|(call, name)| call.alias(name)).collect();
        let input = Arc::new(extend(input, computed)?);
        let plan = match collected.sets.take() {
            None => Aggregate::try_new(input, columns, aggregates).map(LogicalPlan::Aggregate).map_err(from_engine)?,
            Some(sets) => grouping_sets(input, &columns, sets, aggregates)?,
        };
        Ok((plan, Regrouping { keys, mentions: std::mem::take(&mut collected.mentions) }))
    }
}

/// The engine numbers the keys' bits in the order in which the sets first mention them. So the first set must have
/// them all, and is added and filtered out again if the user's does not.
fn grouping_sets(
    input: Arc<LogicalPlan>,
    keys: &[Expr],
    mut sets: Vec<Vec<usize>>,
    aggregates: Vec<Expr>,
) -> Result<LogicalPlan> {
    for set in &mut sets {
        set.sort_unstable();
        set.dedup();
    }
    sets.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    sets.dedup();
    let lacks_full_set = sets[0].len() < keys.len();
    let all = lacks_full_set.then(|| keys.to_vec());
    let sets = all.into_iter().chain(sets.iter().map(|set| set.iter().map(|at| keys[*at].clone()).collect())).collect();
    let plan = Aggregate::try_new(input, vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets))], aggregates);
    let plan = LogicalPlan::Aggregate(plan.map_err(from_engine)?);
    let id = datafusion_expr::cast(column(Aggregate::INTERNAL_GROUPING_ID), Type::BigInt.arrow());
    if lacks_full_set { crate::relation::filter(plan, id.not_eq(datafusion_expr::lit(0i64))) } else { Ok(plan) }
}
