//! Who won one problem, by how much, and how far that is from the floor.

use itertools::Itertools;
use serde::Serialize;
use topk_results::{Axes, FLOOR};

use super::amount::Amount;
use super::cause::Cause;
use super::caveats::{caveats_of, cell_of, unreliable};
use super::kernels::{self, Kernels};
use crate::stats::notation;
use crate::stats::{Problem, Study};

#[derive(Debug, Serialize)]
pub struct Outcome<'a> {
    pub problem: &'a Axes,
    /// The fastest plugin, and then those that tie with it. Empty if no exact plugin finished.
    pub winners: Vec<String>,
    /// That of the fastest.
    pub time_ns: Option<Amount>,
    pub over_floor: Option<Amount>,
    /// The fastest plugin that is not among the winners.
    pub next: Option<String>,
    /// Its time over that of the fastest.
    pub lead: Option<Amount>,
    #[serde(flatten)]
    pub cause: Cause,
    /// On a GPU, those of the winners and of the next plugin.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernels: Vec<Kernels>,
    pub caveats: Vec<String>,
}

impl<'a> Outcome<'a> {
    /// Among `plugins`, all of which can win.
    pub(super) fn of(study: &Study, problem: &Problem<'a>, plugins: &[usize]) -> Self {
        let label = |&plugin: &usize| study.plugins[plugin].label.clone();
        let (winners, times) = (problem.winners(plugins), &problem.times);
        let fastest = winners.first().copied();
        // A time-out under the winner's time, from a run with a lower limit, says nothing.
        let is_behind = |plugin: &usize| {
            let both = times.get(plugin).zip(fastest.map(|fastest| &times[&fastest]));
            !winners.contains(plugin) && both.is_some_and(|(own, best)| own.mid() > best.mid())
        };
        let behind = plugins.iter().copied().filter(is_behind);
        let next = behind.min_by(|a, b| times[a].mid().total_cmp(&times[b].mid()));
        let timed = |plugin| Some((cell_of(study, problem.axes, plugin)?, times[&plugin].mid()));
        let pair = fastest.and_then(timed).zip(next.and_then(timed));
        Self {
            problem: problem.axes,
            winners: winners.iter().map(label).collect(),
            time_ns: fastest.map(|plugin| Amount::of(&times[&plugin])),
            over_floor: fastest.and_then(|it| problem.over_floor(it)).as_ref().map(Amount::of),
            next: next.as_ref().map(label),
            lead: fastest
                .zip(next)
                .map(|(best, next)| Amount::of(&times[&next].over(&times[&best]))),
            cause: pair.map(|(winner, next)| Cause::of(winner, next)).unwrap_or_default(),
            kernels: (winners.iter().chain(&next))
                .filter_map(|&plugin| Kernels::of(study, problem.axes, plugin))
                .collect(),
            caveats: caveats_of(study, [problem.axes]),
        }
    }

    pub fn title(&self) -> String {
        notation::problem(self.problem, &[])
    }

    /// The result, the evidence, any kernels and any caveat: a short paragraph for each.
    pub fn paragraphs(&self) -> Vec<String> {
        let pair = self.winners.first().zip(self.next.as_ref());
        let evidence = pair.map(|(winner, next)| self.cause.text(winner, next));
        let all = [
            Some(self.result()),
            evidence,
            kernels::text(&self.kernels),
            unreliable(&self.caveats),
        ];
        all.into_iter().flatten().filter(|text| !text.is_empty()).collect()
    }

    fn result(&self) -> String {
        let (Some(time), [fastest, tied @ ..]) = (self.time_ns, &self.winners[..]) else {
            return "No exact plugin finished, so nothing won.".to_owned();
        };
        let time = time.as_time();
        let mut text = match tied.split_last() {
            Some((last, rest)) => {
                let others = [fastest].into_iter().chain(rest).join(", ");
                format!("{others} and {last} tie. {fastest} takes {time}")
            }
            None if self.next.is_none() => format!("{fastest} has no rival here. It takes {time}"),
            None => format!("{fastest} wins. It takes {time}"),
        };
        if let Some(multiple) = self.over_floor {
            text += &format!(", or {} the time of {FLOOR}", multiple.as_multiple_with_interval());
        }
        text.push('.');
        if let Some((next, lead)) = self.next.as_ref().zip(self.lead) {
            text += &format!(
                " Next is {next}, which takes {} as long",
                lead.as_multiple_with_interval()
            );
            text += match lead {
                Amount { at_least: true, .. } => ", and timed out.",
                Amount { interval: None, .. } => "; the samples give no interval for that.",
                _ => ".",
            };
        }
        text
    }
}
