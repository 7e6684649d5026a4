//! Which stored choices hold for a GPU and its kernels.

use std::sync::OnceLock;

use xxhash_rust::xxh3::Xxh3;

use super::context::Context;
use super::edited::Edited;
use super::source::PRELUDE;
use super::{auto, decoding};
use crate::tuning::{self, Target};
use crate::{Error, Info, Problem};

/// A hash of the source of `cuda-auto` and of the sampler, and of the files in `TOPK_KERNELS`. Choices
/// that were tuned for another hash are stale.
pub fn kernels_hash() -> u64 {
    static HASH: OnceLock<u64> = OnceLock::new();
    *HASH.get_or_init(|| {
        let sources = auto::SOURCES.iter().chain(&decoding::SOURCES);
        let files = sources.flat_map(|source| source.headers.iter().chain([&source.file]));
        let mut hash = Xxh3::with_seed(Edited::get().ok().and_then(Edited::hash).unwrap_or(0));
        files.chain(&PRELUDE).for_each(|(_, text)| hash.update(text.as_bytes()));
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
