//! Writes choices into the user's tuning file, and keeps those of other devices and classes.

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use topk_lab::tuning::{self, Choices, Location, Target, Tuning, VARIABLE};

use crate::terminal;

pub(crate) struct TuningFile {
    pub path: PathBuf,
    /// Whether the user named it. It may then be some other file of theirs.
    pub is_named: bool,
}

impl TuningFile {
    /// The file that this process reads its choices from.
    pub(crate) fn locate() -> Result<Self> {
        let (path, is_named) = match tuning::location() {
            Location::Named(path) => (path, true),
            Location::Usual(Some(path)) => (path, false),
            Location::Usual(None) => bail!("there is no home folder; name a file in {VARIABLE}"),
            Location::Off => bail!("{VARIABLE} is off; unset it, or have it name a file"),
        };
        Ok(Self { path, is_named })
    }

    /// Changes the choices for `target`, and returns them. The file is read anew, so that another
    /// device can be tuned meanwhile, and is replaced in one step, so that no reader sees a part.
    pub(super) fn update(
        &self,
        target: &Target,
        change: impl FnOnce(&mut Choices),
    ) -> Result<Choices> {
        let updated = || {
            let mut tuning = self.read()?;
            change(tuning.choices_mut(target));
            self.write(&tuning)?;
            anyhow::Ok(tuning.choices_mut(target).clone())
        };
        updated().with_context(|| format!("cannot store choices in {}", self.path.display()))
    }

    fn read(&self) -> Result<Tuning> {
        match fs::metadata(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Tuning::default()),
            Ok(found) if found.is_file() && found.len() == 0 => return Ok(Tuning::default()),
            found => ensure!(found?.is_file(), "it is not a file"),
        }
        match Tuning::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                ensure!(!self.is_named, "{error}; remove it, or name another file in {VARIABLE}");
                // It may hold other devices' choices beside one bad line.
                let (folder, prefix) =
                    (self.path.parent().unwrap_or(Path::new(".")), "tuning-damaged-");
                let (_, kept) = tempfile::Builder::new()
                    .prefix(prefix)
                    .suffix(".txt")
                    .tempfile_in(folder)?
                    .keep()?;
                fs::copy(&self.path, &kept)?;
                let (path, kept) = (self.path.display(), kept.display());
                terminal::note(format_args!("Replacing {path}, which is kept as {kept}: {error}"));
                Ok(Tuning::default())
            }
            outcome => Ok(outcome?),
        }
    }

    fn write(&self, tuning: &Tuning) -> Result<()> {
        // A link to a shared file stays a link.
        let path = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path))?;
        let folder = path.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(folder)?;
        // The umask narrows these, as it does for any new file.
        let permissions = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        file.write_all(tuning.to_string().as_bytes())?;
        file.persist(&path)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_file_is_kept_beside_the_one_that_replaces_it() {
        let folder = tempfile::tempdir().unwrap();
        let file = TuningFile { path: folder.path().join("tuning.txt"), is_named: false };
        fs::write(&file.path, "format 1\nnonsense").unwrap();
        file.update(&Target { device: "a".into(), kernels: 1 }, |_| {}).unwrap();
        assert!(Tuning::read(&file.path).is_ok());
        let mut all = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        assert!(all.any(|path| fs::read(path).unwrap() == b"format 1\nnonsense"));
    }
}
