//! The first pass of block maxima for f32 and f64, with the processor's own maximum.
//!
//! It takes fewer instructions than the pass that makes keys, and gives way to that one at a NaN.

use fearless_simd::prelude::*;

use super::blocks::Blocks;
use super::{Query, prefetch};
use crate::Element;
use crate::order::floats::{NanWatch, best_apart, better, worst};
use crate::order::{Vector, store};

/// The parts of a row that can be read side by side.
pub(super) const STREAMS: usize = 4;
/// A shorter row is read as one stream, since it is likely to be in the nearest caches.
const STREAMED_FROM_BYTES: usize = 1 << 17;
/// NaNs are looked for after this many blocks, so that a row which has them wastes little.
const UNWATCHED_BLOCKS: usize = 8;

/// Fills `maxima` and `witnesses` as [`super::block_maxima::fold`] does. Returns false at a NaN.
#[inline(never)]
pub(super) fn fold<T: Element, S: Simd>(
    query: Query<'_, T, S>,
    blocks: Blocks,
    maxima: &mut [T::Lane],
    witnesses: &mut [T::Lane],
) -> bool {
    query.simd.vectorize(
        #[inline(always)]
        || match query.direction.is_largest() {
            true => fold_towards::<T, S, true>(query, blocks, maxima, witnesses),
            false => fold_towards::<T, S, false>(query, blocks, maxima, witnesses),
        },
    )
}

#[inline(always)]
fn fold_towards<T: Element, S: Simd, const LARGEST: bool>(
    query: Query<'_, T, S>,
    blocks: Blocks,
    maxima: &mut [T::Lane],
    witnesses: &mut [T::Lane],
) -> bool {
    let (simd, width, len) = (query.simd, Vector::<T::Lane, S>::LEN, blocks.len);
    let (worst, mut nans) = (worst::<T, S, LARGEST>(simd), NanWatch::<T, S>::new(simd));
    let (row, maxima) =
        (&query.lanes[blocks.start..blocks.end], &mut maxima[..blocks.count * width]);
    let apart = if query.streams == STREAMS && size_of_val(row) >= STREAMED_FROM_BYTES {
        blocks.count / STREAMS
    } else {
        0
    };

    let (part, quad) = (apart * len, 4 * width);
    let streams =
        [&row[..part], &row[part..][..part], &row[2 * part..][..part], &row[3 * part..][..part]];
    let mut at = 0;
    for number in 0..apart {
        let ([mut a, mut b, mut c, mut d], end) = ([worst; STREAMS], part.min(at + len));
        while at < end {
            let quads = [
                &streams[0][at..][..quad],
                &streams[1][at..][..quad],
                &streams[2][at..][..quad],
                &streams[3][at..][..quad],
            ];
            for quad in quads {
                prefetch::soon(quad);
            }
            a = admit::<T, S, LARGEST>(a, quads[0], &mut nans);
            b = admit::<T, S, LARGEST>(b, quads[1], &mut nans);
            c = admit::<T, S, LARGEST>(c, quads[2], &mut nans);
            d = admit::<T, S, LARGEST>(d, quads[3], &mut nans);
            at += quad;
        }
        store::<T::Lane, S>(a, maxima, number * width);
        store::<T::Lane, S>(b, maxima, (apart + number) * width);
        store::<T::Lane, S>(c, maxima, (2 * apart + number) * width);
        store::<T::Lane, S>(d, maxima, (3 * apart + number) * width);
        if number % UNWATCHED_BLOCKS == 0 && nans.saw_any() {
            return false;
        }
    }
    let mut rest = &row[STREAMS * apart * len..];
    for number in STREAMS * apart..blocks.count {
        let block;
        (block, rest) = rest.split_at(len);
        let best = best_in::<T, S, LARGEST>(simd, block, &mut nans);
        store::<T::Lane, S>(best, maxima, number * width);
        if number % UNWATCHED_BLOCKS == 0 && nans.saw_any() {
            return false;
        }
    }

    // The extra place in a step spreads winners that a period in the data keeps in one lane.
    let step = blocks.folds.max(4) * width + 1;
    for first in (0..blocks.folds.div_ceil(4)).map(|quad| 4 * quad * width) {
        let mut quad = best_apart::<T, S, LARGEST>(simd, &maxima[first..], step);
        for spare in blocks.folds..4 {
            let own = if blocks.folds == 2 { spare - 2 } else { 0 };
            quad[own] = better::<T, S, LARGEST>(quad[own], quad[spare]);
        }
        for (number, best) in quad.into_iter().enumerate() {
            let keys = query.direction.lane_keys::<T, T::Lane, S>(best);
            store::<T::Lane, S>(keys, witnesses, first + number * width);
        }
    }
    !nans.saw_any()
}

/// For each lane, the key of its best value in a block, unless that has a NaN.
#[inline(always)]
pub(super) fn best_keys<T: Element, S: Simd>(
    query: Query<'_, T, S>,
    block: &[T::Lane],
) -> Option<Vector<T::Lane, S>> {
    let mut nans = NanWatch::new(query.simd);
    let best = match query.direction.is_largest() {
        true => best_in::<T, S, true>(query.simd, block, &mut nans),
        false => best_in::<T, S, false>(query.simd, block, &mut nans),
    };
    if nans.saw_any() { None } else { Some(query.direction.lane_keys::<T, T::Lane, S>(best)) }
}

#[inline(always)]
fn best_in<T: Element, S: Simd, const LARGEST: bool>(
    simd: S,
    mut block: &[T::Lane],
    nans: &mut NanWatch<T, S>,
) -> Vector<T::Lane, S> {
    let mut best = worst::<T, S, LARGEST>(simd);
    while let Some((quad, rest)) = block.split_at_checked(4 * Vector::<T::Lane, S>::LEN) {
        (best, block) = (admit::<T, S, LARGEST>(best, quad, nans), rest);
    }
    best
}

/// The best of each lane of `best` and of a quad of vectors.
#[inline(always)]
fn admit<T: Element, S: Simd, const LARGEST: bool>(
    best: Vector<T::Lane, S>,
    quad: &[T::Lane],
    nans: &mut NanWatch<T, S>,
) -> Vector<T::Lane, S> {
    better::<T, S, LARGEST>(best, nans.best_of::<LARGEST>(quad))
}
