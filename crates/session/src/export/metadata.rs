//! The `_metadata` file of an export: JSON in which each definition is a string, the metastore's record in Thrift's
//! JSON protocol. There a record maps each field's number to its type and value, as in `{"1": {"str": "visits"}}`.

use serde_json::{Map, Value, json};
use skep_core::table::{Buckets, Column, Partition, Properties, Skew, Storage, Table, TableKind, TableName};
use skep_core::{Error, Result, partition};

pub const FILE: &str = "_metadata";
const VERSION: &str = "0.2";
/// Like its statistics, they describe the table that was exported, and not the one that an import makes.
const OUTDATED: [&str; 2] = ["EXTERNAL", "transient_lastDdlTime"];

fn record<const N: usize>(fields: [(u8, Value); N]) -> Value {
    fields
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(number, value)| (number.to_string(), value))
        .collect()
}

fn items(kind: &str, items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    let items: Vec<_> = items.into_iter().map(Into::into).collect();
    [json!(kind), json!(items.len())].into_iter().chain(items).collect()
}

fn list(kind: &str, all: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    json!({"lst": items(kind, all)})
}

fn text(value: &str) -> Value {
    json!({"str": value})
}

fn number(value: i64) -> Value {
    json!({"i32": value})
}

fn map(all: &Properties) -> Value {
    json!({"map": ["str", "str", all.len(), all]})
}

fn columns(all: &[Column]) -> Value {
    let column = |it: &Column| {
        record([(1, text(&it.name)), (2, text(&it.ty.to_string())), (3, it.comment.as_deref().map(text).into())])
    };
    list("rec", all.iter().map(column))
}

fn storage(storage: &Storage) -> Value {
    let (buckets, skew) = (storage.buckets.as_ref(), storage.skew.as_ref());
    let order = |(name, ascends): &(String, bool)| record([(1, text(name)), (2, number((*ascends).into()))]);
    let mut serde_properties = storage.serde_properties.clone();
    serde_properties.entry("serialization.format".to_owned()).or_insert("1".to_owned());
    let skewed = record([
        (1, list("str", skew.into_iter().flat_map(|it| it.columns.clone()))),
        (2, list("lst", skew.into_iter().flat_map(|it| &it.values).map(|value| items("str", value.clone())))),
        (3, json!({"map": ["lst", "str", 0, {}]})),
    ]);
    json!({"rec": record([
        (1, columns(&storage.columns)),
        (2, text(&storage.location)),
        (3, text(&storage.input_format)),
        (4, text(&storage.output_format)),
        (5, json!({"tf": 0})),
        (6, number(buckets.map_or(-1, |it| it.count.into()))),
        (7, json!({"rec": record([(2, text(&storage.serde)), (3, map(&serde_properties))])})),
        (8, list("str", buckets.into_iter().flat_map(|it| it.columns.clone()))),
        (9, list("rec", buckets.into_iter().flat_map(|it| &it.sorted_by).map(order))),
        (10, map(&Properties::new())),
        (11, json!({"rec": skewed})),
        (12, json!({"tf": u8::from(skew.is_some_and(|it| it.has_folders))})),
    ])})
}

pub fn write(table: &Table, partitions: &[Partition]) -> String {
    let (database, name) = (text(&table.name.database), text(&table.name.table));
    let partition = |it: &Partition| {
        let (values, sd) = (list("str", partition::values(&it.name)), storage(&it.storage));
        let (created, parameters) = (number(it.created), map(&Properties::new()));
        record([
            (1, values),
            (2, database.clone()),
            (3, name.clone()),
            (4, created),
            (5, number(0)),
            (6, sd),
            (7, parameters),
        ])
    };
    let partitions: Vec<_> = partitions.iter().map(|it| partition(it).to_string()).collect();
    let table = record([
        (1, name),
        (2, database),
        (3, text(&table.owner)),
        (4, number(table.created)),
        (5, number(0)),
        (6, number(0)),
        (7, storage(&table.storage)),
        (8, columns(&table.partition_keys)),
        (9, map(&crate::show::all_properties(table))),
        (12, text(crate::show::table_type(table))),
    ]);
    json!({"version": VERSION, "table": table.to_string(), "partitions": partitions}).to_string()
}

/// A record that is being read. What it lacks is empty.
#[derive(Clone, Copy)]
struct Fields<'v>(&'v Value);

