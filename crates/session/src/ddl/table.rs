//! `CREATE` of tables and materialized views, and `DROP` of those and of views.

use std::sync::Arc;

use skep_catalog::{Catalog, Change};
use skep_core::settings::{CREATE_INSERT_ONLY, CREATE_TRANSACTIONAL, DROP_IGNORES_MISSING};
use skep_core::table::{Column, Definition, ORC, Table, TableKind, TableName};
use skep_core::{Error, Result};
use skep_exec::{Purpose, Written};
use skep_fs::Location;
use skep_plan::Rows;
use skep_syntax::ast::{CreateTable, Kind, Query, TableRef};
use skep_warehouse::{Access, Commit, Transaction};

use super::columns::columns;
use super::format::layout_properties;
use super::validate::folder_name;
use super::{apply_format, check_kind, check_name, new_table};
use crate::spread::{Part, Target};
use crate::{Session, store};

/// Removes a managed table's folder, those of its partitions that are elsewhere, and its table in HBase.
pub fn remove_files(commit: &mut Commit, table: &Table) -> Result<()> {
    if !table.owns_files() {
        return Ok(());
    }
    if table.is_in_hbase() {
        skep_hbase::mapping::drop_embedded(commit, table)?;
    }
    commit.remove(&Location::stored(&table.storage.location)?)?;
    let partitions = commit.catalog().partitions(&table.name)?;
    partitions.iter().try_for_each(|partition| commit.remove(&Location::stored(&partition.storage.location)?))
}

pub fn already_exists(table: &Table) -> Error {
    Error::semantic(format!("the {} {} already exists", table.noun(), table.name))
}

impl Session {
    /// Where a table is unless it says otherwise.
    pub(crate) fn usual_folder(&self, catalog: &dyn Catalog, name: &TableName) -> Result<Location> {
        Ok(self.folder_of(&catalog.existing_database(&name.database)?, catalog)?.join(&folder_name(&name.table)))
    }

    /// The table that the statement describes. With `AS SELECT`, the query gives the `selected` columns.
    pub(crate) fn define(
        &self,
        create: &CreateTable,
        selected: Option<Vec<Column>>,
        catalog: &dyn Catalog,
    ) -> Result<Table> {
        let kind = match create.materializes.clone() {
            Some(query) => TableKind::Materialized(Definition { query, database: self.database.clone() }),
            None if create.external => TableKind::External,
            None => TableKind::Managed,
        };
        let storage =
            match create.materializes.is_some() && create.format.file.is_none() && create.format.serde.is_none() {
                true => ORC.storage(),
                false => self.default_storage(&create.format, create.external)?,
            };
        let mut table =
            Table { is_temporary: create.temporary, ..new_table(self.name(&create.name), kind, storage, &self.user) };
        match create.like.as_ref().map(|name| self.table(catalog, name)).transpose()? {
            Some(view) if view.is_view() || (view.is_in_hbase() && create.format.file.is_some()) => {
                (table.storage.columns, table.partition_keys) = (view.storage.columns, view.partition_keys)
            }
            Some(model) => {
                table.properties = layout_properties(model.properties);
                (table.storage, table.partition_keys) = (model.storage, model.partition_keys);
            }
            None => {
                table.storage.columns = selected.unwrap_or_else(|| columns(&create.columns));
                table.partition_keys = columns(&create.partitioned_by);
                (table.storage.buckets, table.storage.skew) = (create.buckets.clone(), create.skew.clone());
            }
        }
        apply_format(&mut table.storage, &create.format, &self.settings)?;
        table.properties.extend(create.properties.clone());
        match catalog.metastore().filter(|_| !create.temporary) {
            None => self.default_to_transactional(&mut table),
            // The metastore's other users may be older than the newer hash.
            Some(_) if table.storage.buckets.is_some() => {
                table.properties.entry("bucketing_version".to_owned()).or_insert("1".to_owned());
            }
            Some(_) => {}
        }
        let usual = self.usual_folder(catalog, &table.name)?;
        let folder = match &create.location {
            Some(path) => self.locate(path, false)?,
            None if create.temporary => self.scratch.get_or_init(|| self.warehouse.begin()).scratch()?,
            None => usual,
        };
        table.storage.location = folder.to_string();
        self.validate(&mut table, catalog)?;
        let of_columns = create.columns.iter().chain(&create.partitioned_by).flat_map(|column| &column.constraints);
        self.add_constraints(&mut table, of_columns.chain(&create.constraints), catalog).map(|()| table)
    }

