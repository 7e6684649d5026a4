//! Each distribution's defining property, for every type, and the bytes that a seed gives.

mod attention;
mod bit_patterns;
mod gpt2;
mod narrow_types;
mod ordered;
mod params;
mod random;
mod seeds;

use std::collections::BTreeSet;

use topk_datasets::Distribution;
use topk_lab::{DType, Element, bf16, f8e4m3, f8e5m2, f16, with_element};

/// The types that have values enough for the finer properties, and those that `narrow_types` tests.
const WIDE: &[DType] = DType::ALL.split_at(8).0;
const NARROW: &[DType] = DType::ALL.split_at(8).1;

/// The bit patterns of some rows.
fn patterns(name: &str, dtype: DType, rows: usize, n: usize) -> Vec<u64> {
    seeded_patterns(name, dtype, 1, rows, n)
}

fn seeded_patterns(name: &str, dtype: DType, seed: u64, rows: usize, n: usize) -> Vec<u64> {
    fn widened<T: Element, Bits: bytemuck::Pod + Into<u64>>(values: &[T]) -> Vec<u64> {
        bytemuck::cast_slice::<T, Bits>(values).iter().map(|&bits| bits.into()).collect()
    }
    with_element!(dtype, T => {
        let mut values = vec![T::default(); rows * n];
        Distribution::named(name).unwrap().fill(seed, n, &mut values);
        match dtype.size() {
            1 => widened::<T, u8>(&values),
            2 => widened::<T, u16>(&values),
            4 => widened::<T, u32>(&values),
            _ => widened::<T, u64>(&values),
        }
    })
}

/// The values of some rows.
fn numbers(name: &str, dtype: DType, rows: usize, n: usize) -> Vec<f64> {
    let number = |bits: u64| match dtype {
        DType::F8E4M3 => f8e4m3::from_bits(bits as u8).into(),
        DType::F8E5M2 => f8e5m2::from_bits(bits as u8).into(),
        DType::F16 => f16::from_bits(bits as u16).into(),
        DType::Bf16 => bf16::from_bits(bits as u16).into(),
        DType::F32 => f32::from_bits(bits as u32).into(),
        DType::F64 => f64::from_bits(bits),
        DType::I8 => (bits as i8).into(),
        DType::I16 => (bits as i16).into(),
        DType::I32 => (bits as i32).into(),
        DType::I64 => bits as i64 as f64,
        _ => bits as f64,
    };
    patterns(name, dtype, rows, n).into_iter().map(number).collect()
}

/// As [`numbers`], with an integer type's range read as `-bound..bound`.
fn scores(name: &str, dtype: DType, rows: usize, n: usize, bound: f64) -> Vec<f64> {
    let half = (1u64 << (8 * dtype.size() - 1)) as f64;
    let score = |x: f64| match dtype {
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => x / half * bound,
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => (x - half) / half * bound,
        _ => x,
    };
    numbers(name, dtype, rows, n).into_iter().map(score).collect()
}

fn distinct(values: &[f64]) -> usize {
    values.iter().map(|value| value.to_bits()).collect::<BTreeSet<_>>().len()
}

/// The share of the values that pass a test.
fn share(values: &[f64], test: impl Fn(f64) -> bool) -> f64 {
    values.iter().filter(|&&value| test(value)).count() as f64 / values.len() as f64
}

#[track_caller]
fn assert_near(found: f64, expected: f64, within: f64, dtype: DType) {
    assert!((found - expected).abs() <= within, "{dtype}: {found}, expected {expected}");
}
