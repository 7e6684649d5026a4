//! `topk_lab.topk`, and the native half of `topk_lab.approx_topk`.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use topk_lab::{
    Device, Element, Error, Input, Output, Plugin, Problem, Registry, Selector, with_element,
};

use crate::array::{Array, LAST_AXIS, Rows};
use crate::cuda::{self, Extras};
use crate::error::exception;
use crate::integer::Integer;
use crate::{memory, work};

/// A row's set-up costs about as much as scanning this many values, and so does each winner.
const COST_PER_ROW: usize = 1000;
const COST_PER_WINNER: usize = 100;
/// A selector's memory grows with its answer. One that gave more values than this is not kept.
const MOST_KEPT: usize = 1 << 18;
/// Fewer values than this take too little scratch to be worth estimating.
const SMALL_INPUT: usize = 1 << 12;
/// The most memory for a value that an approximate selection's buckets keep.
const BYTES_PER_SURVIVOR: usize = 64;

thread_local! {
    /// The selectors that this thread has used: at most one of each type.
    static SELECTORS: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

type Pair<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(approx, module)?)?;
    module.add_function(wrap_pyfunction!(topk, module)?)
}

/// The k largest or smallest values of `x` along an axis, as `(values, indices)`.
///
/// `x` is a list, a numpy array or a torch tensor, and both answers are of the same kind. Indices
/// are int64, and k is clamped to the axis's length. Ties go to the lower index, and NaN ranks
/// above infinity. `algo` is a name from `topk list`. `threads` limits the threads of one call.
///
/// A CUDA tensor is selected from on torch's current stream, with no wait, and a graph can capture
/// the call. Only such a tensor takes the rest: `out=(values, indices)`, an `index_dtype` of
/// `torch.int32`, and CUDA tensors `lens` and `ks` with each row's own length and k.
///
/// >>> topk([1, 2, 5, 4, 5], 2)
/// ([5, 5], [2, 4])
#[pyfunction]
#[pyo3(
    signature = (x, k, axis=Integer(LAST_AXIS), largest=true, sorted=true, algo="auto", threads=None, *, out=None, index_dtype=None, lens=None, ks=None),
    text_signature = "(x, k, axis=-1, largest=True, sorted=True, algo='auto', threads=None, *, out=None, index_dtype=None, lens=None, ks=None)"
)]
#[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
fn topk<'py>(
    x: &Bound<'py, PyAny>,
    k: Integer,
    axis: Integer,
    largest: bool,
    sorted: bool,
    algo: &str,
    threads: Option<Integer>,
    out: Option<Bound<'py, PyAny>>,
    index_dtype: Option<Bound<'py, PyAny>>,
    lens: Option<Bound<'py, PyAny>>,
    ks: Option<Bound<'py, PyAny>>,
) -> PyResult<Pair<'py>> {
    static OF_TENSOR: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let (py, k) = (x.py(), k.at_least(0, "k")?);
    let threads = threads.map(|threads| threads.at_least(1, "threads")).transpose()?;
    let extras = Extras { out, index_dtype, lens, ks };
    let array = match Array::plain(x, axis.0) {
        Some(array) if extras.is_empty() => array,
        _ => {
            if matches!(algo, "auto" | "cuda-auto")
                && let Some(answer) = cuda::topk_if_plain(x, k, axis.0, largest, sorted, &extras)?
            {
                return Ok(answer);
            }
            let of_tensor = OF_TENSOR.import(py, "topk_lab._tensors", "topk")?;
            let Extras { out, index_dtype, lens, ks } = extras;
            let arguments =
                (x, k, axis.0, largest, sorted, algo, threads, out, index_dtype, lens, ks);
            if let Some(answer) = of_tensor.call1(arguments)?.extract()? {
                return Ok(answer);
            }
            Array::new(x, axis.0)?
        }
    };
    let plugin = (algo != "auto").then(|| cpu_plugin(algo)).transpose()?;
    let request =
        Request { k: k.min(array.n()), largest, sorted, plugin, recall: 1.0, buckets: None };
    with_element!(array.dtype(), T => request.answer::<T>(py, &array, threads))
}

/// `goal` is a recall, and the buckets that take its place if they are given, with what each keeps.
#[pyfunction]
fn approx<'py>(
    x: &Bound<'py, PyAny>,
    k: Integer,
    goal: (f64, Option<(Integer, Integer)>),
    axis: Integer,
    largest: bool,
    sorted: bool,
    threads: Option<Integer>,
) -> PyResult<Pair<'py>> {
    let (k, recall) = (k.at_least(0, "k")?, goal.0);
    let threads = threads.map(|threads| threads.at_least(1, "threads")).transpose()?;
    let buckets = match goal.1 {
        Some((count, keep)) => {
            Some((count.at_least(1, "buckets")?, keep.at_least(1, "per_bucket")?))
        }
        None => None,
    };
    // An empty answer is never selected, so the goal is checked on a row of nothing first.
    let checker = Selector::<u32>::new(0).with_threads(1);
    let mut checker = match buckets {
        Some((count, keep)) => checker.with_buckets(count, keep),
        None => checker.with_recall(recall),
    };
    checker.select(&[]).map_err(exception)?;
    let array = Array::new(x, axis.0)?;
    let request = Request { k: k.min(array.n()), largest, sorted, plugin: None, recall, buckets };
    with_element!(array.dtype(), T => request.answer::<T>(x.py(), &array, threads))
}

