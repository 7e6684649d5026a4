"""Approximate and ranged top-k, against numpy."""

import doctest
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch

from topk_lab import Sampler, _variants, approx_topk, ranged_topk, rank_range, top_k_filter, topk

LOGITS = np.load(Path(__file__).parents[2] / "datasets/samples/gpt2.npy")


def test_the_examples_in_docstrings():
    results = doctest.testmod(_variants)
    assert results.attempted and not results.failed


@pytest.mark.parametrize("target", [0.9, 0.95, 0.99])
@pytest.mark.parametrize("k", [50, 1024])
def test_recall_on_real_and_shuffled_logits(target, k):
    shuffled = np.random.default_rng(0).permuted(np.tile(LOGITS, (4, 1)), axis=1)
    for x in (LOGITS, shuffled):
        values, indices = approx_topk(x, k, target)
        assert (values == np.take_along_axis(x, indices, 1)).all()
        hits = [np.isin(*pair).mean() for pair in zip(topk(x, k)[1], indices, strict=True)]
        assert np.mean(hits) >= target


def test_buckets_keep_their_best_and_leave_topk_exact():
    x = np.random.default_rng(0).permutation(1200).reshape(400, 3)
    survivors = np.sort(x.reshape(80, 5, 3), 0)[:2].reshape(10, 3)
    values, _ = approx_topk(x, 9, buckets=5, per_bucket=2, axis=0, largest=False)
    assert (values == np.sort(survivors, 0)[:9]).all()
    exact = topk(x, 9, axis=0, largest=False)[0]
    assert (exact == np.sort(x, 0)[:9]).all() and (exact != values).any()


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
)
@pytest.mark.parametrize("largest", [True, False])
def test_a_threshold_counts_as_numpy_compares(dtype, largest):
    x = np.random.default_rng(0).integers(0, 50, (2, 300, 3)).astype(dtype)
    best = topk(x, 200, axis=1, largest=largest)[1]
    for threshold in (25, 24.5, 49, 0, -1, 1e4, -np.inf, np.inf):
        passing = (x >= threshold if largest else x <= threshold).sum(1)
        values, indices, counts = ranged_topk(
            x, 2, 200, threshold=threshold, axis=1, largest=largest
        )
        assert (counts == passing.clip(2, 200)).all() and values.dtype == x.dtype
        filled = np.arange(counts.max())[:, None] < counts[:, None]
        assert (indices == np.where(filled, best[:, : counts.max()], -1)).all()
        assert (values == np.where(filled, np.take_along_axis(x, indices, 1), 0)).all()


def test_a_threshold_is_not_rounded_for_integers():
    x = np.array([2**63 + 1, 2**63, 2**64 - 1], np.uint64)
    for threshold, count in [(2**63 + 1, 2), (2**64 - 1, 1), (2**64, 0), (10**400, 0)]:
        assert ranged_topk(x, 0, 3, threshold=threshold)[2] == count


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_float8_goes_through_every_call(dtype):
    x = torch.tensor([1, 448, -448, np.nan, 3]).to(dtype)
    for threshold, largest, passing in [
        (2.9, True, [3, 1, 4]),
        (1000, True, [3]),
        (-np.inf, True, [3, 1, 4, 0, 2]),
        (-448, False, [2]),
        (-1000, False, []),
    ]:
        assert ranged_topk(x, 0, 5, threshold=threshold, largest=largest)[1].tolist() == passing
    assert approx_topk(x, 2, buckets=2)[1].tolist() == [3, 4]
    assert rank_range(x, 2, 3)[0].float().tolist() == [448, 3]
    assert ranged_topk(x[:3], 0, 3, mass=0.9, softmax=True)[1].tolist() == [1]
    assert Sampler(temperature=0).sample(x[:3]) == 1
    array = x.view(torch.uint8).numpy().view(getattr(ml_dtypes, str(dtype).removeprefix("torch.")))
    for logits in x[:3], array[:3]:
        assert top_k_filter(logits, 1).tolist() == [-np.inf, 448, -np.inf]
        assert top_k_filter(logits, 1, -2).dtype == logits.dtype
    values = topk(x.requires_grad_(), 2, largest=False)[0]
    values.float().sum().backward()
    assert rank_range(x, 2, 3)[0].requires_grad
    assert values.dtype == dtype and x.grad.float().tolist() == [1, 0, 1, 0, 0]


def test_the_mass_of_logits_and_of_their_probabilities():
    weights = np.exp(LOGITS - LOGITS.max(1, keepdims=True), dtype=np.float64)
    sums = np.cumsum(-np.sort(-weights), 1)
    expected = ((sums < 0.9 * sums[:, -1:]).sum(1) + 1).clip(3, 500)
    assert (ranged_topk(weights, 3, 500, mass=0.9)[2] == expected).all()
    assert (ranged_topk(LOGITS, 3, 500, mass=0.9, softmax=True)[2] == expected).all()


def test_ranks_are_a_slice_of_topk():
    x = LOGITS.round()
    for k1, k2 in [(1, 5), (101, 200), (25_000, 25_001), (50_250, 10**30), (60_000, 60_001)]:
        for own, whole in zip(rank_range(x, k1, k2), topk(x, k2), strict=True):
            assert np.array_equal(own, whole[:, k1 - 1 :])
    assert rank_range(x[:0], 2, 4)[1].shape == (0, 3)


def test_gradients_reach_only_what_was_chosen():
    x = torch.tensor([[1.0, 5, 3], [0, 2, 1]], dtype=torch.bfloat16, requires_grad=True)
    values, _, counts = ranged_topk(x, 1, 3, threshold=3)
    values.sum().backward()
    assert x.grad.tolist() == [[0, 1, 1], [0, 1, 0]] and torch.equal(counts, torch.tensor([2, 1]))
    assert approx_topk(x, 1)[0].requires_grad and rank_range(x, 2, 2)[0].requires_grad


@pytest.mark.parametrize(
    ("cause", "call"),
    [
        ("recall must", lambda x: approx_topk(x, 2, 0)),
        ("not both", lambda x: approx_topk(x, 2, 0.9, buckets=2)),
        ("needs buckets", lambda x: approx_topk(x, 2, per_bucket=2)),
        ("fewer than k", lambda x: approx_topk(x, 2, buckets=1)),
        ("exact ones", lambda x: topk(x, 2, algo="approx")),
        ("either", lambda x: ranged_topk(x, 1, 2)),
        ("goes with mass", lambda x: ranged_topk(x, 1, 2, threshold=1, softmax=True)),
        ("more than k2", lambda x: ranged_topk(x, 3, 2, threshold=1e30)),
        ("NaN", lambda x: ranged_topk(x, 1, 2, threshold=np.nan)),
        ("index 1 holds -2", lambda x: ranged_topk(x, 1, 2, mass=0.5)),
        ("rank 1", lambda x: rank_range(x, 0, 2)),
    ],
)
def test_bad_arguments(cause, call):
    with pytest.raises(ValueError, match=cause):
        call([1, -2, 3])
