//! A stream that an engine owns, and may be capturing into a graph.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Weak};

use cudarc::driver::sys::{
    CUgraph, CUstream, CUstreamCaptureStatus, CUuserObject_flags, CUuserObjectRetain_flags,
};

use super::context::Context;
use super::driver::call;
use super::memory;
use crate::Error;

/// An engine's stream in a device's primary context, for code that makes and drops selectors and
/// decoders between the engine's own launches, where it must not wait for them or spoil a capture.
///
/// ```no_run
/// use topk_lab::cuda::{ExternalStream, Selector};
/// use topk_lab::{DType, Problem};
///
/// # fn engine(handle: *mut std::ffi::c_void) -> Result<(), topk_lab::Error> {
/// let problem = Problem::new(DType::F32, 50_257, 50);
/// // SAFETY: the stream is the engine's own on device 0, and outlives its use here.
/// let stream = unsafe { ExternalStream::new(0, handle) }?;
/// // SAFETY: the selector runs only on this stream.
/// let selector = unsafe { stream.prepare(|| Selector::new(&problem)) }?;
/// if stream.capture_id()?.is_some() {
///     let graph = stream.watch_graph()?;
///     // Run the selector, and keep it until `graph.is_gone()`.
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct ExternalStream {
    context: Context,
    handle: usize,
}

/// Tells when a graph can no longer run.
#[derive(Debug)]
pub struct GraphWatch(Weak<()>);

impl GraphWatch {
    /// Whether the graph and every executable made from it are destroyed, and their launches done.
    /// The driver may report that a moment late.
    pub fn is_gone(&self) -> bool {
        self.0.strong_count() == 0
    }
}

impl ExternalStream {
    /// Borrows a `CUstream` or `cudaStream_t`. Null is the default stream.
    ///
    /// # Safety
    /// The stream belongs to this device's primary context, and is live whenever a method is called.
    pub unsafe fn new(device: usize, handle: *mut c_void) -> Result<Self, Error> {
        Ok(Self { context: Context::primary(device)?, handle: handle as usize })
    }

    /// The stream, as [`Input::on_device`](crate::Input::on_device) takes it.
    pub fn handle(&self) -> *mut c_void {
        self.handle as *mut c_void
    }

    /// Calls `make` with the stream's context current. A selector or decoder that it makes waits for
    /// no work of the engine's, spoils no capture, and adds nothing to a graph. Only the first use
    /// of a kernel, which loads it, may make the driver wait.
    ///
    /// # Safety
    /// What `make` makes is used on this stream, or after what the stream now holds. It drops only
    /// what [`discard`](Self::discard) would take.
    pub unsafe fn prepare<T>(&self, make: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if self.capture()?.is_some() {
            return self.context.beside_captures(make);
        }
        // SAFETY: the stream is not capturing, and the caller answers for the order.
        self.context.beside_captures(|| unsafe { memory::in_order_of(self.handle().cast(), make) })
    }

    /// If the stream is capturing, a number that no other capture of the process has.
    pub fn capture_id(&self) -> Result<Option<u64>, Error> {
        Ok(self.capture()?.map(|(id, _)| id))
    }

    /// Watches the graph that the stream is capturing.
    pub fn watch_graph(&self) -> Result<GraphWatch, Error> {
        unsafe extern "C" fn release(token: *mut c_void) {
            // SAFETY: the driver passes the pointer that `into_raw` gave below, and only once.
            drop(unsafe { Arc::from_raw(token.cast::<()>()) });
        }

        let Some((_, graph)) = self.capture()? else {
            return Err(Error::Invalid("the stream is not capturing a graph".into()));
        };
        let (token, mut object) = (Arc::new(()), ptr::null_mut());
        let watch = GraphWatch(Arc::downgrade(&token));
        let token = Arc::into_raw(token).cast_mut().cast();
        let no_sync = CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as u32;
        let moved = CUuserObjectRetain_flags::CU_GRAPH_USER_OBJECT_MOVE as u32;
        // SAFETY: the graph is live while it is being captured, and takes the object's one
        // reference. `release` makes no CUDA call, as the driver requires.
        self.context.beside_captures(|| unsafe {
            call!(cuUserObjectCreate(&mut object, token, Some(release), 1, no_sync))?;
            call!(cuGraphRetainUserObject(graph, object, 1, moved))
        })?;
        Ok(watch)
    }

    /// Drops selectors or decoders without waiting: their memory is freed once the stream has done
    /// the work that it now holds. On a GPU that cannot free memory in a stream's order, it waits.
    ///
    /// # Safety
    /// They were made in this context, and the stream is not capturing. No graph that used them can
    /// run again, and their work on any other stream comes before what this one does next.
    pub unsafe fn discard<T>(&self, unused: T) -> Result<(), Error> {
        let free = || {
            drop(unused);
            Ok(())
        };
        // SAFETY: the caller answers for what is dropped.
        unsafe { self.prepare(free) }
    }

    fn capture(&self) -> Result<Option<(u64, CUgraph)>, Error> {
        // The default stream cannot be captured, and asking about it can be an error.
        if self.handle == 0 {
            return Ok(None);
        }
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        let (stream, mut id, mut graph) = (self.handle as CUstream, 0, ptr::null_mut());
        // SAFETY: the stream is live, and the pointers are to live variables or may be null.
        self.context.enter(|| unsafe {
            call!(cuStreamGetCaptureInfo_v2(
                stream,
                &mut status,
                &mut id,
                &mut graph,
                ptr::null_mut(),
                ptr::null_mut()
            ))
        })?;
        match status {
            CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE => Ok(None),
            CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE => Ok(Some((id, graph))),
            CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_INVALIDATED => {
                Err(Error::Failed("an earlier error has spoiled the stream's capture".into()))
            }
        }
    }
}

impl std::fmt::Debug for ExternalStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ExternalStream").field("handle", &self.handle()).finish_non_exhaustive()
    }
}
