//! Sets up a problem of drawn inputs, for a caller that takes its own turns on it.

use anyhow::{Context, Error, Result};
use topk_results::Axes;

use super::ring;
use super::workload::Workload;
use crate::buffers::{Buffers, Layout};
use crate::machine::MemoryLimit;
use crate::suite::Suite;
use crate::task::{self, Instance, TaskProblem};

/// Its inputs are zeros, in a ring as long as a run's. `most_outputs` is given the places of one
/// answer. The error says why the problem cannot be had.
pub(crate) fn instance(
    axes: &Axes,
    limit: MemoryLimit,
    most_outputs: &dyn Fn(usize) -> usize,
) -> Result<Instance> {
    let ring_rows = Suite::new("", Vec::new()).ring_rows;
    let (task, asked) = (task::named(&axes.task)?, ring::layout(axes, ring_rows)?);
    limit.admit(asked.input_bytes() as u64 + 32 * asked.rows as u64).map_err(Error::msg)?;
    let ragged = Workload::of(axes, 0, &[])?.ragged(axes, &asked, 0);
    let mut problem = TaskProblem { task, params: axes.task_params.clone(), layout: asked, ragged };
    let checker = problem.checker()?;
    let layout = ring::layout(&Axes { k: checker.places(), ..axes.clone() }, ring_rows)?;
    let outputs = layout.outputs.min(most_outputs(layout.rows * layout.k));
    limit.admit(ring::memory(&Layout { outputs, ..layout })).map_err(Error::msg)?;
    problem.layout.outputs = outputs;
    Instance::new(problem, checker).context("the system refused memory for the input")
}

/// Fills the inputs from the problem's distribution.
pub(crate) fn draw(axes: &Axes, seed: u64, buffers: &mut Buffers) -> Result<()> {
    Workload::of(axes, seed, &[]).map(|workload| workload.fill(buffers))
}
