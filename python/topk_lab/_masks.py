"""Puts the `mask` and `allowed` arguments of `Sampler` in the form that the native module reads."""

from __future__ import annotations

import operator
from collections.abc import Callable, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import is_tensor

_USE_ALLOWED = "give token ids, or a boolean for each token, as allowed="


def from_words(mask: Any, n: int) -> NDArray[Any]:
    """`mask` as an array of 32-bit words. In a list of masks, None allows all `n` tokens."""
    if _is_list_of_rows(mask):
        return _stacked(mask, n, from_words)
    words = _from_list(mask) if isinstance(mask, list | tuple) else _as_array(mask)
    expect_words(words.dtype.name, words.shape, n, listed=isinstance(mask, list | tuple))
    return words


def expect_words(dtype: str, shape: tuple[int, ...], n: int, listed: bool = False) -> None:
    """Refuses a mask for `n` logits whose type or length shows that it is something else."""
    if dtype not in ("int32", "uint32") or not shape:
        raise ValueError(
            "a mask must be an array of uint32 or int32 words, with a bit for each token, "
            f"not {dtype} of shape {shape}; {_USE_ALLOWED}"
        )
    # A model may pad its logits, and a tokenizer may have a few tokens more, but neither by much.
    # Only a uint32 array is surely meant as words, so only it may be far too short.
    given, needed = shape[-1], -(-n // 32)
    is_words = dtype == "uint32" and not listed
    is_short = needed - given > needed // 8 and not is_words
    if is_short or (given > needed > 0 and (given >= n or given > 2 * needed)):
        raise ValueError(
            f"the mask has {given} words, and {n} logits take {needed}, with a bit for each token; "
            + _USE_ALLOWED
        )


def from_allowed(allowed: Any, n: int) -> NDArray[Any]:
    """The words that allow some ids, or the tokens whose booleans are true."""
    if _is_list_of_rows(allowed):
        return _stacked(allowed, n, from_allowed)
    given = _as_array(list(allowed) if isinstance(allowed, Set) else allowed)
    if not given.ndim or (given.size and given.dtype.kind not in "biu"):
        raise TypeError(f"allowed takes token ids or booleans, not {given.dtype} {given.shape}")
    flags = np.zeros((*given.shape[:-1], -(-n // 32) * 32), bool)
    if given.dtype.kind == "b":
        if given.shape[-1] != n:
            raise ValueError(f"allowed has {given.shape[-1]} booleans for {n} logits")
        flags[..., :n] = given
    elif given.size:
        if given.min() < 0 or given.max() >= n:
            raise ValueError(f"allowed names a token outside the vocabulary of {n} logits")
        if given.shape[-1] > 2 and given.shape[-1] == n and given.max() <= 1:
            raise ValueError("allowed has a 0 or a 1 for each token; make them booleans")
        np.put_along_axis(flags, given.astype(np.intp), True, -1)
    return np.packbits(flags, axis=-1, bitorder="little").view("<u4")


def _is_list_of_rows(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(
        row is None or isinstance(row, list | tuple | range | Set) or getattr(row, "ndim", 0) > 0
        for row in value
    )


def _stacked(rows: Any, n: int, read: Callable[[Any, int], NDArray[Any]]) -> NDArray[np.uint32]:
    stacked = np.zeros((len(rows), -(-n // 32)), np.uint32)
    for place, row in zip(stacked, rows, strict=True):
        words = ~place if row is None else read(row, n)
        if words.size != words.shape[-1]:
            raise ValueError(f"a row takes one mask, not an array of shape {words.shape}")
        words = words.reshape(-1)[: len(place)]
        place[: len(words)] = words
    return stacked


def _as_array(value: Any) -> NDArray[Any]:
    return np.asarray(value.cpu().numpy() if is_tensor(value) else value)


def _from_list(words: Any) -> NDArray[Any]:
    if words and all(isinstance(word, bool | np.bool_) for word in words):
        return np.array(words)
    try:
        integers = [operator.index(word) for word in words]
    except TypeError:
        raise TypeError(f"a mask's words must be integers; {_USE_ALLOWED}") from None
    if any(not -(2**31) <= word < 2**32 for word in integers):
        raise ValueError("a mask's words must fit in 32 bits")
    return np.array([word % 2**32 for word in integers], np.uint32)
