//! The calls with which a browser lists schemas, tables, columns, keys, types and functions.

use skep_core::constraint::{Constraint, Rule};
use skep_core::table::{Column, Table, TableKind, TableName};
use skep_core::{Result, Type, lock};
use skep_functions::Body;

use super::jdbc::{self, Row, matcher, row};
use super::session::Client;
use crate::idl::{KeySearch, Search, Started, Status, TableSearch};
use crate::types;

type Outcome = Result<Started, Status>;

/// JDBC's name, and the metastore's, which some clients ask by.
fn kind_of(table: &Table) -> [&'static str; 2] {
    match table.kind {
        TableKind::Managed => ["TABLE", "MANAGED_TABLE"],
        TableKind::External => ["TABLE", "EXTERNAL_TABLE"],
        TableKind::View(_) => ["VIEW", "VIRTUAL_VIEW"],
        TableKind::Materialized(_) => ["MATERIALIZED_VIEW"; 2],
    }
}

/// Keys are asked for by name, not by pattern.
fn exactly(name: &Option<String>) -> impl Fn(&str) -> bool {
    move |own| name.as_deref().is_none_or(|name| name.is_empty() || name.to_lowercase() == own)
}

fn primary_key(table: &Table) -> Option<&Constraint> {
    table.constraints.iter().find(|constraint| constraint.rule == Rule::PrimaryKey)
}

fn describe(table: &Table, column: &Column, position: usize) -> Row {
    let named = types::of(&column.ty);
    let (size, digits) = match column.ty {
        Type::Decimal(precision, scale) => (Some(precision.into()), Some(scale.into())),
        Type::Char(length) | Type::Varchar(length) => (Some(length as i32), None),
        Type::String | Type::Binary => (Some(i32::MAX), None),
        Type::Float | Type::Double => (named.precision, named.precision),
        Type::Date => (Some(10), None),
        Type::Timestamp => (Some(29), Some(9)),
        Type::TimestampLocal(_) => (Some(31), None),
        Type::Boolean => (None, Some(0)),
        _ => (named.precision, named.precision.map(|_| 0)),
    };
    let mut rules = table.constraints.iter().filter(|it| it.columns.contains(&column.name)).map(|it| &it.rule);
    let is_nullable = !rules.clone().any(|rule| matches!(rule, Rule::NotNull | Rule::PrimaryKey));
    let default = rules.find_map(|rule| if let Rule::Default(text) = rule { Some(text) } else { None });
    row! {
        TABLE_SCHEM: table.name.database, TABLE_NAME: table.name.table, COLUMN_NAME: column.name, DATA_TYPE: named.jdbc,
        TYPE_NAME: if column.ty.is_primitive() { named.name.to_owned() } else { column.ty.to_string() },
        NULLABLE: u8::from(is_nullable), ORDINAL_POSITION: position, IS_NULLABLE: if is_nullable { "YES" } else { "NO" },
        IS_AUTO_INCREMENT: "NO";
        COLUMN_SIZE ? size, DECIMAL_DIGITS ? digits, NUM_PREC_RADIX ? named.precision.map(|_| 10),
        REMARKS ? column.comment.as_ref(), COLUMN_DEF ? default
    }
}

impl Client {
    fn find(&self, mut schema: impl FnMut(&str) -> bool, mut name: impl FnMut(&str) -> bool) -> Result<Vec<Table>> {
        let (snapshot, mut found) = (self.warehouse.snapshot()?, Vec::new());
        let catalog = snapshot.catalog()?;
        for database in catalog.database_names()?.into_iter().filter(|database| schema(database)) {
            for table in catalog.table_names(&database)?.into_iter().filter(|table| name(table)) {
                found.extend(catalog.table(&TableName { database: database.clone(), table })?);
            }
        }
        Ok(found)
    }

    pub fn type_info(&self) -> Outcome {
        const SEARCHABLE: i32 = 3;
        let rows = types::ALL.iter().map(|ty| {
            let is_nested = ["ARRAY", "MAP", "STRUCT", "UNIONTYPE"].contains(&ty.name);
            row! {
                TYPE_NAME: ty.name, DATA_TYPE: ty.jdbc, NULLABLE: 1, CASE_SENSITIVE: ty.id == types::STRING,
                SEARCHABLE: if is_nested { 0 } else { SEARCHABLE }, UNSIGNED_ATTRIBUTE: ty.precision.is_none(),
                FIXED_PREC_SCALE: false, AUTO_INCREMENT: false, MINIMUM_SCALE: 0, MAXIMUM_SCALE: 0;
                PRECISION ? ty.precision, NUM_PREC_RADIX ? ty.precision.map(|_| 10)
            }
        });
        self.result(jdbc::TYPES, rows)
    }

