//! The rounds in which the plugins of one problem are timed, each in its turn.

use std::time::{Duration, Instant};

use anyhow::Result;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use topk_report::stats::by_round;
use topk_results::counter::{RECALL, SCRATCH_BYTES};
use topk_results::{Device, Status};

use super::pace::Pace;
use super::pending::{Habit, PendingCell};
use super::turns::Turns;
use super::{kept_indices, yardstick};
use crate::buffers::{Buffers, Turn};
use crate::worker::Cost;

/// The share of a problem's time that is reported as calibration.
const CALIBRATION_SHARE: f64 = 0.25;
/// Each step of calibration times more calls than the last, and so estimates better.
const CALIBRATION_STEPS: usize = 4;
/// Scratch is the peak over at most this many calls.
const WEIGHED_CALLS: usize = 16;

impl Turns<'_, '_> {
    /// Calibrates each plugin, takes the samples, and fills in the cells. `progress` hears the share
    /// that is done.
    pub(super) fn take_rounds(
        mut self,
        cells: &mut [PendingCell],
        (pace, rng): (Pace, &mut ChaCha8Rng),
        progress: &dyn Fn(f64),
    ) -> Result<()> {
        let count = cells.len();
        for (done, pending) in cells.iter_mut().enumerate() {
            match pending.habit {
                Some(habit) => self.warm_up(pending, habit, pace)?,
                None => self.calibrate(pending, pace)?,
            }
            progress(CALIBRATION_SHARE * (done + 1) as f64 / count as f64);
        }
        // The checks that cost extra calls are made in two passes, and scratch is weighed in one.
        let is_first = self.pass.number == 0;
        let is_probed = is_first || self.pass.is_last();
        // By the middle round, every plugin has taken a turn that it can be made to repeat.
        let altered_after = is_probed.then(|| rng.random_range(pace.rounds / 2..pace.rounds));
        let mut order: Vec<usize> = (0..count).collect();
        let mut yardstick_ns = Vec::new();
        for round in 0..pace.rounds {
            yardstick_ns.extend((self.device() == Device::Cpu).then(yardstick::time_ns));
            order.shuffle(rng);
            for &number in &order {
                self.sample(&mut cells[number], round)?;
            }
            if Some(round) == altered_after {
                self.unannounced_round(cells, rng)?;
            }
            progress(
                CALIBRATION_SHARE
                    + (1.0 - CALIBRATION_SHARE) * (round + 1) as f64 / pace.rounds as f64,
            );
        }
        for pending in cells.iter_mut().filter(|_| is_probed) {
            kept_indices::expose(&mut self, pending)?;
        }
        // Beside an approximate plugin, an exact one has a recall too, so that they share a figure.
        let exact_recall = cells.iter().find_map(|pending| pending.recall.mean()).map(|_| 1.0);
        for pending in cells {
            if is_first {
                self.weigh(pending)?;
            }
            self.release(pending);
            let recall =
                if pending.is_approximate() { pending.recall.mean() } else { exact_recall };
            if let Some(mean) = recall.filter(|_| pending.is_running() && pending.info.is_some()) {
                pending.cell.counters.set(&RECALL, round_to_five_digits(mean));
            }
            let cell = &mut pending.cell;
            if !cell.samples_ns.is_empty() {
                cell.calls_per_sample = if cell.axes.latency { 1 } else { pending.calls };
            }
            if pending.cell.contender.is_floor() {
                let rounds = by_round(&pending.cell).into_iter();
                let multiples =
                    rounds.filter_map(|(round, ns)| Some(yardstick_ns.get(round)? / ns));
                pending.cell.yardstick = multiples.map(round_to_five_digits).collect();
            }
            pending.cell.rounds.iter_mut().for_each(|round| *round += self.pass.rounds.start);
        }
        Ok(())
    }

