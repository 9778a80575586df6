//! One session's temporary tables. Each hides the lasting table of its name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use skep_core::Result;
use skep_core::table::{Database, Partition, Table, TableName};

use crate::{Catalog, Change, Metastore};

type Tables = BTreeMap<TableName, (Table, BTreeMap<String, Partition>)>;

pub struct WithTemporary {
    lasting: Arc<dyn Catalog>,
    tables: Mutex<Tables>,
}

/// Makes the change if it is to a temporary table, and tells whether the lasting catalog must make it.
fn take(tables: &mut Tables, change: &Change) -> bool {
    match change {
        Change::PutTable(table) if table.is_temporary => {
            tables.entry(table.name.clone()).or_insert_with(|| (table.clone(), BTreeMap::new())).0 = table.clone();
        }
        Change::MoveTable(old, table) if let Some((_, partitions)) = tables.remove(old) => {
            tables.insert(table.name.clone(), (table.clone(), partitions));
        }
        Change::DropTable(name) if tables.remove(name).is_some() => {}
        Change::PutPartition(table, partition) if let Some((_, partitions)) = tables.get_mut(table) => {
            partitions.insert(partition.name.clone(), partition.clone());
        }
        Change::DropPartition(table, name) if let Some((_, partitions)) = tables.get_mut(table) => {
            drop(partitions.remove(name))
        }
        Change::DropDatabase(database) => {
            tables.retain(|name, _| name.database != *database);
            return true;
        }
        _ => return true,
    }
    false
}

impl WithTemporary {
    pub fn new(lasting: Arc<dyn Catalog>) -> Self {
        Self { lasting, tables: Mutex::default() }
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        skep_core::lock(&self.tables)
    }

    pub fn is_temporary(&self, name: &TableName) -> bool {
        self.tables().contains_key(name)
    }

    /// Those of the changes that are for the lasting catalog.
    pub fn lasting_changes(&self, changes: &[Change]) -> Vec<Change> {
        let mut tables = self.tables().clone();
        changes.iter().filter(|change| take(&mut tables, change)).cloned().collect()
    }
}

impl Catalog for WithTemporary {
    fn database_names(&self) -> Result<Vec<String>> {
        self.lasting.database_names()
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        self.lasting.database(name)
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        let mut names = BTreeSet::from_iter(self.lasting.table_names(database)?);
        names.extend(self.tables().keys().filter(|name| name.database == database).map(|name| name.table.clone()));
        Ok(names.into_iter().collect())
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.tables().get(name).map_or_else(|| self.lasting.table(name), |(table, _)| Ok(Some(table.clone())))
    }

    fn partition_names_from(&self, table: &TableName, prefix: &str) -> Result<Vec<String>> {
        match self.tables().get(table) {
            Some((_, all)) => Ok(all.keys().filter(|name| name.starts_with(prefix)).cloned().collect()),
            None => self.lasting.partition_names_from(table, prefix),
        }
    }

    fn partitions_named(&self, table: &TableName, names: &[String]) -> Result<Vec<Partition>> {
        match self.tables().get(table) {
            Some((_, all)) => Ok(names.iter().filter_map(|name| all.get(name).cloned()).collect()),
            None => self.lasting.partitions_named(table, names),
        }
    }

    fn record_names(&self, kind: &str) -> Result<Vec<String>> {
        self.lasting.record_names(kind)
    }

    fn record(&self, kind: &str, name: &str) -> Result<Option<String>> {
        self.lasting.record(kind, name)
    }

    /// The lasting catalog is told of the commit even if it has nothing to change, as that is what makes it count.
    fn apply(&self, changes: &[Change], commit: u64) -> Result<()> {
        let mut tables = self.tables().clone();
        let lasting: Vec<_> = changes.iter().filter(|change| take(&mut tables, change)).cloned().collect();
        let outcome = self.lasting.apply(&lasting, commit);
        if outcome.is_ok() || self.lasting.last_commit()? == commit {
            *self.tables() = tables;
        }
        outcome
    }

    fn last_commit(&self) -> Result<u64> {
        self.lasting.last_commit()
    }

    fn lasting(&self) -> &dyn Catalog {
        &*self.lasting
    }

    fn metastore(&self) -> Option<Arc<Metastore>> {
        self.lasting.metastore()
    }
}
