//! Cuts a file into windows of whole lines. LF, CRLF and a lone CR each end a line, and a line belongs to the range
//! in which it starts.

use std::io::{self, Read};
use std::ops::Range;

use skep_core::Result;
use skep_fs::Input;

use super::Layout;
use crate::codec::{self, Members, Plain};
use crate::failed;
use crate::flaws::Place;

pub const LONGEST_LINE: usize = 128 << 20;
/// What is worked on at a time, which stays in the cache.
pub const PIECE: usize = 512 << 10;
/// A program may be slow to print more.
const PIPED_WINDOW: usize = 32 << 10;
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Lines {
    source: Source,
    /// Of the lines that are being handed out.
    pub origin: Origin,
    header: usize,
    footer: usize,
}

/// Where a run of lines starts: a range of a plain file, a packed file, or a member of an archive.
#[derive(Default)]
pub struct Origin {
    /// A plain file, and the offset there.
    within: Option<(Input, u64)>,
    member: Option<String>,
    /// Whether the run starts with the file's first row.
    pub is_first: bool,
    /// The lines of a header that a packed file started with.
    skipped: usize,
    /// The last line of the header, if the run is the first after it.
    pub last_skipped: Vec<u8>,
    /// How many lines of the run the reader has passed.
    pub passed: usize,
}

enum Source {
    /// What is left of a range of a plain file. It starts and ends between lines.
    Range(Input, Range<u64>),
    Streams(Option<Stream>, Members),
}

struct Stream {
    source: Plain<'static>,
    /// Read, but not handed out: a partial line, and the lines that may turn out to be the footer.
    held: Vec<u8>,
    /// Where `held` is among the unpacked bytes.
    offset: u64,
    window: usize,
    at_start: bool,
    at_end: bool,
    header: usize,
    footer: usize,
}

impl Origin {
    /// The place of the line that is this many past those that have been passed.
    pub fn place(&self, lines: usize) -> Place {
        let number = (self.skipped + self.passed + lines + 1) as u64;
        Place::Line { number, after: self.within.clone(), member: self.member.clone() }
    }
}

/// How many lines end in `text`.
pub fn count(text: &[u8]) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', text).count() + lone_returns.count()
}

/// How many lines a plain file has before the one that starts at `offset`.
pub fn count_before(input: &Input, offset: u64) -> io::Result<u64> {
    let (mut range, mut lines) = (0..offset, 0);
    while let Some((window, _)) = next_window(input, &mut range)? {
        lines += count(&window) as u64;
    }
    Ok(lines)
}

fn too_long() -> io::Error {
    io::Error::other(format!("a line is longer than {} MB", LONGEST_LINE >> 20))
}

/// Just after the first line end in `text`.
pub fn end_of_line(text: &[u8]) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', text).map(|at| at + 1 + usize::from(text[at..].starts_with(b"\r\n")))
}

/// Where the last line of `text` starts.
fn start_of_last_line(text: &[u8]) -> usize {
    let line = text.strip_suffix(b"\n").unwrap_or(text);
    memchr::memrchr2(b'\n', b'\r', line.strip_suffix(b"\r").unwrap_or(line)).map_or(0, |at| at + 1)
}

/// The start of the first line that starts at `offset` or later.
fn next_line(input: &Input, offset: u64) -> io::Result<u64> {
    let (mut at, mut length) = (offset.saturating_sub(1), 1 << 10);
    while offset > 0 && at + 1 < input.size() {
        let end = (at + length).min(input.size());
        let bytes = input.range(at..end)?;
        // A CR that ends the bytes is looked at again, with what follows it.
        match end_of_line(&bytes).filter(|found| *found < bytes.len() || bytes[found - 1] == b'\n') {
            Some(found) => return Ok(at + found as u64),
            None if end - offset > LONGEST_LINE as u64 => return Err(too_long()),
            None => (at, length) = (end - 1, (length * 4).min(1 << 20)),
        }
    }
    Ok(if offset == 0 { 0 } else { input.size() })
}

fn next_window(input: &Input, range: &mut Range<u64>) -> io::Result<Option<(Vec<u8>, u64)>> {
    if range.is_empty() {
        return Ok(None);
    }
    let (start, end) = (range.start, range.end.min(range.start + PIECE as u64));
    let mut window = input.range(start..end)?;
    match start_of_last_line(&window) {
        _ if end == range.end => {}
        0 => input.read_into(end..next_line(input, end)?, &mut window)?,
        whole_lines => window.truncate(whole_lines),
    }
    range.start += window.len() as u64;
    Ok(Some((window, start)))
}

