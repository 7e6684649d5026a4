//! A .npy or safetensors array, read front to back in blocks, so that it need not fit in memory.

use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

use bytemuck::Pod;
use topk_lab::{DType, with_element};

use crate::matrix::flatten;
use crate::npy::row_major_places;
use crate::{Error, Fault, Matrix};

/// Columns are reordered this many at a time, so that the lines which they lie in stay cached.
const TILE: usize = 64;

/// What a binary file's header says of the array to be read.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) shape: Vec<usize>,
    pub(crate) fortran: bool,
    pub(crate) stored: Stored,
    /// The bytes of the header.
    pub(crate) header: usize,
    /// The bytes of data that come before the array.
    pub(crate) offset: u64,
    /// The bytes of all the data.
    pub(crate) claimed: u64,
}

impl Array {
    /// The type that its values are read as.
    pub fn dtype(&self) -> DType {
        self.stored.dtype
    }

    /// The number of rows, and the length of each.
    pub fn rows_and_n(&self) -> (usize, usize) {
        flatten(&self.shape)
    }

    /// Whether it lies column after column, so that no row is whole until the file ends.
    pub fn is_by_columns(&self) -> bool {
        self.fortran && self.shape.iter().filter(|&&length| length > 1).count() > 1
    }
}

/// How one value lies in a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored {
    pub dtype: DType,
    /// Whether its byte order is not this machine's.
    pub swapped: bool,
    /// Whether every byte but 0 stands for 1.
    pub boolean: bool,
}

/// A part of an array: some whole rows, a part of one row, or some columns of every row.
#[derive(Debug)]
pub struct Block {
    /// The index of its first column.
    pub start: u64,
    /// Its values, row after row.
    pub matrix: Matrix,
}

/// The blocks of an array, from [`Source::blocks`](crate::Source::blocks).
pub struct Blocks {
    path: PathBuf,
    array: Array,
    most: usize,
    dtype: DType,
    source: Box<dyn Read>,
    /// Whether `source` goes on to the end of the file, whose length is still to be checked.
    to_the_end: bool,
    /// The values that have been read.
    done: usize,
    /// In an array that lies by columns, the number of each row in the order in which they come.
    row_numbers: Vec<usize>,
}

impl Blocks {
    /// `source` starts with the array's first value.
    pub(crate) fn new(
        path: PathBuf,
        array: Array,
        (most, dtype): (usize, DType),
        source: Box<dyn Read>,
        to_the_end: bool,
    ) -> Self {
        let row_numbers = match array.shape.split_last() {
            Some((&n, leading)) if n > 0 && array.is_by_columns() => {
                row_major_places(leading).take(array.rows_and_n().0).collect()
            }
            _ => Vec::new(),
        };
        Self { path, array, most: most.max(1), dtype, source, to_the_end, done: 0, row_numbers }
    }

    /// The next block, or `None` once the file has proved to be of the right length.
    ///
    /// # Errors
    ///
    /// As [`read`](crate::read) and [`Matrix::convert`].
    pub fn next_block(&mut self) -> Result<Option<Block>, Error> {
        let ((rows, n), done, most) = (self.array.rows_and_n(), self.done, self.most);
        if done == rows * n {
            return self.finish().map(|()| None).map_err(|fault| self.error(fault));
        }
        let ((first_row, start), shape) = if self.array.is_by_columns() {
            ((0, done / rows), (rows, (most / rows).clamp(1, n - done / rows)))
        } else if n <= most {
            ((done / n, 0), ((most / n).min(rows - done / n), n))
        } else {
            ((done / n, done % n), (1, most.min(n - done % n)))
        };
        let matrix = with_element!(self.array.dtype(), T => {
            self.values::<T>(shape).map(|values| Matrix::new(shape.0, shape.1, values))
        });
        match matrix.map_err(|fault| self.error(fault))?.convert(self.dtype) {
            Err(Error::Unrepresentable { row, index, value, dtype }) => {
                Err(Error::Unrepresentable {
                    row: first_row + row,
                    index: start + index,
                    value,
                    dtype,
                })
            }
            matrix => Ok(Some(Block { start: start as u64, matrix: matrix? })),
        }
    }

    /// The next `rows * n` values, row after row.
    fn values<S: Pod>(&mut self, (rows, n): (usize, usize)) -> Result<Vec<S>, Fault> {
        let mut values = vec![S::zeroed(); rows * n];
        self.fill(bytemuck::cast_slice_mut(&mut values))?;
        self.done += values.len();
        if self.array.stored.swapped {
            values.iter_mut().for_each(|value| bytemuck::bytes_of_mut(value).reverse());
        }
        if !self.array.is_by_columns() {
            return Ok(values);
        }
        let mut by_rows = vec![S::zeroed(); values.len()];
        for (tile, columns) in values.chunks(TILE * rows).enumerate() {
            for (place, &row) in self.row_numbers.iter().enumerate() {
                let own = columns[place..].iter().step_by(rows);
                by_rows[row * n + tile * TILE..]
                    .iter_mut()
                    .zip(own)
                    .for_each(|(to, &from)| *to = from);
            }
        }
        Ok(by_rows)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Fault> {
        let mut filled = 0;
        while filled < bytes.len() {
            match self.source.read(&mut bytes[filled..]) {
                Ok(0) => {
                    let (claimed, found) = (self.array.claimed, self.place() + filled as u64);
                    return Err(Fault::CutOff { claimed, found });
                }
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        if self.array.stored.boolean {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(())
    }

    /// The bytes of data that have been passed.
    fn place(&self) -> u64 {
        self.array.offset + self.done as u64 * self.array.dtype().size() as u64
    }

    fn finish(&mut self) -> Result<(), Fault> {
        if !std::mem::take(&mut self.to_the_end) {
            return Ok(());
        }
        let (claimed, place) = (self.array.claimed, self.place());
        let mut rest = self.source.by_ref().take((claimed - place).saturating_add(1));
        Fault::check_length(claimed, place + io::copy(&mut rest, &mut io::sink())?)
    }

    fn error(&self, fault: Fault) -> Error {
        Error::File { path: self.path.clone(), fault }
    }
}

impl std::fmt::Debug for Blocks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Blocks")
            .field("path", &self.path)
            .field("array", &self.array)
            .finish_non_exhaustive()
    }
}
