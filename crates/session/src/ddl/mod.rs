//! Statements that change definitions. Each looks at the catalog and decides inside one commit.

mod alter;
mod columns;
mod constraints;
mod database;
mod format;
mod partitions;
mod repair;
mod table;
mod validate;
mod view;

pub use columns::column_position;
pub use format::apply_format;
pub use repair::unregistered;
use skep_core::table::{Storage, Table, TableKind, TableName};
pub use table::{already_exists, remove_files};
pub use validate::{check_kind, check_name, folder_name};

pub fn new_table(name: TableName, kind: TableKind, storage: Storage, owner: &str) -> Table {
    Table {
        name,
        kind,
        storage,
        partition_keys: Vec::new(),
        properties: Default::default(),
        constraints: Vec::new(),
        owner: owner.to_owned(),
        created: crate::now().as_secs() as i64,
        is_temporary: false,
    }
}
