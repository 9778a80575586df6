//! Where the two servers' SQL differs, and what their catalogs say.

use skep_core::{Error, Result};

use super::Server;
use crate::field::Field;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    MySql,
    Postgres,
}

/// A table or a view of the database.
pub struct Table {
    schema: Option<String>,
    pub name: String,
    pub quoted: String,
    pub fields: Vec<Field>,
}

impl Dialect {
    pub fn quote(self, name: &str) -> String {
        let mark = if self == Self::MySql { "`" } else { "\"" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    pub fn names<'f>(self, fields: impl IntoIterator<Item = &'f Field>) -> String {
        fields.into_iter().map(|field| self.quote(&field.name)).collect::<Vec<_>>().join(", ")
    }

    /// It means the same whether or not the session takes backslashes for escapes.
    pub fn literal(self, text: &str) -> String {
        match self {
            _ if !text.contains('\\') => format!("'{}'", text.replace('\'', "''")),
            Self::MySql => format!("_utf8mb4 X'{}'", skep_core::strings::hex(text.as_bytes())),
            Self::Postgres => format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''")),
        }
    }

    pub fn databases(self, server: &mut dyn Server) -> Result<Vec<String>> {
        server.column(match self {
            Self::MySql => "SELECT schema_name FROM information_schema.schemata",
            Self::Postgres => "SELECT datname FROM pg_database",
        })
    }

    /// As in Sqoop, MySQL's views count, and PostgreSQL's do not.
    pub fn tables(self, server: &mut dyn Server, schema: Option<&str>) -> Result<Vec<String>> {
        let schema = self.schema(schema);
        let mut names = server.column(&match self {
            Self::MySql => format!("SELECT table_name FROM information_schema.tables WHERE table_schema = {schema}"),
            Self::Postgres => format!("SELECT tablename FROM pg_tables WHERE schemaname = {schema}"),
        })?;
        names.sort();
        Ok(names)
    }

    fn schema(self, given: Option<&str>) -> String {
        let current = if self == Self::MySql { "database()" } else { "current_schema()" };
        given.map_or(current.to_owned(), |name| self.literal(name))
    }

    /// If no table has the whole `name`, a dot in it ends the schema's.
    pub fn table(self, server: &mut dyn Server, schema: Option<&str>, name: &str) -> Result<Table> {
        let mut describe = |schema: Option<&str>, name: &str| {
            let quoted = schema.into_iter().chain([name]).map(|it| self.quote(it)).collect::<Vec<_>>().join(".");
            let fields = server.describe(&format!("SELECT * FROM {quoted} WHERE 1 = 0"))?;
            Ok(Table { schema: schema.map(str::to_owned), name: name.to_owned(), quoted, fields })
        };
        let found = describe(schema, name).or_else(|error: Error| match name.split_once('.') {
            Some((own, name)) if schema.is_none() => describe(Some(own), name),
            _ => Err(error),
        });
        found.map_err(|error| {
            let others = self.tables(server, schema).unwrap_or_default().into_iter().filter(|other| other != name);
            error.suggest(name, others)
        })
    }

    /// For MySQL's `information_schema`.
    fn is_about(self, table: &Table) -> String {
        let (schema, name) = (self.schema(table.schema.as_deref()), self.literal(&table.name));
        format!("table_schema = {schema} AND table_name = {name}")
    }

    /// The first column of the primary key.
    pub fn key(self, server: &mut dyn Server, table: &Table) -> Result<Option<String>> {
        server.value(&match self {
            Self::MySql => format!(
                "SELECT column_name FROM information_schema.statistics \
                 WHERE {} AND index_name = 'PRIMARY' AND seq_in_index = 1",
                self.is_about(table)
            ),
            Self::Postgres => format!(
                "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] \
                 WHERE indrelid = {}::regclass AND indisprimary",
                self.literal(&table.quoted)
            ),
        })
    }

    /// The engine of a MySQL table, if it knows no transactions.
    pub fn plain_engine(self, server: &mut dyn Server, table: &Table) -> Result<Option<String>> {
        let query = format!(
            "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine) \
             WHERE {} AND transactions = 'NO'",
            self.is_about(table)
        );
        if self == Self::MySql { server.value(&query) } else { Ok(None) }
    }

    /// InnoDB's guess.
    pub fn innodb_rows(self, server: &mut dyn Server, table: &Table) -> Result<u64> {
        let about = self.is_about(table);
        let query = format!("SELECT table_rows FROM information_schema.tables WHERE {about} AND engine = 'InnoDB'");
        Ok(server.value(&query)?.and_then(|rows| rows.parse().ok()).unwrap_or(0))
    }

    /// Whether a MySQL table has a unique key on some of the `fields`. A view may have one without saying so.
    pub fn has_unique_key(self, server: &mut dyn Server, table: &Table, fields: &[Field]) -> Result<bool> {
        let about = self.is_about(table);
        let query = format!("SELECT column_name FROM information_schema.statistics WHERE {about} AND non_unique = 0");
        Ok(server.column(&query)?.iter().any(|name| fields.iter().any(|field| field.name == *name)))
    }

    /// Whether the rollback just before was whole. A view or a trigger can lead to a MySQL table that has none.
    pub fn undid_all(self, server: &mut dyn Server) -> Result<bool> {
        let is_partial = |warning: &Vec<Option<String>>| warning.contains(&Some("1196".to_owned()));
        Ok(self == Self::Postgres || !server.texts("SHOW WARNINGS")?.iter().any(is_partial))
    }

    /// Whether a bulk load does what an `INSERT` would. PostgreSQL's skips rules, and refuses views and row security.
    pub fn can_load(self, server: &mut dyn Server, table: &Table) -> Result<bool> {
        let name = self.literal(&table.quoted);
        let query = format!("SELECT 1 FROM pg_class WHERE oid = {name}::regclass AND (relhasrules OR relrowsecurity)");
        Ok(self == Self::MySql || server.value(&query)?.is_none())
    }
}
