//! Integers of one width, packed from the top bit of each byte down.

/// Appends `count` of them. `bytes` has them all, and the more it has beyond them, the fewer take the slow way.
pub fn unpack(bytes: &[u8], width: u8, count: usize, out: &mut Vec<i64>) {
    let (end, width) = (out.len() + count, usize::from(width));
    out.reserve(count + 8);
    #[cfg(target_arch = "x86_64")]
    let bytes = match skep_values::wide::has_avx2() {
        // SAFETY: the processor has the feature.
        true => unsafe { x86::unpack(bytes, width, count.div_ceil(8), out) },
        false => bytes,
    };
    unpack_portable(bytes, width, end.saturating_sub(out.len()).div_ceil(8), out);
    out.truncate(end);
}

fn unpack_portable(bytes: &[u8], width: usize, eights: usize, out: &mut Vec<i64>) {
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => unpack_eights::<$width>(bytes, eights, out),)*
                _ => unpack_eights::<64>(bytes, eights, out),
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 26 28 30 32 40 48 56)
}

/// Eight values fill `WIDTH` bytes, so with that known, all their offsets and shifts are.
fn unpack_eights<const WIDTH: usize>(bytes: &[u8], eights: usize, out: &mut Vec<i64>) {
    // Widths above 32 are whole bytes, so one load of eight bytes always holds a value.
    let eight = |bytes: &[u8]| -> [i64; 8] {
        let word = |at: usize| u64::from_be_bytes(bytes[at * WIDTH / 8..].first_chunk().copied().unwrap_or_default());
        std::array::from_fn(|at| (word(at) << (at * WIDTH % 8) >> (64 - WIDTH)) as i64)
    };
    for start in (0..eights).map(|eighth| eighth * WIDTH) {
        out.extend(match bytes.get(start..start + WIDTH + 8) {
            Some(enough) => eight(enough),
            None => {
                let mut padded = [0; 64 + 8];
                padded[..bytes.len() - start].copy_from_slice(&bytes[start..]);
                eight(&padded)
            }
        });
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    /// Each pair of values is loaded as 16 bytes. For each width and each of eight values: which of those bytes make its
    /// word, and by how many bits that word starts early.
    static PLACES: [[[u64; 8]; 2]; 65] = {
        let (mut table, mut at) = ([[[0; 8]; 2]; 65], 0);
        while at < 65 * 8 {
            let (width, value) = (at / 8, at % 8);
            let first = value * width / 8 - value / 2 * 2 * width / 8;
            table[width][0][value] = 0x0001_0203_0405_0607 + first as u64 * skep_values::word::ONES;
            table[width][1][value] = (value * width % 8) as u64;
            at += 1;
        }
        table
    };

    /// Takes up to so many eights, as long as 16 more bytes follow them. Gives the bytes that are left.
    #[target_feature(enable = "avx2")]
    pub fn unpack<'b>(bytes: &'b [u8], width: usize, eights: usize, out: &mut Vec<i64>) -> &'b [u8] {
        let eights = if eights * width + 16 <= bytes.len() { eights } else { bytes.len().saturating_sub(16) / width };
        let ([picks, shifts], excess) = (&PLACES[width], _mm256_set1_epi64x(64 - width as i64));
        out.reserve(8 * eights);
        // SAFETY: each load starts within the eights, which 16 bytes follow. Each store is within what was reserved.
        unsafe {
            let halves = |table: &[u64; 8]| [0, 4].map(|at| _mm256_loadu_si256(table[at..].as_ptr().cast()));
            let (picks, shifts, end) = (halves(picks), halves(shifts), out.as_mut_ptr().add(out.len()));
            for eighth in 0..eights {
                let pair = |at: usize| bytes.as_ptr().add(eighth * width + at * width / 4).cast();
                for half in 0..2 {
                    let words =
                        _mm256_shuffle_epi8(_mm256_loadu2_m128i(pair(2 * half + 1), pair(2 * half)), picks[half]);
                    let values = _mm256_srlv_epi64(_mm256_sllv_epi64(words, shifts[half]), excess);
                    _mm256_storeu_si256(end.add(8 * eighth + 4 * half).cast(), values);
                }
            }
            out.set_len(out.len() + 8 * eights);
        }
        &bytes[eights * width..]
    }
}

#[test]
fn every_width_comes_out_as_the_portable_way_has_it() {
    let mut random = fastrand::Rng::with_seed(4);
    for width in super::integers::WIDTHS.repeat(20) {
        let count = random.usize(..100);
        let size = (count * usize::from(width)).div_ceil(8) + random.usize(..40);
        let (bytes, [mut found, mut expected]) = (Vec::from_iter((0..size).map(|_| random.u8(..))), [vec![7], vec![7]]);
        unpack(&bytes, width, count, &mut found);
        unpack_portable(&bytes, width.into(), count.div_ceil(8), &mut expected);
        assert_eq!(found, expected[..=count]);
    }
}
