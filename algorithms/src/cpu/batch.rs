//! Spreads the rows of a batch over threads, for every CPU plugin.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::threads::threads_for_time;
use crate::order::Entry;
use crate::{Element, Problem};

/// Rows are handed out in about this many pieces a thread, so that a thread which starts late or
/// gets slow rows does not hold up the rest.
const PIECES_PER_THREAD: usize = 8;
/// A shape says little of the time of short rows, which differs tenfold between algorithms. So the
/// caller first times one in this many of a thread's share of the rows, if it has that many.
const ROWS_PER_TIMED_ROW: usize = 16;
/// A caller that has done its share stays awake this long for the others. Waking it takes as long as
/// waking one of them.
const LONGEST_WAIT_AWAKE: Duration = Duration::from_micros(100);

/// One row, and the k places that its answer goes to. Here `1 <= k <= n`.
pub(crate) struct RowTask<'a, T> {
    /// The row's position in the batch.
    pub number: usize,
    pub row: &'a [T],
    pub indices: &'a mut [u32],
    pub values: &'a mut [T],
}

impl<T: Element> RowTask<'_, T> {
    /// Stands in an array where there is no row.
    #[inline]
    pub(crate) fn none() -> Self {
        Self { number: 0, row: &[], indices: &mut [], values: &mut [] }
    }

    pub(crate) fn k(&self) -> usize {
        self.indices.len()
    }

    /// Writes the first k of `entries` as the answer. Values come from the row, since a key has
    /// lost the sign of a zero and the bits of a NaN.
    #[inline]
    pub(crate) fn write(&mut self, entries: &[T::Entry]) {
        let places = self.indices.iter_mut().zip(self.values.iter_mut());
        for ((index, value), entry) in places.zip(entries) {
            *index = entry.index();
            *value = self.row[entry.index() as usize];
        }
    }
}

/// Some consecutive rows of a batch. It leaves out those that yield nothing.
pub(crate) struct Rows<'a, T> {
    problem: &'a Problem,
    input: &'a [T],
    next: usize,
    indices: &'a mut [u32],
    values: &'a mut [T],
}

impl<'a, T> Rows<'a, T> {
    /// Up to `len` values of the input from the next row on.
    #[inline]
    pub(crate) fn upcoming(&self, len: usize) -> &'a [T] {
        let rest = self.input.get(self.next * self.problem.stride()..).unwrap_or_default();
        &rest[..len.min(rest.len())]
    }

    #[inline]
    pub(crate) fn problem(&self) -> &'a Problem {
        self.problem
    }

    /// How many rows are left.
    #[inline]
    pub(crate) fn count_left(&self) -> usize {
        self.indices.len() / self.problem.k()
    }

    /// Takes the next `count` rows away, or all that are left.
    #[inline]
    pub(crate) fn split_off(&mut self, count: usize) -> Self {
        let (len, next) = (self.indices.len().min(count * self.problem.k()), self.next);
        let indices = self.indices.split_off_mut(..len).unwrap_or_default();
        let values = self.values.split_off_mut(..len).unwrap_or_default();
        self.next += count;
        Self { problem: self.problem, input: self.input, next, indices, values }
    }

    /// The input from the next row on, and the places of the answers that are left.
    #[inline]
    pub(crate) fn buffers(&mut self) -> (&'a [T], &mut [u32], &mut [T]) {
        (self.upcoming(usize::MAX), self.indices, self.values)
    }
}

impl<'a, T> Iterator for Rows<'a, T> {
    type Item = RowTask<'a, T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (problem, number) = (self.problem, self.next);
            let indices = self.indices.split_off_mut(..problem.k())?;
            let values = self.values.split_off_mut(..problem.k())?;
            self.next += 1;
            let k = problem.row_k(number);
            if k > 0 {
                let row = &self.input[number * problem.stride()..][..problem.row_len(number)];
                let (indices, values) = (&mut indices[..k], &mut values[..k]);
                return Some(RowTask { number, row, indices, values });
            }
        }
    }
}

