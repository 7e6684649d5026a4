//! Reads a suite from TOML, and names each mistake with its line.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use crate::catalog::Catalog;
use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use topk_report::exhibit::{self, Exhibits, word};
use topk_results::size::{K, parse_size};
use topk_results::text::unknown;

use super::grid::Grid;
use super::settings::{ROUNDS, Suite};
use super::trace::STANDARD_INPUT;
use super::words::{parse_passes, parse_seconds, positive};

const SETTINGS: [&str; 16] = [
    "name",
    "description",
    "seed",
    "passes",
    "ring_rows",
    "rounds",
    "budget",
    "timeout",
    "latency",
    "count",
    "counters",
    "ordered",
    "emulated_size",
    "grid",
    "figure",
    "table",
];
const LARGEST_FILE: u64 = 1 << 20;

pub(super) fn read(path: &Path, catalog: &Catalog) -> Result<Suite> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut suite =
        parse(&text(path)?, &name, catalog).with_context(|| path.display().to_string())?;
    let inputs = suite.grids.iter_mut().flat_map(|grid| &mut grid.input);
    for input in inputs.filter(|input| *input != STANDARD_INPUT) {
        *input = path.with_file_name(&input);
    }
    Ok(suite)
}

/// The figures and tables of a suite file. Its grids are not read, so it needs no plugin or input.
pub(crate) fn read_exhibits(path: &Path) -> Result<Exhibits> {
    let text = text(path)?;
    let read = || {
        let table = syntax(&text)?;
        if let Some(key) = table.keys().find(|key| !SETTINGS.contains(&key.get_ref().as_ref())) {
            return Err(
                unknown("setting", key.get_ref(), SETTINGS).context(line(&text, key.span()))
            );
        }
        exhibit::declared(&table, &text)
    };
    read().with_context(|| path.display().to_string())
}

fn text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the suite {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= LARGEST_FILE,
        "{} is over 1 MiB, the limit for a suite",
        path.display()
    );
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(&bytes);
    // Such bytes do no harm in a comment, but in a caption they would spoil a paper.
    let is_spoilt = |table: toml::Table| table.to_string().contains(char::REPLACEMENT_CHARACTER);
    ensure!(
        !(has_bad_bytes && text.parse().is_ok_and(is_spoilt)),
        "{} has a value that is not in UTF-8; save the file in that encoding",
        path.display()
    );
    Ok(text.into_owned())
}

fn syntax(text: &str) -> Result<DeTable<'_>> {
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
        let span = error.span().unwrap_or_default();
        let is_size = text.get(span.clone()).is_some_and(|word| word.parse::<K>().is_ok());
        let hint = if is_size { r#"; put a size in quotes, such as "2^20""# } else { "" };
        anyhow!("{}: {}{hint}", line(text, span), error.message())
    })
}

fn line(text: &str, span: Range<usize>) -> String {
    format!("line {}", 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count())
}

/// The suite that `text` describes. It is called `name` unless it names itself.
pub(crate) fn parse(text: &str, name: &str, catalog: &Catalog) -> Result<Suite> {
    let source = SuiteText { text, catalog };
    let table = syntax(text)?;
    let mut suite = Suite::new(name, Vec::new());
    for (key, value) in &table {
        match (key.get_ref().as_ref(), value.get_ref()) {
            ("figure" | "table", _) => {}
            ("grid", DeValue::Array(grids)) => {
                suite.grids = grids.iter().map(|grid| source.grid(grid)).collect::<Result<_>>()?
            }
            (setting, value) => {
                set(&mut suite, setting, value).with_context(|| source.line(key.span()))?
            }
        }
    }
    ensure!(!suite.grids.is_empty(), "the suite has no [[grid]]");
    suite.exhibits = exhibit::declared(&table, text)?;
    Ok(suite)
}

fn set(suite: &mut Suite, setting: &str, value: &DeValue<'_>) -> Result<()> {
    match setting {
        "name" => suite.name = word(value)?,
        "description" => suite.description = word(value)?,
        "seed" => {
            let words = match value.as_array() {
                Some(seeds) => seeds.iter().map(|seed| word(seed.get_ref())).try_collect()?,
                None => vec![word(value)?],
            };
            suite.seed = words.join(",").parse()?
        }
        "passes" => suite.passes = parse_passes(&word(value)?)?,
        "ring_rows" => suite.ring_rows = positive(&word(value)?)?,
        "budget" => suite.budget = parse_seconds(&word(value)?)?,
        "timeout" => suite.timeout = parse_seconds(&word(value)?)?,
        "latency" => suite.latency = word(value)?.parse().ok().context("write true or false")?,
        "count" => suite.count = word(value)?.parse().ok().context("write true or false")?,
        "counters" => suite.counters = word(value)?.parse().ok().context("write true or false")?,
        "ordered" => suite.ordered = word(value)?.parse().ok().context("write true or false")?,
        "emulated_size" => suite.emulated_size = Some(positive(&word(value)?)?),
        "rounds" => {
            suite.rounds = parse_size(&word(value)?)?;
            ensure!(
                ROUNDS.contains(&suite.rounds),
                "rounds must be from {} to {}",
                ROUNDS.start(),
                ROUNDS.end()
            );
        }
        "grid" => bail!("start each grid with [[grid]], in two pairs of brackets"),
        axis if Grid::keys().any(|key| key == axis) => {
            bail!("`{axis}` is an axis, and belongs under a [[grid]] line")
        }
        _ => return Err(unknown("setting", setting, SETTINGS)),
    }
    Ok(())
}

struct SuiteText<'a> {
    text: &'a str,
    catalog: &'a Catalog,
}

