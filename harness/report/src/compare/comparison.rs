//! Matches the cells of two sides, and gives each cell and each plugin its verdict.
//!
//! A plugin's verdicts rest on its own cells, the floor and the yardstick, and on how many cells
//! were matched. No other plugin's times enter them.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use topk_results::{Axes, Cell, Contender, Status};

use super::change::{self, CELL_FEELS, Change, Interval, Outcome, PLUGIN_FEELS};
use super::gate::Gate;
use super::side::{Side, time};
use crate::stats::notation::count;
use crate::stats::{RankingGroup, fall_in_recall, has_enough};

/// The chance that noise alone makes a loss of any plugin's mean, and of any single cell. A cell
/// gets less, since a disturbance that lasts one problem has the heavier tail.
const PLUGIN_ALARMS: f64 = 0.025;
const CELL_ALARMS: f64 = 0.001;
/// A limit shows a gain only if it is this many times the other side's time, drift being unknown.
const TIMEOUT_MARGIN: f64 = 1.5;

pub struct Comparison<'a> {
    pub(super) sides: [&'a Side<'a>; 2],
    pub(super) gate: Gate<'a>,
    pub(super) plugins: Vec<Plugin<'a>>,
    /// The cells of A, and of B, that have no partner.
    pub(super) alone: [Vec<&'a Cell>; 2],
    /// Why too little was compared for the gate to pass.
    pub(super) gap: Option<String>,
}

/// One contender's matched cells in one group.
pub(super) struct Plugin<'a> {
    /// B's.
    pub(super) contender: &'a Contender,
    pub(super) group: RankingGroup,
    pub(super) pairs: Vec<Pair<'a>>,
    /// Of the pairs that have two times, or two counts that are not zero.
    pub(super) mean: Option<Interval>,
    gate: Gate<'a>,
}

pub(super) struct Pair<'a> {
    pub(super) cells: [&'a Cell; 2],
    pub(super) change: Option<Change>,
    pub(super) interval: Option<Interval>,
    gate: Gate<'a>,
}

impl<'a> Comparison<'a> {
    pub fn new(a: &'a Side<'a>, b: &'a Side<'a>, gate: Gate<'a>) -> Result<Self> {
        gate.check_counter([a, b])?;
        let (mut unmatched, mut only_in_b) = (a.cells(), Vec::new());
        let mut groups: BTreeMap<_, Vec<Pair>> = BTreeMap::new();
        let mut in_a = BTreeMap::new();
        for ((contender, axes), new) in b.cells() {
            // A plugin whose default was changed is still the same plugin.
            let contender = contender.map(|own| {
                *in_a.entry(own).or_insert_with(|| {
                    b.sole_setting(&own.algo).and(a.sole_setting(&own.algo)).unwrap_or(own)
                })
            });
            let Some(old) = unmatched.remove(&(contender, axes)) else {
                only_in_b.push(new);
                continue;
            };
            gate.check_kinds([old, new])?;
            let change = Change::between([a, b], [old, new]).filter(|_| gate.counter.is_none());
            let pairs = groups.entry((RankingGroup::of(&new.axes), &new.contender)).or_default();
            pairs.push(Pair { cells: [old, new], change, interval: None, gate });
        }
        let plugin_risk = PLUGIN_ALARMS / groups.len() as f64;
        let cell_risk = CELL_ALARMS / groups.values().map(Vec::len).sum::<usize>() as f64;
        let plugins = groups.into_iter().map(|((group, contender), mut pairs)| {
            let mean = match gate.counter {
                Some(_) => counted(&mut pairs),
                None => timed(&mut pairs, plugin_risk, cell_risk),
            };
            Plugin { contender, group, pairs, mean, gate }
        });
        let (plugins, alone) = (plugins.collect(), [unmatched.into_values().collect(), only_in_b]);
        let mut comparison = Self { sides: [a, b], gate, plugins, alone, gap: None };
        // A gate that compared nothing must not pass.
        ensure!(
            comparison.regressed()
                || comparison.pairs().any(|pair| pair.outcome() != Outcome::Unknown),
            "no cell was {} on both sides: {} are matched, {} are only in A and {} only in B; \
             give both runs the same suite and flags",
            if gate.counter.is_some() { "counted" } else { "timed" },
            comparison.pairs().count(),
            comparison.alone[0].len(),
            comparison.alone[1].len()
        );
        comparison.gap = comparison.find_gap().filter(|_| !gate.shared);
        Ok(comparison)
    }

