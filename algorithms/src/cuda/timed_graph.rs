//! Graphs that hold their own timing events, so that no work of the host is in a time.

use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::{CUevent_record_flags, CUgraph, CUgraphNode};

use super::driver::call;
use super::gpu::Event;
use super::{Gpu, Graph, nodes};
use crate::Error;

/// Work and marks that were recorded by [`Gpu::capture_timed`].
#[derive(Debug)]
pub struct TimedGraph {
    graph: Graph,
    events: Vec<Event>,
}

/// The places in a graph at which the device reads its clock.
#[derive(Debug)]
pub struct Marks<'a> {
    gpu: &'a Gpu,
    events: Vec<Event>,
}

/// What [`Gpu::time_kernels`] measured.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelTimes {
    /// The name and time of each kernel, in launch order. A `memset` or a `copy` counts as one.
    pub kernels: Vec<(String, Duration)>,
    /// The time between two events with nothing between them. It is not taken out of the others.
    pub timer: Duration,
}

impl Gpu {
    /// As [`capture`](Self::capture), where `queue` also marks the places that are timed. The graph
    /// is on the device when this returns, and all other work is done.
    ///
    /// ```no_run
    /// use topk_lab::cuda::{Gpu, Reader};
    ///
    /// let gpu = Gpu::open(0)?;
    /// let (reader, buffer) = (Reader::new(&gpu)?, gpu.buffer::<f32>(1 << 17)?);
    /// // SAFETY: the reader and the buffer outlive the graph.
    /// let graph = unsafe {
    ///     gpu.capture_timed(|marks| {
    ///         marks.add()?;
    ///         (0..100).try_for_each(|_| reader.queue_read(&buffer, ..))?;
    ///         marks.add()
    ///     })
    /// }?;
    /// println!("one read takes {:?}", graph.run()?[0] / 100);
    /// # Ok::<(), topk_lab::Error>(())
    /// ```
    ///
    /// # Safety
    /// As for [`capture`](Self::capture).
    pub unsafe fn capture_timed(
        &self,
        queue: impl FnOnce(&mut Marks<'_>) -> Result<(), Error>,
    ) -> Result<TimedGraph, Error> {
        let mut marks = Marks { gpu: self, events: Vec::new() };
        // SAFETY: the caller answers for the memory, and the events are kept with the graph.
        let graph = unsafe { self.capture(|| queue(&mut marks)) }?;
        graph.upload()?;
        Ok(TimedGraph { graph, events: marks.events })
    }

    /// Runs what `queue` puts on the stream once, in a graph with an event after each kernel, and
    /// waits. Kernels that could have overlapped take turns. `before` queues work that comes first
    /// and is not timed. This fails if `queue` allocates or waits, or with a driver older than CUDA 12.3.
    ///
    /// # Safety
    /// What `queue` uses must outlive this call.
    pub unsafe fn time_kernels(
        &self,
        before: impl FnOnce() -> Result<(), Error>,
        queue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<KernelTimes, Error> {
        let (mut names, mut events) = (Vec::new(), Vec::new());
        let add_events = |graph| {
            let work = nodes::in_order(graph)?;
            // The first interval takes up the graph's start, and the second shows the timer's cost.
            let mut last = add_event(graph, &[], &mut events)?;
            for _ in 0..2 {
                last = add_event(graph, &[last], &mut events)?;
            }
            for node in work {
                names.push(nodes::name(node)?);
                // SAFETY: both nodes are of this graph.
                unsafe { call!(cuGraphAddDependencies(graph, &last, &node, 1)) }?;
                last = add_event(graph, &[node], &mut events)?;
            }
            Ok(())
        };
        // SAFETY: the caller answers for the memory, and the graph ends with this call.
        let graph = unsafe { self.capture_and_edit(queue, add_events) }?;
        graph.upload()?;
        before()?;
        let times = TimedGraph { graph, events }.run()?;
        let kernels = names.into_iter().zip(times[2..].iter().copied()).collect();
        Ok(KernelTimes { kernels, timer: times[1] })
    }
}

/// Adds a node that records a new event once the nodes `after` are done.
fn add_event(
    graph: CUgraph,
    after: &[CUgraphNode],
    events: &mut Vec<Event>,
) -> Result<CUgraphNode, Error> {
    let (event, mut node) = (Event::new()?, ptr::null_mut());
    let list = if after.is_empty() { ptr::null() } else { after.as_ptr() };
    // SAFETY: the list has that many nodes of this graph, and the event is kept.
    unsafe { call!(cuGraphAddEventRecordNode(&mut node, graph, list, after.len(), event.0)) }?;
    events.push(event);
    Ok(node)
}

impl Marks<'_> {
    /// Marks the place after all that has been queued so far.
    pub fn add(&mut self) -> Result<(), Error> {
        // Without this flag, a captured event only orders streams, and has no time.
        let external = CUevent_record_flags::CU_EVENT_RECORD_EXTERNAL as u32;
        let event = Event::new()?;
        // SAFETY: the event and the stream are live.
        unsafe { call!(cuEventRecordWithFlags(event.0, self.gpu.stream(), external)) }?;
        self.events.push(event);
        Ok(())
    }
}

impl TimedGraph {
    /// Launches the graph and waits. Returns the time from each mark to the next.
    pub fn run(&self) -> Result<Vec<Duration>, Error> {
        self.graph.launch()?;
        self.graph.gpu.synchronize()?;
        let times = || self.events.windows(2).map(|pair| pair[1].since(&pair[0])).collect();
        self.graph.gpu.context().enter(times)
    }
}
