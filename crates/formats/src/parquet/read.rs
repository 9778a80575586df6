//! Reads the row groups that start in a range of a Parquet file, unless their statistics rule them out.

use std::io::{BufReader, Seek, SeekFrom};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, NullArray, RecordBatch};
use arrow::datatypes::Fields;
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as Outcome;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::{SchemaDescriptor, Type as Node};
use skep_core::table::Column;
use skep_core::{Result, Type};
use skep_fs::Input;
use skep_values::zone::Zone;

use super::flat::Flat;
use super::layout::{self, Layout};
use super::leaf::Zones;
use super::{Options, PIECE_ROWS, damaged, guarded};
use crate::condition::{self, Summary};
use crate::decoded::Decoded;
use crate::{Reader, Request, instant};

pub struct ParquetReader {
    group: Group,
    groups: std::vec::IntoIter<usize>,
    /// One for each wanted column that the file has.
    wanted: Vec<Option<Wanted>>,
    levels: FieldLevels,
    /// The columns that the library reads, and what is left of its last batch.
    batches: Option<ParquetRecordBatchReader>,
    batch: Option<RecordBatch>,
    rows_left: usize,
    /// In the piece, and those of them that the filters have left.
    rows: usize,
    kept: usize,
    piece: Decoded,
}

struct Wanted {
    /// Its place in the library's batches, unless it is [`Flat`].
    place: Option<usize>,
    flat: Option<Flat>,
    /// The first of its leaves in the file.
    leaf: usize,
    layout: Layout,
    ty: Type,
}

/// One row group, seen through the columns that the library reads.
struct Group {
    file: Arc<File>,
    metadata: ParquetMetaData,
    number: usize,
    /// The position in the file of each of their leaves.
    leaves: Vec<usize>,
}

pub struct File(pub Input);

impl Length for File {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for File {
    type T = BufReader<Input>;

    fn get_read(&self, start: u64) -> Outcome<Self::T> {
        let mut input = self.0.clone();
        input.seek(SeekFrom::Start(start))?;
        Ok(BufReader::with_capacity(1 << 10, input))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Outcome<Bytes> {
        Ok(self.0.range(start..start.saturating_add(length as u64))?.into())
    }
}

impl File {
    pub fn metadata(&self) -> Result<ParquetMetaData> {
        let metadata = guarded(|| ParquetMetaDataReader::new().parse_and_finish(self))?;
        let is_inside = |group: &&RowGroupMetaData| group.num_rows() >= 0 && start_of(group) < self.len();
        let rows = metadata.row_groups().iter().filter(is_inside).map(|group| i128::from(group.num_rows()));
        match rows.sum::<i128>() == metadata.file_metadata().num_rows().into() {
            true => Ok(metadata),
            false => Err(damaged("its footer contradicts itself")),
        }
    }
}

fn start_of(group: &RowGroupMetaData) -> u64 {
    group.columns().first().map_or(0, |chunk| chunk.data_page_offset() as u64)
}

struct Chunk(Option<Box<dyn PageReader>>);

impl Iterator for Chunk {
    type Item = Outcome<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for Chunk {}

impl Group {
    fn chunk(&self, leaf: usize) -> &ColumnChunkMetaData {
        self.metadata.row_group(self.number).column(leaf)
    }

