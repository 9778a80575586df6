//! Aggregates. Most are composed of the engine's: `avg` is a sum and a count, so that the two can be shared.

mod bag;
mod distribution;
pub(crate) mod gather;
mod moments;
mod ngrams;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewBuilder};
use arrow::compute::SortOptions;
use arrow::datatypes::{ArrowPrimitiveType, Decimal128Type, Float64Type, Int64Type};
use arrow::row::{RowConverter, SortField};
use datafusion_expr::{AggregateUDF, Expr, WindowFrame, WindowUDF, lit};
use datafusion_functions_aggregate::{count, min_max, sum};
pub use gather::count_distinct;
use gather::{Gather, Kind};
use moments::Statistic;
use skep_core::MAX_PRECISION;
use skep_formats::nested;
use skep_formats::scalar::collect;
use skep_values::decimal;

use crate::registry::{Body::Aggregate, row};
use crate::scalar::arithmetic;
use crate::scalar::prelude::*;
use crate::{Context, Version, cast, signature};

/// Where a function puts the engine's aggregates that it is made of: a `GROUP BY` or a window. Each call gives the
/// column that will hold the result.
pub trait Accumulate {
    /// The user's `DISTINCT` applies to it.
    fn aggregate(&mut self, function: Arc<AggregateUDF>, args: Vec<Expr>) -> Expr;

    fn window(&mut self, function: Arc<WindowUDF>, args: Vec<Expr>) -> Expr;

    /// The row's position, if the rows come from a subquery that orders them.
    fn position(&mut self) -> Option<Expr>;

    fn is_distinct(&self) -> bool;

    /// Nothing for a `GROUP BY`.
    fn frame(&self) -> Option<&WindowFrame>;

    /// Whether the call says `IGNORE NULLS`.
    fn ignores_nulls(&self) -> bool {
        false
    }

    fn context(&self) -> &Context;
}

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    row("count", "a, ...", "The number of rows in which no argument is NULL. `count(*)` counts all.", Aggregate(count)),
    row("sum", "a", "The sum, as a bigint, a double or a wider decimal.", Aggregate(|args, into| sum(summand(exactly(args)?)?, into))),
    row("avg", "a", "The mean.", Aggregate(avg)),
    row("min", "a", "The least value.", Aggregate(|args, into| extreme(args, into, true))),
    row("max", "a", "The greatest value.", Aggregate(|args, into| extreme(args, into, false))),
    row("collect_list", "a", "An array of the values that are not NULL.", Aggregate(|args, into| gathered(exactly(args)?, into, Kind::List))),
    row("collect_set", "a", "An array of the distinct values that are not NULL.", Aggregate(|args, into| gathered(exactly(args)?, into, Kind::Set))),
    row("variance var_pop", "a", "The variance of the population.", Aggregate(|args, into| spread(args, into, Statistic::Variance))),
    row("var_samp", "a", "The variance of a sample.", Aggregate(|args, into| spread(args, into, Statistic::SampleVariance))),
    row("stddev std stddev_pop", "a", "The standard deviation of the population.", Aggregate(|args, into| call("sqrt", [spread(args, into, Statistic::Variance)?]))),
    row("stddev_samp", "a", "The standard deviation of a sample.", Aggregate(|args, into| call("sqrt", [spread(args, into, Statistic::SampleVariance)?]))),
    row("covar_pop", "a, b", "The covariance of the population.", Aggregate(|args, into| paired(args, into, Statistic::Covariance))),
    row("covar_samp", "a, b", "The covariance of a sample.", Aggregate(|args, into| paired(args, into, Statistic::SampleCovariance))),
    row("corr", "a, b", "Pearson's correlation.", Aggregate(|args, into| paired(args, into, Statistic::Correlation))),
    row("regr_slope", "y, x", "The slope of the line of least squares.", Aggregate(|args, into| paired(args, into, Statistic::Slope))),
    row("regr_intercept", "y, x", "That line's intercept.", Aggregate(|args, into| paired(args, into, Statistic::Intercept))),
    row("regr_r2", "y, x", "Its coefficient of determination.", Aggregate(|args, into| paired(args, into, Statistic::Determination))),
    row("regr_count", "y, x", "The number of whole pairs.", Aggregate(|args, into| count(of_pairs(args, 0)?, into))),
    row("regr_avgx", "y, x", "The mean of `x` over whole pairs.", Aggregate(|args, into| avg(of_pairs(args, 1)?, into))),
    row("regr_avgy", "y, x", "The mean of `y` over whole pairs.", Aggregate(|args, into| avg(of_pairs(args, 0)?, into))),
    row("regr_sxx", "y, x", "The sum of squares of `x` about its mean.", Aggregate(|args, into| spread(of_pairs(args, 1)?, into, Statistic::Squares))),
    row("regr_syy", "y, x", "The sum of squares of `y` about its mean.", Aggregate(|args, into| spread(of_pairs(args, 0)?, into, Statistic::Squares))),
    row("regr_sxy", "y, x", "The sum of products about the means.", Aggregate(|args, into| paired(args, into, Statistic::Products))),
    row("percentile", "a, p", "The percentile `p`, from 0 to 1, of integers, or an array of them.", Aggregate(distribution::percentile)),
    row("percentile_approx", "a, p[, bins]", "The percentile by a histogram, by default of 10,000 bins.", Aggregate(distribution::percentile_approx)),
    row("histogram_numeric", "a, bins", "An array of bins, each with its centre `x` and its height `y`.", Aggregate(distribution::histogram_numeric)),
    row("ngrams", "sentences, n, k[, precision]", "The `k` commonest runs of `n` words, each an `ngram` with its `estfrequency`.", Aggregate(ngrams::ngrams)),
    row("context_ngrams", "sentences, context, k[, precision]", "The `k` commonest ways to fill the NULLs of an array of words.", Aggregate(ngrams::context_ngrams)),
];

