//! Sampled threshold: guess the limit from a sample, with a margin, and sift the row once.
//!
//! If a share k/n of the row wins, about that share of the sample does. The limit is taken a few
//! standard deviations further down the sample, and if fewer than k values reach it after all, the
//! row is sifted again with a looser one. The sample is of whole vectors, which cost no more to fetch
//! than single values, unless good values come in clumps.
//!
//! O(n) time, and O(k) space besides the sample.
//! It reads the row once at any k, and so wins when k is large. With a
//! small k, a sample that says much about the top of the row costs more than block maxima do.

use fearless_simd::prelude::*;

use super::cutoff::{SLACK, cutoff};
use super::mask::Mask;
use super::sieve::Sieve;
use super::{Query, Scratch, spread};
use crate::Element;
use crate::order::{Lane, Vector, blend, load};

/// The margin, in standard deviations. About one random row in a thousand is sifted twice.
const MARGIN: f32 = 3.0;
/// A needless candidate costs as much as sampling this many values. With r winners expected in the
/// sample, k * MARGIN / sqrt(r) candidates are needless, and the sample has r * n / k values.
/// Values from 3 to 12 measured within 7% of each other.
const CANDIDATE_COST: f32 = 6.0;
/// Clumps that multiply the variance by this much leave a margin of under two standard deviations.
const CLUMPED: usize = 3;
/// Below this n/k, keys are packed straight from the row. Unsorted, that was 1.3x to 1.5x as fast at 2
/// and 4, level at 8, and 0.8x at 16.
const DENSE_BELOW_RATIO: usize = 8;

#[inline(always)]
pub(super) fn collect<T: Element, S: Simd, M: Mask>(
    query: Query<'_, T, S, M>,
    scratch: &mut Scratch<T>,
) {
    let Scratch { candidates, found, witnesses, .. } = scratch;
    let (n, k) = (query.lanes.len(), query.k);
    let share = k as f32 / n as f32;
    let len = sample_len(query);
    let sample = witnesses.room(len + SLACK);

    let expected = len as f32 * share;
    let mut rank = (expected + MARGIN * (expected * (1.0 - share)).sqrt()) as usize + 2;
    loop {
        let mut limit = T::Lane::MAX;
        if rank <= len {
            draw(query, &mut sample[..len]);
            limit = cutoff(query.simd, sample, len, rank);
            if is_clumped(query, len, limit) {
                draw_singly(query, &mut sample[..len]);
                limit = cutoff(query.simd, sample, len, rank);
            }
        }
        let mut sieve = Sieve::new(query, limit, candidates, found);
        if M::ALLOWS_ALL && k > n / DENSE_BELOW_RATIO {
            sieve.offer_dense();
        } else {
            sieve.offer(0..n);
        }
        sieve.close();
        if candidates.len() >= k {
            return;
        }
        // The first miss is usually narrow. More mean data that defeats the sample, so the limit is
        // soon dropped altogether.
        let is_first = (rank as f32) < 2.0 * expected + 4.0;
        rank = rank.saturating_mul(if is_first { 2 } else { rank });
    }
}

#[inline(always)]
pub(super) fn sample_len<T: Element, S: Simd, M>(query: Query<'_, T, S, M>) -> usize {
    let (n, k, width) = (query.lanes.len(), query.k, Vector::<T::Lane, S>::LEN);
    let share = k as f32 / n as f32;
    // The r for which the two costs have the least sum.
    let winners = (0.5 * MARGIN * CANDIDATE_COST * k as f32 * share).cbrt().powi(2);
    ((winners / share) as usize).next_multiple_of(width).min(n / 4 / width * width)
}

/// Takes the keys of one aligned vector from each of many equal stretches of the row.
#[inline(always)]
pub(super) fn draw<T: Element, S: Simd, M: Mask>(
    query: Query<'_, T, S, M>,
    sample: &mut [T::Lane],
) {
    let (Query { simd, lanes, direction, mask, .. }, width) = (query, Vector::<T::Lane, S>::LEN);
    let (start, worst) = (query.head(), Vector::<T::Lane, S>::splat(simd, T::Lane::MAX));
    let vectors = spread(sample.len() / width, (lanes.len() - start) / width);
    for (place, vector) in sample.chunks_exact_mut(width).zip(vectors) {
        let at = start + vector * width;
        let keys = direction.lane_keys::<T, T::Lane, S>(load(simd, lanes, at));
        blend(mask.word(at), keys, worst).store_slice(place);
    }
}

/// Whether the values of the sample that reach `limit` come in clumps. Their number then varies far more
/// than the margin allows for.
///
/// Its variance is estimated from the differences between neighbouring vectors. That leaves out trends,
/// which a sample of equal stretches follows well.
#[inline(always)]
fn is_clumped<T: Element, S: Simd, M: Mask>(
    query: Query<'_, T, S, M>,
    len: usize,
    limit: T::Lane,
) -> bool {
    let (Query { simd, lanes, direction, mask, .. }, width) = (query, Vector::<T::Lane, S>::LEN);
    let (start, mut last, mut sum, mut squares) = (query.head(), 0, 0, 0);
    for vector in spread(len / width, (lanes.len() - start) / width) {
        let at = start + vector * width;
        let keys = direction.lane_keys::<T, T::Lane, S>(load(simd, lanes, at));
        let count = (keys.simd_le(limit).to_bitmask() & mask.word(at)).count_ones() as usize;
        (sum, squares, last) = (sum + count, squares + count.abs_diff(last).pow(2), count);
    }
    // In random order the variance is about the sum. One run of winners has two edges.
    squares / 2 > CLUMPED * sum + width * width
}

/// Takes the key of one value from each of many equal stretches of the row.
#[inline(never)]
fn draw_singly<T: Element, S: Simd, M: Mask>(query: Query<'_, T, S, M>, sample: &mut [T::Lane]) {
    query.simd.vectorize(
        #[inline(always)]
        || {
            let (Query { simd, lanes, direction, mask, .. }, width) =
                (query, Vector::<T::Lane, S>::LEN);
            let least = direction.least_bits::<T>();
            for (at, place) in spread(sample.len(), lanes.len()).zip(&mut *sample) {
                *place = if mask.word(at) & 1 == 1 { lanes[at] } else { least };
            }
            for place in sample.chunks_exact_mut(width) {
                direction.lane_keys::<T, T::Lane, S>(load(simd, place, 0)).store_slice(place);
            }
        },
    );
}
