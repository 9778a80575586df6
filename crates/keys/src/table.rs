//! A hash table with linear probing, over keys that are stored in the order in which they came.

use std::hash::{BuildHasher, RandomState};

/// Keys are stored in blocks of this many, so that growing copies none.
const BLOCK: usize = 1 << 15;
/// How many keys are looked up together.
const STRIDE: usize = 64;
/// Up to this size a table is in the cache, and is kept sparse.
const CACHED_SLOTS: usize = 1 << 16;
/// How far from its own slot a key is looked for without a branch. The table has this many slots to spare at its end.
const NEAR: usize = 3;

pub const ABSENT: usize = u32::MAX as usize;

/// Starts to bring the memory at this address, which need not be valid, into the cache.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, and every such processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
    }
}

#[derive(Default)]
pub struct Blocks {
    words: usize,
    blocks: Vec<Vec<u64>>,
    count: usize,
}

impl Blocks {
    pub fn new(words: usize) -> Self {
        Self { words, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn size(&self) -> usize {
        self.count * self.words * 8
    }

    #[inline(always)]
    pub fn get(&self, place: usize) -> &[u64] {
        self.get_sized(place, self.words)
    }

    /// `words` is the same as `self.words`, but may be known to the compiler.
    #[inline(always)]
    fn get_sized(&self, place: usize, words: usize) -> &[u64] {
        &self.blocks[place / BLOCK][place % BLOCK * words..][..words]
    }

    #[inline(always)]
    fn open_block(&mut self) -> &mut Vec<u64> {
        if self.count == self.blocks.len() * BLOCK {
            self.blocks.push(Vec::with_capacity(if self.count == 0 { 0 } else { BLOCK * self.words }));
        }
        &mut self.blocks[self.count / BLOCK]
    }

    pub fn extend(&mut self, mut keys: &[u64]) {
        while !keys.is_empty() {
            let fitting;
            (fitting, keys) = keys.split_at(keys.len().min((BLOCK - self.count % BLOCK) * self.words));
            self.open_block().extend_from_slice(fitting);
            self.count += fitting.len() / self.words;
        }
    }
}

pub struct Table {
    /// Zero, or a key's place plus one in the bits of `mask`, and part of its hash in the others.
    slots: Vec<u32>,
    mask: u32,
    seeds: [u64; 2],
}

impl Default for Table {
    fn default() -> Self {
        Self { slots: Vec::new(), mask: 0, seeds: [0, 1].map(|it| RandomState::new().hash_one(it)) }
    }
}

#[inline(always)]
fn is_same(a: &[u64], b: &[u64]) -> bool {
    a.iter().zip(b).fold(0, |differences, (a, b)| differences | (a ^ b)) == 0
}

/// A bit for each key that is the same as the one before it.
#[inline(always)]
fn repeats(keys: &[u64], words: usize) -> u64 {
    let pairs = keys.chunks_exact(words).zip(keys[words..].chunks_exact(words));
    pairs.rfold(0, |bits, (before, key)| (bits | u64::from(is_same(before, key))) << 1)
}

/// The positions of the bits that are set.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Calls a method with the number of words in a key as a constant, or with 0 if there are many.
macro_rules! sized {
    ($words:expr, $table:ident.$method:ident $args:tt) => {
        match $words {
            1 => $table.$method::<1> $args,
            2 => $table.$method::<2> $args,
            3 => $table.$method::<3> $args,
            4 => $table.$method::<4> $args,
            5 => $table.$method::<5> $args,
            6 => $table.$method::<6> $args,
            _ => $table.$method::<0> $args,
        }
    };
}

impl Table {
    pub fn size(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    /// The slot where a key belongs, and the bits of its hash that a slot holds.
    #[inline(always)]
    fn hash(&self, key: &[u64]) -> (u32, u32) {
        let mix = |hash: u64, pair: &[u64]| {
            let product = u128::from(pair[0] ^ hash) * u128::from(pair.get(1).unwrap_or(&0) ^ self.seeds[1]);
            product as u64 ^ (product >> 64) as u64
        };
        let hash = key.chunks(2).fold(self.seeds[0], mix).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((hash >> 32) as u32 & self.mask, hash as u32 & !self.mask)
    }

    /// Appends to `numbers` the place in `stored` of each of `keys`, and stores those that are new.
    pub fn number(&mut self, stored: &mut Blocks, keys: &[u64], numbers: &mut Vec<usize>) {
        sized!(stored.words, self.number_sized(stored, keys, numbers))
    }

    #[inline(never)]
    fn number_sized<const WORDS: usize>(&mut self, stored: &mut Blocks, keys: &[u64], numbers: &mut Vec<usize>) {
        let words = if WORDS == 0 { stored.words } else { WORDS };
        for stride in keys.chunks(STRIDE * words) {
            self.grow::<WORDS>(stored);
            let (start, (hashes, misses)) = (numbers.len(), self.guess(stored, stride, words, numbers));
            // Sorted rows bring new keys in runs, and a branch on where each run ends would often mispredict.
            let repeats = if misses & misses >> 1 != 0 { misses & repeats(stride, words) } else { 0 };
            for row in ones(misses & !repeats) {
                numbers[start + row] = self.place(stored, &stride[row * words..][..words], hashes[row]);
            }
            ones(repeats).for_each(|row| numbers[start + row] = numbers[start + row - 1]);
        }
    }

    /// Like [`Self::number`], with [`ABSENT`] for a key that is new. Something must have been stored.
    pub fn look_up(&self, stored: &Blocks, keys: &[u64], numbers: &mut Vec<usize>) {
        sized!(stored.words, self.look_up_sized(stored, keys, numbers))
    }

    #[inline(never)]
    fn look_up_sized<const WORDS: usize>(&self, stored: &Blocks, keys: &[u64], numbers: &mut Vec<usize>) {
        let words = if WORDS == 0 { stored.words } else { WORDS };
        for stride in keys.chunks(STRIDE * words) {
            let (start, (hashes, misses)) = (numbers.len(), self.guess(stored, stride, words, numbers));
            for row in ones(misses) {
                numbers[start + row] =
                    self.find(stored, &stride[row * words..][..words], hashes[row]).unwrap_or(ABSENT);
            }
        }
    }

    /// Appends the places of keys as far as they can be found without a branch. Gives the hashes, and a bit for each key
    /// whose place is not right.
    #[inline(always)]
    fn guess(
        &self,
        stored: &Blocks,
        stride: &[u64],
        words: usize,
        numbers: &mut Vec<usize>,
    ) -> ([(u32, u32); STRIDE], u64) {
        let (keys, start, rows) = (stride.chunks_exact(words), numbers.len(), stride.len() / words);
        let (hashes, mut misses) = (self.hash_all(keys.clone()), 0);
        let Some(last) = (stored.count as u32).checked_sub(1) else {
            numbers.resize(start + rows, 0);
            return (hashes, u64::MAX >> (64 - rows));
        };
        // Of the slots nearby, one with the same bits of the hash leaves the least.
        let likely = |&(at, tag): &(u32, u32)| {
            self.slots[at as usize..][..NEAR].iter().fold(last, |least, slot| least.min((slot ^ tag).wrapping_sub(1)))
                as usize
        };
        numbers.extend(hashes[..rows].iter().map(likely));
        if self.slots.len() > CACHED_SLOTS + NEAR {
            for key in numbers[start..].iter().map(|place| stored.get_sized(*place, words)) {
                prefetch(&key[0]);
                prefetch(&key[words - 1]);
            }
        }
        for (key, place) in keys.zip(&numbers[start..]).rev() {
            misses = misses << 1 | u64::from(!is_same(stored.get_sized(*place, words), key));
        }
        (hashes, misses)
    }

    #[inline(always)]
    fn hash_all<'k>(&self, keys: impl Iterator<Item = &'k [u64]>) -> [(u32, u32); STRIDE] {
        let mut hashes = [(0, 0); STRIDE];
        for (hash, key) in hashes.iter_mut().zip(keys) {
            *hash = self.hash(key);
            prefetch(self.slots.as_ptr().wrapping_add(hash.0 as usize));
        }
        hashes
    }

    /// The key's place, or else the free slot where it belongs.
    #[inline(always)]
    fn find(&self, stored: &Blocks, key: &[u64], (mut at, tag): (u32, u32)) -> Result<usize, usize> {
        loop {
            let slot = self.slots[at as usize];
            let place = ((slot & self.mask) as usize).checked_sub(1).ok_or(at as usize)?;
            if slot & !self.mask == tag && is_same(stored.get_sized(place, key.len()), key) {
                return Ok(place);
            }
            at = (at + 1) & self.mask;
        }
    }

    #[inline(always)]
    fn place(&mut self, stored: &mut Blocks, key: &[u64], hash: (u32, u32)) -> usize {
        self.find(stored, key, hash).unwrap_or_else(
            #[inline(always)]
            |free| {
                stored.open_block().extend(key.iter().copied());
                stored.count += 1;
                self.slots[free] = hash.1 | stored.count as u32;
                stored.count - 1
            },
        )
    }

    #[inline(always)]
    fn grow<const WORDS: usize>(&mut self, stored: &Blocks) {
        let needed = stored.count + STRIDE;
        if needed * if self.slots.len() < CACHED_SLOTS { 8 } else { 2 } > self.slots.len() {
            // A small table grows in longer steps.
            let size = if self.slots.len() < 1 << 20 { (self.mask as usize + 1) * 4 } else { needed * 2 };
            self.rebuild::<WORDS>(stored, size.max(32 * STRIDE).next_power_of_two());
        }
    }

    #[inline(never)]
    fn rebuild<const WORDS: usize>(&mut self, stored: &Blocks, size: usize) {
        let (words, mut count) = (if WORDS == 0 { stored.words } else { WORDS }, 0);
        self.slots = Vec::new();
        // Fresh memory that is read before it is written takes two faults, and the second interrupts every other thread.
        (self.slots, self.mask) =
            (Vec::from_iter(std::iter::repeat_n(std::hint::black_box(0), size + NEAR)), size as u32 - 1);
        for stride in stored.blocks.iter().flat_map(|block| block.chunks(STRIDE * words)) {
            for &(mut at, tag) in &self.hash_all(stride.chunks_exact(words))[..stride.len() / words] {
                while self.slots[at as usize] != 0 {
                    at = (at + 1) & self.mask;
                }
                count += 1;
                self.slots[at as usize] = tag | count;
            }
        }
    }
}
