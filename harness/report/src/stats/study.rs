//! Merges the runs whose times can be compared into a study, and gives each cell its estimate.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use topk_results::counter::{RECALL, SCRATCH_BYTES};
use topk_results::{Axes, Cell, Contender, Header, PluginRecord, Status, StoredRun};

use super::bootstrap::Resamples;
use super::emulated::EmulatedProblem;
use super::estimate::Estimate;
use super::latency::Latency;
use super::notation::printable;
use super::ranking_group::{RankingGroup, is_emulated};
use super::ties::{self, Place};

/// The runs of one machine, build and seed.
pub struct Study<'a> {
    /// Oldest first, and at least one.
    pub runs: Vec<&'a StoredRun>,
    /// Everything that ran, but the floor. Elsewhere a plugin is its index here.
    pub plugins: Vec<Plugin<'a>>,
    /// Those that were timed, which an emulated one never is.
    pub problems: Vec<Problem<'a>>,
    pub counted: Vec<EmulatedProblem<'a>>,
    /// The one cell that counts for each problem and contender, in their order.
    pub kept: Vec<&'a Cell>,
    /// How many cells gave way to another of the same contender and problem.
    pub repeats: usize,
}

/// A plugin with one setting of its parameters. Each setting is ranked by itself.
pub struct Plugin<'a> {
    pub contender: &'a Contender,
    /// Printable, with the parameters that vary or differ from their defaults.
    pub label: String,
    pub exclusion: Option<Exclusion<'a>>,
}

/// Why a plugin can neither be ranked nor win.
#[derive(Clone, Copy)]
pub enum Exclusion<'a> {
    Approximate,
    /// It was wrong, crashed, has an unknown status, or timed out with no recorded limit.
    Failed(&'a Cell),
}

pub struct Problem<'a> {
    pub axes: &'a Axes,
    pub floor: Option<Estimate>,
    /// By plugin. One that has neither samples nor a lower bound is absent.
    pub times: BTreeMap<usize, Estimate>,
    pub statuses: BTreeMap<usize, &'a Status>,
    /// The measured scratch of each plugin, in bytes.
    pub scratch: BTreeMap<usize, u64>,
    /// By plugin. Empty unless one of them is approximate.
    pub recalls: BTreeMap<usize, f64>,
    /// Empty unless calls were timed alone. The floor is among them.
    pub latencies: Vec<Latency<'a>>,
}

impl Problem<'_> {
    /// The places of those of `plugins` that have a time, fastest first.
    pub fn order(&self, plugins: &[usize]) -> Vec<(usize, Place)> {
        ties::place(plugins.iter().filter_map(|id| Some((*id, self.times.get(id)?))).collect())
    }

    /// The fastest of `plugins`, and then those that tie with it. A time-out wins nothing.
    pub fn winners(&self, plugins: &[usize]) -> Vec<usize> {
        let order = self.order(&self.measured(plugins)).into_iter();
        order.take_while(|(_, place)| place.rank == 1).map(|(plugin, _)| plugin).collect()
    }

    /// The least time that any of `plugins` finished in.
    pub fn best(&self, plugins: &[usize]) -> Option<&Estimate> {
        let times = self.measured(plugins).into_iter().map(|plugin| &self.times[&plugin]);
        times.min_by(|a, b| a.mid().total_cmp(&b.mid()))
    }

    pub fn over_floor(&self, plugin: usize) -> Option<Estimate> {
        Some(self.times.get(&plugin)?.over(self.floor.as_ref()?))
    }

    fn measured(&self, plugins: &[usize]) -> Vec<usize> {
        let finished = |id: &usize| self.times.get(id).is_some_and(|time| !time.is_bound());
        plugins.iter().copied().filter(finished).collect()
    }
}

impl<'a> Study<'a> {
    /// One study for each set of runs that can be compared.
    pub fn all(runs: &'a [StoredRun]) -> Vec<Self> {
        let mut groups: Vec<Vec<&StoredRun>> = Vec::new();
        for run in runs {
            let joins = |other: &&StoredRun| alike(run, other) && !is_return(run, other, runs);
            match groups.iter_mut().find(|group| group.iter().all(joins)) {
                Some(group) => group.push(run),
                None => groups.push(vec![run]),
            }
        }
        groups.into_iter().map(Self::merge).collect()
    }

