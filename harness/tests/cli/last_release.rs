//! What users wrote and stored with release 0.1 still works. The files in `tests/release-0.1/` came
//! from that release: its header and starters, a suite, and the second shard of a run of them.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::Folder;

const PLUGINS: &str = "--plugin old_c.so --plugin old_py.py --python venv/bin/python";

fn folder() -> Folder {
    let folder = Folder::with_script("");
    let files = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/release-0.1/.");
    for command in [
        &["cp", "-R", files, "."][..],
        &["cc", "-O2", "-shared", "-fPIC", "old_c.c", "-o", "old_c.so"],
    ] {
        assert!(
            Command::new(command[0])
                .args(&command[1..])
                .current_dir(&folder.0)
                .status()
                .unwrap()
                .success()
        );
    }
    folder
}

/// Each cell, but for what was measured.
fn cells(folder: &Folder, run: &str) -> Vec<Value> {
    let text = fs::read_to_string(folder.path(run).join("results.jsonl")).unwrap();
    let measured = [
        "samples_ns",
        "rounds",
        "passes",
        "calls_per_sample",
        "yardstick",
        "caveat",
        "scratch_bytes",
    ];
    let cell = |line| {
        let mut cell: Value = serde_json::from_str(line).unwrap();
        cell.as_object_mut().unwrap().retain(|key, _| !measured.contains(&key.as_str()));
        cell.as_object_mut().unwrap().entry("simd").or_insert("best".into());
        cell.as_object_mut().unwrap().entry("graph").or_insert(false.into());
        cell
    };
    text.lines().skip(1).map(cell).collect()
}

#[test]
fn its_plugins_pass_and_its_suite_gives_the_same_cells_on_the_same_inputs() {
    let folder = folder();
    folder.ok(&format!("verify {PLUGINS}"));
    folder.ok(&format!("run suite.toml {PLUGINS} --shard 2/3 --out again"));
    assert_eq!(cells(&folder, "again"), cells(&folder, "run"));
}

#[test]
fn a_plugin_gets_a_narrow_type_only_by_naming_it_under_todays_header() {
    let today = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/plugins");
    let (folder, source) = (folder(), include_str!("../release-0.1/old_c.c"));
    fs::create_dir(folder.path("source")).unwrap();
    fs::write(folder.path("x.csv"), "7\n").unwrap();
    for (header, mask, is_given) in [
        ("-I.", "0xffffffff", false),
        ("-I.", "0x1ff", false),
        (today, "0xffffffff", false),
        (today, "TOPK_F32 | TOPK_I8", true),
    ] {
        // The one value of a row is its answer, whatever the type.
        let one_byte = "call->indices[0] = 0, *(char *)call->values = *(const char *)call->input;";
        let source = source.replace("= TOPK_F32", &format!("= {mask}"));
        let source = source.replace("(void)job, (void)error;", &format!("{one_byte} return 0;"));
        fs::write(folder.path("source/any.c"), source).unwrap();
        let mut cc = Command::new("cc");
        cc.args([header, "-shared", "-fPIC", "source/any.c", "-o", "any.so"]);
        assert!(cc.current_dir(&folder.0).status().unwrap().success());
        let args = "select x.csv -k 1 --dtype i8 --plugin any.so --algo old_c";
        match is_given {
            true => assert!(folder.ok(args).ends_with("0\t0\t7\n")),
            false => folder.refused(args, "i8"),
        }
    }
}

#[test]
fn its_run_opens_whole_and_can_be_repeated() {
    let folder = folder();
    let stored = fs::read(folder.path("run/results.jsonl")).unwrap();
    folder.ok("report run");
    assert!(folder.path("run/plots/by-k.pdf").exists());
    assert_eq!(folder.ok("export run --cells").lines().count(), 1 + cells(&folder, "run").len());
    folder.ok("compare run run");
    // Whether the times agree is no matter here.
    let status = folder.command(&format!("reproduce run {PLUGINS} --out again")).output().unwrap();
    assert_ne!(status.status.code(), Some(2), "{status:?}");
    assert_eq!(cells(&folder, "again"), cells(&folder, "run"));
    let again = fs::read_to_string(folder.path("again/results.jsonl")).unwrap();
    assert!(!again.contains("passes"), "it must be repeated on its own inputs alone");
    assert_eq!(fs::read(folder.path("run/results.jsonl")).unwrap(), stored);
}
