//! Finds whether a run's repetition had the same inputs, and which of its rankings held.
//!
//! Only orders are compared, never times, so the two may come from different machines. A ranking has
//! held unless two plugins changed places with more than a tie between them both times.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use topk_results::{Axes, Cell, Header, StoredRun};

use super::counts::Counts;
use super::entry::{Entry, Verdict};
use super::losses::Losses;
use crate::stats::notation::{self, count, printable};
use crate::stats::{
    Estimate, Exclusion, Place, Problem, Ranking, Row, Study, beats, within_margin,
};
use crate::table::{Table, paragraph};

/// The terminal leaves longer lists to `--json`.
const MOST_SHOWN: usize = 12;

pub struct Repetition {
    /// The stored run's suite and machine.
    source: String,
    machine: String,
    /// The problems that have inputs in both runs, and those of them whose inputs differ.
    compared: usize,
    other_inputs: Vec<String>,
    other_plugins: Vec<String>,
    other_tuning: Option<String>,
    counts: Option<Counts>,
    losses: Losses,
    rankings: Vec<(Order, Vec<[String; 5]>)>,
    problems: Vec<Order>,
}

/// One ranking, then and now.
struct Order {
    name: String,
    then: String,
    /// `None` if it could not be made again.
    now: Option<String>,
    changes: Vec<String>,
    has_other_inputs: bool,
}

impl Order {
    fn held(&self) -> bool {
        self.now.is_some() && self.changes.is_empty()
    }

    fn reason(&self) -> Option<String> {
        match (&self.now, &self.changes[..]) {
            (None, _) if self.has_other_inputs => Some("the inputs differ".to_owned()),
            (None, _) => Some("it could not be measured again".to_owned()),
            (_, []) => None,
            (_, changes) => Some(changes.join("; ")),
        }
    }
}

impl Repetition {
    pub fn new(stored: &StoredRun, repeated: &StoredRun) -> Self {
        let [then, now] =
            [stored, repeated].map(|run| Study::all(std::slice::from_ref(run)).remove(0));
        let [old, new] = [stored, repeated].map(input_hashes);
        let both = old.iter().filter_map(|(&axes, old)| Some((axes, old == new.get(axes)?)));
        let both = both.collect_vec();
        let other_inputs =
            both.iter().filter(|(_, same)| !same).map(|(axes, _)| *axes).collect_vec();
        let changed = stored.header.plugins.iter().filter(|old| {
            let mut all = repeated.header.plugins.iter();
            all.any(|new| {
                new.name == old.name && (&new.version, &new.hash) != (&old.version, &old.hash)
            })
        });
        let pair = Studies { then: &then, now: &now, other_inputs: &other_inputs };
        let rankings = Ranking::all(&then).into_iter().filter(|ranking| ranking.rows.len() > 1);
        let ranked = then.problems.iter().filter(|p| p.order(&then.eligible()).len() > 1);
        Self {
            source: format!("{} on {}", printable(stored.header.suite_name()), then.machine()),
            machine: now.machine(),
            compared: both.len(),
            counts: Counts::between(stored, repeated),
            losses: Losses::between(stored, repeated),
            other_plugins: changed.map(|plugin| printable(&plugin.name)).collect(),
            other_tuning: Header::tuning_difference([
                ("the stored run", &stored.header),
                ("the new run", &repeated.header),
            ]),
            rankings: (1..).zip(rankings).map(|(number, old)| pair.ranking(number, &old)).collect(),
            problems: ranked.map(|problem| pair.problem(problem)).collect(),
            other_inputs: other_inputs.iter().map(|axes| notation::problem(axes, &[])).collect(),
        }
    }

    pub fn had_other_inputs(&self) -> bool {
        !self.other_inputs.is_empty()
    }

    pub fn lost_anything(&self) -> bool {
        !self.losses.lost.is_empty()
    }

    pub fn compared_anything(&self) -> bool {
        self.losses.cells > 0
    }

