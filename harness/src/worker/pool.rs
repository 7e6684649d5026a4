//! One long-lived worker for each contender and device, started on first use and again after a failure.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Result, bail};
use topk_results::counter::Counters;
use topk_results::{Contender, Device, KernelTime};

use super::process::{Failure, Launcher, Process};
use super::protocol::{Assignment, Reply, Request};
use crate::buffers::{Buffers, Turn};

/// Starting a process and preparing a job get this long, on top of the limit for a call. A Python
/// plugin may have to import torch.
pub(super) const SETUP_PATIENCE: Duration = Duration::from_secs(30);
/// A ragged trace needs a job for each shape, and each further one gets this long.
const JOB_PATIENCE: Duration = Duration::from_millis(20);
/// On a GPU that includes making a context and compiling kernels.
pub(super) const GPU_SETUP_PATIENCE: Duration = Duration::from_secs(120);
/// A turn on a GPU may upload the inputs, and waits for other processes to give the device up.
const GPU_TURN_GRACE: Duration = Duration::from_secs(2);
const UPLOAD_SECONDS_PER_BYTE: f64 = 5e-9;
/// The emulator's speed says nothing of a plugin, so there the limit is only to end a hang.
const EMULATOR_SLOWDOWN: u32 = 60;
/// A turn's untimed work gets this long, and a nanosecond or two for each byte that it touches.
const TURN_GRACE: Duration = Duration::from_millis(250);
const GRACE_SECONDS_PER_BYTE: f64 = 2e-9;

/// What one call took.
pub(crate) enum Cost {
    /// The mean of the turn's timed calls.
    Nanoseconds(f64),
    /// Each of them, and the timer's own part in each.
    Each {
        calls_ns: Vec<f64>,
        timer_ns: f64,
    },
    Counted(Counters),
}

pub(crate) struct Pool<'a> {
    launcher: &'a Launcher,
    /// The limit for one call.
    pub timeout: Duration,
    /// Whether one worker serves a plugin under all settings of its parameters, one at a time.
    pub shares_workers: bool,
    /// The contender that was prepared last.
    latest: Option<Contender>,
    workers: HashMap<(Device, Contender), Process>,
    /// Those whose kernels could not be timed. Each further try would cost a new worker.
    uncaptured: HashSet<Contender>,
}

impl<'a> Pool<'a> {
    pub(crate) fn new(launcher: &'a Launcher, timeout: Duration) -> Self {
        let (latest, workers, uncaptured) = Default::default();
        Self { launcher, timeout, shares_workers: false, latest, workers, uncaptured }
    }

    fn key(&self, device: Device, contender: &Contender) -> (Device, Contender) {
        match self.shares_workers {
            true => (device, Contender::named(&contender.algo)),
            false => (device, contender.clone()),
        }
    }

    /// Has the contender's worker prepare a job. The outer error is the harness's own.
    pub(crate) fn prepare(
        &mut self,
        contender: &Contender,
        buffers: &Buffers,
    ) -> Result<Result<(), Failure>> {
        let device = buffers.layout.site.device;
        self.latest = Some(contender.clone());
        if let Entry::Vacant(place) = self.workers.entry(self.key(device, contender)) {
            place.insert(Process::start(self.launcher)?);
        }
        let file = self.launcher.file_of(&contender.algo);
        let assignment = Box::new(Assignment::new(contender, file, buffers));
        let request = match self.shares_workers {
            true => Request::Switch(assignment, buffers.id),
            false => Request::Prepare(assignment),
        };
        let setup = if device.is_gpu() { GPU_SETUP_PATIENCE } else { SETUP_PATIENCE };
        let setup = setup + JOB_PATIENCE * (buffers.ragged.shapes() - 1) as u32;
        match self.ask(device, contender, &request, self.timeout + setup) {
            Err(Failure::Unavailable(cause)) => bail!("cannot use --device {device}: {cause}"),
            Err(failure) => Ok(Err(failure)),
            Ok(_) => {
                let worker = self.workers.get_mut(&self.key(device, contender));
                worker.into_iter().for_each(|worker| worker.prepared = Some(buffers.id));
                Ok(Ok(()))
            }
        }
    }

    /// Whether the contender's worker has a job for these buffers.
    pub(crate) fn is_prepared(&self, contender: &Contender, buffers: &Buffers) -> bool {
        let worker = self.workers.get(&self.key(buffers.layout.site.device, contender));
        let is_its_own = !self.shares_workers || self.latest.as_ref() == Some(contender);
        is_its_own && worker.is_some_and(|worker| worker.prepared == Some(buffers.id))
    }

    /// The limit for one call on a device.
    pub(crate) fn timeout_on(&self, device: Device) -> Duration {
        self.timeout * if device == Device::Emulated { EMULATOR_SLOWDOWN } else { 1 }
    }

