//! Writes the header of a run, and reads back what a stored one says.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use topk_lab::tuning;
use topk_results::text::printable;
use topk_results::{ChoiceRecord, Device, FORMAT, GpuRecord, Header, Machine, PluginRecord, Shard};

use crate::catalog::{Catalog, Origin};
use crate::suite::{Plan, Suite, parse};
use crate::worker::gpu_target;
use crate::{machine, terminal};

pub(super) fn header(
    suite: &Suite,
    plan: &Plan,
    shard: Option<Shard>,
    gpus: Vec<GpuRecord>,
    catalog: &Catalog,
) -> Result<Header> {
    let contenders = || plan.iter().flat_map(|(_, contenders)| contenders);
    let names = contenders()
        .filter(|contender| !contender.is_floor())
        .map(|contender| &contender.algo)
        .unique();
    Ok(Header {
        format: FORMAT,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        commit: option_env!("TOPK_COMMIT").map(str::to_owned),
        committed: committed(),
        compiler: env!("TOPK_COMPILER").to_owned(),
        build_flags: env!("TOPK_BUILD_FLAGS").to_owned(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        machine: Machine { gpu: gpus.first().map(|gpu| gpu.name.clone()), ..machine::describe() },
        kernel: machine::kernel(),
        tuning: choices_in_force(&gpus, catalog),
        gpus,
        seed: suite.seed.to_string(),
        shard,
        cells: contenders().count(),
        suite: serde_json::to_value(suite)?,
        inputs: suite.traces().map(|trace| trace.record.clone()).collect(),
        plugins: names.map(|name| record(name, catalog)).collect::<Result<_>>()?,
        unknown: serde_json::Map::new(),
    })
}

/// Workers get their choices from this process, so these are the ones that they follow. A choice that
/// its plugin does not have is ignored, as it is there.
fn choices_in_force(gpus: &[GpuRecord], catalog: &Catalog) -> Vec<ChoiceRecord> {
    let on_gpus = gpus.iter().map(|gpu| (gpu.name.clone(), gpu_target(gpu)));
    let targets = [(Device::Cpu.to_string(), tuning::cpu_target())].into_iter().chain(on_gpus);
    let mut records = Vec::new();
    for (device, target) in targets {
        for ((plugin, class), params) in tuning::in_force(&target) {
            let Some(entry) = catalog.get(&plugin).filter(|_| !params.is_empty()) else { continue };
            if params.iter().all(|(name, value)| entry.check_param(name, value).is_ok()) {
                let (device, class) = (device.clone(), class.to_string());
                records.push(ChoiceRecord { device, plugin, class, params });
            }
        }
    }
    records
}

fn committed() -> Option<String> {
    let seconds = Duration::from_secs(option_env!("TOPK_COMMITTED")?.parse().ok()?);
    Some(humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + seconds).to_string())
}

/// A task's Python plugin gets the versions that it finds, or a note on what it lacks.
fn record(name: &str, catalog: &Catalog) -> Result<PluginRecord> {
    let entry = catalog.find(name)?;
    let mut record = entry.record();
    if entry.origin == Origin::TaskScript {
        match catalog.try_script(name) {
            Ok(version) => record.version = version,
            Err(lack) => terminal::note(lack),
        }
    }
    Ok(record)
}

/// The header's suite, which passes the same checks as a file would.
pub(super) fn suite_of(header: &Header, catalog: &Catalog) -> Result<Suite> {
    let mut from_files = header.plugins.iter().filter(|plugin| !plugin.builtin);
    if let Some(absent) = from_files.find(|plugin| catalog.get(&plugin.name).is_none()) {
        bail!("`{}` is not built in; give its file with --plugin", printable(&absent.name));
    }
    let suite = parse(&toml::to_string(&header.whole_suite())?, header.suite_name(), catalog)
        .context("its header's suite")?;
    Ok(Suite { seed: header.seed.parse().context("its header's seed")?, ..suite })
}

/// One header describes all the cells under it, so new cells must match it.
pub(super) fn check_same(stored: &Header, now: &Header) -> Result<()> {
    let other_build = || {
        let commit = stored.commit.as_deref().unwrap_or("unknown");
        let build = format!("version {}, commit {commit}", stored.version);
        format!("it was timed with another build of topk or its plugins ({build})")
    };
    ensure!(stored.has_build_of(now), other_build());
    // Figures and tables change no cell, and may have been edited since.
    let timed = |header: &Header| {
        let mut suite = header.suite.as_object().cloned().unwrap_or_default();
        suite.retain(|key, _| key != "figure" && key != "table");
        suite
    };
    ensure!(
        (timed(stored), &stored.seed) == (timed(now), &now.seed),
        "it has another suite, flags or seed; give only --resume and --out to finish it as it was started"
    );
    ensure!(stored.inputs == now.inputs, "its input held other values when it was started");
    ensure!(
        stored.gpus == now.gpus,
        "it was timed with another GPU, driver, NVRTC or TOPK_KERNELS"
    );
    ensure!(stored.tuning == now.tuning, "it was timed with other choices of `topk tune` in force");
    ensure!(stored.shard == now.shard, "it is not that shard; leave out --shard");
    ensure!(
        stored.machine.is_like(&now.machine),
        "it was timed on another machine or set of cores ({}), and this is {}",
        stored.machine,
        now.machine
    );
    ensure!(stored.plugins == now.plugins, other_build());
    Ok(())
}
