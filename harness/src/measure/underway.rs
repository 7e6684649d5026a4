//! Keeps the cells of one problem from pass to pass, and knows who is due in the next.

use indexmap::IndexMap;
use itertools::Itertools;
use topk_results::{Axes, Cell, Contender, Device};

use crate::suite::Pass;

/// A problem, with what each of its contenders has so far.
pub(crate) struct Underway<'a> {
    pub axes: &'a Axes,
    contenders: &'a [Contender],
    cells: IndexMap<Contender, Cell>,
}

impl<'a> Underway<'a> {
    pub(crate) fn new(axes: &'a Axes, contenders: &'a [Contender]) -> Self {
        Self { axes, contenders, cells: IndexMap::new() }
    }

    /// The contenders that still have to take `pass`, given those that they have taken.
    pub(crate) fn due(&self, pass: &Pass) -> Vec<Contender> {
        let is_due = |own: &&Contender| self.cell(own).is_none_or(|c| c.lacks_pass(pass.number));
        // The emulator times nothing, and needs only one pass.
        let has_pass = pass.number == 0 || self.axes.device != Device::Emulated.name();
        let due = self.contenders.iter().filter(|_| has_pass).filter(is_due).cloned().collect_vec();
        // Once every plugin is out, the floor has nothing to be set beside.
        let is_alone = self.contenders.len() > 1 && due.iter().all(Contender::is_floor);
        if is_alone && pass.number > 0 { Vec::new() } else { due }
    }

    pub(super) fn cell(&self, contender: &Contender) -> Option<&Cell> {
        self.cells.get(contender)
    }

    /// Takes in stored cells, or those of the next pass.
    pub(crate) fn add(&mut self, cells: impl IntoIterator<Item = Cell>) {
        for cell in cells {
            match self.cells.get_mut(&cell.contender) {
                Some(earlier) => earlier.add_pass(cell),
                None => drop(self.cells.insert(cell.contender.clone(), cell)),
            }
        }
    }

    /// The cells as they are stored, once all of `passes` are over.
    pub(crate) fn finish(self, passes: &[Pass]) -> impl Iterator<Item = Cell> + use<> {
        let rounds = passes.last().map_or(0, |last| last.rounds.end);
        self.cells.into_values().map(move |cell| cell.finished(rounds))
    }
}

#[cfg(test)]
mod tests {
    use topk_results::{FLOOR, Status};

    use super::*;
    use crate::suite::Suite;

    #[test]
    fn a_pass_is_due_once_and_the_floor_is_not_timed_alone() {
        let (axes, contenders) = (Axes::default(), [FLOOR, "a"].map(Contender::named));
        let passes = Suite::new("", Vec::new()).all_passes();
        let cell = |own: usize, pass, status| Cell {
            pass: Some(pass),
            ..Cell::new(contenders[own].clone(), axes.clone(), status)
        };
        let mut problem = Underway::new(&axes, &contenders);
        problem.add([cell(0, 0, Status::Ok), cell(1, 0, Status::Ok)]);
        assert!(problem.due(&passes[0]).is_empty() && problem.due(&passes[1]) == contenders);
        problem.add([cell(0, 1, Status::Ok), cell(1, 1, Status::Wrong)]);
        assert!(problem.due(&passes[2]).is_empty());
        assert!(problem.finish(&passes).map(|cell| cell.status).eq([Status::Ok, Status::Wrong]));
    }
}
