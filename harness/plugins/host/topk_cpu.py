"""Times a plugin's calls on the CPU."""

from __future__ import annotations

import importlib
import mmap
import time
import warnings
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import asarray, ndarray
from topk_plugin import OTHER_TYPES, Plugin, Shapes, check_answer, retyped, storage_type

CACHE_LINE = 64
# Bound before any plugin is loaded. The worker also holds the readings against its own.
CLOCK, MONOTONIC = time.clock_gettime_ns, time.CLOCK_MONOTONIC

Indices = np.ndarray[Any, Any]
# The nanoseconds of the calls, the first and last readings of the clock, and each call's indices.
Stretch = tuple[int, int, int, Indices]


def map_inputs(path: str, dtype: str) -> np.ndarray[Any, Any]:
    """The parent's inputs, read-only, with every page touched so that no page fault is timed."""
    with open(path, "rb") as file:
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    np.frombuffer(memory, np.uint8)[:: mmap.PAGESIZE].max()
    return np.frombuffer(memory, storage_type(dtype))


class CpuJob:
    def __init__(
        self,
        plugin: Plugin,
        problem: SimpleNamespace,
        inputs: str,
        ragged: Shapes | None,
    ) -> None:
        self.problem, self.torch = problem, plugin.library
        self.inputs = map_inputs(inputs, problem.dtype)
        if self.torch:
            self.torch.set_num_threads(problem.threads)
        elif problem.dtype in OTHER_TYPES:
            self.inputs = retyped(self.inputs, problem.dtype, importlib.import_module("ml_dtypes"))
        self.functions = plugin.bind(problem, ragged, None)

    def view(self, start: int) -> Any:
        problem = self.problem
        whole = self.inputs[start : start + problem.rows * problem.stride]
        rows = whole.reshape(problem.rows, problem.stride)[:, : problem.n]
        if not self.torch:
            return rows
        # torch has no read-only tensors, and warns of that. The mapping makes a write a crash.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tensor = self.torch.from_numpy(rows)
        return retyped(tensor, problem.dtype, self.torch)

    def run(self, calls: list[tuple[int, int]], warm: bool) -> Stretch:
        problem, clock, monotonic = self.problem, CLOCK, MONOTONIC
        k, largest, ordered, shape = (
            problem.k,
            problem.largest,
            problem.sorted,
            (problem.rows, problem.k),
        )
        eager = self.torch.Tensor if self.torch else ndarray
        ready = [(self.functions[number], self.view(start)) for start, number in calls]
        indices = np.full((len(calls), *shape), -1, np.int64)
        if warm:
            for first, _ in calls:
                whole = self.inputs[first : first + problem.rows * problem.stride]
                whole.view(np.uint8)[::CACHE_LINE].max()
        total = 0
        first_reading = clock(monotonic)
        for call, (topk, x) in enumerate(ready):
            start = clock(monotonic)
            answer = topk(x, k, largest, ordered)
            # Anything but a plain array may put its work off until it is read.
            if type(answer) is not eager:
                answer = asarray(answer)
            total += clock(monotonic) - start
            # Copied at once, since the plugin may use its buffer again, or still be filling it.
            answer = asarray(answer)
            check_answer(answer.shape, answer.dtype, shape)
            indices[call] = answer
            del answer
        if not calls:
            start = clock(monotonic)
            total = clock(monotonic) - start
        return total, first_reading, clock(monotonic), indices

    def close(self) -> None:
        """The mapping goes with its last view."""
