//! Finds every occurrence of three chosen bytes, 64 bytes at a time: the first pass over delimited text and JSON.

/// Where the marks of a text are. A *separator* is the frequent kind, such as a comma, and a *break* the rare kind,
/// such as a line end.
#[derive(Debug, Default, PartialEq)]
pub struct Marks {
    /// Zero, and then the offset just after each mark. So the text between marks `i` and `i + 1` is
    /// `after[i]..after[i + 1] - 1`.
    pub after: Vec<u32>,
    /// The indexes into `after` of the breaks.
    pub breaks: Vec<u32>,
}

impl Marks {
    /// Replaces the contents with the marks of `text`, which must be shorter than 4 GB.
    #[inline]
    pub fn find(&mut self, text: &[u8], separator: u8, breaks: [u8; 2]) {
        self.find_with::<false>(text, separator, breaks);
    }

    /// The same, tuned for texts that mostly have no break at all if they are `RARE`.
    #[inline]
    pub fn find_with<const RARE: bool>(&mut self, text: &[u8], separator: u8, breaks: [u8; 2]) {
        self.reset(text);
        #[cfg(target_arch = "x86_64")]
        if x86::has_avx512() {
            // SAFETY: the processor has the features.
            return unsafe { x86::find_avx512::<RARE>(self, text, separator, breaks) };
        } else if x86::has_avx2() {
            // SAFETY: as above.
            return unsafe { x86::find_avx2::<RARE>(self, text, separator, breaks) };
        }
        self.find_portable(text, separator, breaks);
    }

    fn reset(&mut self, text: &[u8]) {
        assert!(text.len() < u32::MAX as usize);
        self.after.clear();
        self.after.push(0);
        self.breaks.clear();
    }

