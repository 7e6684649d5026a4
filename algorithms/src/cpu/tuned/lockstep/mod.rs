//! Short rows of one length, taken in *lockstep*: as many at a time as a vector has lanes, one in each.
//!
//! A row's own selection is shuffles and unpredictable branches. With a row in each lane, it is only
//! minima and maxima of whole vectors. Very short rows go into the lanes whole. Of longer ones, only
//! the candidates do: those that reach the k-th best of a few times k witnesses.
//!
//! Witnesses are rough, since a limit that k values reach is right wherever it came from. A row with
//! too few candidates or too many, or whose codes are too coarse, is left to the other paths.

mod codes;
mod network;
mod plan;
mod slots;

use fearless_simd::prelude::*;

use self::codes::NO_INDEX;
use self::plan::MOST_K;
pub(super) use self::plan::{Plan, least_rows};
use self::slots::{LIST, Lists, ROWS, Slot, get, set, transpose};
use super::found::push;
use super::prefetch;
use crate::Element;
use crate::cpu::batch::Rows;
use crate::order::{Direction, Lane, Vector, WORD, Window, for_each_kind, widen};

/// The memory of a group of rows.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Memory {
    /// Each row's witnesses, the indices of its candidates, or its values.
    lists: Lists,
    indices: [Slot; LIST],
    codes: [Slot; LIST],
    best: [Slot; 2 * MOST_K],
}

/// A group of rows on its way through the stages.
struct Group<'a, T: Element, S> {
    simd: S,
    plan: Plan,
    direction: Direction,
    rows: usize,
    lanes: &'a [T::Lane],
}

/// Answers up to a vector's worth of rows, and returns a bit for each that it could not.
#[inline(always)]
pub(super) fn select<T: Element, S: Simd>(
    simd: S,
    (plan, direction): (Plan, Direction),
    memory: &mut Memory,
    rows: &mut Rows<'_, T>,
) -> u32 {
    let count = rows.count_left();
    let (input, indices, values) = rows.buffers();
    let lanes = bytemuck::cast_slice(input);
    let mut group = Group::<T, S> { simd, plan, direction, rows: count, lanes };
    let (len, mut left) = match plan.folds {
        0 => (group.take_whole(memory), 0),
        _ => group.take_best(memory),
    };
    left |= group.rank(memory, len);
    group.write(&mut memory.best[..plan.k], indices, bytemuck::cast_slice_mut(values));
    left & !(u32::MAX << count)
}

impl<'a, T: Element, S: Simd> Group<'a, T, S> {
    const WIDTH: usize = S::u32s::LEN;

