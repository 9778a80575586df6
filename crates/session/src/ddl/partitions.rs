//! Adding, dropping, renaming, exchanging and finding partitions, and `TRUNCATE`.

use std::collections::{BTreeSet, HashSet};

use skep_catalog::{Catalog, Change};
use skep_core::settings::{DECODE_PARTITION_NAMES, DROP_IGNORES_MISSING, PARTITION_PATTERN};
use skep_core::table::{Partition, Storage, Table};
use skep_core::{Error, Result, partition};
use skep_fs::Location;
use skep_syntax::ast::{PartitionSpec, TableRef, Text};
use skep_values::regex::Regex;
use skep_warehouse::{Access, Commit};

use crate::Session;
use crate::store::partition_name;

/// Gives a partition another name or table, and if `takes_files` the folder that goes with those.
fn move_partition(
    commit: &mut Commit,
    (from, mut partition): (&Table, Partition),
    (to, name): (&Table, String),
    takes_files: bool,
) -> Result<()> {
    if commit.catalog().partition(&to.name, &name)?.is_some() {
        return Err(Error::semantic(format!("{} already has the partition {name}", to.name)));
    }
    if takes_files {
        let (old, new) =
            (Location::stored(&partition.storage.location)?, Location::stored(&to.storage.location)?.join(&name));
        match commit.is_folder(&old)? {
            Some(_) if old == new => {}
            Some(_) => commit.rename(&old, &new)?,
            None => commit.make_folder(&new)?,
        }
        partition.storage.location = new.to_string();
    }
    commit.change(Change::DropPartition(from.name.clone(), partition.name));
    commit.change(Change::PutPartition(to.name.clone(), Partition { name, ..partition }));
    Ok(())
}

impl Session {
    /// Like its table, and by default in the table's folder. That of a view is only a name.
    pub(crate) fn new_partition(&self, table: &Table, name: String, location: Option<Location>) -> Result<Partition> {
        self.check_partition_name(&name)?;
        let location = match location {
            Some(_) if table.is_view() => return Err(Error::semantic("the partition of a view has no location")),
            Some(location) => location.to_string(),
            None if table.is_view() => String::new(),
            None => Location::stored(&table.storage.location)?.join(&name).to_string(),
        };
        Ok(Partition {
            name,
            storage: Storage { location, ..table.storage.clone() },
            created: crate::now().as_secs() as i64,
        })
    }

    fn check_partition_name(&self, name: &str) -> Result<()> {
        let pattern = self.settings.text(&PARTITION_PATTERN);
        if pattern.is_empty() {
            return Ok(());
        }
        let mut regex = Regex::new(&format!("^(?:{pattern})$")).map_err(Error::semantic)?;
        match partition::values(name).find(|value| !regex.find(value, 0).is_ok_and(|found| found.is_some())) {
            Some(value) => {
                Err(Error::semantic(format!("the value `{value}` does not match {}", PARTITION_PATTERN.name)))
            }
            None => Ok(()),
        }
    }

    /// The name of the one partition that `spec` describes.
    pub(crate) fn whole_name(&self, catalog: &dyn Catalog, table: &Table, spec: &PartitionSpec) -> Result<String> {
        let values = self.binder(catalog).partition_values(table, spec)?;
        match table.partition_keys.iter().zip(&values).find(|(_, value)| value.is_none()) {
            Some((key, _)) => Err(Error::semantic(format!("the partition key `{}` needs a value", key.name))),
            None => Ok(partition_name(table, &values, &[])),
        }
    }

    /// The partitions that match `spec`, of which there must be one at least.
    pub(crate) fn existing_partitions(
        &self,
        catalog: &dyn Catalog,
        table: &Table,
        spec: &PartitionSpec,
    ) -> Result<Vec<Partition>> {
        let names = self.binder(catalog).matching_partitions(table, spec)?;
        match spec.first() {
            Some(first) if names.is_empty() => {
                Err(Error::semantic(format!("{} has no such partition", table.name)).at(first.key.span))
            }
            _ => catalog.partitions_named(&table.name, &names),
        }
    }

    pub(super) fn add_partitions(
        &self,
        commit: &mut Commit,
        table: &Table,
        all: &[(PartitionSpec, Option<Text>)],
        if_not_exists: bool,
    ) -> Result<()> {
        let mut added = HashSet::new();
        for (spec, location) in all {
            let name = self.whole_name(commit.catalog(), table, spec)?;
            if commit.catalog().partition(&table.name, &name)?.is_none() && added.insert(name.clone()) {
                let partition = self.new_partition(
                    table,
                    name,
                    location.as_ref().map(|path| self.locate(path, false)).transpose()?,
                )?;
                if !table.is_view() {
                    commit.make_folder(&Location::stored(&partition.storage.location)?)?;
                }
                commit.change(Change::PutPartition(table.name.clone(), partition));
            } else if !if_not_exists {
                return Err(Error::semantic(format!("the partition {name} already exists")).at(spec[0].key.span));
            }
        }
        Ok(())
    }

