//! For k = 1 there is no need to keep maxima: only the first block with the best key matters.

use fearless_simd::prelude::*;

use super::blocks::{best_keys, quad};
use super::found::Found;
use super::{Query, float_maxima};
use crate::Element;
use crate::order::{Lane, floats};

/// Each block's lanes are reduced to one key, and one block is read twice. With this many quads in a
/// block, a long row took 1.15x a bare read.
const BLOCK_QUADS: usize = 16;

/// The index of the best value of a row that holds a quad of vectors or more.
#[inline(always)]
pub(super) fn best_one<T: Element, S: Simd>(query: Query<'_, T, S>, found: &mut Found) -> u32 {
    let (lanes, quad) = (query.lanes, quad::<T, S>());
    let (n, mut start, mut best) = (lanes.len(), 0, (T::Lane::MAX, 0));
    let mut are_numbers = floats::are_trusted::<T>();
    loop {
        let end = start + ((n - start) / quad).min(BLOCK_QUADS) * quad;
        let block = &lanes[start..end];
        let quick = if are_numbers { float_maxima::best_keys(query, block) } else { None };
        are_numbers = quick.is_some();
        let key = match quick {
            Some(keys) => keys.reduce_min(),
            None => best_keys(query, block, start).reduce_min(),
        };
        best = if key < best.0 { (key, start) } else { best };
        if end == n || key == T::Lane::MIN {
            break;
        }
        // Blocks may overlap, so that those after the first are aligned and the last ends the row.
        let width = quad / 4;
        start = (end - (end - query.head()) % width).min(n - quad);
    }
    found.clear();
    if let Some(window) = query.direction.window(best.0) {
        found.sift(query, window, best.1..n, 1);
    }
    found.indices()[0]
}
