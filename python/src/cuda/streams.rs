//! The streams that torch has called on.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use topk_lab::Error;
use topk_lab::cuda::ExternalStream;

/// A device, and torch's current stream on it during a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub device: usize,
    pub stream: usize,
}

impl Place {
    /// Finding a device's context takes several calls to the driver, so it is done once a stream.
    pub(super) fn open(self) -> Result<ExternalStream, Error> {
        static OPEN: Mutex<BTreeMap<Place, ExternalStream>> = Mutex::new(BTreeMap::new());
        match OPEN.lock().unwrap_or_else(PoisonError::into_inner).entry(self) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(place) => {
                // SAFETY: torch's streams are in primary contexts. The handle is used only during a
                // call in which torch has given it as its current stream.
                let stream = unsafe { ExternalStream::new(self.device, self.handle()) }?;
                Ok(place.insert(stream).clone())
            }
        }
    }

    pub(super) fn handle(self) -> *mut c_void {
        self.stream as *mut c_void
    }
}
