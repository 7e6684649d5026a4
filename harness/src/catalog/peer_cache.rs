//! Writes a peer's sources into the user's cache, and builds them there once.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, bail};
use xxhash_rust::xxh3::xxh3_64;

use super::peer_list::{CUDA_REMEDY, Recipe};
use crate::{machine, terminal};

const SCRIPT: &str = include_str!("../../plugins/peers/build.sh");
const ABI: [(&str, &str); 2] = [
    ("topk_plugin.h", include_str!("../../plugins/topk_plugin.h")),
    ("topk_plugin.rs", include_str!("../../plugins/topk_plugin.rs")),
];

/// The Python file or the library of a recipe.
pub(super) fn plugin_file(recipe: Recipe) -> Result<PathBuf> {
    let Some(build) = recipe.build else {
        let (name, text) = recipe.files[0];
        return once("python", text, name, |folder| Ok(fs::write(folder.join("built"), text)?));
    };
    let tools = script("probe", build, Path::new("/"))?;
    let (files, machine) = ([recipe.files, &ABI].concat(), machine::describe());
    let key = format!("{:?}", (&files, SCRIPT, tools, machine.cpu, machine.simd));
    once(build, &key, "peer.so", |folder| {
        terminal::note(format_args!("Building the peers of `{build}` in {}", folder.display()));
        files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        script("make", build, folder).map(drop)
    })
}

/// Whether the tools and headers that build the CUDA peers are here, and if not, how to get them.
pub(crate) fn cuda_peers_finding() -> String {
    match script("probe", "flashinfer", Path::new("/")) {
        Ok(_) => "nvcc and the headers that build CUB's and FlashInfer's were found".to_owned(),
        Err(error) => {
            format!("CUB's and FlashInfer's cannot be built: {error:#}. To get them, {CUDA_REMEDY}")
        }
    }
}

/// The file `name` in the folder for `key`. If it is not there, `make` leaves it as `built`.
fn once(
    kind: &str,
    key: &str,
    name: &str,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = chosen.or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = cache
        .context("there is no home folder for a cache; set XDG_CACHE_HOME")?
        .join(format!("topk-lab/peers/{kind}-{:016x}", xxh3_64(key.as_bytes())));
    let file = folder.join(name);
    if !file.exists() {
        let _turn = lock(&folder)
            .with_context(|| format!("cannot write {}; set XDG_CACHE_HOME", folder.display()))?;
        if !file.exists() {
            make(&folder)?;
            fs::rename(folder.join("built"), &file)?;
        }
    }
    Ok(file)
}

/// Waits for any other process that is building in the folder.
fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    // Some network file systems have no locks.
    let _ = file.lock();
    Ok(file)
}

/// What `build.sh` prints. If it fails, the error is its most telling line.
fn script(verb: &str, build: &str, folder: &Path) -> Result<String> {
    let output = Command::new("/bin/sh")
        .args(["-c", SCRIPT, "build.sh", verb, build])
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .context("cannot run /bin/sh")?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        let first_error = log.lines().find(|line| line.contains("error"));
        bail!("{}", first_error.or(log.lines().last()).unwrap_or("its build failed"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