    fn lost(&self) -> Option<String> {
        let Losses { cells, lost } = &self.losses;
        let (all, shown) = (count(*cells, "cell"), lost.iter().take(MOST_SHOWN).join("; "));
        self.lost_anything().then(|| format!("a loss in {} of {all} ({shown})", lost.len()))
    }

    pub fn text(&self) -> String {
        let mut blocks = vec![
            paragraph(&format!("Stored: {}. Repeated on {}.", self.source, self.machine)),
            paragraph(&format!("Inputs: {}.", self.inputs())),
        ];
        blocks.extend(
            self.counts.iter().map(|counts| paragraph(&format!("Comparison counts: {counts}."))),
        );
        if !self.other_plugins.is_empty() {
            let names = self.other_plugins.join(", ");
            blocks.push(paragraph(&format!("These plugins have changed since: {names}.")));
        }
        blocks.extend(self.other_tuning.as_deref().map(paragraph));
        for (order, rows) in &self.rankings {
            let verdict = order
                .reason()
                .map_or_else(|| "held".to_owned(), |why| format!("did not hold: {why}"));
            let columns =
                ["Plugin", "Rank then", "Rank now", "Time / best then", "Time / best now"];
            let table = Table::new(&columns).with_rows(rows.iter().cloned());
            blocks.push(table.with_heading(format!("The {} {verdict}.", order.name)).text());
        }
        let changed = self.problems.iter().filter(|order| !order.held()).collect_vec();
        let mut lines = vec![match self.problems.len() {
            0 => "The stored run ranks nothing: no problem has times of two exact plugins."
                .to_owned(),
            all => {
                format!("The order held on {} of {}.", all - changed.len(), count(all, "problem"))
            }
        }];
        lines.extend(changed.iter().take(MOST_SHOWN).map(|order| {
            paragraph(&format!("{}: {}.", order.name, order.reason().unwrap_or_default()))
        }));
        if changed.len() > MOST_SHOWN {
            lines.push(format!("--json lists {} more.", changed.len() - MOST_SHOWN));
        }
        blocks.push(lines.join("\n"));
        blocks.extend(self.lost().map(|lost| paragraph(&format!("Not reproduced: {lost}."))));
        blocks.join("\n\n")
    }

    /// The inputs, each ranking, each problem's order, and any counts and losses.
    pub fn entries(&self) -> Vec<Entry> {
        let entry = |id: &str, published, measured, reason: Option<String>| Entry {
            id: id.to_owned(),
            source: self.source.clone(),
            published,
            measured,
            verdict: Verdict::reproduced_if(reason.is_none()),
            reason,
            more: serde_json::Map::new(),
        };
        let unconfirmed = (self.had_other_inputs() || self.compared == 0).then(|| self.inputs());
        let hashes = format!("the hashes of {}", count(self.compared, "problem"));
        let orders = self.rankings.iter().map(|(order, _)| order).chain(&self.problems);
        let orders = orders.map(|o| entry(&o.name, o.then.clone(), o.now.clone(), o.reason()));
        [entry("inputs", hashes, Some(self.inputs()), unconfirmed)]
            .into_iter()
            .chain(orders)
            .chain(self.counts.iter().map(|counts| {
                let stored = format!("the counts of {}", count(counts.cells, "cell"));
                entry(
                    "comparisons",
                    stored,
                    Some(counts.to_string()),
                    counts.differ().then(|| counts.to_string()),
                )
            }))
            .chain(self.lost().map(|lost| {
                let stored = format!("{} ok", count(self.losses.cells, "cell"));
                entry("losses", stored, Some(lost.clone()), Some(lost))
            }))
            .collect()
    }

    fn inputs(&self) -> String {
        let all = count(self.compared, "problem");
        match &self.other_inputs[..] {
            [] if self.compared == 0 => "no problem was run both times".to_owned(),
            [] => format!("the same on {all}, by their hashes"),
            some => {
                let shown = some.iter().take(MOST_SHOWN).join("; ");
                format!("they differ on {} of {all} ({shown})", some.len())
            }
        }
    }
}