    fn find_portable(&mut self, text: &[u8], separator: u8, breaks: [u8; 2]) {
        for at in memchr::memchr3_iter(separator, breaks[0], breaks[1], text) {
            if breaks.contains(&text[at]) {
                self.breaks.push(self.after.len() as u32);
            }
            self.after.push(at as u32 + 1);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::Marks;
    pub use crate::wide::has_avx2;

    /// Room is made for this many bytes at a time, so that a long line with few marks takes little memory.
    const STRETCH: usize = 1 << 16;

    #[inline]
    pub fn has_avx512() -> bool {
        is_x86_feature_detected!("avx512vbmi2") && is_x86_feature_detected!("avx512bw") && has_avx2()
    }

    /// Calls `classify` on each block for its masks of all marks and of breaks. `store` must write `base` plus the
    /// position of each set bit to the pointer, which has room for 64 values.
    #[inline(always)]
    fn each_block<const RARE: bool>(
        marks: &mut Marks,
        text: &[u8],
        classify: impl Fn(&[u8]) -> (u64, u64),
        store: impl Fn(u64, u32, *mut u32),
    ) {
        let mut base = 1;
        for stretch in text.chunks(STRETCH) {
            marks.after.reserve(stretch.len() + 64);
            marks.breaks.reserve(stretch.len() + 64);
            let (after, breaks) = (marks.after.as_mut_ptr(), marks.breaks.as_mut_ptr());
            let (mut count, mut break_count) = (marks.after.len(), marks.breaks.len());
            let (whole, rest) = stretch.as_chunks::<64>();
            let mut record = |(all, mut pending): (u64, u64)| {
                // SAFETY: a stretch has no more marks than bytes, and 64 more than that were reserved.
                unsafe {
                    store(all, base, after.add(count));
                    let end = break_count + pending.count_ones() as usize;
                    // The first break is stored whether or not there is one, which saves a branch that mispredicts.
                    while !RARE || pending != 0 {
                        let before = all & pending.wrapping_sub(1) & !pending;
                        breaks.add(break_count).write(count as u32 + before.count_ones());
                        pending &= pending.wrapping_sub(1);
                        if pending == 0 {
                            break;
                        }
                        break_count += 1;
                    }
                    break_count = end;
                }
                count += all.count_ones() as usize;
                base = base.wrapping_add(64);
            };
            for block in whole {
                record(classify(block));
            }
            if !rest.is_empty() {
                let ((all, breaks), present) = (classify(rest), (1 << rest.len()) - 1);
                record((all & present, breaks & present));
            }
            // SAFETY: that many values were written.
            unsafe {
                marks.after.set_len(count);
                marks.breaks.set_len(break_count);
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,bmi1,bmi2,popcnt")]
    pub fn find_avx512<const RARE: bool>(marks: &mut Marks, text: &[u8], separator: u8, breaks: [u8; 2]) {
        let [separator, first, second] = [separator, breaks[0], breaks[1]].map(|byte| _mm512_set1_epi8(byte as i8));
        let counting: [u8; 64] = std::array::from_fn(|at| at as u8);
        // SAFETY: the array has 64 bytes.
        let counting = unsafe { _mm512_loadu_si512(counting.as_ptr().cast()) };
        let classify = |block: &[u8]| {
            // SAFETY: the mask limits the load to the bytes of `block`.
            let bytes = unsafe { _mm512_maskz_loadu_epi8(u64::MAX >> (64 - block.len()), block.as_ptr().cast()) };
            let breaks = _mm512_cmpeq_epi8_mask(bytes, first) | _mm512_cmpeq_epi8_mask(bytes, second);
            (_mm512_cmpeq_epi8_mask(bytes, separator) | breaks, breaks)
        };
        each_block::<RARE>(marks, text, classify, |bits, base, out| {
            let (packed, base) = (_mm512_maskz_compress_epi8(bits, counting), _mm512_set1_epi32(base as i32));
            let put = |quarter: usize, positions| {
                let values = _mm512_add_epi32(_mm512_cvtepu8_epi32(positions), base);
                // SAFETY: `out` has room for 64 values.
                unsafe { _mm512_storeu_si512(out.add(16 * quarter).cast(), values) }
            };
            put(0, _mm512_castsi512_si128(packed));
            put(1, _mm512_extracti32x4_epi32::<1>(packed));
            if bits.count_ones() > 32 {
                put(2, _mm512_extracti32x4_epi32::<2>(packed));
                put(3, _mm512_extracti32x4_epi32::<3>(packed));
            }
        });
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub fn find_avx2<const RARE: bool>(marks: &mut Marks, text: &[u8], separator: u8, breaks: [u8; 2]) {
        let [separator, first, second] = [separator, breaks[0], breaks[1]].map(|byte| _mm256_set1_epi8(byte as i8));
        let classify_whole = |block: &[u8; 64]| {
            // SAFETY: both loads are inside the block.
            let halves = [0, 32].map(|at| unsafe { _mm256_loadu_si256(block.as_ptr().add(at).cast()) });
            let equal = |byte| {
                let [low, high] = halves.map(|half| _mm256_movemask_epi8(_mm256_cmpeq_epi8(half, byte)) as u32);
                u64::from(low) | u64::from(high) << 32
            };
            let breaks = equal(first) | equal(second);
            (equal(separator) | breaks, breaks)
        };
        let classify = |block: &[u8]| match block.first_chunk() {
            Some(whole) => classify_whole(whole),
            None => {
                let mut padded = [0; 64];
                padded[..block.len()].copy_from_slice(block);
                classify_whole(&padded)
            }
        };
        each_block::<RARE>(marks, text, classify, |mut bits, base, out| {
            for eighth in 0..8 {
                for at in 0..8 {
                    // SAFETY: `out` has room for 64 values.
                    unsafe { out.add(8 * eighth + at).write(base.wrapping_add(bits.trailing_zeros())) };
                    bits &= bits.wrapping_sub(1);
                }
                if bits == 0 {
                    break;
                }
            }
        });
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_agrees_with_the_portable_one() {
        type Kernel = unsafe fn(&mut Marks, &[u8], u8, [u8; 2]);
        let kernels: [(bool, Kernel); 4] = [
            (x86::has_avx2(), x86::find_avx2::<false>),
            (x86::has_avx2(), x86::find_avx2::<true>),
            (x86::has_avx512(), x86::find_avx512::<false>),
            (x86::has_avx512(), x86::find_avx512::<true>),
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..3000 {
            let (length, alphabet) = (if round % 500 == 0 { 140_000 } else { random.usize(..300) }, random.u8(2..40));
            let text: Vec<u8> = (0..length).map(|_| random.u8(..alphabet)).collect();
            let (separator, breaks) = (random.u8(..3), [random.u8(..4), random.u8(..4)]);
            let (mut expected, mut found) = (Marks::default(), Marks::default());
            expected.reset(&text);
            expected.find_portable(&text, separator, breaks);
            for (_, kernel) in kernels.iter().filter(|(present, _)| *present) {
                found.reset(&text);
                // SAFETY: the processor has the kernel's features.
                unsafe { kernel(&mut found, &text, separator, breaks) };
                assert_eq!(found, expected);
            }
        }
    }
}
