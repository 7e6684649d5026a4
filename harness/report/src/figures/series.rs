//! Finds the series in a study: sets of problems that differ along one axis only.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use topk_results::{AXES, Axes, Kind};

use crate::stats::notation::{self, printable};
use crate::stats::{Problem, RankingGroup, Study};

/// The shares of n that are recognised as a k, in thousandths.
const SHARES: [usize; 8] = [1, 10, 50, 100, 250, 500, 900, 1000];

/// A map with more columns or rows than this cannot be read at the width of a page.
const MOST_TILES_A_SIDE: usize = 9;

pub(super) type Series<'a> = Vec<&'a Problem<'a>>;

/// The axes that say where a problem ran.
pub(super) const WHERE_IT_RAN: [&str; 4] = ["device", "threads", "transfer", "graph"];

/// A problem's value on an axis that counts something.
pub(super) fn size(axes: &Axes, axis: &str) -> usize {
    Axes::axis(axis).and_then(|axis| axis.number(axes)).expect("the axis counts something")
}

/// A problem's value on any axis, as the heading of a column.
pub(super) fn value(axes: &Axes, name: &str) -> String {
    let axis = Axes::axis(name).expect("the axis is declared");
    match (axis.kind, axis.number(axes)) {
        (Kind::Distribution, _) => printable(&axes.data()),
        (_, Some(number)) if !axis.is_self_evident => format!("{name}={}", notation::size(number)),
        _ => printable(&axis.of(axes)),
    }
}

/// What the problems of a series share, in words. With a `share`, k is that many thousandths of n.
pub(super) fn fixed(series: &Series, varying: &[&str], share: Option<usize>) -> String {
    let rest = |varying: &[&str]| notation::problem(series[0].axes, varying);
    share.map_or(rest(varying), |share| {
        format!("k={}% of n, {}", share as f64 / 10.0, rest(&[varying, &["k"]].concat()))
    })
}

/// A problem with the default on each of the axes `varying`. Those of one series then are equal.
pub(super) fn reset(axes: &Axes, varying: &[&str]) -> Axes {
    let (usual, mut axes) = (Axes::default(), axes.clone());
    for axis in AXES.iter().filter(|axis| varying.contains(&axis.name)) {
        match axis.kind {
            Kind::Distribution => axes.set_data(&usual),
            _ => axis.set(&mut axes, &axis.of(&usual)).expect("an axis reads what it writes"),
        }
    }
    axes
}

/// The sets of two or more problems that differ only in `axis`, the most telling first.
pub(super) fn along<'a>(study: &'a Study, axis: &str) -> Vec<Series<'a>> {
    let mut all = groups(drawable(study), &[axis]);
    // Two grids of a suite often meet in a pair by chance, which is not worth a plot of its own.
    let fewest = if all.iter().any(|series| series.len() > 2) { 3 } else { 2 };
    all.retain(|series| series.len() >= fewest);
    by_merit(all, |series| series)
}

/// Series over n in which k is a fixed share of n, each with that share in thousandths.
pub(super) fn along_n_at_a_share<'a>(study: &'a Study) -> Vec<(usize, Series<'a>)> {
    let mut found = Vec::new();
    for share in SHARES {
        for mut series in groups(at_share(study, share), &["n", "k"]) {
            series.dedup_by_key(|problem| problem.axes.n);
            if series.len() > 2 && series[0].axes.k != series[series.len() - 1].axes.k {
                found.push((share, series));
            }
        }
    }
    by_merit(found, |(_, series)| series)
}

/// Sets of problems that differ in n and in where they ran, the most telling first. In each, k is
/// fixed or is the given share of n.
pub(super) fn across_devices<'a>(study: &'a Study) -> Vec<(Option<usize>, Series<'a>)> {
    let varying = |sizes: &[&'static str]| [&WHERE_IT_RAN, sizes].concat();
    let at_one_k = groups(drawable(study), &varying(&["n"]));
    let mut found = Vec::from_iter(at_one_k.into_iter().map(|series| (None, series)));
    for share in SHARES {
        let all = groups(at_share(study, share), &varying(&["n", "k"]));
        let varied = all.into_iter().filter(|s| s.iter().any(|p| p.axes.k != s[0].axes.k));
        found.extend(varied.map(|series| (Some(share), series)));
    }
    // The range of n matters here, and not how many plugins ran.
    found.sort_by_cached_key(|(_, series)| (Reverse(series.len()), merit(series)));
    found
}

fn at_share<'a>(study: &'a Study, share: usize) -> impl Iterator<Item = &'a Problem<'a>> {
    drawable(study).filter(move |Problem { axes: Axes { n, k, .. }, .. }| {
        *k > 1 && (*k as f64 - *n as f64 * share as f64 / 1e3).abs() < 1.0
    })
}

