//! The `hive` sink: each event is a row of a table.

use std::time::Duration;

use serde::de::IgnoredAny;
use skep_core::table::{Column, Table, TableName};
use skep_core::{Error, Result, Type, partition};
use skep_fs::{Location, Store};

use super::escapes::{Clock, Template};
use super::{Sink, Surroundings};
use crate::config::Section;
use crate::event::Events;
use crate::log;
use crate::store::{FileTarget, Form, Packing, Rolling, RowFormat, Shelf, TableTarget, Target};

/// Every commit makes a file for each bucket, so rows are gathered: until a pause, and at most for an interval.
const PAUSE: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_secs(10);
const MOST_BYTES: u64 = 128 << 20;
/// Of a folder.
const LONGEST_NAME: usize = 255;

struct Hive {
    rolling: Rolling,
    clock: Clock,
    /// Each partition key, and its value.
    keys: Vec<(Column, Template)>,
    target: TableTarget,
    /// Where the events go that cannot be rows.
    rejects: FileTarget,
}

/// Hive splits by a regular expression, so users write escapes. Those that stand for one character are understood.
pub fn delimiter(written: &str) -> Result<String> {
    let unquoted = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let (mut rest, mut text) = (unquoted.filter(|inside| !inside.is_empty()).unwrap_or(written), String::new());
    while let Some((before, escape)) = rest.split_once('\\').filter(|(_, escape)| !escape.is_empty()) {
        let code = |length, radix| {
            Some((u32::from_str_radix(escape.get(1..length)?, radix).ok().and_then(char::from_u32)?, length))
        };
        let meaning = match escape.as_bytes()[0] {
            b't' => Some(('\t', 1)),
            b'u' => code(5, 16),
            b'x' => code(3, 16),
            b'0' => (2..=4).rev().find_map(|length| code(length, 8)),
            byte => (byte.is_ascii() && !byte.is_ascii_alphanumeric()).then_some((byte.into(), 1)),
        };
        let (character, length) = meaning.ok_or_else(|| Error::not_implemented("a delimiter that is a pattern"))?;
        (text, rest) = (format!("{text}{before}{character}"), &escape[length..]);
    }
    Ok(text + rest)
}

fn row_format(section: &Section, table: &Table) -> Result<RowFormat> {
    let kinds =
        [("delimited", "sink.hive.HiveDelimitedTextSerializer", false), ("json", "sink.hive.HiveJsonSerializer", true)];
    if section.kind("serializer", None, &kinds, "")? {
        return Ok(RowFormat::Json);
    }
    section.moot("serializer.serdeSeparator");
    let delimiter = section.read("serializer.delimiter", Some(","), delimiter)?;
    section.read("serializer.fieldnames", None, |names| {
        let format = RowFormat::Delimited {
            delimiter,
            fields: names.split(',').map(|name| name.trim().to_lowercase()).collect(),
        };
        format.columns(table).map(|_| format)
    })
}

pub fn configure(section: &Section, surroundings: &Surroundings) -> Result<Box<dyn Sink>> {
    let database = section.required("hive.database")?.to_lowercase();
    let table = section.read("hive.table", None, |table| {
        let table = surroundings
            .warehouse
            .snapshot()?
            .catalog()?
            .existing_table(&TableName { database, table: table.to_lowercase() })?;
        if table.is_view() { Err(Error::semantic(format!("{} is a view", table.name))) } else { Ok(table) }
    })?;
    let values = section.read("hive.partition", Some(""), |values| {
        let values: Vec<_> =
            values.split_terminator(',').map(|value| Template::parse(value.trim())).collect::<Result<_>>()?;
        let expected = table.partition_keys.len();
        let miscount =
            || Error::semantic(format!("{} has {expected} partition key(s), and not {}", table.name, values.len()));
        if values.len() == expected { Ok(values) } else { Err(miscount()) }
    })?;
    if let Some(address) = section.text("hive.metastore") {
        log::info(format!("the metastore at {address} is not contacted; {} is in the local catalog", table.name));
    }
    section.tuning("hive.txnsPerBatchAsk heartBeatInterval batchSize callTimeout idleTimeout")?;
    let most_open = section.bounded("maxOpenConnections", 1..=u64::MAX)?.unwrap_or(500) as usize;
    let (sink, format) = (section.name().to_owned(), row_format(section, &table)?);
    let root = Location::resolve(&format!("flume-rejects/{}", table.name), Store::Warehouse, &surroundings.settings)?
        .to_string();
    Ok(Box::new(Hive {
        rolling: Rolling {
            sink,
            form: Form::LINES,
            interval: INTERVAL,
            idle: PAUSE,
            size: MOST_BYTES,
            count: 0,
            most_open,
        },
        clock: Clock::configure(section)?,
        keys: table.partition_keys.into_iter().zip(values).collect(),
        target: TableTarget {
            table: table.name,
            partition: Vec::new(),
            creates_partition: section.flag("autoCreatePartitions", true)?,
            format,
        },
        rejects: FileTarget {
            root,
            stem: "events.".to_owned(),
            number: 0,
            suffix: String::new(),
            packing: Packing::default(),
        },
    }))
}

