//! Checks the steps that were timed. Plugins have their own random numbers, so no one token is
//! right. Instead each token must be allowed after its text and must survive the filters, and over
//! all its steps a plugin must draw the best token, the worst and those between about as often as it
//! should.
//!
//! The survivors come from a sort and f64, and share nothing with the sampler.

use std::array;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use topk_lab::{Info, reference, with_element};
use topk_results::{Contender, Params};
use xxhash_rust::xxh3::xxh3_64;

use super::step::Step;
use crate::buffers::{Buffers, Layout, Number, TaskSettings, Turn};
use crate::task::interface::{Checker, Mistake, Place};

/// The most tokens in a text.
const LONGEST_TEXT: usize = 32;
/// How far a plugin's own rounding may move top-p and min-p.
const ROUNDING: f64 = 1e-4;
/// An honest plugin fails a test of its frequencies about once in e to this power.
const SURPRISE: f64 = 28.0;
/// Draws are counted above the logits at which these shares of the probability are reached.
const SHARES: [f64; 3] = [0.0, 0.5, 0.85];
/// One more count is of the draws above the worst survivor.
const LEVELS: usize = SHARES.len() + 1;
/// Sorted inputs are kept until they hold this many values.
const MOST_KEPT: usize = 1 << 22;

pub(super) struct StepChecker {
    step: Step,
    settings: Params,
    n: usize,
    places: usize,
    /// Each row's tokens, best first, with their logits.
    ranked: HashMap<usize, Vec<(u32, f64)>>,
    /// By row of the ring, and the hash of the mask.
    survivors: HashMap<(usize, u64), Survivors>,
    tallies: HashMap<Contender, [Tally; LEVELS]>,
}

#[derive(Clone, Copy)]
struct Survivors {
    /// The least logit that may be drawn.
    worst: f64,
    levels: [Level; LEVELS],
}

/// A logit, and the chance that a draw reaches it. Rounding and ties leave that chance a range.
#[derive(Clone, Copy)]
struct Level {
    logit: f64,
    least_chance: f64,
    most_chance: f64,
}

/// How often a level was reached, beside how often it should be.
#[derive(Clone, Copy, Default)]
struct Tally {
    reached: f64,
    fewest: f64,
    most: f64,
    variance: f64,
}

impl Tally {
    fn add(&mut self, logit: f64, level: Level) {
        self.reached += f64::from(logit >= level.logit);
        self.fewest += level.least_chance;
        self.most += level.most_chance;
        let nearest_half = 0.5f64.max(level.least_chance).min(level.most_chance);
        self.variance += nearest_half * (1.0 - nearest_half);
    }

    fn excess(&self) -> f64 {
        self.reached - self.reached.max(self.fewest).min(self.most)
    }

    /// Bernstein's bound, which holds for few draws too.
    fn is_plausible(&self) -> bool {
        self.excess().powi(2) <= 2.0 * SURPRISE * (self.variance + self.excess().abs() / 3.0)
    }
}

impl StepChecker {
    pub(super) fn new(step: Step, settings: Params, &Layout { n, site, .. }: &Layout) -> Self {
        let (ranked, survivors, tallies) = Default::default();
        let is_one_token = site.device.is_gpu() && step.constraint.is_none();
        let places = if is_one_token { 1 } else { LONGEST_TEXT.min(n) };
        Self { step, settings, n, places, ranked, survivors, tallies }
    }

    /// Checks the last token of `text`, which was drawn from the row of the ring with this number.
    fn check_step<T: Number>(
        &mut self,
        (number, row): (usize, &[T]),
        text: &[u32],
        contender: &Contender,
    ) -> Result<()> {
        let (&token, before) = text.split_last().context("it gave no token")?;
        let (mut mask, mut withheld) = (None, Vec::new());
        if let Some(constraint) = &self.step.constraint {
            let mut matcher = constraint.start();
            before.iter().try_for_each(|&earlier| matcher.advance(earlier))?;
            let drawn_from = mask.insert(matcher.draw_mask()?.to_vec());
            if constraint.marker() == Some(token) {
                let allowed = matcher.mask()?;
                let ids = 0..row.len() as u32;
                withheld.extend(ids.filter(|&id| allows(drawn_from, id) && !allows(allowed, id)));
            }
            matcher.advance(token)?;
        }
        let Survivors { worst, levels } = self.survivors(number, row, mask.as_deref());
        // A marker may stand for any withheld survivor, so which token was drawn is not known.
        if withheld.iter().any(|&id| real(row[id as usize]) >= Some(worst)) {
            return Ok(());
        }
        let logit = real(row[token as usize]).unwrap_or(f64::NAN);
        ensure!(
            logit >= worst,
            "token {token} has the logit {logit}, and the filters end at {worst}"
        );
        let tallies = self.tallies.entry(contender.clone()).or_default();
        for (tally, level) in tallies.iter_mut().zip(levels) {
            tally.add(logit, level);
            ensure!(
                tally.is_plausible(),
                "its draws do not follow the probabilities: {:.0} had a logit of {} or more, where \
                 about {:.0} should",
                tally.reached,
                level.logit,
                tally.reached - tally.excess()
            );
        }
        Ok(())
    }

