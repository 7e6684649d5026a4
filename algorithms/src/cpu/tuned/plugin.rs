//! The strategies as plugins.

use super::choice::{Choice, Route};
use super::sieve::most_candidates;
use super::{Engine, Strategy, stored};
use crate::cpu::threads::useful_threads;
use crate::simd::{self, BEST, levels};
use crate::tuning::AUTO;
use crate::{Element, Error, Info, Input, Job, Output, Param, Plugin, Problem, with_element};

impl Plugin for Strategy {
    fn info(&self) -> Info {
        match self {
            Self::Auto => Info::builtin(
                "auto",
                "The tuned path: SIMD, threads, and the better strategy for the shape",
            )
            .with_param(
                Param::new("simd", "Its own instruction set. With best, it follows --simd", BEST)
                    .with_choices(levels().into_iter().map(|(name, _)| name)),
            )
            .with_param(
                Param::new(
                    Route::PARAM,
                    "How candidates are found. `topk tune` sets what auto means",
                    AUTO,
                )
                .with_choices(Route::NAMED.map(|(name, _)| name)),
            )
            .with_param(
                Param::new(
                    Choice::STREAMS_PARAM,
                    "How many parts of a long row are read side by side",
                    AUTO,
                )
                .with_choices(Choice::NAMED_STREAMS.map(|(name, _)| name)),
            ),
            Self::BlockMaxima => Info::builtin(
                "block-maxima",
                "Maxima of blocks give a safe threshold; revisit few blocks",
            ),
            Self::SampledThreshold => Info::builtin(
                "sampled-threshold",
                "Guess a threshold from a sample, and filter once",
            ),
        }
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        let problem = self.info().admit(problem)?;
        let chosen = problem.param::<String>("simd").unwrap_or_default();
        let level = levels()
            .into_iter()
            .find(|(name, _)| *name == chosen && chosen != BEST)
            .map_or_else(simd::level, |(_, level)| level);
        Ok(with_element!(problem.dtype(), T => {
            let engine = Engine::<T>::at_level(*self, level).with_choice(choice_of(&problem));
            Box::new(TunedJob { problem, engine })
        }))
    }

    fn scratch_bytes(&self, problem: &Problem) -> u64 {
        let (n, k, size) = (problem.n() as u64, problem.k() as u64, problem.dtype().size() as u64);
        let route = choice_of(problem).or(stored::choice(problem, simd::level())).route;
        // The rules take a row whole from k = n/6 at the earliest.
        let is_whole = 6 * k >= n || route == Route::All;
        let most = if is_whole { n } else { most_candidates(problem.n(), problem.k()) as u64 };
        // Keys and indices, and a spare of each.
        let candidates = 4 * most * size.max(4);
        // Witnesses or a sample, and the maxima of blocks.
        let limit = (n.min(8 * k + 256) + n.min(16 * (n * k).isqrt() + 64)) * size;
        // The tables of a scatter, and the lanes of a batch.
        let fixed = if most > 1 << 14 { 160 << 10 } else { 0 }
            + if problem.rows() > 1 { 96 << 10 } else { 0 };
        ((candidates + limit) * 9 / 8 + (64 << 10) + fixed) * useful_threads(problem) as u64
    }
}

fn choice_of(problem: &Problem) -> Choice {
    problem
        .params()
        .fold(Choice::AUTO, |choice, (name, value)| choice.with(name, value).unwrap_or(choice))
}

struct TunedJob<T: Element> {
    problem: Problem,
    engine: Engine<T>,
}

impl<T: Element> Job for TunedJob<T> {
    fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        let problem = &self.problem;
        self.engine.run(problem, input.values(problem)?, output.into_parts(problem)?);
        Ok(())
    }
}
