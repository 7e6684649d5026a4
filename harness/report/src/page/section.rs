//! Gathers what the terminal and the page both say about one study, which is one section of a report.

use std::collections::BTreeSet;

use anyhow::Result;
use bytesize::ByteSize;
use itertools::Itertools;
use topk_results::{GpuRecord, StoredRun};

use super::exhibits::{self, Filled};
use super::findings::{self, Findings};
use crate::chart::Figure;
use crate::exhibit::Exhibits;
use crate::figures;
use crate::pivot::short_commit;
use crate::stats::notation::{count, printable};
use crate::stats::{Ranking, RankingGroup, Row, Study, is_emulated, missing_shards};
use crate::table::{Table, Warnings};

const RANKING_KEY: &str = "Ratios are geometric means; read is one pass over the input. \
    = marks a tie, and ≥ (at least) a time-out. Wins include ties.";

pub(super) const APART: &str = "These runs differ in machine, build, tuning, seed, inputs or a \
    plugin's version, so each set is ranked apart.";

pub(super) struct Section<'a> {
    pub study: Study<'a>,
    pub rankings: Vec<Ranking>,
    pub findings: Vec<Findings>,
    /// The declared ones come first. Before them, the first section has those that span all the runs.
    pub figures: Vec<Figure>,
    pub tables: Vec<Table>,
    /// Why each declared figure or table that is missing could not be made.
    pub unmade: Vec<anyhow::Error>,
    /// A sentence for each stretch of maths that is shown as text.
    unread_maths: Vec<String>,
    /// Figures that there was no room for.
    pub left_out: Vec<Figure>,
}

impl<'a> Section<'a> {
    /// A section for each set of runs that can be compared. Exhibits that are `given` must fit one of
    /// them. A stored exhibit that cannot be made is only a caveat, so that a run always gets its report.
    pub(super) fn all(runs: &'a [StoredRun], given: Option<&Exhibits>) -> Result<Vec<Self>> {
        let studies = Study::all(runs);
        let all = studies.iter().collect_vec();
        given.map_or(Ok(()), |given| exhibits::check_studies(given, &all))?;
        let mut across = exhibits::fill_across(&all, given);
        across.figures.extend(figures::histories(&all));
        if given.is_some() && !across.failures.is_empty() {
            return Err(across.failures.swap_remove(0));
        }
        let mut sections = studies.into_iter().map(|study| Self::new(study, given)).collect_vec();
        if given.is_some() && sections.iter().all(|section| !section.unmade.is_empty()) {
            return Err(sections.swap_remove(0).unmade.swap_remove(0));
        }
        if let Some(first) = sections.first_mut() {
            first.figures.splice(..0, across.figures);
            first.tables.splice(..0, across.tables);
            first.unmade.extend(across.failures);
            first.unread_maths.extend(across.unread_maths);
        }
        Ok(sections)
    }

    fn new(study: Study<'a>, given: Option<&Exhibits>) -> Self {
        let rankings = Ranking::all(&study);
        let Filled { mut figures, tables, failures, unread_maths } = exhibits::fill(&study, given);
        let (found, left_out) = figures::choose(&study, &rankings);
        figures.extend(found);
        let findings = findings::all(&study, &rankings);
        Self {
            findings,
            study,
            rankings,
            figures,
            tables,
            unmade: failures,
            unread_maths,
            left_out,
        }
    }

    /// The suites and the machine.
    pub(super) fn title(&self) -> String {
        let mut suites: Vec<_> = self.study.runs.iter().map(|r| r.header.suite_name()).collect();
        suites.sort_unstable();
        suites.dedup();
        format!("{} on {}", printable(&suites.join(" + ")), self.study.machine())
    }

    /// What tells apart two sections of one machine.
    pub(super) fn build(&self) -> String {
        let header = &self.study.runs[0].header;
        let commit = short_commit(header).map_or_else(String::new, |id| format!(" ({id})"));
        printable(&format!("topk {}{commit}, seed {}", header.version, header.seed))
    }

