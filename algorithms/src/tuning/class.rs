//! The problems that share a stored choice.

use std::fmt;
use std::str::FromStr;

use crate::Problem;

/// Problems with elements of one width and answers of one kind, whose rows, n and k round up to the
/// same powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    bits: usize,
    sorted: bool,
    rows: usize,
    n: usize,
    k: usize,
}

impl Class {
    /// The class of a problem.
    #[inline]
    pub fn of(problem: &Problem) -> Self {
        let round = |count: usize| count.checked_next_power_of_two().unwrap_or(usize::MAX);
        Self {
            bits: 8 * problem.dtype().size(),
            sorted: problem.sorted(),
            rows: round(problem.rows()),
            n: round(problem.n()),
            k: round(problem.k()),
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bits, sorted, rows, n, k } = self;
        let order = if *sorted { "sorted" } else { "unsorted" };
        write!(f, "bits={bits} {order} rows={rows} n={n} k={k}")
    }
}

impl FromStr for Class {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let [bits, order @ ("sorted" | "unsorted"), rows, n, k] = words[..] else {
            return Err("a class of shapes reads like `bits=32 sorted rows=1 n=1024 k=8`".into());
        };
        let power = |word: &str, name: &str| {
            let number = word.strip_prefix(name).and_then(|rest| rest.parse::<usize>().ok());
            number
                .filter(|number| number.is_power_of_two())
                .ok_or_else(|| format!("{word:?} is not `{name}` and a power of two"))
        };
        Ok(Self {
            bits: power(bits, "bits=")?,
            sorted: order == "sorted",
            rows: power(rows, "rows=")?,
            n: power(n, "n=")?,
            k: power(k, "k=")?,
        })
    }
}
