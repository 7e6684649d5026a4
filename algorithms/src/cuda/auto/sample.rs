//! Guesses a threshold that lets a little more than k values through.
//!
//! The sample ranks entries, which never tie, at scattered places. So the number of samples among a
//! row's best m entries varies no more than a Poisson count of mean m / stride, whatever the values
//! are, unless they were laid out against these very places. A wrong guess costs only time.

use super::workspace::Addresses;
use crate::cuda::adapter::Call;
use crate::cuda::arguments::entry_words;
use crate::cuda::context::Context;
use crate::cuda::kernel::Kernel;
use crate::cuda::memory::Scratch;
use crate::cuda::source::{Source, source};
use crate::{Error, Problem};

pub(super) const SOURCE: Source =
    source!("sample.cu", "narrow.cuh", "vectors.cuh", "workspace.cuh");
const GROUPS: usize = SOURCE.constant("GROUPS");

/// A sample costs a 32-byte sector, so even at this stride it touches a quarter of an f32 row.
const MIN_STRIDE: usize = 32;
/// The sample shrinks with the stride and the candidates grow with it, so it goes as the square root
/// of n. This divisor gives one block's worth of samples at n = 2^17, and 2^17 samples at 2^28.
const ROOT_PER_STRIDE: usize = 8;
/// With this many winners in the sample, the margin is already down to a third of k.
const MAX_SAMPLED_WINNERS: usize = 256;
/// The margin on either side, in standard deviations. With the two terms for small means below, a
/// guess fails in fewer than one row in a million, which a test works out.
const DEVIATIONS: f64 = 5.0;
const EXTRA_RANK: usize = 5;
const EXTRA_CAPACITY: usize = 12;

/// The size of a sample, and what to expect of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guess {
    /// A power of two: the row has one sample in each stretch of this length.
    stride: usize,
    /// The threshold is the sample of a rank from `rank` to `room`. The slack spares a round.
    rank: usize,
    room: usize,
    /// The most candidates that a row may have.
    pub capacity: usize,
}

impl Guess {
    /// For rows of thousands of values, with k at most n / 4. The sample then has `room` entries.
    pub(super) fn new(n: usize, k: usize) -> Self {
        let stride = (n.isqrt() / ROOT_PER_STRIDE).max(k / MAX_SAMPLED_WINNERS).max(MIN_STRIDE);
        let stride = stride.next_power_of_two();
        let with_margin = |mean: f64| (mean + DEVIATIONS * mean.sqrt()).ceil() as usize;
        let rank = with_margin(k as f64 / stride as f64) + EXTRA_RANK;
        let room = rank + rank / 8;
        let groups = with_margin(room as f64) + EXTRA_CAPACITY;
        // Good samples that share a group count as one, and the row's last stretch may have none.
        let stretches = groups + (groups * groups).div_ceil(GROUPS) + 1;
        Self { stride, rank, room, capacity: n.min(stretches * stride) }
    }
}

pub(super) struct Sample {
    kernel: Kernel,
    guess: Guess,
    blocks_a_row: usize,
    bests: Scratch<u64>,
}

impl Sample {
    pub(super) fn new(context: &Context, problem: &Problem, guess: Guess) -> Result<Self, Error> {
        let rows = problem.rows();
        let blocks_a_row = (problem.n() / guess.stride).div_ceil(GROUPS).next_power_of_two();
        Ok(Self {
            kernel: context.kernel(&SOURCE.with_keys_of(problem), "auto_sample")?,
            guess,
            blocks_a_row,
            bests: context.scratch(if blocks_a_row > 1 {
                rows * GROUPS * entry_words(problem)
            } else {
                0
            })?,
        })
    }

    pub(super) fn run(&self, call: &Call, workspace: &Addresses) -> Result<(), Error> {
        let (stride_bits, block_bits) = (self.guess.stride.ilog2(), self.blocks_a_row.ilog2());
        let (rank, room) = (self.guess.rank as u32, self.guess.room as u32);
        call.launch(
            &self.kernel,
            call.rows.count() * self.blocks_a_row,
            &[
                &call.rows,
                workspace,
                &self.bests.pointer(),
                &stride_bits,
                &block_bits,
                &rank,
                &room,
            ],
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The chance that a Poisson count is under `count`.
    fn chance_under(count: usize, mean: f64) -> f64 {
        let terms = (1..=count)
            .scan((-mean).exp(), |term, i| Some(std::mem::replace(term, *term * mean / i as f64)));
        terms.sum()
    }

    #[test]
    fn a_guess_fails_in_fewer_than_one_row_in_a_million() {
        let steps = |from: usize| std::iter::successors(Some(from), |x| Some(x + 1 + x / 7));
        let longest = u32::MAX as usize;
        for n in steps(8193).take_while(|&n| n < longest).chain([longest]) {
            for k in steps(1).take_while(|&k| k < n / 4).chain([n / 4]) {
                let guess @ Guess { stride, rank, room, capacity } = Guess::new(n, k);
                // A ragged row is sampled if it is longer than the capacity.
                assert!(room <= GROUPS.min(capacity / stride), "{n} {k} {guess:?}");
                let too_few = 1.0 - chance_under(rank, k as f64 / stride as f64);
                let samples = (capacity / stride - 1) as f64;
                let groups = GROUPS as f64 * (1.0 - (-samples / GROUPS as f64).exp());
                let too_many = chance_under(room, groups);
                assert!(too_few + too_many < 1e-6, "{n} {k} {guess:?}: {too_few} {too_many}");
            }
        }
    }
}
