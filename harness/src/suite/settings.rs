//! A suite: its grids, and the settings that hold for all of them.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use topk_report::exhibit::Exhibits;

use super::grid::Grid;
use super::passes::{Pass, Seeds};
use super::trace::Trace;
use crate::catalog::{Catalog, Origin};

/// A suite with every default filled in. This is what a run's header stores.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Suite {
    pub name: String,
    pub description: String,
    /// The header has its own field for the seed, as a string.
    #[serde(skip)]
    pub seed: Seeds,
    /// The inputs that each seed gives a problem. Fewer rounds make fewer passes.
    #[serde(skip_serializing_if = "is_one")]
    pub passes: usize,
    /// The fewest rows that a pass's ring of inputs has, if they are not too long.
    #[serde(skip_serializing_if = "is_one")]
    pub ring_rows: usize,
    /// The most samples that a cell gets from each seed.
    pub rounds: usize,
    /// The seconds that a cell's samples may take, checks included.
    pub budget: f64,
    /// The seconds that one call may take.
    pub timeout: f64,
    /// Whether each call is timed alone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub latency: bool,
    /// Whether comparisons are counted too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub count: bool,
    /// Whether instructions, branch misses and cache misses are counted too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub counters: bool,
    /// Whether the grids run in the order written. Otherwise the smallest problems come first.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ordered: bool,
    /// On the emulator, a problem is cut down to this many values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub emulated_size: Option<usize>,
    #[serde(rename = "grid")]
    pub grids: Vec<Grid>,
    #[serde(flatten)]
    pub exhibits: Exhibits,
}

pub(super) const ROUNDS: std::ops::RangeInclusive<usize> = 3..=1000;
/// With four, the calibration on a noisy machine found a 10% slowdown in only two trials of three.
const ROUNDS_PER_PASS: usize = 12;

fn is_one(count: &usize) -> bool {
    *count == 1
}

impl Suite {
    /// A suite with the default settings.
    pub(crate) fn new(name: &str, grids: Vec<Grid>) -> Self {
        Self {
            name: name.to_owned(),
            description: String::new(),
            seed: Seeds::one(0),
            // With six, the calibration finds a 10% slowdown in under nine trials of ten.
            passes: 8,
            ring_rows: 32,
            rounds: 8 * ROUNDS_PER_PASS,
            budget: 0.25,
            timeout: 10.0,
            latency: false,
            count: false,
            counters: false,
            ordered: false,
            emulated_size: None,
            grids,
            exhibits: Exhibits::default(),
        }
    }

    /// With this many passes, each of as many rounds as a pass has by default.
    pub(crate) fn with_passes(self, passes: usize) -> Self {
        Self { passes, rounds: passes.saturating_mul(ROUNDS_PER_PASS).min(*ROUNDS.end()), ..self }
    }

    pub(crate) fn all_passes(&self) -> Vec<Pass> {
        Pass::all(&self.seed, self.passes, self.rounds)
    }

    /// Drops the grids that have no plugin for their devices. Each plugin that was named has to
    /// run somewhere.
    pub(crate) fn drop_idle_grids(&mut self, catalog: &Catalog) -> Result<()> {
        let runs = |word: &str| {
            let mut naming =
                self.grids.iter().filter(|grid| grid.algo_words.iter().any(|w| w == word));
            naming.any(|grid| !grid.plugins(word, catalog).is_empty())
        };
        // A suite may name the peers of every device.
        let is_peer =
            |word: &str| catalog.get(word).is_some_and(|entry| entry.origin == Origin::Peer);
        for grid in &self.grids {
            if let Some(word) = grid.algo_words.iter().find(|word| !runs(word) && !is_peer(word)) {
                return Err(catalog.mismatch(word, grid.task()));
            }
        }
        self.grids.retain(|grid| !grid.algo.is_empty());
        Ok(())
    }

    /// The traces of every grid, once they have been read.
    pub(crate) fn traces(&self) -> impl Iterator<Item = &Arc<Trace>> {
        self.grids.iter().flat_map(|grid| &grid.traces).unique_by(|trace| &trace.record)
    }
}
