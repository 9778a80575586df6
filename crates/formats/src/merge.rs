//! Joins small files into one. Nothing passes through the table's columns, so no value is changed or lost, even if it
//! does not fit them.

use std::io::{self, BufRead, BufReader, Write};

use skep_core::Result;
use skep_fs::Input;

use crate::codec::{self, Codec};
use crate::frames::{self, Frames, Marker};
use crate::orc::Tail;
use crate::writable::{self, Header};
use crate::{Format, Request, avro, failed, parquet, rows};

/// A file's name and its contents.
pub type Part<'a> = (&'a str, Input);
pub type Output<'a> = &'a mut (dyn Write + Send);

impl Format {
    /// Files can be merged if this is the same for them. One that has none stays as it is.
    pub fn merge_key(&self, (name, input): Part) -> Result<Option<Vec<u8>>> {
        self.check(&input)?;
        Ok(match self {
            Self::Orc(_) => {
                let tail = Tail::read(input)?;
                (!tail.holds_events()).then_some(format!("{:?}", tail.columns()?).into())
            }
            Self::Parquet(_) => Some(parquet::merge_key(input)?.into()),
            Self::Rows(layout) if !layout.is_sequence => {
                let extension = Codec::of_file(name).map_or("", |codec| codec.extension);
                (!layout.is_more_than_lines() && !codec::is_archive(name)).then(|| extension.into())
            }
            _ => Some(self.header(&input)?.0),
        })
    }

    /// Starts a file that will have the rows of `first`, and of others with the same key.
    pub fn merger<'a>(&'a self, first: Part, out: Output<'a>) -> Result<Box<dyn Merger + 'a>> {
        let (name, input) = first;
        Ok(match self {
            Self::Orc(options) => {
                let columns = Tail::read(input)?.columns()?;
                let format = Format::Orc(options.by_position());
                Box::new(Rewriter { writer: format.writer(&columns)?.0, format, columns, out })
            }
            Self::Parquet(_) => Box::new(parquet::RowGroupCopier::new(input, out)?),
            Self::Rows(layout) if !layout.is_sequence => {
                Box::new(LineCopier { encoder: Codec::of_file(name).map(Codec::encoder).transpose()?, out })
            }
            _ => {
                let marker = frames::new_marker();
                out.write_all(&[&self.header(&input)?.0[..], &marker].concat()).map_err(failed)?;
                Box::new(BlockCopier { format: self, marker, out })
            }
        })
    }

    /// What a file with markers has before its first, and that marker.
    fn header(&self, input: &Input) -> Result<(Vec<u8>, Vec<u8>)> {
        let mut frames = Frames::new("file", input.clone());
        match self {
            Self::Avro(_) => avro::read_metadata(&mut frames).and_then(|_| frames.start(0..1))?,
            _ => drop(Header::read(&mut frames, 0..1)?),
        }
        let mut header = input.range(0..frames.position()).map_err(failed)?;
        let marker = header.split_off(header.len() - size_of::<Marker>());
        Ok((header, marker))
    }
}

pub trait Merger {
    fn add(&mut self, part: Part) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Decodes by the files' own columns and encodes again, which also makes whole stripes of small ones.
struct Rewriter<'a> {
    format: Format,
    columns: Vec<skep_core::table::Column>,
    writer: Box<dyn crate::Writer>,
    out: Output<'a>,
}

impl Merger for Rewriter<'_> {
    fn add(&mut self, (name, input): Part) -> Result<()> {
        let (all, mut bytes) = (Vec::from_iter(0..self.columns.len()), Vec::new());
        let mut reader = self.format.reader(Request::whole(name, input, &self.columns, &all))?;
        while reader.advance()?.is_some() {
            let values = all.iter().map(|slot| Ok(reader.column(*slot)?.0)).collect::<Result<Vec<_>>>()?;
            self.writer.write(&values, &mut bytes)?;
            self.out.write_all(&std::mem::take(&mut bytes)).map_err(failed)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let mut bytes = Vec::new();
        self.writer.finish(&mut bytes).and_then(|()| self.out.write_all(&bytes).map_err(failed))
    }
}

struct LineCopier<'a> {
    encoder: Option<Box<dyn codec::Encoder>>,
    out: Output<'a>,
}

impl LineCopier<'_> {
    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(encoder) = &mut self.encoder else { return self.out.write_all(bytes) };
        encoder.write_all(bytes).and_then(|()| self.out.write_all(&std::mem::take(encoder.output())))
    }

    /// Leaves out a byte-order mark, and ends the last line.
    fn copy(&mut self, mut plain: impl BufRead) -> io::Result<()> {
        let (mut last, mark) = (b'\n', rows::lines::BYTE_ORDER_MARK);
        let skipped = if plain.fill_buf()?.starts_with(mark) { mark.len() } else { 0 };
        plain.consume(skipped);
        while let bytes @ [.., end] = plain.fill_buf()? {
            let length = self.put(bytes).map(|()| bytes.len())?;
            last = *end;
            plain.consume(length);
        }
        if last == b'\n' { Ok(()) } else { self.put(b"\n") }
    }
}

impl Merger for LineCopier<'_> {
    fn add(&mut self, (name, input): Part) -> Result<()> {
        let mut members = codec::unpack(name, input.clone(), 0..input.size())?;
        members.try_for_each(|member| self.copy(BufReader::with_capacity(1 << 20, member?.1)).map_err(failed))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.encoder.map_or(Ok(()), |encoder| self.out.write_all(&encoder.end()?)).map_err(failed)
    }
}

/// Copies what follows the header, with the new file's marker for the old one.
struct BlockCopier<'a> {
    format: &'a Format,
    marker: Marker,
    out: Output<'a>,
}

impl Merger for BlockCopier<'_> {
    fn add(&mut self, (name, input): Part) -> Result<()> {
        // A file that had been cut short would swallow the start of the next.
        let mut reader = self.format.reader(Request::whole(name, input.clone(), &[], &[]))?;
        while reader.advance()?.is_some() {}
        let ((header, old), mut frames, mut bytes) =
            (self.format.header(&input)?, Frames::new("file", input), Vec::new());
        frames.skip(header.len() + old.len())?;
        if !matches!(self.format, Format::Avro(_))
            && !frames.peek(20)?.get(4..).is_none_or(|next| next.starts_with(&old))
        {
            writable::write_marker(&self.marker, &mut bytes);
        }
        while !frames.is_at_end() {
            let ahead = frames.peek(2 * old.len())?;
            let found = memchr::memmem::find(ahead, &old);
            // The end of what is in sight may be the start of a marker.
            let length =
                found.unwrap_or(if ahead.len() < 2 * old.len() { ahead.len() } else { ahead.len() - old.len() });
            bytes.extend_from_slice(&ahead[..length]);
            bytes.extend(found.map(|_| self.marker).into_iter().flatten());
            frames.skip(length + found.map_or(0, |_| old.len()))?;
            self.out.write_all(&std::mem::take(&mut bytes)).map_err(failed)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
