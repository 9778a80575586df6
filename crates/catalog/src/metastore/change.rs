//! Changing a metastore, which has no transaction that spans several calls. Before a commit starts, its journal is given
//! what takes the changes back. The metastore is never asked to move or delete a file.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use skep_core::table::{Partition, Properties, Table, TableName};
use skep_core::{Error, Result, lock, partition};

use super::model::{self, MARK, is_statistic};
use super::{BATCH, Metastore, wire};
use crate::{Catalog, Change, Function, Record};

/// What takes back a commit's changes, however many of them were made.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reversal {
    pub uris: String,
    changes: Vec<Change>,
}

/// Which records a change is for.
#[derive(Clone, Copy)]
enum Scope<'a> {
    /// Any, and each gets this mark.
    Marking(&'a str),
    /// Those that are missing or have this mark. Any other has been written by another program since.
    Marked(&'a str),
}

impl Scope<'_> {
    fn covers(self, parameters: Option<&Properties>) -> bool {
        match (self, parameters) {
            (Self::Marked(mark), Some(parameters)) => parameters.get(MARK).is_some_and(|own| own == mark),
            _ => true,
        }
    }

    fn stamp(self, parameters: &mut Properties) {
        match self {
            Self::Marking(mark) => parameters.insert(MARK.to_owned(), mark.to_owned()),
            Self::Marked(_) => parameters.remove(MARK),
        };
    }
}

/// Otherwise the metastore would count the files itself, at a moment when they are about to change.
fn without_counting() -> wire::Context {
    wire::Context { properties: [("DO_NOT_UPDATE_STATS".to_owned(), "true".to_owned())].into() }
}

fn same_table(a: &Change, b: &Change) -> bool {
    matches!((a, b), (Change::PutPartition(a, _), Change::PutPartition(b, _)) if a == b)
}

fn partitions_in(changes: &[Change]) -> Vec<&Partition> {
    changes.iter().filter_map(|it| if let Change::PutPartition(_, new) = it { Some(new) } else { None }).collect()
}

impl Metastore {
    /// Whether the change is one for a metastore, where there is one.
    pub fn keeps(change: &Change) -> bool {
        match change {
            Change::PutRecord { kind, .. } | Change::DropRecord { kind, .. } => kind == Function::KIND,
            _ => true,
        }
    }

    /// To be called before a commit's first step. `paths` are what it adds and takes away. It refuses what cannot be done
    /// safely, and removes the statistics that the commit outdates, so that no crash can leave them behind.
    pub fn prepare(&self, changes: &[Change], paths: impl Iterator<Item = String>) -> Result<Option<Reversal>> {
        let (changes, mut reversed) =
            (Vec::from_iter(changes.iter().filter(|it| Self::keeps(it)).cloned()), Vec::new());
        for alike in changes.chunk_by(same_table) {
            reversed.push(self.reverse(alike)?);
        }
        let mut touched = BTreeMap::<TableName, BTreeSet<String>>::new();
        for path in paths {
            let folders = lock(&self.folders);
            let ancestors = std::iter::successors(Some(&*path), |path| Some(path.rsplit_once('/')?.0));
            for (table, partition) in ancestors.filter_map(|folder| folders.get(folder)).flatten() {
                touched.entry(table.clone()).or_default().extend(partition.clone());
            }
        }
        touched.keys().try_for_each(|name| self.table(name)?.iter().try_for_each(Self::check_changeable))?;
        for change in &changes {
            match change {
                Change::DropTable(name) | Change::MoveTable(name, _) => drop(touched.remove(name)),
                Change::DropDatabase(database) => touched.retain(|name, _| name.database != *database),
                _ => {}
            }
        }
        touched.into_iter().try_for_each(|(table, partitions)| self.outdate(&table, &Vec::from_iter(partitions)))?;
        let changes: Vec<_> = reversed.into_iter().rev().flatten().collect();
        Ok((!changes.is_empty()).then(|| Reversal { uris: self.uris().to_owned(), changes }))
    }

