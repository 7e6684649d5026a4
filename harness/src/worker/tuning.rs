//! Hands the parent's tuned choices to a worker, so that a change to the file cannot reach a run.

use serde::{Deserialize, Serialize};
use topk_lab::tuning::{self, Target};
use topk_results::GpuRecord;

/// The first message to a worker. It gets no reply.
#[derive(Serialize, Deserialize)]
pub(super) struct Handover {
    /// The text of the tuning file, or `None` for the built-in rules alone.
    stored: Option<String>,
    cpu: (String, u64),
}

impl Handover {
    pub(super) fn new(ignores_tuning: bool) -> Self {
        let Target { device, kernels } = tuning::cpu_target();
        let stored = if ignores_tuning { None } else { tuning::stored() };
        Self { stored: stored.map(ToString::to_string), cpu: (device, kernels) }
    }

    pub(super) fn adopt(self) -> Result<(), String> {
        let Self { stored, cpu: (device, kernels) } = self;
        tuning::adopt(stored.map(|text| text.parse()).transpose()?, Target { device, kernels });
        Ok(())
    }
}

/// What a GPU's choices are stored under.
pub(crate) fn gpu_target(gpu: &GpuRecord) -> Target {
    Target { device: gpu.name.clone(), kernels: topk_lab::cuda::kernels_hash() }
}