fn elements(list: &Value) -> &[Value] {
    list.as_array().and_then(|all| all.get(2..)).unwrap_or_default()
}

fn texts(list: &Value) -> Vec<String> {
    elements(list).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

impl<'v> Fields<'v> {
    fn get(self, number: u8, kind: &str) -> &'v Value {
        &self.0[number.to_string()][kind]
    }

    fn text(self, number: u8) -> Result<String> {
        let missing = || Error::execution(format!("a record lacks its field {number}"));
        self.get(number, "str").as_str().map(str::to_owned).ok_or_else(missing)
    }

    fn map(self, number: u8) -> Properties {
        let pairs = self.get(number, "map")[3].as_object().into_iter().flat_map(Map::iter);
        pairs.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect()
    }

    fn records(self, number: u8) -> impl Iterator<Item = Self> {
        elements(self.get(number, "lst")).iter().map(Fields)
    }

    fn columns(self, number: u8) -> Result<Vec<Column>> {
        let column = |it: Self| {
            let ty = skep_syntax::parse_type(&it.text(2)?).map_err(Error::unplaced)?;
            Ok(Column { name: it.text(1)?.to_lowercase(), ty, comment: it.text(3).ok() })
        };
        self.records(number).map(column).collect()
    }

    fn storage(self, number: u8) -> Result<Storage> {
        let own = Fields(self.get(number, "rec"));
        let (serde, skew) = (Fields(own.get(7, "rec")), Fields(own.get(11, "rec")));
        let sorted_by = own.records(9).map(|it| Ok((it.text(1)?, it.get(2, "i32") == 1))).collect::<Result<_>>()?;
        let count = own.get(6, "i32").as_u64().and_then(|count| u16::try_from(count).ok()).filter(|count| *count > 0);
        let skew = Skew {
            columns: texts(skew.get(1, "lst")),
            values: elements(skew.get(2, "lst")).iter().map(texts).collect(),
            has_folders: own.get(12, "tf") == 1,
        };
        Ok(Storage {
            columns: own.columns(1)?,
            input_format: own.text(3)?,
            output_format: own.text(4)?,
            serde: serde.text(2)?,
            serde_properties: serde.map(3),
            buckets: count.map(|count| Buckets { count: count.into(), columns: texts(own.get(8, "lst")), sorted_by }),
            skew: Some(skew).filter(|skew| !skew.columns.is_empty()),
            ..Storage::default()
        })
    }
}

/// The definitions, without locations.
pub fn read(bytes: &[u8]) -> Result<(Table, Vec<Partition>)> {
    let parse = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).map_err(Error::execution);
    let inner = |value: &Value| parse(value.as_str().ok_or_else(|| Error::execution("it holds no table"))?.as_bytes());
    let file = parse(bytes)?;
    if !file["version"].as_str().is_some_and(|version| version.starts_with("0.")) {
        return Err(Error::not_implemented(format!("version {} of the export format", file["version"])));
    }
    let record = inner(&file["table"])?;
    let (own, created) = (Fields(&record), crate::now().as_secs() as i64);
    let name = TableName { database: own.text(2)?, table: own.text(1)?.to_lowercase() };
    let mut table = crate::ddl::new_table(name, TableKind::Managed, own.storage(7)?, "");
    (table.partition_keys, table.properties) = (own.columns(8)?, own.map(9));
    table.properties.retain(|name, _| !OUTDATED.contains(&name.as_str()) && !skep_catalog::is_statistic(name));
    if table.storage.buckets.is_some() {
        // Hive 2 knows only the older hash.
        table.properties.entry("bucketing_version".to_owned()).or_insert("1".to_owned());
    }
    let partition = |value: &Value| {
        let record = inner(value)?;
        match texts(Fields(&record).get(1, "lst")) {
            values if values.len() != table.partition_keys.len() => {
                Err(Error::execution("a partition does not suit its table"))
            }
            values => {
                let name = partition::name(table.partition_keys.iter().map(|key| &key.name).zip(values));
                Ok(Partition { name, storage: Fields(&record).storage(6)?, created })
            }
        }
    };
    let partitions = file["partitions"].as_array().into_iter().flatten().map(partition).collect::<Result<_>>()?;
    Ok((table, partitions))
}
