//! `UPDATE`, `DELETE` and `MERGE`: each file that holds a changed row is written again, and no other.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use arrow::array::AsArray;
use skep_core::table::Table;
use skep_core::{Error, Result};
use skep_exec::{Destination, Engine, Listed, Purpose, Written};
use skep_fs::Entry;
use skep_syntax::ast::{Expr, ExprKind, Literal, Merge, Name, PartitionSpec, RowChange, TableRef};
use skep_warehouse::{Access, Commit, Pin, Snapshot, Transaction};

use crate::Session;
use crate::store::{Output, check_appendable, check_unchanged, is_hive_transaction};

/// All the plans see the same files.
pub(crate) struct Planned {
    pub table: Table,
    pub changes: Option<Changes>,
    pub additions: Option<Listed>,
    pin: Pin,
}

/// See [`skep_plan::Rewrite`].
pub(crate) struct Changes {
    scan: String,
    pub files: Listed,
    pub rows: Listed,
}

/// Removes the old files, and gives the new ones their names and so their buckets.
fn replace(commit: &mut Commit, table: &Table, old: &[Entry], new: Vec<Written>) -> Result<()> {
    check_unchanged(commit, table)?;
    let folders = old.iter().filter_map(|file| file.location.ancestors().skip(1).find(|it| !is_hive_transaction(it)));
    folders.collect::<BTreeSet<_>>().iter().try_for_each(|folder| check_appendable(commit, table, folder))?;
    for file in old {
        commit.check_same(file, true)?;
        commit.remove(&file.location)?;
    }
    let places: HashMap<_, _> = old.iter().map(|file| (file.location.to_string(), &file.location)).collect();
    new.into_iter().try_for_each(|written| {
        let place = written.partition.first().and_then(|name| places.get(name));
        let (folder, place) =
            place.and_then(|it| Some((it.parent()?, it))).ok_or_else(|| Error::internal("a row has no file"))?;
        let target = commit.free_name(&folder, place.name())?;
        commit.install(written.file, &target)
    })
}

impl Session {
    pub(crate) fn merge(&mut self, merge: &Merge) -> Result<()> {
        self.change_rows(merge, |table| match () {
            // Writing a text file again would lose the fields that did not parse, in rows that were not meant.
            () if !table.is_transactional() => Err(Error::semantic(format!("{} is not transactional", table.name))
                .with_hint("store it as ORC, with TBLPROPERTIES ('transactional' = 'true')")),
            () if table.is_insert_only() && !merge.matched.is_empty() => {
                Err(Error::semantic(format!("{} is for inserts only", table.name)))
            }
            () => Ok(()),
        })
    }

    /// `TRUNCATE TABLE ... COLUMNS` sets them to NULL.
    pub(crate) fn truncate_columns(
        &mut self,
        table: TableRef,
        partition: PartitionSpec,
        columns: Vec<Name>,
    ) -> Result<()> {
        let (span, null) = (table.span, |span| Expr { kind: ExprKind::Literal(Literal::Null), span });
        let tests = partition.into_iter().filter_map(|it| {
            Some(Expr::call("=", vec![Expr { kind: ExprKind::Column(it.key), span }, it.value?], span))
        });
        let condition = tests.reduce(|a, b| Expr::call("and", vec![a, b], span));
        let change = RowChange::Set(columns.into_iter().map(|name| (name, null(span))).collect());
        let merge = Merge { table, alias: None, source: None, matched: vec![(condition, change)], not_matched: None };
        self.change_rows(&merge, |table| {
            match table.owns_files() && table.storage.input_format.ends_with("RCFileInputFormat") {
                true => Ok(()),
                false => Err(Error::semantic("columns can be truncated only in a managed RCFILE table")),
            }
        })
    }

    fn change_rows(&mut self, merge: &Merge, check: impl Fn(&Table) -> Result<()>) -> Result<()> {
        let _locks = self.warehouse.lock_tables([(self.name(&merge.table), Access::Exclusive)])?;
        let engine = self.engine()?;
        let Planned { table, changes, additions, pin } = self.plan_merge(merge, &self.warehouse.snapshot()?)?;
        check(&table).map_err(|error| error.at(merge.table.span))?;
        let transaction = Arc::new(self.warehouse.begin());
        let (old, new) =
            changes.map(|it| self.rewrite(&table, it, &pin, &engine, &transaction)).transpose()?.unwrap_or_default();
        let add = |rows| {
            let destination = self.destination(&table.storage, &table.properties)?;
            engine.write(engine.prepare(rows, &self.settings)?, destination, &transaction)
        };
        let added = additions.map(add).transpose()?.filter(|files| !files.is_empty());
        drop(pin);
        transaction.commit(|commit| {
            replace(commit, &table, &old, new)?;
            let (storage, open) = (table.storage.clone(), vec![None; table.partition_keys.len()]);
            let output = Output { storage, table: Some((table, open)), overwrite: false };
            added.map_or(Ok(()), |files| self.place(commit, &output, files, &mut HashSet::new()))
        })
    }

    /// The files that change, and those that take their place.
    fn rewrite(
        &self,
        table: &Table,
        Changes { scan, mut files, mut rows }: Changes,
        pin: &Pin,
        engine: &Engine,
        transaction: &Arc<Transaction>,
    ) -> Result<(Vec<Entry>, Vec<Written>)> {
        let batches = self.collect(engine, files.clone())?;
        let names: HashSet<_> =
            batches.iter().flat_map(|batch| batch.column(0).as_string_view().iter().flatten()).collect();
        if names.is_empty() {
            return Ok(Default::default());
        }
        let changes = |file: &Entry| names.contains(&*file.location.to_string());
        let (old, _) = (files.keep_files(&scan, &changes)?, rows.keep_files(&scan, &changes)?);
        let destination = Destination { is_bucketed: false, ..self.destination(&table.storage, &table.properties)? };
        for file in &old {
            destination.format.check(&pin.open(file)?).map_err(|error| error.within(format!("`{}'", file.location)))?;
        }
        Ok((old, engine.write(engine.prepare(rows, &self.settings)?, destination, transaction)?))
    }

    pub(crate) fn plan_merge(&self, merge: &Merge, snapshot: &Snapshot) -> Result<Planned> {
        let (table, mut binder) =
            (self.stored_table(snapshot.catalog()?, &merge.table)?, self.binder(snapshot.catalog()?));
        let list = |plan| self.lister(snapshot).list(plan, Purpose::Store);
        let changes = binder
            .rewrite(&table, merge)?
            .map(|it| Ok::<_, Error>(Changes { scan: it.scan, files: list(it.files)?, rows: list(it.rows.plan)? }));
        let additions =
            merge.not_matched.as_ref().map(|new| list(binder.unmatched(&table, merge, new, merge.table.span)?.plan));
        Ok(Planned { changes: changes.transpose()?, additions: additions.transpose()?, table, pin: snapshot.pin() })
    }
}
