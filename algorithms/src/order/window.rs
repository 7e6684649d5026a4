//! Tests values against a limit, 64 at a time and without making their keys.

use fearless_simd::prelude::*;

use super::{Direction, Encoding, Keyed, Lane, Vector, load};

/// The values that one test covers, with a bit for each.
pub(crate) const WORD: usize = 64;

/// The values that are within a limit.
#[derive(Clone, Copy)]
pub(crate) enum Window<T: Keyed> {
    /// With the magnitude of negative floats inverted, all bit patterns lie on a circle: negative
    /// numbers, positive numbers, then the NaNs of both signs. Those within a limit are one arc of it.
    Arc { first: T::Lane, span: T::Lane },
    /// The f32 or f64 values that are not less than the one with these bits, which takes one
    /// instruction where an arc takes four. [`Direction::window`] never makes it zero or subnormal, so a
    /// processor that flushes subnormals to zero gives the same answer.
    NotBelow(T::Lane),
    /// Likewise, those that are at most this one.
    AtMost(T::Lane),
}

/// Evaluates `$body` with `$window` bound again inside a `match`, so that a loop in it is compiled
/// for each kind of window and does not ask which it has.
macro_rules! for_each_kind {
    ($window:ident: $type:ty => $body:expr) => {{
        use $crate::order::Window;
        match $window {
            Window::NotBelow(edge) if Window::<$type>::COMPARES_FLOATS => {
                let $window = Window::<$type>::NotBelow(edge);
                $body
            }
            Window::AtMost(edge) if Window::<$type>::COMPARES_FLOATS => {
                let $window = Window::<$type>::AtMost(edge);
                $body
            }
            Window::Arc { first, span } => {
                let $window = Window::<$type>::Arc { first, span };
                $body
            }
            _ => unreachable!("only f32 and f64 are compared as floats"),
        }
    }};
}
pub(crate) use for_each_kind;

impl<T: Keyed> Window<T> {
    pub(crate) const COMPARES_FLOATS: bool =
        matches!(T::ENCODING, Encoding::Float { .. }) && T::KEY_BITS > 16;

    /// One bit for each of `lanes`, set if the value is in the window.
    #[inline(always)]
    pub(crate) fn contains<S: Simd>(self, simd: S, lanes: &[T::Lane; WORD]) -> u64 {
        let width = Vector::<T::Lane, S>::LEN;
        // In halves, which the compiler joins in AVX-512's mask registers.
        let mut halves = [0u32; 2];
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = simd.level().as_avx2().filter(|_| T::KEY_BITS == 32 && width == 8) {
            let mut all = [[0; 32]; 8];
            for (number, bytes) in all.iter_mut().enumerate() {
                self.mark::<S>(load(simd, lanes, number * width)).to_bytes().store_slice(bytes);
            }
            return self.inside(avx2::gather_marks(avx2, all));
        }
        if width == WORD {
            return self.inside(self.compare::<S>(load(simd, lanes, 0)));
        }
        for number in 0..WORD / width {
            let at = number * width;
            halves[at / 32] |= (self.compare::<S>(load(simd, lanes, at)) as u32) << (at % 32);
        }
        self.inside(u64::from(halves[0]) | u64::from(halves[1]) << 32)
    }

    #[inline(always)]
    fn inside(self, marked: u64) -> u64 {
        if matches!(self, Self::AtMost(_)) { marked } else { !marked }
    }

    #[inline(always)]
    fn compare<S: Simd>(self, bits: Vector<T::Lane, S>) -> u64 {
        self.mark::<S>(bits).simd_lt(T::Lane::wrap(0)).to_bitmask()
    }

