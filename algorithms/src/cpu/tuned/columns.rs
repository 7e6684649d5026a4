//! Reads again only the *columns* that hold a winner: the values in one lane of one block.

use std::array::from_fn;

use fearless_simd::prelude::*;

use super::blocks::Blocks;
use super::found::{BATCH, Found};
use super::mask::{Mask, Unmasked};
use super::{Query, network};
use crate::Element;
use crate::order::{Vector, Window};

/// The values of a column that are copied at a time. A block has at least this many vectors.
pub(super) const RUN: usize = 16;
/// The values that are copied before they are sifted.
pub(super) const COPIED: usize = 512;

/// Up to this many values, sifting whole blocks costs less than setting columns up.
const SIFTED_WHOLE: usize = 4096;

#[inline(always)]
pub(super) fn are_worth_it(blocks: Blocks, columns: usize) -> bool {
    columns * blocks.len > SIFTED_WHOLE
}

/// Lists the values of `columns` that are in the window, in index order. Returns false if they are too
/// many. A column's number is its place among the maxima.
#[inline(never)]
pub(super) fn sift<T: Element, S: Simd, M: Mask>(
    query: Query<'_, T, S, M>,
    window: Window<T>,
    (blocks, columns): (Blocks, &[u32]),
    copy: &mut [T::Lane],
    found: &mut Found,
) -> bool {
    query.simd.vectorize(
        #[inline(always)]
        move || {
            let (Query { simd, lanes, mask, .. }, width) = (query, Vector::<T::Lane, S>::LEN);
            // Runs are numbered through all the columns.
            let shift = (blocks.len / width / RUN).ilog2();
            let (runs, copy) = (columns.len() << shift, copy[..COPIED].as_chunks_mut::<RUN>().0);
            let (mut starts, mut first) = ([0; COPIED / RUN], 0);
            found.clear();
            while first < runs {
                let count = copy.len().min(runs - first);
                for number in 0..count {
                    let run = first + number;
                    let (column, within) =
                        (columns[run >> shift] as usize, run & !(usize::MAX << shift));
                    let run = (column / width) << shift | within;
                    let start = blocks.start + run * RUN * width + column % width;
                    let values = &lanes[start..][..(RUN - 1) * width + 1];
                    (copy[number], starts[number]) =
                        (from_fn(|place| values[place * width]), start as u32);
                }
                let copied = Query {
                    lanes: copy[..count].as_flattened(),
                    ..query.with(Unmasked, count * RUN / 64)
                };
                let had = found.indices().len();
                if found.sift(copied, window, 0..count * RUN, BATCH) < count * RUN
                    || found.indices().len() > BATCH
                {
                    return false;
                }
                for place in &mut found.indices_mut()[had..] {
                    let (run, within) = (*place as usize / RUN, *place as usize % RUN);
                    *place = starts[run] + (within * width) as u32;
                }
                first += count;
            }
            if !M::ALLOWS_ALL {
                found.retain(|index| mask.word(index as usize) & 1 == 1);
            }
            // Two columns of one block interleave.
            let padded = network::padded::<i32, S>(found.indices().len());
            network::sort(simd, found.padded(padded));
            true
        },
    )
}
