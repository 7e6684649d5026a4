//! Where the best values of a row add up to a share of its mass. Sums are in f64.

use bytemuck::cast;
use fearless_simd::{Level, Simd, dispatch};

use crate::decoding::sampler::weight::Curve;
use crate::{DType, Element, bf16, f8e4m3, f8e5m2, f16};

/// Sums that do not wait for each other, and a whole number of vectors on every instruction set.
const LANES: usize = 16;
/// Logits are weighed this many at a time.
const STRETCH: usize = 16 * LANES;
/// A selection that falls short is followed by one of at least this many times its size.
const GROWTH: usize = 8;

/// How many of a row's best values make up the share.
pub(super) enum Cut {
    At(usize),
    /// More than were given. This many are worth trying next.
    Beyond(usize),
}

pub(super) struct Nucleus {
    level: Level,
    /// The best logit, if the values are logits.
    peak: Option<f64>,
    target: f64,
}

impl Nucleus {
    /// The error says which value has no mass.
    pub(super) fn of<T: Element>(
        level: Level,
        row: &[T],
        best: T,
        share: f64,
        softmax: bool,
    ) -> Result<Self, String> {
        let peak = softmax.then_some(real(best));
        let total = dispatch!(level, simd => match peak {
            None => sum(row),
            Some(peak) if peak.is_nan() => peak,
            Some(peak) => softmax_sum(simd, row, peak),
        });
        if !total.is_finite() {
            let is_bad = |&value: &T| match real(value) {
                real if softmax => real.is_nan(),
                real => !(real >= 0.0 && real.is_finite()),
            };
            return Err(match row.iter().position(is_bad) {
                None => "the sum of the values overflows".to_owned(),
                Some(index) if softmax => format!("the logit at index {index} is NaN"),
                Some(index) => format!(
                    "index {index} holds {}, and a mass must be finite and not negative; for \
                     logits, use softmax",
                    row[index]
                ),
            });
        }
        // The whole mass needs every value that has any, however the sums round.
        Ok(Self { level, peak, target: if share == 1.0 { f64::INFINITY } else { share * total } })
    }

    /// `best` holds the row's first few values in order, and at least one.
    pub(super) fn cut<T: Element>(&self, best: &[T]) -> Cut {
        let (mut sum, mut weight, mut weights) = (0.0, 0.0, [0.0; STRETCH]);
        for (number, stretch) in best.chunks(STRETCH).enumerate() {
            if let Some(peak) = self.peak {
                dispatch!(self.level, simd => weigh(simd, stretch, peak, &mut [0.0; _], &mut weights));
            }
            for (place, &value) in stretch.iter().enumerate() {
                weight = if self.peak.is_some() { weights[place].into() } else { real(value) };
                if sum >= self.target || weight == 0.0 {
                    return Cut::At(number * STRETCH + place);
                }
                sum += weight;
            }
        }
        if sum >= self.target {
            return Cut::At(best.len());
        }
        // No later value weighs more than the last, so at least this many more are needed.
        let more = (self.target - sum) / weight;
        Cut::Beyond(((best.len() as f64 + more) * GROWTH as f64) as usize)
    }
}

/// NaN if any value is negative.
#[inline(always)]
fn sum<T: Element>(row: &[T]) -> f64 {
    let (mut sums, mut lows, (whole, tail)) =
        ([0.0; LANES], [0.0; LANES], row.as_chunks::<LANES>());
    let mut last = [T::default(); LANES];
    last[..tail.len()].copy_from_slice(tail);
    for part in [whole, &[last]] {
        for values in part {
            for lane in 0..LANES {
                let value = real(values[lane]);
                sums[lane] += value;
                lows[lane] = if value < lows[lane] { value } else { lows[lane] };
            }
        }
    }
    if lows.iter().any(|&low| low < 0.0) { f64::NAN } else { sums.iter().sum() }
}

#[inline(always)]
fn softmax_sum<T: Element, S: Simd>(simd: S, row: &[T], peak: f64) -> f64 {
    let (mut sum, mut scores, mut weights) = (0.0, [0.0; STRETCH], [0.0; STRETCH]);
    for stretch in row.chunks(STRETCH) {
        sum += weigh(simd, stretch, peak, &mut scores, &mut weights);
    }
    sum
}

/// Writes `exp(logit - peak)` for each logit, as the sampler works it out, and returns their sum.
#[inline(always)]
fn weigh<T: Element, S: Simd>(
    simd: S,
    logits: &[T],
    peak: f64,
    scores: &mut [f32; STRETCH],
    weights: &mut [f32; STRETCH],
) -> f64 {
    let fits_f32 = T::DTYPE.is_float() && size_of::<T>() <= size_of::<f32>();
    for (score, &logit) in scores.iter_mut().zip(logits) {
        *score = match real(logit) {
            logit if fits_f32 => logit as f32,
            logit if logit == peak => 0.0,
            logit => (logit - peak) as f32,
        };
    }
    let padded = logits.len().next_multiple_of(LANES);
    scores[logits.len()..padded].fill(f32::NAN);
    Curve::new(if fits_f32 { peak as f32 } else { 0.0 }, 1.0).weigh(
        simd,
        &scores[..padded],
        weights,
    )
}

#[inline(always)]
fn real<T: Element>(value: T) -> f64 {
    match T::DTYPE {
        DType::F32 => cast::<T, f32>(value).into(),
        DType::F64 => cast(value),
        DType::F16 => cast::<T, f16>(value).to_f32_const().into(),
        DType::Bf16 => f32::from_bits(u32::from(cast::<T, bf16>(value).to_bits()) << 16).into(),
        DType::F8E4M3 => cast::<T, f8e4m3>(value).into(),
        DType::F8E5M2 => cast::<T, f8e5m2>(value).into(),
        DType::I8 => cast::<T, i8>(value).into(),
        DType::U8 => cast::<T, u8>(value).into(),
        DType::I16 => cast::<T, i16>(value).into(),
        DType::U16 => cast::<T, u16>(value).into(),
        DType::I32 => cast::<T, i32>(value).into(),
        DType::U32 => cast::<T, u32>(value).into(),
        DType::I64 => cast::<T, i64>(value) as f64,
        DType::U64 => cast::<T, u64>(value) as f64,
    }
}