    fn default_to_transactional(&self, table: &mut Table) {
        let is_full = self.settings.flag(&CREATE_TRANSACTIONAL) && table.storage.input_format == ORC.input_format;
        let is_open = table.kind == TableKind::Managed
            && !table.is_temporary
            && !table.is_in_hbase()
            && !table.properties.contains_key("transactional");
        if is_open && (is_full || self.settings.flag(&CREATE_INSERT_ONLY)) {
            let pairs = [
                ("transactional", "true"),
                ("transactional_properties", if is_full { "default" } else { "insert_only" }),
            ];
            table.properties.extend(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
    }

    /// Whether the table exists, and the statement allows that. A temporary table may hide a lasting one.
    pub(crate) fn is_needless(&self, create: &CreateTable, catalog: &dyn Catalog) -> Result<bool> {
        let existing = if create.temporary { catalog } else { catalog.lasting() }.table(&self.name(&create.name))?;
        match existing.filter(|existing| existing.is_temporary == create.temporary) {
            Some(existing) if !create.if_not_exists => Err(already_exists(&existing)),
            existing => Ok(existing.is_some()),
        }
    }

    /// The table that `AS SELECT` makes, and its rows.
    pub(crate) fn define_selected(
        &self,
        create: &CreateTable,
        query: &Query,
        catalog: &dyn Catalog,
    ) -> Result<(Table, Rows)> {
        if let Some(column) = create.columns.first().or(create.partitioned_by.first()) {
            return Err(Error::semantic("with AS SELECT, the query gives all the columns").at(column.span));
        }
        let selected = match create.materializes {
            Some(_) => self.binder(catalog).view(&self.name(&create.name), query, &self.database)?,
            None => self.binder(catalog).stored(query)?,
        };
        let table = self.define(create, Some(selected.columns), catalog)?;
        self.binder(catalog).insert(&table, &Vec::new(), &[], query, create.name.span).map(|rows| (table, rows))
    }

    /// The table that `AS SELECT` makes and its files, unless it is needless.
    fn select_into(
        &mut self,
        create: &CreateTable,
        query: &Query,
        transaction: &Arc<Transaction>,
    ) -> Result<Option<(Table, Vec<Written>)>> {
        let (engine, snapshot) = (self.engine()?, self.warehouse.snapshot()?);
        let catalog = snapshot.catalog()?;
        if self.is_needless(create, catalog)? {
            return Ok(None);
        }
        let (table, rows) = self.define_selected(create, query, catalog)?;
        let destination = self.destination(&table.storage, &table.properties)?;
        let target = Target { storage: &table.storage, properties: &table.properties, transaction };
        let prepared = match self.spread(Part::Selected(table.clone().into()), Some(target), &engine, &snapshot)? {
            Some(job) => job,
            None => engine.prepare(self.lister(&snapshot).list(rows.plan, Purpose::Store)?, &self.settings)?,
        };
        drop(snapshot);
        Ok(Some((table, engine.write(prepared, destination, transaction)?)))
    }

    pub(crate) fn create_table(&mut self, create: &CreateTable) -> Result<()> {
        let (transaction, placed) = (Arc::new(self.warehouse.begin()), |error: Error| error.at(create.name.span));
        check_name(&create.name.table, &self.settings).map_err(placed)?;
        if self.is_mapped(create)? {
            return self.create_mapped(create).map_err(placed);
        }
        let filled = match &create.query {
            Some(query) if let Some(filled) = self.select_into(create, query, &transaction).map_err(placed)? => {
                Some(filled)
            }
            Some(_) => return Ok(()),
            None => None,
        };
        let created = transaction.commit(|commit| {
            if self.is_needless(create, commit.catalog())? {
                return Ok(());
            }
            let (table, files) =
                filled.map_or_else(|| self.define(create, None, commit.catalog()).map(|it| (it, Vec::new())), Ok)?;
            commit.catalog().existing_database(&table.name.database)?;
            let folder = Location::stored(&table.storage.location)?;
            // Hive would overwrite them, and they may be the only copy of an external table that was dropped.
            if create.query.is_some()
                && let Some(file) = commit.fs().data_files(&folder)?.first()
            {
                let message = format!("the folder of {} already has files, such as `{}'", table.name, file.location);
                return Err(Error::execution(message).with_hint(format!("remove them with `dfs -rm -r {folder}`")));
            }
            commit.make_folder(&folder)?;
            commit.change(Change::PutTable(table));
            store::install(commit, &folder, files)
        });
        created.map_err(placed)
    }

    pub(crate) fn drop_table(&self, written: &TableRef, kind: Kind, if_exists: bool, purges: bool) -> Result<()> {
        let name = self.name(written);
        let _locks = self.warehouse.lock_tables([(name.clone(), Access::Exclusive)])?;
        let dropped = self.warehouse.begin().commit(|commit| match commit.catalog().table(&name)? {
            None if if_exists || self.settings.flag(&DROP_IGNORES_MISSING) => Ok(None),
            None => commit.catalog().existing_table(&name).map(Some),
            Some(table) => match check_kind(&table, kind) {
                Ok(()) => {
                    (!purges).then(|| self.use_trash(commit, "DROP", &table));
                    commit.change(Change::DropTable(name.clone()));
                    remove_files(commit, &table).map(|()| Some(table))
                }
                Err(_) if if_exists => Ok(None),
                Err(error) => Err(error.with_hint(format!("use DROP {}", table.noun().to_uppercase()))),
            },
        });
        dropped.map(|table| self.drop_on_cluster(table)).map_err(|error| error.at(written.span))
    }
}
