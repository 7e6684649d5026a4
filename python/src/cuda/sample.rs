//! `Sampler.sample` on a CUDA tensor.

use std::sync::{Mutex, PoisonError};

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use topk_lab::{DType, Error, Output};

use super::draws::{Draws, Logits};
use super::torch::{Memory, Object, Rows, Torch};
use crate::error::exception;
use crate::mask::Masks;

const WORDS: [DType; 2] = [DType::I32, DType::U32];

/// Queues a draw for each row, and returns the tensor that gets the tokens. `masks` holds the
/// arguments `mask` and `allowed`.
pub(crate) fn sample<'py>(
    torch: &Torch,
    draws: &Mutex<Draws>,
    logits: &Object<'py>,
    masks: [Option<&Object<'py>>; 2],
    out: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let py = logits.py();
    if torch.is_watched(py)? {
        helpers(py)?.call_method0("expect_untraced")?;
    }
    let rows = match torch.dtype_of(logits)? {
        Some(dtype @ (DType::F32 | DType::F16 | DType::Bf16)) => torch.rows(logits, dtype)?,
        _ => torch.rows(&helpers(py)?.call_method1("rounded", (logits,))?, DType::F32)?,
    };
    let Rows { memory: input, count, n, stride, place, .. } = rows;
    let (answer, tokens) = match out {
        Some(out) => {
            (out.clone(), torch.output("out", out, &rows, &rows.batch, &[DType::I64, DType::I32])?)
        }
        None => torch.empty(&rows, &rows.batch, DType::I64)?,
    };
    if count == 0 {
        return Ok(answer);
    } else if n == 0 {
        return Err(PyValueError::new_err("a row of no logits holds nothing to draw"));
    }
    let mask = Mask::new(torch, &rows, masks)?;
    let words = mask.as_ref().map(|mask| mask.memory);
    Memory::expect_apart(&[tokens], &[Some(input), words])?;
    let (_held, probabilities) = torch.empty(&rows, &rows.batch, DType::F32)?;
    let queue = || -> Result<(), Error> {
        let mut draws = draws.lock().unwrap_or_else(PoisonError::into_inner);
        let decoder = draws.decoder(place, Logits { dtype: input.dtype, rows: count, n })?;
        decoder.reshape(count, stride)?;
        // SAFETY: these are tensors with a value for each row, apart from the others, on the device
        // of the logits. Once they are dropped, torch reuses their memory only for later work.
        let drawn = unsafe {
            let drawn = Output::on_device(DType::F32, tokens.address, probabilities.address, count);
            if tokens.dtype == DType::I64 { drawn.with_wide_indices() } else { drawn }
        };
        let words = words.as_ref().map(|words| words.input(DType::U32, place));
        decoder.step(input.input(input.dtype, place), words, drawn)
    };
    py.detach(queue).map_err(exception)?;
    if let Some((allowed, markers)) = mask.and_then(|mask| mask.marking) {
        helpers(py)?.call_method1("mark_withheld", (&answer, allowed, markers))?;
    }
    Ok(answer)
}

fn helpers(py: Python<'_>) -> PyResult<&Object<'_>> {
    static MODULE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let import = || py.import("topk_lab._gpu_sampling").map(|module| module.into_any().unbind());
    Ok(MODULE.get_or_try_init(py, import)?.bind(py))
}

/// The tokens that each row draws from, as words on the device.
struct Mask<'py> {
    _tensor: Object<'py>,
    memory: Memory,
    /// If a matcher withholds some of them: the words of the others, and each row's marker.
    marking: Option<(Object<'py>, Vec<Option<u32>>)>,
}

impl<'py> Mask<'py> {
    fn new(
        torch: &Torch,
        rows: &Rows<'py>,
        given: [Option<&Object<'py>>; 2],
    ) -> PyResult<Option<Self>> {
        let (py, width) = (rows.tensor.py(), rows.n.div_ceil(32));
        let shape = || [&rows.batch[..], &[width]].concat();
        let (tensor, marking) = match given {
            [None, None] => return Ok(None),
            [Some(mask), None] if Torch::of_cuda_tensor(mask)?.is_some() => {
                if let Some(memory) = torch.dense(mask, rows, &shape(), &WORDS)? {
                    return Ok(Some(Self { _tensor: mask.clone(), memory, marking: None }));
                }
                (helpers(py)?.call_method1("fitted", (mask, &rows.tensor))?, None)
            }
            [None, Some(allowed)] if Torch::of_cuda_tensor(allowed)?.is_some() => {
                (helpers(py)?.call_method1("packed", (allowed, &rows.tensor))?, None)
            }
            _ => {
                let Some(masks) = Masks::of_call(given, rows.count, rows.n)? else {
                    return Ok(None);
                };
                let drawn_from = masks.drawn_from();
                let marking = if masks.withholds() {
                    let markers = (0..rows.count).map(|row| masks.marker(row)).collect();
                    Some((upload(rows, &shape(), |row| masks.allowed(row))?, markers))
                } else {
                    None
                };
                (upload(rows, &shape(), |row| &drawn_from[row % drawn_from.len()])?, marking)
            }
        };
        let memory = torch.output("the mask", &tensor, rows, &shape(), &WORDS)?;
        Ok(Some(Self { _tensor: tensor, memory, marking }))
    }
}

/// Queues a copy to the device of each row's words, cut or padded with zeros to fit `shape`.
fn upload<'a, 'py>(
    rows: &Rows<'py>,
    shape: &[usize],
    words_of: impl Fn(usize) -> &'a [u32],
) -> PyResult<Object<'py>> {
    let (py, width) = (rows.tensor.py(), shape[shape.len() - 1]);
    let mut all = vec![0_i32; rows.count * width];
    for (row, places) in all.chunks_mut(width).enumerate() {
        places.iter_mut().zip(words_of(row)).for_each(|(place, &word)| *place = word as i32);
    }
    let array = PyArray1::from_vec(py, all).reshape(shape)?;
    helpers(py)?.call_method1("upload", (array, &rows.tensor))
}
