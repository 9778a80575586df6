//! Small named values that commit together with files: an agent's position, a job's last value, a user.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_core::{Error, Result};

use crate::{Catalog, Change};

/// Stored as JSON, which every later release must be able to read.
pub trait Record: Serialize + DeserializeOwned {
    /// Keeps the names of one type apart from those of the others.
    const KIND: &'static str;

    fn load(catalog: &dyn Catalog, name: &str) -> Result<Option<Self>> {
        let damaged = |cause| Error::execution(format!("the catalog's {} `{name}` is damaged: {cause}", Self::KIND));
        catalog.record(Self::KIND, name)?.map(|json| serde_json::from_str(&json).map_err(damaged)).transpose()
    }

    fn names(catalog: &dyn Catalog) -> Result<Vec<String>> {
        catalog.record_names(Self::KIND)
    }

    fn put(&self, name: &str) -> Result<Change> {
        let json = serde_json::to_string(self).map_err(Error::internal)?;
        Ok(Change::PutRecord { kind: Self::KIND.to_owned(), name: name.to_owned(), json })
    }

    fn remove(name: &str) -> Change {
        Change::DropRecord { kind: Self::KIND.to_owned(), name: name.to_owned() }
    }
}

/// A permanent Java function, under `database.name`. Its resources are locations.
#[derive(Default, Serialize, Deserialize)]
pub struct Function {
    pub class: String,
    pub jars: Vec<String>,
    pub files: Vec<String>,
    /// Those that the jars in the warehouse had when it was made, by location.
    pub digests: BTreeMap<String, String>,
}

impl Record for Function {
    const KIND: &'static str = "function";
}

impl Function {
    pub fn names_in(catalog: &dyn Catalog, database: &str) -> Result<Vec<String>> {
        let is_inside = |name: &String| name.split_once('.').is_some_and(|(own, _)| own == database);
        Ok(Self::names(catalog)?.into_iter().filter(is_inside).collect())
    }
}
