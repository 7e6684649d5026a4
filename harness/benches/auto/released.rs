//! The `auto` of an earlier commit as a plugin, so that it can share a run with today's.
//! `scripts/build-released` compiles it.

mod topk_plugin;

use std::ffi::{CStr, c_void};
use std::{ptr, slice};

use topk_lab::{DType, Input, Job, Output, Registry, with_element};
use topk_plugin::{Call, Param, Plugin, Problem, Text};

/// In the order of their bits in the C ABI.
const DTYPES: [&str; 8] = ["f32", "f64", "f16", "bf16", "i32", "u32", "i64", "u64"];

const SIMD: &Param = &Param {
    name: c"simd".as_ptr(),
    summary: c"The instruction set".as_ptr(),
    default_value: c"best".as_ptr(),
    choices: ptr::null(),
};

const PLUGIN: &Plugin = &Plugin {
    size: size_of::<Plugin>() as u32,
    abi_version: topk_plugin::VERSION,
    name: c"released".as_ptr(),
    summary: c"The tuned path of an earlier commit".as_ptr(),
    version: concat!(env!("COMMIT"), "\0").as_ptr().cast(),
    device: topk_plugin::CPU,
    dtypes: (1 << DTYPES.len()) - 1,
    flags: topk_plugin::LOWER_INDEX_TIES | topk_plugin::HANDLES_NAN,
    param_count: 1,
    params: SIMD,
    max_n: 0,
    max_k: 0,
    prepare: Some(prepare),
    run: Some(run),
    release: Some(release),
    task: ptr::null(),
};

struct Prepared {
    problem: topk_lab::Problem,
    job: Box<dyn Job>,
}

#[unsafe(no_mangle)]
extern "C" fn topk_plugin_at(index: u32) -> Option<&'static Plugin> {
    (index == 0).then_some(PLUGIN)
}

fn prepared(shape: &Problem, simd: &CStr) -> Option<Prepared> {
    let dtype: DType = DTYPES.get(shape.dtype.trailing_zeros() as usize)?.parse().ok()?;
    let problem = topk_lab::Problem::new(dtype, shape.n as usize, shape.k as usize)
        .with_rows(shape.rows as usize)
        .with_stride(shape.stride as usize)
        .with_largest(shape.largest == 1)
        .with_sorted(shape.sorted == 1)
        .with_threads(shape.threads as usize)
        .with_param("simd", simd.to_str().ok()?);
    let job = Registry::builtin().get("auto")?.prepare(&problem).ok()?;
    Some(Prepared { problem, job })
}

unsafe extern "C" fn prepare(
    shape: *const Problem,
    job: *mut *mut c_void,
    error: *mut Text,
) -> i32 {
    // SAFETY: the harness passes live pointers, and a C string for the one parameter.
    let (shape, simd, job, error) =
        unsafe { (&*shape, CStr::from_ptr(*(*shape).params), &mut *job, &mut *error) };
    let Some(prepared) = prepared(shape, simd) else {
        *error = c"that commit's auto lacks the type or the instruction set".as_ptr();
        return topk_plugin::UNSUPPORTED;
    };
    *job = Box::into_raw(Box::new(prepared)).cast();
    topk_plugin::OK
}

unsafe extern "C" fn run(
    _: *const Problem,
    job: *mut c_void,
    call: *const Call,
    _: *mut Text,
) -> i32 {
    // SAFETY: the harness passes live pointers, and the job is the one that `prepare` made.
    let (Prepared { problem, job }, call) = unsafe { (&mut *job.cast::<Prepared>(), &*call) };
    let outcome = with_element!(problem.dtype(), T => {
        // SAFETY: the header gives the buffers these lengths.
        let (input, indices, values) = unsafe {
            (
                slice::from_raw_parts(call.input.cast::<T>(), problem.input_len()),
                slice::from_raw_parts_mut(call.indices, problem.output_len()),
                slice::from_raw_parts_mut(call.values.cast::<T>(), problem.output_len()),
            )
        };
        job.run(Input::new(input), Output::new(indices, values))
    });
    if outcome.is_ok() { topk_plugin::OK } else { topk_plugin::FAILED }
}

unsafe extern "C" fn release(job: *mut c_void) {
    // SAFETY: the job is the one that `prepare` made, and is not used again.
    drop(unsafe { Box::from_raw(job.cast::<Prepared>()) });
}
