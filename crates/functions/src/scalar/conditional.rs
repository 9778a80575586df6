//! Functions that choose among their arguments.

use std::mem::discriminant;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, NullArray, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::kernels::{cmp, zip};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int32Type, Int64Type};
use datafusion_expr::{Case, Expr, lit};
use skep_values::wide;

use super::comparison::condition;
use super::prelude::*;
use crate::coerce::{for_comparison, unify};
use crate::{java, signature};

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    generic("if", "condition, a, b", "`a` if the condition is true, and otherwise `b`.", |args| {
        let [condition, then, otherwise] = exactly(args)?;
        case(vec![(condition, then)], Some(otherwise))
    }),
    generic("coalesce", "a, ...", "The first argument that is not NULL.", coalesce),
    generic("nvl", "a, b", "`a`, or `b` if `a` is NULL.", |args| coalesce(exactly::<2>(args)?.into())),
    generic("nullif", "a, b", "NULL if the two are equal, and otherwise `a`.", |args| {
        let [a, b] = exactly(args)?;
        case(vec![(call("=", [a.clone(), b])?, Typed::null(a.ty.clone()))], Some(a))
    }),
    generic("greatest", "a, b, ...", "The greatest argument, or NULL if any is NULL.", |args| extreme("greatest", args, cmp::gt_eq)),
    generic("least", "a, b, ...", "The least argument, or NULL if any is NULL.", |args| extreme("least", args, cmp::lt_eq)),
    generic("elt", "n, a, ...", "The `n`th of the other arguments, as a string.", elt),
    generic("field", "value, a, ...", "The position of `value` among the other arguments, or 0.", field),
    generic("assert_true", "condition", "NULL if the condition is true. Otherwise the statement fails.", assert_true),
];

