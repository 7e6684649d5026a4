//! The order of f32 and f64 by the processor's own maximum and minimum, where those can be trusted.
//!
//! They take one instruction a vector, but may drop a NaN, and take subnormals for zero where the
//! processor is set to. A caller looks for the first with a [`NanWatch`], and asks [`are_trusted`] about
//! the second.

use fearless_simd::prelude::*;

use super::lanes::fold_apart;
use super::{Keyed, Lane, Vector, Window, is_flushed, load};
use crate::Element;

type Bits<T, S> = Vector<<T as Keyed>::Lane, S>;

/// Whether `T` has these instructions, and they now order all numbers as the contract does.
#[inline(always)]
pub(crate) fn are_trusted<T: Element>() -> bool {
    Window::<T>::COMPARES_FLOATS && !is_flushed::<T>(T::default().native())
}

/// The greater or the lesser of each lane. Beside a NaN it may be either.
#[inline(always)]
pub(crate) fn better<T: Keyed, S: Simd, const LARGEST: bool>(
    a: Bits<T, S>,
    b: Bits<T, S>,
) -> Bits<T, S> {
    match (T::KEY_BITS, LARGEST) {
        (32, true) => a.bitcast::<S::f32s>().max(b.bitcast::<S::f32s>()).bitcast(),
        (32, false) => a.bitcast::<S::f32s>().min(b.bitcast::<S::f32s>()).bitcast(),
        (_, true) => a.bitcast::<S::f64s>().max(b.bitcast::<S::f64s>()).bitcast(),
        (_, false) => a.bitcast::<S::f64s>().min(b.bitcast::<S::f64s>()).bitcast(),
    }
}

/// The bits of the number that no other is worse than.
#[inline(always)]
pub(crate) fn worst<T: Keyed, S: Simd, const LARGEST: bool>(simd: S) -> Bits<T, S> {
    let infinity = if LARGEST { f32::NEG_INFINITY } else { f32::INFINITY };
    let bits = match T::KEY_BITS {
        32 => infinity.to_bits().into(),
        _ => f64::from(infinity).to_bits(),
    };
    Bits::<T, S>::splat(simd, T::Lane::wrap(bits as i64))
}

/// A sum, which is a NaN if any lane that it was shown is. Infinities of both signs raise a false alarm.
#[derive(Clone, Copy)]
pub(crate) struct NanWatch<T: Keyed, S: Simd>(Bits<T, S>);

impl<T: Keyed, S: Simd> NanWatch<T, S> {
    /// With AVX2 it is instead a count of the quads that had a NaN.
    const COUNTS: bool = cfg!(target_arch = "x86_64") && S::u8s::LEN == 32;

    #[inline(always)]
    pub(crate) fn new(simd: S) -> Self {
        Self(Bits::<T, S>::splat(simd, T::Lane::wrap(0)))
    }

    #[inline(always)]
    fn add(a: Bits<T, S>, b: Bits<T, S>) -> Bits<T, S> {
        match T::KEY_BITS {
            32 => (a.bitcast::<S::f32s>() + b.bitcast::<S::f32s>()).bitcast(),
            _ => (a.bitcast::<S::f64s>() + b.bitcast::<S::f64s>()).bitcast(),
        }
    }

    #[inline(always)]
    fn see(&mut self, [a, b, c, d]: [Bits<T, S>; 4]) {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = a.token().level().as_avx2().filter(|_| Self::COUNTS) {
            let mut quad = [[0; 32]; 4];
            a.to_bytes().store_slice(&mut quad[0]);
            b.to_bytes().store_slice(&mut quad[1]);
            c.to_bytes().store_slice(&mut quad[2]);
            d.to_bytes().store_slice(&mut quad[3]);
            let marks = S::u8s::from_slice(a.token(), &avx2::unordered(avx2, quad, T::KEY_BITS));
            self.0 -= marks.bitcast::<Bits<T, S>>();
            return;
        }
        self.0 = Self::add(self.0, Self::add(Self::add(a, b), Self::add(c, d)));
    }

    /// The best of each lane of the first quad of vectors in `lanes`.
    #[inline(always)]
    pub(crate) fn best_of<const LARGEST: bool>(&mut self, lanes: &[T::Lane]) -> Bits<T, S> {
        let (simd, width) = (self.0.token(), Bits::<T, S>::LEN);
        let [a, b] = [load(simd, lanes, 0), load(simd, lanes, width)];
        let [c, d] = [load(simd, lanes, 2 * width), load(simd, lanes, 3 * width)];
        self.see([a, b, c, d]);
        better::<T, S, LARGEST>(better::<T, S, LARGEST>(a, b), better::<T, S, LARGEST>(c, d))
    }

    #[inline(always)]
    pub(crate) fn saw_any(self) -> bool {
        match T::KEY_BITS {
            _ if Self::COUNTS => self.0.simd_gt(T::Lane::wrap(0)).any_true(),
            32 => self.0.bitcast::<S::f32s>().is_nan().any_true(),
            _ => self.0.bitcast::<S::f64s>().is_nan().any_true(),
        }
    }
}

/// For each lane of a quad of vectors, its best number in the quads of `lanes` that start `step` apart.
#[inline(always)]
pub(crate) fn best_apart<T: Keyed, S: Simd, const LARGEST: bool>(
    simd: S,
    lanes: &[T::Lane],
    step: usize,
) -> [Bits<T, S>; 4] {
    fold_apart(
        worst::<T, S, LARGEST>(simd),
        lanes,
        step,
        #[inline(always)]
        |a, b| better::<T, S, LARGEST>(a, b),
    )
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    fearless_simd::kernel!(
        /// Sets every bit of the lanes in which one of four vectors has a NaN. On Zen 5, additions share
        /// their ports with maxima, and with AVX2 the cache delivers more than those can take.
        #[inline(always)]
        pub(super) fn unordered(_avx2: Avx2, quad: [[u8; 32]; 4], lane_bits: u32) -> [u8; 32] {
            let either = |a, b| match lane_bits {
                32 => _mm256_cmp_ps::<_CMP_UNORD_Q>(cast(a), cast(b)),
                _ => cast(_mm256_cmp_pd::<_CMP_UNORD_Q>(cast(a), cast(b))),
            };
            cast(_mm256_or_ps(either(quad[0], quad[1]), either(quad[2], quad[3])))
        }
    );
}
