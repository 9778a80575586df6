//! Numbers for the strings that are too long for a key. They are looked up by their hashes, and then compared.

use std::hash::BuildHasher;

use crate::table::{ABSENT, Blocks, Table};

const LARGEST_ARENA: usize = 4 << 20;

pub struct LongStrings {
    hasher: foldhash::quality::RandomState,
    table: Table,
    hashes: Blocks,
    /// Each string's arena, and its start and end there.
    places: Vec<[u32; 3]>,
    arenas: Vec<Vec<u8>>,
}

impl Default for LongStrings {
    fn default() -> Self {
        let (hasher, table, places, arenas) = Default::default();
        Self { hasher, table, hashes: Blocks::new(1), places, arenas }
    }
}

impl LongStrings {
    pub fn size(&self) -> usize {
        let bytes: usize = self.arenas.iter().map(Vec::len).sum();
        bytes + size_of_val(&self.places[..]) + self.table.size() + self.hashes.size()
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[u8] {
        let [arena, start, end] = self.places[number].map(|it| it as usize);
        &self.arenas[arena][start..end]
    }

    fn hashes(&self, strings: &[&[u8]]) -> Vec<u64> {
        strings.iter().map(|string| self.hasher.hash_one(string)).collect()
    }

    pub fn number(&mut self, strings: &[&[u8]]) -> Vec<usize> {
        self.number_hashed(strings, &self.hashes(strings))
    }

    /// Gives [`ABSENT`] for a string that has no number.
    pub fn look_up(&self, strings: &[&[u8]]) -> Vec<usize> {
        if self.places.is_empty() {
            vec![ABSENT; strings.len()]
        } else {
            self.look_up_hashed(strings, &self.hashes(strings))
        }
    }

    fn look_up_hashed(&self, strings: &[&[u8]], hashes: &[u64]) -> Vec<usize> {
        let mut numbers = Vec::with_capacity(strings.len());
        self.table.look_up(&self.hashes, hashes, &mut numbers);
        numbers.iter().filter(|it| **it != ABSENT).for_each(|number| crate::prefetch(self.get(*number).as_ptr()));
        for ((string, number), hash) in strings.iter().zip(&mut numbers).zip(hashes) {
            if *number != ABSENT && self.get(*number) != *string {
                *number = self.look_up_hashed(&[string], &[hash.wrapping_add(1)])[0];
            }
        }
        numbers
    }

    fn number_hashed(&mut self, strings: &[&[u8]], hashes: &[u64]) -> Vec<usize> {
        let mut numbers = Vec::with_capacity(strings.len());
        self.table.number(&mut self.hashes, hashes, &mut numbers);
        for (string, number) in strings.iter().zip(&numbers) {
            match *number == self.places.len() {
                true => self.store(string),
                false => crate::prefetch(self.get(*number).as_ptr()),
            }
        }
        for ((string, number), hash) in strings.iter().zip(&mut numbers).zip(hashes) {
            // Of two strings with one hash, the second takes the next.
            if self.get(*number) != *string {
                *number = self.number_hashed(&[string], &[hash.wrapping_add(1)])[0];
            }
        }
        numbers
    }

    fn store(&mut self, string: &[u8]) {
        if self.arenas.last().is_none_or(|arena| arena.capacity() - arena.len() < string.len()) {
            let size = LARGEST_ARENA.min(4096 << self.arenas.len().min(16));
            self.arenas.push(Vec::with_capacity(string.len().max(size)));
        }
        let number = self.arenas.len() - 1;
        let arena = &mut self.arenas[number];
        self.places.push([number, arena.len(), arena.len() + string.len()].map(|it| it as u32));
        arena.extend_from_slice(string);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_with_one_hash_are_told_apart() {
        let (mut long, strings) = (LongStrings::default(), ["a", "b", "c", "b", "d", "a"].map(str::as_bytes));
        let numbers = long.number_hashed(&strings, &[7, 7, 8, 7, 7, 7]);
        assert_eq!(numbers, [0, 2, 1, 2, 3, 0]);
        assert!(numbers.iter().map(|number| long.get(*number)).eq(strings));
        assert_eq!(long.look_up_hashed(&[b"d", b"e"], &[7, 7]), [3, ABSENT]);
    }
}
