//! Rows of values whose type is known only at run time.

use std::any::Any;

use memmap2::Mmap;
use topk_lab::{DType, Element, with_element};

use crate::format::{Format, Number, from_bits, to_bits};
use crate::{Error, Fault};

/// A conversion decodes this many values and then encodes them, so that its code is compiled for each
/// type, and not for each pair.
const CONVERTED_AT_ONCE: usize = 256;

/// Row-major values of one element type, as [`read`](crate::read) returns them.
#[derive(Debug)]
pub struct Matrix {
    dtype: DType,
    rows: usize,
    n: usize,
    ragged: Option<Ragged>,
    /// For each value that was skipped, in order: its row, and the values that the row keeps before it.
    gaps: Vec<(usize, usize)>,
    values: Values,
}

#[derive(Debug)]
enum Values {
    /// A `Vec` of the matrix's element type.
    Owned(Box<dyn Any + Send + Sync>),
    /// A temporary file of that type.
    Mapped(Mmap),
}

/// The rows and the row length of an array with these axes.
pub(crate) fn flatten(shape: &[usize]) -> (usize, usize) {
    let (&n, leading) = shape.split_last().unwrap_or((&1, &[]));
    (leading.iter().product(), n)
}

/// Rows of unequal length, which lie end to end.
#[derive(Clone, Debug)]
struct Ragged {
    lens: Vec<u32>,
    starts: Vec<usize>,
}

impl Matrix {
    pub(crate) fn new<T: Element>(rows: usize, n: usize, values: Vec<T>) -> Self {
        Self {
            dtype: T::DTYPE,
            rows,
            n,
            ragged: None,
            gaps: Vec::new(),
            values: Values::Owned(Box::new(values)),
        }
    }

    pub(crate) fn mapped(dtype: DType, (rows, n): (usize, usize), map: Mmap) -> Self {
        Self { dtype, rows, n, ragged: None, gaps: Vec::new(), values: Values::Mapped(map) }
    }

    /// Shortens the rows of a matrix whose values lack those at `places`, which rise, and which
    /// count through the rows as the file has them.
    pub(crate) fn with_gaps(self, places: &[usize]) -> Result<Self, Fault> {
        if places.is_empty() {
            return Ok(self);
        }
        let n = u32::try_from(self.n).map_err(|_| Fault::TooLarge)?;
        let mut lens = self.row_lens().map_or_else(|| vec![n; self.rows], <[u32]>::to_vec);
        let mut gaps = Vec::with_capacity(places.len());
        let (mut last_row, mut skipped) = (0, 0);
        for (row, index) in places.iter().map(|&place| self.row_and_index(place)) {
            skipped = if row == last_row { skipped } else { 0 };
            gaps.push((row, index - skipped));
            (last_row, skipped) = (row, skipped + 1);
            lens[row] -= 1;
        }
        Ok(Self { gaps, ..self.with_row_lens(lens) })
    }

