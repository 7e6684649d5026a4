//! The last step of a CUDA plugin: from entries to indices and values, sorted if need be.
//!
//! Blocks sort tiles in shared memory, and then each launch merges pairs of runs. A block finds its
//! part of a merge by a binary search (Merge Path), so every pass uses the whole GPU.

use super::adapter::Call;
use super::arguments::entry_words;
use super::context::Context;
use super::kernel::Kernel;
use super::memory::{Pointer, Scratch};
use super::source::{Source, source};
use crate::{Error, Problem};

const SOURCE: Source = source!("finish.cu");
const THREADS: usize = SOURCE.constant("THREADS");
const ITEMS: usize = SOURCE.constant("ITEMS");
const TILE: usize = SOURCE.constant("TILE");

/// Turns `length` entries a row into the answer, which is the k least of them. Entries may be
/// `WORST`, so long as k in each row are not.
///
/// Ragged rows must be sorted, with `length` equal to k and above [`TILE`]. Each has its own k entries
/// at the start of its `length`.
pub(crate) struct Finish {
    problem: Problem,
    length: usize,
    sort_tiles: Kernel,
    merge_runs: Kernel,
    copy: Kernel,
    spare: Scratch<u64>,
}

impl Finish {
    /// Here `k <= length <= u32::MAX`.
    pub(crate) fn new(context: &Context, problem: &Problem, length: usize) -> Result<Self, Error> {
        let merges = length > TILE && (problem.sorted() || length > problem.k());
        let source = &SOURCE.with_keys_of(problem);
        Ok(Self {
            problem: problem.clone(),
            length,
            sort_tiles: context.kernel(source, "finish_sort_tiles")?,
            merge_runs: context.kernel(source, "finish_merge_runs")?,
            copy: context.kernel(source, "finish_copy")?,
            spare: context.scratch(if merges {
                problem.rows() * length * entry_words(problem)
            } else {
                0
            })?,
        })
    }

    /// Row r's entries start at `entries + r * length`. They may be overwritten.
    pub(crate) fn run(&self, call: &Call, entries: Pointer<u64>) -> Result<(), Error> {
        if self.problem.sorted() || self.length > self.problem.k() {
            self.sort(call, entries)
        } else {
            self.copy(call, entries)
        }
    }

    /// For k entries a row that are already in the order asked for.
    pub(crate) fn copy(&self, call: &Call, entries: Pointer<u64>) -> Result<(), Error> {
        let blocks = self.problem.output_len().div_ceil(THREADS);
        call.launch(&self.copy, blocks, &[&call.rows, &call.answer, &entries])
    }

    fn sort(&self, call: &Call, entries: Pointer<u64>) -> Result<(), Error> {
        let (rows, answer, length) = (&call.rows, &call.answer, &(self.length as u32));
        let span = self.length.next_power_of_two().clamp(ITEMS, TILE);
        let tiles = self.length.div_ceil(TILE);
        let blocks = call.rows.count().div_ceil(TILE / span) * tiles;
        let to = if tiles == 1 { Pointer::NULL } else { entries };
        call.launch(
            &self.sort_tiles,
            blocks,
            &[rows, answer, &entries, &to, length, &span.ilog2()],
        )?;

        let (mut from, mut spare, mut run) = (entries, self.spare.pointer(), TILE);
        while run < self.length {
            let (to, tiles) = if 2 * run < self.length {
                (spare, tiles)
            } else {
                (Pointer::NULL, self.problem.k().div_ceil(TILE))
            };
            call.launch(
                &self.merge_runs,
                call.rows.count() * tiles,
                &[rows, answer, &from, &to, length, &(run as u32), &(tiles as u32)],
            )?;
            (from, spare, run) = (spare, from, 2 * run);
        }
        Ok(())
    }
}
