//! Cuts Avro's values into fields, and decodes those.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, NullArray};
use arrow::datatypes::*;
use skep_core::{Error, Result, Type};
use skep_values::decimal;
use skep_values::time::Zone;

use super::read_long;
use super::schema::Schema;
use crate::fields::{self, Cut, Field};
use crate::flaws::Misfits;
use crate::writable::{big_integer, sized};
use crate::{scalar, serdes};

/// Values that take no bytes could otherwise be claimed without end.
pub const MOST_EMPTY_VALUES: usize = 1 << 16;

/// Takes the next value. A string comes without its length.
#[inline]
pub fn take<'t>(schema: &Schema, bytes: &mut &'t [u8]) -> Option<&'t [u8]> {
    let before = *bytes;
    let schema = match schema {
        Schema::Bytes(_, None) => return sized(bytes, read_long),
        Schema::Union(branches, _) => branches.get(read_long(bytes)? as usize)?,
        _ => schema,
    };
    match schema {
        Schema::Null | Schema::Default(..) => {}
        Schema::Boolean => drop(bytes.split_off(..1)?),
        Schema::Float => drop(bytes.split_off(..4)?),
        Schema::Double => drop(bytes.split_off(..8)?),
        Schema::Bytes(_, Some(size)) => drop(bytes.split_off(..*size)?),
        Schema::Bytes(_, None) => drop(sized(bytes, read_long)?),
        Schema::Integer(_) | Schema::Timestamp(..) | Schema::Enum(_) => drop(read_long(bytes)?),
        _ => each_part(schema, bytes, &mut |_| {})?,
    }
    before.get(..before.len() - bytes.len())
}

/// Takes a record's fields, an array's items, or a map's keys and values.
pub fn each_part<'t>(schema: &Schema, bytes: &mut &'t [u8], visit: &mut dyn FnMut(&'t [u8])) -> Option<()> {
    let (Schema::Array(item) | Schema::Map(item)) = schema else {
        return schema.fields().iter().try_for_each(|field| take(&field.schema, bytes).map(&mut *visit));
    };
    // A negative count is followed by the size of its block.
    while let Some(count) = Some(read_long(bytes)?).filter(|count| *count != 0) {
        if count < 0 {
            read_long(bytes)?;
        }
        for _ in 0..Some(count.unsigned_abs()).filter(|count| *count <= bytes.len().max(MOST_EMPTY_VALUES) as u64)? {
            if let Schema::Map(_) = schema {
                visit(sized(bytes, read_long)?);
            }
            visit(take(item, bytes)?);
        }
    }
    Some(())
}

/// Which branch a union's value is of, and the value. Gives nothing for `null`.
#[inline]
pub fn branch<'t>(branches: &[Schema], mut bytes: &'t [u8]) -> Option<(usize, &'t [u8])> {
    let at = read_long(&mut bytes)? as usize;
    match branches.get(at)? {
        Schema::Null => None,
        Schema::Bytes(_, None) => Some((at, sized(&mut bytes, read_long)?)),
        _ => Some((at, bytes)),
    }
}

/// `fields` are what [`take`] gave. Instants are shown as the clocks of `zone` showed them.
pub fn column(schema: &Schema, fields: &[Field], zone: Zone) -> Result<ArrayRef> {
    let (ty, children, each) = (&schema.ty(), schema.children(), || fields.iter().copied());
    let longs = || each().map(|field| read_long(&mut field?));
    let parts = |mut bytes, parts: &mut Vec<_>| {
        Ok(each_part(schema, &mut bytes, &mut |part| parts.push(Some(part))).map_or(Cut::Null, |()| Cut::Parts))
    };
    let misfits = &mut Misfits::default();
    Ok(match (schema, ty) {
        (Schema::Default(_, json), _) => {
            let defaults: Vec<_> = each().map(|field| field.map(|_| json.as_bytes())).collect();
            serdes::json::Options::default().decode(ty, &defaults, misfits)?
        }
        (_, Type::Void) => Arc::new(NullArray::new(fields.len())),
        (Schema::Union(branches, _), _) if children.len() == 1 => {
            column(children[0], &each().map(|field| Some(branch(branches, field?)?.1)).collect::<Vec<_>>(), zone)?
        }
        (Schema::Union(branches, _), _) => {
            let cut = |bytes, parts: &mut Vec<_>| {
                let Some((at, value)) = branch(branches, bytes) else { return Ok(Cut::Null) };
                parts.push(Some(value));
                Ok(Cut::Tagged(branches[..at].iter().filter(|branch| !matches!(branch, Schema::Null)).count()))
            };
            fields::assemble(ty, fields, cut, |at, values| column(children[at], values, zone))?
        }
        (Schema::Array(items), _) => fields::assemble(ty, fields, parts, |_, parts| column(items, parts, zone))?,
        (Schema::Map(values), _) => {
            let children = [&Schema::Bytes(Type::String, None), values];
            let entries = |bytes, entries: &mut Vec<_>| parts(bytes, entries).inspect(|_| order_as_java(entries));
            fields::assemble(ty, fields, entries, |at, parts| column(children[at], parts, zone))?
        }
        (Schema::Record(_), _) => fields::assemble(ty, fields, parts, |at, parts| column(children[at], parts, zone))?,
        (Schema::Enum(symbols), _) => {
            let symbol = |at: i64| symbols.get(at as usize).map(String::as_bytes).ok_or_else(unknown_symbol);
            fields::bytes(
                ty,
                longs().map(|at| at.map(symbol).transpose()).collect::<Result<Vec<_>>>()?.into_iter(),
                misfits,
            )
        }
        (Schema::Timestamp(unit, is_instant), _) => {
            let zone = if *is_instant { zone } else { Zone::UTC };
            let clock = |units| zone.clock(i128::from(units) * i128::from(*unit));
            scalar::collect::<Decimal128Type>(ty, longs().map(|units| units.map(clock)))
        }
        (_, Type::Boolean) => Arc::new(each().map(|field| field.map(|byte| byte != [0])).collect::<BooleanArray>()),
        (_, Type::Int) => scalar::collect::<Int32Type>(ty, longs().map(|value| Some(value? as i32))),
        (_, Type::Date) => scalar::collect::<Date32Type>(ty, longs().map(|value| Some(value? as i32))),
        (_, Type::BigInt) => scalar::collect::<Int64Type>(ty, longs()),
        (_, Type::Float) => {
            scalar::collect::<Float32Type>(ty, each().map(|it| Some(f32::from_le_bytes(*it?.first_chunk()?))))
        }
        (_, Type::Double) => {
            scalar::collect::<Float64Type>(ty, each().map(|it| Some(f64::from_le_bytes(*it?.first_chunk()?))))
        }
        (_, Type::Decimal(precision, _)) => {
            scalar::collect::<Decimal128Type>(ty, each().map(|field| decimal::fit(big_integer(field?)?, *precision)))
        }
        _ => fields::bytes(ty, each(), misfits),
    })
}

/// Hive reads the keys and values of a map into a `HashMap`, and gives them in the order of its table.
pub fn order_as_java(parts: &mut [Field]) {
    let entries = parts.as_chunks_mut::<2>().0;
    let size = (entries.len() * 4).div_ceil(3).next_power_of_two().max(16) as u32;
    entries.sort_by_cached_key(|[key, _]| {
        let key = String::from_utf8_lossy(key.unwrap_or_default());
        let hash = key.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        (hash ^ hash >> 16) % size
    });
}

fn unknown_symbol() -> Error {
    Error::execution("the Avro file is damaged: an enum has no such symbol")
}