fn cpu_plugin(name: &str) -> PyResult<Arc<dyn Plugin>> {
    let registry = Registry::builtin();
    let on_cpu = |plugin: &Arc<dyn Plugin>| {
        plugin.info().device() == Device::Cpu && plugin.info().is_exact()
    };
    registry.get(name).filter(on_cpu).ok_or_else(|| {
        let plugins = registry.iter().filter(|plugin| on_cpu(plugin));
        let names: Vec<_> = plugins.map(|plugin| plugin.info().name().to_owned()).collect();
        let names = names.join(", ");
        PyValueError::new_err(format!(
            "algo cannot be {name:?} on the CPU; the exact ones are {names}"
        ))
    })
}

struct Request {
    /// At most the length of a row.
    k: usize,
    largest: bool,
    sorted: bool,
    /// `None` is the tuned path.
    plugin: Option<Arc<dyn Plugin>>,
    /// 1 is exact, unless there are buckets.
    recall: f64,
    buckets: Option<(usize, usize)>,
}

impl Request {
    fn answer<'py, T: Element>(
        &self,
        py: Python<'py>,
        array: &Array<'py>,
        threads: Option<usize>,
    ) -> PyResult<Pair<'py>> {
        let (mut values, mut indices) = (array.new_values(self.k)?, array.new_indices(self.k)?);
        let (rows, places) = (array.rows::<T>(), (values.as_mut_slice(), indices.as_mut_slice()));
        if !places.0.is_empty() {
            let row_cost = array.n() + COST_PER_ROW + self.k * COST_PER_WINNER;
            let cost = array.count().saturating_mul(row_cost);
            let bytes = |threads| self.bytes(array, threads);
            let done = work::run(py, cost, bytes, threads, |threads| {
                let threads = threads.unwrap_or_else(rayon::current_num_threads);
                match &self.plugin {
                    None => self.tuned(&rows, threads, places),
                    Some(plugin) => self.by_plugin(plugin.as_ref(), &rows, threads, places),
                }
            });
            done?.map_err(exception)?;
        }
        Ok((array.give_values(values)?, array.give(indices)?))
    }

    /// The most memory that the selection takes, beside the arrays of the answer.
    fn bytes(&self, array: &Array<'_>, threads: usize) -> usize {
        let (n, k) = (array.n(), self.k);
        if self.plugin.is_none() && array.count() * n < SMALL_INPUT {
            return 0;
        }
        let of_k =
            |k| Problem::new(array.dtype(), n, k).with_rows(array.count()).with_threads(threads);
        let survivors = match self.buckets {
            Some((count, keep)) => count.saturating_mul(keep).min(n),
            None if self.recall < 1.0 => n / 4,
            None => 0,
        };
        let own = self.plugin.as_ref().map_or(0, |plugin| plugin.scratch_bytes(&of_k(k)) as usize);
        memory::of_selector(&of_k(k))
            + own
            + survivors * BYTES_PER_SURVIVOR * threads.min(array.count())
    }

    fn tuned<T: Element>(
        &self,
        rows: &Rows<'_, T>,
        threads: usize,
        (values, indices): (&mut [T], &mut [i64]),
    ) -> Result<(), Error> {
        let kept = SELECTORS.with_borrow_mut(|kept| {
            let position = kept.iter().position(|selector| selector.is::<Selector<T>>())?;
            kept.swap_remove(position).downcast().ok()
        });
        let mut selector = kept.unwrap_or_else(|| Box::new(Selector::<T>::new(self.k)));
        *selector =
            selector.with_largest(self.largest).with_sorted(self.sorted).with_threads(threads);
        *selector = match self.buckets {
            Some((count, keep)) => selector.with_buckets(count, keep),
            None => selector.with_recall(self.recall),
        };
        selector.set_k(self.k);
        for (number, block) in rows.blocks().enumerate() {
            let best = selector.select_strided(block.values, block.rows, block.n, block.stride)?;
            let len = best.values().len();
            values[number * len..][..len].copy_from_slice(best.values());
            widen(best.indices(), &mut indices[number * len..]);
        }
        if values.len() <= MOST_KEPT {
            SELECTORS.with_borrow_mut(|kept| kept.push(selector));
        }
        Ok(())
    }

    fn by_plugin<T: Element>(
        &self,
        plugin: &dyn Plugin,
        rows: &Rows<'_, T>,
        threads: usize,
        (values, indices): (&mut [T], &mut [i64]),
    ) -> Result<(), Error> {
        let Some(first) = rows.blocks().next() else { return Ok(()) };
        let problem = Problem::new(T::DTYPE, first.n, self.k)
            .with_rows(first.rows)
            .with_stride(first.stride)
            .with_largest(self.largest)
            .with_sorted(self.sorted)
            .with_threads(threads);
        let (mut job, len) = (plugin.prepare(&problem)?, problem.output_len());
        let mut narrow = vec![0; len];
        let places = values.chunks_mut(len).zip(indices.chunks_mut(len));
        for (block, (values, indices)) in rows.blocks().zip(places) {
            job.run(Input::new(block.values), Output::new(&mut narrow, values))?;
            widen(&narrow, indices);
        }
        Ok(())
    }
}

pub(crate) fn widen(narrow: &[u32], wide: &mut [i64]) {
    wide.iter_mut().zip(narrow).for_each(|(place, &index)| *place = index.into());
}
