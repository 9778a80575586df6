//! Files that hold one row after another, each in the form of a SerDe: lines of text, and SequenceFiles.

mod charset;
mod diagnose;
pub mod lines;
mod parted;
mod piece;
mod read;
mod records;
mod sequence;
mod write;

pub use charset::Charset;
pub use diagnose::column_name;
pub use read::RowReader;
pub use sequence::{RecordWriter, next_values};
use skep_core::settings::RECORD_DELIMITER;
use skep_core::{Error, Result, strings};
pub use write::writer;

use crate::codec::{self, Codec};
use crate::properties::Lookup;
use crate::serdes::SerDe;

pub const HEADER_LINES: &str = "skip.header.line.count";
pub const FOOTER_LINES: &str = "skip.footer.line.count";

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub is_sequence: bool,
    pub(crate) serde: SerDe,
    header: usize,
    footer: usize,
    /// What ends a row of text, if not a line break.
    row_end: Option<Vec<u8>>,
    /// Whether that is the table's own, so that new files need it too. The setting is only for reading.
    writes_row_end: bool,
    /// Absent for UTF-8.
    charset: Option<Charset>,
    /// The class of the codec that packs new files.
    output_codec: Option<String>,
}

impl Layout {
    pub(crate) fn new(is_sequence: bool, serde: SerDe, properties: &Lookup) -> Result<Self> {
        let charset = properties.get("serialization.encoding").map_or(Ok(None), Charset::named)?;
        if is_sequence && charset.is_some() {
            return Err(Error::not_implemented("`serialization.encoding` in a SequenceFile"));
        }
        let row_end = Some(properties.text(&RECORD_DELIMITER)).filter(|end| !end.is_empty() && !is_sequence);
        Ok(Self {
            is_sequence,
            serde,
            header: properties.number(HEADER_LINES, 0u16)?.into(),
            footer: properties.number(FOOTER_LINES, 0u16)?.into(),
            row_end: row_end.map(|end| strings::to_bytes(end).into()),
            writes_row_end: properties.get(RECORD_DELIMITER.name).is_some(),
            charset,
            output_codec: codec::for_output(properties.settings),
        })
    }

    /// Whether the rows of a text file are other than just its lines.
    pub fn is_more_than_lines(&self) -> bool {
        self.header + self.footer > 0 || self.row_end.is_some()
    }

    pub(crate) fn plain_delimiter(&self) -> Option<u8> {
        let SerDe::Delimited(dialect) = &self.serde else { return None };
        let is_plain =
            !self.is_sequence && !self.is_more_than_lines() && self.charset.is_none() && dialect.escape.is_none();
        is_plain.then_some(dialect.separators[0])
    }

    /// Whether the lines of the file called `name` can be found by their offsets.
    fn is_seekable(&self, name: &str) -> bool {
        self.footer == 0 && self.row_end.is_none() && Codec::of_file(name).is_none() && !codec::is_archive(name)
    }

    pub fn can_split(&self, name: &str) -> bool {
        self.is_sequence || self.is_seekable(name) || codec::is_archive(name)
    }
}
