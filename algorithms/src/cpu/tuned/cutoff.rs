//! Finds the k-th least of some keys.
//!
//! Each round takes a pivot from a sample, counts the keys below it, and packs together those on the
//! side where the answer lies. A sorting network settles the last few.

use fearless_simd::prelude::*;

use super::keys::{count, count_within, midpoint, range};
use super::network::{self, TILE, TILE_LANES};
use super::spread;
use crate::order::{Lane, Vector, compress, load, store};

/// The places that a buffer needs beyond its keys.
pub(super) const SLACK: usize = TILE_LANES;
/// Up to this many vectors, sorting them all is quicker than another round.
const SORTED_VECTORS: usize = 2 * TILE;
/// The keys that a pivot is chosen from.
pub(super) const SAMPLE: usize = 32;
/// The pivot is this many places further from the nearer end of the sample than the answer is
/// expected to be, so that the answer usually lies on the shorter side.
const MARGIN: usize = 2;
/// Keys that this many halvings of their range do not part have ties, or far outliers.
const HALVINGS: usize = 10;

/// The `k`-th least of the first `len` keys of `buffer`, where `1 <= k <= len`. The buffer has
/// [`SLACK`] more places, and is left holding anything.
#[inline(always)]
pub(super) fn cutoff<L: Lane, S: Simd>(simd: S, buffer: &mut [L], len: usize, k: usize) -> L {
    let (len, k) = if len <= SORTED_VECTORS * Vector::<L, S>::LEN {
        (len, k)
    } else {
        narrow(simd, buffer, len, k)
    };
    let padded = network::padded::<L, S>(len);
    pad(simd, buffer, len, padded);
    network::sort(simd, &mut buffer[..padded]);
    buffer[k - 1]
}

/// A key that at least `k` of `keys` reach, and at most `k + spare` unless they tie, if one is soon
/// found. The keys are whole vectors.
///
/// Halving their range moves none of them, and on most data needs four or five counts.
#[inline(never)]
pub(super) fn by_halving<L: Lane, S: Simd>(
    simd: S,
    keys: &[L],
    (k, spare): (usize, usize),
) -> Option<L> {
    simd.vectorize(
        #[inline(always)]
        || {
            let (mut low, mut high) = range(simd, keys);
            for _ in 0..HALVINGS {
                if low == high {
                    return Some(high);
                }
                let middle = midpoint((low, high));
                match count_within(simd, keys, middle).checked_sub(k) {
                    None => low = L::wrap(middle.into() + 1),
                    Some(extra) if extra <= spare => return Some(middle),
                    Some(_) => high = middle,
                }
            }
            None
        },
    )
}

/// Fills `buffer[len..padded]`, and up to a vector more, with the worst key.
#[inline(always)]
fn pad<L: Lane, S: Simd>(simd: S, buffer: &mut [L], mut len: usize, padded: usize) {
    while len < padded {
        store::<L, S>(Vector::<L, S>::splat(simd, L::MAX), buffer, len);
        len += Vector::<L, S>::LEN;
    }
}

/// Leaves few keys in the buffer, and returns their number and the answer's rank among them.
#[inline(never)]
fn narrow<L: Lane, S: Simd>(
    simd: S,
    buffer: &mut [L],
    mut len: usize,
    mut k: usize,
) -> (usize, usize) {
    simd.vectorize(
        #[inline(always)]
        || {
            let mut is_slow = false;
            while len > SORTED_VECTORS * Vector::<L, S>::LEN {
                let keys = &buffer[..len];
                let expected = (k - 1) * SAMPLE / len;
                let rank =
                    if 2 * k < len { expected + MARGIN } else { expected.saturating_sub(MARGIN) };
                // Halving the range after a poor round bounds the rounds on any keys.
                let pivot =
                    if is_slow { midpoint(range(simd, keys)) } else { sample(simd, keys, rank) };
                let (less, within) = count(simd, keys, pivot);
                let kept = if k <= less {
                    pack::<L, S, true>(simd, buffer, len, pivot);
                    less
                } else if k > within {
                    pack::<L, S, false>(simd, buffer, len, pivot);
                    k -= within;
                    len - within
                } else {
                    buffer[0] = pivot;
                    return (1, 1);
                };
                (is_slow, len) = (!is_slow && kept > len - len / 8, kept);
            }
            (len, k)
        },
    )
}

/// The key of this rank among [`SAMPLE`] from all over `keys`.
#[inline(always)]
pub(super) fn sample<L: Lane, S: Simd>(simd: S, keys: &[L], rank: usize) -> L {
    let mut sample = [L::MAX; 2 * SAMPLE];
    for (key, place) in sample.iter_mut().zip(spread(SAMPLE, keys.len())) {
        *key = keys[place];
    }
    network::sort(simd, &mut sample[..network::padded::<L, S>(SAMPLE)]);
    sample[rank]
}

/// Moves the keys that are less than `pivot`, or greater, to the front.
#[inline(always)]
fn pack<L: Lane, S: Simd, const LESS: bool>(simd: S, buffer: &mut [L], len: usize, pivot: L) {
    let (mut read, mut kept) = (0, 0);
    // The last vector may add keys from past the end, after all the real ones.
    while read < len {
        let keys = load(simd, buffer, read);
        let keep = if LESS { keys.simd_lt(pivot) } else { keys.simd_gt(pivot) };
        store::<L, S>(compress(keys, keep), buffer, kept);
        kept += keep.to_bitmask().count_ones() as usize;
        read += Vector::<L, S>::LEN;
    }
}
