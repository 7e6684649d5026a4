//! Groups problems by where they ran, and by how their calls were made there.

use std::fmt;

use topk_results::text::printable;
use topk_results::{Axes, Device};

/// Times are ranked together only within one group, since each has a floor of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RankingGroup {
    device: String,
    pub transfer: bool,
    pub graph: bool,
}

impl RankingGroup {
    pub fn of(axes: &Axes) -> Self {
        Self { device: axes.device.clone(), transfer: axes.transfer, graph: axes.graph }
    }

    pub fn holds(&self, axes: &Axes) -> bool {
        self.device == axes.device && (self.transfer, self.graph) == (axes.transfer, axes.graph)
    }

    pub fn is_cpu(&self) -> bool {
        self.device == Device::Cpu.name()
    }

    /// What its times cover, and what its floor is.
    pub fn meaning(&self) -> &'static str {
        match (self.is_cpu(), self.transfer) {
            (true, _) => "The input is in the host's memory. The floor is one pass over it.",
            (false, false) if self.graph => {
                "The calls are replayed from a CUDA graph, and the data stays in the GPU's memory. \
                 The floor is a kernel that reads the input once, in a graph too."
            }
            (false, false) => {
                "The input and the answer stay in the GPU's memory. The floor is a kernel that \
                 reads the input once."
            }
            (false, true) => {
                "A call copies the input to the GPU and the answer back. The floor also copies \
                 the input, and reads it once."
            }
        }
    }
}

impl fmt::Display for RankingGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let copies = match (self.transfer, self.graph) {
            (false, false) => "resident",
            (false, true) => "in a graph",
            (true, false) => "with transfer",
            (true, true) => "with transfer in a graph",
        };
        match self.device.parse() {
            Ok(Device::Cpu) => f.write_str("CPU"),
            Ok(Device::Cuda) => write!(f, "GPU, {copies}"),
            _ => write!(f, "{}, {copies}", printable(&self.device)),
        }
    }
}

/// The emulator's speed says nothing of a GPU's, so no time of such a problem is ever shown.
pub fn is_emulated(axes: &Axes) -> bool {
    axes.device == Device::Emulated.name()
}
