//! Checks the verdicts on made-up runs, with noise, drift and planted changes.

use anyhow::Result;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use topk_results::counter::RECALL;
use topk_results::{Cell, FLOOR, Status, StoredRun};

use super::change::Outcome;
use super::*;
use crate::stats::synthetic::{assert_near, run, timed, untimed};

/// Each plugin, and the share of its time that goes to computing and not to memory.
const PLUGINS: [(&str, f64); 5] = [("a", 0.4), ("b", 0.45), ("c", 0.5), ("d", 0.55), ("e", 0.6)];

/// A run on a noisy host. Memory and computing drift apart by up to 30% from problem to problem,
/// each worker and each cell has a bias of its own, and one sample in ten is disturbed.
fn noisy(seed: u64) -> StoredRun {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut jitter = |most: f64| rng.random_range(-most..most).exp();
    let biases = PLUGINS.map(|_| jitter(0.03));
    let mut cells = Vec::new();
    for n in 1..=6 {
        let (memory, compute) = (jitter(0.15), jitter(0.15));
        let floor: Vec<_> = (0..20).map(|_| memory * jitter(0.04)).collect();
        let yardstick = floor.iter().map(|ns| compute * jitter(0.04) / ns).collect();
        cells.push(Cell { yardstick, ..timed(FLOOR, n, &floor) });
        for ((algo, share), bias) in PLUGINS.into_iter().zip(biases) {
            let ns = 9.0 * bias * jitter(0.04) * (share * compute + (1.0 - share) * memory);
            let sample = |_| ns * jitter(0.04) * if jitter(1.0).ln() > 0.8 { 2.0 } else { 1.0 };
            cells.push(timed(algo, n, &(0..20).map(sample).collect::<Vec<_>>()));
        }
    }
    run(cells)
}

fn scaled(mut run: StoredRun, factor: f64, chosen: impl Fn(&Cell) -> bool) -> StoredRun {
    let cells = run.cells.iter_mut().filter(|cell| chosen(cell));
    cells.flat_map(|cell| &mut cell.samples_ns).for_each(|ns| *ns *= factor);
    run
}

fn compared<R>(a: &StoredRun, b: &StoredRun, look: impl Fn(&Comparison) -> R) -> Result<R> {
    let [a, b] = [a, b].map(|run| Results::from(run.clone()));
    let (a, b) = (Side::new("a", &a, None)?, Side::new("b", &b, None)?);
    Comparison::new(&a, &b, Gate::default()).map(|comparison| look(&comparison))
}

fn json(a: &StoredRun, b: &StoredRun) -> Value {
    compared(a, b, |comparison| comparison.json()).unwrap()
}

#[test]
fn noise_seldom_raises_an_alarm_and_a_fifth_more_time_does() {
    let (mut alarms, mut found) = (0, 0);
    for seed in 0..200 {
        let (a, b) = (noisy(2 * seed), noisy(2 * seed + 1));
        alarms += usize::from(compared(&a, &b, |c| c.regressed()).unwrap());
        let planted = seed as usize % PLUGINS.len();
        let b = scaled(b, 1.2, |cell| cell.contender.algo == PLUGINS[planted].0);
        found += usize::from(
            compared(&a, &b, |c| c.plugins[planted].outcome() == Outcome::Loss).unwrap(),
        );
    }
    assert!(alarms < 10 && found >= 190, "of 200: {alarms} false alarms, {found} found");
}

#[test]
fn no_plugin_changes_the_verdict_of_another() {
    let (a, b) = (noisy(0), noisy(1));
    let others = |cell: &Cell| !["a", FLOOR].contains(&cell.contender.algo.as_str());
    let mut changed = scaled(b.clone(), 0.5, others);
    changed.cells[2].status = Status::Crashed;
    let (before, after) = (json(&a, &b), json(&a, &changed));
    assert_eq!(
        (&before["plugins"][0], &before["cells"][0]),
        (&after["plugins"][0], &after["cells"][0])
    );
    let verdicts = [0, 1, 2].map(|plugin| after["plugins"][plugin]["verdict"].clone());
    assert_eq!(verdicts, ["tie", "loss", "gain"]);
}

