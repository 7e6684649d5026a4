//! Checks what is said of made-up runs, whose true costs are known.

use serde_json::{Value, json};
use topk_results::counter::{
    BRANCH_MISSES, CACHE_MISSES, COMPARISONS, INSTRUCTIONS, Meter, SCRATCH_BYTES,
};
use topk_results::{Cell, FLOOR, Status, StoredRun};

use super::*;
use crate::stats::synthetic::{many_problems, modelled, run, timed, untimed};

/// A cell whose samples lie within `noise` of `ns`. Each name has them in an order of its own.
fn noisy(algo: &str, (n, k): (usize, usize), ns: f64, noise: f64) -> Cell {
    let step = 1 + algo.bytes().map(usize::from).sum::<usize>() % 10;
    let share = |round: usize| (round * step % 11) as f64 / 5.0 - 1.0;
    let samples = Vec::from_iter((0..11).map(|round| ns * (1.0 + noise * share(round))));
    let mut cell = timed(algo, n, &samples);
    cell.axes.k = k;
    cell
}

fn at(algo: &str, ns: f64) -> Cell {
    noisy(algo, (100, 1), ns, 0.01)
}

fn counted(mut cell: Cell, counts: [f64; 3], meter: Meter) -> Cell {
    let counters = [INSTRUCTIONS, BRANCH_MISSES, CACHE_MISSES];
    counters.iter().zip(counts).for_each(|(counter, count)| cell.counters.set(counter, count));
    cell.counters.set_counted_by(meter);
    cell
}

fn built_in(cells: Vec<Cell>) -> StoredRun {
    let mut run = run(cells);
    run.header.plugins.iter_mut().for_each(|plugin| plugin.builtin = true);
    run
}

fn said(run: &StoredRun) -> String {
    let text = text(std::slice::from_ref(run), &Selection::default(), false).unwrap();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn data(run: &StoredRun) -> Value {
    let text = json(std::slice::from_ref(run), &Selection::default()).unwrap();
    serde_json::from_str::<Value>(&text).unwrap()["sets"][0].take()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in: {text}");
    }
}

#[track_caller]
fn assert_within(value: &Value, expected: f64, share: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() < share, "{value} is not {expected}");
}

#[test]
fn with_no_counts_it_gives_the_lead_and_names_the_flags_and_no_cause() {
    let mut cells = vec![at(FLOOR, 100.0), at("a", 200.0), at("b", 600.0), at("c", 900.0)];
    cells[1].counters.set(&SCRATCH_BYTES, 0.0);
    cells[2].counters.set(&SCRATCH_BYTES, 4096.0);
    let run = run(cells);
    let phrases = [
        "a wins. It takes 200 ns, or 2.00× (",
        "Next is b, which takes 3.00× (",
        "scratch 4.0 KiB against 0 B",
        "not measured on 1 problem",
        "--counters`",
        "--count`",
    ];
    assert_says(&said(&run), &phrases);
    assert_eq!(data(&run)["problems"][0]["points_to"], json!([]));
}

#[test]
fn a_tie_is_called_a_tie_and_neither_a_failure_nor_an_approximation_wins() {
    let mut run = run(vec![
        at("a", 200.0),
        at("b", 204.0),
        at("rough", 50.0),
        at("bad", 10.0),
        untimed("bad", 7, Status::Wrong),
    ]);
    run.header.plugins.iter_mut().for_each(|plugin| plugin.exact = plugin.name != "rough");
    let text = said(&run);
    assert_says(
        &text,
        &["a and b tie.", "a ties for first on 1", "nothing won", "It failed", "not exact"],
    );
    assert!(!text.contains("wins.") && !text.contains("Next is"), "{text}");
}

