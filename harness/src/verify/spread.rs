//! Which problems a device is given.
//!
//! A CPU gets every case in every type, in both directions, sorted and not, but for what
//! [`Spread::for_all_types`] leaves out. A problem costs a GPU allocations and the emulator far more,
//! so there the combinations are spread over the cases.

use std::collections::HashMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use topk_lab::DType;
use topk_results::Device;

use crate::task::{self, Case, Task};

/// The emulator takes a case of up to this many values in every type, and a longer one in one.
const VALUES_FOR_EVERY_TYPE: usize = 100;
/// It takes a case of up to this many values in both directions, and a longer one mostly as it was
/// written: largest and sorted.
const VALUES_FOR_BOTH_DIRECTIONS: usize = 5000;

/// What tells a case from others, whatever its type.
type Key = (String, usize, usize);

fn key(case: &Case) -> Key {
    (case.kind.clone(), case.layout.n, case.layout.offset)
}

/// The draws depend on the seed alone, so a failure repeats whichever other plugins take part.
pub(super) struct Spread {
    device: Device,
    rng: ChaCha8Rng,
    /// The types that each case exists in, starting with the one that it is taken in.
    dtypes: HashMap<Key, Vec<DType>>,
}

impl Spread {
    /// For plugins that take `dtypes`.
    pub(super) fn new(task: &dyn Task, device: Device, seed: u64, dtypes: &[DType]) -> Self {
        let mut of_case: indexmap::IndexMap<Key, Vec<DType>> = indexmap::IndexMap::new();
        for &dtype in dtypes.iter().filter(|_| device == Device::Emulated) {
            for case in task.cases(dtype, seed, device) {
                of_case.entry(key(&case)).or_default().push(dtype);
            }
        }
        for (number, dtypes) in (0u64..).zip(of_case.values_mut()) {
            let steps = number.wrapping_add(seed) % dtypes.len() as u64;
            dtypes.rotate_left(steps as usize);
        }
        Self { device, rng: ChaCha8Rng::seed_from_u64(seed), dtypes: of_case.into_iter().collect() }
    }

    /// The directions that a case is asked in, as `largest`. There are none if it is left out.
    pub(super) fn directions(&mut self, case: &Case) -> &'static [bool] {
        let other_type =
            self.dtypes.get(&key(case)).is_some_and(|dtypes| dtypes[0] != case.layout.dtype);
        match case.size() {
            _ if self.device != Device::Emulated => &[true, false],
            values if values > VALUES_FOR_EVERY_TYPE && other_type => &[],
            _ if case.kind == task::MISLEADING => &[true, false],
            values if values > VALUES_FOR_BOTH_DIRECTIONS && self.rng.random_ratio(3, 4) => &[true],
            _ => &[true, false],
        }
    }

    /// The values of `sorted` for one direction and k.
    pub(super) fn sortings(&mut self, case: &Case, largest: bool) -> &'static [bool] {
        match self.device {
            Device::Cpu => &[true, false],
            _ if largest && case.kind == task::ROUTES => &[true, false],
            _ if largest && case.size() > VALUES_FOR_BOTH_DIRECTIONS => &[true],
            _ if self.rng.random() => &[true],
            _ => &[false],
        }
    }

    /// For a case in an 8-bit type or a 16-bit integer, the one `(largest, sorted)` that a plugin of all
    /// types is asked for on a CPU. Such a plugin is generic code, which the other types try in full.
    pub(super) fn for_all_types(&mut self, case: &Case) -> Option<(bool, bool)> {
        let dtype = case.layout.dtype;
        let is_narrow = dtype.size() == 1 || dtype.size() == 2 && !dtype.is_float();
        (self.device == Device::Cpu && is_narrow).then(|| self.rng.random())
    }

    /// The emulator's order of blocks for one problem: ascending, descending or shuffled.
    pub(super) fn order(&mut self) -> u64 {
        match self.rng.random_range(0..4) {
            fixed @ (0 | 1) => fixed,
            _ => self.rng.random_range(2..1_000_000),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_emulator_gets_every_case_and_long_ones_in_every_type_direction_and_order() {
        let dtypes = [DType::F32, DType::Bf16, DType::U32];
        let mut spread = Spread::new(task::TOP_K, Device::Emulated, 7, &dtypes);
        let (mut left_out, mut asked, mut mixes) = (Vec::new(), HashSet::new(), HashSet::new());
        for dtype in dtypes {
            for case in task::TOP_K.cases(dtype, 7, Device::Emulated) {
                let directions = spread.directions(&case);
                if directions.is_empty() {
                    left_out.push(key(&case));
                }
                for &largest in directions {
                    asked.insert(key(&case));
                    if case.size() > 1000 {
                        mixes.insert((dtype, largest, spread.order().min(2)));
                    }
                }
            }
        }
        assert!(!left_out.is_empty() && left_out.iter().all(|key| asked.contains(key)));
        assert_eq!(mixes.len(), 3 * 2 * 3);
    }
}
