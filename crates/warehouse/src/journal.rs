//! The journal of a commit: written before its first step, so that whoever finds it can undo them all.
//!
//! A commit takes effect at one instant. If it changes the catalog, that is when the catalog's own transaction
//! commits. Otherwise it is when the journal is renamed from `log/pending` to `log/N`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::mem::discriminant;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_catalog::{Catalog, Change, Metastore, Reversal};
use skep_core::settings::{METASTORE_URIS, REMOTE};
use skep_core::{Error, IoContext, Result, strings};
use skep_fs::Location;

use crate::afar::{Afar, FRESH, PAST_WAVES, STARTED};
use crate::staged::Spot;
use crate::{Warehouse, disk};

pub const PENDING: &str = "log/pending";
const LAST_REQUEST: std::time::Duration = std::time::Duration::from_millis(500);

/// A path on disk, or a remote location. Inside the home it is relative, so that a copy of the home recovers on its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place(String);

impl Place {
    pub(crate) fn new(path: &Path, folder: &Path) -> Self {
        Self(strings::from_bytes(path.strip_prefix(folder).unwrap_or(path).as_os_str().as_bytes()).into_owned())
    }

    pub(crate) fn of(spot: &Spot, folder: &Path) -> Self {
        match spot {
            Spot::Disk(path) => Self::new(path, folder),
            Spot::Remote(location) => Self(location.to_string()),
        }
    }

    pub(crate) fn spot(&self, folder: &Path) -> Spot {
        let remote = Location::stored(&self.0).ok().filter(|location| location.store.is_remote());
        remote.map_or_else(|| Spot::Disk(self.inside(folder)), Spot::Remote)
    }

    fn is_staged(&self) -> bool {
        self.0.starts_with("work/")
    }

    pub(crate) fn inside(&self, folder: &Path) -> PathBuf {
        folder.join(OsStr::from_bytes(&strings::to_bytes(&self.0)))
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    MakeFolder(Place),
    /// `from` exists before the commit starts, so its absence shows that the step was taken.
    Rename {
        from: Place,
        to: Place,
    },
    /// `length` is that of `to` before the step.
    Append {
        from: Place,
        to: Place,
        length: u64,
    },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    /// The transaction, which also names its folder in `work`.
    pub id: u64,
    pub steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "Afar::is_empty")]
    pub afar: Afar,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metastore: Option<Reversal>,
    /// Only beside a metastore's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
}

impl Journal {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.afar.is_empty() && self.metastore.is_none()
    }
}

impl Warehouse {
    pub(crate) fn place(&self, path: &Path) -> Place {
        Place::new(path, self.home())
    }

    pub(crate) fn at(&self, place: &Place) -> PathBuf {
        place.inside(self.home())
    }

    /// The numbers of the finished journals, in order.
    pub(crate) fn records(&self) -> Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for entry in fs::read_dir(self.path("log")).naming(self.path("log").display())? {
            numbers.extend(entry.naming("log")?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub(crate) fn record_path(&self, number: u64) -> PathBuf {
        self.path(format!("log/{number}"))
    }

    pub(crate) fn read_journal(&self, path: &Path) -> Result<Journal> {
        match fs::read(path).naming(path.display())? {
            // The record that readers pin before there has been any commit.
            bytes if bytes.is_empty() => Ok(Journal::default()),
            bytes => serde_json::from_slice(&bytes).map_err(|error| Error::execution(error).within(path.display())),
        }
    }

    /// Takes all the steps, durably. If it fails, [`Self::settle`] must follow.
    pub(crate) fn perform(&self, journal: &Journal) -> Result<()> {
        let json = serde_json::to_vec(journal).map_err(Error::internal)?;
        disk::replace(&self.path(PENDING), &json).naming(self.path(PENDING).display())?;
        self.each_step(journal.steps.iter(), |step| match step {
            Step::MakeFolder(folder) => fs::create_dir(self.at(folder)),
            Step::Rename { from, to } => fs::rename(self.at(from), self.at(to)),
            Step::Append { from, to, .. } => {
                io::copy(&mut File::open(self.at(from))?, &mut File::options().append(true).open(self.at(to))?)
                    .map(drop)
            }
        })?;
        self.perform_afar(journal.id, &journal.afar)?;
        journal.metastore.as_ref().map_or(Ok(()), |_| self.note_started(journal.id, PAST_WAVES))
    }

    fn metastore_at(&self, uris: &str) -> Result<Metastore> {
        let mut settings = skep_core::lock(&self.0.metastore_settings).clone();
        settings.set(METASTORE_URIS.name, uris)?;
        let refusal =
            || format!("an interrupted commit has changed the metastore at {uris}, which needs {}=true", REMOTE.name);
        Metastore::named_in(&settings, &skep_fs::user_name()).ok_or_else(|| Error::execution(refusal()))
    }

    fn undo_elsewhere(&self, journal: &Journal) -> Result<()> {
        self.undo_afar(journal.id, &journal.afar)?;
        journal
            .metastore
            .iter()
            .try_for_each(|reversal| self.metastore_at(&reversal.uris)?.take_back(reversal, journal.id))
    }

    /// Safe to repeat, and to interrupt, however many of the steps were taken.
    fn undo(&self, journal: &Journal) -> Result<()> {
        self.each_step(journal.steps.iter().rev(), |step| match step {
            Step::MakeFolder(folder) => fs::remove_dir(self.at(folder)).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::NotADirectory => Ok(()),
                _ if !disk::exists(&self.at(folder))? => Ok(()),
                _ => Err(error),
            }),
            Step::Rename { from, to } if !disk::exists(&self.at(from))? && disk::exists(&self.at(to))? => {
                fs::rename(self.at(to), self.at(from))
            }
            Step::Append { to, length, .. } if self.at(to).metadata().is_ok_and(|file| file.len() > *length) => {
                File::options().write(true).open(self.at(to))?.set_len(*length)
            }
            _ => Ok(()),
        })
    }

