//! Fills the tables that a suite declares with numbers from stored runs.

use std::collections::HashSet;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use topk_results::counter::Unit;

use super::mean;
use super::model::{Caption, Field, Style, Table};
use super::warnings::Warnings;
use crate::exhibit::label::unmarked;
use crate::exhibit::{Exhibit, Measure, TableForm};
use crate::pivot::{CountedBy, Pivot, Source};
use crate::stats::notation::{digits, recall, time_unit};
use crate::stats::{Bound, Reading};

/// Rows times columns. A table can be far larger than the cells in it.
const MOST_FIELDS: usize = 100_000;
/// Times share the unit of the least, unless that would make one of them this long a number.
const LONGEST: f64 = 1e5;

/// Refuses a table that would be too large, whatever the times of its cells turn out to be.
pub fn check(table: &Exhibit<TableForm>, pivot: &Pivot) -> Result<()> {
    match pivot.groups.iter().map(|group| group.keys.len()).product() {
        ..=MOST_FIELDS => Ok(()),
        _ => {
            let fault = anyhow!("it has over {MOST_FIELDS} fields; narrow it with a filter");
            Err(table.query.mistake("", fault))
        }
    }
}

pub fn fill(declared: &Exhibit<TableForm>, source: &Source) -> Result<Table> {
    let Exhibit { query, form } = declared;
    let (measure, pivot) = (&query.measure, Pivot::new(query, &source.axes)?);
    check(declared, &pivot)?;
    let (columns, rows) = (&pivot.groups[0], &pivot.groups[1]);
    let entries = pivot.entries.iter().sorted_by_key(|entry| entry.place[1]).collect_vec();
    let counted_by =
        source.counted_by(measure, &entries).map_err(|e| query.mistake("measure", e))?;
    let quantities = entries.iter().map(|entry| source.read(measure, entry)).collect_vec();
    let positive = quantities.iter().flatten().map(|it| it.reading().mid).filter(|&mid| mid > 0.0);
    let (least, most) = positive.minmax().into_option().unwrap_or_default();
    let (mut heading, unit) = measure.heading(query, &pivot, None, least, counted_by.as_ref());
    let has_own_units = matches!(measure, Measure::Time | Measure::P99) && most / unit >= LONGEST;
    if has_own_units {
        heading = heading.replace(&format!(" ({})", time_unit(least).0), "");
    }
    let text_of = |reading| match has_own_units {
        true => with_own_unit(reading, form.intervals),
        false => number(reading, unit, measure, form.intervals),
    };

    let leading = rows.axes.len();
    let mut table = Table {
        name: query.name.clone(),
        caption: form.caption.clone().map(Caption),
        width: form.width,
        spans_runs: query.spans_runs(),
        heading,
        columns: rows.axes.iter().map(|axis| rows.heading(axis)).collect(),
        text_columns: (0..leading).collect(),
        ..Table::default()
    };
    table.columns.extend((0..columns.keys.len()).map(|key| columns.title(key)));
    for key in &rows.keys {
        let values = rows.axes.iter().zip(key);
        let names = values
            .map(|(axis, value)| value.as_ref().map(|v| rows.value(axis, v)).unwrap_or_default());
        let row = names.map(Field::from).pad_using(table.columns.len(), |_| Field::default());
        table.rows.push(row.collect());
    }
    let (fastest, mut numbers, mut doubts) = (fastest(source, &pivot), Vec::new(), Vec::new());
    for (entry, quantity) in entries.iter().zip(&quantities) {
        let (row, column) = (entry.place[1], leading + entry.place[0]);
        let reading = quantity.as_ref().map(|quantity| quantity.reading());
        let text = match reading {
            Ok(reading) => text_of(reading),
            Err(why) if why == "unsupported" => "–".to_owned(),
            Err(why) => why.clone(),
        };
        let timed = reading.is_ok() && !matches!(measure, Measure::Counter(_) | Measure::P99);
        table.rows[row][column] = Field::bold_if(timed && fastest.contains(&entry.cell), text);
        table.data.row().axes(&pivot.axes, &source.axes[entry.cell]);
        table.data.reading(measure.column(), reading.ok());
        table.data.set("missing", reading.err().map_or("", String::as_str));
        if let Ok(quantity) = quantity {
            let caveats = source.doubts(measure, entry);
            table.data.doubts(caveats.iter().copied());
            numbers.push(((row, column), quantity));
            doubts.push(((row, column), caveats));
        }
    }

    let mut notes = source.notes(measure, &entries);
    // With no axis in its rows, it has one row, which is its own mean.
    if form.geometric_mean && leading > 0 {
        let (means, note) = mean::of_columns(numbers.into_iter(), table.rows.len());
        let row = table.rows.len();
        table.push(vec![String::new(); table.columns.len()]);
        (table.rows[row][0].text, table.ends_with_mean) = (mean::LABEL.to_owned(), true);
        for (column, mean) in means {
            table.rows[row][column].text = text_of(mean);
            let own = doubts.iter().filter(|(place, _)| place.1 == column);
            let caveats = own.flat_map(|(_, caveats)| caveats.clone()).collect_vec();
            table.data.row().set("mean_of", unmarked(&table.columns[column]));
            table.data.reading(measure.column(), Some(mean)).doubts(caveats.iter().copied());
            doubts.push(((row, column), caveats));
        }
        notes.extend(note);
    }
    if let Some(counted_by) = counted_by {
        table.data.fill_column(CountedBy::FIELD, &counted_by.to_string());
        notes.extend(counted_by.note().map(str::to_owned));
    }

    let fields = || table.rows.iter().flat_map(|row| &row[leading..]);
    let legend = [
        (fields().any(|field| field.style == Style::Bold), "The fastest and its ties are bold."),
        (fields().any(|field| field.text.contains('[')), "Brackets hold 95% intervals."),
        (fields().any(|field| field.text.starts_with(['≥', '≤'])), "≥ and ≤ come from time-outs."),
        (fields().any(|field| field.text == "–"), "A dash is unsupported."),
    ];
    let legend = legend.into_iter().filter(|(is_used, _)| *is_used).map(|(_, text)| text.into());
    let fixed =
        [&pivot.fixed, &source.machines(&entries)].into_iter().filter(|p| !p.is_empty()).join("; ");
    table.note = [fixed + "."].into_iter().chain(legend).chain(notes).join(" ");
    let studies = source.studies_of(&entries).into_iter().map(|study| source.studies[study]);
    table.warn_of(Warnings::new(studies, []), &doubts);
    Ok(table)
}

