//! Plots each plugin's time over the commits that one machine has timed, and marks its steps.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use topk_results::{Axes, Contender};

use super::context::MOST_PLUGINS;
use super::sweeps::by_family;
use crate::chart::{Axis, Figure, Line, LineChart, Mark, Marker, Ticks};
use crate::compare::Steps;
use crate::picture::Stroke;
use crate::pivot::{Origin, origins};
use crate::stats::notation::count;
use crate::stats::{Estimate, RankingGroup, Reading, Study};
use crate::table::{Csv, Warnings};

/// As many as have room for their names under a panel.
const MOST_COMMITS: usize = 20;

type Commit<'a> = (&'a Study<'a>, Origin);

/// A contender's time on each problem, at each commit that has any.
type Times<'a> = BTreeMap<usize, BTreeMap<&'a Axes, &'a Estimate>>;

/// A figure for each machine and ranking group that was timed at two or more commits. A commit that
/// was timed again, say with another seed, has a point for each time.
pub fn histories(studies: &[&Study]) -> Vec<Figure> {
    let mut machines: BTreeMap<_, Vec<Commit>> = BTreeMap::new();
    for commit in origins(studies) {
        machines.entry(commit.1.machine.clone()).or_default().push(commit);
    }
    let mut figures = Vec::new();
    let changes = |all: &&Vec<Commit>| all[1..].iter().any(|(_, origin)| !origin.is_repeat);
    for all in machines.values().filter(changes) {
        let commits = &all[all.len().saturating_sub(MOST_COMMITS)..];
        let groups: BTreeSet<_> = commits.iter().flat_map(|(study, _)| study.groups()).collect();
        figures.extend(groups.iter().filter_map(|group| figure(commits, group, all.len())));
    }
    figures
}

fn figure(commits: &[Commit], group: &RankingGroup, of_all: usize) -> Option<Figure> {
    let (mut lines, mut data, mut caveats) = (Vec::new(), Csv::default(), Vec::new());
    let mut steps = BTreeMap::new();
    let all = times(commits, group);
    let is_cut = all.len() > MOST_PLUGINS;
    for (contender, times) in all.into_iter().take(MOST_PLUGINS) {
        // A mean over other problems would step where the suite changed, and not the plugin.
        let problems = times.values().flat_map(BTreeMap::keys).copied().unique();
        let shared =
            problems.filter(|axes| times.values().all(|t| t.contains_key(axes))).collect_vec();
        let Some(&last) = times.keys().last().filter(|_| times.len() > 1 && !shared.is_empty())
        else {
            continue;
        };
        let latest = commits[last].0;
        let (label, mut marks, mut earlier) = (latest.label(contender), Vec::new(), None);
        for (&place, times) in &times {
            let (study, origin) = &commits[place];
            let mean = Estimate::geometric_mean(shared.iter().map(|axes| times[axes].clone()))?;
            let step = earlier.replace(place).and_then(|earlier: usize| {
                let between = || Steps::between(commits[earlier].0, study);
                let steps = steps.entry((earlier, place)).or_insert_with(between);
                steps.means.get(&(group.clone(), contender.clone())).copied()
            });
            let mark =
                Mark { step, ..Mark::new(Reading::exactly(place as f64), mean.value().into()) };
            data.row()
                .set("series", &label)
                .set("commit", &origin.commit)
                .set("problems", shared.len());
            data.reading("time_ns", Some(mark.y)).step(step);
            let own = study
                .kept
                .iter()
                .filter(|c| c.contender == *contender && shared.contains(&&c.axes));
            let own = own.filter_map(|cell| cell.caveat.as_deref()).collect_vec();
            data.doubts(own.iter().copied());
            caveats.extend(own);
            marks.push(mark);
        }
        let marker = Marker::in_study(latest, contender);
        let line = Line { label, stroke: Stroke::solid(marker.color, 1.75), marker, marks };
        lines.push((latest, contender.algo.as_str(), line));
    }
    let names = Ticks::Named(commits.iter().map(|(_, origin)| origin.commit.clone()).collect());
    let x = Axis { label: "Commit".to_owned(), logarithmic: false, ticks: names };
    let chart = LineChart::new(x, Axis::log("Time per call", Ticks::Times), by_family(&lines)?);
    let mut caption = "A point is a geometric mean over the problems that the plugin ran at all its \
        commits. A ring marks a step, which topk compare calls a gain or a loss; its figure has the \
        machine's drift divided out."
        .to_owned();
    if is_cut {
        caption += &format!(" At most {MOST_PLUGINS} plugins are shown.");
    }
    if commits.iter().any(|(_, origin)| origin.is_repeat) {
        caption +=
            " A number in brackets marks the same commit timed again, say with another seed.";
    }
    let which =
        if of_all > commits.len() { format!("The last {MOST_COMMITS} of ") } else { String::new() };
    Some(Figure {
        name: if group.is_cpu() { "history".to_owned() } else { format!("history {group}") },
        title: if group.is_cpu() { "History".to_owned() } else { format!("History: {group}") },
        subtitle: format!("{which}{} on {}", count(of_all, "commit"), commits[0].1.machine),
        caption,
        warnings: Warnings::new(commits.iter().map(|commit| commit.0), caveats),
        body: LineChart { data, joins_names: true, ..chart }.into(),
    })
}

fn times<'a>(commits: &[Commit<'a>], group: &RankingGroup) -> BTreeMap<&'a Contender, Times<'a>> {
    let mut all: BTreeMap<_, Times> = BTreeMap::new();
    for (place, &(study, _)) in commits.iter().enumerate() {
        for cell in study.kept.iter().filter(|c| group.holds(&c.axes) && !c.contender.is_floor()) {
            if let Some(time) = study.time(cell) {
                all.entry(&cell.contender)
                    .or_default()
                    .entry(place)
                    .or_default()
                    .insert(&cell.axes, time);
            }
        }
    }
    all
}