    fn merge(mut runs: Vec<&'a StoredRun>) -> Self {
        runs.sort_by_key(|run| &run.header.started);
        let mut kept: BTreeMap<&Axes, BTreeMap<&Contender, (usize, &Cell)>> = BTreeMap::new();
        for (number, run) in runs.iter().enumerate() {
            for cell in &run.cells {
                let cells = kept.entry(&cell.axes).or_default();
                let held = cells.entry(&cell.contender).or_insert((number, cell));
                if weight(cell) >= weight(held.1) {
                    *held = (number, cell);
                }
            }
        }
        let stored: usize = runs.iter().map(|run| run.cells.len()).sum();
        let repeats = stored - kept.values().map(BTreeMap::len).sum::<usize>();
        let (plugins, problems, counted) = Default::default();
        let cells = kept.values().flat_map(BTreeMap::values).map(|held| held.1).collect();
        let mut study = Self { runs, plugins, problems, counted, kept: cells, repeats };
        study.plugins = study.find_plugins();

        for (place, (axes, cells)) in (0u64..).zip(kept) {
            if is_emulated(axes) {
                let sound = cells.values().map(|held| held.1).filter(|c| !study.has_failed(c));
                let counted = EmulatedProblem::of(axes, sound);
                study.counted.extend(counted);
                continue;
            }
            let (times, statuses, scratch, recalls, latencies) = Default::default();
            let mut problem =
                Problem { axes, floor: None, times, statuses, scratch, recalls, latencies };
            // Rounds of two runs have nothing to do with each other, so each run is drawn apart.
            for run in cells.values().map(|&(run, _)| run).collect::<BTreeSet<_>>() {
                let own = || cells.values().filter(|held| held.0 == run).map(|held| held.1);
                let resamples = Resamples::draw(own(), place << 32 | run as u64);
                for cell in own() {
                    let time = match cell.status {
                        Status::Ok => resamples.median(cell),
                        _ => lower_bound(cell).map(Estimate::lower_bound),
                    };
                    problem.latencies.extend(Latency::of(cell, &resamples));
                    if let Some(plugin) = study.plugin(&cell.contender) {
                        let scratch =
                            cell.counters.stored(SCRATCH_BYTES.name).and_then(|b| b.as_u64());
                        problem.scratch.extend(scratch.map(|bytes| (plugin, bytes)));
                        let recall = cell.counters.get(&RECALL);
                        let recall = recall.filter(|share| (0.0..=1.0).contains(share));
                        problem.recalls.extend(recall.map(|share| (plugin, share)));
                        problem.times.extend(time.map(|time| (plugin, time)));
                        problem.statuses.insert(plugin, &cell.status);
                    } else {
                        problem.floor = time.filter(|time| !time.is_bound());
                    }
                }
            }
            study.problems.push(problem);
        }
        study
    }

