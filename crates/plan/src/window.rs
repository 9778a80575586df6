//! Functions with `OVER`.

use std::sync::Arc;

use datafusion_common::ScalarValue;
use datafusion_expr::expr::WindowFunction;
use datafusion_expr::{
    AggregateUDF, Expr, LogicalPlan, SortExpr, Window, WindowFrame, WindowFrameBound, WindowFrameUnits,
    WindowFunctionDefinition, WindowUDF,
};
use skep_core::{Error, Result, Type};
use skep_functions::aggregate::Accumulate;
use skep_functions::{Frame, Positional, Typed, cast, from_engine};
use skep_syntax::ast::{self, Bound};

use crate::Binder;
use crate::expr::Scope;
use crate::grouping::{Bind, Collected, draw, set_aside};
use crate::relation::{column, extend};

struct Over<'c, 'a> {
    binder: &'c mut Binder<'a>,
    calls: &'c mut Vec<(Expr, String)>,
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
    frame: WindowFrame,
    distinct: bool,
    skips_nulls: bool,
}

impl Over<'_, '_> {
    fn add(&mut self, function: WindowFunctionDefinition, args: Vec<Expr>) -> Expr {
        let (name, mut call) = (function.name().to_owned(), WindowFunction::new(function, args));
        call.params.partition_by = self.partition_by.clone();
        call.params.order_by = self.order_by.clone();
        call.params.window_frame = self.frame.clone();
        call.params.distinct = self.distinct;
        set_aside(self.binder, self.calls, &name, call.into())
    }
}

impl Accumulate for Over<'_, '_> {
    fn aggregate(&mut self, function: Arc<AggregateUDF>, args: Vec<Expr>) -> Expr {
        self.add(function.into(), args)
    }

    fn window(&mut self, function: Arc<WindowUDF>, args: Vec<Expr>) -> Expr {
        self.add(function.into(), args)
    }

    fn frame(&self) -> Option<&WindowFrame> {
        Some(&self.frame)
    }

    fn ignores_nulls(&self) -> bool {
        self.skips_nulls
    }

    fn is_distinct(&self) -> bool {
        self.distinct
    }

    fn context(&self) -> &skep_functions::Context {
        &self.binder.context
    }

    fn position(&mut self) -> Option<Expr> {
        None
    }
}

/// `window`, with what it leaves out taken from the named windows that it extends.
fn resolved(mut window: ast::Window, named: &[(ast::Name, ast::Window)]) -> Result<ast::Window> {
    let mut steps = 0..named.len();
    while let Some(name) = window.base.take() {
        let base = named.iter().find(|(known, _)| known.text == name.text).filter(|_| steps.next().is_some());
        let base = base.ok_or_else(|| Error::semantic(format!("no window `{}`", name.text)).at(name.span))?.1.clone();
        let partition_by = if window.partition_by.is_empty() { base.partition_by } else { window.partition_by };
        let order_by = if window.order_by.is_empty() { base.order_by } else { window.order_by };
        window = ast::Window { base: base.base, partition_by, order_by, frame: window.frame.or(base.frame) };
    }
    Ok(window)
}

/// A value near the top or the bottom of an exact type, with room for any distance beyond it.
fn far_value(ty: &Type, is_high: bool) -> Option<ScalarValue> {
    let sign = if is_high { 1 } else { -1 };
    match ty {
        Type::BigInt => Some(((i64::MAX - (1 << 33)) * sign).into()),
        Type::Decimal(precision, scale) if *scale < 27 => {
            Some(ScalarValue::Decimal128(Some(9 * 10i128.pow(37) * i128::from(sign)), *precision, *scale as i8))
        }
        _ => None,
    }
}

