//! The adapter that turns a few launches into a plugin.
//!
//! It checks the problem and the buffers, enters the context, and answers an empty selection
//! itself. So an algorithm sees at least one row, and `1 <= k <= n`.

use std::marker::PhantomData;

use bytemuck::Pod;
use cudarc::driver::sys::CUstream;

use super::arguments::{Answer, Rows};
use super::context::Context;
use super::kernel::{Argument, Grid, Kernel};
use super::memory::Scratch;
use crate::{DType, Device, Error, Info, Input, Job, Output, Plugin, Problem};

/// One block a row then always fits a grid.
const MAX_ROWS: usize = i32::MAX as usize;

/// A selection on a GPU. A value of the type holds the kernels and scratch for one problem.
pub(crate) trait Algorithm: Sized + 'static {
    /// Starts from [`describe`], and does not touch the driver.
    fn info() -> Info;

    /// Loads kernels and allocates all scratch.
    fn prepare(context: &Context, problem: &Problem) -> Result<Self, Error>;

    /// Queues the work. Scratch holds whatever the last call left in it.
    fn run(&mut self, call: &Call) -> Result<(), Error>;

    /// [`Job::workload`], once the work on `stream` is done.
    #[cfg(feature = "lab")]
    fn workload(&self, _stream: CUstream) -> Result<Option<u64>, Error> {
        Ok(None)
    }
}

/// A built-in CUDA plugin that keeps the contract for f16, bf16 and the 32-bit types, on rows
/// that are not ragged.
pub(crate) fn describe(name: &str, summary: &str) -> Info {
    let dtypes = [DType::F32, DType::F16, DType::Bf16, DType::I32, DType::U32];
    Info::builtin(name, summary).with_device(Device::Cuda).with_dtypes(&dtypes).with_ragged(false)
}

/// One run: the kernels' view of the buffers, and the caller's stream.
pub(crate) struct Call {
    pub rows: Rows,
    pub answer: Answer,
    stream: CUstream,
}

impl Call {
    /// Queues a kernel.
    pub(crate) fn launch(
        &self,
        kernel: &Kernel,
        grid: impl Into<Grid>,
        arguments: &[&dyn Argument],
    ) -> Result<(), Error> {
        kernel.launch(self.stream, grid.into(), arguments)
    }

    /// Queues the setting of every byte of `scratch`.
    pub(crate) fn fill<T: Pod>(&self, scratch: &Scratch<T>, byte: u8) -> Result<(), Error> {
        scratch.fill(byte, self.stream)
    }

    /// Waits for the stream and copies `scratch` to the host, which rules out capture in a graph.
    pub(crate) fn download<T: Pod>(&self, scratch: &Scratch<T>) -> Result<Vec<T>, Error> {
        scratch.download(0, scratch.len(), self.stream)
    }
}

/// The plugin for the algorithm `A`.
pub(crate) struct OnGpu<A>(PhantomData<fn() -> A>);

impl<A: Algorithm> OnGpu<A> {
    pub(crate) const PLUGIN: Self = Self(PhantomData);
}

impl<A: Algorithm> Plugin for OnGpu<A> {
    fn info(&self) -> Info {
        A::info()
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        Ok(Box::new(GpuJob::<A>::new(problem)?))
    }

    /// Scratch is on the device, and `prepare` returns [`Error::OutOfMemory`] if it does not fit.
    fn scratch_bytes(&self, _: &Problem) -> u64 {
        0
    }
}

pub(super) struct GpuJob<A> {
    pub problem: Problem,
    /// The shape of the next run, which is the problem's or a smaller one.
    pub shape: Problem,
    context: Context,
    algorithm: Option<A>,
    /// The rows' own lengths and their own k. A list that the problem lacks has a null address.
    lists: [Scratch<u32>; 2],
    /// The stream of the first `Buffer` that the job wrote to.
    stream: Option<usize>,
}

impl<A: Algorithm> GpuJob<A> {
    pub(super) fn new(problem: &Problem) -> Result<Self, Error> {
        let problem = A::info().admit(problem)?;
        if problem.rows() > MAX_ROWS {
            return Err(Error::Unsupported(format!("a GPU takes up to {MAX_ROWS} rows")));
        }
        let context = Context::current()?;
        let algorithm =
            (problem.output_len() > 0).then(|| A::prepare(&context, &problem)).transpose()?;
        let [lens, ks] = problem.row_lists().map(|list| context.uploaded(list));
        Ok(Self {
            shape: problem.clone(),
            problem,
            context,
            algorithm,
            lists: [lens?, ks?],
            stream: None,
        })
    }

    /// Runs with the caller's lengths and values of k, where given, in place of the problem's.
    pub(super) fn run_with_lists(
        &mut self,
        input: Input<'_>,
        [lens, ks]: [Option<Input<'_>>; 2],
        output: Output<'_>,
    ) -> Result<(), Error> {
        let (address, stream) = input.device_parts(&self.shape)?;
        let list = |name, given: Option<Input<'_>>, own: &Scratch<u32>| match given {
            Some(given) => words_at(name, given, self.shape.rows(), stream.cast()),
            None => Ok(own.pointer().0),
        };
        let lists = [list("lens", lens, &self.lists[0])?, list("ks", ks, &self.lists[1])?];
        keep_to_stream(&mut self.stream, output.stream(), stream.cast())?;
        let rows = Rows::new(&self.shape, address).with_lists(lists);
        let call = Call { rows, answer: Answer::new(output, &self.shape)?, stream: stream.cast() };
        match &mut self.algorithm {
            Some(algorithm) => self.context.enter(|| algorithm.run(&call)),
            None => Ok(()),
        }
    }
}

impl<A: Algorithm> Job for GpuJob<A> {
    fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        self.run_with_lists(input, [None, None], output)
    }

    #[cfg(feature = "lab")]
    fn workload(&self) -> Result<Option<u64>, Error> {
        match (&self.algorithm, self.stream) {
            (Some(algorithm), Some(stream)) => algorithm.workload(stream as CUstream),
            _ => Ok(None),
        }
    }
}

/// Safe code must not be able to race two streams on an output, or on a job's scratch. So an output
/// that is `tied` to a stream is written on that one, which is also the `first` that the job met.
pub(super) fn keep_to_stream(
    first: &mut Option<usize>,
    tied: Option<usize>,
    stream: CUstream,
) -> Result<(), Error> {
    if let Some(tied) = tied
        && (tied != stream as usize || tied != *first.get_or_insert(tied))
    {
        return Err(Error::Mismatch("a job's buffers must all come from one `Gpu`".into()));
    }
    Ok(())
}

/// The address of the argument `name`, once it is known to hold `len` u32 values for `stream`.
pub(super) fn words_at(
    name: &str,
    words: Input<'_>,
    len: usize,
    stream: CUstream,
) -> Result<u64, Error> {
    match words.device_parts(&Problem::new(DType::U32, len, 0)) {
        Ok((address, own)) if own.cast() == stream => Ok(address),
        Ok(_) => Err(Error::Mismatch(format!("`{name}` is on another stream than the rows"))),
        Err(error) => Err(error.within(format_args!("`{name}`"))),
    }
}
