use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::order::{Encoding, Lane};
use crate::{DType, reference, with_element};

/// Random bits, or a few of the type's edge values; as drawn, rising or falling.
pub(crate) fn awkward_row<T: Element>(rng: &mut ChaCha8Rng, n: usize) -> Vec<T> {
    let sign = 1i64 << (T::KEY_BITS - 1);
    let top = if let Encoding::Float { infinity } = T::ENCODING { infinity } else { 7 };
    let edges = [0, sign, 1, sign | 1, top, sign | top, top + 1, sign | (top + 1), -1, !sign];
    let (kinds, first) = (rng.random_range(0..=edges.len()), rng.random_range(0..edges.len()));
    let mut draw = |_| match kinds {
        0..3 => rng.random(),
        _ => edges[(first + rng.random_range(0..kinds - 2)) % edges.len()],
    };
    let mut row: Vec<T> = (0..n).map(|at| bytemuck::cast(T::Lane::wrap(draw(at)))).collect();
    if let order @ 0..2 = rng.random_range(0..4) {
        row.sort_by(|&a, &b| reference::compare(a, b, order == 0));
    }
    row
}

fn assert_is_answer<T: Element>(stream: &StreamSelector<T>, rows: &[Vec<T>], first: u64) {
    let (best, Goal { k, direction }) = (stream.best(), stream.goal);
    assert_eq!(best.rows().len(), rows.len());
    for ((positions, values), row) in best.rows().zip(rows) {
        let indices = reference::top_k(row, k, direction.is_largest());
        let expected: Vec<_> = indices.iter().map(|&at| first + u64::from(at)).collect();
        assert_eq!(positions, expected, "{} {stream:?}", T::DTYPE);
        let expected: Vec<_> = indices.iter().map(|&at| row[at as usize]).collect();
        assert_eq!(bytemuck::cast_slice::<T, u8>(values), bytemuck::cast_slice::<T, u8>(&expected));
    }
}

fn check_a_random_case<T: Element>(rng: &mut ChaCha8Rng) {
    let n = rng.random_range(0..3000);
    let rows: Vec<_> = (0..rng.random_range(1..3)).map(|_| awkward_row::<T>(rng, n)).collect();
    let k = [0, 1, 2, 10, 70, n / 3, n, usize::MAX][rng.random_range(0..8)];
    let empty = StreamSelector::new(k).with_largest(rng.random()).with_rows(rows.len());
    let count = [0, 1, 3, 40][rng.random_range(0..4)];
    let mut cuts: Vec<_> = (0..count).map(|_| rng.random_range(0..=n)).chain([0, 0, n]).collect();
    cuts.sort();
    let mut spans: Vec<_> = cuts.windows(2).map(|pair| pair[0]..pair[1]).collect();

    let (mut pushed, mut appended) = (empty.clone(), empty.clone());
    for span in &spans {
        let chunk: Vec<_> = rows.iter().flat_map(|row| &row[span.clone()]).copied().collect();
        let mut part = empty.clone();
        pushed.push(&chunk).unwrap();
        part.push(&chunk).unwrap();
        appended.append(&part).unwrap();
    }
    assert_is_answer(&pushed, &rows, 0);
    assert_is_answer(&appended, &rows, 0);

    spans.shuffle(rng);
    let first = [(1 << 32) - n as u64 / 2, u64::MAX - n as u64][rng.random_range(0..2)];
    let (all, mut parts) = (rows.concat(), [empty.clone(), empty]);
    for span in spans {
        let (part, start) = (&mut parts[rng.random_range(0..2)], first + span.start as u64);
        part.push_strided(start, &all[span.start..], span.len(), n).unwrap();
        if rng.random_ratio(1, 8) {
            *part = StreamSelector::from_bytes(&part.to_bytes()).unwrap();
        }
    }
    let [mut merged, other] = parts;
    merged.merge(&other).unwrap();
    assert_is_answer(&merged, &rows, first);
    assert_eq!((merged.count(), merged.coverage.runs().len()), (n as u64, n.min(1)));
}

#[test]
fn any_cutting_and_merging_gives_the_references_answer() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for &dtype in DType::ALL {
        (0..150).for_each(|_| with_element!(dtype, T => check_a_random_case::<T>(&mut rng)));
    }
}