#[test]
fn doubts_are_passed_on() {
    let caveat = Some("the core was busy".to_owned());
    let one_sample = vec![timed("a", 1, &[10.0]), Cell { caveat, ..timed("b", 1, &[30.0]) }];
    let few = run(one_sample.clone());
    assert_says(&said(&few), &["3.00× as long; the samples give no", "Unreliable: the core was"]);
    assert_eq!(data(&few)["problems"][0]["lead"]["interval"], Value::Null);

    let others = (2..=20).flat_map(|n| [timed("a", n, &[10.0]), timed("b", n, &[30.0])]);
    let many = said(&run(one_sample.into_iter().chain(others).collect()));
    assert_says(&many, &["n=1, k=1 † a b 3.00× n=2, k=1 a b", "† Unreliable: the core was busy"]);

    let late = Cell { timeout_ns: Some(1e3), ..untimed("b", 100, Status::Timeout) };
    assert_says(&said(&run(vec![at("a", 10.0), late])), &["≥ 100× as long, and timed out"]);
}

#[test]
fn the_cause_is_what_the_counts_support() {
    // The winner takes 1 µs, with 1,000 instructions and 10 misses of each kind. The next takes 3 µs.
    let cases: [([f64; 3], &[&str], &str); 6] = [
        ([3000.0, 500.0, 10.0], &["instructions"], "enough to account"),
        ([1500.0, 300.0, 10.0], &["instructions", "branch_misses"], "part of the lead"),
        ([800.0, 300.0, 40.0], &["branch_misses", "cache_misses"], "takes 3.75× as long over"),
        ([1000.0, 10.0, 40.0], &["cache_misses"], "extra cache misses are a likely"),
        ([1000.0, 30.0, 11.0], &[], "too few to say why"),
        ([1020.0, 0.0, 0.0], &[], "Instructions do not explain"),
    ];
    for (counts, points_to, phrase) in cases {
        let winner = counted(at("a", 1e3), [1000.0, 10.0, 10.0], Meter::Valgrind);
        let run = run(vec![winner, counted(at("b", 3e3), counts, Meter::Valgrind)]);
        assert_eq!(data(&run)["problems"][0]["points_to"], json!(points_to), "{counts:?}");
        assert_says(&said(&run), &[phrase, "against 1,000 (", "simulated by Valgrind"]);
    }
}

#[test]
fn counts_of_two_meters_are_not_compared_and_comparisons_can_point_the_other_way() {
    let mut cells = vec![
        counted(at("a", 1e3), [1000.0, 0.0, 0.0], Meter::Hardware),
        counted(at("b", 3e3), [9000.0, 0.0, 0.0], Meter::Valgrind),
    ];
    cells[0].counters.set(&COMPARISONS, 200.0);
    cells[1].counters.set(&COMPARISONS, 100.0);
    let run = run(cells);
    let evidence = json!([{"counter": "comparisons", "winner": 200.0, "next": 100.0}]);
    assert_eq!(data(&run)["problems"][0]["evidence"], evidence);
    assert_says(&said(&run), &["comparisons 100 against 200 (0.500×)", "Comparisons do not"]);
}

type Cost = fn(f64, f64) -> f64;

fn swept(sizes: &[(usize, usize)], costs: &[(&str, Cost)], noise: f64) -> Vec<Cell> {
    let cells = costs.iter().flat_map(|&(algo, cost)| {
        sizes.iter().map(move |&(n, k)| noisy(algo, (n, k), cost(n as f64, k as f64), noise))
    });
    cells.collect()
}

fn along_n() -> Vec<(usize, usize)> {
    (3..=10).map(|power| (1 << (2 * power), 16)).collect()
}

