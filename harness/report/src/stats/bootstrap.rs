//! Finds a cell's time, and its interval by a bootstrap that resamples its passes.
//!
//! Each pass has its own input and worker process, so passes are the samples that are independent. The
//! spread of their medians already holds the noise of their rounds, which are resampled only if there
//! is one pass, or for a statistic of all samples together.
//! See Kalibera and Jones, "Rigorous Benchmarking in Reasonable Time", 2013.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use itertools::Itertools;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use topk_results::Cell;

use super::estimate::{Estimate, REPLICATES};

/// An interval needs this many passes, or rounds in a run of one pass. Even the whole range of five
/// samples misses their median one time in 16.
pub(crate) const FEWEST_FOR_INTERVAL: usize = 5;

type Weighted<'a> = iter::Copied<std::slice::Iter<'a, (f64, u32)>>;

#[derive(Clone, Copy)]
struct Sample {
    ns: f64,
    pass: usize,
    round: usize,
}

/// The draws of every replicate. All cells of a problem share one set.
pub(super) struct Resamples {
    /// The place in a replicate's counts of each pass's each round.
    slots: BTreeMap<(usize, usize), usize>,
    /// For each replicate, how often it drew each round among those of its pass.
    counts: Vec<u32>,
    /// For each number of passes that a cell has, the passes that each replicate drew.
    passes: BTreeMap<usize, Vec<usize>>,
}

impl Resamples {
    pub(super) fn draw<'a>(cells: impl IntoIterator<Item = &'a Cell>, seed: u64) -> Self {
        let (mut rounds, mut passes) = (BTreeSet::new(), BTreeMap::new());
        for cell in cells {
            rounds.extend(samples(cell).map(|sample| (sample.pass, sample.round)));
            passes
                .entry(samples(cell).unique_by(|sample| sample.pass).count())
                .or_insert_with_key(draw_passes);
        }
        let lengths = rounds.iter().map(|&(pass, _)| pass).dedup_with_count().collect_vec();
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut counts = Vec::with_capacity(REPLICATES * rounds.len());
        for &(length, _) in iter::repeat_n(&lengths, REPLICATES).flatten() {
            let start = counts.len();
            counts.resize(start + length, 0);
            (0..length).for_each(|_| counts[start + rng.random_range(0..length)] += 1);
        }
        Self { slots: rounds.into_iter().zip(0..).collect(), counts, passes }
    }

    /// The time of one of the cells that these were drawn for, if it has samples: the geometric mean
    /// of its passes' medians. In a ratio of two such means, all that slowed a whole pass cancels.
    pub(super) fn median(&self, cell: &Cell) -> Option<Estimate> {
        let passes = by_pass(cell).into_values().collect_vec();
        let estimate = if let [only] = &passes[..] {
            self.within(only)?
        } else {
            let (medians, count) = (pass_medians(cell), passes.len());
            let mid = geometric_mean(&medians)?;
            let replicates = self.passes[&count].chunks(count).map(|drawn| {
                let logs = drawn.iter().map(|&pass| (medians[pass] / mid).ln());
                mid * (widening(count) * logs.sum::<f64>() / count as f64).exp()
            });
            Estimate::resampled(mid, replicates)
        };
        Some(estimate.with_interval_if(has_enough(cell), !cell.passes.is_empty()))
    }

    /// A statistic of all of a cell's samples together, such as a percentile that one pass has too
    /// few for. It gets the times in ascending order, each with its count.
    pub(super) fn statistic(
        &self,
        cell: &Cell,
        of: impl Fn(Weighted<'_>) -> Option<f64>,
    ) -> Option<Estimate> {
        let passes = by_pass(cell).into_values().enumerate();
        let all = passes.flat_map(|(pass, own)| own.into_iter().map(move |sample| (pass, sample)));
        let all = all.map(|(pass, sample)| (sample.ns, pass, self.slot(sample)));
        let sorted = all.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        let mut weighted = sorted.iter().map(|&(ns, ..)| (ns, 1)).collect_vec();
        let mid = of(weighted.iter().copied())?;
        let count = sorted.iter().unique_by(|(_, pass, _)| pass).count();
        let draws = self.passes[&count].chunks(count).zip(self.counts.chunks(self.slots.len()));
        let replicates = draws.map(|(drawn, rounds)| {
            let mut times = vec![0; count];
            drawn.iter().for_each(|&pass| times[pass] += 1);
            weighted.clear();
            weighted
                .extend(sorted.iter().map(|&(ns, pass, slot)| (ns, times[pass] * rounds[slot])));
            mid * (of(weighted.iter().copied()).unwrap_or(mid) / mid).powf(widening(count))
        });
        Some(
            Estimate::resampled(mid, replicates)
                .with_interval_if(has_enough(cell), !cell.passes.is_empty()),
        )
    }

    /// The median of one pass's samples, with its rounds resampled.
    fn within(&self, samples: &[Sample]) -> Option<Estimate> {
        let sorted = samples.iter().map(|&sample| (sample.ns, self.slot(sample)));
        let sorted = sorted.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        let mut weighted = sorted.iter().map(|&(ns, _)| (ns, 1)).collect_vec();
        let mid = weighted_median(weighted.iter().copied())?;
        let replicates =
            self.counts.chunks(self.slots.len()).enumerate().map(|(number, counts)| {
                // A slow plugin sits out most rounds, so a replicate can miss all of its own. Those
                // replicates take its samples in turn.
                weighted.clear();
                weighted.extend(sorted.iter().map(|&(ns, slot)| (ns, counts[slot])));
                weighted_median(weighted.iter().copied()).unwrap_or(sorted[number % sorted.len()].0)
            });
        Some(Estimate::resampled(mid, replicates))
    }

    fn slot(&self, sample: Sample) -> usize {
        self.slots[&(sample.pass, sample.round)]
    }
}

