//! safetensors files, as the format's own library writes them.

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use topk_datasets::{Fault, ReadOptions};
use topk_lab::bf16;

use super::{fault, outcome, read_bytes};

fn file(tensors: &[(&str, Dtype, &[usize], &[u8])]) -> Vec<u8> {
    let views = tensors.iter().map(|&(name, dtype, shape, data)| {
        (name, TensorView::new(dtype, shape.to_vec(), data).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

#[test]
fn a_tensor_is_chosen_by_name_unless_it_is_alone() {
    let halves = [1.5, -2.0].map(bf16::from_f32);
    let tensors = [
        ("logits", Dtype::BF16, &[2, 1, 1][..], bytemuck::cast_slice(&halves)),
        ("small", Dtype::I8, &[2], &[255, 7]),
        ("truths", Dtype::BOOL, &[3], &[255, 0, 1]),
        ("e4m3", Dtype::F8_E4M3, &[2], &[0x3c, 0xfe]),
        ("e5m2", Dtype::F8_E5M2, &[2], &[0x3c, 0xfc]),
        ("scales", Dtype::F8_E8M0, &[1], &[0]),
    ];
    let named = |name| outcome(file(&tensors), &ReadOptions::new().with_tensor(name));
    assert_eq!(named("logits"), "bf16 [[1.5], [-2.0]]");
    assert_eq!(named("small"), "i8 [[-1, 7]]");
    assert_eq!(named("truths"), "u8 [[1, 0, 1]]");
    assert_eq!(named("e4m3"), "f8e4m3 [[1.5, -448.0]]");
    assert_eq!(named("e5m2"), "f8e5m2 [[1.0, -inf]]");
    assert!(named("scales").contains("F8_E8M0"));
    assert!(named("logit").contains("did you mean `logits`"));
    assert!(outcome(file(&tensors), &ReadOptions::new()).contains("--tensor from `logits`"));
    assert_eq!(outcome(file(&tensors[..1]), &ReadOptions::new()), named("logits"));
}

#[test]
fn a_header_may_open_with_a_space_and_be_of_any_length() {
    let header = br#" {"x":{"dtype":"I32","shape":[1],"data_offsets":[0,4]}}"#;
    let bytes = [&(header.len() as u64).to_le_bytes()[..], header, &[7, 1, 0, 0]].concat();
    assert_eq!((header.len() % 2, &*outcome(bytes, &ReadOptions::new())), (1, "i32 [[263]]"));
}

#[test]
fn a_large_file_needs_no_memory_and_any_other_length_is_refused() {
    let whole = file(&[("x", Dtype::F32, &[1 << 18], &vec![0; 1 << 20])]);
    let no_memory = ReadOptions::new().with_memory_limit(0);
    assert_eq!(read_bytes(&whole, &no_memory).unwrap().n(), 1 << 18);
    let refusal = |bytes: &[u8]| fault(read_bytes(bytes, &ReadOptions::new()));
    assert!(matches!(refusal(&whole[..20]), Fault::Header(reason) if reason.contains("cut off")));
    assert!(matches!(refusal(&whole[..999]), Fault::CutOff { claimed: 0x10_0000, .. }));
    assert!(matches!(refusal(&whole.repeat(2)), Fault::Trailing { .. }));
    let false_shape = String::from_utf8(whole).unwrap().replace("[262144]", "[999999]");
    assert!(matches!(refusal(false_shape.as_bytes()), Fault::Header(_)));
}
