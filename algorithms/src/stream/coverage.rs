//! The positions that a stream has seen, so that none is counted twice.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Error;

/// Runs of positions, which are not empty and do not touch.
#[derive(Clone, Default)]
pub(super) struct Coverage {
    /// The highest run, which most chunks only lengthen. It is `0..0` until there is one.
    last: Range<u64>,
    /// The end of each other run, by its start.
    earlier: BTreeMap<u64, u64>,
    /// The positions in those.
    earlier_count: u64,
}

impl Coverage {
    #[inline]
    pub(super) fn count(&self) -> u64 {
        self.earlier_count + (self.last.end - self.last.start)
    }

    #[inline]
    pub(super) fn end(&self) -> u64 {
        self.last.end
    }

    /// The start and the length of each run.
    pub(super) fn runs(&self) -> impl ExactSizeIterator<Item = (u64, u64)> {
        let all = self.earlier.iter().chain([(&self.last.start, &self.last.end)]);
        let all = all.map(|(&start, &end)| (start, end - start)).filter(|&(_, len)| len > 0);
        Vec::from_iter(all).into_iter()
    }

    pub(super) fn contains(&self, position: u64) -> bool {
        position.checked_add(1).is_some_and(|end| self.any_seen(position, end).is_some())
    }

    /// Adds the positions if they come right after the highest, and says whether it did.
    #[inline(always)]
    pub(super) fn extend(&mut self, start: u64, len: u64) -> bool {
        let end = start.checked_add(len).filter(|_| start == self.last.end);
        end.map(|end| self.last.end = end).is_some()
    }

    pub(super) fn add(&mut self, start: u64, len: u64) -> Result<(), Error> {
        if len == 0 || self.extend(start, len) {
            return Ok(());
        }
        let end = past(start, len)?;
        self.expect_unseen(start, end)?;
        let (count, runs) = (self.count() + len, &mut self.earlier);
        runs.extend((!self.last.is_empty()).then_some((self.last.start, self.last.end)));
        let end = runs.remove(&end).unwrap_or(end);
        let before = runs.range(..start).next_back().filter(|&(_, &end)| end == start);
        runs.insert(before.map_or(start, |(&start, _)| start), end);
        let (start, end) = runs.pop_last().expect("a run was just added");
        (self.last, self.earlier_count) = (start..end, count - (end - start));
        Ok(())
    }

    /// Adds all of `other`, moved up by `shift`, or on an error none of it.
    pub(super) fn add_all(&mut self, other: &Self, shift: u64) -> Result<(), Error> {
        past(other.end(), shift)?;
        let runs = || other.runs().map(|(start, len)| (start + shift, len));
        runs().try_for_each(|(start, len)| self.expect_unseen(start, start + len))?;
        runs().try_for_each(|(start, len)| self.add(start, len))
    }

    fn expect_unseen(&self, start: u64, end: u64) -> Result<(), Error> {
        self.any_seen(start, end).map_or(Ok(()), |seen| {
            Err(Error::Invalid(format!(
                "position {seen} has been seen already; give each chunk its own start, or append \
                 parts that each count from 0"
            )))
        })
    }

    /// A position from `start` and under `end` that has been seen.
    fn any_seen(&self, start: u64, end: u64) -> Option<u64> {
        let (&seen, &seen_end) = match self.last.start < end {
            true => (&self.last.start, &self.last.end),
            false => self.earlier.range(..end).next_back()?,
        };
        (seen_end > start).then(|| seen.max(start))
    }
}

fn past(start: u64, len: u64) -> Result<u64, Error> {
    let too_far = || Error::Invalid(format!("a stream's positions must be under {}", u64::MAX));
    start.checked_add(len).ok_or_else(too_far)
}
