//! `topk_lab.Sampler`.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use topk_lab::cuda::Decoder;
use topk_lab::decoding::{self, Distribution, Logit, Settings};
use topk_lab::{DType, Element, bf16, f8e4m3, f8e5m2, f16};

use crate::array::{Array, LAST_AXIS, Rows};
use crate::cuda::{self, Draws, Torch};
use crate::error::exception;
use crate::mask::Masks;
use crate::{memory, work};

/// A row's set-up and draw cost about as much as scanning this many logits.
const COST_PER_ROW: usize = 2000;
/// The most memory for a logit: in each thread's scratch, and in a distribution as it is copied.
const SCRATCH_PER_LOGIT: usize = 64;
const DISTRIBUTION_PER_LOGIT: usize = 48;

type Object<'py> = Bound<'py, PyAny>;
/// A row's settings, in the order of the constructor's arguments.
type RowSettings = (f64, usize, f64, f64, BTreeMap<u32, f32>, Option<u64>, bool);

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Sampler>()
}

/// Draws tokens from logits: mask and bias, temperature, top-k, top-p, min-p, then the draw.
///
/// A temperature of 0 is greedy, and a `top_k` of None or 0 is off. `bias` maps token ids to what
/// is added to their logits, and -inf bans a token. `keep_ties` lets top-k keep every token that
/// ties with the k-th. Any argument may be a sequence, with a value for each row of a batch. A row
/// with its own seed draws just as it would alone; rows that share one draw independently.
///
/// >>> Sampler(top_k=2, bias={0: float("-inf")}).distribution([9.0, 1.0, 3.0, 3.0])
/// ([2, 3], [0.5, 0.5])
/// >>> Sampler(temperature=[0, 0.7], top_k=1).sample([[1.0, 2.0], [4.0, 3.0]])
/// [1, 0]
#[pyclass(frozen, module = "topk_lab")]
struct Sampler(Mutex<Draws>);

