//! What the parent and a worker say to each other: JSON lines, over a socket that is the worker's
//! standard input. Standard output plays no part, so a plugin may print.

use std::io::{self, BufRead, ErrorKind, Write};
use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use topk_lab::Error;
use topk_results::counter::{Counters, Meter};
use topk_results::{Contender, Device, GpuRecord, KernelTime};

use super::description::Description;
use super::meter::Events;
use super::plugin_file::PluginFile;
use crate::buffers::{Buffers, Layout, Mapped, Ragged, TaskSettings, Turn};

/// The timer's own cost is the median of this many tries.
pub(super) const TIMER_TRIES: usize = 9;

/// A plugin and a problem, with the place of the problem's buffers.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Assignment {
    pub contender: Contender,
    /// The file that holds the plugin, unless it is part of this program.
    pub file: Option<PluginFile>,
    pub layout: Layout,
    pub ragged: Ragged,
    pub settings: TaskSettings,
    pub inputs: PathBuf,
    pub outputs: PathBuf,
}

impl Assignment {
    pub(super) fn new(contender: &Contender, file: Option<&PluginFile>, buffers: &Buffers) -> Self {
        let (inputs, outputs) = buffers.paths();
        // The floor selects nothing, so no output is poisoned for it.
        let k = if contender.is_floor() { 0 } else { buffers.layout.k };
        Self {
            contender: contender.clone(),
            file: file.cloned(),
            layout: Layout { k, ..buffers.layout },
            ragged: buffers.ragged.clone(),
            settings: buffers.settings.clone(),
            inputs,
            outputs,
        }
    }

    /// Maps the buffers into the worker, at addresses that no other mapping has.
    pub(super) fn map(&self) -> Result<Mapped, Error> {
        Mapped::open(&self.inputs, &self.outputs).map_err(|error| {
            let reason = format!("cannot map the shared buffers: {error}");
            match error.kind() {
                ErrorKind::OutOfMemory => Error::OutOfMemory(reason),
                _ => Error::Failed(reason),
            }
        })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    /// Map the buffers and prepare a job, in place of any earlier one.
    Prepare(Box<Assignment>),
    /// The same, with the id of the buffers. If they are the ones of the last such request, a device
    /// that has its own copy of them may keep it, and replace only the job.
    Switch(Box<Assignment>, u64),
    /// Take a turn, on this revision of the inputs.
    Run(Turn, u64),
    /// Time each kernel of a call, on the inputs of this turn.
    TimeKernels(Turn),
    /// Measure the scratch of the job that this turn uses. No other turn can follow.
    Weigh(Turn),
    /// Prepare a job on the CPU, warm it up, and count the instructions and misses of this turn.
    Count(Box<Assignment>, Turn, Meter),
    /// Open a GPU, and say what it is.
    Describe(Device),
    /// Load a plugin file, and say what it holds.
    Inspect(PluginFile),
    /// Drop the job with its scratch, and unmap the buffers.
    Release,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    /// With the nanoseconds that the timed calls took together, if there were any.
    Done(u64),
    /// The nanoseconds of each timed call, and those that timing nothing takes.
    Each {
        calls: Vec<u64>,
        timer: u64,
    },
    /// A call's kernels and the nanoseconds that timing none takes, if they can be timed here.
    Kernels(Option<(Vec<KernelTime>, f64)>),
    /// A job's scratch in bytes, if that can be measured here.
    Weighed(Option<u64>),
    /// A turn on the emulator, whose time never leaves the worker.
    Counted(Counters),
    /// The totals of a counted turn. Valgrind has written its own to a file.
    Events(Option<Events>),
    Described {
        gpu: Box<GpuRecord>,
        free_bytes: u64,
    },
    Inspected(Vec<Description>),
    Unsupported(String),
    /// A fault that the parent could not see in the outputs.
    Wrong(String),
    /// The GPU cannot be used, through no fault of the plugin.
    Unavailable(String),
    OutOfMemory(String),
    Failed(String),
}

impl Reply {
    /// The reply for calls that were timed alone. `time_nothing` times as they were timed.
    pub(crate) fn each<E>(
        calls: Vec<Duration>,
        time_nothing: impl FnMut() -> Result<Duration, E>,
    ) -> Result<Self, E> {
        let mut tries: Vec<_> =
            iter::repeat_with(time_nothing).take(TIMER_TRIES).collect::<Result<_, _>>()?;
        tries.sort_unstable();
        let calls = calls.iter().map(|call| call.as_nanos() as u64).collect();
        Ok(Self::Each { calls, timer: tries[TIMER_TRIES / 2].as_nanos() as u64 })
    }
}

pub(crate) fn send(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}

pub(crate) fn receive<M: DeserializeOwned>(mut stream: impl BufRead) -> io::Result<M> {
    let mut line = String::new();
    match stream.read_line(&mut line)? {
        0 => Err(ErrorKind::UnexpectedEof.into()),
        _ => Ok(serde_json::from_str(&line)?),
    }
}