    /// Hive has none.
    pub fn catalogs(&self) -> Outcome {
        self.result(jdbc::CATALOGS, [])
    }

    pub fn schemas(&self, search: &Search) -> Outcome {
        let (names, mut is_meant) = (self.warehouse.snapshot()?.catalog()?.database_names()?, matcher(&search.schema)?);
        let rows = names.iter().filter(|name| is_meant(name)).map(|name| row! { TABLE_SCHEM: name, TABLE_CATALOG: "" });
        self.result(jdbc::SCHEMAS, rows)
    }

    pub fn table_types(&self) -> Outcome {
        self.result(jdbc::TABLE_TYPES, ["TABLE", "VIEW", "MATERIALIZED_VIEW"].map(|kind| row! { TABLE_TYPE: kind }))
    }

    pub fn tables(&self, search: &TableSearch) -> Outcome {
        let mut tables = self.find(matcher(&search.schema)?, matcher(&search.name)?)?;
        if let Some(kinds) = search.kinds.as_ref().filter(|kinds| !kinds.is_empty()) {
            tables.retain(|table| kinds.iter().any(|kind| kind_of(table).contains(&&*kind.to_uppercase())));
        }
        tables.sort_by_key(|table| kind_of(table)[0]);
        let rows = tables.iter().map(|table| {
            row! {
                TABLE_CAT: "", TABLE_SCHEM: table.name.database, TABLE_NAME: table.name.table, TABLE_TYPE: kind_of(table)[0];
                REMARKS ? table.properties.get("comment")
            }
        });
        self.result(jdbc::TABLES, rows)
    }

    pub fn columns(&self, search: &Search) -> Outcome {
        let (tables, mut is_meant) =
            (self.find(matcher(&search.schema)?, matcher(&search.name)?)?, matcher(&search.column)?);
        let all = tables.iter().flat_map(|table| table.columns().zip(1..).map(move |(column, at)| (table, column, at)));
        let rows =
            all.filter(|(_, column, _)| is_meant(&column.name)).map(|(table, column, at)| describe(table, column, at));
        self.result(jdbc::COLUMNS, rows)
    }

    pub fn functions(&self, search: &Search) -> Outcome {
        let (names, mut is_meant) = (lock(&self.session).function_names()?, matcher(&search.name)?);
        let rows = names.iter().filter(|name| is_meant(name)).map(|name| {
            let function = skep_functions::lookup(name).ok();
            let kind = function.map_or(0, |function| if matches!(function.body, Body::Table(_)) { 2 } else { 1 });
            row! { FUNCTION_NAME: name, REMARKS: function.map_or("", |it| it.help), FUNCTION_TYPE: kind, SPECIFIC_NAME: name }
        });
        self.result(jdbc::FUNCTIONS, rows)
    }

    pub fn primary_keys(&self, search: &Search) -> Outcome {
        let mut rows = Vec::new();
        for table in self.find(exactly(&search.schema), exactly(&search.name))? {
            let Some(key) = primary_key(&table) else { continue };
            let TableName { database, table } = &table.name;
            rows.extend(key.columns.iter().zip(1..).map(|(column, at)| {
                row! { TABLE_SCHEM: database, TABLE_NAME: table, COLUMN_NAME: column, KEY_SEQ: at, PK_NAME: key.name }
            }));
        }
        self.result(jdbc::PRIMARY_KEYS, rows)
    }

    pub fn foreign_keys(&self, search: &KeySearch) -> Outcome {
        const NO_ACTION: i32 = 3;
        const NOT_DEFERRABLE: i32 = 7;
        let (parents, mut rows) = (self.find(exactly(&search.parent_schema), exactly(&search.parent))?, Vec::new());
        for child in self.find(exactly(&search.child_schema), exactly(&search.child))? {
            for key in &child.constraints {
                let Rule::ForeignKey(name, columns) = &key.rule else { continue };
                let Some(parent) = parents.iter().find(|parent| parent.name == *name) else { continue };
                rows.extend(columns.iter().zip(&key.columns).zip(1..).map(|((theirs, own), at)| {
                    row! {
                        PKTABLE_SCHEM: name.database, PKTABLE_NAME: name.table, PKCOLUMN_NAME: theirs,
                        FKTABLE_SCHEM: child.name.database, FKTABLE_NAME: child.name.table, FKCOLUMN_NAME: own, KEY_SEQ: at,
                        UPDATE_RULE: NO_ACTION, DELETE_RULE: NO_ACTION, FK_NAME: key.name, DEFERRABILITY: NOT_DEFERRABLE;
                        PK_NAME ? primary_key(parent).map(|key| &key.name)
                    }
                }));
            }
        }
        self.result(jdbc::FOREIGN_KEYS, rows)
    }
}
