//! What an export reads: files, or a Hive table.

use arrow::array::AsArray;
use skep_core::table::{FILE_NAME_COLUMN, Table};
use skep_core::{Error, Notices, Result};
use skep_session::{Console, Session};
use skep_syntax::quote;

use crate::field::Field;
use crate::files::{Files, Place, TakePlaced};
use crate::server::Dialect;
use crate::text::Delimiters;
use crate::{Run, batches, hive};

pub enum Source {
    Files(Files, Delimiters),
    /// With the condition that chooses partitions.
    Table(Box<(Session, Table)>, String),
}

impl Source {
    pub fn new(run: &Run, dialect: Dialect, console: &mut Console) -> Result<Self> {
        let Some(name) = run.options.get("hcatalog-table") else {
            let folder = run.locate(run.options.required("export-dir")?)?;
            let missing = || Error::execution(format!("`{folder}': No such file or directory"));
            let files = Files::list(&run.warehouse, &folder)?.ok_or_else(missing)?;
            return Ok(Self::Files(files, Delimiters::of_input(&run.options, dialect, &run.notices)?));
        };
        let table = run.warehouse.snapshot()?.catalog()?.existing_table(&run.hive_table(name))?;
        let tests = run
            .partition()?
            .into_iter()
            .map(|(key, value)| format!(" and {} = {}", quote::name(&key), quote::literal(&value)));
        Ok(Self::Table(Box::new((run.session(console), table)), format!("true{}", tests.collect::<String>())))
    }

    pub fn read(&mut self, fields: &[Field], notices: &Notices, take: TakePlaced) -> Result<()> {
        let ((session, table), condition) = match self {
            Self::Files(files, delimiters) => return files.read(fields, delimiters, take),
            Self::Table(opened, condition) => (&mut **opened, condition),
        };
        let column = |field: &Field| match table.columns().find(|column| column.name == field.name.to_lowercase()) {
            Some(column) => Ok(quote::name(&column.name)),
            None => Err(Error::semantic(format!("{} has no column `{}`", table.name, field.name))
                .with_hint("list the columns to export in --columns")),
        };
        let names = fields.iter().map(column).collect::<Result<Vec<_>>>()?.join(", ");
        let origin = if table.is_view() { &quote::literal(&table.name.to_string()) } else { FILE_NAME_COLUMN };
        let query = format!("select {names}, {origin} from {} where {condition}", hive::quote_table(&table.name));
        let (mut previous, mut number) = (String::new(), 0);
        let own = session.read(&query, |columns| {
            let (columns, origins) = columns.split_at(fields.len());
            let mut origins = origins[0].0.as_string_view().iter();
            batches::rows(columns, fields, &mut |row| {
                let file = origins.next().flatten().unwrap_or_default();
                if file != previous {
                    (previous, number) = (file.to_owned(), 0);
                }
                number += 1;
                take(row, Place { file, unit: "row", number })
            })
        })?;
        own.iter().for_each(|line| notices.mention(line));
        Ok(())
    }
}
