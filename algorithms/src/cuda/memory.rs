//! Device memory that this crate owns.

use std::cell::Cell;
use std::marker::PhantomData;

use bytemuck::Pod;
use cudarc::driver::sys::CUstream;

use super::context::Context;
use super::driver::call;
use crate::Error;

thread_local! {
    /// The stream of the call to [`in_order_of`] that this thread is in.
    static ORDER: Cell<Option<CUstream>> = const { Cell::new(None) };
}

/// Runs `work`, in which arrays are zeroed and freed in the order of `stream`, with no wait. Arrays
/// belong to algorithms that know nothing of streams, so the stream is not passed down to them.
///
/// # Safety
/// The stream is not capturing. Its order holds for all use of the arrays that `work` makes or drops.
pub(super) unsafe fn in_order_of<T>(stream: CUstream, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<CUstream>);
    impl Drop for Restore {
        fn drop(&mut self) {
            ORDER.set(self.0);
        }
    }
    let _outer = Restore(ORDER.replace(Some(stream)));
    work()
}

/// The address of a `T` on the device, as a kernel's argument.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct Pointer<T>(pub(super) u64, PhantomData<T>);

impl<T> Pointer<T> {
    pub(crate) const NULL: Self = Self(0, PhantomData);

    /// The address `count` elements further on.
    pub(crate) fn add(self, count: usize) -> Self {
        Self(self.0 + (count * size_of::<T>()) as u64, PhantomData)
    }
}

/// An array on the device, aligned to 256 bytes. An empty one has a null address.
pub(crate) struct Scratch<T> {
    context: Context,
    address: u64,
    len: usize,
    element: PhantomData<T>,
}

impl Context {
    /// Allocates an array that holds garbage.
    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<Scratch<T>, Error> {
        let bytes = len.saturating_mul(size_of::<T>());
        let too_large = || {
            let free = self.free_bytes().unwrap_or(0);
            Error::OutOfMemory(format!(
                "the GPU is out of memory: {bytes} more bytes are needed, and {free} are free; \
                 free some, or use a smaller problem"
            ))
        };
        let mut address = 0;
        if bytes > isize::MAX as usize {
            return Err(too_large());
        } else if bytes > 0 {
            // SAFETY: the pointer is to a live integer.
            let result = self.enter(|| unsafe { call!(cuMemAlloc_v2(&mut address, bytes)) });
            result.map_err(|e| if matches!(e, Error::OutOfMemory(_)) { too_large() } else { e })?;
        }
        Ok(Scratch { context: self.clone(), address, len, element: PhantomData })
    }

    /// Allocates an array of zeros, such as counters that each run leaves at zero again.
    pub(crate) fn zeroed<T: Pod>(&self, len: usize) -> Result<Scratch<T>, Error> {
        let scratch = self.scratch(len)?;
        match ORDER.get() {
            Some(stream) => scratch.fill(0, stream)?,
            None => self.aside(|stream| scratch.fill(0, stream))?,
        }
        Ok(scratch)
    }

    /// Allocates a copy of `values`.
    pub(crate) fn uploaded<T: Pod>(&self, values: &[T]) -> Result<Scratch<T>, Error> {
        let scratch = self.scratch(values.len())?;
        if !values.is_empty() {
            // SAFETY: the borrow outlasts the wait.
            self.aside(|stream| unsafe { scratch.write(0, values, stream) })?;
        }
        Ok(scratch)
    }
}

impl<T: Pod> Scratch<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn pointer(&self) -> Pointer<T> {
        Pointer(self.address, PhantomData)
    }

    /// Queues the setting of every byte.
    pub(super) fn fill(&self, byte: u8, stream: CUstream) -> Result<(), Error> {
        let bytes = self.len * size_of::<T>();
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: these are the bytes of this allocation.
        self.context.enter(|| unsafe { call!(cuMemsetD8Async(self.address, byte, bytes, stream)) })
    }

    /// Copies from the host to element `at` onward, after the queued work of every stream and
    /// before any later work.
    pub(super) fn replace(&self, at: usize, values: &[T]) -> Result<(), Error> {
        self.context.synchronize()?;
        // SAFETY: the borrow outlasts the wait.
        self.context.aside(|stream| unsafe { self.write(at, values, stream) })
    }

    /// Queues a copy of all of `from`, which is in the same context, to the start of this array.
    pub(super) fn copy_from(&self, from: &Self, stream: CUstream) -> Result<(), Error> {
        let (to, bytes) = (self.locate(0, from.len)?, from.len * size_of::<T>());
        // SAFETY: both sides are in bounds.
        self.context
            .enter(|| unsafe { call!(cuMemcpyDtoDAsync_v2(to, from.address, bytes, stream)) })
    }

    /// Queues a copy from the host to element `at` onward.
    ///
    /// # Safety
    /// `from` must stay as it is until the stream has done the copy.
    pub(super) unsafe fn write(
        &self,
        at: usize,
        from: *const [T],
        stream: CUstream,
    ) -> Result<(), Error> {
        let (to, bytes) = (self.locate(at, from.len())?, from.len() * size_of::<T>());
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the device's side is in bounds, and the caller answers for the host's.
        self.context
            .enter(|| unsafe { call!(cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream)) })
    }

    /// Queues a copy to the host from element `at` onward.
    ///
    /// # Safety
    /// `to` must stay valid and unused until the stream has done the copy.
    pub(super) unsafe fn read(
        &self,
        at: usize,
        to: *mut [T],
        stream: CUstream,
    ) -> Result<(), Error> {
        let (from, bytes) = (self.locate(at, to.len())?, to.len() * size_of::<T>());
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the device's side is in bounds, and the caller answers for the host's.
        self.context
            .enter(|| unsafe { call!(cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream)) })
    }

    /// Waits for the stream, and returns `len` elements from `at` onward.
    pub(super) fn download(
        &self,
        at: usize,
        len: usize,
        stream: CUstream,
    ) -> Result<Vec<T>, Error> {
        self.locate(at, len)?;
        let mut values = vec![T::zeroed(); len];
        // SAFETY: `values` is untouched until the stream is idle.
        self.context.enter(|| unsafe {
            self.read(at, values.as_mut_slice(), stream)?;
            call!(cuStreamSynchronize(stream))
        })?;
        Ok(values)
    }

    /// The address of `len` elements from `at` onward, if the array has them.
    pub(super) fn locate(&self, at: usize, len: usize) -> Result<u64, Error> {
        if at > self.len || len > self.len - at {
            return Err(Error::Mismatch(format!(
                "{len} values from position {at} do not fit a device buffer of {}",
                self.len
            )));
        }
        Ok(self.pointer().add(at).0)
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        // SAFETY: this owns the allocation, and the caller of `in_order_of` answers for the stream.
        let free_on = |stream| unsafe { call!(cuMemFreeAsync(self.address, stream)) }.is_ok();
        if self.address != 0 && !ORDER.get().is_some_and(free_on) {
            // After a fault both calls fail, and the memory goes with the process.
            let _ = self.context.synchronize();
            // SAFETY: this owns the allocation, and no queued work still uses it.
            let _ = self.context.enter(|| unsafe { call!(cuMemFree_v2(self.address)) });
        }
    }
}
