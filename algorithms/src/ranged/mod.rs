//! Ranged top-k: each row yields a number of values that its data decides, or a stretch of ranks.

mod mass;
#[cfg(all(test, feature = "lab"))]
mod tests;
mod worker;

use std::ops::RangeInclusive;

use self::worker::{Rows, Worker};
use crate::cpu::batch::in_parallel;
use crate::cpu::threads::useful_threads;
use crate::select::whole_rows;
use crate::{Element, Error, Input, Problem, Selection};

/// Selects between k1 and k2 values of each row, or those ranked k1 to k2. They come best first,
/// in the order of [`top_k`](crate::top_k), and both bounds are clamped to the row's length.
///
/// ```
/// use topk_lab::RangedSelector;
///
/// let mut experts = RangedSelector::by_threshold(1..=3, 0.25);
/// let two_rows = [0.1, 0.5, 0.1, 0.3, 0.2, 0.2, 0.1, 0.2];
/// let chosen = experts.select_rows(&two_rows, 4)?;
/// assert_eq!(chosen.row(0), Some((&[1, 3][..], &[0.5, 0.3][..])));
/// assert_eq!(chosen.row(1), Some((&[0][..], &[0.2][..])));
/// # Ok::<(), topk_lab::Error>(())
/// ```
pub struct RangedSelector<T: Element> {
    request: Request<T>,
    threads: Option<usize>,
    /// One for each thread that has been used. The first gathers the answers of all.
    workers: Vec<Worker<T>>,
}

#[derive(Clone, Copy, Debug)]
struct Request<T> {
    rule: Rule<T>,
    k1: usize,
    k2: usize,
    largest: bool,
}

#[derive(Clone, Copy, Debug)]
enum Rule<T> {
    Threshold(T),
    Mass { share: f64, softmax: bool },
    Ranks,
}

impl<T: Element> RangedSelector<T> {
    /// The values that are at least as good as `threshold`, but no fewer and no more than `counts`
    /// allows.
    pub fn by_threshold(counts: RangeInclusive<usize>, threshold: T) -> Self {
        Self::new(counts, Rule::Threshold(threshold))
    }

    /// The fewest of the largest values that add up to `share` of their row's sum, but no fewer and
    /// no more than `counts` allows. A value that is negative, infinite or NaN is an error.
    ///
    /// ```
    /// let mut most = topk_lab::RangedSelector::by_mass(1..=4, 0.75);
    /// assert_eq!(most.select(&[10, 50, 30, 10])?.values(), [50, 30]);
    /// # Ok::<(), topk_lab::Error>(())
    /// ```
    pub fn by_mass(counts: RangeInclusive<usize>, share: f64) -> Self {
        Self::new(counts, Rule::Mass { share, softmax: false })
    }

    /// The same for logits, whose mass is their softmax: top-p, within bounds. A NaN is an error.
    ///
    /// ```
    /// let mut nucleus = topk_lab::RangedSelector::by_softmax(1..=4, 0.9);
    /// assert_eq!(nucleus.select(&[-3.0, 2.0, 1.0, -1.0])?.indices(), [1, 2]);
    /// # Ok::<(), topk_lab::Error>(())
    /// ```
    pub fn by_softmax(counts: RangeInclusive<usize>, share: f64) -> Self {
        Self::new(counts, Rule::Mass { share, softmax: true })
    }

    /// The values with these ranks, where the best has rank 1. Ranks past the row's end yield nothing.
    ///
    /// ```
    /// let mut runners_up = topk_lab::RangedSelector::by_rank(2..=3);
    /// assert_eq!(runners_up.select(&[7, 3, 9, 1])?.values(), [7, 3]);
    /// # Ok::<(), topk_lab::Error>(())
    /// ```
    pub fn by_rank(ranks: RangeInclusive<usize>) -> Self {
        Self::new(ranks, Rule::Ranks)
    }

    fn new(bounds: RangeInclusive<usize>, rule: Rule<T>) -> Self {
        let (k1, k2) = bounds.into_inner();
        let request = Request { rule, k1, k2, largest: true };
        Self { request, threads: None, workers: Vec::new() }
    }

    /// Selects the largest values if true, and the smallest if false, which a mass does not allow.
    #[must_use]
    pub fn with_largest(mut self, largest: bool) -> Self {
        self.request.largest = largest;
        self
    }

    /// Limits the threads that work on one call, as [`Selector`](crate::Selector::with_threads)'s does.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Selects from one row.
    pub fn select(&mut self, row: &[T]) -> Result<&Selection<T>, Error> {
        self.select_strided(row, 1, row.len(), row.len())
    }

    /// Selects from each row of `n` values. `values` holds a whole number of them.
    pub fn select_rows(&mut self, values: &[T], n: usize) -> Result<&Selection<T>, Error> {
        self.select_strided(values, whole_rows(values.len(), n)?.unwrap_or(0), n, n)
    }

    /// Selects from `rows` rows of `n` values, which start `stride` values apart.
    pub fn select_strided(
        &mut self,
        values: &[T],
        rows: usize,
        n: usize,
        stride: usize,
    ) -> Result<&Selection<T>, Error> {
        let request = self.request;
        request.validate()?;
        let problem = Problem::new(T::DTYPE, n, request.k1)
            .with_rows(rows)
            .with_stride(stride)
            .with_threads(self.threads.unwrap_or(usize::MAX));
        problem.validate()?;
        let values = Input::new(values).values(&problem)?;
        let threads = match (useful_threads(&problem), self.threads) {
            (useful @ 2.., None) => useful.min(rayon::current_num_threads()),
            (useful, _) => useful,
        };
        let count = threads.min(rows).max(1);
        if self.workers.len() < count {
            self.workers.resize_with(count, Worker::new);
        }
        let work = |number: usize, worker: &mut Worker<T>| {
            let start = |number: usize| rows.min(number * rows.div_ceil(count));
            let rows = Rows { values, n, stride, numbers: start(number)..start(number + 1) };
            worker.outcome = worker.answer(request, rows, threads / count);
        };
        match &mut self.workers[..count] {
            [only] => work(0, only),
            several => in_parallel(several, &work),
        }
        let (first, others) = self.workers[..count].split_first_mut().expect("there is one");
        first.outcome.clone()?;
        for other in others {
            other.outcome.clone()?;
            other.selection.rows().for_each(|row| first.selection.push_row(row));
        }
        Ok(&first.selection)
    }
}

impl<T: Element> std::fmt::Debug for RangedSelector<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RangedSelector")
            .field("request", &self.request)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}

impl<T: Element> Request<T> {
    fn validate(self) -> Result<(), Error> {
        let Self { rule, k1, k2, largest } = self;
        let fault = match rule {
            _ if k1 > k2 => format!("k1 = {k1} is more than k2 = {k2}"),
            Rule::Ranks if k1 == 0 => "the best value has rank 1, so k1 cannot be 0".to_owned(),
            Rule::Threshold(limit) if limit.partial_cmp(&limit).is_none() => {
                "the threshold is NaN".to_owned()
            }
            Rule::Mass { share, .. } if !(0.0..=1.0).contains(&share) => {
                format!("the mass is a share, from 0 to 1, and cannot be {share}")
            }
            Rule::Mass { .. } if !largest => "a mass is taken from the largest values".to_owned(),
            _ => return Ok(()),
        };
        Err(Error::Invalid(fault))
    }
}