/// Whether a partition key can have the value.
fn fits(value: &str, Column { name, ty, .. }: &Column) -> bool {
    match ty {
        _ if partition::name([(name, value)]).len() > LONGEST_NAME => false,
        _ if value == partition::DEFAULT_VALUE => true,
        Type::String => true,
        _ => skep_formats::scalar::parse(ty, [Some(value.as_bytes())].into_iter(), value.len())
            .is_ok_and(|parsed| parsed.is_valid(0)),
    }
}

impl Hive {
    fn partition(&self, events: &Events) -> Vec<(String, String)> {
        let mut time = None;
        let pair = |(key, template): &(Column, Template)| {
            let mut value = Vec::new();
            self.clock.expand(template, events, &mut time, &mut value);
            let value =
                if value.is_empty() { partition::DEFAULT_VALUE.into() } else { String::from_utf8_lossy(&value) };
            (key.name.clone(), value.into_owned())
        };
        self.keys.iter().map(pair).collect()
    }

    /// Appends the event as a line, if it can be a row.
    fn push_row(&self, body: &[u8], lines: &mut Vec<u8>) -> bool {
        let body = body.strip_suffix(b"\r").unwrap_or(body);
        let is_row = match self.target.format {
            RowFormat::Json => {
                let is_json = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
                body.trim_ascii_start().starts_with(b"{") && std::str::from_utf8(body).is_ok_and(is_json)
            }
            RowFormat::Delimited { .. } => memchr::memchr2(b'\r', b'\n', body).is_none(),
        };
        if is_row {
            // In JSON a line break can only be a space.
            lines.extend(body.iter().map(|byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { *byte }));
            lines.push(b'\n');
        }
        is_row
    }
}

impl Sink for Hive {
    fn take(&mut self, events: &Events, shelf: &mut Shelf) {
        let (partition, mut lines) = (self.partition(events), Vec::new());
        let has_partition = self.keys.iter().zip(&partition).all(|((key, _), (_, value))| fits(value, key));
        let rejected: Vec<_> =
            events.bodies().filter(|body| !has_partition || !self.push_row(body, &mut lines)).collect();
        shelf.append(
            &self.rolling,
            &partition::name(partition.iter().cloned()),
            &Events::lines(Default::default(), lines),
            || Target::Table(TableTarget { partition: partition.clone(), ..self.target.clone() }),
        );
        if !rejected.is_empty() {
            let cause = if has_partition { "are not rows" } else { "have a value that does not fit its partition key" };
            log::warn(format!("{}: some events {cause}, and go to `{}'", self.rolling.sink, self.rejects.root));
            shelf.append(&self.rolling, "rejects", &Events::one(Default::default(), &rejected.join(&b'\n')), || {
                Target::File(FileTarget { number: skep_core::now(), ..self.rejects.clone() })
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delimiter_s_escapes_are_read_or_refused() {
        let read = [r#"" ""#, "\"", "|", r"\|\|", r"\", r"\t", r#""\001""#, r"\u007C-", r"\x2c"].map(delimiter);
        assert_eq!(read.map(Result::unwrap), [" ", "\"", "|", "||", r"\", "\t", "\u{1}", "|-", ","]);
        assert!([r"\s+", r"\u7", r"\x中", r"\中"].into_iter().all(|written| delimiter(written).is_err()));
    }
}
