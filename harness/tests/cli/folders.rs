//! No command replaces or removes a file of the user's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Folder;

const SUITE: &str = "rounds = 3\n[[grid]]\nalgo = ['heap', 'auto']\nn = [10, 20]\nk = 5\n\
                     [[table]]\nname = 'scores'\n[[figure]]\nname = 'mine'\nx = 'n'\n";
const CLASH: &str = "in its way";

impl Folder {
    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Runs a command that must be refused for `cause`, and must change no file.
    fn untouched(&self, args: &str, cause: &str) {
        let before = contents(self.0.path());
        self.refused(args, cause);
        assert!(contents(self.0.path()) == before, "{args}");
    }
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| match fs::read(&path) {
        Ok(bytes) => [(path, bytes)].into(),
        Err(_) => contents(&path),
    });
    files.collect()
}

#[test]
fn a_clash_is_refused_before_anything_is_timed() {
    let folder = Folder::new();
    folder.write("s.toml", SUITE);
    folder.ok("run s.toml --out stored");
    let found = "plots/time-vs-n-k5-f32-normal.png";
    let names = ["report.html", "tables/scores.csv", "plots/ranking.pdf", "plots/mine.svg", found];
    for (number, name) in names.into_iter().chain(["plots"]).enumerate() {
        folder.write(&format!("paper-{number}/{name}"), "mine");
        for verb in ["run s.toml", "run s.toml --resume", "reproduce stored", "report stored"] {
            folder.untouched(&format!("{verb} --out paper-{number}"), &format!("{number}/{name};"));
        }
    }
    for (number, name) in ["report.html", "claims.json", "plots/claim-knuth.csv"].iter().enumerate()
    {
        folder.write(&format!("claims-{number}/{name}"), "mine");
        folder.untouched(&format!("reproduce knuth --out claims-{number}"), CLASH);
    }
    folder.write("log/results.jsonl", "{'loss': 0.25}");
    folder.untouched("run s.toml --resume --out log", "line 1");

    folder.ok("report stored --out drawn");
    let input = "--input drawn/tables/scores.csv --column time_ns";
    folder.untouched(&format!("run {input} --algo heap --out drawn"), "an input of this run");
}

#[test]
fn a_file_that_was_edited_is_the_users_and_other_files_stay() {
    let folder = Folder::new();
    folder.write("s.toml", SUITE);
    folder.write("bare.toml", "");
    let theirs = ["a/notes.txt", "a/plots/photo.pdf", "a/tables/other.csv", "a/plots/mine.pdf"];
    theirs[..3].iter().for_each(|name| folder.write(name, "mine"));
    folder.ok("run s.toml --out a");
    folder.ok("report a");
    folder.write(theirs[3], "mine");
    folder.untouched("report a", CLASH);
    folder.untouched("run --resume --out a", CLASH);

    folder.ok("report a --suite bare.toml");
    assert!(!folder.path("a/plots/mine.svg").exists());
    assert!(theirs.iter().all(|name| fs::read(folder.path(name)).unwrap() == b"mine"));
}

/// These were written with no list of their files.
#[test]
fn a_published_report_is_drawn_again_and_an_edit_to_it_is_kept() {
    let published = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reports-0.1");
    let folder = Folder::new();
    for run in ["skylake-decoding", "zen5-headline"] {
        for (path, bytes) in contents(&published.join(run)) {
            folder.write(path.strip_prefix(&published).unwrap().to_str().unwrap(), bytes);
        }
    }
    let table = "skylake-decoding/tables/constraint-cost.tex";
    let original = fs::read_to_string(folder.path(table)).unwrap();
    let edited = original.replace("\\midrule\n", "\\hline\n");
    folder.write(table, &edited);
    folder.ok("report skylake-decoding");
    let kept = folder.path(&table.replace("/tables/", "/previous-report/tables/"));
    assert_eq!(fs::read_to_string(kept).unwrap(), edited);
    assert!(fs::read_to_string(folder.path(table)).unwrap().contains("\\midrule\n"));
    folder.ok("report zen5-headline");
}
