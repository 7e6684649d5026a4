//! The choices that `topk tune` has stored for this processor.

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::sync::OnceLock;

use fearless_simd::Level;

use super::choice::Choice;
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
    "../../order/floats.rs",
    "auto.rs",
    "best_one.rs",
    "block_maxima.rs",
    "blocks.rs",
    "candidates.rs",
    "codes.rs",
    "columns.rs",
    "cutoff.rs",
    "finish.rs",
    "float_maxima.rs",
    "found.rs",
    "keys.rs",
    "lockstep/codes.rs",
    "lockstep/mod.rs",
    "lockstep/network.rs",
    "lockstep/plan.rs",
    "lockstep/slots.rs",
    "network.rs",
    "pairs.rs",
    "prefetch.rs",
    "sampled_threshold.rs",
    "scatter.rs",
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

/// The choice for a problem, which is `AUTO` if none is stored.
#[inline]
pub(super) fn choice(problem: &Problem, level: Level) -> Choice {
    match problem.rows().saturating_mul(problem.n()) {
        ..LEAST_TUNED_VALUES => Choice::AUTO,
        _ => look_up(problem, level),
    }
}

fn look_up(problem: &Problem, level: Level) -> Choice {
    static CHOICES: OnceLock<BTreeMap<Class, Choice>> = OnceLock::new();
    let choices = CHOICES.get_or_init(read);
    // Choices are measured with the best instruction set. Every value in any order is a mere copy.
    if choices.is_empty()
        || discriminant(&level) != discriminant(&Level::new())
        || (problem.k() == problem.n() && !problem.sorted())
    {
        return Choice::AUTO;
    }
    choices.get(&Class::of(problem)).copied().unwrap_or(Choice::AUTO)
}

#[cold]
fn read() -> BTreeMap<Class, Choice> {
    let target = tuning::adopted_cpu().cloned().unwrap_or_else(cpu_target);
    let own = tuning::in_force(&target).into_iter().filter(|((plugin, _), _)| plugin == "auto");
    own.filter_map(|((_, class), params)| Some((class, choice_in(&params)?))).collect()
}

fn choice_in(params: &Params) -> Option<Choice> {
    let choice =
        params.iter().try_fold(Choice::AUTO, |choice, (name, value)| choice.with(name, value));
    if choice.is_none() {
        tuning::warn(format_args!("a stored choice is ignored: `auto` cannot take {params:?}"));
    }
    choice
}
