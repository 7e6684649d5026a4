//! Figures and tables over several runs: the axes `machine` and `commit`, and the history plot.

use std::fs;

use serde_json::{Value, json};

use super::Folder;

impl Folder {
    /// Stores a made-up run with these fields in its header. Each plugin has a cost for a value, and
    /// `edit` may change any cell.
    pub(super) fn made_up(
        &self,
        run: &str,
        mut header: Value,
        costs: &[(&str, f64)],
        edit: impl Fn(&mut Value),
    ) {
        header["format"] = 1.into();
        let mut text = format!("{header}\n");
        for (n, k) in [(1000, 1), (1000, 10), (4000, 1), (4000, 10)] {
            for (algo, cost) in costs {
                let samples =
                    (0..21).map(|round| cost * f64::from(n) * f64::from(990 + round) / 1e3);
                let mut cell = json!({
                    "algo": algo, "task": "topk", "device": "cpu", "dtype": "f32", "rows": 1, "n": n,
                    "k": k, "dist": "normal", "threads": 1, "largest": true, "sorted": true,
                    "cache": "warm", "transfer": false, "status": "ok",
                    "samples_ns": samples.collect::<Vec<_>>(),
                });
                edit(&mut cell);
                text += &format!("{cell}\n");
            }
        }
        fs::create_dir(self.path(run)).unwrap();
        fs::write(self.path(run).join("results.jsonl"), text).unwrap();
    }

    pub(super) fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// These columns of each row of a CSV file whose fields hold no commas.
    pub(super) fn columns(&self, name: &str, wanted: &[&str]) -> Vec<String> {
        let text = self.text(name);
        let mut rows = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
        let header = rows.next().unwrap();
        let place = |name| header.iter().position(|column| column == name).expect(&text);
        rows.map(|row| wanted.iter().map(|name| row[place(name)]).collect::<Vec<_>>().join(" "))
            .collect()
    }

    pub(super) fn suite(&self, exhibits: &str) {
        fs::write(self.path("suite.toml"), exhibits).unwrap();
    }
}

#[test]
fn a_history_follows_the_commits_and_marks_a_plugins_step_but_not_the_machines() {
    let folder = Folder::new();
    // The commits were timed newest first. At the second the machine was slow, and at the third `heap`.
    let commits = [
        ("9e900000", 1.0, 2.0),
        ("12345678", 1.3, 2.0),
        ("0abc0000", 1.0, 3.0),
        ("5def0000", 1.0, 3.0),
    ];
    for (day, (id, pace, heap)) in (1..).zip(commits) {
        let header = json!({
            "commit": format!("{id}ffff"),
            "committed": format!("2026-01-0{day}T00:00:00Z"),
            "started": format!("2026-02-0{}T00:00:00Z", 9 - day),
        });
        let costs = [("read", pace), ("heap", pace * heap), ("sort", pace * 9.0)];
        folder.made_up(&format!("r{day}"), header, &costs, |_| ());
    }
    folder.suite(
        "[[figure]]\nname = 'f'\nx = 'commit'\nfilter.n = 1000\nfilter.k = 1\n\
         [[table]]\nname = 't'\nrows = 'commit'\nbaseline.commit = '9e900000ffff'\n\
         filter.n = 1000\nfilter.k = 1\n",
    );
    folder.ok("report r3 r1 r4 r2 --suite suite.toml --out all");
    for plot in ["history", "f"] {
        let rows = folder.columns(&format!("all/plots/{plot}.csv"), &["series", "commit", "step"]);
        assert_eq!(
            rows[..4],
            ["heap 9e900000 ", "heap 12345678 ", "heap 0abc0000 1.5", "heap 5def0000 "]
        );
        assert!(rows.len() == 8 && rows[4..].iter().all(|row| row.ends_with(' ')), "{rows:?}");
        let svg = folder.text(&format!("all/plots/{plot}.svg"));
        assert!(svg.matches("%</text>").count() == 1 && svg.contains(">+50%<"), "{svg}");
    }
    assert!(folder.text("all/tables/t.md").contains("| 0abc0000 | **0.667×** | 1.00× |"));
}