impl SuiteText<'_> {
    fn line(&self, span: Range<usize>) -> String {
        line(self.text, span)
    }

    fn grid(&self, table: &Spanned<DeValue<'_>>) -> Result<Grid> {
        let entries = table
            .get_ref()
            .as_table()
            .with_context(|| format!("{}: a grid is a table of axes", self.line(table.span())))?;
        let mut grid = Grid::new(self.catalog);
        // An input comes first, since it decides which other axes can be set.
        for (key, value) in entries.iter().sorted_by_key(|(key, _)| key.get_ref() != "input") {
            match key.get_ref().as_ref() {
                "params" => {}
                setting if SETTINGS.contains(&setting) => {
                    bail!(
                        "{}: `{setting}` is for the whole suite, and belongs above the first [[grid]]",
                        self.line(key.span())
                    )
                }
                axis => self.set_list(axis, value, |words| grid.set(axis, words, self.catalog))?,
            }
        }
        if let Some(params) = entries.get("params") {
            self.params(&mut grid, "", params)?;
        }
        Ok(grid)
    }

    /// Takes `radix.bits = ...` as TOML nests it, and `"radix.bits" = ...` too.
    fn params(&self, grid: &mut Grid, target: &str, value: &Spanned<DeValue<'_>>) -> Result<()> {
        if let Some(table) = value.get_ref().as_table() {
            let prefix = if target.is_empty() { String::new() } else { format!("{target}.") };
            return table.iter().try_for_each(|(key, value)| {
                self.params(grid, &format!("{prefix}{}", key.get_ref()), value)
            });
        }
        self.set_list("params", value, |values| {
            let (axis, owner) = grid.set_param(target, values, self.catalog)?;
            ensure!(grid.uses(owner), "`{owner}` is not in this grid's {axis}");
            Ok(())
        })
    }

    /// Gives `set` the value or list of values under `key`. It gets each value alone first, so
    /// that a mistake in a long list is named with its own line.
    fn set_list(
        &self,
        key: &str,
        value: &Spanned<DeValue<'_>>,
        mut set: impl FnMut(&[String]) -> Result<()>,
    ) -> Result<()> {
        let place = |value: &Spanned<DeValue<'_>>| format!("{}: {key}", self.line(value.span()));
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |array| array);
        let mut words = Vec::new();
        for item in items {
            words.push(word(item.get_ref()).with_context(|| place(item))?);
            set(&words[words.len() - 1..]).with_context(|| place(item))?;
        }
        set(&words).with_context(|| place(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUITE: &str = "seed = 7\n\n[[grid]]\nalgo = [\"radix\", \"heap\"]\nn = [1e3, \"2^11\", 50_257]\nk = \"1%\"\nparams.radix.bits = [4, 8]\n";

    #[test]
    fn a_suite_reads_the_same_however_it_was_saved() {
        let catalog = Catalog::builtin();
        let clean = parse(SUITE, "mine", &catalog).unwrap();
        let grid = &clean.grids[0];
        assert_eq!(
            (clean.seed.to_string(), grid.values("n").join(" "), grid.values("k").join(" ")),
            ("7".into(), "1000 2048 50257".into(), "1%".into())
        );
        assert_eq!(grid.params["radix"]["bits"], ["4", "8"]);

        let windows = format!("\u{feff}{}", SUITE.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let quoted = SUITE.replace("radix.bits", "\"radix.bits\"");
        let dir = tempfile::tempdir().unwrap();
        for bytes in [windows.into_bytes(), utf16, quoted.into_bytes()] {
            std::fs::write(dir.path().join("mine.toml"), bytes).unwrap();
            assert_eq!(read(&dir.path().join("mine.toml"), &catalog).unwrap(), clean);
        }
    }

    #[test]
    fn another_encoding_is_refused_only_where_it_would_change_a_value() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |start: &[u8]| {
            std::fs::write(&file, [start, SUITE.as_bytes()].concat()).unwrap();
            read(file.path(), &Catalog::builtin())
        };
        assert_eq!(read(b"# Gr\xf6\xdfe\n").unwrap().seed.to_string(), "7");
        assert!(read(b"name = 'Gr\xf6\xdfe'\n").unwrap_err().to_string().contains("UTF-8"));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let mistakes = [
            ("seed = 7", "sead = 7", "line 1: unknown setting `sead`; did you mean `seed`"),
            ("seed = 7", "seed = [7, 8, 7]", "line 1: a seed is given twice"),
            ("seed = 7", "seed = []", "line 1: a seed is a whole number"),
            ("seed = 7", "n = 7", "line 1: `n` is an axis"),
            ("[[grid]]", "[grid]", "line 3: start each grid with [[grid]]"),
            ("\"heap\"", "\n\n\"haep\"", "line 6: algo: unknown plugin `haep`"),
            ("1e3", "0", "line 5: n: the least value is 1"),
            (
                "\"2^11\"",
                "2^11",
                "line 5: string values must be quoted, expected literal string; put a size in quotes",
            ),
            ("k = \"1%\"", "k = []", "line 6: k: the list is empty"),
            ("k = \"1%\"", "timeout = 3", "line 6: `timeout` is for the whole suite"),
            ("k = ", "dsit = ", "line 6: dsit: unknown axis `dsit`; did you mean `dist`"),
            ("[4, 8]", "[4, 99]", "line 7: params: `radix.bits` cannot be `99`"),
            ("\"radix\", ", "", "line 7: params: `radix` is not in this grid's algo"),
        ];
        for (right, wrong, expected) in mistakes {
            let message = format!(
                "{:#}",
                parse(&SUITE.replace(right, wrong), "mine", &Catalog::builtin()).unwrap_err()
            );
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
