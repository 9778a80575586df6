//! `ALTER TABLE ... CONCATENATE`: the small files of a table or a partition become a few large ones.

use std::collections::BTreeMap;

use skep_core::table::{Storage, TableKind};
use skep_core::{Error, Result};
use skep_formats::Format;
use skep_fs::{Entry, Location};
use skep_syntax::ast::{PartitionSpec, TableRef};
use skep_warehouse::{Access, Pin, Staged, Transaction};

use crate::Session;
use crate::store::{check_unchanged, is_hive_transaction};

/// Hive's `hive.merge.size.per.task`. No merged file's parts come to more than this.
const MERGED_SIZE: u64 = 256_000_000;

fn naming(file: &Entry) -> impl FnOnce(Error) -> Error {
    |error| error.within(format!("`{}'", file.location))
}

/// The sets of files that are each to become one. A set keeps to one folder, and to one bucket.
fn plan(storage: &Storage, format: &Format, files: Vec<Entry>, pin: &Pin) -> Result<Vec<Vec<Entry>>> {
    let mut alike = BTreeMap::<_, Vec<(u64, Vec<Entry>)>>::new();
    for file in files.into_iter().filter(|file| (1..MERGED_SIZE).contains(&file.size)) {
        let name = file.location.name();
        let Some(key) = format.merge_key((name, pin.open(&file)?)).map_err(naming(&file))? else { continue };
        let bucket = storage.buckets.as_ref().and_then(|_| name.split('_').next()).map(str::to_owned);
        let sets = alike.entry((file.location.parent(), bucket, key)).or_default();
        let (size, mut set) = sets.pop_if(|(size, _)| *size + file.size <= MERGED_SIZE).unwrap_or_default();
        let size = size + file.size;
        set.push(file);
        sets.push((size, set));
    }
    Ok(alike.into_values().flatten().map(|(_, set)| set).filter(|set| set.len() > 1).collect())
}

fn merge(files: &[Entry], format: &Format, pin: &Pin, transaction: &Transaction, folder: &Location) -> Result<Staged> {
    let (mut merged, first) = (transaction.create(folder)?, &files[0]);
    let mut merger = format.merger((first.location.name(), pin.open(first)?), &mut merged).map_err(naming(first))?;
    files.iter().try_for_each(|file| merger.add((file.location.name(), pin.open(file)?)).map_err(naming(file)))?;
    merger.finish().map_err(naming(first))?;
    Ok(merged.finish())
}

impl Session {
    pub(crate) fn concatenate(&mut self, name: &TableRef, spec: &PartitionSpec) -> Result<()> {
        let _locks = self.warehouse.lock_tables([(self.name(name), Access::Exclusive)])?;
        let snapshot = self.warehouse.snapshot()?;
        let table = self.stored_table(snapshot.catalog()?, name)?;
        if table.kind == TableKind::External {
            return Err(Error::semantic(format!("{} is external, so its files are not Hive's to merge", table.name))
                .at(name.span));
        } else if table.is_partitioned() && spec.is_empty() {
            let error = Error::semantic(format!("{} is partitioned", table.name));
            return Err(error.with_hint("name the partitions to merge with PARTITION (...)").at(name.span));
        }
        let partitions = self.existing_partitions(snapshot.catalog()?, &table, spec)?.into_iter().map(|it| it.storage);
        let mut folders = Vec::new();
        for storage in partitions.chain((!table.is_partitioned()).then(|| table.storage.clone())) {
            let folder = Location::stored(&storage.location)?;
            let files = snapshot.fs().data_files(&folder)?;
            if storage.buckets.as_ref().is_some_and(|buckets| !buckets.sorted_by.is_empty()) {
                self.notices
                    .mention(format!("`{folder}' is left as it is, because each of its files must stay sorted"));
            } else if snapshot.fs().list(&folder)?.iter().any(|it| it.is_folder && is_hive_transaction(&it.location)) {
                self.notices.mention(format!(
                    "`{folder}' is left as it is; INSERT OVERWRITE turns its deltas into plain files"
                ));
            } else {
                folders.push((self.format_of(&storage, &table.properties)?, storage, folder, files));
            }
        }
        let (pin, transaction, mut merged) = (snapshot.pin(), self.warehouse.begin(), Vec::new());
        drop(snapshot);
        for (format, storage, folder, files) in folders {
            for files in plan(&storage, &format, files, &pin)? {
                merged.push((merge(&files, &format, &pin, &transaction, &folder)?, files));
            }
        }
        drop(pin);
        transaction.commit(|commit| {
            check_unchanged(commit, &table)?;
            for (staged, files) in merged {
                for file in &files {
                    commit.check_same(file, true)?;
                    commit.remove(&file.location)?;
                }
                commit.install(staged, &files[0].location)?;
            }
            Ok(())
        })
    }
}
