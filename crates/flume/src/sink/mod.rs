//! Sinks. They choose a part for each event and say what is to become of it. None of them touches the disk.

mod escapes;
mod files;
mod hive;

pub use escapes::{Clock, Template, confine};
pub use hive::delimiter;
use skep_core::{Result, Settings};
use skep_warehouse::Warehouse;

use crate::config::Section;
use crate::event::Events;
use crate::log;
use crate::store::Shelf;

#[derive(Clone)]
pub struct Surroundings {
    pub warehouse: Warehouse,
    pub settings: Settings,
}

pub trait Sink: Send {
    fn take(&mut self, events: &Events, shelf: &mut Shelf);
}

type Configure = fn(&Section, &Surroundings) -> Result<Box<dyn Sink>>;

const KINDS: [(&str, &str, Configure); 5] = [
    ("hdfs", "sink.hdfs.HDFSEventSink", files::hdfs),
    ("hive", "sink.hive.HiveSink", hive::configure),
    ("file_roll", "sink.RollingFileSink", files::file_roll),
    ("logger", "sink.LoggerSink", |section, _| {
        Ok(Box::new(Logger { shown: section.number("maxBytesToLog", 16)? as usize }))
    }),
    ("null", "sink.NullSink", |section, _| section.tuning("batchSize logEveryNEvents").map(|()| Box::new(Null) as _)),
];

pub fn configure(section: &Section, surroundings: &Surroundings) -> Result<Box<dyn Sink>> {
    let others = "avro thrift irc hbase hbase2 asynchbase elasticsearch morphline_solr http";
    section.kind("type", None, &KINDS, others)?(section, surroundings)
}

struct Null;

impl Sink for Null {
    fn take(&mut self, _: &Events, _: &mut Shelf) {}
}

struct Logger {
    /// How many bytes of each body.
    shown: usize,
}

/// In hexadecimal and as text, sixteen bytes to a line. Only a dump of several lines has offsets.
fn dump(bytes: &[u8]) -> String {
    let line = |(number, row): (usize, &[u8])| {
        let hex: String = row.iter().map(|byte| format!("{byte:02X} ")).collect();
        let text: String =
            row.iter().map(|byte| if (b' '..=b'~').contains(byte) { *byte as char } else { '.' }).collect();
        let start = if bytes.len() > 16 { format!("\n{:08X}", number * 16) } else { String::new() };
        format!("{start} {hex:48}{text}")
    };
    bytes.chunks(16).enumerate().map(line).collect()
}

impl Sink for Logger {
    fn take(&mut self, events: &Events, _: &mut Shelf) {
        let headers = events.printed_headers().replace(char::is_control, ".");
        for body in events.bodies() {
            log::info(format!("Event: {{ headers:{headers} body:{} }}", dump(&body[..body.len().min(self.shown)])));
        }
    }
}
