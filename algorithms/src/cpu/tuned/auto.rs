//! Chooses how each row is answered.

use fearless_simd::prelude::*;

use super::best_one::best_one;
use super::blocks::{WITNESSED_FROM_RATIO, quad};
use super::finish::{arrange, write};
use super::found::BATCH;
use super::short_rows::{self, GROUP, is_short};
use super::{Query, Scratch, block_maxima, sampled_threshold};
use crate::Element;
use crate::cpu::batch::{RowTask, Rows};
use crate::order::{Direction, Window};
use crate::tuning::AUTO;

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

/// How the rows of a call are answered. It is the parameter `route`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// The rules of this file choose for each row.
    Auto,
    Maxima,
    Sampled,
    All,
}

impl Route {
    pub(super) const PARAM: &str = "route";
    pub(super) const NAMED: [(&str, Self); 4] = [
        (AUTO, Self::Auto),
        ("maxima", Self::Maxima),
        ("sampled", Self::Sampled),
        ("all", Self::All),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|(own, _)| *own == name).map(|(_, route)| route)
    }
}

/// A way to find a row's candidates.
#[derive(Clone, Copy)]
pub(super) enum Method {
    All,
    SampledThreshold,
    BlockMaxima,
}

impl Method {
    #[inline(always)]
    pub(super) fn choose<T: Element, S: Simd>(route: Route, n: usize, k: usize) -> Self {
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
            Route::Auto if maxima_are_slow::<T, S>(n) => Self::SampledThreshold,
            Route::Auto => Self::BlockMaxima,
        }
    }
}

/// Before AVX-512 a 64-bit maximum is a comparison and a blend, and floats need three maxima. With AVX2,
/// block maxima of f64 took 1.3x to 2.2x as long as a sample, and were level on i64.
#[inline(always)]
fn maxima_are_slow<T: Element, S: Simd>(n: usize) -> bool {
    Window::<T>::COMPARES_FLOATS && T::KEY_BITS == 64 && S::u8s::LEN < 64 && n >= F64_SAMPLED_FROM_N
}

/// What is the same for every row of a call.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub route: Route,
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
        let is_auto = self.route == Route::Auto;
        loop {
            let (mut group, mut len, mut values) = ([(); GROUP].map(|()| RowTask::none()), 0, 0);
            while len < GROUP
                && let Some(mut task) = rows.next()
            {
                let (n, k) = (task.row.len(), task.k());
                if is_auto && k == 1 && n >= quad::<T, S>() && !maxima_are_slow::<T, S>(n) {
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
        let query = Query::new(simd, row, k, self.direction);
        simd.vectorize(
            #[inline(always)]
            || match Method::choose::<T, S>(self.route, row.len(), k) {
                Method::All => {
                    scratch.candidates.set_all::<T, S>(simd, query.lanes, self.direction)
                }
                Method::SampledThreshold => sampled_threshold::collect(query, scratch),
                Method::BlockMaxima => block_maxima::collect(query, scratch),
            },
        );
    }
}
