//! The turns of a compiled plugin on a GPU, on the worker's own copy of the buffers.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use topk_lab::cuda::{Buffer, Graph, Marks, Pinned, TimedGraph};
use topk_lab::{Element, Error};

use super::copies::Copies;
use super::gpu::OpenGpu;
use super::kernel_times;
use crate::buffers::{Layout, Mapped, POISON_BYTE, POISON_INDEX, Ragged, Turn};
use crate::worker::backend::Prepared;
use crate::worker::loader::{Jobs, Loaded, Runner};
use crate::worker::protocol::{Assignment, Reply, TIMER_TRIES};

/// Cold data has had this many times the size of L2 read since it was last used. Once would do if
/// the cache were strictly least-recently-used.
pub(super) const L2_MULTIPLE: usize = 3;

pub(crate) struct NativeOnGpu<T> {
    /// `None` for the floor.
    jobs: Option<Jobs>,
    layout: Layout,
    ragged: Ragged,
    /// The number of values that each input's rows hold.
    held: Vec<usize>,
    inputs: Buffer<T>,
    copies: Copies,
    indices: Buffer<u32>,
    values: Buffer<T>,
    /// Reading this empties L2 of everything else.
    flush: Option<Buffer<u32>>,
    host: Option<Host<T>>,
    /// The revision of the parent's inputs that the device has, and their digest there.
    loaded: Option<(u64, u32)>,
    /// For each shape of ragged rows, whether its job has made a call outside a graph.
    has_run: Vec<bool>,
    open: Rc<OpenGpu>,
}

/// A turn that has been captured.
struct Graphs {
    warm_up: Option<Graph>,
    timed: TimedGraph,
}

/// The host's end of the transfers.
struct Host<T> {
    inputs: Pinned<T>,
    indices: Pinned<u32>,
    values: Pinned<T>,
}

impl<T: Element> NativeOnGpu<T> {
    pub(crate) fn new(
        open: Rc<OpenGpu>,
        jobs: Option<Jobs>,
        layout: Layout,
        ragged: Ragged,
    ) -> Result<Self, Error> {
        let (gpu, site) = (&open.gpu, layout.site);
        let past_l2 = L2_MULTIPLE * gpu.properties().l2_bytes;
        let copies = Copies::new(&layout, if site.cold && !site.transfer { past_l2 } else { 0 });
        let places = layout.outputs * layout.rows * layout.k;
        let host = || -> Result<_, Error> {
            let (indices, values) = (gpu.pinned(places)?, gpu.pinned(places)?);
            Ok(Host { inputs: gpu.pinned(layout.input_bytes() / size_of::<T>())?, indices, values })
        };
        Ok(Self {
            jobs,
            layout,
            held: (0..layout.slots).map(|slot| ragged.values(&layout, slot)).collect(),
            has_run: vec![false; ragged.shapes()],
            ragged,
            inputs: gpu.buffer(copies.elements())?,
            copies,
            indices: gpu.buffer(places)?,
            values: gpu.buffer(places)?,
            flush: site.cold.then(|| gpu.buffer(past_l2 / size_of::<u32>())).transpose()?,
            host: site.transfer.then(host).transpose()?,
            loaded: None,
            open,
        })
    }
}

impl<T: Element> Prepared for NativeOnGpu<T> {
    /// Makes the turn's calls on the parent's inputs, and leaves their answers in its outputs.
    fn take_turn(
        &mut self,
        buffers: &mut Mapped,
        turn: Turn,
        revision: u64,
    ) -> Result<Reply, Error> {
        let (inputs, indices, values) = buffers.parts::<T>(&self.layout);
        let open = Rc::clone(&self.open);
        open.set_order(self.layout.site.order);
        // The inputs are brought up to date and the outputs poisoned only after the capture. Work
        // that escaped it to another stream has run by then, and so gives a wrong answer.
        let is_graph = self.layout.site.graph;
        let captured = is_graph.then(|| self.capture(turn, inputs, revision)).transpose()?;
        let digest = self.load(inputs, revision)?;
        self.poison()?;
        let reply = match captured {
            Some(graphs) => self.replay(turn, &graphs)?,
            None => self.launch(turn)?,
        };
        if open.reader.digest(&self.inputs)? != digest {
            self.loaded = None;
            return Ok(Reply::Wrong("it modified its input on the device".to_owned()));
        }
        let used = ..turn.len() * self.layout.rows * self.layout.k;
        self.fetch(&mut indices[used], &mut values[used])?;
        Ok(reply)
    }

