//! Reads any bytes as a problem with its data, and holds `auto` to the reference on it.
//! `scripts/fuzz` feeds it from libFuzzer.

use topk_lab::{DType, Element, Input, Output, Problem, Registry, reference, with_element};

/// Long enough for every strategy, and short enough for thousands of cases a second.
const MOST_VALUES: usize = 1 << 14;

/// The unread bytes. Past their end every number is zero.
struct Bytes<'a>(&'a [u8]);

impl Bytes<'_> {
    fn take(&mut self, count: usize) -> u64 {
        let (taken, rest) = self.0.split_at(count.min(self.0.len()));
        self.0 = rest;
        taken.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.take(2) as usize % bound
    }
}

pub fn check(bytes: &[u8]) {
    let mut bytes = Bytes(bytes);
    let dtype = DType::ALL[bytes.below(DType::ALL.len())];
    with_element!(dtype, T => check_as::<T>(bytes));
}

fn check_as<T: Element>(mut bytes: Bytes<'_>) {
    let auto = Registry::builtin().get("auto").expect("it is built in");
    let levels = auto.info().params()[0].choices().to_vec();
    let (flags, level) = (bytes.take(1), &levels[bytes.below(levels.len())]);
    let (rows, offset, k) = (1 + bytes.below(20), bytes.below(32), bytes.take(2) as usize);
    let lens: Vec<usize> = (0..rows).map(|_| bytes.take(1) as usize).collect();
    let values = values::<T>(bytes);
    let input = values.get(offset..).unwrap_or_default();
    let n = input.len() / rows;
    let mut problem = Problem::new(T::DTYPE, n, if flags & 4 == 0 { k % 160 } else { k % (n + 1) })
        .with_rows(rows)
        .with_largest(flags & 1 == 0)
        .with_sorted(flags & 2 == 0)
        .with_param("simd", level);
    if flags & 8 != 0 {
        problem = problem.with_row_lens(lens.iter().map(|share| (n * share / 255) as u32));
    }

    let places = problem.output_len();
    let (mut indices, mut chosen) = (vec![u32::MAX; places], vec![T::default(); places]);
    let mut job = auto.prepare(&problem).unwrap();
    job.run(Input::new(input), Output::new(&mut indices, &mut chosen)).unwrap();
    for number in 0..rows {
        let row = &input[number * n..][..problem.row_len(number)];
        let mut expected = reference::top_k(row, problem.k(), problem.largest());
        let found = &mut indices[number * problem.k()..][..expected.len()];
        for (&index, value) in found.iter().zip(&chosen[number * problem.k()..]) {
            assert_eq!(bytemuck::bytes_of(value), bytemuck::bytes_of(&row[index as usize]));
        }
        if !problem.sorted() {
            found.sort_unstable();
            expected.sort_unstable();
        }
        assert!(found == expected, "row {number} of {problem:?}");
    }
}

/// Runs of bit patterns, each a ramp with noise in some bits, so that few bytes make a long row.
fn values<T: Element>(mut bytes: Bytes<'_>) -> Vec<T> {
    let (mut values, size, mut noise) = (Vec::new(), size_of::<T>(), 1_u64);
    while !bytes.0.is_empty() && values.len() < MOST_VALUES {
        let len = (1 + bytes.take(1) % 32) << (bytes.take(1) % 9);
        let (first, step) =
            (bytes.take(size), i64::from(bytes.take(1) as i8) << (bytes.take(1) % 56));
        let (noisy_bits, period) = (bytes.take(size), 1 + bytes.take(1));
        for place in 0..len {
            noise = noise.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
            let ramp = first.wrapping_add_signed(step.wrapping_mul(place as i64));
            let flipped = if place % period == 0 { noise.rotate_left(29) & noisy_bits } else { 0 };
            values.push(bytemuck::pod_read_unaligned(&(ramp ^ flipped).to_le_bytes()[..size]));
        }
    }
    values
}
