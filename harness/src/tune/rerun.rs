//! Times a winner against the built-in rule once more, and says whether noise explains its gain.

use anyhow::Result;
use topk_report::stats::median;
use topk_results::Params;

use super::search::Timer;

/// Each pass has inputs that the search never saw.
pub(super) const PASSES: u64 = 2;
const PAIRS_PER_PASS: usize = 8;
/// Of the 16 pairs. A variant that is no faster loses so few about once in 480 reruns.
const MOST_LOSSES: usize = 2;
/// The least gain, in the median of each pass, that is worth a stored choice.
const MARGIN: f64 = 0.03;

/// The nanoseconds of the rule and of the variant, in each round.
pub(super) struct Pass(Vec<[f64; 2]>);

impl Pass {
    /// `None` if either gave no answer. They go first in turn.
    pub(super) fn take(time: &mut Timer<'_>, variant: &Params) -> Result<Option<Self>> {
        let (sides, mut pairs) = ([&Params::new(), variant], vec![[0.0; 2]; PAIRS_PER_PASS]);
        for (round, pair) in pairs.iter_mut().enumerate() {
            for side in [round % 2, 1 - round % 2] {
                let Some(ns) = time(sides[side], round)? else { return Ok(None) };
                pair[side] = ns;
            }
        }
        Ok(Some(Self(pairs)))
    }

    fn ratio(&self) -> f64 {
        median(self.0.iter().map(|[rule, variant]| variant / rule)).unwrap_or(f64::INFINITY)
    }

    pub(super) fn is_gain(&self) -> bool {
        self.ratio() <= 1.0 - MARGIN
    }

    pub(super) fn is_loss(&self) -> bool {
        self.ratio() >= 1.0 + MARGIN
    }
}

/// The median nanoseconds of the rule and of the variant, if the variant has won.
pub(super) fn confirmed(passes: &[Pass]) -> Option<[f64; 2]> {
    let pairs = || passes.iter().flat_map(|pass| &pass.0);
    let losses = pairs().filter(|[rule, variant]| variant >= rule).count();
    let [rule, variant] = [0, 1].map(|side| median(pairs().map(|pair| pair[side])));
    let has_won = passes.iter().all(Pass::is_gain) && losses <= MOST_LOSSES;
    has_won.then_some([rule?, variant?])
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// In how many of 1,000 reruns a variant wins, if each time is off by up to `noise`.
    fn wins(ratio: f64, noise: f64) -> usize {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let time = &mut |variant: &Params, _| {
            let ns = if variant.is_empty() { 1.0 } else { ratio };
            Ok(Some(ns * (1.0 + rng.random_range(-noise..noise))))
        };
        let variant = Params::from([("a".to_owned(), "1".to_owned())]);
        let mut pass = || Pass::take(time, &variant).unwrap().unwrap();
        (0..1000).filter(|_| confirmed(&[pass(), pass()]).is_some()).count()
    }

    #[test]
    fn noise_and_a_slight_gain_do_not_win_and_a_real_gain_does() {
        assert!(wins(1.0, 0.5) <= 8);
        assert_eq!(wins(0.99, 0.001), 0);
        assert_eq!(wins(0.9, 0.05), 1000);
    }
}