    #[inline(always)]
    fn row(&self, row: usize) -> &'a [T::Lane] {
        &self.lanes[row.min(self.rows - 1) * self.plan.stride..][..self.plan.n]
    }

    /// Makes a candidate of every value, and returns their number.
    #[inline(always)]
    fn take_whole(&mut self, memory: &mut Memory) -> usize {
        let (Plan { n, stride, .. }, simd, width) = (self.plan, self.simd, Self::WIDTH);
        let whole = n.min(LIST).next_multiple_of(width);
        for (row, list) in memory.lists.iter_mut().take(self.rows).enumerate() {
            let rest = &self.lanes[row * stride..];
            // The last vector may run into the next row, if there is one.
            let Some(lanes) = rest.get(..whole) else {
                list.iter_mut().zip(rest).for_each(|(place, &bits)| *place = bits.into() as u32);
                continue;
            };
            for at in (0..whole / width).map(|vector| vector * width) {
                let bits = widen::<_, i32, S>(simd, &lanes[at..at + width]);
                bits.bitcast::<S::u32s>().store_slice(&mut list[at..at + width]);
            }
        }
        transpose(simd, &memory.lists, n, &mut memory.codes);
        for (index, slot) in (0..).zip(&mut memory.indices[..n]) {
            set::<S>(slot, S::u32s::splat(simd, index));
        }
        n
    }

    /// Makes candidates of the values that reach each row's limit. Returns the most that a row has,
    /// and a bit for each row that has too few or too many.
    #[inline(always)]
    fn take_best(&mut self, memory: &mut Memory) -> (usize, u32) {
        let (Plan { k, room, stride, folds, .. }, simd) = (self.plan, self.simd);
        let (witnesses, zero) = (folds * Vector::<T::Lane, S>::LEN, S::u32s::splat(simd, 0));
        self.fold(&mut memory.lists);
        transpose(simd, &memory.lists, witnesses, &mut memory.codes);
        self.keep_least(memory, witnesses);
        let counts = get(simd, &self.sift(&memory.best[k - 1], &mut memory.lists));
        let unfit = (counts - k as u32).simd_gt((room - k) as u32);
        let counts = unfit.select(zero, counts).bitcast::<S::i32s>();
        let len = k.max(counts.reduce_max() as usize);
        transpose(simd, &memory.lists, len, &mut memory.indices);

        // An empty place fetches its row's first candidate, which leaves the range of keys as it is.
        let starts = S::u32s::from_fn(simd, |row| row as u32) * stride as u32;
        let first = unfit.select(zero, get(simd, &memory.indices[0]) + starts);
        let (codes, mut remaining) = (&mut memory.codes[..len], counts);
        for (index, offset) in memory.indices.iter_mut().zip(&mut *codes) {
            let (found, is_taken) = (get(simd, index), remaining.simd_gt(0));
            set::<S>(index, is_taken.select(found, S::u32s::splat(simd, NO_INDEX)));
            set::<S>(offset, is_taken.select(found + starts, first));
            remaining -= 1;
        }
        for offsets in codes {
            for offset in &mut offsets[..Self::WIDTH] {
                *offset = self.lanes[*offset as usize].into() as u32;
            }
        }
        (len, unfit.to_bitmask() as u32)
    }

    /// Lists each row's witnesses. With w of them, each is the best of every w-th value, so that
    /// neighbours fall to different ones.
    #[inline(never)]
    fn fold(&mut self, lists: &mut Lists) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let (Plan { folds, .. }, simd, width) = (self.plan, self.simd, Self::WIDTH);
                let (lanes, direction) = (Vector::<T::Lane, S>::LEN, self.direction);
                let step = folds.max(4) * lanes;
                for (row, list) in lists.iter_mut().take(self.rows).enumerate() {
                    let (row, mut start) = (self.row(row), 0);
                    while start < step.min(LIST) {
                        let mut best = direction.rough_best::<T, S>(simd, &row[start..], step);
                        if folds < 4 {
                            (best[0], best[1]) = (best[0].min(best[2]), best[1].min(best[3]));
                        }
                        if folds < 2 {
                            best[0] = best[0].min(best[1]);
                        }
                        for fold in 0..4 {
                            for at in (0..lanes / width).map(|part| part * width) {
                                let keys = widen::<_, i32, S>(simd, &best[fold].as_slice()[at..])
                                    ^ i32::MIN;
                                let places = &mut list[start + fold * lanes + at..][..width];
                                keys.bitcast::<S::u32s>().store_slice(places);
                            }
                            if fold + 1 == folds {
                                break;
                            }
                        }
                        start += 4 * lanes;
                    }
                }
            },
        );
    }

    /// Lists the indices that reach each row's limit, and returns their numbers.
    #[inline(never)]
    fn sift(&mut self, limits: &Slot, lists: &mut Lists) -> Slot {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let mut counts = [0; ROWS];
                for row in 0..self.rows.min(ROWS) {
                    let limit = T::Lane::wrap((limits[row] as i32 ^ i32::MIN).into());
                    let window = self.direction.rough_window::<T>(limit);
                    let (lanes, list) = (self.row(row), &mut lists[row]);
                    counts[row] = for_each_kind!(window: T => self.sift_row(window, lanes, list));
                }
                counts
            },
        )
    }

    /// It stops when the list is full.
    #[inline(always)]
    fn sift_row(&self, window: Window<T>, lanes: &[T::Lane], list: &mut [u32; LIST]) -> u32 {
        let (Plan { density, stride, .. }, simd) = (self.plan, self.simd);
        let ((words, rest), mut len) = (lanes.as_chunks::<WORD>(), 0);
        let (mut start, mut base) = (0, S::u32s::splat(simd, 0));
        for word in words {
            let Some(places) = places(list, len) else { break };
            // The next group's rows arrive while this one's are worked on.
            prefetch::word(word.as_ptr().wrapping_add(Self::WIDTH * stride));
            len += push(places, window.contains(simd, word), (start, base), density);
            (start, base) = (start + WORD as u32, base + WORD as u32);
        }
        if !rest.is_empty()
            && let Some(word) = lanes.last_chunk()
            && let Some(places) = places(list, len)
        {
            let word = window.contains(simd, word) >> (WORD - rest.len());
            len += push(places, word, (start, base), density);
        }
        len as u32
    }

    /// Sorts the best k of the `len` candidates, whose bits are in `codes`. Returns a bit for each row
    /// whose order is in doubt.
    #[inline(always)]
    fn rank(&mut self, memory: &mut Memory, len: usize) -> u32 {
        let (simd, mask) = (self.simd, self.index_mask());
        let (mut low, mut high) = (S::u32s::splat(simd, u32::MAX), S::u32s::splat(simd, 0));
        for slot in &mut memory.codes[..len] {
            let keys = self.direction.lane_keys::<T, i32, S>(get(simd, slot).bitcast()) ^ i32::MIN;
            let keys = keys.bitcast::<S::u32s>();
            set::<S>(slot, keys);
            (low, high) = (low.min(keys), high.max(keys));
        }
        let lossy =
            codes::encode::<S>(&mut memory.codes[..len], &memory.indices, (low, high), mask);
        self.keep_least(memory, len);
        match lossy & !(u32::MAX << self.rows) {
            0 => 0,
            _ => {
                lossy & codes::shared(simd, &memory.codes[..len], &memory.best[..self.plan.k], mask)
            }
        }
    }

    /// Sorts the least k of the first `len` codes into `best`.
    #[inline(always)]
    fn keep_least(&mut self, memory: &mut Memory, len: usize) {
        let list = &mut memory.codes[..network::padded(len, self.plan.k)];
        for slot in &mut list[len..] {
            set::<S>(slot, S::u32s::splat(self.simd, u32::MAX));
        }
        network::least(self.simd, list, self.plan.k, &mut memory.best);
    }

    #[inline(always)]
    fn index_mask(&self) -> u32 {
        self.plan.n.next_power_of_two() as u32 - 1
    }

    /// A row that is left to another path may get any answer.
    #[inline(always)]
    fn write(&mut self, best: &mut [Slot], indices: &mut [u32], values: &mut [T::Lane]) {
        let last = S::u32s::splat(self.simd, self.plan.n as u32 - 1);
        for slot in &mut *best {
            set::<S>(slot, (get(self.simd, slot) & self.index_mask()).min(last));
        }
        write(best, (self.lanes, self.plan.stride), (indices, values));
    }
}

#[inline(always)]
fn places(list: &mut [u32; LIST], len: usize) -> Option<&mut [u32; WORD]> {
    if len <= LIST - WORD { list[len..].first_chunk_mut() } else { None }
}

#[inline(never)]
fn write<L: Lane>(
    best: &[Slot],
    (mut lanes, stride): (&[L], usize),
    (mut indices, mut values): (&mut [u32], &mut [L]),
) {
    let (fours, rest) = best.as_chunks::<4>();
    for row in 0..ROWS {
        let Some(indices) = indices.split_off_mut(..best.len()) else { return };
        let Some(values) = values.split_off_mut(..best.len()) else { return };
        let ((index_fours, indices), (value_fours, values)) =
            (indices.as_chunks_mut(), values.as_chunks_mut());
        for ((slots, indices), values) in fours.iter().zip(index_fours).zip(value_fours) {
            let four = [slots[0][row], slots[1][row], slots[2][row], slots[3][row]];
            (*indices, *values) = (four, four.map(|index| lanes[index as usize]));
        }
        for ((slot, index), value) in rest.iter().zip(indices).zip(values) {
            (*index, *value) = (slot[row], lanes[slot[row] as usize]);
        }
        lanes = lanes.get(stride..).unwrap_or_default();
    }
}