/// Every problem gets the same draws. A pass's worker serves all problems, so its luck must not
/// average out over them.
fn draw_passes(&count: &usize) -> Vec<usize> {
    let mut rng = ChaCha8Rng::seed_from_u64(count as u64);
    (0..REPLICATES * count).map(|_| rng.random_range(0..count)).collect()
}

/// A bootstrap of few passes is too narrow. This makes it as wide as Student's interval, whose
/// 97.5% point is taken from its series in 1/v (Abramowitz and Stegun, 26.7.5).
fn widening(passes: usize) -> f64 {
    if passes < 2 {
        return 1.0;
    }
    let v = (passes - 1) as f64;
    let student_over_normal = 1.0 + 1.2104 / v + 1.4401 / v.powi(2) + 1.3040 / v.powi(3);
    student_over_normal * (passes as f64 / v).sqrt()
}

/// Whether a cell has the passes or rounds that an interval needs.
pub(crate) fn has_enough(cell: &Cell) -> bool {
    let unit = |sample: &Sample| if cell.passes.is_empty() { sample.round } else { sample.pass };
    samples(cell).unique_by(unit).count() >= FEWEST_FOR_INTERVAL
}

fn samples(cell: &Cell) -> impl Iterator<Item = Sample> {
    cell.samples_ns.iter().enumerate().map(|(sample, &ns)| Sample {
        ns,
        pass: cell.passes.get(sample).copied().unwrap_or(0),
        round: cell.rounds.get(sample).copied().unwrap_or(sample),
    })
}

fn by_pass(cell: &Cell) -> BTreeMap<usize, Vec<Sample>> {
    samples(cell).into_group_map_by(|sample| sample.pass).into_iter().collect()
}

/// A cell's time with no interval, if it has samples.
pub fn time_of(cell: &Cell) -> Option<f64> {
    geometric_mean(&pass_medians(cell))
}

fn pass_medians(cell: &Cell) -> Vec<f64> {
    by_pass(cell).into_values().filter_map(|own| median(own.iter().map(|one| one.ns))).collect()
}

/// One value comes back as it is, to the last bit.
fn geometric_mean(values: &[f64]) -> Option<f64> {
    let first = *values.first()?;
    let logs = values.iter().map(|value| (value / first).ln());
    Some(first * (logs.sum::<f64>() / values.len() as f64).exp())
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    median_of(Vec::from_iter(values))
}

/// This is not generic, so that the sort is compiled once and not for each caller.
fn median_of(mut sorted: Vec<f64>) -> Option<f64> {
    sorted.sort_by(f64::total_cmp);
    weighted_median(sorted.iter().map(|&value| (value, 1)))
}

/// The time in each round that the cell took part in: the median, if it has several there.
pub fn by_round(cell: &Cell) -> BTreeMap<usize, f64> {
    let mut rounds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    samples(cell).for_each(|sample| rounds.entry(sample.round).or_default().push(sample.ns));
    rounds.into_iter().filter_map(|(round, times)| Some((round, median(times)?))).collect()
}

