//! `SHOW` and `DESCRIBE`, in Hive's layout, because scripts cut and grep it.

mod create;
mod describe;
mod details;
mod status;

use skep_catalog::Record;
use skep_core::settings::{Accepts, known};
use skep_core::table::{HBASE_HANDLER, Properties, Table, TableKind, TableName};
use skep_core::{Error, Result};
use skep_syntax::ast::{Detail, Show, TableRef};
use skep_values::regex::Regex;
use skep_warehouse::Snapshot;

use crate::ddl::check_kind;
use crate::{Console, Session};

/// Hive's patterns: `*` or `%` is anything, `|` parts alternatives, and the rest is a regular expression.
fn matching(names: Vec<String>, pattern: Option<&String>) -> Result<Vec<String>> {
    let Some(pattern) = pattern else { return Ok(names) };
    let pattern = pattern.trim().replace(".*", "*").replace(['*', '%'], ".*");
    let mut regex = Regex::new(&format!("(?i)^(?:{pattern})$")).map_err(Error::semantic)?;
    Ok(names.into_iter().filter(|name| regex.find(name, 0).is_ok_and(|found| found.is_some())).collect())
}

/// With those that Hive keeps as properties and skep as fields.
pub fn all_properties(table: &Table) -> Properties {
    let implied = [
        ("EXTERNAL", "TRUE".to_owned(), table.kind == TableKind::External),
        ("bucketing_version", "2".to_owned(), true),
        ("storage_handler", HBASE_HANDLER.to_owned(), table.is_in_hbase()),
        ("transactional_properties", "default".to_owned(), table.is_transactional()),
        ("transient_lastDdlTime", table.created.to_string(), true),
    ];
    let implied = implied.into_iter().filter(|(.., applies)| *applies).map(|(name, value, _)| (name.to_owned(), value));
    implied.chain(table.properties.clone()).collect()
}

pub fn table_type(table: &Table) -> &'static str {
    match table.kind {
        TableKind::Managed => "MANAGED_TABLE",
        TableKind::External => "EXTERNAL_TABLE",
        TableKind::View(_) => "VIRTUAL_VIEW",
        TableKind::Materialized(_) => "MATERIALIZED_VIEW",
    }
}

const COLUMN_HEADING: &str = "col_name\tdata_type\tcomment";

impl Session {
    pub(crate) fn show(&mut self, show: &Show, console: &mut Console) -> Result<usize> {
        let (heading, lines) = self.shown(show)?;
        self.print_header(&[heading], console)?;
        console.print(&lines).map(|()| lines.len())
    }

    /// The headings, with tabs between them, and the lines.
    pub(crate) fn shown(&mut self, show: &Show) -> Result<(&'static str, Vec<String>)> {
        Ok(match show {
            Show::Table { table, partition, path, detail: Detail::Formatted } if let [column] = &path[..] => {
                let table = self.table(self.warehouse.snapshot()?.catalog()?, table)?;
                let columns: Vec<_> = table.columns().cloned().collect();
                let column = &columns[crate::ddl::column_position(&columns, column)?];
                (COLUMN_HEADING, describe::statistics(column, self.column_statistics(&table, partition, &column.name)?))
            }
            _ => self.lines(show, &self.warehouse.snapshot()?)?,
        })
    }

