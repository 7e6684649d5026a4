//! The route that takes any n, k and type, in several launches.
//!
//! A row's *pool* is the row itself or, if it is long, the candidates that `sample` and `filter` find
//! in one read. `pick` or `radix` then selects from the pool exactly.

use super::filter::Filter;
use super::pick::{self, Pick, Slices};
use super::radix::Radix;
use super::sample::{Guess, Sample};
use super::workspace::Workspace;
use crate::cuda::adapter::Call;
use crate::cuda::arguments::entry_words;
use crate::cuda::context::Context;
use crate::cuda::finish::Finish;
use crate::cuda::memory::{Pointer, Scratch};
use crate::{Error, Problem};

/// One block should take a shorter row sooner than two more launches would.
const FILTER_FROM_N: usize = 8193;
/// With n / k under this, 8-byte candidates and their margin would be about as large as the row.
const FILTER_FROM_RATIO: usize = 4;
/// Past this k, one block's passes over a pool should outlast the radix stage's seven launches.
const MAX_PICKED: usize = 16_384;
/// Every slice makes its own passes over the pool. Past this size they should outlast a radix stage and a sort.
const MAX_SLICED_POOL: usize = 1 << 17;

pub(super) struct Staged {
    sieve: Option<(Sample, Filter)>,
    select: Select,
    /// The k winners of each row, and their sort.
    sort: Option<(Scratch<u64>, Finish)>,
    workspace: Workspace,
}

enum Select {
    Pick(Pick),
    Slices(Slices),
    Radix(Radix),
}

impl Staged {
    pub(super) fn new(context: &Context, problem: &Problem) -> Result<Self, Error> {
        let (rows, n, k) = (problem.rows(), problem.n(), problem.k());
        let (words, multiprocessors) = (entry_words(problem), context.properties.multiprocessors);
        let guess = (n >= FILTER_FROM_N && k <= n / FILTER_FROM_RATIO).then(|| Guess::new(n, k));
        let capacity = guess.map_or(0, |guess| guess.capacity);
        let pool = guess.map_or(n, |guess| guess.capacity);
        let sieve = match guess {
            Some(guess) => {
                Some((Sample::new(context, problem, guess)?, Filter::new(context, problem)?))
            }
            None => None,
        };

        let is_long_sort = problem.sorted() && k > pick::most_sorted(problem);
        let slices_fit =
            pool <= MAX_SLICED_POOL && rows * Slices::count(problem) <= 2 * multiprocessors;
        let select = if is_long_sort && slices_fit {
            Select::Slices(Slices::new(context, problem)?)
        } else if k > MAX_PICKED && rows < multiprocessors {
            Select::Radix(Radix::new(context, problem, pool)?)
        } else {
            Select::Pick(Pick::new(context, problem, pool)?)
        };
        let sort = if is_long_sort && !slices_fit {
            Some((context.scratch(rows * k * words)?, Finish::new(context, problem, k)?))
        } else {
            None
        };
        // A row that one block takes whole has nothing to hand on.
        let shared_rows = if n >= FILTER_FROM_N { rows } else { 0 };
        Ok(Self {
            sieve,
            select,
            sort,
            workspace: Workspace::new(context, problem, shared_rows, capacity)?,
        })
    }

    pub(super) fn run(&self, call: &Call) -> Result<(), Error> {
        let workspace = &self.workspace.addresses();
        if let Some((sample, filter)) = &self.sieve {
            sample.run(call, workspace)?;
            filter.run(call, workspace)?;
        }
        let winners = self.sort.as_ref().map_or(Pointer::NULL, |(winners, _)| winners.pointer());
        match &self.select {
            Select::Pick(pick) => pick.run(call, workspace, winners)?,
            Select::Slices(slices) => slices.run(call, workspace)?,
            Select::Radix(radix) => radix.run(call, workspace, winners)?,
        }
        self.sort.as_ref().map_or(Ok(()), |(_, finish)| finish.run(call, winners))
    }
}

const _: () = assert!(
    FILTER_FROM_N <= pick::SPLIT_FROM && FILTER_FROM_N <= MAX_PICKED,
    "a row that several blocks take needs a state"
);
