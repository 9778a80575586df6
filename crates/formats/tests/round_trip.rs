//! The one suite that every format passes: what is written is read back, however the file is split, and a damaged
//! file gives an error or rows but no panic.
#![cfg(test)]

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int8Array, StringViewArray};
use fastrand::Rng;
use skep_core::table::{self, Column, StoredAs};
use skep_core::{Result, Settings, Type};
use skep_formats::condition::{Condition, Key};
use skep_formats::{Format, Request, nested, print, scalar};
use skep_fs::{FileSystem, Input};

const SERDES: &str = "org.apache.hadoop.hive.serde2";

/// `options` are both properties and settings. `serde` and `codec` stand for those classes.
fn format(stored: &StoredAs, options: &[(&str, &str)]) -> Format {
    let mut storage = stored.storage();
    let mut settings = Settings::default();
    for &(name, value) in options {
        match name {
            "serde" => storage.serde = format!("{SERDES}.{value}"),
            "codec" => {
                settings.set("hive.exec.compress.output", "true").unwrap();
                settings.set("mapred.output.compression.codec", value).unwrap();
                settings.set("avro.output.codec", value).unwrap();
            }
            _ => drop(storage.serde_properties.insert(name.to_owned(), value.to_owned())),
        }
    }
    Format::of(&storage, &Default::default(), &settings, &FileSystem::new("/".into())).unwrap()
}

/// The formats in which a file that has been cut short always shows it.
fn sealed_formats() -> Vec<Format> {
    let orc = ["NONE", "SNAPPY", "ZLIB", "LZO", "LZ4", "ZSTD"]
        .map(|codec| format(&table::ORC, &[("orc.compress", codec), ("orc.stripe.size", "90000")]));
    let parquet = ["UNCOMPRESSED", "SNAPPY", "GZIP", "LZ4", "ZSTD", "BROTLI"]
        .map(|codec| format(&table::PARQUET, &[("parquet.compression", codec), ("parquet.block.size", "50000")]));
    let packed = ["Gzip", "BZip2", "Default", "ZStandard", "Snappy", "Lz4", "Lzo", "Lzop"]
        .map(|codec| format(&table::TEXTFILE, &[("codec", &format!("{codec}Codec"))]));
    [&orc[..], &parquet, &packed].concat()
}

/// Those in which it does unless the cut is between two blocks.
fn framed_formats() -> Vec<Format> {
    let avro = ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"]
        .map(|codec| format(&table::AVRO, &[("codec", codec)]));
    let others = [
        format(&table::SEQUENCEFILE, &[]),
        format(&table::SEQUENCEFILE, &[("codec", "SnappyCodec"), ("escape.delim", "\\")]),
        format(&table::SEQUENCEFILE, &[("serde", "lazybinary.LazyBinarySerDe")]),
        format(&table::RCFILE, &[]),
        format(&table::RCFILE, &[("serde", "columnar.ColumnarSerDe"), ("codec", "GzipCodec")]),
    ];
    [&avro[..], &others].concat()
}

fn text_formats() -> Vec<Format> {
    let dialects: [&[_]; 8] = [
        &[],
        &[("field.delim", ","), ("escape.delim", "\\")],
        &[("skip.header.line.count", "2")],
        &[("skip.header.line.count", "1"), ("skip.footer.line.count", "2")],
        &[("serialization.encoding", "GB18030")],
        &[("serde", "MultiDelimitSerDe"), ("field.delim", "|中|")],
        &[("serde", "OpenCSVSerde"), ("escapeChar", "\\")],
        &[("serde", "JsonSerDe")],
    ];
    dialects.map(|options| format(&table::TEXTFILE, options)).into()
}

/// What a format cannot hold, here as in Hive.
#[derive(Clone, Copy, Default)]
struct Limits {
    no_unions: bool,
    no_stray_bytes: bool,
    no_nulls: bool,
    /// Of `varchar`, `char` and `binary`.
    no_empty_values: bool,
    only_milliseconds: bool,
}

