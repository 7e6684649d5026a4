//! Reads the work that the emulator counted: bytes moved, and kernels launched.

use topk_results::counter::{BARRIERS, BYTES_READ, BYTES_WRITTEN, LAUNCHES, SECTORS};
use topk_results::{Axes, Cell, Contender, Status};

pub struct EmulatedProblem<'a> {
    pub axes: &'a Axes,
    /// At least one, with the floor among them if it ran. The one that moved least comes first.
    pub work: Vec<(&'a Contender, Work)>,
}

/// The mean work of a call. Bytes are multiples of the input's.
#[derive(Clone, Copy)]
pub struct Work {
    pub read: f64,
    pub written: f64,
    pub launches: f64,
    /// The bytes of its sectors, and its barriers in series. Release 0.1 counted neither.
    pub sectors: Option<f64>,
    pub barriers: Option<f64>,
}

impl<'a> EmulatedProblem<'a> {
    /// `None` if none of the problem's `cells` has counts.
    pub(super) fn of(axes: &'a Axes, cells: impl Iterator<Item = &'a Cell>) -> Option<Self> {
        let mut work: Vec<_> =
            cells.filter_map(|cell| Some((&cell.contender, Work::of(cell)?))).collect();
        work.sort_by(|a, b| a.1.moved().total_cmp(&b.1.moved()));
        (!work.is_empty()).then_some(Self { axes, work })
    }
}

impl Work {
    /// An empty input has no multiples.
    fn of(cell: &Cell) -> Option<Self> {
        let input = cell.values() * cell.axes.element_bytes()? as f64;
        let field = |counter| cell.counters.get(counter).filter(|&mean| mean >= 0.0);
        (cell.status == Status::Ok && input > 0.0).then_some(Self {
            read: field(&BYTES_READ)? / input,
            written: field(&BYTES_WRITTEN)? / input,
            launches: field(&LAUNCHES)?,
            sectors: field(&SECTORS).map(|sectors| 32.0 * sectors / input),
            barriers: field(&BARRIERS),
        })
    }

    pub fn moved(self) -> f64 {
        self.read + self.written
    }
}