    /// The inputs stay on the device, which spares their upload.
    fn switch(&mut self, plugin: &mut Loaded, assignment: &Assignment) -> Result<bool, Error> {
        self.jobs.iter_mut().for_each(|jobs| jobs.free(None));
        let Runner::ThisProcess(jobs) = plugin.runner(assignment)? else { return Ok(false) };
        self.jobs = Some(jobs);
        self.has_run.fill(false);
        Ok(true)
    }

    fn time_kernels(&mut self, turn: Turn) -> Result<Reply, Error> {
        let open = Rc::clone(&self.open);
        // Each call is captured anew, since a job may count its calls on the host.
        let time_call = |number: usize| {
            let (call, this) = (number % turn.calls, RefCell::new(&mut *self));
            let input = this.borrow().copies.input(turn.first, call);
            let before = || this.borrow().set_cache(input);
            // SAFETY: the jobs and the buffers outlive this call.
            unsafe { open.gpu.time_kernels(before, || this.borrow_mut().call(turn, call)) }
        };
        kernel_times::medians(time_call).map(Reply::Kernels)
    }

    /// Frees the jobs, and returns the device memory that the one for `turn` gave back.
    fn weigh(&mut self, _: &mut Mapped, turn: Turn) -> Result<Option<u64>, Error> {
        let Some(jobs) = &mut self.jobs else { return Ok(Some(0)) };
        jobs.free(Some(self.ragged.shape(self.layout.slot(turn.first))));
        let before = self.open.gpu.free_bytes()?;
        jobs.free(None);
        Ok(self.open.gpu.free_bytes()?.checked_sub(before).map(|bytes| bytes as u64))
    }
}

impl<T: Element> NativeOnGpu<T> {
    /// Launches the turn's calls one by one.
    fn launch(&mut self, turn: Turn) -> Result<Reply, Error> {
        let open = Rc::clone(&self.open);
        if turn.warm_up {
            self.call(turn, 0)?;
        }
        open.gpu.synchronize()?;
        if self.layout.site.latency {
            let calls = turn.timed().map(|call| {
                self.set_cache(self.copies.input(turn.first, call))?;
                // A lone call finds the GPU idle, so nothing hides its launch.
                open.gpu.synchronize()?;
                self.time(turn, call..call + 1)
            });
            return Reply::each(calls.collect::<Result<_, _>>()?, || self.time(turn, 0..0));
        }
        self.set_cache(0..self.inputs.len())?;
        open.take_counters(1);
        Ok(open.reply(self.time(turn, turn.timed())?, turn.calls))
    }

    /// Captures the turn's calls. A job's first call is made outside a graph, as an engine's is, so
    /// it may load kernels and allocate.
    fn capture(&mut self, turn: Turn, inputs: &[T], revision: u64) -> Result<Graphs, Error> {
        let gpu = self.open.gpu.clone();
        for call in 0..turn.len() {
            let shape = self.ragged.shape(self.layout.slot(turn.first + call));
            if !std::mem::replace(&mut self.has_run[shape], true) {
                self.load(inputs, revision)?;
                self.call(turn, call)?;
            }
        }
        gpu.synchronize()?;
        // SAFETY: the graphs end with the turn, and the jobs and the buffers outlive that.
        let mut both = || unsafe {
            let warm_up = turn.warm_up.then(|| gpu.capture(|| self.call(turn, 0))).transpose()?;
            Ok(Graphs { warm_up, timed: gpu.capture_timed(|marks| self.mark_calls(turn, marks))? })
        };
        both().map_err(|error| match error {
            Error::Failed(cause) | Error::Unsupported(cause) => Error::Unsupported(format!(
                "it cannot be captured in a CUDA graph, where a call may not wait or allocate: {cause}"
            )),
            other => other,
        })
    }

