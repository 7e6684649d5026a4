use std::collections::BTreeSet;
use std::path::Path;

use topk_lab::DType;

use super::{WIDE, assert_near, distinct, numbers, patterns, scores, share};

const VOCABULARY: usize = 50_257;

fn real() -> Vec<f64> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/gpt2.npy");
    let sample = topk_datasets::read(&path, &topk_datasets::ReadOptions::new()).unwrap();
    assert_eq!((sample.rows(), sample.n()), (4, VOCABULARY));
    sample.values::<f32>().unwrap().iter().map(|&x| x.into()).collect()
}

fn top(row: &[f64], k: usize) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..row.len()).collect();
    indices.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
    indices.truncate(k);
    indices
}

/// The share of all rows' best hundredth that lies in their first tenth.
fn front_share(values: &[f64], n: usize) -> f64 {
    let best = values.chunks(n).flat_map(|row| top(row, n / 100));
    share(&best.map(|index| index as f64 / n as f64).collect::<Vec<_>>(), |place| place < 0.1)
}

#[test]
fn the_first_rows_at_the_real_length_are_the_real_rows() {
    let real = real();
    for dtype in [DType::F32, DType::F64, DType::I64] {
        assert!(scores("gpt2", dtype, 5, VOCABULARY, 512.0).starts_with(&real), "{dtype}");
    }
    for dtype in [DType::I32, DType::U32, DType::U64] {
        let first = numbers("gpt2", dtype, 4, VOCABULARY);
        assert!(top(&first, usize::MAX) == top(&real, usize::MAX), "{dtype}");
    }
}

#[test]
fn every_length_and_type_keeps_the_quantiles_of_the_real_rows() {
    let real = real();
    for &dtype in WIDE {
        for (rows, n) in [(4_096, 64), (8, VOCABULARY), (4, 120_000)] {
            let fitted = scores("gpt2", dtype, rows, n, 512.0);
            for point in (-260..40).step_by(10).map(f64::from) {
                let expected = share(&real, |x| x < point);
                assert_near(share(&fitted, |x| x < point), expected, 0.02, dtype);
            }
        }
    }
}

#[test]
fn winners_stay_at_the_front() {
    let expected = front_share(&real(), VOCABULARY);
    assert!(expected > 0.3, "three times an even spread");
    for (rows, n) in [(256, 1_000), (8, VOCABULARY), (4, 200_000)] {
        let fitted = numbers("gpt2", DType::F32, rows, n);
        assert_near(front_share(&fitted, n), expected, 0.05, DType::F32);
    }
}

#[test]
fn copies_of_a_token_do_not_tie() {
    let n = 1 << 20;
    let row = numbers("gpt2", DType::F32, 1, n);
    let best: Vec<f64> = top(&row, 2_048).into_iter().map(|index| row[index]).collect();
    // Exact copies would leave a hundred distinct values. Chance alone costs a few, as in the sample.
    assert!(distinct(&best) > 2_000, "{}", distinct(&best));
}

#[test]
fn rows_from_one_real_row_have_different_winners() {
    for (rows, n, k) in [(4_096, 64, 16), (24, VOCABULARY, 2)] {
        let values = numbers("gpt2", DType::F32, rows, n);
        let answers: BTreeSet<_> = values.chunks(n).map(|row| top(row, k)).collect();
        assert_eq!(answers.len(), rows);
        let bits = patterns("gpt2", DType::Bf16, rows, n);
        assert_eq!(bits.chunks(n).collect::<BTreeSet<_>>().len(), rows);
    }
}
