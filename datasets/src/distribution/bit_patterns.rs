//! Distributions whose values share most of their bits, so that a radix or bucket pass
//! discards almost nothing.

use super::Span;

pub(super) fn all_equal(span: &mut Span, out: &mut [u64]) {
    out.fill(span.format.nearest(1.0));
}

pub(super) fn narrow(span: &mut Span, out: &mut [u64]) {
    const LOW: f64 = 128.6;
    const HIGH: f64 = 128.7;
    const BOUND: f64 = 256.0;
    let format = span.format;
    // The interval holds one value of most of the narrow types, which would be `all-equal`.
    let adjacent = match format.width() {
        8 => 4,
        16 => 32,
        _ => {
            return span
                .each(out, |_, draws| format.score(LOW + (HIGH - LOW) * draws.unit(), BOUND));
        }
    };
    let low = format.score(LOW, BOUND);
    span.each(out, |_, draws| low + draws.below(adjacent) as u64);
}

/// The outliers lie on both sides, and keep an algorithm from skipping the common prefix or
/// fitting its buckets to the crowd.
pub(super) fn radix_adversarial(span: &mut Span, out: &mut [u64]) {
    const OUTLIERS: usize = 4;
    const BOUND: f64 = 1024.0;
    let format = span.format;
    let low_bits = 3 * format.width().min(32) / 8;
    let prefix = format.score(1.0, BOUND) >> low_bits << low_bits;
    span.each(out, |_, draws| prefix | (draws.bits() >> (64 - low_bits)));
    span.plant(out, OUTLIERS, |number, draws| {
        let sign = if number % 2 == 0 { -1.0 } else { 1.0 };
        format.score(sign * BOUND * (0.5 + 0.5 * draws.unit()), BOUND)
    });
}

/// Each pass over a byte can discard one value and no more.
pub(super) fn bucket_killer(span: &mut Span, out: &mut [u64]) {
    let one = span.format.nearest(1.0);
    out.fill(one);
    span.plant(out, span.format.width() as usize / 8, |byte, _| one ^ (1 << (8 * byte)));
}
