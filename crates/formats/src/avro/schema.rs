//! Avro's schemas, from JSON and from a table's columns.

use std::collections::HashMap;

use serde_json::{Value, json};
use skep_core::table::Column;
use skep_core::{Error, Result, Type};

/// A named type may be used many times over, so a short text can stand for a huge schema.
const MOST_NODES: usize = 100_000;
const DEEPEST: usize = 100;

#[derive(Clone, Debug)]
pub enum Schema {
    Null,
    Boolean,
    /// An `int` or a `long`, which may be a date.
    Integer(Type),
    /// A `long` of units of this many nanoseconds, and whether it is an instant and not a clock's reading.
    Timestamp(i64, bool),
    Float,
    Double,
    /// A `string`, `bytes` or, with its size, `fixed`. It may be a decimal.
    Bytes(Type, Option<usize>),
    Enum(Vec<String>),
    Array(Box<Schema>),
    Map(Box<Schema>),
    Record(Vec<Field>),
    /// With the name of each branch.
    Union(Vec<Schema>, Vec<String>),
    /// Takes no bytes: the default of a field that a file lacks, as JSON.
    Default(Type, String),
}

#[derive(Clone, Debug)]
pub struct Field {
    /// In lower case.
    pub name: String,
    pub spelling: String,
    aliases: Vec<String>,
    doc: Option<String>,
    default: Option<String>,
    pub schema: Schema,
}

fn invalid(what: impl std::fmt::Display) -> Error {
    Error::semantic(format!("the Avro schema is malformed: {what}"))
}

#[derive(Default)]
struct Parser<'j> {
    /// The definition of each named type, and its namespace.
    named: HashMap<String, (&'j Value, String)>,
    /// The named types that are being read.
    open: Vec<String>,
    nodes: usize,
}

impl<'j> Parser<'j> {
    fn parse(&mut self, json: &'j Value, namespace: &str, depth: usize) -> Result<Schema> {
        self.nodes += 1;
        if self.nodes > MOST_NODES || depth > DEEPEST {
            return Err(Error::semantic(format!("the Avro schema has over {MOST_NODES} types or {DEEPEST} levels")));
        }
        let kind = match (json, &json["type"]) {
            (Value::Array(branches), _) if branches.len() < 128 => {
                let schemas = branches.iter().map(|it| self.parse(it, namespace, depth + 1)).collect::<Result<_>>()?;
                return Ok(Schema::Union(schemas, branches.iter().map(|it| self.name(it, namespace)).collect()));
            }
            (Value::String(kind), _) | (_, Value::String(kind)) => &**kind,
            (_, Value::Null) => return Err(invalid("a type is missing")),
            (_, inner) => return self.parse(inner, namespace, depth + 1),
        };
        // Old versions of Hive wrote these in quotes.
        let number = |key: &str| json[key].as_u64().or_else(|| json[key].as_str()?.parse().ok());
        let bytes = |size| match (json["logicalType"].as_str(), number("precision"), number("scale").unwrap_or(0)) {
            (Some("decimal"), Some(precision @ 1..=38), scale) if scale <= precision => {
                Ok(Schema::Bytes(Type::Decimal(precision as u8, scale as u8), size))
            }
            (Some("decimal"), ..) => Err(invalid("a decimal needs a precision of 1 to 38, and a scale up to that")),
            _ => Ok(Schema::Bytes(Type::Binary, size)),
        };
        let length = || number("maxLength").and_then(|it| it.try_into().ok()).ok_or_else(|| invalid("no `maxLength`"));
        Ok(match (kind, json["logicalType"].as_str().unwrap_or_default()) {
            ("null", _) => Schema::Null,
            ("boolean", _) => Schema::Boolean,
            ("int", "date") => Schema::Integer(Type::Date),
            ("int", _) => Schema::Integer(Type::Int),
            ("long", "timestamp-millis") => Schema::Timestamp(1_000_000, true),
            ("long", "timestamp-micros") => Schema::Timestamp(1_000, true),
            ("long", "local-timestamp-millis") => Schema::Timestamp(1_000_000, false),
            ("long", "local-timestamp-micros") => Schema::Timestamp(1_000, false),
            ("long", _) => Schema::Integer(Type::BigInt),
            ("float", _) => Schema::Float,
            ("double", _) => Schema::Double,
            ("string", "char") => Schema::Bytes(Type::Char(length()?), None),
            ("string", "varchar") => Schema::Bytes(Type::Varchar(length()?), None),
            ("string", _) => Schema::Bytes(Type::String, None),
            ("bytes", _) => bytes(None)?,
            ("array", _) => Schema::Array(self.parse(&json["items"], namespace, depth + 1)?.into()),
            ("map", _) => Schema::Map(self.parse(&json["values"], namespace, depth + 1)?.into()),
            ("record" | "error" | "enum" | "fixed", _) => {
                let name = json["name"].as_str().ok_or_else(|| invalid(format!("a {kind} has no name")))?;
                let name = qualified(name, json["namespace"].as_str().unwrap_or(namespace));
                let inner = name.rsplit_once('.').map_or("", |(namespace, _)| namespace).to_owned();
                self.named.insert(name.clone(), (json, namespace.to_owned()));
                self.open.push(name);
                let schema = match kind {
                    "enum" => Schema::Enum(texts(&json["symbols"])),
                    "fixed" => bytes(Some(number("size").ok_or_else(|| invalid("a fixed has no size"))? as usize))?,
                    _ => {
                        let fields = json["fields"].as_array().ok_or_else(|| invalid("a record has no fields"))?;
                        Schema::Record(fields.iter().map(|it| self.field(it, &inner, depth)).collect::<Result<_>>()?)
                    }
                };
                self.open.pop();
                schema
            }
            _ => {
                let name =
                    [qualified(kind, namespace), kind.to_owned()].into_iter().find(|it| self.named.contains_key(it));
                let name = name.ok_or_else(|| invalid(format!("there is no type `{kind}`")))?;
                if self.open.contains(&name) {
                    return Err(Error::not_implemented(format!("the Avro type `{name}`, which contains itself,")));
                }
                let (definition, namespace) = self.named[&name].clone();
                self.parse(definition, &namespace, depth + 1)?
            }
        })
    }