fn input_hashes(run: &StoredRun) -> BTreeMap<&Axes, Vec<&String>> {
    let hashes = run.cells.iter().filter_map(|c: &Cell| Some((&c.axes, c.input_hash.as_ref()?)));
    hashes.unique().into_group_map().into_iter().collect()
}

struct Studies<'a> {
    then: &'a Study<'a>,
    now: &'a Study<'a>,
    other_inputs: &'a [&'a Axes],
}

impl Studies<'_> {
    /// The number that a stored plugin has now, if it can still be ranked.
    fn plugin(&self, old: usize) -> Option<usize> {
        let contender = self.then.plugins[old].contender;
        self.now
            .plugins
            .iter()
            .position(|new| new.contender == contender && new.exclusion.is_none())
    }

    /// The number that a stored problem has now, if it had the same inputs.
    fn place_of(&self, old: &Problem) -> Option<usize> {
        let place = self.now.problems.iter().position(|new| new.axes == old.axes);
        place.filter(|_| !self.other_inputs.contains(&old.axes))
    }

    fn label(&self, old: usize) -> &str {
        &self.then.plugins[old].label
    }

    fn overtook(&self, ahead: usize, behind: usize) -> String {
        format!("{} overtook {}", self.label(behind), self.label(ahead))
    }

    fn dropped(&self, old: usize) -> String {
        let mut now = self.now.plugins.iter();
        let same = now.find(|new| new.contender == self.then.plugins[old].contender);
        match same.and_then(|new| new.exclusion) {
            Some(Exclusion::Failed(cell)) => format!("{} is now {}", self.label(old), cell.status),
            _ => format!("{} has no time now", self.label(old)),
        }
    }

    fn ranking(&self, number: usize, old: &Ranking) -> (Order, Vec<[String; 5]>) {
        let plugins = old.rows.iter().filter_map(|row| self.plugin(row.plugin)).collect_vec();
        let problems = old.problems.iter().filter_map(|&p| self.place_of(&self.then.problems[p]));
        // A mean over fewer problems would be another ranking.
        let new = Ranking::of(self.now, &plugins, problems);
        let new = new.filter(|new| new.problems.len() == old.problems.len());
        let twin = |old: &Row| {
            let plugin = self.plugin(old.plugin)?;
            new.as_ref()?.rows.iter().find(|row| row.plugin == plugin)
        };
        let leads = |a: &Row, b: &Row| {
            let (ours, theirs) = (a.over_best, b.over_best);
            // Two plugins in different places may still be neighbours across the edge of a tie.
            a.place.rank < b.place.rank && !ours.at_least && !within_margin(theirs.mid / ours.mid)
        };
        let swaps = iproduct!(&old.rows, &old.rows)
            .filter(|(a, b)| leads(a, b) && twin(a).zip(twin(b)).is_some_and(|(a, b)| leads(b, a)));
        let gone =
            old.rows.iter().filter(|row| twin(row).is_none()).map(|row| self.dropped(row.plugin));
        let changes = gone.chain(swaps.map(|(a, b)| self.overtook(a.plugin, b.plugin))).collect();
        let rows = old.rows.iter().map(|row| {
            let now = twin(row).map(|row| (row.place.to_string(), row.over_best.as_multiple()));
            let (place, score) = now.unwrap_or_default();
            let label = self.label(row.plugin).to_owned();
            [label, row.place.to_string(), place, row.over_best.as_multiple(), score]
        });
        let places = |study, ranking: &Ranking| {
            spelt(study, ranking.rows.iter().map(|row| (row.plugin, row.place)))
        };
        let scope = count(old.problems.len(), "problem");
        let order = Order {
            name: match number {
                1 => format!("ranking of {scope} ({})", old.group),
                _ => format!("ranking no. {number}, of {scope} ({})", old.group),
            },
            then: places(self.then, old),
            now: new.as_ref().map(|new| places(self.now, new)),
            changes,
            has_other_inputs: old
                .problems
                .iter()
                .any(|&p| self.other_inputs.contains(&self.then.problems[p].axes)),
        };
        (order, rows.collect())
    }

    fn problem(&self, old: &Problem) -> Order {
        let order = old.order(&self.then.eligible());
        let new = self.place_of(old).map(|place| &self.now.problems[place]);
        let new = new.filter(|new| !new.times.is_empty());
        let time_now = |plugin: usize| new?.times.get(&self.plugin(plugin)?);
        let plugins = || order.iter().map(|&(plugin, _)| plugin);
        let leads = |a: &Estimate, b| !a.is_bound() && beats(a, b);
        let swaps = iproduct!(plugins(), plugins()).filter(|&(a, b)| {
            leads(&old.times[&a], &old.times[&b])
                && time_now(a).zip(time_now(b)).is_some_and(|(a, b)| leads(b, a))
        });
        let gone = plugins().filter(|&id| time_now(id).is_none()).map(|id| self.dropped(id));
        let again = plugins().filter_map(|plugin| self.plugin(plugin)).collect_vec();
        Order {
            name: notation::problem(old.axes, &[]),
            then: spelt(self.then, order.iter().copied()),
            now: new.map(|new| spelt(self.now, new.order(&again).into_iter())),
            changes: gone.chain(swaps.map(|(a, b)| self.overtook(a, b))).collect(),
            has_other_inputs: self.other_inputs.contains(&old.axes),
        }
    }
}