    fn find_plugins(&self) -> Vec<Plugin<'a>> {
        let mut failures: BTreeMap<&Contender, Option<&Cell>> = BTreeMap::new();
        for cell in self.cells().filter(|cell| !cell.contender.is_floor()) {
            let first = failures.entry(&cell.contender).or_default();
            *first = first.or(failed(cell).then_some(cell));
        }
        let labelled = |(&contender, failure): (&&'a Contender, &Option<&'a Cell>)| {
            let plugin = self.description(&contender.algo);
            let mut shown = contender.clone();
            shown.params.retain(|name, value| {
                let mut declared = plugin.iter().flat_map(|plugin| &plugin.params);
                let mut variants = failures.keys().filter(|other| other.algo == contender.algo);
                !declared.any(|param| param.name == *name && param.default == *value)
                    || variants.any(|other| other.params.get(name) != Some(value))
            });
            let approximate = plugin.is_some_and(|plugin| !plugin.exact);
            let exclusion =
                failure.map(Exclusion::Failed).or(approximate.then_some(Exclusion::Approximate));
            Plugin { contender, label: printable(&shown.to_string()), exclusion }
        };
        failures.iter().map(labelled).collect()
    }

    /// The processors, printable.
    pub fn machine(&self) -> String {
        let gpu = self.runs[0].header.machine.gpu.as_ref();
        gpu.map_or_else(|| self.cpu(), |gpu| format!("{} and {}", self.cpu(), printable(gpu)))
    }

    pub fn cpu(&self) -> String {
        let cpu = &self.runs[0].header.machine.cpu;
        printable(if cpu.is_empty() { "an unknown CPU" } else { cpu })
    }

    /// The ranking groups that have a timed problem, the CPU first.
    pub fn groups(&self) -> BTreeSet<RankingGroup> {
        self.problems.iter().map(|problem| RankingGroup::of(problem.axes)).collect()
    }

    /// The indices of the problems in `group`.
    pub fn problems_in(&self, group: &RankingGroup) -> Vec<usize> {
        (0..self.problems.len()).filter(|&p| group.holds(self.problems[p].axes)).collect()
    }

    pub fn timed_a_gpu(&self) -> bool {
        self.problems.iter().any(|problem| !RankingGroup::of(problem.axes).is_cpu())
    }

    /// Every stored cell, repeats included.
    pub fn cells(&self) -> impl Iterator<Item = &'a Cell> {
        self.runs.iter().flat_map(|run| &run.cells)
    }

    fn description(&self, name: &str) -> Option<&'a PluginRecord> {
        self.runs.iter().flat_map(|run| &run.header.plugins).find(|plugin| plugin.name == name)
    }

    /// The plugins that can be ranked, and can win.
    pub fn eligible(&self) -> Vec<usize> {
        (0..self.plugins.len()).filter(|&id| self.plugins[id].exclusion.is_none()).collect()
    }

    /// The index of a contender among the plugins. The floor has none.
    pub fn plugin(&self, contender: &Contender) -> Option<usize> {
        self.plugins.binary_search_by_key(&contender, |plugin| plugin.contender).ok()
    }

    pub fn label(&self, contender: &Contender) -> String {
        let own = self.plugin(contender).map(|plugin| self.plugins[plugin].label.clone());
        own.unwrap_or_else(|| printable(&contender.to_string()))
    }

    /// Why the plugin of a cell is unranked, if it is.
    pub fn exclusion(&self, cell: &Cell) -> Option<Exclusion<'a>> {
        self.plugins[self.plugin(&cell.contender)?].exclusion
    }

    /// Whether the plugin of a cell failed, there or anywhere else.
    pub fn has_failed(&self, cell: &Cell) -> bool {
        matches!(self.exclusion(cell), Some(Exclusion::Failed(_)))
    }

    pub fn problem(&self, axes: &Axes) -> Option<&Problem<'a>> {
        let place = self.problems.binary_search_by_key(&axes, |problem| problem.axes).ok()?;
        Some(&self.problems[place])
    }

    /// The time of a kept cell, unless its plugin failed anywhere.
    pub fn time(&self, cell: &Cell) -> Option<&Estimate> {
        let problem = self.problem(&cell.axes).filter(|_| !self.has_failed(cell))?;
        self.plugin(&cell.contender).map_or(problem.floor.as_ref(), |id| problem.times.get(&id))
    }

    /// The names of the counters that any cell holds.
    pub fn counters(&self) -> BTreeSet<&str> {
        self.kept.iter().flat_map(|cell| cell.counters.names()).collect()
    }
}

/// Whether two runs timed the same code on the same machine and inputs.
fn alike(a: &StoredRun, b: &StoredRun) -> bool {
    let (x, y) = (&a.header, &b.header);
    let same_plugins =
        || x.plugins.iter().all(|p| y.plugins.iter().all(|q| p.name != q.name || p == q));
    let same_gpus = x.gpus.iter().all(|g| y.gpus.iter().all(|h| g.name != h.name || g == h));
    let same_inputs = || {
        let hashes: HashMap<_, _> =
            a.cells.iter().filter_map(|c| Some((&c.axes, c.input_hash.as_ref()?))).collect();
        let mut pairs =
            b.cells.iter().filter_map(|c| hashes.get(&c.axes).zip(c.input_hash.as_ref()));
        pairs.all(|(ours, theirs)| *ours == theirs)
    };
    x.machine.is_like(&y.machine)
        && x.has_build_of(y)
        && x.tuning == y.tuning
        && x.seed == y.seed
        && same_gpus
        && same_plugins()
        && same_inputs()
}

/// Whether two runs time the same cells, with other code timed on their machine in between. The later
/// one is then a new point of a history, as after a revert.
fn is_return(a: &StoredRun, b: &StoredRun, all: &[StoredRun]) -> bool {
    let (x, y) = (&a.header, &b.header);
    let (first, last) = ((&x.started).min(&y.started), (&x.started).max(&y.started));
    let is_other_code = |other: &Header| {
        let differs = |p: &PluginRecord| x.plugins.iter().any(|q| p.name == q.name && p != q);
        !other.has_build_of(x) || other.tuning != x.tuning || other.plugins.iter().any(differs)
    };
    let between =
        all.iter().map(|run| &run.header).filter(|h| first < &h.started && &h.started < last);
    let repeats = || {
        let cells: HashSet<_> = a.cells.iter().map(|cell| (&cell.axes, &cell.contender)).collect();
        b.cells.iter().any(|c| !c.contender.is_floor() && cells.contains(&(&c.axes, &c.contender)))
    };
    between.filter(|other| other.machine.is_like(&x.machine)).any(is_other_code) && repeats()
}

fn lower_bound(cell: &Cell) -> Option<f64> {
    let censored = matches!(cell.status, Status::Timeout | Status::Skipped);
    cell.timeout_ns.filter(|&ns| censored && ns > 0.0)
}

