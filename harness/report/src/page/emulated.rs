//! Makes the report's tables of what the emulator counted.

use std::collections::BTreeMap;

use crate::stats::notation::{self, digits};
use crate::stats::{EmulatedProblem, Study, Work};
use crate::table::Table;

pub(super) const HEADING: &str = "Emulated GPU: counts, not times";

pub(super) const MEANING: &str = "These come from the emulator, which runs the kernels on the CPU, \
    and are not ranked. Bytes and sectors are those of global memory in one call, as a multiple of the input's.";

/// Every plugin's counts on one problem.
pub(super) fn of_one_problem(study: &Study, problem: &EmulatedProblem) -> Table {
    let rows = problem.work.iter().map(|(contender, work)| {
        let [moved, read, written] = [work.moved(), work.read, work.written].map(multiple);
        let [sectors, barriers] = [work.sectors.map(multiple), work.barriers.map(launches)]
            .map(|count| count.unwrap_or_else(|| "–".to_owned()));
        [study.label(contender), moved, read, written, launches(work.launches), sectors, barriers]
    });
    Table::new(&["Plugin", "Bytes moved", "Read", "Written", "Launches", "Sectors", "Barriers"])
        .with_heading(notation::problem(problem.axes, &[]))
        .with_rows(rows)
}

/// The least and the most of each plugin's counts, by the most bytes.
pub(super) fn summary(study: &Study) -> Table {
    let mut all: BTreeMap<_, Vec<Work>> = BTreeMap::new();
    for &(contender, work) in study.counted.iter().flat_map(|problem| &problem.work) {
        all.entry(contender).or_default().push(work);
    }
    let mut all = Vec::from_iter(all);
    let most = |work: &[Work]| work.iter().map(|work| work.moved()).fold(0.0, f64::max);
    all.sort_by(|a, b| most(&a.1).total_cmp(&most(&b.1)));
    let rows = all.into_iter().map(|(contender, work)| {
        let span = |count: fn(Work) -> f64, show: fn(f64) -> String| {
            let counts = || work.iter().copied().map(count);
            let ends = [counts().fold(f64::MAX, f64::min), counts().fold(0.0, f64::max)];
            let [least, most] = ends.map(show);
            if least == most { least } else { format!("{least} – {most}") }
        };
        let spans = (span(Work::moved, multiple), span(|work| work.launches, launches));
        [study.label(contender), work.len().to_string(), spans.0, spans.1]
    });
    Table::new(&["Plugin", "Problems", "Bytes moved", "Launches"]).with_rows(rows)
}

fn multiple(bytes: f64) -> String {
    if bytes < 1.0 { format!("{bytes:.3}×") } else { format!("{}×", digits(bytes)) }
}

/// A mean over calls need not be whole.
fn launches(mean: f64) -> String {
    if mean.fract() == 0.0 && mean < 1e7 { mean.to_string() } else { digits(mean) }
}
