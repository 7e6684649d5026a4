use std::fs;

use serde_json::json;
use topk_lab::decoding::{Sampler, Settings};

use crate::Folder;
use crate::select::with_npy;

const LOGITS: [f32; 8] = [4.0, 1.0, 3.0, 0.5, 2.0, 2.0, 2.0, 2.0];

fn with_logits() -> Folder {
    with_npy("<f4", "(2, 4)", bytemuck::cast_slice(&LOGITS))
}

#[test]
fn filter_overwrites_the_losers_of_each_row() {
    let folder = with_logits();
    assert_eq!(folder.ok("filter x.npy -k 2"), "4.0\t-inf\t3.0\t-inf\n2.0\t2.0\t-inf\t-inf\n");
    assert_eq!(
        folder.json("filter x.npy -k 1 --filter-value -1e9 --json"),
        json!({"values": [[4.0, -1e9, -1e9, -1e9], [2.0, -1e9, -1e9, -1e9]]})
    );
    assert_eq!(folder.json("filter x.npy -k 9 --json")["values"][0], json!(LOGITS[..4]));
    folder.refused("filter x.npy -k 0", "at least 1");

    let integers = with_npy("<i8", "(2,)", bytemuck::cast_slice(&[i64::MAX - 1, i64::MAX]));
    assert_eq!(integers.json("filter x.npy -k 1 --json"), json!({"values": [["-inf", i64::MAX]]}));
}

#[test]
fn sample_draws_what_the_library_draws() {
    let folder = with_logits();
    let settings = Settings::new().with_temperature(2.0).with_top_k(3).with_seed(5);
    let expected = [0, 1].map(|row| {
        let mut sampler = Sampler::new(settings.for_row(row)).unwrap();
        [(); 20].map(|()| sampler.sample(&LOGITS[4 * row..][..4], None).unwrap())
    });
    let drawn = folder.json("sample x.npy --temperature 2 --top-k 3 --seed 5 --draws 20 --json");
    assert_eq!(drawn, json!({"tokens": expected}));
    assert_eq!(folder.ok("sample x.npy -t 0 --bias 0=-inf,3=0.5"), "2\n3\n");
}

#[test]
fn sample_shows_the_distribution_under_a_mask() {
    let folder = with_logits();
    let masks = with_npy("<i4", "(2, 1)", bytemuck::cast_slice(&[0b0010, -1 << 2]));
    fs::copy(masks.path("x.npy"), folder.path("mask.npy")).unwrap();
    assert_eq!(
        folder.json("sample x.npy --mask mask.npy --distribution --json"),
        json!({"ids": [[1], [2, 3]], "probabilities": [[1.0], [0.5, 0.5]]})
    );
    assert_eq!(
        folder.ok("sample x.npy --top-p 0.5 --distribution"),
        "row\tid\tprobability\n0\t0\t1.0\n1\t0\t0.5\n1\t1\t0.5\n"
    );
}

#[test]
fn sample_names_what_is_wrong() {
    let folder = with_logits();
    folder.refused("sample x.npy --temperature -1", "temperature");
    folder.refused("sample x.npy --bias 4=1", "token 4");
    folder.refused("sample x.npy --bias 4", "such as 198=2.5");
    folder.refused("sample x.npy --mask x.npy", "uint32 or int32");
    fs::copy(with_npy("|b1", "(2,)", &[1, 1]).path("x.npy"), folder.path("bools.npy")).unwrap();
    folder.refused("sample x.npy --mask bools.npy", "a bit for each token");
    for (descr, word) in [("<u2", &[1, 0][..]), ("<i2", &[1, 0]), ("|u1", &[1]), ("|b1", &[1])] {
        fs::copy(with_npy(descr, "(1,)", word).path("x.npy"), folder.path("narrow.npy")).unwrap();
        folder.refused("sample x.npy --mask narrow.npy", "uint32 or int32");
    }
    folder.refused("sample x.npy --draws 1e18", "--draws");
    let nan = with_npy("<f4", "(2, 1)", bytemuck::cast_slice(&[0.0, f32::NAN]));
    nan.refused("sample x.npy", "row 1: the logit of token 0 is NaN");
    with_npy("<f8", "(1,)", &1e300f64.to_le_bytes()).refused("sample x.npy", "too large for f32");
}

#[test]
fn the_decoding_suite_checks_steps_and_says_how_to_get_a_missing_peer() {
    let folder = Folder::new();
    let output = folder
        .command(
            "run decoding --algo decode,decode-xgrammar --python ./absent -n 50257 -k 50 --dtype f32 \
             --param decoding.constraint=date --param decoding.top_p=0.9 --out run",
        )
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("pip install xgrammar"), "{output:?}");
    let results = fs::read_to_string(folder.path("run/results.jsonl")).unwrap();
    let cells: Vec<serde_json::Value> =
        results.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    let statuses: Vec<_> = cells.iter().map(|cell| [&cell["algo"], &cell["status"]]).collect();
    assert_eq!(
        json!(statuses),
        json!([["read", "ok"], ["decode", "ok"], ["decode-xgrammar", "unsupported"]])
    );
    assert!(cells.iter().all(|cell| cell["task"] == "decoding" && cell["k"] == 50));
    assert_eq!(cells[1]["task_params"]["constraint"], "date");
    folder.ok("run --resume --out run --python ./absent");
}

#[test]
fn a_plugin_keeps_to_its_own_task() {
    let folder = Folder::new();
    let listing = folder.json("list --json");
    let plugins = listing["plugins"].as_array().unwrap().iter();
    let ours: Vec<_> =
        plugins.filter(|p| p["task"] == "decoding" && p["builtin"] == true).collect();
    assert!(ours.iter().map(|plugin| &plugin["name"]).eq(["decode", "cuda-decode"]));
    folder.refused("run decoding --algo heap", "whose plugins include decode");
    folder.refused("run decoding --param decoding.top_p=2", "top_p must be");
    folder.refused("run decoding --param decoding.constraint=dat", "did you mean `date`");
}
