//! Reads rows a piece at a time, and looks them over on the way.

use std::ops::Range;

use arrow::array::{ArrayRef, BooleanArray};
use skep_core::page::Page;
use skep_core::table::Column;
use skep_core::{Error, Result, Type};

use super::lines::{self, Lines};
use super::parted::Parted;
use super::piece::{Delimiter, Piece, Row};
use super::records::{Records, Rows};
use super::sequence::RecordReader;
use super::{Layout, diagnose};
use crate::codec::Plain;
use crate::fields::{self, Grid};
use crate::flaws::{Flaw, FlawKind, Misfits, Place};
use crate::serdes::{Cutter, SerDe, miscount};
use crate::{Reader, Request, scalar};

pub struct RowReader {
    layout: Layout,
    columns: Vec<Column>,
    wanted: Vec<usize>,
    source: Source,
    page: Page,
    /// Where the page is in the file.
    offset: u64,
    /// The rows of the page, and how many there were before any was dropped.
    piece: Piece,
    found: usize,
    /// For delimited rows of which some field is wanted.
    delimiter: Option<Delimiter>,
    /// For all other rows.
    cutter: Option<Cutter>,
    grid: Grid,
    /// Where the piece's rows with a flaw are. That their fields do not parse goes without saying.
    odd_rows: Vec<Range<usize>>,
    /// Whether the file is not text at all, which leaves nothing else worth saying.
    is_foreign: bool,
    flaws: Vec<Flaw>,
    /// The kinds of those that have been handed over. Only the first of a kind is shown, so later ones need no line.
    reported: Vec<FlawKind>,
}

enum Source {
    Lines(Lines),
    Records(Box<dyn Records>, Rows),
}

impl RowReader {
    pub fn new(layout: &Layout, Request { name, input, range, columns, wanted, .. }: Request) -> Result<Self> {
        let starts_text = range.start == 0 && !layout.is_sequence && layout.is_seekable(name);
        let flaws: Vec<_> = starts_text.then(|| diagnose::foreign(&input)).flatten().into_iter().collect();
        let rows = Rows::new(layout.serde.delimiter().map_or(0, |bytes| bytes[0]));
        let source = match &layout.row_end {
            _ if layout.is_sequence => Source::Records(Box::new(RecordReader::new(input, range)?), rows),
            Some(end) => Source::Records(Box::new(Parted::new(layout, end, name, input, range)?), rows),
            None => Source::Lines(Lines::new(layout, name, input, range)?),
        };
        Ok(Self { is_foreign: !flaws.is_empty(), flaws, ..Self::over(source, layout, columns, wanted)? })
    }

    pub fn of_stream(layout: &Layout, stream: Plain<'static>, columns: &[Column]) -> Result<Self> {
        Self::over(Source::Lines(Lines::of_stream(stream)), layout, columns, &Vec::from_iter(0..columns.len()))
    }

    fn over(source: Source, layout: &Layout, columns: &[Column], wanted: &[usize]) -> Result<Self> {
        layout.serde.settle(&mut columns.to_vec())?;
        let delimiter = match &layout.serde {
            SerDe::Delimited(it) if !wanted.is_empty() => Some(Delimiter { byte: it.separators[0], escape: it.escape }),
            _ => None,
        };
        // Only JSON can be so wrong that Hive does not even count it.
        let needs_cutting = !wanted.is_empty() || matches!(layout.serde, SerDe::Json(_));
        Ok(Self {
            layout: layout.clone(),
            columns: columns.to_vec(),
            wanted: wanted.to_vec(),
            source,
            page: Page::default(),
            offset: 0,
            found: 0,
            piece: Piece::default(),
            delimiter,
            cutter: layout.serde.cutter(columns, wanted)?.filter(|_| needs_cutting),
            grid: Grid::new(wanted.iter().copied().map(Some)),
            odd_rows: Vec::new(),
            is_foreign: false,
            flaws: Vec::new(),
            reported: Vec::new(),
        })
    }

    fn text(&self) -> &[u8] {
        self.page.bytes()
    }

    /// Gives false at the end.
    fn next_page(&mut self) -> Result<bool> {
        // Freed first, so that the next one can have the memory that is in the cache.
        self.page = Page::default();
        while self.text().is_empty() {
            let next = match &mut self.source {
                Source::Lines(lines) => {
                    lines.origin.passed += std::mem::take(&mut self.found);
                    let decode = |bytes: Vec<u8>| match self.layout.charset {
                        Some(charset) => charset.decode(&bytes).into_owned().into_bytes(),
                        None => bytes,
                    };
                    lines.next()?.map(|(bytes, offset)| (decode(bytes), offset))
                }
                Source::Records(source, rows) => rows.next(source.as_mut())?.map(|bytes| (bytes, 0)),
            };
            let Some((bytes, offset)) = next else { return Ok(false) };
            (self.page, self.offset) = (Page::new(bytes), offset);
        }
        Ok(true)
    }

