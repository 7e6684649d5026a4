//! The selectors that are kept between calls.
//!
//! A selector has one scratch, so it serves only calls that the device runs one after another: those
//! on one stream, or those that one stream adds to one graph. It is made for sizes rounded up to
//! powers of two, and so serves a batch or a row as it grows.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use topk_lab::cuda::{ExternalStream, GraphWatch, Selector};
use topk_lab::{DType, Error, Problem};

use super::streams::Place;

/// A stream keeps this many selectors, and drops the one that it used longest ago.
const KEPT_PER_STREAM: usize = 32;

static PLANS: Mutex<Plans> = Mutex::new(Plans { all: BTreeMap::new(), calls: 0 });

/// What a call asks for. Nothing in it is 0, and k is at most n.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    pub dtype: DType,
    pub rows: usize,
    pub n: usize,
    pub k: usize,
    pub largest: bool,
    pub sorted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    place: Place,
    capture: Option<u64>,
    shape: Shape,
}

struct Plan {
    /// A call holds a second reference while it queues its work.
    selector: Arc<Mutex<Selector>>,
    graph: Option<GraphWatch>,
    last_call: u64,
}

struct Plans {
    all: BTreeMap<Key, Plan>,
    calls: u64,
}

/// A selector that can take `shape` on this stream, once it is reshaped.
pub(super) fn selector(place: Place, shape: Shape) -> Result<Arc<Mutex<Selector>>, Error> {
    let stream = place.open()?;
    let key = Key { place, capture: stream.capture_id()?, shape: shape.rounded_up() };
    let mut plans = PLANS.lock().unwrap_or_else(PoisonError::into_inner);
    plans.calls += 1;
    let last_call = plans.calls;
    if let Some(plan) = plans.all.get_mut(&key) {
        plan.last_call = last_call;
        return Ok(plan.selector.clone());
    }
    let (graph, spare) = match key.capture {
        Some(_) => (Some(stream.watch_graph()?), plans.take_from_dead_graph(key)),
        None => plans.make_room(place, &stream).map(|()| (None, None))?,
    };
    let selector = match spare {
        Some(selector) => selector,
        None => {
            // SAFETY: the key keeps the selector to this stream, or to the graph that it captures.
            let selector = unsafe { stream.prepare(|| Selector::new(&key.shape.problem())) }?;
            Arc::new(Mutex::new(selector))
        }
    };
    plans.all.insert(key, Plan { selector: selector.clone(), graph, last_call });
    Ok(selector)
}

impl Shape {
    fn rounded_up(self) -> Self {
        // A size under the library's limit must not be rounded past it.
        let round =
            |size: usize, limit: u32| size.next_power_of_two().min(limit as usize).max(size);
        Self { rows: round(self.rows, u32::MAX / 2), n: round(self.n, u32::MAX), ..self }
    }

    fn problem(self) -> Problem {
        let Self { dtype, rows, n, k, largest, sorted } = self;
        Problem::new(dtype, n, k).with_rows(rows).with_largest(largest).with_sorted(sorted)
    }
}

impl Plan {
    fn has_dead_graph(&self) -> bool {
        self.graph.as_ref().is_some_and(GraphWatch::is_gone)
    }
}

impl Plans {
    /// Nothing can be freed on a stream that is capturing, so a program that captures again and
    /// again reuses the selectors of the graphs that it has destroyed.
    fn take_from_dead_graph(&mut self, wanted: Key) -> Option<Arc<Mutex<Selector>>> {
        let fits = |key: &Key| key.place.device == wanted.place.device && key.shape == wanted.shape;
        let mut spare = self.all.extract_if(.., |key, plan| fits(key) && plan.has_dead_graph());
        spare.next().map(|(_, plan)| plan.selector)
    }

    /// Frees the selectors of dead graphs, and the stream's oldest if it has too many.
    fn make_room(&mut self, place: Place, stream: &ExternalStream) -> Result<(), Error> {
        let is_own = |key: &Key| key.place == place && key.capture.is_none();
        let own = self.all.iter().filter(|(key, _)| is_own(key));
        let mut last_calls: Vec<_> = own.map(|(_, plan)| plan.last_call).collect();
        last_calls.sort_unstable();
        let too_old = last_calls.iter().rev().nth(KEPT_PER_STREAM - 1).copied();
        let unused = self.all.extract_if(.., |key, plan| {
            let is_spare = (is_own(key) && Some(plan.last_call) <= too_old)
                || (key.place.device == place.device && plan.has_dead_graph());
            is_spare && Arc::strong_count(&plan.selector) == 1
        });
        // SAFETY: the stream is not capturing. Each selector is of its device, no call holds one, and
        // each has run only on this stream or in a graph that is gone.
        unsafe { stream.discard(unused.collect::<Vec<_>>()) }
    }
}
