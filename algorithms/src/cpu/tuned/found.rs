//! Lists the indices of the values that lie in a window.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64, u32x8};

use super::Query;
use super::blocks::Blocks;
use super::mask::Mask;
use crate::Element;
use crate::order::{Lane, WORD, Window, compress, for_each_kind};

/// The most indices that are asked for at a time. Their values are then still in the L1 cache, unless
/// they are so sparse that it does not matter.
pub(super) const BATCH: usize = 256;
/// Indices are taken from a sparse word this many at a time, whether or not it has that many, since
/// a branch for each would be mispredicted.
const UNROLL: usize = 3;
/// The indices that one vector of AVX-512 holds.
const PACKED_BYTES: usize = 16;

/// With fewer than one winner in this many values, empty words are worth a branch to skip. It
/// gained 10% to 25% at one in 3,500, and lost 20% at one in 1,000.
const RARE_FROM_RATIO: usize = 2048;

const NUMBERS: [u8; WORD] = {
    let (mut numbers, mut number) = ([0; WORD], 0);
    while number < WORD {
        numbers[number] = number as u8;
        number += 1;
    }
    numbers
};

/// More indices than a limit for `k` usually admits, so that only a poor limit is tightened.
#[inline(always)]
pub(super) fn unusual(k: usize) -> usize {
    BATCH.min(2 * k + WORD / 4)
}

/// Indices, in rising order.
#[repr(C)]
pub(super) struct Found {
    indices: [u32; BATCH + WORD],
    len: usize,
}

impl Default for Found {
    fn default() -> Self {
        Self { indices: [0; _], len: 0 }
    }
}

impl Found {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    pub(super) fn indices(&self) -> &[u32] {
        &self.indices[..self.len]
    }

    #[inline(always)]
    pub(super) fn indices_mut(&mut self) -> &mut [u32] {
        &mut self.indices[..self.len]
    }

    /// The indices, which are under 2^31, and then the greatest lane up to a length of `len`.
    #[inline(always)]
    pub(super) fn padded(&mut self, len: usize) -> &mut [i32] {
        let lanes = bytemuck::cast_slice_mut(&mut self.indices[..len]);
        lanes[self.len..].fill(i32::MAX);
        lanes
    }

    #[inline(always)]
    pub(super) fn retain(&mut self, keeps: impl Fn(u32) -> bool) {
        let mut kept = 0;
        for place in 0..self.len {
            self.indices[kept] = self.indices[place];
            kept += usize::from(keeps(self.indices[place]));
        }
        self.len = kept;
    }

    /// Lists every index under `len`, which is at most [`BATCH`].
    #[inline(always)]
    pub(super) fn set_all<S: Simd>(&mut self, simd: S, len: usize) {
        let (width, mut numbers) = (S::u32s::LEN, S::u32s::from_fn(simd, |lane| lane as u32));
        for places in self.indices[..len.next_multiple_of(width)].chunks_exact_mut(width) {
            numbers.store_slice(places);
            numbers += width as u32;
        }
        self.len = len;
    }

    /// One of the first [`BATCH`] indices, with no bounds check to pay for.
    #[inline(always)]
    pub(super) fn get(&self, position: usize) -> u32 {
        self.indices[position % BATCH]
    }

    /// Adds the values of `part` that are in the window, until there are `enough`, which is at most
    /// [`BATCH`]. Returns where it stopped.
    #[inline(always)]
    pub(super) fn sift<T: Element, S: Simd, M: Mask>(
        &mut self,
        query: Query<'_, T, S, M>,
        window: Window<T>,
        Range { mut start, end }: Range<usize>,
        enough: usize,
    ) -> usize {
        let Query { simd, lanes, k, mask, .. } = query;
        let (mut len, enough) = (self.len, enough.min(BATCH));
        let mut words = lanes[start..end].as_chunks::<WORD>().0.iter();
        let density = Density::of(lanes.len(), k);
        let least = u32::from((end - start) / RARE_FROM_RATIO > k);
        let mut base = S::u32s::splat(simd, start as u32);
        for_each_kind!(window: T => {
            while len < enough && let Some(word) = words.next() {
                let word = window.contains(simd, word) & mask.word(start);
                if word.count_ones() >= least {
                    len += push(self.places(len), word, (start as u32, base), density);
                }
                (start, base) = (start + WORD, base + WORD as u32);
            }
            if len < enough && start < end {
                let mut copy = None;
                let (word, skipped) = last_word(lanes, start, &mut copy);
                let word = window.contains(simd, word) >> skipped & mask.word(start);
                let word = word & !(u64::MAX << (end - start));
                (len, start) = (len + push(self.places(len), word, (start as u32, base), density), end);
            }
        });
        self.len = len;
        start
    }

