//! Reads the blocks of an Avro file, several at a time if they are small.

use arrow::array::{ArrayRef, BooleanArray, NullArray};
use skep_core::table::Column;
use skep_core::{Result, Type};
use skep_fs::Input;
use skep_values::time::Zone;

use super::decode::{self, MOST_EMPTY_VALUES};
use super::schema::Schema;
use super::{CODEC_KEY, MAGIC, Options, Packing, SCHEMA_KEY, json, read_long};
use crate::codec::{self, Codec};
use crate::fields::Grid;
use crate::frames::Frames;
use crate::{Reader, Request, instant};

const PIECE: usize = 256 << 10;

pub struct AvroReader {
    frames: Frames,
    packing: Packing,
    zone: Zone,
    schema: Schema,
    /// The field of each wanted column, if the file has one, and its type.
    wanted: Vec<(Option<usize>, Type)>,
    piece: Vec<u8>,
    offset: u64,
    rows: usize,
    grid: Grid,
}

pub fn read_metadata(frames: &mut Frames) -> Result<Vec<[String; 2]>> {
    frames.skip(MAGIC.len())?;
    let text = |frames: &mut Frames| {
        let length = frames.count(read_long)?;
        frames.take(length).map(|text| String::from_utf8_lossy(text).into_owned())
    };
    // A negative count is followed by the size of its block.
    let count =
        |bytes: &mut &[u8]| read_long(bytes).filter(|count| *count >= 0 || read_long(bytes).is_some())?.checked_abs();
    let mut metadata = Vec::new();
    while let count @ 1.. = frames.count(count)? {
        for _ in 0..count {
            metadata.push([text(frames)?, text(frames)?]);
        }
    }
    Ok(metadata)
}

impl AvroReader {
    pub fn new(options: &Options, Request { input, range, columns, wanted, .. }: Request) -> Result<Self> {
        let mut frames = Frames::new("Avro file", input);
        let metadata = read_metadata(&mut frames)?;
        let entry = |key| metadata.iter().find(|[own, _]| own == key).map(|[_, value]| &**value);
        let mut schema = Schema::parse(entry(SCHEMA_KEY).ok_or_else(|| frames.damaged("it has no schema"))?)?;
        if let Some(table) = &options.schema {
            schema.resolve(&Schema::parse(table)?);
        }
        let locate = |at: &usize| {
            let field = schema.fields().iter().position(|field| field.name == columns[*at].name);
            (field, field.map_or(Type::Void, |field| schema.fields()[field].schema.ty()))
        };
        let wanted: Vec<_> = wanted.iter().map(locate).collect();
        frames.start(range)?;
        Ok(Self {
            frames,
            packing: Packing::named(entry(CODEC_KEY).unwrap_or("null"))?,
            zone: instant::writer_zone(entry(instant::WRITER_ZONE))?,
            grid: Grid::new(wanted.iter().map(|(field, _)| *field)),
            schema,
            wanted,
            piece: Vec::new(),
            offset: 0,
            rows: 0,
        })
    }

    /// With the file's own schema.
    pub fn whole(input: Input) -> Result<Self> {
        Self::new(&Options { schema: None, codec: String::new() }, Request::whole("", input, &[], &[]))
    }

    /// The columns that a file has.
    pub fn columns(input: Input) -> Result<Vec<Column>> {
        Ok(Self::whole(input)?.schema.columns())
    }

    /// Appends a line for each row of the next piece. Gives false at the end.
    pub fn write_json(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let Some(rows) = self.advance()? else { return Ok(false) };
        let mut bytes = &self.piece[..];
        let line =
            |_| json::write(&self.schema, decode::take(&self.schema, &mut bytes)?, out).map(|()| out.push(b'\n'));
        (0..rows).try_for_each(line).map(|()| true).ok_or_else(|| self.frames.damaged("an enum has no such symbol"))
    }

    /// Adds the next block to the piece, and gives its number of rows.
    fn read_block(&mut self) -> Result<usize> {
        let (rows, length, before) = (self.frames.count(read_long)?, self.frames.count(read_long)?, self.piece.len());
        let stored = self.frames.take(length)?;
        match self.packing {
            Packing::None => self.piece.extend_from_slice(stored),
            Packing::Deflate => codec::read_all(flate2::bufread::DeflateDecoder::new(stored), &mut self.piece)?,
            Packing::Stream(class) => Codec::of_class(class)?.unpack_into(stored, &mut self.piece)?,
            Packing::Xz => codec::read_all(liblzma::bufread::XzDecoder::new(stored), &mut self.piece)?,
            Packing::Snappy => {
                let is_sound = stored.split_last_chunk().is_some_and(|(packed, checksum)| {
                    codec::snappy::unpack_onto(packed, &mut self.piece).is_some()
                        && crc32fast::hash(&self.piece[before..]).to_be_bytes() == *checksum
                });
                if !is_sound {
                    return Err(self.frames.damaged("a block does not unpack"));
                }
            }
        }
        if rows > (self.piece.len() - before).max(MOST_EMPTY_VALUES) {
            return Err(self.frames.damaged("a block has more rows than bytes"));
        }
        self.frames.pass_marker().map(|()| rows)
    }
}

impl Reader for AvroReader {
    fn advance(&mut self) -> Result<Option<usize>> {
        if self.frames.is_at_end() {
            return Ok(None);
        }
        (self.offset, self.rows) = (self.frames.position(), 0);
        self.piece.clear();
        while self.piece.len().max(self.rows) < PIECE && !self.frames.is_at_end() {
            self.rows += self.read_block()?;
        }
        let (mut bytes, fields) = (&self.piece[..], self.schema.fields());
        self.grid.reset(bytes, self.rows);
        let cut_row = |_| {
            for (at, field) in fields.iter().enumerate() {
                self.grid.set(at, decode::take(&field.schema, &mut bytes)?);
            }
            self.grid.next_row();
            Some(())
        };
        match (0..self.rows).try_for_each(cut_row) {
            Some(()) if bytes.is_empty() => Ok(Some(self.rows)),
            _ => Err(self.frames.damaged("a block's rows do not fit its schema")),
        }
    }

    fn column(&mut self, slot: usize) -> Result<(ArrayRef, &Type)> {
        let (Some(field), ty) = &self.wanted[slot] else {
            return Ok((std::sync::Arc::new(NullArray::new(self.rows)), &Type::Void));
        };
        let fields: Vec<_> = self.grid.fields(slot, &self.piece).collect();
        Ok((decode::column(&self.schema.fields()[*field].schema, &fields, self.zone)?, ty))
    }

    fn retain(&mut self, keep: &BooleanArray) -> Result<()> {
        self.rows = keep.true_count();
        self.grid.retain(keep);
        Ok(())
    }

    fn offset(&self, _: usize) -> Result<u64> {
        Ok(self.offset)
    }
}
