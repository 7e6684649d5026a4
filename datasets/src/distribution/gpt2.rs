//! Real GPT-2 logits, and rows of any length that keep their character.
//!
//! GPT-2 numbers its tokens roughly by frequency, so the winners crowd at the front of a row.
//! Cutting a row short would keep only that front, and tiling it would spread the winners evenly
//! and tie every copy. Instead the row and the vocabulary are both cut into [`BLOCKS`] blocks,
//! and each block of the row walks through its own block of the vocabulary in a scrambled order.

use std::sync::LazyLock;

use super::Span;
use crate::{Matrix, npy};

const BLOCKS: usize = 29;
/// Prime, so a walk with any stride meets every token of a block before it repeats one.
const BLOCK: usize = 1733;
const VOCABULARY: usize = BLOCKS * BLOCK;
/// The standard deviation of the noise that parts copies of a token. It is small against a row's
/// own, and spans tens of thousands of f32 values.
const NOISE: f64 = 0.25;
/// An integer type's range. It holds the sample, and at 32 bits the sample keeps its order.
const BOUND: f64 = 512.0;
/// Near -100, where the logits lie, an 8-bit type has only a few values for a whole row. So it gets
/// each logit less the best of its row, and this range.
const BOUND_IN_8_BITS: f64 = 64.0;

static SAMPLE: LazyLock<Matrix> =
    LazyLock::new(|| npy::embedded(include_bytes!("../../samples/gpt2.npy")));
/// The best logit of each row of the sample.
static BEST: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let rows = SAMPLE.values::<f32>().expect("the embedded sample is f32").chunks(VOCABULARY);
    rows.map(|row| row.iter().copied().fold(f32::MIN, f32::max).into()).collect()
});

pub(super) fn logits(span: &mut Span, out: &mut [u64]) {
    let (format, n) = (span.format, span.n);
    let sample = SAMPLE.values::<f32>().expect("the embedded sample is f32");
    let real = &sample[span.row % SAMPLE.rows() * VOCABULARY..][..VOCABULARY];
    let (zero, bound) = match format.width() {
        8 => (BEST[span.row % SAMPLE.rows()], BOUND_IN_8_BITS),
        _ => (0.0, BOUND),
    };
    let score = |logit: f64| format.score(logit - zero, bound);
    if n == VOCABULARY && span.row < SAMPLE.rows() {
        return span.each(out, |index, _| score(real[index].into()));
    }
    let mut walk = span.row_draws();
    let (first, stride) = (walk.below(BLOCK), 1 + walk.below(BLOCK - 1));
    span.each(out, |index, draws| {
        let block = index * BLOCKS / n;
        let token = block * BLOCK + (first + index % BLOCK * stride) % BLOCK;
        score(f64::from(real[token]) + NOISE * draws.normal())
    });
}
