//! A CUDA context, which may be the caller's own.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::{CUcontext, CUstream, CUstream_flags, CUstreamCaptureMode};

use super::Properties;
use super::driver::{self, call, unavailable};
use super::kernel::Loaded;
use crate::Error;

/// Every context seen so far, by the driver's id, which unlike a handle is never used again.
static CONTEXTS: Mutex<BTreeMap<u64, Context>> = Mutex::new(BTreeMap::new());

/// Where kernels are loaded and scratch is allocated.
#[derive(Clone)]
pub(crate) struct Context {
    handle: usize,
    /// A stream of this crate's own, on which new memory is filled.
    side_stream: usize,
    pub(crate) properties: Arc<Properties>,
    pub(super) loaded: Arc<Mutex<Loaded>>,
}

impl Context {
    /// The calling thread's current context, or else device 0's primary one.
    pub(super) fn current() -> Result<Self, Error> {
        let version = driver::start()?;
        let handle = current_handle()?;
        if handle.is_null() { Self::primary(0) } else { Self::adopt(handle, version) }
    }

    /// The context that CUDA's runtime, and so most engines, use for this device. As there, it
    /// lives until the process ends.
    pub(super) fn primary(ordinal: usize) -> Result<Self, Error> {
        let version = driver::start()?;
        let (mut count, mut device, mut handle) = (0, 0, ptr::null_mut());
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(cuDeviceGetCount(&mut count)) }.map_err(unavailable)?;
        if ordinal >= count as usize {
            return Err(Error::Unavailable(format!(
                "there is no GPU {ordinal}: the driver lists {count}; check CUDA_VISIBLE_DEVICES"
            )));
        }
        // SAFETY: the pointers are to live variables.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal as i32)).map_err(unavailable)?;
            call!(cuDevicePrimaryCtxRetain(&mut handle, device)).map_err(unavailable)?;
        }
        Self::adopt(handle, version)
    }

    fn adopt(handle: CUcontext, driver_version: (u32, u32)) -> Result<Self, Error> {
        let (mut id, mut device) = (0, 0);
        // SAFETY: the driver has just given this handle, and the pointer is to a live integer.
        unsafe { call!(cuCtxGetId(handle, &mut id)) }?;
        let mut contexts = CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = contexts.get(&id) {
            return Ok(known.clone());
        }
        // SAFETY: the pointer is to a live integer.
        within(handle, || unsafe { call!(cuCtxGetDevice(&mut device)) })?;
        let properties = Arc::new(Properties::read(device, driver_version)?);
        let (mut stream, flags) = (ptr::null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the pointer is to a live variable.
        within(handle, || unsafe { call!(cuStreamCreate(&mut stream, flags)) })?;
        let (handle, side_stream) = (handle as usize, stream as usize);
        let context = Self { handle, side_stream, properties, loaded: Arc::default() };
        Ok(contexts.entry(id).or_insert(context).clone())
    }

    /// Runs `work` with this context current, and leaves the thread as it was.
    pub(super) fn enter<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        within(self.handle as CUcontext, work)
    }

    /// The same, with leave to make the calls that a capture in progress would otherwise forbid,
    /// such as allocating. Waiting for the whole device still spoils every capture.
    pub(super) fn beside_captures<T>(
        &self,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.enter(|| {
            let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
            // SAFETY: the pointer is to a live variable.
            let mut swap = || unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) };
            swap()?;
            let (result, restored) = (work(), swap());
            result.and_then(|value| restored.map(|()| value))
        })
    }

    /// Lets `queue` put work on the side stream, and waits for that stream alone. So the work is
    /// done before any later work, and waits for nothing that the caller has queued.
    pub(super) fn aside<T>(
        &self,
        queue: impl FnOnce(CUstream) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let stream = self.side_stream as CUstream;
        self.enter(|| {
            let value = queue(stream)?;
            // SAFETY: the stream lives as long as the context.
            unsafe { call!(cuStreamSynchronize(stream)) }.map(|()| value)
        })
    }

    pub(super) fn make_current(&self) -> Result<(), Error> {
        // SAFETY: the handle is the driver's.
        unsafe { call!(cuCtxSetCurrent(self.handle as CUcontext)) }
    }

    /// Waits for every stream.
    pub(super) fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: this takes no argument.
        self.enter(|| unsafe { call!(cuCtxSynchronize()) })
    }

    pub(super) fn free_bytes(&self) -> Result<usize, Error> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to live integers.
        self.enter(|| unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(free)
    }
}

fn current_handle() -> Result<CUcontext, Error> {
    let mut handle = ptr::null_mut();
    // SAFETY: the pointer is to a live variable.
    unsafe { call!(cuCtxGetCurrent(&mut handle)) }?;
    Ok(handle)
}

fn within<T>(handle: CUcontext, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    if current_handle()? == handle {
        return work();
    }
    // SAFETY: the handle is the driver's.
    unsafe { call!(cuCtxPushCurrent_v2(handle)) }?;
    let result = work();
    // SAFETY: the pointer is to a live temporary.
    let popped = unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) };
    result.and_then(|value| popped.map(|()| value))
}