/// `count(*)`.
pub fn count_rows() -> Expr {
    count::count(lit(1i64))
}

fn count(args: Vec<Typed>, into: &mut dyn Accumulate) -> Result<Typed> {
    let counted = match &args[..] {
        [] => lit(1i64),
        [value] if value.ty.is_primitive() && value.ty != Type::Void => value.expr.clone(),
        _ => {
            Kernel::new("row_key", Type::Binary, |operands, rows| row_key(operands, rows, SortOptions::default()))
                .on(args)
                .expr
        }
    };
    Ok(Typed::new(into.aggregate(count::count_udaf(), vec![counted]), Type::BigInt))
}

/// Bytes that are equal where all the operands are, and NULL where any is NULL.
fn row_key(operands: &[Operand], rows: usize, order: SortOptions) -> Result<ArrayRef> {
    let columns = operands.iter().map(|operand| operand.column(rows)).collect::<Result<Vec<_>>>()?;
    let converter = RowConverter::new(
        columns.iter().map(|column| SortField::new_with_options(column.data_type().clone(), order)).collect(),
    )?;
    let (nulls, mut keys) = (signature::nulls(operands, rows), BinaryViewBuilder::with_capacity(rows));
    for (row, key) in converter.convert_columns(&columns)?.iter().enumerate() {
        keys.append_option(Some(key).filter(|_| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))));
    }
    Ok(Arc::new(keys.finish()))
}

/// Strings and timestamps are summed as doubles.
fn number([value]: [Typed; 1]) -> Result<Typed> {
    arithmetic::number(if value.ty == Type::Timestamp { convert(value, &Type::Double) } else { value })
}

/// To `sum`, a string that is no number counts as 0.
fn summand([value]: [Typed; 1]) -> Result<Typed> {
    static OR_ZERO: &[Signature] =
        &[sig!(|text: Str| -> Double { skep_values::number::parse_float::<f64>(text.as_bytes()).unwrap_or(0.0) })];
    if value.ty.is_text() { choose("summand", OR_ZERO, vec![value]) } else { number([value]) }
}

fn sum(value: Typed, into: &mut dyn Accumulate) -> Result<Typed> {
    let is_listed = into.is_distinct() && into.frame().is_some_and(|frame| !frame.start_bound.is_unbounded());
    let mut total = |value: Typed| match is_listed {
        true => sum_of_list(into.aggregate(Gather::function(Kind::List), vec![value.expr]), value.ty),
        false => into.aggregate(sum::sum_udaf(), vec![value.expr]),
    };
    Ok(match value.ty {
        Type::Decimal(precision, scale) => {
            let precision = (precision + 10).min(MAX_PRECISION);
            let ty = Type::Decimal(precision, scale);
            let checked = move |sums: &ArrayRef| {
                let fit = |sum| decimal::fit(sum, precision);
                let each = || cast::each::<Decimal128Type, Decimal128Type>(sums, &Type::Decimal(precision, scale), fit);
                Ok(cast::widened(sums, scale, precision, scale).unwrap_or_else(each))
            };
            unary("checked", Typed::new(total(value), ty.clone()), ty, checked)
        }
        Type::Float | Type::Double => Typed::new(total(convert(value, &Type::Double)), Type::Double),
        _ => Typed::new(total(convert(value, &Type::BigInt)), Type::BigInt),
    })
}

/// The engine cannot take a distinct value out of a sum as a frame moves on.
fn sum_of_list(lists: Expr, element: Type) -> Expr {
    fn each<T: ArrowPrimitiveType>(lists: &ArrayRef, ty: &Type) -> ArrayRef {
        let sum = |values: Option<ArrayRef>| arrow::compute::sum(values?.as_primitive::<T>());
        collect::<T>(ty, lists.as_list::<i32>().iter().map(sum))
    }
    let (sums, ty) = match element {
        Type::Decimal(precision, scale) => {
            (each::<Decimal128Type> as fn(&_, &_) -> _, Type::Decimal((precision + 10).min(MAX_PRECISION), scale))
        }
        Type::Double => (each::<Float64Type> as _, Type::Double),
        _ => (each::<Int64Type> as _, Type::BigInt),
    };
    unary("sum_of_list", Typed::new(lists, Type::array(element)), ty.clone(), move |lists| Ok(sums(lists, &ty))).expr
}

