//! Block maxima: one pass notes the best value in each lane of each block, and only the blocks that
//! can hold a winner are read again.
//!
//! The maxima are folded into a few times k *witnesses*, each a different value of the row. At least
//! k values reach the k-th best witness, so it is a safe limit whatever the order of the data, and
//! on most data only a few more than k do.
//!
//! O(n) time, close to that of one read when n/k is large, and O(sqrt(nk)) space. As k grows most
//! blocks hold a winner, and the row is read twice.

use fearless_simd::prelude::*;

use super::blocks::{Blocks, best_keys};
use super::columns::COPIED;
use super::cutoff::{SLACK, by_halving, cutoff};
use super::mask::{Mask, Unmasked};
use super::network::TILE;
use super::sieve::Sieve;
use super::{Query, Scratch, float_maxima};
use crate::Element;
use crate::order::{Lane, Vector, floats, load, store};

#[inline(always)]
pub(super) fn collect<T: Element, S: Simd, M: Mask>(
    query: Query<'_, T, S, M>,
    scratch: &mut Scratch<T>,
) {
    Scan::of(query, scratch).revisit(query, scratch);
}

/// What the first pass found. The maxima are in the scratch.
pub(super) struct Scan<L> {
    blocks: Blocks,
    maxima: usize,
    limit: L,
}

impl<L: Lane> Scan<L> {
    #[inline(always)]
    pub(super) fn of<T: Element<Lane = L>, S: Simd, M: Mask>(
        query: Query<'_, T, S, M>,
        scratch: &mut Scratch<T>,
    ) -> Self {
        match Self::of_floats(query, scratch) {
            Some(scan) => scan,
            None => Self::of_keys(query, scratch),
        }
    }

    /// The quicker pass, if the row is a long one of f32 or f64 with no NaN and no mask.
    #[inline(always)]
    pub(super) fn of_floats<T: Element<Lane = L>, S: Simd, M: Mask>(
        query: Query<'_, T, S, M>,
        scratch: &mut Scratch<T>,
    ) -> Option<Self> {
        if !(M::ALLOWS_ALL && floats::are_trusted::<T>()) {
            return None;
        }
        let blocks = Some(Blocks::of(query)).filter(|blocks| blocks.are_selective)?;
        let (maxima, witnesses) = room::<T, S>(blocks, query.lanes.len(), scratch);
        if !float_maxima::fold(query.with(Unmasked, query.k), blocks, maxima, witnesses) {
            return None;
        }
        let limit = safe_limit(query.simd, witnesses, blocks.witnesses::<L, S>(), query.k);
        Some(Self { blocks, maxima: maxima.len(), limit })
    }

    #[inline(always)]
    pub(super) fn of_keys<T: Element<Lane = L>, S: Simd, M: Mask>(
        query: Query<'_, T, S, M>,
        scratch: &mut Scratch<T>,
    ) -> Self {
        let blocks = Blocks::of(query);
        let (maxima, witnesses) = room::<T, S>(blocks, query.lanes.len(), scratch);
        fold(query, blocks, maxima, witnesses);
        let limit = safe_limit(query.simd, witnesses, blocks.witnesses::<L, S>(), query.k);
        Self { blocks, maxima: maxima.len(), limit }
    }

    /// Makes candidates of the values that reach the limit.
    #[inline(always)]
    pub(super) fn revisit<T: Element<Lane = L>, S: Simd, M: Mask>(
        self,
        query: Query<'_, T, S, M>,
        scratch: &mut Scratch<T>,
    ) {
        let Self { blocks, maxima, limit } = self;
        let mut sieve = Sieve::new(query, limit, &mut scratch.candidates, &mut scratch.found);
        let mut tail = 0;
        if blocks.are_selective {
            sieve.offer(0..blocks.start);
            let maxima = &scratch.maxima[..maxima];
            sieve.offer_blocks(blocks, maxima, &mut scratch.to_visit, &mut scratch.witnesses);
            tail = blocks.end;
        }
        sieve.offer(tail..query.lanes.len());
        sieve.close();
    }
}

/// The places of the maxima and of the witnesses. Columns are later copied to the second.
#[inline(always)]
fn room<T: Element, S: Simd>(
    blocks: Blocks,
    n: usize,
    scratch: &mut Scratch<T>,
) -> (&mut [T::Lane], &mut [T::Lane]) {
    let width = if blocks.are_selective { Vector::<T::Lane, S>::LEN } else { 0 };
    // An aligned row has the most blocks.
    let maxima =
        &mut scratch.maxima.room((n >> blocks.len.ilog2()) * width)[..blocks.count * width];
    (maxima, scratch.witnesses.room(COPIED.max(blocks.witnesses::<T::Lane, S>() + SLACK)))
}

/// Folds the blocks' maxima into `witnesses`. It also fills `maxima`, unless that is empty.
#[inline(always)]
pub(super) fn fold<T: Element, S: Simd, M: Mask>(
    query: Query<'_, T, S, M>,
    blocks: Blocks,
    maxima: &mut [T::Lane],
    witnesses: &mut [T::Lane],
) {
    let (simd, width) = (query.simd, Vector::<T::Lane, S>::LEN);
    let count = blocks.witnesses::<T::Lane, S>();
    let (mut fold, mut places) = (0, maxima.chunks_exact_mut(width));
    for (number, block) in query.lanes[blocks.start..blocks.end].chunks(blocks.len).enumerate() {
        let mut best = best_keys(query, block, blocks.start + number * blocks.len);
        if let Some(place) = places.next() {
            query.direction.lane_bits::<T, S>(best).store_slice(place);
        }
        if number >= blocks.folds {
            // Turning the lanes spreads winners that a period in the data keeps in one lane.
            best = best.min(load(simd, witnesses, fold).rotate_elements_left::<1>());
        }
        store::<T::Lane, S>(best, witnesses, fold);
        fold = if fold + width == count { 0 } else { fold + width };
    }
}

/// A limit that at least `k` values reach, from `count` witnesses and their slack.
#[inline(always)]
pub(super) fn safe_limit<L: Lane, S: Simd>(
    simd: S,
    witnesses: &mut [L],
    count: usize,
    k: usize,
) -> L {
    if count < k {
        L::MAX
    } else if count > 2 * TILE * Vector::<L, S>::LEN
        && let Some(limit) = by_halving(simd, &witnesses[..count], (k, k / 12))
    {
        limit
    } else {
        cutoff(simd, witnesses, count, k)
    }
}
