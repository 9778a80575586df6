//! Avro's JSON encoding, in which a union's value names its branch.

use skep_core::Type;
use skep_values::json::write_string;
use skep_values::number::{Float, write_float, write_integer};

use super::decode::{branch, each_part, order_as_java};
use super::read_long;
use super::schema::Schema;

/// `bytes` is what [`super::decode::take`] gave.
pub fn write(schema: &Schema, mut bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut parts = Vec::new();
    if matches!(schema, Schema::Array(_) | Schema::Map(_) | Schema::Record(_)) {
        each_part(schema, &mut bytes, &mut |part| parts.push(Some(part)))?;
    }
    match schema {
        Schema::Null | Schema::Default(..) => out.extend(b"null"),
        Schema::Boolean => out.extend((bytes != [0]).to_string().bytes()),
        Schema::Integer(_) | Schema::Timestamp(..) => write_integer(read_long(&mut bytes)?, out),
        Schema::Float => number(f32::from_le_bytes(*bytes.first_chunk()?), out),
        Schema::Double => number(f64::from_le_bytes(*bytes.first_chunk()?), out),
        Schema::Bytes(Type::Binary | Type::Decimal(..), _) => {
            write_string(encoding_rs::mem::decode_latin1(bytes).as_bytes(), out)
        }
        Schema::Bytes(..) => write_string(bytes, out),
        Schema::Enum(symbols) => write_string(symbols.get(read_long(&mut bytes)? as usize)?.as_bytes(), out),
        Schema::Array(item) => {
            out.push(b'[');
            for (at, part) in parts.into_iter().enumerate() {
                out.extend((at > 0).then_some(b','));
                write(item, part?, out)?;
            }
            out.push(b']');
        }
        Schema::Map(value) => {
            order_as_java(&mut parts);
            let entries = parts.as_chunks().0.iter();
            object(entries.map(|[key, part]| (key.unwrap_or_default(), &**value, *part)), out)?;
        }
        Schema::Record(fields) => {
            object(
                fields.iter().zip(parts).map(|(field, part)| (field.spelling.as_bytes(), &field.schema, part)),
                out,
            )?;
        }
        Schema::Union(branches, names) => match branch(branches, bytes) {
            Some((at, value)) => object([(names[at].as_bytes(), &branches[at], Some(value))], out)?,
            None => out.extend(b"null"),
        },
    }
    Some(())
}

fn object<'a>(
    members: impl IntoIterator<Item = (&'a [u8], &'a Schema, Option<&'a [u8]>)>,
    out: &mut Vec<u8>,
) -> Option<()> {
    out.push(b'{');
    for (at, (name, schema, value)) in members.into_iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        write_string(name, out);
        out.push(b':');
        write(schema, value?, out)?;
    }
    out.push(b'}');
    Some(())
}

/// JSON has no number for NaN and the infinities.
fn number<T: Float + Into<f64>>(value: T, out: &mut Vec<u8>) {
    let quote = (!Into::<f64>::into(value).is_finite()).then_some(b'"');
    out.extend(quote);
    write_float(value, out);
    out.extend(quote);
}