    /// Acts on each step, and then syncs what the steps touch.
    ///
    /// A power cut may keep a later step and lose an earlier one. A file that was moved into a folder would be lost with that
    /// folder, so the two steps are kept in order by a sync, unless the file is only staged.
    fn each_step<'s>(
        &self,
        steps: impl Iterator<Item = &'s Step> + Clone,
        act: impl Fn(&Step) -> io::Result<()>,
    ) -> Result<()> {
        let made = steps
            .clone()
            .filter_map(|step| if let Step::MakeFolder(folder) = step { Some(self.at(folder)) } else { None });
        let (made, mut touched, mut last) = (HashSet::<_>::from_iter(made), Vec::new(), None);
        for step in steps {
            let is_ordered = match step {
                Step::Rename { from, to } => {
                    !from.is_staged() && self.at(to).parent().is_some_and(|it| made.contains(it))
                }
                other => matches!(other, Step::MakeFolder(_)),
            };
            if is_ordered && last.replace(discriminant(step)).is_some_and(|last| last != discriminant(step)) {
                disk::sync_all(touched.drain(..))?;
            }
            let folder_of = |place| self.at(place).parent().map(Path::to_owned);
            let (target, changed) = match step {
                Step::MakeFolder(folder) => (folder, [folder_of(folder), None]),
                Step::Rename { from, to } => (to, [folder_of(from), folder_of(to)]),
                Step::Append { to, .. } => (to, [Some(self.at(to)), None]),
            };
            act(step).naming(self.at(target).display())?;
            touched.extend(changed.into_iter().flatten());
        }
        disk::sync_all(touched)
    }

    /// Marks the pending commit as finished. The caller syncs `log`.
    pub(crate) fn retire(&self) -> Result<()> {
        let number = self.records()?.last().map_or(1, |last| last + 1);
        fs::rename(self.path(PENDING), self.record_path(number)).naming(self.path(PENDING).display())
    }

    /// For one whose process has died. A server may still be at work on its last request. A metastore can be slow at that, so
    /// if it has just been asked for anything, the commit is finished if it can be.
    pub(crate) fn settle_abandoned(&self) -> Result<()> {
        let journal = self.read_journal(&self.path(PENDING))?;
        if let Some(Reversal { uris, .. }) = &journal.metastore
            && self.started(journal.id)? == PAST_WAVES
            && self.age(STARTED)? < FRESH
            && self.catalog()?.last_commit()? != journal.id
        {
            let (shared, own): (Vec<_>, Vec<_>) = journal.changes.iter().cloned().partition(Metastore::keeps);
            let finished = self.metastore_at(uris)?.apply(&shared, journal.id);
            let _ = finished.and_then(|()| self.catalog()?.lasting().apply(&own, journal.id));
        } else if !journal.afar.is_empty() {
            std::thread::sleep(LAST_REQUEST);
        }
        self.settle()
    }

    /// Finishes the pending commit if it has taken effect, and otherwise undoes it. Needs the exclusive commit lock.
    pub(crate) fn settle(&self) -> Result<()> {
        let pending = self.path(PENDING);
        if !disk::exists(&pending).naming(pending.display())? {
            return Ok(());
        }
        let journal = self.read_journal(&pending)?;
        if self.catalog()?.last_commit()? == journal.id {
            self.retire()?;
        } else {
            let hint = format!("to leave it half done, move `{}' and `work' out of the home", pending.display());
            let undone = self.undo_elsewhere(&journal).map_err(|error| Error::execution(error).with_hint(hint));
            undone
                .and_then(|()| self.undo(&journal))
                .map_err(|error| error.within("cannot roll back an interrupted commit"))?;
            fs::remove_file(&pending).naming(pending.display())?;
        }
        disk::sync(&self.path("log")).naming(pending.display())
    }
}