    fn find_gap(&self) -> Option<String> {
        let [a, b] = self.sides;
        // An incomplete run will do for one plugin, if it has all that a complete run has of that.
        let is_covered = |own: &Side, other: &Side, others_alone: &[&Cell]| {
            own.chosen.is_some() && other.missing.is_none() && others_alone.is_empty()
        };
        for (label, own, other, others_alone) in
            [("B", b, a, &self.alone[0]), ("A", a, b, &self.alone[1])]
        {
            if let Some(missing) = own.missing.filter(|_| !is_covered(own, other, others_alone)) {
                return Some(format!("{label} is incomplete ({missing})"));
            }
        }
        if let Some(shard) = a.shard.filter(|_| a.shard != b.shard && !self.alone[1].is_empty()) {
            return Some(format!("A is only shard {shard} of its suite"));
        }
        // One suite may well give two of its plugins different problems.
        let dropped = self.alone[0].iter().filter(|cell| cell.status == Status::Ok).count();
        (dropped > 0 && !a.shares_rounds_with(b))
            .then(|| format!("B lacks {} that A has", count(dropped, "cell")))
    }

    /// Whether the gate fails.
    pub fn failed(&self) -> bool {
        self.regressed() || self.gap.is_some()
    }

    /// Whether B lost anywhere, or has a plugin that was wrong or crashed.
    pub(super) fn regressed(&self) -> bool {
        self.plugins.iter().any(|plugin| plugin.outcome() == Outcome::Loss)
            || self.alone[1].iter().any(|cell| cell.status.is_fault())
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.plugins.iter().flat_map(|plugin| &plugin.pairs)
    }
}

/// Gives each pair of times its interval, and returns that of their mean.
fn timed(pairs: &mut [Pair], plugin_risk: f64, cell_risk: f64) -> Option<Interval> {
    let changes: Vec<_> = pairs.iter().filter_map(|pair| pair.change).collect();
    let scatter = change::scatter(&changes);
    for pair in pairs {
        pair.interval =
            pair.change.and_then(|own| Interval::of(&[own], scatter, cell_risk, CELL_FEELS));
    }
    Interval::of(&changes, scatter, plugin_risk, PLUGIN_FEELS)
}

/// The same for counts, which are taken as they stand.
fn counted(pairs: &mut [Pair]) -> Option<Interval> {
    for pair in pairs.iter_mut() {
        pair.interval = pair.plain_ratio().and_then(|ratio| Interval::exact(&[ratio]));
    }
    plain_mean(pairs)
}

/// The geometric mean of the plain ratios. A count that is zero on one side has no place in it.
pub(super) fn plain_mean(pairs: &[Pair]) -> Option<Interval> {
    let ratios = pairs.iter().filter_map(Pair::plain_ratio).filter(|ratio| ratio.is_normal());
    Interval::exact(&ratios.collect::<Vec<_>>())
}

impl Plugin<'_> {
    pub(super) fn outcome_of_mean(&self) -> Option<Outcome> {
        self.mean.map(|mean| self.gate.outcome(mean))
    }

    /// A loss on one problem is a loss, whatever was gained on others.
    pub(super) fn outcome(&self) -> Outcome {
        let outcomes = self.pairs.iter().map(Pair::outcome).chain(self.outcome_of_mean());
        outcomes.min().unwrap_or(Outcome::Unknown)
    }
}

impl<'a> Pair<'a> {
    pub(super) fn axes(&self) -> &'a Axes {
        &self.cells[1].axes
    }

    /// Whether its times rest on too few passes or rounds for an interval to be shown. The interval
    /// still gives the verdict, as a report's replicates still find ties.
    pub(super) fn lacks_samples(&self) -> bool {
        self.change.is_some() && !self.cells.into_iter().all(has_enough)
    }

    /// B's measure over A's, with nothing divided out.
    pub(super) fn plain_ratio(&self) -> Option<f64> {
        let [old, new] = self.cells.map(|cell| self.gate.measure(cell));
        old.zip(new).map(|(old, new)| if old == new { 1.0 } else { new / old })
    }

    pub(super) fn outcome(&self) -> Outcome {
        let [old, new] = self.cells;
        let outlasted = |slow: &Cell, other: &Cell| {
            let bound = slow.timeout_ns.filter(|_| slow.status != Status::Ok);
            bound.zip(time(other)).is_some_and(|(bound, time)| bound > TIMEOUT_MARGIN * time)
        };
        let has = |cell| self.gate.measure(cell).is_some();
        match self.interval {
            _ if !self.gate.is_of_recall() && fall_in_recall(old, new).is_some() => Outcome::Loss,
            Some(interval) => self.gate.outcome(interval),
            None if new.status.is_fault() => Outcome::Loss,
            None if old.status == Status::Ok && new.status != Status::Ok => Outcome::Loss,
            None if has(old) && !has(new) => Outcome::Loss,
            None if old.status.is_fault() && new.status == Status::Ok => Outcome::Gain,
            None if self.gate.counter.is_none() && outlasted(old, new) => Outcome::Gain,
            None => Outcome::Unknown,
        }
    }
}
