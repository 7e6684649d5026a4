//! An open GPU: a stream, timing and graphs.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{
    CUevent, CUevent_flags, CUgraph, CUgraphExec, CUstream, CUstream_flags, CUstreamCaptureMode,
};

use super::Properties;
use super::context::Context;
use super::driver::call;
use crate::Error;

/// A device's primary context, and a stream in it. Clones share the stream.
#[derive(Clone)]
pub struct Gpu(Arc<Stream>);

struct Stream {
    context: Context,
    handle: usize,
}

impl Gpu {
    /// Opens a device and makes it the calling thread's current one, where CUDA plugins prepare
    /// their jobs. [`Error::Unavailable`] says what the machine lacks.
    pub fn open(ordinal: usize) -> Result<Self, Error> {
        let context = Context::primary(ordinal)?;
        context.make_current()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the pointer is to a live variable.
        unsafe {
            call!(cuStreamCreate(&mut handle, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))
        }?;
        Ok(Self(Arc::new(Stream { context, handle: handle as usize })))
    }

    /// Makes this the current device of another thread than the one that opened it.
    pub fn make_current(&self) -> Result<(), Error> {
        self.context().make_current()
    }

    /// The device's identity and limits.
    pub fn properties(&self) -> &Properties {
        &self.context().properties
    }

    /// The bytes of device memory that are free now.
    pub fn free_bytes(&self) -> Result<usize, Error> {
        self.context().free_bytes()
    }

    /// Waits for every stream of the context. A kernel's fault shows here at the latest.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.context().synchronize()
    }

    /// The time between two events on the stream, around whatever `queue` puts on it. The whole
    /// device is synchronised before and after. Work on another stream is not timed.
    pub fn time(&self, queue: impl FnOnce() -> Result<(), Error>) -> Result<Duration, Error> {
        self.context().enter(|| {
            let (start, end) = (Event::new()?, Event::new()?);
            self.synchronize()?;
            start.record(self.stream())?;
            queue()?;
            end.record(self.stream())?;
            self.synchronize()?;
            end.since(&start)
        })
    }

    /// Records what `queue` puts on the stream as a CUDA graph, without running it. This fails if
    /// `queue` allocates or waits.
    ///
    /// # Safety
    /// Every job, buffer and pinned array that `queue` uses must outlive the graph's launches, and
    /// pinned values must not be borrowed during one.
    pub unsafe fn capture(
        &self,
        queue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Graph, Error> {
        // SAFETY: the caller answers for the memory.
        unsafe { self.capture_and_edit(queue, |_| Ok(())) }
    }

    /// The same, where `edit` may change the graph before it is made ready to launch.
    pub(super) unsafe fn capture_and_edit(
        &self,
        queue: impl FnOnce() -> Result<(), Error>,
        edit: impl FnOnce(CUgraph) -> Result<(), Error>,
    ) -> Result<Graph, Error> {
        let (stream, mode) =
            (self.stream(), CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
        self.context().enter(|| {
            // SAFETY: the stream is live.
            unsafe { call!(cuStreamBeginCapture_v2(stream, mode)) }?;
            let queued = queue();
            let (mut graph, mut executable) = (ptr::null_mut(), ptr::null_mut());
            // SAFETY: the pointers are to live variables, and the graph is destroyed once, after
            // the executable has been made from it.
            unsafe {
                let ended = call!(cuStreamEndCapture(stream, &mut graph));
                let made = queued
                    .and(ended)
                    .and_then(|()| edit(graph))
                    .and_then(|()| call!(cuGraphInstantiateWithFlags(&mut executable, graph, 0)));
                if !graph.is_null() {
                    let _ = call!(cuGraphDestroy(graph));
                }
                made.map(|()| Graph { gpu: self.clone(), executable })
            }
        })
    }

    pub(super) fn context(&self) -> &Context {
        &self.0.context
    }

    pub(super) fn stream(&self) -> CUstream {
        self.0.handle as CUstream
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gpu").field("name", &self.properties().name).finish_non_exhaustive()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: this owns the stream. The driver finishes its work first.
        let _ =
            self.context.enter(|| unsafe { call!(cuStreamDestroy_v2(self.handle as CUstream)) });
    }
}

/// Work recorded by [`Gpu::capture`].
pub struct Graph {
    pub(super) gpu: Gpu,
    executable: CUgraphExec,
}

impl Graph {
    /// Sends the graph to the device and waits, so that its first launch does not have to.
    pub(super) fn upload(&self) -> Result<(), Error> {
        let Self { gpu, executable } = self;
        // SAFETY: both handles are live.
        gpu.context().enter(|| unsafe { call!(cuGraphUpload(*executable, gpu.stream())) })?;
        self.gpu.synchronize()
    }

    /// Queues the work on the stream that it was recorded from.
    pub fn launch(&self) -> Result<(), Error> {
        // SAFETY: both handles are live, and the caller of `capture` answers for the memory.
        self.gpu
            .context()
            .enter(|| unsafe { call!(cuGraphLaunch(self.executable, self.gpu.stream())) })
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Graph").field("gpu", &self.gpu).finish_non_exhaustive()
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this owns the graph. The driver finishes a launch in flight first.
        let _ = self.gpu.context().enter(|| unsafe { call!(cuGraphExecDestroy(self.executable)) });
    }
}

/// An event with timing, in the current context.
#[derive(Debug)]
pub(super) struct Event(pub(super) CUevent);

impl Event {
    pub(super) fn new() -> Result<Self, Error> {
        let mut event = ptr::null_mut();
        // SAFETY: the pointer is to a live variable.
        unsafe { call!(cuEventCreate(&mut event, CUevent_flags::CU_EVENT_DEFAULT as u32)) }?;
        Ok(Self(event))
    }

    /// The time from an earlier event to this one. Both have happened.
    pub(super) fn since(&self, earlier: &Self) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, and the pointer is to a live float.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, earlier.0, self.0)) }?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds).max(0.0) / 1e3))
    }

    fn record(&self, stream: CUstream) -> Result<(), Error> {
        // SAFETY: the event and the stream are live.
        unsafe { call!(cuEventRecord(self.0, stream)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this owns the event.
        let _ = unsafe { call!(cuEventDestroy_v2(self.0)) };
    }
}