/// For a `RANGE` with a distance, also converts the key to a type in which the engine can measure it.
fn frame(mut written: ast::Frame, keys: &mut [Typed], order: &[ast::SortKey]) -> Result<WindowFrame> {
    let place = |bound| match bound {
        Bound::Preceding(distance) => distance.map_or(i64::MIN, |distance| -(distance as i64)),
        Bound::CurrentRow => 0,
        Bound::Following(distance) => distance.map_or(i64::MAX, |distance| distance as i64),
    };
    let (start, end) = (place(written.start), place(written.end));
    if start > end || start == i64::MAX || end == i64::MIN {
        return Err(Error::semantic("the frame ends before it starts"));
    }
    let is_measured = !written.rows && [start, end].iter().any(|place| ![i64::MIN, 0, i64::MAX].contains(place));
    let unit = match keys {
        _ if !is_measured => None,
        [key] if key.ty.is_numeric() || key.ty.is_temporal() => {
            *key = match key.ty {
                Type::Date => skep_functions::call("datediff", [key.clone(), Typed::text("1970-01-01")])?,
                _ => key.clone(),
            };
            let wide = match key.ty {
                Type::Timestamp => Type::Decimal(38, 9),
                Type::Decimal(_, scale) => Type::Decimal(38, scale),
                Type::Float | Type::Double => Type::Double,
                _ => Type::BigInt,
            };
            *key = cast::convert(key.clone(), &wide);
            // To Hive, the distance between two NULLs is 0, so they are not in a frame that leaves out the current row.
            if (start > 0 || end < 0)
                && let Some(far) = far_value(&wide, order[0].ascending != order[0].nulls_first)
            {
                *key = skep_functions::call("coalesce", [key.clone(), Typed::literal(far, wide.clone())])?;
            }
            Some(wide)
        }
        // Between other values, every distance is too far.
        [_] if start <= 0 && end >= 0 => {
            let nearest = |bound| if [i64::MIN, i64::MAX].contains(&place(bound)) { bound } else { Bound::CurrentRow };
            (written.start, written.end) = (nearest(written.start), nearest(written.end));
            None
        }
        _ => return Err(Error::semantic("RANGE with a distance needs one ORDER BY key, a number or a date")),
    };
    let distance = |distance: Option<u64>| match (&unit, distance) {
        (Some(unit), Some(distance)) => {
            cast::convert(Typed::literal((distance as i64).into(), Type::BigInt), unit).constant().cloned()
        }
        _ => Some(ScalarValue::UInt64(distance)),
    };
    let bound = |bound| match bound {
        _ if place(bound) == 0 => WindowFrameBound::CurrentRow,
        Bound::Following(amount) => WindowFrameBound::Following(distance(amount).unwrap_or(ScalarValue::Null)),
        Bound::Preceding(amount) => WindowFrameBound::Preceding(distance(amount).unwrap_or(ScalarValue::Null)),
        Bound::CurrentRow => WindowFrameBound::CurrentRow,
    };
    let units = if written.rows || keys.is_empty() { WindowFrameUnits::Rows } else { WindowFrameUnits::Range };
    Ok(match written.rows || !keys.is_empty() {
        true => WindowFrame::new_bounds(units, bound(written.start), bound(written.end)),
        false => WindowFrame::new(None),
    })
}

impl Binder<'_> {
    /// With `sees_arrival`, the order in which the rows arrive counts if the window has none.
    pub(crate) fn over_window(
        &mut self,
        call: &ast::Call,
        sees_arrival: bool,
        bind: Bind,
        scope: &mut Scope,
    ) -> Result<Typed> {
        let (name, misplaced) =
            (&call.name.text, || Error::semantic("a window cannot be used here").with_hint("compute it in a subquery"));
        let window = resolved(
            call.over.clone().or_else(|| self.names.window.clone()).unwrap_or_default(),
            &scope.collected.as_ref().ok_or_else(misplaced)?.named_windows,
        )?;
        let scope = &mut Scope { fields: scope.fields, aliases: &[], collected: scope.collected.as_deref_mut() };
        let around = self.names.window.replace(ast::Window { frame: None, ..window.clone() });
        let args = self.arguments(call, scope);
        self.names.window = around;
        let (args, partition_by) = (args?, self.exprs(&window.partition_by, scope)?);
        let mut keys = window.order_by.iter().map(|key| self.expr(&key.expr, scope)).collect::<Result<Vec<_>>>()?;
        if call.ignore_nulls && !name.ends_with("_value") {
            return Err(Error::semantic("only first_value and last_value take IGNORE NULLS"));
        }
        let frame = match window.frame {
            Some(written) => frame(written, &mut keys, &window.order_by).map_err(|error| error.at(written.span))?,
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
        };
        let typed =
            |value: Typed| if value.ty == Type::Void { cast::convert(value, &Type::Boolean).expr } else { value.expr };
        let mut order_by: Vec<_> = keys
            .into_iter()
            .zip(&window.order_by)
            .map(|(value, key)| typed(value).sort(key.ascending, key.nulls_first))
            .collect();
        let Collected { windows: calls, input_order, keys: groups, .. } =
            scope.collected.as_deref_mut().ok_or_else(misplaced)?;
        if order_by.is_empty() && groups.is_empty() && (sees_arrival || window.frame.is_some_and(|frame| frame.rows)) {
            order_by = input_order.clone();
        }
        let partition_by = partition_by.into_iter().filter(|key| key.constant().is_none()).map(typed).collect();
        let args = draw(self, calls, args);
        let mut over = Over {
            binder: self,
            calls,
            partition_by,
            order_by,
            frame,
            distinct: call.distinct,
            skips_nulls: call.ignore_nulls,
        };
        bind(args, &mut over)
    }
}

