//! The dispatch. It sees the shape and never the data, so a captured graph suits any input.
//!
//! No GPU has timed these rules, and each gives the reasoning that set it. The parameters override
//! them, and `topk tune` finds the values that suit a GPU.

use super::{maxima, router, sampled, short};
use crate::cuda::arguments::has_long_keys;
use crate::tuning::AUTO;
use crate::{Error, Param, Problem};

const ROUTES: [&str; 5] = ["router", "short", "maxima", "sampled", "staged"];
const THREADS: [usize; 4] = [128, 256, 512, 1024];
const PARTS: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];
const LANES: usize = 32;

pub(super) fn params() -> [Param; 3] {
    let param = |name, summary, choices: Vec<String>| {
        Param::new(name, summary, AUTO).with_choices([AUTO.to_owned()].into_iter().chain(choices))
    };
    let words = |numbers: &[usize]| numbers.iter().map(usize::to_string).collect();
    [
        param("route", "The kernels to run", ROUTES.map(String::from).into()),
        param(
            "threads",
            "The threads of a block, on the maxima and sampled routes",
            words(&THREADS),
        ),
        param("parts", "The blocks that share a row, on those routes", words(&PARTS)),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Plan {
    Router,
    Short,
    Maxima(Blocks),
    Sampled(Blocks),
    Staged,
}

/// The blocks of one row. Both numbers are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Blocks {
    pub threads: usize,
    pub parts: usize,
}

impl Plan {
    pub(super) fn new(problem: &Problem, multiprocessors: usize) -> Result<Self, Error> {
        let given = |name| problem.params().find(|&(own, value)| own == name && value != AUTO);
        let number = |name| given(name).and_then(|(_, value)| value.parse().ok());
        let planner = Planner {
            problem,
            multiprocessors,
            threads: number("threads"),
            parts: number("parts"),
        };
        let plan = match given("route") {
            Some((_, route)) => planner.serving(route),
            None => {
                let mut plans = ROUTES.iter().filter_map(|route| planner.serving(route));
                plans.clone().find(|&plan| planner.suits(plan)).or_else(|| plans.next_back())
            }
        };
        plan.ok_or_else(|| {
            let set = ["route", "threads", "parts"].into_iter().filter_map(given);
            let set: Vec<_> = set.map(|(name, value)| format!("{name}={value}")).collect();
            let (n, k, dtype) = (problem.n(), problem.k(), problem.dtype());
            Error::Unsupported(format!(
                "`cuda-auto` with {} does not take k = {k} of {n} {dtype} values",
                set.join(", ")
            ))
        })
    }
}

struct Planner<'a> {
    problem: &'a Problem,
    multiprocessors: usize,
    threads: Option<usize>,
    parts: Option<usize>,
}

impl Planner<'_> {
    /// The plan for a route, if it can answer the problem with the given parameters.
    fn serving(&self, route: &str) -> Option<Plan> {
        let (n, k) = (self.problem.n(), self.problem.k());
        let has_blocks = self.threads.is_some() || self.parts.is_some();
        match route {
            "staged" => (!has_blocks).then_some(Plan::Staged),
            _ if has_long_keys(self.problem) => None,
            "maxima" => self.maxima().map(Plan::Maxima),
            "sampled" => self.sampled().map(Plan::Sampled),
            _ if has_blocks => None,
            "router" => (n <= router::MAX_N && k <= router::MAX_K).then_some(Plan::Router),
            _ => (n <= short::MAX_N && k <= short::MAX_K).then_some(Plan::Short),
        }
    }

    /// Whether a plan should be quicker than those of the routes after it.
    fn suits(&self, plan: Plan) -> bool {
        let (rows, k) = (self.problem.rows(), self.problem.k());
        match plan {
            // A warp takes k rounds in series, which only many rows can hide.
            Plan::Short => k <= 16 || rows >= 4 * self.multiprocessors,
            // A row has at most 32 blocks, and one of them reads some of its columns again.
            Plan::Maxima(_) => {
                k <= 128 && (self.vectors() <= 1 << 19 || 32 * rows >= self.multiprocessors)
            }
            // Every block of a row draws the whole sample.
            Plan::Sampled(Blocks { threads, parts }) => {
                parts <= 2 || sampled::draw_bits(self.problem, threads) <= Some(2)
            }
            Plan::Router | Plan::Staged => true,
        }
    }

    fn vectors(&self) -> usize {
        self.problem.n() * self.problem.dtype().size() / 16
    }

    /// With many rows, small blocks let one row be read while another is finished.
    fn usual_threads(&self) -> usize {
        let is_crowded = self.problem.rows() > self.multiprocessors;
        let (each, most) = if is_crowded { (16, 512) } else { (2, 1024) };
        (self.vectors() / each).next_power_of_two().clamp(THREADS[0], most)
    }

    /// Enough blocks to use the GPU, each with at least this many vectors. Handing over should cost about
    /// as much as reading 64 KiB, so a row of twice that is left to one block.
    fn usual_parts(&self, least_vectors: usize, most: usize) -> usize {
        if self.vectors() <= 8192 {
            return 1;
        }
        let spare = self.multiprocessors / self.problem.rows();
        1 << spare.min(self.vectors().div_ceil(least_vectors)).clamp(1, most).ilog2()
    }

    fn maxima(&self) -> Option<Blocks> {
        let least = (4 * self.problem.k()).next_power_of_two();
        let threads = self.threads.unwrap_or_else(|| self.usual_threads().max(least));
        let parts = self.parts.unwrap_or_else(|| self.usual_parts(2 * threads, threads / LANES));
        let fits = (least..=THREADS[3]).contains(&threads) && parts <= threads / LANES;
        (fits && self.problem.n() <= maxima::MAX_N).then_some(Blocks { threads, parts })
    }

    fn sampled(&self) -> Option<Blocks> {
        let allowed = |&threads: &usize| match self.threads {
            Some(given) => threads == given,
            None => threads >= self.usual_threads(),
        };
        let fits = |&threads: &usize| sampled::draw_bits(self.problem, threads).is_some();
        let threads = THREADS.into_iter().filter(allowed).find(fits)?;
        // Each block draws the whole sample and hands its candidates over, which two would not repay.
        let usual = Some(self.usual_parts(4 * threads, PARTS[6])).filter(|&parts| parts > 2);
        let parts = self.parts.or(usual).unwrap_or(1);
        Some(Blocks { threads, parts })
    }
}
