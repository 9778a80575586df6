//! The store in skep's home: a log-structured tree for each table, whose definition is in the catalog.
//!
//! A load, a merge of files and a change of definitions are commits of the warehouse. A small write is a record in the
//! table's log, made under a snapshot so that no commit runs meanwhile. A lock on the folder keeps such writes apart.

mod admin;
mod compact;
mod folder;
mod held;
mod load;
mod log;
mod merge;
mod pages;
mod run;
mod view;

use std::collections::HashMap;
use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use admin::{create, definition, remove};
use folder::OpenFile;
use held::Held;
pub use load::{Load, Loader, Part, Saved};
use skep_core::{Error, IoContext, Result, lock};
use skep_fs::{FileSystem, Location};
use skep_warehouse::{Access, Snapshot, Warehouse};
pub use view::View;

use crate::cell::{self, Cell, Column, Kind, LATEST, Mutation, Printable};
use crate::definition::Name;
use crate::scan::Scan;

#[derive(Clone)]
pub struct Embedded {
    warehouse: Warehouse,
    /// The files of the tables that were used last, so that each is opened and each log read only once.
    open: Arc<Mutex<HashMap<Name, Arc<OpenFiles>>>>,
    /// Whether files are merged on a thread of their own, for which the process must live on.
    merges_aside: bool,
}

type OpenFiles = Mutex<Vec<OpenFile>>;

/// Past this many, all are closed.
const MOST_OPEN_TABLES: usize = 32;

fn lock_folder(fs: &FileSystem, folder: &Location, access: Access) -> Result<File> {
    let file = File::open(fs.on_disk(folder)?).naming(folder)?;
    if access == Access::Shared { file.lock_shared() } else { file.lock() }.naming(folder).map(|()| file)
}

/// A table whose files stand still.
struct Locked<'s> {
    view: View,
    files: Vec<OpenFile>,
    fs: &'s FileSystem,
    folder: File,
}

impl<'s> Locked<'s> {
    fn new(snapshot: &'s Snapshot, name: &Name, access: Access, open: &OpenFiles) -> Result<Self> {
        let (definition, location) = (admin::existing(snapshot.catalog()?, name)?, folder::location(name));
        let folder = lock_folder(snapshot.fs(), &location, access)?;
        let mut open = lock(open);
        folder::refresh(&mut open, snapshot.fs(), &location)?;
        let view = View { name: name.clone(), definition, layers: open.iter().map(OpenFile::layer).collect() };
        Ok(Self { view, files: open.clone(), fs: snapshot.fs(), folder })
    }

    /// Starts a new log, so that all the files before it stay as they are.
    fn start_log(&self) -> Result<(File, Location)> {
        let number = self.files.last().map_or(1, |last| last.number + 1);
        let location = folder::file_location(&folder::location(&self.view.name), number, folder::LOG);
        let file = File::create_new(self.fs.on_disk(&location)?).naming(&location)?;
        self.folder.sync_all().naming(&location).map(|()| (file, location))
    }

    /// Says whether the log before was full.
    fn append(&self, rows: &Held) -> Result<bool> {
        let last = self.files.last().and_then(|file| Some((file.log()?, &file.entry.location)));
        let Some((log, location)) = last.filter(|(log, _)| !log.is_full()) else {
            let (file, location) = self.start_log()?;
            return log::Log::default().append(&file, rows).naming(location).map(|()| last.is_some());
        };
        let file = File::options().write(true).open(self.fs.on_disk(location)?);
        file.and_then(|file| log.append(&file, rows)).naming(location).map(|()| false)
    }

    /// The time for changes to the rows of `keys`. Two versions cannot share a millisecond, so this may wait for the next.
    fn time_for<'k>(&self, mut keys: impl Iterator<Item = &'k [u8]>) -> i64 {
        let has_versions = self.view.definition.families.values().any(|family| family.versions > 1);
        let (log, now) = (self.files.last().and_then(OpenFile::log).filter(|_| has_versions), skep_core::now());
        let is_fresh = |rows: &Held, key: &[u8]| {
            let newest = rows.position(&crate::scan::after(key)).checked_sub(1).map(|at| rows.entry(at));
            let changes = newest.filter(|(own, _)| *own == key).and_then(|(_, changes)| cell::decode(changes).ok());
            changes.is_some_and(|cells| cells.iter().any(|cell| cell.time == now))
        };
        if log.is_some_and(|log| keys.any(|key| is_fresh(&log.rows, key))) {
            std::thread::sleep(Duration::from_millis(1));
        }
        skep_core::now()
    }
}

/// For a reader that holds a snapshot already.
pub fn view(snapshot: &Snapshot, name: &Name) -> Result<View> {
    Locked::new(snapshot, name, Access::Shared, &Mutex::default()).map(|locked| locked.view)
}

