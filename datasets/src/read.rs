//! The way in to every reader.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use topk_lab::{DType, with_element};

use crate::error::in_file;
use crate::input::{Input, Unchanged};
use crate::npy::archive;
use crate::{Array, Blocks, Error, Fault, Matrix, ReadOptions, foreign, npy, tensors, text, whole};

/// Enough of a file to tell its format.
const START_BYTES: u64 = 16;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";

/// Reads a .npy, .npz, safetensors, CSV, TSV, plain text or JSON file, which may be under gzip. If
/// `path` is `-`, it reads standard input.
///
/// The contents decide the format. The matrix is a copy, so the file may change afterwards. A
/// change while it is being read is an error.
///
/// The last axis is the row, and leading axes flatten into rows. Booleans become `u8`.
///
/// ```
/// use topk_datasets::{ReadOptions, read};
/// let logits = read("samples/gpt2.npy".as_ref(), &ReadOptions::new())?;
/// assert_eq!((logits.rows(), logits.n()), (4, 50_257));
/// assert!(logits.values::<f32>().is_some());
/// # Ok::<(), topk_datasets::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::File`], with the path and the [`Fault`].
pub fn read(path: &Path, options: &ReadOptions) -> Result<Matrix, Error> {
    Source::open(path, options)?.read()
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Npy,
    Safetensors,
    Text,
}

/// An open file, to be read whole or in blocks. Every method's errors are those of [`read`].
///
/// ```
/// use topk_datasets::{ReadOptions, Source};
/// let mut source = Source::open("samples/gpt2.npy".as_ref(), &ReadOptions::new())?;
/// let array = source.array()?.expect("it is not text");
/// let mut blocks = source.blocks(&array, 1000, array.dtype())?;
/// assert_eq!(blocks.next_block()?.map(|block| block.matrix.n()), Some(1000));
/// # Ok::<(), topk_datasets::Error>(())
/// ```
pub struct Source {
    path: PathBuf,
    options: ReadOptions,
    input: Input,
    kind: Kind,
}

