"""Puts the arguments of `Sampler.sample` in the form that a GPU reads. No step waits for it."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import expect_untraced as expect_untraced
from ._arrays import is_tensor
from ._masks import expect_words

# What the decoder writes for a withheld token where the text has no room for a marker.
_UNMARKABLE = -4


def rounded(logits: Any) -> Any:
    """Logits of another type, as the float32 that the sampler computes in."""
    if logits.is_complex():
        raise TypeError(f"the values must be integers or floats, not {logits.dtype}")
    return logits.detach().float()


def fitted(mask: Any, logits: Any) -> Any:
    """The words of a mask on the device, with as many for each row as the logits take."""
    torch, n = sys.modules["torch"], logits.shape[-1]
    expect_words(str(mask.dtype).removeprefix("torch."), tuple(mask.shape), n)
    words = torch.nn.functional.pad(mask.view(torch.int32), (0, -(-n // 32) - mask.shape[-1]))
    return _for_each_row(words, logits)


def packed(allowed: Any, logits: Any) -> Any:
    """The words that allow some ids on the device, or the tokens whose booleans are true."""
    torch, n = sys.modules["torch"], logits.shape[-1]
    if not allowed.ndim or allowed.is_floating_point() or allowed.is_complex():
        raise TypeError(
            f"allowed takes token ids or booleans, not {allowed.dtype} {tuple(allowed.shape)}"
        )
    width = -(-n // 32)
    # The last flag takes the ids that are outside the vocabulary.
    flags = allowed.new_zeros((*allowed.shape[:-1], 32 * width + 1), dtype=torch.int32)
    if allowed.dtype != torch.bool:
        if allowed.shape[-1] == n > 2:
            raise ValueError("allowed has a number for each token; make them booleans")
        ids = allowed.long()
        flags.scatter_(-1, ids.masked_fill((ids < 0) | (ids >= n), 32 * width), 1)
    elif allowed.shape[-1] == n:
        flags[..., :n] = allowed
    else:
        raise ValueError(f"allowed has {allowed.shape[-1]} booleans for {n} logits")
    places = torch.arange(32, out=flags.new_empty(32))
    bits = flags[..., :-1].unflatten(-1, (width, 32)) << places
    return _for_each_row(bits.sum(-1, dtype=torch.int32), logits)


def upload(array: NDArray[Any], like: Any) -> Any:
    """A copy on the device of `like`. torch keeps the pinned copy until the stream has read it."""
    torch = sys.modules["torch"]
    if torch.cuda.is_current_stream_capturing():
        raise RuntimeError(
            "a CUDA graph would keep this mask for every replay; give it as a CUDA tensor"
        )
    pinned = torch.from_numpy(array).pin_memory()
    return like.new_empty(pinned.shape, dtype=pinned.dtype).copy_(pinned, non_blocking=True)


def mark_withheld(tokens: Any, allowed: Any, markers: list[int | None]) -> None:
    """Puts each row's marker in place of a token that is not among the words `allowed`."""
    marks = np.array([_UNMARKABLE if marker is None else marker for marker in markers], np.int64)
    drawn = tokens.view(-1, 1).long()
    ids = drawn.clamp(min=0)
    words = allowed.view(len(markers), -1).gather(1, ids >> 5).long()
    stays = ((words >> (ids & 31)) & 1 == 1) | (drawn < 0)
    tokens.view(-1, 1).copy_(drawn.where(stays, upload(marks[:, None], tokens)))


def flat_tokens(tokens: Any) -> list[int]:
    """The numbers in a tensor or anything like an array, for `Sampler.check`. It may wait."""
    flat: list[int] = (tokens if is_tensor(tokens) else np.asarray(tokens)).reshape(-1).tolist()
    return flat


def _for_each_row(words: Any, logits: Any) -> Any:
    batch, count = logits.shape[:-1], words.shape[:-1].numel()
    if count not in (1, batch.numel()):
        raise ValueError(f"there are {count} masks for {batch.numel()} rows of logits")
    return words.reshape(count, -1).expand(batch.numel(), -1).reshape(*batch, -1).contiguous()
