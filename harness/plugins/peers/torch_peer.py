"""torch.topk on the CPU."""

import torch

INFO = {
    "version": str(torch.__version__),
    "array": "torch",
    "dtypes": ["f32", "f64", "f16", "bf16", "i32", "i64", "i8", "u8", "i16"],
    "ties": "any",
    "nan": True,
}


def topk(x: torch.Tensor, k: int, largest: bool, sorted: bool) -> torch.Tensor:
    return torch.topk(x, k, 1, largest, sorted)[1]
