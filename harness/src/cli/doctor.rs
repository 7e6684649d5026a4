//! `topk doctor`: what this machine can run, and how well it can be timed.

use std::hint::black_box;
use std::num::NonZero;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use bytesize::ByteSize;

use super::plugin_flags::Program;
use super::verdict::Verdict;
use crate::machine::{self, MemoryLimit};
use crate::run::{CONDITIONS, Score, calibrate};
use crate::worker::{Launcher, Probe};
use crate::{catalog, measure, terminal};
use topk_results::Device;

/// Reports call results closer than this a tie, so noise below it hides nothing.
const QUIET: f64 = 0.05;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Time plugins whose true costs are known, and count how often the report would be right
    #[arg(long)]
    calibrate: bool,
    /// The trials under each of the four conditions. One of each takes about three seconds
    #[arg(long, default_value = "100", value_name = "N", requires = "calibrate")]
    trials: NonZero<usize>,
}

pub(super) fn doctor(args: &Args, program: Program) -> Result<Verdict> {
    describe(&program.catalog()?.launcher)?;
    match args.calibrate {
        true => show_scores(&calibrate(program.worker, args.trials.get())?),
        false => Ok(Verdict::Fine),
    }
}

fn show_scores(scores: &[Score]) -> Result<Verdict> {
    let line = |name: &str, [a, b, c, d]: [String; 4]| format!("{name:14}{a:16}{b:17}{c:18}{d}");
    let words = |name, words: [&str; 4]| line(name, words.map(str::to_owned));
    let mut lines = vec![
        String::new(),
        words("", ["Interval holds", "The same across", "Equal plugins", "10% slowdown"]),
        words("Planted", ["the truth", "two problems", "are told apart", "is found"]),
    ];
    for (condition, score) in CONDITIONS.iter().zip(scores) {
        let shown = |(count, met): (usize, bool)| {
            format!("{count}/{}{}", score.trials, if met { "" } else { " missed" })
        };
        lines.push(line(condition.name, score.counts().map(shown)));
    }
    lines.push(words("Target", ["90% or more", "90% or more", "5% or less", "90% or more"]));
    let all_met = scores.iter().flat_map(Score::counts).all(|(_, met)| met);
    let verdict = match all_met {
        true => "Every target is met.",
        false => "A target is missed. Stop other programs; with few trials, it may be chance.",
    };
    terminal::output(|out| writeln!(out, "{}\n\n{verdict}", lines.join("\n")))?;
    Ok(Verdict::at_fault_if(!all_met))
}

fn describe(worker: &Launcher) -> Result<()> {
    let machine = machine::describe();
    let commit = option_env!("TOPK_COMMIT").unwrap_or("unknown");
    let findings = [
        ("topk", format!("{}, commit {commit}", env!("CARGO_PKG_VERSION"))),
        ("CPU", format!("{}, {} cores, {}", machine.cpu, machine.cores, machine.os)),
        ("SIMD", machine.simd),
        ("Memory", format!("a problem may take {}", ByteSize(MemoryLimit::now().0))),
        ("GPU", gpu(worker, Device::Cuda)),
        ("NVRTC", nvrtc()),
        ("Emulator", gpu(worker, Device::Emulated)),
        ("Python", python()),
        ("Peers", catalog::cuda_peers_finding()),
        ("Timer", format!("steps of {} ns", measure::clock_ns())),
        ("Noise", machine::on_cores(1, || Ok(noise()))?),
    ];
    terminal::output(|out| {
        findings.iter().try_for_each(|(topic, finding)| writeln!(out, "{topic:8}  {finding}"))
    })
}

fn gpu(worker: &Launcher, device: Device) -> String {
    let Probe { gpu, free_bytes } = match Probe::new(worker, device) {
        Ok(probe) => probe,
        Err(error) => return format!("none: {}", error.root_cause()),
    };
    if gpu.emulated {
        return format!("{}, for --device emulated", gpu.name);
    }
    let clock = |mhz: Option<usize>| mhz.map_or("unknown".to_owned(), |mhz| format!("{mhz} MHz"));
    format!(
        "{}, compute capability {}, driver for CUDA {}, {} multiprocessors (clock {}), {} of {} \
         free (clock {}), {} of L2",
        gpu.name,
        gpu.compute_capability,
        gpu.driver,
        gpu.multiprocessors,
        clock(gpu.clock_mhz),
        ByteSize(free_bytes),
        ByteSize(gpu.memory_bytes),
        clock(gpu.memory_clock_mhz),
        ByteSize(gpu.l2_bytes)
    )
}

fn nvrtc() -> String {
    match topk_lab::cuda::nvrtc_version() {
        Ok((major, minor)) => format!("{major}.{minor}"),
        Err(error) => format!("none: {error}"),
    }
}

fn python() -> String {
    match Command::new("python3").arg("--version").output() {
        Ok(output) if output.status.success() => {
            String::from_utf8_lossy(&output.stdout).trim().to_owned()
        }
        _ => "none: no python3 on PATH runs".to_owned(),
    }
}

/// How much the time of fixed work varies. The work is about as long as a sample of a run.
fn noise() -> String {
    const SAMPLES: usize = 400;
    const STEPS: u64 = 200_000;
    let sample = |_| {
        let start = Instant::now();
        (0..STEPS).fold(1, |state: u64, step| black_box(state.wrapping_mul(state) ^ step));
        start.elapsed()
    };
    let mut times: Vec<_> = (0..SAMPLES).map(sample).collect();
    times.sort();
    let spread = times[SAMPLES * 9 / 10].div_duration_f64(times[SAMPLES / 10]) - 1.0;
    let advice = match spread < QUIET {
        true => "quiet enough to time on",
        false => "expect wide intervals; stop other programs, and fix the CPU's clock",
    };
    format!("fixed work varies by {:.1}% (10th to 90th percentile): {advice}", 100.0 * spread)
}
