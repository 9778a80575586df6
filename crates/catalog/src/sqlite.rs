//! The catalog in one SQLite file: names as keys, and definitions as JSON.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;
use skep_core::settings::WAREHOUSE_DIR;
use skep_core::table::{DEFAULT_DATABASE, Database, Partition, Table, TableName};
use skep_core::{Error, Result};

use crate::{Catalog, Change};

/// The version of everything that skep stores in its home, kept as the file's `user_version`.
pub const FORMAT_VERSION: u32 = 1;

const SCHEMA: &str = "
    CREATE TABLE databases (name TEXT PRIMARY KEY, definition TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE tables (
        database TEXT NOT NULL REFERENCES databases ON DELETE CASCADE,
        name TEXT NOT NULL,
        definition TEXT NOT NULL,
        PRIMARY KEY (database, name)
    );
    CREATE TABLE partitions (
        database TEXT NOT NULL,
        tbl TEXT NOT NULL,
        name TEXT NOT NULL,
        definition TEXT NOT NULL,
        PRIMARY KEY (database, tbl, name),
        FOREIGN KEY (database, tbl) REFERENCES tables ON DELETE CASCADE
    );
    CREATE TABLE records (kind TEXT NOT NULL, name TEXT NOT NULL, definition TEXT NOT NULL, PRIMARY KEY (kind, name));
    CREATE TABLE last_commit (id INTEGER NOT NULL);
    INSERT INTO last_commit VALUES (0);
";

/// The warehouse's lock already keeps readers and the writer apart. A rollback journal then costs nothing, and
/// unlike a write-ahead log it lets a reader start and end without creating a file.
const PRAGMAS: &str = "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;";

type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct SqliteCatalog {
    path: PathBuf,
    connection: Mutex<Connection>,
}

fn failed(path: &Path, cause: impl Display) -> Error {
    Error::execution(format!("the catalog `{}': {cause}", path.display()))
}

fn version(connection: &Connection) -> Outcome<u32> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

impl SqliteCatalog {
    /// Creates the catalog if the file is new.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = connect(path).map_err(|cause| failed(path, cause))?;
        Ok(Self { path: path.to_owned(), connection: Mutex::new(connection) })
    }

    fn with<T>(&self, action: impl FnOnce(&mut Connection) -> Outcome<T>) -> Result<T> {
        let mut connection = skep_core::lock(&self.connection);
        action(&mut connection).map_err(|cause| failed(&self.path, cause))
    }

    fn names(&self, sql: &str, key: impl Params) -> Result<Vec<String>> {
        self.with(|connection| {
            Ok(connection.prepare(sql)?.query_map(key, |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    fn definition<T: DeserializeOwned>(&self, sql: &str, key: impl Params) -> Result<Option<T>> {
        self.with(|connection| {
            let json: Option<String> = connection.query_row(sql, key, |row| row.get(0)).optional()?;
            Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
        })
    }
}

fn connect(path: &Path) -> Outcome<Connection> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(60))?;
    let found = version(&connection)?;
    if found > FORMAT_VERSION {
        let advice = "it was written by a newer skep, so upgrade this one";
        return Err(
            format!("its format is version {found} and this skep knows up to {FORMAT_VERSION}; {advice}").into()
        );
    }
    connection.execute_batch(PRAGMAS)?;
    if found == 0 {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have been quicker.
        if version(&transaction)? == 0 {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
            let default = Database {
                name: DEFAULT_DATABASE.to_owned(),
                comment: Some("Default Hive database".to_owned()),
                location: WAREHOUSE_DIR.default.to_owned(),
                owner: "public".to_owned(),
                properties: Default::default(),
            };
            write(&transaction, &Change::PutDatabase(default))?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}

fn write(transaction: &Transaction, change: &Change) -> Outcome<()> {
    let put = |table: &str, values: &[&str]| {
        let places = vec!["?"; values.len()].join(", ");
        let sql =
            format!("INSERT INTO {table} VALUES ({places}) ON CONFLICT DO UPDATE SET definition = excluded.definition");
        transaction.execute(&sql, rusqlite::params_from_iter(values))
    };
    match change {
        Change::PutDatabase(database) => put("databases", &[&database.name, &serde_json::to_string(database)?]),
        Change::PutTable(table) => {
            put("tables", &[&table.name.database, &table.name.table, &serde_json::to_string(table)?])
        }
        Change::PutPartition(TableName { database, table }, partition) => {
            put("partitions", &[database, table, &partition.name, &serde_json::to_string(partition)?])
        }
        Change::MoveTable(old, table) => {
            write(transaction, &Change::PutTable(table.clone()))?;
            let names = [&table.name.database, &table.name.table, &old.database, &old.table];
            transaction.execute("UPDATE partitions SET database = ?, tbl = ? WHERE database = ? AND tbl = ?", names)?;
            return write(transaction, &Change::DropTable(old.clone()));
        }
        Change::DropDatabase(name) => transaction.execute("DELETE FROM databases WHERE name = ?", [name]),
        Change::DropTable(TableName { database, table }) => {
            transaction.execute("DELETE FROM tables WHERE database = ? AND name = ?", [database, table])
        }
        Change::DropPartition(TableName { database, table }, name) => transaction
            .execute("DELETE FROM partitions WHERE database = ? AND tbl = ? AND name = ?", [database, table, name]),
        Change::PutRecord { kind, name, json } => put("records", &[kind, name, json]),
        Change::DropRecord { kind, name } => {
            transaction.execute("DELETE FROM records WHERE kind = ? AND name = ?", (kind, name))
        }
    }?;
    Ok(())
}

impl Catalog for SqliteCatalog {
    fn database_names(&self) -> Result<Vec<String>> {
        self.names("SELECT name FROM databases ORDER BY name", [])
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        self.definition("SELECT definition FROM databases WHERE name = ?", [name])
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.names("SELECT name FROM tables WHERE database = ? ORDER BY name", [database])
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.definition("SELECT definition FROM tables WHERE database = ? AND name = ?", [&name.database, &name.table])
    }

    fn partition_names_from(&self, table: &TableName, prefix: &str) -> Result<Vec<String>> {
        let sql = "SELECT name FROM partitions WHERE database = ? AND tbl = ? AND name >= ? AND name < ? ORDER BY name";
        // A name never has the last character, which stands for a stray byte and is escaped.
        self.names(sql, [&table.database, &table.table, prefix, &format!("{prefix}{}", char::MAX)])
    }

    fn partitions_named(&self, table: &TableName, names: &[String]) -> Result<Vec<Partition>> {
        let sql = "SELECT definition FROM partitions WHERE database = ? AND tbl = ? AND name = ?";
        names
            .iter()
            .filter_map(|name| self.definition(sql, [&table.database, &table.table, name]).transpose())
            .collect()
    }

    fn record_names(&self, kind: &str) -> Result<Vec<String>> {
        self.names("SELECT name FROM records WHERE kind = ? ORDER BY name", [kind])
    }

    fn record(&self, kind: &str, name: &str) -> Result<Option<String>> {
        Ok(self.names("SELECT definition FROM records WHERE kind = ? AND name = ?", [kind, name])?.pop())
    }

    fn apply(&self, changes: &[Change], commit: u64) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            changes.iter().try_for_each(|change| write(&transaction, change))?;
            transaction.execute("UPDATE last_commit SET id = ?", [commit as i64])?;
            Ok(transaction.commit()?)
        })
    }

    fn lasting(&self) -> &dyn Catalog {
        self
    }

    fn last_commit(&self) -> Result<u64> {
        self.with(|connection| {
            Ok(connection.query_row("SELECT id FROM last_commit", [], |row| row.get::<_, i64>(0))? as u64)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("catalog.db");
        assert_eq!(SqliteCatalog::open(&path).unwrap().database_names().unwrap(), ["default"]);
        Connection::open(&path).unwrap().pragma_update(None, "user_version", FORMAT_VERSION + 1).unwrap();
        let before = std::fs::read(&path).unwrap();
        assert!(SqliteCatalog::open(&path).err().unwrap().message().contains("newer skep"));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
