//! Avro's container files, with Hive's mapping of types.

mod decode;
mod json;
mod read;
mod schema;
mod write;

pub use read::{AvroReader, read_metadata};
use schema::Schema;
use skep_core::settings::{AVRO_CODEC, COMPRESS_OUTPUT};
use skep_core::table::Column;
use skep_core::{Error, Result};
use skep_fs::{FileSystem, Location, Store};
pub use write::AvroWriter;

use crate::properties::{Lookup, choose};

const MAGIC: &[u8] = b"Obj\x01";
const SCHEMA_KEY: &str = "avro.schema";
const CODEC_KEY: &str = "avro.codec";

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The table's own, as JSON. Without one, its columns give the schema.
    schema: Option<String>,
    codec: String,
}

#[derive(Clone, Copy)]
enum Packing {
    None,
    Deflate,
    /// With the plain bytes' checksum after it.
    Snappy,
    /// By the class of Hadoop's codec for the same stream.
    Stream(&'static str),
    Xz,
}

impl Packing {
    fn named(name: &str) -> Result<Self> {
        let (bzip2, zstd) = (Self::Stream("BZip2Codec"), Self::Stream("ZStandardCodec"));
        let known = [
            ("null", Self::None),
            ("deflate", Self::Deflate),
            ("snappy", Self::Snappy),
            ("bzip2", bzip2),
            ("zstandard", zstd),
            ("xz", Self::Xz),
        ];
        choose(AVRO_CODEC.name, name, &known).map_err(|_| Error::not_implemented(format!("Avro's codec `{name}`")))
    }
}

impl Options {
    pub fn new(properties: &Lookup, fs: &FileSystem) -> Result<Self> {
        let given = |name| properties.get(name).filter(|value| *value != "none");
        let schema = match (given("avro.schema.literal"), given("avro.schema.url")) {
            (None, Some(url)) => {
                let location = Location::resolve(url, Store::Warehouse, properties.settings)?;
                let bytes = fs.read(&location).map_err(|it| it.within("`avro.schema.url`"))?;
                Some(String::from_utf8_lossy(&bytes).into_owned())
            }
            (literal, _) => literal.map(str::to_owned),
        };
        let codec = if properties.settings.flag(&COMPRESS_OUTPUT) { properties.text(&AVRO_CODEC) } else { "null" };
        let schema = schema.map(|json| json.trim_start_matches('\u{feff}').to_owned());
        Ok(Self { schema, codec: codec.to_lowercase() })
    }

    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    fn json(&self, columns: &[Column]) -> Result<String> {
        self.schema.clone().map_or_else(|| schema::describe(columns), Ok)
    }

    pub fn settle(&self, columns: &mut Vec<Column>) -> Result<()> {
        *columns = Schema::parse(&self.json(columns)?)?.columns();
        Ok(())
    }
}

/// Avro's integers: seven bits to a byte, with the sign in the lowest bit.
#[inline]
pub fn read_long(bytes: &mut &[u8]) -> Option<i64> {
    let mut coded = 0u64;
    for shift in (0..70).step_by(7) {
        let byte = *bytes.split_off_first()?;
        coded |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some((coded >> 1) as i64 ^ -((coded & 1) as i64));
        }
    }
    None
}

#[inline]
fn write_long(value: i64, out: &mut Vec<u8>) {
    let mut coded = ((value << 1) ^ (value >> 63)) as u64;
    while coded >= 0x80 {
        out.push(coded as u8 | 0x80);
        coded >>= 7;
    }
    out.push(coded as u8);
}

#[inline]
fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}
