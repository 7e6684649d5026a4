//! The shared memory of shortlist.cuh.

use crate::Problem;
use crate::cuda::arguments::entry_words;
use crate::cuda::source::source;

/// The entries that a shortlist holds for each thread of its block.
pub(super) const ITEMS: usize = source!("shortlist.cuh").constant("ITEMS");

pub(super) fn shared_bytes(problem: &Problem, threads: usize) -> usize {
    threads * (16 + (ITEMS + 1) * entry_words(problem) * size_of::<u64>())
}
