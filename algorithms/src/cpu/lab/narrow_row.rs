//! A row of 8- or 16-bit values whose order is known only at run time.
//!
//! The six narrow types share two copies of each textbook algorithm, one for each width, which keeps
//! the build short. Their keys cost what those of `f16` do.

use super::row::{Row, Values, keys_in_blocks};
use crate::order::{Direction, Entry, NarrowOrder};
use crate::simd::vectorized;
use crate::{Element, bf16, f8e4m3, f8e5m2, f16};

/// A scan tests this many keys before it branches: one vector of them under AVX2.
const SCAN_WIDTH: usize = 16;

/// The kind of row that an element type's values make.
pub(super) trait AsRow: Element {
    fn as_row(values: &[Self], direction: Direction) -> impl Row<Entry = Self::Entry>;
}

macro_rules! as_row {
    ($($type:ty),*) => {
        $(impl AsRow for $type {
            #[inline(always)]
            fn as_row(values: &[Self], direction: Direction) -> impl Row<Entry = Self::Entry> {
                Values { values, direction }
            }
        })*
    };
    ($($type:ty),* => $bits:ty) => {
        $(impl AsRow for $type {
            #[inline(always)]
            fn as_row(values: &[Self], direction: Direction) -> impl Row<Entry = Self::Entry> {
                let bits: &[$bits] = bytemuck::cast_slice(values);
                NarrowRow { bits, order: NarrowOrder::new::<Self>(direction) }
            }
        })*
    };
}

as_row!(f32, f64, f16, bf16, i32, u32, i64, u64);
as_row!(i16, u16 => u16);
as_row!(i8, u8, f8e4m3, f8e5m2 => u8);

#[derive(Clone, Copy)]
struct NarrowRow<'a, Bits> {
    bits: &'a [Bits],
    order: NarrowOrder,
}

impl<Bits: Copy + Into<u16>> NarrowRow<'_, Bits> {
    #[inline(always)]
    fn key(self, bits: Bits) -> u16 {
        self.order.key(bits.into())
    }

    #[inline(always)]
    fn scan_from(self, mut next: usize, mut threshold: u64, mut accept: impl FnMut(u64) -> u64) {
        while next < self.len() {
            let (limit, (groups, _)) =
                (threshold.key() as u16, self.bits[next..].as_chunks::<SCAN_WIDTH>());
            let all_lose = |group: &&[Bits; SCAN_WIDTH]| {
                !group.iter().fold(false, |any, &bits| any | (self.key(bits) < limit))
            };
            next += SCAN_WIDTH * groups.iter().take_while(all_lose).count();
            let end = self.len().min(next + SCAN_WIDTH);
            for entry in (next..end).map(|index| self.entry(index)) {
                if entry < threshold {
                    threshold = accept(entry);
                }
            }
            next = end;
        }
    }
}

impl<Bits: Copy + Into<u16>> Row for NarrowRow<'_, Bits> {
    type Entry = u64;
    const MAX_KEY: u64 = (1 << (8 * size_of::<Bits>())) - 1;

    fn len(self) -> usize {
        self.bits.len()
    }

    #[inline(always)]
    fn entry(self, index: usize) -> u64 {
        u64::pack(self.key(self.bits[index]).into(), index as u32)
    }

    #[inline(always)]
    fn entries(self) -> impl ExactSizeIterator<Item = u64> {
        let entry = move |(index, &bits)| u64::pack(self.key(bits).into(), index as u32);
        self.bits.iter().enumerate().map(entry)
    }

    #[inline(always)]
    fn keys(self) -> impl Iterator<Item = u64> {
        keys_in_blocks(self.bits, move |bits| self.key(bits).into())
    }

    fn scan(self, start: usize, threshold: u64, accept: impl FnMut(u64) -> u64) {
        vectorized!(self.scan_from(start, threshold, accept));
    }
}
