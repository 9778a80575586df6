//! Rows that are not lines, and so may hold any byte. Where each ends is kept beside the piece.

use skep_core::Result;

pub trait Records: Send {
    /// Adds a piece's worth of rows, or none at the end.
    fn fill(&mut self, rows: &mut Rows) -> Result<()>;
}

pub struct Rows {
    pub bytes: Vec<u8>,
    /// What is put after each row.
    terminator: u8,
    /// For each row, the offset after its terminator, and where it or its block is in the file.
    pub ends: Vec<u32>,
    offsets: Vec<u64>,
}

impl Rows {
    pub fn new(terminator: u8) -> Self {
        Self { bytes: Vec::new(), terminator, ends: Vec::new(), offsets: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, row: &[u8], offset: u64) {
        self.bytes.extend_from_slice(row);
        self.bytes.push(self.terminator);
        self.ends.push(self.bytes.len() as u32);
        self.offsets.push(offset);
    }

    /// The next piece, which these then describe.
    pub fn next(&mut self, source: &mut dyn Records) -> Result<Option<Vec<u8>>> {
        self.ends.clear();
        self.offsets.clear();
        source.fill(self)?;
        Ok(Some(std::mem::take(&mut self.bytes)).filter(|piece| !piece.is_empty()))
    }

    /// Where the row at this offset in the piece came from.
    pub fn offset_of(&self, offset: usize) -> u64 {
        self.offsets[self.ends.partition_point(|end| *end as usize <= offset)]
    }
}
