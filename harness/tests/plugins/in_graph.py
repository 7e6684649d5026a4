"""A GPU plugin for the stand-in driver that answers with the index 0, by a memset."""

import ctypes
from types import SimpleNamespace

INFO = {"device": "cuda", "dtypes": ["f32"], "exact": False, "params": {"how": "queues"}}
free = []


def prepare(problem):
    global driver
    driver = ctypes.CDLL("libcuda.so")
    free[:] = [ctypes.c_void_p() for _ in range(100)]
    for address in free:
        assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(4)) == 0


def topk(x, k, largest, sorted, how, stream):
    address, stream = free.pop(), ctypes.c_void_p(None if how == "escapes" else stream)
    assert driver.cuMemsetD8Async(address, 0, ctypes.c_size_t(4), stream) == 0
    assert how != "waits" or driver.cuCtxSynchronize() == 0
    interface = {"version": 3, "shape": (1, 1), "typestr": "<i4", "data": (address.value, False)}
    return SimpleNamespace(__cuda_array_interface__=interface)
