//! `CAST`. A value that does not convert becomes NULL, and an integer that does not fit wraps, as in Java.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, new_null_array};
use arrow::datatypes::*;
use skep_core::strings::{self, BytesBuilder};
use skep_core::{Error, Result, Type};
use skep_formats::nested;
use skep_formats::scalar::{self, Scalars, collect};
use skep_values::decimal::{self, Rounding};
use skep_values::time::{self, DAY, SECOND};
use skep_values::zone::{self, Zone};

use crate::kernel::unary;
use crate::signature::with_nulls;
use crate::{Typed, call};

pub fn is_allowed(from: &Type, to: &Type) -> bool {
    let is_plain = |ty: &Type| ty.is_numeric() || ty.is_temporal() || *ty == Type::Boolean;
    let children = || from.children().into_iter().zip(to.children()).all(|(from, to)| is_allowed(from, to));
    match (from, to) {
        (Type::Void, _) => true,
        _ if !from.is_primitive() || !to.is_primitive() => {
            std::mem::discriminant(from) == std::mem::discriminant(to)
                && from.children().len() == to.children().len()
                && children()
        }
        (_, Type::Date | Type::TimestampLocal(_)) => from.is_text() || from.has_date(),
        (Type::TimestampLocal(_), _) => to.is_text() || to.has_date(),
        _ => from == to || from.is_text() || to.is_text() || (is_plain(from) && is_plain(to)),
    }
}

pub fn cast(value: Typed, to: &Type) -> Result<Typed> {
    match is_allowed(&value.ty, to) {
        true => Ok(convert(value, to)),
        false => Err(Error::semantic(format!("cannot convert {} to {to}", value.ty))),
    }
}

/// A cast that is known to be allowed.
pub fn convert(value: Typed, to: &Type) -> Typed {
    if value.ty == *to || (value.ty.is_text() && *to == Type::String) {
        return Typed::new(value.expr, to.clone());
    }
    let (from, target) = (value.ty.clone(), to.clone());
    unary(format!("to_{to}"), value, to.clone(), move |values| column(values, &from, &target))
}

/// A primitive value as Java's `toString` gives it. It differs from a cast in one way: a boolean is `true`, not `TRUE`.
pub fn java_text(value: Typed) -> Typed {
    let (is_word, text) = (value.ty == Type::Boolean, convert(value, &Type::String));
    if is_word { call("lower", [text.clone()]).unwrap_or(text) } else { text }
}

/// A `char` as a string that has its padding.
pub fn padded(value: Typed) -> Typed {
    let Type::Char(length) = value.ty else { return value };
    call("rpad", [value.clone(), Typed::int(length as i32), Typed::text(" ")]).unwrap_or(value)
}

/// Also serves for a file whose types are not the table's. There, a struct may lack fields.
pub fn column(values: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    Ok(match (from, to) {
        _ if from == to => Arc::clone(values),
        (Type::Void, _) => new_null_array(&to.arrow(), values.len()),
        _ if !from.is_primitive() || !to.is_primitive() => compound(values, from, to)?,
        (_, Type::String) if from.is_text() => Arc::clone(values),
        (_, Type::Varchar(length) | Type::Char(length)) => {
            strings::fit(column(values, from, &Type::String)?.as_string_view(), *length, matches!(to, Type::Char(_)))
        }
        (_, Type::String | Type::Binary) => to_bytes(values, from, to),
        (_, Type::Boolean) if from.is_text() => {
            let is_false =
                |text: &str| ["", "0", "no", "off", "false"].iter().any(|word| word.eq_ignore_ascii_case(text));
            Arc::new(BooleanArray::from_unary(values.as_string_view(), |text| !is_false(text)))
        }
        (_, Type::Timestamp) if from.is_text() => {
            let clock = |text: Option<&str>| zone::parse_leniently(text?.as_bytes());
            collect::<Decimal128Type>(to, values.as_string_view().iter().map(clock))
        }
        _ if from.is_text() => {
            scalar::parse(to, values.as_string_view().iter().map(|text| text.map(str::as_bytes)), 0)?
        }
        (Type::TimestampLocal(shown), _) => {
            let (zone, _) = Zone::of_session(shown.0.as_deref());
            let clocks = each::<Decimal128Type, Decimal128Type>(values, from, |instant| Some(zone.clock(instant)));
            column(&clocks, &Type::Timestamp, to)?
        }
        (_, Type::TimestampLocal(shown)) => {
            let (clocks, (zone, _)) = (column(values, from, &Type::Timestamp)?, Zone::of_session(shown.0.as_deref()));
            each::<Decimal128Type, Decimal128Type>(&clocks, to, |clock| Some(zone.first_instant(clock)))
        }
        (Type::Date, Type::Timestamp) => {
            each::<Date32Type, Decimal128Type>(values, to, |days| Some(i128::from(days) * DAY))
        }
        (Type::Timestamp, Type::Date) => {
            each::<Decimal128Type, Date32Type>(values, to, |nanos| Some(time::date_of(nanos)))
        }
        (Type::Date, _) => new_null_array(&to.arrow(), values.len()),
        (_, Type::Boolean) => {
            let doubles = column(values, from, &Type::Double)?;
            Arc::new(BooleanArray::from_unary(doubles.as_primitive::<Float64Type>(), |value| value != 0.0))
        }
        // Seconds that do not fit are NULL, which is also the rule of Arrow's cast.
        (Type::Timestamp, _) if to.is_integer() => {
            let seconds =
                each::<Decimal128Type, Int64Type>(values, &Type::BigInt, |nanos| Some(time::seconds(nanos).0));
            arrow::compute::cast(&seconds, &to.arrow())?
        }
        (Type::Timestamp, Type::Float | Type::Double) => {
            let sum = |(seconds, nanos): (i64, u32)| seconds as f64 + f64::from(nanos) / 1e9;
            let doubles =
                each::<Decimal128Type, Float64Type>(values, &Type::Double, |nanos| Some(sum(time::seconds(nanos))));
            arrow::compute::cast(&doubles, &to.arrow())?
        }
        (Type::Timestamp, _) => from_decimals(values, 9, to)?,
        (Type::Decimal(_, scale), _) => from_decimals(values, *scale, to)?,
        (Type::Float | Type::Double, _) => from_floats(values, from, to)?,
        _ if from.is_integer() || *from == Type::Boolean => {
            from_integers(&arrow::compute::cast(values, &DataType::Int64)?, to)?
        }
        _ => return Err(impossible(from, to)),
    })
}

