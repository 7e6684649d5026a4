//! Finds the user's tuning file, and says which choices hold in this process.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, fmt};

use super::{Choices, Target, Tuning};

/// The environment variable that names the tuning file, or is `off`.
pub const VARIABLE: &str = "TOPK_TUNING";

/// Where the user's choices are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// Every plugin follows its built-in rule, whatever is stored or committed.
    Off,
    /// The file that [`VARIABLE`] names.
    Named(PathBuf),
    /// The file in the user's cache, if there is a home folder.
    Usual(Option<PathBuf>),
}

/// Where this process looks.
pub fn location() -> Location {
    match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) if value == "off" => Location::Off,
        Some(path) => Location::Named(path.into()),
        None => {
            let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
            let cache = chosen.filter(|path| path.is_absolute());
            let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
            Location::Usual(cache.map(|cache| cache.join("topk-lab").join("tuning.txt")))
        }
    }
}

/// It is read once, so a process never changes its choices.
static SOURCE: OnceLock<Source> = OnceLock::new();

#[derive(Default)]
struct Source {
    built_in: Tuning,
    /// `None` if tuning is off.
    stored: Option<Tuning>,
    /// The file that `stored` came from.
    path: Option<PathBuf>,
    adopted_cpu: Option<Target>,
}

fn source() -> &'static Source {
    SOURCE.get_or_init(|| {
        // The crate's own tests do not depend on the developer's file.
        let (path, is_named) = match if cfg!(test) { Location::Off } else { location() } {
            Location::Off => return Source::default(),
            Location::Named(path) => (Some(path), true),
            Location::Usual(path) => (path, false),
        };
        let stored = path.as_ref().and_then(|path| {
            let error = match Tuning::read(path) {
                Ok(stored) => return Some(stored),
                Err(error) => error,
            };
            if is_named || !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                warn(format_args!("the tuning file {} is ignored: {error}", path.display()));
            }
            None
        });
        let (built_in, stored) = (Tuning::built_in(), Some(stored.unwrap_or_default()));
        Source { built_in, stored, path, adopted_cpu: None }
    })
}

/// The choices for a target: the built-in ones, and over them the user's.
pub fn in_force(Target { device, kernels }: &Target) -> Choices {
    let Source { built_in, stored, path, .. } = source();
    let mut choices = built_in.section(device).map(|(_, own)| own.clone()).unwrap_or_default();
    match (stored.as_ref().and_then(|stored| stored.section(device)), path) {
        (Some((measured, own)), _) if measured == *kernels => choices.extend(own.clone()),
        (Some(_), Some(path)) => warn(format_args!(
            "the choices for the {device} in {} are ignored, since they were measured with other \
             kernels; run `topk tune` again",
            path.display()
        )),
        _ => {}
    }
    choices
}

/// The user's file as this process read it, or `None` if tuning is off.
pub fn stored() -> Option<&'static Tuning> {
    source().stored.as_ref()
}

/// Takes another process's [`stored`] choices and its processor for this one's, unless this one has
/// already looked for its own. That is how a harness's workers follow exactly what its results
/// record, even under Valgrind, which changes the processor's name.
pub fn adopt(stored: Option<Tuning>, cpu: Target) {
    let built_in = stored.as_ref().map(|_| Tuning::built_in()).unwrap_or_default();
    SOURCE.get_or_init(|| Source { built_in, stored, path: None, adopted_cpu: Some(cpu) });
}

/// The processor that [`adopt`] was given.
pub(crate) fn adopted_cpu() -> Option<&'static Target> {
    source().adopted_cpu.as_ref()
}

/// Prints each message once. A selection that can go on has no error to carry it.
pub(crate) fn warn(message: fmt::Arguments<'_>) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(message.to_string()) {
        // With no stderr there is nowhere left to say it.
        let _ = writeln!(io::stderr(), "topk-lab: {message}");
    }
}