#[pymethods]
impl Sampler {
    #[new]
    #[pyo3(
        signature = (temperature=None, top_k=None, top_p=None, min_p=None, bias=None, seed=None, keep_ties=None),
        text_signature = "(temperature=1.0, top_k=None, top_p=1.0, min_p=0.0, bias=None, seed=None, keep_ties=False)"
    )]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new<'py>(
        py: Python<'py>,
        temperature: Option<Object<'py>>,
        top_k: Option<Object<'py>>,
        top_p: Option<Object<'py>>,
        min_p: Option<Object<'py>>,
        bias: Option<Object<'py>>,
        seed: Option<Object<'py>>,
        keep_ties: Option<Object<'py>>,
    ) -> PyResult<Self> {
        static BY_ROW: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let by_row = BY_ROW.import(py, "topk_lab._sampling", "settings_by_row")?;
        let (rows, separate, own_seeds): (Vec<RowSettings>, bool, bool) =
            by_row.call1((temperature, top_k, top_p, min_p, bias, seed, keep_ties))?.extract()?;
        let fixed_rows = separate.then_some(rows.len());
        let mut rows = rows.into_iter().map(settings);
        let sampler = match (separate, own_seeds) {
            (false, _) => decoding::Sampler::new(rows.next().unwrap_or_default()),
            (true, true) => decoding::Sampler::per_row(rows),
            (true, false) => {
                decoding::Sampler::per_row(rows.enumerate().map(|(row, all)| all.for_row(row)))
            }
        };
        Ok(Self(Mutex::new(Draws::new(sampler.map_err(exception)?, fixed_rows))))
    }

    /// Draws a token: an int for one row, and for a batch int64 values of the kind of `logits`.
    ///
    /// `mask` holds 32-bit words, and allows token t if bit `t & 31` of word `t >> 5` is set. A batch
    /// takes one mask for all its rows, or one for each. Logits past the end of a mask are masked.
    /// Or give `allowed`: token ids, or a boolean for each token.
    ///
    /// CUDA logits give a CUDA tensor, with no wait, and a graph can capture the call. `out` takes
    /// the tokens, as int64 or int32. A row that cannot be drawn from gets a negative number, which
    /// `check` explains.
    #[pyo3(signature = (logits, mask=None, *, allowed=None, out=None))]
    fn sample<'py>(
        &self,
        logits: &Object<'py>,
        mask: Option<&Object<'py>>,
        allowed: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        if let Some(torch) = Torch::of_cuda_tensor(logits)? {
            return cuda::sample(torch, &self.0, logits, [mask, allowed], out);
        } else if out.is_some() {
            return Err(PyTypeError::new_err("out is only for logits in a CUDA tensor"));
        }
        let (py, batch) = (logits.py(), Batch::new(logits, mask, allowed)?);
        let draw = |tokens: &mut [u32]| {
            batch.run(self, Wanted::Tokens(tokens))?;
            for (masks, (row, token)) in
                batch.masks.iter().cycle().zip(tokens.iter_mut().enumerate())
            {
                *token = masks.written(row, *token)?;
            }
            PyResult::Ok(())
        };
        if batch.logits.batch_shape().is_empty() {
            let mut token = [0];
            draw(&mut token)?;
            return Ok(token[0].into_pyobject(py)?.into_any());
        }
        memory::expect(32 * batch.logits.count())?;
        let mut tokens = vec![0; batch.logits.count()];
        draw(&mut tokens)?;
        batch.logits.give(int64(py, &tokens).reshape(batch.logits.batch_shape())?.into_any())
    }

    /// Raises the `ValueError` of the first row that a GPU could not draw from, if there is one.
    /// `tokens` is what `sample` gave, or a copy of it on the CPU. For a CUDA tensor it waits.
    #[staticmethod]
    fn check(tokens: &Object<'_>) -> PyResult<()> {
        static FLAT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let flat = FLAT.import(tokens.py(), "topk_lab._gpu_sampling", "flat_tokens")?;
        let tokens: Vec<i64> = flat.call1((tokens,))?.extract()?;
        for (row, &token) in tokens.iter().enumerate() {
            if let Err(error) = Decoder::token(token as u32) {
                let place = if tokens.len() > 1 { format!("row {row}: ") } else { String::new() };
                return Err(PyValueError::new_err(format!("{place}{error}")));
            }
        }
        Ok(())
    }

    /// The tokens that `sample` draws from, best first, as `(ids, probabilities)`. For a batch, each
    /// of the two is a list with an item for each row. This does not count as a draw.
    #[pyo3(signature = (logits, mask=None, *, allowed=None))]
    fn distribution<'py>(
        &self,
        logits: &Object<'py>,
        mask: Option<&Object<'py>>,
        allowed: Option<&Object<'py>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, batch, mut rows) = (logits.py(), Batch::new(logits, mask, allowed)?, Vec::new());
        batch.run(self, Wanted::Distributions(&mut rows))?;
        let give = |(number, row): (usize, &Distribution)| {
            let (mut ids, mut chances) = (row.ids().to_vec(), row.probabilities().to_vec());
            if let Some(masks) = &batch.masks {
                masks.give_withheld_to_marker(number, &mut ids, &mut chances)?;
            }
            let (ids, chances) = (int64(py, &ids), PyArray1::from_vec(py, chances));
            Ok((batch.logits.give(ids.into_any())?, batch.logits.give(chances.into_any())?))
        };
        match batch.logits.batch_shape() {
            [] => give((0, &rows[0]))?.into_pyobject(py),
            _ => {
                let each = rows.iter().enumerate().map(give);
                each.collect::<PyResult<(Vec<_>, Vec<_>)>>()?.into_pyobject(py)
            }
        }
    }

    /// A sampler that goes on to make the same draws.
    fn __copy__(&self) -> PyResult<Self> {
        Ok(Self(Mutex::new(self.lock().copy().map_err(exception)?)))
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: &Object<'_>) -> PyResult<Self> {
        self.__copy__()
    }
}

impl Sampler {
    /// No holder of the lock waits for the GIL, so it is safe to wait here with the GIL held.
    fn lock(&self) -> MutexGuard<'_, Draws> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn settings((temperature, top_k, top_p, min_p, bias, seed, keep_ties): RowSettings) -> Settings {
    let settings = Settings::new()
        .with_temperature(temperature)
        .with_top_k(top_k)
        .with_top_p(top_p)
        .with_min_p(min_p)
        .with_bias(bias)
        .with_keep_ties(keep_ties);
    seed.into_iter().fold(settings, Settings::with_seed)
}

fn int64<'py>(py: Python<'py>, ids: &[u32]) -> Bound<'py, PyArray1<i64>> {
    PyArray1::from_iter(py, ids.iter().map(|&id| id.into()))
}

enum Wanted<'a> {
    Tokens(&'a mut [u32]),
    Distributions(&'a mut Vec<Distribution>),
}

/// The arguments of a call.
struct Batch<'py> {
    logits: Array<'py>,
    masks: Option<Masks<'py>>,
}

