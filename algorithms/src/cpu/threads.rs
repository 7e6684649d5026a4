//! How many threads a problem has work for.

use crate::Problem;

/// Waking a thread takes about as long as scanning this many values, so each gets at least that.
const WORK_PER_THREAD: usize = 1 << 21;
/// A row's set-up costs as much as scanning this many values, and so does each of its winners.
const WORK_PER_ROW: usize = 1000;
const WORK_PER_WINNER: usize = 100;
/// One row is divided among threads only into parts of at least this many values.
pub(crate) const LEAST_PART: usize = 1 << 21;

/// How many of the problem's threads have enough to do.
pub(crate) fn useful_threads(problem: &Problem) -> usize {
    let row = problem
        .n()
        .saturating_add(WORK_PER_ROW)
        .saturating_add(problem.k().saturating_mul(WORK_PER_WINNER));
    (problem.rows().saturating_mul(row) / WORK_PER_THREAD).clamp(1, problem.threads())
}
