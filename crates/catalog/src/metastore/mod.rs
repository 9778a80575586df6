//! A Hive Metastore as a catalog. Nothing is cached: other programs change it at any time.

mod change;
mod connection;
mod model;
mod wire;

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use change::Reversal;
use connection::Connection;
pub use model::is_statistic;
use skep_core::constraint::{Constraint, Rule};
use skep_core::settings::{METASTORE_URIS, REMOTE};
use skep_core::table::{AVRO, Database, Partition, Table, TableName};
use skep_core::{Error, Result, Settings, lock, partition};

use crate::{Catalog, Change, Function, Record};

/// So many partitions are sent or fetched in one call, as Hive's own client does.
const BATCH: usize = 300;

pub struct Metastore {
    connection: Connection,
    /// Whose each folder is, of the tables and partitions that the statement has looked up.
    folders: Mutex<HashMap<String, Vec<Subject>>>,
    /// It has turned out to be older than Hive 3.
    lacks_constraints: AtomicBool,
}

/// A table, or one of its partitions.
type Subject = (TableName, Option<String>);

impl Metastore {
    /// The one that the settings choose, if they allow it to be contacted. That happens on first use.
    pub fn named_in(settings: &Settings, user: &str) -> Option<Self> {
        (settings.flag(&REMOTE) && !settings.text(&METASTORE_URIS).is_empty()).then(|| Self {
            connection: Connection::new(settings, user),
            folders: Mutex::default(),
            lacks_constraints: AtomicBool::new(false),
        })
    }

    pub fn uris(&self) -> &str {
        self.connection.uris()
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.connection.settings == other.connection.settings
    }

    pub(crate) fn forget_folders(&self) {
        lock(&self.folders).clear();
    }

    fn note_folder(&self, location: &str, subject: Subject) {
        let mut folders = lock(&self.folders);
        let subjects = folders.entry(location.to_owned()).or_default();
        subjects.extend(Some(subject).filter(|subject| !subjects.contains(subject)));
    }

    /// Refuses a table that skep cannot change safely here.
    pub fn check_changeable(table: &Table) -> Result<()> {
        model::obstacle(table).map_or(Ok(()), Err)
    }

    /// The latest of Hive's transactions, if none is open or aborted.
    pub fn settled_transaction(&self) -> Option<i64> {
        self.connection.call(wire::GetTransactions {}).ok().filter(|all| all.unfinished.0 == 0).map(|all| all.latest)
    }

    fn database_record(&self, name: &str) -> Result<Option<wire::Database>> {
        self.connection.find(wire::GetDatabase { name: name.to_owned() }, 1)
    }

    fn table_record(&self, TableName { database, table }: &TableName) -> Result<Option<wire::Table>> {
        self.connection.find(wire::GetTable { database: database.clone(), table: table.clone() }, 2)
    }

    /// By name.
    fn partition_records(&self, name: &TableName, names: &[String]) -> Result<HashMap<String, wire::Partition>> {
        let mut found = HashMap::new();
        for names in names.chunks(BATCH).filter(|names| !names[0].is_empty()) {
            let keys: Vec<_> = names[0].split('/').filter_map(|pair| pair.split('=').next()).collect();
            let call = wire::GetPartitions {
                database: name.database.clone(),
                table: name.table.clone(),
                names: names.to_vec(),
            };
            let records = self.connection.find(call, 2)?.into_iter().flatten();
            found.extend(records.map(|record| (model::partition_name(&record, &keys), record)));
        }
        Ok(found)
    }

    fn function_record(&self, name: &str) -> Result<Option<wire::Function>> {
        let (database, name) = name.split_once('.').unwrap_or_default();
        self.connection.find(wire::GetFunction { database: database.to_owned(), name: name.to_owned() }, 2)
    }

