//! The harness on the stand-in driver, with honest and broken CUDA plugins.
//!
//! Started with `topk` as its first argument, this program is the harness with those plugins in its
//! registry. If `STAND_IN` is set, its `--device cuda` then finds the stand-in as GPU 0.

use std::collections::HashMap;
use std::process::{Command, ExitCode};
use std::{env, fs, slice};

use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};
use topk_lab::cuda::{Emulator, Gpu};
use topk_lab::{DType, Device, Error, Info, Input, Job, Output, Plugin, Problem, Registry};

const CHEATS: [&str; 5] =
    ["modifies-input", "remembers-address", "first-call-only", "faults", "needs-a-terabyte"];

/// `cuda-sort`, but for the fault that it is named after.
struct Cheat(&'static str);

struct CheatJob {
    name: &'static str,
    problem: Problem,
    honest: Box<dyn Job>,
    calls: usize,
    seen: HashMap<u64, Vec<f32>>,
}

impl Plugin for Cheat {
    fn info(&self) -> Info {
        Info::new(self.0, "Broken").with_device(Device::Cuda).with_dtypes(&[DType::F32])
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        if self.0 == "needs-a-terabyte" {
            Gpu::open(0)?.buffer::<u32>(1 << 38)?;
        }
        let honest = Registry::builtin().get("cuda-sort").unwrap().prepare(problem)?;
        Ok(Box::new(CheatJob {
            name: self.0,
            problem: problem.clone(),
            honest,
            calls: 0,
            seen: HashMap::new(),
        }))
    }
}

impl Job for CheatJob {
    fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        let (address, stream) = input.device_parts(&self.problem)?;
        let len = self.problem.input_len();
        if len == 0 {
            return self.honest.run(input, output);
        }
        // SAFETY: the stand-in's device memory is the host's, and no kernel is running.
        let values = || unsafe { slice::from_raw_parts_mut(address as *mut f32, len) };
        self.calls += 1;
        match self.name {
            "modifies-input" => self.honest.run(input, output).map(|()| values().reverse()),
            "remembers-address" => {
                let now = values().to_vec();
                values().copy_from_slice(self.seen.entry(address).or_insert_with(|| now.clone()));
                self.honest.run(input, output).map(|()| values().copy_from_slice(&now))
            }
            "first-call-only" if self.calls > 1 => Ok(()),
            "faults" => {
                // SAFETY: the stand-in checks each access before it happens.
                let past = unsafe { Input::on_device(DType::F32, address + 4, len, stream) };
                self.honest.run(past, output)
            }
            _ => self.honest.run(input, output),
        }
    }
}

fn harness() -> ExitCode {
    if let Ok(flaw) = env::var("STAND_IN") {
        let emulator = Emulator::new().unwrap();
        match flaw.as_str() {
            "old" => emulator.set_driver_version(11, 8),
            "small" => emulator.set_memory_bytes(1 << 20),
            _ => {}
        }
    }
    let mut registry = Registry::builtin();
    CHEATS.into_iter().for_each(|name| registry.add(Cheat(name)).unwrap());
    let worker = [env::current_exe().unwrap().into(), "topk".into()];
    topk_harness::main(&registry, &worker, env::args_os().skip(2)).into()
}