    fn survivors<T: Number>(
        &mut self,
        number: usize,
        row: &[T],
        mask: Option<&[u32]>,
    ) -> Survivors {
        let key = (number, xxh3_64(bytemuck::cast_slice(mask.unwrap_or_default())));
        *self.survivors.entry(key).or_insert_with(|| {
            // With no mask, no token's id is needed, and a plain sort is several times faster.
            let Some(mask) = mask else {
                let mut logits = Vec::from_iter(row.iter().filter_map(|&logit| real(logit)));
                logits.sort_unstable_by(|a, b| b.total_cmp(a));
                return filter(&self.step, &logits);
            };
            if self.ranked.len() * row.len() > MOST_KEPT {
                self.ranked.clear();
            }
            let ranked = self.ranked.entry(number).or_insert_with(|| {
                let ids = reference::top_k(row, row.len(), true).into_iter();
                ids.filter_map(|id| Some((id, real(row[id as usize])?))).collect()
            });
            let is_allowed = |token: &&(u32, f64)| allows(mask, token.0);
            let allowed = ranked.iter().filter(is_allowed).map(|token| token.1);
            filter(&self.step, &allowed.collect::<Vec<_>>())
        })
    }
}

fn allows(mask: &[u32], token: u32) -> bool {
    mask[token as usize / 32] >> (token % 32) & 1 == 1
}

/// `logits` are those of the allowed tokens, best first.
fn filter(step: &Step, logits: &[f64]) -> Survivors {
    let best = logits[0];
    if step.temperature == 0.0 {
        let certain = Level { logit: best, least_chance: 1.0, most_chance: 1.0 };
        return Survivors { worst: best, levels: [certain; LEVELS] };
    }
    let k = if step.top_k == 0 { logits.len() } else { step.top_k.min(logits.len()) };
    let with_ties = logits.partition_point(|&logit| logit >= logits[k - 1]);
    let weights = logits[..with_ties].iter().map(|logit| ((logit - best) / step.temperature).exp());
    let weights: Vec<f64> = weights.collect();
    let kept = |k: usize, slack: f64| {
        let (target, mut before) = ((step.top_p + slack) * weights[..k].iter().sum::<f64>(), 0.0);
        let stays = |&&weight: &&f64| {
            let in_nucleus = before < target;
            before += weight;
            in_nucleus && weight >= step.min_p * (1.0 - slack)
        };
        weights[..k].iter().take_while(stays).count().max(1)
    };
    // A plugin may keep or drop the ties with its last token.
    let reaching = |least: f64| logits[..with_ties].partition_point(|&logit| logit >= least);
    let worst = logits[kept(with_ties, ROUNDING) - 1];
    let (fewest, most) = (kept(k, -ROUNDING), reaching(worst));
    let sums = weights[..most].iter().scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    });
    let sums = Vec::from_iter(sums);
    let level = |place: usize| {
        let chance = |kept: usize| sums[reaching(logits[place]).min(kept) - 1] / sums[kept - 1];
        Level { logit: logits[place], least_chance: chance(most), most_chance: chance(fewest) }
    };
    let at = |share: f64| level(sums.partition_point(|&sum| sum < share * sums[fewest - 1]));
    let above_worst = logits.partition_point(|&logit| logit > logits[fewest - 1]).saturating_sub(1);
    let levels = array::from_fn(|n| SHARES.get(n).map_or(level(above_worst), |&share| at(share)));
    Survivors { worst, levels }
}

