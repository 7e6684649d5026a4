//! Times the variants of one plugin on one problem, and checks their answers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use topk_results::{Axes, Contender, Params};

use crate::buffers::Turn;
use crate::catalog::Entry;
use crate::machine::MemoryLimit;
use crate::measure::{self, Pace};
use crate::task::{Fault, Instance, TOP_K};
use crate::worker::{Cost, Failure, Pool};

/// A CPU's sample lasts this long, so that an interrupt is a small part of it.
const CPU_SAMPLE_NS: f64 = 2e6;
/// A GPU's is shorter, since fetching and checking its answers takes far longer than the calls.
const GPU_SAMPLE_NS: f64 = 4e5;
/// For the same reason, the answers of a GPU's turn have about this many places at most.
const MOST_GPU_PLACES: usize = 1 << 21;
const GPU_OUTPUTS: (usize, usize) = (5, 65);
/// A variant whose call takes this long has lost, and may not use up the budget.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);

/// The variants that were wrong or crashed, each with what happened.
pub(super) type Faults = BTreeMap<Contender, String>;

pub(super) struct Trial<'a> {
    entry: &'a Entry,
    axes: Axes,
    instance: Instance,
    limit: MemoryLimit,
    /// Every variant makes as many calls, so that the timer's own cost is the same for all.
    turn: Turn,
    /// The variants whose answers on the present inputs have been checked.
    checked: BTreeSet<Params>,
    /// Whether later turns are checked too. The search does without, since its times are not kept.
    pub checks_every_turn: bool,
    /// Why the latest variant to give no time gave none.
    pub refusal: String,
}

impl<'a> Trial<'a> {
    /// Its inputs are yet to be drawn. The error says why the problem cannot be had.
    pub(super) fn new(entry: &'a Entry, axes: &Axes) -> Result<Self> {
        let most_outputs = |places: usize| match entry.runs_on(topk_results::Device::Cpu) {
            true => usize::MAX,
            false => (MOST_GPU_PLACES / places.max(1)).clamp(GPU_OUTPUTS.0, GPU_OUTPUTS.1),
        };
        let limit = MemoryLimit::now();
        let instance = measure::instance(axes, limit, &most_outputs)?;
        let turn = Turn { warm_up: true, cold: instance.buffers.layout.site.cold, ..Turn::of(1) };
        let (axes, checked, refusal) = (axes.clone(), BTreeSet::new(), String::new());
        Ok(Self { entry, axes, instance, limit, turn, checked, checks_every_turn: false, refusal })
    }

    /// Draws new inputs, from the problem's distribution or from `other`. Returns whether the plugin
    /// and its task take them.
    pub(super) fn draw(&mut self, other: Option<&str>, seed: u64) -> Result<bool> {
        let mut axes = self.axes.clone();
        if let Some(other) = other {
            (axes.dist, axes.dist_params) = (other.to_owned(), Params::new());
        }
        measure::draw(&axes, seed, &mut self.instance.buffers)?;
        self.checked.clear();
        Ok(self.instance.admit_inputs().is_ok()
            && (self.entry.info.handles_nan() || !self.instance.buffers.has_nan()))
    }

    /// Sets the length of a turn by the built-in rule, and returns whether that gave an answer.
    pub(super) fn calibrate(&mut self, pool: &mut Pool, faults: &mut Faults) -> Result<bool> {
        let (layout, pace) = (self.instance.buffers.layout, Pace::new(1, 1.0));
        let sample_ns = if layout.site.device.is_gpu() { GPU_SAMPLE_NS } else { CPU_SAMPLE_NS };
        for round in 0..2 {
            let Some(call_ns) = self.time(pool, faults, &Params::new(), round)? else {
                return Ok(false);
            };
            // Each turn has a new job, whose scratch an untimed call must first touch.
            let turn = pace.turn_lasting(sample_ns, call_ns, &layout, layout.site.cold);
            self.turn = Turn { warm_up: true, ..turn };
        }
        Ok(true)
    }

    /// The nanoseconds of a variant's call, or `None` if it declines the problem or is at fault.
    pub(super) fn time(
        &mut self,
        pool: &mut Pool,
        faults: &mut Faults,
        variant: &Params,
        round: usize,
    ) -> Result<Option<f64>> {
        let Entry { plugin, info, task, .. } = self.entry;
        let contender = Contender { algo: info.name().to_owned(), params: variant.clone() };
        let buffers = &self.instance.buffers;
        let admitted = info.admit(&buffers.problem(&contender)).map_err(|error| error.to_string());
        let fits = admitted.and_then(|problem| {
            self.limit.admit(buffers.layout.memory().saturating_add(plugin.scratch_bytes(&problem)))
        });
        if let Some(reason) = faults.get(&contender).cloned().or(fits.err()) {
            self.refusal = reason;
            return Ok(None);
        }
        // A sampler's new job repeats its draws, which a test of frequencies must not count twice.
        let is_checked = self.checked.insert(variant.clone())
            || (self.checks_every_turn && task.name() == TOP_K.name());
        let turn = Turn { first: round * self.turn.len(), ..self.turn };
        let failure = match self.instance.run(pool, (&contender, is_checked.then_some(info)), turn)
        {
            Ok(Cost::Nanoseconds(ns)) => return Ok(Some(ns)),
            Ok(_) => anyhow::bail!("a worker gave no time for {contender}"),
            Err(Fault::Harness(error)) => return Err(error),
            Err(Fault::Mistake(mistake)) => Failure::Wrong(mistake.fault),
            Err(Fault::Failure(failure)) => failure,
        };
        self.refusal = failure.to_string();
        let what = match failure {
            Failure::Wrong(_) => "is wrong",
            Failure::Crashed(_) => "crashed",
            _ => return Ok(None),
        };
        let fault = format!("{contender} {what} on {}: {failure}", self.axes);
        faults.insert(contender, fault);
        Ok(None)
    }
}
