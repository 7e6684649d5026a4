//! Chooses how each row is answered.

use fearless_simd::prelude::*;

use super::best_one::best_one;
use super::block_maxima::Scan;
use super::blocks::{WITNESSED_FROM_RATIO, quad};
use super::choice::Route;
use super::cutoff::SLACK;
use super::finish::{arrange, write};
use super::found::BATCH;
use super::short_rows::{self, GROUP, is_short};
use super::{Query, Scratch, lockstep, sampled_threshold};
use crate::Element;
use crate::cpu::batch::{RowTask, Rows};
use crate::order::{Direction, Window};

/// From this k a sample gives a tight limit. It was level with block maxima at n = 2^17, and 20% to
/// 35% faster from n = 2^20, where reading blocks again misses the cache.
const SAMPLED_FROM_K: usize = 256;
/// Below this n/k, block maxima read most of the row twice, and a sample won from k = 100.
const BLOCKS_FROM_RATIO: usize = 512;
const DENSE_SAMPLED_FROM_K: usize = 100;
/// While the candidates fit the L2 cache, a limit gained nothing at n/k = 3 and lost 10% to 35% at 2.
/// At n = 2^20 it still gained 6% to 45% at n/k = 2.
const CACHED_ROW: usize = 1 << 15;
/// The shortest row on which a sample was measured to beat slow maxima.
const F64_SAMPLED_FROM_N: usize = 4096;
/// After a group in which lockstep failed on most rows, this many go without it.
const RESTED_ROWS: usize = 256;
const EVERY_ROW: u32 = u32::MAX;

/// A way to find a row's candidates.
#[derive(Clone, Copy)]
pub(super) enum Method {
    All,
    SampledThreshold,
    BlockMaxima,
}

impl Method {
    #[inline(always)]
    pub(super) fn choose(route: Route, n: usize, k: usize) -> Self {
        match route {
            Route::Maxima => Self::BlockMaxima,
            Route::Sampled => Self::SampledThreshold,
            Route::All => Self::All,
            Route::Auto if k > if n <= CACHED_ROW { n / 3 } else { n - n / 4 } => Self::All,
            Route::Auto if n / WITNESSED_FROM_RATIO < k && n <= BATCH => Self::All,
            Route::Auto if n / WITNESSED_FROM_RATIO < k || k >= SAMPLED_FROM_K => {
                Self::SampledThreshold
            }
            Route::Auto if n / BLOCKS_FROM_RATIO < k && k >= DENSE_SAMPLED_FROM_K => {
                Self::SampledThreshold
            }
            Route::Auto => Self::BlockMaxima,
        }
    }
}

/// Before AVX-512 a 64-bit maximum is a comparison and a blend, and the keys of floats need three. With
/// AVX2, block maxima of f64 keys took 1.3x to 2.2x as long as a sample, and were level on i64.
#[inline(always)]
fn keys_are_slow<T: Element, S: Simd>(n: usize) -> bool {
    Window::<T>::COMPARES_FLOATS && T::KEY_BITS == 64 && S::u8s::LEN < 64 && n >= F64_SAMPLED_FROM_N
}

/// What is the same for every row of a call.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub route: Route,
    pub streams: usize,
    pub direction: Direction,
    pub sorted: bool,
}

impl Settings {
    #[inline(always)]
    pub(super) fn select_rows<T: Element, S: Simd>(
        self,
        simd: S,
        scratch: &mut Scratch<T>,
        mut rows: Rows<'_, T>,
    ) {
        let (width, problem) = (S::u32s::LEN, rows.problem());
        let plan = lockstep::Plan::of::<T, S>(problem);
        let is_copy = problem.k() == problem.n() && !self.sorted;
        let Some(plan) = plan.filter(|_| self.route == Route::Auto && !is_copy) else {
            return self.select_each(simd, scratch, rows, EVERY_ROW);
        };
        short_rows::provide_for(scratch, GROUP);
        while rows.count_left() >= lockstep::least_rows::<S>() {
            let (mut group, how) = (rows.split_off(width), (plan, self.direction));
            let memory = scratch.lockstep.get_or_insert_with(bytemuck::zeroed_box);
            let left = lockstep::select(simd, how, memory, &mut group);
            if left != 0 {
                self.select_each(simd, scratch, group, left);
            }
            if left.count_ones() as usize > width / 2 {
                self.select_each(simd, scratch, rows.split_off(RESTED_ROWS), EVERY_ROW);
            }
        }
        self.select_each(simd, scratch, rows, EVERY_ROW);
    }

