//! `CREATE VIEW` and `ALTER VIEW ... AS`.

use skep_catalog::{Catalog, Change};
use skep_core::table::{Definition, Storage, Table, TableKind};
use skep_core::{Error, Result};
use skep_syntax::ast::{CreateView, ExistingView};
use skep_syntax::quote;

use super::table::already_exists;
use super::{check_name, new_table};
use crate::Session;

impl Session {
    pub(crate) fn create_view(&self, create: CreateView) -> Result<()> {
        let (name, place) = (self.name(&create.name), create.name.span);
        let created = self.warehouse.begin().commit(|commit| {
            check_name(&name.table, &self.settings)?;
            let catalog = commit.catalog();
            catalog.existing_database(&name.database)?;
            let old = match (catalog.lasting().table(&name)?, create.existing) {
                (Some(_), ExistingView::Keep) => return Ok(()),
                (Some(old), ExistingView::Replace | ExistingView::Alter) if old.is_view() => Some(old),
                (Some(old), _) => return Err(already_exists(&old)),
                (None, ExistingView::Alter) => return catalog.lasting().existing_table(&name).map(drop),
                (None, _) => None,
            };
            let mut view = self.define_view(create, catalog)?;
            if let Some(old) = old {
                if old.partition_keys != view.partition_keys && !catalog.partition_names(&name)?.is_empty() {
                    return Err(Error::semantic(format!("{name} has partitions, so its partition keys cannot change")));
                }
                view.properties = old.properties.into_iter().chain(view.properties).collect();
            }
            commit.change(Change::PutTable(view));
            Ok(())
        });
        created.map_err(|error| error.at(place))
    }

    fn define_view(&self, create: CreateView, catalog: &dyn Catalog) -> Result<Table> {
        let kind = TableKind::View(Definition { query: create.text.clone(), database: self.database.clone() });
        let mut view = Table {
            properties: create.properties,
            ..new_table(self.name(&create.name), kind, Storage::default(), &self.user)
        };
        let mut columns = self.binder(catalog).view(&view.name, &create.query, &self.database)?.columns;
        if ![0, columns.len()].contains(&create.columns.len()) {
            let (named, selected) = (create.columns.len(), columns.len());
            return Err(Error::semantic(format!("the view names {named} columns, and its query has {selected}")));
        }
        if let (Some(_), TableKind::View(Definition { query, .. })) = (catalog.metastore(), &mut view.kind) {
            // Hive and Spark go by the text alone.
            *query = self.binder(catalog).qualified_view(&view.name, &create.text, &self.database)?;
            let named = columns
                .iter()
                .zip(&create.columns)
                .map(|(old, (new, _))| format!("{} AS {}", quote::name(&old.name), quote::name(&new.text)));
            if let Some(named) = named.reduce(|all, next| format!("{all}, {next}")) {
                *query = format!("SELECT {named} FROM ({query}\n) {}", quote::name(&view.name.table));
            }
        }
        for (column, (name, comment)) in columns.iter_mut().zip(create.columns) {
            (column.name, column.comment) = (name.text, comment);
        }
        view.partition_keys = columns.split_off(columns.len().saturating_sub(create.partitioned_on.len()));
        if !view.partition_keys.iter().map(|key| &key.name).eq(create.partitioned_on.iter().map(|name| &name.text)) {
            return Err(
                Error::semantic("the partition keys must be the view's last columns").at(create.partitioned_on[0].span)
            );
        }
        view.storage.columns = columns;
        self.validate(&mut view, catalog).map(|()| view)
    }
}
