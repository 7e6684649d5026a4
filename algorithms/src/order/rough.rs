//! A cheaper order, for guessing limits. It is the contract's on numbers that are not zero or subnormal.
//!
//! Whatever limit it gives, the values in its window are all better than those outside. So a caller
//! that finds k values in the window has the best k among them.

use fearless_simd::prelude::*;

use super::floats::best_apart;
use super::lanes::fold_apart;
use super::{Direction, Encoding, Keyed, Lane, Vector, Window};

type Bits<T, S> = Vector<<T as Keyed>::Lane, S>;

impl Direction {
    /// For each lane of a quad of vectors, the rough key of its best value in the quads of `lanes` that
    /// start `step` apart. The last of those may be cut short.
    #[inline(always)]
    pub(crate) fn rough_best<T: Keyed, S: Simd>(
        self,
        simd: S,
        lanes: &[T::Lane],
        step: usize,
    ) -> [Bits<T, S>; 4] {
        if !Window::<T>::COMPARES_FLOATS {
            let worst = Bits::<T, S>::splat(simd, T::Lane::MAX);
            return fold_apart(
                worst,
                lanes,
                step,
                #[inline(always)]
                |best, bits| best.min(self.rough_keys::<T, S>(bits)),
            );
        }
        let [a, b, c, d] = match self.is_largest() {
            true => best_apart::<T, S, true>(simd, lanes, step),
            false => best_apart::<T, S, false>(simd, lanes, step),
        };
        [
            self.rough_keys::<T, S>(a),
            self.rough_keys::<T, S>(b),
            self.rough_keys::<T, S>(c),
            self.rough_keys::<T, S>(d),
        ]
    }

    #[inline(always)]
    fn rough_keys<T: Keyed, S: Simd>(self, bits: Bits<T, S>) -> Bits<T, S> {
        let Encoding::Float { .. } = T::ENCODING else {
            return self.lane_keys::<T, T::Lane, S>(bits);
        };
        bits ^ ((bits >> (T::KEY_BITS - 1)) & T::Lane::MAX) ^ T::Lane::wrap(self.mask as i64)
    }

    /// The values that are about as good as one with this rough key, or better.
    #[inline(always)]
    pub(crate) fn rough_window<T: Keyed>(self, mut key: T::Lane) -> Window<T> {
        if let Encoding::Float { .. } = T::ENCODING {
            let ascending = key ^ T::Lane::wrap(self.mask as i64);
            let bits = ascending ^ (T::Lane::wrap(ascending.into() >> 63) & T::Lane::MAX);
            match self.is_largest() {
                true if Window::<T>::COMPARES_FLOATS => return Window::NotBelow(bits),
                false if Window::<T>::COMPARES_FLOATS => return Window::AtMost(bits),
                _ => key = self.key_of_bits::<T>(bits),
            }
        }
        self.window(key).expect("a value's own key admits it")
    }
}
