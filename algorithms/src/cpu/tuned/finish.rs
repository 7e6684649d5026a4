//! The last stage: from k or more candidates to the best k, with their values.

use fearless_simd::prelude::*;

use super::Key;
use super::candidates::Candidates;
use super::network::{self, TILE};
use crate::Element;
use crate::cpu::batch::RowTask;
use crate::order::{Direction, Lane};

/// Leaves the best `k` candidates first, and in order if that is asked for.
#[inline(always)]
pub(super) fn arrange<K: Lane, S: Simd>(
    simd: S,
    candidates: &mut Candidates<K>,
    k: usize,
    sorted: bool,
) {
    if sorted && candidates.sort_best(simd, k) {
        return;
    }
    let len = candidates.len();
    // Finding the cutoff of so few would take a sort too.
    let are_few = len <= 2 * TILE * S::i32s::LEN;
    let is_padding = network::padded::<i32, S>(len) == network::padded::<i32, S>(k);
    if len > k && !(sorted && (are_few || is_padding)) {
        candidates.keep_best(simd, k);
    }
    if sorted {
        candidates.sort(simd);
    }
}

/// Writes the indices of the first candidates.
#[inline(always)]
pub(super) fn write_indices<K: Lane>(candidates: &Candidates<K>, indices: &mut [u32]) {
    for (place, &index) in indices.iter_mut().zip(candidates.indices()) {
        *place = index.into() as u32;
    }
}

/// Writes the first candidates as the answer. Their values are worked out from the keys, which saves a
/// cache miss each, but a key has lost the sign of a zero and the bits of a NaN.
#[inline(always)]
pub(super) fn write<T: Element>(
    candidates: &Candidates<Key<T>>,
    direction: Direction,
    task: &mut RowTask<'_, T>,
) {
    let RowTask { row, indices, values, .. } = task;
    write_indices(candidates, indices);
    let bits_of = |key: Key<T>| direction.bits_of::<T>(T::Lane::wrap(key.into()));
    let mut any_lost = false;
    for (value, &key) in values.iter_mut().zip(candidates.keys()) {
        let (bits, is_lost) = bits_of(key);
        *value = bytemuck::cast(bits);
        any_lost |= is_lost;
    }
    if any_lost {
        for ((value, &key), &index) in
            values.iter_mut().zip(candidates.keys()).zip(candidates.indices())
        {
            if bits_of(key).1 {
                *value = row[index.into() as u32 as usize];
            }
        }
    }
}