/// `None` unless the value is finite.
fn real<T: Number>(value: T) -> Option<f64> {
    value.to_json().as_f64()
}

impl Checker for StepChecker {
    fn places(&self) -> usize {
        self.places
    }

    fn settings(&self) -> TaskSettings {
        self.settings.clone().into()
    }

    fn domain(&self) -> Option<(RangeInclusive<f64>, &'static str)> {
        Some((f64::MIN..=f64::MAX, "a step is timed on finite logits, and the input holds others"))
    }

    fn check(
        &mut self,
        buffers: &Buffers,
        turn: Turn,
        (contender, _): (&Contender, &Info),
    ) -> Result<(), Mistake> {
        let mut open_texts: Vec<Option<&[u32]>> = vec![None; buffers.layout.rows];
        for place @ Place { call, slot, row } in Place::all(buffers.layout, turn) {
            let (answer, open) = (buffers.indices(call, row), &mut open_texts[row]);
            let number = slot * buffers.layout.rows + row;
            let text = &answer[..answer.iter().take_while(|&&id| (id as usize) < self.n).count()];
            with_element!(buffers.layout.dtype, T => self.check_step((number, buffers.row::<T>(slot, row)), text, contender))
                .map_err(|fault| place.mistake(fault))?;
            if open.is_some_and(|open| *open != text[..text.len() - 1]) {
                return Err(place.mistake("a step did not add one token to the last step's text"));
            }
            *open = Some(if self.step.is_complete(text, self.places) { &[] } else { text });
        }
        Ok(())
    }

    fn forget(&mut self) {
        self.ranked.clear();
        self.survivors.clear();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn checker(constraint: &str, top_k: &str, n: usize) -> StepChecker {
        let settings = [("temperature", "1"), ("top_p", "0.9"), ("min_p", "0"), ("top_k", top_k)];
        let settings =
            BTreeMap::from_iter(settings.into_iter().chain([("constraint", constraint)]));
        StepChecker::new(
            Step::read(|name| settings.get(name).copied()).unwrap(),
            BTreeMap::new(),
            &Layout::row_of(topk_lab::DType::F32, n, 1),
        )
    }

    /// The first fault in drawing each of `tokens` in turn, 500 times in all.
    fn fault(mut checker: StepChecker, row: &[f32], tokens: &[u32]) -> Option<String> {
        let mut steps = tokens.iter().cycle().take(500);
        let check = |&token| checker.check_step((0, row), &[token], &Contender::named("x"));
        steps.try_for_each(check).err().map(|fault| fault.to_string())
    }

    #[test]
    fn a_filtered_token_and_wrong_frequencies_are_faults() {
        let row = [0.5f32, 0.25, 0.2, 0.05].map(f32::ln);
        assert_eq!(fault(checker("none", "0", 4), &row, &[0, 1, 0, 2]), None);
        assert!(fault(checker("none", "0", 4), &row, &[3]).unwrap().contains("filters end"));
        assert!(fault(checker("none", "2", 4), &row, &[2]).unwrap().contains("filters end"));
        // The last draws the best as often as it should, and never the token that crosses top-p.
        for lazy in [&[0][..], &[1, 2], &[0, 1]] {
            assert!(fault(checker("none", "0", 4), &row, lazy).unwrap().contains("probabilities"));
        }
    }

    #[test]
    fn a_marker_is_right_only_for_a_withheld_survivor() {
        let (mut row, one, letter) = (vec![0.0; 50_257], 16, 64);
        let mut checker = checker("pii", "1", row.len());
        let marker = checker.step.constraint.as_ref().unwrap().marker().unwrap();
        let text = [[one; 8].as_slice(), &[marker]].concat();
        for (slot, (best, is_right)) in [(one, true), (letter, false)].into_iter().enumerate() {
            row[best as usize] = 1.0 + slot as f32;
            let checked = checker.check_step((slot, &row), &text, &Contender::named("x"));
            assert_eq!(checked.is_ok(), is_right);
        }
    }

    #[test]
    fn a_forbidden_token_is_a_fault() {
        let (row, zero, letter) = (vec![0.0; 50_257], 15, 64);
        assert_eq!(fault(checker("date", "0", row.len()), &row, &[zero]), None);
        let fault = fault(checker("date", "0", row.len()), &row, &[letter]).unwrap();
        assert!(fault.contains("not allowed"), "{fault}");
    }
}
