//! Offers a chunk's values to a row's shortlist.
//!
//! In a long stream few values beat the bar, so a chunk is tested against it a word at a time. If
//! there is no bar yet, or many values pass, the tuned path picks the best k of what is left. A
//! chunk therefore costs at most about one scan, one call of `auto` and 2k offers, in any order.

use fearless_simd::dispatch;

use super::{Candidate, Goal};
use crate::cpu::tuned::{Engine, Strategy};
use crate::order::{Lane, WORD, Window, for_each_kind};
use crate::shortlist::Shortlist;
use crate::{Element, Error, Input, Output, Problem};

/// The tuned path's indices have 32 bits.
const LONGEST_PIECE: usize = 1 << 31;
/// Up to this many values are offered one by one.
const FEW: usize = 16;

/// Scratch for the tuned path.
#[derive(Default)]
pub(super) struct Sifter<T> {
    engine: Option<Box<dyn Tuned>>,
    indices: Vec<u32>,
    values: Vec<T>,
}

impl<T: Default> Clone for Sifter<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T: Element> Sifter<T> {
    /// `goal.k` is at least 1, and `start` is the position of the chunk's first value.
    #[inline]
    pub(super) fn sift(
        &mut self,
        goal: Goal,
        list: &mut Shortlist<Candidate<T>>,
        start: u64,
        chunk: &[T],
    ) {
        if chunk.len() > FEW {
            return self.sift_words(goal, list, start, chunk);
        }
        for (at, &value) in chunk.iter().enumerate() {
            goal.offer(list, start + at as u64, value);
        }
    }

    #[inline(never)]
    fn sift_words(
        &mut self,
        goal: Goal,
        list: &mut Shortlist<Candidate<T>>,
        start: u64,
        chunk: &[T],
    ) {
        let mut done = 0;
        // The tuned path ends in k offers, so it is worth calling once the scan has made as many.
        let mut offers_left = goal.k.saturating_add(WORD);
        while done < chunk.len() {
            let (rest, position) = (&chunk[done..], start + done as u64);
            let bar = list.bar(goal.k);
            let piece = &rest[..rest.len().min(LONGEST_PIECE)];
            if (bar.is_none() || offers_left == 0) && piece.len().saturating_sub(WORD) / 2 > goal.k
            {
                self.offer_best(goal, list, position, piece);
                done += piece.len();
                continue;
            }
            let (skipped, mut passed) = match bar.map(|bar| window(goal, bar, position)) {
                Some(Some(window)) => first_word_in(window, rest),
                Some(None) => return,
                None => (0, u64::MAX),
            };
            let word = &rest[skipped..rest.len().min(skipped + WORD)];
            passed &= u64::MAX.unbounded_shr((WORD - word.len()) as u32);
            offers_left = offers_left.saturating_sub(passed.count_ones() as usize);
            while passed != 0 {
                let at = passed.trailing_zeros() as usize;
                goal.offer(list, position + (skipped + at) as u64, word[at]);
                passed &= passed - 1;
            }
            done += skipped + word.len();
        }
    }

    fn offer_best(
        &mut self,
        goal: Goal,
        list: &mut Shortlist<Candidate<T>>,
        start: u64,
        piece: &[T],
    ) {
        let problem = Problem::new(T::DTYPE, piece.len(), goal.k)
            .with_largest(goal.direction.is_largest())
            .with_sorted(false);
        self.indices.resize(goal.k, 0);
        self.values.resize(goal.k, T::default());
        let output = Output::new(&mut self.indices, &mut self.values);
        let done =
            self.engine.get_or_insert_with(engine::<T>).select(&problem, Input::new(piece), output);
        done.expect("the buffers were made for the problem");
        for (&index, &value) in self.indices.iter().zip(&self.values) {
            goal.offer(list, start + u64::from(index), value);
        }
    }
}

/// The values that may beat `bar` from `position` on, if any can. A tie wins only from before it.
#[inline]
fn window<T: Element>(goal: Goal, bar: &Candidate<T>, position: u64) -> Option<Window<T>> {
    let (key, least): (i64, i64) = (bar.key.into(), <T::Lane as Lane>::MIN.into());
    let limit = key.checked_sub(i64::from(bar.position < position)).filter(|&key| key >= least)?;
    goal.direction.window::<T>(T::Lane::wrap(limit))
}

/// Where the first word with a value in the window starts, and a bit for each such value. If no
/// whole word has one, it is the values after them, and the bits past their end mean nothing.
#[inline]
fn first_word_in<T: Element>(window: Window<T>, values: &[T]) -> (usize, u64) {
    let (words, tail) = bytemuck::cast_slice::<T, T::Lane>(values).as_chunks::<WORD>();
    dispatch!(crate::simd::level(), simd => for_each_kind!(window: T => 'found: {
        for (number, word) in words.iter().enumerate() {
            let passed = window.contains(simd, word);
            if passed != 0 {
                break 'found (number * WORD, passed);
            }
        }
        let mut padded = [T::Lane::wrap(0); WORD];
        padded[..tail.len()].copy_from_slice(tail);
        (words.len() * WORD, window.contains(simd, &padded))
    }))
}

/// An [`Engine`] of some element type.
trait Tuned: Send + Sync {
    fn select(
        &mut self,
        problem: &Problem,
        input: Input<'_>,
        output: Output<'_>,
    ) -> Result<(), Error>;
}

impl<T: Element> Tuned for Engine<T> {
    fn select(
        &mut self,
        problem: &Problem,
        input: Input<'_>,
        output: Output<'_>,
    ) -> Result<(), Error> {
        self.run(problem, input.values(problem)?, output.into_parts(problem)?);
        Ok(())
    }
}

/// With `lab` this crate holds the kernels of every type, and a caller's crate shares them. Without
/// it, the caller's crate compiles those of its own types alone.
fn engine<T: Element>() -> Box<dyn Tuned> {
    #[cfg(feature = "lab")]
    #[inline(never)]
    fn shared(dtype: crate::DType) -> Box<dyn Tuned> {
        crate::with_element!(dtype, T => Box::new(Engine::<T>::new(Strategy::Auto)))
    }
    #[cfg(feature = "lab")]
    return shared(T::DTYPE);
    #[cfg(not(feature = "lab"))]
    Box::new(Engine::<T>::new(Strategy::Auto))
}
