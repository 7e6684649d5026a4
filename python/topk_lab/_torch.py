"""What the native module needs of torch to take CUDA tensors."""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import Any

from ._arrays import is_tensor

_DTYPES = {
    "float32": "f32",
    "bfloat16": "bf16",
    "float16": "f16",
    "int64": "i64",
    "int32": "i32",
    "float64": "f64",
    "uint32": "u32",
    "uint64": "u64",
}


def parts() -> SimpleNamespace | None:
    """The fields of `Torch` in torch.rs, if torch has been imported.

    The functions are the native ones that torch's own compiler calls. Their public wrappers, such
    as `torch.cuda.current_stream`, each take microseconds.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        return None
    native = torch._C
    guards = getattr(native._dynamo, "guards", None)
    return SimpleNamespace(
        tensor=torch.Tensor,
        dtypes=[
            (getattr(torch, name), own) for name, own in _DTYPES.items() if name in vars(torch)
        ],
        current_stream=native._cuda_getCurrentRawStream,
        current_device=native._cuda_getDevice,
        empty_strided=getattr(guards, "_empty_strided_cuda", None),
        watchers=[
            native._is_tracing,
            native._len_torch_dispatch_stack,
            native._is_torch_function_mode_enabled,
        ],
        forward_ad=torch.autograd.forward_ad,
    )


def new_empty(like: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """The slower way to allocate, which works on any device."""
    return like.new_empty(shape, dtype=dtype)


def describe(x: Any) -> str:
    """What an error says of an argument that should have been another tensor."""
    if not is_tensor(x):
        return f"a {type(x).__name__}"
    layout = "one" if x.is_contiguous() else "a non-contiguous one"
    return f"{layout} of {x.dtype} and shape {list(x.shape)} on {x.device}"
