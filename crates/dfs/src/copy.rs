//! The verbs that copy: `put`, `cp` and `appendToFile`, which commit, and `get`, which writes ordinary local files.

use std::fs::File;
use std::io;

use skep_core::{IoContext, Result};
use skep_fs::{Attribute, FileSystem, Location, Store};
use skep_warehouse::{Pin, Staged, StagedWriter, Transaction};

use crate::{Call, Item, Shell, attributes, refusal};

/// A file or a folder to copy, and where it goes.
struct Copy {
    source: Item,
    target: Location,
    shown: String,
}

fn kind(fs: &FileSystem) -> impl Fn(&Location) -> Result<Option<bool>> {
    |location| Ok(fs.entry(location)?.map(|entry| entry.is_folder))
}

/// What the call copies, folders before their contents. What cannot be copied is reported and left out.
fn plan(shell: &mut Shell, call: &Call, from: Store, to: Store) -> Result<(Vec<Copy>, Pin)> {
    let ((sources, target), snapshot) = (call.sources_and_target(), shell.warehouse.snapshot()?);
    let (fs, mut copies, mut taken) = (snapshot.fs(), Vec::new(), std::collections::HashSet::new());
    let items = shell.expand(fs, sources, from)?;
    let place = shell.placement(target, to, items.len(), kind(fs))?;
    for item in items {
        let ((root, shown), origin) = (place.of(item.entry.location.name()), &item.entry.location);
        let tree = match root.below(origin) {
            Some("") if call.has("f") => Err(refusal(&format!("{}' to `{shown}", item.shown), "are identical")),
            Some(rest) if !rest.is_empty() => {
                Err(refusal(&format!("{}' to `{shown}", item.shown), "is a subdirectory of itself"))
            }
            _ => item.tree(fs),
        };
        for source in shell.tolerate(tree)?.into_iter().flatten() {
            let rest = source.entry.location.below(origin).unwrap_or_default();
            let (target, shown) =
                (source.entry.location.moved(origin, &root).unwrap_or(root.clone()), format!("{shown}{rest}"));
            let outcome = match (source.entry.is_folder, kind(fs)(&target)?) {
                (true, Some(false)) => Err(refusal(&shown, "Is not a directory")),
                (false, Some(true)) => Err(refusal(&shown, "Is a directory")),
                (false, found) if (found.is_some() && !call.has("f")) || !taken.insert(target.clone()) => {
                    Err(refusal(&shown, "File exists"))
                }
                _ => Ok(Copy { source, target, shown }),
            };
            copies.extend(shell.tolerate(outcome)?);
        }
    }
    Ok((copies, snapshot.pin()))
}

/// A local source is read to its end, since it may be a pipe.
fn add(file: &mut StagedWriter, source: &Item, pin: &Pin, fs: &FileSystem) -> Result<io::Result<()>> {
    Ok(match source.entry.location.store {
        Store::Local => {
            file.copy_from(File::open(fs.on_disk(&source.entry.location)?).naming(&source.shown)?).map(drop)
        }
        _ => file.copy_input(&pin.open(&source.entry)?),
    })
}

fn preserve(Copy { source, target, shown }: &Copy, fs: &FileSystem) -> Result<()> {
    let attributes = [Attribute::Modified(source.entry.modified), Attribute::Mode(source.entry.mode)];
    attributes.into_iter().try_for_each(|attribute| attributes::set(fs, target, shown, attribute))
}

fn stage(
    transaction: &Transaction,
    target: &Location,
    write: impl FnOnce(&mut StagedWriter) -> Result<()>,
) -> Result<Staged> {
    let mut file = transaction.create(&target.parent().unwrap_or(target.clone()))?;
    write(&mut file).map(|()| file.finish())
}

