//! Where the definitions of databases, tables and partitions are kept. A catalog knows nothing about files, and
//! takes no part in locking: the warehouse calls [`Catalog::apply`] as the last step of a commit.

mod chosen;
mod consulted;
mod metastore;
mod record;
mod sqlite;
mod temporary;

pub use chosen::{Choice, Chosen};
pub use consulted::{Consulted, Watched};
pub use metastore::{Metastore, Reversal, is_statistic};
pub use record::{Function, Record};
use skep_core::table::{Database, Partition, Table, TableName};
use skep_core::{Error, Result};
pub use sqlite::{FORMAT_VERSION, SqliteCatalog};
pub use temporary::WithTemporary;

/// Lists come sorted by name.
pub trait Catalog: Send + Sync {
    fn database_names(&self) -> Result<Vec<String>>;
    fn database(&self, name: &str) -> Result<Option<Database>>;
    fn table_names(&self, database: &str) -> Result<Vec<String>>;
    fn table(&self, name: &TableName) -> Result<Option<Table>>;
    /// Those whose first keys have the values in `prefix`, such as `day=5`. Others that start so may be among them.
    fn partition_names_from(&self, table: &TableName, prefix: &str) -> Result<Vec<String>>;
    /// Those that exist, in the order of their `names`.
    fn partitions_named(&self, table: &TableName, names: &[String]) -> Result<Vec<Partition>>;
    /// For [`Record`].
    fn record_names(&self, kind: &str) -> Result<Vec<String>>;
    fn record(&self, kind: &str, name: &str) -> Result<Option<String>>;

    /// Makes all the changes or none, durably, and notes that they were those of `commit`. A metastore can stop half way:
    /// see [`Metastore::prepare`].
    fn apply(&self, changes: &[Change], commit: u64) -> Result<()>;

    /// The commit of the last [`Catalog::apply`] that took effect.
    fn last_commit(&self) -> Result<u64>;

    /// What other sessions see: this catalog without the temporary tables.
    fn lasting(&self) -> &dyn Catalog;

    /// The one that has the definitions, if they are shared with other programs.
    fn metastore(&self) -> Option<std::sync::Arc<Metastore>> {
        None
    }

    /// The database, or an error that names it.
    fn existing_database(&self, name: &str) -> Result<Database> {
        match self.database(name)? {
            Some(database) => Ok(database),
            None => Err(Error::semantic(format!("no database `{name}`")).suggest(name, self.database_names()?)),
        }
    }

    /// The table or view, or an error that names it.
    fn existing_table(&self, name: &TableName) -> Result<Table> {
        if let Some(table) = self.table(name)? {
            return Ok(table);
        }
        self.existing_database(&name.database).map_err(Error::of_missing_table)?;
        let error = Error::semantic(format!("no table `{}` in the database `{}`", name.table, name.database));
        Err(error.of_missing_table().suggest(&name.table, self.table_names(&name.database)?))
    }

    fn partition_names(&self, table: &TableName) -> Result<Vec<String>> {
        self.partition_names_from(table, "")
    }

    fn partition(&self, table: &TableName, name: &str) -> Result<Option<Partition>> {
        Ok(self.partitions_named(table, &[name.to_owned()])?.pop())
    }

    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>> {
        self.partitions_named(table, &self.partition_names(table)?)
    }
}

/// A `Put` creates or replaces. A `Drop` takes along what the thing holds.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    PutDatabase(Database),
    DropDatabase(String),
    PutTable(Table),
    /// Gives a table another name and definition. Its partitions stay with it.
    MoveTable(TableName, Table),
    DropTable(TableName),
    PutPartition(TableName, Partition),
    DropPartition(TableName, String),
    PutRecord {
        kind: String,
        name: String,
        json: String,
    },
    DropRecord {
        kind: String,
        name: String,
    },
}

impl Change {
    /// The `Put`s that bring back what this would drop or replace, each after the one that it belongs to.
    pub fn displaced(&self, catalog: &dyn Catalog) -> Result<Vec<Change>> {
        let partition = |table: &TableName, old| Change::PutPartition(table.clone(), old);
        Ok(match self {
            Change::PutDatabase(Database { name, .. }) => {
                Vec::from_iter(catalog.database(name)?.map(Change::PutDatabase))
            }
            Change::DropDatabase(database) => {
                let mut all = Vec::from_iter(catalog.database(database)?.map(Change::PutDatabase));
                for table in catalog.table_names(database)? {
                    all.extend(Change::DropTable(TableName { database: database.clone(), table }).displaced(catalog)?);
                }
                all
            }
            Change::PutTable(Table { name, .. }) | Change::MoveTable(name, _) => {
                Vec::from_iter(catalog.table(name)?.map(Change::PutTable))
            }
            Change::DropTable(name) => {
                let partitions = catalog.partitions(name)?.into_iter().map(|old| partition(name, old));
                catalog.table(name)?.map(Change::PutTable).into_iter().chain(partitions).collect()
            }
            Change::PutPartition(table, Partition { name, .. }) | Change::DropPartition(table, name) => {
                Vec::from_iter(catalog.partition(table, name)?.map(|old| partition(table, old)))
            }
            Change::PutRecord { kind, name, .. } | Change::DropRecord { kind, name } => {
                let put = |json| Change::PutRecord { kind: kind.clone(), name: name.clone(), json };
                Vec::from_iter(catalog.record(kind, name)?.map(put))
            }
        })
    }
}
