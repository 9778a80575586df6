//! Between skep's definitions and the metastore's records. A definition is laid over the record that is there, so that
//! what skep does not model stays as it was.

use skep_core::table::{
    Buckets, Column, Database, Definition, Partition, Properties, Skew, Storage, Table, TableKind, TableName,
};
use skep_core::{Error, Result, partition};

use super::wire;
use crate::Function;

/// The parameter that says which commit last wrote a record, so that taking that back touches no one else's.
pub const MARK: &str = "skep.commit";
const EXTERNAL: &str = "EXTERNAL";
const CHANGED: &str = "transient_lastDdlTime";
const SPARK_FORMAT: &str = "spark.sql.sources.provider";

/// Whether a parameter describes the files as they once were. Hive answers `count(*)` from these.
pub fn is_statistic(name: &str) -> bool {
    ["COLUMN_STATS_ACCURATE", "numFiles", "numFilesErasureCoded", "numRows", "rawDataSize", "totalSize"].contains(&name)
        || name.starts_with("spark.sql.statistics.")
}

fn is_hidden(name: &str) -> bool {
    is_statistic(name) || [MARK, EXTERNAL, CHANGED].contains(&name)
}

fn properties(parameters: &Properties) -> Properties {
    parameters.iter().filter(|(name, _)| !is_hidden(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Without its time, a record gets the present one.
fn set_properties(parameters: &mut Properties, properties: &Properties) {
    parameters.retain(|name, _| is_statistic(name));
    parameters.extend(properties.clone());
}

/// As skep prints it.
pub fn location(text: &str) -> String {
    let text = text.strip_suffix('/').unwrap_or(text);
    text.strip_prefix("file:").map_or(text.to_owned(), |path| format!("file:///{}", path.trim_start_matches('/')))
}

/// A bare path is in this home. To Hive it would be one of its own.
fn shared_location(text: &str) -> Result<String> {
    match text.starts_with('/') {
        true => Err(Error::semantic(format!(
            "`{text}' is in the local warehouse, which the metastore's other users cannot reach"
        ))
        .with_hint("set fs.defaultFS, or give the whole address")),
        false => Ok(text.to_owned()),
    }
}

pub fn columns(fields: &[wire::Field]) -> Result<Vec<Column>> {
    let column = |wire::Field { name, ty, comment }: &wire::Field| {
        let ty =
            skep_syntax::parse_type(ty).map_err(|_| Error::not_implemented(format!("the type {ty}, of `{name}`,")))?;
        Ok(Column { name: name.to_lowercase(), ty, comment: comment.clone() })
    };
    fields.iter().map(column).collect()
}

fn fields(columns: &[Column]) -> Vec<wire::Field> {
    let field = |it: &Column| wire::Field { name: it.name.clone(), ty: it.ty.to_string(), comment: it.comment.clone() };
    columns.iter().map(field).collect()
}

fn storage(own: &wire::Descriptor) -> Result<Storage> {
    let lower = |names: &[String]| Vec::from_iter(names.iter().map(|name| name.to_lowercase()));
    let sorted_by = own.sort_columns.iter().map(|it| (it.column.to_lowercase(), it.ascends == 1)).collect();
    let buckets = Buckets { count: own.buckets.max(0) as u32, columns: lower(&own.bucket_columns), sorted_by };
    let skew = Skew {
        columns: lower(&own.skewed.columns),
        values: own.skewed.values.clone(),
        has_folders: own.has_skew_folders,
    };
    let mut serde_properties = own.serde.parameters.clone();
    serde_properties.retain(|name, value| (&**name, &**value) != ("serialization.format", "1"));
    Ok(Storage {
        location: location(own.location.as_deref().unwrap_or_default()),
        columns: columns(&own.columns)?,
        input_format: own.input_format.clone().unwrap_or_default(),
        output_format: own.output_format.clone().unwrap_or_default(),
        serde: own.serde.class.clone().unwrap_or_default(),
        serde_properties,
        buckets: Some(buckets).filter(|it| it.count > 0 && !it.columns.is_empty()),
        skew: Some(skew).filter(|skew| !skew.columns.is_empty()),
        ..Storage::default()
    })
}

/// A view has neither a place nor a format.
fn set_storage(own: &mut wire::Descriptor, parameters: &mut Properties, storage: &Storage) -> Result<()> {
    let (given, buckets) =
        (|text: &String| Some(text.clone()).filter(|text| !text.is_empty()), storage.buckets.as_ref());
    if storage.skew.as_ref().is_some_and(|skew| skew.has_folders) && !own.has_skew_folders {
        return Err(Error::not_implemented("STORED AS DIRECTORIES in a metastore"));
    }
    own.columns = fields(&storage.columns);
    own.location = given(&shared_location(&storage.location)?);
    (own.input_format, own.output_format) = (given(&storage.input_format), given(&storage.output_format));
    (own.serde.class, own.serde.parameters) = (given(&storage.serde), storage.serde_properties.clone());
    own.serde.parameters.entry("serialization.format".to_owned()).or_insert("1".to_owned());
    own.buckets = buckets.map_or(-1, |it| it.count as i32);
    own.bucket_columns = buckets.map(|it| it.columns.clone()).unwrap_or_default();
    let order = |(column, ascends): &(String, bool)| wire::Order { column: column.clone(), ascends: (*ascends).into() };
    own.sort_columns = buckets.into_iter().flat_map(|it| &it.sorted_by).map(order).collect();
    (own.skewed.columns, own.skewed.values) =
        storage.skew.clone().map(|it| (it.columns, it.values)).unwrap_or_default();
    // They are not marked as accurate, so Hive plans by them and never answers from them.
    if let Some(counted) = storage.counted {
        parameters.retain(|name, _| !is_statistic(name));
        let numbers = [("numRows", counted.rows), ("numFiles", counted.of.files), ("totalSize", counted.of.bytes)];
        parameters.extend(numbers.map(|(name, number)| (name.to_owned(), number.to_string())));
    }
    Ok(())
}

pub fn database(own: wire::Database) -> Database {
    let (location, properties) = (location(&own.location), properties(&own.parameters));
    Database { name: own.name, comment: own.description, location, owner: own.owner.unwrap_or_default(), properties }
}

pub fn set_database(own: &mut wire::Database, database: &Database) -> Result<()> {
    (own.name, own.description) = (database.name.clone(), database.comment.clone());
    (own.location, own.parameters) = (shared_location(&database.location)?, database.properties.clone());
    (own.owner, own.owner_type) = (Some(database.owner.clone()), own.owner_type.or(Some(wire::USER)));
    Ok(())
}

/// What another program keeps where the record does not say, so that reading its folder would give wrong rows.
fn foreign_format(own: &wire::Table) -> Option<String> {
    let parameter = |name| own.parameters.get(name).map(|value| value.to_lowercase());
    let is_as_described = |format: &String| {
        let is_listed =
            own.partition_keys.is_empty() || parameter("spark.sql.partitionProvider").is_some_and(|it| it == "catalog");
        let serde = own.storage.serde.class.as_deref().unwrap_or_default().to_lowercase();
        format == "hive" || (["orc", "parquet"].contains(&&**format) && serde.contains(format) && is_listed)
    };
    (own.parameters.get("storage_handler").map(|class| format!("a metastore's table that is stored by {class}")))
        .or(parameter("table_type").filter(|it| it == "iceberg").map(|_| "an Iceberg table".to_owned()))
        .or(parameter(SPARK_FORMAT)
            .filter(|it| !is_as_described(it))
            .map(|it| format!("a table in Spark's own {it} format")))
}

pub fn table(own: &wire::Table) -> Result<Table> {
    if let Some(format) = foreign_format(own) {
        return Err(Error::not_implemented(format));
    }
    let query = own.expanded_text.clone().or(own.written_text.clone()).unwrap_or_default();
    let definition = Definition { query, database: own.database.clone() };
    let kind = match &*own.kind {
        "VIRTUAL_VIEW" => TableKind::View(definition),
        "MATERIALIZED_VIEW" => TableKind::Materialized(definition),
        "MANAGED_TABLE" if !own.parameters.get(EXTERNAL).is_some_and(|it| it.eq_ignore_ascii_case("true")) => {
            TableKind::Managed
        }
        _ => TableKind::External,
    };
    let (storage, mut properties) = (storage(&own.storage)?, properties(&own.parameters));
    // Before Hive 3 there was only the older hash.
    if storage.buckets.is_some() {
        properties.entry("bucketing_version".to_owned()).or_insert("1".to_owned());
    }
    Ok(Table {
        name: TableName { database: own.database.clone(), table: own.name.clone() },
        kind,
        storage,
        partition_keys: columns(&own.partition_keys)?,
        properties,
        constraints: Vec::new(),
        owner: own.owner.clone(),
        created: own.created.into(),
        is_temporary: false,
    })
}

pub fn set_table(own: &mut wire::Table, table: &Table) -> Result<()> {
    let (before, old_name) = (own.storage.clone(), std::mem::replace(&mut own.name, table.name.table.clone()));
    (own.database, own.owner) = (table.name.database.clone(), table.owner.clone());
    own.partition_keys = fields(&table.partition_keys);
    let had_version = own.parameters.contains_key("bucketing_version");
    set_properties(&mut own.parameters, &table.properties);
    own.parameters.retain(|name, value| name != "bucketing_version" || value != "1" || had_version);
    set_storage(&mut own.storage, &mut own.parameters, &table.storage)?;
    own.kind = match &table.kind {
        TableKind::Managed => "MANAGED_TABLE",
        TableKind::External => {
            own.parameters.insert(EXTERNAL.to_owned(), "TRUE".to_owned());
            "EXTERNAL_TABLE"
        }
        TableKind::View(Definition { query, .. }) => {
            if own.expanded_text.as_ref() != Some(query) {
                (own.written_text, own.expanded_text) = (Some(query.clone()), Some(query.clone()));
            }
            "VIRTUAL_VIEW"
        }
        TableKind::Materialized(_) => return Err(Error::not_implemented("a materialized view in a metastore")),
    }
    .to_owned();
    // Spark reads such a table by its own copy of these.
    let differs = (&before.columns, before.location.as_deref().map(location))
        != (&own.storage.columns, own.storage.location.clone());
    match differs && !old_name.is_empty() && own.parameters.contains_key(SPARK_FORMAT) {
        true => Err(Error::not_implemented("changing the columns or the folder of a table that Spark defines")),
        false => Ok(()),
    }
}

/// What keeps skep from changing a table or its files.
pub fn obstacle(table: &Table) -> Option<Error> {
    let what = match () {
        () if table.is_transactional() => "a transactional table",
        () if matches!(table.kind, TableKind::Materialized(_)) => "a materialized view",
        () if table.is_in_hbase() => "a table in HBase",
        () if table.properties.contains_key("spark.sql.sources.schema.numBuckets") => "a table with Spark's buckets",
        () => return None,
    };
    Some(Error::not_implemented(format!("changing {}, {what} in a metastore,", table.name)))
}

/// `keys` are the names of the table's.
pub fn partition_name(own: &wire::Partition, keys: &[&str]) -> String {
    partition::name(keys.iter().map(|key| partition::unescape(key)).zip(&own.values))
}

pub fn partition(own: &wire::Partition, name: String) -> Result<Partition> {
    Ok(Partition { name, storage: storage(&own.storage)?, created: own.created.into() })
}

pub fn set_partition(own: &mut wire::Partition, table: &TableName, new: &Partition) -> Result<()> {
    (own.database, own.table) = (table.database.clone(), table.table.clone());
    own.values = partition::values(&new.name).map(Into::into).collect();
    own.parameters.remove(CHANGED);
    if own.storage.location.as_deref().is_some_and(|old| location(old) != new.storage.location) {
        own.parameters.retain(|name, _| !is_statistic(name));
    }
    set_storage(&mut own.storage, &mut own.parameters, &new.storage)
}

pub fn function(own: wire::Function) -> Result<Function> {
    let of = |kind| own.resources.iter().filter(|it| it.kind == kind).map(|it| it.uri.clone()).collect::<Vec<_>>();
    let (jars, files) = (of(wire::JAR), of(wire::FILE));
    match jars.len() + files.len() == own.resources.len() {
        true => Ok(Function { class: own.class, jars, files, ..Function::default() }),
        false => Err(Error::not_implemented(format!("the archive of the function `{}`", own.name))),
    }
}

pub fn new_function(database: &str, name: &str, owner: &str, new: Function) -> Result<wire::Function> {
    let all = new.jars.iter().map(|uri| (wire::JAR, uri)).chain(new.files.iter().map(|uri| (wire::FILE, uri)));
    let resources =
        all.map(|(kind, uri)| Ok(wire::Resource { kind, uri: shared_location(uri)? })).collect::<Result<_>>()?;
    let (database, name, owner) = (database.to_owned(), name.to_owned(), owner.to_owned());
    Ok(wire::Function {
        name,
        database,
        class: new.class,
        owner,
        owner_type: wire::USER,
        created: 0,
        kind: wire::JAVA,
        resources,
    })
}
