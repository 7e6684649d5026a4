//! `topk tune` on the CPU, and what the other verbs make of its file.

use std::fs;

use serde_json::{Value, json};

use super::Folder;

const SHAPE: &str = "--n 60000 --k 5";
const CLASS: &str = "bits=32 sorted rows=1 n=65536 k=8";

/// Runs a command with `tuning.txt` as its tuning file, and returns its status and all that it printed.
fn tuned(folder: &Folder, args: &str) -> (i32, String) {
    let output = folder.command(args).env("TOPK_TUNING", "tuning.txt").output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

/// What a run printed, the choices that it recorded, and whether `auto` took the whole row.
fn run(folder: &Folder, args: &str, out: &str) -> (String, Value, bool) {
    let args = format!("run --algo auto {SHAPE} --passes 1 --out {out}{args}");
    let (status, text) = tuned(folder, &args);
    assert_eq!(status, 0, "{text}");
    let results = fs::read_to_string(folder.path(out).join("results.jsonl")).unwrap();
    let lines: Vec<Value> = results.lines().map(|line| line.parse().unwrap()).collect();
    let cell = lines.iter().find(|line| line["algo"] == "auto").unwrap();
    (text, lines[0]["tuning"].clone(), cell["scratch_bytes"].as_f64().unwrap() > 8.0 * 60_000.0)
}

#[test]
fn a_stored_choice_is_followed_and_recorded_unless_it_is_stale_or_damaged() {
    let folder = Folder::new();
    let (status, text) = tuned(&folder, &format!("tune --device cpu {SHAPE}"));
    assert_eq!(status, 0, "{text}");
    let written = fs::read_to_string(folder.path("tuning.txt")).unwrap();
    let (start, choice) = written.split_once(&format!("auto {CLASS}:")).unwrap();
    assert!(!choice.contains("all"), "{written}");

    // No machine would choose this route, and its scratch gives it away.
    let slow = format!("{start}auto {CLASS}: route=all\n");
    let write = |text: &str| fs::write(folder.path("tuning.txt"), text).unwrap();
    write(&slow);
    let (_, recorded, took_all) = run(&folder, "", "slow");
    let choice =
        json!({"device": "cpu", "plugin": "auto", "class": CLASS, "params": {"route": "all"}});
    assert_eq!((recorded, took_all), (json!([choice]), true));
    assert!(!run(&folder, " --param auto.route=maxima", "explicit").2);
    let repeated = folder.ok("reproduce slow --out untuned");
    assert!(repeated.contains("The tuned choices differ"), "{repeated}");
    let compared = folder.command("compare slow untuned").output().unwrap();
    assert!(String::from_utf8_lossy(&compared.stdout).contains("Only A has auto"), "{compared:?}");

    let hash = start.lines().last().unwrap();
    for (out, text, message) in [
        ("stale", slow.replace(hash, "kernels 1"), "other kernels"),
        ("damaged", slow.replace("n=65536", "n=6553"), "is ignored: line 5"),
    ] {
        write(&text);
        let (text, recorded, took_all) = run(&folder, "", out);
        assert_eq!((text.matches(message).count(), recorded, took_all), (1, Value::Null, false));
    }
    let (status, text) = tuned(&folder, "tune --device cpu");
    assert!(status == 2 && text.contains("remove it"), "{text}");
}

#[test]
fn tuning_stops_with_its_budget_and_refuses_what_it_cannot_time() {
    let folder = Folder::new();
    let (status, text) = tuned(&folder, "tune --device cpu --budget 0.001");
    assert!(status == 0 && text.contains("Stored 0 choices") && text.contains("ran out"), "{text}");
    for (args, cause) in [
        ("--device emulated", "times nothing"),
        ("--device cpu,cuda", "one device"),
        ("--device cpu --simd baseline", "best --simd"),
        ("--device cpu --task ranged", "anything to tune"),
    ] {
        let (status, text) = tuned(&folder, &format!("tune {args}"));
        assert!(status == 2 && text.contains(cause), "{args}: {text}");
    }
    folder.refused("tune --device cpu", "TOPK_TUNING is off");
}
