//! A row of values, seen as the entries that algorithms work on.

use crate::Element;
use crate::order::{Direction, Entry, is_flushed, is_unbeatable, may_beat};
use crate::simd::vectorized;

/// A scan tests this many values before it branches, which lets the compiler vectorise the test.
const SCAN_WIDTH: usize = 8;

/// Keys are made this many at a time, so that the compiler can vectorise that step even where the
/// loop that uses them is scalar.
const KEY_BLOCK: usize = 32;

/// The only code of a textbook algorithm that knows the element type.
pub(crate) trait Row: Copy {
    type Entry: Entry;
    /// The greatest key of the element type: one less than a power of two.
    const MAX_KEY: u64;

    fn len(self) -> usize;

    fn entry(self, index: usize) -> Self::Entry;

    /// Every entry, in index order.
    fn entries(self) -> impl ExactSizeIterator<Item = Self::Entry>;

    /// Every key, in index order. It is fastest under `for_each` or `fold`.
    fn keys(self) -> impl Iterator<Item = u64> {
        self.entries().map(Entry::key)
    }

    /// How many keys are at most `limit`, which is at most `MAX_KEY`.
    fn count_up_to(self, limit: u64) -> usize {
        // Short keys and the sum are given 32 bits, or the compiler uses 64-bit vector lanes.
        let short = Self::MAX_KEY <= u32::MAX.into();
        let reaches = |key: u64| if short { key as u32 <= limit as u32 } else { key <= limit };
        vectorized!(self.entries().map(|entry| u32::from(reaches(entry.key()))).sum::<u32>())
            as usize
    }

    /// Replaces the contents of `entries` with those of the whole row.
    fn pack(self, entries: &mut Vec<Self::Entry>) {
        entries.clear();
        self.append_to(entries);
    }

    #[allow(clippy::map_identity)]
    fn append_to(self, entries: &mut Vec<Self::Entry>) {
        // A closure of its own gives each copy its own `extend`, which is then inlined.
        vectorized!(entries.extend(self.entries().map(|entry| entry)));
    }

    /// Walks the row from index `start`, and gives `accept` each entry that is less than the
    /// threshold. `accept` returns the new threshold. A threshold is always the entry of an earlier
    /// value of this row, so a value that ties with it loses.
    fn scan(
        self,
        start: usize,
        threshold: Self::Entry,
        accept: impl FnMut(Self::Entry) -> Self::Entry,
    );
}

/// The values of a row, with the direction that makes them entries.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a, T> {
    pub values: &'a [T],
    pub direction: Direction,
}

impl<T: Element> Row for Values<'_, T> {
    type Entry = T::Entry;
    const MAX_KEY: u64 = u64::MAX >> (u64::BITS - T::KEY_BITS);

    fn len(self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    fn entry(self, index: usize) -> T::Entry {
        self.direction.entry(self.values[index], index)
    }

    #[inline(always)]
    fn entries(self) -> impl ExactSizeIterator<Item = T::Entry> {
        self.values
            .iter()
            .enumerate()
            .map(move |(index, &value)| self.direction.entry(value, index))
    }

    #[inline(always)]
    fn keys(self) -> impl Iterator<Item = u64> {
        keys_in_blocks(self.values, move |value| self.direction.key(value))
    }

    fn scan(self, start: usize, threshold: T::Entry, accept: impl FnMut(T::Entry) -> T::Entry) {
        if self.direction.is_largest() {
            vectorized!(self.scan_toward::<true>(start, threshold, accept));
        } else {
            vectorized!(self.scan_toward::<false>(start, threshold, accept));
        }
    }
}

/// The key of each of `values`, made a block at a time.
#[inline(always)]
pub(super) fn keys_in_blocks<T: Copy>(
    values: &[T],
    key: impl Fn(T) -> u64 + Copy,
) -> impl Iterator<Item = u64> {
    let (blocks, tail) = values.as_chunks::<KEY_BLOCK>();
    let blocks = blocks.iter().flat_map(
        #[inline(always)]
        move |block| {
            let mut keys = [0; KEY_BLOCK];
            for place in 0..KEY_BLOCK {
                keys[place] = key(block[place]);
            }
            keys
        },
    );
    blocks.chain(tail.iter().copied().map(key))
}

impl<T: Element> Values<'_, T> {
    /// Most values lose to the threshold in one native comparison, and are never packed.
    #[inline(always)]
    fn scan_toward<const LARGEST: bool>(
        self,
        start: usize,
        mut threshold: T::Entry,
        mut accept: impl FnMut(T::Entry) -> T::Entry,
    ) {
        let native = |entry: T::Entry| self.values[entry.index() as usize].native();
        let mut next = start;
        while next < self.len() {
            let mut cached = native(threshold);
            if is_unbeatable::<T, LARGEST>(cached) {
                return;
            }
            let (groups, _) = self.values[next..].as_chunks::<SCAN_WIDTH>();
            let all_lose = |group: &&[T; SCAN_WIDTH]| {
                !group.iter().fold(false, |any, &value| any | may_beat::<T, LARGEST>(value, cached))
            };
            let mut flushed = is_flushed::<T>(cached);
            let losing_groups = match flushed {
                false => groups.iter().take_while(all_lose).count(),
                true => {
                    losing_by_keys::<T, LARGEST>(groups, self.values[threshold.index() as usize])
                }
            };
            next += SCAN_WIDTH * losing_groups;
            let end = self.len().min(next + SCAN_WIDTH);
            for index in next..end {
                if (flushed || may_beat::<T, LARGEST>(self.values[index], cached))
                    && self.entry(index) < threshold
                {
                    threshold = accept(self.entry(index));
                    cached = native(threshold);
                    flushed = is_flushed::<T>(cached);
                }
            }
            next = end;
        }
    }
}

/// How many of the first `groups` hold nothing better than `threshold`, in any mode of the processor.
#[cold]
#[inline(never)]
fn losing_by_keys<T: Element, const LARGEST: bool>(
    groups: &[[T; SCAN_WIDTH]],
    threshold: T,
) -> usize {
    groups.iter().take_while(|&group| !Direction::new(LARGEST).any_beats(group, threshold)).count()
}
