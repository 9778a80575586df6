//! Snappy's raw format. In a column's bytes, literals and copies are a few bytes long, and the usual codecs spend their time
//! waiting: where one element starts is known only when the one before it is done. These shorten that wait, or overlap two.

mod pack;
mod unpack;

pub use pack::pack;
pub use unpack::{size, unpack, unpack_onto};

/// The most bytes that one copy stands for.
const LONGEST: usize = 64;

#[cfg(test)]
mod tests {
    use super::*;

    /// With literals and copies of all lengths, from near and far.
    fn text(random: &mut fastrand::Rng, size: usize) -> Vec<u8> {
        let (mut text, longest, letters) = (vec![0], 2 << random.u32(..9), random.u8(1..));
        while text.len() < size {
            let (length, reach) = (random.usize(1..longest), text.len().min(1 << random.u32(..18)));
            match (random.bool(), random.usize(1..=reach)) {
                (true, offset) => (0..length).for_each(|_| text.push(text[text.len() - offset])),
                (false, _) => text.extend((0..length).map(|_| random.u8(..=letters))),
            }
        }
        text.truncate(size);
        text
    }

    fn unpacked(packed: &[u8]) -> Option<Vec<u8>> {
        let mut plain = vec![7];
        unpack_onto(packed, &mut plain).map(|()| plain.split_off(1))
    }

    #[test]
    fn it_agrees_with_the_library_on_sound_and_damaged_blocks() {
        let mut random = fastrand::Rng::with_seed(6);
        for round in 0..1500 {
            let size = if round % 100 == 0 { 300_000 } else { random.usize(..4 << (round % 11)) };
            let (plain, mut ours) = (text(&mut random, size), vec![7]);
            pack(&plain, &mut ours);
            let theirs = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
            assert!(size < 300_000 || ours.len() < theirs.len() * 5 / 4);
            for mut packed in [ours.split_off(1), theirs] {
                assert!(unpacked(&packed).unwrap() == plain);
                for _ in 0..4 {
                    assert!(unpacked(&packed) == snap::raw::Decoder::new().decompress_vec(&packed).ok());
                    let at = random.usize(..packed.len());
                    packed[at] = random.u8(..) & if at < 5 { packed[at] } else { 0xFF };
                }
            }
        }
    }

    #[test]
    fn a_copy_may_have_an_offset_of_four_bytes() {
        assert_eq!(unpacked(&[5, 1 << 2, b'a', b'b', 2 << 2 | 3, 2, 0, 0, 0]).unwrap(), b"ababa");
    }
}