/// Calls `select` on every row, on at most one thread for each element of `scratch`.
///
/// The buffers have been checked against the problem. With k = 0 there is nothing to do.
pub(crate) fn for_each_row<T: Element, W: Send>(
    problem: &Problem,
    input: &[T],
    output: (&mut [u32], &mut [T]),
    scratch: &mut [W],
    select: &(dyn Fn(&mut W, RowTask<'_, T>) + Sync),
) {
    for_each_piece(problem, input, output, scratch, &|scratch, rows| {
        rows.for_each(|task| select(scratch, task));
    });
}

/// The same, for a `select` that takes several rows at a time.
pub(crate) fn for_each_piece<T: Element, W: Send>(
    problem: &Problem,
    input: &[T],
    (indices, values): (&mut [u32], &mut [T]),
    scratch: &mut [W],
    select: &(dyn Fn(&mut W, Rows<'_, T>) + Sync),
) {
    let k = problem.k();
    if indices.is_empty() {
        return;
    }
    if let [only] = scratch {
        return select(only, Rows { problem, input, next: 0, indices, values });
    }
    let (all, mut threads) = (problem.rows(), scratch.len());
    // The first rows of a ragged batch may be its shortest.
    let is_timed = all >= threads * ROWS_PER_TIMED_ROW && !problem.is_ragged();
    let timed = if is_timed { all.div_ceil(threads * ROWS_PER_TIMED_ROW) } else { 0 };
    let (first_indices, indices) = indices.split_at_mut(timed * k);
    let (first_values, values) = values.split_at_mut(timed * k);
    if is_timed {
        let start = Instant::now();
        let rows = Rows { problem, input, next: 0, indices: first_indices, values: first_values };
        select(&mut scratch[0], rows);
        let rest = start.elapsed().mul_f64((all - timed) as f64 / timed as f64);
        threads = threads_for_time(rest, threads);
    }
    if let [only] = &mut scratch[..threads] {
        return select(only, Rows { problem, input, next: timed, indices, values });
    }
    let rows = all.div_ceil(threads * PIECES_PER_THREAD);
    let pieces = indices.chunks_mut(rows * k).zip(values.chunks_mut(rows * k)).enumerate();
    let queue = Mutex::new(pieces);
    let take = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    in_parallel(&mut scratch[..threads], &|_, scratch| {
        while let Some((piece, (indices, values))) = take() {
            select(scratch, Rows { problem, input, next: timed + piece * rows, indices, values });
        }
    });
}

/// Runs `work` once for each element of `scratch`, with its position: the first on the calling
/// thread, which would otherwise sleep, and the rest in rayon's pool.
pub(crate) fn in_parallel<W: Send>(scratch: &mut [W], work: &(dyn Fn(usize, &mut W) + Sync)) {
    let Some((first, rest)) = scratch.split_first_mut() else {
        return;
    };
    let unfinished = &AtomicUsize::new(rest.len());
    rayon::in_place_scope(|scope| {
        for (position, scratch) in (1..).zip(rest) {
            scope.spawn(move |_| {
                work(position, scratch);
                unfinished.fetch_sub(1, Ordering::Relaxed);
            });
        }
        work(0, first);
        // A thread of the pool has jobs to run while it waits, and rayon sees to that.
        if rayon::current_thread_index().is_none() {
            let start = Instant::now();
            while unfinished.load(Ordering::Relaxed) > 0 && start.elapsed() < LONGEST_WAIT_AWAKE {
                thread::yield_now();
            }
        }
    });
}

/// How many rows are worked on at once: at least one, and no more than threads or rows.
pub(crate) fn row_threads(problem: &Problem) -> usize {
    problem.threads().min(problem.rows()).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DType;

    #[test]
    fn each_row_is_answered_once_in_its_own_place_however_long_it_takes() {
        for (rows, micros) in [(3, 0), (32, 0), (101, 0), (32, 200), (101, 200)] {
            let problem = Problem::new(DType::U32, 1, 1).with_rows(rows);
            let input = Vec::from_iter(0..rows as u32);
            let (mut indices, mut values, mut counts) = (vec![0; rows], vec![0; rows], [0; 2]);
            let output = (&mut indices[..], &mut values[..]);
            for_each_row(&problem, &input, output, &mut counts, &|count, task| {
                thread::sleep(Duration::from_micros(micros));
                (task.indices[0], task.values[0]) = (task.number as u32, task.row[0]);
                *count += 1;
            });
            assert_eq!((&indices, &values, counts[0] + counts[1]), (&input, &input, rows));
        }
    }
}
