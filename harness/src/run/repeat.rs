//! Rebuilds the suite of a stored run from its header, so that it can be timed again.

use std::path::{Path, PathBuf};

use crate::catalog::Catalog;
use anyhow::{Context, Result, ensure};

use topk_results::text::printable;
use topk_results::{Header, StoredRun};

use super::header::suite_of;
use super::store::Store;
use super::timing::finish;
use crate::suite::{Suite, name_of, read_traces};

/// Times the run that `header` describes again, and returns the new one with its folder.
pub(crate) fn repeat(
    header: &Header,
    inputs: &[PathBuf],
    out: Option<&Path>,
    catalog: &mut Catalog,
) -> Result<(StoredRun, PathBuf)> {
    let suite = suite(header, inputs, catalog)?;
    finish(Store::repeat(suite, header.shard, out, catalog)?, catalog)
}

/// The header's suite with its traces read. A header has only their names, so each is looked for
/// among `inputs`, and then in the working folder.
fn suite(header: &Header, inputs: &[PathBuf], catalog: &Catalog) -> Result<Suite> {
    let mut suite = suite_of(header, catalog)?;
    for given in inputs {
        let mut wanted = suite.grids.iter().flat_map(|grid| &grid.input);
        ensure!(
            wanted.any(|name| *name == Path::new(&name_of(given))),
            "it replayed no input with the name of {}",
            given.display()
        );
    }
    for input in suite.grids.iter_mut().flat_map(|grid| &mut grid.input) {
        let given = inputs.iter().find(|given| Path::new(&name_of(given)) == input);
        // The header may be a stranger's, so a path in it is never followed.
        let here = Some(&*input).filter(|name| *name == Path::new(&name_of(name)) && name.exists());
        *input = given.or(here).cloned().with_context(|| {
            format!("it replayed {}; give that with --input", printable(&input.to_string_lossy()))
        })?;
    }
    read_traces(&mut suite.grids, &header.inputs)?;
    for trace in suite.traces() {
        ensure!(
            header.inputs.contains(&trace.record),
            "the inputs differ: {} holds other values than it did then",
            printable(&trace.record.name)
        );
    }
    Ok(suite)
}
