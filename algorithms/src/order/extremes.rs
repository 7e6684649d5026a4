//! The best value in each lane of a block, found without making every key.
//!
//! A key takes eight instructions a vector. But the best value is always an extreme of the raw bits,
//! under signed or unsigned comparison, and those take three.

use fearless_simd::prelude::*;

use super::{Direction, Encoding, Keyed, Lane, Vector};

type Bits<T, S> = Vector<<T as Keyed>::Lane, S>;

impl Direction {
    /// The bits of the least value of `T`.
    #[inline(always)]
    pub(crate) fn least_bits<T: Keyed>(self) -> T::Lane {
        match self.encoding::<T>() {
            Encoding::Float { infinity } => T::Lane::wrap(infinity) | T::Lane::MIN,
            _ => self.bits_of::<T>(if self.is_largest() { T::Lane::MAX } else { T::Lane::MIN }).0,
        }
    }

    /// For each lane, the key of its best value in `first` and `rest`.
    #[inline(always)]
    pub(crate) fn best_keys<T: Keyed, S: Simd>(
        self,
        first: [Bits<T, S>; 4],
        rest: impl Iterator<Item = [Bits<T, S>; 4]>,
    ) -> Bits<T, S> {
        let Encoding::Float { infinity } = self.encoding::<T>() else {
            let [best] = reduce(
                first,
                rest,
                #[inline(always)]
                |bits| [self.lane_keys::<T, T::Lane, S>(bits)],
                #[inline(always)]
                |[a], [b]| [a.min(b)],
            );
            return best;
        };
        if self.is_largest() {
            // The signed maximum is the best unless all are negative, when the signed minimum is.
            // A NaN with its sign set beats both, and is the unsigned maximum.
            let [max, min, unsigned] = reduce(
                first,
                rest,
                #[inline(always)]
                |bits| [bits; 3],
                #[inline(always)]
                |a, b| [a[0].max(b[0]), a[1].min(b[1]), unsigned_max::<T, S>(a[2], b[2])],
            );
            let nan = Bits::<T, S>::splat(max.token(), T::Lane::MIN);
            let key = max.simd_lt(T::Lane::wrap(0)).select(min + T::Lane::MAX, !max);
            let key = max.simd_gt(T::Lane::wrap(infinity)).select(nan, key);
            let negative_infinity = Bits::<T, S>::splat(max.token(), self.least_bits::<T>());
            let is_number =
                unsigned_max::<T, S>(unsigned, negative_infinity).simd_eq(negative_infinity);
            is_number.select(key, nan)
        } else {
            // The most negative number is the unsigned maximum, once an addition has wrapped the
            // NaNs above it round to zero. If no number is negative, the unsigned minimum is best.
            let nans = T::Lane::wrap(T::Lane::MAX.into() - infinity);
            let [negative, positive] = reduce(
                first,
                rest,
                #[inline(always)]
                |bits| [bits + nans, bits],
                #[inline(always)]
                |a, b| [unsigned_max::<T, S>(a[0], b[0]), unsigned_min::<T, S>(a[1], b[1])],
            );
            let negative = negative - nans;
            let is_negative = negative.simd_le(self.least_bits::<T>());
            self.lane_keys::<T, T::Lane, S>(is_negative.select(negative, positive))
        }
    }
}

#[inline(always)]
fn unsigned_max<T: Keyed, S: Simd>(a: Bits<T, S>, b: Bits<T, S>) -> Bits<T, S> {
    a.cast_unsigned().max(b.cast_unsigned()).cast_signed()
}

#[inline(always)]
fn unsigned_min<T: Keyed, S: Simd>(a: Bits<T, S>, b: Bits<T, S>) -> Bits<T, S> {
    a.cast_unsigned().min(b.cast_unsigned()).cast_signed()
}

/// Maps each vector and combines the results, four at a time so that the combining instructions do
/// not wait for each other.
#[inline(always)]
fn reduce<V: Copy, R>(
    [a, b, c, d]: [V; 4],
    rest: impl Iterator<Item = [V; 4]>,
    map: impl Fn(V) -> R,
    combine: impl Fn(R, R) -> R,
) -> R {
    let mut result = combine(combine(map(a), map(b)), combine(map(c), map(d)));
    for [a, b, c, d] in rest {
        result = combine(result, combine(combine(map(a), map(b)), combine(map(c), map(d))));
    }
    result
}
