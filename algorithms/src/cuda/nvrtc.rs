//! Finds NVRTC, and compiles kernels with it.
//!
//! cudarc's own loader is of no use here: a build for CUDA 12 never looks for NVRTC 13, and takes
//! no path.

use std::env;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use super::source::Unit;
use crate::Error;

const OLDEST_MAJOR: u32 = 12;
/// The newest version that the kernels are tested with.
const TESTED_MAJOR: u32 = 13;

/// The version of the NVRTC that this process would use. It needs no GPU.
pub fn nvrtc_version() -> Result<(u32, u32), Error> {
    let driver_major = super::driver::start().map_or(TESTED_MAJOR, |(major, _)| major);
    Ok(Nvrtc::find(driver_major)?.version)
}

type Program = *mut c_void;
type Text = *const c_char;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;

pub(super) struct Nvrtc {
    pub version: (u32, u32),
    architectures: Vec<c_int>,
    create:
        unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, *const Text) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
    _libraries: (Library, Option<Library>),
}

pub(super) struct Compiled {
    pub cubin: Vec<u8>,
    /// Warnings, and ptxas's report of each kernel's registers and spills.
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests read it"))]
    pub log: String,
}

impl Nvrtc {
    /// The NVRTC of this process. A driver cannot load the code of a newer major version than its
    /// own, so that one is tried first, and then older ones.
    pub(super) fn find(driver_major: u32) -> Result<&'static Self, Error> {
        static FOUND: OnceLock<Option<Nvrtc>> = OnceLock::new();
        let search = || {
            let mut majors = (OLDEST_MAJOR..=driver_major).rev();
            majors.find_map(|major| folders(major).find_map(|folder| Self::open(&folder, major)))
        };
        FOUND.get_or_init(search).as_ref().ok_or_else(|| {
            let package =
                if driver_major == 12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
            Error::Unavailable(format!(
                "no NVRTC for a CUDA {driver_major} driver was found; run `python3 -m pip install \
                 '{package}=={driver_major}.*'`, or set CUDA_HOME to a CUDA {driver_major} toolkit"
            ))
        })
    }

    fn open(folder: &Path, major: u32) -> Option<Self> {
        type TwoIntegers = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        type Integers = unsafe extern "C" fn(*mut c_int) -> c_int;
        // SAFETY: loading NVRTC runs only its own initialisers. The types are those of nvrtc.h,
        // the list of architectures has the length that NVRTC gave, and `Self` keeps the library.
        unsafe {
            let library = Library::new(folder.join(library_name("", major, None))).ok()?;
            let (mut found_major, mut minor, mut count) = (0, 0, 0);
            library.get::<TwoIntegers>("nvrtcVersion").ok()?(&mut found_major, &mut minor);
            library.get::<Integers>("nvrtcGetNumSupportedArchs").ok()?(&mut count);
            let mut architectures = vec![0; count as usize];
            library.get::<Integers>("nvrtcGetSupportedArchs").ok()?(architectures.as_mut_ptr());
            // NVRTC asks the loader for this by name, and pip's 13.0 gives it no folder to look in.
            let builtins = folder.join(library_name("-builtins", major, Some(minor)));
            Some(Self {
                version: (found_major as u32, minor as u32),
                architectures,
                create: *library.get("nvrtcCreateProgram").ok()?,
                compile: *library.get("nvrtcCompileProgram").ok()?,
                destroy: *library.get("nvrtcDestroyProgram").ok()?,
                log: (
                    *library.get("nvrtcGetProgramLogSize").ok()?,
                    *library.get("nvrtcGetProgramLog").ok()?,
                ),
                cubin: (
                    *library.get("nvrtcGetCUBINSize").ok()?,
                    *library.get("nvrtcGetCUBIN").ok()?,
                ),
                _libraries: (library, Library::new(builtins).ok()),
            })
        }
    }

    pub(super) fn expect_architecture(&self, architecture: u32) -> Result<(), Error> {
        if self.architectures.contains(&(architecture as c_int)) {
            return Ok(());
        }
        let (major, minor) = self.version;
        Err(Error::Unavailable(format!(
            "NVRTC {major}.{minor} cannot compile for this GPU (sm_{architecture}); install a newer \
             one, and set CUDA_HOME to it"
        )))
    }

    /// Compiles to machine code, since an older driver would refuse a newer NVRTC's PTX.
    pub(super) fn compile(&self, source: &Unit<'_>, architecture: u32) -> Result<Compiled, Error> {
        let Unit { name, text, .. } = source;
        let target = format!("--gpu-architecture=sm_{architecture}");
        let options = [
            &target,
            "--std=c++17",
            "--device-int128",
            "--device-as-default-execution-space",
            "--ptxas-options=-v",
        ];

        let unit = Texts::new([text.as_str(), name]);
        let headers = Texts::new(source.headers.iter().map(|header| header.1));
        let names = Texts::new(source.headers.iter().map(|header| header.0));
        let options = Texts::new(options);
        let mut program = ptr::null_mut();
        // SAFETY: each list has the length given and outlives the program, which is destroyed once.
        let (status, log, cubin) = unsafe {
            let (text, name) = (unit.pointers[0], unit.pointers[1]);
            match (self.create)(
                &mut program,
                text,
                name,
                headers.len(),
                headers.list(),
                names.list(),
            ) {
                0 => {
                    let status = (self.compile)(program, options.len(), options.list());
                    let (log, cubin) = (fetch(program, self.log), fetch(program, self.cubin));
                    (self.destroy)(&mut program);
                    (status, log, cubin)
                }
                status => (status, Vec::new(), Vec::new()),
            }
        };
        let log =
            CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned();
        match status {
            0 => Ok(Compiled { cubin, log }),
            // NVRTC_ERROR_BUILTIN_OPERATION_FAILURE
            7 => Err(Error::Unavailable(format!("NVRTC is incomplete; install it again: {log}"))),
            _ => Err(Error::Failed(format!(
                "NVRTC could not compile {name} for sm_{architecture} (error {status}):\n{log}"
            ))),
        }
    }
}

