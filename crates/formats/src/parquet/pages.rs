//! A column's pages. The library is told that those in Snappy are not packed, since skep's own codec is quicker.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::read::File;
use crate::codec::snappy;

pub fn open(file: &Arc<File>, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Box<dyn PageReader>> {
    let pages = |chunk| SerializedPageReader::new(Arc::clone(file), chunk, rows, None);
    if chunk.compression() != Compression::SNAPPY {
        return Ok(Box::new(pages(chunk)?));
    }
    Ok(Box::new(Unpacking(pages(&chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?)?)))
}

struct Unpacking(SerializedPageReader<File>);

fn unpacked(mut page: Page) -> Result<Page> {
    let (bytes, levels) = match &mut page {
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        Page::DataPageV2 { is_compressed: false, .. } => return Ok(page),
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
        }
    };
    // A page of NULLs may have nothing after its levels.
    let plain = bytes.split_at_checked(levels).and_then(|(levels, packed)| {
        let mut plain = levels.to_vec();
        (packed.is_empty() || snappy::unpack_onto(packed, &mut plain).is_some()).then_some(plain)
    });
    *bytes = plain.ok_or_else(|| ParquetError::General("a page does not unpack".into()))?.into();
    Ok(page)
}

impl Iterator for Unpacking {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Unpacking {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.0.get_next_page()?.map(unpacked).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.0.at_record_boundary()
    }
}
