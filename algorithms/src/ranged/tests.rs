use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use topk_datasets::Distribution;

use super::*;
use crate::{DType, bf16, f8e4m3, reference, with_element};

/// Holds each row to the part of the reference's order that `part` chooses from the sorted values.
fn assert_rows<T: Element>(
    selector: RangedSelector<T>,
    (values, n, largest): (&[T], usize, bool),
    part: impl Fn(&[T]) -> std::ops::Range<usize>,
) {
    let mut selector = selector.with_largest(largest);
    let answer = selector.select_rows(values, n).unwrap();
    assert_eq!(answer.rows().len(), values.len() / n);
    for (row, (indices, found)) in values.chunks(n).zip(answer.rows()) {
        let ranked = reference::top_k(row, n, largest);
        let sorted: Vec<T> = ranked.iter().map(|&index| row[index as usize]).collect();
        let part = part(&sorted);
        assert_eq!(indices, &ranked[part.clone()], "{} n = {n}, {part:?}", T::DTYPE);
        assert_eq!(
            bytemuck::cast_slice::<T, u8>(found),
            bytemuck::cast_slice::<T, u8>(&sorted[part])
        );
    }
}

/// The length of a row, and bounds that may exceed it.
fn shape(rng: &mut ChaCha8Rng) -> (usize, usize, usize) {
    let n = 2f64.powf(rng.random_range(0.0..12.0)) as usize;
    let k2 = rng.random_range(1..=n + 2);
    let spread = (k2 as f64).powf(rng.random()) as usize;
    (n, if rng.random() { spread } else { k2 + 1 - spread }, k2)
}

fn thresholds_and_ranks<T: Element>() {
    let mut rng = ChaCha8Rng::seed_from_u64(T::DTYPE as u64);
    for _ in 0..120 {
        let ((n, k1, k2), largest) = (shape(&mut rng), rng.random());
        // Arbitrary bits, with NaNs among them, from a pool that may be small enough to tie.
        let pool: Vec<u64> =
            (0..[3, 40, 5000][rng.random_range(0..3)]).map(|_| rng.random()).collect();
        let draw = |_| pool[rng.random_range(0..pool.len())].to_le_bytes();
        let value = |bytes: [u8; 8]| bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()]);
        let values: Vec<T> = (0..2 * n).map(draw).map(value).collect();
        let input = (&values[..], n, largest);
        assert_rows(RangedSelector::by_rank(k1..=k2), input, |_| n.min(k1 - 1)..k2.min(n));
        let threshold = values.iter().copied().find(|&v| !reference::is_nan(v)).unwrap_or_default();
        assert_rows(RangedSelector::by_threshold(k1 - 1..=k2, threshold), input, |sorted| {
            let passing =
                sorted.iter().filter(|&&v| reference::compare(v, threshold, largest).is_le());
            0..passing.count().clamp(k1 - 1, k2).min(n)
        });
    }
}

#[test]
fn thresholds_and_ranks_agree_with_the_reference() {
    for &dtype in DType::ALL {
        with_element!(dtype, T => thresholds_and_ranks::<T>());
    }
}

/// The fewest weights that reach `share` of them all.
fn reaching(weights: &[f64], share: f64) -> usize {
    let (target, mut sum) = (share * weights.iter().sum::<f64>(), 0.0);
    let falls_short = |&&weight: &&f64| {
        let short = sum < target;
        sum += weight;
        short
    };
    weights.iter().take_while(falls_short).count()
}

#[test]
fn a_mass_is_the_shortest_prefix_that_reaches_it() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..150 {
        let ((n, k1, k2), share) = (shape(&mut rng), [0.0, 1.0, rng.random(), rng.random()]);
        let (share, k1) = (share[rng.random_range(0..4)], k1 / 8);
        // Sums of these are exact.
        let values: Vec<u32> = (0..2 * n).map(|_| 1 << rng.random_range(0..20) >> 3).collect();
        let part = |weights: Vec<f64>| 0..reaching(&weights, share).clamp(k1, k2).min(n);
        assert_rows(RangedSelector::by_mass(k1..=k2, share), (&values, n, true), |sorted| {
            part(sorted.iter().map(|&value| value.into()).collect())
        });
        let values: Vec<_> = values.iter().map(|&value| bf16::from_f64(value.into())).collect();
        assert_rows(RangedSelector::by_mass(k1..=k2, share), (&values, n, true), |sorted| {
            part(sorted.iter().map(|&value| value.into()).collect())
        });
    }
}

