//! `SHOW CREATE`: a statement that makes the same table, view or database again.

use skep_core::Type;
use skep_core::constraint::{Constraint, Rule};
use skep_core::table::{Column, Database, Properties, Skew, Table, TableKind};
use skep_fs::Location;
use skep_syntax::quote::name as quoted;

/// As the inside of a string literal.
pub fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '\'' | ';' => format!("\\{c}"),
        '\t' => "\\t".to_owned(),
        '\n' => "\\n".to_owned(),
        _ if c.is_ascii_control() => format!("\\u{:04X}", c as u32),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// Like the type's own text, with quotes round the names of fields that need them.
fn type_text(ty: &Type) -> String {
    let inner = |ty: &Type| ty.children().into_iter().map(type_text).collect::<Vec<_>>().join(",");
    let is_word =
        |name: &str| name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match ty {
        Type::Array(_) => format!("array<{}>", inner(ty)),
        Type::Map(..) => format!("map<{}>", inner(ty)),
        Type::Union(_) => format!("uniontype<{}>", inner(ty)),
        Type::Struct(fields) => {
            let field = |(name, ty): &(String, Type)| {
                format!("{}:{}", if is_word(name) { name.clone() } else { quoted(name) }, type_text(ty))
            };
            format!("struct<{}>", fields.iter().map(field).collect::<Vec<_>>().join(","))
        }
        _ => ty.to_string(),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("\n  {})", items.collect::<Vec<_>>().join(", \n  "))
}

fn names<'n>(all: impl IntoIterator<Item = &'n String>) -> String {
    all.into_iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}

fn comment(text: Option<&String>) -> String {
    text.map(|text| format!(" COMMENT '{}'", escaped(text))).unwrap_or_default()
}

fn constraint(Constraint { name, columns, rule, is_enforced }: &Constraint) -> String {
    let rest = match rule {
        Rule::NotNull => String::new(),
        Rule::Default(text) | Rule::Check(text) => format!(" {text}"),
        Rule::PrimaryKey | Rule::Unique => format!(" ({})", names(columns)),
        Rule::ForeignKey(parent, keys) => {
            format!(" ({}) REFERENCES {} ({})", names(columns), quoted(&parent.to_string()), names(keys))
        }
    };
    format!("CONSTRAINT {} {}{rest} {}", quoted(name), rule.keyword(), if *is_enforced { "ENABLE" } else { "DISABLE" })
}

/// `NOT NULL` and `DEFAULT` follow their column, and the other constraints follow all the columns.
fn columns(all: &[Column], constraints: &[Constraint]) -> String {
    let (inline, apart): (Vec<_>, Vec<_>) =
        constraints.iter().partition(|it| matches!(it.rule, Rule::NotNull | Rule::Default(_)));
    let column = |Column { name, ty, comment: text }: &Column| {
        let own: String =
            inline.iter().filter(|it| it.columns[0] == *name).map(|it| format!(" {}", constraint(it))).collect();
        format!("{} {}{own}{}", quoted(name), type_text(ty), comment(text.as_ref()))
    };
    list(all.iter().map(column).chain(apart.into_iter().map(constraint)))
}

fn skew(Skew { columns, values, has_folders }: &Skew) -> String {
    let value = |parts: &Vec<String>| {
        format!("({})", parts.iter().map(|it| format!("'{}'", escaped(it))).collect::<Vec<_>>().join(","))
    };
    let folders = if *has_folders { "\n  STORED AS DIRECTORIES" } else { "" };
    format!(
        "SKEWED BY ({})\n  ON ({}){folders}",
        names(columns),
        values.iter().map(value).collect::<Vec<_>>().join(",")
    )
}

fn properties(all: &Properties) -> String {
    list(all.iter().map(|(name, value)| format!("'{}'='{}'", escaped(name), escaped(value))))
}

pub fn statement(table: &Table, shows_database: bool) -> String {
    let name = if shows_database { quoted(&table.name.to_string()) } else { quoted(&table.name.table) };
    let (storage, mut own) = (&table.storage, super::all_properties(table));
    let description = own.remove("comment");
    if let TableKind::View(definition) = &table.kind {
        let columns: Vec<_> = table.columns().map(|it| quoted(&it.name) + &comment(it.comment.as_ref())).collect();
        let keys = table
            .is_partitioned()
            .then(|| format!(" PARTITIONED ON ({})", names(table.partition_keys.iter().map(|it| &it.name))));
        let (description, keys) = (comment(description.as_ref()), keys.unwrap_or_default());
        return format!("CREATE VIEW {name} ({}){description}{keys} AS {}", columns.join(", "), definition.query);
    }
    let (external, temporary) =
        (own.remove("EXTERNAL").map_or("", |_| "EXTERNAL "), if table.is_temporary { "TEMPORARY " } else { "" });
    let mut clauses = vec![match table.kind {
        TableKind::Materialized(_) => format!("CREATE MATERIALIZED VIEW {name}"),
        _ => format!("CREATE {temporary}{external}TABLE {name}({}", columns(&storage.columns, &table.constraints)),
    }];
    clauses.extend(description.map(|text| format!("COMMENT '{}'", escaped(&text))));
    clauses.extend(table.is_partitioned().then(|| format!("PARTITIONED BY ( {}", columns(&table.partition_keys, &[]))));
    if let Some(buckets) = &storage.buckets {
        let key =
            |(name, ascends): &(String, bool)| format!("{} {}", quoted(name), if *ascends { "ASC" } else { "DESC" });
        clauses.push(format!("CLUSTERED BY ( {} ", list(buckets.columns.iter().map(|name| quoted(name)))));
        clauses.extend(
            (!buckets.sorted_by.is_empty())
                .then(|| format!("SORTED BY ( {} ", list(buckets.sorted_by.iter().map(key)))),
        );
        clauses.push(format!("INTO {} BUCKETS", buckets.count));
    }
    clauses.extend(storage.skew.as_ref().map(skew));
    clauses.push(format!("ROW FORMAT SERDE \n  '{}' ", escaped(&storage.serde)));
    let handler = own.remove("storage_handler").filter(|_| table.is_in_hbase());
    clauses.extend(handler.iter().map(|class| format!("STORED BY \n  '{}' ", escaped(class))));
    clauses.extend(
        (!storage.serde_properties.is_empty())
            .then(|| format!("WITH SERDEPROPERTIES ( {} ", properties(&storage.serde_properties))),
    );
    if handler.is_none() {
        clauses.push(format!(
            "STORED AS INPUTFORMAT \n  '{}' \nOUTPUTFORMAT \n  '{}'",
            escaped(&storage.input_format),
            escaped(&storage.output_format)
        ));
        clauses.push(format!("LOCATION\n  '{}'", escaped(&storage.location)));
    }
    clauses.push(format!("TBLPROPERTIES ({}", properties(&own)));
    if let TableKind::Materialized(definition) = &table.kind {
        clauses.push(format!("AS {}", definition.query));
    }
    clauses.join("\n")
}

pub fn database(database: &Database, folder: &Location) -> String {
    let mut clauses = vec![format!("CREATE DATABASE {}", quoted(&database.name))];
    clauses.extend(database.comment.iter().map(|text| format!("COMMENT\n  '{}'", escaped(text))));
    clauses.push(format!("LOCATION\n  '{}'", escaped(&folder.to_string())));
    clauses.extend(
        (!database.properties.is_empty()).then(|| format!("WITH DBPROPERTIES ({}", properties(&database.properties))),
    );
    clauses.join("\n")
}
