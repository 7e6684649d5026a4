//! The routes that `topk tune` has stored for this processor.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::OnceLock;

use fearless_simd::Level;

use super::auto::Route;
use crate::Problem;
use crate::tuning::{self, Class, Params, Target};

/// A call on fewer values follows the built-in rule. It is so short that it should neither open the
/// tuning file nor look a class up.
pub const LEAST_TUNED_VALUES: usize = 1024;

/// Hashes files as the crate is compiled, so that their text is not part of a program.
macro_rules! hash_of {
    ($($file:literal),*) => {{
        let mut hash = 0;
        $(hash = mix(hash, include_bytes!($file));)*
        hash
    }};
}

/// The source of the routes, and of the stages that their times depend on.
const KERNELS: u64 = hash_of!(
    "auto.rs",
    "best_one.rs",
    "block_maxima.rs",
    "blocks.rs",
    "candidates.rs",
    "codes.rs",
    "cutoff.rs",
    "finish.rs",
    "found.rs",
    "keys.rs",
    "network.rs",
    "pairs.rs",
    "sampled_threshold.rs",
    "short_rows.rs",
    "sieve.rs",
    "sort.rs"
);

/// It takes eight bytes at a time, since the compiler evaluates it slowly.
const fn mix(mut hash: u64, mut text: &[u8]) -> u64 {
    /// 2^64 over the golden ratio.
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    while let Some((word, rest)) = text.split_first_chunk() {
        (hash, text) = ((hash ^ u64::from_le_bytes(*word)).wrapping_mul(ODD).rotate_left(29), rest);
    }
    while let [byte, rest @ ..] = text {
        (hash, text) = ((hash ^ *byte as u64).wrapping_mul(ODD), rest);
    }
    hash
}

/// This processor and this crate's kernels.
pub fn cpu_target() -> Target {
    Target { device: processor(), kernels: KERNELS }
}

/// Its name and its signature, since a virtual machine gives one name to several designs.
#[cfg(target_arch = "x86_64")]
fn processor() -> String {
    use std::arch::x86_64::__cpuid;
    let leaves = (0x8000_0002..=0x8000_0004).map(__cpuid);
    let words = leaves.flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let name = words.flat_map(u32::to_le_bytes).filter(|byte| matches!(byte, b' '..=b'~'));
    let name: String = name.map(char::from).collect();
    format!("{} (cpuid {:x})", name.trim(), __cpuid(1).eax).trim().to_owned()
}

/// On Arm, Linux gives the number of the design. Elsewhere only the architecture is known.
#[cfg(not(target_arch = "x86_64"))]
fn processor() -> String {
    let design =
        std::fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    let name = format!("{} processor {}", std::env::consts::ARCH, design.unwrap_or_default());
    name.trim().to_owned()
}

/// The route for a problem, which is `Auto` if none is stored.
#[inline]
pub(super) fn route(problem: &Problem, level: Level) -> Route {
    match problem.rows().saturating_mul(problem.n()) {
        ..LEAST_TUNED_VALUES => Route::Auto,
        _ => look_up(problem, level),
    }
}

fn look_up(problem: &Problem, level: Level) -> Route {
    static ROUTES: OnceLock<BTreeMap<Class, Route>> = OnceLock::new();
    let routes = ROUTES.get_or_init(read);
    // Routes are measured with the best instruction set. Every value in any order is a mere copy.
    if routes.is_empty()
        || discriminant(&level) != discriminant(&Level::new())
        || (problem.k() == problem.n() && !problem.sorted())
    {
        return Route::Auto;
    }
    routes.get(&Class::of(problem)).copied().unwrap_or(Route::Auto)
}

#[cold]
fn read() -> BTreeMap<Class, Route> {
    let target = tuning::adopted_cpu().cloned().unwrap_or_else(cpu_target);
    let own = tuning::in_force(&target).into_iter().filter(|((plugin, _), _)| plugin == "auto");
    own.filter_map(|((_, class), params)| Some((class, route_in(&params)?))).collect()
}

fn route_in(params: &Params) -> Option<Route> {
    let (name, value) = params.last_key_value()?;
    let route = Route::named(value).filter(|_| params.len() == 1 && name == Route::PARAM);
    if route.is_none() {
        tuning::warn(format_args!("a stored choice is ignored: `auto` cannot take {params:?}"));
    }
    route
}
