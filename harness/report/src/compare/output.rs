//! Writes a comparison as text, and as JSON.

use itertools::Itertools;
use serde_json::{Value, json};
use topk_results::{Cell, Status};

use super::change::{Interval, Outcome, drift};
use super::comparison::{Comparison, Pair, Plugin, plain_mean};
use super::gate::Gate;
use super::notes;
use super::side::time;
use crate::stats::notation::{self, count, digits, figure, printable};
use crate::stats::{median, recall_of};
use crate::table::{Table, paragraph};

/// Longer lists are left to `--all`.
const MOST_LISTED: usize = 12;

impl Comparison<'_> {
    /// With `all`, every cell is listed.
    pub fn text(&self, all: bool) -> String {
        let [a, b] = self.sides.map(|side| printable(&side.name));
        let mut blocks = vec![format!("A: {a}\nB: {b}")];
        blocks.extend(notes::all(self).iter().map(|note| paragraph(note)));
        let mut plugins: Vec<_> = self.plugins.iter().collect();
        plugins.sort_by_key(|plugin| plugin.outcome());
        let last = if self.shows_plain_ratios() {
            &["Problems", "Plain B / A"][..]
        } else {
            &["Problems"]
        };
        let ratio = match self.gate.counter {
            Some(_) => &["B / A"][..],
            None if self.shows_plain_ratios() => &["By pace", "Interval"],
            None => &["B / A", "Interval"],
        };
        let table = Table::new(&[&["Plugin", "Verdict"], ratio, last].concat());
        blocks.push(table.with_rows(plugins.into_iter().map(|p| self.plugin_row(p))).text());
        blocks.push(paragraph(&self.key()));

        let mut list = |title: &str, mut lines: Vec<String>| {
            let total = lines.len();
            if total > MOST_LISTED && !all {
                lines.truncate(MOST_LISTED);
                lines.push(format!("… and {} more, which --all lists", total - MOST_LISTED));
            }
            blocks.extend((total > 0).then(|| format!("{title}\n  {}", lines.join("\n  "))));
        };
        let with = |outcome| {
            self.pairs()
                .filter(|pair| pair.outcome() == outcome)
                .map(|pair| self.pair_line(pair))
                .collect()
        };
        list("Cells that lost", with(Outcome::Loss));
        list("Cells that gained", with(Outcome::Gain));
        if all {
            list("Cells that tie", with(Outcome::Tie));
        }
        let what = if self.gate.counter.is_some() { "counts" } else { "times" };
        list(&format!("Cells without two {what}"), with(Outcome::Unknown));
        for (label, cells) in ["A", "B"].iter().zip(&self.alone) {
            let faults_first = cells.iter().sorted_by_key(|cell| !cell.status.is_fault());
            let lines =
                faults_first.map(|cell| format!("{}: {}", name(cell), state(self.gate, cell)));
            list(&format!("Only in {label}, with no partner"), lines.collect());
        }
        let cells = count(self.pairs().count(), "matched cell");
        if self.regressed() || self.gap.is_none() {
            let verdict = if self.regressed() { "A regression" } else { "No regression" };
            blocks.push(format!("{verdict} in {cells}."));
        }
        blocks.extend(self.gap.iter().map(|gap| {
            paragraph(&format!("Not passed: {gap}. --shared judges only the {cells}."))
        }));
        blocks.join("\n\n")
    }

    /// Across machines, the ratio that is judged is far from the one that a reader expects.
    fn shows_plain_ratios(&self) -> bool {
        self.spans_machines() && self.drift().is_some()
    }

    /// What the ratios are.
    fn key(&self) -> String {
        let mut key = match (self.gate.counter, self.drift().map(digits)) {
            (Some(counter), _) => format!(
                "B / A is the geometric mean of B's {} over A's. Nothing is divided out, and \
                 nothing is allowed for noise.",
                printable(counter)
            ),
            (None, Some(drift)) if self.spans_machines() => format!(
                "Plain B / A is the geometric mean of B's time over A's. The verdicts are by pace: \
                 each time is first divided by its own machine's time for {}, which was {drift}× as \
                 long in B. So a loss means that a plugin fell behind its machine, though it may \
                 have taken less time.",
                self.divided_by().unwrap_or_default()
            ),
            (None, Some(drift)) => format!(
                "B / A is the geometric mean of B's time over A's. The machine took {drift}× as \
                 long in B, which is divided out."
            ),
            (None, None) => "B / A is the geometric mean of B's time over A's.".to_owned(),
        };
        if self.gate.threshold > 0.0 {
            key +=
                &format!(" A change of up to {}% is a tie.", figure(100.0 * self.gate.threshold));
        }
        key
    }

    fn plugin_row(&self, plugin: &Plugin) -> Vec<String> {
        let outcome = plugin.outcome();
        let mut verdict = format!("{outcome:?}").to_lowercase();
        if outcome != Outcome::Unknown && plugin.outcome_of_mean() != Some(outcome) {
            let cells = plugin.pairs.iter().filter(|pair| pair.outcome() == outcome).count();
            verdict = format!("{verdict} in {}", count(cells, "cell"));
        }
        let name = match plugin.group.is_cpu() {
            true => plugin.contender.to_string(),
            false => format!("{}; {}", plugin.contender, plugin.group),
        };
        let multiple =
            |mean: Option<Interval>| mean.map(|m| self.multiple(m.ratio)).unwrap_or_default();
        let mut row = vec![printable(&name), verdict, multiple(plugin.mean)];
        let shown = plugin.mean.filter(|_| !plugin.lacks_samples());
        row.extend(self.gate.counter.is_none().then(|| shown.map(ends).unwrap_or_default()));
        row.push(plugin.measured().to_string());
        row.extend(self.shows_plain_ratios().then(|| multiple(plain_mean(&plugin.pairs))));
        row
    }

    fn pair_line(&self, pair: &Pair) -> String {
        let [old, new] = pair.cells.map(|cell| state(self.gate, cell));
        let mut line = format!("{}: {old} → {new}", name(pair.cells[1]));
        let ratios = pair.interval.zip(pair.plain_ratio()).filter(|(_, plain)| plain.is_finite());
        if let Some((interval, plain)) = ratios {
            let [judged, plain] = [interval.ratio, plain].map(|ratio| self.multiple(ratio));
            line += &match self.gate.counter {
                Some(_) => format!(", {plain}"),
                None if self.shows_plain_ratios() => format!(", {plain}; by pace {judged}"),
                None => format!(", {judged}"),
            };
            if self.gate.counter.is_none() && !pair.lacks_samples() {
                line += &format!(" ({})", ends(interval));
            }
        }
        line
    }

    /// A ratio of counts has more digits, since the least change in it is a real one.
    fn multiple(&self, ratio: f64) -> String {
        if self.gate.counter.is_some() {
            format!("{ratio:.5}×")
        } else {
            format!("{}×", digits(ratio))
        }
    }

    pub fn json(&self) -> Value {
        let state_json = |cell| state_json(self.gate, cell);
        let plugins = self.plugins.iter().map(|plugin| {
            let axes = plugin.pairs[0].axes();
            let own = json!({
                "device": axes.device,
                "transfer": axes.transfer,
                "graph": axes.graph,
                "verdict": plugin.outcome(),
                "problems": plugin.measured(),
                "plain_ratio": plain_mean(&plugin.pairs).map(|mean| mean.ratio),
            });
            merged([
                json!(plugin.contender),
                own,
                interval_json(plugin.mean, plugin.lacks_samples()),
            ])
        });
        let cells = self.pairs().map(|pair| {
            let [a, b] = pair.cells.map(state_json);
            let own = json!({"verdict": pair.outcome(), "plain_ratio": pair.plain_ratio(), "a": a, "b": b});
            merged([
                json!(pair.cells[1].contender),
                json!(pair.axes()),
                own,
                interval_json(pair.interval, pair.lacks_samples()),
            ])
        });
        let [only_a, only_b] = self.alone.each_ref().map(|cells| {
            let cell = |cell: &&Cell| {
                merged([json!(cell.contender), json!(cell.axes), self::state_json(self.gate, cell)])
            };
            cells.iter().map(cell).collect_vec()
        });
        json!({
            "a": self.sides[0].name,
            "b": self.sides[1].name,
            "regression": self.failed(),
            "incomplete": self.gap,
            "measure": self.gate.counter.unwrap_or("time"),
            "counted_by": self.counted_by().map(|by| by.to_string()),
            "threshold": self.gate.threshold,
            "drift": self.drift(),
            "divided_by": self.divided_by(),
            "notes": notes::all(self),
            "plugins": plugins.collect_vec(),
            "cells": cells.collect_vec(),
            "only_a": only_a,
            "only_b": only_b,
        })
    }

    /// The floors of each problem, if the times are divided by the machine's pace. Those of one run
    /// are not, and counts never are.
    fn floors(&self) -> impl Iterator<Item = [Option<&Cell>; 2]> {
        let are_divided =
            self.gate.counter.is_none() && !self.sides[0].shares_rounds_with(self.sides[1]);
        let problems = self.pairs().map(Pair::axes).unique().filter(move |_| are_divided);
        problems.map(|axes| self.sides.map(|side| side.floor(axes)))
    }

    /// The median over problems.
    fn drift(&self) -> Option<f64> {
        median(self.floors().filter_map(drift))
    }

    /// What the machine's pace is made of.
    fn divided_by(&self) -> Option<&'static str> {
        let has_yardstick = |floor: &Option<&Cell>| floor.is_some_and(|f| !f.yardstick.is_empty());
        self.drift().map(|_| match self.floors().any(|both| both.iter().all(has_yardstick)) {
            true => "read and a yardstick of fixed arithmetic (their geometric mean)",
            false => "read",
        })
    }
}

