//! Arithmetic. Integers wrap, a string counts as a double, and a zero divisor or a decimal's overflow gives NULL.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, AsArray, Decimal128Array};
use arrow::datatypes::*;
use datafusion_expr::{Operator, binary_expr};
use skep_core::MAX_PRECISION;
use skep_formats::scalar::collect;
use skep_values::decimal::{self, Scales};
use skep_values::time::{self, DAY};

use super::prelude::*;
use crate::{coerce, signature};

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    generic("+", "a, b", "The sum of two numbers, or a date or timestamp plus an interval.", |args| binary(Op::Add, args)),
    generic("-", "a, b", "The difference of two numbers, dates or timestamps, or one of those less an interval.", |args| binary(Op::Subtract, args)),
    generic("*", "a, b", "The product.", |args| binary(Op::Multiply, args)),
    generic("/", "a, b", "The quotient, which for integers is a double.", |args| binary(Op::Divide, args)),
    generic("% mod", "a, b", "The remainder, with the sign of `a`.", |args| binary(Op::Remainder, args)),
    generic("pmod", "a, b", "The remainder, with the sign of `b`.", pmod),
    generic("div", "a, b", "The whole part of the quotient, as a bigint.", div),
    generic("negative", "a", "`-a`.", |args| signed("negative", args, |_| true)),
    generic("positive", "a", "`a` itself.", |args| signed("positive", args, |_| false)),
    generic("abs", "a", "The absolute value.", |args| signed("abs", args, |is_negative| is_negative)),
    generic("&", "a, b", "Bitwise and.", |args| bitwise(Operator::BitwiseAnd, args)),
    generic("|", "a, b", "Bitwise or.", |args| bitwise(Operator::BitwiseOr, args)),
    generic("^", "a, b", "Bitwise exclusive or.", |args| bitwise(Operator::BitwiseXor, args)),
    generic("~", "a", "Bitwise not.", |args| {
        let [value] = exactly(args)?;
        let ones = convert(Typed::int(-1), if value.ty.is_integer() { &value.ty } else { &Type::Int });
        bitwise(Operator::BitwiseXor, vec![value, ones])
    }),
    fixed("shiftleft", "Shifts left.", &[
        sig!(|a: Int, bits: Int| -> Int { a.wrapping_shl(bits as u32) }),
        sig!(|a: Long, bits: Int| -> Long { a.wrapping_shl(bits as u32) }),
    ]),
    fixed("shiftright", "Shifts right, keeping the sign.", &[
        sig!(|a: Int, bits: Int| -> Int { a.wrapping_shr(bits as u32) }),
        sig!(|a: Long, bits: Int| -> Long { a.wrapping_shr(bits as u32) }),
    ]),
    fixed("shiftrightunsigned", "Shifts right, bringing in zeros.", &[
        sig!(|a: Int, bits: Int| -> Int { (a as u32).wrapping_shr(bits as u32) as i32 }),
        sig!(|a: Long, bits: Int| -> Long { (a as u64).wrapping_shr(bits as u32) as i64 }),
    ]),
];

fn plus_months(timestamp: i128, months: i64) -> i128 {
    i128::from(time::add_months(time::date_of(timestamp).into(), months)) * DAY + timestamp.rem_euclid(DAY)
}

static TIME_SUMS: &[Signature] = &[
    sig!(|a: Date, b: Months| -> Date { time::add_months(a, b) }),
    sig!(|a: Months, b: Date| -> Date { time::add_months(b, a) }),
    sig!(|a: Time, b: Months| -> Time { plus_months(a, b) }),
    sig!(|a: Months, b: Time| -> Time { plus_months(b, a) }),
    sig!(|a: Time, b: Nanos| -> Time { a.checked_add(b) }),
    sig!(|a: Nanos, b: Time| -> Time { a.checked_add(b) }),
    sig!(|a: Months, b: Months| -> Months { a + b }),
    sig!(|a: Nanos, b: Nanos| -> Nanos { a.checked_add(b) }),
];

