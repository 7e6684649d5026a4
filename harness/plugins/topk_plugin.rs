//! The structs and constants of `topk_plugin.h`, which documents them, for a plugin in Rust.

#![allow(dead_code)]

use std::ffi::{CStr, c_char, c_void};

pub(crate) const VERSION: u32 = 1;

pub(crate) const F32: u32 = 1 << 0;
pub(crate) const F64: u32 = 1 << 1;
pub(crate) const F16: u32 = 1 << 2;
pub(crate) const BF16: u32 = 1 << 3;
pub(crate) const I32: u32 = 1 << 4;
pub(crate) const U32: u32 = 1 << 5;
pub(crate) const I64: u32 = 1 << 6;
pub(crate) const U64: u32 = 1 << 7;
pub(crate) const I8: u32 = 1 << 8;
pub(crate) const U8: u32 = 1 << 9;
pub(crate) const I16: u32 = 1 << 10;
pub(crate) const U16: u32 = 1 << 11;
pub(crate) const F8E4M3: u32 = 1 << 12;
pub(crate) const F8E5M2: u32 = 1 << 13;

pub(crate) const CPU: u32 = 0;
pub(crate) const CUDA: u32 = 1;

pub(crate) const LOWER_INDEX_TIES: u32 = 1 << 0;
pub(crate) const HANDLES_NAN: u32 = 1 << 1;
pub(crate) const APPROXIMATE: u32 = 1 << 2;
pub(crate) const RAGGED: u32 = 1 << 3;

pub(crate) const OK: i32 = 0;
pub(crate) const FAILED: i32 = 1;
pub(crate) const UNSUPPORTED: i32 = 2;
pub(crate) const OUT_OF_MEMORY: i32 = 3;

pub(crate) type Text = *const c_char;
pub(crate) type Prepare = unsafe extern "C" fn(*const Problem, *mut *mut c_void, *mut Text) -> i32;
pub(crate) type Run =
    unsafe extern "C" fn(*const Problem, *mut c_void, *const Call, *mut Text) -> i32;
pub(crate) type Release = unsafe extern "C" fn(*mut c_void);

#[repr(C)]
pub(crate) struct Param {
    pub name: Text,
    pub summary: Text,
    pub default_value: Text,
    pub choices: Text,
}

#[repr(C)]
pub(crate) struct Problem {
    pub size: u32,
    pub dtype: u32,
    pub rows: u64,
    pub n: u64,
    pub stride: u64,
    pub k: u64,
    pub largest: u32,
    pub sorted: u32,
    pub threads: u64,
    pub row_lens: *const u32,
    pub row_ks: *const u32,
    pub params: *const Text,
    pub settings: *const Text,
}

impl Problem {
    /// The value of one of the task's settings, such as "width".
    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        // SAFETY: the harness passes pairs of C strings and then a null, which live as long as this.
        let text =
            |at| unsafe { self.settings.add(at).read().as_ref().map(|text| CStr::from_ptr(text)) };
        let mut names = (0..).step_by(2).map_while(|at| Some((at, text(at)?)));
        let (at, _) = names.find(|(_, own)| own.to_bytes() == name.as_bytes())?;
        text(at + 1)?.to_str().ok()
    }
}

#[repr(C)]
pub(crate) struct Call {
    pub size: u32,
    pub input: *const c_void,
    pub indices: *mut u32,
    pub values: *mut c_void,
    pub stream: *mut c_void,
}

#[repr(C)]
pub(crate) struct Plugin {
    pub size: u32,
    pub abi_version: u32,
    pub name: Text,
    pub summary: Text,
    pub version: Text,
    pub device: u32,
    pub dtypes: u32,
    pub flags: u32,
    pub param_count: u32,
    pub params: *const Param,
    pub max_n: u64,
    pub max_k: u64,
    pub prepare: Option<Prepare>,
    pub run: Option<Run>,
    pub release: Option<Release>,
    pub task: Text,
}
