//! Selects from each row's pool in one launch, as a rule with one block a row.

use super::shortlist::{self, ITEMS};
use super::workspace::Addresses;
use crate::cuda::adapter::Call;
use crate::cuda::arguments::{entry_words, has_long_keys};
use crate::cuda::context::Context;
use crate::cuda::kernel::Kernel;
use crate::cuda::memory::{Pointer, Scratch};
use crate::cuda::source::{Source, source};
use crate::{Error, Problem};

pub(super) const SOURCE: Source =
    source!("pick.cu", "narrow.cuh", "pool.cuh", "shortlist.cuh", "workspace.cuh");
pub(super) const SPLIT_FROM: usize = SOURCE.constant("SPLIT_FROM");

/// Mirrors `THREADS` in pick.cu.
fn most_threads(problem: &Problem) -> usize {
    if has_long_keys(problem) { 512 } else { 1024 }
}

/// The largest k that one block puts in order.
pub(super) fn most_sorted(problem: &Problem) -> usize {
    ITEMS * most_threads(problem)
}

fn kernel(
    context: &Context,
    problem: &Problem,
    name: &'static str,
    threads: usize,
) -> Result<Kernel, Error> {
    let kernel = context.kernel(&SOURCE.with_keys_of(problem), name)?;
    kernel.with_threads(threads)?.with_shared_bytes(shortlist::shared_bytes(problem, threads))
}

pub(super) struct Pick {
    kernel: Kernel,
    most_parts: usize,
    finalists: Scratch<u64>,
}

impl Pick {
    /// A pool has at most `pool` entries, unless it is a row whose guess failed.
    pub(super) fn new(context: &Context, problem: &Problem, pool: usize) -> Result<Self, Error> {
        let (rows, n, k) = (problem.rows(), problem.n(), problem.k());
        // Enough for a fallback to use the whole GPU, and few enough to start in one wave.
        let spare = context.properties.multiprocessors / rows;
        let most_parts = if n > SPLIT_FROM { spare.clamp(1, (n / k).isqrt()) } else { 1 };
        let threads = pool.div_ceil(ITEMS).next_power_of_two().clamp(64, most_threads(problem));
        let finalists = if most_parts > 1 { rows * most_parts * k } else { 0 };
        Ok(Self {
            kernel: kernel(context, problem, "auto_pick", threads)?,
            most_parts,
            finalists: context.scratch(finalists * entry_words(problem))?,
        })
    }

    /// Writes k entries a row to `winners` in any order, or the answer if that is null.
    pub(super) fn run(
        &self,
        call: &Call,
        workspace: &Addresses,
        winners: Pointer<u64>,
    ) -> Result<(), Error> {
        let (finalists, parts) = (self.finalists.pointer(), self.most_parts as u32);
        call.launch(
            &self.kernel,
            call.rows.count() * self.most_parts,
            &[&call.rows, &call.answer, workspace, &finalists, &winners, &parts],
        )
    }
}

/// Puts a k of more than [`most_sorted`] in order, with a block for each slice of the places.
pub(super) struct Slices {
    kernel: Kernel,
    count: usize,
}

impl Slices {
    pub(super) fn count(problem: &Problem) -> usize {
        problem.k().div_ceil(most_sorted(problem) / 2)
    }

    pub(super) fn new(context: &Context, problem: &Problem) -> Result<Self, Error> {
        let kernel = kernel(context, problem, "auto_pick_slice", most_threads(problem))?;
        Ok(Self { kernel, count: Self::count(problem) })
    }

    pub(super) fn run(&self, call: &Call, workspace: &Addresses) -> Result<(), Error> {
        call.launch(
            &self.kernel,
            call.rows.count() * self.count,
            &[&call.rows, &call.answer, workspace],
        )
    }
}