fn limits(format: &Format) -> Limits {
    let is = |word| format!("{format:?}").contains(word);
    Limits {
        no_unions: is("Parquet") || is("Avro"),
        no_stray_bytes: is("Json") || is("gb18030"),
        no_nulls: is("Csv"),
        no_empty_values: is("dialect: None"),
        only_milliseconds: is("Avro"),
    }
}

fn columns(format: &Format) -> Vec<Column> {
    use Type::*;
    let record = Struct(vec![("x".into(), Int), ("y".into(), Type::array(Double))]);
    let primitives = [
        Boolean,
        TinyInt,
        SmallInt,
        Int,
        BigInt,
        Float,
        Double,
        Decimal(38, 9),
        String,
        Varchar(7),
        Char(3),
        Binary,
        Date,
        Timestamp,
    ];
    let nested = [Type::array(Date), Type::map(String, record.clone()), record, Union(vec![Int, String])];
    let types = primitives.into_iter().chain(nested).filter(|ty| !(limits(format).no_unions && matches!(ty, Union(_))));
    let mut columns = types.enumerate().map(|(at, ty)| Column::new(format!("c{at}"), ty)).collect();
    format.settle(&mut columns).map(|()| columns).unwrap()
}

fn random_text(ty: &Type, limits: Limits, random: &mut Rng) -> Vec<u8> {
    let pieces: [&[u8]; 7] =
        [b"a", b"long enough, to leave the view", "中".as_bytes(), b"\\", b"\"", b"\xFF", "\u{10FFFF}".as_bytes()];
    let pieces = &pieces[..if limits.no_stray_bytes { 5 } else { 7 }];
    let fewest = usize::from(limits.no_empty_values && *ty != Type::String);
    match ty {
        Type::Boolean => random.bool().to_string().into(),
        Type::Date | Type::Timestamp => {
            let (year, nanos) =
                ([random.u32(1..10_000), 1969][random.usize(..2)], random.u32(..1_000_000_000) >> random.u32(..32));
            let nanos = if limits.only_milliseconds { nanos / 1_000_000 * 1_000_000 } else { nanos };
            format!("{year}-12-31 23:59:{}.{nanos:09}", random.u32(57..60)).into()
        }
        _ if ty.is_numeric() => format!("{}.{}", random.i64(..) >> random.u32(..64), random.u32(..)).into(),
        _ => (0..random.usize(fewest..5)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect(),
    }
}

fn random_column(ty: &Type, rows: usize, limits: Limits, random: &mut Rng) -> ArrayRef {
    let present: Vec<_> = (0..rows).map(|_| limits.no_nulls || random.u8(..8) > 0).collect();
    let (nulls, children) = (Some(present.iter().copied().collect()), ty.children());
    // None has one element, because text cannot tell `[null]` from NULL.
    let lengths: Vec<_> = present.iter().map(|present| [0, 2, 3][random.usize(..3)] * usize::from(*present)).collect();
    let total = lengths.iter().sum();
    match ty {
        Type::Array(element) => nested::list(lengths, random_column(element, total, limits, random), nulls),
        Type::Map(_, value) => {
            // Avro gives them in the order of their hashes.
            let keys = lengths.iter().flat_map(|length| &["a", "b", "c"][..*length]);
            let keys = Arc::new(StringViewArray::from_iter_values(keys));
            nested::list(
                lengths,
                nested::entries(ty, keys, random_column(value, total, limits, random)).unwrap(),
                nulls,
            )
        }
        Type::Struct(_) => {
            nested::record(ty, children.iter().map(|ty| random_column(ty, rows, limits, random)).collect(), nulls, rows)
        }
        Type::Union(_) => {
            let tags: ArrayRef = Arc::new(Int8Array::from_iter_values((0..rows).map(|_| random.i8(0..2))));
            nested::record(
                ty,
                std::iter::once(tags)
                    .chain(children.iter().map(|ty| random_column(ty, rows, limits, random)))
                    .collect(),
                nulls,
                rows,
            )
        }
        _ => {
            let texts: Vec<_> =
                present.iter().map(|present| present.then(|| random_text(ty, limits, random))).collect();
            scalar::parse(ty, texts.iter().map(Option::as_deref), 0)
        }
    }
    .unwrap()
}

fn types(columns: &[Column]) -> Vec<Type> {
    columns.iter().map(|column| column.ty.clone()).collect()
}

/// A file's name and bytes, and its rows as they print.
fn write(format: &Format, columns: &[Column], batches: &[usize], random: &mut Rng) -> (String, Vec<u8>, Vec<u8>) {
    let ((mut writer, extension), mut bytes, mut printed) = (format.writer(columns).unwrap(), Vec::new(), Vec::new());
    for rows in batches {
        let batch: Vec<_> = columns
            .iter()
            .map(|column| random_column(&column.ty, rows + 1, limits(format), random).slice(1, *rows))
            .collect();
        writer.write(&batch, &mut bytes).unwrap();
        if *rows == 1 {
            writer.flush(&mut bytes).unwrap();
        }
        printed.extend(print::rows(&batch, &types(columns)));
    }
    writer.finish(&mut bytes).unwrap();
    (format!("000000_0{extension}"), bytes, printed)
}

fn input(bytes: &[u8]) -> Input {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Input::new(file, bytes.len() as u64)
}

/// The rows as they print, read in ranges that end at `cuts` and at the end of the file.
fn read(format: &Format, columns: &[Column], name: &str, bytes: &[u8], cuts: &[u64]) -> Result<Vec<u8>> {
    read_where(format, columns, name, bytes, cuts, Condition::ALWAYS)
}

fn read_where(
    format: &Format,
    columns: &[Column],
    name: &str,
    bytes: &[u8],
    cuts: &[u64],
    condition: &Condition,
) -> Result<Vec<u8>> {
    let (input, wanted, mut printed) = (input(bytes), Vec::from_iter(0..columns.len()), Vec::new());
    for [start, end] in
        [&[0][..], if format.can_split(name) { cuts } else { &[] }, &[input.size()]].concat().array_windows()
    {
        let mut reader = format.reader(Request {
            range: *start..*end,
            condition,
            ..Request::whole(name, input.clone(), columns, &wanted)
        })?;
        while reader.advance()?.is_some() {
            let read = wanted.iter().map(|slot| reader.column(*slot).map(|(values, ty)| (values, ty.clone())));
            let (values, types): (Vec<_>, Vec<_>) = read.collect::<Result<_>>()?;
            values.iter().for_each(|column| column.to_data().validate_full().unwrap());
            // A file may hold a `char` as a string, which the scan converts.
            let declared = |(own, column): (Type, &Column)| {
                if own.is_text() && column.ty.is_text() { column.ty.clone() } else { own }
            };
            printed.extend(print::rows(&values, &types.into_iter().zip(columns).map(declared).collect::<Vec<_>>()));
        }
    }
    Ok(printed)
}

fn random_cuts(size: usize, random: &mut Rng) -> Vec<u64> {
    let cuts: std::collections::BTreeSet<_> = (0..random.usize(..6)).map(|_| random.u64(..=size as u64)).collect();
    cuts.into_iter().collect()
}

#[test]
fn every_type_survives_every_format() {
    let mut random = Rng::with_seed(12);
    for format in [sealed_formats(), framed_formats(), text_formats()].concat() {
        let (name, bytes, printed) = write(&format, &columns(&format), &[700, 0, 1, 900, 30], &mut random);
        let found = read(&format, &columns(&format), &name, &bytes, &random_cuts(bytes.len(), &mut random)).unwrap();
        let difference =
            printed.split(|byte| *byte == b'\n').zip(found.split(|byte| *byte == b'\n')).find(|(a, b)| a != b);
        assert_eq!(difference.map(|pair| <[_; 2]>::from(pair).map(String::from_utf8_lossy)), None, "{format:?}");
        assert_eq!(found.len(), printed.len(), "{format:?}");
    }
}

#[test]
fn large_files_survive_their_windows_blocks_and_dictionaries() {
    let (mut random, columns) = (Rng::with_seed(13), [Column::new("s", Type::String), Column::new("n", Type::BigInt)]);
    let (sealed, framed, text) = (sealed_formats(), framed_formats(), text_formats());
    for format in [&sealed[1], &sealed[7], &sealed[15], &framed[0], &framed[5], &framed[8], &text[0], &text[3]] {
        let (name, bytes, printed) = write(format, &columns, &[30_000; 5], &mut random);
        assert!(read(format, &columns, &name, &bytes, &[3, 70_000]).unwrap() == printed, "{format:?}");
    }
}

#[test]
fn every_line_is_read_once_whatever_ends_it_and_wherever_the_file_is_cut() {
    let (mut random, format, columns) =
        (Rng::with_seed(14), text_formats().remove(0), [Column::new("line", Type::String)]);
    for _ in 0..1500 {
        let text: String =
            (0..random.usize(1..12)).map(|_| ["a", "b", "\n", "\r", "\r\n"][random.usize(..5)]).collect();
        let expected: String =
            text.replace("\r\n", "\n").replace('\r', "\n").lines().map(|line| format!("{line}\n")).collect();
        let bytes = format!("{}{text}", ["", "\u{feff}"][random.usize(..2)]).into_bytes();
        let found = read(&format, &columns, "file", &bytes, &random_cuts(bytes.len(), &mut random)).unwrap();
        assert_eq!(String::from_utf8(found).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn damage_is_never_a_panic_and_a_cut_is_an_error() {
    let mut random = Rng::with_seed(15);
    for format in &[sealed_formats(), framed_formats()].concat() {
        let columns = columns(format);
        let (name, bytes, printed) = write(format, &columns, &[12], &mut random);
        for _ in 0..150 {
            let outcome = read(format, &columns, &name, &bytes[..random.usize(1..bytes.len())], &[]);
            assert!(
                outcome.ok().is_none_or(|rows| printed.starts_with(&rows) && framed_formats().contains(format)),
                "{format:?}"
            );
            let mut changed = bytes.clone();
            (0..random.usize(1..4)).for_each(|_| changed[random.usize(..bytes.len())] = random.u8(..));
            let _ = read(format, &columns, &name, &changed, &[]);
        }
    }
}

fn lines(printed: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(printed).lines().map(str::to_owned).collect()
}

#[test]
fn statistics_skip_rows_but_never_one_that_is_asked_for() {
    let mut random = Rng::with_seed(16);
    let indexed = |codec| {
        format(
            &table::ORC,
            &[("orc.compress", codec), ("orc.row.index.stride", "37"), ("orc.bloom.filter.columns", "*")],
        )
    };
    for format in [indexed("NONE"), indexed("SNAPPY"), format(&table::PARQUET, &[("parquet.block.size", "1")])] {
        let (columns, batches) = (columns(&format), [300, 1, 200, 77, 400, 300]);
        let (name, bytes, printed) = write(&format, &columns, &batches, &mut random);
        let (all, mut skipped) = (lines(&printed), 0);
        for _ in 0..25 {
            let (at, row) = (random.usize(2..5), &all[random.usize(..all.len())]);
            let value = |row: &str| row.split('\t').nth(at).unwrap().parse::<i128>().ok();
            let wanted = [value(row), all.iter().filter_map(|row| value(row)).max()][random.usize(..2)];
            let key = wanted.map(Key::Whole);
            let condition = if key.is_some() { Condition::Within(at, key.clone(), key) } else { Condition::IsNull(at) };
            let found = lines(&read_where(&format, &columns, &name, &bytes, &[], &condition).unwrap());
            let mut rest = all.iter();
            assert!(found.iter().all(|row| rest.any(|own| own == row)), "{format:?}");
            let matching = |rows: &[String]| rows.iter().filter(|row| value(row) == wanted).count();
            assert_eq!(matching(&found), matching(&all), "{format:?}");
            skipped += all.len() - found.len();
        }
        assert!(skipped > all.len(), "{format:?}");
    }
}

#[test]
fn the_indexes_and_bloom_filters_of_javas_writer_are_followed() {
    let (format, bytes) = (format(&table::ORC, &[]), include_bytes!("java/indexed.orc"));
    let columns = [("n", Type::Int), ("key", Type::BigInt), ("word", Type::String), ("odd", Type::Boolean)];
    let columns = columns.map(|(name, ty)| Column::new(name, ty));
    let read = |at, key: Key| {
        let condition = Condition::Within(at, Some(key.clone()), Some(key));
        lines(&read_where(&format, &columns, "", bytes, &[], &condition).unwrap())
    };
    let row = |n: i128| {
        let (key, odd) =
            (n % 50 * 3 + n / 1000 - 75, if n % 3 == 0 { "NULL" } else { ["false", "true"][n as usize % 2] });
        format!("{n}\t{key}\ta word, 第{key}\t{odd}")
    };
    for key in (-75..75).step_by(5) {
        let start = (key + 75) % 3 * 1000;
        let group: Vec<_> = (start..start + 1000).map(row).collect();
        assert_eq!(read(0, Key::Whole(start + 500)), group);
        assert_eq!(read(1, Key::Whole(key)), group);
        assert_eq!(read(2, Key::Bytes(format!("a word, 第{key}").into())), group);
    }
}

#[test]
fn merged_files_have_the_rows_of_their_parts() {
    let mut random = Rng::with_seed(17);
    for format in [sealed_formats(), framed_formats(), text_formats()].concat() {
        let columns = columns(&format);
        let parts = [&[20, 1, 9][..], &[], &[30]].map(|batches| write(&format, &columns, batches, &mut random));
        let (name, mut merged) = (&*parts[0].0, Vec::new());
        if format.merge_key((name, input(&parts[0].1))).unwrap().is_none() {
            continue;
        }
        let mut merger = format.merger((name, input(&parts[0].1)), &mut merged).unwrap();
        parts.iter().for_each(|(_, bytes, _)| merger.add((name, input(bytes))).unwrap());
        merger.finish().unwrap();
        let found = read(&format, &columns, name, &merged, &random_cuts(merged.len(), &mut random)).unwrap();
        assert!(found == parts.map(|(.., printed)| printed).concat(), "{format:?}");
    }
}

#[test]
fn dropped_rows_are_left_out_of_columns_whenever_those_are_decoded() {
    let mut random = Rng::with_seed(18);
    let one_of_each = [&table::ORC, &table::PARQUET, &table::AVRO, &table::RCFILE, &table::TEXTFILE, &table::JSONFILE];
    for format in one_of_each.map(|stored| format(stored, &[])) {
        let columns = columns(&format);
        let ((name, bytes, _), all) =
            (write(&format, &columns, &[9000], &mut random), Vec::from_iter(0..columns.len()));
        let open = || format.reader(Request::whole(&name, input(&bytes), &columns, &all)).unwrap();
        let (mut whole, mut thinned) = (open(), open());
        while let Some(rows) = whole.advance().unwrap() {
            assert_eq!(thinned.advance().unwrap(), Some(rows));
            let mut expected: Vec<_> = all.iter().map(|slot| whole.column(*slot).unwrap().0).collect();
            for _ in 0..3 {
                let keep: BooleanArray = (0..expected[0].len()).map(|_| Some(random.u8(..3) > 0)).collect();
                expected.iter_mut().for_each(|column| *column = arrow::compute::filter(column, &keep).unwrap());
                thinned.retain(&keep).unwrap();
                for slot in all.iter().filter(|_| random.u8(..3) == 0) {
                    assert!(*thinned.column(*slot).unwrap().0 == *expected[*slot], "{format:?}, column {slot}");
                }
            }
        }
    }
}
