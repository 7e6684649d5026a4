//! Asks for values to be brought into the cache while other work goes on.

/// The bytes that are asked for at a time: four cache lines.
const STRETCH: usize = 256;

/// Some memory, which is asked for in a number of equal steps.
pub(super) struct Prefetch<'a> {
    rest: &'a [[u8; STRETCH]],
    step: usize,
}

impl<'a> Prefetch<'a> {
    #[inline(always)]
    pub(super) fn new<T: bytemuck::Pod>(values: &'a [T], steps: usize) -> Self {
        let rest = bytemuck::cast_slice::<T, u8>(values).as_chunks().0;
        Self { rest, step: rest.len().div_ceil(steps) }
    }

    #[inline(always)]
    pub(super) fn step(&mut self) {
        let now;
        (now, self.rest) = self.rest.split_at(self.step.min(self.rest.len()));
        for stretch in now {
            for offset in [0, 64, 128, 192] {
                line::<_, false>(&stretch[offset]);
            }
        }
    }
}

/// Asks for the 64 values from an address on, which need not be valid.
#[inline(always)]
pub(super) fn word<T>(address: *const T) {
    for number in 0..size_of::<T>() {
        line::<_, false>(address.wrapping_byte_add(number * 64));
    }
}

/// Asks for what a steady read will reach soon after `values`.
#[inline(always)]
pub(super) fn soon<T>(values: &[T]) {
    /// On Zen 5 this gained a tenth on rows that no cache holds, where 512 bytes gained nothing.
    const AHEAD: usize = 2048;
    for number in 0..size_of_val(values).div_ceil(64) {
        line::<_, true>(values.as_ptr().wrapping_byte_add(AHEAD + number * 64));
    }
}

/// Asks for the line after that of a value.
#[inline(always)]
pub(super) fn next_line<T>(value: &T) {
    line::<_, true>(std::ptr::from_ref(value).wrapping_byte_add(64));
}

/// Asks for the line at an address, which need not be valid, in the nearest cache or else in L2.
#[inline(always)]
fn line<T, const NEAREST: bool>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match NEAREST {
            true => _mm_prefetch::<_MM_HINT_T0>(address.cast()),
            false => _mm_prefetch::<_MM_HINT_T1>(address.cast()),
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