    /// The same for the words `words` of the blocks that are listed, counted through them all.
    #[inline(always)]
    pub(super) fn sift_blocks<T: Element, S: Simd, M: Mask>(
        &mut self,
        query: Query<'_, T, S, M>,
        window: Window<T>,
        (blocks, listed): (Blocks, &[u32]),
        (mut word, enough): (usize, usize),
    ) -> usize {
        let Query { simd, lanes, mask, .. } = query;
        let (mut len, enough, shift) = (self.len, enough.min(BATCH), (blocks.len / WORD).ilog2());
        let words = lanes[blocks.start..].as_chunks::<WORD>().0;
        for_each_kind!(window: T => while len < enough && let Some(&block) = listed.get(word >> shift) {
            let number = (block as usize) << shift | word & !(usize::MAX << shift);
            let start = blocks.start + number * WORD;
            let bits = window.contains(simd, &words[number]) & mask.word(start);
            let base = (start as u32, S::u32s::splat(simd, start as u32));
            len += push(self.places(len), bits, base, Density::SPARSE);
            word += 1;
        });
        self.len = len;
        word
    }

    /// Turns indices into the numbers of their runs of `len`, and keeps each that is `from` or more once.
    #[inline(always)]
    pub(super) fn coarsen(&mut self, len: usize, mut from: u32) {
        let mut kept = 0;
        for place in 0..self.len {
            let number = self.indices[place] / len as u32;
            self.indices[kept] = number;
            (kept, from) = (kept + usize::from(number >= from), from.max(number + 1));
        }
        self.len = kept;
    }

    /// Adds the values from `start` on that the mask allows, until there are [`BATCH`]. Returns where
    /// it stopped.
    #[inline(always)]
    pub(super) fn list_allowed<S: Simd>(
        &mut self,
        simd: S,
        mask: impl Mask,
        Range { mut start, end }: Range<usize>,
    ) -> usize {
        let mut len = self.len;
        while len < BATCH && start < end {
            let word = mask.word(start) & u64::MAX >> (start + WORD).saturating_sub(end);
            let base = (start as u32, S::u32s::splat(simd, start as u32));
            len += push::<S>(self.places(len), word, base, Density::SPARSE);
            start += WORD;
        }
        self.len = len;
        start
    }

    #[inline(always)]
    fn places(&mut self, from: usize) -> &mut [u32; WORD] {
        self.indices[from..].first_chunk_mut().expect("a word's room follows a batch")
    }
}

/// How many set bits most words have at most. Taking that many whatever a word holds saves a
/// mispredicted branch.
#[derive(Clone, Copy)]
pub(super) struct Density(usize);

impl Density {
    pub(super) const SPARSE: Self = Self(UNROLL);

    /// For `count` bits among `n`: about two standard deviations over a word's mean.
    #[inline(always)]
    pub(super) fn of(n: usize, count: usize) -> Self {
        match count {
            _ if count <= n / 44 => Self::SPARSE,
            _ if count <= n / 19 => Self(2 * UNROLL),
            _ if count <= n / 11 => Self(3 * UNROLL),
            _ if count <= n / 6 => Self(PACKED_BYTES),
            _ => Self(WORD),
        }
    }
}

