//! A Python plugin that is set up for one problem.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use serde_json::json;
use topk_lab::{Element, Error, Input, Output, Problem, with_element};

use super::interpreter::Interpreter;
use super::jobs::row_shapes;
use crate::buffers::{POISON_INDEX, TaskSettings};
use crate::worker::protocol::{Assignment, Reply};

/// How the interpreter lays out its own copy of the inputs on a GPU.
#[derive(Serialize)]
pub(crate) struct Staging {
    pub elements: usize,
    /// Where each copy of the ring starts.
    pub copies: Vec<usize>,
    pub transfer: bool,
    pub graph: bool,
    /// The library to use in place of NVIDIA's driver.
    pub stand_in: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stretch {
    /// The indices of every call follow, as 64-bit integers.
    Timed {
        nanoseconds: u64,
        first_reading: u64,
        last_reading: u64,
    },
    Wrong(String),
}

/// One call, with its shape of ragged rows.
pub(crate) struct Call<'a> {
    /// The element at which the interpreter finds the input.
    pub start: usize,
    pub shape: usize,
    pub input: Input<'a>,
    pub output: Output<'a>,
}

pub(crate) struct PythonJob {
    interpreter: Rc<RefCell<Interpreter>>,
    /// The problem for each shape of ragged rows, of which there is one at least.
    shapes: Vec<Problem>,
    settings: TaskSettings,
    /// A fault of this turn that its outputs cannot show.
    wrong: Option<String>,
}

impl PythonJob {
    pub(super) fn new(
        interpreter: Rc<RefCell<Interpreter>>,
        shapes: Vec<Problem>,
        Assignment { inputs, settings, .. }: &Assignment,
        staging: Option<Staging>,
    ) -> Result<Self, Error> {
        let problem = &shapes[0];
        let ragged = problem.is_ragged().then(|| Vec::from_iter(shapes.iter().map(row_shapes)));
        let request = json!({"prepare": {
            "inputs": inputs.to_string_lossy(),
            "staging": staging,
            "ragged": ragged,
            "problem": {
                "dtype": problem.dtype().name(),
                "rows": problem.rows(),
                "n": problem.n(),
                "stride": problem.stride(),
                "k": problem.k(),
                "largest": problem.largest(),
                "sorted": problem.sorted(),
                "threads": problem.threads(),
                "params": problem.params().collect::<BTreeMap<_, _>>(),
                "settings": settings.params,
            },
        }});
        if problem.output_len() > 0 {
            interpreter.borrow_mut().link.ask::<()>(&request)?;
        }
        Ok(Self { interpreter, shapes, settings: settings.clone(), wrong: None })
    }

    pub(crate) fn problem(&self) -> &Problem {
        &self.shapes[0]
    }

    /// The reply to a turn: `done`, unless it had a fault that its outputs cannot show.
    pub(crate) fn reply(&mut self, done: Reply) -> Reply {
        self.wrong.take().map_or(done, Reply::Wrong)
    }

    /// Brings the copy of the inputs on a GPU up to date.
    pub(crate) fn upload(&mut self) -> Result<(), Error> {
        match self.problem().output_len() {
            0 => Ok(()),
            _ => self.interpreter.borrow_mut().link.ask(&json!({"upload": {}})),
        }
    }

    /// Makes a stretch of calls, and returns the time that they took. If `warm`, the interpreter
    /// first reads the inputs, since it may not be on the core that has them in its caches.
    pub(crate) fn time(&mut self, calls: Vec<Call<'_>>, warm: bool) -> Result<Duration, Error> {
        if self.problem().output_len() == 0 || self.wrong.is_some() {
            return Ok(Duration::ZERO);
        }
        let interpreter = Rc::clone(&self.interpreter);
        let link = &mut interpreter.borrow_mut().link;
        let places: Vec<_> = calls.iter().map(|call| (call.start, call.shape)).collect();
        let before = now();
        let (nanoseconds, first, last) =
            match link.ask(&json!({"run": {"calls": places, "warm": warm}}))? {
                Stretch::Timed { nanoseconds, first_reading, last_reading } => {
                    (nanoseconds, first_reading, last_reading)
                }
                Stretch::Wrong(reason) => {
                    self.wrong = Some(reason);
                    return Ok(Duration::ZERO);
                }
            };
        // Both processes read one clock, so one that was stopped or slowed in Python falls behind.
        if ![before, first, last, now()].is_sorted() {
            self.wrong = Some("the clock that times it has been replaced".to_owned());
        }
        let mut chosen = vec![0i64; self.problem().output_len()];
        for call in calls {
            link.read(bytemuck::cast_slice_mut(&mut chosen))?;
            with_element!(self.problem().dtype(), T => self.write::<T>(&chosen, call))?;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }

    /// Writes the indices with their values. The checker words any fault that an output can hold.
    fn write<T: Element>(
        &mut self,
        chosen: &[i64],
        Call { shape, input, output, .. }: Call<'_>,
    ) -> Result<(), Error> {
        let problem = &self.shapes[shape];
        let input = input.values::<T>(problem)?;
        let (indices, values) = output.into_parts::<T>(problem)?;
        for row in 0..problem.rows() {
            let source = &input[row * problem.stride()..][..problem.n()];
            for place in (row * problem.k()..).take(problem.row_k(row)) {
                let index = chosen[place];
                if index == -1 && self.settings.may_be_short {
                    continue;
                }
                indices[place] = u32::try_from(index).unwrap_or(POISON_INDEX);
                if indices[place] == POISON_INDEX {
                    self.wrong.get_or_insert(format!("index {index} is out of range"));
                }
                values[place] = source
                    .get(indices[place] as usize * self.settings.key_stride)
                    .copied()
                    .unwrap_or_default();
            }
        }
        Ok(())
    }
}

impl Drop for PythonJob {
    fn drop(&mut self) {
        // This fails only if the interpreter is gone, and its memory with it.
        let _ = self.interpreter.borrow_mut().link.ask::<()>(&json!({"release": {}}));
    }
}

fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
