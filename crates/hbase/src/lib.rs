//! HBase without its servers. A [`Store`] is either the one embedded in skep's home or a cluster behind its Thrift
//! gateway. The shell, ImportTsv and Hive's [`mapping`] work on both, and [`gateway`] serves the embedded one. Nothing
//! here knows HiveQL or the engine.

mod bulk;
pub mod bulk_load;
mod cell;
mod definition;
mod embedded;
mod filter;
pub mod gateway;
pub mod import;
pub mod mapping;
mod protocol;
mod remote;
mod scan;
pub mod shell;
mod versions;

use std::collections::BTreeMap;

pub use bulk::{Bulk, Part, Pending};
pub use cell::{Cell, Column, Kind, LATEST, Mutation};
pub use definition::{Definition, Family, Name};
pub use embedded::Embedded;
use remote::Remote;
pub use scan::{Keys, Rows, Scan};
use skep_core::table::Properties;
use skep_core::{Result, Settings};
use skep_warehouse::Warehouse;

/// From a namespace's properties, if it exists, to those that it is to have, if it is to exist.
pub type NamespaceChange<'c> = dyn Fn(Option<Properties>) -> Result<Option<Properties>> + 'c;

pub trait Store: Send + Sync {
    fn namespaces(&self) -> Result<BTreeMap<String, Properties>>;
    fn change_namespace(&self, name: &str, change: &NamespaceChange) -> Result<()>;

    fn names(&self) -> Result<Vec<Name>>;
    fn definition(&self, name: &Name) -> Result<Option<Definition>>;
    fn create(&self, name: &Name, definition: &Definition) -> Result<()>;
    fn alter(&self, name: &Name, change: &dyn Fn(&mut Definition) -> Result<()>) -> Result<()>;
    fn set_enabled(&self, name: &Name, is_enabled: bool) -> Result<()>;
    /// The table must be disabled.
    fn drop_table(&self, name: &Name) -> Result<()>;
    /// The table is enabled afterwards.
    fn truncate(&self, name: &Name) -> Result<()>;
    fn compact(&self, name: &Name) -> Result<()>;

    fn scan(&self, name: &Name, scan: Scan) -> Result<Box<dyn Rows>>;
    fn mutate(&self, name: &Name, mutations: &[Mutation]) -> Result<()>;
    /// This and the next give the new value.
    fn increment(&self, name: &Name, key: &[u8], column: &Column, amount: i64) -> Result<i64>;
    fn append(&self, name: &Name, key: &[u8], column: &Column, end: &[u8]) -> Result<Vec<u8>>;

    fn existing(&self, name: &Name) -> Result<Definition> {
        self.definition(name)?.ok_or_else(|| name.unknown())
    }
}

/// The store that the settings choose.
pub fn connect(warehouse: &Warehouse, settings: &Settings) -> Result<Box<dyn Store>> {
    Ok(match Remote::configured(settings)? {
        Some(remote) => Box::new(remote),
        None => Box::new(Embedded::new(warehouse.clone())),
    })
}