impl<'py> Batch<'py> {
    fn new(
        logits: &Object<'py>,
        mask: Option<&Object<'py>>,
        allowed: Option<&Object<'py>>,
    ) -> PyResult<Self> {
        let logits = Array::new(logits, LAST_AXIS)?;
        let masks = Masks::of_call([mask, allowed], logits.count(), logits.n())?;
        Ok(Self { logits, masks })
    }

    fn run(&self, sampler: &Sampler, wanted: Wanted<'_>) -> PyResult<()> {
        match self.logits.dtype() {
            DType::F32 => self.run_on(sampler, wanted, by_number(self.logits.rows::<f32>())),
            DType::F16 => self.run_on(sampler, wanted, by_number(self.logits.rows::<f16>())),
            DType::Bf16 => self.run_on(sampler, wanted, by_number(self.logits.rows::<bf16>())),
            _ => {
                let (rounded, n) = (self.rounded()?, self.logits.n());
                self.run_on(sampler, wanted, |row| &rounded[row * n..][..n])
            }
        }
    }

    /// Logits of any other type, as the f32 that the sampler computes in.
    fn rounded(&self) -> PyResult<Vec<f32>> {
        let length = self.logits.count() * self.logits.n();
        memory::expect(4 * length)?;
        let mut rounded = Vec::with_capacity(length);
        let mut too_large = None;
        let mut push = |logit: f64| {
            rounded.push(logit as f32);
            if logit.is_finite() && logit as f32 == f32::INFINITY {
                too_large = Some(logit);
            }
        };
        match self.logits.dtype() {
            DType::F8E4M3 => self.for_each(|logit: f8e4m3| push(logit.into())),
            DType::F8E5M2 => self.for_each(|logit: f8e5m2| push(logit.into())),
            DType::I8 => self.for_each(|logit: i8| push(logit.into())),
            DType::U8 => self.for_each(|logit: u8| push(logit.into())),
            DType::I16 => self.for_each(|logit: i16| push(logit.into())),
            DType::U16 => self.for_each(|logit: u16| push(logit.into())),
            DType::I32 => self.for_each(|logit: i32| push(logit.into())),
            DType::U32 => self.for_each(|logit: u32| push(logit.into())),
            DType::I64 => self.for_each(|logit: i64| push(logit as f64)),
            DType::U64 => self.for_each(|logit: u64| push(logit as f64)),
            _ => self.for_each(push),
        }
        match too_large {
            None => Ok(rounded),
            Some(logit) => Err(PyValueError::new_err(format!(
                "the logit {logit:e} is too large for float32, which the sampler computes in"
            ))),
        }
    }

    fn for_each<T: Element>(&self, visit: impl FnMut(T)) {
        let rows = self.logits.rows::<T>();
        (0..self.logits.count()).flat_map(|row| rows.row(row)).copied().for_each(visit);
    }

    fn run_on<'a, T: Logit>(
        &'a self,
        sampler: &Sampler,
        wanted: Wanted<'_>,
        logits: impl Fn(usize) -> &'a [T] + Sync,
    ) -> PyResult<()> {
        let masks = self.masks.as_ref().map(Masks::drawn_from);
        let row = |number: usize| {
            (logits(number), masks.as_ref().map(|masks| &*masks[number % masks.len()]))
        };
        let (count, n) = (self.logits.count(), self.logits.n());
        let cost = count.saturating_mul(n + COST_PER_ROW);
        let listed = if matches!(wanted, Wanted::Distributions(_)) { count } else { 0 };
        let bytes = |threads: usize| {
            n.saturating_mul(
                threads.min(count) * SCRATCH_PER_LOGIT + listed * DISTRIBUTION_PER_LOGIT,
            )
        };
        let done = work::run(self.logits.py(), cost, bytes, None, |threads| {
            let mut draws = sampler.lock();
            draws.settings().set_threads(threads);
            match wanted {
                Wanted::Tokens(tokens) => draws.on_cpu()?.sample_rows(row, tokens),
                Wanted::Distributions(rows) => {
                    draws.settings().distributions(row, count).map(|found| *rows = found)
                }
            }
        });
        done?.map_err(exception)
    }
}

fn by_number<'a, T: Element>(rows: Rows<'a, T>) -> impl Fn(usize) -> &'a [T] + Sync {
    move |number| rows.row(number)
}
