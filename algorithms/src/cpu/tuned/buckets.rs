//! Approximate top-k: keep the best j of each of b buckets, and select among those survivors.
//!
//! Index i belongs to bucket i mod b. So the row is read as *lines* of b values, a vector of a line
//! serves that many buckets, and winners that crowd together fall in different ones. The pass has no
//! threshold and no branch on the data. A winner is lost only if j better ones share its bucket.
//!
//! O(nj) time and O(bj) space. Chern et al., "TPU-KNN", 2022, for j = 1; Key et al., "Approximate
//! Top-k for Increased Parallelism", 2024, for any j.

use fearless_simd::prelude::*;

use super::Key;
use super::candidates::Candidates;
use super::finish::write;
use super::pairs::Pairs;
use crate::Element;
use crate::cpu::batch::RowTask;
use crate::order::{Direction, Lane, Vector, load, store, widen};
use crate::recall::Buckets;

/// A bucket's places are loaded and stored once for this many lines.
const LINES: usize = 4;
/// The most lanes that a vector of keys has.
const WIDEST: usize = 16;
/// The index of a place that holds no value. It loses every tie.
const NO_INDEX: i64 = u32::MAX as i64;

/// The places that `buckets` take on any instruction set.
pub(super) fn most_places(buckets: Buckets) -> usize {
    buckets.count.next_multiple_of(WIDEST) * buckets.keep
}

/// Answers a row that is longer than the buckets' places, of which there are at least k.
#[inline(never)]
pub(super) fn select<T: Element, S: Simd>(
    simd: S,
    (buckets, direction, sorted): (Buckets, Direction, bool),
    survivors: &mut Candidates<Key<T>>,
    task: &mut RowTask<'_, T>,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let k = task.k();
            // Place p of bucket c is at p * pitch + c.
            let pitch = buckets.count.next_multiple_of(Vector::<Key<T>, S>::LEN);
            let mut places = survivors.places(pitch * buckets.keep);
            fill(simd, task.row, buckets.count, pitch, direction, &mut places);
            let limit = survivors.kth_key(simd, k);
            if limit == Key::<T>::MAX {
                let places = survivors.places(pitch * buckets.keep);
                seat_the_worst(task.row, buckets.count, pitch, direction, places);
            }
            survivors.keep_best_of_unordered(simd, k, limit, sorted);
            write(survivors, direction, task);
        },
    );
}

/// Leaves the best values of each bucket in its places, best first.
#[inline(always)]
fn fill<T: Element, S: Simd>(
    simd: S,
    row: &[T],
    count: usize,
    pitch: usize,
    direction: Direction,
    Pairs { keys, indices }: &mut Pairs<'_, Key<T>>,
) {
    let (width, last) = (Vector::<Key<T>, S>::LEN, keys.len() - pitch);
    let splat = |index: usize| Vector::<Key<T>, S>::splat(simd, Lane::wrap(index as i64));
    let indices = &mut indices[..keys.len()];
    keys.fill(Lane::MAX);
    for first in (0..row.len()).step_by(LINES * count) {
        let starts = [first, first + count, first + 2 * count, first + 3 * count];
        let lines = [splat(starts[0]), splat(starts[1]), splat(starts[2]), splat(starts[3])];
        let mut column = 0;
        while column < pitch {
            let offered = [
                keys_at(simd, row, starts[0] + column, direction),
                keys_at(simd, row, starts[1] + column, direction),
                keys_at(simd, row, starts[2] + column, direction),
                keys_at(simd, row, starts[3] + column, direction),
            ];
            // Each place passes its loser on to the next. The comparison is always with the offered
            // key, so that a value which is pushed down stays ahead of those that it ties with.
            let (mut passed, mut passed_lines, mut place) = (offered, lines, column);
            loop {
                let (mut key, mut line) = (load(simd, keys, place), load(simd, indices, place));
                let is_last = place >= last;
                for turn in 0..LINES {
                    let (beats, held, held_line) = (offered[turn].simd_lt(key), key, line);
                    (key, line) = (key.min(passed[turn]), beats.select(passed_lines[turn], line));
                    if !is_last {
                        passed[turn] = passed[turn].max(held);
                        passed_lines[turn] = beats.select(held_line, passed_lines[turn]);
                    }
                }
                store::<Key<T>, S>(key, keys, place);
                store::<Key<T>, S>(line, indices, place);
                if is_last {
                    break;
                }
                place += pitch;
            }
            column += width;
        }
    }
    let lanes = Vector::<Key<T>, S>::from_fn(simd, |lane| Lane::wrap(lane as i64));
    for (keys, indices) in keys.chunks_exact_mut(pitch).zip(indices.chunks_exact_mut(pitch)) {
        for (number, vector) in indices.chunks_exact_mut(width).enumerate() {
            store::<Key<T>, S>(load(simd, vector, 0) + lanes + splat(number * width), vector, 0);
        }
        // These lanes ran over into the next line.
        keys[count..].fill(Lane::MAX);
    }
}

/// The keys of a vector of values from `at` on. Those past the row's end have the worst key.
#[inline(always)]
fn keys_at<T: Element, S: Simd>(
    simd: S,
    row: &[T],
    at: usize,
    direction: Direction,
) -> Vector<Key<T>, S> {
    let width = Vector::<Key<T>, S>::LEN;
    let Some(values) = row.get(at..at + width) else {
        return match at < row.len() {
            true => load(simd, &last_keys(&row[at..], direction), 0),
            false => Vector::<Key<T>, S>::splat(simd, Lane::MAX),
        };
    };
    let bits = widen::<T::Lane, Key<T>, S>(simd, bytemuck::cast_slice(values));
    direction.lane_keys::<T, Key<T>, S>(bits)
}

#[cold]
fn last_keys<T: Element>(values: &[T], direction: Direction) -> [Key<T>; WIDEST] {
    let mut keys = [Lane::MAX; WIDEST];
    for (key, &value) in keys.iter_mut().zip(values) {
        *key = Lane::wrap(direction.key_of_bits::<T>(bytemuck::cast(value)).into());
    }
    keys
}

/// A value with the worst key of all cannot be told from an empty place, so the pass seats none.
#[cold]
fn seat_the_worst<T: Element>(
    row: &[T],
    count: usize,
    pitch: usize,
    direction: Direction,
    Pairs { keys, indices }: Pairs<'_, Key<T>>,
) {
    let is_worst = |&index: &usize| {
        direction.key_of_bits::<T>(bytemuck::cast(row[index])).into() == Key::<T>::MAX.into()
    };
    for bucket in 0..pitch {
        let end = if bucket < count { row.len() } else { 0 };
        let mut worst = (bucket..end).step_by(count).filter(is_worst);
        for place in (bucket..keys.len()).step_by(pitch).filter(|&p| keys[p] == Lane::MAX) {
            indices[place] = Lane::wrap(worst.next().map_or(NO_INDEX, |index| index as i64));
        }
    }
}
