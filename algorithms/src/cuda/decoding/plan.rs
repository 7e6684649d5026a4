//! The parameters of the sampler's kernels.

use crate::tuning::AUTO;
use crate::{Param, Problem};

const SPANS: [usize; 4] = [4, 8, 16, 32];

pub(super) fn params() -> Vec<Param> {
    let choices = [AUTO.to_owned()].into_iter().chain(SPANS.map(|span| span.to_string()));
    vec![
        Param::new("span", "The groups of 32 logits that a warp scans", AUTO).with_choices(choices),
    ]
}

/// The `span` parameter. The rule is the longest that still gives each multiprocessor eight warps.
pub(super) fn span(logits: &Problem, groups: usize, multiprocessors: usize) -> usize {
    let given = logits.params().find(|&(name, _)| name == "span");
    let fills = |span: &usize| logits.rows() * groups.div_ceil(*span) >= 8 * multiprocessors;
    let usual = || SPANS.into_iter().rfind(fills).unwrap_or(SPANS[0]);
    given.and_then(|(_, value)| value.parse().ok()).unwrap_or_else(usual)
}
