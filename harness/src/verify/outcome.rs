//! How a plugin has done on the cases so far.

use super::variants::Variants;
use crate::catalog::Entry;

pub(crate) struct Outcome {
    pub entry: Entry,
    pub(super) variants: Variants,
    pub passed: usize,
    pub unsupported: usize,
    /// Why a case was left out for lack of memory.
    pub skipped: Option<String>,
    /// Whether it is wrong only when subnormals are flushed to zero. Built-in plugins have to be
    /// right in that mode, but no other promises to be.
    pub needs_subnormals: bool,
    /// The first failure, described in full. No case is tried after it.
    pub failure: Option<String>,
}

impl Outcome {
    pub(super) fn new(entry: Entry) -> Self {
        Self {
            variants: Variants::of(&entry.info),
            entry,
            passed: 0,
            unsupported: 0,
            skipped: None,
            needs_subnormals: false,
            failure: None,
        }
    }

    pub(crate) fn has_passed(&self) -> bool {
        self.failure.is_none() && self.passed > 0
    }
}
