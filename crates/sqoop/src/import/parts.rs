//! The files that an import writes.

use std::io::Write;

use skep_core::settings::{AVRO_CODEC, COMPRESS_OUTPUT, PARQUET_COMPRESSION, SQOOP_AVRO_DECIMALS};
use skep_core::table::{AVRO, Column, PARQUET, StoredAs};
use skep_core::{Error, IoContext, Notices, Result, Settings};
use skep_formats::codec::{Codec, Encoder};
use skep_formats::{Format, Writer};
use skep_fs::Location;
use skep_warehouse::{Staged, StagedWriter, Transaction};

use super::source::{MOST_CONNECTIONS, Sink};
use super::split;
use crate::batches::Batcher;
use crate::field::{Field, Kind};
use crate::fit::{self, Rounding};
use crate::row::Row;
use crate::text::{Delimiters, Printer};
use crate::{Run, files};

const WRITE_SIZE: usize = 512 << 10;
/// For the row groups of all the files that are being written.
const PARQUET_BUDGET: u64 = 32 << 20;

/// Sqoop's name for each codec, which Parquet shares; Hadoop's class; and Avro's name.
const CODECS: [(&str, &str, &str); 9] = [
    ("gzip", "GzipCodec", "deflate"),
    ("deflate", "DefaultCodec", "deflate"),
    ("deflate", "DeflateCodec", "deflate"),
    ("snappy", "SnappyCodec", "snappy"),
    ("bzip2", "BZip2Codec", "bzip2"),
    ("zstd", "ZStandardCodec", "zstandard"),
    ("lz4", "Lz4Codec", "lz4"),
    ("lzo", "LzoCodec", "lzo"),
    ("lzop", "LzopCodec", "lzop"),
];

pub struct Layout<'a> {
    fields: &'a [Field],
    pub delimiters: Delimiters,
    /// Whether a Hive table will read the text, and get wrong rows from a value that it cannot take.
    pub is_for_table: bool,
    codec: Option<&'static Codec>,
    typed: Option<(Format, Vec<Column>)>,
    pub extension: &'static str,
    notices: &'a Notices,
}

/// The format that the options ask for, unless that is text.
pub fn stored_as(run: &Run) -> Option<(&'static StoredAs, &'static str)> {
    let formats = [("as-avrodatafile", &AVRO, ".avro"), ("as-parquetfile", &PARQUET, ".parquet")];
    formats.into_iter().find(|(option, ..)| run.options.has(option)).map(|(_, format, extension)| (format, extension))
}

fn codec(run: &Run) -> Result<Option<(&'static str, &'static str, &'static str)>> {
    let given = run.options.get("compression-codec").or(run.options.has("compress").then_some("gzip"));
    let Some(name) = given.filter(|name| *name != "none") else { return Ok(None) };
    let last = name.rsplit('.').next().unwrap_or(name);
    let found = CODECS.into_iter().find(|(own, class, _)| own.eq_ignore_ascii_case(last) || *class == last);
    found.map(Some).ok_or_else(|| Error::semantic(format!("no codec `{name}`")).suggest(name, CODECS.map(|it| it.0)))
}

/// The settings under which Avro and Parquet are packed as the options ask.
pub fn packing(run: &Run) -> Result<Settings> {
    let mut settings = run.settings.clone();
    if let Some((name, class, in_avro)) = codec(run)? {
        let pairs = [(COMPRESS_OUTPUT, "true"), (AVRO_CODEC, in_avro), (skep_core::settings::OUTPUT_CODEC, class)];
        let in_parquet = run.options.has("compression-codec").then_some((PARQUET_COMPRESSION, name));
        pairs.into_iter().chain(in_parquet).try_for_each(|(setting, value)| settings.set(setting.name, value))?;
    }
    Ok(settings)
}

pub fn avro_columns(run: &Run, fields: &[Field]) -> Vec<Column> {
    let has_decimals = run.settings.flag(&SQOOP_AVRO_DECIMALS);
    fields.iter().map(|field| Column::new(files::identifier(&field.name), field.avro_type(has_decimals))).collect()
}

impl<'a> Layout<'a> {
    pub fn new(run: &'a Run, fields: &'a [Field], delimiters: Delimiters) -> Result<Self> {
        let notices = &run.notices;
        let mut layout =
            Self { fields, delimiters, is_for_table: false, codec: None, typed: None, extension: "", notices };
        if let Some((stored_as, extension)) = stored_as(run) {
            let columns = avro_columns(run, fields);
            let is_taken =
                |at: &usize| columns[..*at].iter().any(|it| it.name.eq_ignore_ascii_case(&columns[*at].name));
            if let Some(at) = (0..columns.len()).find(is_taken) {
                return Err(Error::semantic(format!("two columns are called `{}`", columns[at].name)));
            }
            let row_group = PARQUET_BUDGET / split::mappers(run)?.min(MOST_CONNECTIONS);
            let properties = [("parquet.block.size".to_owned(), row_group.to_string())].into();
            let format = Format::of(&stored_as.storage(), &properties, &packing(run)?, run.warehouse.fs())?;
            (layout.typed, layout.extension) = (Some((format, columns)), extension);
        } else if let Some((_, class, _)) = codec(run)? {
            let codec = Codec::named(class)?;
            (layout.codec, layout.extension) = (Some(codec), codec.extension);
        }
        Ok(layout)
    }

