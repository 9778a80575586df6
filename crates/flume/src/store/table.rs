//! From closed parts to rows of a table.

use std::fs::File;

use serde::{Deserialize, Serialize};
use skep_catalog::Record;
use skep_core::table::{Column, JSONFILE, Storage, TEXTFILE, Table, TableName};
use skep_core::{Error, IoContext, Result, Type, partition};
use skep_formats::{Format, Reader};
use skep_session::{Console, Present, Session};

use super::Target;
use super::part::{Part, Saved};
use crate::log;
use crate::sink::Surroundings;

#[derive(Clone, Serialize, Deserialize)]
pub struct TableTarget {
    pub table: TableName,
    /// Keys and their values.
    pub partition: Vec<(String, String)>,
    pub creates_partition: bool,
    pub format: RowFormat,
}

/// How a line of the part holds a row.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowFormat {
    Json,
    /// A field without a name is skipped.
    Delimited {
        delimiter: String,
        fields: Vec<String>,
    },
}

impl RowFormat {
    /// The columns of a line. Those that are skipped have no name.
    pub fn columns(&self, table: &Table) -> Result<Vec<Column>> {
        let (Self::Delimited { fields, .. }, known) = (self, &table.storage.columns) else {
            return Ok(table.storage.columns.clone());
        };
        let column = |name: &String| match known.iter().find(|column| column.name == *name) {
            Some(column) => Ok(column.clone()),
            None if name.is_empty() => Ok(Column::new("", Type::String)),
            None => Err(Error::semantic(format!("{} has no column `{name}`", table.name))
                .suggest(name, known.iter().map(|column| &column.name))),
        };
        fields.iter().map(column).collect()
    }

    fn storage(&self) -> Storage {
        let (serde, serde_properties) = match self {
            Self::Json => (JSONFILE.serde, [("ignore.malformed.json".to_owned(), "true".to_owned())]),
            Self::Delimited { delimiter, .. } => {
                ("org.apache.hadoop.hive.serde2.MultiDelimitSerDe", [("field.delim".to_owned(), delimiter.clone())])
            }
        };
        Storage { serde: serde.to_owned(), serde_properties: serde_properties.into(), ..TEXTFILE.storage() }
    }
}

fn next_rows(
    reader: &mut dyn Reader,
    slots: &[usize],
    table: &TableName,
) -> Result<Option<Vec<arrow::array::ArrayRef>>> {
    let rows = reader.advance()?.map(|_| slots.iter().map(|slot| Ok(reader.column(*slot)?.0)).collect());
    for flaw in reader.take_flaws() {
        log::warn(format!("{table}: {}", flaw.describe(flaw.count, "the last events")));
    }
    rows.transpose()
}

/// Adds the rows and drops the part's record, in one commit.
pub fn publish(Surroundings { warehouse, settings }: &Surroundings, part: &Part) -> Result<()> {
    let Target::Table(TableTarget { table, partition, creates_partition, format }) = &part.saved.target else {
        return Err(Error::internal("a file was taken for rows"));
    };
    let mut console = Console { out: &mut std::io::sink(), tell: &mut |line| log::warn(line) };
    let mut session = Session::new(warehouse.clone(), settings.clone(), &mut console);
    let mut delivery = session.deliver(table, Present::Kept, None)?;
    let columns = format.columns(delivery.table())?;
    let lines = Box::new(File::open(&part.path).naming(part.path.display())?);
    let mut reader =
        Format::of(&format.storage(), &Default::default(), settings, warehouse.fs())?.stream_reader(lines, &columns)?;
    let (slots, named): (Vec<_>, Vec<_>) =
        columns.into_iter().enumerate().filter(|(_, column)| !column.name.is_empty()).unzip();
    let name = table.clone();
    session.stage_rows(
        &mut delivery,
        partition,
        &named,
        std::iter::from_fn(move || next_rows(&mut *reader, &slots, &name).transpose()),
    )?;
    let notices = session.commit(delivery, |commit| {
        let name = partition::name(partition.iter().cloned());
        if !creates_partition && !name.is_empty() && commit.catalog().partition(table, &name)?.is_none() {
            return Err(Error::execution(format!(
                "{table} has no partition {name}, and autoCreatePartitions is false"
            )));
        }
        commit.change(Saved::remove(&part.name));
        Ok(())
    })?;
    notices.into_iter().for_each(log::warn);
    Ok(())
}
