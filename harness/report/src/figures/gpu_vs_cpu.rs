//! Plots the best times of the CPU and of the GPU against n, and says where the GPU overtakes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::context::Context;
use super::series::{Series, WHERE_IT_RAN, fixed};
use crate::chart::{Axis, Crossover, Figure, Line, LineChart, Mark, Panel, PluginLabel, Ticks};
use crate::picture::Stroke;
use crate::picture::color::{GUIDE, INK};
use crate::stats::notation::{count, size};
use crate::stats::{Estimate, RankingGroup, Reading, TIE_PERCENT, beats};

/// The best times of one ranking group on one number of threads, at two or more values of n.
struct BestTimes<'a> {
    name: String,
    is_gpu: bool,
    /// Set for the CPU on the most threads, and for the GPU with the transfer.
    is_dashed: bool,
    times: BTreeMap<usize, &'a Estimate>,
    winners: BTreeMap<usize, PluginLabel>,
}

/// `series` differs in n, device, threads, transfer and graph, and with a `share` in k too.
pub(super) fn figure(context: &Context, series: &Series, share: Option<usize>) -> Option<Figure> {
    let mut by_device: BTreeMap<_, Series> = BTreeMap::new();
    for problem in series {
        let key = (RankingGroup::of(problem.axes), problem.axes.threads);
        by_device.entry(key).or_default().push(problem);
    }
    let curves = by_device.values().filter_map(|problems| best_times(context, problems));
    let (gpus, mut cpus): (Vec<_>, Vec<_>) = curves.partition(|curve| curve.is_gpu);
    if let [_, .., most] = &mut cpus[..] {
        most.is_dashed = true;
        cpus.drain(1..cpus.len() - 1);
    }
    let (mut crossovers, mut verdicts) = (Vec::new(), Vec::new());
    for (gpu, cpu) in gpus.iter().cartesian_product(&cpus) {
        let text = verdict(gpu, cpu, &mut crossovers);
        verdicts.extend(text.map(|text| format!("{} overtakes {}: {text}.", gpu.name, cpu.name)));
    }
    let subtitle = fixed(series, &[&WHERE_IT_RAN[..], &["n"]].concat(), share);
    let caption = format!(
        "Each point is the fastest exact plugin's time, with the marker of that plugin or of one \
         that ties with it. Lines are level where they are under {TIE_PERCENT}% apart or within \
         their 95% interval. A ring is placed by interpolation."
    );
    (!verdicts.is_empty()).then(|| Figure {
        name: format!("gpu vs cpu {subtitle}"),
        title: "Where the GPU overtakes the CPU".to_owned(),
        subtitle,
        caption: context.caption(&caption),
        warnings: context.warnings(series),
        body: LineChart { verdicts, ..chart(&cpus.iter().chain(&gpus).collect_vec(), crossovers) }
            .into(),
    })
}

fn best_times<'a>(context: &Context, problems: &Series<'a>) -> Option<BestTimes<'a>> {
    let ties = problems.iter().map(|problem| problem.winners(&context.eligible)).collect_vec();
    let wins = |plugin: &usize| ties.iter().filter(|all| all.contains(plugin)).count();
    let (mut times, mut winners) = (BTreeMap::new(), BTreeMap::new());
    for (problem, tied) in problems.iter().zip(&ties) {
        // Of those that tie, the one that wins most often is named, so that noise changes no name.
        let named = tied.iter().min_by_key(|&plugin| (Reverse(wins(plugin)), plugin));
        if let Some((&named, best)) = named.zip(problem.best(&context.eligible)) {
            times.entry(problem.axes.n).or_insert(best);
            winners.entry(problem.axes.n).or_insert(context.label(named));
        }
    }
    let group = RankingGroup::of(problems[0].axes);
    let name = match group.is_cpu() {
        true => format!("CPU on {}", count(problems[0].axes.threads, "thread")),
        false => group.to_string().replacen(',', "", 1),
    };
    let (is_gpu, is_dashed) = (!group.is_cpu(), group.transfer);
    (times.len() > 1).then_some(BestTimes { name, is_gpu, is_dashed, times, winners })
}

