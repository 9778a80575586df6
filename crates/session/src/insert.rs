//! `INSERT`, and the rebuilding of a materialized view.

use std::sync::Arc;

use skep_catalog::Catalog;
use skep_core::settings::INSERT_INTO_EXTERNAL;
use skep_core::table::{self, Properties, Storage, TableKind};
use skep_core::{Error, Result};
use skep_exec::{Engine, FanOut, Prepared, Purpose};
use skep_plan::{Binder, Rows};
use skep_syntax::ast::{Insert, Inserts, Kind, TableRef, Target};
use skep_warehouse::{Access, Snapshot, Transaction};

use crate::Session;
use crate::ddl::{apply_format, check_kind};
use crate::spread::{self, Part};
use crate::store::{Output, partition_name};

type Planned<'i> = (&'i Insert, Prepared, Output);

impl Session {
    pub(crate) fn insert(&mut self, inserts: &Inserts) -> Result<()> {
        let lock = |insert: &Insert| match &insert.target {
            Target::Table { name, .. } => {
                Some((self.name(name), if insert.overwrite { Access::Exclusive } else { Access::Shared }))
            }
            Target::Directory { .. } => None,
        };
        let _locks = self.warehouse.lock_tables(inserts.each.iter().filter_map(lock).collect::<Vec<_>>())?;
        let (engine, transaction, snapshot) =
            (self.engine()?, Arc::new(self.warehouse.begin()), self.warehouse.snapshot()?);
        let (fan_out, planned) = match self.spread_inserts(inserts, &engine, &transaction, &snapshot)? {
            Some(planned) => (None, planned),
            None => self.plan_inserts(inserts, &engine, &snapshot)?,
        };
        drop(snapshot);
        self.store(
            &engine,
            &transaction,
            fan_out,
            planned.into_iter().map(|(_, rows, output)| (rows, output)).collect(),
        )
    }

