//! What the user says about a file: which part of it to read, and how it is written.

use topk_lab::DType;

use crate::limit::Limit;

/// Which part of a file to [`read`](crate::read), and what to allow.
///
/// ```
/// let options = topk_datasets::ReadOptions::new().with_column("score");
/// ```
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub(crate) tensor: Option<String>,
    pub(crate) column: Option<String>,
    pub(crate) ragged: bool,
    pub(crate) dtype: Option<DType>,
    pub(crate) text: TextOptions,
    pub(crate) limit: Limit,
}

impl ReadOptions {
    /// The whole of a file that holds one array, with rows of one length.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses an array of a safetensors or .npz file, or a member of a JSON object.
    #[must_use]
    pub fn with_tensor(self, name: impl Into<String>) -> Self {
        Self { tensor: Some(name.into()), ..self }
    }

    /// Chooses a column of a text file, by its heading, as the only row.
    #[must_use]
    pub fn with_column(self, name: impl Into<String>) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    /// Lets the rows of a text or JSON file differ in length.
    #[must_use]
    pub fn with_ragged(self, ragged: bool) -> Self {
        Self { ragged, ..self }
    }

    /// [Converts](crate::Matrix::convert) the values. `Bf16` or an 8-bit float also says what the
    /// values of a .npy file are, if they are of that size and the file has no name for them.
    #[must_use]
    pub fn with_dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Settles what a text file leaves in doubt.
    #[must_use]
    pub fn with_text(self, text: TextOptions) -> Self {
        Self { text, ..self }
    }

    /// Refuses a file whose contents and values take more than `bytes`. An uncompressed array in C
    /// order may be of any size, since a large one is copied to a temporary file.
    #[must_use]
    pub fn with_memory_limit(self, bytes: u64) -> Self {
        Self { limit: Limit(bytes), ..self }
    }
}

/// How a text file is written. What is left unset must be clear from the file, or is an error.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextOptions {
    /// What becomes of an empty cell, `NA` or `null`.
    pub missing: Option<Missing>,
    /// Whether a line without a value takes no index.
    pub skip_blank_lines: bool,
    /// The number of lines above the first row.
    pub header_lines: Option<usize>,
    /// The number of columns, on the left, that name the rows.
    pub index_columns: Option<usize>,
    /// The ASCII character between cells. A space stands for any run of spaces and tabs.
    pub separator: Option<u8>,
    /// The decimal mark. The other mark may then set off thousands.
    pub decimal: Option<Decimal>,
}

/// What becomes of a missing value. Either way, indices count it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    /// It is read as NaN.
    Nan,
    /// It is left out of its row: see [`Matrix::index_in_file`](crate::Matrix::index_in_file).
    Skip,
}

/// A decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decimal {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}