#[test]
fn a_fit_finds_the_terms_and_coefficients_that_were_planted() {
    let grid = [1 << 12, 1 << 14, 1 << 16, 1 << 20].map(|n| [1, 16, 256, 4096].map(|k| (n, k)));
    let costs: [(&str, Cost); 4] = [
        ("heapify", |n, k| 2.0 * n + 30.0 * k * n.log2()),
        ("mine", |n, k| 0.5 * n * k),
        ("quickselect", |n, _| 0.25 * n * n),
        ("sort", |n, _| 3.0 * n * n.log2()),
    ];
    let data = data(&built_in(swept(&grid.concat(), &costs, 0.01)));
    let expected: [(&[(&str, f64)], Value); 4] = [
        (&[("n", 2.0), ("k lg n", 30.0)], json!(true)),
        (&[("n k", 0.5)], Value::Null),
        (&[("n²", 0.25)], json!(false)),
        (&[("n lg n", 3.0)], json!(true)),
    ];
    let fits = data["sweeps"][0]["costs"][0]["fits"].as_array().unwrap();
    assert_eq!(fits.len(), expected.len());
    for (fit, (terms, follows_bound)) in fits.iter().zip(expected) {
        assert_eq!(fit["terms"].as_array().unwrap().len(), terms.len(), "{fit}");
        for (found, (term, coefficient)) in fit["terms"].as_array().unwrap().iter().zip(terms) {
            assert_eq!(found["term"], *term, "{fit}");
            assert_within(&found["coefficient"], *coefficient, 0.01);
        }
        assert_eq!(fit["follows_bound"], follows_bound, "{fit}");
    }
    assert_eq!((&fits[2]["power_of_n"], &fits[2]["power_of_k"]), (&json!(2.0), &json!(0.0)));
    assert_eq!(fits[3]["bound"], "O(n log n)");
}

#[test]
fn a_fit_claims_no_more_than_its_sweep_shows() {
    let costs: [(&str, Cost); 2] = [
        ("iteration", |n, k| n * k),
        ("sort", |n, _| if (n.log2() as u32).is_multiple_of(4) { n } else { 40.0 * n }),
    ];
    let text = said(&built_in(swept(&along_n(), &costs, 0.01)));
    assert_says(&text, &["iteration O(nk) 16.0 n 0% 1.00", "O(n log n) ! no usual terms fit"]);
    // A user's plugin has no bound, though it has the name of ours.
    assert_says(&said(&run(swept(&along_n(), &costs, 0.01))), &["iteration unknown 16.0 n"]);
    assert_eq!(data(&run(swept(&along_n()[..3], &costs, 0.01)))["sweeps"][0]["costs"], json!([]));
}

#[test]
fn a_small_grid_has_no_fit_and_two_sizes_of_n_show_no_growth() {
    let costs: [(&str, Cost); 1] = [("radix", |n, _| if n < 5e3 { n } else { 6.0 * n })];
    let fitted = |ns: &[usize], ks: &[usize]| {
        let grid = Vec::from_iter(ns.iter().flat_map(|&n| ks.iter().map(move |&k| (n, k))));
        data(&built_in(swept(&grid, &costs, 0.01)))["sweeps"][0]["costs"][0]["fits"][0].clone()
    };
    let (ns, ks) = ([1000, 10_000, 100_000], [1, 4, 16, 64]);
    for (of_n, of_k) in [(2, 2), (2, 3), (3, 2)] {
        assert_eq!(fitted(&ns[..of_n], &ks[..of_k]), Value::Null);
    }
    assert_eq!(fitted(&ns, &ks[..3])["problems"], 9);
    let fit = fitted(&ns[..2], &ks);
    assert!(fit["error"].as_f64().unwrap() > 0.1 && !fit.to_string().contains('²'), "{fit}");
}

