use std::collections::BTreeSet;
use std::hash::Hasher;

use topk_datasets::Distribution;
use topk_lab::DType;

use super::{NARROW, WIDE, patterns, seeded_patterns};

const UNSEEDED: &[&str] =
    &["ascending", "descending", "organ-pipe", "sawtooth", "all-equal", "median-of-3-killer"];

/// Stored runs name their data by a seed, so a change here breaks their reproduction.
const PINNED: &[(&str, u64)] = &[
    ("uniform", 0x944dee2fa20452d2),
    ("normal", 0x3a290b4403e8d562),
    ("gumbel", 0xe3daf7a87f782ce1),
    ("zipf", 0x35e0ebc818347914),
    ("ascending", 0x27f7579159fe997c),
    ("descending", 0x2cf0fc8ea5596ef4),
    ("nearly-sorted", 0xdb9dd08341e67e1a),
    ("organ-pipe", 0x47a69f63f6d18330),
    ("sawtooth", 0xc56fc10d4a99c15b),
    ("all-equal", 0x08dc6ff70dcd8445),
    ("few-distinct", 0x53dedd4cdab57574),
    ("mostly-zeros", 0xae2822d974845825),
    ("masked", 0xb62696ba29f13482),
    ("nan-inf", 0x27ec7b5451c14f90),
    ("spikes", 0xf38a4575f7ac5804),
    ("median-of-3-killer", 0x19d7ba726ec4ac0c),
    ("narrow", 0xbcf4ce5318cc63ac),
    ("radix-adversarial", 0x162bbc073dcc33b5),
    ("bucket-killer", 0xe8f8694d9104a4dd),
    ("gpt2", 0x73eba85e9b9941f3),
    ("attention", 0xa25ea173708ced9b),
];

#[test]
fn the_bytes_of_the_wide_types_are_pinned() {
    let hash = |name| {
        let mut hasher = fnv::FnvHasher::default();
        for &dtype in WIDE {
            for (rows, n) in [(3, 1), (70, 63), (2, 5_000), (1, 70_001)] {
                for bits in patterns(name, dtype, rows, n) {
                    hasher.write(&bits.to_le_bytes());
                }
            }
        }
        (name, hasher.finish())
    };
    let found: Vec<_> = Distribution::all().iter().map(|each| hash(each.name())).collect();
    assert_eq!(found, PINNED, "{found:#018x?}");
}

#[test]
fn the_bytes_of_the_narrow_types_are_pinned() {
    let mut hasher = fnv::FnvHasher::default();
    for distribution in Distribution::all() {
        for &dtype in NARROW {
            for (rows, n) in [(3, 1), (70, 63), (2, 5_000)] {
                for bits in patterns(distribution.name(), dtype, rows, n) {
                    hasher.write(&bits.to_le_bytes());
                }
            }
        }
    }
    assert_eq!(hasher.finish(), 0x660a7633742b2c49, "{:#x}", hasher.finish());
}

#[test]
fn rows_depend_on_neither_the_threads_nor_the_number_of_rows() {
    let pools = [1, 5].map(|n| rayon::ThreadPoolBuilder::new().num_threads(n).build().unwrap());
    for name in Distribution::all().iter().map(|each| each.name()) {
        for (rows, n) in [(300, 50), (3, 9_000)] {
            let few = pools[0].install(|| patterns(name, DType::F32, rows, n));
            let more = pools[1].install(|| patterns(name, DType::F32, 2 * rows, n));
            assert!(more.starts_with(&few), "{name}, n = {n}");
        }
    }
}

#[test]
fn rows_and_seeds_differ_wherever_there_is_randomness() {
    for name in Distribution::all().iter().map(|each| each.name()) {
        for &dtype in WIDE {
            for n in [1_000, 5_000] {
                let values = [1, 2].map(|seed| seeded_patterns(name, dtype, seed, 8, n)).concat();
                let rows: BTreeSet<_> = values.chunks(n).collect();
                let expected = if UNSEEDED.contains(&name) { 1 } else { 16 };
                assert_eq!(rows.len(), expected, "{name}, {dtype}, n = {n}");
            }
        }
    }
}

#[test]
fn whole_rows_are_written_at_every_length_and_nothing_else_is() {
    for distribution in Distribution::all() {
        for n in (0..40).chain([4_095, 4_096, 4_097]) {
            let mut values = vec![u64::MAX / 3; (3 * n).max(2) - 1];
            distribution.fill(1, n, &mut values);
            let (rows, rest) = values.split_at(2 * n);
            assert!(!rows.contains(&(u64::MAX / 3)), "{distribution:?}, n = {n}");
            assert!(rest.iter().all(|&value| value == u64::MAX / 3), "{distribution:?}, n = {n}");
        }
        distribution.fill::<f32>(1, usize::MAX, &mut []);
    }
}

#[test]
fn only_two_distributions_leave_the_finite_numbers() {
    for name in Distribution::all().iter().map(|each| each.name()) {
        for &dtype in DType::ALL.iter().filter(|dtype| dtype.is_float()) {
            for (rows, n) in [(20, 2), (20, 7), (1, 140_000)] {
                let finite = super::numbers(name, dtype, rows, n).iter().all(|x| x.is_finite());
                let has_mask = name == "masked" && dtype != DType::F8E4M3;
                assert_eq!(finite, !has_mask && name != "nan-inf", "{name}, {dtype}, {n}");
            }
        }
    }
}

#[test]
fn the_manual_lists_every_distribution() {
    let manual = include_str!("../../../../docs/data.md");
    for distribution in Distribution::all() {
        assert!(manual.contains(&format!("| `{}` |", distribution.name())), "{distribution:?}");
    }
}
