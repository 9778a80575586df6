//! ORC, version 0.12 as Hive writes it. Version 0.11 is read too.

mod bits;
mod bloom;
mod compression;
mod integers;
mod proto;
mod read;
mod runs;
mod schema;
mod write;

use compression::Compression;
pub use read::{OrcReader, Revisions, RowId, Tail};
pub(crate) use runs::take_varint;
use skep_core::settings::{HIVE_ORC_COMPRESS, ORC_BY_POSITION, ORC_COMPRESS};
use skep_core::{Error, Result};
use skep_fs::Input;
pub use write::OrcWriter;

use crate::properties::Lookup;

const MAGIC: &[u8] = b"ORC";
/// Before compression. A quarter of Hive's, which suits HDFS blocks: here a stripe is what a writer holds in memory.
const STRIPE_SIZE: usize = 16 << 20;
/// Timestamps count from 2015-01-01 00:00:00 in the writer's zone.
const TIMESTAMP_BASE: i64 = 1_420_070_400;

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    compression: Compression,
    stripe_size: usize,
    /// How many rows an entry of the row index covers. Zero means that there is none.
    group_rows: u32,
    bloom_columns: Vec<String>,
    false_positives: f64,
    by_position: bool,
}

impl Options {
    pub fn new(properties: &Lookup) -> Result<Self> {
        const INDEX: &str = "orc.create.index";
        let default = properties.settings.renamed(&ORC_COMPRESS, &HIVE_ORC_COMPRESS);
        let has_index = properties.get(INDEX).is_none() || properties.flag(INDEX);
        let bloom_columns = properties.get("orc.bloom.filter.columns").unwrap_or_default().split(',');
        Ok(Self {
            group_rows: if has_index { properties.number("orc.row.index.stride", 10_000)? } else { 0 }.min(1 << 24),
            bloom_columns: bloom_columns.map(|name| name.trim().to_lowercase()).collect(),
            false_positives: properties.number("orc.bloom.filter.fpp", 0.05f64)?.clamp(1e-9, 0.9),
            compression: Compression::named(properties.get(ORC_COMPRESS.name).unwrap_or(default))?,
            stripe_size: properties.number("orc.stripe.size", STRIPE_SIZE)?,
            by_position: properties.is_on(&ORC_BY_POSITION),
        })
    }

    pub fn by_position(&self) -> Self {
        Self { by_position: true, ..self.clone() }
    }
}

pub fn has_postscript(input: &Input) -> bool {
    Tail::postscript(input).is_ok()
}

fn damaged(what: &str) -> Error {
    Error::execution(format!("the ORC file is damaged: {what}"))
}