impl Source {
    /// Opens `path`, or standard input if that is `-`, and reads enough to tell its format.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        let input = Input::open(path).map_err(|error| in_file(path, error.into()))?;
        Self::new(path, input, options)
    }

    pub(crate) fn new(path: &Path, input: Input, options: &ReadOptions) -> Result<Self, Error> {
        let mut options = options.clone();
        let (input, kind) =
            unpack(path, input, &mut options).map_err(|fault| in_file(path, fault))?;
        Ok(Self { path: path.to_owned(), options, input, kind })
    }

    /// Reads the header of a binary file. Text has none.
    pub fn array(&mut self) -> Result<Option<Array>, Error> {
        self.header().map_err(|fault| in_file(&self.path, fault))
    }

    /// Reads the whole file.
    pub fn read(mut self) -> Result<Matrix, Error> {
        let (limit, length) = (self.options.limit, self.input.file.as_ref().map(Unchanged::len));
        let path = self.path.clone();
        if let Some(array) = self.array()? {
            let dtype = self.options.dtype.unwrap_or(array.dtype());
            // A false header is named as such, and not as a lack of memory.
            self.check_length(&array).map_err(|fault| in_file(&path, fault))?;
            let blocks = |most| self.blocks(&array, most, dtype);
            return whole::read(&path, &array, dtype, limit, length.is_some(), blocks);
        }
        let matrix = (limit.collect(self.input.bytes_from(0), length.unwrap_or(0)))
            .and_then(|bytes| text::parse(&bytes, &self.options))
            .map_err(|fault| in_file(&path, fault))?;
        let dtype = self.options.dtype.unwrap_or(matrix.dtype());
        if dtype != matrix.dtype() {
            let count =
                with_element!(matrix.dtype(), T => matrix.values::<T>().map_or(0, <[T]>::len));
            let both = count * (matrix.dtype().size() + dtype.size());
            limit.admit(both as u64).map_err(|fault| in_file(&path, fault))?;
        }
        matrix.convert(dtype)
    }

    /// Goes on to read this file's `array`, converted to `dtype`, in blocks of at most `most` values.
    /// If it lies by columns, a block has at least one whole column.
    pub fn blocks(self, array: &Array, most: usize, dtype: DType) -> Result<Blocks, Error> {
        let path = self.path.clone();
        let (values, to_the_end) = self.skip_to(array).map_err(|fault| in_file(&path, fault))?;
        Ok(Blocks::new(path, array.clone(), (most, dtype), values, to_the_end))
    }

    fn header(&mut self) -> Result<Option<Array>, Fault> {
        let (input, options) = (&mut self.input, &self.options);
        Ok(Some(match self.kind {
            Kind::Text => return Ok(None),
            Kind::Npy => npy::array(input.read_up_to(npy::LONGEST_HEADER)?, options.dtype)?,
            Kind::Safetensors => {
                let start = input.read_up_to(tensors::header_length(&input.start))?;
                tensors::array(start, options.tensor.as_deref())?
            }
        }))
    }

    /// Compares the header's claim with the length of a regular file. Other inputs have none yet.
    fn check_length(&self, array: &Array) -> Result<(), Fault> {
        let data =
            self.input.file.as_ref().map(|file| file.len().saturating_sub(array.header as u64));
        data.map_or(Ok(()), |found| Fault::check_length(array.claimed, found))
    }

    /// A reader at the array's first value, and whether the file's length is still unchecked.
    fn skip_to(mut self, array: &Array) -> Result<(Box<dyn Read>, bool), Fault> {
        self.check_length(array)?;
        if let Some(mut file) = self.input.file.take() {
            file.seek(SeekFrom::Start(array.header as u64 + array.offset))?;
            return Ok((Box::new(file), false));
        }
        let mut data = self.input.bytes_from(array.header);
        let found = io::copy(&mut data.by_ref().take(array.offset), &mut io::sink())?;
        if found < array.offset {
            return Err(Fault::CutOff { claimed: array.claimed, found });
        }
        Ok((Box::new(data), true))
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Source")
            .field("path", &self.path)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

/// Takes off gzip and zip, and tells the format of what is inside. A member of a zip archive is
/// held in memory, which is taken from the limit in `options`.
fn unpack(
    path: &Path,
    mut input: Input,
    options: &mut ReadOptions,
) -> Result<(Input, Kind), Fault> {
    let start = input.read_up_to(START_BYTES)?;
    // The length with which a safetensors file starts can spell any magic number.
    if start.starts_with(GZIP_MAGIC) && !tensors::is_start(start) {
        input = input.gunzip();
    }
    let start = input.read_up_to(START_BYTES)?;
    let kind = if archive::is_start(start) && !tensors::is_start(start) {
        let (name, limit) = (options.tensor.take(), options.limit);
        let member = match input.file.take() {
            Some(file) => archive::member(file, name.as_deref(), limit)?,
            None => {
                let zip = limit.collect(input.bytes_from(0), 0)?;
                archive::member(Cursor::new(&zip), name.as_deref(), limit.less(zip.len()))?
            }
        };
        options.limit = limit.less(member.len());
        input = Input::new(Cursor::new(member));
        Kind::Npy
    } else {
        kind(path, start)?
    };
    let refusal = match (kind, &options.column, &options.tensor) {
        (Kind::Npy | Kind::Safetensors, Some(_), _) => {
            "it is not a table with headings; leave out --column"
        }
        (Kind::Npy, _, Some(_)) => "it holds one array, with no name; leave out --tensor",
        _ => return Ok((input, kind)),
    };
    Err(Fault::Choice(refusal.into()))
}

/// The name counts only where the start says nothing, so that a damaged file is not taken for text.
fn kind(path: &Path, start: &[u8]) -> Result<Kind, Fault> {
    let is_named = |name| path.extension().is_some_and(|end| end.eq_ignore_ascii_case(name));
    match foreign::recognise(start) {
        _ if start.is_empty() => Err(Fault::Empty),
        _ if npy::is_start(start) => Ok(Kind::Npy),
        _ if tensors::is_start(start) => Ok(Kind::Safetensors),
        Some(format) => Err(foreign::refusal(format)),
        // The oldest protocols of pickle have no magic number.
        None if is_named("pkl") || is_named("pickle") => Err(foreign::refusal(foreign::PICKLE)),
        None if is_named("safetensors") => Ok(Kind::Safetensors),
        None if is_named("npy") => Ok(Kind::Npy),
        None => Ok(Kind::Text),
    }
}
