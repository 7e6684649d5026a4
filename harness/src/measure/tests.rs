//! The path that times a real GPU, on the stand-in driver. The command never times the emulator,
//! so these tests start below the probe that would tell it from a GPU.

use std::fs::File;
use std::time::Duration;
use std::{env, thread};

use topk_lab::cuda::{Emulator, Gpu};
use topk_lab::{Error, Info, Input, Job, Output, Plugin, Problem, Registry};
use topk_results::counter::SCRATCH_BYTES;
use topk_results::{Axes, Cell, Contender, FLOOR, Ks, Lengths, Status};

use super::*;
use crate::catalog::Catalog;
use crate::suite::Suite;

/// `cuda-sort`, with a quirk.
struct Quirky(&'static str);

struct QuirkyJob {
    name: &'static str,
    problem: Problem,
    honest: Box<dyn Job>,
    addresses: Vec<u64>,
    first_input: Option<Vec<u8>>,
    _memory: Option<File>,
}

impl Plugin for Quirky {
    fn info(&self) -> Info {
        let param = topk_lab::Param::new("memory", "A file whose lock is the GPU's memory", "");
        Info::new(self.0, "Quirky").with_device(topk_lab::Device::Cuda).with_param(param)
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        let memory = problem.param::<String>("memory").ok().map(|path| File::open(path).unwrap());
        if memory.as_ref().is_some_and(|memory| memory.try_lock().is_err()) {
            return Err(Error::OutOfMemory("another process has it".to_owned()));
        }
        let problem = Problem::new(problem.dtype(), problem.n(), problem.k())
            .with_rows(problem.rows())
            .with_largest(problem.largest());
        let honest = Registry::builtin().get("cuda-sort").unwrap().prepare(&problem)?;
        let (name, addresses, first_input) = (self.0, Vec::new(), None);
        Ok(Box::new(QuirkyJob { name, problem, honest, addresses, first_input, _memory: memory }))
    }
}

impl Job for QuirkyJob {
    fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        let (address, _) = input.device_parts(&self.problem)?;
        self.addresses.push(address);
        match self.name {
            "skips-a-call" if self.addresses.len() == 4 => return Ok(()),
            "waits-on-short-rows" if self.problem.n() < 100 => Gpu::open(0)?.synchronize()?,
            "other-stream" => return self.run_on_the_default_stream(address, output),
            "sees-changes" => {
                // SAFETY: the stand-in's device memory is the host's, and no kernel is running.
                let bytes = unsafe {
                    std::slice::from_raw_parts(address as *const u8, 4 * self.problem.n())
                };
                let first = self.first_input.get_or_insert_with(|| bytes.to_vec());
                if address == self.addresses[0] && first != bytes {
                    return Err(Error::Failed("the input changed at one address".to_owned()));
                }
            }
            "slow-on-sorted" => {
                // SAFETY: as above.
                let row =
                    unsafe { std::slice::from_raw_parts(address as *const f32, self.problem.n()) };
                thread::sleep(Duration::from_millis(if row.is_sorted() { 200 } else { 0 }));
            }
            _ => {}
        }
        self.honest.run(input, output)
    }
}

impl QuirkyJob {
    /// The harness does not capture that stream.
    fn run_on_the_default_stream(&mut self, address: u64, output: Output<'_>) -> Result<(), Error> {
        let Self { problem, honest, .. } = self;
        let (dtype, (indices, values)) = (problem.dtype(), output.into_device_parts(problem)?);
        // SAFETY: these are the call's own buffers, and the stand-in runs work as it is queued.
        unsafe {
            let input = Input::on_device(dtype, address, problem.input_len(), std::ptr::null_mut());
            honest.run(input, Output::on_device(dtype, indices, values, problem.output_len()))
        }
    }
}

fn registry() -> Registry {
    let mut registry = Registry::builtin();
    for name in [
        "skips-a-call",
        "sees-changes",
        "slow-on-sorted",
        "waits-on-short-rows",
        "other-stream",
        "hog",
        "other-hog",
    ] {
        registry.add(Quirky(name)).unwrap();
    }
    registry
}

/// Not a test: the others start this program again, to make this their worker.
#[test]
#[ignore = "it serves the other tests"]
fn worker() {
    if env::args().any(|arg| arg == crate::worker::VERB) {
        Emulator::new().unwrap();
        crate::worker::serve(&registry(), |_| None).unwrap();
    }
}

fn catalog() -> Catalog {
    let mut command = vec![env::current_exe().unwrap().into_os_string()];
    command.extend(["--quiet", "--ignored", "--exact", "measure::tests::worker"].map(Into::into));
    Catalog::new(&registry(), &command, None).unwrap()
}

fn measure(problems: &[Axes], contenders: &[Contender]) -> Vec<Cell> {
    let (catalog, suite) =
        (catalog(), Suite { rounds: 3, budget: 0.02, ..Suite::new("test", Vec::new()) });
    let mut bench = Bench::new(&catalog, &suite);
    problems.iter().flat_map(|axes| bench.measure(axes, contenders).unwrap()).collect()
}

fn on_cuda(n: usize) -> Axes {
    Axes { device: "cuda".to_owned(), n, k: 5, ..Axes::default() }
}

