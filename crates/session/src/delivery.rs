//! Rows and files that another program brings to a table. They are staged piece by piece, and then one commit puts
//! them in place together with whatever else their owner must remember, such as how far it has read.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use skep_catalog::{Catalog, Change};
use skep_core::table::{Column, Storage, Table, TableName};
use skep_core::{Error, Notices, Result, Span, Type};
use skep_exec::{Purpose, Written};
use skep_fs::Location;
use skep_syntax::ast::{Expr, ExprKind, Kind, Literal, Name, PartitionValue, Statement};
use skep_warehouse::{Access, Commit, Staged, TableLocks, Transaction};

use crate::Session;
use crate::ddl::{already_exists, check_kind, check_name, remove_files};
use crate::hbase::check_has_files;
use crate::store::{Output, check_unchanged, install, partition_name};

/// What becomes of the rows that the table has.
#[derive(Clone, Copy, PartialEq)]
pub enum Present {
    Kept,
    /// In the partitions that get rows, or that are named in full.
    Overwritten,
    /// The table is dropped and created again.
    Dropped,
}

/// Dropping it without a commit changes nothing. While it lives, the table cannot be dropped or altered.
pub struct Delivery {
    table: Table,
    is_new: bool,
    present: Present,
    transaction: Arc<Transaction>,
    parts: Vec<Part>,
    _locks: TableLocks,
}

struct Part {
    output: Output,
    written: Vec<Written>,
    /// Files that keep their names.
    named: Vec<(String, Staged)>,
}

impl Delivery {
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Where files for [`Session::stage_files`] are written.
    pub fn transaction(&self) -> &Transaction {
        &self.transaction
    }
}

impl Session {
    /// The other way: hands over a query's rows, in the order of their files, as columns with their types. Gives its notices.
    pub fn read(
        &mut self,
        query: &str,
        mut take: impl FnMut(&[(ArrayRef, Type)]) -> Result<()>,
    ) -> Result<Vec<String>> {
        (self.notices, self.started) = (Notices::new(&self.settings).into(), crate::now());
        let (engine, snapshot) = (self.engine()?, self.warehouse.snapshot()?);
        let rows = self.binder(snapshot.catalog()?).stored(&skep_syntax::parse_query(query)?)?;
        let listed = self.lister(&snapshot).list(rows.plan, Purpose::Print)?;
        drop(snapshot);
        let typed = |batch: RecordBatch| {
            Vec::from_iter(batch.columns().iter().cloned().zip(rows.columns.iter().map(|column| column.ty.clone())))
        };
        engine.run(engine.prepare(listed, &self.settings)?, |batch| batch, |batch| take(&typed(batch)))?;
        Ok(self.notices.take())
    }

    /// Starts a delivery to the table `name`. `create` is a `CREATE TABLE` for it, which takes effect with the commit.
    pub fn deliver(&mut self, name: &TableName, present: Present, create: Option<&str>) -> Result<Delivery> {
        (self.notices, self.started) = (Notices::new(&self.settings).into(), crate::now());
        let access = if present == Present::Kept { Access::Shared } else { Access::Exclusive };
        let _locks = self.warehouse.lock_tables([(name.clone(), access)])?;
        let snapshot = self.warehouse.snapshot()?;
        let catalog = snapshot.catalog()?;
        let existing = catalog.table(name)?;
        existing.iter().try_for_each(|table| check_kind(table, Kind::Table))?;
        let existing = existing.filter(|_| present != Present::Dropped);
        let (table, is_new) = match (create.map(skep_syntax::parse).transpose()?, existing) {
            (None, _) => (catalog.existing_table(name)?, false),
            (Some(Statement::CreateTable(create)), Some(table)) if create.if_not_exists => (table, false),
            (Some(_), Some(table)) => return Err(already_exists(&table)),
            (Some(Statement::CreateTable(create)), None) if create.query.is_none() => {
                check_name(&create.name.table, &self.settings)?;
                (self.define(&create, None, catalog)?, true)
            }
            _ => return Err(Error::semantic(format!("{name} needs a CREATE TABLE without a query"))),
        };
        check_has_files(&table)?;
        Ok(Delivery { table, is_new, present, transaction: self.warehouse.begin().into(), parts: Vec::new(), _locks })
    }

