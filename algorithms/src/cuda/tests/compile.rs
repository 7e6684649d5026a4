//! Compiles the product's kernels with the real NVRTC, which needs no GPU.

use std::fs;
use std::path::Path;

use crate::cuda::nvrtc::Nvrtc;
use crate::cuda::source::{File, Source, Variant};
use crate::{DType, Error, Problem};

const ARCHITECTURES: [(u32, DType); 3] = [(80, DType::Bf16), (90, DType::F32), (100, DType::F16)];
const NO_SPILLS: &str = " 0 bytes spill stores, 0 bytes spill loads";

fn read_all(pattern: &Path) -> Vec<(std::path::PathBuf, String)> {
    let paths = glob::glob(pattern.to_str().unwrap()).unwrap().map(Result::unwrap);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn named((path, text): &(std::path::PathBuf, String)) -> (&str, &str) {
    (path.file_name().unwrap().to_str().unwrap(), text)
}

fn source<'a>(file: File<'a>, headers: &'a [File<'a>]) -> Source<'a> {
    Source { file, headers, module: "", variant: Variant::PLAIN }
}

/// `--nocapture` shows ptxas's report of registers, shared memory and spills.
#[test]
#[ignore = "needs NVRTC 13, which scripts/install-nvrtc provides"]
fn every_kernel_compiles_and_only_lab_kernels_spill() {
    let nvrtc = Nvrtc::find(13).unwrap();
    let files = read_all(Path::new("src/cuda/**/*.cu"));
    assert!(files.iter().any(|(path, _)| path.ends_with("finish.cu")));
    for file @ (path, _) in &files {
        let headers = read_all(&path.with_file_name("*.cuh"));
        let headers: Vec<_> = headers.iter().map(named).collect();
        let is_lab = path.starts_with("src/cuda/lab");
        // The emulator compiles the plain form for sm_90, which is the only form of a lab kernel.
        for (architecture, dtype) in ARCHITECTURES.into_iter().filter(|own| !is_lab || own.0 != 90)
        {
            let problem = Problem::new(dtype, 1, 1).with_largest(architecture != 100);
            let unit = source(named(file), &headers).fixed_for(&problem).unit().unwrap();
            let log = nvrtc.compile(&unit, architecture).unwrap_or_else(|e| panic!("{e}")).log;
            println!("{} for sm_{architecture}, NVRTC {:?}\n{log}", path.display(), nvrtc.version);
            let reports: Vec<_> = log.lines().filter(|line| line.contains("spill")).collect();
            assert!(!reports.is_empty() && !log.contains("warning"), "{log}");
            assert!(is_lab || reports.iter().all(|line| line.contains(NO_SPILLS)), "{log}");
        }
    }
}

#[test]
#[ignore = "needs NVRTC 13, which scripts/install-nvrtc provides"]
fn a_compile_error_names_the_header_and_line() {
    let source = source(("a.cu", "#include \"b.cuh\""), &[("b.cuh", "\nnonsense;")]);
    let result = Nvrtc::find(13).unwrap().compile(&source.unit().unwrap(), 90);
    assert!(matches!(result, Err(Error::Failed(log)) if log.contains("b.cuh(2)")));
}

#[test]
fn constants_come_from_the_file_or_a_header() {
    let text = "\nconstexpr Mirrored TILES = 3;\nconstexpr Mirrored TILE = 2048;";
    let source = source(("a.cu", text), &[("b.cuh", "\nconstexpr Mirrored BINS = 16;")]);
    assert_eq!(["TILE", "BINS"].map(|name| source.constant(name)), [2048, 16]);
}