fn impossible(from: &Type, to: &Type) -> Error {
    Error::execution(format!("cannot convert {from} to {to}"))
}

#[inline]
pub(crate) fn each<F: ArrowPrimitiveType, T: ArrowPrimitiveType>(
    values: &dyn Array,
    to: &Type,
    convert: impl Fn(F::Native) -> Option<T::Native>,
) -> ArrayRef {
    let converted = collect::<T>(to, values.as_primitive::<F>().values().iter().map(|value| convert(*value)));
    with_nulls::<T>(converted, values.nulls())
}

fn to_bytes(values: &ArrayRef, from: &Type, to: &Type) -> ArrayRef {
    let texts = values.as_string_view_opt().filter(|_| !matches!(from, Type::Char(_)));
    if let Some(texts) = texts.filter(|texts| !texts.bytes_iter().any(strings::may_hold_stray)) {
        return Arc::new(texts.clone().to_binary_view());
    }
    let (scalars, mut builder, mut text) = (Scalars::new(values, from), BytesBuilder::new(values.len()), Vec::new());
    for row in 0..values.len() {
        text.clear();
        match scalars.as_ref().filter(|_| values.is_valid(row)) {
            None => {
                builder.push_null();
                continue;
            }
            Some(Scalars::Boolean(values)) => {
                text.extend_from_slice(if values.value(row) { b"TRUE" } else { b"FALSE" })
            }
            Some(scalars) => scalars.write_shortest(row, &mut text),
        }
        if from.is_text() {
            strings::restore(&mut text, 0);
        }
        builder.push(&text);
    }
    scalar::finish_bytes(to, builder)
}

fn from_integers(values: &ArrayRef, to: &Type) -> Result<ArrayRef> {
    let longs = values.as_primitive::<Int64Type>();
    Ok(match to {
        Type::TinyInt => Arc::new(longs.unary::<_, Int8Type>(|value| value as i8)),
        Type::SmallInt => Arc::new(longs.unary::<_, Int16Type>(|value| value as i16)),
        Type::Int => Arc::new(longs.unary::<_, Int32Type>(|value| value as i32)),
        Type::BigInt | Type::Float | Type::Double => arrow::compute::cast(values, &to.arrow())?,
        Type::Decimal(19.., 0) => Arc::new(longs.unary::<_, Decimal128Type>(i128::from).with_data_type(to.arrow())),
        Type::Decimal(precision, scale) => each::<Int64Type, Decimal128Type>(values, to, |value| {
            decimal::fit(decimal::rescale(value.into(), 0, (*scale).into())?, *precision)
        }),
        // Hive reads an integer as milliseconds, though it reads any other number as seconds.
        Type::Timestamp => {
            each::<Int64Type, Decimal128Type>(values, to, |millis| Some(i128::from(millis) * SECOND / 1000))
        }
        _ => return Err(impossible(&Type::BigInt, to)),
    })
}

/// Seconds, of which any digits past the nanoseconds are dropped.
fn timestamp(digits: i128, scale: i32) -> Option<i128> {
    let nanos = decimal::shorten(digits, (scale - 9).max(0) as u32, Rounding::TowardZero);
    decimal::fit(decimal::rescale(nanos, scale.min(9), 9)?, 27)
}

