//! How each element type stores numbers.
//!
//! Values travel as bit patterns in the low bits of a `u64`. That lets each distribution be
//! compiled once for all types, and carries NaN payloads unchanged.

use bytemuck::cast;
use topk_lab::{DType, Element, bf16, f8e4m3, f8e5m2, f16};

/// The layout of an element type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    F8E4M3,
    F8E5M2,
    F16,
    Bf16,
    F32,
    F64,
    Integer { width: u32, signed: bool },
}

/// A value of any element type, held exactly.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Float(f64),
    Integer(i128),
}

impl Number {
    /// The nearest f64.
    pub(crate) fn real(self) -> f64 {
        match self {
            Self::Float(x) => x,
            Self::Integer(whole) => whole as f64,
        }
    }
}

impl Format {
    #[inline]
    pub(crate) fn of(dtype: DType) -> Self {
        match dtype {
            DType::F8E4M3 => Self::F8E4M3,
            DType::F8E5M2 => Self::F8E5M2,
            DType::F16 => Self::F16,
            DType::Bf16 => Self::Bf16,
            DType::F32 => Self::F32,
            DType::F64 => Self::F64,
            DType::I8 => Self::Integer { width: 8, signed: true },
            DType::U8 => Self::Integer { width: 8, signed: false },
            DType::I16 => Self::Integer { width: 16, signed: true },
            DType::U16 => Self::Integer { width: 16, signed: false },
            DType::I32 => Self::Integer { width: 32, signed: true },
            DType::U32 => Self::Integer { width: 32, signed: false },
            DType::I64 => Self::Integer { width: 64, signed: true },
            DType::U64 => Self::Integer { width: 64, signed: false },
            _ => unreachable!("the tests cover every type in DType::ALL"),
        }
    }

    pub(crate) fn width(self) -> u32 {
        match self {
            Self::F8E4M3 | Self::F8E5M2 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
            Self::Integer { width, .. } => width,
        }
    }

    /// The bits of a float's significand, the implicit one included. Integers have none.
    pub(crate) fn precision(self) -> Option<u32> {
        match self {
            Self::F8E4M3 => Some(4),
            Self::F8E5M2 => Some(3),
            Self::F16 => Some(f16::MANTISSA_DIGITS),
            Self::Bf16 => Some(bf16::MANTISSA_DIGITS),
            Self::F32 => Some(f32::MANTISSA_DIGITS),
            Self::F64 => Some(f64::MANTISSA_DIGITS),
            Self::Integer { .. } => None,
        }
    }

    pub(crate) fn top_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// Every bit of the type.
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// The pattern of +inf, or of the greatest number in a type that has no infinity.
    pub(crate) fn highest(self) -> u64 {
        self.nearest(f64::INFINITY)
    }

    /// The pattern of -inf, or of the least number in a type that has no infinity.
    pub(crate) fn lowest(self) -> u64 {
        self.nearest(f64::NEG_INFINITY)
    }

    /// The pattern of the greatest finite number.
    #[inline]
    pub(crate) fn highest_finite(self) -> u64 {
        match self.precision() {
            Some(precision) if self != Self::F8E4M3 => self.top_bit() - (1 << (precision - 1)) - 1,
            _ => self.highest(),
        }
    }

    /// The pattern nearest to `x`, ties to even. A type that has no infinity saturates.
    #[inline]
    pub(crate) fn nearest(self, x: f64) -> u64 {
        match self {
            Self::F8E4M3 => f8e4m3::from_f64(x).to_bits().into(),
            Self::F8E5M2 => f8e5m2::from_f64(x).to_bits().into(),
            Self::F16 => f16::from_f32(narrow_to_odd(x)).to_bits().into(),
            Self::Bf16 => bf16::from_f32(narrow_to_odd(x)).to_bits().into(),
            Self::F32 => (x as f32).to_bits().into(),
            Self::F64 => x.to_bits(),
            Self::Integer { signed: true, .. } => {
                let greatest = (self.top_bit() - 1) as i64;
                (libm::rint(x) as i64).clamp(!greatest, greatest) as u64 & self.mask()
            }
            Self::Integer { signed: false, .. } => (libm::rint(x) as u64).min(self.mask()),
        }
    }

