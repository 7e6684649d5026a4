//! Where the inputs and outputs of a problem lie in shared memory.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use topk_lab::{DType, Problem};
use topk_results::{Contender, Device};

/// A problem, with several inputs side by side and room for the outputs of several calls.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    #[serde(with = "dtype_name")]
    pub dtype: DType,
    pub rows: usize,
    pub n: usize,
    pub stride: usize,
    /// At most `n`.
    pub k: usize,
    pub largest: bool,
    pub sorted: bool,
    pub threads: usize,
    /// The elements that come before the first input.
    pub offset: usize,
    /// The number of inputs.
    pub slots: usize,
    /// The number of outputs, which is the most calls in a turn.
    pub outputs: usize,
    pub site: Site,
}

/// The device of a problem, and what a GPU has to know before it makes its own copy of the buffers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Site {
    pub device: Device,
    /// Whether each call uploads its input and downloads its answer.
    pub transfer: bool,
    /// Whether a turn's calls are captured in a CUDA graph, whose replay is timed.
    pub graph: bool,
    pub cold: bool,
    /// Whether each call is timed alone.
    pub latency: bool,
    /// The emulator's order of blocks and threads: 0 ascends, 1 descends, and others shuffle.
    pub order: u64,
    /// Whether a CPU takes subnormals for zero during the calls.
    pub flush: bool,
    /// A CPU's instruction set, by its place in [`topk_lab::simd::NAMES`]. The first is the best.
    pub simd: usize,
}

impl Layout {
    /// One row on the CPU, of which the largest k are wanted in order.
    pub(crate) fn row_of(dtype: DType, n: usize, k: usize) -> Self {
        let (largest, sorted, site) = (true, true, Site::default());
        Self {
            dtype,
            rows: 1,
            n,
            stride: n,
            k,
            largest,
            sorted,
            threads: 1,
            offset: 0,
            slots: 1,
            outputs: 1,
            site,
        }
    }

    pub(crate) fn problem(&self, contender: &Contender) -> Problem {
        let problem = Problem::new(self.dtype, self.n, self.k)
            .with_rows(self.rows)
            .with_stride(self.stride)
            .with_largest(self.largest)
            .with_sorted(self.sorted)
            .with_threads(self.threads);
        contender
            .params
            .iter()
            .fold(problem, |problem, (name, value)| problem.with_param(name, value))
    }

    /// The input that the call at `position` reads. Any `slots` positions in a row cover every
    /// input. The step is a prime that no ring's size is a multiple of, and it keeps one call's
    /// input far from the last one's, where a prefetcher would have warmed it.
    pub(crate) fn slot(&self, position: usize) -> usize {
        const STEP: u64 = 2_654_435_761;
        ((position % self.slots) as u64 * STEP % self.slots as u64) as usize
    }

    /// The elements of one input.
    pub(crate) fn input(&self, slot: usize) -> Range<usize> {
        let start = self.offset + slot * self.rows * self.stride;
        start..start + self.rows * self.stride
    }

    /// The elements of one row of one input.
    pub(crate) fn row(&self, slot: usize, row: usize) -> Range<usize> {
        let start = self.input(slot).start + row * self.stride;
        start..start + self.n
    }

    /// The bytes of one input.
    pub(crate) fn slot_bytes(&self) -> usize {
        self.rows * self.stride * self.dtype.size()
    }

    /// The bytes of all inputs.
    pub(crate) fn input_bytes(&self) -> usize {
        self.offset * self.dtype.size() + self.slots * self.slot_bytes()
    }

    /// The bytes of one output, indices and values.
    pub(crate) fn answer_bytes(&self) -> usize {
        self.rows * self.k * (size_of::<u32>() + self.dtype.size())
    }

    /// The bytes that hold the indices of all outputs, and those that hold their values.
    pub(super) fn output_bytes(&self) -> (Range<usize>, Range<usize>) {
        let places = self.outputs * self.rows * self.k;
        let indices = places * size_of::<u32>();
        let start = indices.next_multiple_of(size_of::<u64>());
        (0..indices, start..start + places * self.dtype.size())
    }

    /// The host memory that a worker takes for pinned buffers, or for an emulated GPU's memory.
    pub(crate) fn worker_memory(&self) -> u64 {
        /// No plugin declares its device scratch. This allows two entries a value, with the
        /// emulator's record of their accesses.
        const EMULATED_BYTES_PER_VALUE: u64 = 96;
        let (inputs, outputs) = (self.input_bytes() as u64, self.output_bytes().1.end as u64);
        let pinned = if self.site.transfer { inputs + outputs } else { 0 };
        match self.site.device {
            Device::Emulated => {
                pinned + inputs / self.dtype.size() as u64 * EMULATED_BYTES_PER_VALUE
            }
            _ => pinned,
        }
    }

    /// The memory that the buffers take, with the checker's bit for each index and its cutoff for
    /// each row.
    pub(crate) fn memory(&self) -> u64 {
        let checker = self.n / 8 + self.slots * self.rows * size_of::<Option<u32>>();
        [self.input_bytes(), self.output_bytes().1.end, checker]
            .iter()
            .map(|&bytes| bytes as u64)
            .sum()
    }
}

mod dtype_name {
    use serde::{Deserialize, Deserializer, Serializer, de};
    use topk_lab::DType;

    pub(super) fn serialize<S: Serializer>(
        dtype: &DType,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(dtype.name())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<DType, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
