//! Lines to rows.

use std::io::Read;

use skep_core::strings::BYTE_ORDER_MARK;
use skep_core::{Error, Result};

use super::{Delimiters, control_character};
use crate::field::Field;
use crate::row::Row;

const LONGEST_ROW: usize = 128 << 20;

pub struct Records<'a, R> {
    source: R,
    delimiters: &'a Delimiters,
    fields: &'a [Field],
    buffer: Vec<u8>,
    /// Where the unread part of the buffer starts.
    start: usize,
    is_exhausted: bool,
    /// The line on which the last row started, from 1, and that of the next.
    pub line: u64,
    next_line: u64,
}

impl<'a, R: Read> Records<'a, R> {
    pub fn new(source: R, delimiters: &'a Delimiters, fields: &'a [Field], buffer_size: usize) -> Self {
        let buffer = Vec::with_capacity(buffer_size);
        Self { source, delimiters, fields, buffer, start: 0, is_exhausted: false, line: 0, next_line: 1 }
    }

    /// Gives `false` at the end. Blank lines are skipped, unless a row is one field.
    pub fn next(&mut self, row: &mut Row) -> Result<bool> {
        loop {
            let rest = &self.buffer[self.start..];
            if rest.is_empty() && self.is_exhausted {
                return Ok(false);
            }
            row.clear();
            self.line = self.next_line;
            let Some((length, lines)) = self.plain_row(rest, row).map_or_else(|| self.marked_row(rest, row), Ok)?
            else {
                self.fill()?;
                continue;
            };
            let is_blank = row.len() == 1 && self.fields.len() > 1 && rest[..length].trim_ascii().is_empty();
            (self.start, self.next_line) = (self.start + length, self.next_line + lines);
            if row.len() == self.fields.len() {
                return Ok(true);
            } else if !is_blank {
                return Err(self.miscount(row));
            }
        }
    }

    fn fill(&mut self) -> Result<()> {
        let is_first = self.buffer.is_empty();
        self.buffer.drain(..std::mem::take(&mut self.start));
        if self.buffer.len() >= LONGEST_ROW {
            return Err(Error::execution("the row is longer than 128 MB").with_hint("is a quote left open?"));
        }
        // At least doubling what is held, so that a long row is scanned only a few times.
        let wanted = (self.buffer.capacity() - self.buffer.len()).max(self.buffer.len());
        let count = (&mut self.source).take(wanted as u64).read_to_end(&mut self.buffer).map_err(Error::execution)?;
        self.is_exhausted = count < wanted;
        if is_first && self.buffer.starts_with(BYTE_ORDER_MARK) {
            self.start = BYTE_ORDER_MARK.len();
        }
        Ok(())
    }

    /// A whole row with no escape, enclosure or `\r`, which most are: its length, and its one line.
    #[inline]
    fn plain_row(&self, text: &[u8], row: &mut Row) -> Option<Option<(usize, u64)>> {
        let Delimiters { field, line, .. } = *self.delimiters;
        let end = memchr::memchr2(line, b'\r', text)
            .filter(|end| text[*end] == line && !self.delimiters.has_marks(&text[..*end]))?;
        for value in text[..end].split(|byte| *byte == field) {
            row.bytes.extend_from_slice(value);
            self.close(value, row);
        }
        Some(Some((end + 1, 1)))
    }

    /// Any row: its length and its number of lines, or nothing if it may go on past `text`.
    fn marked_row(&self, text: &[u8], row: &mut Row) -> Result<Option<(usize, u64)>> {
        let Delimiters { field, line, enclosure, has_control_escapes, .. } = *self.delimiters;
        let (escape, mut at, mut start) = (self.delimiters.true_escape(), 0, 0);
        let (mut is_enclosed, mut was_enclosed) = (false, false);
        let length = loop {
            let (byte, next) = match text[at..] {
                [byte, next, ..] => (byte, Some(next)),
                _ if !self.is_exhausted => return Ok(None),
                [byte] => (byte, None),
                [] if is_enclosed => return Err(Error::execution("a quote is left open")),
                [] => break at,
            };
            match next {
                Some(next) if Some(byte) == escape && !was_enclosed => {
                    row.bytes.push(if has_control_escapes { control_character(next) } else { next });
                    at += 1;
                }
                Some(next) if is_enclosed && Some(byte) == enclosure && next == byte => {
                    row.bytes.push(byte);
                    at += 1;
                }
                _ if is_enclosed && Some(byte) == enclosure => (is_enclosed, was_enclosed) = (false, true),
                _ if is_enclosed => row.bytes.push(byte),
                _ if byte == field => {
                    self.close(&text[start..at], row);
                    (start, was_enclosed) = (at + 1, false);
                }
                Some(b'\n') if byte == b'\r' && matches!(line, b'\n' | b'\r') => break at + 2,
                _ if byte == line || (byte == b'\r' && self.delimiters.ends_at_return()) => break at + 1,
                _ if was_enclosed => {
                    return Err(Error::execution(format!("field {} goes on after its closing quote", row.len() + 1)));
                }
                _ if at == start && Some(byte) == enclosure => is_enclosed = true,
                _ => row.bytes.push(byte),
            }
            at += 1;
        };
        self.close(&text[start..at], row);
        Ok(Some((length, 1 + memchr::memchr_iter(line, &text[..at]).count() as u64)))
    }

    /// Ends the open value, which was `written` so. Hive's `\N` is NULL before its backslash is taken for an escape.
    #[inline]
    fn close(&self, written: &[u8], row: &mut Row) {
        let Some(field) = self.fields.get(row.len()) else {
            // A delimiter may follow the last field.
            if !written.is_empty() || row.len() > self.fields.len() {
                row.close();
            }
            return;
        };
        let (null, value) = (&self.delimiters.nulls[usize::from(field.is_string)][..], row.open());
        match value == null || written == null || (value.is_empty() && !field.is_string) {
            true => row.push_null(),
            false => row.close(),
        }
    }

    #[cold]
    fn miscount(&self, row: &Row) -> Error {
        let (found, wanted) = (row.len(), self.fields.len());
        let error = Error::execution(format!("it has {found} field(s), and there are {wanted} column(s)"));
        let spelled = [(1, "\\001"), (b'\t', "\\t"), (b'|', "|"), (b',', ","), (b';', ";")];
        match spelled.iter().find(|(byte, _)| found == 1 && row.bytes.contains(byte)) {
            Some((_, spelled)) => error.with_hint(format!("try --input-fields-terminated-by '{spelled}'")),
            None => error,
        }
    }
}
