//! A small k in one launch, with the threshold from the maxima of columns. maxima.cu has the idea.

use super::plan::Blocks;
use super::shortlist;
use super::workspace::STATE_BYTES;
use crate::cuda::adapter::Call;
use crate::cuda::context::Context;
use crate::cuda::kernel::Kernel;
use crate::cuda::memory::Scratch;
use crate::cuda::source::{Source, source};
use crate::{Error, Problem};

pub(super) const SOURCE: Source =
    source!("maxima.cu", "narrow.cuh", "pool.cuh", "shortlist.cuh", "vectors.cuh", "workspace.cuh");
pub(super) const MAX_N: usize = SOURCE.constant("MAX_N");

pub(super) struct Maxima {
    kernel: Kernel,
    parts: usize,
    states: Scratch<u8>,
    /// Each column's best key, second best key and best vector.
    tables: Scratch<[u32; 3]>,
}

impl Maxima {
    pub(super) fn new(context: &Context, problem: &Problem, blocks: Blocks) -> Result<Self, Error> {
        let Blocks { threads, parts } = blocks;
        let kernel = context.kernel(&SOURCE.fixed_for(problem), "auto_maxima")?;
        let shared_rows = if parts > 1 { problem.rows() } else { 0 };
        Ok(Self {
            kernel: kernel
                .with_threads(threads)?
                .with_shared_bytes(shortlist::shared_bytes(problem, threads))?,
            parts,
            states: context.zeroed(shared_rows * STATE_BYTES)?,
            tables: context.scratch(shared_rows * threads)?,
        })
    }

    pub(super) fn run(&self, call: &Call) -> Result<(), Error> {
        let (states, tables) = (&self.states.pointer(), &self.tables.pointer());
        call.launch(
            &self.kernel,
            call.rows.count() * self.parts,
            &[&call.rows, &call.answer, states, tables, &self.parts.ilog2()],
        )
    }
}
