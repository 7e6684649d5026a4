use topk_lab::DType;

use super::{WIDE, distinct, numbers, patterns, scores};

/// Rows that share a task, and rows that are cut into several.
const LENGTHS: [usize; 2] = [64, 50_000];

#[test]
fn all_equal_is_all_ones() {
    for &dtype in DType::ALL {
        assert_eq!(numbers("all-equal", dtype, 2, 5_000), [1.0; 10_000]);
    }
}

#[test]
fn narrow_fills_its_interval_or_32_adjacent_values() {
    for &dtype in WIDE {
        let row = scores("narrow", dtype, 1, 10_000, 256.0);
        let (range, least) = match dtype {
            DType::F16 => (128.625..=132.5, 32),
            DType::Bf16 => (129.0..=160.0, 32),
            _ => (128.599_99..=128.700_01, 5_000),
        };
        assert!(row.iter().all(|x| range.contains(x)) && distinct(&row) >= least, "{dtype}");
    }
}

#[test]
fn radix_adversarial_shares_a_prefix_but_for_outliers_on_both_sides() {
    for &dtype in DType::ALL {
        let low_bits = [3, 6, 12, 12][dtype.size().ilog2() as usize];
        for n in LENGTHS {
            let rows = patterns("radix-adversarial", dtype, 3, n);
            let values = scores("radix-adversarial", dtype, 3, n, 1_024.0);
            for (row, values) in rows.chunks(n).zip(values.chunks(n)) {
                let outliers = values.iter().filter(|x| x.abs() >= 448.0);
                assert!(outliers.map(|x| x.signum()).eq([-1.0, 1.0, -1.0, 1.0]), "{dtype}");
                let crowd = row.iter().zip(values).filter(|(_, x)| x.abs() < 448.0);
                let (all, any) = crowd.fold((!0, 0), |(all, any), (x, _)| (all & x, any | x));
                assert_eq!(all ^ any, (1 << low_bits) - 1, "{dtype}");
            }
        }
    }
}

#[test]
fn bucket_killer_has_one_value_that_differs_in_each_byte() {
    for &dtype in DType::ALL {
        let one = patterns("all-equal", dtype, 1, 1)[0];
        let expected: Vec<u64> = (0..dtype.size()).map(|byte| 1 << (8 * byte)).collect();
        for n in LENGTHS {
            for row in patterns("bucket-killer", dtype, 3, n).chunks(n) {
                let changes = row.iter().map(|bits| bits ^ one).filter(|&change| change != 0);
                assert_eq!(changes.collect::<Vec<_>>(), expected, "{dtype}");
            }
        }
    }
}
