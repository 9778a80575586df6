//! PostgreSQL.

pub mod values;

use std::pin::pin;

use bytes::Bytes;
use futures::{SinkExt, TryStreamExt};
use skep_core::{Error, Result};
use skep_values::zone::Zone;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use values::{field, has_binary, spell_binary, spell_text};

use super::tls::{Mode, Tls};
use super::{Blame, Dialect, Event, Fault, Server, in_time, root_cause, take_leave};
use crate::address::Address;
use crate::field::{Field, Kind};
use crate::row::{Row, Take};
use crate::spell::Spelling;

const MESSAGE: usize = 128 << 10;
/// The classes of errors that values, constraints, limits, triggers and check options raise.
const OF_ROWS: [&str; 7] = ["21", "22", "23", "27", "44", "54", "P0"];

struct Postgres {
    client: Client,
    /// Dropped after the client, whose going is what ends the task.
    driver: Driver,
}

/// The task that does the client's I/O.
struct Driver {
    runtime: Runtime,
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Drop for Driver {
    fn drop(&mut self) {
        take_leave(&self.runtime, &mut self.task);
    }
}

fn fault(error: tokio_postgres::Error) -> Fault {
    let Some(error) = error.as_db_error() else {
        return Fault {
            error: root_cause(&error).within("the connection to the database failed"),
            blame: Blame::Other,
        };
    };
    let detail = error.detail().map(|detail| format!(": {}", detail.trim_end_matches('.'))).unwrap_or_default();
    let is_of_rows = OF_ROWS.iter().any(|class| error.code().code().starts_with(class));
    let blame = if is_of_rows { Blame::Rows } else { Blame::Other };
    Fault { error: Error::execution(format!("{}{detail}", error.message())), blame }
}

pub fn connect(runtime: Runtime, address: &Address, host: &str, port: u16, tls: &Tls) -> Result<Box<dyn Server>> {
    let mut config = Config::new();
    config.host(host).port(port).user(address.user.clone().unwrap_or_else(skep_fs::user_name));
    config.application_name(address.parameter("ApplicationName").unwrap_or("skep sqoop"));
    address.password.as_ref().map(|password| config.password(password));
    address.database.as_ref().map(|name| config.dbname(name));
    address.parameter("options").map(|options| config.options(options));
    config.ssl_mode(match tls.mode {
        Mode::Off => SslMode::Disable,
        Mode::IfOffered => SslMode::Prefer,
        _ => SslMode::Require,
    });
    let connector = MakeRustlsConnect::new(tls.client()?);
    let (client, connection) = in_time(&runtime, address, async {
        config.connect(connector).await.map_err(|error| match error.as_db_error() {
            Some(error) => Error::execution(error.message()),
            None => root_cause(&error),
        })
    })?;
    let driver = Driver { task: runtime.spawn(connection), runtime };
    // JDBC shows instants on this machine's clocks. Without a name for them, the offset that they have now must do.
    let zone = match Zone::local_name() {
        name if name.contains('/') || name == "UTC" => Dialect::Postgres.literal(name),
        _ => (Zone::Local.offset_at(skep_core::now() / 1000) as f64 / 3600.0).to_string(),
    };
    let mut server = Postgres { client, driver };
    server.execute(&format!(
        "SET DateStyle = ISO; SET extra_float_digits = 3; SET bytea_output = hex; SET TIME ZONE {zone}"
    ))?;
    if let Some(path) = address.parameter("currentSchema") {
        server.execute(&format!("SELECT set_config('search_path', {}, false)", Dialect::Postgres.literal(path)))?;
    }
    Ok(Box::new(server))
}

impl Server for Postgres {
    fn execute(&mut self, statements: &str) -> Result<u64, Fault> {
        let messages = self.driver.runtime.block_on(self.client.simple_query(statements)).map_err(fault)?;
        Ok(messages.iter().map(|it| if let SimpleQueryMessage::CommandComplete(count) = it { *count } else { 0 }).sum())
    }

    fn describe(&mut self, query: &str) -> Result<Vec<Field>> {
        Ok(self
            .driver
            .runtime
            .block_on(self.client.prepare(query))
            .map_err(fault)?
            .columns()
            .iter()
            .map(field)
            .collect())
    }

    fn select(&mut self, query: &str, spelling: &Spelling, take: Take) -> Result<()> {
        self.driver.runtime.block_on(async {
            // The binary form spares the server the printing, which is much of its work.
            let prepared =
                if spelling.needs_text() { None } else { Some(self.client.prepare(query).await.map_err(fault)?) };
            let columns = prepared.as_ref().map(|it| it.columns()).filter(|columns| columns.iter().all(has_binary));
            let kinds = columns.map(|columns| columns.iter().map(|column| field(column).kind).collect::<Vec<_>>());
            let kinds = kinds.filter(|kinds| spelling.has_kinds(kinds));
            let statement =
                format!("COPY ({query}\n) TO STDOUT (FORMAT {})", if kinds.is_some() { "binary" } else { "text" });
            let mut messages = pin!(self.client.copy_out(&statement).await.map_err(fault)?);
            let (mut row, mut text) = (Row::default(), Vec::new());
            // The protocol gives each row a message of its own.
            while let Some(message) = messages.try_next().await.map_err(fault)? {
                match &kinds {
                    Some(kinds) if !spell_binary(&message, kinds, spelling, &mut text, &mut row)? => continue,
                    Some(_) => {}
                    None => spell_text(message.strip_suffix(b"\n").unwrap_or(&message), spelling, &mut row)?,
                }
                take(&row)?;
            }
            Ok(())
        })
    }

    fn evaluate(&mut self, statements: &str, take: &mut dyn FnMut(Event) -> Result<()>) -> Result<()> {
        // Only a lone statement can be described. The rows of several come with no more than their names.
        let mut described = self.describe(statements).ok();
        self.driver.runtime.block_on(async {
            let mut messages = pin!(self.client.simple_query_raw(statements).await.map_err(fault)?);
            let (mut row, mut has_rows) = (Row::default(), false);
            while let Some(message) = messages.try_next().await.map_err(fault)? {
                match message {
                    SimpleQueryMessage::RowDescription(columns) => {
                        let named = || columns.iter().map(|column| Field::new(column.name(), Kind::Text)).collect();
                        take(Event::Columns(&described.take().unwrap_or_else(named)))?;
                        has_rows = true;
                    }
                    SimpleQueryMessage::Row(values) => {
                        row.clear();
                        (0..values.len()).for_each(|at| row.push_option(values.get(at).map(str::as_bytes)));
                        take(Event::Row(&row))?;
                    }
                    SimpleQueryMessage::CommandComplete(count) if !std::mem::take(&mut has_rows) => {
                        take(Event::Changed(count))?
                    }
                    _ => {}
                }
            }
            Ok(())
        })
    }

    fn load(&mut self, table: &str, fields: &[Field], lines: Bytes) -> Result<u64, Fault> {
        let statement = format!("COPY {table} ({}) FROM STDIN", Dialect::Postgres.names(fields));
        let loaded = self.driver.runtime.block_on(async {
            let mut sink = pin!(self.client.copy_in(&statement).await?);
            for at in (0..lines.len()).step_by(MESSAGE) {
                sink.feed(lines.slice(at..lines.len().min(at + MESSAGE))).await?;
            }
            sink.finish().await
        });
        loaded.map_err(fault)
    }
}
