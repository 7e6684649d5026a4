//! Top-k of rows that arrive in chunks.
//!
//! Each row has a shortlist. `sift` offers it a chunk's values, `coverage` knows which positions
//! have been seen, and `bytes` lets a partial result travel.

mod bytes;
mod coverage;
mod sift;
#[cfg(all(test, feature = "lab"))]
pub(crate) mod tests;

use std::cmp::Ordering;
use std::fmt;

use self::coverage::Coverage;
use self::sift::Sifter;
use crate::order::{Direction, Threshold};
use crate::shortlist::Shortlist;
use crate::{Element, Error, Selection};

/// Up to this length a chunk is first tested inline. On Zen 5, `sift` spent as long on a call as
/// that test does on 500 values of f32.
const SHORT_CHUNK: usize = 512;

/// Top-k of a row that arrives in chunks, in O(k) memory and with 64-bit positions.
///
/// The answer is that of [`top_k`](crate::top_k) on the whole row, however it is cut up, and in
/// whatever order the parts are pushed and merged. Only the calling thread works. A call that
/// returns an error changes nothing.
///
/// ```
/// use topk_lab::StreamSelector;
///
/// let mut front = StreamSelector::new(3);
/// front.push(&[1, 9])?;
/// front.push(&[4, 7])?;
///
/// let mut back = StreamSelector::new(3);
/// back.push_at(1 << 40, &[7, 9])?;
///
/// front.merge(&back)?;
/// assert_eq!(front.best().indices(), [1, (1 << 40) + 1, 3]);
/// assert_eq!(front.best().values(), [9, 9, 7]);
/// # Ok::<(), topk_lab::Error>(())
/// ```
#[derive(Clone)]
pub struct StreamSelector<T: Element> {
    goal: Goal,
    rows: usize,
    coverage: Coverage,
    /// One for each row, from the first candidate on.
    lists: Vec<Shortlist<Candidate<T>>>,
    /// The bar of a lone row as it was after the last push. A merge may have raised the bar since.
    threshold: Option<Threshold<T>>,
    sifter: Sifter<T>,
}

impl<T: Element> StreamSelector<T> {
    /// Selects the `k` largest of one row.
    pub fn new(k: usize) -> Self {
        Self {
            goal: Goal { k, direction: Direction::new(true) },
            rows: 1,
            coverage: Coverage::default(),
            lists: Vec::new(),
            threshold: None,
            sifter: Sifter::default(),
        }
    }

    /// Selects the largest values if true, and the smallest if false. What was pushed is forgotten.
    #[must_use]
    pub fn with_largest(mut self, largest: bool) -> Self {
        self.clear();
        self.goal.direction = Direction::new(largest);
        self
    }

    /// Selects from each of `rows` rows that grow together, as the scores of a batch of queries do.
    /// What was pushed is forgotten.
    #[must_use]
    pub fn with_rows(mut self, rows: usize) -> Self {
        self.clear();
        Self { rows, ..self }
    }

    /// Forgets what was pushed.
    pub fn clear(&mut self) {
        self.coverage = Coverage::default();
        self.lists.clear();
        self.threshold = None;
    }

    /// How many values of each row have been seen.
    pub fn count(&self) -> u64 {
        self.coverage.count()
    }

    /// One past the highest position seen, which is where [`push`](Self::push) goes on.
    pub fn end(&self) -> u64 {
        self.coverage.end()
    }

    /// Takes the next values. With several rows, `chunk` holds as many for each, row after row.
    #[inline]
    pub fn push(&mut self, chunk: &[T]) -> Result<(), Error> {
        self.push_at(self.end(), chunk)
    }

    /// Takes values whose first has the position `start`. A position seen before is an error.
    #[inline(always)]
    pub fn push_at(&mut self, start: u64, chunk: &[T]) -> Result<(), Error> {
        // The chunk follows all that was seen, so a value that ties with the threshold loses.
        if let Some(threshold) = &self.threshold
            && chunk.len() <= SHORT_CHUNK
            && !threshold.may_be_beaten(chunk)
            && self.coverage.extend(start, chunk.len() as u64)
        {
            return Ok(());
        }
        self.push_rows(start, chunk)
    }

    #[inline(never)]
    fn push_rows(&mut self, start: u64, chunk: &[T]) -> Result<(), Error> {
        let (len, rows) = (chunk.len(), self.rows);
        if !len.is_multiple_of(rows) {
            return Err(Error::Mismatch(format!("{len} values do not divide among {rows} rows")));
        }
        let n = len.checked_div(rows).unwrap_or(0);
        self.push_strided(start, chunk, n, n)
    }

