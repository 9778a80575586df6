//! The steps of a commit that are taken in HDFS or in a bucket.
//!
//! They are taken in *waves*, each of steps that have nothing to do with each other, and so can be taken at once. The home
//! notes each wave before it starts. That matters in a bucket, where a move is a copy and then a deletion: if both files
//! are there, only the note tells a half-made move from one that has not begun.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use skep_core::{Error, IoContext, Result};
use skep_fs::{Entry, FileSystem, Location, Remote, in_parallel};

use crate::journal::PENDING;
use crate::{Warehouse, disk};

/// Has the id of the pending commit, and how many of its waves may have started.
pub const STARTED: &str = "log/waves";
/// In place of that number, once the metastore may have been changed.
pub const PAST_WAVES: usize = usize::MAX;
/// For so long after a step, no other program is taken to have redone the work. It also allows for clocks that differ.
pub const FRESH: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FarStep {
    MakeFolder(Location),
    /// `is_removal` if `to` is a place of the commit's own.
    Move {
        from: Location,
        to: Location,
        size: u64,
        is_removal: bool,
    },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Afar {
    waves: Vec<Vec<FarStep>>,
    /// The folders in buckets that gain or lose files, and whether each exists before the commit and after it.
    folders: BTreeMap<Location, (bool, bool)>,
    /// The first wave that is free of earlier steps at each place, and anywhere below it.
    #[serde(skip)]
    free: HashMap<Location, (usize, usize)>,
}

impl Afar {
    pub fn is_empty(&self) -> bool {
        self.waves.is_empty() && self.folders.is_empty()
    }

    pub fn moves(&self) -> impl Iterator<Item = (&Location, &Location)> {
        self.waves.iter().flatten().filter_map(|step| match step {
            FarStep::Move { from, to, .. } => Some((from, to)),
            FarStep::MakeFolder(_) => None,
        })
    }

    /// Old files go before any new one comes, so that other readers never see both.
    fn push(&mut self, step: FarStep) {
        let (places, earliest) = match &step {
            FarStep::MakeFolder(folder) => (vec![folder], 0),
            FarStep::Move { from, to, is_removal, .. } => (vec![from, to], usize::from(!is_removal)),
        };
        let after = |place: &Location| {
            let around = place.ancestors().filter_map(|it| self.free.get(&it).map(|(at, _)| *at));
            around.chain(self.free.get(place).map(|(_, below)| *below)).max()
        };
        let wave = places.iter().filter_map(|place| after(place)).fold(earliest, usize::max);
        for (depth, place) in places.iter().flat_map(|place| place.ancestors().enumerate()) {
            let (at, below) = self.free.entry(place).or_default();
            (*at, *below) = (if depth == 0 { wave + 1 } else { *at }, (wave + 1).max(*below));
        }
        self.waves.resize_with(self.waves.len().max(wave + 1), Vec::new);
        self.waves[wave].push(step);
    }

    fn note(&mut self, folder: Location, before: bool, after: bool) {
        self.folders.entry(folder).or_insert((before, after)).1 = after;
    }

    fn note_parent(&mut self, location: &Location) {
        if let Some(parent) = location.parent() {
            self.folders.entry(parent).or_insert((true, true));
        }
    }

    pub fn make_folder(&mut self, folder: &Location) {
        if folder.store.is_bucket() {
            self.note_parent(folder);
            self.note(folder.clone(), false, true);
        } else {
            self.push(FarStep::MakeFolder(folder.clone()));
        }
    }

    pub fn move_file(&mut self, from: &Location, to: &Location, size: u64, is_removal: bool) {
        self.push(FarStep::Move { from: from.clone(), to: to.clone(), size, is_removal });
        if to.store.is_bucket() && !is_removal {
            self.note_parent(to);
        }
    }

    /// For a file or a folder. What `stays_behind` has been moved out of it by an earlier step.
    pub fn move_any(
        &mut self,
        fs: &FileSystem,
        (from, to): (&Location, &Location),
        is_removal: bool,
        stays_behind: impl Fn(&Location) -> bool,
    ) -> Result<()> {
        if !from.store.is_bucket() {
            self.move_file(from, to, 0, is_removal);
            return Ok(());
        }
        let top = fs.entry(from)?.ok_or_else(|| Error::execution(format!("`{from}': No such file or directory")))?;
        self.note_parent(from);
        for entry in std::iter::once(top.clone()).chain(fs.walk(&top, |inside| !stays_behind(inside))?) {
            let target = entry.location.moved(from, to).unwrap_or(to.clone());
            if entry.is_folder {
                self.note(entry.location, true, false);
                self.note(target, false, true);
            } else {
                self.move_file(&entry.location, &target, entry.size, is_removal);
            }
        }
        Ok(())
    }
}

impl Warehouse {
    pub(crate) fn note_started(&self, id: u64, waves: usize) -> Result<()> {
        disk::replace(&self.path(STARTED), format!("{id} {waves}").as_bytes()).naming(STARTED)
    }

    pub(crate) fn started(&self, id: u64) -> Result<usize> {
        let note =
            disk::exists(&self.path(STARTED)).naming(STARTED)?.then(|| std::fs::read_to_string(self.path(STARTED)));
        let note = note.transpose().naming(STARTED)?.unwrap_or_default();
        Ok(note.strip_prefix(&format!("{id} ")).and_then(|waves| waves.parse().ok()).unwrap_or(0))
    }

    fn act(&self, place: &Location, act: impl FnOnce(&dyn Remote) -> std::io::Result<()>) -> Result<()> {
        let store =
            self.fs().changeable_remote(place)?.ok_or_else(|| Error::internal(format!("{place} is not remote")))?;
        act(&*store).naming(place)
    }

    /// The deepest first, since a folder that has just been emptied may have been all that its parent held.
    fn settle_folders(&self, afar: &Afar, is_after: bool) -> Result<()> {
        let mut folders: Vec<_> = afar.folders.iter().map(|it| (it.0.ancestors().count(), it)).collect();
        folders.sort_by_key(|(depth, _)| std::cmp::Reverse(*depth));
        let settle = |(_, (folder, (before, after))): &(_, (&Location, &(bool, bool)))| {
            self.act(folder, |store| store.keep_if_empty(folder, if is_after { *after } else { *before }))
        };
        folders.chunk_by(|a, b| a.0 == b.0).try_for_each(|level| in_parallel(level, settle).map(drop))
    }

    pub(crate) fn perform_afar(&self, id: u64, afar: &Afar) -> Result<()> {
        for (done, wave) in afar.waves.iter().enumerate().filter(|(_, wave)| !wave.is_empty()) {
            self.note_started(id, done + 1)?;
            in_parallel(wave, |step| match step {
                FarStep::MakeFolder(folder) => self.act(folder, |store| store.make_folder(folder)),
                FarStep::Move { from, to, size, is_removal } => {
                    self.act(if *is_removal { from } else { to }, |store| store.rename(from, to, *size))
                }
            })?;
        }
        self.settle_folders(afar, true)
    }

    /// Those in which another program has replaced the pending commit's files since, as when Hive has run the job again.
    fn rewritten_folders(&self, afar: &Afar) -> Result<HashSet<Location>> {
        let (age, mut rewritten) = (self.age(PENDING)?, HashSet::new());
        let since = skep_core::now() - age.saturating_sub(FRESH).as_millis() as i64;
        let (mut emptied, mut filled, mut own) = (HashSet::new(), HashSet::new(), HashSet::new());
        for step in afar.waves.iter().flatten().filter(|_| age > FRESH) {
            let FarStep::Move { from, to, is_removal, .. } = step else { continue };
            if *is_removal {
                emptied.extend(from.parent())
            } else {
                filled.extend(to.parent())
            }
            own.insert(if *is_removal { from } else { to });
        }
        for folder in emptied.union(&filled) {
            // A rename keeps a file's time. A copy in a bucket does not.
            let is_others = |file: &Entry| match own.contains(&file.location) {
                true => !folder.store.is_bucket(),
                false => emptied.contains(folder) && !file.location.is_hidden(),
            };
            if self.fs().list(folder)?.iter().any(|file| !file.is_folder && file.modified > since && is_others(file)) {
                rewritten.insert(folder.clone());
            }
        }
        Ok(rewritten)
    }

    /// How long ago a file of the home was written.
    pub(crate) fn age(&self, file: &str) -> Result<Duration> {
        Ok(self.path(file).metadata().and_then(|it| it.modified()).naming(file)?.elapsed().unwrap_or_default())
    }

    /// Safe to repeat, and to interrupt.
    pub(crate) fn undo_afar(&self, id: u64, afar: &Afar) -> Result<()> {
        let started = self.started(id)?;
        if started == PAST_WAVES {
            self.note_started(id, afar.waves.len())?;
        }
        let rewritten = self.rewritten_folders(afar)?;
        let is_rewritten = |file: &Location| file.parent().is_some_and(|folder| rewritten.contains(&folder));
        for (earlier, wave) in afar.waves.iter().enumerate().take(started).rev() {
            in_parallel(wave, |step| match step {
                FarStep::MakeFolder(folder) => self.act(folder, |store| store.keep_if_empty(folder, false)),
                FarStep::Move { to, is_removal: false, .. } if is_rewritten(to) => Ok(()),
                FarStep::Move { from, to, size, is_removal } => self
                    .act(to, |store| move_back(store, (from, to), *size, is_removal.then_some(id), is_rewritten(from))),
            })?;
            self.note_started(id, earlier)?;
        }
        self.settle_folders(afar, false)
    }
}

/// `removal` is the commit, if the move was one.
fn move_back(
    store: &dyn Remote,
    (from, to): (&Location, &Location),
    size: u64,
    removal: Option<u64>,
    is_rewritten: bool,
) -> std::io::Result<()> {
    let is_whole = |entry: &Entry| to.store.is_bucket() && !entry.is_folder && entry.size == size;
    let Some(moved) = store.entry(to)?.filter(|moved| !to.store.is_bucket() || is_whole(moved)) else { return Ok(()) };
    // Our own copy back is newer too, but has the same bytes and so the same tag.
    let is_newer = |other: &Entry| other.modified > moved.modified && other.id.inode != moved.id.inode;
    match (store.entry(from)?, from.parent().zip(removal)) {
        (None, _) if !is_rewritten || removal.is_none() => {
            from.parent().filter(|_| !from.store.is_bucket()).map_or(Ok(()), |parent| store.make_folder(&parent))?;
            store.rename(to, from, size)
        }
        (Some(original), _) if is_whole(&original) && (removal.is_none() || !is_newer(&original)) => store.remove(to),
        // Another program has since taken the name or the folder. Its files stay, and ours must not be swept.
        (_, Some((parent, id))) => {
            let refuge = parent.join(&format!("_recovered-{id:016x}-{}", from.name()));
            let _ =
                writeln!(std::io::stderr(), "Notice: `{parent}' has been written since; its old file is `{refuge}'");
            store.rename(to, &refuge, size)
        }
        (_, None) => Ok(()),
    }
}

#[test]
fn steps_wait_for_those_that_they_depend_on() {
    let (at, mut afar) = (|path: &str| Location::stored(&format!("hdfs://nn{path}")).unwrap(), Afar::default());
    for day in ["/t/1", "/t/2"] {
        afar.move_file(&at(&format!("{day}/old")), &at(&format!("/trash{day}")), 0, true);
        afar.move_file(&at(&format!("/staged{day}")), &at(&format!("{day}/new")), 0, false);
    }
    afar.make_folder(&at("/t/3"));
    afar.make_folder(&at("/t/3/x"));
    afar.move_file(&at("/staged/3"), &at("/t/3/x/new"), 0, false);
    afar.move_file(&at("/t"), &at("/u"), 0, false);
    assert_eq!(Vec::from_iter(afar.waves.iter().map(Vec::len)), [3, 3, 1, 1]);
}