    /// Each GPU, with its driver and clocks, printable.
    pub(super) fn gpus(&self) -> Vec<String> {
        let all = self.study.runs.iter().flat_map(|run| &run.header.gpus).map(describe);
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The main ranking of `group`, and then its others.
    pub(super) fn rankings_in(&self, group: &RankingGroup) -> Vec<&Ranking> {
        self.rankings.iter().filter(|ranking| ranking.group == *group).collect()
    }

    /// The first figure of where the GPU overtakes the CPU.
    pub(super) fn gpu_vs_cpu(&self) -> Option<&Figure> {
        self.figures.iter().find(|figure| !figure.verdicts().is_empty())
    }

    /// What a table of all its cells has to say of its own numbers.
    pub(super) fn warnings(&self) -> Warnings {
        Warnings::new([&self.study], self.study.kept.iter().filter_map(|c| c.caveat.as_deref()))
    }

    /// What a reader must know before the numbers.
    pub(super) fn caveats(&self) -> Vec<String> {
        let Study { runs, repeats, .. } = &self.study;
        let mut caveats = missing_shards(runs);
        for run in runs.iter().filter(|run| run.finished_cells() < run.header.cells) {
            caveats.push(format!(
                "Incomplete: {} of {} has {}. `topk run --resume` finishes it.",
                run.header
                    .shard
                    .map_or_else(|| "the run".to_owned(), |shard| format!("shard {shard}")),
                printable(run.header.suite_name()),
                run.progress(),
            ));
        }
        if self.study.kept.iter().any(|cell| cell.passes.is_empty() && !cell.samples_ns.is_empty())
        {
            caveats.push(
                "A run of one pass timed each problem in one process, on one set of inputs. Its \
                 intervals cover only the timer's noise."
                    .to_owned(),
            );
        }
        if runs.len() > 1 {
            caveats.push(format!(
                "{} runs are merged. Intervals do not cover drift of the machine between them.",
                runs.len()
            ));
        }
        let kernels =
            runs.iter().map(|run| &run.header.kernel).filter(|it| !it.is_empty()).unique();
        if let kernels @ [_, _, ..] = &kernels.collect_vec()[..] {
            caveats
                .push(printable(&format!("Their kernels differ: {}.", kernels.iter().join(", "))));
        }
        if *repeats > 0 {
            caveats.push(format!(
                "{} set aside: where a plugin met a problem more than once, a failure counts, or \
                 else the latest time.",
                count(*repeats, "repeated cell")
            ));
        }
        if self.study.problems.is_empty() && self.study.cells().any(|c| is_emulated(&c.axes)) {
            caveats.push("Nothing was timed: every cell ran on the emulator.".to_owned());
        } else if self.rankings.is_empty() {
            caveats.push(
                "Nothing is ranked: no exact plugin finished a problem and kept clear of \
                failures."
                    .to_owned(),
            );
        }
        caveats.extend(self.unmade.iter().map(|why| printable(&format!("Not made: {why:#}"))));
        caveats.extend(self.unread_maths.iter().cloned());
        caveats
    }

    /// Which of its group's problems a ranking covers.
    pub(super) fn scope(&self, ranking: &Ranking) -> String {
        let (shared, all) = (ranking.problems.len(), self.study.problems_in(&ranking.group).len());
        let plugins = count(ranking.rows.len(), "plugin");
        match ranking.main {
            true if shared == all => format!("{plugins} on {}", count(all, "problem")),
            true => format!("{plugins} on the {shared} of {all} problems that all of them ran"),
            false => format!("{plugins} on {}", count(shared, "other problem")),
        }
    }

    /// A ranking as a table. A main one has the key under it.
    pub(super) fn ranking_table(&self, ranking: &Ranking) -> Table {
        let row = |row: &Row| {
            [
                row.place.to_string(),
                self.study.plugins[row.plugin].label.clone(),
                row.over_best.as_multiple(),
                row.over_best.interval(1.0),
                row.over_floor.map(|multiple| multiple.as_multiple()).unwrap_or_default(),
                row.wins.to_string(),
            ]
        };
        Table::new(&["Rank", "Plugin", "Time / best", "95% interval", "Time / read", "Wins"])
            .with_text_columns(&[1])
            .with_rows(ranking.rows.iter().map(row))
            .with_note(if ranking.main { RANKING_KEY } else { "" })
    }
}

fn describe(gpu: &GpuRecord) -> String {
    // The emulator's figures are limits that it imitates, and describe no hardware.
    if gpu.emulated {
        return printable(&format!("{}, which is not a GPU", gpu.name));
    }
    let facts = [
        Some(format!("{}, compute capability {}", gpu.name, gpu.compute_capability)),
        Some(count(gpu.multiprocessors, "multiprocessor")),
        Some(ByteSize(gpu.memory_bytes).to_string()),
        gpu.clock_mhz.map(|mhz| format!("rated clock {mhz} MHz")),
        gpu.memory_clock_mhz.map(|mhz| format!("rated memory clock {mhz} MHz")),
        Some(format!("driver for CUDA {}", gpu.driver)),
        gpu.nvrtc.as_ref().map(|version| format!("NVRTC {version}")),
        gpu.edited_kernels.as_ref().map(|hash| format!("edited kernels {hash}")),
    ];
    printable(&facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