    /// Whether this offset in the piece is in the first row of a text file.
    fn is_in_first_row(&self, offset: usize) -> bool {
        matches!(&self.source, Source::Lines(Lines { origin, .. }) if origin.is_first && origin.passed == 0)
            && lines::end_of_line(&self.text()[..offset]).is_none()
    }

    fn flaw(&self, kind: FlawKind, count: u64, offset: usize, cause: Option<String>) -> Flaw {
        let place = match &self.source {
            Source::Lines(_) if self.reported.contains(&kind) => Place::Byte(self.offset + offset as u64),
            Source::Lines(lines) => lines.origin.place(lines::count(&self.text()[..offset])),
            Source::Records(_, records) => Place::Byte(records.offset_of(offset)),
        };
        Flaw { kind, count, place, cause }
    }

    /// Cuts the rows into fields, unless their delimiters did, and notes those of the wrong shape.
    #[inline(never)]
    fn check_rows(&mut self) -> Result<()> {
        let (text, width) = (self.page.bytes(), self.columns.len());
        let takes_rest = self.layout.serde.last_column_takes_rest();
        let mut odd: Vec<(FlawKind, u64, _)> = Vec::new();
        self.grid.reset(text, if self.cutter.is_some() { self.piece.rows.len() } else { 0 });
        let is_split = self.delimiter.is_some() && width > 1;
        for &row in self.piece.rows.iter().filter(|row| !is_split || row[1] - row[0] != width as u32) {
            let (bytes, found) = (self.piece.bytes(row, text), (row[1] - row[0]) as usize);
            let kind = match &mut self.cutter {
                Some(cut) => cut(bytes, &mut self.grid).inspect(|_| self.grid.next_row())?,
                None if bytes.is_empty() => Some(FlawKind::Blank),
                None => miscount(found, width, self.piece.is_last_empty(row))
                    .filter(|_| self.delimiter.is_some() && !(takes_rest && found > width)),
            };
            // With one column, a blank line is how an empty string is written.
            let Some(kind) = kind.filter(|kind| width > 1 || *kind != FlawKind::Blank) else { continue };
            self.odd_rows.push(self.piece.range(row));
            match odd.iter_mut().find(|(own, ..)| *own == kind) {
                Some((_, count, _)) => *count += 1,
                None => odd.push((kind, 1, row)),
            }
        }
        for (kind, count, row) in odd {
            let (start, bytes) = (self.piece.range(row).start, self.piece.bytes(row, self.text()));
            let is_lone_first = self.is_in_first_row(start) && (count as usize) < self.piece.rows.len().div_ceil(2);
            let cause = diagnose::row(&kind, bytes, is_lone_first, &self.layout);
            match self.flaw(kind, count, start, cause) {
                flaw @ Flaw { kind: FlawKind::NotJson, .. } if !self.layout.serde.ignores_malformed() => {
                    let hint = "the property `ignore.malformed.json` makes such a row NULL";
                    return Err(flaw.into_error("is not a JSON object").with_hint(hint));
                }
                flaw => self.flaws.push(flaw),
            }
        }
        Ok(())
    }

    /// Notes what is wrong with a piece even if its rows have the right shape.
    #[inline(never)]
    fn check_text(&mut self) {
        let (rows, bytes) = (&self.piece.rows, |row: &Row| self.piece.bytes(*row, self.text()));
        let first = match &self.source {
            Source::Lines(Lines { origin, .. }) if self.is_in_first_row(0) => {
                let rows: Vec<_> = rows.iter().take(diagnose::FIRST_ROWS).map(bytes).collect();
                diagnose::start(&origin.last_skipped, &rows, &self.columns, &self.layout)
            }
            _ => None,
        };
        let odd_rows = first.iter().flat_map(|(_, at, _)| &rows[..=*at]).map(|row| self.piece.range(*row)).collect();
        let first = first.map(|(kind, at, cause)| self.flaw(kind, 1, self.piece.range(rows[at]).start, Some(cause)));
        // A spreadsheet leaves these at the end of a file.
        let is_empty = |row: &&Row| row[1] - row[0] > 1 && bytes(row).len() + 1 == (row[1] - row[0]) as usize;
        let empty = rows.iter().rev().take_while(is_empty).enumerate().last().map(|(others, row)| {
            self.flaw(
                FlawKind::Blank,
                others as u64 + 1,
                self.piece.range(*row).start,
                Some("it has only delimiters".to_owned()),
            )
        });
        let malformed = self.layout.charset.and_then(|charset| {
            let mut replaced = memchr::memmem::find_iter(self.text(), "\u{FFFD}");
            let (offset, count) = (replaced.next()?, 1 + replaced.count() as u64);
            Some(self.flaw(FlawKind::NotInCharset(charset.name()), count, offset, None))
        });
        self.odd_rows = odd_rows;
        self.flaws.extend([first, empty, malformed].into_iter().flatten());
    }

