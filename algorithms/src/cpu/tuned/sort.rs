//! Sorts candidates by key, and keeps ties in the order in which they came.
//!
//! Quicksort splits them until a part fits the sorting network. That sorts their `codes`, and the
//! few keys that those misplace are then sorted again.

use fearless_simd::prelude::*;

use super::codes::Coding;
use super::cutoff::{SAMPLE, sample};
use super::keys::{first_descent, midpoint, range};
use super::network::{self, TILE_LANES};
use super::pairs::Pairs;
use crate::order::Lane;

/// The network takes parts of up to this many keys. With AVX-512, half as many measured the same.
pub(super) const NETWORK_KEYS: usize = 2048;
/// The codes that such a part needs on any instruction set.
pub(super) const MOST_CODES: usize = NETWORK_KEYS + TILE_LANES;
/// Up to this many keys are sorted by insertion.
const INSERTED: usize = 4;

/// The memory of a sort.
pub(super) struct Sorter<'a, K> {
    spare: Pairs<'a, K>,
    codes: &'a mut [i32],
}

/// What is known of a part that is to be sorted.
#[derive(Clone, Copy, Default)]
struct Part {
    /// Its pairs are at the front of the spare memory, and not yet in their own places.
    is_spare: bool,
    /// It came from a lopsided split.
    is_lopsided: bool,
}

impl<'a, K: Lane> Sorter<'a, K> {
    /// Each half of `spare` is a tile longer than the candidates. So is `codes`, or [`MOST_CODES`] long.
    #[inline(always)]
    pub(super) fn new(spare: &'a mut [K], codes: &'a mut [i32]) -> Self {
        let (keys, indices) = spare.split_at_mut(spare.len() / 32 * 16);
        Self { spare: Pairs { keys, indices }, codes }
    }

    #[inline(always)]
    pub(super) fn sort<S: Simd>(&mut self, simd: S, pairs: Pairs<'_, K>) {
        self.sort_part(simd, pairs, Part::default());
    }

    #[inline(always)]
    fn sort_part<S: Simd>(&mut self, simd: S, mut pairs: Pairs<'_, K>, part: Part) {
        if pairs.len() <= INSERTED {
            self.bring(&mut pairs, part);
            by_insertion(pairs);
        } else if pairs.len() <= NETWORK_KEYS {
            self.by_network(simd, pairs, part);
        } else {
            self.by_partition(simd, pairs, part);
        }
    }

    /// Puts the pairs in their own places, as they are.
    #[inline(always)]
    fn bring(&mut self, pairs: &mut Pairs<'_, K>, part: Part) {
        if part.is_spare {
            pairs.copy_from(&self.spare.part(0..pairs.len()));
        }
    }

    /// After a lopsided split the range of the keys is halved, which bounds the depth on any keys.
    #[inline(never)]
    fn by_partition<S: Simd>(&mut self, simd: S, mut pairs: Pairs<'_, K>, part: Part) {
        simd.vectorize(
            #[inline(always)]
            || {
                let len = pairs.len();
                let keys = if part.is_spare { &self.spare.keys[..len] } else { &*pairs.keys };
                let pivot = if part.is_lopsided {
                    match range(simd, keys) {
                        (low, high) if low == high => return self.bring(&mut pairs, part),
                        range => midpoint(range),
                    }
                } else {
                    sample(simd, keys, SAMPLE / 2)
                };
                let split = pairs.split(simd, pivot, &mut self.spare, part.is_spare);
                // The worse side goes first, which frees the spare memory for the other.
                for (side, is_spare) in [(split..len, true), (0..split, false)] {
                    let is_lopsided = !part.is_lopsided && side.len() > len - len / 8;
                    self.sort_part(simd, pairs.part(side), Part { is_spare, is_lopsided });
                }
            },
        );
    }

    #[inline(never)]
    fn by_network<S: Simd>(&mut self, simd: S, mut pairs: Pairs<'_, K>, part: Part) {
        simd.vectorize(
            #[inline(always)]
            || {
                let len = pairs.len();
                let (low, high) =
                    range(simd, if part.is_spare { &self.spare.keys[..len] } else { pairs.keys });
                if low == high {
                    return self.bring(&mut pairs, part);
                } else if !part.is_spare {
                    self.spare.part(0..len).copy_from(&pairs);
                }
                let coding = Coding::new((low, high), len);
                network::sort(simd, coding.encode(simd, self.spare.keys, len, self.codes));
                let (keys, indices, codes) =
                    (&self.spare.keys[..len], &self.spare.indices[..len], &self.codes[..len]);
                let (sorted_keys, sorted_indices) =
                    (&mut pairs.keys[..len], &mut pairs.indices[..len]);
                for place in 0..len {
                    let position = coding.position(codes[place]);
                    (sorted_keys[place], sorted_indices[place]) =
                        (keys[position], indices[position]);
                }
                if !coding.is_lossless() {
                    self.settle(simd, pairs, coding);
                }
            },
        );
    }

    /// Sorts each run of keys that share their leading bits and are not yet in order.
    #[inline(always)]
    fn settle<S: Simd>(&mut self, simd: S, mut pairs: Pairs<'_, K>, coding: Coding<K>) {
        let mut end = 0;
        while let Some(offset) = first_descent(simd, &pairs.keys[end..]) {
            let (before, after) = pairs.keys.split_at(end + offset);
            let shares = |key: &&K| coding.leading(**key) == coding.leading(after[0]);
            let start = before.len() - before.iter().rev().take_while(shares).count();
            end = before.len() + after.iter().take_while(shares).count();
            self.sort(simd, pairs.part(start..end));
        }
    }
}

fn by_insertion<K: Lane>(Pairs { keys, indices }: Pairs<'_, K>) {
    for next in 1..keys.len() {
        let mut place = next;
        while place > 0 && keys[place - 1] > keys[place] {
            keys.swap(place - 1, place);
            indices.swap(place - 1, place);
            place -= 1;
        }
    }
}
