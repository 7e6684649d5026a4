//! Where top-p cuts. A token stays if those that rank before it weigh less than the target, which
//! is `top_p` times the weight of all. The best token always stays.

use fearless_simd::prelude::*;

use super::Settings;
use super::pool::{Lanes, Pool, SAMPLED_ONE_IN};
use super::scores::Scores;
use super::shortlist::Token;
use super::weight::{Curve, DOUBT};

/// A guess allows for its sample to be off by this factor.
const MARGIN: f64 = 1.5;
/// A sample can miss tokens so heavy that fewer than this many make up what is dropped.
const FEWEST_DROPPED: f64 = 256.0;

/// How many tokens stay, given their weights best first.
pub(super) fn count_ranked(weights: &[f32], target: f64) -> usize {
    let mut sum = 0.0;
    let reaches = |&weight: &f32| {
        sum += f64::from(weight);
        sum >= target
    };
    weights.iter().position(reaches).map_or(weights.len(), |last| last + 1)
}

/// Fills `pool` with the best tokens of the row, the nucleus among them, and returns the worst that
/// stays. The best score must be finite.
///
/// Weighing every token is most of the cost, so that is done roughly. Only if the cut is so close to
/// the edge of a token that the error could move it is the row weighed again.
#[inline(always)]
pub(super) fn gather<S: Simd>(
    simd: S,
    (pool, spare): (&mut Pool, &mut Pool),
    row: Scores<'_>,
    &Settings { top_p, min_p, .. }: &Settings,
    curve: Curve,
) -> Token {
    let (sample, whole) = spare.weigh_row_roughly(simd, row, curve);
    let (mut target, mut doubt, dropped) =
        (top_p * whole, DOUBT * top_p * whole, (1.0 - top_p) * whole);
    // Even n tokens lighter than this weigh less than top-p drops. The best weighs 1.
    let negligible = (dropped / row.len() as f64).min(1.0);
    let [low, high] = guess_cut(simd, sample, dropped, negligible);
    let [safe_floor, mut floor] = [negligible, low].map(|weight| curve.floor(weight.max(min_p)));
    let mut above_cut = curve.floor(high);
    while pool.gather(simd, row, floor, curve) < target + 2.0 * doubt && floor > safe_floor {
        (above_cut, floor) = (floor, safe_floor);
    }
    loop {
        let (last, slack) = last_unranked(simd, (pool, spare), above_cut, target);
        if doubt == 0.0 || slack > doubt {
            return last;
        }
        (target, doubt) = (top_p * spare.weigh_row(simd, row, curve).1, 0.0);
    }
}

/// Two weights that the cut is likely to lie between, given a sample of the row's weights and
/// the weight that top-p drops. The first is at least `negligible`, which the cut cannot be under.
///
/// What is dropped is many light tokens, so a sample can weigh it. A limit is doubled until the
/// sample's tokens under it weigh too much.
#[inline(always)]
fn guess_cut<S: Simd>(simd: S, sample: &[f32], dropped: f64, negligible: f64) -> [f64; 2] {
    let (zero, mut low, mut limit) = (S::f32s::splat(simd, 0.0), negligible, 2.0 * negligible);
    while limit < (dropped / FEWEST_DROPPED).min(1.0) {
        let mut sum = zero;
        for pair in sample.chunks_exact(2 * S::f32s::LEN) {
            let (first, second) = pair.split_at(S::f32s::LEN);
            let (a, b) = (S::f32s::from_slice(simd, first), S::f32s::from_slice(simd, second));
            sum +=
                a.simd_lt(limit as f32).select(a, zero) + b.simd_lt(limit as f32).select(b, zero);
        }
        match f64::from(sum.reduce_sum()) * SAMPLED_ONE_IN as f64 / dropped {
            share if share * MARGIN < 1.0 => low = limit,
            share if share > MARGIN => break,
            _ => {}
        }
        limit *= 2.0;
    }
    [low, limit]
}

/// The worst token that stays, of a pool in order of id, and how far the target could move either
/// way without changing that. The search first splits the pool at the score `guess`.
///
/// Nothing is sorted. Each round halves the range of scores, weighs the upper half, and discards
/// the half that the cut is not in. So a nucleus of most of the vocabulary costs a few passes too.
#[inline(always)]
pub(super) fn last_unranked<S: Simd>(
    simd: S,
    (all, pool): (&Pool, &mut Pool),
    guess: f32,
    target: f64,
) -> (Token, f64) {
    let (least, most) = (f32::NEG_INFINITY, f32::INFINITY);
    let mut before = all.mass_above(simd, guess);
    if before < target {
        pool.copy_between(simd, all, least, guess);
    }
    // Min-p, or rounding, may have left the whole pool lighter than the target.
    if before >= target || pool.ids().is_empty() {
        pool.copy_between(simd, all, if before > 0.0 { guess } else { least }, most);
        before = 0.0;
    }
    loop {
        let (low, high) = pool.range(simd);
        if low == high {
            let weight = f64::from(pool.weights()[0]);
            let ties = (((target - before) / weight).ceil() as usize).clamp(1, pool.ids().len());
            let past = before + ties as f64 * weight - target;
            let last = Token { id: pool.ids()[ties - 1], score: low };
            return (last, past.abs().min(weight - past));
        }
        let middle = low.midpoint(high).min(high.next_down());
        let through = before + pool.mass_above(simd, middle);
        if through >= target {
            pool.retain(
                simd,
                #[inline(always)]
                |lanes: Lanes<S>| lanes.scores.simd_gt(middle),
            );
        } else {
            before = through;
            pool.retain(
                simd,
                #[inline(always)]
                |lanes: Lanes<S>| lanes.scores.simd_le(middle),
            );
        }
    }
}
