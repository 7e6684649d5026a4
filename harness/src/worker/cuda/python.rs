//! The turns of a Python plugin on a GPU. Device memory belongs to one process, so the interpreter
//! holds its own copy of the inputs, laid out as those of a compiled plugin are.

use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use topk_lab::cuda::Buffer;
use topk_lab::{Error, Input, Output, with_element};

use super::copies::Copies;
use super::gpu::OpenGpu;
use super::native::L2_MULTIPLE;
use crate::buffers::{Layout, Mapped, Ragged, Turn};
use crate::worker::backend::Prepared;
use crate::worker::loader::{Call, PythonJob, Script, Staging};
use crate::worker::protocol::{Assignment, Reply};

pub(crate) struct PythonOnGpu {
    job: PythonJob,
    layout: Layout,
    ragged: Ragged,
    copies: Copies,
    /// Processes share L2, so reading this here empties it of the interpreter's data.
    flush: Option<Buffer<u32>>,
    /// The revision of the parent's inputs that the device has.
    loaded: Option<u64>,
    open: Rc<OpenGpu>,
}

impl PythonOnGpu {
    pub(crate) fn new(
        open: Rc<OpenGpu>,
        script: &mut Script,
        assignment: &Assignment,
    ) -> Result<Self, Error> {
        let (layout, ragged) = (assignment.layout, assignment.ragged.clone());
        let (gpu, site) = (&open.gpu, layout.site);
        let past_l2 = L2_MULTIPLE * gpu.properties().l2_bytes;
        let copies = Copies::new(&layout, if site.cold && !site.transfer { past_l2 } else { 0 });
        let flush = site.cold.then(|| gpu.buffer(past_l2 / size_of::<u32>())).transpose()?;
        let job = script.prepare(
            assignment,
            Some(Staging {
                elements: copies.elements(),
                copies: copies.starts().collect(),
                transfer: site.transfer,
                graph: site.graph,
                stand_in: gpu.properties().emulated.then(stand_in).transpose()?,
            }),
        )?;
        Ok(Self { job, layout, ragged, copies, flush, loaded: None, open })
    }
}

impl Prepared for PythonOnGpu {
    fn take_turn(
        &mut self,
        buffers: &mut Mapped,
        turn: Turn,
        revision: u64,
    ) -> Result<Reply, Error> {
        if self.loaded.replace(revision) != Some(revision) {
            self.job.upload()?;
        }
        let Self { layout, copies, .. } = *self;
        let places = (layout.rows * layout.k).max(1);
        let mut calls = Vec::new();
        with_element!(layout.dtype, T => {
            let (inputs, indices, values) = buffers.parts::<T>(&layout);
            let outputs = indices.chunks_mut(places).zip(values.chunks_mut(places));
            for (call, (indices, values)) in (0..turn.len()).zip(outputs) {
                let slot = layout.slot(turn.first + call);
                calls.push(Call {
                    start: copies.input(turn.first, call).start,
                    shape: self.ragged.shape(slot),
                    input: Input::new(&inputs[layout.input(slot)]),
                    output: Output::new(indices, values),
                });
            }
        });
        let mut calls = calls.into_iter();
        if turn.warm_up {
            self.job.time(Vec::from_iter(calls.next()), false)?;
        }
        let done = if layout.site.latency {
            let each = calls.map(|call| self.time(vec![call])).collect::<Result<_, _>>()?;
            Reply::each(each, || self.job.time(Vec::new(), false))?
        } else {
            let elapsed = self.time(calls.collect())?;
            self.open.reply(elapsed, turn.calls)
        };
        Ok(self.job.reply(done))
    }

    /// The interpreter's memory is another process's.
    fn weigh(&mut self, _: &mut Mapped, _: Turn) -> Result<Option<u64>, Error> {
        Ok(None)
    }
}

impl PythonOnGpu {
    fn time(&mut self, calls: Vec<Call<'_>>) -> Result<Duration, Error> {
        if let Some(flush) = &self.flush {
            self.open.reader.queue_read(flush, ..)?;
            self.open.gpu.synchronize()?;
        }
        // A lone input has just been read by the call before.
        self.job.time(calls, self.flush.is_none() && self.layout.slots > 1)
    }
}

/// Where another process can open the stand-in driver that this one has loaded.
fn stand_in() -> Result<PathBuf, Error> {
    let files = fs::read_dir(format!("/proc/{}/fd", std::process::id())).into_iter().flatten();
    let is_it = |path: &PathBuf| {
        fs::read_link(path).is_ok_and(|file| file.to_string_lossy().starts_with("/memfd:stand-in"))
    };
    let found = files.flatten().map(|file| file.path()).find(is_it);
    found.ok_or_else(|| Error::Unavailable("the stand-in driver cannot be shared".to_owned()))
}
