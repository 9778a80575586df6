//! `CREATE`, `ALTER` and `DROP DATABASE`.

use skep_catalog::{Catalog, Change, Function, Record};
use skep_core::settings::WAREHOUSE_DIR;
use skep_core::table::{DEFAULT_DATABASE, Database, TableName};
use skep_core::{Error, Result, Role};
use skep_fs::{Location, Store};
use skep_syntax::ast::{AlterDatabase, CreateDatabase, Name};
use skep_warehouse::Commit;

use super::check_name;
use super::table::remove_files;
use super::validate::folder_name;
use crate::Session;

impl Session {
    fn warehouse_folder(&self, catalog: &dyn Catalog) -> Result<Location> {
        match catalog.metastore().is_some() && !self.settings.is_set(&WAREHOUSE_DIR) {
            true => Location::stored(&catalog.existing_database(DEFAULT_DATABASE)?.location),
            false => Location::resolve(self.settings.text(&WAREHOUSE_DIR), Store::Warehouse, &self.settings),
        }
    }

    /// Where the database's tables go unless they say otherwise.
    pub(crate) fn folder_of(&self, database: &Database, catalog: &dyn Catalog) -> Result<Location> {
        if database.name == DEFAULT_DATABASE {
            self.warehouse_folder(catalog)
        } else {
            Location::stored(&database.location)
        }
    }

    pub(crate) fn create_database(&self, create: CreateDatabase) -> Result<()> {
        let CreateDatabase { name: Name { text: name, span }, if_not_exists, comment, location, properties } = create;
        check_name(&name, &self.settings).map_err(|error| error.at(span))?;
        let given = location.map(|path| self.locate(&path, false)).transpose()?;
        self.warehouse.begin().commit(|commit| match commit.catalog().database(&name)? {
            Some(_) if if_not_exists => Ok(()),
            Some(_) => Err(Error::semantic(format!("the database `{name}` already exists")).at(span)),
            None => {
                let usual = || {
                    Ok::<_, Error>(self.warehouse_folder(commit.catalog())?.join(&format!("{}.db", folder_name(&name))))
                };
                let folder = given.map_or_else(usual, Ok)?;
                commit.change(Change::PutDatabase(Database {
                    name,
                    comment,
                    location: folder.to_string(),
                    owner: self.user.clone(),
                    properties,
                }));
                commit.make_folder(&folder)
            }
        })
    }

    pub(crate) fn alter_database(&self, name: &Name, change: AlterDatabase) -> Result<()> {
        self.warehouse.begin().commit(|commit| {
            let mut database = commit.catalog().existing_database(&name.text).map_err(|error| error.at(name.span))?;
            match change {
                AlterDatabase::Properties(properties) => database.properties.extend(properties),
                AlterDatabase::Owner(owner) => database.owner = owner,
                AlterDatabase::Location(_) if name.text == DEFAULT_DATABASE => {
                    return Err(Error::semantic("the default database is where hive.metastore.warehouse.dir says"));
                }
                AlterDatabase::Location(path) => database.location = self.locate(&path, false)?.to_string(),
            }
            commit.change(Change::PutDatabase(database));
            Ok(())
        })
    }

    pub(crate) fn drop_database(&mut self, name: &Name, if_exists: bool, cascade: bool) -> Result<()> {
        if name.text == DEFAULT_DATABASE {
            return Err(Error::semantic("the default database cannot be dropped").at(name.span));
        }
        let mut gone = Vec::new();
        let dropped = self.warehouse.begin().commit(|commit| {
            let catalog = commit.catalog();
            if if_exists && catalog.database(&name.text)?.is_none() {
                return Ok(());
            }
            let (database, tables) = (catalog.existing_database(&name.text)?, catalog.table_names(&name.text)?);
            let functions = Function::names_in(catalog, &name.text)?;
            for (kind, first) in [("tables", tables.first()), ("functions", functions.first())] {
                if let Some(first) = first.filter(|_| !cascade) {
                    let error =
                        Error::semantic(format!("the database `{}` still has {kind}, such as `{first}`", name.text));
                    return Err(error.with_hint("add CASCADE to drop them too"));
                }
            }
            for function in &functions {
                self.settings.require(Role::Admin, "dropping a function")?;
                commit.change(Function::remove(function));
            }
            commit.use_trash(format!("DROP DATABASE {}", name.text), &self.settings);
            for table in catalog.lasting().table_names(&name.text)? {
                let table = catalog.lasting().existing_table(&TableName { database: name.text.clone(), table })?;
                remove_files(commit, &table)?;
                gone.push(table);
            }
            commit.change(Change::DropDatabase(name.text.clone()));
            remove_folder(commit, &Location::stored(&database.location)?, &name.text)
        });
        dropped.map_err(|error| error.at(name.span))?;
        self.drop_on_cluster(gone);
        if self.database == name.text {
            self.database = DEFAULT_DATABASE.to_owned();
        }
        Ok(())
    }
}

/// Hive removes the database's folder with all that is in it. So does this, unless that would take along the files of
/// another database or of another database's table.
fn remove_folder(commit: &mut Commit, folder: &Location, dropped: &str) -> Result<()> {
    let catalog = commit.catalog().lasting();
    // A metastore may have too many tables to look at.
    if catalog.metastore().is_some() && commit.is_empty(folder)? {
        return commit.remove(folder);
    }
    let is_inside = |location: &str| Location::stored(location).is_ok_and(|location| location.below(folder).is_some());
    for database in catalog.database_names()?.into_iter().filter(|database| database != dropped) {
        if is_inside(&catalog.existing_database(&database)?.location) {
            return Ok(());
        }
        for table in catalog.table_names(&database)? {
            // One that skep cannot read may be anywhere.
            let table = catalog.table(&TableName { database: database.clone(), table });
            if table.map_or(true, |table| table.is_some_and(|table| is_inside(&table.storage.location))) {
                return Ok(());
            }
        }
    }
    commit.remove(folder)
}