    /// Finds the plugin's turn and rounds. Its first call pays for page faults and lazy set-up,
    /// so no time here is recorded. Counts do not vary, so an emulated plugin gets no rounds.
    fn calibrate(&mut self, pending: &mut PendingCell, pace: Pace) -> Result<()> {
        if !self.crowded {
            self.prepare(pending)?;
        }
        for step in 0..CALIBRATION_STEPS {
            let start = Instant::now();
            let fresh = self.crowded && self.device() != Device::Emulated;
            let turn = Turn { warm_up: pending.turn.warm_up || fresh, ..pending.turn };
            let cost = self.holding_scratch(pending, |this, e| this.run_and_check(e, turn))?;
            let call_ns = match cost {
                Some(Cost::Nanoseconds(call_ns)) => call_ns,
                Some(Cost::Each { calls_ns, .. }) => {
                    calls_ns.iter().sum::<f64>() / turn.calls as f64
                }
                Some(Cost::Counted(counters)) => {
                    pending.cell.counters.extend(counters);
                    break;
                }
                None => break,
            };
            let layout = &self.instance.buffers.layout;
            let better = pace.turn(call_ns, layout, layout.site.cold);
            // A first call on a GPU may load or compile kernels, and so pass for a long call.
            let settled = (step > 0 || self.device() == Device::Cpu)
                && better.warm_up == pending.turn.warm_up
                && better.calls < 2 * pending.turn.calls;
            // Fetching and checking a GPU's answers can take a hundred times as long as the calls.
            // Charging for that would give the fastest kernels the fewest samples.
            let cost = match self.device() {
                Device::Cpu => start.elapsed(),
                _ => Duration::from_secs_f64(1e-9 * call_ns * better.len() as f64),
            };
            (pending.rounds, pending.calls) = if layout.site.latency {
                let calls = if self.device() == Device::Cpu { turn.calls } else { better.calls };
                pace.single_calls(cost.div_f64(calls as f64))
            } else if self.is_trace {
                // Whole laps, or a fast plugin would be timed on rows that a slow one never met.
                let calls = (better.calls / layout.slots).max(1) * layout.slots;
                (pace.rounds_for(cost.mul_f64(calls as f64 / better.calls as f64)), calls)
            } else {
                (pace.rounds_for(cost), better.calls)
            };
            // A new start keeps the branch predictor from knowing the next step's inputs.
            pending.turn = Turn { first: pending.turn.first + pending.turn.len(), ..better };
            if settled {
                break;
            }
        }
        if !self.crowded {
            self.use_every_job(pending);
        }
        Ok(())
    }

    /// Gives the plugin the turn that an earlier pass found. It takes one that is not recorded,
    /// which pays for page faults and lazy set-up.
    fn warm_up(&mut self, pending: &mut PendingCell, habit: Habit, pace: Pace) -> Result<()> {
        let (layout, Habit { call_ns, calls, rounds }) = (self.layout(), habit);
        pending.turn = match self.is_trace || layout.site.latency {
            true => pace.turn(call_ns, &layout, layout.site.cold),
            // Half a call is taken off, since the number of calls is rounded up.
            false => {
                let sample_ns = (calls as f64 - 0.5) * call_ns;
                pace.turn_lasting(sample_ns, call_ns, &layout, layout.site.cold)
            }
        };
        (pending.calls, pending.rounds) = (calls, pace.spread(rounds.unwrap_or(pace.rounds)));
        if !self.crowded {
            self.prepare(pending)?;
        }
        // Preparing may have shown that it is crowded after all. Then every sample warms up.
        if !self.crowded {
            let Turn { warm_up, calls, .. } = pending.turn;
            self.run_and_check(pending, Turn { warm_up: warm_up && calls > 1, ..pending.turn });
            self.use_every_job(pending);
        } else {
            self.release(pending);
        }
        Ok(())
    }

    /// A round's timed calls go on round the ring from where the last round's stopped.
    fn sample(&mut self, pending: &mut PendingCell, round: usize) -> Result<()> {
        let Some(taken) = pending.rounds.iter().position(|&own| own == round) else {
            return Ok(());
        };
        let taken = taken + self.pass.number * pending.rounds.len();
        let (rounds, calls) = (self.pass.of * pending.rounds.len(), pending.calls);
        let mut span = rounds * calls;
        if self.is_trace {
            // Calls that are too few to cover a trace, or that cover it unevenly, are spread over it.
            span = span.next_multiple_of(self.instance.buffers.layout.slots);
        }
        let costs = self.holding_scratch(pending, |this, pending| {
            if this.crowded {
                this.use_every_job(pending);
            }
            this.take_turns(pending, taken * span / rounds, calls)
        })?;
        let (cell, mut total_ns) = (&mut pending.cell, 0.0);
        for (turn, cost) in costs.into_iter().flatten() {
            match cost {
                Cost::Nanoseconds(call_ns) => total_ns += call_ns * turn.calls as f64,
                Cost::Each { calls_ns, timer_ns } => {
                    cell.samples_ns.extend(calls_ns.into_iter().map(round_to_five_digits));
                    cell.timer_ns =
                        Some(cell.timer_ns.map_or(timer_ns, |least| least.min(timer_ns)));
                }
                Cost::Counted(_) => {}
            }
        }
        if total_ns > 0.0 {
            cell.samples_ns.push(round_to_five_digits(total_ns / calls as f64));
        }
        cell.rounds.resize(cell.samples_ns.len(), round);
        Ok(())
    }

