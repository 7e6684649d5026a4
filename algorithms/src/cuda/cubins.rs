//! Keeps compiled kernels on disk, so that a process seldom waits for NVRTC.
//!
//! A file is named for all that its cubin depends on, and ends with a hash of the cubin. One that is
//! damaged is compiled again, and a cache that cannot be written only costs time.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::nvrtc::Nvrtc;
use super::source::Unit;
use crate::Error;

/// The machine code of a unit for one architecture.
pub(super) fn cubin(nvrtc: &Nvrtc, unit: &Unit<'_>, architecture: u32) -> Result<Vec<u8>, Error> {
    let compile = || Ok(nvrtc.compile(unit, architecture)?.cubin);
    let Some(folder) = folder() else { return compile() };
    let key = format!("{:?}", (env!("CARGO_PKG_VERSION"), nvrtc.version, architecture, unit));
    kept(&folder, &format!("{:032x}.cubin", xxh3_128(key.as_bytes())), compile)
}

fn folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("topk-lab/kernels"))
}

fn kept(
    folder: &Path,
    name: &str,
    compile: impl FnOnce() -> Result<Vec<u8>, Error>,
) -> Result<Vec<u8>, Error> {
    if let Ok(stored) = fs::read(folder.join(name))
        && let Some((cubin, hash)) = stored.split_last_chunk()
        && *hash == xxh3_64(cubin).to_le_bytes()
    {
        return Ok(cubin.to_vec());
    }
    let cubin = compile()?;
    let _ = store(folder, name, &cubin);
    Ok(cubin)
}

/// Another process sees the whole file or none of it.
fn store(folder: &Path, name: &str, cubin: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&[cubin, &xxh3_64(cubin).to_le_bytes()].concat())?;
    file.persist(folder.join(name))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cubin_is_compiled_once_unless_its_file_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let get = |compiled: &[u8]| kept(folder.path(), "a", || Ok(compiled.to_vec())).unwrap();
        assert_eq!([get(b"first"), get(b"other")], [b"first"; 2]);
        let stored = fs::read(folder.path().join("a")).unwrap();
        for (damaged, compiled) in [(&stored[1..], b"again"), (&[][..], b"later")] {
            fs::write(folder.path().join("a"), damaged).unwrap();
            assert_eq!([get(compiled), get(b"other")], [compiled; 2]);
        }
        let unwritable = folder.path().join("a/b");
        assert_eq!(kept(&unwritable, "a", || Ok(vec![1])), Ok(vec![1]));
    }
}
