//! The reader, on files that numpy wrote (see numpy/write.py) and on damaged copies of them.

use std::fs;
use std::path::{Path, PathBuf};

use topk_datasets::{Error, Fault, Matrix, ReadOptions};
use topk_lab::{DType, Element, f16};

use super::{fault, outcome};

fn read(path: &Path) -> Result<Matrix, Error> {
    topk_datasets::read(path, &ReadOptions::new())
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/numpy").join(name)
}

fn values<T: Element>(name: &str) -> Vec<T> {
    read(&fixture(name)).unwrap().values().unwrap().to_vec()
}

fn read_bytes(bytes: &[u8]) -> Result<Matrix, Error> {
    super::read_bytes(bytes, &ReadOptions::new())
}

fn with_shape(shape: &str) -> Vec<u8> {
    header("<f4", shape)
}

pub(crate) fn header(descr: &str, shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

#[test]
fn two_bytes_of_no_type_are_bf16_only_if_the_user_says_so() {
    let file = [header("<V2", "(2,)"), vec![0xc0, 0x3f, 0x00, 0xc0]].concat();
    let read_as = |dtype| outcome(&file, &ReadOptions::new().with_dtype(dtype));
    assert_eq!(read_as(DType::Bf16), "bf16 [[1.5, -2.0]]");
    assert!(read_as(DType::F16).contains("--dtype bf16"));
}

#[test]
fn one_byte_of_no_type_is_fp8_only_if_the_user_says_so() {
    let file = |descr| [header(descr, "(3,)"), vec![0x3c, 0xc0, 0x7b]].concat();
    let (plain, of) = (ReadOptions::new(), |dtype| ReadOptions::new().with_dtype(dtype));
    assert_eq!(outcome(file("<V1"), &of(DType::F8E4M3)), "f8e4m3 [[1.5, -2.0, 352.0]]");
    assert_eq!(outcome(file("<f1"), &plain), "f8e5m2 [[1.0, -2.0, 57344.0]]");
    assert_eq!(outcome(file("<f1"), &of(DType::F8E4M3)), "f8e4m3 [[1.0, -2.0, 448.0]]");
    for options in [plain, of(DType::U8)] {
        assert!(outcome(file("<V1"), &options).contains("--dtype f8e4m3"));
    }
}

#[test]
fn any_order_byte_order_and_version_gives_the_same_rows() {
    let expected: Vec<u32> = (0..24).collect();
    for (name, dtype) in [
        ("f4.npy", DType::F32),
        ("f8-big-fortran.npy", DType::F64),
        ("f2-fortran.npy", DType::F16),
        ("archive.npz", DType::I64),
        ("version-2.npy", DType::F32),
        ("version-3.npy", DType::F32),
    ] {
        let matrix = read(&fixture(name)).unwrap();
        assert_eq!((matrix.dtype(), matrix.rows(), matrix.n()), (dtype, 6, 4), "{name}");
        assert_eq!(matrix.convert(DType::U32).unwrap().values(), Some(&expected[..]), "{name}");
    }
}

#[test]
fn no_value_changes() {
    assert_eq!(values::<i8>("i1.npy"), [-128, 1, 127]);
    assert_eq!(values::<i16>("i2.npy"), [-32_768, 1, 32_767]);
    assert_eq!(values::<i32>("i4.npy"), [i32::MIN, 1, i32::MAX]);
    assert_eq!(values::<i64>("i8.npy"), [i64::MIN, 1, i64::MAX]);
    assert_eq!(values::<u8>("u1.npy"), [0, 1, 255]);
    assert_eq!(values::<u16>("u2.npy"), [0, 1, 65_535]);
    assert_eq!(values::<u32>("u4.npy"), [0, 1, u32::MAX]);
    assert_eq!(values::<u64>("u8.npy"), [0, 1, u64::MAX]);
    assert_eq!(values::<u8>("bool.npy"), [0, 1, 1]);
    assert_eq!(values::<f32>("scalar.npy"), [2.5]);
    let special: Vec<u16> = values("f2-special.npy").into_iter().map(f16::to_bits).collect();
    assert_eq!(special, [0xfe01, 0x7c00, 0x8000]);
}

#[test]
fn every_shape_is_rows() {
    for (name, rows, n) in
        [("scalar.npy", 1, 1), ("i4.npy", 1, 3), ("no-rows.npy", 0, 5), ("empty-rows.npy", 3, 0)]
    {
        let matrix = read(&fixture(name)).unwrap();
        assert_eq!((matrix.rows(), matrix.n()), (rows, n), "{name}");
    }
}

#[test]
fn other_contents_are_refused_by_name() {
    for (name, word) in [
        ("object.npy", "objects"),
        ("complex.npy", "complex"),
        ("string.npy", "strings"),
        ("duration.npy", "durations"),
        ("structured.npy", "structured"),
    ] {
        let fault = fault(read(&fixture(name)));
        assert!(matches!(&fault, Fault::Unsupported(what) if what.contains(word)), "{fault}");
    }
    assert!(matches!(fault(read(&fixture("missing.npy"))), Fault::Io(_)));
    assert!(matches!(fault(read(&fixture("."))), Fault::Io(_)));
}

#[test]
fn a_file_of_any_other_length_is_refused() {
    let whole = fs::read(fixture("f4.npy")).unwrap();
    for length in 0..whole.len() {
        match (length, fault(read_bytes(&whole[..length]))) {
            (0, Fault::Empty) => {}
            (1..128, Fault::Header(reason)) => assert!(reason.contains("cut off"), "{reason}"),
            (128.., Fault::CutOff { claimed: 96, found }) => assert_eq!(found, length as u64 - 128),
            (_, fault) => panic!("{length} bytes: {fault}"),
        }
    }
    assert!(matches!(fault(read_bytes(&whole.repeat(2))), Fault::Trailing { claimed: 96 }));
}

#[test]
fn a_false_header_is_refused_without_allocating() {
    let petabytes = with_shape("(1000000000, 1000000)");
    assert!(matches!(fault(read_bytes(&petabytes)), Fault::CutOff { found: 0, .. }));
    let deep = "(".repeat(20_000) + &")".repeat(20_000);
    for shape in [
        "(4294967296, 4294967296)",
        "(0, 4294967296, 4294967296)",
        "(99999999999999999999999,)",
        "(-1,)",
        "(1.5,)",
        "None",
        &deep,
    ] {
        assert!(matches!(fault(read_bytes(&with_shape(shape))), Fault::Header(_)), "{shape}");
    }
    assert!(matches!(fault(read_bytes(b"\x93NUMPY\x02\x00\xff\xff\xff\xff")), Fault::Header(_)));
}

#[test]
fn a_damaged_header_is_refused_or_changes_no_length() {
    let whole = fs::read(fixture("f4.npy")).unwrap();
    for place in 0..128 {
        for byte in *b"\0\xff9(]',\\" {
            let mut damaged = whole.clone();
            damaged[place] = byte;
            match read_bytes(&damaged) {
                Ok(matrix) => assert_eq!(matrix.rows() * matrix.n(), 24),
                refusal => drop(fault(refusal)),
            }
        }
    }
}

/// A pipe has no length to check beforehand. Standard input is read in the same way.
#[cfg(unix)]
#[test]
fn a_pipe_is_read_and_checked_like_a_file() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let piped = |bytes: &[u8]| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(bytes).unwrap();
        drop(writer);
        read(format!("/dev/fd/{}", reader.as_raw_fd()).as_ref())
    };
    let whole = fs::read(fixture("f4.npy")).unwrap();
    assert_eq!(piped(&whole).unwrap().values(), Some(&values::<f32>("f4.npy")[..]));
    assert!(matches!(fault(piped(&whole[..200])), Fault::CutOff { claimed: 96, found: 72 }));
    assert!(matches!(fault(piped(&whole.repeat(2))), Fault::Trailing { claimed: 96 }));
    assert!(matches!(fault(piped(&with_shape("(1000000000, 1000000)"))), Fault::TooLarge));
}

#[test]
fn a_file_in_c_order_needs_no_memory() {
    let values: Vec<f32> = (0..1 << 18).map(|x| x as f32).collect();
    let mut file = with_shape(&format!("{:64}", "(2, 131072)"));
    assert_eq!(file.len() % 4, 0);
    file.extend(bytemuck::cast_slice(&values));
    let no_memory = ReadOptions::new().with_memory_limit(0);
    assert_eq!(super::read_bytes(&file, &no_memory).unwrap().row(1), Some(&values[1 << 17..]));
    let by_columns = fs::read(fixture("f2-fortran.npy")).unwrap();
    assert!(matches!(fault(super::read_bytes(by_columns, &no_memory)), Fault::TooLarge));
}
