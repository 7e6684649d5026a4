//! Takes each group of problems through the search, the rerun and the checks, and stores what holds.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use topk_lab::DType;
use topk_lab::tuning::{Choices, LEAST_TUNED_VALUES, Target, Tuning};
use topk_results::{Axes, Contender, Device, Params};

use super::budget::Budget;
use super::file::TuningFile;
use super::rerun::{self, PASSES, Pass};
use super::search::{Ranking, Search};
use super::shapes::Group;
use super::trial::{Faults, TIMEOUT, Trial};
use crate::buffers::element;
use crate::catalog::{Catalog, Entry};
use crate::worker::{Launcher, Pool};
use crate::{machine, verify};

/// A search takes at most one part in this many of the time that is left, so that its winner can
/// still be confirmed.
const PARTS_OF_THE_TIME: u32 = 3;
/// A winner must also answer these at the problem's own shape, which the conformance suite lacks:
/// many ties, a threshold that keeps rising, and values that are not numbers.
const HARD_DISTRIBUTIONS: [&str; 3] = ["few-distinct", "ascending", "nan-inf"];

/// How a group has fared.
pub(crate) enum Finding {
    /// A variant, with the nanoseconds of the rule and its own, in the rerun.
    Tuned(Params, [f64; 2]),
    /// The built-in rule stays.
    Kept,
    /// The problem cannot be timed, for this reason.
    Skipped(String),
    OutOfTime,
}

pub(crate) struct Findings {
    /// The first problem of each group that was begun, with its plugin's name.
    pub groups: Vec<(Axes, String, Finding)>,
    /// How many groups the time did not suffice for.
    pub unfinished: usize,
    /// Each variant that was wrong or crashed.
    pub faults: Vec<String>,
}

/// Such as `route=maxima threads=512`.
pub(crate) fn words(variant: &Params) -> String {
    variant.iter().map(|(name, value)| format!("{name}={value}")).join(" ")
}

pub(crate) struct Session<'a> {
    pub catalog: &'a Catalog,
    pub device: Device,
    pub target: Target,
    pub file: &'a TuningFile,
    pub budget: &'a Budget,
    /// Whether each variant's time is shown.
    pub verbose: bool,
}

impl Session<'_> {
    pub(crate) fn run(&self, mut groups: Vec<Group>) -> Result<Findings> {
        let stored = self.file.update(&self.target, |_| {})?;
        // So a run that was cut short is carried on by the next.
        groups.sort_by_key(|group| stored.contains_key(&group.key()));
        let mut known = Choices::new();
        known.extend(
            Tuning::built_in()
                .section(&self.target.device)
                .into_iter()
                .flat_map(|own| own.1.clone()),
        );
        known.extend(stored.clone());

        let launcher = Launcher { ignores_tuning: true, ..self.catalog.launcher.clone() };
        let [searching, rerunning] = [(); 2].map(|()| {
            let mut pool = Pool::new(&launcher, TIMEOUT);
            pool.shares_workers = true;
            pool
        });
        let (faults, verified) = Default::default();
        let mut tuner = Tuner { session: self, searching, rerunning, faults, verified };
        let mut found = Vec::new();
        for group in groups.iter().take_while(|_| self.budget.lasts()) {
            let known = known.get(&group.key()).cloned().unwrap_or_default();
            let finding = tuner.tune_on_its_cores(group, &known)?;
            self.store(group, &finding, &tuner.faults)?;
            found.push((group.problems[0].clone(), group.entry.name().to_owned(), finding));
            self.budget.set_done(found.len() as f64 / groups.len() as f64);
        }
        for (_, plugin, finding) in &mut found {
            if let Finding::Tuned(variant, _) = finding
                && is_at_fault(&tuner.faults, plugin, variant)
            {
                *finding = Finding::Kept;
            }
        }
        let is_left = |&(number, group): &(usize, &Group)| {
            matches!(found.get(number), None | Some((.., Finding::OutOfTime)))
                && !stored.contains_key(&group.key())
        };
        let unfinished = groups.iter().enumerate().filter(is_left).count();
        Ok(Findings { groups: found, unfinished, faults: tuner.faults.into_values().collect() })
    }

    /// A variant that is at fault anywhere loses the classes that it had won before.
    fn store(&self, group: &Group, finding: &Finding, faults: &Faults) -> Result<()> {
        let change = |choices: &mut Choices| {
            match finding {
                Finding::Tuned(variant, _) => choices.insert(group.key(), variant.clone()),
                Finding::Kept => choices.insert(group.key(), Params::new()),
                Finding::Skipped(_) | Finding::OutOfTime => None,
            };
            for ((plugin, _), variant) in choices {
                if is_at_fault(faults, plugin, variant) {
                    variant.clear();
                }
            }
        };
        self.file.update(&self.target, change).map(drop)
    }

    /// Names the step that begins, on the bar or in a line of its own.
    fn begin(&self, step: &str, axes: &Axes) {
        let Budget { progress, .. } = self.budget;
        progress.describe(format!("{step}: {axes}"));
        if self.verbose {
            progress
                .note(format_args!("[{:.1} s] {step}: {axes}", self.budget.spent().as_secs_f64()));
        }
    }
}

