//! `skep catalog import`: from a metastore to the local catalog. Each table and each partition is a commit of its own, and
//! what is there already is passed over, so an import that has been stopped goes on where it was.

use skep_catalog::{Catalog, Change, Function, Metastore, Record};
use skep_core::settings::{METASTORE_URIS, WAREHOUSE_DIR};
use skep_core::table::{DEFAULT_DATABASE, Database, Partition, Storage, Table, TableKind, TableName};
use skep_core::{Error, ErrorKind, Result};
use skep_fs::{Location, matcher};
use skep_warehouse::{Access, Commit};

use crate::ddl::folder_name;
use crate::{Console, Session};

/// On a table that an import has made, with the folder that it had.
const ORIGIN: &str = "skep.imported.from";
/// Without their files, so many partitions make one commit.
const BATCH: usize = 1000;

/// Refuses to write to the folder of a table that a metastore describes too, and would go on describing as it was.
pub(crate) fn check_own_files(table: &Table) -> Result<()> {
    let refusal =
        || Error::semantic(format!("{} was imported without its files, which are still the metastore's", table.name));
    let hint = format!("write to it through the metastore, or take it over with UNSET TBLPROPERTIES ('{ORIGIN}')");
    if table.properties.get(ORIGIN) == Some(&table.storage.location) { Err(refusal().with_hint(hint)) } else { Ok(()) }
}

pub struct Import<'a> {
    /// Globs such as `sales` or `sales.order*`. None means everything.
    pub wanted: &'a [String],
    pub with_data: bool,
}

struct Run<'a, 'c> {
    session: &'a Session,
    source: &'a Metastore,
    with_data: bool,
    console: &'a mut Console<'c>,
    left_out: usize,
}

impl Session {
    /// Prints a line for each table and function, and gives how many things it has left out.
    pub fn import_catalog(&mut self, import: &Import, console: &mut Console) -> Result<usize> {
        let unnamed = || {
            Error::semantic("no metastore is named").with_hint(format!("give --from, or set {}", METASTORE_URIS.name))
        };
        let source = Metastore::named_in(&self.settings, &self.user).ok_or_else(unnamed)?;
        self.assign(METASTORE_URIS.name, "")?;
        let patterns = import.wanted.iter().map(|it| it.split_once('.').unwrap_or((it, "*")));
        let patterns = patterns.chain(import.wanted.is_empty().then_some(("*", "*")));
        let mut run = Run { session: self, source: &source, with_data: import.with_data, console, left_out: 0 };
        for (databases, tables) in patterns {
            let (is_database, is_table, mut found) = (matcher(databases, true)?, matcher(tables, true)?, false);
            for database in source.database_names()?.into_iter().filter(|name| is_database.is_match(name)) {
                let names: Vec<_> =
                    source.table_names(&database)?.into_iter().filter(|name| is_table.is_match(name)).collect();
                if tables == "*" || !names.is_empty() {
                    found = true;
                    run.database(&source.existing_database(&database)?, names, tables == "*")?;
                }
            }
            if !found {
                return Err(Error::semantic(format!("the metastore has nothing called `{databases}.{tables}`")));
            }
        }
        Ok(run.left_out)
    }
}

impl Run<'_, '_> {
    /// A failure that is not this thing's own stops the import.
    fn report(&mut self, name: &str, outcome: Result<String>) -> Result<()> {
        let line = match outcome {
            Err(error) if [ErrorKind::NotImplemented, ErrorKind::Semantic].contains(&error.kind()) => {
                self.left_out += 1;
                format!("left out\t{}", error.to_string().trim_start_matches(&format!("{name}: ")))
            }
            outcome => outcome.map_err(|error| error.within(name))?,
        };
        self.console.print([format!("{name}\t{line}")]).and_then(|()| self.console.out.flush().map_err(Error::output))
    }

    fn commit<T>(&self, plan: impl FnOnce(&mut Commit) -> Result<T>) -> Result<T> {
        self.session.warehouse.begin().commit(plan)
    }

    /// New tables of the database are local ones, wherever its old ones are.
    fn database(&mut self, database: &Database, tables: Vec<String>, with_functions: bool) -> Result<()> {
        let root = Location::stored(WAREHOUSE_DIR.default)?;
        let usual = if database.name == DEFAULT_DATABASE {
            root
        } else {
            root.join(&format!("{}.db", folder_name(&database.name)))
        };
        let folder = self.commit(|commit| match commit.catalog().database(&database.name)? {
            Some(own) => Location::stored(&own.location),
            None => {
                commit.change(Change::PutDatabase(Database { location: usual.to_string(), ..database.clone() }));
                commit.make_folder(&usual).map(|()| usual)
            }
        })?;
        for table in tables {
            let (folder, name) =
                (folder.join(&folder_name(&table)), TableName { database: database.name.clone(), table });
            let outcome = self.table(&name, &folder);
            self.report(&name.to_string(), outcome)?;
        }
        for name in if with_functions { Function::names_in(self.source, &database.name)? } else { Vec::new() } {
            let outcome = self.function(&name);
            self.report(&name, outcome)?;
        }
        Ok(())
    }

