//! Tables' files. An input's first byte picks a format, and the rest is a file with a column of every type.

use std::io::{Read, Write};
use std::sync::LazyLock;

use skep_core::table::{self, Column, StoredAs};
use skep_core::{Result, Settings};
use skep_formats::condition::{Condition, Key};
use skep_formats::{Format, Request, print};
use skep_fs::{FileSystem, Input};

/// With a SerDe, a codec or neither. Finds name these by place, so a new one goes last.
const FORMATS: [(&StoredAs, &str, &str); 16] = [
    (&table::TEXTFILE, "", ""),
    (&table::TEXTFILE, "", "SnappyCodec"),
    (&table::TEXTFILE, "", "Lz4Codec"),
    (&table::TEXTFILE, "", "LzopCodec"),
    (&table::TEXTFILE, "JsonSerDe", ""),
    (&table::TEXTFILE, "OpenCSVSerde", ""),
    (&table::TEXTFILE, "MultiDelimitSerDe", ""),
    (&table::SEQUENCEFILE, "lazybinary.LazyBinarySerDe", ""),
    (&table::SEQUENCEFILE, "", "SnappyCodec"),
    (&table::RCFILE, "", ""),
    (&table::RCFILE, "columnar.ColumnarSerDe", ""),
    (&table::ORC, "", "NONE"),
    (&table::ORC, "", "SNAPPY"),
    (&table::PARQUET, "", "UNCOMPRESSED"),
    (&table::AVRO, "", "null"),
    (&table::AVRO, "", "snappy"),
];

const TYPES: &str = "boolean tinyint int bigint float double decimal(38,9) string char(3) binary date timestamp \
                     array<date> map<string,struct<x:int,y:array<double>>>";
const ROWS: &str = "true|1|2|3|0.5|1e9|12.345|a string too long for its view|中|YQ==|2024-02-29|2024-02-29 01:02:03.004|\
                    1969-12-31\x021970-01-01|k\x031\x042.5\x053\nfalse|\\N|-70000|3|\\N|0|-1|b\n";

pub struct Kind {
    format: Format,
    pub columns: Vec<Column>,
    name: String,
}

static KINDS: LazyLock<[Kind; FORMATS.len()]> = LazyLock::new(|| FORMATS.map(|row| Kind::new(row, &[]).unwrap()));

fn input_of(bytes: &[u8]) -> Input {
    let mut file = std::fs::File::from(rustix::fs::memfd_create("file", rustix::fs::MemfdFlags::CLOEXEC).unwrap());
    file.write_all(bytes).unwrap();
    Input::new(file, bytes.len() as u64)
}

impl Kind {
    pub fn new((stored, serde, codec): (&StoredAs, &str, &str), more: &[(&str, &str)]) -> Result<Self> {
        let (mut storage, mut settings) = (stored.storage(), Settings::default());
        if !serde.is_empty() {
            storage.serde = format!("org.apache.hadoop.hive.serde2.{serde}");
        }
        settings.set("hive.exec.compress.output", &(!codec.is_empty()).to_string())?;
        settings.set("mapred.output.compression.codec", codec)?;
        settings.set("avro.output.codec", codec)?;
        let properties = [("field.delim", "|"), ("orc.compress", codec), ("parquet.compression", codec)];
        let properties =
            properties.iter().chain(more).map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let format = Format::of(&storage, &properties, &settings, &FileSystem::new("/".into()))?;
        let column = |(at, ty)| Ok(Column::new(format!("c{at}"), skep_syntax::parse_type(ty)?));
        let mut columns = TYPES.split(' ').enumerate().map(column).collect::<Result<_>>()?;
        format.settle(&mut columns)?;
        Ok(Self { name: format!("file{}", format.writer(&columns)?.1), format, columns })
    }

    fn open(&self, bytes: &[u8], start: u64, condition: &Condition) -> Result<Box<dyn skep_formats::Reader>> {
        let (size, all) = (bytes.len() as u64, Vec::from_iter(0..self.columns.len()));
        let whole = Request::whole(&self.name, input_of(bytes), &self.columns, &all);
        let start = if self.format.can_split(&self.name) { start.min(size) } else { 0 };
        self.format.reader(Request { range: start..size, condition, ..whole })
    }

    /// With `drops_rows`, it acts as a filter on the first column does.
    pub fn read(&self, bytes: &[u8], start: u64, condition: &Condition, drops_rows: bool) -> Result<()> {
        let mut reader = self.open(bytes, start, condition)?;
        // A few bytes can rightly stand for billions of equal rows.
        for _ in 0..3 {
            let Some(mut rows) = reader.advance()? else { break };
            for slot in 0..self.columns.len() {
                let (values, ty) = reader.column(slot)?;
                assert_eq!((values.len(), values.data_type()), (rows, &ty.arrow()));
                values.to_data().validate_full().unwrap();
                print::rows(&[values], std::slice::from_ref(ty));
                if drops_rows && slot == 0 {
                    reader.retain(&(0..rows).map(|row| Some(row % 3 == 1)).collect())?;
                    rows = (rows + 1) / 3;
                }
            }
        }
        reader.take_flaws();
        Ok(())
    }

    pub fn sample(&self, repeats: usize) -> Result<Vec<u8>> {
        let text = Kind { columns: self.columns.clone(), ..Kind::new(FORMATS[0], &[])? };
        let mut reader = text.open(ROWS.repeat(repeats).as_bytes(), 0, Condition::ALWAYS)?;
        let ((mut writer, _), mut bytes) = (self.format.writer(&self.columns)?, Vec::new());
        while reader.advance()?.is_some() {
            let values = (0..self.columns.len()).map(|slot| Ok(reader.column(slot)?.0));
            writer.write(&values.collect::<Result<Vec<_>>>()?, &mut bytes)?;
        }
        writer.finish(&mut bytes).map(|()| bytes)
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    KINDS.iter().zip(0..).map(|(kind, number)| [vec![number], kind.sample(4).unwrap()].concat()).collect()
}

pub fn read(input: &[u8]) {
    let Some((kind, bytes)) = input.split_first().and_then(|(at, bytes)| Some((KINDS.get(usize::from(*at))?, bytes)))
    else {
        return;
    };
    let _ = kind.read(bytes, 0, Condition::ALWAYS, false);
    let _ = kind.read(bytes, 3, &Condition::Within(2, Some(Key::Whole(2)), None), true);
    if let Ok(text) = skep_formats::as_text(&kind.name, input_of(bytes)) {
        let _ = std::io::copy(&mut text.take(1 << 20), &mut std::io::sink());
    }
}
