//! What can go wrong in reading or converting a matrix.

use std::cmp::Ordering;
use std::io;
use std::path::{Path, PathBuf};

use topk_lab::DType;

/// A failure to read or convert a [`Matrix`](crate::Matrix). Its message is complete in itself.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("{}: {fault}", describe(path))]
    File {
        /// The path as it was given.
        path: PathBuf,
        /// What was wrong with the file.
        fault: Fault,
    },
    /// An integer type cannot hold a value: it is a NaN, or out of range.
    #[error(
        "{value}, at row {row}, index {index} (counting from 0), does not fit in {dtype}; \
         choose a type that holds it"
    )]
    Unrepresentable {
        /// The value's row.
        row: usize,
        /// The value's index in its row.
        index: usize,
        /// The value, as text.
        value: String,
        /// The type that was asked for.
        dtype: DType,
    },
    /// The converted values could not be allocated.
    #[error("there is not enough memory for {count} values of {dtype}")]
    Memory {
        /// The number of values.
        count: usize,
        /// The type that was asked for.
        dtype: DType,
    },
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The system could not open it, read it, or find the memory for it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It has no bytes.
    #[error("it is empty")]
    Empty,
    /// It is text without a number.
    #[error("it holds no numbers")]
    NoNumbers,
    /// It is in some other format.
    #[error(
        "it is not .npy, .npz, safetensors, or text in UTF-8 or in UTF-16 with a byte-order mark"
    )]
    Binary,
    /// The fault arose from text that is in some other encoding.
    #[error("its encoding is not UTF-8, so some characters cannot be read; save it as UTF-8 ({0})")]
    Encoding(Box<Fault>),
    /// Its text cannot be read at some place.
    #[error("line {line}, character {character}: {reason}")]
    Text {
        /// The line, counting from 1.
        line: usize,
        /// The place in the line, counting from 1.
        character: usize,
        /// What is wrong there.
        reason: String,
    },
    /// A tensor or column must be chosen, or the chosen one is not there, as the text explains.
    #[error("{0}")]
    Choice(String),
    /// Reading it would pass the [memory limit](crate::ReadOptions::with_memory_limit).
    #[error("it does not fit in memory; an uncompressed .npy file in C order may be of any size")]
    TooLarge,
    /// It is in a known format that is not read.
    #[error("it is {format}; convert it with: {command}")]
    Foreign {
        /// The format's name.
        format: &'static str,
        /// A shell command that converts the file `FILE`.
        command: &'static str,
    },
    /// It is a .npy file of two-byte values that have no type.
    #[error(
        "it holds two-byte values of no stated type (V2), as NumPy saves bfloat16; give --dtype bf16 \
         if that is what they are"
    )]
    MaybeBf16,
    /// It is a .npy file of one-byte values that have no type.
    #[error(
        "it holds one-byte values of no stated type (V1), as NumPy saves float8_e4m3fn; give --dtype \
         f8e4m3 if that is what they are"
    )]
    MaybeFp8,
    /// Its header is cut off or malformed, for the reason given.
    #[error("bad header: {0}")]
    Header(String),
    /// It holds something other than real numbers of up to 64 bits, which the text describes.
    #[error(
        "it holds {0}; save it as floats of 16 to 64 bits, float8_e4m3fn, float8_e5m2, integers or booleans"
    )]
    Unsupported(String),
    /// It ends before its array does.
    #[error("it is cut off: the header claims {claimed} bytes of data, and {found} follow")]
    CutOff {
        /// The bytes of data that the header implies.
        claimed: u64,
        /// The bytes that follow the header.
        found: u64,
    },
    /// It goes on after its array.
    #[error("more data follows the array's {claimed} bytes; save one array to a file")]
    Trailing {
        /// The bytes of data that the header implies.
        claimed: u64,
    },
}

impl Fault {
    /// Compares the bytes of data that a header claims with those that follow it.
    pub(crate) fn check_length(claimed: u64, found: u64) -> Result<(), Self> {
        match found.cmp(&claimed) {
            Ordering::Less => Err(Self::CutOff { claimed, found }),
            Ordering::Equal => Ok(()),
            Ordering::Greater => Err(Self::Trailing { claimed }),
        }
    }

    /// A fault in text, with one more thing that the user could do about it.
    pub(crate) fn with_advice(mut self, advice: &str) -> Self {
        if let Self::Text { reason, .. } = &mut self {
            *reason = format!("{reason}; {advice}");
        }
        self
    }

    /// The fault when `name` is none of the `known` things of some `kind`, or no name was given.
    pub(crate) fn choice(kind: &str, flag: &str, name: Option<&str>, known: &[String]) -> Self {
        const SHOWN: usize = 12;
        let mut list: Vec<_> = known.iter().take(SHOWN).map(|name| quoted(name)).collect();
        if known.len() > SHOWN {
            list.push(format!("and {} more", known.len() - SHOWN));
        }
        let list = list.join(", ");
        let likeness = |known: &&String| strsim::jaro_winkler(name.unwrap_or_default(), known);
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        Self::Choice(match (name.map(quoted), nearest.map(|name| quoted(name))) {
            (None, None) => format!("it has no {kind}s"),
            (Some(name), None) => format!("it has no {kind} {name}, nor any other with a name"),
            (None, Some(_)) => format!("it has several {kind}s; choose with {flag} from {list}"),
            (Some(name), Some(nearest)) => {
                format!("it has no {kind} {name}; did you mean {nearest}? It has {list}")
            }
        })
    }
}

/// A file's own text, fit for one line of a message.
pub(crate) fn quoted(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(80)];
    format!("`{}{}`", shown.escape_debug(), if shown.len() < text.len() { "..." } else { "" })
}

pub(crate) fn in_file(path: &Path, fault: Fault) -> Error {
    Error::File { path: path.to_owned(), fault }
}

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn describe(path: &Path) -> String {
    let spell = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    match is_standard_input(path) {
        true => "standard input".into(),
        false => path.to_string_lossy().chars().map(spell).collect(),
    }
}
