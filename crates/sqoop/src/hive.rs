//! How the options name a Hive table and its partition.

use skep_core::table::{DEFAULT_DATABASE, TableName};
use skep_core::{Error, Result};
use skep_session::{Console, Session};
use skep_syntax::quote;

use crate::Run;

pub fn quote_table(name: &TableName) -> String {
    format!("{}.{}", quote::name(&name.database), quote::name(&name.table))
}

impl Run<'_> {
    pub fn session(&self, console: &mut Console) -> Session {
        Session::new(self.warehouse.clone(), self.settings.clone(), console)
    }

    /// `written` may start with the database.
    pub fn hive_table(&self, written: &str) -> TableName {
        let given = self.options.get("hcatalog-database").or(self.options.get("hive-database"));
        let (database, table) = written.split_once('.').unwrap_or((given.unwrap_or(DEFAULT_DATABASE), written));
        let plain = |name: &str| name.trim().trim_matches('`').to_lowercase();
        TableName { database: plain(database), table: plain(table) }
    }

    /// Keys and their values.
    pub fn partition(&self) -> Result<Vec<(String, String)>> {
        let options = &self.options;
        options.require(&[
            ["hive-partition-key", "hive-partition-value"],
            ["hive-partition-value", "hive-partition-key"],
        ])?;
        let [keys, values] =
            [["hcatalog-partition-keys", "hive-partition-key"], ["hcatalog-partition-values", "hive-partition-value"]]
                .map(|[several, one]| options.list(several).unwrap_or_else(|| options.get(one).into_iter().collect()));
        if keys.len() != values.len() {
            return Err(Error::semantic(
                "--hcatalog-partition-values needs a value for each of --hcatalog-partition-keys",
            ));
        }
        Ok(keys.iter().zip(values).map(|(key, value)| (key.trim().to_lowercase(), value.to_owned())).collect())
    }
}
