//! Times a plan in passes. Each pass goes through all the problems, so a spell in which the machine
//! is slow falls on all of them, and cannot bend a curve.

use std::env;

use anyhow::Result;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use topk_results::text::printable;
use topk_results::{Axes, Cell};

use super::timeouts::Timeouts;
use crate::catalog::Catalog;
use crate::measure::{Bench, Underway};
use crate::suite::{Pass, Plan, Suite};
use crate::terminal::Progress;

/// Times what `stored` lacks of the plan, and returns every cell, by the plan's order of problems. `store`
/// gets the cells of each pass over a problem, as soon as it is done.
pub(super) fn time_plan(
    (suite, plan): (&Suite, &Plan),
    stored: &[Cell],
    catalog: &Catalog,
    progress: &Progress,
    store: &mut dyn FnMut(&[Cell]) -> Result<()>,
) -> Result<Vec<Cell>> {
    let mut by_problem = stored.iter().into_group_map_by(|cell| &cell.axes);
    let problems = plan.iter().map(|(axes, contenders)| {
        let mut problem = Underway::new(axes, contenders);
        problem.add(by_problem.remove(axes).into_iter().flatten().cloned());
        problem
    });
    let (mut problems, passes) = (problems.collect_vec(), suite.all_passes());
    let works = |pass| problems.iter().map(|problem| work(suite, problem, pass)).collect_vec();
    let works = passes.iter().map(works).collect_vec();
    let total: f64 = works.iter().flatten().sum();

    let (mut bench, mut timeouts, mut done) =
        (Bench::new(catalog, suite), Timeouts::default(), 0.0);
    timeouts.learn(stored);
    for (pass, works) in passes.iter().zip(&works) {
        for (count, place) in (1..).zip(order(suite, plan, pass)) {
            let (problem, work) = (&mut problems[place], works[place]);
            let (axes, due) = (problem.axes, problem.due(pass));
            if due.is_empty() {
                continue;
            }
            let which = format!("pass {}/{}, {count}/{}", pass.number + 1, pass.of, plan.len());
            progress.describe(format!("{which} {axes}"));
            let (due, spared) =
                if pass.number == 0 { timeouts.spare(axes, &due) } else { (due, Vec::new()) };
            let reach = |share: f64| progress.reach((done + share * work) / total);
            let mut cells = bench.measure_pass(problem, due, pass, &reach)?;
            cells.extend(spared.into_iter().map(|cell| Cell { pass: Some(0), ..cell }));
            cells.iter_mut().filter_map(|cell| cell.reason.as_mut()).for_each(hide_folders);
            done += work;
            for cell in cells.iter().filter(|cell| cell.status.is_fault()) {
                let reason = cell.reason.as_deref().unwrap_or_default();
                let what = printable(&format!("{}: {} on {axes}", cell.status, cell.contender));
                progress.note(format_args!("{what}: {reason}"));
            }
            timeouts.learn(&cells);
            store(&cells)?;
            problem.add(cells);
        }
    }
    let rounds = passes.last().map_or(0, |last| last.rounds.end);
    let planned = problems.into_iter().flat_map(|problem| problem.finish(&passes));
    let unplanned = stored.iter().filter(|cell| by_problem.contains_key(&cell.axes)).cloned();
    Ok(planned.chain(unplanned.map(|cell| cell.finished(rounds))).collect())
}

/// Results are passed on, and a plugin's error may quote a path.
fn hide_folders(reason: &mut String) {
    for (folder, short) in [(env::current_dir().ok(), "./"), (env::home_dir(), "~/")] {
        if let Some(folder) = folder.filter(|folder| folder.parent().is_some()) {
            *reason = reason.replace(&format!("{}/", folder.display()), short);
        }
    }
}

/// The places in the plan, in the order in which a pass takes them. The first pass keeps the plan's
/// order, so that a time-out spares the larger sizes.
fn order(suite: &Suite, plan: &Plan, pass: &Pass) -> Vec<usize> {
    let mut places = Vec::from_iter(0..plan.len());
    if pass.number > 0 && !suite.ordered {
        let mut rng = ChaCha8Rng::seed_from_u64(pass.seed);
        // Workers restart when the thread count changes, so the problems of one count stay together.
        let mut groups = places.iter().copied().into_group_map_by(|&place| plan[place].0.threads);
        let mut counts = groups.keys().copied().sorted().collect_vec();
        counts.shuffle(&mut rng);
        groups.iter_mut().sorted().for_each(|(_, group)| group.shuffle(&mut rng));
        places = counts.iter().flat_map(|count| groups[count].clone()).collect();
    }
    places
}

/// A guess at the seconds that a pass over a problem takes. The progress bar needs only the
/// proportions.
fn work(suite: &Suite, problem: &Underway, pass: &Pass) -> f64 {
    const SHORTEST_TURN: f64 = 1e-3;
    const FEWEST_TURNS: f64 = 3.0;
    const TYPICAL_SECONDS_PER_VALUE: f64 = 1e-8;
    let Axes { rows, n, k, .. } = problem.axes;
    let call = (rows * (n + 10 * k)) as f64 * TYPICAL_SECONDS_PER_VALUE;
    let turn = call.clamp(SHORTEST_TURN, suite.timeout.max(SHORTEST_TURN));
    let samples = (turn * pass.rounds.len() as f64).min(suite.budget * pass.share);
    problem.due(pass).len() as f64 * samples.max(turn * FEWEST_TURNS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_passes_take_the_problems_in_other_orders() {
        let problem = |k| (Axes { k, threads: 1 + k / 10, ..Axes::default() }, Vec::new());
        let (plan, suite) = (Vec::from_iter((0..20).map(problem)), Suite::new("", Vec::new()));
        let orders = suite.all_passes().iter().map(|p| order(&suite, &plan, p)).collect_vec();
        assert!(orders.iter().all_unique() && orders[0].is_sorted());
        for order in orders {
            assert!(order.iter().copied().sorted().eq(0..20));
            assert_eq!(order.iter().map(|&place| plan[place].0.threads).dedup().count(), 2);
        }
    }
}
