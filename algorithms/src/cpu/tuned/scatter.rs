//! Deals many candidates into ordered parts in one pass, where quicksort would halve them again and
//! again.
//!
//! A histogram of the keys' leading bits is cut into parts of about equal size. Pairs keep their order
//! within a part.

use fearless_simd::prelude::*;

use super::keys::range;
use super::pairs::Pairs;
use super::prefetch;
use crate::order::Lane;

/// More bins than this leave the L1 cache.
const MOST_BINS: usize = 1 << 14;
const KEYS_PER_BIN: usize = 16;

/// The places that [`scatter`] needs for its tables.
pub(super) const ROOM: usize = 2 * MOST_BINS;
/// Bins are worked out for this many keys at a time, with vectors.
const BATCH: usize = 256;

fn bins(len: usize) -> usize {
    (len / KEYS_PER_BIN).next_power_of_two().min(MOST_BINS)
}

/// Deals the pairs into parts of up to `size`, unless one bin is larger. Returns the ends of the parts
/// that hold the best `k`, and leaves anything after those. It gives `None`, with nothing moved, if one
/// bin holds most of the pairs.
#[inline(never)]
pub(super) fn scatter<'a, K: Lane, S: Simd>(
    simd: S,
    pairs: &mut Pairs<'_, K>,
    (k, size): (usize, usize),
    (spare, memory): (&mut [K], &'a mut [u32]),
) -> Option<&'a [u32]> {
    simd.vectorize(
        #[inline(always)]
        move || {
            let (len, bins, (low, high)) =
                (pairs.len(), bins(pairs.len()), range(simd, pairs.keys));
            let span_bits = u64::BITS - high.into().abs_diff(low.into()).leading_zeros();
            let scale = (low, span_bits.saturating_sub(bins.ilog2()));
            // The table holds each bin's count, and then the number of its part.
            let (table, cursors) = memory.split_first_chunk_mut::<MOST_BINS>()?;
            let (cursors, mut batch) = (cursors.first_chunk_mut::<MOST_BINS>()?, [0; BATCH]);
            table[..bins].fill(0);
            for keys in pairs.keys.chunks(BATCH) {
                for &bin in bins_of(keys, scale, &mut batch) {
                    table[bin as usize % MOST_BINS] += 1;
                }
            }
            let parts = cut(&mut table[..bins], cursors, (len, k, size))?;
            // A key beside its index makes one stream of stores for each part.
            let dealt = spare[..2 * len].as_chunks_mut::<2>().0;
            for (keys, indices) in pairs.keys.chunks(BATCH).zip(pairs.indices.chunks(BATCH)) {
                for ((&bin, &key), &index) in
                    bins_of(keys, scale, &mut batch).iter().zip(keys).zip(indices)
                {
                    let cursor = &mut cursors[table[bin as usize % MOST_BINS] as usize % MOST_BINS];
                    let place = &mut dealt[*cursor as usize];
                    (*place, *cursor) = ([key, index], *cursor + 1);
                    prefetch::next_line(place);
                }
            }
            let wanted = &dealt[..cursors[parts - 1] as usize];
            for ((key, index), pair) in pairs.keys.iter_mut().zip(&mut *pairs.indices).zip(wanted) {
                [*key, *index] = *pair;
            }
            Some(&cursors[..parts])
        },
    )
}

#[inline(always)]
fn bins_of<'a, K: Lane>(
    keys: &[K],
    (low, shift): (K, u32),
    bins: &'a mut [u32; BATCH],
) -> &'a [u32] {
    for (bin, &key) in bins.iter_mut().zip(keys) {
        let distance = key.into().wrapping_sub(low.into());
        *bin = if K::WIDTH == 64 {
            (distance as u64 >> shift) as u32
        } else {
            distance as u32 >> shift
        };
    }
    &bins[..keys.len()]
}

/// Turns the bins' counts into their parts' numbers, and notes where each part starts. Returns how many
/// hold the best `k`. One more takes all the rest.
fn cut(
    table: &mut [u32],
    starts: &mut [u32],
    (len, k, size): (usize, usize, usize),
) -> Option<usize> {
    let (mut part, mut start, mut end) = (0, 0, 0);
    starts[0] = 0;
    for bin in 0..table.len() {
        let count = table[bin] as usize;
        if end >= k {
            starts[part + 1] = end as u32;
            table[bin..].fill(part as u32 + 1);
            break;
        } else if count > len / 2 {
            return None;
        } else if end + count > start + size && end > start {
            (part, start) = (part + 1, end);
            starts[part] = start as u32;
        }
        (table[bin], end) = (part as u32, end + count);
    }
    Some(part + 1)
}