impl Plugin<'_> {
    /// How many of its problems have a ratio.
    fn measured(&self) -> usize {
        self.pairs.iter().filter(|pair| pair.interval.is_some()).count()
    }

    fn lacks_samples(&self) -> bool {
        self.pairs.iter().any(Pair::lacks_samples)
    }
}

fn ends(Interval { low, high, .. }: Interval) -> String {
    format!("{} – {}", digits(low), digits(high))
}

fn name(cell: &Cell) -> String {
    format!("{} on {}", printable(&cell.contender.to_string()), notation::problem(&cell.axes, &[]))
}

fn state(gate: Gate, cell: &Cell) -> String {
    let recall = recall_of(cell).filter(|&share| share < 1.0 && !gate.is_of_recall());
    let recall = recall.map(|share| format!(" at a recall of {}", notation::recall(share)));
    let measure = match (gate.measure(cell), gate.counter) {
        (Some(ns), None) => notation::time(ns),
        (Some(count), Some(_)) => figure(count),
        (None, Some(_)) if cell.status == Status::Ok => "no count".to_owned(),
        (None, _) => printable(&cell.status.to_string()),
    };
    measure + &recall.unwrap_or_default()
}

fn state_json(gate: Gate, cell: &Cell) -> Value {
    json!({
        "status": cell.status,
        "median_ns": time(cell),
        "recall": recall_of(cell),
        "count": gate.counter.and(gate.measure(cell)),
    })
}

fn interval_json(interval: Option<Interval>, lacks_samples: bool) -> Value {
    match interval {
        Some(shown) if !lacks_samples => json!(shown),
        _ => json!({"ratio": interval.map(|known| known.ratio), "low": null, "high": null}),
    }
}

fn merged<const N: usize>(objects: [Value; N]) -> Value {
    Value::Object(objects.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect())
}
