//! Makes the tables of every cell, which `topk export` prints for a run that declares none.

use std::collections::HashMap;

use itertools::Itertools;

use super::csv::Csv;
use super::declared::with_own_unit;
use super::model::{Field, Table};
use super::warnings::Warnings;
use crate::exhibit::Measure;
use crate::pivot::{CountedBy, axes_of};
use crate::stats::notation;
use crate::stats::{Ranking, Study};

/// So that each table fits a page.
const MOST_PLUGINS: usize = 4;
const MOST_PROBLEMS: usize = 36;

/// A row for each cell, with its axes, status, time and counters.
pub fn every_cell(study: &Study) -> Csv {
    let (cells, counters) = (study.cell_axes(), study.counters());
    let axes = axes_of(&cells.iter().collect_vec());
    let mut csv = Csv::default();
    for (cell, axes_by_name) in study.kept.iter().zip(&cells) {
        csv.row()
            .set("machine", study.machine())
            .axes(&axes, axes_by_name)
            .set("status", &cell.status);
        for measure in [Measure::Time, Measure::Multiple] {
            csv.reading(
                measure.column(),
                study.read(&measure, cell, None).ok().map(|it| it.reading()),
            );
        }
        for &counter in &counters {
            let count = cell.counters.stored(counter);
            csv.set(counter, count.map(ToString::to_string).unwrap_or_default());
        }
        if let Some(counted_by) = CountedBy::in_cell(cell) {
            csv.set(CountedBy::FIELD, counted_by);
        }
        csv.doubts(cell.caveat.as_deref());
    }
    csv
}

/// The time of each plugin on each timed problem, a few plugins and problems to a table.
pub fn times(study: &Study, rankings: &[Ranking]) -> Vec<Table> {
    let cells: HashMap<_, _> =
        study.kept.iter().map(|&cell| ((&cell.axes, &cell.contender), cell)).collect();
    let cell = |axes, plugin: usize| cells.get(&(axes, study.plugins[plugin].contender)).copied();
    let (plugins, eligible) = (study.in_order_of(rankings), study.eligible());
    let note = format!(
        "Measured on {}. The fastest exact plugin and its ties are bold; ≥ marks a time-out.",
        study.machine()
    );
    let mut tables = Vec::new();
    for plugins in plugins.chunks(MOST_PLUGINS) {
        let mut problems: Vec<_> = study.problems.iter().collect();
        problems.retain(|problem| plugins.iter().any(|id| problem.statuses.contains_key(id)));
        for problems in problems.chunks(MOST_PROBLEMS) {
            let rows = problems.iter().map(|problem| {
                let winners = problem.winners(&eligible);
                let field = |plugin: &usize| {
                    let text = cell(problem.axes, *plugin).map(|cell| {
                        match study.read(&Measure::Time, cell, None) {
                            Ok(time) => with_own_unit(time.reading(), false),
                            Err(why) => why,
                        }
                    });
                    Field::bold_if(winners.contains(plugin), text.unwrap_or_default())
                };
                let name = Field::from(notation::problem(problem.axes, &[]));
                [name].into_iter().chain(plugins.iter().map(field)).collect()
            });
            let labels = plugins.iter().map(|&plugin| study.plugins[plugin].label.clone());
            let columns = ["Problem".to_owned()].into_iter().chain(labels).collect_vec();
            let table = Table { rows: rows.collect(), ..Table::new(&columns) };
            let mut table = table.with_heading("Time per call").with_note(&note);
            let places = (0..problems.len()).cartesian_product(0..plugins.len());
            let numbers = places.filter_map(|(row, column)| {
                let cell = cell(problems[row].axes, plugins[column])
                    .filter(|c| study.time(c).is_some())?;
                Some(((row, 1 + column), Vec::from_iter(cell.caveat.as_deref())))
            });
            table.warn_of(Warnings::new([study], []), &numbers.collect_vec());
            tables.push(table);
        }
    }
    tables
}
