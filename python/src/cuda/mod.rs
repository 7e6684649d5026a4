//! `topk` and the `Sampler` on CUDA tensors.
//!
//! The usual call is handled here from end to end, since each step in Python would cost about as
//! much as all of it. `_tensors.py` and `_gpu_sampling.py` put any other call in the usual form.

mod draws;
mod plans;
mod sample;
mod select;
mod streams;
mod torch;

pub(crate) use draws::Draws;
pub(crate) use sample::sample;
pub(crate) use select::{Extras, register, topk_if_plain};
pub(crate) use torch::Torch;
