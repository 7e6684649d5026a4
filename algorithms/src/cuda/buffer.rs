//! Device buffers and pinned host memory, for callers that have no CUDA code of their own.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::ptr::{self, NonNull};

use super::Gpu;
use super::driver::call;
use super::memory::Scratch;
use crate::buffers::expect_aligned;
use crate::{DType, Element, Error, Input, Output};

/// An array in a GPU's memory. Its work goes on the stream of the [`Gpu`] that made it.
pub struct Buffer<T> {
    memory: Scratch<T>,
    gpu: Gpu,
}

/// Page-locked host memory, which a GPU can copy at full speed while the host goes on.
pub struct Pinned<T> {
    gpu: Gpu,
    address: usize,
    len: usize,
    element: PhantomData<T>,
}

/// Places for `u32` counts in GPU memory, which [`Decoder::verify`](super::Decoder::verify) fills.
/// [`Buffer::counts`] makes them safely.
#[derive(Debug)]
pub struct Counts<'a> {
    address: u64,
    pub(super) len: usize,
    /// The stream that the owner will wait on, if it is a `Buffer`.
    pub(super) stream: Option<usize>,
    places: PhantomData<&'a mut [u32]>,
}

impl Counts<'_> {
    /// Borrows `len` places in GPU memory. They are written on the stream of the call's input.
    ///
    /// # Safety
    /// As for [`Output::on_device`].
    pub unsafe fn on_device(address: u64, len: usize) -> Self {
        Self { address, len, stream: None, places: PhantomData }
    }

    pub(super) fn address(&self) -> Result<u64, Error> {
        expect_aligned("output", self.address, self.len, DType::U32).map(|()| self.address)
    }
}

impl Buffer<u32> {
    /// Part of the buffer, as places for counts.
    pub fn counts(&mut self, range: impl RangeBounds<usize>) -> Result<Counts<'_>, Error> {
        let (at, len) = self.resolve(&range)?;
        let (address, stream) = (self.memory.locate(at, len)?, Some(self.gpu.stream() as usize));
        Ok(Counts { address, len, stream, places: PhantomData })
    }
}

impl<T: Element> std::fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Buffer")
            .field("dtype", &T::DTYPE)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

impl Gpu {
    /// Allocates `len` values on the device. They start as garbage.
    pub fn buffer<T: Element>(&self, len: usize) -> Result<Buffer<T>, Error> {
        Ok(Buffer { memory: self.context().scratch(len)?, gpu: self.clone() })
    }

    /// Copies `values` to device memory that is not a [`Buffer`]'s, and waits for every stream.
    ///
    /// # Safety
    /// `address` has room for the values in this GPU's memory, and no queued work uses that room.
    pub unsafe fn upload_to<T: Element>(&self, address: u64, values: &[T]) -> Result<(), Error> {
        let (from, bytes) = (values.as_ptr().cast(), size_of_val(values));
        // SAFETY: the caller answers for the device's side, and the borrow outlasts the wait.
        self.context().enter(|| unsafe {
            call!(cuMemcpyHtoDAsync_v2(address, from, bytes, self.stream()))
        })?;
        self.synchronize()
    }

    /// Allocates `len` zeros of pinned host memory.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>, Error> {
        let bytes = len.saturating_mul(size_of::<T>());
        let mut start = NonNull::<T>::dangling().as_ptr().cast();
        if len > 0 {
            // SAFETY: on success the driver has pointed `start` at that many bytes.
            self.context().enter(|| unsafe {
                call!(cuMemHostAlloc(&mut start, bytes, 0)).map(|()| start.write_bytes(0, bytes))
            })?;
        }
        Ok(Pinned { gpu: self.clone(), address: start as usize, len, element: PhantomData })
    }
}

impl<T: Element> Buffer<T> {
    /// The number of values.
    pub fn len(&self) -> usize {
        self.memory.len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Part of the buffer, as a job's input.
    pub fn input(&self, range: impl RangeBounds<usize>) -> Result<Input<'_>, Error> {
        let (at, len) = self.resolve(&range)?;
        let address = self.memory.locate(at, len)?;
        // SAFETY: the values and the stream live as long as the borrow, and dropping waits.
        Ok(unsafe { Input::on_device(T::DTYPE, address, len, self.gpu.stream().cast()) })
    }

