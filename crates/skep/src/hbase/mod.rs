//! `hbase shell`, `hbase thrift start` and the tools, and their options.

pub mod daemon;
mod shell;

use skep_core::settings::{HBASE_HOST, HBASE_HTTP, HBASE_PORT};
use skep_core::{Error, ErrorKind, Result, Settings, status_line};
use skep_hbase::gateway::Gateway;
use skep_hbase::{Column, Keys, Name, Scan};
use skep_session::{Console, Failure};
use skep_thrift::{Listen, Server, Stop};
use skep_warehouse::Warehouse;

use crate::{VERSION, history, misuse, say};

const USAGE: &str = "\
Usage:
  hbase shell [-n] [FILE]                   HBase's shell. With -n, the first failure ends it.
  hbase thrift start [-p PORT] [-b HOST]    The Thrift gateway, for happybase and other clients
  hbase org.apache.hadoop.hbase.mapreduce.ImportTsv -Dimporttsv.columns=HBASE_ROW_KEY,f:a TABLE PATH
  hbase completebulkload FOLDER TABLE       Load what ImportTsv has left in its -Dimporttsv.bulk.output
  hbase rowcounter TABLE [COLUMN...]        Count the rows that have any of the columns

Each takes -DNAME=VALUE for a setting.

Example:
  echo \"scan 'visits', {LIMIT => 3}\" | hbase shell -n";

const LISTENING: &str = "HBase's Thrift gateway is listening on";
const PACKAGE: &str = "org.apache.hadoop.hbase.";
/// The short names of the tools, which `hadoop jar` takes too, and their classes in several releases.
const TOOLS: [(&str, &[&str]); 3] = [
    ("importtsv", &["mapreduce.ImportTsv"]),
    ("completebulkload", &["mapreduce.LoadIncrementalHFiles", "tool.LoadIncrementalHFiles", "tool.BulkLoadHFilesTool"]),
    ("rowcounter", &["mapreduce.RowCounter"]),
];
/// Options of the gateway that choose among Java's servers, or what each client now shows by itself.
const IDLE_FLAGS: &str = "c compact f framed hsha nonblocking threadpool threadedselector";
const IDLE_OPTIONS: &str = "infoport w workers m minWorkers q queue k keepAliveSec t readTimeout s selectors";

/// The short name of one that is named in either way.
pub fn tool(name: &str) -> Option<&'static str> {
    let is_class = |classes: &[&str]| name.strip_prefix(PACKAGE).is_some_and(|class| classes.contains(&class));
    TOOLS.iter().find(|(short, classes)| *short == name || is_class(classes)).map(|(short, _)| *short)
}

pub fn run(args: &[String], console: &mut Console) -> Result<u8, Failure> {
    let (mut words, mut pairs, mut folder, mut args) =
        (Vec::new(), Vec::new(), std::env::var("HBASE_CONF_DIR").ok(), args.iter());
    while let Some(arg) = args.next() {
        match arg.strip_prefix("-D") {
            Some("") => pairs.extend(args.next().map(String::as_str)),
            Some(pair) => pairs.push(pair),
            None if arg == "--config" => folder = args.next().cloned(),
            None => words.push(tool(arg).filter(|_| words.is_empty()).unwrap_or(arg)),
        }
    }
    let open = || {
        let warehouse = Warehouse::open_default()?;
        let mut settings = warehouse.configured_settings()?;
        folder.iter().try_for_each(|folder| settings.read_site_files(folder.as_ref()))?;
        for (name, value) in pairs.iter().map(|pair| pair.split_once('=').unwrap_or((pair, "true"))) {
            settings.set(name, value)?;
        }
        warehouse.configure(&settings);
        Ok((warehouse, settings))
    };
    let line = [&["hbase"], &words[..]].concat();
    let outcome = match words[..] {
        _ if words.iter().any(|word| ["-h", "-help", "--help"].contains(word)) => return say(USAGE, console),
        ["shell", ref options @ ..] => {
            history::recorded(&line, console, |_, console| shell::run(options, open()?, console))
        }
        ["thrift", ref options @ ..] => open().and_then(|opened| serve(options, opened, console)),
        ["importtsv", table, paths] => {
            history::recorded(&line, console, |_, console| import(table, paths, open()?, console))
        }
        ["completebulkload", folder, table] => {
            history::recorded(&line, console, |_, console| load(folder, table, open()?, console))
        }
        ["rowcounter", table, ref columns @ ..] => {
            history::recorded(&line, console, |_, console| count(table, columns, open()?, console))
        }
        // Scripts hand these to `hadoop`, and there is no jar to name.
        ["classpath" | "mapredcp"] => return say("", console),
        ["version"] => return say(VERSION, console),
        [] | ["importtsv" | "completebulkload" | "rowcounter", ..] => return misuse(USAGE, console),
        [other, ..] => Err(Error::not_implemented(format!("`hbase {other}`"))),
    };
    // HBase's programs end with 1 whatever has gone wrong.
    outcome.or_else(|error| {
        if error.kind() == ErrorKind::OutputClosed {
            return Ok(0);
        }
        let _ = console.out.flush();
        (console.tell)(&format!("ERROR: {error}"));
        Ok(1)
    })
}