/// The lines, with a note on each that passes through several plugins.
fn chart(curves: &[&BestTimes], crossovers: Vec<Crossover>) -> LineChart {
    let sizes = curves.iter().flat_map(|curve| curve.times.keys()).map(|&n| n as f64).collect();
    let (x, y) = (Axis::log("n", Ticks::swept(sizes)), Axis::log("Time per call", Ticks::Times));
    let (mut chart, mut lines) = (LineChart::new(x, y, Vec::new()), Vec::new());
    for curve in curves {
        let mut marks = Vec::new();
        for (&n, winner) in &curve.winners {
            let (x, y) = (Reading::exactly(n as f64), curve.times[&n].value().into());
            marks.push(Mark { marker: Some(winner.marker), ..Mark::new(x, y) });
            chart.data.row().set("series", &curve.name).set("plugin", &winner.text).set("n", n);
            chart.data.reading("time_ns", Some(y));
        }
        let changes = curve.winners.iter().dedup_by(|a, b| a.1 == b.1).collect_vec();
        if changes.len() > 1 {
            let mut each =
                changes.iter().map(|(n, to)| format!("{} from n={}", to.text, size(**n)));
            chart.notes.push(format!("{}: {}.", curve.name, each.join(", ")));
        }
        let plugins = changes.iter().map(|(_, winner)| &winner.text).unique().join(", ");
        // Colour belongs to plugins, and a line may pass through several, so lines are black or grey.
        let color = if curve.is_gpu { INK } else { GUIDE };
        let stroke = Stroke { color, width: 1.75, dashes: curve.is_dashed.then_some((6.0, 4.0)) };
        let marker = changes[changes.len() - 1].1.marker;
        lines.push(Line { label: format!("{}: {plugins}", curve.name), stroke, marker, marks });
    }
    for Crossover { number, x, y } in &crossovers {
        chart.data.row().set("series", format!("ring {number}"));
        chart.data.set("n", Reading::round(*x)).set("time_ns", Reading::round(*y));
    }
    LineChart { panels: vec![Panel { lines, crossovers, ..Panel::default() }], ..chart }
}

/// Says where the lead changes, and adds each change to `crossovers`. `None` if the two share fewer
/// than two sizes. Only measured sizes are named.
fn verdict(gpu: &BestTimes, cpu: &BestTimes, crossovers: &mut Vec<Crossover>) -> Option<String> {
    let shared: Vec<_> = gpu.times.keys().filter(|&n| cpu.times.contains_key(n)).collect();
    let [&least, .., &most] = shared[..] else { return None };
    let leads: Vec<(usize, bool)> = (shared.iter())
        .map(|&n| (*n, gpu.times[n], cpu.times[n]))
        .filter(|(_, gpu, cpu)| beats(gpu, cpu) || beats(cpu, gpu))
        .map(|(n, gpu, cpu)| (n, beats(gpu, cpu)))
        .collect();
    let mut clauses = Vec::new();
    match leads.first() {
        Some(&(n, true)) if n == least => clauses.push(format!("already at n={}", size(n))),
        Some(&(n, true)) => clauses.push(format!("at n={}, and is level before", size(n))),
        _ if leads.iter().all(|lead| !lead.1) => clauses.push("never, in this range".to_owned()),
        _ => {}
    }
    for pair in leads.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
        let ((from, _), (to, ahead)) = (pair[0], pair[1]);
        let number = crossovers.len() + 1;
        crossovers.push(meeting(gpu, cpu, from, to, number));
        let verb = match (ahead, clauses.is_empty()) {
            (true, true) => "",
            (true, false) => "again ",
            (false, _) => "falls behind ",
        };
        clauses.push(format!("{verb}between n={} and {} ({number})", size(from), size(to)));
    }
    if leads.last().is_none_or(|lead| lead.0 != most) {
        clauses.push(format!("level at n={}", size(most)));
    }
    Some(clauses.join("; "))
}

/// Where two lines, which are straight on log axes, first meet between two sizes.
fn meeting(a: &BestTimes, b: &BestTimes, from: usize, to: usize, number: usize) -> Crossover {
    let sizes = a.times.range(from..=to).chain(b.times.range(from..=to)).map(|(&n, _)| n);
    let corners: Vec<_> = (sizes.collect::<BTreeSet<_>>().into_iter())
        .map(|n| ((n as f64).ln(), a.log_time(n), a.log_time(n) - b.log_time(n)))
        .collect();
    let after = corners.iter().position(|corner| (corner.2 > 0.0) != (corners[0].2 > 0.0));
    let after = after.unwrap_or(corners.len() - 1);
    let ((x0, y0, gap0), (x1, y1, gap1)) = (corners[after - 1], corners[after]);
    let share = gap0 / (gap0 - gap1);
    Crossover { number, x: (x0 + share * (x1 - x0)).exp(), y: (y0 + share * (y1 - y0)).exp() }
}

impl BestTimes<'_> {
    /// The height of its line at a size within its range.
    fn log_time(&self, n: usize) -> f64 {
        let point = |found: Option<(&usize, &&Estimate)>| {
            let (&n, time) = found.expect("the size is within the line's range");
            ((n as f64).ln(), time.mid().ln())
        };
        let (x0, y0) = point(self.times.range(..=n).next_back());
        let (x1, y1) = point(self.times.range(n..).next());
        if x1 > x0 { y0 + (y1 - y0) * ((n as f64).ln() - x0) / (x1 - x0) } else { y0 }
    }
}
