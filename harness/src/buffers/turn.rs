//! A turn: the calls that a worker makes on the buffers for one request.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A stretch of calls. Call `i` reads input `layout.slot(first + i)` and fills output `i`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub first: usize,
    /// Whether an untimed call comes first, to bring the plugin's code and scratch into the caches.
    pub warm_up: bool,
    /// The number of timed calls.
    pub calls: usize,
    /// How many calls a CPU times at a stretch, after their inputs have been made warm or cold. A GPU
    /// times them all together.
    pub burst: usize,
    pub cold: bool,
}

impl Turn {
    /// So many calls from the first input on, for when their times are of no interest.
    pub(crate) const fn of(calls: usize) -> Self {
        Self { first: 0, warm_up: false, calls, burst: 1, cold: false }
    }

    /// The numbers of the calls that are timed.
    pub(crate) fn timed(self) -> Range<usize> {
        usize::from(self.warm_up)..self.len()
    }

    /// The number of calls, timed or not.
    pub(crate) fn len(self) -> usize {
        usize::from(self.warm_up) + self.calls
    }
}