fn check_short_chunks<T: Element>(rng: &mut ChaCha8Rng) {
    let (rows, k) = ([awkward_row::<T>(rng, 600)], rng.random_range(1..6));
    let mut stream = StreamSelector::new(k).with_largest(rng.random());
    // The second half comes first, so the first half's ties with the bar have to win.
    for (start, end) in [(300, 600), (0, 300)] {
        let len = [1, 7, 16, 40, 64][rng.random_range(0..5)];
        for (number, chunk) in rows[0][start..end].chunks(len).enumerate() {
            stream.push_at((start + number * len) as u64, chunk).unwrap();
        }
    }
    assert_is_answer(&stream, &rows, 0);
    assert!(stream.push_at(599, &rows[0][..1]).is_err() && stream.count() == 600);
    stream.clear();
    rows[0].chunks(1).for_each(|value| stream.push(value).unwrap());
    assert_is_answer(&stream, &rows, 0);
}

#[test]
fn short_chunks_give_the_references_answer() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for &dtype in DType::ALL {
        (0..60).for_each(|_| with_element!(dtype, T => check_short_chunks::<T>(&mut rng)));
    }
}

#[test]
fn a_refused_call_names_its_cause_and_changes_nothing() {
    let mut stream = StreamSelector::new(2).with_rows(2);
    stream.push_at(10, &[1, 2, 3, 4]).unwrap();
    let (before, mut overlapping) = (stream.to_bytes(), StreamSelector::new(2).with_rows(2));
    overlapping.push(&[9, 9]).unwrap();
    overlapping.push_at(11, &[9, 9]).unwrap();
    let mut far = StreamSelector::new(2).with_rows(2);
    far.push_at(u64::MAX - 1, &[9, 9]).unwrap();
    let refusals = [
        (stream.push_at(9, &[9; 4]), "position 10 has been seen"),
        (stream.push_at(0, &[9; 40]), "position 10 has been seen"),
        (stream.merge(&overlapping), "position 11 has been seen"),
        (stream.push(&[9; 3]), "among 2 rows"),
        (stream.push_strided(0, &[9; 4], 2, 3), "do not hold"),
        (stream.push_strided(0, &[9; 4], 2, 1), "do not hold"),
        (stream.push_at(u64::MAX, &[9, 9]), "must be under"),
        (stream.append(&far), "must be under"),
        (stream.merge(&StreamSelector::new(3).with_rows(2)), "the 3 largest"),
        (stream.merge(&far.with_largest(false)), "the 2 smallest"),
        (stream.merge(&StreamSelector::new(2)), "of 1 rows"),
    ];
    for (refusal, cause) in refusals {
        assert!(
            refusal.as_ref().is_err_and(|error| error.to_string().contains(cause)),
            "{refusal:?}"
        );
    }
    assert_eq!(stream.to_bytes(), before);
}

#[test]
fn stored_bytes_keep_their_form_and_damage_never_panics() {
    let mut stream = StreamSelector::new(2);
    stream.push_at(5, &[7, 1, 8]).unwrap();
    let words = [2u64, 1, 1, 1, 5, 3, 7, 8, 5, 7].map(u64::to_le_bytes);
    let bytes = [b"topkstr1i32\0\0\0\0\0", words.as_flattened()].concat();
    assert_eq!(stream.to_bytes(), bytes);
    assert!(
        StreamSelector::<u32>::from_bytes(&bytes).unwrap_err().to_string().contains("not of u32")
    );
    for at in 0..bytes.len() {
        assert!(StreamSelector::<i32>::from_bytes(&bytes[..at]).is_err());
        for byte in [0, 5, 0xff] {
            let mut damaged = bytes.clone();
            damaged[at] = byte;
            if let Ok(stream) = StreamSelector::<i32>::from_bytes(&damaged) {
                let best = stream.best();
                assert!(best.indices().len() == 2 && best.indices()[0] != best.indices()[1]);
            }
        }
    }
}

#[test]
fn a_stored_stream_of_i32_is_read_as_any_narrower_integer_that_holds_it() {
    let mut wide = StreamSelector::new(2);
    wide.push_at(1000, &[-300, 200, 7]).unwrap();
    let bytes = wide.to_bytes();
    let mut narrow = StreamSelector::<u8>::from_bytes(&bytes).unwrap();
    narrow.push(&[9]).unwrap();
    assert_eq!(
        (narrow.best().indices(), narrow.best().values()),
        (&[1001, 1003][..], &[200, 9][..])
    );
    assert!(matches!(StreamSelector::<i8>::from_bytes(&bytes), Err(Error::Mismatch(_))));
    assert!(matches!(StreamSelector::<crate::f16>::from_bytes(&bytes), Err(Error::Mismatch(_))));
}