    /// Sets every bit of the lanes that are inside for `AtMost`, and otherwise of those outside:
    /// whichever one instruction gives.
    #[inline(always)]
    fn mark<S: Simd>(self, bits: Vector<T::Lane, S>) -> Vector<T::Lane, S> {
        let splat = |edge| Vector::<T::Lane, S>::splat(bits.token(), edge);
        let (set, clear) = (splat(T::Lane::wrap(-1)), splat(T::Lane::wrap(0)));
        macro_rules! floats {
            ($vector:ident, $compare:ident, $edge:ident) => {{
                let mask =
                    bits.bitcast::<S::$vector>().$compare(splat($edge).bitcast::<S::$vector>());
                mask.select(set.bitcast::<S::$vector>(), clear.bitcast()).bitcast()
            }};
        }
        match self {
            Self::Arc { first, span } => {
                let on_circle = match T::ENCODING {
                    Encoding::Float { .. } => bits ^ ((bits >> (T::KEY_BITS - 1)) & T::Lane::MAX),
                    _ => bits,
                };
                (on_circle - first).simd_gt(span).select(set, clear)
            }
            Self::NotBelow(edge) if T::KEY_BITS == 32 => floats!(f32s, simd_lt, edge),
            Self::NotBelow(edge) => floats!(f64s, simd_lt, edge),
            Self::AtMost(edge) if T::KEY_BITS == 32 => floats!(f32s, simd_le, edge),
            Self::AtMost(edge) => floats!(f64s, simd_le, edge),
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    fearless_simd::kernel!(
        /// A bit for each 32-bit lane of eight vectors. Packing four vectors into one first takes half
        /// the instructions of asking each for its bits.
        #[inline(always)]
        pub(super) fn gather_marks(_avx2: Avx2, marks: [[u8; 32]; 8]) -> u64 {
            let [a, b, c, d, e, f, g, h]: [__m256i; 8] = bytemuck::cast(marks);
            let four = |a, b, c, d| {
                let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
                let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
                u64::from(_mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, order)) as u32)
            };
            four(a, b, c, d) | four(e, f, g, h) << 32
        }
    );
}

impl Direction {
    /// The values whose lane key is at most `limit`, or `None` if there are none.
    #[inline(always)]
    pub(crate) fn window<T: Keyed>(self, limit: T::Lane) -> Option<Window<T>> {
        let (min, max) = (T::Lane::MIN.into(), T::Lane::MAX.into());
        // The limit as a number that rises with the value, with NaN at `max`.
        let edge = limit.into() ^ self.mask as i64;
        if let Encoding::Float { infinity } = T::ENCODING
            && Window::<T>::COMPARES_FLOATS
            // The lowest bit of the exponent is the least number that is not subnormal.
            && ((infinity & -infinity) as u64..=infinity as u64).contains(&edge.unsigned_abs())
        {
            let (bits, _) = self.bits_of::<T>(limit);
            return Some(if self.is_largest() {
                Window::NotBelow(bits)
            } else {
                Window::AtMost(bits)
            });
        }
        let bits = |key| self.bits_of::<T>(key).0.into();
        let (first, last) = match (self.encoding::<T>(), self.is_largest()) {
            (Encoding::Signed | Encoding::Unsigned, true) => (bits(limit), bits(T::Lane::MIN)),
            (Encoding::Signed | Encoding::Unsigned, false) => (bits(T::Lane::MIN), bits(limit)),
            // On the circle, -0 is at -1, so each negative number is one below its `edge`.
            (Encoding::Float { infinity }, true) => {
                let edge = edge.clamp(-infinity, infinity + 1);
                (edge - i64::from(edge <= 0), -infinity - 2)
            }
            (Encoding::Float { infinity }, false) if edge < -infinity => return None,
            (Encoding::Float { infinity }, false) if edge == max => (-infinity - 1, -infinity - 2),
            (Encoding::Float { infinity }, false) => {
                (-infinity - 1, edge.min(infinity) - i64::from(edge < 0))
            }
        };
        // Flipping the top bit of both sides turns the unsigned comparison into a signed one.
        let (first, span) =
            (T::Lane::wrap(first ^ min), T::Lane::wrap(last.wrapping_sub(first) ^ min));
        Some(Window::Arc { first, span })
    }
}
