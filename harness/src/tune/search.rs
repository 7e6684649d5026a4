//! Coordinate descent: each parameter in turn takes its fastest value, while the others stay.
//! The first parameter is as a rule the route, which may be fast only with its own values of the
//! others. So each of its promising values is the start of another descent.
//!
//! The search only nominates. The fastest of many noisy times flatters its variant, so the winner
//! has yet to pass a rerun.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use topk_lab::tuning::AUTO;
use topk_lab::{Info, Param};
use topk_report::stats::median;
use topk_results::Params;

/// A later sweep finds the values that are good only beside those of an earlier one.
const MOST_SWEEPS: usize = 3;
/// A value of the first parameter gets a descent of its own below this ratio to the built-in rule.
const PROMISING_BELOW: f64 = 1.5;
const ROUNDS: usize = 5;
/// A rival leaves a race once its best ratio to the leader is above 1 by this over the rounds run.
const HOPELESS: f64 = 0.2;
/// A rival takes the lead below this ratio. So a parameter that changes nothing stays at `auto`.
const LEADS_BELOW: f64 = 0.985;

/// The nanoseconds of a variant's call in a numbered round, or `None` if it gives no right answer.
/// A variant is the parameters that are not `auto`, so the built-in rule has none.
pub(super) type Timer<'a> = dyn FnMut(&Params, usize) -> Result<Option<f64>> + 'a;

/// The rivals that gave a time, fastest first, each with its median ratio to the leader.
pub(super) type Ranking = Vec<(Params, f64)>;

/// The parameters that `topk tune` sets.
pub(super) fn tunable(info: &Info) -> impl Iterator<Item = &Param> {
    info.params().iter().filter(|param| param.default_value() == AUTO && param.choices().len() > 1)
}

pub(super) struct Search<'a> {
    pub time: &'a mut Timer<'a>,
    pub has_time: &'a dyn Fn() -> bool,
    /// Hears the leader and the outcome of each race.
    pub tell: &'a dyn Fn(&Params, &Ranking),
}

impl Search<'_> {
    /// The fastest variant found, and whether the search came to its end in time. `known` is tried
    /// first.
    pub(super) fn run(mut self, info: &Info, known: &Params) -> Result<(Params, bool)> {
        let (rule, params) = (Params::new(), tunable(info).collect_vec());
        let Some((first, others)) = params.split_first() else { return Ok((rule, true)) };
        let mut tried = BTreeSet::from([rule.clone()]);
        let mut rivals = [vec![known.clone()], neighbours(&rule, first)].concat();
        rivals.retain(|rival| tried.insert(rival.clone()));
        let ranking = self.race(&rule, rivals)?;
        let mut best = self.descend(winner(rule, &ranking), &params, &mut tried)?;
        for (start, _) in ranking.into_iter().filter(|&(_, ratio)| ratio < PROMISING_BELOW) {
            let end = self.descend(start.clone(), others, &mut tried)?;
            if end != start {
                let ranking = self.race(&best, vec![end])?;
                best = winner(best, &ranking);
            }
        }
        Ok((best, (self.has_time)()))
    }

    fn descend(
        &mut self,
        mut leader: Params,
        params: &[&Param],
        tried: &mut BTreeSet<Params>,
    ) -> Result<Params> {
        for param in params.iter().cycle().take(MOST_SWEEPS * params.len()) {
            let mut rivals = neighbours(&leader, param);
            rivals.retain(|rival| tried.insert(rival.clone()));
            let ranking = self.race(&leader, rivals)?;
            leader = winner(leader, &ranking);
        }
        Ok(leader)
    }

    /// All take turns in shuffled rounds, so that drift falls on them alike.
    fn race(&mut self, leader: &Params, rivals: Vec<Params>) -> Result<Ranking> {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let (mut ratios, mut running) =
            (vec![Vec::new(); rivals.len()], Vec::from_iter(0..rivals.len()));
        for round in 0..ROUNDS {
            if running.is_empty() || !(self.has_time)() {
                break;
            }
            let mut order = running.iter().copied().map(Some).chain([None]).collect_vec();
            order.shuffle(&mut rng);
            let (mut times, mut leader_ns) = (Vec::new(), None);
            for runner in order {
                match runner {
                    None => leader_ns = (self.time)(leader, round)?,
                    Some(rival) if (self.has_time)() => {
                        times.push((rival, (self.time)(&rivals[rival], round)?))
                    }
                    Some(_) => {}
                }
            }
            // A leader that has failed cannot pass the rerun either.
            let Some(leader_ns) = leader_ns else { break };
            for (rival, ns) in times {
                match ns {
                    Some(ns) => ratios[rival].push(ns / leader_ns),
                    None => ratios[rival].clear(),
                }
            }
            let limit = 1.0 + HOPELESS / (round + 1) as f64;
            running.retain(|&rival| ratios[rival].iter().any(|&ratio| ratio < limit));
        }
        let timed = rivals.into_iter().zip(ratios);
        let timed = timed.filter_map(|(rival, ratios)| Some((rival, median(ratios)?)));
        let ranking = timed.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect_vec();
        (self.tell)(leader, &ranking);
        Ok(ranking)
    }
}

fn winner(leader: Params, ranking: &Ranking) -> Params {
    let fastest = ranking.first().filter(|&&(_, ratio)| ratio < LEADS_BELOW);
    fastest.map_or(leader, |(rival, _)| rival.clone())
}

/// `variant` with each value of one parameter.
fn neighbours(variant: &Params, param: &Param) -> Vec<Params> {
    let with = |choice: &String| {
        let mut neighbour = variant.clone();
        neighbour.insert(param.name().to_owned(), choice.clone());
        neighbour.retain(|_, value| value != AUTO);
        neighbour
    };
    param.choices().iter().map(with).collect()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::tune::words;

    /// `a=2` pays only beside `b=2`, which `a=1` loses by. `a=3` fails, and `idle` changes nothing.
    fn search(most_turns: usize) -> (String, bool) {
        let param = |name| Param::new(name, "", AUTO).with_choices([AUTO, "1", "2", "3"]);
        let info =
            ["a", "b", "idle"].map(param).into_iter().fold(Info::new("p", ""), Info::with_param);
        let turns = Cell::new(0);
        let time = &mut |variant: &Params, round: usize| {
            turns.set(turns.get() + 1);
            let ns = match ["a", "b"].map(|name| variant.get(name).map_or(AUTO, String::as_str)) {
                ["3", _] => None,
                ["2", "2"] => Some(50.0),
                ["1", "2"] => Some(90.0),
                ["1", "1"] => Some(70.0),
                ["1", _] => Some(80.0),
                _ => Some(100.0),
            };
            // The machine slows down from round to round.
            Ok(ns.map(|ns| ns * (round + 1) as f64))
        };
        let search = Search { time, has_time: &|| turns.get() < most_turns, tell: &|_, _| {} };
        let (winner, is_whole) = search.run(&info, &Params::new()).unwrap();
        (words(&winner), is_whole)
    }

    #[test]
    fn it_finds_values_that_pay_together_and_keeps_its_leader_when_time_runs_out() {
        assert_eq!(search(usize::MAX), ("a=2 b=2".to_owned(), true));
        assert_eq!(search(8), ("a=1".to_owned(), false));
    }
}
