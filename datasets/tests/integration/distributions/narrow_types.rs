//! What is left of the finer distributions in types that have few values.

use topk_lab::DType;

use super::{NARROW, assert_near, distinct, numbers, scores, share};

const N: usize = 20_000;

#[test]
fn normal_keeps_its_spread_and_uniform_covers_every_byte() {
    for &dtype in NARROW {
        let row = scores("normal", dtype, 1, N, 8.0);
        assert_near(row.iter().sum::<f64>() / N as f64, 0.0, 0.03, dtype);
        assert_near(row.iter().map(|x| x * x).sum::<f64>() / N as f64, 1.0, 0.05, dtype);
        assert!(distinct(&row) > 90, "{dtype}");
    }
    for dtype in [DType::I8, DType::U8] {
        assert_eq!(distinct(&numbers("uniform", dtype, 1, N)), 256);
    }
}

#[test]
fn zipf_reaches_the_greatest_number_and_has_no_pile_there() {
    for (&dtype, greatest) in NARROW.iter().zip([127, 255, 32_767, 65_535, 448, 57_344]) {
        let row = numbers("zipf", dtype, 1, N);
        let total: f64 = (1..=greatest).map(|x| f64::from(x).powf(-1.1)).sum();
        assert_near(share(&row, |x| x == 1.0), 1.0 / total, 0.015, dtype);
        let top = row.iter().copied().fold(0.0, f64::max);
        assert_near(top / f64::from(greatest), 1.0, 0.02, dtype);
        assert!(share(&row, |x| x == top) < 0.01, "{dtype}");
    }
}

#[test]
fn narrow_is_a_few_adjacent_values() {
    for &dtype in NARROW {
        let row = scores("narrow", dtype, 1, N, 256.0);
        assert_eq!(distinct(&row), if dtype.size() == 1 { 4 } else { 32 }, "{dtype}");
        assert!(row.iter().all(|x| (128.0..=224.0).contains(x)), "{dtype}");
    }
}

#[test]
fn logits_in_8_bits_are_measured_from_the_best() {
    for &dtype in NARROW.iter().filter(|dtype| dtype.size() == 1) {
        for row in scores("gpt2", dtype, 4, 50_257, 64.0).chunks(50_257) {
            assert_eq!(row.iter().copied().fold(f64::MIN, f64::max), 0.0, "{dtype}");
            assert!(share(row, |x| x == 0.0) < 1e-4 && distinct(row) >= 10, "{dtype}");
        }
    }
}