/// Writes `base + i` for each set bit `i` of `word`, and returns their number. The base is given twice,
/// since the ways of doing it need it in different registers.
#[inline(always)]
pub(super) fn push<S: Simd>(
    places: &mut [u32; WORD],
    word: u64,
    base: (u32, impl SimdInt<S, Element = u32>),
    Density(usual): Density,
) -> usize {
    let count = word.count_ones() as usize;
    if S::u8s::LEN == WORD {
        match usual.max(count) <= PACKED_BYTES {
            true => by_bytes(word, base.1, places),
            false => by_vectors(word, base.1, places),
        }
    } else if usual > 3 * UNROLL {
        by_table(base.1.token(), word, base.0, places);
    } else {
        let mut rest = by_bits(word, base.0, &mut places[..UNROLL]);
        if usual > UNROLL || rest != 0 {
            rest = by_bits(rest, base.0, &mut places[UNROLL..2 * UNROLL]);
            if usual > 2 * UNROLL || rest != 0 {
                rest = by_bits(rest, base.0, &mut places[2 * UNROLL..3 * UNROLL]);
                if rest != 0 {
                    by_table(base.1.token(), word, base.0, places);
                }
            }
        }
    }
    count
}

/// A word that holds the values from `start` on, and how many others come before them. It is borrowed
/// from the row, if that has a whole one.
#[inline(always)]
fn last_word<'a, L: Lane>(
    lanes: &'a [L],
    start: usize,
    copy: &'a mut Option<[L; WORD]>,
) -> (&'a [L; WORD], usize) {
    let rest = &lanes[start..];
    match (rest.first_chunk(), lanes.last_chunk()) {
        (Some(word), _) => (word, 0),
        (None, Some(word)) => (word, WORD - rest.len()),
        (None, None) => {
            let word = copy.insert([L::MIN; WORD]);
            word[..rest.len()].copy_from_slice(rest);
            (word, 0)
        }
    }
}

/// Where a vector holds a byte for every bit, one instruction packs them all.
#[inline(always)]
fn by_bytes<S: Simd, V: SimdInt<S, Element = u32>>(word: u64, base: V, places: &mut [u32]) {
    let simd = base.token();
    let packed = compress(u8x64::from_slice(simd, &NUMBERS), mask8x64::from_bitmask(simd, word));
    let mut widened = [0; 16];
    for lane in 0..16 {
        widened[lane] = packed[lane].into();
    }
    (V::from_slice(simd, &widened[..V::LEN]) + base).store_slice(&mut places[..V::LEN]);
}

#[inline(always)]
fn by_bits(mut word: u64, base: u32, places: &mut [u32]) -> u64 {
    for place in places {
        *place = base.wrapping_add(word.trailing_zeros());
        word &= word.wrapping_sub(1);
    }
    word
}

#[inline(always)]
fn by_vectors<S: Simd, V: SimdInt<S, Element = u32>>(word: u64, base: V, places: &mut [u32; WORD]) {
    let first = V::from_fn(base.token(), |lane| lane as u32) + base;
    for vector in 0..WORD / V::LEN {
        let start = vector * V::LEN;
        let before = (word & !(u64::MAX << start)).count_ones() as usize;
        let packed =
            compress(first + start as u32, V::Mask::from_bitmask(base.token(), word >> start));
        packed.store_slice(&mut places[before..before + V::LEN]);
    }
}

/// Looks up the set bits of each byte.
#[inline(never)]
fn by_table<S: Simd>(simd: S, word: u64, base: u32, places: &mut [u32; WORD]) {
    static SET_BITS: [[u8; 8]; 256] = {
        let (mut table, mut entry) = ([[0; 8]; 256], 0);
        while entry < 256 * 8 {
            let (byte, bit): (usize, usize) = (entry / 8, entry % 8);
            table[byte][(byte % (1 << bit)).count_ones() as usize] = bit as u8;
            entry += 1;
        }
        table
    };
    simd.vectorize(
        #[inline(always)]
        || {
            let (mut base, mut len) = (u32x8::splat(simd, base), 0);
            for byte in word.to_le_bytes() {
                let bits = u32x8::from_fn(simd, |lane| SET_BITS[usize::from(byte)][lane].into());
                (bits + base).store_slice(&mut places[len..len + 8]);
                (base, len) = (base + 8, len + byte.count_ones() as usize);
            }
        },
    );
}
