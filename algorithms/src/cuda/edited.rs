//! Kernels from the folder that `TOPK_KERNELS` names, so that trying an edit needs no Rust build.
//!
//! The folder is laid out as this one is. A file that it lacks is the embedded one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs, io};

use xxhash_rust::xxh3::xxh3_64;

use super::source::MIRRORED;
use crate::Error;

const VARIABLE: &str = "TOPK_KERNELS";
const FOLDERS: [&str; 5] = ["", "prelude/", "auto/", "decoding/", "lab/"];

/// A hash of the files in the folder that `TOPK_KERNELS` names, if it names one that can be read.
pub fn edited_kernels_hash() -> Option<u64> {
    Edited::get().ok()?.hash()
}

/// The texts of the folder's kernels, by their paths in it.
#[derive(Debug, Default)]
pub(super) struct Edited(BTreeMap<String, String>);

impl Edited {
    /// The folder as it was when this process first asked. It is empty if the variable is not set.
    pub(super) fn get() -> Result<&'static Self, Error> {
        static READ: OnceLock<Result<Edited, Error>> = OnceLock::new();
        let read = || match env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
            Some(folder) => Self::read(Path::new(&folder)),
            None => Ok(Self::default()),
        };
        READ.get_or_init(read).as_ref().map_err(Error::clone)
    }

    fn read(root: &Path) -> Result<Self, Error> {
        let refuse = |path: &Path, cause: &dyn std::fmt::Display| {
            Error::Unavailable(format!("{VARIABLE}: {}: {cause}", path.display()))
        };
        let mut files = BTreeMap::new();
        for folder in FOLDERS {
            let listed = fs::read_dir(root.join(folder)).and_then(Iterator::collect);
            let entries: Vec<fs::DirEntry> = match listed {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !folder.is_empty() => {
                    continue;
                }
                listed => listed.map_err(|error| refuse(&root.join(folder), &error))?,
            };
            for entry in entries {
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                if (name.ends_with(".cu") || name.ends_with(".cuh")) && !name.starts_with('.') {
                    let text = fs::read_to_string(&path).map_err(|error| refuse(&path, &error))?;
                    if text.contains('\0') {
                        return Err(refuse(&path, &"it holds a NUL, so it is not UTF-8 source"));
                    }
                    if folder.is_empty() && !ROOT_FILES.contains(&name.as_str()) {
                        let cause =
                            "it would not be used; keep it in its own folder, such as auto/";
                        return Err(refuse(&path, &cause));
                    }
                    files.insert(
                        format!("{folder}{name}"),
                        text.trim_start_matches('\u{feff}').into(),
                    );
                }
            }
        }
        if files.is_empty() {
            return Err(refuse(root, &"it has no kernels; name a copy of algorithms/src/cuda"));
        }
        Ok(Self(files))
    }

    /// What identifies the folder's files, if there are any.
    pub(super) fn hash(&self) -> Option<u64> {
        (!self.0.is_empty()).then(|| xxh3_64(format!("{:?}", self.0).as_bytes()))
    }

    /// The text to compile for the file at `path`.
    pub(super) fn text<'a>(&'a self, path: &str, embedded: &'a str) -> Result<&'a str, Error> {
        let Some(text) = self.0.get(path) else { return Ok(embedded) };
        let kept = |declaration: &&str| mirrored(text).any(|own| own == *declaration);
        match mirrored(embedded).find(|declaration| !kept(declaration)) {
            None => Ok(text),
            Some(declaration) => Err(Error::Unavailable(format!(
                "{VARIABLE}: {path} must keep `{declaration}`, since the Rust code was compiled with it"
            ))),
        }
    }
}

/// The kernels that lie in no folder.
const ROOT_FILES: [&str; 2] = ["finish.cu", "reader.cu"];

fn mirrored(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| line.starts_with(MIRRORED)).filter_map(|line| line.split(';').next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_replaces_its_file_and_cannot_change_what_the_host_mirrors() {
        let root = tempfile::tempdir().unwrap();
        let refusal = || Edited::read(root.path()).unwrap_err().to_string();
        assert!(refusal().contains("has no kernels"));
        fs::create_dir(root.path().join("auto")).unwrap();
        let text = "constexpr Mirrored A = 1; // edited\r\nconstexpr u32 B = 3;";
        fs::write(root.path().join("auto/a.cu"), text).unwrap();
        let edited = Edited::read(root.path()).unwrap();
        let embedded = "constexpr Mirrored A = 1;\nconstexpr u32 B = 2;";
        assert_eq!(edited.text("auto/a.cu", embedded), Ok(text));
        assert_eq!(edited.text("lab/a.cu", embedded), Ok(embedded));
        let stale = edited.text("auto/a.cu", "constexpr Mirrored A = 12;").unwrap_err();
        assert!(stale.to_string().contains("must keep `constexpr Mirrored A = 12`"));
        fs::write(root.path().join("a.cu"), text).unwrap();
        assert!(refusal().contains("would not be used"));
    }
}