    /// The full name of a type that has been parsed, or else its kind.
    fn name(&self, json: &Value, namespace: &str) -> String {
        match (json, json["name"].as_str()) {
            (Value::String(kind), _) => {
                Some(qualified(kind, namespace)).filter(|it| self.named.contains_key(it)).unwrap_or(kind.clone())
            }
            (_, Some(name)) if ["record", "error", "enum", "fixed"].iter().any(|kind| json["type"] == *kind) => {
                qualified(name, json["namespace"].as_str().unwrap_or(namespace))
            }
            (Value::Object(_), _) => self.name(&json["type"], namespace),
            _ => "union".to_owned(),
        }
    }

    fn field(&mut self, json: &'j Value, namespace: &str, depth: usize) -> Result<Field> {
        let name = json["name"].as_str().ok_or_else(|| invalid("a field has no name"))?;
        Ok(Field {
            name: name.to_lowercase(),
            spelling: name.to_owned(),
            aliases: texts(&json["aliases"]).iter().map(|alias| alias.to_lowercase()).collect(),
            doc: json["doc"].as_str().map(str::to_owned),
            default: Some(&json["default"]).filter(|default| !default.is_null()).map(Value::to_string),
            schema: self.parse(&json["type"], namespace, depth + 1)?,
        })
    }
}

