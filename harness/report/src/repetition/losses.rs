//! Finds the cells that a repetition lost of the stored run, whatever the speed of its machine.

use std::collections::HashMap;

use topk_results::{Cell, Status, StoredRun};

use crate::stats::notation::{self, printable, recall};
use crate::stats::{fall_in_recall, time_of};

/// A slower machine explains a time-out, unless the limit is this many times the stored time.
const MOST_SLOWDOWN: f64 = 10.0;

pub(super) struct Losses {
    /// The cells of plugins that were `ok` in the stored run.
    pub cells: usize,
    /// A printable phrase for each of them that no longer is, or whose recall fell.
    pub lost: Vec<String>,
}

impl Losses {
    pub(super) fn between(stored: &StoredRun, repeated: &StoredRun) -> Self {
        let now: HashMap<_, _> =
            repeated.cells.iter().map(|cell| ((&cell.axes, &cell.contender), cell)).collect();
        let good =
            stored.cells.iter().filter(|c| c.status == Status::Ok && !c.contender.is_floor());
        let lost = good.clone().filter_map(|old| {
            let loss = loss(old, now.get(&(&old.axes, &old.contender)).copied())?;
            let problem = notation::problem(&old.axes, &[]);
            Some(printable(&format!("{} at {problem} {loss}", old.contender)))
        });
        Self { lost: lost.collect(), cells: good.count() }
    }
}

fn loss(old: &Cell, new: Option<&Cell>) -> Option<String> {
    let Some(new) = new else { return Some("was not run".to_owned()) };
    if new.status == Status::Ok {
        let [before, after] = fall_in_recall(old, new)?.map(recall);
        return Some(format!("has a recall of {after}, where it had {before}"));
    }
    let times = new.timeout_ns.zip(time_of(old));
    let is_only_slower = times.is_some_and(|(limit, time)| limit < MOST_SLOWDOWN * time);
    (!is_only_slower).then(|| format!("is now {}", new.status))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::synthetic::{run, timed, untimed};

    #[test]
    fn a_cell_is_lost_unless_a_slower_machine_explains_it() {
        let stored = run((1..=6).map(|n| timed("a", n, &[10.0])).collect());
        let timeout = |n, ns| Cell { timeout_ns: Some(ns), ..untimed("a", n, Status::Timeout) };
        let repeated = run(vec![
            timed("a", 1, &[900.0]),
            timeout(2, 30.0),
            timeout(3, 1e9),
            untimed("a", 4, Status::Unsupported),
            untimed("a", 5, Status::Skipped),
        ]);
        let lost = Losses::between(&stored, &repeated).lost;
        let ends: Vec<_> = lost.iter().map(|text| text.split_once("normal ").unwrap().1).collect();
        assert_eq!(ends, ["is now timeout", "is now unsupported", "is now skipped", "was not run"]);
    }

    #[test]
    fn the_stored_time_weighs_each_pass_alike() {
        let old = Cell { passes: vec![0, 0, 0, 1], ..timed("a", 1, &[1.0, 1.0, 1.0, 100.0]) };
        let new = Cell { timeout_ns: Some(50.0), ..untimed("a", 1, Status::Timeout) };
        assert_eq!(loss(&old, Some(&new)), None);
    }
}
