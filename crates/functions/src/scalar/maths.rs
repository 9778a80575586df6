//! Mathematical functions. Outside its domain, a root, a logarithm or an inverse is NULL. Java takes its cube
//! root and its inverses from fdlibm, as `libm` does, and they differ from the C library's in the last digit.

use std::sync::Mutex;

use arrow::datatypes::Float64Type;
use skep_formats::scalar::collect;
use skep_values::decimal::Rounding;
use skep_values::random::Random;

use super::prelude::*;
use super::rounding::{round, to_whole};

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    generic("round", "x[, places]", "Rounds the printed digits, half away from zero.", |args| round(args, Rounding::HalfUp)),
    generic("bround", "x[, places]", "Rounds the printed digits, half to even.", |args| round(args, Rounding::HalfEven)),
    generic("floor", "x", "The greatest whole number that is not above `x`.", |args| to_whole(args, Rounding::Floor)),
    generic("ceil ceiling", "x", "The least whole number that is not below `x`.", |args| to_whole(args, Rounding::Ceiling)),
    generic("sign", "x", "-1, 0 or 1.", sign),
    fixed("sqrt", "The square root.", &[sig!(|x: Double| -> Double { (x >= 0.0 || x.is_nan()).then(|| x.sqrt()) })]),
    fixed("cbrt", "The cube root.", &[sig!(|x: Double| -> Double { libm::cbrt(x) })]),
    fixed("pow power", "`x` to the power `y`.", &[sig!(|x: Double, y: Double| -> Double { x.powf(y) })]),
    fixed("exp", "e to the power `x`.", &[sig!(|x: Double| -> Double { x.exp() })]),
    fixed("ln", "The natural logarithm.", &[sig!(|x: Double| -> Double { ln(x) })]),
    fixed("log", "The natural logarithm, or that to a base.", &[
        sig!(|x: Double| -> Double { ln(x) }),
        sig!(|base: Double, x: Double| -> Double { ln(x).filter(|_| base > 1.0).map(|ln| ln / base.ln()) }),
    ]),
    fixed("log2", "The logarithm to base 2.", &[sig!(|x: Double| -> Double { ln(x).map(|ln| ln / std::f64::consts::LN_2) })]),
    fixed("log10", "The logarithm to base 10.", &[sig!(|x: Double| -> Double { ln(x).map(|_| x.log10()) })]),
    fixed("sin", "The sine.", &[sig!(|x: Double| -> Double { x.sin() })]),
    fixed("cos", "The cosine.", &[sig!(|x: Double| -> Double { x.cos() })]),
    fixed("tan", "The tangent.", &[sig!(|x: Double| -> Double { x.tan() })]),
    fixed("asin", "The arc sine.", &[sig!(|x: Double| -> Double { (x.abs() <= 1.0).then(|| libm::asin(x)) })]),
    fixed("acos", "The arc cosine.", &[sig!(|x: Double| -> Double { (x.abs() <= 1.0).then(|| libm::acos(x)) })]),
    fixed("atan", "The arc tangent.", &[sig!(|x: Double| -> Double { libm::atan(x) })]),
    fixed("degrees", "Radians as degrees.", &[sig!(|x: Double| -> Double { x * 180.0 / std::f64::consts::PI })]),
    fixed("radians", "Degrees as radians.", &[sig!(|x: Double| -> Double { x / 180.0 * std::f64::consts::PI })]),
    fixed("e", "Euler's number.", &[sig!(|| -> Double { std::f64::consts::E })]),
    fixed("pi", "The number π.", &[sig!(|| -> Double { std::f64::consts::PI })]),
    fixed("factorial", "`n!`, from 0 to 20.", &[sig!(|n: Int| -> Long { (0..=20).contains(&n).then(|| (1..=i64::from(n)).product::<i64>()) })]),
    fixed("width_bucket", "Which of `count` equal buckets between two bounds holds `x`.", &[
        sig!(|x: Double, low: Double, high: Double, count: Int| -> Int { width_bucket(x, low, high, count) }),
    ]),
    generic("rand", "[seed]", "A random number from 0 up to 1. A seed gives Java's sequence.", rand),
];

fn ln(x: f64) -> Option<f64> {
    (x > 0.0 || x.is_nan()).then(|| x.ln())
}

fn sign(args: Vec<Typed>) -> Result<Typed> {
    static SIGN: &[Signature] =
        &[sig!(|x: Double| -> Double { f64::from(i8::from(x != 0.0) * if x > 0.0 { 1 } else { -1 }) })];
    let ty = if matches!(args[..], [Typed { ty: Type::Decimal(..), .. }]) { Type::Int } else { Type::Double };
    Ok(convert(choose("sign", SIGN, args)?, &ty))
}

fn width_bucket(x: f64, low: f64, high: f64, count: i32) -> Result<Option<i32>, String> {
    if count <= 0 || low == high {
        return Err("width_bucket needs two different bounds and at least one bucket".to_owned());
    }
    let bucket = (f64::from(count) * (x - low) / (high - low)).floor() + 1.0;
    Ok(Some(bucket.clamp(0.0, f64::from(count) + 1.0) as i32))
}

fn rand(args: Vec<Typed>) -> Result<Typed> {
    let seed = match &args[..] {
        [] => fastrand::u64(..),
        [seed] if seed.constant().is_some_and(|seed| seed.is_null()) => 0,
        [seed] => seed.constant_integer().ok_or_else(|| seed.mismatch("a constant integer"))? as u64,
        _ => return Err(wrong_count(args.len())),
    };
    // Each batch takes the next stretch of the sequence.
    let random = Mutex::new(Random::new(seed));
    let run = move |_: &[Operand], rows: usize| {
        let mut random = skep_core::lock(&random);
        Ok(collect::<Float64Type>(&Type::Double, (0..rows).map(|_| Some(random.double()))))
    };
    Ok(Kernel::new(format!("rand[{seed}]"), Type::Double, run).volatile().on([]))
}