    /// As [`push_at`](Self::push_at), where each row has `n` values and they start `stride` apart.
    pub fn push_strided(
        &mut self,
        start: u64,
        values: &[T],
        n: usize,
        stride: usize,
    ) -> Result<(), Error> {
        let (len, rows) = (values.len(), self.rows);
        if stride < n || rows > 0 && (rows - 1).saturating_mul(stride).saturating_add(n) > len {
            return Err(Error::Mismatch(format!(
                "{len} values do not hold {rows} rows of {n} that start {stride} apart"
            )));
        }
        self.coverage.add(start, n as u64)?;
        if self.goal.k > 0 && n > 0 {
            self.lists.resize_with(rows, Shortlist::new);
            for (row, list) in self.lists.iter_mut().enumerate() {
                self.sifter.sift(self.goal, list, start, &values[row * stride..][..n]);
            }
            if let [only] = &self.lists[..] {
                let bar = only.bar(self.goal.k);
                self.threshold = bar.map(|bar| Threshold::new(self.goal.direction, bar.value));
            }
        }
        Ok(())
    }

    /// Takes in another part of the same rows, at the positions that it was given. The two must have
    /// the same k, direction and rows, and no position in common.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.merge_shifted(other, 0)
    }

    /// Takes in the part that follows this one: [`end`](Self::end) is added to its positions. So
    /// parts can be selected from before anyone knows where they start.
    pub fn append(&mut self, other: &Self) -> Result<(), Error> {
        self.merge_shifted(other, self.end())
    }

    fn merge_shifted(&mut self, other: &Self, shift: u64) -> Result<(), Error> {
        let settings = |of: &Self| (of.goal.k, of.goal.direction.is_largest(), of.rows);
        if settings(self) != settings(other) {
            let [own, other] = [settings(self), settings(other)].map(|(k, largest, rows)| {
                format!("the {k} {} of {rows} rows", if largest { "largest" } else { "smallest" })
            });
            return Err(Error::Mismatch(format!("a stream for {own} cannot take one for {other}")));
        }
        self.coverage.add_all(&other.coverage, shift)?;
        self.lists.resize_with(self.lists.len().max(other.lists.len()), Shortlist::new);
        for (list, others) in self.lists.iter_mut().zip(&other.lists) {
            for candidate in others.items() {
                self.goal.offer(list, candidate.position + shift, candidate.value);
            }
        }
        Ok(())
    }

    /// The best values so far and their positions, best first. More may be pushed afterwards.
    pub fn best(&self) -> Selection<T, u64> {
        let k = self.width();
        let places = k * self.lists.len();
        let (mut positions, mut values) = (Vec::with_capacity(places), Vec::with_capacity(places));
        for list in &self.lists {
            let best = list.clone().into_best(self.goal.k, Candidate::order);
            positions.extend(best.iter().map(|candidate| candidate.position));
            values.extend(best.iter().map(|candidate| candidate.value));
        }
        Selection::from_parts(self.rows, k, positions, values)
    }

    /// How many values each row's answer has.
    fn width(&self) -> usize {
        self.count().min(self.goal.k as u64) as usize
    }
}

impl<T: Element> fmt::Debug for StreamSelector<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamSelector")
            .field("k", &self.goal.k)
            .field("largest", &self.goal.direction.is_largest())
            .field("rows", &self.rows)
            .field("count", &self.count())
            .finish_non_exhaustive()
    }
}

/// What is wanted of each row.
#[derive(Clone, Copy)]
struct Goal {
    k: usize,
    direction: Direction,
}

impl Goal {
    #[inline]
    fn offer<T: Element>(self, list: &mut Shortlist<Candidate<T>>, position: u64, value: T) {
        let candidate = Candidate { key: self.direction.lane_key(value), value, position };
        if list.bar(self.k).is_none_or(|bar| candidate.order(bar).is_lt()) {
            list.add(candidate, self.k, Candidate::order);
        }
    }
}

#[derive(Clone, Copy)]
struct Candidate<T: Element> {
    key: T::Lane,
    value: T,
    position: u64,
}

impl<T: Element> Candidate<T> {
    #[inline(always)]
    fn order(&self, other: &Self) -> Ordering {
        let rank =
            |of: &Self| i128::from(Into::<i64>::into(of.key)) << 64 | i128::from(of.position);
        rank(self).cmp(&rank(other))
    }
}