    /// Gives nothing unless one of them is for a cluster. There each reads the common source for itself.
    fn spread_inserts<'i>(
        &self,
        inserts: &'i Inserts,
        engine: &Engine,
        transaction: &Transaction,
        snapshot: &Snapshot,
    ) -> Result<Option<Vec<Planned<'i>>>> {
        if !self.has_cluster() {
            return Ok(None);
        }
        let (catalog, mut bound, none) = (snapshot.catalog()?, Vec::new(), Properties::new());
        let mut binder = self.binder(catalog);
        let source = inserts.shared.as_ref().map(|(with, from)| binder.share(with, from)).transpose()?;
        if inserts.each.len() > 1 && !source.iter().all(skep_exec::is_repeatable) {
            self.notices.mention("the inserts run on this machine, so that all see the same rows of their source");
            return Ok(None);
        }
        for (at, insert) in inserts.each.iter().enumerate() {
            let Some((rows, output)) = self.bind_insert(insert, &mut binder, catalog)? else { continue };
            let table = output.table.as_ref().map(|(table, _)| table);
            let target = spread::Target {
                storage: &output.storage,
                properties: table.map_or(&none, |it| &it.properties),
                transaction,
            };
            let target = Some(target).filter(|_| !table.is_some_and(|table| table.is_in_hbase()));
            bound.push((insert, self.spread(Part::Insert(at), target, engine, snapshot)?, rows.plan, output));
        }
        let here = |plan| {
            let plan = source.iter().try_fold(plan, skep_exec::with_own_source)?;
            engine.prepare(self.lister(snapshot).list(plan, Purpose::Store)?, &self.settings)
        };
        let is_spread = bound.iter().any(|(_, job, ..)| job.is_some());
        let planned = bound
            .into_iter()
            .map(|(insert, job, plan, output)| Ok((insert, job.map_or_else(|| here(plan), Ok)?, output)));
        is_spread.then(|| planned.collect()).transpose()
    }

    /// `ALTER MATERIALIZED VIEW ... REBUILD`.
    pub(crate) fn rebuild(&mut self, name: &TableRef) -> Result<()> {
        let _locks = self.warehouse.lock_tables([(self.name(name), Access::Exclusive)])?;
        let (engine, snapshot) = (self.engine()?, self.warehouse.snapshot()?);
        let view = self.table(snapshot.catalog()?, name)?;
        let TableKind::Materialized(definition) = &view.kind else {
            return check_kind(&view, Kind::Materialized).map_err(|error| error.at(name.span));
        };
        let rows = self
            .lister(&snapshot)
            .list(self.binder(snapshot.catalog()?).rebuild(&view, definition)?.plan, Purpose::Store)?;
        drop(snapshot);
        let output = Output { storage: view.storage.clone(), table: Some((view, Vec::new())), overwrite: true };
        self.store(
            &engine,
            &Arc::new(self.warehouse.begin()),
            None,
            vec![(engine.prepare(rows, &self.settings)?, output)],
        )
    }

    /// Without the inserts that `IF NOT EXISTS` makes needless.
    pub(crate) fn plan_inserts<'i>(
        &self,
        inserts: &'i Inserts,
        engine: &Engine,
        snapshot: &Snapshot,
    ) -> Result<(Option<FanOut>, Vec<Planned<'i>>)> {
        let (catalog, lister, mut plans, mut outputs) =
            (snapshot.catalog()?, self.lister(snapshot), Vec::new(), Vec::new());
        let mut binder = self.binder(catalog);
        let source = inserts.shared.as_ref().map(|(with, from)| binder.share(with, from)).transpose()?;
        for insert in &inserts.each {
            if let Some((rows, output)) = self.bind_insert(insert, &mut binder, catalog)? {
                plans.push(rows.plan);
                outputs.push((insert, output));
            }
        }
        let (fan_out, prepared) = match source {
            Some(source) => engine.prepare_together(source, plans, lister)?,
            None => {
                let prepare = |plan| engine.prepare(lister.list(plan, Purpose::Store)?, &self.settings);
                (None, plans.into_iter().map(prepare).collect::<Result<_>>()?)
            }
        };
        Ok((
            fan_out,
            outputs.into_iter().zip(prepared).map(|((insert, output), rows)| (insert, rows, output)).collect(),
        ))
    }

    pub(crate) fn bind_insert(
        &self,
        insert: &Insert,
        binder: &mut Binder,
        catalog: &dyn Catalog,
    ) -> Result<Option<(Rows, Output)>> {
        let (name, partition, if_not_exists, columns) = match &insert.target {
            Target::Table { name, partition, if_not_exists, columns } => (name, partition, *if_not_exists, columns),
            Target::Directory { path, local, format } => {
                let (rows, location) = (binder.stored(&insert.query)?, self.locate(path, *local)?.to_string());
                let mut storage = Storage { location, columns: rows.columns.clone(), ..table::TEXTFILE.storage() };
                apply_format(&mut storage, format, &self.settings)?;
                return Ok(Some((rows, Output { storage, table: None, overwrite: true })));
            }
        };
        let table = self.writable_table(catalog, name)?;
        if table.kind == TableKind::External && !self.settings.flag(&INSERT_INTO_EXTERNAL) {
            return Err(Error::semantic(format!(
                "{} is external, and {} is off",
                table.name, INSERT_INTO_EXTERNAL.name
            ))
            .at(name.span));
        }
        let fixed = binder.partition_values(&table, partition)?;
        let rows = binder.insert(&table, &fixed, columns, &insert.query, name.span)?;
        let is_whole = table.is_partitioned() && fixed.iter().all(Option::is_some);
        let existing =
            if is_whole { catalog.partition(&table.name, &partition_name(&table, &fixed, &[]))? } else { None };
        match existing {
            _ if if_not_exists && !is_whole => {
                Err(Error::semantic("IF NOT EXISTS needs a partition with all its values").at(name.span))
            }
            Some(_) if if_not_exists => Ok(None),
            existing => Ok(Some((rows, Output::of_table(table, fixed, existing, insert.overwrite)))),
        }
    }
}
