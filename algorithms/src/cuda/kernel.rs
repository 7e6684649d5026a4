//! Loads kernels, and launches them. Every launch of the crate goes through here.

use std::collections::BTreeMap;
use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::PoisonError;

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::{CUfunction, CUfunction_attribute::*, CUmodule, CUstream};

use super::Properties;
use super::context::Context;
use super::cubins;
use super::driver::call;
use super::nvrtc::Nvrtc;
use super::source::Source;
use crate::Error;

const MAX_ARGUMENTS: usize = 30;
const MAX_GRID: (usize, usize) = (i32::MAX as usize, 65_535);

/// A kernel's argument: a number, a `Pointer`, or a `#[repr(C)]` struct that derives `Pod`.
pub(crate) trait Argument {
    fn bytes(&self) -> &[u8];
}

impl<T: Pod> Argument for T {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }
}

/// A number of blocks, or a pair `(x, y)` with y at most 65,535.
pub(crate) struct Grid(usize, usize);

impl From<usize> for Grid {
    fn from(blocks: usize) -> Self {
        Self(blocks, 1)
    }
}

impl From<(usize, usize)> for Grid {
    fn from((x, y): (usize, usize)) -> Self {
        Self(x, y)
    }
}

/// Mirrors `Signature` in prelude/kernel.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Signature {
    threads: u32,
    arguments: u32,
    sizes: [u32; MAX_ARGUMENTS],
}

/// A loaded kernel, with the threads and dynamic shared memory that its blocks get.
#[derive(Clone, Copy)]
pub(crate) struct Kernel {
    name: &'static str,
    function: usize,
    signature: Signature,
    threads: u32,
    shared_bytes: u32,
    max_shared_bytes: usize,
}

/// What one context has loaded. It stays loaded for as long as the context lives.
#[derive(Default)]
pub(super) struct Loaded {
    modules: BTreeMap<Source<'static>, usize>,
    kernels: BTreeMap<(usize, &'static str), Kernel>,
}

impl Context {
    /// The kernel of this name, compiled and loaded if this is its first use.
    pub(crate) fn kernel(
        &self,
        source: &Source<'static>,
        name: &'static str,
    ) -> Result<Kernel, Error> {
        // The emulator has one form of each kernel, and checks it against a cubin of that form.
        let variant =
            if self.properties.emulated { source.variant.unfixed() } else { source.variant };
        let source = &Source { variant, ..*source };
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let module = cached(&mut loaded.modules, *source, || {
            let (image, mut module) = (image(source, &self.properties)?.leak(), ptr::null_mut());
            // SAFETY: the image is a whole cubin. It is never freed, since a driver may load it lazily.
            self.enter(|| unsafe { call!(cuModuleLoadData(&mut module, image.as_ptr().cast())) })?;
            Ok(module as usize)
        })?;
        cached(&mut loaded.kernels, (module, name), || {
            // Mirrors `KERNEL_NAME` in prelude/kernel.cuh.
            let name = if variant.long_keys { format!("{name}_long").leak() } else { name };
            let shared_bytes = self.properties.shared_bytes;
            self.aside(|stream| Kernel::load(module as CUmodule, name, shared_bytes, stream))
        })
    }

    /// How many blocks of a kernel the whole device holds at once.
    pub(crate) fn resident_blocks(&self, kernel: &Kernel) -> Result<usize, Error> {
        let (function, threads) = (kernel.function as CUfunction, kernel.threads as i32);
        let (mut blocks, shared) = (0, kernel.shared_bytes as usize);
        // SAFETY: the function stays loaded, and the pointer is to a live integer.
        self.enter(|| unsafe {
            call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut blocks,
                function,
                threads,
                shared
            ))
        })?;
        Ok(blocks as usize * self.properties.multiprocessors)
    }
}

fn cached<K: Ord, V: Clone>(
    cache: &mut BTreeMap<K, V>,
    key: K,
    make: impl FnOnce() -> Result<V, Error>,
) -> Result<V, Error> {
    if let Some(value) = cache.get(&key) {
        return Ok(value.clone());
    }
    Ok(cache.entry(key).or_insert(make()?).clone())
}

/// The cubin for a device.
fn image(source: &Source<'static>, device: &Properties) -> Result<Vec<u8>, Error> {
    #[cfg(feature = "emulator")]
    if device.emulated {
        if super::edited::Edited::get()?.hash().is_some() {
            return Err(Error::Unavailable(
                "the emulator runs the kernels that it was built with; unset TOPK_KERNELS".into(),
            ));
        } else if device.nvrtc_version.is_none() {
            return Ok(topk_lab_emulator::NO_CUBIN.into());
        }
    }
    let architecture = 10 * device.compute_capability.0 + device.compute_capability.1;
    cubins::cubin(Nvrtc::find(device.driver_version.0)?, &source.unit()?, architecture)
}