    pub(super) fn drop_partitions(
        &self,
        commit: &mut Commit,
        table: &Table,
        specs: &[PartitionSpec],
        if_exists: bool,
    ) -> Result<()> {
        let root = table.owns_files().then(|| Location::stored(&table.storage.location)).transpose()?;
        let mut parents = BTreeSet::new();
        for spec in specs {
            if let Some(open) = spec.iter().find(|condition| condition.value.is_none()) {
                return Err(Error::semantic(format!("`{}` needs a value", open.key.text)).at(open.key.span));
            }
            let may_be_missing = if_exists || self.settings.flag(&DROP_IGNORES_MISSING);
            if may_be_missing && self.binder(commit.catalog()).matching_partitions(table, spec)?.is_empty() {
                continue;
            }
            for partition in self.existing_partitions(commit.catalog(), table, spec)? {
                if let Some(root) = &root
                    && let folder = Location::stored(&partition.storage.location)?
                    && root.below(&folder).is_none()
                {
                    commit.remove(&folder)?;
                    parents.extend(
                        folder
                            .ancestors()
                            .skip(1)
                            .take_while(|parent| parent.below(root).is_some_and(|rest| !rest.is_empty())),
                    );
                }
                commit.change(Change::DropPartition(table.name.clone(), partition.name));
            }
        }
        // A folder such as `year=2023` goes with the last of its months.
        for parent in parents.iter().rev() {
            if commit.is_empty(parent)? {
                commit.remove(parent)?;
            }
        }
        Ok(())
    }

    pub(super) fn rename_partition(
        &self,
        commit: &mut Commit,
        table: &Table,
        from: &PartitionSpec,
        to: &PartitionSpec,
    ) -> Result<()> {
        let catalog = commit.catalog();
        let (name, _) = (self.whole_name(catalog, table, to)?, self.whole_name(catalog, table, from)?);
        self.check_partition_name(&name)?;
        let partition = self.existing_partitions(catalog, table, from)?.remove(0);
        move_partition(commit, (table, partition), (table, name), table.is_managed())
    }

    pub(super) fn exchange_partitions(
        &self,
        commit: &mut Commit,
        table: &Table,
        spec: &PartitionSpec,
        source: &TableRef,
    ) -> Result<()> {
        let (place, source) = (source.span, self.stored_table(commit.catalog(), source)?);
        let shape = |table: &Table| {
            (table.partition_keys.len(), table.columns().map(|it| (it.name.clone(), it.ty.clone())).collect::<Vec<_>>())
        };
        let values = self.binder(commit.catalog()).partition_values(table, spec)?;
        let refusal = match () {
            () if shape(table) != shape(&source) => "the two tables must have the same columns and partition keys",
            () if table.is_transactional() || source.is_transactional() => {
                "a transactional table cannot exchange partitions"
            }
            () if !values.is_sorted_by_key(Option::is_none) => {
                "a partition key without a value comes before one with a value"
            }
            () => {
                return self.existing_partitions(commit.catalog(), &source, spec)?.into_iter().try_for_each(
                    |partition| {
                        let name = partition.name.clone();
                        move_partition(commit, (&source, partition), (table, name), true)
                    },
                );
            }
        };
        Err(Error::semantic(refusal).at(place))
    }

    pub(crate) fn truncate(&self, name: &TableRef, spec: &PartitionSpec) -> Result<()> {
        let _locks = self.warehouse.lock_tables([(self.name(name), Access::Exclusive)])?;
        self.warehouse.begin().commit(|commit| {
            let table = self.stored_table(commit.catalog(), name)?;
            if !table.owns_files() {
                return Err(Error::semantic(format!(
                    "{} is external, so its files are not Hive's to remove",
                    table.name
                ))
                .at(name.span));
            }
            self.use_trash(commit, "TRUNCATE", &table);
            let partitions = self.existing_partitions(commit.catalog(), &table, spec)?;
            let mut emptied = partitions
                .iter()
                .map(|partition| &partition.storage)
                .chain((!table.is_partitioned()).then_some(&table.storage));
            emptied.try_for_each(|storage| commit.clear(&Location::stored(&storage.location)?, |_| false))
        })
    }

    pub(crate) fn partition_names(
        &self,
        catalog: &dyn Catalog,
        name: &TableRef,
        spec: &PartitionSpec,
    ) -> Result<Vec<String>> {
        let table = self.table(catalog, name)?;
        if !table.is_partitioned() {
            return Err(Error::semantic(format!("{} is not partitioned", table.name)).at(name.span));
        }
        let (names, decodes) =
            (self.binder(catalog).matching_partitions(&table, spec)?, self.settings.flag(&DECODE_PARTITION_NAMES));
        Ok(if decodes { names.iter().map(|name| partition::unescape(name).into_owned()).collect() } else { names })
    }
}
