//! The problem and its buffers, laid out as prelude/order.cuh expects.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};

use crate::{DType, Error, Output, Problem};

/// Whether the problem's keys have 64 bits, where others have 32.
pub(crate) fn has_long_keys(problem: &Problem) -> bool {
    problem.dtype().size() > size_of::<u32>()
}

/// The `u64` words of an entry.
pub(crate) fn entry_words(problem: &Problem) -> usize {
    1 + usize::from(has_long_keys(problem))
}

/// The masks that turn a value's bits into the key that [`crate::order`] gives it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Order {
    sign: u64,
    infinity: u64,
    flip: u64,
    nan_key: u64,
    shift: u32,
    largest: u32,
}

impl Order {
    pub(super) fn of(problem: &Problem) -> Self {
        let (dtype, largest) = (problem.dtype(), problem.largest());
        let bits = if has_long_keys(problem) { 64 } else { 32 };
        let (ones, top_bit) = (u64::MAX >> (64 - bits), 1 << (bits - 1));
        let direction = if largest { ones } else { 0 };
        let is_unsigned = matches!(dtype, DType::U32 | DType::U64);
        Self {
            sign: if dtype.is_float() { top_bit } else { 0 },
            infinity: match dtype {
                DType::F64 => f64::INFINITY.to_bits(),
                DType::F32 => f32::INFINITY.to_bits().into(),
                DType::F16 => u64::from(f16::INFINITY.to_bits()) << 16,
                DType::Bf16 => u64::from(bf16::INFINITY.to_bits()) << 16,
                _ => ones,
            },
            flip: if is_unsigned { direction } else { direction ^ top_bit },
            nan_key: direction ^ ones,
            shift: bits - 8 * dtype.size() as u32,
            largest: largest.into(),
        }
    }
}

impl std::fmt::Display for Order {
    /// As a kernel's source writes it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { sign, infinity, flip, nan_key, shift, largest } = self;
        write!(f, "Order{{{sign}u, {infinity}u, {flip}u, {nan_key}u, {shift}, {largest}}}")
    }
}

/// The input and the problem.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Rows {
    address: u64,
    stride_bytes: u64,
    places: u64,
    lens: u64,
    ks: u64,
    count: u32,
    n: u32,
    k: u32,
    sorted: u32,
    order: Order,
}

impl Rows {
    /// The problem has been admitted, so its sizes fit.
    pub(crate) fn new(problem: &Problem, address: u64) -> Self {
        Self {
            address,
            // A lone row's stride is unused, and can be anything.
            stride_bytes: problem.stride().wrapping_mul(problem.dtype().size()) as u64,
            places: problem.k() as u64,
            lens: 0,
            ks: 0,
            count: problem.rows() as u32,
            n: problem.n() as u32,
            k: problem.k() as u32,
            sorted: problem.sorted().into(),
            order: Order::of(problem),
        }
    }

    /// The rows of this call, which may be fewer than were prepared for.
    pub(crate) fn count(&self) -> usize {
        self.count as usize
    }

    /// The length of this call's rows, which may be less than was prepared for.
    pub(crate) fn n(&self) -> usize {
        self.n as usize
    }

    /// Sets the addresses of the rows' own lengths and their own k. Either may be null.
    pub(crate) fn with_lists(self, [lens, ks]: [u64; 2]) -> Self {
        Self { lens, ks, ..self }
    }
}

/// The addresses of the output.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Answer {
    indices: u64,
    values: u64,
    wide_indices: u64,
}

impl Answer {
    pub(super) fn new(output: Output<'_>, problem: &Problem) -> Result<Self, Error> {
        let (indices, values, is_wide) = output.into_addresses(problem)?;
        Ok(Self { indices, values, wide_indices: is_wide.into() })
    }
}
