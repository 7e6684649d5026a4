//! Plugins run in child processes, so that a crash or a hang is a result and not the end of a run.
//!
//! The parent owns the buffers, which a worker maps, and drives the worker through a [`Pool`]. The
//! worker loads its plugin, hands it to the back end of its device, and times itself.

mod backend;
mod child;
mod counting;
mod cpu;
mod cuda;
mod descendants;
mod description;
mod loader;
mod meter;
mod plugin_file;
mod pool;
mod probe;
mod process;
mod protocol;
mod tuning;

pub(crate) use child::serve;
pub(crate) use counting::count;
pub(crate) use cpu::{CAN_EVICT, floor_variants};
pub(crate) use cuda::OpenGpu;
pub(crate) use description::Placeholder;
pub(crate) use meter::check_hardware;
pub(crate) use plugin_file::{Embedded, Format, PluginFile};
pub(crate) use pool::{Cost, Pool};
pub(crate) use probe::{Probe, inspect};
pub(crate) use process::{Failure, Launcher, VERB};
pub(crate) use tuning::gpu_target;