fn avg(args: Vec<Typed>, into: &mut dyn Accumulate) -> Result<Typed> {
    // Hive 3.1 turns a group's mean into a sum and a count. Its own mean skips strings that are no numbers.
    let skips = into.frame().is_some() || into.context().version < Version::V3_1;
    let value = if skips { number(exactly(args)?) } else { summand(exactly(args)?) }?;
    let value = if matches!(value.ty, Type::Decimal(..)) { value } else { convert(value, &Type::Double) };
    let (digits, count) = (value.ty.digits(), count(vec![value.clone()], into)?);
    match (digits, sum(value, into)?) {
        (Some((precision, scale)), sum) => {
            let more = (MAX_PRECISION - precision).min(4);
            Ok(arithmetic::mean(sum, count, precision + more, scale + more))
        }
        (None, sum) => call("/", [sum, count]),
    }
}

fn extreme(args: Vec<Typed>, into: &mut dyn Accumulate, least: bool) -> Result<Typed> {
    let [value] = exactly(args)?;
    let value = value
        .expect("a type that has an order", |ty| !ty.contains(|ty| matches!(ty, Type::Map(..) | Type::Union(_))))?;
    let value = if value.ty == Type::Void { convert(value, &Type::String) } else { value };
    let function = if least { min_max::min_udaf() } else { min_max::max_udaf() };
    if value.ty.is_primitive() {
        return Ok(Typed::new(into.aggregate(function, vec![value.expr]), value.ty));
    }
    // A compound value competes as bytes in its order, in which a NULL inside it loses.
    let (ty, order) = (value.ty.clone(), SortOptions { descending: false, nulls_first: !least });
    let key =
        Kernel::new(format!("row_key[{least}]"), Type::Binary, move |operands, rows| row_key(operands, rows, order));
    let winner = Typed::new(into.aggregate(function, vec![key.on([value]).expr]), Type::Binary);
    Ok(unary(format!("of_row_key[{least}]"), winner, ty.clone(), move |keys| {
        let converter = RowConverter::new(vec![SortField::new_with_options(ty.arrow(), order)])?;
        let parser = converter.parser();
        let values =
            converter.convert_rows(keys.as_binary_view().iter().flatten().map(|key| parser.parse(key)))?.remove(0);
        keys.nulls().map_or(Ok(Arc::clone(&values)), |present| nested::spread(&values, present.clone()))
    }))
}

fn double(value: Typed) -> Result<Typed> {
    Ok(convert(number([value])?, &Type::Double))
}

fn spread(args: Vec<Typed>, into: &mut dyn Accumulate, statistic: Statistic) -> Result<Typed> {
    let [value] = exactly(args)?;
    let is_older = || into.context().follows(Version::V2_3, "the variance of a sample of one is 0");
    let statistic =
        if statistic == Statistic::SampleVariance && is_older() { Statistic::SampleVarianceOrZero } else { statistic };
    if into.is_distinct() {
        let values = gathered([double(value)?], into, Kind::List)?;
        return Ok(unary(format!("{statistic:?}"), values, Type::Double, move |lists| {
            Ok(collect::<Float64Type>(&Type::Double, distribution::groups(lists).map(|values| statistic.of(values))))
        }));
    }
    Ok(Typed::new(into.aggregate(statistic.function(), vec![double(value)?.expr]), Type::Double))
}

fn paired(args: Vec<Typed>, into: &mut dyn Accumulate, statistic: Statistic) -> Result<Typed> {
    let [y, x] = exactly(args)?;
    if into.is_distinct() {
        return Err(Error::not_implemented("DISTINCT in a statistic of pairs"));
    }
    Ok(Typed::new(into.aggregate(statistic.function(), vec![double(y)?.expr, double(x)?.expr]), Type::Double))
}

/// One of two arguments, in the rows where the other is not NULL.
fn of_pairs(args: Vec<Typed>, wanted: usize) -> Result<Vec<Typed>> {
    let mut pair = all(exactly::<2>(args)?.into(), "a number", |ty| ty.is_numeric() || *ty == Type::Timestamp)?;
    let value = pair.remove(wanted);
    Ok(vec![crate::case(vec![(call("isnotnull", pair)?, value)], None)?])
}

fn gathered([value]: [Typed; 1], into: &mut dyn Accumulate, kind: Kind) -> Result<Typed> {
    let value = value.expect("any type but a union", |ty| !matches!(ty, Type::Union(_)))?;
    let value = if value.ty == Type::Void { convert(value, &Type::String) } else { value };
    let args = std::iter::once(value.expr).chain(into.position()).collect();
    Ok(Typed::new(into.aggregate(Gather::function(kind), args), Type::array(value.ty)))
}