/// # Safety
/// The program is live, and the two functions are a pair.
unsafe fn fetch(program: Program, (get_size, get_bytes): (GetSize, GetBytes)) -> Vec<u8> {
    let mut size = 0;
    // SAFETY: NVRTC writes as many bytes as it said.
    unsafe {
        get_size(program, &mut size);
        let mut bytes = vec![0; size];
        if size > 0 {
            get_bytes(program, bytes.as_mut_ptr());
        }
        bytes
    }
}

/// A C array of C strings.
struct Texts {
    pointers: Vec<Text>,
    _owned: Vec<CString>,
}

impl Texts {
    fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let to_c = |text| CString::new(text).expect("no source holds a NUL");
        let owned: Vec<_> = texts.into_iter().map(to_c).collect();
        Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned }
    }

    fn len(&self) -> c_int {
        self.pointers.len() as c_int
    }

    fn list(&self) -> *const Text {
        if self.pointers.is_empty() { ptr::null() } else { self.pointers.as_ptr() }
    }
}

fn library_name(part: &str, major: u32, minor: Option<c_int>) -> String {
    match (cfg!(windows), minor) {
        (false, None) => format!("libnvrtc{part}.so.{major}"),
        (false, Some(minor)) => format!("libnvrtc{part}.so.{major}.{minor}"),
        (true, None) => format!("nvrtc{part}64_{major}0_0.dll"),
        (true, Some(minor)) => format!("nvrtc{part}64_{major}{minor}.dll"),
    }
}

/// Where to look: CUDA_HOME, the loader's path (the empty folder), the usual toolkit, and pip's
/// packages. Python starts only if the others fail.
fn folders(major: u32) -> impl Iterator<Item = PathBuf> {
    let toolkit = |root: PathBuf| ["lib64", "lib", "bin"].map(|folder| root.join(folder));
    let packages = std::iter::once_with(python_path).flatten().flat_map(move |site| {
        [format!("nvidia/cu{major}"), "nvidia/cuda_nvrtc".to_owned()].map(|root| site.join(root))
    });
    let home = env::var_os("CUDA_HOME").and_then(|home| std::path::absolute(home).ok());
    let others = [PathBuf::from("/usr/local/cuda")].into_iter().chain(packages);
    home.into_iter().flat_map(toolkit).chain([PathBuf::new()]).chain(others.flat_map(toolkit))
}

fn python_path() -> Vec<PathBuf> {
    let output =
        Command::new("python3").args(["-c", "import sys; print(*sys.path, sep='\\n')"]).output();
    let lines = output.map(|output| output.stdout).unwrap_or_default();
    // The relative entry is the working folder, which is no place to load code from.
    String::from_utf8_lossy(&lines)
        .lines()
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .collect()
}