    /// A real number as a score. Floats round it. Integers hold it in fixed point, with their
    /// whole range standing for `-bound..bound`, since rounding would leave a handful of values.
    #[inline]
    pub(crate) fn score(self, x: f64, bound: f64) -> u64 {
        let Self::Integer { width, signed } = self else { return self.nearest(x) };
        let fixed = x * (self.top_bit() as f64 / bound);
        let bits = Self::Integer { width, signed: true }.nearest(fixed);
        if signed { bits } else { bits ^ self.top_bit() }
    }

    #[inline]
    pub(crate) fn decode(self, bits: u64) -> Number {
        match self {
            Self::F8E4M3 => Number::Float(f8e4m3::from_bits(bits as u8).into()),
            Self::F8E5M2 => Number::Float(f8e5m2::from_bits(bits as u8).into()),
            Self::F16 => Number::Float(f16::from_bits(bits as u16).to_f64()),
            Self::Bf16 => Number::Float(bf16::from_bits(bits as u16).to_f64()),
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
            Self::Integer { signed: false, .. } => Number::Integer(bits.into()),
            Self::Integer { signed: true, .. } => {
                Number::Integer(i128::from(bits ^ self.top_bit()) - i128::from(self.top_bit()))
            }
        }
    }

    /// The pattern nearest to `number`, or `None` if this is an integer type that cannot hold it.
    #[inline]
    pub(crate) fn encode(self, number: Number) -> Option<u64> {
        match (self, number) {
            (Self::Integer { .. }, Number::Float(x)) if x.is_nan() => None,
            (Self::Integer { .. }, Number::Float(x)) => self.exact(libm::rint(x) as i128),
            (Self::Integer { .. }, Number::Integer(whole)) => self.exact(whole),
            (_, Number::Float(x)) => Some(self.nearest(x)),
            (Self::F64, Number::Integer(whole)) => Some(self.nearest(whole as f64)),
            (_, Number::Integer(whole)) => Some(self.nearest(integer_to_odd(whole))),
        }
    }

    fn exact(self, whole: i128) -> Option<u64> {
        let bits = whole as u64 & self.mask();
        matches!(self.decode(bits), Number::Integer(held) if held == whole).then_some(bits)
    }
}

/// Rounds to the neighbour whose last bit is set, unless `x` is exact. The result is never
/// mistaken for a tie, so rounding it again to a type at least two bits shorter is as good as
/// rounding once. `half`'s own `from_f64` rounds twice, and differently on different processors.
#[inline]
fn narrow_to_odd(x: f64) -> f32 {
    let near = x as f32;
    let (wanted, got) = (x.abs(), f64::from(near.abs()));
    let toward_zero = near.to_bits() - u32::from(got > wanted);
    f32::from_bits(toward_zero | u32::from(got != wanted))
}

/// As [`narrow_to_odd`], for integers past 2^53.
#[inline]
fn integer_to_odd(whole: i128) -> f64 {
    let near = whole as f64;
    let (wanted, got) = (whole.unsigned_abs(), near.abs() as u128);
    let toward_zero = near.to_bits() - u64::from(got > wanted);
    f64::from_bits(toward_zero | u64::from(got != wanted))
}

#[inline]
pub(crate) fn to_bits<T: Element>(value: T) -> u64 {
    match size_of::<T>() {
        1 => cast::<T, u8>(value).into(),
        2 => cast::<T, u16>(value).into(),
        4 => cast::<T, u32>(value).into(),
        _ => cast(value),
    }
}

#[inline]
pub(crate) fn from_bits<T: Element>(bits: u64) -> T {
    match size_of::<T>() {
        1 => cast(bits as u8),
        2 => cast(bits as u16),
        4 => cast(bits as u32),
        _ => cast(bits),
    }
}
