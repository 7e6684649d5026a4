use topk_datasets::Distribution;
use topk_lab::DType;

use super::{WIDE, distinct, numbers};

const LENGTHS: [usize; 9] = [1, 2, 3, 64, 258, 2_050, 20_001, 63_487, 200_000];

fn finite_values(dtype: DType) -> usize {
    match dtype {
        DType::F8E5M2 => 247,
        DType::F8E4M3 => 253,
        DType::I8 | DType::U8 => 256,
        DType::I16 | DType::U16 => 65_536,
        DType::F16 => 63_487,
        DType::Bf16 => 65_279,
        _ => usize::MAX,
    }
}

fn each_row(name: &str, check: impl Fn(DType, usize, Vec<f64>)) {
    for &dtype in DType::ALL {
        // An 8-bit type has run out of values long before the longest rows.
        for n in LENGTHS.into_iter().filter(|&n| dtype.size() > 1 || n < 10_000) {
            check(dtype, n, numbers(name, dtype, 1, n));
        }
    }
}

#[test]
fn ascending_has_the_fewest_and_shortest_ties_that_the_type_allows() {
    each_row("ascending", |dtype, n, row| {
        assert!(row.is_sorted(), "{dtype}, {n}");
        let runs: Vec<usize> = row.chunk_by(|a, b| a == b).map(<[f64]>::len).collect();
        assert_eq!(runs.len(), n.min(finite_values(dtype)), "{dtype}, {n}");
        assert_eq!(runs.iter().max(), Some(&n.div_ceil(runs.len())), "{dtype}, {n}");
    });
}

#[test]
fn ascending_f32_has_no_ties_past_its_whole_numbers() {
    let mut row = vec![0f32; (1 << 24) + 2];
    Distribution::named("ascending").unwrap().fill(0, row.len(), &mut row);
    assert!(row.is_sorted_by(|a, b| a < b));
}

#[test]
fn descending_is_ascending_reversed() {
    each_row("descending", |dtype, n, row| {
        assert!(row.iter().rev().eq(&numbers("ascending", dtype, 1, n)), "{dtype}, {n}");
    });
}

#[test]
fn nearly_sorted_moves_one_value_in_a_hundred() {
    each_row("nearly-sorted", |dtype, n, row| {
        let sorted = numbers("ascending", dtype, 1, n);
        let moved = row.iter().zip(&sorted).filter(|(a, b)| a != b).count();
        let least = (n / 110).max(usize::from(n > 1)) - usize::from(dtype.size() == 1 && n > 256);
        assert!((least..=n / 90 + 1).contains(&moved), "{dtype}, {n}: {moved}");
    });
}

#[test]
fn organ_pipe_rises_and_then_mirrors_itself() {
    each_row("organ-pipe", |dtype, n, row| {
        assert!(row.starts_with(&numbers("ascending", dtype, 1, n.div_ceil(2))), "{dtype}, {n}");
        assert!(row.iter().rev().eq(&row), "{dtype}, {n}");
    });
}

#[test]
fn sawtooth_repeats_a_run_of_the_square_root() {
    each_row("sawtooth", |dtype, n, row| {
        let tooth = numbers("ascending", dtype, 1, (n as f64).sqrt().ceil() as usize);
        assert!(row.chunks(tooth.len()).all(|run| tooth.starts_with(run)), "{dtype}, {n}");
    });
}

#[test]
fn the_killer_is_a_permutation() {
    each_row("median-of-3-killer", |dtype, n, mut row| {
        assert_eq!(distinct(&row), n.min(finite_values(dtype)));
        row.sort_by(f64::total_cmp);
        assert!(row == numbers("ascending", dtype, 1, n), "{dtype}, {n}");
    });
}

/// The values that a median-of-3 quickselect partitions on its way to the greatest.
fn partitioned(mut row: &mut [f64]) -> usize {
    let mut work = 0;
    while row.len() > 1 {
        work += row.len();
        let mut three = [0, row.len() / 2, row.len() - 1];
        three.sort_by(|&a, &b| row[a].total_cmp(&row[b]));
        row.swap(0, three[1]);
        let mut greater = 0;
        for next in 1..row.len() {
            if row[next] > row[0] {
                greater += 1;
                row.swap(greater, next);
            }
        }
        row.swap(0, greater);
        row = &mut row[..greater];
    }
    work
}

#[test]
fn the_killer_makes_quickselect_quadratic_at_every_length() {
    for &dtype in WIDE {
        for n in 2_000..2_004 {
            let work = |name| partitioned(&mut numbers(name, dtype, 1, n));
            assert!(work("median-of-3-killer") >= 3 * n * n / 16, "{dtype}, {n}");
            assert!(work("normal") < 10 * n, "{dtype}, {n}");
        }
    }
}
