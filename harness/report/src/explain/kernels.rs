//! Where the time of a call on a GPU goes, kernel by kernel.

use itertools::Itertools;
use serde::Serialize;
use topk_results::{Axes, KernelTime};

use super::caveats::cell_of;
use crate::stats::Study;
use crate::stats::notation::{printable, time};

#[derive(Debug, Serialize)]
pub struct Kernels {
    pub plugin: String,
    /// In launch order.
    pub times: Vec<KernelTime>,
    /// What timing no kernel takes.
    pub timer_ns: f64,
}

impl Kernels {
    /// `None` unless the plugin's kernels were timed on this problem.
    pub(super) fn of(study: &Study, axes: &Axes, plugin: usize) -> Option<Self> {
        let cell = cell_of(study, axes, plugin).filter(|cell| !cell.kernels.is_empty())?;
        let shown = |kernel: &KernelTime| KernelTime { name: printable(&kernel.name), ..*kernel };
        Some(Self {
            plugin: study.plugins[plugin].label.clone(),
            times: cell.kernels.iter().map(shown).collect(),
            timer_ns: cell.kernel_timer_ns?,
        })
    }

    /// A kernel that is launched several times is named once, with its total.
    fn sentence(&self) -> String {
        let names = self.times.iter().map(|kernel| &kernel.name).unique();
        let mut parts = names.map(|name| {
            let own = self.times.iter().filter(|kernel| kernel.name == *name).collect_vec();
            let total = time(own.iter().map(|kernel| kernel.ns).sum());
            match own.len() {
                1 => format!("{name} {total}"),
                launches => format!("{name} {total} in {launches} launches"),
            }
        });
        format!("Kernels of {}: {}.", self.plugin, parts.join(", "))
    }
}

/// The paragraph on some plugins' kernels, if there are any.
pub(super) fn text(all: &[Kernels]) -> Option<String> {
    let timer = all.iter().map(|kernels| kernels.timer_ns).reduce(f64::max)?;
    Some(format!(
        "{} Each launch was timed between two events, which take {} with nothing between them, so \
         the sum can exceed the time of a call.",
        all.iter().map(Kernels::sentence).join(" "),
        time(timer)
    ))
}
