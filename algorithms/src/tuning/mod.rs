//! The choices that `topk tune` has stored, and how a plugin follows them.
//!
//! A tunable plugin declares parameters whose default is [`AUTO`]. That value stands for the stored
//! choice for the device and the problem's [`Class`], or for the plugin's built-in rule if there is
//! none. A choice changes only the time of a call, never its answer.

mod class;
mod file;
mod in_force;
#[cfg(feature = "cuda")]
mod prepare;

pub use class::Class;
pub use file::{Choices, Params, Target, Tuning};
pub use in_force::{Location, VARIABLE, adopt, in_force, location, stored};
#[cfg(feature = "cuda")]
pub(crate) use prepare::prepare;

pub use crate::cpu::tuned::{LEAST_TUNED_VALUES, cpu_target};
pub(crate) use in_force::{adopted_cpu, warn};

/// The value of a parameter that leaves it to the stored choice, or else to the built-in rule.
pub const AUTO: &str = "auto";
