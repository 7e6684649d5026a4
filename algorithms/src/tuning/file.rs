//! The tuning file: plain text, with a section for each device.
//!
//! ```text
//! format 1
//!
//! device NVIDIA H100 80GB HBM3
//! kernels 9f3c41d27be05a68
//! cuda-auto bits=32 sorted rows=64 n=131072 k=64: route=maxima threads=512
//! cuda-auto bits=32 sorted rows=1 n=1048576 k=128:
//! ```
//!
//! A line with no choice says that the built-in rule was not beaten. Files can be joined end to end,
//! and then the later line for a class holds.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use super::Class;

const FIRST_LINE: &str = "format 1";
/// Room for tens of thousands of choices. A longer file is some other file.
const MOST_BYTES: u64 = 4 << 20;

/// The values of some of a plugin's parameters.
pub type Params = BTreeMap<String, String>;
/// What was chosen for each plugin and class.
pub type Choices = BTreeMap<(String, Class), Params>;

/// What choices are measured on, and hold for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// The name of the GPU or of the processor.
    pub device: String,
    /// A hash of the source of the kernels.
    pub kernels: u64,
}

/// The contents of a tuning file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tuning {
    /// The hash of the kernels, and the choices, for each device.
    sections: BTreeMap<String, (u64, Choices)>,
}

impl Tuning {
    /// Reads a file. The error for a damaged one is of the kind `InvalidData`.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut text = String::new();
        File::open(path)?.take(MOST_BYTES).read_to_string(&mut text)?;
        let parsed = match text.len() as u64 {
            MOST_BYTES => Err("it is too long for a tuning file".to_owned()),
            _ => text.parse(),
        };
        parsed.map_err(|fault| io::Error::new(io::ErrorKind::InvalidData, fault))
    }

    /// The choices that are committed to this crate, as the defaults of the GPUs that they name.
    pub fn built_in() -> Self {
        // A test makes sure that the file can be read.
        include_str!("defaults.txt").parse().unwrap_or_default()
    }

    /// The choices for a device, and the hash of the kernels that they were measured with.
    pub fn section(&self, device: &str) -> Option<(u64, &Choices)> {
        self.sections.get(device).map(|(kernels, choices)| (*kernels, choices))
    }

    /// The choices for a target, to be changed. Those that the device has for other kernels are
    /// dropped.
    pub fn choices_mut(&mut self, Target { device, kernels }: &Target) -> &mut Choices {
        let section = self.sections.entry(device.clone()).or_default();
        if section.0 != *kernels {
            *section = (*kernels, Choices::new());
        }
        &mut section.1
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{FIRST_LINE}")?;
        for (device, (kernels, choices)) in &self.sections {
            writeln!(f, "\ndevice {device}\nkernels {kernels:016x}")?;
            for ((plugin, class), params) in choices {
                write!(f, "{plugin} {class}:")?;
                params.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

impl FromStr for Tuning {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lines = (1..).zip(text.lines().map(str::trim));
        let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        if lines.next().is_none_or(|(_, line)| line != FIRST_LINE) {
            return Err(format!("it does not start with `{FIRST_LINE}`"));
        } else if !text.ends_with('\n') {
            return Err("its last line is cut short".into());
        }
        let (mut tuning, mut target) = (Self::default(), None);
        while let Some((number, line)) = lines.next() {
            let at = |fault: &str| format!("line {number}: {fault}");
            if let Some(device) = line.strip_prefix("device ") {
                let hash = lines.next().and_then(|(_, line)| line.strip_prefix("kernels "));
                let kernels = hash.and_then(|hash| u64::from_str_radix(hash, 16).ok());
                let kernels = kernels.ok_or_else(|| at("`kernels HASH` must follow a device"))?;
                target = Some(Target { device: device.to_owned(), kernels });
            } else if line != FIRST_LINE {
                let (key, params) = parse_choice(line).map_err(|fault| at(&fault))?;
                let target = target.as_ref().ok_or_else(|| at("`device NAME` must come first"))?;
                tuning.choices_mut(target).insert(key, params);
            }
        }
        Ok(tuning)
    }
}

fn parse_choice(line: &str) -> Result<((String, Class), Params), String> {
    let parts =
        line.split_once(' ').and_then(|(plugin, rest)| Some((plugin, rest.split_once(':')?)));
    let (plugin, (class, params)) = parts.ok_or("it is not `PLUGIN CLASS: NAME=VALUE ...`")?;
    let params = params.split_whitespace().map(|word| match word.split_once('=') {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => Err(format!("{word:?} is not NAME=VALUE")),
    });
    Ok(((plugin.to_owned(), class.parse()?), params.collect::<Result<_, _>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DType, Problem};

    const TEXT: &str = "format 1\n\ndevice A GPU\nkernels 00000000000000ab\n\
        p bits=16 sorted rows=1 n=8 k=1:\np bits=32 unsorted rows=4 n=1024 k=64: a=1 b=two\n";

    #[test]
    fn a_file_reads_back_and_a_choice_holds_for_its_whole_class() {
        let tuning: Tuning = TEXT.parse().unwrap();
        assert_eq!(tuning.to_string(), TEXT);
        assert_eq!(TEXT.repeat(2).parse(), Ok(tuning.clone()));
        let (kernels, choices) = tuning.section("A GPU").unwrap();
        let has = |dtype, n, k| {
            let problem = Problem::new(dtype, n, k).with_rows(3).with_sorted(false);
            choices.contains_key(&("p".to_owned(), Class::of(&problem)))
        };
        assert!(kernels == 0xab && has(DType::F32, 513, 64) && has(DType::I32, 1024, 33));
        assert!(
            !has(DType::F32, 512, 64) && !has(DType::F32, 1024, 65) && !has(DType::F16, 513, 64)
        );
    }

    #[test]
    fn damage_is_named() {
        for (from, to, fault) in [
            ("format 1", "format 2", "does not start"),
            ("two\n", "tw", "cut short"),
            ("kernels 0", "kernels x", "line 3"),
            ("n=1024", "n=1000", "line 6: \"n=1000\""),
            ("a=1", "a", "NAME=VALUE"),
            ("device A GPU\nkernels 00000000000000ab\n", "", "must come first"),
        ] {
            let error = TEXT.replace(from, to).parse::<Tuning>().unwrap_err();
            assert!(error.contains(fault), "{error}");
        }
    }

    #[cfg(all(feature = "lab", feature = "cuda"))]
    #[test]
    fn the_built_in_choices_are_ones_that_their_plugins_have() {
        let tuning: Tuning = include_str!("defaults.txt").parse().unwrap();
        let registry = crate::Registry::builtin();
        for ((plugin, _), params) in tuning.sections.values().flat_map(|(_, choices)| choices) {
            // The sampler is not in the registry.
            let Some(plugin) = registry.get(plugin) else { continue };
            for (name, value) in params {
                let problem = Problem::new(DType::F32, 1, 1).with_param(name, value);
                plugin.info().admit(&problem).unwrap();
            }
        }
    }
}