#[test]
fn every_mode_is_timed_and_checked_on_the_cpus_inputs() {
    let modes = itertools::iproduct!(["warm", "cold"], [false, true]);
    let problems: Vec<_> = modes
        .map(|(cache, transfer)| Axes { cache: cache.to_owned(), transfer, ..on_cuda(301) })
        .collect();
    let cells = measure(&problems, &[FLOOR, "cuda-sort", "skips-a-call"].map(Contender::named));
    let on_cpu = Axes { device: "cpu".to_owned(), ..on_cuda(301) };
    let hash = measure(&[on_cpu], &[Contender::named("heap")]).remove(0).input_hash;
    assert_eq!(cells.len(), 12);
    for cell in cells {
        assert_eq!(cell.input_hash, hash);
        match cell.contender.algo.as_str() {
            "skips-a-call" => assert!(cell.reason.unwrap().contains("never written")),
            _ => assert!(cell.samples_ns.len() == 3 && cell.calls_per_sample > 0, "{cell:?}"),
        }
    }
}

#[test]
fn a_graph_is_timed_and_what_escapes_its_capture_is_not() {
    let in_graph = |n| Axes { graph: true, ..on_cuda(n) };
    let problems = [
        in_graph(64),
        Axes { cache: "cold".to_owned(), ..in_graph(301) },
        Axes { latency: true, ..in_graph(301) },
    ];
    let contenders = [FLOOR, "waits-on-short-rows", "other-stream"].map(Contender::named);
    for cell in measure(&problems, &contenders) {
        let (status, reason) = match cell.contender.algo.as_str() {
            "other-stream" => (Status::Wrong, "never written"),
            "waits-on-short-rows" if cell.axes.n < 100 => (Status::Unsupported, "CUDA graph"),
            _ => (Status::Ok, ""),
        };
        // On short rows both plugins are out after one pass, and the floor does not go on alone.
        assert_eq!(
            (&cell.status, cell.samples_ns.len() >= 3),
            (&status, reason.is_empty() && cell.axes.n > 100),
            "{cell:?}"
        );
        assert!(cell.reason.unwrap_or_default().contains(reason));
    }
}

#[test]
fn kernels_are_timed_in_launch_order_unless_the_plugin_waits() {
    let mut cells = measure(&[on_cuda(301)], &[FLOOR, "cuda-tournament"].map(Contender::named));
    cells.extend(measure(&[on_cuda(64)], &[Contender::named("waits-on-short-rows")]));
    assert!(cells.iter().all(|cell| cell.samples_ns.len() == 3), "{cells:?}");
    let names = |cell: &Cell| Vec::from_iter(cell.kernels.iter().map(|one| one.name.clone()));
    assert_eq!(names(&cells[0]), ["reader_read"]);
    assert!(cells[0].kernels[0].ns > cells[0].kernel_timer_ns.unwrap());
    assert_eq!(names(&cells[1]), ["tournament_round", "tournament_champions"]);
    assert!(cells[2].kernels.is_empty() && cells[2].counters.get(&SCRATCH_BYTES).is_some());
}

#[test]
fn single_calls_on_ragged_rows_are_timed_and_device_scratch_is_measured() {
    let (lengths, ks) = (Lengths::Causal, Ks::Mixed);
    let axes = Axes { rows: 3, lengths, ks, latency: true, ..on_cuda(301) };
    for cell in measure(&[axes], &[FLOOR, "cuda-auto"].map(Contender::named)) {
        assert!(cell.samples_ns.len() >= 3 && cell.timer_ns.is_some(), "{cell:?}");
    }
    let cells = measure(&[on_cuda(5000)], &[Contender::named("cuda-sort")]);
    assert!(cells[0].counters.get(&SCRATCH_BYTES).unwrap() >= 4.0 * 5000.0, "{cells:?}");
}

#[test]
fn the_unannounced_round_reaches_the_device_at_the_same_address() {
    let problems = [false, true].map(|transfer| Axes { transfer, ..on_cuda(1 << 18) });
    for cell in measure(&problems, &[Contender::named("sees-changes")]) {
        assert!(cell.reason.unwrap().contains("changed at one address"));
    }
}

#[test]
fn plugins_that_do_not_fit_the_gpu_together_take_turns() {
    let memory = tempfile::NamedTempFile::new().unwrap();
    let hog = |algo| Contender {
        params: [("memory".to_owned(), memory.path().display().to_string())].into(),
        ..Contender::named(algo)
    };
    let cells = measure(&[on_cuda(100)], &["hog", "other-hog"].map(hog));
    assert!(cells.iter().map(|cell| cell.samples_ns.len()).eq([3, 3]), "{cells:?}");
}

#[test]
fn a_hunt_on_a_gpu_that_is_timed_finds_a_slow_row() {
    let options = crate::hunt::Options {
        device: topk_results::Device::Cuda,
        params: Default::default(),
        n: Some(64),
        k: Some("3".parse().unwrap()),
        dtype: Some(topk_lab::DType::F32),
        smallest: false,
        unsorted: false,
        seed: 0,
        budget: Duration::from_secs(25),
        timeout: Duration::from_secs(60),
    };
    let (catalog, plugin) = (catalog(), Contender::named("slow-on-sorted"));
    let hunted =
        crate::hunt::hunt(&catalog.find(&plugin.algo).unwrap(), &plugin, &catalog, &options);
    let finding = hunted.unwrap().0.unwrap();
    assert!(!finding.is_fault && finding.text.contains("found by mutation"), "{}", finding.text);
}
