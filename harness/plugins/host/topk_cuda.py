"""Times a plugin's calls on a GPU, through the driver's own library."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np
from topk_cpu import CLOCK, MONOTONIC, Indices, Stretch, map_inputs
from topk_plugin import Plugin, Refused, Shapes, Wrong, check_answer, retyped

CUDA_ERROR_OUT_OF_MEMORY = 2
# Without this flag, a captured event only orders streams, and has no time.
EXTERNAL = 1
# The mode of capture that lets CuPy's pool of memory grow. A wait still ends the capture.
RELAXED = 2

# What a call returned, and its array interface if that had to be read at once.
Answer = tuple[Any, "dict[str, Any] | None"]


class Driver:
    """The first GPU's primary context, which torch and CuPy use too, and a stream in it."""

    def __init__(self, stand_in: str | None) -> None:
        self.library = ctypes.CDLL(stand_in or "libcuda.so.1")
        ordinal = self.library.emulator_plug_in() if stand_in else 0
        device, context, self.stream = c_int(), c_void_p(), c_void_p()
        self.start, self.end = c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(device), ordinal)
        self.call("cuDevicePrimaryCtxRetain", byref(context), device)
        self.call("cuCtxSetCurrent", context)
        # With no flags, so that work on the default stream is ordered with it.
        self.call("cuStreamCreate", byref(self.stream), 0)
        self.call("cuEventCreate", byref(self.start), 0)
        self.call("cuEventCreate", byref(self.end), 0)

    def call(self, name: str, *arguments: object) -> None:
        status = getattr(self.library, name)(*arguments)
        if status == CUDA_ERROR_OUT_OF_MEMORY:
            raise MemoryError("the GPU is out of memory")
        if status:
            text = c_char_p()
            self.library.cuGetErrorString(status, byref(text))
            raise Refused(f"{name} failed: {(text.value or b'unknown error').decode()}")

    def copy(self, direction: str, to: int, source: int, size: int) -> None:
        arguments = c_void_p(to), c_void_p(source), c_size_t(size), self.stream
        self.call(f"cuMemcpy{direction}Async_v2", *arguments)

    def synchronize(self) -> None:
        """Waits for every stream."""
        self.call("cuCtxSynchronize")


open_driver = functools.cache(Driver)


class Graph:
    """What is queued on the driver's stream between `begin` and `end`."""

    def __init__(self, driver: Driver) -> None:
        self.driver, self.executable = driver, c_void_p()

    def begin(self) -> None:
        self.driver.call("cuStreamBeginCapture_v2", self.driver.stream, RELAXED)

    def end(self) -> None:
        driver, graph = self.driver, c_void_p()
        driver.call("cuStreamEndCapture", driver.stream, byref(graph))
        try:
            driver.call("cuGraphInstantiateWithFlags", byref(self.executable), graph, c_uint64(0))
        finally:
            driver.call("cuGraphDestroy", graph)
        driver.call("cuGraphUpload", self.executable, driver.stream)

    def replay(self) -> None:
        self.driver.call("cuGraphLaunch", self.executable, self.driver.stream)

    def close(self) -> None:
        if self.executable:
            self.driver.call("cuGraphExecDestroy", self.executable)


class TorchGraph:
    """The same through torch, whose allocator and random numbers have to know of a capture."""

    def __init__(self, torch: Any, driver: Driver) -> None:
        # Each graph has a pool of its own, and nothing can free the last one's during a capture.
        torch.cuda.empty_cache()
        self.driver, self.graph = driver, torch.cuda.CUDAGraph()

    def begin(self) -> None:
        self.graph.capture_begin()

    def end(self) -> None:
        self.graph.capture_end()
        # An older torch hides the handle. Its upload then comes before the graph's first event.
        if hasattr(self.graph, "raw_cuda_graph_exec"):
            executable = c_void_p(self.graph.raw_cuda_graph_exec())
            self.driver.call("cuGraphUpload", executable, self.driver.stream)

    def replay(self) -> None:
        self.graph.replay()

    def close(self) -> None:
        self.graph.reset()


class DeviceArray:
    """Device memory, as version 3 of the CUDA array interface describes it."""

    def __init__(self, interface: dict[str, Any]) -> None:
        self.__cuda_array_interface__ = interface
        self.shape = interface["shape"]