fn qualified(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

impl Schema {
    /// The schema of a file's or a table's rows.
    pub fn parse(json: &str) -> Result<Self> {
        let json = serde_json::from_str(json).map_err(invalid)?;
        let schema = Parser::default().parse(&json, "", 0)?;
        if matches!(schema, Self::Record(_)) { Ok(schema) } else { Err(invalid("a row must be a record")) }
    }

    pub fn fields(&self) -> &[Field] {
        if let Self::Record(fields) = self { fields } else { &[] }
    }

    pub fn columns(&self) -> Vec<Column> {
        let column =
            |field: &Field| Column { comment: field.doc.clone(), ..Column::new(&field.name, field.schema.ty()) };
        self.fields().iter().map(column).collect()
    }

    /// The schemas of the children of [`Self::ty`], if it is a struct or a union.
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Union(branches, _) => branches.iter().filter(|branch| !matches!(branch, Self::Null)).collect(),
            _ => self.fields().iter().map(|field| &field.schema).collect(),
        }
    }

    /// A union of `null` and one other type is that type.
    pub fn ty(&self) -> Type {
        match (self, &self.children()[..]) {
            (Self::Null, _) | (Self::Union(..), []) => Type::Void,
            (Self::Boolean, _) => Type::Boolean,
            (Self::Integer(ty) | Self::Bytes(ty, _) | Self::Default(ty, _), _) => ty.clone(),
            (Self::Timestamp(..), _) => Type::Timestamp,
            (Self::Float, _) => Type::Float,
            (Self::Double, _) => Type::Double,
            (Self::Enum(_), _) => Type::String,
            (Self::Array(items), _) => Type::array(items.ty()),
            (Self::Map(values), _) => Type::map(Type::String, values.ty()),
            (Self::Record(fields), _) => {
                Type::Struct(fields.iter().map(|it| (it.name.clone(), it.schema.ty())).collect())
            }
            (Self::Union(..), [only]) => only.ty(),
            (Self::Union(..), branches) => Type::Union(branches.iter().map(|branch| branch.ty()).collect()),
        }
    }

    /// Gives a file's schema the names and the defaults of the `table`'s, by Avro's rules of resolution.
    pub fn resolve(&mut self, table: &Self) {
        match (self, table) {
            (Self::Union(own, _), _) => own.iter_mut().for_each(|branch| branch.resolve(table)),
            (own, Self::Union(branches, _)) => {
                let is_alike = |branch: &&Self| std::mem::discriminant(*branch) == std::mem::discriminant(own);
                branches.iter().find(is_alike).into_iter().for_each(|branch| own.resolve(branch));
            }
            (Self::Array(own), Self::Array(table)) | (Self::Map(own), Self::Map(table)) => own.resolve(table),
            (Self::Record(own), Self::Record(fields)) => {
                for field in fields {
                    let mut names = std::iter::once(&field.name).chain(&field.aliases);
                    match names.find_map(|name| own.iter().position(|own| own.name == *name)) {
                        Some(at) => {
                            own[at].name.clone_from(&field.name);
                            own[at].schema.resolve(&field.schema);
                        }
                        None => {
                            let default = field.default.clone().unwrap_or_else(|| "null".to_owned());
                            own.push(Field { schema: Self::Default(field.schema.ty(), default), ..field.clone() });
                        }
                    }
                }
            }
            _ => {}
        }
    }
}

/// The schema that Hive gives a table which has none. Anything in it may be NULL.
pub fn describe(columns: &[Column]) -> Result<String> {
    let fields = columns.iter().map(|column| (&column.name, &column.ty, column.comment.as_deref()));
    record(&mut fields.collect::<Vec<_>>().into_iter(), &mut 0).map(|json| json.to_string())
}

fn record<'a>(
    fields: &mut dyn Iterator<Item = (&'a String, &'a Type, Option<&'a str>)>,
    records: &mut usize,
) -> Result<Value> {
    let name = format!("record_{}", std::mem::replace(records, *records + 1));
    let field = |(name, ty, doc): (&String, &Type, Option<&str>)| {
        if name.starts_with(|c: char| c.is_numeric()) || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err(Error::semantic(format!("Avro does not allow the name `{name}`")));
        }
        let mut field = json!({"name": name, "type": nullable(ty, records)?, "default": null});
        doc.into_iter().for_each(|doc| field["doc"] = doc.into());
        Ok(field)
    };
    Ok(json!({"type": "record", "name": name, "fields": fields.map(field).collect::<Result<Vec<_>>>()?}))
}

fn nullable(ty: &Type, records: &mut usize) -> Result<Value> {
    let branches = if let Type::Union(alternatives) = ty { &alternatives[..] } else { std::slice::from_ref(ty) };
    let branch = |ty: &Type| {
        Ok(match ty {
            Type::Boolean | Type::Float | Type::Double | Type::String => json!(ty.to_string()),
            Type::TinyInt | Type::SmallInt | Type::Int => json!("int"),
            Type::BigInt => json!("long"),
            Type::Binary => json!("bytes"),
            Type::Char(length) => json!({"type": "string", "logicalType": "char", "maxLength": length}),
            Type::Varchar(length) => json!({"type": "string", "logicalType": "varchar", "maxLength": length}),
            Type::Decimal(precision, scale) => {
                json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
            }
            Type::Date => json!({"type": "int", "logicalType": "date"}),
            Type::Timestamp => json!({"type": "long", "logicalType": "timestamp-millis"}),
            Type::Array(items) => json!({"type": "array", "items": nullable(items, records)?}),
            Type::Map(key, values) if **key == Type::String => {
                json!({"type": "map", "values": nullable(values, records)?})
            }
            Type::Struct(fields) => record(&mut fields.iter().map(|(name, ty)| (name, ty, None)), records)?,
            _ => return Err(Error::semantic(format!("Avro cannot hold the type {ty}"))),
        })
    };
    std::iter::once(Ok(json!("null"))).chain(branches.iter().map(branch)).collect()
}