fn is_at_fault(faults: &Faults, plugin: &str, variant: &Params) -> bool {
    faults.contains_key(&Contender { algo: plugin.to_owned(), params: variant.clone() })
}

/// What lasts from one group to the next.
struct Tuner<'a> {
    session: &'a Session<'a>,
    /// Starting a worker costs a GPU about a second, so one serves all the variants of a plugin.
    searching: Pool<'a>,
    /// The rerun has workers of its own, so that no luck of the search's processes carries over.
    rerunning: Pool<'a>,
    faults: Faults,
    verified: HashSet<(Contender, DType)>,
}

impl Tuner<'_> {
    fn tune_on_its_cores(&mut self, group: &Group, known: &Params) -> Result<Finding> {
        if self.session.device.is_gpu() {
            return self.tune(group, known);
        }
        let (first, cores) = (&group.problems[0], machine::cores());
        let threads = group.problems.iter().map(|axes| axes.threads).max().unwrap_or(1);
        if first.rows * first.n < LEAST_TUNED_VALUES {
            return Ok(Finding::Skipped(format!("it has under {LEAST_TUNED_VALUES} values")));
        } else if threads > cores {
            return Ok(Finding::Skipped(format!(
                "it needs {threads} cores, and there are {cores}"
            )));
        }
        // A worker stays on the cores that it was started on.
        self.searching.clear(Device::Cpu, None);
        machine::on_cores(threads, || self.tune(group, known))
    }

    fn tune(&mut self, group: &Group, known: &Params) -> Result<Finding> {
        let (session, axes) = (self.session, &group.problems[0]);
        let Session { budget, verbose, .. } = *session;
        session.begin("Searching", axes);
        let mut trial = match self.set_up(&group.entry, axes)? {
            Ok(ready) => ready,
            Err(reason) => return Ok(Finding::Skipped(reason)),
        };
        let reserve = budget.left() / PARTS_OF_THE_TIME * (PARTS_OF_THE_TIME - 1);
        let (pool, faults) = (&mut self.searching, &mut self.faults);
        let tell = |leader: &Params, ranking: &Ranking| {
            let leader = if leader.is_empty() { "the built-in rule".into() } else { words(leader) };
            for (rival, ratio) in ranking.iter().filter(|_| verbose) {
                budget.progress.note(format_args!("  {}: {ratio:.3} of {leader}", words(rival)));
            }
        };
        let search = Search {
            time: &mut |variant, round| trial.time(pool, faults, variant, round),
            has_time: &|| budget.left() > reserve,
            tell: &tell,
        };
        let (winner, is_whole) = search.run(&group.entry.info, known)?;
        trial.checks_every_turn = true;
        for variant in [&winner, known].into_iter().dedup().filter(|variant| !variant.is_empty()) {
            if let Some(times) = self.rerun(group, &mut trial, variant)?
                && self.is_right(group, &mut trial, variant)?
            {
                return Ok(Finding::Tuned(variant.clone(), times));
            } else if !budget.lasts() {
                return Ok(Finding::OutOfTime);
            }
        }
        Ok(if is_whole { Finding::Kept } else { Finding::OutOfTime })
    }

    /// A problem with its inputs and the length of its turns, or why it cannot be timed.
    fn set_up<'e>(&mut self, entry: &'e Entry, axes: &Axes) -> Result<Result<Trial<'e>, String>> {
        let mut trial = match Trial::new(entry, axes) {
            Ok(trial) => trial,
            Err(reason) => return Ok(Err(format!("{reason:#}"))),
        };
        if !trial.draw(None, 0)? {
            return Ok(Err("the plugin does not take these values".to_owned()));
        }
        let is_timed = trial.calibrate(&mut self.searching, &mut self.faults)?;
        Ok(if is_timed { Ok(trial) } else { Err(trial.refusal) })
    }

    /// The times of the rule and of the variant, if that wins again on the group's first problem and
    /// loses on none of the others.
    fn rerun(
        &mut self,
        group: &Group,
        trial: &mut Trial,
        variant: &Params,
    ) -> Result<Option<[f64; 2]>> {
        self.session.begin(&format!("Rerunning {}", words(variant)), &group.problems[0]);
        let mut passes = Vec::new();
        for seed in 1..=PASSES {
            trial.draw(None, seed)?;
            match self.pass(trial, variant)?.filter(Pass::is_gain) {
                Some(pass) => passes.push(pass),
                None => return Ok(None),
            }
        }
        let Some(times) = rerun::confirmed(&passes) else { return Ok(None) };
        for axes in &group.problems[1..] {
            // Where a variant declines a problem, the built-in rule takes its place.
            let Ok(mut other) = self.set_up(&group.entry, axes)? else { continue };
            let pass = self.pass(&mut other, variant)?;
            if pass.is_some_and(|pass| pass.is_loss()) || !self.session.budget.lasts() {
                return Ok(None);
            }
        }
        Ok(Some(times))
    }

    /// `None` if a side gave no answer, or the time ran out.
    fn pass(&mut self, trial: &mut Trial, variant: &Params) -> Result<Option<Pass>> {
        let Self { session, rerunning, faults, .. } = self;
        // On a CPU, times also depend on where a process has its code and its stack.
        rerunning.clear(Device::Cpu, None);
        let time = &mut |variant: &Params, round| match session.budget.lasts() {
            true => trial.time(rerunning, faults, variant, round),
            false => Ok(None),
        };
        Pass::take(time, variant)
    }

    /// Whether a variant has passed all its checks in time.
    fn is_right(&mut self, group: &Group, trial: &mut Trial, variant: &Params) -> Result<bool> {
        let Self { session, rerunning: pool, faults, verified, .. } = self;
        let Session { catalog, device, budget, .. } = **session;
        session.begin(&format!("Verifying {}", words(variant)), &group.problems[0]);
        for dist in HARD_DISTRIBUTIONS {
            if !budget.lasts()
                || (trial.draw(Some(dist), 0)? && trial.time(pool, faults, variant, 0)?.is_none())
            {
                return Ok(false);
            }
        }
        let contender = Contender { algo: group.entry.name().to_owned(), params: variant.clone() };
        for axes in &group.problems {
            let key = (contender.clone(), element::named(&axes.dtype)?);
            if !verified.contains(&key) {
                let (plugin, lasts) = ((&group.entry, &contender), || budget.lasts());
                let outcome =
                    verify::verify_variant(plugin, key.1, device, (catalog, pool), &lasts)?;
                faults.extend(outcome.failure.map(|failure| (contender.clone(), failure)));
                if !budget.lasts() {
                    return Ok(false);
                }
                verified.insert(key);
            }
        }
        Ok(!faults.contains_key(&contender))
    }
}
