//! Reads the traces that a suite's grids name.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use itertools::{Itertools, iproduct};
use topk_results::InputRecord;

use super::file_flags::FileFlags;
use super::grid::Grid;
use super::trace::{STANDARD_INPUT, Trace};
use crate::buffers::element;

/// Reads the inputs of every grid, each once for each type. Where a grid names no type, integers are
/// widened if a run has `recorded` them so.
pub(crate) fn read_traces(grids: &mut [Grid], recorded: &[InputRecord]) -> Result<()> {
    let mut read: Vec<((PathBuf, _), Arc<Trace>)> = Vec::new();
    if grids.iter().all(|grid| grid.input.is_empty())
        && let Some((key, _)) = grids.iter().flat_map(|grid| grid.text.given()).next()
    {
        bail!("--{} says how to read a file; give the file with --input", key.replace('_', "-"));
    }
    for grid in grids {
        ensure!(
            !grid.input.is_empty() || grid.tensor.is_empty() && grid.column.is_empty(),
            "a tensor or a column is part of a file; give the file with --input"
        );
        let dtypes: Vec<_> =
            grid.values("dtype").iter().map(|name| element::named(name)).try_collect()?;
        let parts = iproduct!(or_none(&grid.tensor), or_none(&grid.column), or_none(&dtypes));
        grid.traces.clear();
        for (path, (tensor, column, dtype)) in iproduct!(&grid.input, parts) {
            let (tensor, column, text) = (tensor.cloned(), column.cloned(), grid.text.clone());
            let options = FileFlags { tensor, column, ragged: grid.ragged, text };
            let key = (path.clone(), (options.clone(), dtype.copied()));
            if let Some((_, trace)) = read.iter().find(|(known, _)| *known == key) {
                grid.traces.push(Arc::clone(trace));
                continue;
            }
            ensure!(
                path != STANDARD_INPUT || read.iter().all(|(known, _)| known.0 != *path),
                "standard input can be read only once, so as one tensor in one type; save it to a file"
            );
            let mut trace = Arc::new(Trace::read(path, &options, dtype.copied())?);
            if dtype.is_none()
                && let Some(then) = other_type(&trace.record, recorded)
            {
                trace = Arc::new(Trace::read(path, &options, Some(element::named(then)?))?);
            }
            let InputRecord { name, dtype, .. } = &trace.record;
            let namesake =
                |other: &Trace| (&other.record.name, &other.record.dtype) == (name, dtype);
            if read.iter().any(|(_, other)| namesake(other) && *other != trace) {
                bail!(
                    "two different inputs are named {name}, and results hold only names; rename one"
                );
            }
            grid.traces.push(Arc::clone(&trace));
            read.push((key, trace));
        }
    }
    Ok(())
}

/// Release 0.1 read narrow integers as 32-bit ones.
fn other_type(now: &InputRecord, recorded: &[InputRecord]) -> Option<&'static str> {
    let namesakes = recorded.iter().filter(|then| then.name == now.name);
    let types = namesakes.map(|then| then.dtype.as_str()).collect_vec();
    let widened = match now.dtype.as_str() {
        "i8" | "i16" => "i32",
        "u8" | "u16" => "u32",
        _ => return None,
    };
    (!types.contains(&now.dtype.as_str()) && types.contains(&widened)).then_some(widened)
}

fn or_none<V>(values: &[V]) -> Vec<Option<&V>> {
    if values.is_empty() { vec![None] } else { values.iter().map(Some).collect() }
}
