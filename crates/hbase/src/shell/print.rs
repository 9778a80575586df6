//! The shell's lines, and how it shows values.

use std::fmt::Display;
use std::io::Write;

use skep_core::{Error, Result};

use super::value::Value;
use crate::cell::Printable;

pub struct Printer<'p> {
    pub out: &'p mut dyn Write,
    /// The terminal's. Without one, columns are not padded.
    pub width: usize,
}

impl Printer<'_> {
    pub fn line(&mut self, line: impl Display) -> Result<()> {
        writeln!(self.out, "{line}").map_err(Error::output)
    }

    pub fn header(&mut self, left: &str, right: &str) -> Result<()> {
        self.line(format_args!("{left:<0$}  {right}", self.width / 4))
    }

    pub fn pair(&mut self, left: &str, right: &str) -> Result<()> {
        if self.width < 8 {
            return self.line(format_args!(" {left} {right}"));
        }
        let (narrow, wide) = (self.width / 4, self.width - self.width / 4 - 2);
        let wrap =
            |text: &str, width| Vec::from_iter(Vec::from_iter(text.chars()).chunks(width).map(String::from_iter));
        let (left, right) = (wrap(left, narrow), wrap(right, wide));
        (0..left.len().max(right.len())).try_for_each(|at| {
            let [left, right] = [&left, &right].map(|lines| lines.get(at).map_or("", String::as_str));
            self.line(format_args!(" {left:<narrow$} {right}"))
        })
    }

    pub fn footer(&mut self, rows: usize) -> Result<()> {
        self.line(format_args!("{rows} row(s)"))
    }

    /// Gives the names as a list.
    pub fn names(&mut self, title: &str, names: &[String]) -> Result<Value> {
        self.line(title)?;
        names.iter().try_for_each(|name| self.line(name))?;
        self.footer(names.len()).map(|()| Value::List(names.iter().map(Value::text).collect()))
    }
}

/// Gives nothing for too few bytes.
pub type Formatter = fn(&[u8]) -> Option<String>;

pub const PLAIN: Formatter = |bytes| Some(Printable(bytes).to_string());

/// A method of HBase's class `Bytes`, such as `toInt` or `c(org.apache.hadoop.hbase.util.Bytes).toInt`.
pub fn formatter(name: &[u8]) -> Option<Formatter> {
    Some(match name.strip_prefix(b"c(org.apache.hadoop.hbase.util.Bytes).").unwrap_or(name) {
        b"toStringBinary" => PLAIN,
        b"toString" => |bytes| Some(String::from_utf8_lossy(bytes).into_owned()),
        b"toHex" => |bytes| Some(skep_core::strings::hex(bytes)),
        b"toBoolean" => |bytes| Some((*bytes.first()? != 0).to_string()),
        b"toShort" => |bytes| Some(i16::from_be_bytes(*bytes.first_chunk()?).to_string()),
        b"toInt" => |bytes| Some(i32::from_be_bytes(*bytes.first_chunk()?).to_string()),
        b"toLong" => |bytes| Some(i64::from_be_bytes(*bytes.first_chunk()?).to_string()),
        b"toFloat" => |bytes| Some(format!("{:?}", f64::from(f32::from_be_bytes(*bytes.first_chunk()?)))),
        b"toDouble" => |bytes| Some(format!("{:?}", f64::from_be_bytes(*bytes.first_chunk()?))),
        _ => return None,
    })
}