impl Embedded {
    pub fn new(warehouse: Warehouse) -> Self {
        Self { warehouse, open: Arc::default(), merges_aside: false }
    }

    pub fn for_server(warehouse: Warehouse) -> Self {
        Self { merges_aside: true, ..Self::new(warehouse) }
    }

    fn locked<T>(&self, name: &Name, access: Access, work: impl FnOnce(&Locked) -> Result<T>) -> Result<T> {
        let mut tables = lock(&self.open);
        if tables.len() > MOST_OPEN_TABLES {
            tables.clear();
        }
        let open = Arc::clone(tables.entry(name.clone()).or_default());
        drop(tables);
        work(&Locked::new(&self.warehouse.snapshot()?, name, access, &open)?)
    }

    pub fn view(&self, name: &Name) -> Result<View> {
        self.locked(name, Access::Shared, |table| Ok(table.view.clone()))
    }

    /// Writes the rows that `plan` makes, while no other write to the table can run.
    fn write<T>(&self, name: &Name, plan: impl FnOnce(&Locked, &mut Held) -> Result<T>) -> Result<T> {
        let (planned, has_filled_log) = self.locked(name, Access::Exclusive, |table| {
            let mut rows = Held::default();
            Ok((plan(table, &mut rows)?, rows.count() > 0 && table.append(&rows)?))
        })?;
        if has_filled_log {
            self.tidy(name);
        }
        Ok(planned)
    }

    fn change(&self, name: &Name, mutations: &[Mutation]) -> Result<()> {
        self.write(name, |table, rows| {
            let (definition, now) = (&table.view.definition, table.time_for(mutations.iter().map(|it| it.key)));
            for Mutation { key, cells } in mutations.iter().filter(|mutation| !mutation.cells.is_empty()) {
                let mut stamped = Vec::with_capacity(cells.len());
                for cell in cells.iter().map(|it| Cell { time: if it.time == LATEST { now } else { it.time }, ..*it }) {
                    match cell.kind == Kind::DeleteFamily && cell.family.is_empty() {
                        true => {
                            stamped.extend(definition.families.keys().map(|it| Cell { family: it.as_bytes(), ..cell }))
                        }
                        false => stamped.push(cell),
                    }
                }
                definition.check_write(name, stamped.iter().map(|cell| cell.family))?;
                cell::check(key, &stamped)?;
                rows.push_cells(key, &stamped);
            }
            Ok(())
        })
    }

    /// Puts what `decide` makes of the values that some columns of a row have. Gives the time of the new cells.
    pub fn update(
        &self,
        name: &Name,
        key: &[u8],
        columns: &[Column],
        decide: impl FnOnce(Vec<Option<Vec<u8>>>) -> Result<Vec<(Column, Vec<u8>)>>,
    ) -> Result<i64> {
        self.write(name, |table, rows| {
            let exact =
                |column: &Column| Column { qualifier: Some(column.put(0, &[]).qualifier.to_vec()), ..column.clone() };
            let read = |column| table.view.scan(Scan::get(key, vec![exact(column)]))?.first_cell();
            let found = columns.iter().map(read).collect::<Result<Vec<_>>>()?;
            // A new value that was older than the one it comes from would not be seen.
            let time = found.iter().flatten().map(|(time, _)| *time).fold(table.time_for([key].into_iter()), i64::max);
            let puts = decide(found.into_iter().map(|cell| cell.map(|(_, value)| value)).collect())?;
            let cells: Vec<_> = puts.iter().map(|(column, value)| column.put(time, value)).collect();
            table.view.definition.check_write(name, cells.iter().map(|cell| cell.family))?;
            cell::check(key, &cells)?;
            if !cells.is_empty() {
                rows.push_cells(key, &cells);
            }
            Ok(time)
        })
    }

    /// Gives the time and the values of the new cells.
    pub fn append_all(
        &self,
        name: &Name,
        key: &[u8],
        columns: &[Column],
        ends: &[&[u8]],
    ) -> Result<(i64, Vec<Vec<u8>>)> {
        let mut values = Vec::new();
        let time = self.update(name, key, columns, |old| {
            values = old.into_iter().zip(ends).map(|(old, end)| [&old.unwrap_or_default()[..], end].concat()).collect();
            Ok(columns.iter().cloned().zip(values.clone()).collect())
        })?;
        Ok((time, values))
    }
}

/// The number in a counter's cell.
pub fn counter(value: &[u8], column: &Column) -> Result<i64> {
    value.try_into().map(i64::from_be_bytes).map_err(|_| {
        let message = format!("`{}` is no counter: it has {} bytes, not 8", Printable(&column.text()), value.len());
        Error::execution(message)
    })
}