/// The median of ascending values, each of which occurs as often as its count.
fn weighted_median(mut sorted: impl Iterator<Item = (f64, u32)> + Clone) -> Option<f64> {
    let total: u32 = sorted.clone().map(|(_, count)| count).sum();
    let mut seen = 0;
    let (lower, _) = sorted.find(|&(_, count)| {
        seen += count;
        seen > 0 && 2 * seen >= total
    })?;
    if 2 * seen > total {
        return Some(lower);
    }
    sorted.find(|&(_, count)| count > 0).map(|(upper, _)| lower.midpoint(upper))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::synthetic::{assert_near, timed};

    #[test]
    fn medians_of_known_data() {
        let median = |values: &[(f64, u32)]| weighted_median(values.iter().copied());
        assert_eq!(median(&[(1.0, 1), (2.0, 1), (90.0, 1)]), Some(2.0));
        assert_eq!(median(&[(1.0, 1), (2.0, 1), (4.0, 1), (90.0, 1)]), Some(3.0));
        assert_eq!(median(&[(1.0, 2), (2.0, 0), (5.0, 2)]), Some(3.0));
        assert_eq!(median(&[(1.0, 0), (2.0, 1), (5.0, 2)]), Some(5.0));
        assert_eq!(median(&[(1.0, 0)]), None);
    }

    #[test]
    fn intervals_cover_the_true_median_about_95_times_in_100() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let covered = (0..400).filter(|&seed| {
            let samples: Vec<f64> = (0..25).map(|_| rng.random_range(50.0..150.0)).collect();
            let cell = timed("a", 1, &samples);
            let value = Resamples::draw([&cell], seed).median(&cell).unwrap().value();
            (value.low..=value.high).contains(&100.0)
        });
        let covered = covered.count();
        assert!((360..=394).contains(&covered), "{covered} of 400");
    }

    #[test]
    fn drift_cancels_only_between_samples_of_the_same_rounds() {
        let drifting = |base: f64| (0..15).map(|r| base * 1.1f64.powi(r)).collect::<Vec<_>>();
        let fast = timed("fast", 1, &drifting(100.0));
        // Stored backwards, so that only `rounds` can pair them.
        let mut slow = timed("slow", 1, &drifting(120.0));
        slow.samples_ns.reverse();
        slow.rounds = (0..15).rev().collect();
        let resamples = Resamples::draw([&fast, &slow], 0);
        let slow = resamples.median(&slow).unwrap();
        let paired = slow.over(&resamples.median(&fast).unwrap()).value();
        assert_near(paired.low, 1.2);
        assert_near(paired.high, 1.2);
        let apart = slow.over(&Resamples::draw([&fast], 1).median(&fast).unwrap()).value();
        assert!(apart.low < 1.0 && apart.high > 1.5, "{apart:?}");
    }

    #[test]
    fn too_few_samples_or_passes_have_no_interval() {
        let fast = timed("fast", 1, &[1.0; 40]);
        let mut slow = timed("slow", 1, &[110.0, 90.0, 100.0]);
        slow.rounds = vec![0, 20, usize::MAX];
        let value = Resamples::draw([&fast, &slow], 0).median(&slow).unwrap().value();
        assert_near(value.mid, 100.0);
        assert!(!value.has_interval());
        for passes in 1..=6 {
            let cell = in_passes(&Vec::from_iter((0..passes).map(|pass| 100.0 + pass as f64)), 10);
            let value = Resamples::draw([&cell], 0).median(&cell).unwrap().value();
            assert_eq!(value.has_interval(), passes >= 5);
        }
    }

    /// Each pass has `rounds` samples of its own time.
    fn in_passes(times: &[f64], rounds: usize) -> Cell {
        let samples = times.iter().flat_map(|&ns| vec![ns; rounds]).collect_vec();
        let passes = (0..samples.len()).map(|sample| sample / rounds).collect();
        Cell { passes, ..timed("a", 1, &samples) }
    }

    #[test]
    fn intervals_cover_the_mean_over_inputs_however_steady_the_timer_is() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let covered = (0..400).filter(|&seed| {
            let mut bell = || (0..12).map(|_| rng.random_range(-0.05..0.05)).sum::<f64>();
            let cell = in_passes(&[(); 6].map(|()| 100.0 * bell().exp()), 3);
            let value = Resamples::draw([&cell], seed).median(&cell).unwrap().value();
            assert_near(value.mid, time_of(&cell).unwrap());
            (value.low..=value.high).contains(&100.0)
        });
        let covered = covered.count();
        assert!((368..=392).contains(&covered), "{covered} of 400");
    }

    #[test]
    fn noise_between_rounds_is_not_counted_twice() {
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        let covered = (0..400).filter(|&seed| {
            let mut cell = in_passes(&[100.0; 6], 5);
            cell.samples_ns.iter_mut().for_each(|ns| *ns *= rng.random_range(-0.2..0.2_f64).exp());
            let value = Resamples::draw([&cell], seed).median(&cell).unwrap().value();
            (value.low..=value.high).contains(&100.0)
        });
        let covered = covered.count();
        assert!((364..=390).contains(&covered), "{covered} of 400");
    }

    #[test]
    fn a_slow_pass_cancels_between_problems_and_does_not_average_out_over_them() {
        let time = |scale: f64, seed| {
            let cell = in_passes(&[1.0, 1.5, 1.1, 0.9, 1.3, 1.0].map(|ns| scale * ns), 3);
            Resamples::draw([&cell], seed).median(&cell).unwrap()
        };
        let ratio = time(2.0, 0).over(&time(1.0, 1)).value();
        assert_near(ratio.low, 2.0);
        assert_near(ratio.high, 2.0);
        let mean = Estimate::geometric_mean((0..50).map(|seed| time(1.0, seed))).unwrap().value();
        assert!(mean.high / mean.low > 1.3, "{mean:?}");
    }
}