    /// The same values, cut into rows of these lengths.
    pub(crate) fn with_row_lens(self, lens: Vec<u32>) -> Self {
        let starts = lens
            .iter()
            .scan(0, |end, &len| Some(std::mem::replace(end, *end + len as usize)))
            .collect();
        let n = lens.iter().max().map_or(0, |&len| len as usize);
        let (rows, differ) = (lens.len(), lens.iter().any(|&len| len as usize != n));
        Self { rows, n, ragged: differ.then_some(Ragged { lens, starts }), ..self }
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of each row, or of the longest if they are ragged.
    pub fn n(&self) -> usize {
        self.n
    }

    /// The length of each row, if they are not all [`n`](Self::n) long.
    pub fn row_lens(&self) -> Option<&[u32]> {
        self.ragged.as_ref().map(|ragged| ragged.lens.as_slice())
    }

    /// One row, at its own length, or `None` if there is no such row or `T` is not the element type.
    pub fn row<T: Element>(&self, row: usize) -> Option<&[T]> {
        let (start, len) = match &self.ragged {
            _ if row >= self.rows => return None,
            Some(ragged) => (ragged.starts[row], ragged.lens[row] as usize),
            None => (row * self.n, self.n),
        };
        Some(&self.values()?[start..start + len])
    }

    /// The index that the file gives to the value at `index` of a row. It also counts the values
    /// that were [skipped](crate::Missing::Skip). For the row's length it is the length in the file.
    pub fn index_in_file(&self, row: usize, index: usize) -> usize {
        let up_to_here = self.gaps.partition_point(|&gap| gap <= (row, index));
        index + up_to_here - self.gaps.partition_point(|gap| gap.0 < row)
    }

    /// The matrix with `filler` in the place of each skipped value. Panics if `T` is not its type.
    #[must_use]
    pub fn fill_gaps<T: Element>(self, filler: T) -> Self {
        if self.gaps.is_empty() {
            return self;
        }
        let (mut values, mut lens) = (Vec::new(), Vec::new());
        for number in 0..self.rows {
            let (row, start) =
                (self.row::<T>(number).expect("T is the matrix's type"), values.len());
            values.resize(start + self.index_in_file(number, row.len()), filler);
            for (index, &value) in row.iter().enumerate() {
                values[start + self.index_in_file(number, index)] = value;
            }
            lens.push((values.len() - start) as u32);
        }
        Self::new(0, 0, values).with_row_lens(lens)
    }

    /// Every value, row after row, or `None` if `T` is not the element type.
    ///
    /// Ragged rows are not padded, so there may be far fewer than `rows * n`: see [`row`](Self::row).
    pub fn values<T: Element>(&self) -> Option<&[T]> {
        match &self.values {
            Values::Owned(values) => values.downcast_ref::<Vec<T>>().map(Vec::as_slice),
            Values::Mapped(map) => (T::DTYPE == self.dtype).then(|| bytemuck::cast_slice(map)),
        }
    }

    /// The matrix in another type. Each value is rounded once, to nearest with ties to even, so
    /// one that is too large for a float type becomes an infinity, or in `f8e4m3` its greatest number.
    ///
    /// # Errors
    ///
    /// [`Error::Unrepresentable`] names the first value that an integer type cannot hold.
    pub fn convert(self, dtype: DType) -> Result<Self, Error> {
        if dtype == self.dtype {
            return Ok(self);
        }
        with_element!(dtype, T => self.rounded::<T>())
    }

    fn row_and_index(&self, place: usize) -> (usize, usize) {
        let Some(Ragged { starts, .. }) = &self.ragged else {
            return (place / self.n, place % self.n);
        };
        let row = starts.partition_point(|&start| start <= place) - 1;
        (row, place - starts[row])
    }

    fn own<S: Element>(&self) -> &[S] {
        self.values().expect("S is the matrix's own type")
    }

    /// The values from `start` on, as many as `numbers` has places.
    fn decode(&self, start: usize, numbers: &mut [Number]) {
        with_element!(self.dtype, S => {
            for (number, &value) in numbers.iter_mut().zip(&self.own::<S>()[start..]) {
                *number = Format::of(S::DTYPE).decode(to_bits(value));
            }
        });
    }

    fn unrepresentable(&self, place: usize, dtype: DType) -> Error {
        let (row, index) = self.row_and_index(place);
        let value = with_element!(self.dtype, S => format!("{:?}", self.own::<S>()[place]));
        Error::Unrepresentable { row, index: self.index_in_file(row, index), value, dtype }
    }

    fn rounded<T: Element>(&self) -> Result<Self, Error> {
        let (count, mut values) =
            (with_element!(self.dtype, S => self.own::<S>().len()), Vec::new());
        values.try_reserve_exact(count).map_err(|_| Error::Memory { count, dtype: T::DTYPE })?;
        let mut numbers = [Number::Integer(0); CONVERTED_AT_ONCE];
        while values.len() < count {
            let numbers = &mut numbers[..CONVERTED_AT_ONCE.min(count - values.len())];
            self.decode(values.len(), numbers);
            for &mut number in numbers {
                let bits = Format::of(T::DTYPE).encode(number);
                let bits = bits.ok_or_else(|| self.unrepresentable(values.len(), T::DTYPE))?;
                values.push(from_bits::<T>(bits));
            }
        }
        let (ragged, gaps) = (self.ragged.clone(), self.gaps.clone());
        Ok(Self { ragged, gaps, ..Self::new(self.rows, self.n, values) })
    }
}

#[cfg(test)]
mod tests;
