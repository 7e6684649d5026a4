//! The two 8-bit floats of the Open Compute Project's specification.
//!
//! They can be stored, compared and converted, and have no arithmetic. The `float8` crate is not
//! used because its version 0.7 takes the largest number of each type for infinity, and only two
//! of the six NaNs of E5M2 for NaNs.

use std::cmp::Ordering;
use std::fmt;

const SIGN: u8 = 0x80;
/// A magnitude that is a NaN in both types.
const NAN: u8 = 0x7f;

/// What sets the two types apart.
#[derive(Clone, Copy)]
struct Format {
    mantissa_bits: u32,
    /// The exponent of the subnormals, and of the least normal number.
    least_exponent: i32,
    /// The magnitude of the largest finite number.
    max: u8,
    /// The greatest magnitude that is not a NaN. It is infinity's if it is above `max`.
    top: u8,
}

impl Format {
    /// The value of each bit pattern.
    const fn values(self) -> [f32; 256] {
        let mut values = [f32::NAN; 256];
        let mut step = power_of_two(self.least_exponent - self.mantissa_bits as i32) as f32;
        let (mut magnitude, mut value) = (0, 0.0);
        while magnitude <= self.top {
            let exact = if magnitude > self.max { f32::INFINITY } else { value };
            (values[magnitude as usize], values[(magnitude | SIGN) as usize]) = (exact, -exact);
            // The first exponent of the normal numbers keeps the step of the subnormals.
            if magnitude >> self.mantissa_bits > 1 && magnitude % (1 << self.mantissa_bits) == 0 {
                step *= 2.0;
            }
            (magnitude, value) = (magnitude + 1, value + step);
        }
        values
    }

    /// The bits of the nearest value. A tie goes to the even one.
    #[inline]
    fn round(self, value: f64) -> u8 {
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        if value.is_nan() {
            return sign | NAN;
        }
        // Both types have overflowed by 2^16.
        let magnitude = value.abs().min(65_536.0);
        let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(self.least_exponent);
        let steps = magnitude * power_of_two(self.mantissa_bits as i32 - exponent);
        // A mantissa that rounds up to the next power of two carries into the exponent.
        let below = (exponent - self.least_exponent) << self.mantissa_bits;
        sign | (below + steps.round_ties_even() as i32).min(self.top.into()) as u8
    }
}

const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

macro_rules! fp8 {
    ($(#[$doc:meta])* $name:ident = $format:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(transparent)]
        #[allow(non_camel_case_types, reason = "it is named as `f16` and `bf16` are")]
        pub struct $name(u8);

        impl $name {
            const FORMAT: Format = $format;
            /// The bits of the greatest value that is not a NaN.
            pub(crate) const TOP: u8 = Self::FORMAT.top;
            /// The largest finite value.
            pub const MAX: Self = Self(Self::FORMAT.max);
            /// The smallest finite value.
            pub const MIN: Self = Self(Self::FORMAT.max | SIGN);
            /// Not a number.
            pub const NAN: Self = Self(NAN);

            /// The value with these bits.
            #[inline]
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The value's bits.
            #[inline]
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest value, and the even one of two that are as near.
            #[inline]
            pub fn from_f32(value: f32) -> Self {
                Self::from_f64(value.into())
            }

            /// The nearest value, and the even one of two that are as near.
            #[inline]
            pub fn from_f64(value: f64) -> Self {
                Self(Self::FORMAT.round(value))
            }

            /// The same value, exactly.
            #[inline]
            pub fn to_f32(self) -> f32 {
                static VALUES: [f32; 256] = $name::FORMAT.values();
                VALUES[usize::from(self.0)]
            }

            /// The same value, exactly.
            #[inline]
            pub fn to_f64(self) -> f64 {
                self.to_f32().into()
            }
        }

        impl From<$name> for f32 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_f32()
            }
        }

        impl From<$name> for f64 {
            #[inline]
            fn from(value: $name) -> Self {
                value.to_f64()
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f64(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f64(), f)
            }
        }
    };
}

fp8! {
    /// An 8-bit float with 4 bits of exponent and 3 of mantissa: PyTorch's `float8_e4m3fn`.
    ///
    /// It has no infinity, so a conversion takes anything beyond ±448 to ±448, which keeps the order.
    ///
    /// ```
    /// use topk_lab::f8e4m3;
    /// let row = [0.3, f32::NEG_INFINITY, 1000.0].map(f8e4m3::from_f32);
    /// assert_eq!(row.map(f8e4m3::to_f32), [0.3125, -448.0, 448.0]);
    /// assert_eq!(topk_lab::top_k(&row, 2)?.indices(), [2, 0]);
    /// # Ok::<(), topk_lab::Error>(())
    /// ```
    f8e4m3 = Format { mantissa_bits: 3, least_exponent: -6, max: 0x7e, top: 0x7e }
}

fp8! {
    /// An 8-bit float with 5 bits of exponent and 2 of mantissa: PyTorch's `float8_e5m2`.
    ///
    /// Its bits are the top byte of an [`f16`](struct@crate::f16), infinities and NaNs included.
    ///
    /// ```
    /// use topk_lab::f8e5m2;
    /// let row = [0.3, 60_000.0, 1e6].map(f8e5m2::from_f32);
    /// assert_eq!(row.map(f8e5m2::to_f32), [0.3125, 57_344.0, f32::INFINITY]);
    /// ```
    f8e5m2 = Format { mantissa_bits: 2, least_exponent: -14, max: 0x7b, top: 0x7c }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::f16;

    fn is_same(a: f64, b: f64) -> bool {
        a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
    }

    #[test]
    fn every_bit_pattern_has_its_value() {
        for bits in 0..=u8::MAX {
            let half = f16::from_bits(u16::from(bits) << 8).to_f64();
            assert!(is_same(f8e5m2::from_bits(bits).to_f64(), half), "{bits:#x}");
            // E4M3's fields fit in those of an f16, whose exponent has a bias that is 8 greater.
            let moved = f16::from_bits(u16::from(bits & SIGN) << 8 | u16::from(bits & !SIGN) << 7);
            let expected = if bits & !SIGN == NAN { f64::NAN } else { moved.to_f64() * 256.0 };
            assert!(is_same(f8e4m3::from_bits(bits).to_f64(), expected), "{bits:#x}");
        }
        assert_eq!((f8e4m3::MAX.to_f32(), f8e5m2::MIN.to_f32()), (448.0, -57_344.0));
    }

    #[test]
    fn rounding_goes_to_the_nearest_and_ties_to_even() {
        for format in [f8e4m3::FORMAT, f8e5m2::FORMAT] {
            let values = format.values().map(f64::from);
            for low in 0..format.max {
                let (below, above) = (values[usize::from(low)], values[usize::from(low) + 1]);
                let middle = below.midpoint(above);
                let inputs = [below, middle.next_down(), middle, middle.next_up(), above];
                let expected = [low, low, low + low % 2, low + 1, low + 1];
                assert_eq!(inputs.map(|input| format.round(input)), expected);
                assert_eq!(inputs.map(|input| format.round(-input) ^ SIGN), expected);
            }
            assert_eq!([f64::MAX, f64::INFINITY].map(|huge| format.round(huge)), [format.top; 2]);
            assert_eq!([5e-324, f64::NAN].map(|odd| format.round(odd)), [0, NAN]);
        }
        let around_overflow = [61_439.0, 61_440.0].map(|value| f8e5m2::from_f32(value).to_f32());
        assert_eq!(around_overflow, [57_344.0, f32::INFINITY]);
    }
}
