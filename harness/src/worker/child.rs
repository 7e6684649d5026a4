//! The worker's side: it answers the parent's requests, one at a time.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use anyhow::Result;
use topk_lab::{Error, Plugin, Registry, simd};
use topk_results::Device;

use super::backend::{Backend, Prepared};
use super::cpu::{self, Cpu};
use super::cuda::Cuda;
use super::descendants;
use super::loader::{self, Loaded};
use super::meter::callgrind;
use super::protocol::{Assignment, Reply, Request, receive, send};
use super::tuning::Handover;
use crate::buffers::Mapped;
use crate::machine;

/// Finds a plugin of this program that is not in its registry, since it is for another task.
type Lookup = fn(&str) -> Option<Arc<dyn Plugin>>;

/// Answers requests until the parent goes away.
pub(crate) fn serve(registry: &Registry, of_a_task: Lookup) -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut requests = BufReader::new(&socket);
    receive::<Handover>(&mut requests)?.adopt().map_err(anyhow::Error::msg)?;
    descendants::adopt_orphans();
    exit_with_parent();
    let (device, backend, plugin, prepared, buffers_id) = Default::default();
    let mut worker = Worker { registry, of_a_task, prepared, buffers_id, plugin, backend, device };
    while let Ok(request) = receive(&mut requests) {
        // After a panic the parent ends this process, so no broken state is used again.
        let reply = match panic::catch_unwind(AssertUnwindSafe(|| worker.handle(request))) {
            Ok(Ok(reply)) => reply,
            Ok(Err(Error::Unavailable(cause))) if worker.device.is_gpu() => {
                Reply::Unavailable(cause)
            }
            Ok(Err(Error::OutOfMemory(cause)))
                if worker.device.is_gpu() || machine::has_ulimit() =>
            {
                Reply::OutOfMemory(cause)
            }
            Ok(Err(fault @ Error::Fault(_))) => Reply::Failed(fault.to_string()),
            Ok(Err(Error::Unsupported(reason))) => Reply::Unsupported(reason),
            Ok(Err(error)) => Reply::Failed(format!("returned an error: {error}")),
            Err(panic) => {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                Reply::Failed(format!("panicked: {}", message.unwrap_or("no message")))
            }
        };
        if send(&socket, &reply).is_err() {
            break;
        }
    }
    drop(worker);
    descendants::kill(process::id());
    Ok(())
}

/// A plugin that never returns would otherwise outlive a parent that was killed.
fn exit_with_parent() {
    // Valgrind's caches and predictor are shared by all threads, so one that woke now and then
    // would change the counts.
    if callgrind::is_running() {
        #[cfg(target_os = "linux")]
        let _ =
            rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
        return;
    }
    let parent = parent_id();
    thread::spawn(move || {
        while parent_id() == parent {
            thread::sleep(Duration::from_secs(1));
        }
        descendants::kill(process::id());
        process::exit(1);
    });
}

fn open(device: Device) -> Result<Box<dyn Backend>, Error> {
    Ok(match device {
        Device::Cpu => Box::new(Cpu),
        Device::Cuda | Device::Emulated => Box::new(Cuda::open(device)?),
    })
}

/// A worker serves one plugin, on one device, for life.
struct Worker<'a> {
    registry: &'a Registry,
    of_a_task: Lookup,
    prepared: Option<(Box<dyn Prepared>, Mapped)>,
    /// The id that the last [`Request::Switch`] gave.
    buffers_id: Option<u64>,
    plugin: Option<Loaded>,
    backend: Option<Box<dyn Backend>>,
    device: Device,
}

impl Worker<'_> {
    fn handle(&mut self, request: Request) -> Result<Reply, Error> {
        let unprepared = || Error::Failed("no job is prepared".into());
        match request {
            Request::Release => self.prepared = None,
            Request::Prepare(assignment) => {
                self.prepared = None;
                self.prepared = Some(self.prepare(&assignment)?);
            }
            Request::Switch(assignment, id) => {
                let is_same = self.buffers_id.replace(id) == Some(id);
                let has_switched = match (&mut self.prepared, &mut self.plugin) {
                    (Some((old, _)), Some(plugin)) if is_same => old.switch(plugin, &assignment)?,
                    _ => false,
                };
                if !has_switched {
                    return self.handle(Request::Prepare(assignment));
                }
            }
            Request::Run(turn, revision) => {
                let (prepared, buffers) = self.prepared.as_mut().ok_or_else(unprepared)?;
                return prepared.take_turn(buffers, turn, revision);
            }
            Request::TimeKernels(turn) => {
                return self.prepared.as_mut().ok_or_else(unprepared)?.0.time_kernels(turn);
            }
            Request::Weigh(turn) => {
                let (prepared, buffers) = self.prepared.as_mut().ok_or_else(unprepared)?;
                return prepared.weigh(buffers, turn).map(Reply::Weighed);
            }
            Request::Count(assignment, turn, meter) => {
                self.load(&assignment)?;
                return cpu::count(self.plugin.as_ref(), &assignment, turn, meter)
                    .map(Reply::Events);
            }
            Request::Inspect(file) => {
                let failed = |error| Reply::Failed(format!("{error:#}"));
                return Ok(loader::describe(&file).map_or_else(failed, Reply::Inspected));
            }
            Request::Describe(device) => {
                self.device = device;
                return self.backend.insert(open(device)?).describe();
            }
        }
        Ok(Reply::Done(0))
    }

    fn prepare(&mut self, assignment: &Assignment) -> Result<(Box<dyn Prepared>, Mapped), Error> {
        self.device = assignment.layout.site.device;
        let backend = self.backend.take().map_or_else(|| open(self.device), Ok)?;
        let prepared =
            self.load(assignment).and_then(|()| backend.prepare(self.plugin.as_mut(), assignment));
        self.backend = Some(backend);
        Ok((prepared?, assignment.map()?))
    }

    /// Sets the instruction set, and finds or loads the plugin the first time. The floor needs none.
    fn load(
        &mut self,
        Assignment { contender, file, layout, .. }: &Assignment,
    ) -> Result<(), Error> {
        simd::choose(simd::NAMES[layout.site.simd])?;
        if self.plugin.is_none() && !contender.is_floor() {
            let algo = &contender.algo;
            let loaded = match file {
                Some(file) => loader::load(file, algo, self.registry),
                None => (self.registry.get(algo).or_else(|| (self.of_a_task)(algo)))
                    .map(Loaded::Linked)
                    .ok_or_else(|| anyhow::anyhow!("the worker's registry lacks this plugin")),
            };
            self.plugin = Some(loaded.map_err(|error| Error::Failed(format!("{error:#}")))?);
        }
        Ok(())
    }
}
