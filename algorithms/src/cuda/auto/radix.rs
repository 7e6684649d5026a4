//! Selects a large k from a few rows with the whole GPU: a launch for each round of narrowing, and
//! one to gather. The host queues every round that the data could need, and never looks.

use super::workspace::Addresses;
use crate::cuda::adapter::Call;
use crate::cuda::context::Context;
use crate::cuda::kernel::Kernel;
use crate::cuda::memory::{Pointer, Scratch};
use crate::cuda::source::{Source, source};
use crate::{Error, Problem};

pub(super) const SOURCE: Source = source!("radix.cu", "pool.cuh", "workspace.cuh");
const BIN_BITS: usize = SOURCE.constant("BIN_BITS");
const BATCH: usize = SOURCE.constant("BATCH");

pub(super) struct Radix {
    round: Kernel,
    gather: Kernel,
    parts: usize,
    rounds: u32,
    totals: Scratch<u32>,
}

impl Radix {
    /// A pool has at most `pool` entries, unless it is a row whose guess failed.
    pub(super) fn new(context: &Context, problem: &Problem, pool: usize) -> Result<Self, Error> {
        let source = &SOURCE.with_keys_of(problem);
        let round = context.kernel(source, "auto_radix_round")?;
        let rows = problem.rows();
        // A block pays for a histogram, so it gets a batch of the pool at least. A row is cut into
        // enough parts for a fallback too.
        let useful = pool.div_ceil(BATCH).max(problem.n().div_ceil(BATCH).isqrt());
        let entry_bits = 8 * (problem.dtype().size() + size_of::<u32>());
        Ok(Self {
            round,
            gather: context.kernel(source, "auto_radix_gather")?,
            parts: (context.resident_blocks(&round)? / rows).clamp(1, useful),
            rounds: entry_bits.div_ceil(BIN_BITS) as u32,
            totals: context.zeroed(rows << BIN_BITS)?,
        })
    }

    /// Writes k entries a row to `winners` in any order, or the answer if that is null.
    pub(super) fn run(
        &self,
        call: &Call,
        workspace: &Addresses,
        winners: Pointer<u64>,
    ) -> Result<(), Error> {
        let (blocks, parts) = (call.rows.count() * self.parts, &(self.parts as u32));
        let totals = &self.totals.pointer();
        for round in 0..self.rounds {
            call.launch(&self.round, blocks, &[&call.rows, workspace, totals, parts, &round])?;
        }
        call.launch(&self.gather, blocks, &[&call.rows, &call.answer, workspace, &winners, parts])
    }
}
