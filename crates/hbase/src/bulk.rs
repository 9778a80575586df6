//! One write of any size, to either store. No row is seen before all have been checked and sorted.

use std::sync::Arc;

use skep_core::{Result, Settings};
use skep_fs::Location;
use skep_warehouse::{Commit, Staged, Transaction};

use crate::Store;
use crate::cell::{Cell, LATEST};
use crate::definition::{Definition, FOREVER, Name};
pub use crate::embedded::Part;
use crate::embedded::{Embedded, Load, Loader};
use crate::remote::Remote;

/// Each task fills a clone of its own.
#[derive(Clone)]
pub struct Bulk {
    name: Name,
    families: Vec<Vec<u8>>,
    loader: Loader,
    remote: Option<Remote>,
    is_new: bool,
    /// For the cells that have no time of their own.
    pub time: i64,
}

/// What is left for the commit to do.
pub struct Pending {
    load: Option<Load>,
    is_new: bool,
}

impl Bulk {
    /// For cells of these `families`. `is_new` if the table will be created, with just those, before the rows are
    /// sent or in their commit.
    pub fn new(
        transaction: &Arc<Transaction>,
        settings: &Settings,
        name: &Name,
        families: Vec<Vec<u8>>,
        is_new: bool,
    ) -> Result<Self> {
        let (remote, names) = (Remote::configured(settings)?, families.iter().map(Vec::as_slice));
        let definition = match &remote {
            _ if is_new => Definition::with_families(names.clone()),
            // A gateway does not tell how many versions outlast their time, so that is left to the cluster.
            Some(remote) => {
                let mut definition = remote.existing(name)?;
                definition.families.values_mut().for_each(|family| family.ttl = FOREVER);
                definition
            }
            None => Embedded::new(transaction.warehouse().clone()).existing(name)?,
        };
        definition.check_write(name, names)?;
        let (loader, time) =
            (Loader::new(Arc::clone(transaction), &definition), remote.as_ref().map_or(skep_core::now(), |_| LATEST));
        Ok(Self { name: name.clone(), families, loader, remote, is_new, time })
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], cells: &[Cell]) -> Result<()> {
        self.loader.push(key, cells)
    }

    pub fn take_parts(&mut self) -> Vec<Part> {
        self.loader.take_parts()
    }

    /// Takes the parts of all the tasks, in the order of their rows. A cluster gets them now.
    pub fn finish(&self, parts: Vec<Part>) -> Result<Pending> {
        let load = match &self.remote {
            Some(remote) => self.loader.send(remote, &self.name, parts).map(|()| None)?,
            None => Some(self.loader.stage(&self.name, self.families.clone(), parts)?),
        };
        Ok(Pending { load, is_new: self.is_new })
    }

    /// In place of [`Self::finish`]: the rows as a file for `folder`, which no table gets yet.
    pub fn save(&self, folder: &Location, parts: Vec<Part>) -> Result<Staged> {
        self.loader.save(folder, parts)
    }

    /// Follows the commit.
    pub fn tidy(&self) {
        if self.remote.is_none() {
            Embedded::new(self.loader.warehouse().clone()).tidy(&self.name);
        }
    }
}

impl Pending {
    pub fn install(self, commit: &mut Commit) -> Result<()> {
        self.load.map_or(Ok(()), |load| load.install(commit, self.is_new))
    }
}