/// Sets of problems that fill at least two rows and two columns over n and k, each with whether it
/// had to be thinned to fit.
pub(super) fn grids<'a>(study: &'a Study) -> Vec<(Series<'a>, bool)> {
    let sides: [fn(&Axes) -> usize; 2] = [|axes| axes.n, |axes| axes.k];
    let mut found = Vec::new();
    for mut grid in groups(drawable(study), &["n", "k"]) {
        // A sweep that crosses the grid would add rows or columns of a single tile.
        let mut before = usize::MAX;
        while grid.len() < before {
            before = grid.len();
            for side in sides {
                let tiles = tally(&grid, side);
                grid.retain(|problem| tiles[&side(problem.axes)] > 1);
            }
        }
        for side in sides {
            let kept = spread(&tally(&grid, side));
            grid.retain(|problem| kept.contains(&side(problem.axes)));
        }
        let thinned = grid.len() < before;
        found.extend((!grid.is_empty()).then_some((grid, thinned)));
    }
    by_merit(found, |(grid, _)| grid)
}

/// The sizes that a side of a map keeps: evenly spaced, and from the fuller lines if those suffice.
fn spread(tiles: &BTreeMap<usize, usize>) -> BTreeSet<usize> {
    let mut counts: Vec<_> = tiles.values().copied().collect();
    counts.sort_unstable_by_key(|&count| Reverse(count));
    let Some(&fewest) = counts.get(MOST_TILES_A_SIDE - 1) else {
        return tiles.keys().copied().collect();
    };
    let sizes: Vec<_> = tiles.keys().copied().filter(|size| tiles[size] >= fewest).collect();
    let last = MOST_TILES_A_SIDE - 1;
    (0..=last).map(|place| sizes[place * (sizes.len() - 1) / last]).collect()
}

fn tally(grid: &Series, side: fn(&Axes) -> usize) -> BTreeMap<usize, usize> {
    let mut tiles = BTreeMap::new();
    grid.iter().for_each(|problem| *tiles.entry(side(problem.axes)).or_default() += 1);
    tiles
}

/// A log axis has no place for zero.
fn drawable<'a>(study: &'a Study) -> impl Iterator<Item = &'a Problem<'a>> {
    study.problems.iter().filter(|Problem { axes, times, .. }| {
        let mut counts = AXES.iter().filter(|axis| axis.unit.is_some());
        !times.is_empty() && counts.all(|axis| axis.number(axes) != Some(0))
    })
}

fn groups<'a>(
    problems: impl Iterator<Item = &'a Problem<'a>>,
    varying: &[&str],
) -> Vec<Series<'a>> {
    let mut groups: BTreeMap<_, Series> = BTreeMap::new();
    for problem in problems {
        groups.entry(reset(problem.axes, varying)).or_default().push(problem);
    }
    groups.into_values().collect()
}

/// Ranking groups take turns, so that the CPU's many plugins do not crowd out the GPU's.
fn by_merit<'a, T>(mut all: Vec<T>, series: impl Fn(&T) -> &Series<'a>) -> Vec<T> {
    all.sort_by_cached_key(|each| merit(series(each)));
    let mut turns: BTreeMap<_, usize> = BTreeMap::new();
    let numbered = all.into_iter().map(|each| {
        let turn = turns.entry(RankingGroup::of(series(&each)[0].axes)).or_default();
        *turn += 1;
        (*turn, each)
    });
    let mut numbered: Vec<_> = numbered.collect();
    numbered.sort_by_key(|&(turn, _)| turn);
    numbered.into_iter().map(|(_, each)| each).collect()
}

/// Least for the series with the most points, and among those for the one nearest the defaults.
fn merit(series: &Series) -> (Reverse<usize>, u32) {
    let usual = Axes::default();
    let sizes: Vec<_> = Axes::sizes().map(|axis| axis.name).collect();
    let distance = |Problem { axes, .. }: &Problem| {
        let octave = |axes, axis| size(axes, axis).max(1).ilog2();
        let octaves = sizes.iter().map(|axis| octave(axes, axis).abs_diff(octave(&usual, axis)));
        octaves.sum::<u32>() + u32::from(reset(axes, &sizes) != usual) * usize::BITS
    };
    let points = series.iter().map(|problem| problem.times.len()).sum();
    (Reverse(points), series.iter().map(|problem| distance(problem)).min().unwrap_or(0))
}