static TIME_DIFFERENCES: &[Signature] = &[
    sig!(|a: Date, b: Months| -> Date { time::add_months(a, -b) }),
    sig!(|a: Time, b: Months| -> Time { plus_months(a, -b) }),
    sig!(|a: Time, b: Nanos| -> Time { a.checked_sub(b) }),
    sig!(|a: Time, b: Time| -> Nanos { a.checked_sub(b) }),
    sig!(|a: Months, b: Months| -> Months { a - b }),
    sig!(|a: Nanos, b: Nanos| -> Nanos { a.checked_sub(b) }),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// A number, or a string as a double.
pub fn number(value: Typed) -> Result<Typed> {
    let value = value.expect("a number", |ty| ty.is_numeric() || ty.is_text())?;
    Ok(if value.ty.is_numeric() { value } else { convert(value, &Type::Double) })
}

fn binary(op: Op, args: Vec<Typed>) -> Result<Typed> {
    match op {
        _ if !args.iter().any(|arg| arg.ty.has_date() || arg.ty.is_interval()) => {}
        Op::Add => return choose("plus", TIME_SUMS, args),
        Op::Subtract => return choose("minus", TIME_DIFFERENCES, args),
        _ => {}
    }
    let [a, b] = exactly(args)?.map(number);
    let (a, b) = (a?, b?);
    let ty = match coerce::numeric(&a.ty, &b.ty).unwrap_or(Type::Double) {
        Type::Decimal(..) => return Ok(decimals(op, a, b)),
        _ if op == Op::Divide => Type::Double,
        ty => ty,
    };
    let args = [convert(a, &ty), convert(b, &ty)];
    let (name, own) = (format!("{op:?}").to_lowercase(), ty.clone());
    let run = move |operands: &[Operand], rows| match own {
        Type::TinyInt => natives::<Int8Type>(op, &own, operands, rows),
        Type::SmallInt => natives::<Int16Type>(op, &own, operands, rows),
        Type::Int => natives::<Int32Type>(op, &own, operands, rows),
        Type::BigInt => natives::<Int64Type>(op, &own, operands, rows),
        Type::Float => natives::<Float32Type>(op, &own, operands, rows),
        _ => natives::<Float64Type>(op, &own, operands, rows),
    };
    Ok(Kernel::new(name, ty, run).on(args))
}

fn natives<T: ArrowPrimitiveType>(op: Op, ty: &Type, operands: &[Operand], rows: usize) -> Result<ArrayRef> {
    use arrow::compute::kernels::numeric;
    let datum = |operand: &Operand| -> Box<dyn arrow::array::Datum> {
        let array = Arc::clone(&operand.array);
        if operand.mask == 0 { Box::new(arrow::array::Scalar::new(array)) } else { Box::new(array) }
    };
    let whole = match op {
        Op::Add => numeric::add_wrapping,
        Op::Subtract => numeric::sub_wrapping,
        Op::Multiply => numeric::mul_wrapping,
        Op::Divide => return Ok(pairs::<T, T>(ty, operands, rows, |a, b| (!b.is_zero()).then(|| a.div_wrapping(b)))),
        Op::Remainder => {
            return Ok(pairs::<T, T>(ty, operands, rows, |a, b| (!b.is_zero()).then(|| a.mod_wrapping(b))));
        }
    };
    Ok(whole(&*datum(&operands[0]), &*datum(&operands[1]))?)
}

/// A value of the first operand's Arrow type for each row in which neither operand is NULL.
#[inline]
pub fn pairs<T: ArrowPrimitiveType, U: ArrowPrimitiveType>(
    ty: &Type,
    operands: &[Operand],
    rows: usize,
    combine: impl Fn(T::Native, U::Native) -> Option<T::Native>,
) -> ArrayRef {
    let (a, b) = (operands[0].array.as_primitive::<T>().values(), operands[1].array.as_primitive::<U>().values());
    let (a_mask, b_mask) = (operands[0].mask, operands[1].mask);
    // What lies under a NULL is computed too, which is cheaper than a branch.
    let values = collect::<T>(ty, (0..rows).map(|row| combine(a[row & a_mask], b[row & b_mask])));
    signature::with_nulls::<T>(values, signature::nulls(operands, rows).as_ref())
}

/// For an integer or a decimal.
pub fn as_decimal(value: Typed) -> Typed {
    let (precision, scale) = value.ty.digits().unwrap_or_default();
    convert(value, &Type::Decimal(precision, scale)).shortest()
}

fn decimals(op: Op, a: Typed, b: Typed) -> Typed {
    let (a, b) = (as_decimal(a), as_decimal(b));
    let [(p1, s1), (p2, s2)] =
        [&a, &b].map(|value| value.ty.digits().unwrap_or_default()).map(|(p, s)| (i32::from(p), i32::from(s)));
    let (whole, scale) = match op {
        Op::Add | Op::Subtract => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Op::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Op::Divide => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        Op::Remainder => ((p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    // Past 38 digits the fraction gives way, down to six places.
    let most = i32::from(MAX_PRECISION);
    let scale = scale.min((most - whole).max(6));
    decimals_as(op, a, b, (whole + scale).min(most) as u8, scale as u8)
}

/// Most operands and results have 64 bits, and most sums and products need no rounding. They are computed so, and given if all
/// turn out to be of that kind.
fn small_decimals(op: Op, scales: Scales, precision: u8, operands: &[Operand]) -> Option<Vec<i128>> {
    #[inline(always)]
    fn each(operands: &[Operand], precision: u8, combine: impl Fn(i64, i64) -> i128) -> Option<Vec<i128>> {
        let [a, b] = [0, 1].map(|at| &operands[at].array.as_primitive::<Decimal128Type>().values()[..]);
        // The high word of a value that fits 64 bits only repeats its sign.
        let mut beyond = 0;
        let mut checked = |a: i128, b: i128| {
            let value = combine(a as i64, b as i64);
            beyond |= [a, b, value].iter().fold(0, |bits, it| bits | ((it >> 64) as i64 ^ (*it as i64) >> 63));
            value
        };
        let values: Vec<_> = match (a, b) {
            ([a], _) => b.iter().map(|b| checked(*a, *b)).collect(),
            (_, [b]) => a.iter().map(|a| checked(*a, *b)).collect(),
            _ => a.iter().zip(b).map(|(a, b)| checked(*a, *b)).collect(),
        };
        let fit = || {
            values.iter().fold(0, |bits, value| bits | (*value as i64).unsigned_abs())
                < decimal::power(precision) as u64
        };
        (beyond == 0 && (precision > 18 || fit())).then_some(values)
    }
    let factor = |scale: u8| i64::try_from(decimal::power(scales.result.checked_sub(scale)?)).ok();
    let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
    match op {
        Op::Multiply if scales.left + scales.right == scales.result => each(operands, precision, product),
        Op::Add | Op::Subtract => {
            let (left, right) = (factor(scales.left)?, factor(scales.right)? * if op == Op::Add { 1 } else { -1 });
            each(operands, precision, |a, b| product(a, left) + product(b, right))
        }
        Op::Divide => {
            let shift = (scales.result + scales.right).checked_sub(scales.left).filter(|shift| *shift <= 18)?;
            let factor = decimal::power(shift) as i64;
            let quotient = |a: i64, b: i64| {
                let (dividend, divisor) = (a.checked_mul(factor)?.unsigned_abs(), b.unsigned_abs());
                let size = i128::from((dividend + divisor / 2).checked_div(divisor)?);
                Some(if (a < 0) == (b < 0) { size } else { -size })
            };
            each(operands, precision, |a, b| quotient(a, b).unwrap_or(i128::MAX))
        }
        _ => None,
    }
}

pub fn decimals_as(op: Op, a: Typed, b: Typed, precision: u8, scale: u8) -> Typed {
    let [left, right] = [&a, &b].map(|value| value.ty.digits().unwrap_or_default().1);
    let (scales, ty) = (Scales { left, right, result: scale }, Type::Decimal(precision, scale));
    let run = move |operands: &[Operand], rows| {
        if let Some(values) = small_decimals(op, scales, precision, operands) {
            let nulls = signature::nulls(operands, rows);
            return Ok(Arc::new(
                Decimal128Array::new(values.into(), nulls).with_data_type(DataType::Decimal128(precision, scale as i8)),
            ) as _);
        }
        Ok(pairs::<Decimal128Type, Decimal128Type>(&Type::Decimal(precision, scale), operands, rows, |a, b| {
            let value = match op {
                Op::Add => scales.add(a, b),
                Op::Subtract => scales.add(a, b.wrapping_neg()),
                Op::Multiply => scales.multiply(a, b),
                Op::Divide => scales.divide(a, b),
                Op::Remainder => scales.remainder(a, b),
            };
            decimal::fit(value?, precision)
        }))
    };
    // The engine tells expressions apart by their names, and `avg` divides to other digits than `/` does.
    Kernel::new(format!("{op:?}[{precision},{scale}]").to_lowercase(), ty, run).on([a, b])
}

/// A decimal divided by a count, with the given digits.
pub fn mean(sum: Typed, count: Typed, precision: u8, scale: u8) -> Typed {
    decimals_as(Op::Divide, sum, as_decimal(count), precision, scale)
}

fn pmod(args: Vec<Typed>) -> Result<Typed> {
    let [a, b] = exactly(args)?;
    let shifted = call("+", [call("%", [a.clone(), b.clone()])?, b.clone()])?;
    let rest = call("%", [shifted, b.clone()])?;
    let wider = || coerce::numeric(&as_decimal(a).ty, &as_decimal(b).ty);
    Ok(matches!(rest.ty, Type::Decimal(..)).then(wider).flatten().map_or(rest.clone(), |ty| convert(rest, &ty)))
}

fn div(args: Vec<Typed>) -> Result<Typed> {
    static WHOLE: &[Signature] = &[sig!(|a: Long, b: Long| -> Long { (b != 0).then(|| a.wrapping_div(b)) })];
    match args.iter().all(|arg| arg.ty.is_integer()) {
        true => choose("div", WHOLE, args),
        false => Ok(convert(call("/", args)?, &Type::BigInt)),
    }
}

/// Negates the values for which `flip`, told whether the value is negative, says so. NaN keeps its sign, by which the
/// engine sorts it last.
fn signed(name: &str, args: Vec<Typed>, flip: fn(bool) -> bool) -> Result<Typed> {
    fn each<T: ArrowPrimitiveType>(values: &ArrayRef, flip: fn(bool) -> bool) -> ArrayRef {
        let flipped = values.as_primitive::<T>().unary::<_, T>(|it| {
            if flip(it.is_lt(T::Native::ZERO)) && it.partial_cmp(&it).is_some() { it.neg_wrapping() } else { it }
        });
        Arc::new(flipped.with_data_type(values.data_type().clone()))
    }
    let [value] = exactly(args)?;
    let value = match value.ty {
        Type::TinyInt | Type::SmallInt if name == "abs" => convert(value, &Type::Int),
        Type::Float if name == "abs" => convert(value, &Type::Double),
        Type::IntervalYearMonth | Type::IntervalDayTime => value,
        _ => number(value)?,
    };
    let ty = value.ty.clone();
    Ok(unary(name, value, ty, move |values| {
        Ok(match values.data_type() {
            DataType::Int8 => each::<Int8Type>(values, flip),
            DataType::Int16 => each::<Int16Type>(values, flip),
            DataType::Int32 => each::<Int32Type>(values, flip),
            DataType::Int64 => each::<Int64Type>(values, flip),
            DataType::Float32 => each::<Float32Type>(values, flip),
            DataType::Float64 => each::<Float64Type>(values, flip),
            _ => each::<Decimal128Type>(values, flip),
        })
    }))
}

fn bitwise(operator: Operator, args: Vec<Typed>) -> Result<Typed> {
    let [a, b] = exactly(args)?.map(|arg| arg.expect("an integer", Type::is_integer));
    let (a, b) = (a?, b?);
    let ty = coerce::common(&a.ty, &b.ty).filter(Type::is_integer).unwrap_or(Type::Int);
    Ok(Typed::new(binary_expr(convert(a, &ty).expr, operator, convert(b, &ty).expr), ty))
}

#[test]
fn small_decimals_give_what_large_ones_would() {
    let (mut random, mut given) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..20_000 {
        let [a, b] = [(); 2].map(|()| random.i128(..) >> random.u32(60..128));
        let scales = Scales { left: random.u8(..4), right: random.u8(..4), result: random.u8(..9) };
        let operands = [a, b].map(|value| Operand { array: Arc::new(Decimal128Array::from(vec![value])), mask: 0 });
        let precision = random.u8(1..=38);
        let exact =
            [(Op::Add, scales.add(a, b)), (Op::Multiply, scales.multiply(a, b)), (Op::Divide, scales.divide(a, b))];
        for (op, exact) in exact {
            if let Some(quick) = small_decimals(op, scales, precision, &operands) {
                assert_eq!(Some(quick[0]), exact.and_then(|value| decimal::fit(value, precision)), "{a} {op:?} {b}");
                given += 1;
            }
        }
    }
    assert!(given > 10_000, "{given}");
}