    /// Answers the rows whose bit is set in `wanted`, which repeats every 32 rows.
    #[inline(never)]
    fn select_each<T: Element, S: Simd>(
        self,
        simd: S,
        scratch: &mut Scratch<T>,
        rows: Rows<'_, T>,
        wanted: u32,
    ) {
        simd.vectorize(
            #[inline(always)]
            || self.select_wanted(simd, scratch, rows, wanted),
        );
    }

    #[inline(always)]
    fn select_wanted<T: Element, S: Simd>(
        self,
        simd: S,
        scratch: &mut Scratch<T>,
        mut rows: Rows<'_, T>,
        mut wanted: u32,
    ) {
        let is_auto = self.route == Route::Auto;
        loop {
            let (mut group, mut len, mut values) = ([(); GROUP].map(|()| RowTask::none()), 0, 0);
            while len < GROUP
                && let Some(mut task) = rows.next()
            {
                let (n, k) = (task.row.len(), task.k());
                wanted = wanted.rotate_right(1);
                if wanted >> 31 == 0 {
                    continue;
                } else if is_auto && k == 1 && n >= quad::<T, S>() {
                    let index =
                        best_one(Query::new(simd, task.row, k, self.direction), &mut scratch.found);
                    (task.indices[0], task.values[0]) = (index, task.row[index as usize]);
                } else if is_auto && k == n && !self.sorted {
                    (0..).zip(&mut *task.indices).for_each(|(index, place)| *place = index);
                    task.values.copy_from_slice(task.row);
                } else if is_auto && is_short::<T, S>(n, k, self.sorted) {
                    (group[len], len, values) = (task, len + 1, values + n);
                } else {
                    self.select(simd, scratch, &mut task);
                }
            }
            if len == 0 {
                return;
            }
            let group = &mut group[..len];
            let mut left =
                short_rows::select(simd, self.direction, scratch, group, rows.upcoming(values));
            while left != 0 {
                self.select(simd, scratch, &mut group[left.trailing_zeros() as usize]);
                left &= left - 1;
            }
        }
    }

    /// The general path, which takes any row.
    #[inline(never)]
    pub(super) fn select<T: Element, S: Simd>(
        self,
        simd: S,
        scratch: &mut Scratch<T>,
        task: &mut RowTask<'_, T>,
    ) {
        self.collect(simd, task.row, task.k(), scratch);
        simd.vectorize(
            #[inline(always)]
            || {
                arrange(simd, &mut scratch.candidates, task.k(), self.sorted);
                write(&scratch.candidates, self.direction, task);
            },
        );
    }

    /// Leaves k or more candidates in `scratch`, the row's best k among them.
    #[inline(never)]
    pub(super) fn collect<T: Element, S: Simd>(
        self,
        simd: S,
        row: &[T],
        k: usize,
        scratch: &mut Scratch<T>,
    ) {
        let query = Query { streams: self.streams, ..Query::new(simd, row, k, self.direction) };
        simd.vectorize(
            #[inline(always)]
            || {
                let mut method = Method::choose(self.route, row.len(), k);
                if let Method::BlockMaxima = method {
                    let may_sample = self.route == Route::Auto && keys_are_slow::<T, S>(row.len());
                    if may_sample {
                        // No later data may cause an allocation.
                        scratch.witnesses.room(sampled_threshold::sample_len(query) + SLACK);
                    }
                    let mut scan = Scan::of_floats(query, scratch);
                    if scan.is_none() && !may_sample {
                        scan = Some(Scan::of_keys(query, scratch));
                    }
                    match scan {
                        Some(scan) => return scan.revisit(query, scratch),
                        None => method = Method::SampledThreshold,
                    }
                }
                match method {
                    Method::All => {
                        scratch.candidates.set_all::<T, S>(simd, query.lanes, self.direction)
                    }
                    _ => sampled_threshold::collect(query, scratch),
                }
            },
        );
    }
}
