//! Says who won each problem and what the evidence says of why, and how cost grows along sweeps.
//!
//! An [`Explanation`] is plain data, which `topk explain` and the report both show.

mod amount;
mod bound;
mod cause;
mod caveats;
mod crossover;
mod explanation;
mod fit;
mod kernels;
mod outcome;
mod output;
mod selection;
mod sweep;
mod tables;
mod term;
#[cfg(test)]
mod tests;

pub(crate) use caveats::{DOUBT, caveats_of, unreliable};
pub(crate) use explanation::Explanation;
pub(crate) use outcome::Outcome;
pub(crate) use output::paragraphs;
pub use output::{json, text};
pub use selection::{Condition, Selection};
pub(crate) use tables::{CROSSOVER_KEY, FIT_KEY, MOST_IN_FULL, crossovers, fits, outcomes};