class CudaJob:
    def __init__(
        self,
        plugin: Plugin,
        problem: SimpleNamespace,
        inputs: str,
        ragged: Shapes | None,
        staging: dict[str, Any],
    ) -> None:
        self.driver = open_driver(staging["stand_in"])
        self.problem, self.library, self.array = problem, plugin.library, plugin.info["array"]
        self.copies, self.transfer = staging["copies"], staging["transfer"]
        self.inputs = map_inputs(inputs, problem.dtype)
        self.allocations: list[tuple[str, c_void_p]] = []
        self.landing = np.empty(0, np.uint8)
        self.spare = 0
        self.stale = self.unchecked = False
        self.graph = staging["graph"]
        self.captured: Graph | TorchGraph | None = None
        # The shapes of ragged rows that have had a call outside a graph.
        self.has_run: set[int] = set()
        try:
            self.address = self.allocate(staging["elements"] * self.inputs.itemsize)
            self.pinned = self.pin(self.inputs.nbytes if self.transfer else 1)
            self.eager = self.enter_library()
            self.functions = plugin.bind(problem, ragged, self.driver.stream.value)
        except BaseException:
            self.close()
            raise

    def enter_library(self) -> type | None:
        """Makes the stream the library's current one, and returns the library's type of array."""
        library: Any = self.library
        if self.array is None:
            return None
        stream = library.cuda.ExternalStream(self.driver.stream.value)
        if self.array == "torch":
            library.cuda.set_stream(stream)
        else:
            stream.use()
        eager: type = library.Tensor if self.array == "torch" else library.ndarray
        return eager

    def allocate(self, size: int) -> int:
        address = c_void_p()
        self.driver.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        self.allocations.append(("cuMemFree_v2", address))
        return address.value or 0

    def pin(self, size: int) -> np.ndarray[Any, Any]:
        address = c_void_p()
        self.driver.call("cuMemHostAlloc", byref(address), c_size_t(size), 0)
        self.allocations.append(("cuMemFreeHost", address))
        return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address.value or 0))

    def upload(self) -> None:
        """Notes that the inputs have changed. The next stretch of calls brings them over."""
        self.stale = True

    def refresh(self) -> None:
        if not self.stale:
            return
        for start in self.copies:
            to = self.address + start * self.inputs.itemsize
            self.driver.copy("HtoD", to, self.inputs.ctypes.data, self.inputs.nbytes)
        if self.transfer:
            self.pinned[:] = self.inputs.view(np.uint8)
        self.driver.synchronize()
        self.stale, self.unchecked = False, True

    def view(self, start: int) -> Any:
        problem, size = self.problem, self.inputs.itemsize
        library: Any = self.library
        padded = problem.stride > problem.n
        x = DeviceArray(
            {
                "version": 3,
                "shape": (problem.rows, problem.n),
                "strides": (problem.stride * size, size) if padded else None,
                "typestr": self.inputs.dtype.str,
                # torch refuses memory that is marked read-only, so a write is looked for later.
                "data": (self.address + start * size, False),
                "stream": self.driver.stream.value,
            }
        )
        if self.array == "torch":
            return retyped(library.as_tensor(x, device="cuda"), problem.dtype, library)
        return library.asarray(x) if self.array == "cupy" else x

    def run(self, calls: list[tuple[int, int]], warm: bool) -> Stretch:
        problem, driver = self.problem, self.driver
        indices = np.full((len(calls), problem.rows, problem.k), -1, np.int64)
        first_reading = CLOCK(MONOTONIC)
        answers = self.replay(calls, warm) if self.graph else self.launch(calls, warm, indices)
        milliseconds = c_float()
        driver.call("cuEventElapsedTime", byref(milliseconds), driver.start, driver.end)
        last_reading = CLOCK(MONOTONIC)

        interfaces = [interface or interface_of(answer) for answer, interface in answers]
        if len({interface["data"][0] for interface in interfaces}) < len(interfaces):
            raise Wrong("two calls returned the same memory; on a GPU each needs its own array")
        for call, interface in enumerate(interfaces):
            indices[call] = self.download(interface)
        self.check_inputs()
        return max(0, round(milliseconds.value * 1e6)), first_reading, last_reading, indices

    def ask(self, topk: Callable[..., Any], x: Any) -> Answer:
        answer = topk(x, self.problem.k, self.problem.largest, self.problem.sorted)
        # Anything but a plain array may put its work off until it is asked where its data is.
        return answer, None if type(answer) is self.eager else interface_of(answer)

    def warm_inputs(self) -> None:
        self.spare = self.spare or self.allocate(self.inputs.nbytes)
        self.driver.copy("DtoD", self.spare, self.address, self.inputs.nbytes)

    def launch(self, calls: list[tuple[int, int]], warm: bool, indices: Indices) -> list[Answer]:
        """Makes the calls one by one. With transfers, the answers go straight to `indices`."""
        problem, driver, size = self.problem, self.driver, self.inputs.itemsize
        self.refresh()
        ready = [(self.functions[number], self.view(start)) for start, number in calls]
        if warm:
            self.warm_inputs()
        answers = []
        driver.synchronize()
        driver.call("cuEventRecord", driver.start, driver.stream)
        for call, (topk, x) in enumerate(ready):
            if self.transfer:
                at, length = calls[call][0] * size, problem.rows * problem.stride * size
                driver.copy("HtoD", self.address + at, self.pinned.ctypes.data + at, length)
            answer, interface = self.ask(topk, x)
            if self.transfer:
                indices[call] = self.download(interface or interface_of(answer))
            else:
                answers.append((answer, interface))
        # The closing event then follows the work of every stream, and not only of its own.
        driver.synchronize()
        driver.call("cuEventRecord", driver.end, driver.stream)
        driver.synchronize()
        return answers

    def replay(self, calls: list[tuple[int, int]], warm: bool) -> list[Answer]:
        """Captures the calls in a graph, between the two events, and runs that."""
        driver = self.driver
        ready = [(self.functions[number], self.view(start)) for start, number in calls]
        # A first call is made outside a graph, as an engine's is, so it may compile and allocate.
        for (_, number), (topk, x) in zip(calls, ready, strict=True):
            if number not in self.has_run:
                self.has_run.add(number)
                self.refresh()
                self.ask(topk, x)
        self.drop_graph()
        graph = TorchGraph(self.library, driver) if self.array == "torch" else Graph(driver)
        self.captured = graph
        try:
            graph.begin()
            try:
                driver.call("cuEventRecordWithFlags", driver.start, driver.stream, EXTERNAL)
                answers = [self.ask(topk, x) for topk, x in ready]
                driver.call("cuEventRecordWithFlags", driver.end, driver.stream, EXTERNAL)
            except BaseException:
                with contextlib.suppress(Exception):
                    graph.end()
                raise
            graph.end()
        except Exception as error:
            if isinstance(error, Wrong) or is_out_of_memory(error):
                raise
            cause = str(error).strip().partition("\n")[0]
            raise NotImplementedError(
                "it cannot be captured in a CUDA graph, where a call may not wait or allocate: "
                + cause
            ) from None
        # Work that escaped the capture has run by now, on the old inputs, and so is wrong.
        driver.synchronize()
        self.refresh()
        for answer, interface in answers:
            start, size, _ = self.extent(interface or interface_of(answer))
            driver.call("cuMemsetD8Async", c_void_p(start), 0xFF, c_size_t(size), driver.stream)
        if warm:
            self.warm_inputs()
        graph.replay()
        driver.synchronize()
        return answers

    def drop_graph(self) -> None:
        self.driver.synchronize()
        if self.captured:
            self.captured.close()
            self.captured = None

    def extent(self, interface: dict[str, Any]) -> tuple[int, int, tuple[int, ...]]:
        """The lowest address of an answer, the bytes that it spans, and its strides."""
        shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
        check_answer(shape, dtype, (self.problem.rows, self.problem.k))
        strides = interface.get("strides") or (shape[1] * dtype.itemsize, dtype.itemsize)
        reaches = [(shape[axis] - 1) * strides[axis] for axis in (0, 1)]
        start = interface["data"][0] + sum(reach for reach in reaches if reach < 0)
        return start, sum(map(abs, reaches)) + dtype.itemsize, strides

    def download(self, interface: dict[str, Any]) -> Indices:
        """An answer's indices, which are valid until the next download."""
        start, size, strides = self.extent(interface)
        if self.landing.nbytes < size:
            self.landing = self.pin(size)
        self.driver.copy("DtoH", self.landing.ctypes.data, start, size)
        self.driver.synchronize()
        shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
        return np.ndarray(shape, dtype, self.landing.data, interface["data"][0] - start, strides)

    def check_inputs(self) -> None:
        """Once after each upload, since it takes a download of the whole ring."""
        if self.unchecked:
            self.unchecked = False
            now = np.empty(self.inputs.nbytes, np.uint8)
            self.driver.copy("DtoH", now.ctypes.data, self.address, now.nbytes)
            self.driver.synchronize()
            if not np.array_equal(now, self.inputs.view(np.uint8)):
                raise Wrong("it modified its input on the device")

    def close(self) -> None:
        """Frees this job's memory and the library's cache, which other plugins may need."""
        library: Any = self.library
        self.drop_graph()
        while self.allocations:
            self.driver.call(*self.allocations.pop())
        if self.array == "torch":
            library.cuda.empty_cache()
        elif self.array == "cupy":
            library.get_default_memory_pool().free_all_blocks()


def is_out_of_memory(error: BaseException) -> bool:
    """torch and CuPy each have an OutOfMemoryError of their own."""
    return type(error).__name__ in ("MemoryError", "OutOfMemoryError")


def interface_of(answer: Any) -> dict[str, Any]:
    interface: dict[str, Any] | None = getattr(answer, "__cuda_array_interface__", None)
    if interface is None:
        raise Wrong(f"it returned {type(answer).__name__}, which has no __cuda_array_interface__")
    return interface
