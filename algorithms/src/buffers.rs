//! The caller's buffers, with their element type erased so that [`Job`](crate::Job) can be a
//! trait object.

#[cfg(feature = "cuda")]
use std::ffi::c_void;

use crate::{DType, Element, Error, Problem};

/// The rows to select from. They are never modified.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    dtype: DType,
    place: InputPlace<'a>,
}

#[derive(Clone, Copy)]
enum InputPlace<'a> {
    Host(&'a [u8]),
    #[cfg(feature = "cuda")]
    Device {
        address: u64,
        len: usize,
        stream: usize,
    },
}

impl<'a> Input<'a> {
    /// Borrows rows in host memory. Row `r` starts at `r * stride`.
    pub fn new<T: Element>(values: &'a [T]) -> Self {
        Self { dtype: T::DTYPE, place: InputPlace::Host(bytemuck::cast_slice(values)) }
    }

    /// The values, once their type and number are known to fit the problem.
    pub fn values<T: Element>(&self, problem: &Problem) -> Result<&'a [T], Error> {
        expect_type("input", self.dtype, &[problem.dtype(), T::DTYPE])?;
        let values: &[T] = match self.place {
            InputPlace::Host(bytes) => bytemuck::cast_slice(bytes),
            #[cfg(feature = "cuda")]
            InputPlace::Device { .. } => return Err(misplaced("input", "device", "the CPU")),
        };
        expect_input_len(values.len(), problem)?;
        Ok(&values[..problem.input_len()])
    }
}

impl std::fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("dtype", &self.dtype).finish_non_exhaustive()
    }
}

#[cfg(feature = "cuda")]
impl Input<'_> {
    /// Borrows `len` values in GPU memory. A job queues all its work on `stream`, a `CUstream` or
    /// `cudaStream_t`, and may return before that work is done. Null is the default stream.
    ///
    /// # Safety
    /// The memory and the stream belong to the context that the job was prepared in. They stay
    /// valid, and the values unchanged, until the stream has done the work. A job has one scratch,
    /// so its runs must not overlap on different streams.
    pub unsafe fn on_device(dtype: DType, address: u64, len: usize, stream: *mut c_void) -> Self {
        Self { dtype, place: InputPlace::Device { address, len, stream: stream as usize } }
    }

    /// The device address and the stream, once the values are known to fit the problem.
    pub fn device_parts(&self, problem: &Problem) -> Result<(u64, *mut c_void), Error> {
        expect_type("input", self.dtype, &[problem.dtype()])?;
        let InputPlace::Device { address, len, stream } = self.place else {
            return Err(misplaced("input", "host", "a GPU"));
        };
        expect_input_len(len, problem)?;
        expect_aligned("input", address, len, self.dtype)?;
        Ok((address, stream as *mut c_void))
    }
}

/// Where a selection goes: `k` indices and `k` values for each row, row after row.
pub struct Output<'a> {
    dtype: DType,
    place: OutputPlace<'a>,
}

enum OutputPlace<'a> {
    Host {
        indices: &'a mut [u32],
        bytes: &'a mut [u8],
    },
    #[cfg(feature = "cuda")]
    Device {
        indices: u64,
        values: u64,
        len: usize,
        /// The stream that the owner will wait on, if it is a `Buffer`.
        stream: Option<usize>,
        has_wide_indices: bool,
    },
}

impl<'a> Output<'a> {
    /// Borrows two buffers of `rows * k` elements in host memory.
    pub fn new<T: Element>(indices: &'a mut [u32], values: &'a mut [T]) -> Self {
        let bytes = bytemuck::cast_slice_mut(values);
        Self { dtype: T::DTYPE, place: OutputPlace::Host { indices, bytes } }
    }

    /// The indices and values to fill, once their type and number are known to fit the problem.
    pub fn into_parts<T: Element>(
        self,
        problem: &Problem,
    ) -> Result<(&'a mut [u32], &'a mut [T]), Error> {
        expect_type("output", self.dtype, &[problem.dtype(), T::DTYPE])?;
        match self.place {
            OutputPlace::Host { indices, bytes } => {
                let values: &mut [T] = bytemuck::cast_slice_mut(bytes);
                expect_output_len(indices.len(), values.len(), problem)?;
                Ok((indices, values))
            }
            #[cfg(feature = "cuda")]
            OutputPlace::Device { .. } => Err(misplaced("output", "device", "the CPU")),
        }
    }
}

impl std::fmt::Debug for Output<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Output").field("dtype", &self.dtype).finish_non_exhaustive()
    }
}