    /// The same part of this buffer and of `indices`, as a job's output. All the buffers that a
    /// job ever gets must come from one [`Gpu`] or its clones.
    pub fn output<'a>(
        &'a mut self,
        indices: &'a mut Buffer<u32>,
        range: impl RangeBounds<usize>,
    ) -> Result<Output<'a>, Error> {
        let (at, len) = self.resolve(&range)?;
        let stream = self.gpu.stream();
        if indices.gpu.stream() != stream {
            return Err(Error::Mismatch("an output's two buffers must come from one `Gpu`".into()));
        }
        let (indices, values) = (indices.memory.locate(at, len)?, self.memory.locate(at, len)?);
        // SAFETY: both buffers are borrowed exclusively, and dropping waits.
        Ok(unsafe { Output::on_device(T::DTYPE, indices, values, len) }.tied_to(stream.cast()))
    }

    /// Copies `values` to position `at` onward, and waits.
    pub fn upload(&mut self, at: usize, values: &[T]) -> Result<(), Error> {
        // SAFETY: the borrow outlasts the wait.
        unsafe { self.memory.write(at, values, self.gpu.stream()) }?;
        self.gpu.synchronize()
    }

    /// Waits for the queued work, and copies part of the buffer to the host.
    pub fn download(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>, Error> {
        let (at, len) = self.resolve(&range)?;
        self.memory.download(at, len, self.gpu.stream())
    }

    /// Queues the setting of every byte.
    pub fn fill_bytes(&mut self, byte: u8) -> Result<(), Error> {
        self.memory.fill(byte, self.gpu.stream())
    }

    /// Queues a copy of all of `from` to position `at` onward.
    pub fn queue_upload(&mut self, at: usize, from: &Pinned<T>) -> Result<(), Error> {
        // SAFETY: the host waits for this context before it changes or frees pinned memory.
        unsafe { self.memory.write(at, from.raw_for(&self.gpu)?, self.gpu.stream()) }
    }

    /// Queues a copy from position `at` onward that fills `to`.
    pub fn queue_download(&self, at: usize, to: &mut Pinned<T>) -> Result<(), Error> {
        // SAFETY: the host waits for this context before it uses or frees pinned memory.
        unsafe { self.memory.read(at, to.raw_for(&self.gpu)?, self.gpu.stream()) }
    }

    /// Queues a copy of part of `from` to the same positions here.
    pub fn queue_upload_part(&mut self, from: &Pinned<T>, part: Range<usize>) -> Result<(), Error> {
        let (at, from) = (part.start, from.part_for(&self.gpu, part)?);
        // SAFETY: the host waits for this context before it changes or frees pinned memory.
        unsafe { self.memory.write(at, from, self.gpu.stream()) }
    }

    /// Queues a copy of part of the buffer to the same positions of `to`.
    pub fn queue_download_part(&self, to: &mut Pinned<T>, part: Range<usize>) -> Result<(), Error> {
        let (at, to) = (part.start, to.part_for(&self.gpu, part)?);
        // SAFETY: the host waits for this context before it uses or frees pinned memory.
        unsafe { self.memory.read(at, to, self.gpu.stream()) }
    }

    /// The address and size of part of the buffer, for a kernel on the stream of `gpu`.
    pub(super) fn bytes_for(
        &self,
        gpu: &Gpu,
        range: impl RangeBounds<usize>,
    ) -> Result<(u64, usize), Error> {
        if gpu.stream() != self.gpu.stream() {
            return Err(Error::Mismatch("the buffer belongs to another `Gpu`".to_owned()));
        }
        let (at, len) = self.resolve(&range)?;
        Ok((self.memory.locate(at, len)?, len * size_of::<T>()))
    }

    /// The start and length of a range.
    fn resolve(&self, range: &impl RangeBounds<usize>) -> Result<(usize, usize), Error> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        let backwards = || Error::Invalid(format!("the range {start}..{end} runs backwards"));
        Ok((start, end.checked_sub(start).ok_or_else(backwards)?))
    }
}

impl<T: Element> Pinned<T> {
    /// Waits for the device, and borrows the values.
    pub fn values(&mut self) -> Result<&mut [T], Error> {
        self.gpu.synchronize()?;
        // SAFETY: the memory is initialised, no copy is in flight, and the borrow is exclusive.
        Ok(unsafe { &mut *self.raw_for(&self.gpu)? })
    }

    fn part_for(&self, gpu: &Gpu, part: Range<usize>) -> Result<*mut [T], Error> {
        if part.start > part.end || part.end > self.len {
            let len = self.len;
            return Err(Error::Mismatch(format!("{part:?} is not within {len} pinned values")));
        }
        let start = self.raw_for(gpu)?.cast::<T>().wrapping_add(part.start);
        Ok(ptr::slice_from_raw_parts_mut(start, part.len()))
    }

    fn raw_for(&self, gpu: &Gpu) -> Result<*mut [T], Error> {
        if gpu.stream() != self.gpu.stream() {
            return Err(Error::Mismatch("the pinned memory belongs to another `Gpu`".to_owned()));
        }
        Ok(ptr::slice_from_raw_parts_mut(self.address as *mut T, self.len))
    }
}

impl<T: Element> std::fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pinned")
            .field("dtype", &T::DTYPE)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        if self.len > 0 && self.gpu.synchronize().is_ok() {
            // SAFETY: this owns the allocation, and no copy is in flight.
            let _ = self.gpu.context().enter(|| unsafe { call!(cuMemFreeHost(self.address as _)) });
        }
    }
}