    fn function(&self, name: &str) -> Result<String> {
        let function = Function::load(self.source, name)?;
        self.commit(|commit| {
            match function.filter(|_| !matches!(Function::load(commit.catalog(), name), Ok(Some(_)))) {
                Some(function) => {
                    function.put(name).map(|put| commit.change(put)).map(|()| "imported\tfunction".to_owned())
                }
                None => Ok("present\tfunction".to_owned()),
            }
        })
    }

    /// `folder` is where its files go.
    fn table(&self, name: &TableName, folder: &Location) -> Result<String> {
        let _locks = self.session.warehouse.lock_tables([(name.clone(), Access::Exclusive)])?;
        let theirs = self.source.existing_table(name)?;
        let ours = self.local_form(&theirs, folder)?;
        let (present, known) = {
            let snapshot = self.session.warehouse.snapshot()?;
            (snapshot.catalog()?.table(name)?, snapshot.catalog()?.partition_names(name)?)
        };
        let is_same = |it: &Table| {
            (it.properties.get(ORIGIN), &it.storage.location) == (ours.properties.get(ORIGIN), &ours.storage.location)
        };
        let mut is_new = present.is_none();
        match present {
            Some(present) if is_same(&present) => {}
            Some(_) => return Err(Error::semantic("the local catalog has another table of this name")),
            None => {
                let from = Some(&theirs.storage).filter(|_| !theirs.is_partitioned());
                self.bring(&theirs, from, &ours.storage, vec![Change::PutTable(ours.clone())])?
            }
        }
        let mut missing = if theirs.is_partitioned() { self.source.partition_names(name)? } else { Vec::new() };
        let total = missing.len();
        missing.retain(|name| known.binary_search(name).is_err());
        is_new |= !missing.is_empty();
        for names in missing.chunks(BATCH) {
            let partitions = self.source.partitions_named(name, names)?.into_iter();
            let put = |partition| Change::PutPartition(name.clone(), partition);
            if !self.with_data || theirs.is_view() {
                self.bring(&theirs, None, &Storage::default(), partitions.map(put).collect())?;
                continue;
            }
            for old in partitions {
                let storage = Storage { location: folder.join(&old.name).to_string(), ..old.storage.clone() };
                self.bring(
                    &theirs,
                    Some(&old.storage),
                    &storage,
                    vec![put(Partition { storage: storage.clone(), ..old.clone() })],
                )?;
            }
        }
        let partitions = if theirs.is_partitioned() { format!(" with {total} partitions") } else { String::new() };
        Ok(format!("{}\t{}{partitions}", if is_new { "imported" } else { "present" }, theirs.noun()))
    }

    /// Without its files, a table is external here, so that dropping it cannot remove them.
    fn local_form(&self, theirs: &Table, folder: &Location) -> Result<Table> {
        let mut ours = theirs.clone();
        ours.properties.insert(ORIGIN.to_owned(), theirs.storage.location.clone());
        if theirs.is_view() {
            return Ok(ours);
        } else if theirs.is_transactional() && (!self.with_data || self.source.settled_transaction().is_none()) {
            return Err(Error::semantic("it is transactional")
                .with_hint("import it with --data while Hive has no open or aborted transaction"));
        }
        Location::stored(&theirs.storage.location)?;
        self.session.format_of(&theirs.storage, &theirs.properties)?;
        match self.with_data {
            true => ours.storage.location = folder.to_string(),
            false => {
                ours.kind = TableKind::External;
                ours.properties.retain(|name, _| !name.eq_ignore_ascii_case("external.table.purge"));
            }
        }
        Ok(ours)
    }

    /// Makes the changes. With data, the same commit gives `to` the files of `from`.
    fn bring(&self, table: &Table, from: Option<&Storage>, to: &Storage, changes: Vec<Change>) -> Result<()> {
        let (warehouse, mut copies) = (&self.session.warehouse, Vec::new());
        let (transaction, fs) = (warehouse.begin(), warehouse.fs());
        let folder = (self.with_data && !to.location.is_empty()).then(|| Location::stored(&to.location)).transpose()?;
        if let Some((from, folder)) = from.zip(folder.as_ref()) {
            let root = Location::stored(&from.location)?;
            let quiet = table.is_transactional().then(|| self.source.settled_transaction());
            copies = skep_fs::in_parallel(&fs.data_files(&root)?, |file| {
                let target = file
                    .location
                    .moved(&root, folder)
                    .filter(|it| it != folder)
                    .unwrap_or(folder.join(file.location.name()));
                Ok::<_, Error>((transaction.copy(&fs.open(file, || Ok(None))?, folder)?, target))
            })?;
            if quiet.is_some_and(|before| before.is_none() || before != self.source.settled_transaction()) {
                return Err(Error::semantic("Hive began a transaction while it was being copied"));
            }
        }
        transaction.commit(|commit| {
            if let Some(folder) = &folder {
                if let Some(file) = commit.fs().data_files(folder)?.first() {
                    return Err(Error::semantic(format!("its folder already has files, such as `{}'", file.location)));
                }
                commit.make_folder(folder)?;
            }
            changes.into_iter().for_each(|change| commit.change(change));
            copies.into_iter().try_for_each(|(file, target)| commit.install(file, &target))
        })
    }
}
