//! Finds the fastest values of the tunable plugins' parameters on one device, and stores them.

mod budget;
mod file;
mod rerun;
mod search;
mod session;
mod shapes;
#[cfg(all(test, feature = "emulator"))]
mod tests;
mod trial;

pub(crate) use budget::Budget;
pub(crate) use file::TuningFile;
pub(crate) use session::{Finding, Findings, Session, words};
pub(crate) use shapes::{Keys, groups};
