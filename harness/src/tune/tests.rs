//! Tuning a GPU, on the stand-in driver. The command refuses the emulator, so this starts below the
//! probe that would tell it from a GPU.

use std::time::{Duration, Instant};
use std::{env, fs};

use topk_lab::cuda::Emulator;
use topk_lab::tuning::{AUTO, Target};
use topk_lab::{DType, Error, Info, Input, Job, Output, Param, Plugin, Problem, Registry};
use topk_results::Device;

use super::*;
use crate::catalog::Catalog;

/// `cuda-sort` on short rows. Its built-in rule sorts many times over.
struct Wasteful;

struct WastefulJob {
    problem: Problem,
    honest: Box<dyn Job>,
    sorts: usize,
}

impl Plugin for Wasteful {
    fn info(&self) -> Info {
        let sorts = Param::new("sorts", "", AUTO).with_choices([AUTO, "none", "declines", "one"]);
        let info = Info::new("wasteful", "").with_device(topk_lab::Device::Cuda);
        info.with_dtypes(&[DType::F32]).with_max_n(16).with_param(sorts)
    }

    fn prepare(&self, problem: &Problem) -> Result<Box<dyn Job>, Error> {
        let sorts = match self.info().admit(problem)?.param::<String>("sorts")?.as_str() {
            "declines" => return Err(Error::Unsupported("it declines".to_owned())),
            "none" => 0,
            "one" => 1,
            _ => 40,
        };
        if problem.rows() > 4 {
            return Err(Error::Unsupported("the emulator is slow".to_owned()));
        }
        let problem = Problem::new(problem.dtype(), problem.n(), problem.k())
            .with_rows(problem.rows())
            .with_stride(problem.stride())
            .with_largest(problem.largest());
        let honest = Registry::builtin().get("cuda-sort").unwrap().prepare(&problem)?;
        Ok(Box::new(WastefulJob { problem, honest, sorts }))
    }
}

impl Job for WastefulJob {
    fn run(&mut self, input: Input<'_>, output: Output<'_>) -> Result<(), Error> {
        let Self { problem, honest, sorts } = self;
        let (dtype, (address, stream)) = (problem.dtype(), input.device_parts(problem)?);
        let (indices, values) = output.into_device_parts(problem)?;
        // SAFETY: these are the call's own buffers and stream.
        (0..*sorts).try_for_each(|_| unsafe {
            let input = Input::on_device(dtype, address, problem.input_len(), stream);
            honest.run(input, Output::on_device(dtype, indices, values, problem.output_len()))
        })
    }
}

fn registry() -> Registry {
    let mut registry = Registry::builtin();
    registry.add(Wasteful).unwrap();
    registry
}

/// Not a test: the other starts this program again, to make this its worker.
#[test]
#[ignore = "it serves the other test"]
fn worker() {
    if env::args().any(|arg| arg == crate::worker::VERB) {
        Emulator::new().unwrap();
        crate::worker::serve(&registry(), |_| None).unwrap();
    }
}

#[test]
fn the_fastest_variant_that_is_right_is_stored_for_a_gpu() {
    let mut command = vec![env::current_exe().unwrap().into_os_string()];
    command.extend(["--quiet", "--ignored", "--exact", "tune::tests::worker"].map(Into::into));
    let catalog = &Catalog::new(&registry(), &command, None).unwrap();
    let keys = [("algo", "wasteful"), ("n", "12"), ("k", "3"), ("cache", "warm")];
    let keys = keys.map(|(key, word)| (key, vec![word.to_owned()])).into();
    let groups = groups(&keys, Device::Cuda, catalog).unwrap();
    assert!(groups[0].problems[0].graph);

    let folder = tempfile::tempdir().unwrap();
    let file = &TuningFile { path: folder.path().join("tuning.txt"), is_named: true };
    let target = Target { device: "A GPU".to_owned(), kernels: 7 };
    let budget = &Budget::new(Instant::now(), Duration::from_secs(600));
    let session = Session { catalog, device: Device::Cuda, target, file, budget, verbose: false };
    let Findings { faults, .. } = session.run(groups).unwrap();
    assert!(matches!(&faults[..], [only] if only.contains("(sorts=none) is wrong")), "{faults:?}");
    assert_eq!(
        fs::read_to_string(&file.path).unwrap(),
        "format 1\n\ndevice A GPU\nkernels 0000000000000007\n\
         wasteful bits=32 sorted rows=1 n=16 k=4: sorts=one\n"
    );
}
