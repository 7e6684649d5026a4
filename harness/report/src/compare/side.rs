//! Selects the cells of one side of a comparison: those of a run, or of one plugin in it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use itertools::Itertools;
use topk_results::text::{printable, unknown};
use topk_results::{Axes, Cell, Contender, Shard, Status, StoredRun};

use super::results::Results;
use crate::stats::{is_emulated, time_of};

pub struct Side<'a> {
    /// As the user gave it.
    pub(super) name: String,
    pub(super) run: &'a StoredRun,
    /// What is missing from the run, if it is incomplete.
    pub(super) missing: Option<&'a str>,
    pub(super) shard: Option<Shard>,
    pub(super) chosen: Option<&'a Contender>,
    floors: BTreeMap<&'a Axes, &'a Cell>,
}

impl<'a> Side<'a> {
    /// `plugin` is a name, with values of its parameters if it ran with several: `radix.bits=8`.
    pub fn new(name: &str, results: &'a Results, plugin: Option<&str>) -> Result<Self> {
        let run = &results.run;
        let floors =
            run.cells.iter().filter(|cell| cell.contender.is_floor() && time(cell).is_some());
        Ok(Self {
            name: name.to_owned(),
            run,
            missing: results.missing.as_deref(),
            shard: results.shard,
            chosen: plugin.map(|plugin| choose(run, plugin)).transpose()?,
            floors: floors.map(|cell| (&cell.axes, cell)).collect(),
        })
    }

    /// The cells to compare, under what a partner must share with them.
    pub(super) fn cells(&self) -> BTreeMap<(Option<&'a Contender>, &'a Axes), &'a Cell> {
        let own = self.run.cells.iter().filter(|cell| match self.chosen {
            Some(chosen) => cell.contender == *chosen,
            None => !cell.contender.is_floor(),
        });
        own.map(|cell| ((self.chosen.is_none().then_some(&cell.contender), &cell.axes), cell))
            .collect()
    }

    /// The plugin's one setting of its parameters, unless it ran with none or several.
    pub(super) fn sole_setting(&self, algo: &str) -> Option<&'a Contender> {
        let contenders = self.run.cells.iter().map(|cell| &cell.contender);
        contenders.filter(|contender| contender.algo == algo).all_equal_value().ok()
    }

    pub(super) fn floor(&self, axes: &Axes) -> Option<&'a Cell> {
        self.floors.get(axes).copied()
    }

    pub(super) fn shares_rounds_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.run, other.run)
    }
}

/// The time that a report gives, with no drift divided out.
pub(super) fn time(cell: &Cell) -> Option<f64> {
    let is_timed = cell.status == Status::Ok && !is_emulated(&cell.axes);
    time_of(cell).filter(|_| is_timed)
}

fn choose<'a>(run: &'a StoredRun, wanted: &str) -> Result<&'a Contender> {
    let all: BTreeSet<_> = run.cells.iter().map(|cell| &cell.contender).collect();
    let fits = |contender: &&Contender| match wanted.strip_prefix(&contender.algo) {
        Some("") => true,
        rest => rest.and_then(|rest| rest.strip_prefix('.')).is_some_and(|wanted| {
            wanted.split(',').all(|setting| settings(contender).contains(setting))
        }),
    };
    let spelt = |contender: &&Contender| match all
        .iter()
        .filter(|other| other.algo == contender.algo)
        .count()
    {
        1 => printable(&contender.algo),
        _ => printable(&format!("{}.{}", contender.algo, settings(contender).join(","))),
    };
    match all.iter().copied().filter(fits).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => Err(unknown("plugin", wanted, all.iter().map(spelt))),
        ref several => bail!(
            "`{wanted}` ran with several parameters; choose from {}",
            several.iter().map(spelt).join(" ")
        ),
    }
}

fn settings(contender: &Contender) -> impl Iterator<Item = String> {
    contender.params.iter().map(|(name, value)| format!("{name}={value}"))
}