fn failed(cell: &Cell) -> bool {
    match &cell.status {
        Status::Unknown(_) => true,
        // Leaving such a cell out would reward the time-out.
        Status::Timeout => lower_bound(cell).is_none() && !is_emulated(&cell.axes),
        status => status.is_fault(),
    }
}

/// Of two cells for one contender and problem, the heavier is kept, or else the later. The choice
/// never looks at which was faster.
fn weight(cell: &Cell) -> (bool, bool, bool, bool) {
    let is_ok = cell.status == Status::Ok;
    (failed(cell), is_ok, is_ok && cell.pass.is_none(), lower_bound(cell).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::synthetic::{assert_near, run, timed, untimed};

    #[test]
    fn only_runs_of_one_machine_build_seed_and_input_merge() {
        let changes: [fn(&mut StoredRun); 5] = [
            |run| run.header.machine.cpu.push('!'),
            |run| run.header.commit = Some("abc".to_owned()),
            |run| run.header.seed.push('1'),
            |run| run.header.plugins[0].version.push('1'),
            |run| run.cells[0].input_hash = Some("other".to_owned()),
        ];
        for change in changes {
            let mut runs = vec![run(vec![timed("a", 1, &[1.0])]); 3];
            change(&mut runs[1]);
            let sizes: Vec<_> = Study::all(&runs).iter().map(|study| study.runs.len()).collect();
            assert_eq!(sizes, [2, 1]);
        }
    }

    #[test]
    fn a_repeated_cell_is_the_latest_measurement_and_a_fault_is_not_forgotten() {
        let old = [timed("a", 1, &[1.0]), timed("b", 1, &[2.0]), untimed("c", 1, Status::Wrong)];
        let new = [timed("a", 1, &[9.0]), untimed("b", 1, Status::Skipped), timed("c", 1, &[1.0])];
        let mut runs = [run(new.to_vec()), run(old.to_vec())];
        runs[0].header.started = "2999-01-01T00:00:00Z".to_owned();
        let study = &Study::all(&runs)[0];
        assert_eq!(study.repeats, 3);
        assert_near(study.problems[0].times[&0].mid(), 9.0);
        assert_near(study.problems[0].times[&1].mid(), 2.0);
        assert_eq!(study.eligible(), [0, 1]);
    }

    #[test]
    fn an_unfinished_cell_gives_way_and_a_revert_is_a_study_of_its_own() {
        let mut runs = vec![run(vec![timed("a", 1, &[1.0])]); 3];
        (1..).zip(&mut runs).for_each(|(day, run)| run.header.started = format!("2030-01-0{day}"));
        (runs[2].cells[0].pass, runs[2].cells[0].samples_ns) = (Some(0), vec![9.0]);
        assert_near(Study::all(&runs)[0].problems[0].times[&0].mid(), 1.0);
        runs[1].header.plugins[0].version.push('1');
        assert_eq!(Study::all(&runs).len(), 3);
    }

    #[test]
    fn rounds_of_two_runs_are_not_paired() {
        let samples: Vec<_> = (10..25).map(f64::from).collect();
        let (a, b) = (timed("a", 1, &samples), timed("b", 1, &samples));
        let spread = |runs: &[StoredRun]| {
            let times = &Study::all(runs)[0].problems[0].times;
            times[&0].over(&times[&1]).value().high
        };
        assert_near(spread(&[run(vec![a.clone(), b.clone()])]), 1.0);
        assert!(spread(&[run(vec![a]), run(vec![b])]) > 1.2);
    }

    #[test]
    fn labels_show_parameters_that_vary_or_are_not_the_default() {
        let labels = |settings: &[(&str, &str)]| {
            let cells = settings.iter().map(|(bits, mode)| {
                let mut cell = timed("r", 1, &[1.0]);
                let params = [("bits", bits), ("mode", mode)];
                cell.contender.params = params.map(|(n, v)| (n.to_owned(), v.to_string())).into();
                cell
            });
            let mut runs = [run(cells.collect())];
            let declared = r#"[{"name":"bits","default":"8"},{"name":"mode","default":"x"}]"#;
            runs[0].header.plugins[0].params = serde_json::from_str(declared).unwrap();
            Study::all(&runs)[0]
                .plugins
                .iter()
                .map(|plugin| plugin.label.clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(labels(&[("8", "x")]), ["r"]);
        assert_eq!(labels(&[("8", "y")]), ["r (mode=y)"]);
        assert_eq!(labels(&[("4", "x"), ("8", "x")]), ["r (bits=4)", "r (bits=8)"]);
    }
}