    /// What takes back one change, or several that put partitions into one table.
    fn reverse(&self, alike: &[Change]) -> Result<Vec<Change>> {
        let change = &alike[0];
        if let Change::PutPartition(table, _) = change {
            let names = Vec::from_iter(partitions_in(alike).iter().map(|new| new.name.clone()));
            let old = self.partitions_named(table, &names)?;
            let kept: BTreeSet<_> = old.iter().map(|old| old.name.clone()).collect();
            let drops = names
                .into_iter()
                .filter(|name| !kept.contains(name))
                .map(|it| Change::DropPartition(table.clone(), it));
            return Ok(drops.chain(old.into_iter().map(|old| Change::PutPartition(table.clone(), old))).collect());
        }
        let displaced = change.displaced(self)?;
        let tables = displaced.iter().filter_map(|it| if let Change::PutTable(old) = it { Some(old) } else { None });
        tables.clone().try_for_each(Self::check_changeable)?;
        if let Change::PutTable(new) | Change::MoveTable(_, new) = change {
            Self::check_changeable(new)?;
            if tables.clone().next().map_or(&[][..], |old| &old.constraints) != new.constraints {
                return Err(Error::not_implemented("changing constraints in a metastore"));
            }
        }
        Ok(match (change, &displaced[..]) {
            (Change::PutDatabase(new), []) => vec![Change::DropDatabase(new.name.clone())],
            (Change::PutTable(new), []) => vec![Change::DropTable(new.name.clone())],
            (Change::PutRecord { name, .. }, []) => vec![Function::remove(name)],
            (Change::MoveTable(old_name, new), [Change::PutTable(old)]) => {
                let partitions =
                    self.partitions(old_name)?.into_iter().map(|it| Change::PutPartition(old_name.clone(), it));
                std::iter::once(Change::MoveTable(new.name.clone(), old.clone())).chain(partitions).collect()
            }
            _ => displaced,
        })
    }

    fn outdate(&self, name: &TableName, partitions: &[String]) -> Result<()> {
        let strip = |parameters: &mut Properties| parameters.extract_if(.., |name, _| is_statistic(name)).count() > 0;
        for mut record in self.partition_records(name, partitions)?.into_values() {
            if strip(&mut record.parameters) {
                self.alter_partition(record)?;
            }
        }
        let mut record = self.table_record(name)?;
        record.take_if(|record| strip(&mut record.parameters)).map_or(Ok(()), |record| self.alter_table(name, record))
    }

    pub(super) fn make(&self, changes: &[Change], commit: u64) -> Result<()> {
        let mark = format!("{commit:016x}");
        changes.chunk_by(same_table).try_for_each(|alike| self.change(alike, Scope::Marking(&mark)))
    }

    /// Safe to repeat, and to interrupt.
    pub fn take_back(&self, reversal: &Reversal, commit: u64) -> Result<()> {
        let mark = format!("{commit:016x}");
        reversal.changes.chunk_by(same_table).try_for_each(|alike| match self.change(alike, Scope::Marked(&mark)) {
            // It would refuse for ever, and no statement of the home could run.
            Err(error) if error.message().starts_with(super::connection::REFUSAL) => {
                eprintln!("Notice: part of an interrupted commit stays as it is, because {error}");
                Ok(())
            }
            outcome => outcome,
        })
    }

