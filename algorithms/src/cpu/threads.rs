//! How many threads a problem has work for.
//!
//! No thread is kept spinning for the next call, so each has to be woken. On a Zen 5 virtual machine
//! that took the caller 16 to 36 µs, and the thread began 30 to 90 µs after it was asked.

use std::time::Duration;

use crate::Problem;

/// With this much work for each, a second thread that has slept long still costs under a tenth.
const TIME_PER_THREAD: Duration = Duration::from_micros(55);
/// That is the time to scan about this many values of four bytes.
const WORK_PER_THREAD: usize = 3 << 19;
/// A row's set-up costs at most as much as scanning this many, and so does each of its winners.
const WORK_PER_ROW: usize = 1000;
const WORK_PER_WINNER: usize = 100;
/// One row is divided among threads only into parts of at least this many values.
pub(crate) const LEAST_PART: usize = 1 << 21;

/// How many of the problem's threads may have enough to do, going by its shape.
pub(crate) fn useful_threads(problem: &Problem) -> usize {
    let row = (problem.n().saturating_mul(problem.dtype().size()) / 4)
        .saturating_add(WORK_PER_ROW)
        .saturating_add(problem.k().saturating_mul(WORK_PER_WINNER));
    (problem.rows().saturating_mul(row) / WORK_PER_THREAD).clamp(1, problem.threads())
}

/// How many of `most` threads have enough to do in work that would take one of them `time`.
pub(crate) fn threads_for_time(time: Duration, most: usize) -> usize {
    (time.div_duration_f64(TIME_PER_THREAD) as usize).clamp(1, most)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DType;

    #[test]
    fn threads_follow_the_bytes_of_a_shape_or_the_time_of_the_work() {
        let batch = |dtype, rows| Problem::new(dtype, 50_257, 50).with_rows(rows).with_threads(8);
        let batches = [batch(DType::F32, 8), batch(DType::F32, 64), batch(DType::Bf16, 64)];
        assert_eq!(batches.each_ref().map(useful_threads), [1, 2, 1]);
        let times = [0, 100, 120, 9000].map(Duration::from_micros);
        assert_eq!(times.map(|time| threads_for_time(time, 8)), [1, 1, 2, 8]);
    }
}