/// `put`, `cp` and `moveFromLocal`.
pub fn copy(shell: &mut Shell, call: &Call, from: Store, removes_sources: bool) -> Result<()> {
    if call.args[0] == "-" && call.args.len() <= 2 && from == Store::Local {
        return put_input(shell, call);
    }
    let ((copies, pin), transaction, fs) =
        (plan(shell, call, from, Store::Warehouse)?, shell.warehouse.begin(), shell.warehouse.fs());
    let mut ready = Vec::new();
    for copy in &copies {
        let write = |file: &mut StagedWriter| {
            add(file, &copy.source, &pin, fs)?.naming(format!("{}' to `{}", copy.source.shown, copy.shown))
        };
        let staged = (!copy.source.entry.is_folder).then(|| stage(&transaction, &copy.target, write)).transpose();
        ready.extend(shell.tolerate(staged)?.map(|staged| (copy, staged)));
    }
    drop(pin);
    let done: Vec<_> = ready.iter().map(|(copy, _)| *copy).collect();
    transaction.commit(|commit| {
        ready.into_iter().try_for_each(|(copy, staged)| match staged {
            None => commit.make_folder(&copy.target),
            Some(file) => {
                if call.has("f") && commit.is_folder(&copy.target)? == Some(false) {
                    commit.remove(&copy.target)?;
                }
                commit.install(file, &copy.target)
            }
        })
    })?;
    // Contents before their folders. A folder that still holds a file which was not copied stays.
    for copy @ Copy { source, .. } in done.into_iter().rev() {
        if call.has("p") {
            preserve(copy, fs)?;
        }
        if removes_sources {
            let path = fs.on_disk(&source.entry.location)?;
            let is_link = path.is_symlink();
            let removed =
                if source.entry.is_folder && !is_link { std::fs::remove_dir(path) } else { std::fs::remove_file(path) };
            shell.tolerate(removed.naming(&source.shown))?;
        }
    }
    Ok(())
}

fn put_input(shell: &mut Shell, call: &Call) -> Result<()> {
    let (shown, transaction) = (call.sources_and_target().1, shell.warehouse.begin());
    let (target, shown) = shell.placement(shown, Store::Warehouse, 1, kind(shell.warehouse.snapshot()?.fs()))?.of("-");
    let file = stage(&transaction, &target, |file| file.copy_from(io::stdin().lock()).map(drop).naming(&shown))?;
    transaction.commit(|commit| {
        if call.has("f") && commit.is_folder(&target)? == Some(false) {
            commit.remove(&target)?;
        }
        commit.install(file, &target)
    })
}

pub fn append(shell: &mut Shell, call: &Call) -> Result<()> {
    let ((sources, shown), transaction, fs) =
        (call.sources_and_target(), shell.warehouse.begin(), shell.warehouse.fs());
    let target = shell.locate(shown, Store::Warehouse)?;
    // A remote file is written anew, with what it has now at its start.
    let old = fs.entry(&target)?.filter(|old| target.store.is_remote() && !old.is_folder);
    let file = stage(&transaction, &target, |file| {
        old.iter().try_for_each(|old| file.copy_input(&fs.open(old, || Ok(None))?).naming(shown))?;
        if sources == ["-"] {
            return file.copy_from(io::stdin().lock()).map(drop).naming(shown);
        }
        let (items, pin) = shell.survey(sources, Store::Local, |item, _| Ok(item))?;
        items.iter().try_for_each(|item| add(file, item, &pin, fs)?.naming(&item.shown))
    })?;
    // Appending only some of the sources would double them when the command is run again.
    if shell.status != 0 {
        return Ok(());
    }
    transaction.commit(|commit| match old {
        None => commit.append(file, &target),
        Some(old) => commit
            .check_same(&old, true)
            .and_then(|()| commit.remove(&target))
            .and_then(|()| commit.install(file, &target)),
    })
}

pub fn get(shell: &mut Shell, call: &Call) -> Result<()> {
    let ((copies, pin), fs) = (plan(shell, call, Store::Warehouse, Store::Local)?, shell.warehouse.fs());
    for Copy { source, target, shown } in &copies {
        let (path, partial) = (fs.on_disk(target)?, fs.on_disk(target)?.with_added_extension("_COPYING_"));
        let copy = |input: skep_fs::Input| {
            let copied = File::create(&partial).and_then(|mut file| input.copy_to(&mut file));
            copied
                .and_then(|()| std::fs::rename(&partial, &path))
                .inspect_err(|_| drop(std::fs::remove_file(&partial)))
                .naming(shown)
        };
        let copied = if source.entry.is_folder {
            std::fs::create_dir_all(&path).naming(shown)
        } else {
            pin.open(&source.entry).and_then(copy)
        };
        shell.tolerate(copied)?;
    }
    let mut preserved = copies.iter().rev().filter(|_| call.has("p"));
    preserved.try_for_each(|copy| preserve(copy, fs))
}