    fn lines(&self, show: &Show, snapshot: &Snapshot) -> Result<(&'static str, Vec<String>)> {
        let catalog = snapshot.catalog()?;
        let table = |name: &TableRef| self.table(catalog, name);
        let tables = |database: &Option<skep_syntax::ast::Name>, pattern: &Option<String>| {
            let database = catalog.existing_database(database.as_ref().map_or(&self.database, |name| &name.text))?.name;
            let names = matching(catalog.table_names(&database)?, pattern.as_ref())?.into_iter();
            Ok::<Vec<_>, Error>(names.map(|table| TableName { database: database.clone(), table }).collect())
        };
        let one_partition = |table: &Table, spec: &Vec<_>| match spec.is_empty() {
            true => Ok(None),
            false => self.existing_partitions(catalog, table, spec).map(|mut all| all.pop()),
        };
        Ok(match show {
            Show::Databases { pattern } => ("database_name", matching(catalog.database_names()?, pattern.as_ref())?),
            Show::Tables { database, pattern, kind } => {
                let mut names = Vec::new();
                for name in tables(database, pattern)? {
                    let is_of = |kind| catalog.existing_table(&name).map(|table| check_kind(&table, kind).is_ok());
                    names.extend(kind.map_or(Ok(true), is_of)?.then_some(name.table));
                }
                ("tab_name", names)
            }
            Show::Status { database, pattern, partition } => {
                let mut names = tables(database, pattern)?;
                if !partition.is_empty() {
                    // The pattern must then be the name of a table.
                    let database = database.as_ref().map_or(&self.database, |name| &name.text).clone();
                    names = vec![TableName { database, table: pattern.clone().unwrap_or_default().to_lowercase() }];
                }
                let lines = names.iter().map(|name| {
                    let table = catalog.existing_table(name)?;
                    status::lines(&table, one_partition(&table, partition)?, snapshot)
                });
                ("tab_name", lines.collect::<Result<Vec<_>>>()?.concat())
            }
            Show::Setting(name) => {
                let unknown = || Error::semantic(format!("skep reads no setting `{}`", name.value)).at(name.span);
                let setting = known().find(|setting| setting.name == name.value).ok_or_else(unknown)?;
                let kind = match setting.accepts {
                    Accepts::Boolean => "BOOLEAN",
                    Accepts::Count => "INT",
                    _ => "STRING",
                };
                ("default\ttype\tdesc", vec![format!("{}\t{kind}\t{}", setting.default, setting.help)])
            }
            Show::CreateDatabase(name) => {
                let database = catalog.existing_database(&name.text).map_err(|error| error.at(name.span))?;
                ("createdb_stmt", vec![create::database(&database, &self.folder_of(&database, catalog)?)])
            }
            Show::Partitions(name, spec) => ("partition", self.partition_names(catalog, name, spec)?),
            Show::Columns { table: name, pattern } => {
                let names =
                    matching(table(name)?.columns().map(|column| column.name.clone()).collect(), pattern.as_ref())?;
                ("field", names.iter().map(|name| format!("{name:<20}")).collect())
            }
            Show::Properties { table: name, key } => {
                let table = table(name)?;
                let mut all = details::parameters(&table, None, snapshot)?;
                let missing = |key| format!("Table {} does not have property: {key}\t ", table.name);
                (
                    "prpt_name\tprpt_value",
                    match key {
                        Some(key) => vec![all.remove(key).unwrap_or_else(|| missing(key))],
                        None => all.iter().map(|(name, value)| format!("{name}\t{value}")).collect(),
                    },
                )
            }
            Show::CreateTable(name) => {
                ("createtab_stmt", vec![create::statement(&table(name)?, name.database.is_some())])
            }
            Show::Functions { pattern } => {
                let all = skep_functions::families()
                    .into_iter()
                    .flat_map(|(_, functions)| functions)
                    .flat_map(|function| function.names.split(' '));
                let temporary = self.resources.macros.keys().chain(self.resources.functions.keys()).cloned();
                let sorted: std::collections::BTreeSet<_> =
                    all.map(str::to_owned).chain(temporary).chain(skep_catalog::Function::names(catalog)?).collect();
                ("tab_name", matching(sorted.into_iter().collect(), pattern.as_ref())?)
            }
            Show::Function { name, extended } => ("tab_name", self.describe_function(catalog, &name.text, *extended)?),
            Show::Database { name, extended } => {
                let database = catalog.existing_database(&name.text).map_err(|error| error.at(name.span))?;
                let pairs: Vec<_> = database.properties.iter().map(|(name, value)| format!("{name}={value}")).collect();
                let properties =
                    if *extended && !pairs.is_empty() { format!("{{{}}}", pairs.join(", ")) } else { String::new() };
                let (folder, kind) =
                    (self.folder_of(&database, catalog)?, if database.owner == "public" { "ROLE" } else { "USER" });
                let line = format!(
                    "{}\t{}\t{folder}\t{}\t{kind}\t{properties}",
                    database.name,
                    database.comment.unwrap_or_default(),
                    database.owner
                );
                ("db_name\tcomment\tlocation\towner_name\towner_type\tparameters", vec![line])
            }
            Show::Table { table: name, partition, path, detail } => {
                let table = table(name)?;
                let partition = one_partition(&table, partition)?;
                let mut lines = describe::lines(&table, partition.as_ref(), path, *detail, &self.settings)?;
                match detail {
                    _ if !path.is_empty() => {}
                    Detail::Plain => {}
                    Detail::Extended => lines.extend(details::extended(&table, partition.as_ref(), snapshot)?),
                    Detail::Formatted => lines.extend(details::formatted(&table, partition.as_ref(), snapshot)?),
                }
                (COLUMN_HEADING, lines)
            }
        })
    }
}
