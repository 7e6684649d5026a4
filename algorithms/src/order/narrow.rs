//! The order of a type of up to 16 bits as a value, so that one copy of some code serves them all.

use super::{Direction, Encoding, Keyed};

/// Makes the keys of [`Direction::key`] from a value's bits, with no branch.
#[derive(Clone, Copy)]
pub(crate) struct NarrowOrder {
    /// The sign bit of a float. An integer has none here, so all its bits are its magnitude.
    sign: u16,
    /// The greatest magnitude that is not a NaN.
    top: u16,
    /// Every bit of the type.
    ones: u16,
    /// What is XORed into a key last, for the direction and for the sign of an integer.
    flip: u16,
}

impl NarrowOrder {
    pub(crate) fn new<T: Keyed>(direction: Direction) -> Self {
        let ones = u16::MAX >> u16::BITS.saturating_sub(T::KEY_BITS);
        let (high_bit, flip) = (ones / 2 + 1, direction.mask as u16 & ones);
        match T::ENCODING {
            Encoding::Signed => Self { sign: 0, top: ones, ones, flip: flip ^ high_bit },
            Encoding::Unsigned => Self { sign: 0, top: ones, ones, flip },
            Encoding::Float { infinity } => {
                Self { sign: high_bit, top: infinity as u16, ones, flip }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn key(self, bits: u16) -> u16 {
        let magnitude = bits & !self.sign;
        let negative = u16::from(magnitude != bits).wrapping_neg();
        let nan = u16::from(magnitude > self.top).wrapping_neg();
        let signed = (magnitude ^ negative).wrapping_sub(negative);
        (((signed ^ self.sign) | nan) & self.ones) ^ self.flip
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::order::Lane;
    use crate::{DType, with_element};

    #[test]
    fn every_bit_pattern_gets_its_types_own_key() {
        for &dtype in DType::ALL.iter().filter(|dtype| dtype.size() <= 2) {
            for direction in [true, false].map(Direction::new) {
                with_element!(dtype, T => {
                    let order = NarrowOrder::new::<T>(direction);
                    for bits in 0..=order.ones {
                        let value: T = bytemuck::cast(<T as Keyed>::Lane::wrap(bits.into()));
                        assert_eq!(u64::from(order.key(bits)), direction.key(value), "{value:?}");
                    }
                });
            }
        }
    }
}
