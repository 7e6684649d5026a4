//! Which stored choices hold for a GPU and its kernels.

use std::sync::OnceLock;

use xxhash_rust::xxh3::Xxh3;

use super::context::Context;
use super::source::Source;
use super::{auto, decoding};
use crate::tuning::{self, Target};
use crate::{Error, Info, Problem};

/// A hash of the source of `cuda-auto` and of the sampler, with any edits from `TOPK_KERNELS`. Choices
/// that were tuned for another hash are stale.
pub fn kernels_hash() -> u64 {
    static HASH: OnceLock<u64> = OnceLock::new();
    *HASH.get_or_init(|| {
        let mut hash = Xxh3::new();
        // A source whose edits are refused never runs, and so has no choices.
        for unit in auto::SOURCES.iter().chain(&decoding::SOURCES).flat_map(Source::unit) {
            hash.update(unit.text.as_bytes());
            unit.headers.iter().for_each(|(_, text)| hash.update(text.as_bytes()));
        }
        hash.digest()
    })
}

impl Context {
    /// Calls `plan` on the problem, with this GPU's stored choices for the parameters that are `auto`.
    pub(super) fn tuned<T>(
        &self,
        info: &Info,
        problem: &Problem,
        plan: impl FnMut(&Problem) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let target = Target { device: self.properties.name.clone(), kernels: kernels_hash() };
        tuning::prepare(info, &target, problem, plan)
    }
}
