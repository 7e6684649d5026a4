//! The adapter for the baselines: top-k as it is written around the standard library's own parts.
//!
//! A baseline works on a typed slice, and shares only the order and the batching with the textbook
//! algorithms. So the ratio of `heap` to `std-heap` shows what the row abstraction costs.

use std::marker::PhantomData;

use super::probe::{Probe, Watched, unwatched};
use super::row::Row;
use super::textbook::{entry_bytes, row_job};
use crate::order::Direction;
use crate::{Element, Error, Info, Job, Plugin, Problem, with_element};

/// Given all the entries, k and `sorted`, it moves the answer to the front.
pub(crate) type Arrange<E> = fn(&mut [E], usize, bool);

pub(crate) trait Baseline: Send + Sync + 'static {
    /// What `top_k` does once it has packed the row, if that is all that it compares.
    const ON_PROBES: Option<Arrange<Probe>> = None;

    fn info() -> Info;

    /// The most entries that it holds for one row.
    fn scratch_entries(n: u64, _k: u64) -> u64 {
        n
    }

    /// Leaves the `k` best at the front of `entries`, which arrives empty. They are in order if
    /// `sorted` is true. Here `1 <= k <= row.len()`.
    fn top_k<T: Element>(
        row: &[T],
        k: usize,
        direction: Direction,
        sorted: bool,
        entries: &mut Vec<T::Entry>,
    );
}

/// The plugin for the baseline `B`.
pub(crate) struct Std<B>(PhantomData<B>);

impl<B: Baseline> Std<B> {
    pub(crate) const PLUGIN: Self = Self(PhantomData);
}

impl<B: Baseline> Plugin for Std<B> {
    fn info(&self) -> Info {
        B::info()
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        let problem = B::info().admit(problem)?;
        let (direction, sorted) = (Direction::new(problem.largest()), problem.sorted());
        Ok(with_element!(problem.dtype(), T => row_job::<T>(problem, move |scratch, mut task| {
            scratch.entries.clear();
            B::top_k(task.row, task.k(), direction, sorted, &mut scratch.entries);
            task.write(&scratch.entries);
        })))
    }

    fn scratch_bytes(&self, problem: &Problem) -> u64 {
        entry_bytes(problem, B::scratch_entries(problem.n() as u64, problem.k() as u64))
    }

    fn watched(&self, problem: &Problem) -> Result<Box<dyn Watched>, Error> {
        let arrange = B::ON_PROBES.ok_or_else(|| unwatched(B::info().name()))?;
        let sorted = B::info().admit(problem)?.sorted();
        Ok(Box::new(move |keys: &[u32], k: usize| {
            let mut entries: Vec<Probe> = keys.entries().collect();
            arrange(&mut entries, k, sorted);
            entries.truncate(k);
            entries
        }))
    }
}
