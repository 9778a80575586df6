//! An import into a Hive table. `--hive-import` fills its columns in order, and `--hcatalog-table` by name.

use std::sync::mpsc::sync_channel;

use skep_core::table::{Column, Storage, Table, TableName};
use skep_core::{Error, Result, Type};
use skep_fs::Location;
use skep_session::{Console, Delivery, Present, Session};
use skep_syntax::quote;

use super::folder;
use super::parts::{self, Layout};
use super::select::Select;
use super::source::Source;
use crate::batches::Batcher;
use crate::field::{self, Field, Kind};
use crate::fit::Rounding;
use crate::text::Delimiters;
use crate::{Run, hive};

const HIVE_DELIMITER: u8 = 1;

fn name(run: &Run, select: &Select) -> Result<TableName> {
    let own = select.table.as_ref().map(|table| &*table.name);
    let written = run.options.get("hcatalog-table").or(run.options.get("hive-table")).or(own);
    Ok(run.hive_table(written.ok_or_else(|| Error::semantic("--query needs --hive-table"))?))
}

/// The `CREATE TABLE` that Sqoop would run.
fn definition(run: &Run, select: &Select, keys: &[&str]) -> Result<String> {
    let (options, fields, is_hcatalog) = (&run.options, &select.fields, run.options.has("hcatalog-table"));
    let type_of = if is_hcatalog { Field::hcatalog_type } else { Field::hive_type };
    let columns = match parts::stored_as(run) {
        Some(_) => parts::avro_columns(run, fields),
        None => fields.iter().map(|field| Column::new(&field.name, type_of(field))).collect(),
    };
    let mut columns: Vec<_> = columns.iter().map(|column| [quote::name(&column.name), column.ty.to_string()]).collect();
    for (name, ty) in options.mapping("map-column-hive")? {
        columns[field::position(fields, &name).map_err(|error| error.within("--map-column-hive"))?][1] = ty;
    }
    let columns: Vec<_> = columns.iter().map(|column| column.join(" ")).collect();
    let keys: Vec<_> = keys.iter().map(|key| format!("{} string", quote::name(key))).collect();
    let partitioning = if keys.is_empty() { String::new() } else { format!("partitioned by ({})", keys.join(", ")) };
    let storage = match parts::stored_as(run) {
        _ if is_hcatalog => {
            options.get("hcatalog-storage-stanza").unwrap_or("stored as rcfile").trim().trim_end_matches(';').to_owned()
        }
        Some((format, _)) => format!("stored as {}", format.names[0]),
        None => {
            let Delimiters { field, line, .. } =
                Delimiters::of_output(options, select.dialect, HIVE_DELIMITER, &run.notices)?;
            format!(
                "row format delimited fields terminated by '\\{field:03o}' lines terminated by '\\{line:03o}' stored as textfile"
            )
        }
    };
    let (kind, location) = match options.get("external-table-dir") {
        Some(path) => ("external", format!("location {}", quote::literal(path))),
        None => ("", String::new()),
    };
    let may_exist = if is_hcatalog || options.has("create-hive-table") { "" } else { "if not exists" };
    let (name, columns) = (hive::quote_table(&name(run, select)?), columns.join(", "));
    Ok(format!(
        "create {kind} table {may_exist} {name} ({columns}) comment 'Imported by sqoop' {partitioning} {storage} {location}"
    ))
}

/// `sqoop create-hive-table`.
pub fn create(run: &Run, select: &Select, console: &mut Console) -> Result<()> {
    let key = run.options.get("hive-partition-key").map(str::to_lowercase);
    let (mut session, create) = (run.session(console), definition(run, select, key.as_deref().as_slice())?);
    let delivery = session.deliver(&name(run, select)?, Present::Kept, Some(&create))?;
    session.commit(delivery, |_| Ok(())).map(drop)
}

