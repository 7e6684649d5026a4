//! The library's own step.

use topk_lab::decoding::{Constraint, Logit, Matcher, Sampler};
use topk_lab::{DType, Error, Info, Input, Job, Output, Plugin, Problem, bf16, f16};

use super::step::Step;

pub(super) struct Native;

impl Plugin for Native {
    fn info(&self) -> Info {
        Info::new("decode", "Sampler and Constraint, called from Rust")
            .with_version(env!("CARGO_PKG_VERSION"))
            .with_dtypes(&[DType::F32, DType::F16, DType::Bf16])
            .with_nan(false)
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        let step = Step::of(problem)?;
        Ok(Box::new(Writer {
            problem: problem.clone(),
            sampler: step.sampler()?,
            matcher: step.constraint.as_ref().map(Constraint::start),
            text: Vec::with_capacity(problem.k()),
        }))
    }
}

struct Writer {
    problem: Problem,
    sampler: Sampler,
    matcher: Option<Matcher>,
    text: Vec<u32>,
}

impl Job for Writer {
    fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        match self.problem.dtype() {
            DType::F16 => self.step::<f16>(input, output),
            DType::Bf16 => self.step::<bf16>(input, output),
            _ => self.step::<f32>(input, output),
        }
    }
}

impl Writer {
    fn step<T: Logit>(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        let Self { problem, sampler, matcher, text } = self;
        if text.len() == problem.k() || matcher.as_ref().is_some_and(Matcher::is_finished) {
            matcher.iter_mut().try_for_each(|matcher| matcher.rollback(text.len()))?;
            text.clear();
        }
        let mask = matcher.as_mut().map(Matcher::draw_mask).transpose()?;
        let drawn = sampler.sample(input.values::<T>(problem)?, mask)?;
        let token = matcher.as_mut().map_or(Ok(drawn), |matcher| matcher.accept(drawn))?;
        text.push(token);
        let (written, padding) = output.into_parts::<T>(problem)?.0.split_at_mut(text.len());
        written.copy_from_slice(text);
        padding.fill(problem.n() as u32);
        Ok(())
    }
}
