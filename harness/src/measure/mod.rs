//! Checks and times the contenders of one problem, and turns what happens into cells.

mod bench;
mod caveat;
mod comparisons;
mod counters;
mod instance;
mod kept_indices;
mod pace;
mod pending;
mod ring;
mod rounds;
#[cfg(all(test, feature = "emulator"))]
mod tests;
mod turns;
mod underway;
mod workload;
mod yardstick;

pub(crate) use bench::Bench;
pub(crate) use counters::check_counters;
pub(crate) use instance::{draw, instance};
pub(crate) use pace::{Pace, clock_ns};
pub(crate) use ring::RING_ELEMENTS;
pub(crate) use underway::Underway;
