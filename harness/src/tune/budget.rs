//! The time that tuning may take, and the progress bar that follows it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::terminal::Progress;

pub(crate) struct Budget {
    start: Instant,
    length: Duration,
    /// The share of the work that is done.
    done: Cell<f64>,
    pub(super) progress: Progress,
}

impl Budget {
    pub(crate) fn new(start: Instant, length: Duration) -> Self {
        Self { start, length, done: Cell::new(0.0), progress: Progress::new(1.0) }
    }

    pub(super) fn set_done(&self, share: f64) {
        self.done.set(share);
    }

    pub(super) fn spent(&self) -> Duration {
        self.start.elapsed()
    }

    /// It also moves the bar, which is full when either the work or the time is at its end.
    pub(super) fn left(&self) -> Duration {
        let spent = self.spent().min(self.length);
        self.progress.reach(spent.div_duration_f64(self.length).max(self.done.get()));
        self.length - spent
    }

    pub(super) fn lasts(&self) -> bool {
        !self.left().is_zero()
    }
}