    fn pages(&self, leaf: usize) -> Outcome<Box<dyn PageReader>> {
        super::pages::open(&self.file, self.chunk(leaf), self.num_rows())
    }
}

impl RowGroups for Group {
    fn num_rows(&self) -> usize {
        self.metadata.row_group(self.number).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Outcome<Box<dyn PageIterator>> {
        Ok(Box::new(Chunk(Some(self.pages(self.leaves[leaf])?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata.row_group(self.number)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.metadata
    }
}

fn zones(options: &Options, metadata: &ParquetMetaData) -> Result<Zones> {
    let file = metadata.file_metadata();
    let named = file.key_value_metadata().into_iter().flatten().find(|entry| entry.key == instant::WRITER_ZONE);
    let instants = instant::writer_zone(named.and_then(|entry| entry.value.as_deref()))?;
    let is_java = file.created_by().is_some_and(|writer| writer.starts_with("parquet-mr"));
    Ok(Zones { int96: if is_java || !options.skips_zones { instants } else { Zone::UTC }, instants })
}

impl ParquetReader {
    pub fn new(
        options: &Options,
        Request { input, range, columns, wanted: positions, condition, .. }: Request,
    ) -> Result<Self> {
        let file = Arc::new(File(input));
        let metadata = file.metadata()?;
        let (schema, zones) = (metadata.file_metadata().schema_descr(), zones(options, &metadata)?);
        let (fields, mut bare, mut leaves) = (schema.root_schema().get_fields(), Vec::new(), Vec::<usize>::new());
        let mut locate = |&at: &usize| {
            let by_name = || layout::find(fields.iter().map(|field| field.name()), &columns[at].name);
            let found = if options.by_position { Some(at).filter(|at| *at < fields.len()) } else { by_name() };
            let Some(root) = found else { return Ok(None) };
            let (node, layout) =
                (layout::bare(&fields[root], 0)?, Layout::of(&fields[root], Some(&columns[at].ty), zones)?);
            let own =
                Vec::from_iter((0..schema.num_columns()).filter(|leaf| schema.get_column_root_idx(*leaf) == root));
            let can_read = |group: &RowGroupMetaData| group.columns().get(own[0]).is_some_and(Flat::can_read);
            let is_flat = matches!(layout, Layout::Leaf(_)) && metadata.row_groups().iter().all(can_read);
            let place = (!is_flat).then(|| {
                leaves.extend(&own);
                bare.push(node);
                bare.len() - 1
            });
            Ok(Some(Wanted { place, flat: None, leaf: own[0], ty: layout.ty(), layout }))
        };
        let wanted = positions.iter().map(&mut locate).collect::<Result<Vec<_>>>()?;
        let levels = guarded(|| {
            let schema = SchemaDescriptor::new(Node::group_type_builder("row").with_fields(bare).build()?.into());
            let hint: Fields =
                parquet_to_arrow_schema(&schema, None)?.fields().iter().map(layout::with_views).collect();
            parquet_to_arrow_field_levels(&schema, ProjectionMask::all(), Some(&hint))
        })?;
        let is_needed = |number: &usize| {
            let group = metadata.row_group(*number);
            let summary = |at: usize| {
                let wanted = wanted[positions.iter().position(|own| *own == at)?].as_ref()?;
                wanted.summary(group).filter(|_| condition::keeps_values(&wanted.ty, &columns[at].ty))
            };
            range.contains(&start_of(group)) && condition.may_hold(&|at| summary(at).unwrap_or_default())
        };
        let groups = (0..metadata.num_row_groups()).filter(is_needed).collect::<Vec<_>>().into_iter();
        let group = Group { file, metadata, number: 0, leaves };
        Ok(Self {
            group,
            groups,
            wanted,
            levels,
            batches: None,
            batch: None,
            rows_left: 0,
            rows: 0,
            kept: 0,
            piece: Decoded::default(),
        })
    }

    fn open_group(&mut self, number: usize) -> Result<()> {
        self.group.number = number;
        (self.rows_left, self.rows, self.batch) = (self.group.num_rows(), 0, None);
        let open = || ParquetRecordBatchReader::try_new_with_row_groups(&self.levels, &self.group, PIECE_ROWS, None);
        self.batches = (!self.group.leaves.is_empty()).then(|| guarded(open)).transpose()?;
        for Wanted { flat, leaf, .. } in self.wanted.iter_mut().flatten().filter(|wanted| wanted.place.is_none()) {
            *flat = Some(Flat::new(self.group.chunk(*leaf), guarded(|| self.group.pages(*leaf))?));
        }
        Ok(())
    }

    /// The columns that a file has.
    pub fn columns(input: Input) -> Result<Vec<Column>> {
        let (metadata, zones) = (File(input).metadata()?, Zones { int96: Zone::UTC, instants: Zone::UTC });
        let column = |field: &Arc<Node>| {
            layout::bare(field, 0)?;
            Ok(Column::new(field.name().to_lowercase(), Layout::of(field, None, zones)?.ty()))
        };
        metadata.file_metadata().schema().get_fields().iter().map(column).collect()
    }
}

impl Wanted {
    fn summary(&self, group: &RowGroupMetaData) -> Option<Summary<'static>> {
        let Layout::Leaf(leaf) = &self.layout else { return None };
        let statistics = group.columns().get(self.leaf)?.statistics().filter(|_| leaf.has_true_statistics())?;
        let ([least, greatest], nulls) = (leaf.bounds(statistics), statistics.null_count_opt());
        let has_only_nulls = nulls == Some(group.num_rows() as u64);
        Some(Summary { has_no_nulls: nulls == Some(0), has_only_nulls, least, greatest, lacks: None })
    }
}

impl Reader for ParquetReader {
    /// A piece ends where any page does.
    fn advance(&mut self) -> Result<Option<usize>> {
        while self.rows_left == 0 {
            let Some(number) = self.groups.next() else { return Ok(None) };
            self.open_group(number)?;
        }
        let mut rows = self.rows_left.min(PIECE_ROWS);
        let mut batch = self.batch.take().filter(|batch| batch.num_rows() > 0);
        if let (None, Some(batches)) = (&batch, &mut self.batches) {
            let next = guarded(|| batches.next().transpose())?.filter(|batch| batch.num_rows() == rows);
            batch = Some(next.ok_or_else(|| damaged("a row group has the wrong number of rows"))?);
        }
        rows = batch.as_ref().map_or(rows, RecordBatch::num_rows);
        for wanted in self.wanted.iter_mut().flatten() {
            if let (Some(flat), Layout::Leaf(leaf)) = (&mut wanted.flat, &wanted.layout) {
                rows = rows.min(flat.advance(self.rows, leaf)?);
            }
        }
        let given = |wanted: &Option<Wanted>| Some(batch.as_ref()?.column(wanted.as_ref()?.place?).slice(0, rows));
        self.piece = Decoded::new(self.wanted.iter().map(given));
        self.batch = batch.map(|batch| batch.slice(rows, batch.num_rows() - rows));
        (self.rows_left, self.rows, self.kept) = (self.rows_left - rows, rows, rows);
        Ok(Some(rows))
    }

    fn column(&mut self, slot: usize) -> Result<(ArrayRef, &Type)> {
        match &mut self.wanted[slot] {
            Some(Wanted { flat: Some(flat), layout: Layout::Leaf(leaf), ty, .. }) => {
                if !self.piece.has(slot) {
                    self.piece.decode(slot, |picks| flat.read(self.rows, picks, leaf))?;
                }
                Ok((self.piece.column(slot)?, ty))
            }
            Some(Wanted { layout, ty, .. }) => Ok((layout.convert(self.piece.column(slot)?)?, ty)),
            None => Ok((Arc::new(NullArray::new(self.kept)), &Type::Void)),
        }
    }

    fn retain(&mut self, keep: &BooleanArray) -> Result<()> {
        self.kept = keep.true_count();
        self.piece.retain(keep);
        Ok(())
    }

    fn rows_in_byte(&self) -> Option<f64> {
        Some(self.group.metadata.file_metadata().num_rows() as f64 / self.group.file.len() as f64)
    }

    fn offset(&self, _: usize) -> Result<u64> {
        Ok(start_of(self.group.metadata.row_group(self.group.number)))
    }
}