#[test]
fn a_slower_machine_is_divided_out_with_or_without_a_yardstick() {
    let mut b = scaled(noisy(0), 1.4, |_| true);
    for _ in 0..2 {
        let result = json(&noisy(0), &b);
        assert_near(result["drift"].as_f64().unwrap(), 1.4);
        assert_near(result["plugins"][0]["ratio"].as_f64().unwrap(), 1.0);
        b.cells.iter_mut().for_each(|cell| cell.yardstick.clear());
    }
}

#[test]
fn a_plugin_that_feels_drift_more_than_the_yardstick_does_is_no_loss() {
    let verdict = |drift| {
        let b = scaled(scaled(noisy(0), drift, |_| true), 1.12, |cell| cell.contender.algo == "a");
        json(&noisy(0), &b)["plugins"][0]["verdict"].clone()
    };
    assert_eq!([verdict(1.0), verdict(1.35)], ["loss", "tie"]);
}

#[test]
fn a_loss_on_one_problem_is_not_averaged_away() {
    let b = scaled(noisy(0), 1.5, |cell| cell.contender.algo == "c" && cell.axes.n == 2);
    let text = compared(&noisy(0), &b, |comparison| comparison.text(false)).unwrap();
    assert!(text.contains("loss in 1 cell") && text.contains("c on n=2,"), "{text}");
}

#[test]
fn a_plugin_with_a_new_default_is_held_to_its_old_times() {
    let mut b = scaled(noisy(0), 2.0, |cell| cell.contender.algo == "a");
    for cell in b.cells.iter_mut().filter(|cell| cell.contender.algo == "a") {
        cell.contender.params.insert("block".into(), "64".into());
    }
    let result = json(&noisy(0), &b);
    assert_eq!(result["plugins"][0]["verdict"], "loss");
    assert!(result["notes"].to_string().contains("6 cells had other parameters"));
}

#[test]
fn statuses_lone_cells_machines_and_inputs_are_told() {
    let timeout = |n, ns| Cell { timeout_ns: Some(ns), ..untimed("p", n, Status::Timeout) };
    let a = run((1..=5).map(|n| timed("p", n, &[10.0])).collect());
    let mut b = run(vec![
        timeout(1, 99.0),
        timeout(2, 5.0),
        untimed("p", 3, Status::Unsupported),
        Cell { input_hash: Some("other".into()), ..timed("p", 4, &[10.0]) },
        timed("q", 1, &[1.0]),
    ]);
    b.header.machine.cpu = "Other".into();
    let result = json(&a, &b);
    let verdicts = [0, 1, 2, 3].map(|cell| result["cells"][cell]["verdict"].clone());
    assert_eq!(verdicts, ["loss", "loss", "loss", "tie"]);
    assert_eq!(json(&b, &a)["cells"][0]["verdict"], "gain");
    assert!(result["only_a"][0]["n"] == 5 && result["only_b"][0]["algo"] == "q");
    let notes = result["notes"].to_string();
    assert!(notes.contains("different machines") && notes.contains("1 cell had different inputs"));
    assert!(compared(&a, &run(vec![timed("q", 1, &[1.0])]), |_| ()).is_err());
    assert_eq!(json(&a, &run(vec![untimed("q", 1, Status::Wrong)]))["regression"], true);
}

#[test]
fn two_settings_of_one_run_are_paired_by_round() {
    let cells = [("4", 1.0), ("8", 1.3)].map(|(bits, ns)| {
        let mut cell = timed("min-r:radix", 1, &[ns, 5.0 * ns, 2.0 * ns, 9.0 * ns, 3.0 * ns]);
        cell.contender.params.insert("bits".into(), bits.into());
        cell
    });
    let run = Results::from(run(cells.to_vec()));
    let side = |plugin| Side::new("", &run, Some(plugin));
    let (a, b) = (side("min-r:radix.bits=4").unwrap(), side("min-r:radix.bits=8").unwrap());
    let comparison = Comparison::new(&a, &b, Gate::default()).unwrap();
    assert!(comparison.regressed());
    assert_near(comparison.plugins[0].mean.unwrap().ratio, 1.3);
    assert!(side("min-r:radix").err().unwrap().to_string().contains("min-r:radix.bits=8"));
}

