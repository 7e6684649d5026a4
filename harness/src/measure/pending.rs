//! A cell while it is being measured.

use std::collections::BTreeMap;

use itertools::Itertools;
use topk_lab::Info;
use topk_report::stats::median;
use topk_results::{Axes, Cell, Contender, Status};

use crate::buffers::Turn;

pub(super) struct PendingCell {
    pub cell: Cell,
    /// `None` for the floor, which has no answer to check.
    pub info: Option<Info>,
    pub scratch: u64,
    /// Its longest turn, after calibration.
    pub turn: Turn,
    pub last_turn: Turn,
    /// Its timed calls in a round. For a trace or for latency they may take several turns.
    pub calls: usize,
    /// The rounds of this pass that it takes part in, counting from 0.
    pub rounds: Vec<usize>,
    /// Set in every pass but the first.
    pub habit: Option<Habit>,
    /// Empty unless it is approximate.
    pub recall: Tally,
}

impl PendingCell {
    pub(super) fn new(contender: Contender, axes: &Axes, info: Option<Info>) -> Self {
        let (cell, turn) = (Cell::new(contender, axes.clone(), Status::Ok), Turn::of(1));
        let (rounds, recall) = Default::default();
        Self {
            cell,
            info,
            scratch: 0,
            turn,
            last_turn: turn,
            calls: 1,
            rounds,
            habit: None,
            recall,
        }
    }

    pub(super) fn is_approximate(&self) -> bool {
        self.info.as_ref().is_some_and(|info| !info.is_exact())
    }

    pub(super) fn is_running(&self) -> bool {
        self.cell.status == Status::Ok
    }

    /// Takes the plugin out, with its samples and counts. The first reason is the one that stays.
    pub(super) fn retire(&mut self, status: Status, reason: impl Into<String>) {
        if self.is_running() {
            (self.cell.status, self.cell.reason) = (status, Some(reason.into()));
            self.cell.samples_ns.clear();
            self.cell.rounds.clear();
            (self.cell.kernels, self.cell.kernel_timer_ns) = Default::default();
            self.cell.counters = Default::default();
        }
    }
}

/// How a plugin was timed in the first pass. Later passes keep to it, so that all samples are alike.
#[derive(Clone, Copy)]
pub(super) struct Habit {
    pub call_ns: f64,
    /// The timed calls in a round.
    pub calls: usize,
    /// How many rounds it could afford, unless that was all.
    pub rounds: Option<usize>,
}

impl Habit {
    /// `rounds` is the number that the first pass had.
    pub(super) fn of(earlier: &Cell, rounds: usize) -> Option<Self> {
        let first = earlier.passes.iter().take_while(|&&pass| pass == 0).count();
        let taken = earlier.rounds.iter().take(first).dedup().count();
        Some(Self {
            call_ns: median(earlier.samples_ns.iter().copied())?,
            calls: earlier.calls_per_sample.max(first.checked_div(taken)?),
            rounds: (taken < rounds).then_some(taken),
        })
    }
}

/// For each input that was met, the sum of its rows' recalls and their number.
#[derive(Default)]
pub(super) struct Tally(BTreeMap<usize, (f64, usize)>);

impl Tally {
    pub(super) fn add(&mut self, slot: usize, hits: usize, k: usize) {
        let (sum, rows) = self.0.entry(slot).or_default();
        (*sum, *rows) = (*sum + hits as f64 / k as f64, *rows + 1);
    }

    /// Each input counts once, however often it was timed. `None` if no row had anything to find.
    pub(super) fn mean(&self) -> Option<f64> {
        let means = self.0.values().map(|&(sum, rows)| sum / rows as f64);
        (!self.0.is_empty()).then(|| means.sum::<f64>() / self.0.len() as f64)
    }
}
