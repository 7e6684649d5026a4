//! Tests a few values against a threshold, where a call of a SIMD kernel would cost more than the test.

use super::{Direction, is_flushed, may_beat};
use crate::Element;

/// Values are tested this many to a branch, which lets the compiler vectorise the test.
const GROUP: usize = 16;

/// A value that later ones have to beat.
#[derive(Clone, Copy)]
pub(crate) struct Threshold<T: Element> {
    value: T,
    is_largest: bool,
}

impl<T: Element> Threshold<T> {
    pub(crate) fn new(direction: Direction, value: T) -> Self {
        Self { value, is_largest: direction.is_largest() }
    }

    /// False only if none of `values` is better than the threshold, in any mode of the processor.
    #[inline(always)]
    pub(crate) fn may_be_beaten(&self, values: &[T]) -> bool {
        let edge = self.value.native();
        is_flushed::<T>(edge)
            || match self.is_largest {
                true => any(values, |value| may_beat::<T, true>(value, edge)),
                false => any(values, |value| may_beat::<T, false>(value, edge)),
            }
    }
}

#[inline(always)]
fn any<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> bool {
    if let [only] = values {
        return passes(*only);
    }
    let (groups, tail) = values.as_chunks::<GROUP>();
    groups.iter().any(|group| group.iter().fold(false, |any, &value| any | passes(value)))
        || tail.iter().any(|&value| passes(value))
}
