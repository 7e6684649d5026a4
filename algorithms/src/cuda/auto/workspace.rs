//! The memory through which the blocks of a row, and the stages, hand on their work.

use bytemuck::{Pod, Zeroable};

use crate::cuda::arguments::entry_words;
use crate::cuda::context::Context;
use crate::cuda::memory::{Pointer, Scratch};
use crate::cuda::source::source;
use crate::{Error, Problem};

pub(super) const STATE_BYTES: usize = source!("workspace.cuh").constant("STATE_BYTES");

/// Mirrors `Workspace` in workspace.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Addresses {
    states: Pointer<u8>,
    candidates: Pointer<u64>,
    capacity: u64,
}

pub(super) struct Workspace {
    states: Scratch<u8>,
    candidates: Scratch<u64>,
    capacity: usize,
}

impl Workspace {
    /// A state and `capacity` candidates for each of `rows` rows.
    pub(super) fn new(
        context: &Context,
        problem: &Problem,
        rows: usize,
        capacity: usize,
    ) -> Result<Self, Error> {
        let states = context.zeroed(rows * STATE_BYTES)?;
        Ok(Self {
            states,
            candidates: context.scratch(rows * capacity * entry_words(problem))?,
            capacity,
        })
    }

    pub(super) fn addresses(&self) -> Addresses {
        let (states, candidates) = (self.states.pointer(), self.candidates.pointer());
        Addresses { states, candidates, capacity: self.capacity as u64 }
    }
}
