//! Checks the figures and tables that suites declare: their numbers, and the errors in them.

use std::fs;

use anyhow::Result;
use itertools::Itertools;
use topk_results::{Axes, Cell, Contender, FLOOR, Status, StoredRun, counter};

use super::*;
use crate::exhibit::{self, Exhibits};
use crate::stats::synthetic::{run, timed, untimed};

const GRID: &str = "[[grid]]\nalgo = ['radix', 'heap']\nn = [1e3, 1e4]\nk = [10, '1%']\n\
                    params.radix.bits = [4, 8]\n";

/// The problems of `GRID`, each with its contenders.
fn plan() -> Vec<(Axes, Vec<Contender>)> {
    let radix = |bits: &str| Contender {
        params: [("bits".to_owned(), bits.to_owned())].into(),
        ..Contender::named("radix")
    };
    let contenders =
        vec![Contender::named(FLOOR), radix("4"), radix("8"), Contender::named("heap")];
    let sizes = [(1000, 10), (10_000, 10), (10_000, 100)];
    sizes.map(|(n, k)| (Axes { n, k, ..Axes::default() }, contenders.clone())).into()
}

fn parse(declared: &str) -> Result<Exhibits> {
    let text = format!("{GRID}{declared}");
    exhibit::declared(toml::de::DeTable::parse(&text)?.get_ref(), &text)
}

fn exhibits(declared: &str) -> Exhibits {
    parse(declared).unwrap()
}

/// At n = 100 and 1000: read takes n/10, heap n, and radix 4n with 4 bits and 2n with 8.
fn stored() -> StoredRun {
    let mut cells = Vec::new();
    for n in [100, 1000] {
        let cell = |algo, per_value: f64| timed(algo, n, &[per_value * n as f64; 3]);
        cells.extend([cell(FLOOR, 0.1), cell("heap", 1.0)]);
        for (bits, per_value) in [(4, 4.0), (8, 2.0)] {
            let mut radix = cell("radix", per_value);
            radix.contender.params.insert("bits".to_owned(), bits.to_string());
            radix.counters =
                serde_json::from_value(serde_json::json!({"widgets": bits * n})).unwrap();
            cells.push(radix);
        }
    }
    run(cells)
}

