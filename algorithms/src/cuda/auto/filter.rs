//! Reads each row once, and lists the values that pass its threshold.

use super::workspace::Addresses;
use crate::cuda::adapter::Call;
use crate::cuda::context::Context;
use crate::cuda::kernel::Kernel;
use crate::cuda::source::{Source, source};
use crate::{Error, Problem};

pub(super) const SOURCE: Source = source!("filter.cu", "vectors.cuh", "workspace.cuh");
const TILE_BYTES: usize = SOURCE.constant("TILE_BYTES");

pub(super) struct Filter {
    kernel: Kernel,
    tile: usize,
}

impl Filter {
    pub(super) fn new(context: &Context, problem: &Problem) -> Result<Self, Error> {
        let kernel = context.kernel(&SOURCE.fixed_for(problem), "auto_filter")?;
        Ok(Self { kernel, tile: TILE_BYTES / problem.dtype().size() })
    }

    pub(super) fn run(&self, call: &Call, workspace: &Addresses) -> Result<(), Error> {
        let tiles = call.rows.n().div_ceil(self.tile);
        call.launch(
            &self.kernel,
            call.rows.count() * tiles,
            &[&call.rows, workspace, &(tiles as u32)],
        )
    }
}
