//! ImportTsv: lines of delimited text become rows, all in one commit.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::sync::Arc;

use skep_core::settings::STRICT;
use skep_core::strings::BYTE_ORDER_MARK;
use skep_core::{Error, IoContext, Result, Settings, strings};
use skep_formats::codec;
use skep_fs::{Entry, Location, Store};
use skep_warehouse::{Pin, Warehouse};

use crate::bulk::Bulk;
use crate::bulk_load;
use crate::cell::{self, Cell, Column, Printable};
use crate::definition::Name;

const COLUMNS: &str = "importtsv.columns";
const MAPPER: &str = "importtsv.mapper.class";
const LONGEST_LINE: u64 = 256 << 20;

#[derive(Default)]
pub struct Report {
    pub rows: u64,
    pub bad_lines: u64,
}

/// What the fields of a line are.
struct Layout {
    separator: u8,
    width: usize,
    key: usize,
    time: Option<usize>,
    /// With their positions, in the order of the cells.
    columns: Vec<(Column, usize)>,
    skips_empty: bool,
}

fn flag(settings: &Settings, name: &str, default: bool) -> Result<bool> {
    let invalid = |text| Error::semantic(format!("`{name}` takes true or false, not `{text}`"));
    settings.lookup(name).map_or(Ok(default), |text| text.trim().to_lowercase().parse().map_err(|_| invalid(text)))
}

impl Layout {
    fn new(settings: &Settings) -> Result<Self> {
        let missing =
            || Error::semantic("no columns are given").with_hint(format!("add -D{COLUMNS}=HBASE_ROW_KEY,f:a"));
        let names: Vec<_> = settings.lookup(COLUMNS).ok_or_else(missing)?.split(',').map(str::trim).collect();
        let [keys, times] = ["HBASE_ROW_KEY", "HBASE_TS_KEY"]
            .map(|name| Vec::from_iter((0..names.len()).filter(|at| names[*at] == name)));
        let others = (0..names.len()).filter(|at| !keys.contains(at) && !times.contains(at));
        if let Some(at) = others.clone().find(|at| names[*at].starts_with("HBASE_") && !names[*at].contains(':')) {
            return Err(Error::not_implemented(format!("the column {}", names[at])));
        }
        let mut columns: Vec<_> = others.map(|at| (Column::parse(names[at].as_bytes()), at)).collect();
        columns.sort();
        let ([key], [] | [_], [_, ..]) = (&keys[..], &times[..], &columns[..]) else {
            return Err(Error::semantic(format!(
                "`{COLUMNS}` needs one HBASE_ROW_KEY, at most one HBASE_TS_KEY, and a column"
            )));
        };
        let separator = match *strings::to_bytes(settings.lookup("importtsv.separator").unwrap_or("\t")) {
            [separator] => separator,
            ref other => {
                return Err(Error::semantic(format!(
                    "the separator must be one byte, not `{}`",
                    String::from_utf8_lossy(other)
                ))
                .with_hint("the default is a tab, and in bash $'\\001' is a control character"));
            }
        };
        let skips_empty = flag(settings, "importtsv.skip.empty.columns", false)?;
        Ok(Self { separator, width: names.len(), key: *key, time: times.first().copied(), columns, skips_empty })
    }

    /// The line's key and its cells, or what is wrong with it.
    fn row<'l>(
        &'l self,
        line: &'l [u8],
        time: i64,
        fields: &mut Vec<Range<usize>>,
    ) -> Result<(&'l [u8], Vec<Cell<'l>>)> {
        fields.clear();
        for end in memchr::memchr_iter(self.separator, line).take(self.width).chain([line.len()]) {
            fields.push(fields.last().map_or(0, |before| before.end + 1)..end);
        }
        if fields.len() == 1 {
            return Err(Error::execution(format!("it has no `{}`", Printable(&[self.separator]))));
        } else if fields.len() > self.width {
            return Err(Error::execution(format!("it has more than {} fields", self.width)));
        }
        let field = |at: usize| fields.get(at).map(|field| &line[field.clone()]);
        let own_time = |at| field(at).and_then(skep_values::number::parse_integer);
        let time =
            self.time.map_or(Some(time), own_time).ok_or_else(|| Error::execution("its time stamp is no number"))?;
        let cell = |(column, at): &'l (Column, usize)| {
            field(*at).filter(|value| !(self.skips_empty && value.is_empty())).map(|value| column.put(time, value))
        };
        let (key, cells) = (field(self.key).unwrap_or_default(), Vec::from_iter(self.columns.iter().filter_map(cell)));
        if cells.is_empty() {
            return Err(Error::execution("it has no values"));
        }
        cell::check(key, &cells).map(|()| (key, cells))
    }
}

struct Import<'i> {
    layout: Layout,
    bulk: Bulk,
    skips_bad_lines: bool,
    tells_all: bool,
    is_dry: bool,
    report: Report,
    tell: &'i mut dyn FnMut(&str),
}