    /// Those that an insert must obey.
    fn constraints(&self, own: &wire::Table) -> Result<Vec<Constraint>> {
        let catalog = own.catalog.clone().unwrap_or("hive".to_owned());
        let whose =
            || wire::Whose { catalog: catalog.clone(), database: own.database.clone(), table: own.name.clone() };
        let not_nulls = match self.connection.call(wire::GetNotNulls { whose: whose() }) {
            Err(error) if error.message().contains("Invalid method name") => {
                self.lacks_constraints.store(true, Relaxed);
                return Ok(Vec::new());
            }
            found => found?.all.into_iter().map(|it| (it.name, vec![it.column], Rule::NotNull, it.is_enabled)),
        };
        let defaults = self.connection.call(wire::GetDefaults { whose: whose() })?.all.into_iter();
        let checks = self.connection.call(wire::GetChecks { whose: whose() })?.all.into_iter();
        let all = not_nulls
            .chain(defaults.map(|it| (it.name, vec![it.column], Rule::Default(it.text), it.is_enabled)))
            .chain(checks.map(|it| (it.name, Vec::new(), Rule::Check(it.text), it.is_enabled)));
        Ok(all.map(|(name, columns, rule, is_enforced)| Constraint { name, columns, rule, is_enforced }).collect())
    }
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort_unstable();
    names
}

impl Catalog for Metastore {
    fn database_names(&self) -> Result<Vec<String>> {
        self.connection.call(wire::DatabaseNames {}).map(sorted)
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        Ok(self.database_record(name)?.map(model::database))
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.connection.call(wire::TableNames { database: database.to_owned() }).map(sorted)
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let Some(mut own) = self.table_record(name)? else { return Ok(None) };
        // Its schema's file may have changed since the record was written. Not every metastore can read that.
        if own.storage.serde.class.as_deref() == Some(AVRO.serde) {
            let call = wire::GetFields { database: own.database.clone(), table: own.name.clone() };
            own.storage.columns = self.connection.call(call).unwrap_or(own.storage.columns);
        }
        let mut table = model::table(&own).map_err(|error| error.within(name))?;
        if !table.is_view() && !self.lacks_constraints.load(Relaxed) {
            table.constraints = self.constraints(&own)?;
        }
        self.note_folder(&table.storage.location, (name.clone(), None));
        Ok(Some(table))
    }

    fn partition_names_from(&self, name: &TableName, prefix: &str) -> Result<Vec<String>> {
        let (database, table, most) = (name.database.clone(), name.table.clone(), wire::ALL);
        // The metastore reads the values as patterns.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "=/_-".contains(c);
        let mut names = match !prefix.is_empty() && prefix.chars().all(is_plain) {
            true => {
                let values = partition::values(prefix).map(Into::into).collect();
                self.connection.find(wire::PartitionNamesWith { database, table, values, most }, 2)?.unwrap_or_default()
            }
            false => match self.connection.call(wire::PartitionNames { database, table, most }) {
                Err(_) if self.table_record(name)?.is_none() => Vec::new(),
                names => names?,
            },
        };
        names.retain(|name| name.starts_with(prefix));
        Ok(sorted(names))
    }

    fn partitions_named(&self, table: &TableName, names: &[String]) -> Result<Vec<Partition>> {
        let records = self.partition_records(table, names)?;
        let partition = |name: &String| {
            let partition = model::partition(records.get(name)?, name.clone());
            Some(partition.inspect(|it| self.note_folder(&it.storage.location, (table.clone(), Some(name.clone())))))
        };
        names.iter().filter_map(partition).collect()
    }

    /// Functions are the only records that it has.
    fn record_names(&self, kind: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for database in if kind == Function::KIND { self.database_names()? } else { Vec::new() } {
            let own =
                self.connection.call(wire::FunctionNames { database: database.clone(), pattern: "*".to_owned() })?;
            names.extend(own.iter().map(|name| format!("{database}.{name}")));
        }
        Ok(sorted(names))
    }

    fn record(&self, kind: &str, name: &str) -> Result<Option<String>> {
        let json = |own| serde_json::to_string(&model::function(own)?).map_err(Error::internal);
        if kind == Function::KIND { self.function_record(name)?.map(json).transpose() } else { Ok(None) }
    }

    fn apply(&self, changes: &[Change], commit: u64) -> Result<()> {
        self.make(changes, commit)
    }

    fn last_commit(&self) -> Result<u64> {
        Err(Error::internal("only a home knows which commit has taken effect"))
    }

    fn lasting(&self) -> &dyn Catalog {
        self
    }
}