#[test]
fn a_mass_of_narrow_values_is_summed_without_overflow_or_rounding() {
    fn check<T: Element + Into<f64>>(value: impl Fn(u8) -> T) {
        let values: Vec<T> = (0..3000).map(|index| value((index * 37 % 127) as u8)).collect();
        assert_rows(RangedSelector::by_mass(0..=3000, 0.7), (&values, 3000, true), |sorted| {
            0..reaching(&Vec::from_iter(sorted.iter().map(|&value| value.into())), 0.7)
        });
    }
    check(|byte| byte as i8);
    check(|byte| 2 * byte);
    check(|byte| 500 * u16::from(byte));
    check(f8e4m3::from_bits);
}

#[test]
fn softmax_gives_the_nucleus_of_real_logits() {
    let n = 50_257;
    let mut logits = vec![0f32; 4 * n];
    Distribution::named("gpt2").unwrap().fill(0, n, &mut logits);
    let wide: Vec<f64> = logits.iter().map(|&logit| f64::from(logit) + 1e9).collect();
    for share in [0.5, 0.95, 0.99] {
        let part = |sorted: &[f64]| {
            let weights: Vec<_> = sorted.iter().map(|logit| (logit - sorted[0]).exp()).collect();
            0..reaching(&weights, share).max(2)
        };
        assert_rows(RangedSelector::by_softmax(2..=n, share), (&wide, n, true), part);
        assert_rows(RangedSelector::by_softmax(2..=n, share), (&logits, n, true), |sorted| {
            part(&sorted.iter().map(|&logit| logit.into()).collect::<Vec<_>>())
        });
    }
    let (low, high) = (f32::NEG_INFINITY, f32::INFINITY);
    let mut all = RangedSelector::by_softmax(0..=9, 1.0);
    assert_eq!(all.select(&[low, 1.0, 0.0]).unwrap().indices(), [1, 2]);
    assert_eq!(all.select(&[high, 1.0, high]).unwrap().indices(), [0, 2]);
}

#[test]
fn threads_give_the_same_rows_and_name_the_same_fault() {
    let (rows, n) = (7001, 64);
    let mut values: Vec<i32> = (0..rows * n).map(|index| (index * 7919 % 1009) as i32).collect();
    let selector = |threads| RangedSelector::by_mass(1..=20, 0.3).with_threads(threads);
    let alone = selector(1).select_strided(&values, rows, n - 1, n).unwrap().clone();
    let mut shared = selector(3);
    assert_eq!(shared.select_strided(&values, rows, n - 1, n).unwrap(), &alone);
    assert_eq!(shared.workers.len(), 3);
    values[7000 * n + 5] = -1;
    let fault = shared.select_rows(&values, n).unwrap_err().to_string();
    assert!(fault.starts_with("row 7000: index 5 holds -1"), "{fault}");
}

#[test]
fn bad_requests_and_values_are_errors() {
    let backwards = RangeInclusive::new(3, 2);
    for (mut selector, row, cause) in [
        (RangedSelector::by_rank(backwards), [1.0, 2.0], "more than k2"),
        (RangedSelector::by_rank(0..=2), [1.0, 2.0], "rank 1"),
        (RangedSelector::by_threshold(0..=2, f64::NAN), [1.0, 2.0], "threshold is NaN"),
        (RangedSelector::by_mass(0..=2, 1.5), [1.0, 2.0], "from 0 to 1"),
        (RangedSelector::by_mass(0..=2, 0.5).with_largest(false), [1.0, 2.0], "largest"),
        (RangedSelector::by_mass(0..=2, 0.5), [1.0, f64::INFINITY], "index 1 holds inf"),
        (RangedSelector::by_mass(0..=2, 0.5), [f64::MAX; 2], "overflows"),
        (RangedSelector::by_softmax(0..=2, 0.5), [1.0, f64::NAN], "index 1 is NaN"),
        (RangedSelector::by_rank(1..=2).with_threads(0), [1.0, 2.0], "threads"),
    ] {
        let fault = selector.select(&row).unwrap_err().to_string();
        assert!(fault.contains(cause), "{fault}");
    }
    let mut selector = RangedSelector::<f32>::by_mass(1..=usize::MAX, 0.5);
    assert_eq!(selector.select(&[]).unwrap().row(0), Some((&[][..], &[][..])));
    assert!(selector.select_rows(&[1.0; 3], 2).is_err());
}