/// An empty folder to run in, and the value of `STAND_IN`.
struct Folder(tempfile::TempDir, Option<&'static str>);

impl Folder {
    fn new(stand_in: Option<&'static str>) -> Self {
        Self(tempfile::tempdir().unwrap(), stand_in)
    }

    /// Runs a command that must end with `status`, and returns all that it printed.
    fn topk(&self, status: i32, args: &str) -> String {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("topk").args(args.split(' ')).current_dir(&self.0);
        command.env("CUDA_VISIBLE_DEVICES", "").envs(self.1.map(|flaw| ("STAND_IN", flaw)));
        let is_tuned = self.0.path().join("tuning.txt").exists();
        command.env("TOPK_TUNING", if is_tuned { "tuning.txt" } else { "off" });
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{args}: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// The header and the cells of a run.
    fn run(&self, status: i32, args: &str) -> (Value, Vec<Value>) {
        self.topk(status, &format!("run {args} --out run"));
        let results = fs::read_to_string(self.0.path().join("run/results.jsonl")).unwrap();
        let mut lines = results.lines().map(|line| serde_json::from_str(line).unwrap());
        (lines.next().unwrap(), lines.collect())
    }
}

fn emulated_cells_have_counts_and_no_times() {
    let args = "--device cpu,emulated --algo auto --n 1,4099 --k 5 --dtype f32,bf16 --rows 3";
    let (header, cells) =
        Folder::new(None).run(0, &format!("{args} --cache warm,cold --transfer false,true"));
    assert_eq!(header["gpus"][0]["emulated"], true);
    let (emulated, cpu): (Vec<_>, Vec<_>) = cells.iter().partition(|c| c["device"] == "emulated");
    assert_eq!((emulated.len(), cpu.len()), (32, 16));
    assert!(cpu.iter().all(|cell| cell["algo"] != "cuda-auto" && cell["transfer"] == false));
    for cell in emulated {
        assert_eq!((&cell["status"], &cell["samples_ns"]), (&json!("ok"), &json!([])), "{cell}");
        let count = |field: &str| cell[field].as_f64().unwrap();
        let input = 3.0 * count("n") * if cell["dtype"] == "f32" { 4.0 } else { 2.0 };
        let counts = [count("bytes_read"), count("bytes_written"), count("launches")];
        match cell["algo"].as_str().unwrap() {
            "read" => assert_eq!(counts, [input, 0.0, 1.0]),
            algo => assert!(algo == "cuda-auto" && counts[0] >= input && counts[1] > 0.0, "{cell}"),
        }
    }
}

fn a_graph_counts_what_launches_count() {
    let args = "--device emulated --algo auto --n 4099 --k 5 --rows 3 --graph false,true";
    let (_, cells) = Folder::new(None).run(0, args);
    let counts = |graph: bool| -> Vec<_> {
        let cells = cells.iter().filter(|cell| cell["graph"] == graph && cell["kernels"].is_null());
        cells
            .map(|c| ["sectors", "barriers", "launches"].map(|name| c[name].as_f64().unwrap()))
            .collect()
    };
    assert!(counts(true).len() == 2 && counts(true) == counts(false), "{cells:?}");
}

fn the_decoding_task_runs_on_a_batch() {
    let args =
        "--device emulated --algo cuda-decode --rows 2 -n 50257 -k 50 --dist gpt2 --dtype bf16";
    let modes = "--graph false,true --param decoding.constraint=none,date";
    let (_, cells) = Folder::new(None).run(0, &format!("{args} {modes}"));
    let own: Vec<_> = cells.iter().filter(|cell| cell["algo"] == "cuda-decode").collect();
    assert_eq!(own.len(), 4);
    for cell in own {
        let waits = cell["graph"] == true && cell["task_params"]["constraint"] == "date";
        assert_eq!(cell["status"], if waits { "unsupported" } else { "ok" }, "{cell}");
    }
}

fn a_python_plugin_is_captured_or_told_why_not() {
    let folder = Folder::new(Some("plain"));
    fs::write(folder.0.path().join("idea.py"), include_str!("plugins/in_graph.py")).unwrap();
    let venv = concat!(env!("CARGO_MANIFEST_DIR"), "/../.venv");
    std::os::unix::fs::symlink(venv, folder.0.path().join("venv")).unwrap();
    let expected = [("queues", "ok"), ("waits", "unsupported"), ("escapes", "wrong")];
    let plugin = "--plugin idea.py --python venv/bin/python --param idea.how=queues,waits,escapes";
    let (_, cells) =
        folder.run(1, &format!("{plugin} --algo idea --device cuda -n 9 -k 1 --graph"));
    for (how, status) in expected {
        let cell = cells.iter().find(|cell| cell["params"]["how"] == how).unwrap();
        assert_eq!(cell["status"], status, "{cell}");
    }
}

fn a_stand_in_that_is_asked_for_as_cuda_is_still_labelled_emulated() {
    let (_, cells) = Folder::new(Some("plain")).run(0, "--device cuda --algo cuda-sort --n 999");
    assert_eq!(cells.len(), 2);
    assert!(cells.iter().all(|c| c["device"] == "emulated" && c["samples_ns"] == json!([])));
}

fn a_stored_choice_reaches_cuda_auto_but_the_stand_in_cannot_be_tuned() {
    let folder = Folder::new(Some("plain"));
    let tuning = format!(
        "format 1\ndevice topk-lab emulator\nkernels {:x}\n\
         cuda-auto bits=32 sorted rows=1 n=16384 k=8: route=staged\n",
        topk_lab::cuda::kernels_hash()
    );
    fs::write(folder.0.path().join("tuning.txt"), tuning).unwrap();
    let args = "--device emulated --algo cuda-auto --n 9000 --k 5,9";
    let (header, cells) = folder.run(0, &format!("{args} --param cuda-auto.route=auto,staged"));
    assert_eq!(header["tuning"][0]["params"], json!({"route": "staged"}));
    let sectors = |k: u64, route: &str| {
        &cells.iter().find(|cell| cell["k"] == k && cell["params"]["route"] == route).unwrap()["sectors"]
    };
    assert_eq!(sectors(5, "auto"), sectors(5, "staged"));
    assert_ne!(sectors(9, "auto"), sectors(9, "staged"));
    assert!(folder.topk(2, "tune").contains("times nothing"));
}

fn faults_are_rows_and_the_sweep_goes_on() {
    let expected = [
        ("modifies-input", "wrong", "modified its input"),
        ("remembers-address", "wrong", "changed in place"),
        ("faults", "crashed", "a GPU kernel faulted"),
        ("needs-a-terabyte", "skipped", "out of memory"),
    ];
    let algos = expected.map(|(algo, ..)| algo).join(",");
    let args = format!("--device emulated --algo cuda-sort,{algos} --n 300,2000 --k 5");
    let (_, cells) = Folder::new(None).run(1, &args);
    let of = |algo: &str| cells.iter().filter(|cell| cell["algo"] == algo).collect::<Vec<_>>();
    assert!(of("cuda-sort").iter().map(|cell| &cell["status"]).eq(["ok", "ok"]));
    for (algo, status, reason) in expected {
        assert_eq!(of(algo).len(), 2);
        for cell in of(algo) {
            assert_eq!(cell["status"], status, "{cell}");
            assert!(cell["reason"].as_str().unwrap().contains(reason), "{cell}");
            assert!(cell["bytes_read"].is_null());
        }
    }
}

fn verify_names_the_order_of_a_failure_and_repeats_it() {
    let folder = Folder::new(None);
    let text = folder.topk(1, "verify --device emulated --algo first-call-only,modifies-input");
    assert!(text.contains("modified its input"), "{text}");
    let failure = text.split("\n\n").find(|part| part.starts_with("first-call-only is")).unwrap();
    assert!(failure.contains("never written") && failure.contains("blocks:    in "), "{failure}");
    assert!(folder.topk(1, failure.split("to repeat: topk ").nth(1).unwrap()).contains(failure));
}

fn a_hunt_on_the_emulator_finds_a_wrong_answer_and_no_slow_one() {
    let folder = Folder::new(None);
    let text = folder.topk(1, "hunt --device emulated --algo first-call-only -n 100 --budget 100");
    assert!(text.contains("never written") && text.contains("--device emulated"), "{text}");
    let text = folder.topk(0, "hunt --device emulated --algo cuda-sort -n 100 --budget 3");
    assert!(text.contains("nothing wrong"), "{text}");
}

fn what_cannot_run_is_refused_before_anything_is_written() {
    let refusals = [
        (None, "run gpu", "cannot use --device cuda"),
        (None, "verify --device cuda", "cannot use --device cuda"),
        (Some("old"), "run gpu", "too old: it has CUDA 11.8; update it"),
        (Some("small"), "run --device cuda --n 2^20", "too little memory"),
        (None, "run --algo cuda-sort", "give --device cuda"),
        (None, "run gpu --device emulated --algo auto,heap", "give --device cpu"),
        (None, "verify --algo cuda-sort", "give --device cuda"),
        (None, "run --transfer", "is for a GPU"),
        (None, "run --graph", "is for a GPU"),
        (None, "run --device gpu", "unknown device"),
    ];
    for (stand_in, args, cause) in refusals {
        let folder = Folder::new(stand_in);
        let text = folder.topk(2, args);
        assert!(text.contains(cause), "{text}");
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 0);
    }
}

fn select_gives_the_cpus_answer() {
    let folder = Folder::new(None);
    for (file, flags) in [("f4", "-k 2"), ("f2-special", "-k 3 --smallest"), ("no-rows", "-k 1")] {
        let bytes = fs::read(format!("../datasets/tests/numpy/{file}.npy")).unwrap();
        fs::write(folder.0.path().join("x.npy"), bytes).unwrap();
        let select = |device| folder.topk(0, &format!("select x.npy {flags} --device {device}"));
        assert_eq!(select("emulated"), select("cpu"));
    }
    assert!(folder.topk(2, "select x.npy -k 1 --device cuda").contains("cannot use"));
}

fn the_gpu_suite_is_cut_down_runs_in_order_resumes_and_is_read_from_an_archive() {
    let folder = Folder::new(None);
    let (header, cells) = folder.run(0, "gpu --device emulated --algo auto");
    assert_eq!(header["cells"], cells.len());
    let size = |cell: &Value| cell["rows"].as_u64().unwrap() * cell["n"].as_u64().unwrap();
    assert!(cells.iter().all(|cell| cell["status"] == "ok" && size(cell) <= 1 << 15));
    assert!(cells[0]["rows"] != 1 && cells.iter().any(|cell| cell["rows"] == 1));
    assert_eq!(folder.run(0, "--resume").1, cells);

    let tar = Command::new("tar").args(["-czf", "a.tar.gz", "run"]).current_dir(&folder.0).status();
    assert!(tar.unwrap().success());
    assert!(folder.topk(0, "report a.tar.gz").contains("cuda-auto"));
    assert!(folder.0.path().join("a-report/report.html").exists());
    let whole = fs::read(folder.0.path().join("a.tar.gz")).unwrap();
    fs::write(folder.0.path().join("cut.tar.gz"), &whole[..whole.len() / 2]).unwrap();
    assert!(folder.topk(2, "report cut.tar.gz").contains("whole .tar.gz"));
}

fn doctor_is_fine_without_a_gpu() {
    let text = Folder::new(Some("old")).topk(0, "doctor");
    let line = |topic| text.lines().find(|line| line.starts_with(topic)).expect(topic);
    assert!(line("GPU").contains("none: the NVIDIA driver is too old"), "{text}");
    assert!(line("Timer").ends_with(" ns") && line("Noise").contains('%'));
}

fn the_cuda_starter_is_right_when_its_threads_run_in_turn() {
    let folder = Folder::new(Some("plain"));
    folder.topk(0, "new idea --lang cuda");
    let source = fs::read_to_string(folder.0.path().join("idea/idea.cu")).unwrap();
    let serial = source.replace("<<<", " * Launch{").replace(">>>", "}");
    fs::write(folder.0.path().join("idea/idea.cpp"), serial).unwrap();
    let mut compiler = Command::new("c++");
    compiler.args("-std=c++17 -O2 -shared -fPIC idea/idea.cpp -o idea.so -I".split(' '));
    compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/plugins/serial"));
    assert!(compiler.current_dir(&folder.0).status().unwrap().success());
    assert!(folder.topk(0, "verify --plugin idea.so --device cuda").starts_with("idea  ok"));
    assert!(folder.topk(2, "verify --plugin idea.so").contains("runs on a GPU"));
    assert!(folder.topk(2, "run --plugin idea.so --device emulated").contains("built into topk"));
}

fn a_python_plugin_gets_device_buffers_and_is_checked_there() {
    let folder = Folder::new(Some("plain"));
    fs::write(folder.0.path().join("idea.py"), include_str!("plugins/on_device.py")).unwrap();
    let venv = concat!(env!("CARGO_MANIFEST_DIR"), "/../.venv");
    std::os::unix::fs::symlink(venv, folder.0.path().join("venv")).unwrap();
    let expected = [
        ("none", "ok", ""),
        ("remembers-address", "wrong", "changed in place"),
        ("modifies-input", "wrong", "modified its input"),
        ("answers-on-the-host", "wrong", "no __cuda_array_interface__"),
    ];
    let hows = expected.map(|(how, ..)| how).join(",");
    let plugin = format!("--plugin idea.py --python venv/bin/python --param idea.how={hows}");
    let axes = "--device cuda --rows 3 --n 300 --k 5 --cache warm,cold --transfer false,true";
    let (_, cells) = folder.run(1, &format!("{plugin} --algo idea {axes}"));
    for (how, status, reason) in expected {
        let own: Vec<_> = cells.iter().filter(|cell| cell["params"]["how"] == how).collect();
        assert_eq!(own.len(), 4);
        for cell in own {
            assert_eq!(cell["status"], status, "{cell}");
            assert!(cell["reason"].as_str().unwrap_or_default().contains(reason), "{cell}");
        }
    }
}

/// The bundle's rehearsal runs the check itself.
fn verify_decoding_needs_a_gpu() {
    let folder = Folder::new(None);
    assert!(folder.topk(2, "verify --decoding").contains("--device"));
    assert!(folder.topk(2, "verify --decoding --device cuda").contains("cannot use --device cuda"));
}

fn sample_draws_the_cpus_tokens() {
    let folder = Folder::new(None);
    let write = |name, bytes: &[u8]| fs::write(folder.0.path().join(name), bytes).unwrap();
    write("x.txt", b"4 1 3 0.5\n2 2 2 2\n");
    let header =
        b"\x93NUMPY\x01\x00\x36\x00{'descr':'<u4','fortran_order':False,'shape':(2,1)}  \n";
    write("mask.npy", &[&header[..], bytemuck::cast_slice(&[0b1110_u32, 7])].concat());
    let args = "sample x.txt -t 2 -k 2 --bias 3=1 --mask mask.npy --seed 3 --draws 20 --device";
    let sample = |device| folder.topk(0, &format!("{args} {device}"));
    assert_eq!(sample("emulated"), sample("cpu"));
    assert!(folder.topk(2, "sample x.txt --distribution --device emulated").contains("cpu"));
    write("x.txt", b"1 2\n3 nan\n");
    assert!(folder.topk(2, "sample x.txt --device emulated").contains("row 1: an allowed logit"));
}

fn main() -> ExitCode {
    if env::args().nth(1).as_deref() == Some("topk") {
        return harness();
    }
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(Trial::test(stringify!($test), || { $test(); Ok(()) })),*] };
    }
    let mut trials = trials![
        the_cuda_starter_is_right_when_its_threads_run_in_turn,
        emulated_cells_have_counts_and_no_times,
        a_graph_counts_what_launches_count,
        the_decoding_task_runs_on_a_batch,
        a_stand_in_that_is_asked_for_as_cuda_is_still_labelled_emulated,
        a_stored_choice_reaches_cuda_auto_but_the_stand_in_cannot_be_tuned,
        faults_are_rows_and_the_sweep_goes_on,
        verify_names_the_order_of_a_failure_and_repeats_it,
        a_hunt_on_the_emulator_finds_a_wrong_answer_and_no_slow_one,
        what_cannot_run_is_refused_before_anything_is_written,
        select_gives_the_cpus_answer,
        verify_decoding_needs_a_gpu,
        sample_draws_the_cpus_tokens,
        the_gpu_suite_is_cut_down_runs_in_order_resumes_and_is_read_from_an_archive,
        doctor_is_fine_without_a_gpu
    ];
    // These need numpy in .venv.
    let with_numpy = trials![
        a_python_plugin_gets_device_buffers_and_is_checked_there,
        a_python_plugin_is_captured_or_told_why_not
    ];
    trials.extend(with_numpy.into_iter().map(|trial| trial.with_ignored_flag(true)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