#[test]
fn a_crossover_is_where_the_costs_meet_and_noise_widens_its_interval() {
    let costs: [(&str, Cost); 3] =
        [("a", |n, _| n), ("b", |n, _| 100.0 * n.sqrt()), ("twin", |n, _| 1.01 * n)];
    let crossovers = |sizes: &[(usize, usize)], noise| {
        data(&run(swept(sizes, &costs, noise)))["sweeps"][0]["lines"][0]["crossovers"].take()
    };
    let width = |found: &Value| {
        let [low, high] = [0, 1].map(|end| found["interval"][end].as_f64().unwrap());
        assert!(low < 1e4 && 1e4 < high, "{found}");
        high / low
    };
    let (steady, rough) = (crossovers(&along_n(), 0.01), crossovers(&along_n(), 0.2));
    assert_eq!(steady.as_array().unwrap().len(), 2, "twins never overtake each other: {steady}");
    let first = &steady[0];
    assert_eq!((&first["faster_before"], &first["faster_after"]), (&json!("a"), &json!("b")));
    assert_eq!(
        (&first["between"], &first["changes_winner"]),
        (&json!([4096, 16384]), &json!(true))
    );
    assert_within(&first["at"], 1e4, 1e-3);
    assert!(width(first) < 1.1 && width(&rough[0]) > 1.3, "{first} {rough}");

    let at_a_share = Vec::from_iter(along_n()[1..].iter().map(|&(n, _)| (n, (n + 50) / 100)));
    let text = said(&run(swept(&at_a_share, &costs[..2], 0.01)));
    assert_says(&text, &["k=1% of n a b * n ≈ 10000"]);
}

#[test]
fn a_crossover_has_no_interval_without_samples_and_no_place_beside_a_time_out() {
    let found = |last: Cell| {
        let cells =
            vec![timed("a", 10, &[1.0]), timed("b", 10, &[2.0]), timed("b", 1000, &[4.0]), last];
        data(&run(cells))["sweeps"][0]["lines"][0]["crossovers"][0].take()
    };
    let measured = found(timed("a", 1000, &[8.0]));
    assert_within(&measured["at"], 100.0, 1e-3);
    assert_eq!(measured["interval"], Value::Null);
    let late = found(Cell { timeout_ns: Some(8.0), ..untimed("a", 1000, Status::Timeout) });
    assert_eq!((&late["between"], &late["at"]), (&json!([10, 1000]), &Value::Null));
}

#[test]
fn hundreds_of_problems_take_a_line_each_and_a_few_sweeps() {
    let runs = [modelled(many_problems())];
    let text = text(&runs, &Selection::default(), false).unwrap();
    let problems = data(&runs[0])["problems"].as_array().unwrap().len();
    assert!(problems > 300 && text.lines().count() < problems + 500, "{}", text.lines().count());
    assert_eq!(text.matches("Sweep: ").count(), 3);
}

#[test]
fn extreme_numbers_are_explained_without_a_panic() {
    let sizes = [0, 1, 2, 3, usize::MAX - 1, usize::MAX];
    let times = [1e-300, 1.0, f64::MAX, 1e300, 1e-300, 5.0];
    let cells = sizes.into_iter().zip(times).flat_map(|(n, ns)| {
        [
            counted(timed("heap", n, &[ns]), [0.0, -1.0, ns], Meter::Hardware),
            timed("b", n, &[1.0 / ns]),
        ]
    });
    assert_says(&said(&built_in(cells.collect())), &["Of 6 problems"]);
}

#[test]
fn a_gpus_kernels_are_listed_with_the_timers_cost() {
    let mut cell = crate::stats::synthetic::on_gpu(at("fused", 9000.0), false);
    let kernel = |(name, ns): (&str, f64)| topk_results::KernelTime { name: name.to_owned(), ns };
    cell.kernels = [("scan", 2000.0), ("pick", 7000.0), ("scan", 3000.0)].map(kernel).into();
    cell.kernel_timer_ns = Some(1000.0);
    let (run, time) = (run(vec![cell]), crate::stats::notation::time);
    let list = format!("fused: scan {} in 2 launches, pick {}.", time(5000.0), time(7000.0));
    assert_says(&said(&run), &[&list, &format!("which take {}", time(1000.0))]);
    assert_eq!(data(&run)["problems"][0]["kernels"][0]["times"][1]["name"], "pick");
}