/// Fastest first: `auto < heap = std-heap`.
fn spelt(study: &Study, order: impl Iterator<Item = (usize, Place)>) -> String {
    let groups = order.chunk_by(|(_, place)| place.rank);
    let names = |group: &mut dyn Iterator<Item = (usize, Place)>| {
        group.map(|(plugin, _)| &study.plugins[plugin].label).join(" = ")
    };
    groups.into_iter().map(|(_, mut group)| names(&mut group)).join(" < ")
}

#[cfg(test)]
mod tests {
    use topk_results::Status;

    use super::*;
    use crate::stats::synthetic::{run, timed, untimed};

    /// Plugins a and b, with their times on two problems.
    fn two(times: [(f64, f64); 2]) -> StoredRun {
        let cells =
            (1..).zip(times).flat_map(|(n, (a, b))| [timed("a", n, &[a]), timed("b", n, &[b])]);
        run(cells.collect())
    }

    /// The reasons of the inputs, the ranking, and the two problems.
    fn reasons(repeated: &StoredRun) -> Vec<String> {
        let entries = Repetition::new(&two([(1.0, 2.0); 2]), repeated).entries();
        entries.into_iter().map(|entry| entry.reason.unwrap_or_default()).collect()
    }

    #[test]
    fn an_order_holds_on_a_slower_machine_and_through_a_tie() {
        assert_eq!(reasons(&two([(50.0, 90.0), (10.3, 10.0)])), [""; 4]);
    }

    #[test]
    fn a_reversal_is_named_where_it_happens() {
        assert_eq!(reasons(&two([(1.0, 4.0), (1.5, 1.0)])), ["", "", "", "b overtook a"]);
        assert_eq!(
            reasons(&two([(1.0, 1.1), (4.0, 1.0)])),
            ["", "b overtook a", "", "b overtook a"]
        );
    }

    #[test]
    fn nothing_holds_on_other_inputs_or_for_a_plugin_that_fails() {
        let mut other = two([(1.0, 2.0); 2]);
        other.cells[2..].iter_mut().for_each(|cell| cell.input_hash = Some("other".to_owned()));
        let found = reasons(&other);
        assert!(found[0].starts_with("they differ on 1 of 2"), "{found:?}");
        assert_eq!(found[1..], ["the inputs differ", "", "the inputs differ"]);

        let mut failing = two([(1.0, 2.0); 2]);
        failing.cells[3] = untimed("b", 2, Status::Wrong);
        assert_eq!(reasons(&failing)[1..4], ["b is now wrong"; 3]);
    }
}
