//! `cuda-auto` for an engine, with no registry.

use super::Auto;
use crate::cuda::adapter::GpuJob;
use crate::{Error, Input, Job, Output, Problem};

/// The tuned top-k on a GPU, set up for one [`Problem`].
///
/// It works on the caller's own device memory and stream. A run only queues kernels, so it can be
/// captured in a CUDA graph, which the selector must outlive. Dropping it waits for the device.
///
/// ```no_run
/// use std::ffi::c_void;
/// use topk_lab::{DType, Error, Input, Output, Problem, cuda::Selector};
///
/// # fn engine(logits: u64, indices: u64, values: u64, stream: *mut c_void) -> Result<(), Error> {
/// // Once, with the engine's context current.
/// let problem = Problem::new(DType::Bf16, 128_256, 50).with_rows(64);
/// let mut selector = Selector::new(&problem)?;
///
/// // At each step.
/// // SAFETY: the addresses and the stream are the engine's, and outlive the queued work.
/// let (input, output) = unsafe {
///     (
///         Input::on_device(DType::Bf16, logits, problem.input_len(), stream),
///         Output::on_device(DType::Bf16, indices, values, problem.output_len()),
///     )
/// };
/// selector.run(input, output)?;
/// # Ok(())
/// # }
/// ```
pub struct Selector(GpuJob<Auto>);

// An engine may move a selector between threads: it enters its context on whichever uses it.
const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<Selector>();
};

impl Selector {
    /// Compiles the kernels if need be, and allocates all scratch, in the calling thread's current
    /// CUDA context, or in device 0's primary context if there is none. It may wait for the device.
    pub fn new(problem: &Problem) -> Result<Self, Error> {
        GpuJob::new(problem).map(Self)
    }

    /// Gives later runs a smaller shape, so that one selector serves a batch that grows. `rows` and `n`
    /// are at most those that it was made for, and `n` is at least its k. It neither allocates nor waits.
    pub fn reshape(&mut self, rows: usize, n: usize, stride: usize) -> Result<(), Error> {
        let made = &self.0.problem;
        let (most_rows, most_n, k) = (made.rows(), made.n(), made.k());
        if rows > most_rows || !(k..=most_n).contains(&n) {
            return Err(Error::Mismatch(format!(
                "this selector takes up to {most_rows} rows of {k} to {most_n} values, not {rows} of {n}"
            )));
        }
        let shape = Problem::new(made.dtype(), n, k).with_rows(rows).with_stride(stride);
        shape.validate()?;
        self.0.shape = shape.with_largest(made.largest()).with_sorted(made.sorted());
        Ok(())
    }

    /// Queues the selection on the input's stream. It neither allocates nor waits.
    pub fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        self.0.run(input, output)
    }

    /// The same, for rows whose lengths or k change from step to step. Each list is in device memory
    /// on the input's stream, has a `u32` for each row, and takes the place of the problem's own.
    ///
    /// The host never reads them, so a captured graph follows their contents. A length is clamped to
    /// the problem's n, and a k to the problem's k and the row's length. Each row still has k places
    /// in the output, and those that it does not fill are left as they were.
    ///
    /// ```no_run
    /// use topk_lab::{DType, Problem, cuda::{Gpu, Selector}};
    ///
    /// let gpu = Gpu::open(0)?;
    /// let mut selector = Selector::new(&Problem::new(DType::F32, 3, 1).with_rows(2))?;
    /// let (mut scores, mut lens) = (gpu.buffer(6)?, gpu.buffer(2)?);
    /// let (mut indices, mut values) = (gpu.buffer(2)?, gpu.buffer::<f32>(2)?);
    /// scores.upload(0, &[1_f32, 2.0, 9.0, 4.0, 5.0, 6.0])?;
    /// lens.upload(0, &[2_u32, 3])?;
    /// let output = values.output(&mut indices, ..)?;
    /// selector.run_ragged(scores.input(..)?, Some(lens.input(..)?), None, output)?;
    /// assert_eq!(indices.download(..)?, [1, 2]);
    /// # Ok::<(), topk_lab::Error>(())
    /// ```
    pub fn run_ragged(
        &mut self,
        input: Input<'_>,
        lens: Option<Input<'_>>,
        ks: Option<Input<'_>>,
        output: Output<'_>,
    ) -> Result<(), Error> {
        self.0.run_with_lists(input, [lens, ks], output)
    }
}

impl std::fmt::Debug for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Selector").field("problem", &self.0.problem).finish_non_exhaustive()
    }
}