pub fn case(branches: Vec<(Typed, Typed)>, otherwise: Option<Typed>) -> Result<Typed> {
    let (conditions, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    results.push(otherwise.unwrap_or(Typed::null(Type::Void)));
    let (results, ty) = unify(results)?;
    let mut results = results.into_iter().map(|result| Box::new(result.expr));
    let conditions = conditions.into_iter().map(|test| condition(test).map(Box::new)).collect::<Result<Vec<_>>>()?;
    let mut branches: Vec<_> = conditions.into_iter().zip(&mut results).collect();
    branches.retain(|(test, _)| test.as_literal().is_none() || **test == lit(true));
    Ok(match (branches.first(), results.next()) {
        _ if ty == Type::Void => Typed::null(ty),
        (None, Some(otherwise)) => Typed::new(*otherwise, ty),
        (Some((test, result)), _) if test.as_literal().is_some() => Typed::new(Expr::clone(result), ty),
        (Some((test, result)), Some(otherwise))
            if branches.len() == 1 && is_ready(result) && is_ready(&otherwise) && ty.arrow().is_primitive() =>
        {
            let [result, otherwise] = [Expr::clone(result), *otherwise].map(|value| Typed::new(value, ty.clone()));
            let run = |operands: &[Operand], rows| {
                let tests = operands[0].column(rows)?;
                let passed = tests
                    .nulls()
                    .map_or(tests.as_boolean().values().clone(), |valid| tests.as_boolean().values() & valid.inner());
                select(&passed, &operands[1], &operands[2])
            };
            Kernel::new("if", ty, run).on([Typed::boolean(Expr::clone(test)), result, otherwise])
        }
        (_, otherwise) => Typed::new(Expr::Case(Case::new(None, branches, otherwise)), ty),
    })
}

/// Whether a branch costs nothing in the rows that do not take it.
fn is_ready(value: &Expr) -> bool {
    matches!(value, Expr::Column(_) | Expr::Literal(..))
}

/// `yes` where a bit is set, and else `no`. The engine copies runs of rows, which is slow where they are short.
fn select(bits: &BooleanBuffer, yes: &Operand, no: &Operand) -> Result<ArrayRef> {
    fn each<T: ArrowPrimitiveType>(bits: &BooleanBuffer, yes: &Operand, no: &Operand) -> Result<ArrayRef> {
        let (rows, whole) = (bits.len(), no.column(bits.len())?);
        let (mut values, others) =
            (whole.as_primitive::<T>().values().to_vec(), yes.array.as_primitive::<T>().values());
        let repeated = others.first().filter(|_| yes.mask == 0).map(|value| [*value; 64]);
        wide::run(
            #[inline(always)]
            || {
                for ((values, word), start) in
                    values.chunks_mut(64).zip(bits.bit_chunks().iter_padded()).zip((0..).step_by(64))
                {
                    let others = repeated.as_ref().map_or_else(|| &others[start..], |repeated| &repeated[..]);
                    for (at, (value, other)) in values.iter_mut().zip(others).enumerate() {
                        *value = std::hint::select_unpredictable(word >> at & 1 == 1, *other, *value);
                    }
                }
            },
        );
        let valid = |side| {
            signature::nulls(std::slice::from_ref(side), rows)
                .map_or(BooleanBuffer::new_set(rows), NullBuffer::into_inner)
        };
        let nulls = NullBuffer::new(&(bits & &valid(yes)) | &(&!bits & &valid(no)));
        let values = PrimitiveArray::<T>::new(values.into(), Some(nulls).filter(|it| it.null_count() > 0));
        Ok(Arc::new(values.with_data_type(yes.array.data_type().clone())))
    }
    match yes.array.data_type() {
        DataType::Int32 => each::<Int32Type>(bits, yes, no),
        DataType::Int64 => each::<Int64Type>(bits, yes, no),
        DataType::Float64 => each::<Float64Type>(bits, yes, no),
        DataType::Decimal128(..) => each::<Decimal128Type>(bits, yes, no),
        _ => Ok(zip::zip(&BooleanArray::new(bits.clone(), None), &yes.column(bits.len())?, &no.column(bits.len())?)?),
    }
}

/// A kernel and no `CASE`, which would hold each argument twice and so double in size with each level of nesting.
fn coalesce(args: Vec<Typed>) -> Result<Typed> {
    let (mut args, ty) = unify(at_least(1, args)?)?;
    // A Java function may throw on the rows that do not need it.
    if args[1..].iter().any(|arg| java::turn(&arg.expr).is_some()) && !args.iter().any(|arg| arg.expr.is_volatile()) {
        let last = args.pop();
        return case(args.into_iter().map(|arg| (Typed::boolean(arg.expr.clone().is_not_null()), arg)).collect(), last);
    }
    let run = |operands: &[Operand], rows| {
        operands[1..].iter().try_fold(operands[0].column(rows)?, |array, next| match array.nulls().cloned() {
            Some(valid) if valid.null_count() > 0 => select(valid.inner(), &Operand { array, mask: usize::MAX }, next),
            _ => Ok(array),
        })
    };
    Ok(Kernel::new("coalesce", ty, run).on(args))
}

type Comparison = fn(
    &dyn arrow::array::Datum,
    &dyn arrow::array::Datum,
) -> Result<arrow::array::BooleanArray, arrow::error::ArrowError>;

fn extreme(name: &str, args: Vec<Typed>, wins: Comparison) -> Result<Typed> {
    let args = all(at_least(2, args)?, "a primitive type", Type::is_primitive)?;
    // Values that cannot be compared are taken as strings.
    let ty = args.iter().try_fold(Type::Void, |ty, arg| for_comparison(&ty, &arg.ty)).unwrap_or(Type::String);
    let args = args.into_iter().map(|arg| convert(arg, &ty)).collect::<Vec<_>>();
    let run = move |operands: &[Operand], rows| {
        let best = operands[1..].iter().try_fold(operands[0].column(rows)?, |best, next| -> Result<ArrayRef> {
            let next = next.column(rows)?;
            Ok(zip::zip(&wins(&best, &next)?, &best, &next)?)
        })?;
        Ok(match crate::signature::nulls(operands, rows) {
            Some(nulls) => arrow::compute::nullif(&best, &arrow::array::BooleanArray::new(!nulls.inner(), None))?,
            None => best,
        })
    };
    Ok(if ty == Type::Void { Typed::null(ty) } else { Kernel::new(name, ty, run).on(args) })
}

fn elt(args: Vec<Typed>) -> Result<Typed> {
    let mut args = all(at_least(2, args)?, "a primitive type", Type::is_primitive)?;
    let position = crate::cast::cast(args.remove(0), &Type::Int)?;
    let branches = (1..)
        .zip(args)
        .map(|(at, arg)| Ok((call("=", [position.clone(), Typed::int(at)])?, convert(arg, &Type::String))));
    case(branches.collect::<Result<_>>()?, None)
}

/// Values of different types are never equal here.
fn field(args: Vec<Typed>) -> Result<Typed> {
    let mut args = all(at_least(2, args)?, "a primitive type", Type::is_primitive)?;
    let value = args.remove(0);
    let alike = (1..).zip(args).filter(|(_, arg)| discriminant(&arg.ty) == discriminant(&value.ty));
    let branches = alike.map(|(at, arg)| Ok((call("=", [value.clone(), arg])?, Typed::int(at))));
    case(branches.collect::<Result<_>>()?, Some(Typed::int(0)))
}

fn assert_true(args: Vec<Typed>) -> Result<Typed> {
    let [value] = exactly(args)?;
    let run = |operands: &[Operand], rows| match operands[0].column(rows)?.as_boolean().true_count() == rows {
        true => Ok(Arc::new(NullArray::new(rows)) as ArrayRef),
        false => Err(Error::execution("assert_true: the condition is not true")),
    };
    Ok(Kernel::new("assert_true", Type::Void, run).volatile().on([Typed::boolean(condition(value)?)]))
}
