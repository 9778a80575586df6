//! `LOAD DATA`: files are copied from the machine's disk, or moved within the warehouse, and are not parsed.

use std::collections::HashSet;

use skep_core::{Error, IoContext, Result};
use skep_fs::{Entry, FileSystem, Input, Location, Store};
use skep_syntax::ast::Load;
use skep_warehouse::{Access, Pin};

use crate::Session;
use crate::store::{check_unchanged, partition_name};

/// The files that a path or a glob gives: those that it matches, and those directly in the folders that it matches.
fn sources(fs: &FileSystem, pattern: &Location) -> Result<Vec<Entry>> {
    let (matched, mut files) = (fs.glob(pattern)?, Vec::new());
    if matched.is_empty() {
        return Err(Error::semantic(format!("no file matches `{pattern}'")));
    }
    for entry in matched {
        if entry.location.is_hidden() && !entry.is_folder && entry.location == *pattern {
            return Err(Error::semantic(format!(
                "`{pattern}' would never be read, because its name starts with `_` or `.`"
            )));
        } else if !entry.is_folder || (entry.location.is_hidden() && entry.location != *pattern) {
            files.push(entry);
        } else {
            files.extend(fs.list(&entry.location)?);
        }
    }
    files.retain(|file| !file.location.is_hidden());
    match files.iter().find(|file| file.is_folder) {
        Some(folder) => Err(Error::semantic(format!("the source holds a folder, `{}'", folder.location))
            .with_hint("load its files with a glob")),
        None if files.is_empty() => Err(Error::semantic(format!("there are no files in `{pattern}'"))),
        None => Ok(files),
    }
}

/// Another file among those `present` that has the same bytes.
fn twin<'a>(file: &Entry, input: &Input, present: &'a [Entry], pin: &Pin) -> Result<Option<&'a Entry>> {
    for other in present.iter().filter(|other| other.size == file.size && file.size > 0 && other.id != file.id) {
        if input.has_same_bytes(&pin.open(other)?).naming(&other.location)? {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

impl Session {
    pub(crate) fn load(&self, load: &Load) -> Result<()> {
        let (pattern, at_path) = (self.locate(&load.path, load.local)?, |error: Error| error.at(load.path.span));
        let _locks = self
            .warehouse
            .lock_tables([(self.name(&load.table), if load.overwrite { Access::Exclusive } else { Access::Shared })])?;
        let snapshot = self.warehouse.snapshot()?;
        let table = self.stored_table(snapshot.catalog()?, &load.table)?;
        let values = self.binder(snapshot.catalog()?).partition_values(&table, &load.partition)?;
        if let Some((key, _)) = table.partition_keys.iter().zip(&values).find(|(_, value)| value.is_none()) {
            let error = Error::semantic(format!("{} is partitioned, and `{}` has no value", table.name, key.name));
            return Err(error.with_hint(format!("add PARTITION ({} = ...)", key.name)).at(load.table.span));
        }
        let name = partition_name(&table, &values, &[]);
        let existing = snapshot.catalog()?.partition(&table.name, &name)?.map(|partition| partition.storage);
        let near = Location::stored(&existing.as_ref().unwrap_or(&table.storage).location)?;
        let storage = existing.as_ref().filter(|_| !load.overwrite).unwrap_or(&table.storage);
        let format = self.format_of(storage, &table.properties)?;
        let (files, pin) = (sources(snapshot.fs(), &pattern).map_err(at_path)?, snapshot.pin());
        let is_added = !load.overwrite && (existing.is_some() || !table.is_partitioned());
        let present = if is_added { snapshot.fs().data_files(&near)? } else { Vec::new() };
        drop(snapshot);

        // A rename serves only within one store, and not on the machine's disk. From another store, a move is a copy and a removal.
        let (transaction, is_rename) =
            (self.warehouse.begin(), pattern.store == near.store && near.store != Store::Local);
        let mut copies = Vec::new();
        for file in &files {
            let input = pin.open(file).map_err(at_path)?;
            if let Some(twin) = twin(file, &input, &present, &pin)? {
                let (file, twin) = (&file.location, &twin.location);
                self.notices.warn(format!(
                    "{}: `{file}' has the same bytes as `{twin}', so its rows would be there twice",
                    table.name
                ))?;
            }
            let copy =
                format.check(&input).and_then(|()| (!is_rename).then(|| transaction.copy(&input, &near)).transpose());
            copies.push(copy.map_err(|error| at_path(error.within(format!("`{}'", file.location))))?);
        }
        drop(pin);
        transaction.commit(|commit| {
            check_unchanged(commit, &table)?;
            let folder = if table.is_partitioned() {
                self.writable_partition(commit, &table, name, &format, load.overwrite)?
            } else {
                near
            };
            // A file that would be moved to where it is stays there.
            let moved: HashSet<_> = files.iter().filter(|_| !load.local).map(|file| &file.location).collect();
            let stays = |file: &Location| moved.contains(file) && file.parent().as_ref() == Some(&folder);
            if !load.overwrite {
                commit.make_folder(&folder)?;
            } else if let Some(inside) = moved.iter().find(|file| file.below(&folder).is_some() && !stays(file)) {
                return Err(at_path(Error::semantic(format!(
                    "`{inside}' is inside the folder that would be overwritten"
                ))));
            } else {
                self.use_trash(commit, "OVERWRITE", &table);
                commit.clear(&folder, stays)?;
            }
            for (file, copy) in files.iter().zip(copies).filter(|(file, _)| !stays(&file.location)) {
                let target = commit.free_name(&folder, file.location.name())?;
                if !load.local {
                    commit.check_same(file, !is_rename)?;
                }
                match copy {
                    None => commit.rename(&file.location, &target)?,
                    Some(copy) if load.local => commit.install(copy, &target)?,
                    Some(copy) => commit.install(copy, &target).and_then(|()| commit.remove(&file.location))?,
                }
            }
            Ok(())
        })
    }
}
