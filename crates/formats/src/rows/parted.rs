//! Text whose rows end with `textinputformat.record.delimiter`. Line breaks in it are data.

use std::io::Read;
use std::ops::Range;

use memchr::memmem::Finder;
use skep_core::{Error, Result};
use skep_fs::Input;

use super::lines::{BYTE_ORDER_MARK, LONGEST_LINE, PIECE};
use super::records::{Records, Rows};
use super::{Charset, Layout};
use crate::codec::{self, Members, Plain};
use crate::failed;

pub struct Parted {
    delimiter: Finder<'static>,
    charset: Option<Charset>,
    header: usize,
    footer: usize,
    members: Members,
    current: Option<Member>,
}

struct Member {
    source: Plain<'static>,
    /// Read, but not handed out: part of a row, and the rows that may turn out to be the footer.
    held: Vec<u8>,
    offset: u64,
    /// How many rows of the header are still to come.
    header: usize,
}

impl Parted {
    pub fn new(layout: &Layout, delimiter: &[u8], name: &str, input: Input, range: Range<u64>) -> Result<Self> {
        let members = if input.size() == 0 { Box::new(std::iter::empty()) } else { codec::unpack(name, input, range)? };
        let &Layout { charset, header, footer, .. } = layout;
        Ok(Self { delimiter: Finder::new(delimiter).into_owned(), charset, header, footer, members, current: None })
    }

    /// Gives false once the member has ended.
    fn read_on(&self, Member { source, held, offset, header }: &mut Member, rows: &mut Rows) -> Result<bool> {
        if held.len() > LONGEST_LINE {
            let cause = format!("a row is longer than {} MB", LONGEST_LINE >> 20);
            return Err(Error::execution(cause).with_hint("check `textinputformat.record.delimiter`"));
        }
        // Growing by half at least keeps a long row's cost linear.
        let wanted = PIECE.max(held.len() / 2);
        let goes_on = source.take(wanted as u64).read_to_end(held).map_err(failed)? == wanted;
        let mut start = if *offset == 0 && held.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let (first, mut found) = (start, Vec::new());
        for at in self.delimiter.find_iter(&held[first..]) {
            found.push(std::mem::replace(&mut start, first + at + self.delimiter.needle().len())..first + at);
        }
        found.extend((!goes_on && start < held.len()).then_some(start..held.len()));
        let footer = found.split_off(found.len().saturating_sub(self.footer));
        let skipped = found.len().min(*header);
        for row in found.into_iter().skip(skipped) {
            match self.charset {
                Some(charset) => rows.push(charset.decode(&held[row.clone()]).as_bytes(), *offset + row.start as u64),
                None => rows.push(&held[row.clone()], *offset + row.start as u64),
            }
        }
        *header -= skipped;
        *offset += held.drain(..footer.first().map_or(start, |row| row.start)).len() as u64;
        Ok(goes_on)
    }
}

impl Records for Parted {
    fn fill(&mut self, rows: &mut Rows) -> Result<()> {
        while rows.bytes.is_empty() {
            let mut member = match self.current.take() {
                Some(member) => member,
                None => match self.members.next().transpose()? {
                    Some((_, source)) => Member { source, held: Vec::new(), offset: 0, header: self.header },
                    None => break,
                },
            };
            self.current = self.read_on(&mut member, rows)?.then_some(member);
        }
        Ok(())
    }
}
