//! The first line of a results file: what ran, and where.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::gpu::GpuRecord;
use crate::shard::Shard;
use crate::text::{count, printable};
use crate::tuning::ChoiceRecord;

/// The newest format that this build reads, and the one that it writes.
pub const FORMAT: u64 = 1;

/// It holds no host name, user name or absolute path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub format: u64,
    pub version: String,
    /// Absent when the source was not a git checkout.
    pub commit: Option<String>,
    /// When that commit was made: RFC 3339, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub committed: Option<String>,
    pub compiler: String,
    /// The target and the compiler's code generation options. Empty in a run of version 0.1.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub build_flags: String,
    /// RFC 3339, in UTC.
    pub started: String,
    #[serde(flatten)]
    pub machine: Machine,
    /// Its version. It is no part of the machine, since a cluster's nodes are not all patched at once.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kernel: String,
    /// The GPUs that the run used, of which `gpu` names the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<GpuRecord>,
    pub seed: String,
    /// The part of the suite that this run holds, if not the whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// How many cells a finished run has.
    pub cells: usize,
    /// The suite with every default and flag filled in, in the form of a suite file.
    pub suite: Value,
    /// The traces that the run replayed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<InputRecord>,
    pub plugins: Vec<PluginRecord>,
    /// The tuned choices that were in force, for the CPU and for the run's GPUs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tuning: Vec<ChoiceRecord>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

impl Header {
    /// The suite, with the settings that are left out when they are 1. A suite file's defaults differ.
    pub fn whole_suite(&self) -> Map<String, Value> {
        let mut suite = self.suite.as_object().cloned().unwrap_or_default();
        for setting in ["passes", "ring_rows"] {
            suite.entry(setting).or_insert(1.into());
        }
        suite
    }

    pub fn suite_name(&self) -> &str {
        self.suite["name"].as_str().unwrap_or("unnamed")
    }

    /// Whether one build of `topk` made both runs, as far as both say.
    pub fn has_build_of(&self, other: &Self) -> bool {
        (&self.version, &self.commit, &self.compiler)
            == (&other.version, &other.commit, &other.compiler)
            && agree(&self.build_flags, &other.build_flags)
    }

    /// A printable sentence on how the tuned choices of two runs differ, if they do. Each run has
    /// its name in it.
    pub fn tuning_difference(runs: [(&str, &Self); 2]) -> Option<String> {
        let sides =
            [runs, [runs[1], runs[0]]].into_iter().filter_map(|[(name, own), (_, other)]| {
                let mut alone = own.tuning.iter().filter(|choice| !other.tuning.contains(choice));
                let first = alone.next()?;
                let more = Some(alone.count()).filter(|&more| more > 0);
                let more = more.map(|more| format!(", and {more} more")).unwrap_or_default();
                Some(format!("Only {name} has {first}{more}."))
            });
        let sides = sides.format(" ").to_string();
        (!sides.is_empty()).then(|| printable(&format!("The tuned choices differ. {sides}")))
    }
}

/// Whether two records are equal, or one is empty because its run did not record it.
fn agree<T: Default + PartialEq>(a: &T, b: &T) -> bool {
    a == b || [a, b].contains(&&T::default())
}

/// Times can be set against each other only if their machines are [alike](Self::is_like).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub cpu: String,
    /// Such as `AuthenticAMD family 26 model 2 stepping 1`. It and the caches are empty if unknown.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cpu_model: String,
    /// The bytes of each cache that one core can use, under names such as `L1d` and `L2`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub caches: BTreeMap<String, u64>,
    pub simd: String,
    /// The cores that the run was allowed to use.
    pub cores: usize,
    pub os: String,
    pub gpu: Option<String>,
}

impl Machine {
    /// Whether they agree in all that both record.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.cpu, &self.simd, self.cores, &self.os, &self.gpu)
            == (&other.cpu, &other.simd, other.cores, &other.os, &other.gpu)
            && agree(&self.cpu_model, &other.cpu_model)
            && agree(&self.caches, &other.caches)
    }

    /// Such as `L1d 32 KiB, L2 1 MiB`.
    pub fn cache_sizes(&self) -> String {
        let sizes = self.caches.iter().map(|(name, bytes)| match bytes % (1 << 20) {
            0 => format!("{name} {} MiB", bytes >> 20),
            _ => format!("{name} {} KiB", bytes >> 10),
        });
        sizes.format(", ").to_string()
    }
}

impl fmt::Display for Machine {
    /// All that is known of it, printable.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (caches, cores) = (self.cache_sizes(), count(self.cores, "core"));
        let facts = [&self.cpu, &self.cpu_model, &caches, &self.simd, &cores, &self.os];
        let mut known = facts.into_iter().chain(&self.gpu).filter(|fact| !fact.is_empty());
        f.write_str(&printable(&known.join(", ")))
    }
}

/// A trace, in one element type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct InputRecord {
    /// The last part of its path, with the tensor or column after a colon.
    pub name: String,
    pub dtype: String,
    pub rows: usize,
    /// The length of the longest row.
    pub n: usize,
    /// Of each row's length and values.
    pub hash: String,
}

/// A plugin's description, as results store it and as `topk list --json` prints it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PluginRecord {
    pub name: String,
    pub task: String,
    pub device: String,
    pub exact: bool,
    pub builtin: bool,
    /// The group of plugins that plots show it with. Empty if it has none, and in version 0.1.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub family: String,
    pub version: String,
    /// The XXH3 hash of the plugin's file, if it came from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    pub summary: String,
    pub ties: String,
    pub nan: bool,
    /// Whether rows may have their own lengths and their own k.
    pub ragged: bool,
    pub dtypes: Vec<String>,
    pub max_n: Option<usize>,
    pub max_k: Option<usize>,
    pub params: Vec<ParamRecord>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ParamRecord {
    pub name: String,
    pub summary: String,
    pub default: String,
    /// Empty if any value is allowed.
    pub choices: Vec<String>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}
