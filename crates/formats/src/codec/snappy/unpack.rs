//! For a window of the block, it is first worked out for all bytes at once where the next element would start if one started
//! there. Going from one element to the next is then a single load.

use std::hint::select_unpredictable;

use skep_values::wide;
use skep_values::word::ONES;

use super::LONGEST;

const WINDOW: usize = 512;
/// No block grows by more than this.
const MOST_GROWTH: usize = 22;

/// What a tag says. Its offset is the two bytes after it, less what `mask` hides, with `high`.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Element {
    length: u16,
    high: u16,
    mask: u16,
}

/// A short literal has an offset that passes the checks on a copy's, and what is rare has one that fails them.
static ELEMENTS: [Element; 256] = {
    let (mut table, mut tag) = ([Element { length: 1, high: 0, mask: 0 }; 256], 0);
    while tag < 256 {
        match (tag & 3, &mut table[tag as usize]) {
            (0, own) if tag >> 2 < 60 => *own = Element { length: (tag >> 2) + 1, high: LONGEST as u16, mask: 0 },
            (1, own) => *own = Element { length: (tag >> 2 & 7) + 4, high: tag >> 5 << 8, mask: 0xFF },
            (2, own) => *own = Element { length: (tag >> 2) + 1, high: 0, mask: 0xFFFF },
            _ => {}
        }
        tag += 1;
    }
    table
};

fn take_size(packed: &mut &[u8]) -> Option<usize> {
    let last = packed.iter().take(5).position(|byte| *byte < 0x80)?;
    let size = packed.split_off(..=last)?.iter().rfold(0, |size, byte| size << 7 | usize::from(byte & 0x7F));
    (size <= MOST_GROWTH * packed.len()).then_some(size)
}

/// What a block says that it unpacks to, if that can be.
pub fn size(mut packed: &[u8]) -> Option<usize> {
    take_size(&mut packed)
}

/// Gives nothing if the block is malformed.
pub fn unpack_onto(packed: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    out.resize(start + size(packed)?, 0);
    unpack(packed, &mut out[start..]).map(drop)
}

/// Gives the length of the result, or nothing if the block is malformed or does not fit.
pub fn unpack(mut packed: &[u8], room: &mut [u8]) -> Option<usize> {
    let (room, mut written) = (room.get_mut(..take_size(&mut packed)?)?, 0);
    while !packed.is_empty() {
        written = wide::run(
            #[inline(always)]
            || usual_elements(&mut packed, room, written),
        );
        written += any_element(&mut packed, room, written)?;
    }
    (written == room.len()).then_some(written)
}

fn any_element(packed: &mut &[u8], room: &mut [u8], written: usize) -> Option<usize> {
    let tag = usize::from(*packed.split_off_first()?);
    let mut number =
        |bytes| Some(packed.split_off(..bytes)?.iter().rfold(0, |all, byte| all << 8 | usize::from(*byte)));
    let (length, offset) = match tag & 3 {
        0 => {
            let length = 1 + if tag >> 2 < 60 { tag >> 2 } else { number((tag >> 2) - 59)? };
            room[written..].get_mut(..length)?.copy_from_slice(packed.split_off(..length)?);
            return Some(length);
        }
        1 => ((tag >> 2 & 7) + 4, tag >> 5 << 8 | number(1)?),
        kind => ((tag >> 2) + 1, number(2 * kind - 2)?),
    };
    let span = room.get_mut(written.checked_sub(offset).filter(|_| offset > 0)?..written + length)?;
    (0..length).for_each(|at| span[offset + at] = span[at]);
    Some(length)
}

/// Stops at an element that is rare, malformed or near an end, so at least one byte is left. Gives what is written by then.
#[inline(always)]
fn usual_elements(packed: &mut &[u8], room: &mut [u8], mut written: usize) -> usize {
    let (output, last) = (room.as_mut_ptr(), room.len().saturating_sub(LONGEST));
    while let Some(window) = packed.first_chunk::<{ WINDOW + LONGEST + 1 }>()
        && (LONGEST..last).contains(&written)
        && ELEMENTS[usize::from(window[0])].high | ELEMENTS[usize::from(window[0])].mask != 0
    {
        let (mut nexts, mut at) = ([0u16; WINDOW], 0);
        for (at, (next, tag)) in (0..).zip(nexts.iter_mut().zip(window)) {
            *next = at + 1 + u16::from(if tag & 3 == 0 { (tag >> 2) + 1 } else { tag & 3 });
        }
        while at < WINDOW && written < last {
            let Element { length, high, mask } = ELEMENTS[usize::from(window[at])];
            let offset = usize::from(u16::from_le_bytes([window[at + 1], window[at + 2]]) & mask | high);
            if offset.wrapping_sub(1) >= written {
                *packed = &packed[at..];
                return written;
            }
            // SAFETY: the offset is within what is written, and `LONGEST` bytes follow both places.
            unsafe {
                let to = output.add(written);
                let from = select_unpredictable(mask == 0, window.as_ptr().add(at + 1), to.sub(offset).cast_const());
                copy(from, to, length.into(), offset);
            }
            (written, at) = (written + usize::from(length), usize::from(nexts[at]));
        }
        *packed = &packed[at..];
    }
    written
}

/// Copies `length` bytes from the front, and maybe more. `from` is at least `distance` away from `to`.
///
/// # Safety
///
/// [`LONGEST`] bytes must follow each, and `length` must be no more.
#[inline(always)]
unsafe fn copy(from: *const u8, to: *mut u8, length: usize, distance: usize) {
    // SAFETY: each step starts before `length`, and its size divides `LONGEST`.
    let step = |at: usize, size: usize| unsafe { std::ptr::copy(from.add(at), to.add(at), size) };
    if length <= distance.min(16) {
        step(0, 16);
    } else if distance >= length.min(16) {
        [0, 16, 32, 48].into_iter().for_each(|at| step(at, 16));
    } else if let 1 | 2 | 4 | 8 = distance {
        // A number that is repeated.
        let mask = u64::MAX >> (64 - 8 * distance);
        let ones = [0, ONES, ONES & 0x00FF_00FF_00FF_00FF, 0, 1 << 32 | 1, 0, 0, 0, 1][distance];
        // SAFETY: the caller's.
        unsafe {
            let word = (u64::from_le_bytes(from.cast::<[u8; 8]>().read()) & mask) * ones;
            to.cast::<[[u8; 8]; LONGEST / 8]>().write([word.to_le_bytes(); _]);
        }
    } else if distance > 8 {
        (0..length).step_by(8).for_each(|at| step(at, 8));
    } else {
        (0..length).for_each(|at| step(std::hint::black_box(at), 1));
    }
}
