//! Bytes to Arrow and back. Each format is a module behind [`Reader`] and [`Writer`]. A format is handed one open
//! file at a time: it knows no catalog, no folder and no engine, and its caller adds the file's name to its errors.

mod avro;
pub mod codec;
pub mod condition;
mod decoded;
mod fields;
pub mod flaws;
mod format;
mod frames;
mod guard;
pub mod infer;
mod instant;
mod magic;
mod merge;
pub mod nested;
mod orc;
mod parquet;
pub mod print;
mod properties;
mod rcfile;
mod rows;
pub mod scalar;
mod serdes;
mod show;
pub mod single;
mod writable;

use std::ops::Range;

use arrow::array::{ArrayRef, BooleanArray};
pub use avro::read_long as read_avro_long;
use condition::Condition;
use flaws::Flaw;
pub use format::{Format, lower_field_names};
pub use magic::Kind as FileKind;
pub use orc::{Revisions, RowId, Tail as OrcTail};
pub use rows::{Charset, RecordWriter};
pub use show::as_text;
use skep_core::table::Column;
use skep_core::{Error, Result, Type};
use skep_fs::Input;
pub use writable::{read_decimal, write_decimal};

/// What is to be read of one file.
#[derive(Clone)]
pub struct Request<'a> {
    pub name: &'a str,
    pub input: Input,
    /// The rows, or the blocks of rows, that start here.
    pub range: Range<u64>,
    pub columns: &'a [Column],
    /// Positions in `columns`.
    pub wanted: &'a [usize],
    /// Rows that fail this may be left out.
    pub condition: &'a Condition,
    /// For a file of one of Hive's transactional tables.
    pub revisions: Option<&'a Revisions>,
}

impl<'a> Request<'a> {
    /// For every row of a file.
    pub fn whole(name: &'a str, input: Input, columns: &'a [Column], wanted: &'a [usize]) -> Self {
        Self { name, range: 0..input.size(), input, columns, wanted, condition: Condition::ALWAYS, revisions: None }
    }
}

/// A cursor over the pieces of a file. Its user decodes the columns that a filter needs, drops rows, and only then
/// asks for the other columns.
pub trait Reader: Send {
    /// Moves to the next piece and gives its number of rows, which may be zero.
    fn advance(&mut self) -> Result<Option<usize>>;

    /// The piece's values for the `slot`th of the wanted columns, and their type, which is the file's and may differ
    /// from the table's.
    fn column(&mut self, slot: usize) -> Result<(ArrayRef, &Type)>;

    /// Drops the piece's rows for which `keep`, which has no nulls, is false.
    fn retain(&mut self, keep: &BooleanArray) -> Result<()>;

    /// Where in the file a row of the piece starts, or else the block that holds it.
    fn offset(&self, row: usize) -> Result<u64>;

    /// About how many rows a byte of the file holds, once a piece has been read.
    fn rows_in_byte(&self) -> Option<f64> {
        None
    }

    /// Hands over what has looked wrong since the last call.
    fn take_flaws(&mut self) -> Vec<Flaw> {
        Vec::new()
    }
}

/// Appends a file's bytes to `out`. Its user empties `out` between calls, whenever it likes.
pub trait Writer: Send {
    fn write(&mut self, columns: &[ArrayRef], out: &mut Vec<u8>) -> Result<()>;

    /// How many bytes it holds that [`Writer::flush`] would let go of.
    fn held(&self) -> usize;

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<()>;

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.flush(out)
    }
}

fn row_count(columns: &[ArrayRef]) -> usize {
    columns.first().map_or(0, |column| column.len())
}

/// An error from a file or a codec.
fn failed(cause: impl std::fmt::Display) -> Error {
    Error::execution(cause)
}
