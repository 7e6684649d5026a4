use topk_lab::{bf16, f8e4m3, f8e5m2, f16};

use super::*;

fn converted<S: Element, T: Element>(values: &[S]) -> Vec<T> {
    let matrix = Matrix::new(1, values.len(), values.to_vec()).convert(T::DTYPE).unwrap();
    matrix.values().unwrap().to_vec()
}

fn refused<S: Element>(value: S, dtype: DType) -> bool {
    matches!(Matrix::new(1, 1, vec![value]).convert(dtype), Err(Error::Unrepresentable { .. }))
}

#[test]
fn every_pair_of_types_keeps_small_whole_numbers_and_the_shape() {
    let whole = [0u32, 1, 2, 7, 96, 112];
    for &from in DType::ALL {
        for &to in DType::ALL {
            let there = Matrix::new(2, 3, whole.to_vec()).convert(from).unwrap();
            let there = there.convert(to).unwrap();
            assert_eq!((there.dtype(), there.rows(), there.n()), (to, 2, 3));
            assert_eq!(there.values::<f32>().is_some(), to == DType::F32);
            assert_eq!(there.convert(DType::U32).unwrap().values(), Some(&whole[..]));
        }
    }
}

/// Rounding through f32 would take a value just beside a midpoint for the midpoint itself.
fn check_every_midpoint<T: Element + Into<f64>>(infinity: u64) {
    for sign in [0, 0x8000] {
        for low in sign..sign + infinity - 1 {
            let middle = (from_bits::<T>(low).into() + from_bits::<T>(low + 1).into()) / 2.0;
            let around = [-1, 0, 1].map(|by| middle.to_bits().wrapping_add_signed(by));
            let rounded: Vec<T> = converted(&around.map(f64::from_bits));
            let bits: Vec<u64> = rounded.into_iter().map(to_bits).collect();
            assert_eq!(bits, [low, low.next_multiple_of(2), low + 1], "{middle:e}");
        }
    }
}

#[test]
fn sixteen_bit_floats_are_rounded_once() {
    check_every_midpoint::<f16>(f16::INFINITY.to_bits().into());
    check_every_midpoint::<bf16>(bf16::INFINITY.to_bits().into());
}

#[test]
fn long_integers_are_rounded_once() {
    let base = 1i64 << 60;
    let around = |half: i64| [base + half - 1, base + half, base + half + 1, -base - half - 1];
    let nearest = |half: i64| [base, base, base + 2 * half, -base - 2 * half];
    assert_eq!(converted::<_, f64>(&around(1 << 7)), nearest(1 << 7).map(|x| x as f64));
    assert_eq!(converted::<_, f32>(&around(1 << 36)), nearest(1 << 36).map(|x| x as f32));
    let expected = nearest(1 << 52).map(|x| bf16::from_f32(x as f32));
    assert_eq!(converted::<_, bf16>(&around(1 << 52)), expected);
    assert_eq!(converted::<_, u64>(&[i64::MAX]), [i64::MAX as u64]);
}

#[test]
fn floats_keep_their_signs_and_overflow_to_infinity() {
    let values = [65_519.999_999_9, 65_520.0, -1e300, f64::INFINITY, -0.0, -1e-300, -f64::NAN];
    let bits: Vec<u16> = converted(&values).into_iter().map(f16::to_bits).collect();
    assert_eq!(bits, [0x7bff, 0x7c00, 0xfc00, 0x7c00, 0x8000, 0x8000, 0xfe00]);
}

#[test]
fn narrow_types_round_saturate_or_refuse() {
    let values = [0.3, -17.0, 1e6, f64::NEG_INFINITY];
    let reals = Vec::from_iter(converted(&values).into_iter().map(f8e4m3::to_f32));
    assert_eq!(reals, [0.3125, -16.0, 448.0, -448.0]);
    let reals = Vec::from_iter(converted(&values).into_iter().map(f8e5m2::to_f32));
    assert_eq!(reals, [0.3125, -16.0, f32::INFINITY, f32::NEG_INFINITY]);
    assert_eq!(converted::<_, i8>(&[-128.5, 126.5, 127.4]), [-128, 126, 127]);
    assert!(refused(127.5, DType::I8) && refused(-1i8, DType::U8) && refused(1 << 16, DType::U16));
    let long: Vec<i16> = (0..600).collect();
    assert!(converted::<_, i32>(&long).into_iter().eq(0..600));
    let refusal = Matrix::new(3, 200, long).convert(DType::U8).unwrap_err();
    assert!(refusal.to_string().starts_with("256, at row 1, index 56 "), "{refusal}");
}

#[test]
fn integers_take_the_nearest_value_or_refuse() {
    let values = [0.5, 1.5, -2.5, 2_147_483_647.4, -2_147_483_648.5];
    assert_eq!(converted::<_, i32>(&values), [0, 2, -2, i32::MAX, i32::MIN]);
    assert_eq!(converted::<_, u32>(&[-0.4f32]), [0]);
    assert_eq!(converted::<_, i64>(&[i64::MIN as f64]), [i64::MIN]);
    assert!(refused(2_147_483_647.5, DType::I32));
    assert!(refused(i64::MAX as f64, DType::I64));
    assert!(refused(u64::MAX as f64, DType::U64));
    assert!(refused(u64::MAX, DType::I64));
    assert!(refused(-1i32, DType::U64));
    assert!(refused(f16::NEG_INFINITY, DType::I64));
}

#[test]
fn a_refusal_names_the_value_and_its_place() {
    let matrix = Matrix::new(2, 3, vec![0.0, 1.0, 2.0, 3.0, 4.0, f32::NAN]);
    let message = matrix.convert(DType::I32).unwrap_err().to_string();
    assert!(message.starts_with("NaN, at row 1, index 2 ") && message.contains("i32"), "{message}");
}
