//! What a catalog has answered about one statement, so that another process can bind it in the same way.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skep_core::table::{Database, Partition, Table, TableName};
use skep_core::{Error, Result, lock};

use crate::{Catalog, Change, Metastore};

/// Each answer under its question.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Consulted(BTreeMap<String, Value>);

/// A catalog that asks `source` each question once. Without one, it knows only the answers that it was given.
pub struct Watched<'a> {
    source: Option<&'a dyn Catalog>,
    answers: Arc<Mutex<Consulted>>,
    /// The same for [`Catalog::lasting`], unless it is that itself.
    lasting: Option<Box<Watched<'a>>>,
}

impl<'a> Watched<'a> {
    pub fn new(source: Option<&'a dyn Catalog>, answers: Consulted) -> Self {
        let answers = Arc::new(Mutex::new(answers));
        let lasting = Self { source: source.map(Catalog::lasting), answers: Arc::clone(&answers), lasting: None };
        Self { source, answers, lasting: Some(Box::new(lasting)) }
    }

    pub fn answers(&self) -> Consulted {
        lock(&self.answers).clone()
    }

    fn ask<T: Serialize + DeserializeOwned>(
        &self,
        question: impl std::fmt::Debug,
        answer: impl FnOnce(&dyn Catalog) -> Result<T>,
    ) -> Result<T> {
        let question = format!("{question:?} {}", self.lasting.is_some());
        if let Some(known) = lock(&self.answers).0.get(&question) {
            return T::deserialize(known).map_err(Error::internal);
        }
        let answer = answer(self.source.ok_or_else(|| Error::internal(format!("nobody has asked {question}")))?)?;
        lock(&self.answers).0.insert(question, serde_json::to_value(&answer).map_err(Error::internal)?);
        Ok(answer)
    }
}

impl Catalog for Watched<'_> {
    fn database_names(&self) -> Result<Vec<String>> {
        self.ask("databases", |it| it.database_names())
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        self.ask(("database", name), |it| it.database(name))
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.ask(("tables", database), |it| it.table_names(database))
    }

    /// Whether a table is temporary is no part of its stored form.
    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let table = self.ask(("table", name), |it| Ok(it.table(name)?.map(|table| (table.is_temporary, table))))?;
        Ok(table.map(|(is_temporary, table)| Table { is_temporary, ..table }))
    }

    fn partition_names_from(&self, table: &TableName, prefix: &str) -> Result<Vec<String>> {
        self.ask(("names", table, prefix), |it| it.partition_names_from(table, prefix))
    }

    fn partitions_named(&self, table: &TableName, names: &[String]) -> Result<Vec<Partition>> {
        self.ask(("partitions", table, names), |it| it.partitions_named(table, names))
    }

    fn record_names(&self, kind: &str) -> Result<Vec<String>> {
        self.ask(("records", kind), |it| it.record_names(kind))
    }

    fn record(&self, kind: &str, name: &str) -> Result<Option<String>> {
        self.ask(("record", kind, name), |it| it.record(kind, name))
    }

    fn apply(&self, _: &[Change], _: u64) -> Result<()> {
        Err(Error::internal("a watched catalog cannot be changed"))
    }

    fn last_commit(&self) -> Result<u64> {
        self.ask("commit", |it| it.last_commit())
    }

    fn lasting(&self) -> &dyn Catalog {
        self.lasting.as_deref().unwrap_or(self)
    }

    fn metastore(&self) -> Option<Arc<Metastore>> {
        self.source?.metastore()
    }
}
