//! How many buckets an approximate selection needs.
//!
//! One of the best k is lost when j better values share its bucket, of which only j are kept. On
//! random order that is likeliest for the k-th, so the buckets are counted for it. For j = 1 its
//! chance is (1 - 1/b)^(k - 1), the bound of TPU-KNN. The mean over all k then misses about
//! 1/(j + 1) of what the target allows.

use crate::Error;

/// A pass takes time in proportion to the number that a bucket keeps.
const MOST_PER_BUCKET: usize = 64;
/// Past this, a target gains little in survivors.
const MOST_PER_BUCKET_FOR_A_TARGET: usize = 4;
/// A survivor costs about as much as offering this many values to one more place of their buckets.
const SURVIVOR_COST: usize = 12;
/// Fewer buckets would leave lanes idle.
const LEAST_BUCKETS: usize = 61;
/// Buckets that keep more than one value in this many are not worth their pass.
const LEAST_THINNING: usize = 4;

/// Index `i` belongs to bucket `i % count`, and each bucket keeps its best `keep`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Buckets {
    pub count: usize,
    pub keep: usize,
}

/// How approximate a selection may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Goal {
    /// A target, and how many a bucket keeps unless that is to be chosen too.
    Recall(f64, Option<usize>),
    Buckets(Buckets),
}

impl Goal {
    pub(crate) const EXACT: Self = Self::Recall(1.0, None);

    /// The buckets for the best `k` of `n` values, or `None` for the exact answer.
    pub(crate) fn buckets(self, n: usize, k: usize) -> Result<Option<Buckets>, Error> {
        self.validate()?;
        match self {
            Self::Buckets(Buckets { count, keep }) if count.saturating_mul(keep) < k => {
                Err(Error::Invalid(format!(
                    "{count} buckets that keep {keep} each hold fewer than k = {k} values"
                )))
            }
            Self::Buckets(buckets) => {
                Ok((buckets.count <= n.saturating_sub(1) / buckets.keep).then_some(buckets))
            }
            Self::Recall(target, _) if target == 1.0 || k <= 1 => Ok(None),
            Self::Recall(target, keep) => {
                let keeps = keep.map_or(1..=MOST_PER_BUCKET_FOR_A_TARGET, |keep| keep..=keep);
                let enough = keeps.filter_map(|keep| fewest(n, k, keep, target));
                Ok(enough.min_by_key(|b| b.keep as u64 * (n + SURVIVOR_COST * b.count) as u64))
            }
        }
    }

    #[inline]
    pub(crate) fn validate(self) -> Result<(), Error> {
        let fault = match self {
            Self::Recall(target, _) if !(target > 0.0 && target <= 1.0) => {
                format!("recall must be above 0 and at most 1, not {target}")
            }
            Self::Buckets(Buckets { count: 0, .. }) => "buckets must be at least 1".to_owned(),
            Self::Recall(_, Some(keep)) | Self::Buckets(Buckets { keep, .. })
                if !(1..=MOST_PER_BUCKET).contains(&keep) =>
            {
                format!("per_bucket must be from 1 to {MOST_PER_BUCKET}, not {keep}")
            }
            _ => return Ok(()),
        };
        Err(Error::Invalid(fault))
    }
}

/// The fewest buckets that meet the target, if they thin the row enough. Their number is prime, so
/// that winners with a period in the data still spread over all of them.
fn fewest(n: usize, k: usize, keep: usize, target: f64) -> Option<Buckets> {
    let most = n / LEAST_THINNING / keep;
    let (mut low, mut high) = (k.div_ceil(keep).max(LEAST_BUCKETS), most + 1);
    while low < high {
        let count = low.midpoint(high);
        match chance_of_the_last(k, Buckets { count, keep }) >= target {
            true => high = count,
            false => low = count + 1,
        }
    }
    let is_prime = |&count: &usize| (2..=count.isqrt()).all(|factor| !count.is_multiple_of(factor));
    (low..=most).find(is_prime).map(|count| Buckets { count, keep })
}

