//! Packs each key and its index into one 32-bit code, with a scale for each lane.
//!
//! As in [`super::super::codes`], a code is the leading bits of the key's distance from the least one.
//! Here the index itself lies below them, so sorted codes are the answer.

use fearless_simd::prelude::*;

use super::slots::{Slot, get, set};

/// The index of a place that holds no candidate. Its code is the worst.
pub(super) const NO_INDEX: u32 = u32::MAX;

/// Turns keys into codes. `low` and `high` bound each lane's keys, and `mask` covers an index. Returns
/// a bit for each lane whose keys lost bits that were set.
#[inline(always)]
pub(super) fn encode<S: Simd>(
    keys: &mut [Slot],
    indices: &[Slot],
    (low, high): (S::u32s, S::u32s),
    mask: u32,
) -> u32 {
    // A float's exponent counts the leading zeros. Rounding up leaves one fewer, which does no harm.
    let (simd, half_span) = (low.token(), ((high - low) >> 1 | 1).bitcast::<S::i32s>());
    let exponent = half_span.to_float::<S::f32s>().bitcast::<S::u32s>() >> 23;
    let shifts = S::u32s::splat(simd, 127 + 30) - exponent.min(S::u32s::splat(simd, 127 + 30));
    let mut seen = S::u32s::splat(simd, 0);
    for (key, index) in keys.iter_mut().zip(indices) {
        let scaled = (get(simd, key) - low) << shifts;
        set::<S>(key, scaled & !mask | get(simd, index));
        seen |= scaled;
    }
    (seen & mask).simd_gt(0).to_bitmask() as u32
}

/// A bit for each lane in which one of the `best` codes shares its leading bits with another code.
#[inline(always)]
pub(super) fn shared<S: Simd>(simd: S, codes: &[Slot], best: &[Slot], mask: u32) -> u32 {
    let far = S::u32s::splat(simd, u32::MAX);
    let (mut last, mut nearest) = (get(simd, &best[0]), far);
    for code in &best[1..] {
        (nearest, last) = (nearest.min(get(simd, code) ^ last), get(simd, code));
    }
    // The codes up to the last wrap round to the far end.
    let (next, mut gap) = (last + 1, far);
    for code in codes {
        gap = gap.min(get(simd, code) - next);
    }
    nearest.min((gap + next) ^ last).simd_le(mask).to_bitmask() as u32
}
