//! The shapes of an expert router: one warp a row, in registers.

use crate::cuda::adapter::Call;
use crate::cuda::context::Context;
use crate::cuda::kernel::Kernel;
use crate::cuda::source::{Source, source};
use crate::{Error, Problem};

pub(super) const SOURCE: Source = source!("router.cu", "vectors.cuh");
const WARPS: usize = SOURCE.constant("WARPS");
pub(super) const MAX_N: usize = SOURCE.constant("MAX_N");
pub(super) const MAX_K: usize = SOURCE.constant("MAX_K");

pub(super) struct Router(Kernel);

impl Router {
    pub(super) fn new(context: &Context, problem: &Problem) -> Result<Self, Error> {
        context.kernel(&SOURCE.fixed_for(problem).with_size(problem.k()), "auto_router").map(Self)
    }

    pub(super) fn run(&self, call: &Call) -> Result<(), Error> {
        call.launch(&self.0, call.rows.count().div_ceil(WARPS), &[&call.rows, &call.answer])
    }
}