impl Lines {
    pub fn new(layout: &Layout, name: &str, input: Input, range: Range<u64>) -> Result<Self> {
        let (source, origin) = match layout.is_seekable(name) || input.size() == 0 {
            true => Self::range(input, range, layout.header).map_err(failed)?,
            false => (Source::Streams(None, codec::unpack(name, input, range)?), Origin::default()),
        };
        Ok(Self { source, origin, header: layout.header, footer: layout.footer })
    }

    pub fn of_stream(stream: Plain<'static>) -> Self {
        let source = Source::Streams(Some(Stream::new(stream, PIPED_WINDOW)), Box::new(std::iter::empty()));
        Self { source, origin: Origin::default(), header: 0, footer: 0 }
    }

    fn range(input: Input, range: Range<u64>, header: usize) -> io::Result<(Source, Origin)> {
        let has_mark = range.start < 3 && input.size() >= 3 && input.range(0..3)? == BYTE_ORDER_MARK;
        let first = if has_mark && range.start == 0 { 3 } else { 0 };
        let body = (0..header).try_fold(0, |line, _| next_line(&input, line + 1))?.max(first);
        let range = next_line(&input, range.start)?.max(body)..next_line(&input, range.end)?;
        let (within, is_first) = (Some((input.clone(), range.start)), range.start == body);
        let skipped = input.range(if is_first { body.saturating_sub(1 << 16)..body } else { 0..0 })?;
        let last_skipped = skipped[start_of_last_line(&skipped)..].to_vec();
        Ok((Source::Range(input, range), Origin { within, is_first, last_skipped, ..Origin::default() }))
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.source, Source::Streams(..))
    }

    /// The next window, and its offset.
    pub fn next(&mut self) -> Result<Option<(Vec<u8>, u64)>> {
        let (current, members) = match &mut self.source {
            Source::Range(input, range) => return next_window(input, range).map_err(failed),
            Source::Streams(current, members) => (current, members),
        };
        loop {
            let named =
                |cause| self.origin.member.iter().fold(failed(cause), |it, name| it.within(format!("`{name}'")));
            if let Some(window) =
                current.as_mut().map_or(Ok(None), |stream| stream.next(&mut self.origin.last_skipped)).map_err(named)?
            {
                return Ok(Some(window));
            }
            let Some((member, source)) = members.next().transpose()? else { return Ok(None) };
            let (header, footer) = (self.header, self.footer);
            self.origin = Origin { member, is_first: true, skipped: header, ..Origin::default() };
            *current = Some(Stream { header, footer, ..Stream::new(source, PIECE) });
        }
    }
}

impl Stream {
    fn new(source: Plain<'static>, window: usize) -> Self {
        Self { source, held: Vec::new(), offset: 0, window, at_start: true, at_end: false, header: 0, footer: 0 }
    }

    fn next(&mut self, last_skipped: &mut Vec<u8>) -> io::Result<Option<(Vec<u8>, u64)>> {
        while !self.at_end {
            let before = self.held.len();
            if before > LONGEST_LINE {
                return Err(too_long());
            }
            // Growing by half at least keeps a long line's cost linear.
            let wanted = self.window.max(before / 2).min(LONGEST_LINE + 1 - before);
            self.held.reserve_exact(wanted);
            self.at_end = (&mut self.source).take(wanted as u64).read_to_end(&mut self.held)? < wanted;
            let mut start =
                if std::mem::take(&mut self.at_start) && self.held.starts_with(BYTE_ORDER_MARK) { 3 } else { 0 };
            let mut end = if self.at_end { self.held.len() } else { start_of_last_line(&self.held).max(start) };
            while self.header > 0 && start < end {
                *last_skipped =
                    self.held[start..][..end_of_line(&self.held[start..end]).unwrap_or(end - start)].to_vec();
                start += last_skipped.len();
                self.header -= 1;
            }
            for _ in 0..self.footer {
                end = start + start_of_last_line(&self.held[start..end]);
            }
            self.held.drain(..start);
            self.offset += end as u64;
            if start < end {
                let rest = self.held.split_off(end - start);
                return Ok(Some((std::mem::replace(&mut self.held, rest), self.offset - (end - start) as u64)));
            }
        }
        Ok(None)
    }
}
