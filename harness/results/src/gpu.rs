//! What results say of a GPU.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A GPU, as its driver describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GpuRecord {
    pub name: String,
    pub emulated: bool,
    pub compute_capability: String,
    /// The newest CUDA version that the driver supports.
    pub driver: String,
    pub nvrtc: Option<String>,
    /// A hash of the files in `TOPK_KERNELS`, if those ran in place of the commit's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_kernels: Option<String>,
    pub multiprocessors: usize,
    pub memory_bytes: u64,
    pub l2_bytes: u64,
    /// The rated clocks. The emulator has none.
    pub clock_mhz: Option<usize>,
    pub memory_clock_mhz: Option<usize>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}
