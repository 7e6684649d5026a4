//! The back end of an NVIDIA GPU, real or emulated.

mod backend;
mod copies;
mod gpu;
mod kernel_times;
mod native;
mod python;

pub(super) use backend::Cuda;
pub(crate) use gpu::OpenGpu;
