//! Short rows and a small k: one warp a row, and one launch.

use crate::cuda::adapter::Call;
use crate::cuda::context::Context;
use crate::cuda::kernel::Kernel;
use crate::cuda::source::{Source, source};
use crate::{Error, Problem};

pub(super) const SOURCE: Source = source!("short.cu");
const WARPS: usize = SOURCE.constant("WARPS");
const PITCH: usize = SOURCE.constant("PITCH");
const LANES: usize = 32;

/// A warp reads a column of the table in one step.
pub(super) const MAX_N: usize = LANES * LANES;
/// A round is some 20 instructions. At this k they add up to about what a block spends on a row.
pub(super) const MAX_K: usize = 128;

pub(super) struct Short {
    kernel: Kernel,
    lines: u32,
}

impl Short {
    pub(super) fn new(context: &Context, problem: &Problem) -> Result<Self, Error> {
        let lines = problem.n().div_ceil(LANES);
        let table_bytes = lines * PITCH * size_of::<u32>();
        Ok(Self {
            kernel: context
                .kernel(&SOURCE.fixed_for(problem), "auto_short")?
                .with_shared_bytes(WARPS * table_bytes)?,
            lines: lines as u32,
        })
    }

    pub(super) fn run(&self, call: &Call) -> Result<(), Error> {
        call.launch(
            &self.kernel,
            call.rows.count().div_ceil(WARPS),
            &[&call.rows, &call.answer, &self.lines],
        )
    }
}