    /// A new file that is meant for `folder`.
    pub fn open(&'a self, transaction: &Transaction, folder: &'a Location) -> Result<Part<'a>> {
        let encoding = match &self.typed {
            Some((format, columns)) => {
                Encoding::Typed(Batcher::new(self.fields, columns, Rounding::Refused)?, format.writer(columns)?.0)
            }
            None => {
                let mut printer = Printer::new(&self.delimiters, self.fields);
                printer.is_read_plainly = self.is_for_table;
                Encoding::Text(printer.into(), self.codec.map(Codec::encoder).transpose()?)
            }
        };
        Ok(Part {
            layout: self,
            encoding,
            bytes: Vec::new(),
            file: transaction.create(folder)?,
            folder,
            has_warned: false,
        })
    }
}

enum Encoding {
    Text(Box<Printer>, Option<Box<dyn Encoder>>),
    Typed(Batcher, Box<dyn Writer>),
}

pub struct Part<'a> {
    layout: &'a Layout<'a>,
    encoding: Encoding,
    bytes: Vec<u8>,
    file: StagedWriter,
    folder: &'a Location,
    has_warned: bool,
}

impl Part<'_> {
    fn flush(&mut self) -> Result<()> {
        if let Encoding::Text(_, Some(encoder)) = &mut self.encoding {
            encoder.write_all(&self.bytes).naming(self.folder)?;
            self.bytes.clear();
            self.bytes.append(encoder.output());
        }
        self.file.write_all(&self.bytes).naming(self.folder)?;
        self.bytes.clear();
        Ok(())
    }

    /// Sqoop writes such a value as it is. A folder's reader may not mind, but a table's rows would be wrong.
    #[cold]
    fn broken(&mut self, field: &Field, value: &[u8]) -> Result<()> {
        match self.layout.is_for_table {
            true => Err(fit::BREAKS_ROW.error(field, value)),
            false if std::mem::replace(&mut self.has_warned, true) => Ok(()),
            false => self.layout.notices.warn(format!(
                "values of `{}` hold a delimiter, so their lines will not read back; --escaped-by '\\\\' protects them",
                field.name
            )),
        }
    }
}

/// Hive reads an unsigned value past the end of `bigint` as NULL.
fn check_range(fields: &[Field], row: &Row) -> Result<()> {
    let is_over = |value: &[u8]| value.len() > 18 && skep_values::number::parse_integer::<i64>(value).is_none();
    let mut values = fields.iter().zip(row.values()).filter_map(|(field, value)| Some((field, value?)));
    let found = values.find(|(field, value)| matches!(field.kind, Kind::BigInt | Kind::Bits) && is_over(value));
    found.map_or(Ok(()), |(field, value)| Err(fit::BEYOND_BIGINT.error(field, value)))
}

impl Sink for Part<'_> {
    type Output = Staged;

    #[inline]
    fn push(&mut self, row: &Row) -> Result<()> {
        match &mut self.encoding {
            Encoding::Text(printer, _) => {
                printer.print(row, &mut self.bytes);
                if let Some(at) = printer.broken.take() {
                    self.broken(&self.layout.fields[at], row.get(at).unwrap_or_default())?;
                }
                if self.layout.is_for_table {
                    check_range(self.layout.fields, row)?;
                }
            }
            Encoding::Typed(batcher, writer) => {
                batcher.push(row)?.map_or(Ok(()), |batch| writer.write(&batch, &mut self.bytes))?
            }
        }
        if self.bytes.len() >= WRITE_SIZE { self.flush() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<Staged> {
        self.flush()?;
        match self.encoding {
            Encoding::Text(_, encoder) => {
                self.bytes = encoder.map_or(Ok(Vec::new()), Encoder::end).naming(self.folder)?
            }
            Encoding::Typed(mut batcher, mut writer) => {
                batcher.finish()?.map_or(Ok(()), |batch| writer.write(&batch, &mut self.bytes))?;
                writer.finish(&mut self.bytes)?;
            }
        }
        self.file.write_all(&self.bytes).naming(self.folder)?;
        Ok(self.file.finish())
    }
}