/// The chance that fewer than `keep` of the k - 1 better values fall in the k-th's bucket.
fn chance_of_the_last(k: usize, Buckets { count, keep }: Buckets) -> f64 {
    let (better, share) = ((k - 1) as f64, 1.0 / count as f64);
    let (mut term, mut sum) = ((better * (-share).ln_1p()).exp(), 0.0);
    for sharing in (0..keep).map(|sharing| sharing as f64) {
        sum += term;
        term *= (better - sharing) / (sharing + 1.0) * share / (1.0 - share);
    }
    sum
}

#[cfg(test)]
mod tests {
    use topk_datasets::Distribution;

    use super::*;
    use crate::Selector;

    #[test]
    fn the_chance_is_the_binomial_one() {
        let chance = |k, count, keep| chance_of_the_last(k, Buckets { count, keep });
        assert!((chance(10, 176, 1) - (175.0f64 / 176.0).powi(9)).abs() < 1e-12);
        // At most one head in three tosses, and then at most three.
        assert!((chance(4, 2, 2) - 0.5).abs() < 1e-12);
        assert!((chance(4, 2, 4) - 1.0).abs() < 1e-12);
    }

    /// The share of the exact indices that a target's buckets find in some rows of a distribution.
    fn recall(dist: &str, (rows, n, k): (usize, usize, usize), targets: [f64; 3]) -> [f64; 3] {
        let mut values = vec![0f32; rows * n];
        Distribution::named(dist).unwrap().fill(0, n, &mut values);
        let exact = Selector::new(k).select_rows(&values, n).unwrap().clone();
        targets.map(|target| {
            let mut selector = Selector::new(k).with_recall(target);
            assert_eq!(selector.select_rows(&values, n).unwrap(), &exact);
            let Buckets { count, keep } =
                Goal::Recall(target, None).buckets(n, k).unwrap().unwrap();
            let mut selector = selector.with_buckets(count, keep);
            let rows = selector.select_rows(&values, n).unwrap().rows().zip(exact.rows());
            let hits =
                rows.map(|(own, exact)| own.0.iter().filter(|i| exact.0.contains(i)).count());
            hits.sum::<usize>() as f64 / exact.indices().len() as f64
        })
    }

    /// The first four rows of `gpt2` are the real ones, and `spikes` has a winner every 256 places.
    #[test]
    fn targets_are_met_on_random_order_real_logits_and_periodic_data() {
        const TARGETS: [f64; 3] = [0.9, 0.95, 0.99];
        for (dist, shape) in [
            ("normal", (200, 10_000, 10)),
            ("normal", (24, 50_257, 50)),
            ("normal", (4, 131_072, 2048)),
            ("gpt2", (4, 50_257, 50)),
            ("gpt2", (4, 50_257, 1024)),
            ("gpt2", (24, 50_257, 200)),
            ("spikes", (8, 65_536, 200)),
        ] {
            let found = recall(dist, shape, TARGETS);
            let is_met = found.iter().zip(TARGETS).all(|(&found, target)| found >= target);
            assert!(is_met, "{dist} {shape:?}: {found:?}");
            assert!(dist != "normal" || found[0] < 1.0, "{shape:?} was exact");
        }
    }

    #[test]
    fn a_goal_that_cannot_be_met_is_an_error() {
        let refusal = |mut selector: Selector<i32>| {
            selector.select(&[0; 100]).map(drop).unwrap_err().to_string()
        };
        for target in [0.0, -1.0, 1.01, f64::NAN] {
            assert!(refusal(Selector::new(5).with_recall(target)).contains("recall must be"));
        }
        for (count, keep, cause) in
            [(0, 1, "buckets must"), (9, 0, "from 1"), (9, 65, "to 64"), (2, 2, "fewer than k")]
        {
            assert!(refusal(Selector::new(5).with_buckets(count, keep)).contains(cause));
        }
        assert!(Selector::new(5).with_buckets(usize::MAX, 64).select(&[0; 100]).is_ok());
    }
}