#[test]
fn a_run_with_another_seed_has_its_own_point_in_a_history() {
    let folder = Folder::new();
    for (day, commit, seed) in [(1, "aaaa", "0"), (2, "aaaa", "7"), (3, "bbbb", "0")] {
        let header = json!({"commit": commit, "started": day.to_string(), "seed": seed});
        folder.made_up(&format!("r{day}"), header, &[("read", 1.0), ("heap", 2.0)], |_| ());
    }
    folder.ok("report r1 r2 r3 --out all");
    assert_eq!(folder.columns("all/plots/history.csv", &["commit"]), ["aaaa", "aaaa (2)", "bbbb"]);
}

#[test]
fn builds_of_a_users_plugin_are_commits_too() {
    let folder = Folder::new();
    for (day, hash, cost) in [(1, "ffffff00", 4.0), (2, "aaaaaa00", 2.0)] {
        let plugins = json!([{"name": "mine", "exact": true, "version": "0", "hash": hash}]);
        let header = json!({"commit": "abcdef12", "started": day.to_string(), "plugins": plugins});
        folder.made_up(&format!("r{day}"), header, &[("read", 1.0), ("mine", cost)], |_| ());
    }
    folder.ok("report r1 r2 --out all");
    assert_eq!(
        folder.columns("all/plots/history.csv", &["commit", "step"]),
        ["ffffff ", "aaaaaa 0.5"]
    );
}

#[test]
fn machines_of_one_name_are_told_apart_and_set_against_each_other() {
    let folder = Folder::new();
    for (run, model, cost) in [("a", "model 1", 4.0), ("b", "model 2", 1.0)] {
        // A peer is built anew on each machine, which makes it no other commit.
        let plugins = json!([{"name": "heap", "exact": true, "hash": run}]);
        let header = json!({"cpu": "EPYC", "cpu_model": model, "commit": run, "started": run, "plugins": plugins});
        folder.made_up(run, header, &[("read", 0.5), ("heap", cost)], |_| ());
    }
    folder.suite("[[table]]\ncolumns = 'machine'\nbaseline.machine = 'EPYC (model 1)'\nlabels.'EPYC (model 2)' = 'New'\n");
    let table = folder.ok("export a b --suite suite.toml --format md");
    for part in [
        "| n | k | EPYC (model 1) | New |",
        "| 4000 | 10 | 1.00× | 4.00× |",
        "EPYC (model 2), at b.",
    ] {
        assert!(table.contains(part), "{table}");
    }
    folder.suite("[[figure]]\nx = 'commit'\nfilter.n = 1000\nfilter.k = 1\n");
    folder.refused("report a b --suite suite.toml --out both", "differ in `machine`");
    folder.suite("[[table]]\nfilter.machine = 'EPYC'\n");
    folder
        .refused("export a b --suite suite.toml", "The choices are EPYC (model 1), EPYC (model 2)");
}

#[test]
fn a_run_identifies_its_machine_and_build_and_stores_an_exhibit_that_spans_runs() {
    let folder = Folder::new();
    folder.suite("rounds = 3\n[[grid]]\nalgo = 'min-r:radix'\nn = 10\nk = 5\n[[table]]\nname = 't'\nrows = 'machine'\n");
    folder.ok("run suite.toml --out a");
    let results = folder.text("a/results.jsonl");
    let (header, cells) = results.split_once('\n').unwrap();
    let mut header: Value = serde_json::from_str(header).unwrap();
    assert!(header["build_flags"].as_str().unwrap().contains("-Copt-level="), "{header}");
    assert!(header["kernel"].as_str().unwrap().starts_with(char::is_numeric), "{header}");
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        assert!(header["cpu_model"].as_str().unwrap().contains(" model "), "{header}");
    }
    assert_eq!(header["plugins"][0]["family"], "Narrowing a range of values");

    let mut copy = |run: &str, field: &str, value: &str| {
        header[field] = value.into();
        fs::create_dir(folder.path(run)).unwrap();
        fs::write(folder.path(run).join("results.jsonl"), format!("{header}\n{cells}")).unwrap();
    };
    copy("patched", "kernel", "0.0.1");
    copy("elsewhere", "cpu", "Other");
    let merged = folder.ok("report a patched --out both");
    assert!(merged.contains("2 runs are merged") && merged.contains("kernels differ"), "{merged}");
    assert_eq!(folder.ok("export a elsewhere").lines().count(), 1 + 2);
}
