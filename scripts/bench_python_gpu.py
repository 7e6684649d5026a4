"""Times what a call on CUDA tensors costs the host, beside the launches that it has to make.

A sample queues a few calls on an idle stream, and stops the clock before it waits, so the device's
own time is left out. The wrapper's cost is a call's time less that of its launches, each taken as
one launch of an empty kernel by the driver's own function.
"""

import ctypes
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

import topk_lab

ROUNDS = 200
# The driver's queue holds more launches than these calls make, so none waits for room.
CALLS = 25
EMPTY_KERNEL = b".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry empty() { ret; }"

Work = Callable[[], object]


def microseconds(works: dict[str, Work]) -> dict[str, float]:
    """The median time of each. They take turns, so that drift hits all alike."""
    samples: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(ROUNDS):
        for name, work in works.items():
            work()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                work()
            samples[name].append((time.perf_counter() - start) / CALLS * 1e6)
    return {name: statistics.median(times) for name, times in samples.items()}


def checked(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"the CUDA driver gave error {status}")


def bare_launch(driver: Any, stream: int) -> dict[str, Work]:
    """A launch through ctypes, and a call with the same arguments that does next to nothing."""
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    checked(driver.cuModuleLoadData(ctypes.byref(module), EMPTY_KERNEL))
    checked(driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"empty"))
    arguments = (kernel, 1, 1, 1, 32, 1, 1, 0, ctypes.c_void_p(stream), None, None)
    launch, nothing = driver.cuLaunchKernel, ctypes.CDLL(None).labs
    checked(launch(*arguments))
    return {"launch": lambda: launch(*arguments), "ctypes": lambda: nothing(*arguments)}


def launches(driver: Any, work: Work) -> int:
    """The nodes of a graph that captures the call."""
    graph, count = torch.cuda.CUDAGraph(keep_graph=True), ctypes.c_size_t()
    work()
    with torch.cuda.graph(graph):
        work()
    handle = ctypes.c_void_p(graph.raw_cuda_graph())
    checked(driver.cuGraphGetNodes(handle, None, ctypes.byref(count)))
    return count.value


def calls(rows: int, n: int, k: int) -> dict[str, Work]:
    x = torch.randn(rows, n, device="cuda")
    out, tokens = topk_lab.topk(x, k), torch.empty(rows, dtype=torch.int64, device="cuda")
    assert out[0].equal(torch.topk(x, k).values)
    lens = torch.full((rows,), n, dtype=torch.int32, device="cuda")
    sampler = topk_lab.Sampler(temperature=0.8, top_k=k, top_p=0.95, seed=0)
    works: dict[str, Work] = {
        "topk": lambda: topk_lab.topk(x, k),
        "topk, out": lambda: topk_lab.topk(x, k, out=out),
        "topk, out and lens": lambda: topk_lab.topk(x, k, out=out, lens=lens),
        "sample": lambda: sampler.sample(x),
        "sample, out": lambda: sampler.sample(x, out=tokens),
        "torch.topk": lambda: torch.topk(x, k),
    }
    return {f"{rows} x {n:,}, k = {k} | {name}": work for name, work in works.items()}


def main() -> None:
    torch.cuda.set_stream(torch.cuda.Stream())
    driver, works = ctypes.CDLL("libcuda.so.1"), calls(1, 256, 8) | calls(1, 128_256, 50)
    counts = {name: launches(driver, work) for name, work in works.items()}
    times = microseconds(works | bare_launch(driver, torch.cuda.current_stream().cuda_stream))
    launch = times["launch"] - times["ctypes"]
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    print(f"A bare launch takes {launch:.2f} us, beside {times['ctypes']:.2f} us of ctypes.\n")
    print(
        "| Shape | Call | Host, us | Launches | Less the launches, us |\n|---|---|---:|---:|---:|"
    )
    for name in works:
        own = times[name] - counts[name] * launch
        print(f"| {name} | {times[name]:.2f} | {counts[name]} | {own:.2f} |")


if __name__ == "__main__":
    main()
