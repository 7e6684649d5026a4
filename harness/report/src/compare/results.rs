//! Reads the results that one side of a comparison names: a run, or the shards of one.

use std::path::Path;

use anyhow::{Result, ensure};
use topk_results::text::shown;
use topk_results::{FILE_NAME, Shard, StoredRun};

use crate::stats::{Study, missing};

pub struct Results {
    pub(super) run: StoredRun,
    /// What is missing, if it is incomplete.
    pub(super) missing: Option<String>,
    /// Which shard it is, if it is only one.
    pub(super) shard: Option<Shard>,
}

impl Results {
    pub fn read(source: &Path) -> Result<Self> {
        let shards = match source.is_dir() && !source.join(FILE_NAME).exists() {
            true => StoredRun::read_shards(source)?,
            false => Vec::new(),
        };
        let studies = Study::all(&shards);
        ensure!(
            studies.len() < 2,
            "the shards in {} differ in machine, build, tuning, seed, inputs or a plugin's version; \
             compare them one at a time",
            shown(source)
        );
        match studies.first() {
            Some(study) => Ok(Self::merged(study)),
            None => StoredRun::read(source).map(Self::from),
        }
    }

    pub(super) fn merged(Study { runs, kept, .. }: &Study) -> Self {
        let cells = kept.iter().copied().cloned().collect();
        let run = StoredRun { header: runs[0].header.clone(), cells };
        Self { run, missing: missing(runs), shard: None }
    }
}

impl From<StoredRun> for Results {
    /// One who names a single shard does not miss the others.
    fn from(mut run: StoredRun) -> Self {
        let shard = run.header.shard.take().filter(|shard| shard.count > 1);
        Self { missing: missing(&[&run]), run, shard }
    }
}
