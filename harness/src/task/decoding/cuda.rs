//! The library's own step on a GPU.

use topk_lab::cuda::{Buffer, Decoder, DeviceConstraint, Gpu};
use topk_lab::{DType, Device, Error, Info, Input, Job, Output, Plugin, Problem};

use super::step::Step;

pub(super) struct OnGpu;

impl Plugin for OnGpu {
    fn info(&self) -> Info {
        let info = Info::new(Decoder::NAME, "cuda::Decoder and DeviceConstraint, called from Rust")
            .with_version(env!("CARGO_PKG_VERSION"))
            .with_device(Device::Cuda)
            .with_dtypes(&[DType::F32, DType::F16, DType::Bf16])
            .with_nan(false);
        Decoder::params().into_iter().fold(info, Info::with_param)
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        // A worker has one GPU, whether real or emulated.
        let (gpu, step, rows) = (Gpu::open(0)?, Step::of(problem)?, problem.rows());
        // The problem's parameters hold the task's settings too, which the decoder would refuse.
        let known = Decoder::params();
        let own = problem.params().filter(|(name, _)| known.iter().any(|one| one.name() == *name));
        let logits = Problem::new(problem.dtype(), problem.n(), 1)
            .with_rows(rows)
            .with_stride(problem.stride());
        let logits = own.fold(logits, |logits, (name, value)| logits.with_param(name, value));
        let mut decoder = Decoder::with_params(&step.sampler()?, &logits)?;
        let constraint = step.constraint.as_ref().map(DeviceConstraint::new).transpose()?;
        if constraint.is_some() {
            (0..rows).try_for_each(|row| decoder.set_constraint(row, constraint.as_ref()))?;
        }
        Ok(Box::new(Writer {
            problem: problem.clone(),
            step,
            decoder,
            constraint,
            tokens: gpu.buffer(rows)?,
            probabilities: gpu.buffer(rows)?,
            texts: vec![Vec::new(); rows],
            gpu,
        }))
    }
}

struct Writer {
    problem: Problem,
    step: Step,
    decoder: Decoder,
    constraint: Option<DeviceConstraint>,
    /// This and the texts are used only under a constraint.
    tokens: Buffer<u32>,
    texts: Vec<Vec<u32>>,
    probabilities: Buffer<f32>,
    gpu: Gpu,
}

impl Job for Writer {
    fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        let (answer, _) = output.into_device_parts(&self.problem)?;
        if self.constraint.is_none() {
            return self.draw(input, answer);
        }
        // Only the host can start a new text, so it has to see each token.
        self.draw(input, address(&self.tokens)?)?;
        self.gpu.synchronize()?;
        let (places, padding) = (self.problem.k(), self.problem.n() as u32);
        let mut answers = vec![padding; self.problem.output_len()];
        for (row, token) in self.tokens.download(..)?.into_iter().enumerate() {
            let text = &mut self.texts[row];
            text.push(Decoder::token(token)?);
            answers[row * places..][..text.len()].copy_from_slice(text);
            if self.step.is_complete(text, places) {
                text.clear();
                self.decoder.set_constraint(row, self.constraint.as_ref())?;
            }
        }
        // SAFETY: the output has a place for each of these, and the device is idle.
        unsafe { self.gpu.upload_to(answer, &answers) }
    }
}

impl Writer {
    /// Queues a step on the input's stream, which writes a token for each row at `tokens`.
    fn draw(&mut self, input: Input<'_>, tokens: u64) -> Result<(), Error> {
        let (probabilities, rows) = (address(&self.probabilities)?, self.problem.rows());
        // SAFETY: both have a place for each row, and a buffer waits for the device before it ends.
        let drawn = unsafe { Output::on_device(DType::F32, tokens, probabilities, rows) };
        self.decoder.step(input, None, drawn)
    }
}

fn address<T: topk_lab::Element>(buffer: &Buffer<T>) -> Result<u64, Error> {
    Ok(buffer.input(..)?.device_parts(&Problem::new(T::DTYPE, buffer.len(), 0))?.0)
}
