//! The peers, as far as they can be described without their libraries. A test holds each
//! description against the one that the loaded plugin gives.

use std::sync::Arc;

use topk_lab::{DType, Device, Info, Param, Ties};

use super::entry::{Entry, Origin};
use crate::task::{DECODING, TOP_K, Task};
use crate::worker::Placeholder;

/// How peers come to be loaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    /// The name that `build.sh` knows it by, or `None` if the first file is a Python plugin.
    pub build: Option<&'static str>,
    /// Each file's name and text.
    pub files: &'static [(&'static str, &'static str)],
    /// How to get what it needs.
    pub remedy: &'static str,
}

macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../plugins/peers/", $name)))),*]
    };
}

macro_rules! python {
    ($file:literal, $packages:literal) => {
        Recipe {
            build: None,
            files: files![$file],
            remedy: concat!(
                "run `python3 -m pip install ",
                $packages,
                "`, or name another Python with --python"
            ),
        }
    };
}

const STANDARD: Recipe = Recipe {
    build: Some("standard"),
    files: files!["standard.cpp", "rows.hpp"],
    remedy: "install a C++17 compiler with OpenMP, such as g++, or name one in CXX",
};
const HIGHWAY: Recipe = Recipe {
    build: Some("highway"),
    files: files!["highway.cpp", "rows.hpp"],
    remedy: "install g++ and Highway 1.2 or later, as with `conda install -c conda-forge libhwy`; \
             it is looked for with pkg-config, in CONDA_PREFIX, and with CPPFLAGS and LDFLAGS",
};
const RTEN: Recipe = Recipe {
    build: Some("rten"),
    files: files!["rten.rs", "Cargo.toml.in"],
    remedy: "install Rust, whose cargo has to be able to download rten-generate",
};
const CUB: Recipe = Recipe {
    build: Some("cub"),
    files: files!["cub.cu", "cub_sort.cuh", "gpu_job.cuh"],
    remedy: CUDA_REMEDY,
};
const FLASHINFER: Recipe = Recipe {
    build: Some("flashinfer"),
    files: files!["flashinfer.cu", "flashinfer_topk.cuh", "flashinfer_sampler.cuh", "gpu_job.cuh"],
    remedy: CUDA_REMEDY,
};
pub(super) const CUDA_REMEDY: &str = "put a CUDA 13 toolkit's nvcc on PATH or in CUDA_HOME, and run \
    `python3 -m pip install --no-deps 'flashinfer-python==0.7.*'`, whose headers include CUB 3.6; \
    in a checkout, `export CUDA_HOME=$(scripts/install-cub)` installs both";

pub(super) struct Peer {
    pub info: Info,
    pub recipe: Recipe,
    task: &'static dyn Task,
}

impl Peer {
    /// What it promises, with nothing to run.
    pub(super) fn entry(&self) -> Entry {
        Entry::new(
            Arc::new(Placeholder { info: self.info.clone(), takes_batch: true }),
            self.task,
            Origin::Peer,
        )
    }
}

pub(super) fn all() -> Vec<Peer> {
    use DType::{Bf16, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    const NUMPY: &[DType] = &[F32, F64, F16, I32, U32, I64, U64, I8, U8, I16, U16];
    const TORCH: &[DType] = &[F32, F64, F16, Bf16, I32, I64, I8, U8, I16];
    const CUPY: &[DType] = &[F32, F64, F16, I32, U32, I64, U64];
    const CUDA_TORCH: &[DType] = &[F32, F64, F16, Bf16, I32, I64];
    // The version is the library's, which only loading it tells.
    let strict = |name, summary| Info::new(name, summary).with_version("").with_ragged(false);
    let loose = |name, summary, dtypes| {
        strict(name, summary).with_ties(Ties::Any).with_nan(false).with_dtypes(dtypes)
    };
    let on_gpu = |name, summary, dtypes| loose(name, summary, dtypes).with_device(Device::Cuda);
    let numpy = "numpy's argpartition, and an argsort of the k that it chose.";
    let onnx = "ONNX Runtime's TopK operator, in a model of one node.";
    let faiss = "Faiss's array of heaps, as in faiss.kmax and faiss.kmin.";
    let cupy = "CuPy's argpartition, and an argsort of the k that it chose.";
    let cub = "CUB's DeviceBatchedTopK or DeviceTopK, and a sort of the k";
    let call = Param::new("call", "DeviceBatchedTopK, or DeviceTopK for each row", "auto")
        .with_choices(["auto", "batched", "each-row"]);
    let flashinfer = "FlashInfer's TopKDispatch: a filter or a radix select";
    let sampler = "FlashInfer's top-k, softmax and top-p draw";
    let peers = [
        (loose("numpy", numpy, NUMPY).with_nan(true), python!("numpy_peer.py", "numpy")),
        (
            loose("torch", "torch.topk on the CPU.", TORCH).with_nan(true),
            python!("torch_peer.py", "numpy torch"),
        ),
        (
            loose("onnxruntime", onnx, &[F32, F64, I32, I64]).with_ties(Ties::LowerIndex),
            python!("onnxruntime_peer.py", "onnx onnxruntime"),
        ),
        (loose("faiss", faiss, &[F32]), python!("faiss_peer.py", "faiss-cpu")),
        (strict("cpp-sort", "C++ std::sort of packed keys and indices"), STANDARD),
        (strict("cpp-partial-sort", "C++ std::partial_sort of packed keys and indices"), STANDARD),
        (strict("cpp-nth-element", "C++ std::nth_element of packed keys and indices"), STANDARD),
        (
            strict("cpp-priority-queue", "C++ std::priority_queue behind a cached threshold"),
            STANDARD,
        ),
        (strict("highway-select", "Highway's VQSelect of packed keys and indices"), HIGHWAY),
        (
            strict("highway-partial-sort", "Highway's VQPartialSort of packed keys and indices"),
            HIGHWAY,
        ),
        (loose("rten", "rten-generate's TopK filter: a SIMD scan and a sorted list", &[F32]), RTEN),
        (
            on_gpu("cuda-torch", "torch.topk on a GPU.", CUDA_TORCH),
            python!("cuda_torch_peer.py", "numpy torch"),
        ),
        (on_gpu("cuda-cupy", cupy, CUPY), python!("cuda_cupy_peer.py", "cupy-cuda13x")),
        (on_gpu("cuda-cub", cub, &[F32, Bf16]).with_param(call), CUB),
        (on_gpu("cuda-flashinfer", flashinfer, &[F32, Bf16]), FLASHINFER),
    ];
    let info = on_gpu("cuda-decode-flashinfer", sampler, &[F32]);
    let sampler = Peer { info, recipe: FLASHINFER, task: DECODING };
    let plain = peers.into_iter().map(|(info, recipe)| Peer { info, recipe, task: TOP_K });
    plain.chain([sampler]).collect()
}
