//! Parquet. The `parquet` crate handles footers and pages, writing, and all columns but the [`flat`] ones. What the columns
//! mean is decided here, by Hive's rules.

mod flat;
mod layout;
mod leaf;
mod merge;
mod pages;
mod read;
mod runs;
mod write;

pub use merge::{RowGroupCopier, merge_key};
pub use read::ParquetReader;
use skep_core::settings::{PARQUET_BY_POSITION, PARQUET_COMPRESSION, PARQUET_SKIPS_ZONES};
use skep_core::{Error, Result};
pub use write::ParquetWriter;

use crate::guard;
use crate::properties::Lookup;

const PIECE_ROWS: usize = 8192;
/// An INT96 is the nanoseconds of a day and then its Julian number. This is that of 1970-01-01.
const JULIAN_EPOCH: i128 = 2_440_588;

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// As the table names it. Only a writer needs to know it.
    compression: String,
    /// If the table gives one.
    row_group_size: Option<usize>,
    has_dictionaries: bool,
    by_position: bool,
    /// Whether the INT96 timestamps of writers other than Java's are readings of a clock.
    skips_zones: bool,
}

impl Options {
    pub fn new(properties: &Lookup) -> Result<Self> {
        const DICTIONARY: &str = "parquet.enable.dictionary";
        const SIZE: &str = "parquet.block.size";
        Ok(Self {
            compression: properties.text(&PARQUET_COMPRESSION).to_owned(),
            row_group_size: properties.get(SIZE).map(|_| properties.number(SIZE, 0)).transpose()?,
            has_dictionaries: properties.get(DICTIONARY).is_none() || properties.flag(DICTIONARY),
            by_position: properties.is_on(&PARQUET_BY_POSITION),
            skips_zones: properties.is_on(&PARQUET_SKIPS_ZONES),
        })
    }
}

fn damaged(what: impl std::fmt::Display) -> Error {
    let what = what.to_string();
    match what.rsplit_once("NYI: ").or(what.rsplit_once("Disabled feature at compile time: ")) {
        Some((_, feature)) => Error::not_implemented(format!("a feature of this Parquet file ({feature})")),
        None => {
            Error::execution(format!("the Parquet file is damaged: {}", what.rsplit("error: ").next().unwrap_or(&what)))
        }
    }
}

/// Every call that lets the library look at a file's bytes goes through here.
fn guarded<T, E: std::fmt::Display>(work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    guard::contain(work).ok_or_else(|| damaged("it contradicts itself"))?.map_err(damaged)
}
