//! The harness behind the `topk` command: it checks, times and plots top-k plugins.
//!
//! [`main`] is the whole interface. A program that calls it with a registry of its own gets every
//! verb of `topk`, for its own plugins too.
//!
//! ARCHITECTURE.md, at the top of the repository, maps its parts.

mod buffers;
mod catalog;
mod cli;
mod hunt;
mod machine;
mod measure;
mod reproduce;
mod run;
mod select;
mod suite;
mod task;
mod terminal;
mod tune;
mod verify;
mod worker;

pub use cli::main;