    fn change(&self, alike: &[Change], scope: Scope) -> Result<()> {
        let (server, deletes_files) = (&self.connection, false);
        match &alike[0] {
            Change::PutDatabase(database) => {
                let old = self.database_record(&database.name)?;
                let mut new = old.clone().unwrap_or_default();
                model::set_database(&mut new, database)?;
                scope.stamp(&mut new.parameters);
                match old {
                    None => server.call(wire::CreateDatabase { new }),
                    Some(old) if !scope.covers(Some(&old.parameters)) => Ok(()),
                    Some(_) => server.call(wire::AlterDatabase { name: database.name.clone(), new }),
                }
            }
            Change::DropDatabase(name) => match self.database_record(name)? {
                // One that is taken back is empty, unless another program has put something there.
                Some(_) if matches!(scope, Scope::Marked(_)) && !self.table_names(name)?.is_empty() => Ok(()),
                Some(old) if scope.covers(Some(&old.parameters)) => {
                    server.call(wire::DropDatabase { name: name.clone(), deletes_files, cascades: true })
                }
                _ => Ok(()),
            },
            Change::PutTable(table) => self.put_table(&table.name, table, scope),
            Change::MoveTable(old, table) => self.put_table(old, table, scope),
            Change::DropTable(name) => match self.table_record(name)? {
                Some(old) if scope.covers(Some(&old.parameters)) => {
                    server.call(wire::DropTable { database: old.database, table: old.name, deletes_files })
                }
                _ => Ok(()),
            },
            Change::PutPartition(table, _) => {
                partitions_in(alike).chunks(BATCH).try_for_each(|batch| self.put_partitions(table, batch, scope))
            }
            Change::DropPartition(table, name) => match self
                .partition_records(table, std::slice::from_ref(name))?
                .remove(name)
            {
                Some(old) if scope.covers(Some(&old.parameters)) => {
                    let values = partition::values(name).map(Into::into).collect();
                    server
                        .call(wire::DropPartition { database: old.database, table: old.table, values, deletes_files })
                        .map(drop)
                }
                _ => Ok(()),
            },
            Change::PutRecord { name, json, .. } if self.function_record(name)?.is_none() => {
                let ((database, name), new) = (name.split_once('.').unwrap_or_default(), serde_json::from_str(json));
                let new = model::new_function(database, name, &server.user, new.map_err(Error::internal)?)?;
                server.call(wire::CreateFunction { new })
            }
            Change::DropRecord { name, .. } if let Some(old) = self.function_record(name)? => {
                server.call(wire::DropFunction { database: old.database, name: old.name })
            }
            Change::PutRecord { .. } | Change::DropRecord { .. } => Ok(()),
        }
    }

    fn put_table(&self, name: &TableName, table: &Table, scope: Scope) -> Result<()> {
        let old = self.table_record(name)?;
        if !scope.covers(old.as_ref().map(|old| &old.parameters)) || (old.is_none() && *name != table.name) {
            return Ok(());
        }
        let mut new = old.clone().unwrap_or_default();
        if new.storage.location.as_deref().is_some_and(|old| model::location(old) != table.storage.location) {
            new.parameters.retain(|name, _| !is_statistic(name));
        }
        model::set_table(&mut new, table)?;
        scope.stamp(&mut new.parameters);
        match old {
            None => self.connection.call(wire::CreateTable { new, context: without_counting() }),
            Some(_) => self.alter_table(name, new),
        }
    }

    fn put_partitions(&self, table: &TableName, partitions: &[&Partition], scope: Scope) -> Result<()> {
        let names = Vec::from_iter(partitions.iter().map(|new| new.name.clone()));
        let (mut present, mut added) = (self.partition_records(table, &names)?, Vec::new());
        for partition in partitions {
            let old = present.remove(&partition.name);
            let mut new = old.clone().unwrap_or_default();
            model::set_partition(&mut new, table, partition)?;
            scope.stamp(&mut new.parameters);
            match old {
                None => added.push(new),
                Some(old) if scope.covers(Some(&old.parameters)) => self.alter_partition(new)?,
                Some(_) => {}
            }
        }
        if added.is_empty() { Ok(()) } else { self.connection.call(wire::AddPartitions { new: added }).map(drop) }
    }

    fn alter_table(&self, name: &TableName, new: wire::Table) -> Result<()> {
        let (database, table) = (name.database.clone(), name.table.clone());
        self.connection.call(wire::AlterTable { database, table, new, context: without_counting() })
    }

    fn alter_partition(&self, new: wire::Partition) -> Result<()> {
        let (database, table) = (new.database.clone(), new.table.clone());
        self.connection.call(wire::AlterPartition { database, table, new, context: without_counting() })
    }
}
