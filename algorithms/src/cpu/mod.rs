//! The CPU algorithms, one to a file, and the code that turns them into plugins.

pub(crate) mod batch;
#[cfg(feature = "lab")]
pub(crate) mod lab;
pub(crate) mod threads;
pub(crate) mod tuned;
