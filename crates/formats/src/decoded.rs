//! A piece of a columnar file, and which of its rows the filters have left so far.

use arrow::array::{ArrayRef, BooleanArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use skep_core::Result;
use skep_values::wide;
use skep_values::word::ONES;

/// Positions of rows, rising. Nothing stands for all of them.
pub type Picks<'a> = Option<&'a [u32]>;

#[derive(Default)]
pub struct Decoded {
    kept: Option<UInt32Array>,
    /// Those that have been decoded, each with the rows that had been kept by then.
    columns: Vec<Option<(ArrayRef, Option<UInt32Array>)>>,
}

impl Decoded {
    /// With the columns that have been decoded whole already.
    pub fn new(columns: impl IntoIterator<Item = Option<ArrayRef>>) -> Self {
        Self { kept: None, columns: columns.into_iter().map(|column| Some((column?, None))).collect() }
    }

    pub fn retain(&mut self, keep: &BooleanArray) {
        let mut kept = positions(keep.values());
        if let Some(before) = &self.kept {
            kept.iter_mut().for_each(|at| *at = before.values()[*at as usize]);
        }
        self.kept = Some(kept.into());
    }

    pub fn has(&self, at: usize) -> bool {
        self.columns[at].is_some()
    }

    /// Gives a column that it does not have yet, which `decode` makes of the rows that are left.
    pub fn decode(&mut self, at: usize, decode: impl FnOnce(Picks) -> Result<ArrayRef>) -> Result<()> {
        self.columns[at] = Some((decode(self.kept.as_ref().map(|kept| &kept.values()[..]))?, self.kept.clone()));
        Ok(())
    }

    pub fn column(&self, at: usize) -> Result<ArrayRef> {
        let (column, then) =
            self.columns[at].as_ref().ok_or_else(|| skep_core::Error::internal("a column was not decoded"))?;
        let positions = match (&self.kept, then) {
            (Some(now), None) => now.clone(),
            (Some(now), Some(then)) if now.len() < then.len() => {
                now.unary(|row| then.values().partition_point(|it| *it < row) as u32)
            }
            _ => return Ok(column.clone()),
        };
        Ok(arrow::compute::take(column, &positions, None)?)
    }
}

/// Converts the values that are picked.
#[inline]
pub fn gather<T: Copy, U>(values: &[T], picks: Picks, convert: impl Fn(T) -> U) -> Vec<U> {
    match picks {
        None => wide::collect(values.iter().map(move |value| convert(*value))),
        Some(picks) => picks.iter().map(|at| convert(values[*at as usize])).collect(),
    }
}

/// For each byte, the positions of the bits that are set.
pub static SET_BITS: [[u32; 8]; 256] = {
    let (mut table, mut at) = ([[0; 8]; 256], 0usize);
    while at < 256 * 8 {
        let (bits, bit) = (at / 8, at % 8);
        if bits >> bit & 1 == 1 {
            table[bits][(bits % (1 << bit)).count_ones() as usize] = bit as u32;
        }
        at += 1;
    }
    table
};

/// Where the bits that are set are. Unless they are few, they are found eight at a time, with no branch.
pub fn positions(bits: &BooleanBuffer) -> Vec<u32> {
    let count = bits.count_set_bits();
    if count * 16 < bits.len() {
        return bits.set_indices_u32().collect();
    }
    let (mut positions, mut found) = (vec![0; count + 8], 0);
    for (word, start) in bits.bit_chunks().iter_padded().zip((0..).step_by(64)) {
        // The counts of all eight bytes, side by side.
        let pairs = word - (word >> 1 & (ONES * 0x55));
        let fours = (pairs & (ONES * 0x33)) + (pairs >> 2 & (ONES * 0x33));
        let counts = ((fours + (fours >> 4)) & (ONES * 0x0F)).to_le_bytes();
        for (at, byte) in word.to_le_bytes().into_iter().enumerate() {
            positions[found..found + 8]
                .copy_from_slice(&SET_BITS[usize::from(byte)].map(|bit| start + 8 * at as u32 + bit));
            found += usize::from(counts[at]);
        }
    }
    positions.truncate(count);
    positions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_those_of_the_set_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        for share in 0..=255 {
            let bits = (0..random.usize(5..400)).map(|_| random.u8(..) <= share).collect::<BooleanBuffer>();
            let bits = bits.slice(3, bits.len() - 5);
            assert_eq!(positions(&bits), Vec::from_iter(bits.set_indices_u32()));
        }
    }
}
