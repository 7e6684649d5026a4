//! Finite values that rise with their rank, with as few ties as the type allows.
//!
//! Casting the rank will not do: f32 ties past 2^24, bf16 past 256, and f16 overflows at 65,520.

use crate::format::Format;

/// The values of the ranks below some count.
pub(super) struct Ramp {
    format: Format,
    spacing: Spacing,
}

/// A *step* numbers a type's distinct finite values in order, from zero for the least.
enum Spacing {
    /// The rank itself, which the type holds exactly.
    Whole,
    /// One step for each rank.
    Adjacent { first: u64 },
    /// There are more ranks than steps, so ranks share steps evenly.
    Shared { steps: u64, count: u64 },
}

impl Ramp {
    pub(super) fn new(format: Format, count: usize) -> Self {
        let count = count as u64;
        let (exact_up_to, steps) = match format.precision() {
            Some(precision) => (1 << precision, 2 * zero_step(format) + 1),
            None => (format.highest().min(1 << 53), format.mask().saturating_add(1)),
        };
        let spacing = if count <= exact_up_to + 1 {
            Spacing::Whole
        } else if count <= steps {
            // From 1 upward if there is room, and otherwise up to the greatest value.
            let one = zero_step(format) + format.nearest(1.0);
            Spacing::Adjacent { first: one.min(steps - count) }
        } else {
            Spacing::Shared { steps, count }
        };
        Self { format, spacing }
    }

    #[inline]
    pub(super) fn at(&self, rank: usize) -> u64 {
        let step = match self.spacing {
            Spacing::Whole => return self.format.nearest(rank as f64),
            Spacing::Adjacent { first } => first + rank as u64,
            Spacing::Shared { steps, count } => {
                (rank as u128 * u128::from(steps) / u128::from(count)) as u64
            }
        };
        let zero = zero_step(self.format);
        match self.format {
            Format::Integer { .. } => step ^ zero,
            _ if step < zero => self.format.top_bit() | (zero - step),
            _ => step - zero,
        }
    }
}

/// The number of finite values below zero. The two zeros of a float tie, so they are one step.
#[inline]
fn zero_step(format: Format) -> u64 {
    match format.precision() {
        Some(_) => format.highest_finite(),
        None => format.lowest(),
    }
}

#[cfg(test)]
mod tests {
    use topk_lab::DType;

    use super::*;

    /// Rows this long are too large to fill in a test.
    #[test]
    fn the_longest_rows_of_32_bit_types_rise_and_stay_finite() {
        for dtype in [DType::F32, DType::I32, DType::U32] {
            let format = Format::of(dtype);
            for count in [1 << 26, (1 << 31) + 1, 4_278_190_079] {
                let ramp = Ramp::new(format, count);
                let value = |rank| format.decode(ramp.at(rank)).real();
                for rank in (0..count - 1).step_by(99_991).chain([count - 2]) {
                    let (low, high) = (value(rank), value(rank + 1));
                    assert!(low < high && low.is_finite() && high.is_finite(), "{dtype} {rank}");
                }
            }
        }
    }
}
