//! The two halves of a block are packed side by side. A step takes the same path whether or not it finds a match, so that the
//! processor can work on one half while the other waits.

use std::hint::select_unpredictable as select;

use super::LONGEST;

const HASH_BITS: u32 = 14;
/// A literal of up to this many bytes is written without a branch.
const SHORT: usize = 32;
/// Below this, a second table would cost more than it saves, and what the halves have in common would matter.
const WORTH_HALVING: usize = 64 << 10;

/// For each hash of four bytes, the low bits of the place where they were last seen.
type Seen = [u16; 1 << HASH_BITS];

struct Lane<'a> {
    plain: &'a [u8],
    at: usize,
    /// The bytes from here to `at` will be a literal.
    done: usize,
    /// There is [`room`] from where this started.
    to: *mut u8,
}

/// A match saves at least the tag of a short literal before it, and a long literal's tag has at most five bytes.
fn room(size: usize) -> usize {
    size + size / 12 + 2 * SHORT
}

/// Appends `plain`, which must be shorter than 4 GB.
pub fn pack(plain: &[u8], out: &mut Vec<u8>) {
    let groups = plain.len().max(1).ilog2() / 7;
    out.extend((0..=groups).map(|at| (plain.len() >> (7 * at)) as u8 & 0x7F | u8::from(at < groups) << 7));
    let (front, back) = plain.split_at(if plain.len() < WORTH_HALVING { plain.len() } else { plain.len() / 2 });
    out.reserve(room(front.len()) + room(back.len()));
    let starts = [0, room(front.len())].map(|at| out.as_mut_ptr().wrapping_add(out.len() + at));
    let [mut a, mut b] = [(front, starts[0]), (back, starts[1])].map(|(plain, to)| Lane { plain, at: 1, done: 0, to });
    let [seen_a, seen_b] = &mut [[0; 1 << HASH_BITS]; 2];
    // SAFETY: each lane has its room, and steps only while it goes on. What they wrote is then closed up.
    unsafe {
        while a.goes_on() && b.goes_on() {
            a.step(seen_a);
            b.step(seen_b);
        }
        let (middle, length) = (a.finish(seen_a), b.finish(seen_b).offset_from_unsigned(starts[1]));
        std::ptr::copy(starts[1], middle, length);
        out.set_len(out.len() + middle.offset_from_unsigned(starts[0]) + length);
    }
}

/// # Safety
///
/// There must be room for the bytes and five more.
#[cold]
unsafe fn literal(bytes: &[u8], to: *mut u8) -> *mut u8 {
    let Some(last) = bytes.len().checked_sub(1) else { return to };
    let extra = if last < 60 { 0 } else { last.ilog2() as usize / 8 + 1 };
    let tag = if extra == 0 { last } else { 59 + extra } << 2 | last << 8;
    // SAFETY: the caller's.
    unsafe {
        to.copy_from(tag.to_le_bytes().as_ptr(), 1 + extra);
        to.add(1 + extra).copy_from(bytes.as_ptr(), bytes.len());
        to.add(1 + extra + bytes.len())
    }
}

impl Lane<'_> {
    #[inline(always)]
    fn goes_on(&self) -> bool {
        self.at + LONGEST < self.plain.len()
    }

    #[inline(always)]
    unsafe fn finish(mut self, seen: &mut Seen) -> *mut u8 {
        // SAFETY: as in `pack`.
        unsafe {
            while self.goes_on() {
                self.step(seen);
            }
            literal(&self.plain[self.done..], self.to)
        }
    }

    /// # Safety
    ///
    /// The lane must [go on](Self::goes_on), and `seen` must be its own.
    #[inline(always)]
    unsafe fn step(&mut self, seen: &mut Seen) {
        let (at, input) = (self.at, self.plain.as_ptr());
        // SAFETY: all places are before `at + LONGEST - 16`. An offset leads to an earlier place, or one with its low bits.
        let bytes = |at: usize| unsafe { u128::from_le_bytes(input.add(at).cast::<[u8; 16]>().read()) };
        let hash = (bytes(at) as u32).wrapping_mul(0x9E37_79B1) >> (32 - HASH_BITS);
        let offset = usize::from((at as u16).wrapping_sub(std::mem::replace(&mut seen[hash as usize], at as u16)));
        let same = |skip: usize| (bytes(at + skip) ^ bytes(at + skip - offset)).trailing_zeros() as usize / 8;
        let mut length = same(0);
        if length == 16 || at - self.done > SHORT {
            if length < 4 || offset == 0 {
                // The longer there has been no match, the fewer places are tried.
                self.at += 1 + (at - self.done) / SHORT;
                return;
            }
            for whole in [16, 32, 48] {
                if length == whole {
                    length += same(whole);
                }
            }
            if at - self.done > SHORT {
                // SAFETY: the lane has its room.
                (self.to, self.done) = (unsafe { literal(&self.plain[self.done..at], self.to) }, at);
            }
        }
        let (waiting, is_match, is_near) = (at - self.done, length >= 4, (length < 12) & (offset < 2048));
        let tag = select(is_near, 1 | length.wrapping_sub(4) << 2 | offset >> 8 << 5, 2 | length.wrapping_sub(1) << 2);
        // SAFETY: the lane has its room. Without a match, all this is written over.
        let end = unsafe {
            self.to.write((waiting.wrapping_sub(1) << 2) as u8);
            self.to.add(1).copy_from_nonoverlapping(input.add(self.done), SHORT);
            let copy = self.to.add(waiting + usize::from(waiting > 0));
            copy.cast::<[u8; 4]>().write(((tag | offset << 8) as u32).to_le_bytes());
            copy.add(3 - usize::from(is_near))
        };
        self.at += select(is_match, length, 1);
        (self.to, self.done) = (select(is_match, end, self.to), select(is_match, self.at, self.done));
    }
}
