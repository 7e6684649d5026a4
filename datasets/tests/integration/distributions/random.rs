use topk_lab::DType;

use super::{WIDE, assert_near, distinct, numbers, patterns, scores, share};

const N: usize = 100_000;
/// Five standard errors of a share of `N`, and half of bf16's spacing below 1.
const WITHIN: f64 = 0.01;

/// Checks the share of values below each point, and that rounding has left many values.
fn check_quantiles(name: &str, bound: f64, floats: &[(f64, f64)], integers: &[(f64, f64)]) {
    for &dtype in WIDE {
        let row = scores(name, dtype, 1, N, bound);
        for &(point, below) in if dtype.is_float() { floats } else { integers } {
            assert_near(share(&row, |x| x < point), below, WITHIN, dtype);
        }
        assert!(distinct(&row) > if dtype.size() == 2 { 1_000 } else { N * 99 / 100 }, "{dtype}");
    }
}

#[test]
fn uniform_covers_the_unit_interval_or_every_integer() {
    let floats = [(0.0, 0.0), (0.125, 0.125), (0.5, 0.5), (0.875, 0.875), (1.001, 1.0)];
    check_quantiles("uniform", 1.0, &floats, &[(-0.75, 0.125), (0.0, 0.5), (0.75, 0.875)]);
}

#[test]
fn normal_has_its_quantiles() {
    let quantiles = [(-2.0, 0.0228), (-1.0, 0.1587), (0.0, 0.5), (1.0, 0.8413), (2.0, 0.9772)];
    check_quantiles("normal", 8.0, &quantiles, &quantiles);
}

#[test]
fn gumbel_has_its_quantiles() {
    let quantiles = [-1.0, 0.0, 1.0, 3.0].map(|x: f64| (x, (-(-x).exp()).exp()));
    check_quantiles("gumbel", 32.0, &quantiles, &quantiles);
}

#[test]
fn zipf_has_its_weights_and_no_pile_at_the_top() {
    for &dtype in WIDE {
        // The sum of x^-1.1 up to N is zeta(1.1) - 10 / (N + 1/2)^0.1, very nearly.
        let sum = |greatest: f64| 10.584_448 - 10.0 / (greatest + 0.5).powf(0.1);
        let total = sum(if dtype == DType::F16 { 65_504.0 } else { 2_147_483_647.0 });
        let row = numbers("zipf", dtype, 1, 4 * N);
        for whole in [1.0f64, 2.0, 3.0, 10.0] {
            assert_near(share(&row, |x| x == whole), whole.powf(-1.1) / total, 0.002, dtype);
        }
        assert_near(share(&row, |x| x <= 4_096.0), sum(4_096.0) / total, 0.004, dtype);
        let top = row.iter().copied().fold(0.0, f64::max);
        assert!(share(&row, |x| x == top) < 0.001, "{dtype}");
    }
}

#[test]
fn few_distinct_has_sixteen_equally_likely_values() {
    for &dtype in DType::ALL {
        let row = numbers("few-distinct", dtype, 1, N);
        assert_eq!(distinct(&row), 16);
        for value in numbers("ascending", dtype, 1, 16) {
            assert_near(share(&row, |x| x == value), 1.0 / 16.0, 0.004, dtype);
        }
    }
}

#[test]
fn sparse_rows_rise_above_their_background_once_in_a_hundred_and_in_every_row() {
    for &dtype in DType::ALL {
        let lowest = match dtype {
            DType::F8E4M3 => -448.0,
            DType::I8 => i8::MIN.into(),
            DType::I16 => i16::MIN.into(),
            DType::I32 => i32::MIN.into(),
            DType::I64 => i64::MIN as f64,
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => 0.0,
            _ => f64::NEG_INFINITY,
        };
        for (name, background) in [("mostly-zeros", 0.0), ("masked", lowest)] {
            let row = numbers(name, dtype, 1, N);
            assert_near(share(&row, |x| x == background), 0.99, 0.0005, dtype);
            for n in [1, 2, 64] {
                let rows = numbers(name, dtype, 200, n);
                assert!(rows.chunks(n).all(|row| row.iter().any(|&x| x > background)), "{dtype}");
            }
        }
    }
}

#[test]
fn nan_inf_has_every_special_value() {
    for &dtype in DType::ALL {
        let row = scores("nan-inf", dtype, 1, N, 8.0);
        for negative in [false, true] {
            let side = |test: fn(f64) -> bool| {
                share(&row, |x| x.is_sign_negative() == negative && test(x))
            };
            if dtype.size() == 1 && dtype.is_float() {
                // Their NaNs convert to one without a sign.
                assert_near(share(&row, f64::is_nan), 0.005, 0.001, dtype);
                assert_near(side(|x| x.abs() >= 448.0), 0.0025, 0.0008, dtype);
            } else if dtype.is_float() {
                assert_near(side(f64::is_nan), 0.0025, 0.0008, dtype);
                assert_near(side(f64::is_infinite), 0.0025, 0.0008, dtype);
            } else {
                assert_near(side(|x| x.abs() > 7.9), 0.005, 0.001, dtype);
            }
        }
    }
    let mut nans = patterns("nan-inf", DType::F32, 1, N);
    nans.retain(|&bits| f32::from_bits(bits as u32).is_nan());
    nans.sort_unstable();
    nans.dedup();
    assert!(nans.len() > 300, "payloads should vary");
}

#[test]
fn every_256th_value_is_a_spike_and_no_other() {
    for &dtype in DType::ALL {
        for n in [1, 300, 10_000] {
            for row in scores("spikes", dtype, 3, n, 32.0).chunks(n) {
                assert!(row.iter().enumerate().all(|(i, &x)| (x > 10.0) == (i % 256 == 0)));
            }
        }
    }
}
