//! Storing rows: each query's go to staged files, and one commit puts them all in place.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use skep_catalog::Change;
use skep_core::settings::{DEFAULT_PARTITION, EMPTY_PARTITION_FAILS};
use skep_core::table::{Partition, Properties, Storage, Table};
use skep_core::{Error, Result, partition};
use skep_exec::{Destination, Engine, FanOut, Prepared, Written};
use skep_formats::Format;
use skep_fs::{Location, Store};
use skep_hbase::Bulk;
use skep_hbase::mapping::Mapping;
use skep_plan::PartitionValues;
use skep_warehouse::{Commit, Transaction};

use crate::Session;

/// Where one query's rows go.
pub(crate) struct Output {
    /// How the files are written, and the folder of the directory, the table or the one partition.
    pub storage: Storage,
    /// Absent for a directory.
    pub table: Option<(Table, PartitionValues)>,
    pub overwrite: bool,
}

#[expect(clippy::large_enum_variant)]
enum Sink {
    Files(Destination),
    Cells(Box<(Mapping, Bulk)>),
}

impl Output {
    /// For rows of `table`. If `fixed` names a partition in full and that is there, it is `existing`.
    pub fn of_table(table: Table, fixed: PartitionValues, existing: Option<Partition>, overwrite: bool) -> Self {
        let mut storage = table.storage.clone();
        match existing.map(|partition| partition.storage) {
            Some(own) if overwrite => storage.location = own.location,
            // New files must be like those that are there.
            Some(own) => storage = Storage { columns: storage.columns, buckets: storage.buckets, ..own },
            None => {}
        }
        Self { storage, table: Some((table, fixed)), overwrite }
    }
}

/// The statement was planned for `table`. Only `DROP DATABASE` and `ANALYZE` can have changed that, as they take no
/// table's lock.
pub(crate) fn check_unchanged(commit: &Commit, table: &Table) -> Result<()> {
    crate::import::check_own_files(table)?;
    let mut now = commit.catalog().table(&table.name)?;
    now.iter_mut().for_each(|now| now.storage.counted = table.storage.counted);
    match now.as_ref() == Some(table) {
        true => Ok(()),
        false => Err(Error::execution(format!("{} was dropped or changed while the statement ran", table.name))),
    }
}

/// The name of the partition that has the `fixed` values, and the `dynamic` ones for the other keys.
pub(crate) fn partition_name(table: &Table, fixed: &PartitionValues, dynamic: &[String]) -> String {
    partition::name(table.partition_keys.iter().map(|key| &key.name).zip(fixed.iter().flatten().chain(dynamic)))
}

/// Gives files Hive's names, which number their buckets or else keep their order. A value that is left in a file's
/// `partition` names a folder of skewed rows.
pub(crate) fn install(commit: &mut Commit, folder: &Location, files: Vec<Written>) -> Result<()> {
    let mut tasks = BTreeMap::<Location, u32>::new();
    files.into_iter().try_for_each(|written| {
        let folder = written.partition.last().map_or(folder.clone(), |skewed| folder.join(skewed));
        let task = *tasks.entry(folder.clone()).and_modify(|task| *task += 1).or_default();
        let target =
            commit.free_name(&folder, &format!("{:06}_0{}", written.bucket.unwrap_or(task), written.extension))?;
        commit.install(written.file, &target)
    })
}

/// Hive's own transactions keep rows in such folders, and they would hide or renumber those of a plain file.
pub(crate) fn is_hive_transaction(folder: &Location) -> bool {
    ["base_", "delta_", "delete_delta_"].iter().any(|start| folder.name().starts_with(start))
}

/// Refuses to change some of the rows in `folder` if the table, or what is there, does not allow it.
pub(crate) fn check_appendable(commit: &Commit, table: &Table, folder: &Location) -> Result<()> {
    let is_guarded = table.is_transactional() || table.flag("immutable");
    let mut present = if is_guarded { commit.fs().list(folder)? } else { Vec::new() };
    present.retain(|entry| !entry.location.is_hidden());
    if table.flag("immutable") && !present.is_empty() {
        return Err(Error::semantic(format!("{} is immutable, and `{folder}' already has files", table.name)));
    }
    match present.iter().find(|entry| entry.is_folder && is_hive_transaction(&entry.location)) {
        Some(entry) => Err(Error::not_implemented(format!("changing rows beside Hive's `{}'", entry.location))
            .with_hint("first rewrite them with INSERT OVERWRITE")),
        None => Ok(()),
    }
}

impl Session {
    pub(crate) fn store(
        &self,
        engine: &Engine,
        transaction: &Arc<Transaction>,
        fan_out: Option<FanOut>,
        planned: Vec<(Prepared, Output)>,
    ) -> Result<()> {
        let (mut writes, mut outputs) = (Vec::new(), Vec::new());
        for (rows, output) in planned {
            let sink = match output.table.as_ref().map(|(table, _)| table) {
                Some(table) if table.is_in_hbase() => {
                    let mapping = Mapping::of(table, &self.settings)?;
                    let bulk = mapping.bulk(transaction, &self.settings, false).map_err(|it| it.within(&table.name))?;
                    Sink::Cells(Box::new((mapping, bulk)))
                }
                table => Sink::Files(
                    self.destination(&output.storage, table.map_or(&Properties::new(), |it| &it.properties))?,
                ),
            };
            writes.push((rows, sink));
            outputs.push(output);
        }
        let notices = &self.notices;
        let written = engine.write_together(fan_out, writes, &|rows, sink| match sink {
            Sink::Files(destination) => Ok((engine.write(rows, destination, transaction)?, None)),
            Sink::Cells(cells) => Ok((Vec::new(), Some((engine.load(rows, &cells.0, &cells.1, notices)?, cells.1)))),
        })?;
        let (mut staged, mut bulks) = (Vec::new(), Vec::new());
        for (files, cells) in written {
            staged.push((
                files,
                cells.map(|(parts, bulk)| bulk.finish(parts).inspect(|_| bulks.push(bulk))).transpose()?,
            ));
        }
        transaction.commit(|commit| {
            let mut replaced = HashSet::new();
            outputs.iter().zip(staged).try_for_each(|(output, staged)| match (staged, &output.table) {
                ((_, Some(cells)), Some((table, _))) => {
                    check_unchanged(commit, table).and_then(|()| cells.install(commit))
                }
                ((files, _), _) => self.place(commit, output, files, &mut replaced),
            })
        })?;
        bulks.iter().for_each(Bulk::tidy);
        Ok(())
    }