#[test]
fn a_time_weighs_each_pass_alike_and_under_five_passes_give_no_interval() {
    let in_passes = |passes: Vec<usize>, scale: f64| {
        let samples = passes.iter().map(|&pass| scale * if pass == 0 { 1.0 } else { 1.01 });
        let cell = timed("p", 1, &Vec::from_iter(samples));
        run(vec![Cell { passes, ..cell }])
    };
    let against_twice = |passes: &[usize]| {
        let [a, b] = [1.0, 2.0].map(|scale| in_passes(passes.to_vec(), scale));
        gated(&a, &b, Gate::default()).unwrap()
    };
    let (json, text) = against_twice(&[0, 0, 0, 0, 0, 1]);
    assert_near(json["cells"][0]["a"]["median_ns"].as_f64().unwrap(), 1.01f64.sqrt());
    for own in [&json["plugins"][0], &json["cells"][0]] {
        assert_near(own["ratio"].as_f64().unwrap(), 2.0);
        assert!(own["verdict"] == "loss" && own["low"].is_null() && own["high"].is_null(), "{own}");
    }
    assert!(text.contains("1 cell had under 5 passes") && !text.contains(" – "), "{text}");
    let (json, text) = against_twice(&[0, 1, 2, 3, 4]);
    assert!(json["cells"][0]["low"].is_number() && text.matches(" – ").count() == 2, "{text}");
}

#[test]
fn a_gate_does_not_pass_on_cells_that_are_missing() {
    let fails = |a: &StoredRun, b: &StoredRun, plugin, shared| {
        let [a, b] = [a, b].map(|run| Results::from(run.clone()));
        let [a, b] = [&a, &b].map(|results| Side::new("", results, plugin).unwrap());
        Comparison::new(&a, &b, Gate { shared, ..Gate::default() }).unwrap().failed()
    };
    let whole = noisy(0);
    let (mut killed, mut lacks_e) = (whole.clone(), whole.clone());
    killed.cells.truncate(6);
    lacks_e.cells.retain(|cell| cell.contender.algo != "e");
    let narrower = run(lacks_e.cells.clone());
    for (a, b) in [(&whole, &killed), (&killed, &whole), (&killed, &killed)] {
        assert!(fails(a, b, None, false) && fails(a, b, Some("a"), false));
        assert!(!fails(a, b, None, true));
    }
    for b in [&lacks_e, &narrower] {
        assert!(fails(&whole, b, None, false) && !fails(&whole, b, Some("a"), false));
    }
    assert!(!fails(&narrower, &whole, None, false));
}

#[test]
fn a_cell_that_is_no_longer_ok_is_a_loss() {
    let later = Status::Unknown("throttled".into());
    for status in [Status::Unsupported, Status::Skipped, Status::Timeout, later] {
        let mut b = noisy(0);
        b.cells[1] = untimed("a", 1, status);
        assert_eq!(json(&noisy(0), &b)["cells"][0]["verdict"], "loss");
        assert_eq!(json(&b, &noisy(0))["regression"], false);
        assert_eq!(json(&b, &b)["regression"], false);
    }
}

#[test]
fn a_fall_in_recall_is_a_loss_however_fast_the_plugin_got() {
    let with = |recall: Option<f64>, k, ns| {
        let mut cell = Cell { calls_per_sample: 10, ..timed("p", 5000, &[ns; 20]) };
        cell.axes.k = k;
        recall.into_iter().for_each(|share| cell.counters.set(&RECALL, share));
        run(vec![cell])
    };
    let falls = [
        (Some(0.98), Some(0.1), 1, true),
        (Some(0.98), Some(0.95), 100, true),
        (None, Some(0.9), 100, true),
        (Some(0.98), Some(0.975), 100, false),
        (Some(0.6), Some(0.55), 1, false),
        (Some(0.5), Some(0.9), 100, false),
        (Some(0.5), None, 100, false),
    ];
    for (old, new, k, is_loss) in falls {
        let result = json(&with(old, k, 9.0), &with(new, k, 1.0));
        assert_eq!(result["regression"], is_loss, "{old:?} to {new:?}");
    }
}

fn gated(a: &StoredRun, b: &StoredRun, gate: Gate) -> Result<(Value, String)> {
    let [a, b] = [a, b].map(|run| Results::from(run.clone()));
    let (a, b) = (Side::new("a", &a, None)?, Side::new("b", &b, None)?);
    let comparison = Comparison::new(&a, &b, gate)?;
    Ok((comparison.json(), comparison.text(true).split_whitespace().collect::<Vec<_>>().join(" ")))
}

