//! The catalog that a session's settings choose. With a metastore, the home still keeps the records that Hive knows
//! nothing of, and the note of which commit has taken effect.

use std::sync::{Arc, Mutex};

use skep_core::table::{Database, Partition, Table, TableName};
use skep_core::{Result, Settings, lock};

use crate::{Catalog, Change, Function, Metastore, Record, SqliteCatalog};

/// Its clones are the same choice.
#[derive(Clone, Default)]
pub struct Choice(Arc<Mutex<Option<Arc<Metastore>>>>);

impl Choice {
    /// It keeps its connection while the settings for that stay the same.
    pub fn follow(&self, settings: &Settings, user: &str) {
        let (mut old, new) = (lock(&self.0), Metastore::named_in(settings, user));
        match (&*old, new) {
            (Some(old), Some(new)) if old.is_like(&new) => old.forget_folders(),
            (_, new) => *old = new.map(Arc::new),
        }
    }
}

pub struct Chosen {
    local: Arc<SqliteCatalog>,
    choice: Choice,
}

impl Chosen {
    pub fn new(local: SqliteCatalog, choice: Choice) -> Self {
        Self { local: Arc::new(local), choice }
    }

    fn definitions(&self) -> Arc<dyn Catalog> {
        self.metastore().map_or_else(|| Arc::clone(&self.local) as _, |metastore| metastore as _)
    }

    fn records(&self, kind: &str) -> Arc<dyn Catalog> {
        if kind == Function::KIND { self.definitions() } else { Arc::clone(&self.local) as _ }
    }
}

impl Catalog for Chosen {
    fn database_names(&self) -> Result<Vec<String>> {
        self.definitions().database_names()
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        self.definitions().database(name)
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.definitions().table_names(database)
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.definitions().table(name)
    }

    fn partition_names_from(&self, table: &TableName, prefix: &str) -> Result<Vec<String>> {
        self.definitions().partition_names_from(table, prefix)
    }

    fn partitions_named(&self, table: &TableName, names: &[String]) -> Result<Vec<Partition>> {
        self.definitions().partitions_named(table, names)
    }

    fn record_names(&self, kind: &str) -> Result<Vec<String>> {
        self.records(kind).record_names(kind)
    }

    fn record(&self, kind: &str, name: &str) -> Result<Option<String>> {
        self.records(kind).record(kind, name)
    }

    fn apply(&self, changes: &[Change], commit: u64) -> Result<()> {
        let Some(metastore) = self.metastore() else { return self.local.apply(changes, commit) };
        let (shared, own): (Vec<_>, Vec<_>) = changes.iter().cloned().partition(Metastore::keeps);
        metastore.apply(&shared, commit).and_then(|()| self.local.apply(&own, commit))
    }

    fn last_commit(&self) -> Result<u64> {
        self.local.last_commit()
    }

    fn lasting(&self) -> &dyn Catalog {
        self
    }

    fn metastore(&self) -> Option<Arc<Metastore>> {
        lock(&self.choice.0).clone()
    }
}
