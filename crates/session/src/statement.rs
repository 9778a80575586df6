//! Sends each kind of statement to its place, and runs those that only read.

use std::sync::Arc;

use arrow::array::RecordBatch;
use skep_catalog::{Catalog, Metastore};
use skep_core::settings::PRINT_HEADER;
use skep_core::table::{Column, Table};
use skep_core::{Error, Result};
use skep_exec::{Engine, Listed, Prepared, Purpose};
use skep_syntax::ast::{self, Kind, Statement};

use crate::ddl::check_kind;
use crate::hbase::check_has_files;
use crate::spread::Part;
use crate::{Console, Session};

impl Session {
    /// Gives the number of rows printed.
    pub(crate) fn execute(&mut self, statement: Statement, console: &mut Console) -> Result<usize> {
        self.permit(&statement)?;
        self.warehouse.configure(&self.settings);
        self.note_targets(&statement);
        match statement {
            Statement::Query(query) => return self.print(&query, console),
            Statement::Explain(statement) => return self.explain(&statement, false, console),
            Statement::ExplainAnalyze(statement) => return self.explain(&statement, true, console),
            Statement::Show(show) => return self.show(&show, console),
            Statement::Use(name) => {
                self.database = self
                    .warehouse
                    .snapshot()?
                    .catalog()?
                    .existing_database(&name.text)
                    .map_err(|error| error.at(name.span))?
                    .name;
            }
            Statement::Insert(inserts) => self.insert(&inserts)?,
            Statement::Merge(merge) => self.merge(&merge)?,
            Statement::Rebuild(view) => self.rebuild(&view)?,
            Statement::Export { table, partition, path } => self.export(&table, &partition, &path)?,
            Statement::Import(import) => self.import(&import)?,
            Statement::Analyze { table, partition, columns, counts_rows } => {
                self.analyze(&table, &partition, &columns, counts_rows)?
            }
            Statement::CreateMacro(name, definition) => self.create_macro(name, definition)?,
            Statement::DropMacro { name, if_exists } => self.drop_macro(&name, if_exists)?,
            Statement::CreateFunction(create) => self.create_function(create)?,
            Statement::DropFunction { name, if_exists } => self.drop_function(&name, if_exists)?,
            Statement::Reload => self.java.stop(),
            Statement::Load(load) => self.load(&load)?,
            Statement::CreateDatabase(create) => self.create_database(create)?,
            Statement::DropDatabase { name, if_exists, cascade } => self.drop_database(&name, if_exists, cascade)?,
            Statement::AlterDatabase(name, change) => self.alter_database(&name, change)?,
            Statement::CreateTable(create) => self.create_table(&create)?,
            Statement::CreateView(create) => self.create_view(create)?,
            Statement::Drop { name, kind, if_exists, purges } => self.drop_table(&name, kind, if_exists, purges)?,
            Statement::Alter(alter) => self.alter(&alter)?,
            Statement::Truncate(table, partition, columns) if columns.is_empty() => {
                self.truncate(&table, &partition)?
            }
            Statement::Truncate(table, partition, columns) => self.truncate_columns(table, partition, columns)?,
            Statement::Concatenate(table, partition) => self.concatenate(&table, &partition)?,
            Statement::CheckPartitions { table, repair, add, drop } => {
                self.check_partitions(&table, repair && add, repair && drop)?
                    .iter()
                    .for_each(|line| self.inform(console, line));
            }
        }
        Ok(0)
    }

    /// Gives the columns under their headings, and the plan with the engine that is to run it.
    pub(crate) fn prepare_query(&mut self, query: &ast::Query) -> Result<(Arc<Engine>, Vec<Column>, Prepared)> {
        let (engine, snapshot) = (self.engine()?, self.warehouse.snapshot()?);
        let rows = self.binder(snapshot.catalog()?).printed(query)?;
        let prepared = match self.spread(Part::Query, None, &engine, &snapshot)? {
            Some(job) => job,
            None => {
                let listed = self.lister(&snapshot).list(rows.plan, Purpose::Print)?;
                drop(snapshot);
                engine.prepare(listed, &self.settings)?
            }
        };
        let columns = rows.headings.into_iter().zip(rows.columns).map(|(name, column)| Column { name, ..column });
        Ok((engine, columns.collect(), prepared))
    }

    fn print(&mut self, query: &ast::Query, console: &mut Console) -> Result<usize> {
        let (engine, columns, prepared) = self.prepare_query(query)?;
        if let Some(screen) = &mut self.screen
            && let Some(mut layout) = screen.table(&columns)
        {
            let types = columns.into_iter().map(|column| column.ty).collect();
            return crate::screen::show((&engine, prepared, types), &mut *layout, &mut **screen, console);
        }
        self.print_header(&Vec::from_iter(columns.iter().map(|column| &*column.name)), console)?;
        let (types, mut count): (Arc<[_]>, _) = (columns.into_iter().map(|column| column.ty).collect(), 0);
        engine.run(
            prepared,
            move |batch| (batch.num_rows(), skep_formats::print::rows(batch.columns(), &types)),
            |(rows, lines)| {
                count += rows;
                console.out.write_all(&lines).map_err(Error::output)
            },
        )?;
        Ok(count)
    }

    pub(crate) fn print_header(&self, headings: &[impl std::borrow::Borrow<str>], console: &mut Console) -> Result<()> {
        console.print(self.settings.flag(&PRINT_HEADER).then(|| headings.join("\t")))
    }

    /// The few rows of a query that a statement makes for itself.
    pub(crate) fn collect(&self, engine: &Engine, listed: Listed) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        engine.run(
            engine.prepare(listed, &self.settings)?,
            |batch| batch,
            |batch| {
                batches.push(batch);
                Ok(())
            },
        )?;
        Ok(batches)
    }

    /// The table or view that a statement names.
    pub(crate) fn table(&self, catalog: &dyn Catalog, name: &ast::TableRef) -> Result<Table> {
        catalog.existing_table(&self.name(name)).map_err(|error| error.at(name.span))
    }

    /// The table that a statement names, which must keep its rows in files.
    pub(crate) fn stored_table(&self, catalog: &dyn Catalog, name: &ast::TableRef) -> Result<Table> {
        let table = self.writable_table(catalog, name)?;
        check_has_files(&table).map(|()| table).map_err(|error| error.at(name.span))
    }

    /// The table that a statement names, which must be no kind of view.
    pub(crate) fn writable_table(&self, catalog: &dyn Catalog, name: &ast::TableRef) -> Result<Table> {
        let table = self.table(catalog, name)?;
        let is_shared = catalog.metastore().is_some() && !table.is_temporary;
        let allowed = if is_shared { Metastore::check_changeable(&table) } else { Ok(()) };
        check_kind(&table, Kind::Table).and(allowed).map(|()| table).map_err(|error| error.at(name.span))
    }
}