    /// Times `calls` calls from the position `start` of the ring, in as many turns as that takes.
    fn take_turns(
        &mut self,
        pending: &mut PendingCell,
        start: usize,
        calls: usize,
    ) -> Option<Vec<(Turn, Cost)>> {
        // Scratch that was just allocated has to be paged in by a call that is not timed.
        let warm_up = pending.turn.warm_up || self.crowded;
        let first = start + self.instance.buffers.layout.slots - usize::from(warm_up);
        let longest = pending.turn;
        let turns = (0..calls).step_by(longest.calls).map(|done| Turn {
            first: first + done,
            warm_up,
            calls: longest.calls.min(calls - done),
            ..longest
        });
        turns.map(|turn| Some((turn, self.run_and_check(pending, turn)?))).collect()
    }

    /// A ragged trace has many jobs, and the first call of each pays for paging its scratch in.
    fn use_every_job(&mut self, pending: &mut PendingCell) {
        if self.instance.buffers.ragged.shapes() > 1 {
            self.take_turns(pending, 0, self.instance.buffers.layout.slots);
        }
    }

    /// Records the plugin's scratch, and the times of its kernels. This comes after all its samples,
    /// so it cannot slow them.
    fn weigh(&mut self, pending: &mut PendingCell) -> Result<()> {
        let Buffers { layout, ragged, .. } = &self.instance.buffers;
        let (first, calls) = match ragged.shapes() {
            1 => (None, pending.turn.calls.min(WEIGHED_CALLS)),
            _ => ((0..layout.slots).max_by_key(|&at| ragged.values(layout, layout.slot(at))), 1),
        };
        let turn = Turn { first: first.unwrap_or(0), ..Turn::of(calls) };
        let bytes = self.holding_scratch(pending, |this, pending| {
            if this.crowded {
                this.run_and_check(pending, turn);
            }
            this.time_kernels(pending, turn);
            let contender = pending.is_running().then_some(&pending.cell.contender)?;
            let bytes = this.pool.weigh(contender, &this.instance.buffers, turn);
            bytes.map_err(|failure| this.fail(pending, failure)).ok()?
        })?;
        bytes.into_iter().for_each(|bytes| pending.cell.counters.set(&SCRATCH_BYTES, bytes as f64));
        Ok(())
    }

    /// A plugin whose kernels cannot be timed keeps its cell, and gets a new worker.
    fn time_kernels(&mut self, pending: &mut PendingCell, turn: Turn) {
        if self.device() != Device::Cuda || self.layout().site.transfer || !pending.is_running() {
            return;
        }
        let cell = &mut pending.cell;
        match self.pool.time_kernels(&cell.contender, &self.instance.buffers, turn) {
            Ok(Some((kernels, ns))) => (cell.kernels, cell.kernel_timer_ns) = (kernels, Some(ns)),
            Ok(None) => {}
            Err(_) => drop(self.run_and_check(pending, turn)),
        }
    }

    /// Every plugin repeats its last turn, on the same addresses, which now hold other answers.
    fn unannounced_round(&mut self, cells: &mut [PendingCell], rng: &mut ChaCha8Rng) -> Result<()> {
        let mut checked: Vec<_> = cells
            .iter_mut()
            .filter(|pending| pending.is_running() && pending.info.is_some())
            .collect();
        if !self.crowded {
            self.repeat_on_altered_inputs(&mut checked, rng);
            return Ok(());
        }
        // A job that lasts one turn has kept nothing, so here each first sees the true inputs.
        for pending in checked {
            self.prepare(pending)?;
            self.run_and_check(pending, pending.last_turn);
            self.repeat_on_altered_inputs(&mut [pending], rng);
            self.release(pending);
        }
        Ok(())
    }

    fn repeat_on_altered_inputs(&mut self, cells: &mut [&mut PendingCell], rng: &mut ChaCha8Rng) {
        self.instance.alter(rng);
        for pending in cells.iter_mut().filter(|pending| pending.is_running()) {
            self.run_and_check(pending, pending.last_turn);
            if let (Status::Wrong, Some(reason)) = (&pending.cell.status, &mut pending.cell.reason)
            {
                reason.push_str(
                    ", after the input was changed in place; does the plugin keep answers?",
                );
            }
        }
        self.instance.restore();
    }
}

/// More digits would be noise, and would double the size of a results file.
fn round_to_five_digits(ns: f64) -> f64 {
    format!("{ns:.4e}").parse().unwrap_or(ns)
}
