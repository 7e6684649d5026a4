//! Distributions of independent draws, plain or with something mixed in.

use super::Span;
use super::ramp::Ramp;
use crate::format::Format;

/// An integer type's range in standard deviations. One normal draw in 10^15 lies outside it.
const NORMAL_BOUND: f64 = 8.0;
/// An integer type's range for Gumbel draws and spikes. One in 10^14 lies outside it.
const TAIL_BOUND: f64 = 32.0;

pub(super) fn uniform(span: &mut Span, out: &mut [u64]) {
    match span.format {
        format @ Format::Integer { .. } => span.each(out, |_, draws| draws.bits() & format.mask()),
        format => span.each(out, |_, draws| format.nearest(draws.unit())),
    }
}

pub(super) fn normal(span: &mut Span, out: &mut [u64]) {
    let format = span.format;
    span.each(out, |_, draws| format.score(draws.normal(), NORMAL_BOUND));
}

pub(super) fn gumbel(span: &mut Span, out: &mut [u64]) {
    let format = span.format;
    span.each(out, |_, draws| format.score(-libm::log(-libm::log(draws.unit())), TAIL_BOUND));
}

/// Whole numbers from 1, each with weight `x^-exponent`, by rejection-inversion: invert the
/// integral of the weight, round, and keep the draw if it lies in the last `weight(x)` of the area
/// that rounds to x. The weight is convex, so there always is that much.
pub(super) fn zipf(span: &mut Span, out: &mut [u64]) {
    /// Nearer to 1 than this, the general integral loses its digits, and the logarithm is its limit.
    const NEAR_ONE: f64 = 1e-6;
    let [exponent, _] = span.settings;
    let exponent = if (exponent - 1.0).abs() < NEAR_ONE { 1.0 } else { exponent };
    let rise = 1.0 - exponent;
    // `libm::pow` spends most of its time on last digits that the rounding discards.
    let power = |x: f64, y: f64| libm::exp(y * libm::log(x));
    let weight = |x| power(x, -exponent);
    let area = |x| if rise == 0.0 { libm::log(x) } else { power(x, rise) / rise };
    let invert = |area| if rise == 0.0 { libm::exp(area) } else { power(area * rise, 1.0 / rise) };

    // Unbounded, a tenth of the draws would overflow an i32 and tie at the top.
    let format = span.format;
    let greatest = format.decode(format.highest_finite()).real().min(i32::MAX.into());
    let (low, high) = (area(1.5) - 1.0, area(greatest + 0.5));
    // The rejected strip is widest at 2, so a draw that clears that width needs no further test.
    let surely_kept = 2.0 - invert(area(2.5) - weight(2.0));
    span.each(out, |_, draws| {
        loop {
            let drawn = low + (high - low) * draws.unit();
            let x = invert(drawn);
            let whole = libm::rint(x).clamp(1.0, greatest);
            if whole - x <= surely_kept || drawn >= area(whole + 0.5) - weight(whole) {
                return format.nearest(whole);
            }
        }
    });
}

pub(super) fn few_distinct(span: &mut Span, out: &mut [u64]) {
    let distinct = span.settings[0] as usize;
    let ramp = Ramp::new(span.format, distinct);
    span.each(out, |_, draws| ramp.at(draws.below(distinct)));
}

pub(super) fn mostly_zeros(span: &mut Span, out: &mut [u64]) {
    let (format, [zeros, _]) = (span.format, span.settings);
    out.fill(0);
    // Starting at 1 keeps the values from rounding to zero.
    span.sprinkle(out, 1.0 - zeros, |_, draws| format.score(1.0 + 7.0 * draws.unit(), 8.0));
}

pub(super) fn masked(span: &mut Span, out: &mut [u64]) {
    let (format, [masked, _]) = (span.format, span.settings);
    out.fill(format.lowest());
    span.sprinkle(out, 1.0 - masked, |_, draws| format.score(draws.normal(), NORMAL_BOUND));
}

/// Integers have no NaN or infinity. They get their extremes, which algorithms use as sentinels.
pub(super) fn nan_inf(span: &mut Span, out: &mut [u64]) {
    let (format, [share, _]) = (span.format, span.settings);
    normal(span, out);
    span.sprinkle(out, share, |_, draws| {
        let extreme = if draws.below(2) == 0 { format.highest() } else { format.lowest() };
        match format.precision() {
            // Its one NaN of each sign follows its greatest number.
            Some(_) if format == Format::F8E4M3 => extreme + draws.below(2) as u64,
            Some(precision) if draws.below(2) == 0 => {
                let quiet = 1 << (precision - 2);
                extreme | quiet | (draws.bits() & (quiet - 1))
            }
            _ => extreme,
        }
    });
}

pub(super) fn spikes(span: &mut Span, out: &mut [u64]) {
    let (format, [period, height]) = (span.format, span.settings);
    span.each(out, |index, draws| {
        let mean = if index.is_multiple_of(period as usize) { height } else { 0.0 };
        format.score(mean + draws.normal(), TAIL_BOUND)
    });
}