#[cfg(feature = "cuda")]
impl Output<'_> {
    /// Borrows `len` `u32` indices and `len` values in GPU memory, where `len` is `rows * k`. They
    /// are written on the input's stream.
    ///
    /// # Safety
    /// The memory belongs to the context that the job was prepared in, and overlaps no other buffer
    /// of the call. It stays valid, and otherwise unused, until the stream has done the work.
    pub unsafe fn on_device(dtype: DType, indices: u64, values: u64, len: usize) -> Self {
        Self {
            dtype,
            place: OutputPlace::Device {
                indices,
                values,
                len,
                stream: None,
                has_wide_indices: false,
            },
        }
    }

    /// Makes each index of a device's output 64 bits wide, as torch has them. The built-in CUDA
    /// plugins but `min-r`, [`Selector`](crate::cuda::Selector) and [`Decoder`](crate::cuda::Decoder)
    /// write those.
    ///
    /// # Safety
    /// The memory for the indices must hold that many `u64` values.
    #[must_use]
    pub unsafe fn with_wide_indices(mut self) -> Self {
        if let OutputPlace::Device { has_wide_indices, .. } = &mut self.place {
            *has_wide_indices = true;
        }
        self
    }

    /// Marks the output as one that only work on `owners` may write.
    pub(crate) fn tied_to(mut self, owners: *mut c_void) -> Self {
        if let OutputPlace::Device { stream, .. } = &mut self.place {
            *stream = Some(owners as usize);
        }
        self
    }

    /// The stream that the output is tied to, if any.
    pub(crate) fn stream(&self) -> Option<usize> {
        match self.place {
            OutputPlace::Device { stream, .. } => stream,
            OutputPlace::Host { .. } => None,
        }
    }

    /// The device addresses of the indices and the values, once they are known to fit the problem.
    pub fn into_device_parts(self, problem: &Problem) -> Result<(u64, u64), Error> {
        match self.into_addresses(problem)? {
            (indices, values, false) => Ok((indices, values)),
            _ => Err(Error::Unsupported("this plugin writes only 32-bit indices".to_owned())),
        }
    }

    /// The same, and whether the indices are 64 bits wide.
    pub(crate) fn into_addresses(self, problem: &Problem) -> Result<(u64, u64, bool), Error> {
        expect_type("output", self.dtype, &[problem.dtype()])?;
        let OutputPlace::Device { indices, values, len, has_wide_indices, .. } = self.place else {
            return Err(misplaced("output", "host", "a GPU"));
        };
        expect_output_len(len, len, problem)?;
        expect_aligned(
            "output",
            indices,
            len,
            if has_wide_indices { DType::U64 } else { DType::U32 },
        )?;
        expect_aligned("output", values, len, self.dtype)?;
        Ok((indices, values, has_wide_indices))
    }
}

fn expect_type(buffer: &str, held: DType, wanted: &[DType]) -> Result<(), Error> {
    match wanted.iter().find(|&&wanted| wanted != held) {
        Some(wanted) => {
            Err(Error::Mismatch(format!("the {buffer} holds {held} values, not {wanted}")))
        }
        None => Ok(()),
    }
}

fn expect_input_len(len: usize, problem: &Problem) -> Result<(), Error> {
    let needed = problem.input_len();
    if len < needed {
        return Err(Error::Mismatch(format!(
            "the input holds {len} values, and the problem needs {needed}"
        )));
    }
    Ok(())
}

fn expect_output_len(indices: usize, values: usize, problem: &Problem) -> Result<(), Error> {
    let needed = problem.output_len();
    if indices != needed || values != needed {
        return Err(Error::Mismatch(format!(
            "the output holds {indices} indices and {values} values, and the problem needs \
             {needed} of each"
        )));
    }
    Ok(())
}

/// A kernel would fault on such an address, and take the caller's context with it.
#[cfg(feature = "cuda")]
pub(crate) fn expect_aligned(
    buffer: &str,
    address: u64,
    len: usize,
    dtype: DType,
) -> Result<(), Error> {
    if len > 0 && (address == 0 || !address.is_multiple_of(dtype.size() as u64)) {
        return Err(Error::Mismatch(format!(
            "the {buffer}'s device address {address:#x} is null, or not aligned for {dtype}"
        )));
    }
    Ok(())
}

#[cfg(feature = "cuda")]
fn misplaced(buffer: &str, memory: &str, processor: &str) -> Error {
    Error::Mismatch(format!(
        "the {buffer} is in {memory} memory, and the plugin runs on {processor}"
    ))
}