/// The cells that win their problem, among the exact plugins shown, where there are several. Those of
/// different machines or commits do not compete.
fn fastest(source: &Source, pivot: &Pivot) -> HashSet<usize> {
    let exact = pivot.entries.iter().map(|entry| entry.cell).unique().filter_map(|index| {
        let (study, cell) = source.cell(index);
        let plugin = study.plugin(&cell.contender).filter(|_| study.exclusion(cell).is_none())?;
        Some(((source.cells[index].0, &cell.axes), (plugin, index)))
    });
    let mut fastest = HashSet::new();
    let problems = exact.into_group_map().into_iter().filter(|(_, shown)| shown.len() > 1);
    for ((study, axes), shown) in problems {
        let plugins = shown.iter().map(|&(plugin, _)| plugin).collect_vec();
        let problem = source.studies[study].problem(axes);
        let winners = problem.map(|problem| problem.winners(&plugins)).unwrap_or_default();
        fastest.extend(shown.iter().filter(|(id, _)| winners.contains(id)).map(|&(_, cell)| cell));
    }
    fastest
}

/// A time, with the unit that suits it.
pub(super) fn with_own_unit(time: Reading, interval: bool) -> String {
    let (unit, length) = time_unit(time.mid);
    format!("{} {unit}", number(time, length, &Measure::Time, interval))
}

/// A reading in units of `unit`, in the format that suits its measure.
fn number(reading: Reading, unit: f64, measure: &Measure, interval: bool) -> String {
    let counted = matches!(measure, Measure::Counter(_));
    let text = |number: f64| match number / unit {
        share if measure.unit() == Some(Unit::Share) => recall(share),
        whole if counted && whole.fract() == 0.0 && whole.abs() < 1e15 => whole.to_string(),
        negative @ ..0.0 => format!("-{}", digits(-negative)),
        number => digits(number),
    };
    let mid = text(reading.mid) + if measure.is_ratio() { "×" } else { "" };
    match reading.bound {
        Some(Bound::AtLeast) => format!("≥ {mid}"),
        Some(Bound::AtMost) => format!("≤ {mid}"),
        None if interval && reading.has_interval() => {
            format!("{mid} [{}, {}]", text(reading.low), text(reading.high))
        }
        None => mid,
    }
}
