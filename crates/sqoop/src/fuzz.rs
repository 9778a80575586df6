//! What the fuzzer calls: every parser here, with no server and no file.

use skep_core::table::Column;
use skep_core::{Notices, Result};

use crate::address::Address;
use crate::batches::Batcher;
use crate::field::{self, Field, Kind};
use crate::fit::{self, Rounding};
use crate::options::{self, Options};
use crate::row::Row;
use crate::server::{spell_binary, spell_text};
use crate::spell::Spelling;
use crate::text::{Delimiters, Printer, Records};

#[rustfmt::skip]
const KINDS: [Kind; 17] = {
    use Kind::*;
    [Boolean, Flag, Bits, TinyInt, Int, BigInt, Float, Double, Decimal, Year, Date, Time, Timestamp, Instant, Binary, Char, Text]
};

/// `arguments` are an options file. `rows` are taken for a file to export, and for what a server sends.
pub fn parse(arguments: &str, rows: &[u8]) -> Result<()> {
    let (options, notices) = (Options::of_command(&options::arguments(arguments)?)?, Notices::default());
    let address = Address::parse(options.required("connect")?, [], &notices)?;
    let fields = ["a", "b"].map(|name| Field::new(name, Kind::Text));
    let _ = (options.schema(), field::chosen(&fields, &options), field::java_kinds(&fields, &options));
    let delimiters = Delimiters::of_input(&options, address.dialect, &notices)?;
    let (mut records, mut printer) = (Records::new(rows, &delimiters, &fields, 16), Printer::new(&delimiters, &fields));
    let mut row = Row::default();
    while records.next(&mut row)? {
        printer.print(&row, &mut Vec::new());
        for (value, kind) in row.values().flatten().flat_map(|value| KINDS.map(|kind| (value, kind))) {
            let field = Field { size: Some(9), scale: Some(2), ..Field::new("a", kind) };
            convert(value, &[field], &address, options.has("direct"))?;
        }
    }
    Ok(())
}

fn convert(value: &[u8], fields: &[Field; 1], address: &Address, is_direct: bool) -> Result<()> {
    let ([field], spelling, mut row) = (fields, Spelling::new(fields, address, is_direct)?, Row::default());
    let _ = fit::fit(field, value, Rounding::Refused, &mut Vec::new());
    let message = [&[0, 1], &(value.len() as u32).to_be_bytes()[..], value].concat();
    for message in [value, &message] {
        let _ = spell_binary(message, &[field.kind], &spelling, &mut Vec::new(), &mut row);
    }
    if spell_text(value, &spelling, &mut row).is_ok() {
        for ty in [field.hcatalog_type(), field.avro_type(true)] {
            let mut batcher = Batcher::new(fields, &[Column::new("a", ty)], Rounding::Allowed)?;
            let _ = batcher.push(&row).and_then(|_| batcher.finish());
        }
    }
    Ok(())
}