pub fn import(run: &Run, source: &mut Source, console: &mut Console) -> Result<()> {
    let (options, select, partition) = (&run.options, source.select(), run.partition()?);
    let (is_hcatalog, keys) = (options.has("hcatalog-table"), partition.iter().map(|it| &*it.0).collect::<Vec<_>>());
    if options.has("merge-key") {
        return Err(Error::not_implemented("--merge-key into a Hive table")
            .with_hint("give the table's folder as --target-dir"));
    } else if let Some(field) = select.fields.iter().find(|field| keys.contains(&&*field.name.to_lowercase())) {
        let error = Error::semantic(format!("`{}` is the partition's key, so it cannot be imported too", field.name));
        return Err(error.with_hint("leave it out with --columns"));
    }
    // Sqoop passes the files through this folder. All that is left of that is what the options say about it.
    let passage = if is_hcatalog { None } else { folder::target(run, select)? };
    passage.iter().try_for_each(|passage| folder::check_free(run, passage, run.warehouse.fs()))?;
    let present = match () {
        () if options.has("drop-and-create-hcatalog-table") => Present::Dropped,
        () if options.has("hive-overwrite") => Present::Overwritten,
        () => Present::Kept,
    };
    let creates = !is_hcatalog || present == Present::Dropped || options.has("create-hcatalog-table");
    let create = creates.then(|| definition(run, select, &keys)).transpose()?;
    let mut session = Session::new(run.warehouse.clone(), parts::packing(run)?, console);
    let mut delivery = session.deliver(&name(run, select)?, present, create.as_deref())?;
    let storage = session.storage_for(&delivery, &partition)?;
    let columns = columns(delivery.table(), &select.fields, is_hcatalog)?;
    for (field, column) in select.fields.iter().zip(&columns) {
        if field.kind == Kind::Decimal && column.ty.is_floating() && field.size.is_none_or(|digits| digits > 15) {
            let (name, ty) = (&column.name, &column.ty);
            run.notices.mention(format!(
                "`{name}` is {ty} in Hive, as Sqoop makes it, which holds fewer digits; see --map-column-hive"
            ));
        }
    }
    match text_delimiters(run, select, &session, delivery.table(), &storage)? {
        Some(delimiters) => {
            let fields = as_read(&select.fields, &columns);
            let (mut layout, folder) = (Layout::new(run, &fields, delimiters)?, Location::stored(&storage.location)?);
            layout.is_for_table = true;
            let files = source.read(|| layout.open(delivery.transaction(), &folder))?;
            let named = (0..).map(|number| folder::part_name(number, layout.extension)).zip(files).collect();
            session.stage_files(&mut delivery, &partition, named)?;
        }
        None => insert(run, source, &mut session, &mut delivery, &partition, &columns)?,
    }
    let notices = session.commit(delivery, |commit| {
        source.remember(commit)?;
        passage.filter(|_| options.has("delete-target-dir")).map_or(Ok(()), |passage| commit.remove(&passage))
    })?;
    notices.iter().for_each(|line| run.notices.mention(line));
    Ok(())
}

/// The table's column for each field.
fn columns(table: &Table, fields: &[Field], by_name: bool) -> Result<Vec<Column>> {
    let (name, own) = (&table.name, &table.storage.columns);
    let find = |field: &Field| {
        let missing = || {
            Error::semantic(format!("{name} has no column `{}`", field.name)).with_hint("leave it out with --columns")
        };
        table.columns().find(|column| column.name == field.name.to_lowercase()).cloned().ok_or_else(missing)
    };
    match own.get(..fields.len()) {
        _ if by_name => fields.iter().map(find).collect(),
        Some(columns) => Ok(columns.to_vec()),
        None => Err(Error::semantic(format!("{name} has {} columns, and the import has {}", own.len(), fields.len()))),
    }
}

/// An integer that goes to a wider type than `bigint` has no limit to be checked against.
fn as_read(fields: &[Field], columns: &[Column]) -> Vec<Field> {
    let read = |(field, column): (&Field, &Column)| match field.kind {
        Kind::BigInt | Kind::Bits if column.ty != Type::BigInt => Field { kind: Kind::Decimal, ..field.clone() },
        _ => field.clone(),
    };
    fields.iter().zip(columns).map(read).collect()
}

/// Those of Sqoop's own files, if the table would read such files. Any other gets its rows in its own format.
fn text_delimiters(
    run: &Run,
    select: &Select,
    session: &Session,
    table: &Table,
    storage: &Storage,
) -> Result<Option<Delimiters>> {
    let delimiters = Delimiters::of_output(&run.options, select.dialect, HIVE_DELIMITER, &run.notices)?;
    let own = session.format_of(storage, &table.properties)?.plain_delimiter();
    let is_text = run.options.has("hive-import") && parts::stored_as(run).is_none() && storage.buckets.is_none();
    // A column of numbers would read `true` as NULL.
    let has_misread =
        select.fields.iter().zip(&storage.columns).any(|(field, to)| field.is_boolean() && to.ty.is_numeric());
    Ok(Some(delimiters).filter(|it| is_text && !has_misread && own == Some(it.field) && it.line == b'\n'))
}

fn insert(
    run: &Run,
    source: &mut Source,
    session: &mut Session,
    delivery: &mut Delivery,
    partition: &[(String, String)],
    columns: &[Column],
) -> Result<()> {
    let mut batcher = Batcher::new(&source.select().fields, columns, Rounding::of(&run.settings))?;
    let ((batches, ready), read) = (sync_channel(2), source.stream());
    std::thread::scope(|scope| {
        let reading = scope.spawn(move || {
            let pass = |batch: Option<_>| batch.map_or(Ok(()), |it| batches.send(Ok(it)).map_err(Error::internal));
            read(&mut |row| pass(batcher.push(row)?)).and_then(|()| pass(batcher.finish()?))
        });
        // If the writer failed, the reader only found it gone.
        session.stage_rows(delivery, partition, columns, ready.into_iter())?;
        reading.join().map_err(|_| Error::internal("the import panicked"))?
    })
}