fn markdown(run: StoredRun, declared: &str) -> String {
    let table = exhibits(&format!("[[table]]\n{declared}"));
    export(&[run], Some(&table), None, Format::Markdown).unwrap().0
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[test]
fn each_measure_has_its_value() {
    let cases = [
        ("", "| n | heap | radix, bits=4 | radix, bits=8 |"),
        ("", "| 1000 | **1000** | 4000 | 2000 |"),
        ("measure = 'throughput'", "| 100 | **1000** | 250 | 500 |"),
        ("measure = 'multiple'", "| 100 | **10.0×** | 40.0× | 20.0× |"),
        ("baseline = 'heap'", "| 100 | **1.00×** | 0.250× | 0.500× |"),
        ("baseline.params.radix.bits = 4", "| 100 | **4.00×** | 1.00× | 2.00× |"),
        ("baseline.n = '1e3'", "| 100 | **10.0×** | 10.0× | 10.0× |"),
        ("measure = 'widgets'", "| 100 | no count | 400 | 800 |"),
        ("rows = 'algo'\ncolumns = 'n'", "| radix | 8 | 200 | 2000 |"),
        ("filter.algo = ['read', 'heap']\nlabels.heap = 'H'", "| n | read | H |"),
        ("filter.params.radix.bits = 8\nlabels.n = 'N'", "| N | heap | radix |"),
        ("filter.k = '1%'\nrows = 'n'\nintervals = true", "| 100 | **100** |"),
    ];
    for (declared, expected) in cases {
        assert_has(&markdown(stored(), declared), expected);
    }
}

#[test]
fn a_counters_declared_unit_decides_its_heading_and_its_digits() {
    let mut cell = timed("heap", 100, &[1.0]);
    cell.counters.set(&counter::SCRATCH_BYTES, 2048.0);
    cell.counters.set(&counter::BYTES_READ, 3145728.0);
    cell.counters.set(&counter::LAUNCHES, 4000.0);
    cell.counters.set(&counter::RECALL, 0.9999);
    let cases = [
        ("scratch_bytes", "scratch (KiB)\n", "| 2 |"),
        ("bytes_read", "bytes read (MiB)\n", "| 3 |"),
        ("launches", "launches\n", "| 4000 |"),
        ("recall", "recall\n", "| 0.999 |"),
    ];
    for (measure, heading, number) in cases {
        let table = markdown(run(vec![cell.clone()]), &format!("measure = '{measure}'"));
        assert!(table.starts_with(heading) && table.contains(number), "{table}");
    }
}

#[test]
fn every_declared_axis_can_be_filtered_on() {
    let cell = timed("heap", 100, &[7.0]);
    for axis in topk_results::AXES {
        let filter = format!("filter.{} = '{}'", axis.name, axis.of(&cell.axes));
        assert_has(&markdown(run(vec![cell.clone()]), &filter), "| 7.00 |");
    }
}

#[test]
fn a_percentile_needs_single_calls_and_throughput_counts_only_a_ragged_rows_values() {
    let mut cell = timed("heap", 100, &(1..=601).map(f64::from).collect::<Vec<_>>());
    cell.values_per_call = Some(150.5);
    assert_has(&markdown(run(vec![cell.clone()]), "measure = 'throughput'"), "| 500 |");
    assert_has(&markdown(run(vec![cell.clone()]), "measure = 'p99'"), "| no single calls |");
    cell.axes.latency = true;
    assert_has(&markdown(run(vec![cell]), "measure = 'p99'"), "| 595 |");
}

#[test]
fn a_distributions_parameter_is_an_axis_like_a_plugins() {
    let cells = [("1", 10.0), ("2", 40.0)].map(|(exponent, ns)| {
        let mut cell = timed("heap", 100, &[ns]);
        cell.axes.dist = "zipf".to_owned();
        cell.axes.dist_params.insert("exponent".to_owned(), exponent.to_owned());
        cell
    });
    let table = markdown(run(cells.to_vec()), "baseline.params.zipf.exponent = 2.0");
    assert_has(&table, "| exponent | heap |\n| :--- | ---: |\n| 1 | 4.00× |\n| 2 | 1.00× |");
}

#[test]
fn a_time_out_is_a_bound_the_right_way_round_and_a_wrong_plugin_has_no_number() {
    let slow = Cell { timeout_ns: Some(800.0), ..untimed("slow", 100, Status::Timeout) };
    let bad = [timed("bad", 100, &[1.0]), untimed("bad", 7, Status::Wrong)];
    let cells = [&[timed("heap", 100, &[100.0]), slow][..], &bad].concat();
    let table = |declared| markdown(run(cells.clone()), &format!("filter.n = 100\n{declared}"));
    assert_has(&table(""), "| wrong | **100** | ≥ 800 |");
    assert_has(&table("baseline = 'heap'"), "| wrong | **1.00×** | ≤ 0.125× |");
    assert_has(&table("baseline = 'slow'"), "| wrong | **≥ 8.00×** | timeout |");
    assert_has(&table("baseline = 'bad'"), "| wrong | no baseline | timeout |");
}

#[test]
fn a_mistake_is_named_with_its_line_before_anything_is_timed() {
    let good = "[[figure]]\nx = 'n'\nfilter.k = '1%'\n";
    let mistakes = [
        ("[[figure]]", "[figure]", "line 6: start each figure with [[figure]]"),
        ("x = 'n'", "", "line 6: figure `figure-1`: it needs an x axis"),
        ("'n'", "'m'", "line 7: figure `figure-1`: x: unknown axis `m`"),
        (
            "'n'",
            "'bits'",
            "line 7: figure `figure-1`: x: `bits` is a parameter; write params.radix",
        ),
        (
            "filter.k = '1%'",
            "",
            "line 6: figure `figure-1`: it would mix problems that differ in `k`",
        ),
        ("filter.k", "k", "line 8: figure `figure-1`: k: to show only some values"),
        (
            "'1%'",
            "['1%', 11]",
            "line 8: figure `figure-1`: filter.k: unknown value in this run `11`",
        ),
    ];
    let additions = [
        ("serise = 'algo'", "did you mean `series`"),
        ("series = 'n'", "only once"),
        ("measure = 'tmie'", "did you mean `time`"),
        ("measure = 'speedup'", "needs a baseline"),
        ("baseline = 'haep'", "did you mean `heap`"),
        ("baseline = 'radix'", "choose one with baseline.params.radix.bits"),
        ("labels.haep = 'H'", "did you mean `heap`"),
        ("name = '../up'", "it names files"),
        ("width = 85", "not a length"),
        ("width = '900cm'", "outside the range"),
        ("height = '1in'\nfont_size = '10pt'", "do not fit"),
    ];
    let check = |declared: &str| check_plan(&parse(declared)?, &plan());
    check(good).unwrap();
    for (right, wrong, expected) in mistakes {
        assert_has(&format!("{:#}", check(&good.replace(right, wrong)).unwrap_err()), expected);
    }
    for (line, expected) in additions {
        let message = format!("{:#}", check(&format!("{good}{line}")).unwrap_err());
        assert_has(&message, expected);
        assert_has(&message, if line.starts_with("series") { "line 7" } else { "line 9" });
    }
}

#[test]
fn stored_figures_are_redrawn_at_their_size_with_exactly_their_points() {
    let declared = "[[figure]]\nname = 'a_b'\nx = 'n'\nbaseline = 'heap'\nfilter.algo = 'radix'\n\
                    width = '3in'\nheight = '2in'\n\
                    [[figure]]\nname = 'both'\nx = 'time'\nalong = 'n'\nmeasure = 'widgets'\n\
                    [[figure]]\nname = 'stale'\nx = 'n'\nfilter.dist = 'zipf'\n\
                    [[table]]\nname = 't'\n";
    let mut run = stored();
    run.header.suite = serde_json::to_value(exhibits(declared)).unwrap();
    let (runs, dir) = ([run], tempfile::tempdir().unwrap());
    assert_has(&publish(&runs, None, dir.path()).unwrap().text, "Not made: figure `stale`");
    let text =
        |name| String::from_utf8_lossy(&fs::read(dir.path().join(name)).unwrap()).into_owned();
    let points = |name, wanted: [&str; 3]| {
        let mut file = csv::Reader::from_path(dir.path().join(name)).unwrap();
        let columns = wanted.map(|w| file.headers().unwrap().iter().position(|c| c == w).unwrap());
        let rows = file.records().map(Result::unwrap);
        rows.map(|row| columns.map(|column| &row[column]).join(" ")).join("; ")
    };
    assert_eq!(
        points("plots/a_b.csv", ["series", "n", "speedup"]),
        "bits=4 100 0.25; bits=4 1000 0.25; bits=8 100 0.5; bits=8 1000 0.5"
    );
    assert_eq!(
        points("plots/both.csv", ["params.radix.bits", "time_ns", "widgets"]),
        "4 400 400; 4 4000 4000; 8 200 800; 8 2000 8000"
    );
    assert_eq!(
        points("plots/ranking.csv", ["rank", "series", "ratio"]),
        "1 heap 1; 2 radix (bits=8) 2; 3 radix (bits=4) 4"
    );
    assert_has(&text("plots/a_b.pdf"), "/MediaBox [0 0 216 144]");
    assert_has(&text("plots/a_b.pdf"), "Arimo");
    assert_has(&text("report.html"), "2 points left out: no count");
    assert_has(&text("report.html"), "radix, bits=8</th>");

    assert!(publish(&runs, Some(&exhibits(declared)), dir.path()).is_err());
    assert!(dir.path().join("tables/t.csv").exists(), "a refusal must remove nothing");
    publish(&runs, Some(&Exhibits::default()), dir.path()).unwrap();
    assert!(!dir.path().join("plots/a_b.pdf").exists());
    assert_eq!(fs::read_dir(dir.path().join("tables")).unwrap().count(), 0);
}

#[test]
fn times_that_lie_far_apart_each_have_their_own_unit() {
    let table = |most| markdown(run(vec![timed("a", 1, &[50.0]), timed("a", 2, &[most])]), "");
    let (near, far) = (table(2e4), table(2e9));
    ["Time per call (ns)", "| 50.0 |", "| 20000 |"].iter().for_each(|part| assert_has(&near, part));
    ["Time per call\n", "| 50.0 ns |", "| 2.00 s |"].iter().for_each(|part| assert_has(&far, part));
}