fn unknown_option(option: &str) -> Error {
    Error::parse(format!("there is no option `{option}`")).with_hint("`hbase --help` lists them")
}

fn import(table: &str, paths: &str, (warehouse, settings): (Warehouse, Settings), console: &mut Console) -> Result<u8> {
    let report = skep_hbase::import::run(&warehouse, &settings, table, paths, console.tell)?;
    (console.tell)(&format!("Map output records={}\nBad Lines={}", report.rows, report.bad_lines));
    Ok(0)
}

fn load(folder: &str, table: &str, (warehouse, settings): (Warehouse, Settings), console: &mut Console) -> Result<u8> {
    let rows = skep_hbase::bulk_load::complete(&warehouse, &settings, folder, table)?;
    (console.tell)(&format!("Loaded rows={rows}"));
    Ok(0)
}

fn count(
    table: &str,
    columns: &[&str],
    (warehouse, settings): (Warehouse, Settings),
    console: &mut Console,
) -> Result<u8> {
    if let Some(option) = columns.iter().chain([&table]).find(|word| word.starts_with("--")) {
        return Err(Error::not_implemented(format!("the option `{option}`")));
    }
    let (columns, mut rows) = (columns.iter().map(|column| Column::parse(column.as_bytes())).collect(), 0u64);
    let scan = Scan { columns, ..Scan::of(vec![Keys::default()]) };
    skep_hbase::connect(&warehouse, &settings)?.scan(&Name::parse(table)?, scan)?.for_each(&mut |_, _| {
        rows += 1;
        Ok(())
    })?;
    (console.tell)(&format!("\t\tROWS={rows}"));
    Ok(0)
}

fn serve(options: &[&str], (warehouse, mut settings): (Warehouse, Settings), console: &mut Console) -> Result<u8> {
    let (mut options, is_among) = (options.iter(), |all: &str, name| all.split(' ').any(|own| own == name));
    while let Some(option) = options.next() {
        let (name, value) = option.split_once('=').map_or((*option, None), |(name, value)| (name, Some(value)));
        let mut value =
            || value.or_else(|| options.next().copied()).ok_or_else(|| Error::parse(format!("`{name}` needs a value")));
        match name.trim_start_matches('-') {
            "start" => {}
            "stop" => return Err(Error::parse("a gateway ends at SIGTERM, or with `hbase-daemon.sh stop thrift`")),
            "p" | "port" => settings.set(HBASE_PORT.name, value()?)?,
            "b" | "bind" => settings.set(HBASE_HOST.name, value()?)?,
            name if is_among(IDLE_OPTIONS, name) => drop(value()?),
            name if is_among(IDLE_FLAGS, name) => {}
            _ => return Err(unknown_option(option)),
        }
    }
    let mut server = Server::new(&settings, warehouse.home())?;
    skep_hbase::gateway::check_security(&settings)?;
    let listen = if settings.flag(&HBASE_HTTP) { Listen::Http("/".to_owned()) } else { Listen::Binary };
    let (address, stop) =
        (server.listen(settings.text(&HBASE_HOST), settings.port(&HBASE_PORT), listen)?, Stop::on_signals()?);
    (console.tell)(&format!("{LISTENING} {address}"));
    server.run(&Gateway::new(warehouse), &stop, &status_line::say).map(|()| 0)
}
