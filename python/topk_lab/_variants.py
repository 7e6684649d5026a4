"""Top-k that is approximate, or whose k is a range."""

from __future__ import annotations

from . import _native

TYPE_CHECKING = False  # Importing typing would slow the start of every worker.
if TYPE_CHECKING:
    from typing import Any, SupportsFloat, SupportsIndex


def approx_topk(
    x: Any,
    k: SupportsIndex,
    recall: float | None = None,
    *,
    buckets: SupportsIndex | None = None,
    per_bucket: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    largest: bool = True,
    sorted: bool = True,
    threads: SupportsIndex | None = None,
) -> tuple[Any, Any]:
    """As `topk`, but some of the best k may give way to lesser values.

    Each of the best k is found with a chance of at least `recall`, which is 0.95 unless given. The
    exact answer is the quickest way to meet any target, so that is what comes back. Or give
    `buckets`: index i belongs to bucket `i % buckets`, and the answer is the best k of the best
    `per_bucket` (1 unless given) of each.

    >>> approx_topk([9, 1, 8, 2], 2, buckets=2)
    ([9, 2], [0, 3])
    """
    if buckets is None and per_bucket is not None:
        raise ValueError("per_bucket needs buckets")
    if buckets is not None and recall is not None:
        raise ValueError("give recall or buckets, not both")
    layout = None if buckets is None else (buckets, 1 if per_bucket is None else per_bucket)
    goal = (0.95 if recall is None else recall, layout)
    values, indices = _native.approx(x, k, goal, axis, largest, sorted, threads)
    return _with_gradient(x, values, indices, axis), indices


def ranged_topk(
    x: Any,
    k1: SupportsIndex,
    k2: SupportsIndex,
    *,
    threshold: SupportsFloat | None = None,
    mass: float | None = None,
    softmax: bool = False,
    axis: SupportsIndex = -1,
    largest: bool = True,
    threads: SupportsIndex | None = None,
) -> tuple[Any, Any, Any]:
    """From k1 to k2 of the best values along an axis, as `(values, indices, counts)`.

    They are those at least as good as `threshold`, or the fewest that add up to the share `mass` of
    their row's sum. With `softmax`, the values are logits. Rows are as long as the longest answer:
    past its count, a row has the index -1 and the value 0.

    >>> ranged_topk([[1, 5, 3], [2, 0, 1]], 1, 3, threshold=3)
    ([[5, 3], [2, 0]], [[1, 2], [0, -1]], [2, 1])
    >>> ranged_topk([10, 50, 30, 10], 1, 4, mass=0.75)
    ([50, 30], [1, 2], 2)
    """
    if (threshold is None) == (mass is None):
        raise ValueError("give either threshold or mass")
    if softmax and mass is None:
        raise ValueError("softmax goes with mass; a threshold is compared with the values as given")
    rule = "threshold" if mass is None else "softmax" if softmax else "mass"
    number = threshold if mass is None else mass
    values, indices, counts = _native.ranged(x, (k1, k2), rule, number, axis, largest, threads)
    return _with_gradient(x, values, indices, axis), indices, counts


def rank_range(
    x: Any,
    k1: SupportsIndex,
    k2: SupportsIndex,
    *,
    axis: SupportsIndex = -1,
    largest: bool = True,
    threads: SupportsIndex | None = None,
) -> tuple[Any, Any]:
    """The values ranked k1 to k2 along an axis, both included, as `(values, indices)`.

    The best has rank 1, so `rank_range(x, 1, k)` is `topk(x, k)`.

    >>> rank_range([7, 3, 9, 1], 2, 3)
    ([7, 3], [0, 1])
    """
    values, indices, _ = _native.ranged(x, (k1, k2), "rank", None, axis, largest, threads)
    return _with_gradient(x, values, indices, axis), indices


def _with_gradient(x: Any, values: Any, indices: Any, axis: SupportsIndex) -> Any:
    """The values, taken again by torch if derivatives are to flow through them."""
    from ._arrays import has_derivative
    from ._tensors import gathered

    if not has_derivative(x):
        return values
    return gathered(x, axis.__index__(), indices, ragged=True)
