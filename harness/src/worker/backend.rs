//! What a kind of device has to provide. A new kind implements these two traits, and gets an arm in
//! `child::open`.

use topk_lab::Error;

use super::loader::Loaded;
use super::protocol::{Assignment, Reply};
use crate::buffers::{Mapped, Turn};

/// A device, as a worker holds it for life.
pub(super) trait Backend {
    /// Sets up a plugin for one problem. `None` asks for the floor.
    fn prepare(
        &self,
        plugin: Option<&mut Loaded>,
        assignment: &Assignment,
    ) -> Result<Box<dyn Prepared>, Error>;

    /// The reply that says what the device is.
    fn describe(&self) -> Result<Reply, Error>;
}

/// A plugin that is ready for one problem, on its device.
pub(super) trait Prepared {
    /// Takes a turn on a revision of the inputs.
    fn take_turn(
        &mut self,
        buffers: &mut Mapped,
        turn: Turn,
        revision: u64,
    ) -> Result<Reply, Error>;

    /// Replaces its job by one with other parameters, if that is quicker than preparing anew.
    /// Returns whether it did.
    fn switch(&mut self, _: &mut Loaded, _: &Assignment) -> Result<bool, Error> {
        Ok(false)
    }

    /// The reply that gives the time of each kernel of a call, on a device that has kernels.
    fn time_kernels(&mut self, _: Turn) -> Result<Reply, Error> {
        Ok(Reply::Kernels(None))
    }

    /// The scratch of the job that `turn` uses, in bytes. The other jobs are freed.
    fn weigh(&mut self, buffers: &mut Mapped, turn: Turn) -> Result<Option<u64>, Error>;
}