/// Adds the column `name`, which numbers the rows of each partition in an order.
pub fn numbered(
    input: LogicalPlan,
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
    name: String,
) -> Result<LogicalPlan> {
    let (mut call, number) = (WindowFunction::new(Positional::RowNumber.function(), Vec::new()), format!("{name}#int"));
    (call.params.partition_by, call.params.order_by) = (partition_by, order_by);
    let position = datafusion_expr::cast(column(&number), Type::BigInt.arrow()).alias(name);
    extend(with_windows(input, vec![(call.into(), number)])?, vec![position])
}

/// Turns the calls' keys into columns, which are computed once and whose order the engine can reason about. `computed` has
/// those of earlier calls, with their names.
fn with_keys(
    plan: LogicalPlan,
    calls: &mut [(Expr, String)],
    computed: &mut Vec<(Expr, String)>,
) -> Result<LogicalPlan> {
    let known = computed.len();
    for (call, name) in calls {
        let Expr::WindowFunction(call) = call else { continue };
        let keys = call.params.partition_by.iter_mut().chain(call.params.order_by.iter_mut().map(|key| &mut key.expr));
        for key in keys.filter(|key| !matches!(key, Expr::Column(_) | Expr::Literal(..))) {
            let at = computed.iter().position(|(other, _)| other == key).unwrap_or(computed.len());
            computed.extend((at == computed.len()).then(|| (key.clone(), format!("{name}#{at}"))));
            *key = datafusion_expr::ident(&computed[at].1);
        }
    }
    if computed.len() == known {
        return Ok(plan);
    }
    let added = computed[known..].iter().map(|(key, name)| key.clone().alias(name));
    let columns = plan.schema().columns().into_iter().map(Expr::Column).chain(added).collect();
    crate::relation::project(plan, columns)
}

/// Adds a column for each call. Calls over the same partitions and order share a sort, and those that are of one kind,
/// positional or not, share an operator.
pub fn with_windows(mut plan: LogicalPlan, mut calls: Vec<(Expr, String)>) -> Result<LogicalPlan> {
    fn sorting(call: &Expr) -> Option<(&[Expr], &[SortExpr], bool)> {
        let Expr::WindowFunction(call) = call else { return None };
        // An end of a `RANGE` with a distance is found as the aggregates' frames are.
        let needs_distance =
            |it| matches!(it, Positional::End { .. }) && Frame::of(&call.params.window_frame).is_none();
        let is_positional = matches!(&call.fun, WindowFunctionDefinition::WindowUDF(it)
            if Positional::of(it).is_some_and(|it| !needs_distance(it)));
        Some((&call.params.partition_by, &call.params.order_by, is_positional))
    }
    let mut computed = Vec::new();
    while let Some((first, _)) = calls.first().cloned() {
        let is_ready = |call: &Expr| call.column_refs().iter().all(|column| plan.schema().has_column(column));
        let layer =
            calls.extract_if(.., |(call, _)| *call == first || (sorting(call) == sorting(&first) && is_ready(call)));
        let mut layer: Vec<_> = layer.collect();
        plan = with_keys(plan, &mut layer, &mut computed)?;
        let layer = layer.into_iter().map(|(call, name)| call.alias(name)).collect();
        plan = match first {
            Expr::WindowFunction(_) => {
                LogicalPlan::Window(Window::try_new(layer, Arc::new(plan)).map_err(from_engine)?)
            }
            _ => extend(plan, layer)?,
        };
    }
    Ok(plan)
}