#[test]
fn a_threshold_makes_a_tie_of_a_smaller_change_either_way() {
    let (a, b) = (noisy(0), scaled(noisy(0), 1.3, |cell| cell.contender.algo == "a"));
    let verdict = |a, b, threshold| {
        gated(a, b, Gate { threshold, ..Gate::default() }).unwrap().0["plugins"][0]["verdict"]
            .clone()
    };
    assert_eq!([verdict(&a, &b, 0.28), verdict(&a, &b, 0.32)], ["loss", "tie"]);
    assert_eq!([verdict(&b, &a, 0.28), verdict(&b, &a, 0.32)], ["gain", "tie"]);
}

#[test]
fn across_machines_the_divisor_is_named_and_the_plain_ratio_given() {
    let on = |model: &str, floor, ns| {
        let mut run = run(vec![timed(FLOOR, 1, &[floor; 9]), timed("p", 1, &[ns; 9])]);
        run.header.machine.cpu_model = model.to_owned();
        run
    };
    let against = |b| gated(&on("model 1", 4.0, 16.0), &b, Gate::default()).unwrap();
    let (json, text) = against(on("model 2", 1.0, 8.0));
    assert_near(json["plugins"][0]["ratio"].as_f64().unwrap(), 2.0);
    assert_eq!(json["plugins"][0]["plain_ratio"], 0.5);
    assert!(json["cells"][0]["plain_ratio"] == 0.5 && json["divided_by"] == "read");
    for part in ["time for read, which was 0.250×", "16.0 ns → 8.00 ns, 0.500×; by pace 2.00×"]
    {
        assert!(text.contains(part), "{text}");
    }
    // A run that records no model number may well come from the same machine.
    assert!(!against(on("", 1.0, 8.0)).1.contains("different machines"));
}

#[test]
fn counts_are_compared_exactly_whatever_the_times_and_only_with_their_own_kind() {
    let with = |ns: f64, instructions: Value, by: &str| {
        let counters = serde_json::json!({"instructions": instructions, "counted_by": by});
        let counters = serde_json::from_value(counters).unwrap();
        run(vec![timed(FLOOR, 1, &[1.0 / ns]), Cell { counters, ..timed("p", 1, &[ns]) }])
    };
    let gate = |threshold| Gate { counter: Some("instructions"), threshold, shared: false };
    let cases = [
        (1e6, 1e6, 0.0, "tie"),
        (1e6, 1e6 + 1.0, 0.0, "loss"),
        (1e6, 1e6 - 1.0, 0.0, "gain"),
        (100.0, 107.0, 0.07, "tie"),
        (100.0, 108.0, 0.07, "loss"),
        (0.0, 0.0, 0.0, "tie"),
        (0.0, 1.0, 0.5, "loss"),
        (1.0, 0.0, 0.5, "gain"),
    ];
    for (old, new, threshold, verdict) in cases {
        let (a, b) = (with(1.0, old.into(), "valgrind"), with(9.0, new.into(), "valgrind"));
        let (json, text) = gated(&a, &b, gate(threshold)).unwrap();
        assert_eq!(json["plugins"][0]["verdict"], verdict, "{old} to {new}");
        assert!(json["drift"].is_null() && json["cells"][0]["b"]["count"] == new, "{json}");
        assert!(
            json["counted_by"] == "valgrind" && text.contains("simulated by Valgrind"),
            "{text}"
        );
    }
    let real = with(1.0, 5.into(), "hardware");
    assert!(!gated(&real, &real, gate(0.0)).unwrap().1.contains("simulated"));
    let refusal = |b, gate| gated(&real, &b, gate).unwrap_err().to_string();
    assert!(refusal(with(1.0, 5.into(), "valgrind"), gate(0.0)).contains("cannot be set against"));
    assert!(refusal(with(1.0, Value::Null, "hardware"), gate(0.0)).contains("B has no count"));
    let misspelt = Gate { counter: Some("instrs"), ..gate(0.0) };
    assert!(refusal(real.clone(), misspelt).contains("did you mean `instructions`"));
}

#[test]
fn as_a_measure_a_higher_recall_is_the_gain() {
    let with = |share| {
        let mut cell = timed("p", 1, &[1.0]);
        cell.counters.set(&RECALL, share);
        run(vec![cell])
    };
    let gate = Gate { counter: Some(RECALL.name), ..Gate::default() };
    let verdict = |a, b| gated(&with(a), &with(b), gate).unwrap().0["cells"][0]["verdict"].clone();
    assert_eq!([verdict(0.9, 0.901), verdict(0.901, 0.9)], ["gain", "loss"]);
}
