//! The two layouts of a group of rows: a list for each row, and one list of vectors with a lane for
//! each row.

use fearless_simd::prelude::*;

/// The most rows in a group: the lanes of the widest vector.
pub(super) const ROWS: usize = 16;
/// The places in a row's list. It is no power of two, so that the lists do not compete for cache sets.
pub(super) const LIST: usize = 25 * ROWS;

pub(super) type Lists = [[u32; LIST]; ROWS];
/// Room for a vector of any instruction set.
pub(super) type Slot = [u32; ROWS];

#[inline(always)]
pub(super) fn get<S: Simd>(simd: S, slot: &Slot) -> S::u32s {
    S::u32s::from_slice(simd, &slot[..S::u32s::LEN])
}

#[inline(always)]
pub(super) fn set<S: Simd>(slot: &mut Slot, vector: S::u32s) {
    vector.store_slice(&mut slot[..S::u32s::LEN]);
}

/// Moves the first `len` places of each row's list to its lane of the slots, and up to a vector more.
#[inline(never)]
pub(super) fn transpose<S: Simd>(simd: S, lists: &Lists, len: usize, slots: &mut [Slot; LIST]) {
    simd.vectorize(
        #[inline(always)]
        || {
            let width = S::u32s::LEN;
            for at in (0..len.min(LIST).div_ceil(width)).map(|square| square * width) {
                #[cfg(target_arch = "x86_64")]
                if let Some(avx2) = simd.level().as_avx2().filter(|_| width == 8) {
                    avx2::transpose(avx2, lists, at, &mut slots[at..at + width]);
                    continue;
                }
                let mut rows = [S::u32s::splat(simd, 0); ROWS];
                for row in 0..width {
                    rows[row] = S::u32s::from_slice(simd, &lists[row][at..at + width]);
                }
                let places = zip::<S, 16>(zip::<S, 8>(zip::<S, 4>(zip::<S, 2>(rows))));
                for place in 0..width {
                    set::<S>(&mut slots[at + place], places[place]);
                }
            }
        },
    );
}

#[inline(always)]
fn zip<S: Simd, const FROM: usize>(old: [S::u32s; ROWS]) -> [S::u32s; ROWS] {
    let (mut new, half) = (old, S::u32s::LEN / 2);
    if const { S::u32s::LEN >= FROM } {
        for number in 0..half {
            (new[2 * number], new[2 * number + 1]) = old[number].interleave(old[number + half]);
        }
    }
    new
}

/// AVX2 shuffles within halves of a vector. Crossing them as they are loaded takes 16 shuffles for a
/// square, where the portable way takes 48.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::{Lists, Slot};

    fearless_simd::kernel!(
        #[inline(always)]
        pub(super) fn transpose(_avx2: Avx2, lists: &Lists, at: usize, slots: &mut [Slot]) {
            for half in [0, 4] {
                let four =
                    |row: usize| pod_read_unaligned(cast_slice(&lists[row][at + half..][..4]));
                let pair = |row: usize| _mm256_set_m128i(four(row + 4), four(row));
                let [a, b, c, d] = [pair(0), pair(1), pair(2), pair(3)];
                let low = (_mm256_unpacklo_epi32(a, c), _mm256_unpacklo_epi32(b, d));
                let high = (_mm256_unpackhi_epi32(a, c), _mm256_unpackhi_epi32(b, d));
                let mut put = |place: usize, vector: __m256i| {
                    slots[half + place][..8].copy_from_slice(&cast::<_, [u32; 8]>(vector));
                };
                put(0, _mm256_unpacklo_epi32(low.0, low.1));
                put(1, _mm256_unpackhi_epi32(low.0, low.1));
                put(2, _mm256_unpacklo_epi32(high.0, high.1));
                put(3, _mm256_unpackhi_epi32(high.0, high.1));
            }
        }
    );
}