impl Import<'_> {
    fn read(&mut self, mut lines: impl BufRead, file: &Location) -> Result<()> {
        let (mut line, mut fields) = (Vec::new(), Vec::new());
        for number in 1.. {
            line.clear();
            match std::io::Read::take(&mut lines, LONGEST_LINE).read_until(b'\n', &mut line).naming(file)? as u64 {
                0 => break,
                LONGEST_LINE => return Err(Error::execution(format!("`{file}' line {number} is longer than 256 MB"))),
                _ if number == 1 && [[0xFF, 0xFE], [0xFE, 0xFF]].iter().any(|mark| line.starts_with(mark)) => {
                    return Err(Error::execution(format!("`{file}' is UTF-16")).with_hint("save it as UTF-8"));
                }
                _ => {}
            }
            let text = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| number == 1).unwrap_or(&line);
            let text = text.strip_suffix(b"\n").unwrap_or(text);
            let text = text.strip_suffix(b"\r").unwrap_or(text);
            // Lines that end with a carriage return alone.
            for text in text.split(|byte| *byte == b'\r').filter(|text| !text.is_empty()) {
                match self.layout.row(text, self.bulk.time, &mut fields) {
                    Ok((key, cells)) => {
                        self.report.rows += 1;
                        if !self.is_dry {
                            self.bulk.push(key, &cells)?;
                        }
                    }
                    Err(error) if !self.skips_bad_lines => return Err(error.within(format!("`{file}' line {number}"))),
                    Err(error) => {
                        self.report.bad_lines += 1;
                        if self.tells_all || self.report.bad_lines == 1 {
                            (self.tell)(&format!("Notice: `{file}' line {number} is skipped: {error}"));
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// The files at `paths`, which has commas between patterns.
fn list(warehouse: &Warehouse, settings: &Settings, paths: &str) -> Result<(Vec<Entry>, Pin)> {
    let (snapshot, mut files, mut depth) = (warehouse.snapshot()?, Vec::new(), 0);
    let is_between = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    for path in paths.split(is_between) {
        let found = snapshot.fs().glob(&Location::resolve(path, Store::Warehouse, settings)?)?;
        if found.is_empty() {
            let missing = Error::execution(format!("`{path}': No such file or directory"));
            let is_local = std::fs::exists(path).unwrap_or(false);
            return Err(if is_local {
                missing.with_hint("a path on the machine's disk starts with file://")
            } else {
                missing
            });
        }
        for entry in found.iter().filter(|entry| found.len() == 1 || !entry.location.is_hidden()) {
            files.extend(snapshot.fs().data_files(&entry.location)?);
        }
    }
    Ok((files, snapshot.pin()))
}

/// The options are among the `settings`.
pub fn run(
    warehouse: &Warehouse,
    settings: &Settings,
    table: &str,
    paths: &str,
    tell: &mut dyn FnMut(&str),
) -> Result<Report> {
    // HBase's own two differ only in how they sort.
    if settings.lookup(MAPPER).is_some_and(|class| !class.starts_with("org.apache.hadoop.hbase.mapreduce.TsvImporter"))
    {
        return Err(Error::not_implemented(format!("`{MAPPER}`")));
    }
    let (name, layout, transaction) = (Name::parse(table)?, Layout::new(settings)?, Arc::new(warehouse.begin()));
    let families: Vec<_> = layout.columns.iter().map(|(column, _)| column.family.clone()).collect();
    let (is_dry, (files, pin)) = (flag(settings, "importtsv.dry.run", false)?, list(warehouse, settings, paths)?);
    let output = settings.lookup("importtsv.bulk.output");
    let output = output.map(|path| Location::resolve(path, Store::Warehouse, settings)).transpose()?;
    if let Some(folder) = output.as_ref().filter(|_| !is_dry) {
        warehouse.fs().entry(folder)?.map_or(Ok(()), |_| Err(bulk_load::already_exists(folder)))?;
        bulk_load::provide_table(warehouse, settings, &name, &families)?;
    }
    let mut bulk = Bulk::new(&transaction, settings, &name, families, is_dry && output.is_some())?;
    if output.is_some() {
        // The rows may go to any store, so none can give them their time.
        bulk.time = skep_core::now();
    }
    if let Some(text) = settings.lookup("importtsv.timestamp") {
        let time = text.trim().parse().ok().filter(|time| *time >= 0);
        bulk.time =
            time.ok_or_else(|| Error::semantic(format!("`importtsv.timestamp` takes a number, not `{text}`")))?;
    }
    let mut import = Import {
        layout,
        bulk,
        skips_bad_lines: flag(settings, "importtsv.skip.bad.lines", !settings.flag(&STRICT))?,
        tells_all: flag(settings, "importtsv.log.bad.lines", false)?,
        is_dry,
        report: Report::default(),
        tell,
    };
    for file in &files {
        let within = |error: Error| error.within(format!("`{}'", file.location));
        for member in codec::unpack(file.location.name(), pin.open(file)?, 0..file.size).map_err(within)? {
            import.read(BufReader::with_capacity(256 << 10, member.map_err(within)?.1), &file.location)?;
        }
    }
    if import.report.rows == 0 && import.report.bad_lines > 0 {
        return Err(Error::execution("no line could be imported").with_hint("check the separator and the columns"));
    }
    let parts = import.bulk.take_parts();
    match output {
        _ if is_dry => {}
        Some(folder) => bulk_load::leave(&transaction, import.bulk.save(&folder, parts)?, &folder)?,
        None => {
            let pending = import.bulk.finish(parts)?;
            transaction.commit(|commit| pending.install(commit))?;
            import.bulk.tidy();
        }
    }
    Ok(import.report)
}
