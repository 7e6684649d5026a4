//! Approximate top-k as a plugin.

use super::buckets::most_places;
use super::{Engine, Strategy};
use crate::cpu::threads::useful_threads;
use crate::recall::{Buckets, Goal};
use crate::{Element, Error, Info, Input, Job, Output, Param, Plugin, Problem, with_element};

/// The value of a parameter that is worked out from the target.
const CHOSEN: &str = "auto";

pub(crate) struct Approx;

impl Approx {
    /// The admitted problem, and its buckets unless it gets the exact answer.
    fn plan(&self, problem: &Problem) -> Result<(Problem, Option<Buckets>), Error> {
        let problem = self.info().admit(problem)?;
        let count = |name| match problem.param::<String>(name)?.as_str() {
            CHOSEN => Ok(None),
            _ => problem.param(name).map(Some),
        };
        let target = Goal::Recall(problem.param("recall")?, count("per_bucket")?);
        target.validate()?;
        let keep = count("per_bucket")?.unwrap_or(1);
        let goal = count("buckets")?.map_or(target, |count| Goal::Buckets(Buckets { count, keep }));
        goal.validate()?;
        // What is left to refuse depends on k, which a sweep may well take too far.
        let buckets = goal.buckets(problem.n(), problem.k());
        Ok((problem, buckets.map_err(|reason| Error::Unsupported(reason.to_string()))?))
    }
}

impl Plugin for Approx {
    fn info(&self) -> Info {
        Info::builtin("approx", "Approximate: keep the best of each bucket, and select among those")
            .with_exact(false)
            .with_param(Param::new("recall", "The target, above 0 and at most 1", 0.95))
            .with_param(Param::new("buckets", "Their number, in place of a target", CHOSEN))
            .with_param(Param::new("per_bucket", "How many values a bucket keeps", CHOSEN))
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        let (problem, buckets) = self.plan(problem)?;
        Ok(with_element!(problem.dtype(), T => {
            Box::new(ApproxJob { problem, buckets, engine: Engine::<T>::new(Strategy::Auto) })
        }))
    }

    fn scratch_bytes(&self, problem: &Problem) -> u64 {
        let places = self.plan(problem).ok().and_then(|plan| plan.1).map_or(0, most_places);
        // Keys and indices, and a spare of each.
        let survivors = 4 * places as u64 * problem.dtype().size().max(4) as u64;
        Strategy::Auto.scratch_bytes(problem) + survivors * 9 / 8 * useful_threads(problem) as u64
    }
}

struct ApproxJob<T: Element> {
    problem: Problem,
    buckets: Option<Buckets>,
    engine: Engine<T>,
}

impl<T: Element> Job for ApproxJob<T> {
    fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        let Self { problem, buckets, engine } = self;
        engine.run_in(*buckets, problem, input.values(problem)?, output.into_parts(problem)?);
        Ok(())
    }
}
