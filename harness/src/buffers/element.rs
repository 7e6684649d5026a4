//! What the harness needs of an element type. A new type gets a line in `numbers!`, and the compiler
//! asks for it.

use serde_json::Value;
use topk_datasets::Distribution;
use topk_lab::{DType, Element, bf16, f8e4m3, f8e5m2, f16, reference, with_element};
use topk_results::text::unknown;

pub(crate) trait Number: Element {
    /// A type that numpy has, and that holds every value.
    type Saved: bytemuck::Pod;
    /// numpy's code for that type.
    const NUMPY_CODE: &str;

    fn saved(self) -> Self::Saved;

    /// A value near `real`. A type that has no infinity saturates, and an integer makes 0 of a NaN.
    fn from_real(real: f64) -> Self;

    /// The nearest f64.
    fn to_real(self) -> f64;

    /// The exact value. JSON has no NaN or infinity, so those are strings.
    fn to_json(self) -> Value;

    /// The value whose bits are the low bits of `bits`.
    #[inline]
    fn from_low_bits(bits: u64) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }

    /// The value's bits, in the low end.
    #[inline]
    fn low_bits(self) -> u64 {
        let mut bytes = [0; 8];
        bytes[..size_of::<Self>()].copy_from_slice(bytemuck::bytes_of(&self));
        u64::from_le_bytes(bytes)
    }
}

const _: () = assert!(cfg!(target_endian = "little"), "values are handled as their low bytes");

fn real_to_json(real: f64) -> Value {
    match real {
        f64::INFINITY => "inf".into(),
        f64::NEG_INFINITY => "-inf".into(),
        _ if real.is_nan() => "nan".into(),
        _ => real.into(),
    }
}

macro_rules! numbers {
    ($($type:ty: $from_real:expr, $to_real:expr, $to_json:expr, $code:literal $saved:ty = $save:expr;)*) => {
        $(impl Number for $type {
            type Saved = $saved;
            const NUMPY_CODE: &str = $code;

            fn saved(self) -> $saved {
                $save(self)
            }

            fn from_real(real: f64) -> Self {
                $from_real(real)
            }

            fn to_real(self) -> f64 {
                $to_real(self)
            }

            fn to_json(self) -> Value {
                $to_json(self.into())
            }
        })*
    };
}

numbers! {
    f32: |real| real as f32, f64::from, real_to_json, "<f4" f32 = f32::from;
    f64: f64::from, f64::from, real_to_json, "<f8" f64 = f64::from;
    f16: f16::from_f64, f64::from, real_to_json, "<f2" f16 = f16::from;
    bf16: bf16::from_f64, f64::from, real_to_json, "<f4" f32 = widen;
    f8e4m3: f8e4m3::from_f64, f64::from, real_to_json, "<f2" f16 = widen_e4m3;
    f8e5m2: f8e5m2::from_f64, f64::from, real_to_json, "<f2" f16 = widen_e5m2;
    i8: |real| real as i8, f64::from, Value::Number, "|i1" i8 = i8::from;
    u8: |real| real as u8, f64::from, Value::Number, "|u1" u8 = u8::from;
    i16: |real| real as i16, f64::from, Value::Number, "<i2" i16 = i16::from;
    u16: |real| real as u16, f64::from, Value::Number, "<u2" u16 = u16::from;
    i32: |real| real as i32, f64::from, Value::Number, "<i4" i32 = i32::from;
    u32: |real| real as u32, f64::from, Value::Number, "<u4" u32 = u32::from;
    i64: |real| real as i64, |value| value as f64, Value::Number, "<i8" i64 = i64::from;
    u64: |real| real as u64, |value| value as f64, Value::Number, "<u8" u64 = u64::from;
}

/// A bf16 is the upper half of an f32. Shifting keeps the bits of a NaN, where converting does not.
fn widen(value: bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}

/// An f8e5m2 is the upper half of an f16.
fn widen_e5m2(value: f8e5m2) -> f16 {
    f16::from_bits(u16::from(value.to_bits()) << 8)
}

/// Converting alone would lose the sign of a NaN.
fn widen_e4m3(value: f8e4m3) -> f16 {
    f16::from_f32(value.to_f32()).copysign(f16::from_bits(u16::from(value.to_bits()) << 8))
}

/// The type that a user has named.
pub(crate) fn named(name: &str) -> anyhow::Result<DType> {
    name.parse().map_err(|_| unknown("element type", name, DType::ALL.iter().map(|d| d.name())))
}

/// The bits of a value near `real`.
pub(crate) fn near(dtype: DType, real: f64) -> u64 {
    with_element!(dtype, T => T::from_real(real).low_bits())
}

/// The bits of the value that no number beats: the largest or the smallest.
pub(crate) fn extreme(dtype: DType, largest: bool) -> u64 {
    near(dtype, if largest { f64::INFINITY } else { f64::NEG_INFINITY })
}

/// The bits of `rows` rows of `n` values.
pub(crate) fn draw(dtype: DType, from: Distribution, seed: u64, rows: usize, n: usize) -> Vec<u64> {
    with_element!(dtype, T => {
        let mut values = vec![T::default(); rows * n];
        from.fill(seed, n, &mut values);
        values.iter().map(|value| value.low_bits()).collect()
    })
}

/// A value as a person reads it. NaNs all print alike, so their bits are shown too.
pub(crate) fn show(dtype: DType, bits: u64) -> String {
    with_element!(dtype, T => match T::from_low_bits(bits) {
        nan if reference::is_nan(nan) => format!("NaN({bits:#x})"),
        value => format!("{value:?}"),
    })
}

/// The contents of a .npy file of rows of `n` values, in version 1.0 of the format.
pub(crate) fn npy(dtype: DType, [rows, n]: [usize; 2], bits: &[u64]) -> Vec<u8> {
    // With the ten bytes before it, the header fills 128, so that the values are aligned.
    const HEADER: u16 = 118;
    with_element!(dtype, T => {
        let code = T::NUMPY_CODE;
        let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({rows}, {n})}}");
        let header = format!("{header:width$}\n", width = usize::from(HEADER) - 1);
        let values: Vec<_> = bits.iter().map(|&bits| T::from_low_bits(bits).saved()).collect();
        let values = bytemuck::cast_slice(&values);
        [b"\x93NUMPY\x01\x00", &HEADER.to_le_bytes()[..], header.as_bytes(), values].concat()
    })
}
