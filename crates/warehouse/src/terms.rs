//! What a server imposes on one client's view of the home.

use std::sync::Arc;

use skep_core::{Notices, Result, Role};
use skep_fs::{Location, Store};

use crate::Warehouse;

#[derive(Clone)]
pub struct Terms {
    pub role: Role,
    pub notices: Arc<Notices>,
    /// Fails once the running statement has been cancelled. It is asked while a table's lock is waited for, and last
    /// before a commit.
    pub go_on: Arc<dyn Fn() -> Result<()> + Send + Sync>,
}

impl Warehouse {
    pub fn impose(&self, terms: Terms) {
        *skep_core::lock(&self.0.terms) = Some(terms);
    }

    pub(crate) fn terms(&self) -> Option<Terms> {
        skep_core::lock(&self.0.terms).clone()
    }

    /// A client cannot name a place outside the warehouse, but an admin's table may lead there. Temporary tables do too.
    pub(crate) fn permit_change(&self, location: &Location) -> Result<()> {
        self.fs().changeable_remote(location)?;
        let is_temporary = || self.fs().on_disk(location).is_ok_and(|path| path.starts_with(self.path("work")));
        let is_outside =
            location.store != Store::Warehouse && location.store != self.fs().usual_store() && !is_temporary();
        match is_outside.then(|| self.terms()).flatten() {
            Some(terms) => terms.role.require(Role::Admin, format_args!("changing `{location}'")),
            None => Ok(()),
        }
    }
}
