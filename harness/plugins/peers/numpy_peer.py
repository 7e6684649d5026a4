"""numpy's argpartition, and an argsort of the k that it chose."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Its sorts put NaN last, whatever its sign, and its partition is not stable.
INFO = {
    "version": np.__version__,
    "dtypes": ["f32", "f64", "f16", "i32", "u32", "i64", "u64", "i8", "u8", "i16", "u16"],
    "ties": "any",
    "nan": True,
}

pool = cache(ThreadPoolExecutor)


def topk(x: NDArray[Any], k: int, largest: bool, sorted: bool, threads: int) -> NDArray[np.intp]:
    if threads == 1 or len(x) == 1:
        return select(x, k, largest, sorted)
    # numpy has no threads of its own, but it releases the GIL.
    first, *others = np.array_split(x, min(threads, len(x)))
    later = [pool(threads - 1).submit(select, part, k, largest, sorted) for part in others]
    return np.concatenate([select(first, k, largest, sorted), *(part.result() for part in later)])


def select(x: NDArray[Any], k: int, largest: bool, sorted: bool) -> NDArray[np.intp]:
    rows, n = x.shape
    row = np.arange(rows)[:, None]
    if k == 1:
        best: NDArray[np.intp] = (x.argmax if largest else x.argmin)(axis=1, keepdims=True)
        # argmin also stops at the first NaN.
        if largest or not np.isnan(x[row, best]).any():
            return best
    step = -1 if largest else 1
    if k == n and sorted:
        return x.argsort()[:, ::step]
    chosen = x.argpartition(n - k)[:, n - k :] if largest else x.argpartition(k - 1)[:, :k]
    return chosen[row, x[row, chosen].argsort()[:, ::step]] if sorted else chosen
