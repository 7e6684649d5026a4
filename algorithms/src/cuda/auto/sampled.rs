//! A k of up to some thousands in one launch, with the threshold from a sample. sampled.cu has the idea.
//!
//! The sample has one sector from each stretch of the row. So the number of samples among the best m
//! vectors varies about as a Poisson count of mean m / stretch. A wrong guess costs only time.

use super::plan::Blocks;
use super::shortlist::ITEMS;
use super::workspace::Workspace;
use crate::cuda::adapter::Call;
use crate::cuda::context::Context;
use crate::cuda::kernel::Kernel;
use crate::cuda::source::{Source, source};
use crate::{Error, Problem};

pub(super) const SOURCE: Source = source!(
    "sampled.cu",
    "narrow.cuh",
    "pool.cuh",
    "shortlist.cuh",
    "vectors.cuh",
    "workspace.cuh"
);
const DEVIATIONS: f64 = SOURCE.constant("DEVIATIONS") as f64;
const EXTRA_RANK: f64 = SOURCE.constant("EXTRA_RANK") as f64;
const RANK_SLACK: f64 = SOURCE.constant("RANK_SLACK") as f64;
const STRETCH_BITS: usize = SOURCE.constant("STRETCH_BITS");
const KEPT_BYTES: usize = SOURCE.constant("KEPT_BYTES");

/// The logarithm of the fewest draws a thread with which the vectors that pass are expected to fit,
/// if any number will do.
pub(super) fn draw_bits(problem: &Problem, threads: usize) -> Option<u32> {
    let (vectors, capacity) = (problem.n() * problem.dtype().size() / 16, ITEMS * threads);
    if vectors <= capacity {
        return (problem.k() <= capacity).then_some(0);
    }
    let with_margin = |mean: f64| mean + DEVIATIONS * mean.sqrt() + EXTRA_RANK;
    let fits = |&bits: &u32| {
        let (samples, stretch) =
            (2.0 * threads as f64, vectors as f64 / ((2 * threads) << bits) as f64);
        // A shorter ragged row makes fewer draws, and its stretch may then be as long as this.
        let stretch = if bits > 0 { stretch.max((2 << STRETCH_BITS) as f64) } else { stretch };
        let room = with_margin(problem.k() as f64 / stretch) * (1.0 + 1.0 / RANK_SLACK);
        // Good samples that fall to one thread count as one.
        let drawn = if bits > 0 { -samples * (1.0 - room / samples).ln() } else { room };
        with_margin(drawn) * stretch <= capacity as f64
    };
    (0..=(vectors / (2 * threads)).ilog2().saturating_sub(STRETCH_BITS as u32)).find(fits)
}

pub(super) struct Sampled {
    kernel: Kernel,
    parts: usize,
    draw_bits: u32,
    workspace: Workspace,
}

impl Sampled {
    pub(super) fn new(context: &Context, problem: &Problem, blocks: Blocks) -> Result<Self, Error> {
        let Blocks { threads, parts } = blocks;
        let kernel = context.kernel(&SOURCE.fixed_for(problem), "auto_sampled")?;
        // The vectors that pass are expected to fit one block, and each has up to eight values.
        let capacity = ITEMS * threads * parts.min(16 / problem.dtype().size());
        let shared_rows = if parts > 1 { problem.rows() } else { 0 };
        Ok(Self {
            kernel: kernel.with_threads(threads)?.with_shared_bytes(threads * KEPT_BYTES)?,
            parts,
            draw_bits: draw_bits(problem, threads).expect("the plan has checked"),
            workspace: Workspace::new(context, problem, shared_rows, capacity)?,
        })
    }

    pub(super) fn run(&self, call: &Call) -> Result<(), Error> {
        let workspace = &self.workspace.addresses();
        call.launch(
            &self.kernel,
            call.rows.count() * self.parts,
            &[&call.rows, &call.answer, workspace, &(self.parts as u32), &self.draw_bits],
        )
    }
}
