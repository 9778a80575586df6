//! The rows of a folder's files, each in the format that its first bytes show.

use skep_core::table::{self, Properties, StoredAs};
use skep_core::{Error, Result, Settings};
use skep_formats::infer::Definition;
use skep_formats::{FileKind, Format, Request, codec};
use skep_fs::{Entry, FileSystem, Input, Location};
use skep_warehouse::{Pin, Warehouse};

use crate::batches;
use crate::field::{self, Field};
use crate::row::Row;
use crate::text::{Delimiters, Records};

const BUFFER: usize = 256 << 10;

/// Where a row came from.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a str,
    /// `line` or `row`.
    pub unit: &'static str,
    pub number: u64,
}

impl Place<'_> {
    pub fn name(self, error: Error) -> Error {
        error.within(format!("`{}', {} {}", self.file, self.unit, self.number))
    }
}

pub type TakePlaced<'a> = &'a mut dyn FnMut(&Row, Place) -> Result<()>;

/// Files as they were at one moment, which later commits do not disturb.
pub struct Files {
    pub entries: Vec<Entry>,
    pin: Pin,
    fs: FileSystem,
}

impl Files {
    /// Gives nothing if the path or the pattern matches nothing.
    pub fn list(warehouse: &Warehouse, pattern: &Location) -> Result<Option<Self>> {
        let (snapshot, mut entries) = (warehouse.snapshot()?, Vec::new());
        let matched = snapshot.fs().glob(pattern)?;
        for entry in matched.iter().filter(|entry| entry.location == *pattern || !entry.location.is_hidden()) {
            entries.extend(snapshot.fs().data_files(&entry.location)?);
        }
        Ok((!matched.is_empty()).then(|| Self { entries, pin: snapshot.pin(), fs: snapshot.fs().clone() }))
    }

    /// Text gives its fields in order, and the other formats their columns by name.
    pub fn read(&self, fields: &[Field], delimiters: &Delimiters, take: TakePlaced) -> Result<()> {
        for entry in self.entries.iter().filter(|entry| entry.size > 0) {
            let (file, input) = (&entry.location.to_string(), self.pin.open(entry)?);
            let refuse = |error: Error| Err(error.within(format!("`{file}'")));
            match FileKind::of(&input) {
                kind if is_transactional(&entry.location)
                    || matches!(kind, FileKind::SequenceFile | FileKind::RcFile) =>
                {
                    refuse(
                        Error::execution("it can be read only as part of its table").with_hint("use --hcatalog-table"),
                    )
                }
                FileKind::Utf16 => refuse(Error::execution("it is UTF-16").with_hint("save it as UTF-8")),
                FileKind::Packed(extension) if !file.to_lowercase().ends_with(extension) => {
                    refuse(Error::execution(format!("it is packed, so its name must end in `{extension}`")))
                }
                FileKind::Packed(_) | FileKind::Text => read_text(file, input, fields, delimiters, take),
                _ => self.read_columns(file, input, fields, take),
            }?;
        }
        Ok(())
    }

    fn read_columns(&self, file: &str, input: Input, fields: &[Field], take: TakePlaced) -> Result<()> {
        let named = |error: Error| error.within(format!("`{file}'"));
        let Definition { columns, stored_as, .. } = Definition::of_file(file, input.clone()).map_err(named)?;
        let own: Vec<_> = columns.iter().map(|column| Field::new(&column.name, field::Kind::Text)).collect();
        let find = |field: &Field| {
            field::position(&own, &identifier(&field.name)).or_else(|_| field::position(&own, &field.name))
        };
        let wanted = fields.iter().map(find).collect::<Result<Vec<_>>>().map_err(named)?;
        let storage = StoredAs::named(stored_as).unwrap_or(&table::PARQUET).storage();
        let format = Format::of(&storage, &Properties::new(), &Settings::default(), &self.fs)?;
        let (mut reader, mut number) =
            (format.reader(Request::whole(file, input, &columns, &wanted)).map_err(named)?, 0);
        while reader.advance().map_err(named)?.is_some() {
            let column = |slot| reader.column(slot).map(|(values, ty)| (values, ty.clone()));
            batches::rows(
                &(0..wanted.len()).map(column).collect::<Result<Vec<_>>>().map_err(named)?,
                fields,
                &mut |row| {
                    number += 1;
                    take(row, Place { file, unit: "row", number })
                },
            )?;
        }
        Ok(())
    }
}

/// Hive's transactions keep versions of rows in folders such as `base_0000003`, and only some of those count.
fn is_transactional(file: &Location) -> bool {
    let is_version =
        |name: &str| ["base_00", "delta_00", "delete_delta_00"].iter().any(|start| name.starts_with(start));
    file.parent().is_some_and(|folder| is_version(folder.name()))
}

fn read_text(file: &str, input: Input, fields: &[Field], delimiters: &Delimiters, take: TakePlaced) -> Result<()> {
    let (size, mut row, named) = (input.size(), Row::default(), |error: Error| error.within(format!("`{file}'")));
    for member in codec::unpack(file, input, 0..size).map_err(named)? {
        let mut records = Records::new(member.map_err(named)?.1, delimiters, fields, BUFFER);
        loop {
            let (outcome, place) = (records.next(&mut row), Place { file, unit: "line", number: records.line });
            match outcome.map_err(|error| place.name(error))? {
                true => take(&row, place)?,
                false => break,
            }
        }
    }
    Ok(())
}

/// A column's name in an Avro or a Parquet file.
pub fn identifier(name: &str) -> String {
    let start = if name.starts_with(char::is_numeric) { "_" } else { "" };
    start.to_owned() + &name.replace(|c: char| !c.is_alphanumeric(), "_")
}
