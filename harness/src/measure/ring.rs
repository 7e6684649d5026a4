//! How many inputs and outputs a problem gets. Calls go round the inputs as a ring.

use anyhow::{Context, Result};
use topk_lab::simd;
use topk_results::{Axes, Device};

use crate::buffers::{Layout, Site, element};

/// Small inputs come in a ring of at least this many elements.
pub(crate) const RING_ELEMENTS: usize = 1 << 18;
/// A branch predictor can learn a few long rows, since a scan's hard branches are so few. So the ring
/// also has the suite's `ring_rows`, as far as they fit in this many elements.
const MOST_RING_ELEMENTS: usize = 1 << 23;
/// The outputs of one turn take no more than this, unless two outputs do.
const OUTPUT_BYTES: usize = 8 << 20;
const MOST_OUTPUTS: usize = 1 << 16;
/// A GPU fills outputs faster, and needs enough of them to make a sample long against one wait.
const GPU_OUTPUT_BYTES: usize = 128 << 20;
/// A launch takes microseconds, so this many calls make a sample.
const MOST_GPU_OUTPUTS: usize = 512;

pub(super) fn layout(axes: &Axes, ring_rows: usize) -> Result<Layout> {
    let Axes { rows, n, k, largest, sorted, threads, .. } = *axes;
    let (dtype, device) = (element::named(&axes.dtype)?, axes.device.parse()?);
    let for_rows = ring_rows.div_ceil(rows).min(MOST_RING_ELEMENTS / (rows * n));
    let slots = RING_ELEMENTS.div_ceil(rows * n).max(for_rows);
    // A GPU gets the CPU's inputs, so that the two can be compared. The emulator times nothing.
    let (slots, output_bytes, most_outputs) = match device {
        Device::Cpu => (slots, OUTPUT_BYTES, MOST_OUTPUTS),
        Device::Cuda => (slots, GPU_OUTPUT_BYTES, MOST_GPU_OUTPUTS),
        Device::Emulated => (1, 0, 2),
    };
    let layout = Layout {
        dtype,
        rows,
        n,
        stride: n,
        k,
        largest,
        sorted,
        threads,
        offset: 0,
        slots,
        outputs: 0,
        site: Site {
            device,
            transfer: axes.transfer,
            graph: axes.graph,
            cold: axes.cache == "cold",
            latency: axes.latency,
            order: 0,
            flush: false,
            simd: simd::NAMES.iter().position(|&name| name == axes.simd).context("unknown simd")?,
        },
    };
    Ok(Layout {
        outputs: (output_bytes / layout.answer_bytes().max(1)).clamp(2, most_outputs),
        ..layout
    })
}

/// How many of the inputs are counted on. Counting is slow, and no count needs as many as a time does.
pub(super) fn counted_slots(layout: &Layout, axes: &Axes) -> usize {
    match axes.input {
        Some(_) => layout.slots,
        None => RING_ELEMENTS.div_ceil(layout.rows * layout.n).min(layout.slots),
    }
}

/// The memory that a ring takes, with the values that altering it keeps to put back.
pub(super) fn memory(layout: &Layout) -> u64 {
    layout.memory() + (layout.slots * layout.rows) as u64 * 2 * size_of::<(usize, u64)>() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_is_long_and_a_lap_visits_every_input() {
        for n in [1, 64, 1000, 50_257, 1 << 20] {
            let layout = layout(&Axes { n, k: 1, ..Axes::default() }, 32).unwrap();
            assert!(
                layout.slots * n >= RING_ELEMENTS
                    && layout.slots >= if n < 1 << 20 { 32 } else { 8 }
            );
            let mut lap: Vec<_> =
                (7..7 + layout.slots).map(|position| layout.slot(position)).collect();
            lap.sort();
            assert!(lap.into_iter().eq(0..layout.slots));
        }
    }
}