impl Kernel {
    fn load(
        module: CUmodule,
        name: &'static str,
        block_shared_bytes: usize,
        stream: CUstream,
    ) -> Result<Self, Error> {
        let symbol = |suffix| CString::new(format!("{name}{suffix}")).expect("a name holds no NUL");
        let (mut function, mut signature) = (ptr::null_mut(), Signature::zeroed());
        let (mut address, mut size, mut static_bytes) = (0, 0, 0);
        // SAFETY: the module is loaded and the pointers are to live variables. The copy is no
        // longer than `signature`, and is waited for.
        let max_shared_bytes = unsafe {
            call!(cuModuleGetFunction(&mut function, module, symbol("").as_ptr()))?;
            call!(cuModuleGetGlobal_v2(
                &mut address,
                &mut size,
                module,
                symbol("_signature").as_ptr()
            ))?;
            let (to, size) = ((&raw mut signature).cast(), size.min(size_of::<Signature>()));
            call!(cuMemcpyDtoHAsync_v2(to, address, size, stream))?;
            call!(cuStreamSynchronize(stream))?;
            // Past 48 KiB a kernel has to opt in. Jobs share the function, so it asks for the most.
            call!(cuFuncGetAttribute(
                &mut static_bytes,
                CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                function
            ))?;
            let most = block_shared_bytes as i32 - static_bytes;
            call!(cuFuncSetAttribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                most
            ))?;
            most as usize
        };
        let (function, threads) = (function as usize, signature.threads);
        Ok(Self { name, function, signature, threads, shared_bytes: 0, max_shared_bytes })
    }

    /// Gives each block fewer threads than the kernel declares.
    pub(crate) fn with_threads(self, threads: usize) -> Result<Self, Error> {
        let Self { name, signature: Signature { threads: most, .. }, .. } = self;
        if !(1..=most as usize).contains(&threads) {
            return Err(Error::Failed(format!(
                "`{name}` takes 1 to {most} threads, not {threads}"
            )));
        }
        Ok(Self { threads: threads as u32, ..self })
    }

    /// Gives each block dynamic shared memory. More than this GPU has makes the problem unsupported.
    pub(crate) fn with_shared_bytes(self, bytes: usize) -> Result<Self, Error> {
        let Self { name, max_shared_bytes, .. } = self;
        if bytes > max_shared_bytes {
            return Err(Error::Unsupported(format!(
                "`{name}` needs {bytes} bytes of shared memory, and this GPU has {max_shared_bytes}"
            )));
        }
        Ok(Self { shared_bytes: bytes as u32, ..self })
    }

    /// Queues the kernel, whose context is current, once the arguments are known to have the number
    /// and sizes that it declares. An empty grid does nothing.
    pub(super) fn launch(
        &self,
        stream: CUstream,
        Grid(x, y): Grid,
        arguments: &[&dyn Argument],
    ) -> Result<(), Error> {
        let Self { name, signature, threads, shared_bytes, .. } = self;
        let declared = &signature.sizes[..signature.arguments as usize];
        let given = || arguments.iter().map(|&argument| argument.bytes().len() as u32);
        if !given().eq(declared.iter().copied()) {
            return Err(Error::Failed(format!(
                "`{name}` takes arguments of {declared:?} bytes, and was given {:?}",
                given().collect::<Vec<_>>()
            )));
        }
        if x > MAX_GRID.0 || y > MAX_GRID.1 {
            return Err(Error::Unsupported(format!(
                "`{name}` would need a grid of {x} by {y} blocks"
            )));
        }
        if x == 0 || y == 0 {
            return Ok(());
        }
        let mut pointers = [ptr::null_mut::<c_void>(); MAX_ARGUMENTS];
        for (pointer, &argument) in pointers.iter_mut().zip(arguments) {
            *pointer = argument.bytes().as_ptr().cast_mut().cast();
        }
        let (function, list) = (self.function as CUfunction, pointers.as_mut_ptr());
        let (x, y, none) = (x as u32, y as u32, ptr::null_mut());
        // SAFETY: the driver copies arguments of the sizes just checked. Each kernel keeps to the
        // memory that it is given, which the emulator tests.
        unsafe {
            call!(cuLaunchKernel(
                function,
                x,
                y,
                1,
                *threads,
                1,
                1,
                *shared_bytes,
                stream,
                list,
                none
            ))
        }
    }
}