    /// Queues the timed calls between two marks. For latency each has its own two, and some pairs
    /// follow with nothing between them.
    fn mark_calls(&mut self, turn: Turn, marks: &mut Marks<'_>) -> Result<(), Error> {
        if !self.layout.site.latency {
            marks.add()?;
            turn.timed().try_for_each(|call| self.call(turn, call))?;
            return marks.add();
        }
        for call in turn.timed() {
            self.set_cache(self.copies.input(turn.first, call))?;
            marks.add()?;
            self.call(turn, call)?;
            marks.add()?;
        }
        (0..2 * TIMER_TRIES).try_for_each(|_| marks.add())
    }

    fn replay(&self, turn: Turn, Graphs { warm_up, timed }: &Graphs) -> Result<Reply, Error> {
        warm_up.iter().try_for_each(Graph::launch)?;
        if self.layout.site.latency {
            let mut pairs = timed.run()?.into_iter().step_by(2);
            let calls = pairs.by_ref().take(turn.calls).collect();
            return Reply::each(calls, || Ok(pairs.next().unwrap_or_default()));
        }
        self.set_cache(0..self.inputs.len())?;
        self.open.take_counters(1);
        Ok(self.open.reply(timed.run()?[0], turn.calls))
    }

    /// Queues a read that brings these inputs into L2, or one that empties it.
    fn set_cache(&self, inputs: Range<usize>) -> Result<(), Error> {
        match &self.flush {
            Some(flush) => self.open.reader.queue_read(flush, ..),
            None => self.open.reader.queue_read(&self.inputs, inputs),
        }
    }

    fn time(&mut self, turn: Turn, mut calls: Range<usize>) -> Result<Duration, Error> {
        let open = Rc::clone(&self.open);
        open.gpu.time(|| {
            calls.try_for_each(|call| self.call(turn, call))?;
            // The closing event then follows the work of every stream, and not only of its own.
            open.gpu.synchronize()
        })
    }

    /// Brings the device's inputs up to date, at the same addresses, and returns their digest.
    fn load(&mut self, inputs: &[T], revision: u64) -> Result<u32, Error> {
        if let Some((_, digest)) = self.loaded.filter(|&(loaded, _)| loaded == revision) {
            return Ok(digest);
        }
        self.copies.starts().try_for_each(|start| self.inputs.upload(start, inputs))?;
        if let Some(host) = &mut self.host {
            host.inputs.values()?.copy_from_slice(inputs);
        }
        let digest = self.open.reader.digest(&self.inputs)?;
        self.loaded = Some((revision, digest));
        Ok(digest)
    }

    fn poison(&mut self) -> Result<(), Error> {
        self.indices.fill_bytes(POISON_INDEX as u8)?;
        self.values.fill_bytes(POISON_BYTE)?;
        if let Some(host) = &mut self.host {
            host.indices.values()?.fill(POISON_INDEX);
        }
        Ok(())
    }

    /// Queues one call. With transfers it also waits, as a caller who needs the answer must.
    fn call(&mut self, turn: Turn, call: usize) -> Result<(), Error> {
        let input = self.copies.input(turn.first, call);
        let places = self.layout.rows * self.layout.k;
        let output = call * places..(call + 1) * places;
        if let Some(host) = &self.host {
            self.inputs.queue_upload_part(&host.inputs, input.clone())?;
        }
        let slot = self.layout.slot(turn.first + call);
        match &mut self.jobs {
            Some(jobs) => jobs.get(self.ragged.shape(slot))?.run(
                self.inputs.input(input)?,
                self.values.output(&mut self.indices, output.clone())?,
            )?,
            None => {
                // One launch reads as many values as ragged rows hold, where a launch a row could not keep up.
                let held = input.start..input.start + self.held[slot];
                self.open.reader.queue_read(&self.inputs, held)?
            }
        }
        if let Some(host) = &mut self.host {
            self.indices.queue_download_part(&mut host.indices, output.clone())?;
            self.values.queue_download_part(&mut host.values, output)?;
            self.open.gpu.synchronize()?;
        }
        Ok(())
    }

    /// With transfers, what is checked is what the timed downloads brought.
    fn fetch(&mut self, indices: &mut [u32], values: &mut [T]) -> Result<(), Error> {
        let used = ..indices.len();
        if let Some(host) = &mut self.host {
            indices.copy_from_slice(&host.indices.values()?[used]);
            values.copy_from_slice(&host.values.values()?[used]);
        } else {
            indices.copy_from_slice(&self.indices.download(used)?);
            values.copy_from_slice(&self.values.download(used)?);
        }
        Ok(())
    }
}
