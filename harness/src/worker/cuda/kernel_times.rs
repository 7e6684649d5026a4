//! Times the kernels of several calls, and takes each kernel's median.

use std::time::{Duration, Instant};

use itertools::Itertools;
use topk_lab::Error;
use topk_lab::cuda::KernelTimes;
use topk_results::KernelTime;

const CALLS: usize = 9;
/// No further call starts after this long, since a long call needs no median.
const ENOUGH: Duration = Duration::from_millis(50);
/// A longer list would swell the results, and be read by nobody.
const MOST_KERNELS: usize = 64;

/// The kernels, and the nanoseconds that timing none takes. There are none if the calls differ in
/// what they launch.
pub(super) fn medians(
    mut time_call: impl FnMut(usize) -> Result<KernelTimes, Error>,
) -> Result<Option<(Vec<KernelTime>, f64)>, Error> {
    let start = Instant::now();
    let mut calls = vec![time_call(0)?];
    if !(1..=MOST_KERNELS).contains(&calls[0].kernels.len()) {
        return Ok(None);
    }
    while calls.len() < CALLS && start.elapsed() < ENOUGH {
        calls.push(time_call(calls.len())?);
    }
    let names =
        |call: &KernelTimes| call.kernels.iter().map(|(name, _)| name.clone()).collect_vec();
    let median = |of: &dyn Fn(&KernelTimes) -> Duration| {
        let sorted = calls.iter().map(of).sorted_unstable().collect_vec();
        sorted[(sorted.len() - 1) / 2].as_nanos() as f64
    };
    Ok(calls.iter().map(names).all_equal_value().ok().map(|names| {
        let kernel =
            |(at, name): (usize, _)| KernelTime { name, ns: median(&|call| call.kernels[at].1) };
        (names.into_iter().enumerate().map(kernel).collect(), median(&|call| call.timer))
    }))
}