fn from_floats(values: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    let doubles = arrow::compute::cast(values, &DataType::Float64)?;
    let whole = |convert: fn(f64) -> i64| {
        Arc::new(doubles.as_primitive::<Float64Type>().unary::<_, Int64Type>(convert)) as ArrayRef
    };
    match to {
        Type::Float | Type::Double => Ok(arrow::compute::cast(&doubles, &to.arrow())?),
        Type::BigInt => Ok(whole(|value| value as i64)),
        _ if to.is_integer() => from_integers(&whole(|value| (value as i32).into()), to),
        Type::Decimal(precision, scale) => Ok(each::<Float64Type, Decimal128Type>(&doubles, to, |value| {
            let (digits, own) =
                if *from == Type::Float { decimal::of_float(value as f32) } else { decimal::of_float(value) }?;
            decimal::fit(decimal::rescale(digits, own, (*scale).into())?, *precision)
        })),
        Type::Timestamp => Ok(each::<Float64Type, Decimal128Type>(&doubles, to, |value| {
            decimal::of_float(value).and_then(|(digits, scale)| timestamp(digits, scale))
        })),
        _ => Err(impossible(from, to)),
    }
}

/// Gives nothing unless all the decimals fit, with no rounding. That takes one look at them all, and no branch for each.
pub fn widened(values: &ArrayRef, scale: u8, precision: u8, new_scale: u8) -> Option<ArrayRef> {
    let (values, more) = (values.as_primitive::<Decimal128Type>(), new_scale.checked_sub(scale)?);
    let sizes = values.values().iter().fold(0, |bits, value| bits | (value ^ value >> 127));
    decimal::fit(sizes.checked_add(1)?, precision.checked_sub(more)?)?;
    let factor = decimal::power(more);
    let values = if more == 0 { values.clone() } else { values.unary(|value| value * factor) };
    Some(Arc::new(values.with_data_type(DataType::Decimal128(precision, new_scale as i8))))
}

fn from_decimals(values: &ArrayRef, scale: u8, to: &Type) -> Result<ArrayRef> {
    match to {
        Type::Float | Type::Double => {
            let doubles = each::<Decimal128Type, Float64Type>(values, &Type::Double, |value| {
                Some(decimal::to_double(value, scale.into()))
            });
            Ok(arrow::compute::cast(&doubles, &to.arrow())?)
        }
        // Here a value that does not fit is NULL, which is also the rule of Arrow's cast.
        _ if to.is_integer() => {
            let whole = |value| decimal::shorten(value, scale.into(), Rounding::TowardZero).try_into().ok();
            Ok(arrow::compute::cast(&each::<Decimal128Type, Int64Type>(values, &Type::BigInt, whole), &to.arrow())?)
        }
        Type::Decimal(precision, new_scale) if let Some(widened) = widened(values, scale, *precision, *new_scale) => {
            Ok(widened)
        }
        Type::Decimal(precision, new_scale) => Ok(each::<Decimal128Type, Decimal128Type>(values, to, |value| {
            decimal::fit(decimal::rescale(value, scale.into(), (*new_scale).into())?, *precision)
        })),
        Type::Timestamp => {
            Ok(each::<Decimal128Type, Decimal128Type>(values, to, |value| timestamp(value, scale.into())))
        }
        _ => Err(impossible(&Type::Decimal(38, scale), to)),
    }
}

fn compound(values: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
    let parts = |columns: &[ArrayRef], rows: usize| -> Result<Vec<ArrayRef>> {
        let (sources, targets) = (from.children(), to.children());
        let part = |(at, target): (usize, &&Type)| match source_of(from, to, at).filter(|at| *at < sources.len()) {
            Some(at) => column(&columns[at], sources[at], target),
            None => Ok(new_null_array(&target.arrow(), rows)),
        };
        targets.iter().enumerate().map(part).collect()
    };
    match (from, to) {
        (Type::Array(from), Type::Array(to)) => {
            let lists = values.as_list::<i32>();
            nested::with_items(lists.offsets().clone(), column(lists.values(), from, to)?, lists.nulls().cloned())
        }
        (Type::Map(..), Type::Map(..)) => {
            let lists = values.as_list::<i32>();
            let entries = lists.values().as_struct();
            let entries = nested::record(to, parts(entries.columns(), entries.len())?, None, entries.len())?;
            nested::with_items(lists.offsets().clone(), entries, lists.nulls().cloned())
        }
        (Type::Struct(_), Type::Struct(_)) | (Type::Union(_), Type::Union(_))
            if from.children().len() <= to.children().len() || matches!(to, Type::Struct(_)) =>
        {
            let (tag, fields) = values.as_struct().columns().split_at(usize::from(matches!(to, Type::Union(_))));
            nested::record(to, [tag, &parts(fields, values.len())?].concat(), values.nulls().cloned(), values.len())
        }
        _ => Err(impossible(from, to)),
    }
}

/// Which part of `from` fills part `at` of `to`. Structs of one size match by position, as `INSERT` needs, and a
/// struct that has gained or lost fields matches by name.
fn source_of(from: &Type, to: &Type, at: usize) -> Option<usize> {
    match (from, to) {
        (Type::Struct(from), Type::Struct(to)) if from.len() != to.len() => {
            from.iter().position(|(name, _)| *name == to[at].0)
        }
        _ => Some(at),
    }
}
