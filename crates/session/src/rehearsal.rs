//! A statement in a sealed home, for `skep check`. It is planned, and changes the catalog as it would. But no plan is
//! run, no program or Java is started, and no server is contacted.

use skep_catalog::Change;
use skep_core::settings::{EMPTY_PARTITION_FAILS, HBASE_GATEWAY};
use skep_core::table::{Storage, TEXTFILE, Table, TableName};
use skep_core::{Error, Notices, Result};
use skep_fs::{Location, Store};
use skep_syntax::ast::{CreateTable, FileFormat, Statement};
use skep_syntax::script;

use crate::script::caught;
use crate::{Console, Session};

/// What `LOAD DATA` takes in place of its files.
const EMPTY_FILE: &str = "/rehearsal";

impl Session {
    /// Gives the statement's notices. Its variables must have been replaced. An error of the kind `Execution` means
    /// that it needs something which a rehearsal lacks.
    pub fn rehearse(&mut self, text: &str) -> Result<Vec<String>> {
        if !self.warehouse.is_sealed() {
            return Err(Error::internal("a rehearsal needs a sealed home"));
        }
        self.notices = Notices::default().into();
        [(HBASE_GATEWAY, ""), (EMPTY_PARTITION_FAILS, "false")]
            .iter()
            .try_for_each(|(it, value)| self.settings.set(it.name, value))?;
        let (console, (word, rest)) =
            (&mut Console { out: &mut std::io::sink(), tell: &mut |_| {} }, script::first_word(text));
        let (word, kind) = (word.to_ascii_lowercase(), script::first_word(rest).0.to_ascii_lowercase());
        caught(|| match (word.as_str(), kind.trim_end_matches('s')) {
            ("add" | "list" | "delete", "file" | "jar") => Ok(()),
            ("set" | "reset", _) | ("add" | "list" | "delete", "archive") => {
                self.command(&word, rest, console).unwrap_or(Ok(()))
            }
            _ => self.parse(text).and_then(|statement| self.rehearse_parsed(statement, console)),
        })?;
        Ok(self.notices.take())
    }

    fn rehearse_parsed(&mut self, mut statement: Statement, console: &mut Console) -> Result<()> {
        match &mut statement {
            Statement::Load(load) => {
                self.locate(&load.path, load.local)?;
                let file =
                    self.warehouse.fs().on_disk(&Location::resolve(EMPTY_FILE, Store::Warehouse, &self.settings)?)?;
                std::fs::write(file, "").map_err(Error::internal)?;
                (load.path.value, load.local) = (EMPTY_FILE.to_owned(), false);
            }
            Statement::Import(_) => return Err(Error::execution("the export is not read")),
            Statement::Export { table, .. } => {
                return self.stored_table(self.warehouse.snapshot()?.catalog()?, table).map(drop);
            }
            Statement::CreateFunction(create) => {
                create.resources.clear();
                // If it cannot be dropped, it cannot be created either.
                let _ = (!create.is_temporary).then(|| self.drop_function(&create.name, true));
            }
            // Another script, or another night's run, may have made these and may drop them again.
            Statement::CreateDatabase(create) => create.if_not_exists = true,
            Statement::CreateView(create) if self.is_inherited(&self.name(&create.name)) => {
                self.forget(self.name(&create.name))?
            }
            Statement::CreateTable(create) => {
                if !create.temporary && self.is_inherited(&self.name(&create.name)) && !create.if_not_exists {
                    self.forget(self.name(&create.name))?;
                }
                if let Some(FileFormat::Handler(_)) = create.format.file {
                    return self.create_unmapped(create).map_err(|error| error.at(create.name.span));
                }
            }
            _ => {}
        }
        self.execute(statement, console).map(drop)
    }

    /// Whether this is the session's first attempt to create the table.
    fn is_inherited(&mut self, name: &TableName) -> bool {
        self.rehearsed.insert(name.clone())
    }

    fn forget(&self, name: TableName) -> Result<()> {
        self.warehouse.begin().commit(|commit| {
            let old = commit.catalog().table(&name)?;
            old.iter().for_each(|_| commit.change(Change::DropTable(name.clone())));
            Ok(())
        })
    }

    /// HBase's shell may be about to make the table that this one maps. So the mapping is checked, and then left out.
    fn create_unmapped(&self, create: &CreateTable) -> Result<()> {
        self.warehouse.begin().commit(|commit| {
            let catalog = commit.catalog();
            if !self.is_needless(create, catalog)? {
                let table = match &create.query {
                    Some(query) => self.define_selected(create, query, catalog)?.0,
                    None => self.define(create, None, catalog)?,
                };
                let Storage { columns, location, .. } = table.storage;
                let storage = Storage { columns, location, ..TEXTFILE.storage() };
                commit.change(Change::PutTable(Table { storage, properties: Default::default(), ..table }));
            }
            Ok(())
        })
    }
}
