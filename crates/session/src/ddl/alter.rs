//! `ALTER` of tables and views. Apart from renames and exchanges, they change definitions and leave the files alone.

use skep_catalog::Change;
use skep_core::settings::DYNAMIC_PARTITIONS;
use skep_core::table::{Properties, Storage, Table, TableKind};
use skep_core::{Error, Result};
use skep_fs::Location;
use skep_hbase::mapping;
use skep_syntax::ast::{Alter, AlterAction, ColumnChange, Format, TableRef, Text};
use skep_warehouse::{Access, Commit};

use super::format::check_evolution;
use super::validate::check_layout;
use super::{apply_format, check_kind, check_name, columns, constraints};
use crate::hbase::check_has_files;
use crate::{Session, statistics};

fn suits(table: &Table, action: &AlterAction) -> bool {
    use AlterAction::*;
    match action {
        Rename(_) | SetProperties(_) | UnsetProperties { .. } | SetOwner(_) | Touch(_) => true,
        AddPartitions { .. } | DropPartitions { .. } => !matches!(table.kind, TableKind::Materialized(_)),
        _ => matches!(table.kind, TableKind::Managed | TableKind::External),
    }
}

fn unset(table: &mut Table, key: &Text, if_exists: bool) -> Result<()> {
    if key.value == "EXTERNAL" && table.kind == TableKind::External {
        table.kind = TableKind::Managed;
    } else if table.properties.remove(&key.value).is_none() && !if_exists {
        return Err(Error::semantic(format!("{} has no property `{}`", table.name, key.value)).at(key.span));
    }
    Ok(())
}

impl Session {
    pub(crate) fn alter(&self, alter: &Alter) -> Result<()> {
        let other = if let AlterAction::Exchange(_, other) = &alter.action { Some(other) } else { None };
        let tables = other.into_iter().chain([&alter.table]).map(|name| (self.name(name), Access::Exclusive));
        let _locks = self.warehouse.lock_tables(tables)?;
        self.warehouse
            .begin()
            .commit(|commit| self.plan_alter(alter, commit))
            .map_err(|error| error.at(alter.table.span))
    }

    fn plan_alter(&self, alter: &Alter, commit: &mut Commit) -> Result<()> {
        let (catalog, mut table) = (commit.catalog(), self.table(commit.catalog(), &alter.table)?);
        check_kind(&table, alter.kind)?;
        if !suits(&table, &alter.action) {
            return Err(Error::semantic(format!("this cannot be done to {}, which is a {}", table.name, table.noun())));
        }
        if let AlterAction::SetLocation(_) | AlterAction::SetFormat(Format { file: Some(_), .. }) = alter.action {
            check_has_files(&table)?;
        }
        let was_transactional = table.is_transactional();
        let declared = table.storage.overridden_columns.take().unwrap_or_else(|| table.storage.columns.clone());
        match &alter.action {
            AlterAction::Rename(name) => return self.rename(commit, table, name),
            AlterAction::AddPartitions { partitions, if_not_exists } => {
                return self.add_partitions(commit, &table, partitions, *if_not_exists);
            }
            AlterAction::DropPartitions { partitions, if_exists, purges } => {
                (!purges).then(|| self.use_trash(commit, "DROP PARTITION", &table));
                return self.drop_partitions(commit, &table, partitions, *if_exists);
            }
            AlterAction::RenamePartition(to) => return self.rename_partition(commit, &table, &alter.partition, to),
            AlterAction::Exchange(spec, source) => return self.exchange_partitions(commit, &table, spec, source),
            // It only runs the hooks of a metastore.
            AlterAction::Touch(spec) => return self.existing_partitions(catalog, &table, spec).map(drop),
            AlterAction::SetProperties(properties) => table.properties.extend(properties.clone()),
            AlterAction::UnsetProperties { keys, if_exists } => {
                keys.iter().try_for_each(|key| unset(&mut table, key, *if_exists))?
            }
            AlterAction::SetOwner(owner) => table.owner = owner.clone(),
            AlterAction::AddConstraint(constraint) => self.add_constraints(&mut table, [constraint], catalog)?,
            AlterAction::DropConstraint(name) => constraints::drop_constraint(&mut table, name)?,
            AlterAction::ChangeKey(key) => {
                let partitions = catalog.partition_names(&table.name)?;
                columns::change_key(&mut table, key, &partitions)?;
            }
            _ if !alter.partition.is_empty() => return self.alter_partitions(commit, &table, alter),
            action => self.alter_storage(commit, &mut table, action)?,
        }
        if was_transactional && !table.is_transactional() {
            return Err(Error::semantic(format!("{} is transactional, and stays so", table.name)));
        }
        let keeps_columns = !matches!(alter.action, AlterAction::Columns { .. });
        if keeps_columns {
            table.storage.columns = declared.clone();
        }
        self.validate(&mut table, catalog)?;
        table.storage.overridden_columns = Some(declared).filter(|it| keeps_columns && *it != table.storage.columns);
        commit.change(Change::PutTable(table));
        Ok(())
    }

