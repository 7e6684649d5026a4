//! One plugin on one problem: a line of a results file.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::axes::Axes;
use crate::contender::Contender;
use crate::counter::{self, Counters};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    #[serde(flatten)]
    pub contender: Contender,
    #[serde(flatten)]
    pub axes: Axes,
    pub status: Status,
    /// Why the status is not `ok`.
    #[serde(default)]
    pub reason: Option<String>,
    /// The time of one call, once for each round that the plugin took part in. For latency it is
    /// the time of every call.
    #[serde(default)]
    pub samples_ns: Vec<f64>,
    /// The round of each sample. It is left out when sample `i` comes from round `i`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rounds: Vec<usize>,
    /// The pass of each sample. It is left out if the run has only one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passes: Vec<usize>,
    /// Only in a run that is not finished: the last pass that this holds. In the file, each pass
    /// of a cell is a line of its own until then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<usize>,
    #[serde(default)]
    pub calls_per_sample: usize,
    /// For latency, what timing nothing takes. Every sample includes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timer_ns: Option<f64>,
    /// On a GPU, the kernels of one call in launch order. They are timed apart from the samples.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kernels: Vec<KernelTime>,
    /// What timing no kernel in that way takes. It is not taken out of their times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel_timer_ns: Option<f64>,
    /// For rows of their own lengths, the mean number of values that a call's rows hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values_per_call: Option<f64>,
    /// A lower bound on the time of a call: the limit that this cell exceeded, or that a smaller
    /// size of its series did if this one was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ns: Option<f64>,
    /// Why the times should not be trusted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    /// Only on a CPU's floor: the yardstick's time in each of the floor's rounds, as a multiple of
    /// the floor's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub yardstick: Vec<f64>,
    /// Of the first pass's inputs. Absent if none was made.
    #[serde(default)]
    pub input_hash: Option<String>,
    #[serde(flatten)]
    pub counters: Counters,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelTime {
    pub name: String,
    pub ns: f64,
}

impl Cell {
    /// A cell with no samples yet.
    pub fn new(contender: Contender, axes: Axes, status: Status) -> Self {
        Self {
            contender,
            axes,
            status,
            reason: None,
            samples_ns: Vec::new(),
            rounds: Vec::new(),
            passes: Vec::new(),
            pass: None,
            calls_per_sample: 0,
            timer_ns: None,
            kernels: Vec::new(),
            kernel_timer_ns: None,
            values_per_call: None,
            timeout_ns: None,
            caveat: None,
            yardstick: Vec::new(),
            input_hash: None,
            counters: Counters::default(),
        }
    }

    /// Whether an unfinished cell is still to be timed in this pass.
    pub fn lacks_pass(&self, pass: usize) -> bool {
        self.status == Status::Ok && self.pass.is_some_and(|last| last < pass)
    }

    /// Adds the next pass. If the plugin failed in it, the earlier ones count for nothing.
    pub fn add_pass(&mut self, next: Self) {
        if next.status != Status::Ok {
            *self = Self { input_hash: self.input_hash.take(), ..next };
            return;
        }
        let passes = next.pass.unwrap_or(0) as f64 + 1.0;
        let mean = |earlier: f64, next: f64| earlier + (next - earlier) / passes;
        for counter in counter::ALL.iter().filter(|counter| !counter.is_whole) {
            if let Some((earlier, next)) =
                self.counters.get(counter).zip(next.counters.get(counter))
            {
                self.counters.set(counter, mean(earlier, next));
            }
        }
        self.values_per_call = self
            .values_per_call
            .zip(next.values_per_call)
            .map(|(earlier, next)| mean(earlier, next));
        self.timer_ns = self.timer_ns.into_iter().chain(next.timer_ns).reduce(f64::min);
        // A pass's caveat names all its causes, so the longer one says more.
        self.caveat = self.caveat.take().into_iter().chain(next.caveat).max_by_key(String::len);
        self.samples_ns.extend(next.samples_ns);
        self.rounds.extend(next.rounds);
        self.passes.extend(next.passes);
        self.yardstick.extend(next.yardstick);
        self.pass = next.pass;
    }

    /// As it is stored once its run, of so many rounds, is over.
    #[must_use]
    pub fn finished(mut self, rounds: usize) -> Self {
        if self.rounds.iter().copied().eq(0..rounds) {
            self.rounds.clear();
        }
        Self { pass: None, ..self }
    }

    /// The number of values that a call selects from.
    pub fn values(&self) -> f64 {
        self.values_per_call.unwrap_or(self.axes.rows as f64 * self.axes.n as f64)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Wrong,
    Unsupported,
    Timeout,
    Skipped,
    Crashed,
    /// A status from a later release.
    #[serde(untagged)]
    Unknown(String),
}

impl Status {
    /// Whether the plugin is at fault, which leaves it unranked and makes the exit status 1.
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Wrong | Self::Crashed)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