    /// Has the contender's prepared job take a turn.
    ///
    /// A turn has several calls only if they are short, so waiting for one long call, and one more
    /// if it warms up, bounds each of them.
    pub(crate) fn run(
        &mut self,
        contender: &Contender,
        buffers: &Buffers,
        turn: Turn,
    ) -> Result<Cost, Failure> {
        let (layout, device) = (&buffers.layout, buffers.layout.site.device);
        let touched = turn.len() as f64 * (layout.slot_bytes() + layout.answer_bytes()) as f64;
        let mut grace = TURN_GRACE + Duration::from_secs_f64(touched * GRACE_SECONDS_PER_BYTE);
        if device.is_gpu() {
            let upload = layout.input_bytes() as f64 * UPLOAD_SECONDS_PER_BYTE;
            grace += GPU_TURN_GRACE + Duration::from_secs_f64(upload);
        }
        let timeout = match (contender.is_floor(), self.timeout_on(device)) {
            (true, timeout) => timeout.max(SETUP_PATIENCE),
            (false, timeout) => timeout,
        };
        let patience = timeout * (1 + u32::from(turn.warm_up)) + grace;
        // A turn that returns late may have paid for first use or for a pause, so it has to be
        // late twice before the limit is recorded as a lower bound.
        for _ in 0..2 {
            let reply =
                self.ask(device, contender, &Request::Run(turn, buffers.revision), patience);
            // A capture that failed can leave a library with an error, or still capturing.
            if layout.site.graph && reply.is_err() {
                self.end(device, contender);
            }
            let (per_call, cost) = match reply? {
                Reply::Counted(counters) => return Ok(Cost::Counted(counters)),
                // A call can be shorter than a tick of the clock, and zero has no logarithm.
                Reply::Done(elapsed) => {
                    let mean = elapsed.max(1) as f64 / turn.calls as f64;
                    (mean, Cost::Nanoseconds(mean))
                }
                Reply::Each { calls, timer } => {
                    let calls_ns: Vec<_> = calls.iter().map(|&ns| ns.max(1) as f64).collect();
                    let longest = calls_ns.iter().copied().fold(0.0, f64::max);
                    (longest, Cost::Each { calls_ns, timer_ns: timer as f64 })
                }
                other => {
                    return Err(Failure::Crashed(format!(
                        "its worker answered a turn with {other:?}"
                    )));
                }
            };
            if per_call <= timeout.as_nanos() as f64 {
                return Ok(cost);
            }
        }
        Err(Failure::TimedOut)
    }

    /// The time of each kernel of a call, and the nanoseconds that timing none takes. After a failure
    /// the contender has no worker.
    pub(crate) fn time_kernels(
        &mut self,
        contender: &Contender,
        buffers: &Buffers,
        turn: Turn,
    ) -> Result<Option<(Vec<KernelTime>, f64)>, Failure> {
        let site = buffers.layout.site;
        if !site.graph && self.uncaptured.contains(contender) {
            return Ok(None);
        }
        let patience = 2 * self.timeout + SETUP_PATIENCE;
        let failure = match self.ask(site.device, contender, &Request::TimeKernels(turn), patience)
        {
            Ok(Reply::Kernels(times)) => return Ok(times),
            Ok(other) => Failure::Crashed(format!("its worker answered with {other:?}")),
            Err(failure) => failure,
        };
        self.uncaptured.insert(contender.clone());
        self.end(site.device, contender);
        Err(failure)
    }

    /// The bytes of scratch that the contender's job needs for `turn`, which is its last.
    pub(crate) fn weigh(
        &mut self,
        contender: &Contender,
        buffers: &Buffers,
        turn: Turn,
    ) -> Result<Option<u64>, Failure> {
        let device = buffers.layout.site.device;
        let freeing = JOB_PATIENCE * buffers.ragged.shapes() as u32;
        let patience = 2 * self.timeout + SETUP_PATIENCE + freeing;
        match self.ask(device, contender, &Request::Weigh(turn), patience)? {
            Reply::Weighed(bytes) => Ok(bytes),
            other => Err(Failure::Crashed(format!("its worker answered with {other:?}"))),
        }
    }

    /// Frees the contender's scratch and its view of the buffers, if it has a worker.
    pub(crate) fn release(&mut self, device: Device, contender: &Contender) -> Result<(), Failure> {
        match self.workers.contains_key(&self.key(device, contender)) {
            true => self.ask(device, contender, &Request::Release, SETUP_PATIENCE).map(drop),
            false => Ok(()),
        }
    }

    /// Ends the contender's worker, so that its next job is in a process that has seen no input.
    pub(crate) fn end(&mut self, device: Device, contender: &Contender) {
        self.workers.remove(&self.key(device, contender));
    }

    /// Ends the device's workers, but for that of `spared`. Returns whether it ended any.
    pub(crate) fn clear(&mut self, device: Device, spared: Option<&Contender>) -> bool {
        let before = self.workers.len();
        self.workers.retain(|(on, contender), _| *on != device || Some(contender) == spared);
        self.workers.len() < before
    }

    fn ask(
        &mut self,
        device: Device,
        contender: &Contender,
        request: &Request,
        patience: Duration,
    ) -> Result<Reply, Failure> {
        let key = self.key(device, contender);
        let worker = self
            .workers
            .get_mut(&key)
            .ok_or_else(|| Failure::Crashed("it has no worker".into()))?;
        worker.prepared = worker.prepared.filter(|_| matches!(request, Request::Run(..)));
        let reply = worker.ask(request, patience);
        if let Err(Failure::Crashed(_) | Failure::TimedOut) = reply {
            self.workers.remove(&key);
        }
        reply
    }
}