    fn alter_storage(&self, commit: &mut Commit, table: &mut Table, action: &AlterAction) -> Result<()> {
        let before = table.storage.columns.clone();
        self.change_storage(&mut table.storage, &table.properties, action)?;
        super::format::check_widening(&before, &table.storage.columns, &self.settings)?;
        let AlterAction::Columns { change, cascade } = action else { return Ok(()) };
        self.settle_format(&mut table.storage, &table.properties)?;
        columns::rename(table.constraints.iter_mut().flat_map(|constraint| &mut constraint.columns), change);
        self.add_constraints(
            table,
            columns::definitions(change).iter().flat_map(|it| &it.constraints),
            commit.catalog(),
        )?;
        for mut partition in if *cascade { commit.catalog().partitions(&table.name)? } else { Vec::new() } {
            partition.storage.columns = table.storage.columns.clone();
            self.settle_format(&mut partition.storage, &table.properties)?;
            commit.change(Change::PutPartition(table.name.clone(), partition));
        }
        Ok(())
    }

    fn alter_partitions(&self, commit: &mut Commit, table: &Table, alter: &Alter) -> Result<()> {
        let named = alter.partition.iter().filter(|key| key.value.is_some()).count();
        let takes_several =
            self.settings.flag(&DYNAMIC_PARTITIONS) && !matches!(alter.action, AlterAction::SetLocation(_));
        if named < table.partition_keys.len() && !takes_several {
            self.whole_name(commit.catalog(), table, &alter.partition)?;
        }
        for mut partition in self.existing_partitions(commit.catalog(), table, &alter.partition)? {
            self.change_storage(&mut partition.storage, &table.properties, &alter.action)?;
            self.settle_format(&mut partition.storage, &table.properties)?;
            check_layout(&partition.storage)?;
            commit.change(Change::PutPartition(table.name.clone(), partition));
        }
        Ok(())
    }

    fn change_storage(&self, storage: &mut Storage, properties: &Properties, action: &AlterAction) -> Result<()> {
        let lacks = |what| Error::semantic(format!("it is not {what}"));
        match action {
            AlterAction::SetFormat(format) => apply_format(storage, format, &self.settings)?,
            AlterAction::SetLocation(path) => storage.location = self.locate(path, false)?.to_string(),
            AlterAction::SetBuckets(buckets) => storage.buckets = buckets.clone(),
            AlterAction::SetBucketCount(count) => {
                storage.buckets.as_mut().ok_or_else(|| lacks("clustered"))?.count = *count
            }
            AlterAction::NotSorted => storage.buckets.iter_mut().for_each(|buckets| buckets.sorted_by.clear()),
            AlterAction::SetSkew(skew) => storage.skew = skew.clone(),
            AlterAction::NotStoredAsDirectories => {
                storage.skew.as_mut().ok_or_else(|| lacks("skewed"))?.has_folders = false
            }
            // They would let Hive skip folders. Those inside the location are read in any case.
            AlterAction::SetSkewFolders(folders) => {
                let root = Location::stored(&storage.location)?;
                for folder in folders {
                    if self.locate(folder, false)?.below(&root).is_none() {
                        return Err(
                            Error::not_implemented(format!("a skewed location outside `{root}'")).at(folder.span)
                        );
                    }
                }
            }
            AlterAction::SetStatistics(column, values) => {
                return statistics::set(self.warehouse.fs(), storage, column.as_ref(), values);
            }
            AlterAction::Columns { change: ColumnChange::Update, .. } => {}
            AlterAction::Columns { change, .. } => {
                let before = storage.columns.clone();
                columns::change_columns(storage, change)?;
                check_evolution(&before, storage, properties, &self.settings)?;
            }
            _ => return Err(Error::internal("not a change of storage")),
        }
        storage.counted = None;
        Ok(())
    }

    /// A managed table that is in its usual place takes its folder along.
    fn rename(&self, commit: &mut Commit, old: Table, written: &TableRef) -> Result<()> {
        check_name(&written.table, &self.settings).map_err(|error| error.at(written.span))?;
        let (catalog, mut new) = (commit.catalog(), Table { name: self.name(written), ..old.clone() });
        if catalog.table(&new.name)?.is_some_and(|other| other.is_temporary || !old.is_temporary) {
            return Err(Error::semantic(format!("{} already exists", new.name)).at(written.span));
        }
        let (from, to) = (self.usual_folder(catalog, &old.name)?, self.usual_folder(catalog, &new.name)?);
        let mut partitions = catalog.partitions(&old.name)?;
        // The HBase table keeps its name.
        new.properties.extend(old.is_in_hbase().then(|| (mapping::TABLE_NAME.to_owned(), mapping::table_name(&old))));
        if old.is_managed() && old.storage.location == from.to_string() {
            if commit.is_folder(&from)?.is_some() { commit.rename(&from, &to) } else { commit.make_folder(&to) }?;
            for storage in partitions.iter_mut().map(|partition| &mut partition.storage).chain([&mut new.storage]) {
                storage.location = Location::stored(&storage.location)?
                    .moved(&from, &to)
                    .map_or(storage.location.clone(), |moved| moved.to_string());
            }
        }
        commit.change(Change::MoveTable(old.name, new.clone()));
        partitions.into_iter().for_each(|partition| commit.change(Change::PutPartition(new.name.clone(), partition)));
        Ok(())
    }
}
