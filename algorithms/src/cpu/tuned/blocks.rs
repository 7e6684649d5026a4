//! Cuts a row into blocks, and finds the best value in each lane of one.

use fearless_simd::prelude::*;

use super::Query;
use super::columns::RUN;
use super::mask::Mask;
use super::network;
use crate::Element;
use crate::order::{Lane, Vector, WORD, blend, load};

/// With w witnesses, random data has -w ln(1 - k/w) candidates: 1.39 k at w = 2 k, and 1.15 k at 4 k.
/// Where a needless candidate means a block to read again, 2 to 8 a winner measured within 2%.
const WITNESSES_PER_K: usize = 4;
/// On short rows, sorting the witnesses is much of the work, and 3 a winner was 17% slower.
const SHORT_WITNESSES_PER_K: usize = 2;
/// A row yields at most a witness for every four values, and a useful limit needs more than k of them.
pub(super) const WITNESSED_FROM_RATIO: usize = 6;
/// Noting a block's maxima costs as much as revisiting this many vectors. With v vectors in the
/// row, the sum of the two costs is least for blocks of sqrt(BLOCK_COST * v / k) vectors.
/// Values of 0.5 and 2 measured the same, and 8 was 15% slower.
const BLOCK_COST: usize = 2;
/// Up to this many quads, sifting a row is quicker than choosing among its blocks, at any k.
const SIFTED_QUADS: usize = 16;

/// A head, equal blocks of whole quads of vectors, and a tail.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    pub start: usize,
    pub end: usize,
    /// The values in a block: a power of two.
    pub len: usize,
    pub count: usize,
    /// The vectors of witnesses.
    pub folds: usize,
    pub are_selective: bool,
}

impl Blocks {
    #[inline(always)]
    pub(super) fn of<T: Element, S: Simd, M: Mask>(query: Query<'_, T, S, M>) -> Self {
        let (n, k, quad) = (query.lanes.len(), query.k, quad::<T, S>());
        if !are_selective::<T, S>(n, k) {
            return Self::unselective(query);
        }
        let start = query.head();
        let quads = (n - start) / quad;
        // It follows from the shape alone, so that no other alignment of a row needs more memory.
        let balanced = ((BLOCK_COST * (n / quad)) as f32 / (4 * k) as f32).sqrt() as usize;
        let len = (balanced + 1).next_power_of_two().max(WORD.div_ceil(quad)).max(RUN / 4);
        let count = quads >> len.ilog2();
        let folds = folds::<T, S>(WITNESSES_PER_K * k).min(count);
        Self {
            start,
            end: start + count * len * quad,
            len: len * quad,
            count,
            folds,
            are_selective: true,
        }
    }

    /// Blocks of one quad, which only yield witnesses.
    #[inline(always)]
    pub(super) fn unselective<T: Element, S: Simd, M: Mask>(query: Query<'_, T, S, M>) -> Self {
        // A head would cost a short row a quad of its witnesses, but a mask is aligned with it.
        let (start, len) = (if M::ALLOWS_ALL { 0 } else { query.head() }, quad::<T, S>());
        let count = (query.lanes.len() - start) / len;
        let folds = folds::<T, S>(SHORT_WITNESSES_PER_K * query.k).min(count);
        Self { start, end: start + count * len, len, count, folds, are_selective: false }
    }

    #[inline(always)]
    pub(super) fn witnesses<L: Lane, S: Simd>(self) -> usize {
        self.folds * Vector::<L, S>::LEN
    }
}

/// The values in a *quad*: four vectors, which are read together.
#[inline(always)]
pub(super) fn quad<T: Element, S: Simd>() -> usize {
    4 * Vector::<T::Lane, S>::LEN
}

/// The vectors that hold `witnesses`, and as many more as cost nothing to sort.
#[inline(always)]
fn folds<T: Element, S: Simd>(witnesses: usize) -> usize {
    network::padded::<T::Lane, S>(witnesses) / Vector::<T::Lane, S>::LEN
}

/// When most blocks would hold a winner, it is quicker to sift them all than to choose among them.
#[inline(always)]
pub(super) fn are_selective<T: Element, S: Simd>(n: usize, k: usize) -> bool {
    n / quad::<T, S>() > SIFTED_QUADS.max(2 * k)
}

/// For each lane, the key of its best value in the block that starts at `start`. A masked value counts
/// as the least of its type, so masks go with the largest values only.
#[inline(always)]
pub(super) fn best_keys<T: Element, S: Simd, M: Mask>(
    query: Query<'_, T, S, M>,
    block: &[T::Lane],
    start: usize,
) -> Vector<T::Lane, S> {
    let (first, rest) = Quads { query, start, rest: block }.split_first();
    query.direction.best_keys::<T, S>(first, rest)
}

/// The vectors of a block, four at a time. The standard adapters are not always inlined into code
/// that has another instruction set.
struct Quads<'a, T: Element, S, M> {
    query: Query<'a, T, S, M>,
    start: usize,
    rest: &'a [T::Lane],
}

impl<T: Element, S: Simd, M: Mask> Quads<'_, T, S, M> {
    const WIDTH: usize = Vector::<T::Lane, S>::LEN;

    #[inline(always)]
    fn split_first(self) -> ([Vector<T::Lane, S>; 4], Self) {
        let (quad, rest) = self.rest.split_at(4 * Self::WIDTH);
        let vectors = [
            self.vector(quad, 0),
            self.vector(quad, 1),
            self.vector(quad, 2),
            self.vector(quad, 3),
        ];
        (vectors, Self { start: self.start + quad.len(), rest, ..self })
    }

    #[inline(always)]
    fn vector(&self, quad: &[T::Lane], number: usize) -> Vector<T::Lane, S> {
        let (Query { simd, mask, .. }, at) = (self.query, number * Self::WIDTH);
        let bits = load(simd, quad, at);
        if M::ALLOWS_ALL {
            return bits;
        }
        let (mut allowed, len) = ([0; 8], Self::WIDTH.div_ceil(8));
        allowed[..len].copy_from_slice(&mask.bytes(self.start, quad.len())[at / 8..][..len]);
        let allowed = u64::from_le_bytes(allowed) >> (at % 8);
        blend(
            allowed,
            bits,
            Vector::<T::Lane, S>::splat(simd, self.query.direction.least_bits::<T>()),
        )
    }
}

impl<T: Element, S: Simd, M: Mask> Iterator for Quads<'_, T, S, M> {
    type Item = [Vector<T::Lane, S>; 4];

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.len() < 4 * Self::WIDTH {
            return None;
        }
        let quad;
        (quad, *self) = Self { ..*self }.split_first();
        Some(quad)
    }
}
