//! The verbs that change names: `mkdir`, `touchz`, `mv`, `rm` and `rmdir`. Each call is one commit.

use skep_core::Result;
use skep_fs::{Location, Store};
use skep_warehouse::Commit;

use crate::{Call, Item, MISSING, Shell, refusal};

impl Shell<'_> {
    /// Plans a step for each of `subjects`, reporting and leaving out those that fail.
    fn each<T>(
        &mut self,
        subjects: impl IntoIterator<Item = T>,
        mut plan: impl FnMut(&Self, T) -> Result<()>,
    ) -> Result<()> {
        subjects.into_iter().try_for_each(|subject| {
            let outcome = plan(self, subject);
            self.tolerate(outcome).map(drop)
        })
    }

    /// Refuses a new name in a folder that is missing. The user's own folder is made when it is first needed.
    pub(crate) fn check_parent(
        &self,
        target: &Location,
        shown: &str,
        is_folder: impl Fn(&Location) -> Result<Option<bool>>,
    ) -> Result<()> {
        match target.parent() {
            Some(parent) if is_folder(&parent)? != Some(true) && parent != self.locate(".", Store::Warehouse)? => {
                Err(refusal(shown, MISSING))
            }
            _ => Ok(()),
        }
    }

    /// Checks that `shown` can take `count` sources.
    pub(crate) fn placement(
        &self,
        shown: &str,
        bare: Store,
        count: usize,
        is_folder: impl Fn(&Location) -> Result<Option<bool>>,
    ) -> Result<Placement> {
        let (target, shown) = (self.locate(shown, bare)?, shown.to_owned());
        let kind = if target == self.locate(".", Store::Warehouse)? { Some(true) } else { is_folder(&target)? };
        match kind {
            Some(false) if count > 1 => return Err(refusal(&shown, "Is not a directory")),
            None if count > 1 || shown.ends_with('/') => return Err(refusal(&shown, MISSING)),
            None => self.check_parent(&target, &shown, is_folder)?,
            _ => {}
        }
        Ok(Placement { target, shown, is_folder: kind == Some(true) })
    }
}

/// The last argument of a copy or a move.
pub struct Placement {
    target: Location,
    shown: String,
    is_folder: bool,
}

impl Placement {
    /// Where a source called `name` goes, and that path in the argument's style.
    pub fn of(&self, name: &str) -> (Location, String) {
        match self.shown.trim_end_matches('/') {
            _ if !self.is_folder => (self.target.clone(), self.shown.clone()),
            "." => (self.target.join(name), name.to_owned()),
            folder => (self.target.join(name), format!("{folder}/{name}")),
        }
    }
}

pub fn mkdir(shell: &mut Shell, call: &Call) -> Result<()> {
    shell.warehouse.begin().commit(|commit| {
        shell.each(&call.args, |shell, path| {
            let folder = shell.locate(path, Store::Warehouse)?;
            if !call.has("p") {
                commit.is_folder(&folder)?.map_or(Ok(()), |_| Err(refusal(path, "File exists")))?;
                shell.check_parent(&folder, path, |parent| commit.is_folder(parent))?;
            }
            commit.make_folder(&folder)
        })
    })
}

pub fn touchz(shell: &mut Shell, call: &Call) -> Result<()> {
    let (transaction, mut files) = (shell.warehouse.begin(), Vec::new());
    shell.each(&call.args, |shell, path| {
        let target = shell.locate(path, Store::Warehouse)?;
        files.push((path, transaction.create(&target)?.finish(), target));
        Ok(())
    })?;
    transaction.commit(|commit| {
        shell.each(files, |shell, (path, file, target)| {
            match commit.fs().entry(&target)? {
                Some(entry) if entry.is_folder => return Err(refusal(path, "Is a directory")),
                Some(entry) if entry.size > 0 => return Err(refusal(path, "Not a zero-length file")),
                Some(_) => commit.remove(&target)?,
                None => shell.check_parent(&target, path, |parent| commit.is_folder(parent))?,
            }
            commit.install(file, &target)
        })
    })
}

pub fn mv(shell: &mut Shell, call: &Call) -> Result<()> {
    let (sources, target) = call.sources_and_target();
    shell.warehouse.begin().commit(|commit| {
        let items = shell.expand(commit.fs(), sources, Store::Warehouse)?;
        let place = shell.placement(target, Store::Warehouse, items.len(), |location| commit.is_folder(location))?;
        shell.each(items, |_, Item { shown, entry }| match place.of(entry.location.name()) {
            (to, _) if to.store != entry.location.store => Err(refusal(&shown, "Does not match target filesystem")),
            (to, to_shown) if commit.is_folder(&to)?.is_some() => Err(refusal(&to_shown, "File exists")),
            (to, to_shown) if to.below(&entry.location).is_some() => {
                Err(refusal(&format!("{shown}' to `{to_shown}"), "is a subdirectory of itself"))
            }
            (to, _) => commit.rename(&entry.location, &to),
        })
    })
}

/// Removes each match that `check` admits, and gives their paths.
fn remove(shell: &mut Shell, call: &Call, check: impl Fn(&Item, &Commit) -> Result<bool>) -> Result<Vec<String>> {
    shell.warehouse.begin().commit(|commit| {
        let is_wanted = |pattern: &&String| {
            !call.has("f") || !shell.matches(commit.fs(), pattern, Store::Warehouse).is_ok_and(|found| found.is_empty())
        };
        let patterns: Vec<_> = call.args.iter().filter(is_wanted).cloned().collect();
        let (items, mut removed) = (shell.expand(commit.fs(), &patterns, Store::Warehouse)?, Vec::new());
        let is_kept = !call.has("skipTrash") && items.iter().any(|item| item.entry.location.store != Store::Local);
        if let (true, [first, others @ ..]) = (is_kept, &items[..]) {
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            commit.use_trash(format!("{} {}{more}", shell.verb, first.entry.location), &shell.settings);
        }
        shell.each(items, |_, item| {
            if check(&item, commit)? {
                commit.remove(&item.entry.location)?;
                removed.push(item.shown);
            }
            Ok(())
        })?;
        Ok(removed)
    })
}

pub fn expunge(shell: &mut Shell, call: &Call) -> Result<()> {
    shell.warehouse.trash().and_then(|_| shell.warehouse.expunge(call.has("immediate")))
}

pub fn rm(shell: &mut Shell, call: &Call) -> Result<()> {
    let recursive = call.has("r") || call.has("R");
    let removed = remove(shell, call, |item, _| {
        if item.entry.is_folder && !recursive { Err(item.refusal("Is a directory")) } else { Ok(true) }
    })?;
    removed.into_iter().try_for_each(|path| shell.say(format!("Deleted {path}")))
}

pub fn rmdir(shell: &mut Shell, call: &Call) -> Result<()> {
    let check = |item: &Item, commit: &Commit| match item
        .entry
        .is_folder
        .then(|| commit.is_empty(&item.entry.location))
        .transpose()?
    {
        None => Err(item.refusal("Is not a directory")),
        Some(false) if !call.has("-ignore-fail-on-non-empty") => Err(item.refusal("Directory is not empty")),
        Some(is_empty) => Ok(is_empty),
    };
    remove(shell, call, check).map(drop)
}
