//! `topk tune`: finds the fastest variants on this GPU or CPU, and stores them.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use topk_lab::tuning::{self, Target, VARIABLE};
use topk_report::stats::notation;
use topk_report::table::Table;
use topk_results::Device;
use topk_results::text::{count, printable, printable_lines};

use super::axis_flags::AxisFlags;
use super::plugin_flags::Program;
use super::verdict::Verdict;
use crate::catalog::Catalog;
use crate::suite::parse_seconds;
use crate::terminal;
use crate::tune::{Budget, Finding, Findings, Keys, Session, TuningFile, groups, words};
use crate::worker::{Probe, gpu_target};

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
With no --device, it tunes the GPU if there is one, and otherwise the CPU. With none of --rows, -n and -k, it takes \
the usual shapes. On a GPU, calls are timed in a CUDA graph, on cold inputs.
The choices go to ~/.cache/topk-lab/tuning.txt, or to the file that TOPK_TUNING names."
)]
pub(crate) struct Args {
    /// When to stop. What has been confirmed by then is kept, and the next run carries on
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value_t = 180.0)]
    budget: f64,
    /// Show each step, and the time of each variant
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    axes: AxisFlags,
}

pub(super) fn tune(args: &Args, program: Program) -> Result<Verdict> {
    let (start, keys) = (Instant::now(), &args.axes.0);
    let (file, mut catalog) = (&TuningFile::locate()?, program.catalog()?);
    catalog.launcher.ignores_tuning = true;
    let (device, target) = choose_device(keys, &catalog)?;
    let groups = groups(keys, device, &catalog)?;
    if device == Device::Cpu && env!("TOPK_PROFILE") == "debug" {
        ensure!(
            file.is_named,
            "topk is a debug build, whose choices would mislead every other program; build it with \
             --release, or name a file in {VARIABLE}"
        );
    }
    ensure!(
        device == Device::Cpu || file.is_named || topk_lab::cuda::edited_kernels_hash().is_none(),
        "choices for the kernels in TOPK_KERNELS would replace this GPU's own; name a file in {VARIABLE}"
    );
    terminal::note(format_args!("Tuning for the {}, for up to {} s", target.device, args.budget));
    let findings = {
        let budget = &Budget::new(start, Duration::from_secs_f64(args.budget));
        Session { catalog: &catalog, device, target, file, budget, verbose: args.verbose }
            .run(groups)?
    };
    terminal::output(|out| {
        if !findings.groups.is_empty() {
            writeln!(out, "{}", table(&findings).unwrapped_text())?;
        }
        findings.faults.iter().try_for_each(|fault| writeln!(out, "\n{}", printable_lines(fault)))
    })?;
    let is_tuned = |(.., finding): &&(_, _, Finding)| matches!(finding, Finding::Tuned(..));
    let tuned = count(findings.groups.iter().filter(is_tuned).count(), "choice");
    terminal::note(format_args!("\nStored {tuned} in {}", file.path.display()));
    if findings.unfinished > 0 {
        let left = count(findings.unfinished, "shape");
        terminal::note(format_args!("The time ran out with {left} left. Run it again to go on."));
    }
    Ok(Verdict::at_fault_if(!findings.faults.is_empty()))
}

fn choose_device(keys: &Keys, catalog: &Catalog) -> Result<(Device, Target)> {
    const NO_TIMES: &str = "the emulator times nothing, so it cannot be tuned; give --device cpu";
    let asked = match keys.iter().find(|(key, _)| *key == "device").map(|(_, words)| &words[..]) {
        None => None,
        Some([word]) => Some(word.trim().parse()?),
        Some(_) => bail!("--device: tune one device at a time"),
    };
    let probe = match asked {
        Some(Device::Cpu) => None,
        Some(Device::Emulated) => bail!(NO_TIMES),
        Some(Device::Cuda) => Some(Probe::new(&catalog.launcher, Device::Cuda)?),
        None => Probe::new(&catalog.launcher, Device::Cuda)
            .map_err(|lack| terminal::note(format_args!("No GPU is tuned: {}", lack.root_cause())))
            .ok(),
    };
    match probe {
        Some(probe) if probe.gpu.emulated => bail!(NO_TIMES),
        Some(probe) => Ok((Device::Cuda, gpu_target(&probe.gpu))),
        None => Ok((Device::Cpu, tuning::cpu_target())),
    }
}

/// The times of a choice are those of its rerun.
fn table(findings: &Findings) -> Table {
    let rows = findings.groups.iter().map(|(axes, plugin, finding)| {
        let [rule, tuned, choice] = match finding {
            Finding::Tuned(variant, [rule, tuned]) => {
                [notation::time(*rule), notation::time(*tuned), words(variant)]
            }
            Finding::Kept => [String::new(), String::new(), "the built-in rule".into()],
            Finding::Skipped(reason) => {
                [String::new(), String::new(), format!("skipped: {reason}")]
            }
            Finding::OutOfTime => [String::new(), String::new(), "out of time".into()],
        };
        let problem = notation::problem(axes, &["task", "device", "dist", "cache", "graph"]);
        [printable(plugin), problem, rule, tuned, printable(&choice)]
    });
    Table::new(&["Plugin", "Problem", "Built in", "Tuned", "Choice"])
        .with_rows(rows)
        .with_text_columns(&[0, 1, 4])
}