    /// Adds the steps that put an output's files in their folders. `replaced` has the folders overwritten so far.
    pub(crate) fn place(
        &self,
        commit: &mut Commit,
        output: &Output,
        files: Vec<Written>,
        replaced: &mut HashSet<Location>,
    ) -> Result<()> {
        output.table.iter().try_for_each(|(table, _)| check_unchanged(commit, table))?;
        self.place_with(commit, output, files, replaced, install)
    }

    /// Like [`Self::place`], for a table that the commit may be creating. `install` is called for each folder.
    pub(crate) fn place_with(
        &self,
        commit: &mut Commit,
        output: &Output,
        files: Vec<Written>,
        replaced: &mut HashSet<Location>,
        mut install: impl FnMut(&mut Commit, &Location, Vec<Written>) -> Result<()>,
    ) -> Result<()> {
        let mut fill = |commit: &mut Commit, folder: &Location, files| {
            if !output.overwrite {
                output.table.iter().try_for_each(|(table, _)| check_appendable(commit, table, folder))?;
                commit.make_folder(folder)?;
            } else if replaced.insert(folder.clone()) {
                match &output.table {
                    Some((table, _)) => self.use_trash(commit, "OVERWRITE", table),
                    None if folder.store != Store::Local => {
                        commit.use_trash(format!("OVERWRITE {folder}"), &self.settings)
                    }
                    None => {}
                }
                commit.clear(folder, |_| false)?;
            } else {
                return Err(Error::semantic(format!("the statement overwrites `{folder}' twice")));
            }
            install(commit, folder, files)
        };
        let Some((table, fixed)) = output.table.as_ref().filter(|(table, _)| table.is_partitioned()) else {
            return fill(commit, &Location::stored(&output.storage.location)?, files);
        };
        let (open, mut by_partition) =
            (fixed.iter().filter(|value| value.is_none()).count(), BTreeMap::<_, Vec<_>>::new());
        if open == 0 {
            // A partition that is named in full is replaced, or created, even if it gets no rows.
            by_partition.insert(Vec::new(), Vec::new());
        } else if files.is_empty() && self.settings.flag(&EMPTY_PARTITION_FAILS) {
            return Err(Error::execution(format!(
                "no rows came for {}, and {} is on",
                table.name, EMPTY_PARTITION_FAILS.name
            )));
        }
        for mut file in files {
            let named = |value: String| {
                if value.is_empty() { self.settings.text(&DEFAULT_PARTITION).to_owned() } else { value }
            };
            by_partition.entry(file.partition.drain(..open).map(named).collect::<Vec<_>>()).or_default().push(file);
        }
        let format = self.format_of(&output.storage, &table.properties)?;
        by_partition.into_iter().try_for_each(|(values, files)| {
            let name = partition_name(table, fixed, &values);
            let folder = self.writable_partition(commit, table, name, &format, output.overwrite)?;
            fill(commit, &folder, files)
        })
    }

    /// The folder of a partition that is about to get files of `format`. A missing partition is created.
    pub(crate) fn writable_partition(
        &self,
        commit: &mut Commit,
        table: &Table,
        name: String,
        format: &Format,
        overwrite: bool,
    ) -> Result<Location> {
        let existing = commit.catalog().partition(&table.name, &name)?.filter(|_| !commit.drops(&table.name));
        let partition = match existing.clone() {
            None => self.new_partition(table, name, None)?,
            Some(old) if self.format_of(&old.storage, &table.properties).is_ok_and(|own| own == *format) => old,
            Some(Partition { storage: Storage { location, .. }, name, created }) if overwrite => {
                Partition { storage: Storage { location, ..table.storage.clone() }, name, created }
            }
            Some(_) => {
                return Err(Error::semantic(format!("the partition {name} is not in the format of its table"))
                    .with_hint("give all its values in PARTITION (...), or overwrite it"));
            }
        };
        let folder = Location::stored(&partition.storage.location);
        if existing.as_ref() != Some(&partition) {
            commit.change(Change::PutPartition(table.name.clone(), partition));
        }
        folder
    }

    pub(crate) fn destination(&self, storage: &Storage, properties: &Properties) -> Result<Destination> {
        let (folder, format) = (Location::stored(&storage.location)?, self.format_of(storage, properties)?);
        format.writer(&storage.columns)?;
        let (columns, notices) = (storage.columns.clone(), Arc::clone(&self.notices));
        Ok(Destination { folder, format, columns, is_bucketed: storage.buckets.is_some(), notices })
    }
}
