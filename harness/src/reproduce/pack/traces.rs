//! Finds the traces that a run replayed, and makes sure that they hold the same values.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::{Value, json};
use topk_results::Header;
use topk_results::pack::Manifest;
use topk_results::text::{printable, shown};

use super::contents::Contents;
use crate::catalog::Catalog;
use crate::suite::{name_of, parse, read_traces};

pub(super) const INPUTS: &str = "inputs";

/// Adds the traces to `contents` and `manifest`, and lists there those that are missing. Only what
/// the user named is taken, since a trace may be private.
pub(super) fn add(
    header: &Header,
    given: &[PathBuf],
    catalog: &Catalog,
    (contents, manifest): (&mut Contents, &mut Manifest),
) -> Result<()> {
    let grids = || header.suite["grid"].as_array().into_iter().flatten();
    let replayed = grids().flat_map(names_in).unique().collect_vec();
    for trace in given {
        let name = name_of(trace);
        ensure!(
            replayed.contains(&&*name),
            "it replayed no input with the name of {}",
            shown(trace)
        );
        for grid in grids().filter(|grid| names_in(grid).contains(&&*name)) {
            check(header, grid, trace, catalog)?;
        }
        let path = format!("{INPUTS}/{name}");
        contents.add_trace(trace, &path)?;
        if !manifest.inputs.contains(&path) {
            manifest.inputs.push(path);
        }
    }
    let absent = replayed.iter().filter(|&&name| given.iter().all(|trace| name_of(trace) != name));
    manifest.missing.extend(absent.map(|name| format!("the trace {} (--input)", printable(name))));
    Ok(())
}

fn names_in(grid: &Value) -> impl Iterator<Item = &str> {
    grid["input"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Reads `trace` as the grid did. The grid's plugins are taken out of it, so that none is loaded.
fn check(header: &Header, grid: &Value, trace: &Path, catalog: &Catalog) -> Result<()> {
    let mut grid = grid.as_object().cloned().unwrap_or_default();
    grid.retain(|key, _| key != "algo" && key != "params");
    let text = toml::to_string(&json!({ "grid": [grid] }))?;
    let mut grids = parse(&text, "", catalog).context("its header's suite")?.grids;
    grids[0].input = vec![trace.to_owned()];
    read_traces(&mut grids, &header.inputs)?;
    ensure!(
        grids[0].traces.iter().all(|read| header.inputs.contains(&read.record)),
        "{} holds other values than it did in the run",
        shown(trace)
    );
    Ok(())
}