    #[cold]
    fn note(&mut self, misfits: Misfits, column: usize) {
        let (text, column) = (self.text(), &self.columns[column]);
        let unparsed = misfits.first.and_then(|(address, field)| {
            let offset = Some(address.wrapping_sub(text.as_ptr().addr())).filter(|at| *at < text.len()).unwrap_or(0);
            let is_lone_first = misfits.unparsed == 1 && self.is_in_first_row(offset);
            let cause = diagnose::field(&field, &column.ty, is_lone_first && self.found > 1, &self.layout);
            (misfits.unparsed > self.odd_rows.len() as u64 || !self.odd_rows.iter().any(|row| row.contains(&offset)))
                .then(|| self.flaw(FlawKind::unparsed(column), misfits.unparsed, offset, Some(cause)))
        });
        let not_utf8 = (misfits.not_utf8 > 0).then(|| {
            let offset = simdutf8::compat::from_utf8(text).map_or_else(|error| error.valid_up_to(), |_| 0);
            self.flaw(FlawKind::NotUtf8, misfits.not_utf8, offset, Some(diagnose::NOT_UTF8.to_owned()))
        });
        self.flaws.extend(unparsed.into_iter().chain(not_utf8));
    }
}

impl Reader for RowReader {
    fn advance(&mut self) -> Result<Option<usize>> {
        if !self.next_page()? {
            return Ok(None);
        }
        let text = self.page.bytes();
        let width = if self.delimiter.is_some() { self.columns.len() } else { 1 };
        let is_regular = match &self.source {
            Source::Lines(_) => self.piece.find_lines(text, self.delimiter, width),
            Source::Records(_, records) => self.piece.find_records(text, &records.ends, self.delimiter, width),
        };
        self.found = self.piece.rows.len();
        self.check_text();
        if !is_regular || self.cutter.is_some() {
            self.check_rows()?;
        }
        Ok(Some(self.found))
    }

    fn column(&mut self, slot: usize) -> Result<(ArrayRef, &Type)> {
        let (at, mut misfits) = (self.wanted[slot], Misfits::default());
        let values = match (&self.layout.serde, &self.columns[at].ty) {
            (SerDe::Delimited(dialect), ty) => {
                let takes_rest = dialect.last_column_takes_rest && at + 1 == self.columns.len();
                let is_cut_plainly =
                    dialect.escape.is_none() && dialect.separators[0].is_ascii() && !self.layout.is_sequence;
                match ty.is_text() && is_cut_plainly && self.page.is_plain() {
                    true => {
                        let values = self.page.slices(self.piece.spans(at as u32, takes_rest), Some(&dialect.null));
                        // SAFETY: the page is valid text, and an ASCII byte or an end of it is on each side of a field.
                        scalar::fit_text(ty, unsafe { values.to_string_view_unchecked() })
                    }
                    false => {
                        dialect.decode(ty, 1, self.piece.fields(at as u32, takes_rest, self.text()), &mut misfits)?
                    }
                }
            }
            (serde, ty) => serde.decode(ty, self.grid.fields(slot, self.text()), &mut misfits)?,
        };
        if misfits.unparsed + misfits.not_utf8 > 0 {
            self.note(misfits, at);
        }
        Ok((values, &self.columns[at].ty))
    }

    fn retain(&mut self, keep: &BooleanArray) -> Result<()> {
        fields::retain(&mut self.piece.rows, keep);
        if self.cutter.is_some() {
            self.grid.retain(keep);
        }
        Ok(())
    }

    fn offset(&self, row: usize) -> Result<u64> {
        let start = self.piece.range(self.piece.rows[row]).start;
        match &self.source {
            _ if self.layout.charset.is_some() => {
                Err(Error::not_implemented("a row's offset in text that is not UTF-8"))
            }
            Source::Lines(_) => Ok(self.offset + start as u64),
            Source::Records(_, records) => Ok(records.offset_of(start)),
        }
    }

    fn rows_in_byte(&self) -> Option<f64> {
        const PACKING: f64 = 4.0;
        let is_packed = matches!(&self.source, Source::Lines(lines) if lines.is_packed());
        Some(self.found as f64 / self.text().len() as f64 * if is_packed { PACKING } else { 1.0 })
    }

    fn take_flaws(&mut self) -> Vec<Flaw> {
        for flaw in &self.flaws {
            self.reported.extend((!self.reported.contains(&flaw.kind)).then(|| flaw.kind.clone()));
        }
        self.flaws.drain(..).filter(|flaw| !self.is_foreign || flaw.kind == FlawKind::Foreign).collect()
    }
}
