//! Top-k on an NVIDIA GPU of compute capability 8.0 or later.
//!
//! Nothing of CUDA is needed to build. The driver (CUDA 12.0 or later) and NVRTC are loaded when
//! first used. Compiled kernels are kept in the user's cache folder.
//!
//! A CUDA plugin prepares its job in the calling thread's current CUDA context, or in device 0's
//! primary context if there is none. The job then queues its work on the input's stream. An engine
//! passes its own memory and stream to [`Input::on_device`](crate::Input::on_device) and
//! [`Output::on_device`](crate::Output::on_device). Other programs can use [`Gpu`] and [`Buffer`]:
//!
//! ```no_run
//! use topk_lab::{DType, Error, Plugin, Problem, cuda::Gpu};
//!
//! fn best_two(plugin: &dyn Plugin, row: &[f32]) -> Result<Vec<u32>, Error> {
//!     let gpu = Gpu::open(0)?;
//!     let problem = Problem::new(DType::F32, row.len(), 2);
//!     let mut job = plugin.prepare(&problem)?;
//!     let mut input = gpu.buffer(row.len())?;
//!     input.upload(0, row)?;
//!     let (mut indices, mut values) = (gpu.buffer(problem.k())?, gpu.buffer::<f32>(problem.k())?);
//!     job.run(input.input(..)?, values.output(&mut indices, ..)?)?;
//!     indices.download(..)
//! }
//! ```

pub(crate) mod adapter;
mod arguments;
pub(crate) mod auto;
mod buffer;
mod context;
mod cubins;
mod decoding;
mod driver;
mod edited;
#[cfg(feature = "emulator")]
mod emulator;
mod external;
mod finish;
mod gpu;
mod kernel;
#[cfg(feature = "lab")]
pub(crate) mod lab;
mod memory;
mod nodes;
mod nvrtc;
mod properties;
mod reader;
mod source;
#[cfg(test)]
mod tests;
mod timed_graph;
mod tuned;

pub use auto::Selector;
pub use buffer::{Buffer, Counts, Pinned};
pub use decoding::Decoder;
#[cfg(feature = "constraints-core")]
pub use decoding::DeviceConstraint;
pub use edited::edited_kernels_hash;
#[cfg(feature = "emulator")]
pub use emulator::{Counters, Emulator};
pub use external::{ExternalStream, GraphWatch};
pub use gpu::{Gpu, Graph};
pub use nvrtc::nvrtc_version;
pub use properties::Properties;
pub use reader::Reader;
pub use timed_graph::{KernelTimes, Marks, TimedGraph};
pub use tuned::kernels_hash;
