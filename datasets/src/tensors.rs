//! safetensors files: the length of a JSON header, the header, and little-endian data.

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use topk_lab::DType;

use crate::Fault;
use crate::blocks::{Array, Stored};

const LENGTH_BYTES: usize = 8;
/// The safetensors library's own limit.
const MAX_HEADER: u64 = 100_000_000;

/// The format has no magic number, but no text has four zero bytes before the start of some JSON.
pub(crate) fn is_start(bytes: &[u8]) -> bool {
    matches!(bytes.get(4..9), Some([0, 0, 0, 0, b'{' | b' ' | b'\t' | b'\n' | b'\r']))
}

/// How much of a file that begins with `start` it takes to read the header, or to refuse it.
pub(crate) fn header_length(start: &[u8]) -> u64 {
    let length = start.first_chunk().map(|length| u64::from_le_bytes(*length));
    LENGTH_BYTES as u64 + length.filter(|&length| length <= MAX_HEADER).unwrap_or(0)
}

/// A tensor of a file whose header is in `start`.
pub(crate) fn array(start: &[u8], name: Option<&str>) -> Result<Array, Fault> {
    let (metadata, header) = header(start)?;
    let tensor = choose(&metadata, name)?;
    Ok(Array {
        shape: tensor.shape.clone(),
        fortran: false,
        stored: stored(tensor.dtype)?,
        header,
        offset: tensor.data_offsets.0 as u64,
        claimed: metadata.data_len() as u64,
    })
}

fn stored(stored: Dtype) -> Result<Stored, Fault> {
    let dtype = match stored {
        Dtype::F8_E4M3 => DType::F8E4M3,
        Dtype::F8_E5M2 => DType::F8E5M2,
        Dtype::F16 => DType::F16,
        Dtype::BF16 => DType::Bf16,
        Dtype::F32 => DType::F32,
        Dtype::F64 => DType::F64,
        Dtype::I8 => DType::I8,
        Dtype::BOOL | Dtype::U8 => DType::U8,
        Dtype::I16 => DType::I16,
        Dtype::U16 => DType::U16,
        Dtype::I32 => DType::I32,
        Dtype::U32 => DType::U32,
        Dtype::I64 => DType::I64,
        Dtype::U64 => DType::U64,
        other => return Err(Fault::Unsupported(format!("values of the type {other}"))),
    };
    Ok(Stored { dtype, swapped: cfg!(target_endian = "big"), boolean: stored == Dtype::BOOL })
}

/// The header, whose offsets and shapes the library has checked, and where the data starts.
fn header(bytes: &[u8]) -> Result<(Metadata, usize), Fault> {
    let cut_off = || Fault::Header(format!("the file is cut off after {} bytes", bytes.len()));
    let (length, rest) = bytes.split_first_chunk::<LENGTH_BYTES>().ok_or_else(cut_off)?;
    let length = u64::from_le_bytes(*length);
    if length > MAX_HEADER {
        return Err(Fault::Header(format!("it claims {length} bytes; the limit is {MAX_HEADER}")));
    }
    let text = rest.get(..length as usize).ok_or_else(cut_off)?;
    let metadata = serde_json::from_slice(text)
        .map_err(|error| Fault::Header(error.to_string().escape_debug().to_string()))?;
    Ok((metadata, LENGTH_BYTES + text.len()))
}

fn choose<'a>(metadata: &'a Metadata, name: Option<&str>) -> Result<&'a TensorInfo, Fault> {
    let names = metadata.offset_keys();
    let lone = if let [lone] = &names[..] { Some(lone.as_str()) } else { None };
    let tensor = name.or(lone).and_then(|name| metadata.info(name));
    tensor.ok_or_else(|| Fault::choice("tensor", "--tensor", name, &names))
}