    /// `partition` has keys and their values.
    fn output(&self, delivery: &Delivery, partition: &[(String, String)], catalog: &dyn Catalog) -> Result<Output> {
        let (table, span) = (&delivery.table, Span::default());
        let given = |(key, value): &(String, String)| PartitionValue {
            key: Name { text: key.to_lowercase(), span },
            operator: "=".to_owned(),
            value: Some(Expr { kind: ExprKind::Literal(Literal::String(value.clone())), span }),
        };
        let fixed = self.binder(catalog).partition_values(table, &partition.iter().map(given).collect::<Vec<_>>())?;
        if !fixed.is_sorted_by_key(Option::is_none) {
            return Err(Error::semantic("a partition key without a value comes before one with a value"));
        }
        let existing = match !delivery.is_new && fixed.iter().all(Option::is_some) {
            true => catalog.partition(&table.name, &partition_name(table, &fixed, &[]))?,
            false => None,
        };
        Ok(Output::of_table(table.clone(), fixed, existing, delivery.present == Present::Overwritten))
    }

    /// How the files of a partition, or of a table that has none, must be written.
    pub fn storage_for(&self, delivery: &Delivery, partition: &[(String, String)]) -> Result<Storage> {
        Ok(self.output(delivery, partition, self.warehouse.snapshot()?.catalog()?)?.storage)
    }

    /// Writes rows as `INSERT` does: `columns` are matched by name and cast, the others get their defaults, and
    /// constraints and buckets apply. The partition keys that `partition` leaves out must be among the `columns`.
    pub fn stage_rows(
        &mut self,
        delivery: &mut Delivery,
        partition: &[(String, String)],
        columns: &[Column],
        batches: impl Iterator<Item = Result<Vec<ArrayRef>>> + Send + 'static,
    ) -> Result<()> {
        let (engine, snapshot) = (self.engine()?, self.warehouse.snapshot()?);
        let (catalog, table) = (snapshot.catalog()?, &delivery.table);
        let output = self.output(delivery, partition, catalog)?;
        let fixed = output.table.as_ref().map_or(Vec::new(), |(_, fixed)| fixed.clone());
        check_keys(&table.partition_keys[partition.len()..], columns, table)?;
        let source = skep_exec::supplied(columns, Box::new(batches))?;
        let rows = self.binder(catalog).supplied(table, &fixed, columns, source)?;
        let listed = self.lister(&snapshot).list(rows.plan, Purpose::Store)?;
        drop(snapshot);
        let destination = self.destination(&output.storage, &table.properties)?;
        let written = engine.write(engine.prepare(listed, &self.settings)?, destination, &delivery.transaction)?;
        delivery.parts.push(Part { output, written, named: Vec::new() });
        Ok(())
    }

    /// Adds files as `LOAD DATA` does, each with its name.
    pub fn stage_files(
        &self,
        delivery: &mut Delivery,
        partition: &[(String, String)],
        named: Vec<(String, Staged)>,
    ) -> Result<()> {
        let output = self.output(delivery, partition, self.warehouse.snapshot()?.catalog()?)?;
        check_keys(&delivery.table.partition_keys[partition.len()..], &[], &delivery.table)?;
        delivery.parts.push(Part { output, written: Vec::new(), named });
        Ok(())
    }

    /// Makes it all visible at once, after the changes that `first` plans. Gives the delivery's notices.
    pub fn commit(&self, delivery: Delivery, first: impl FnOnce(&mut Commit) -> Result<()>) -> Result<Vec<String>> {
        let Delivery { table, is_new, present, transaction, parts, _locks } = delivery;
        transaction.commit(|commit| {
            first(commit)?;
            if is_new { create(commit, &table, present) } else { check_unchanged(commit, &table) }?;
            let mut replaced = HashSet::new();
            parts.into_iter().try_for_each(|Part { output, written, mut named }| {
                self.place_with(commit, &output, written, &mut replaced, |commit, folder, written| {
                    for (name, file) in named.drain(..) {
                        commit.install(file, &commit.free_name(folder, &name)?)?;
                    }
                    install(commit, folder, written)
                })
            })
        })?;
        Ok(self.notices.take())
    }
}

fn check_keys(open: &[Column], given: &[Column], table: &Table) -> Result<()> {
    match open.iter().find(|key| !given.iter().any(|column| column.name == key.name)) {
        Some(key) => Err(Error::semantic(format!("{} is partitioned, and `{}` has no value", table.name, key.name))),
        None => Ok(()),
    }
}

fn create(commit: &mut Commit, table: &Table, present: Present) -> Result<()> {
    commit.catalog().existing_database(&table.name.database)?;
    match commit.catalog().table(&table.name)? {
        Some(old) if present == Present::Dropped => {
            remove_files(commit, &old)?;
            commit.change(Change::DropTable(old.name));
        }
        // Another delivery has just created it, as when the partitions of a new table are filled side by side.
        Some(old) if old.storage == table.storage && old.partition_keys == table.partition_keys => return Ok(()),
        Some(old) => return Err(already_exists(&old)),
        None => {}
    }
    commit.change(Change::PutTable(table.clone()));
    commit.make_folder(&Location::stored(&table.storage.location)?)
}
