//! Lists what a reader of a comparison must know before its numbers, such as a change of machine.

use itertools::Itertools;
use topk_results::Header;

use super::comparison::{Comparison, Pair};
use crate::pivot::CountedBy;
use crate::stats::FEWEST_FOR_INTERVAL;
use crate::stats::notation::{count, printable};

pub(super) fn all(comparison: &Comparison) -> Vec<String> {
    let [a, b] = comparison.sides;
    let (old, new) = (&a.run.header, &b.run.header);
    let mut notes = Vec::new();
    if comparison.spans_machines() {
        notes.push(format!(
            "The runs come from different machines, so a change may be the machine's. A: {}. B: {}.",
            old.machine, new.machine
        ));
    } else if old.gpus != new.gpus {
        notes.push("The runs used different GPUs, drivers, NVRTC or edited kernels.".to_owned());
    }
    let facts = [
        ("compilers", &old.compiler, &new.compiler),
        ("build flags", &old.build_flags, &new.build_flags),
        ("kernels", &old.kernel, &new.kernel),
    ];
    // A run that does not record a fact says nothing about it.
    for (what, old, new) in facts.into_iter().filter(|(_, a, b)| !a.is_empty() && !b.is_empty()) {
        notes.extend((old != new).then(|| format!("The {what} differ. A: {old}. B: {new}.")));
    }
    notes.extend(Header::tuning_difference([("A", old), ("B", new)]));
    // The first release is the one that records no build flags.
    if old.build_flags.is_empty() != new.build_flags.is_empty() {
        let note = "One run is from release 0.1, where only auto and its strategies used the best \
                    instruction set, and a problem had fewer inputs.";
        notes.push(note.to_owned());
    }
    notes.extend(comparison.counted_by().and_then(CountedBy::note).map(str::to_owned));
    let mut tell = |holds: &dyn Fn(&Pair) -> bool, what: &str| {
        let cells = comparison.pairs().filter(|pair| holds(pair)).count();
        notes.extend((cells > 0).then(|| format!("{} {what}.", count(cells, "cell"))));
    };
    tell(
        &|pair| matches!(pair.cells.map(|cell| &cell.input_hash), [Some(old), Some(new)] if old != new),
        &format!("had different inputs in A and B (seeds {} and {})", old.seed, new.seed),
    );
    tell(
        &|pair| {
            let [old, new] = pair.cells.map(|cell| &cell.contender);
            !a.shares_rounds_with(b) && old.algo == new.algo && old.params != new.params
        },
        "had other parameters in B than in A",
    );
    tell(
        &|pair| pair.change.is_some() && a.floor(pair.axes()).and(b.floor(pair.axes())).is_none(),
        "could not be corrected for drift, for want of a floor",
    );
    tell(
        &|pair| pair.lacks_samples(),
        &format!(
            "had under {FEWEST_FOR_INTERVAL} passes, or rounds in a run of one pass. That gives no \
             interval, and a verdict that rests mostly on assumed noise"
        ),
    );
    for (label, side) in [("A", a), ("B", b)] {
        notes.extend(side.missing.map(|missing| format!("{label} is incomplete: {missing}.")));
        let caveats = side.cells().into_values().filter_map(|cell| cell.caveat.as_ref()).unique();
        notes.extend(caveats.map(|caveat| format!("Times in {label} are unreliable: {caveat}.")));
    }
    notes.iter().map(|note| printable(note)).collect()
}

impl Comparison<'_> {
    pub(super) fn spans_machines(&self) -> bool {
        let [old, new] = self.sides.map(|side| &side.run.header.machine);
        !old.is_like(new)
    }

    /// What made the counts that are compared, if that can differ.
    pub(super) fn counted_by(&self) -> Option<CountedBy> {
        let counter = self.gate.counter?;
        self.pairs().flat_map(|pair| pair.cells).find_map(|cell| CountedBy::of(cell, counter))
    }
}
