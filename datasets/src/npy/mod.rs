//! NumPy's .npy files.

pub(crate) mod archive;
mod header;
mod literal;

use std::ffi::c_long;

use topk_lab::DType;

use crate::blocks::{Array, Stored};
use crate::error::quoted;
use crate::input::Input;
use crate::{Fault, Matrix, ReadOptions, Source};

/// The magic, the version, the length and the text.
pub(crate) const LONGEST_HEADER: u64 = 12 + header::MAX_TEXT;

/// Whether `bytes` start as a .npy file does, as far as they go.
pub(crate) fn is_start(bytes: &[u8]) -> bool {
    bytes.iter().zip(header::MAGIC).all(|(byte, magic)| byte == magic)
}

/// The array of a file whose header is in `start`, for a user who asks for the type `wanted`.
pub(crate) fn array(mut start: &[u8], wanted: Option<DType>) -> Result<Array, Fault> {
    let header::Header { descr, fortran, shape, length } = header::read(&mut start)?;
    let stored = stored(&descr, wanted)?;
    let claimed = (shape.iter().product::<usize>() * stored.dtype.size()) as u64;
    Ok(Array { shape, fortran, stored, header: length, offset: 0, claimed })
}

/// A sample that is part of this crate.
pub(crate) fn embedded(file: &'static [u8]) -> Matrix {
    Source::new("sample.npy".as_ref(), Input::new(file), &ReadOptions::new())
        .and_then(Source::read)
        .expect("an embedded sample is a .npy file")
}

/// Reads a type in the spellings that `numpy.dtype` takes. Without `<` or `>`, the byte order is
/// this machine's.
fn stored(descr: &str, wanted: Option<DType>) -> Result<Stored, Fault> {
    let code = descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr);
    let boolean = matches!(code, "b1" | "?" | "bool");
    let is_long_64 = size_of::<c_long>() == 8;
    let dtype = match (code, wanted) {
        // Of the types of ml_dtypes, only this one tells NumPy that it is a float.
        ("f1", _) => DType::F8E5M2,
        ("f2" | "e" | "float16" | "half", _) => DType::F16,
        ("f4" | "f" | "float32" | "single", _) => DType::F32,
        ("f8" | "d" | "float64" | "double" | "float", _) => DType::F64,
        ("i1" | "b" | "int8", _) => DType::I8,
        ("i2" | "h" | "int16", _) => DType::I16,
        ("i4" | "i" | "int32", _) => DType::I32,
        ("i8" | "q" | "int64" | "int", _) => DType::I64,
        ("l", _) if is_long_64 => DType::I64,
        ("l", _) => DType::I32,
        ("u1" | "B" | "uint8", _) => DType::U8,
        ("u2" | "H" | "uint16", _) => DType::U16,
        ("u4" | "I" | "uint32", _) => DType::U32,
        ("u8" | "Q" | "uint64" | "uint", _) => DType::U64,
        ("L", _) if is_long_64 => DType::U64,
        ("L", _) => DType::U32,
        _ if boolean => DType::U8,
        ("V1", Some(DType::F8E4M3)) => DType::F8E4M3,
        ("V1", _) => return Err(Fault::MaybeFp8),
        ("V2", Some(DType::Bf16)) => DType::Bf16,
        ("V2", _) => return Err(Fault::MaybeBf16),
        _ => {
            let what = match code.as_bytes() {
                b"f12" | b"f16" | b"g" => "long doubles",
                [b'c' | b'F' | b'D', ..] => "complex numbers",
                [b'O', ..] => "pickled Python objects",
                [b'S' | b'U', ..] => "strings",
                [b'M' | b'm', ..] => "dates or durations",
                _ => "values of an unknown type",
            };
            return Err(Fault::Unsupported(format!("{what} ({})", quoted(descr))));
        }
    };
    let other_order = if cfg!(target_endian = "big") { '<' } else { '>' };
    Ok(Stored { dtype, swapped: dtype.size() > 1 && descr.starts_with(other_order), boolean })
}

/// Where each value of a Fortran-order array belongs: an odometer whose first axis turns fastest.
pub(crate) fn row_major_places(shape: &[usize]) -> impl Iterator<Item = usize> {
    struct Axis {
        length: usize,
        stride: usize,
        index: usize,
    }
    let mut axes: Vec<Axis> = (0..shape.len())
        .filter(|&axis| shape[axis] > 1)
        .map(|axis| Axis {
            length: shape[axis],
            stride: shape[axis + 1..].iter().product(),
            index: 0,
        })
        .collect();
    std::iter::successors(Some(0), move |&(mut place)| {
        for axis in &mut axes {
            axis.index += 1;
            if axis.index < axis.length {
                return Some(place + axis.stride);
            }
            axis.index = 0;
            place -= (axis.length - 1) * axis.stride;
        }
        None
    })
}
