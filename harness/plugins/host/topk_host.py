"""Answers a worker's requests: a line of JSON each, and after a stretch of calls their indices."""

from __future__ import annotations

import errno
import faulthandler
import json
import re
import resource
import signal
import traceback
from types import SimpleNamespace
from typing import IO, Any

from topk_cpu import CpuJob
from topk_cuda import CudaJob, is_out_of_memory
from topk_plugin import Plugin, Refused, Shapes, Wrong


class Host:
    """Each method is a request. It returns the answer, and may leave bytes to follow it."""

    plugin: Plugin

    def __init__(self) -> None:
        self.job: CpuJob | CudaJob | None = None
        self.payload: Any = b""

    def load(self, path: str, name: str, text: str | None) -> dict[str, Any]:
        self.plugin = Plugin(path, name, text)
        return self.plugin.describe()

    def prepare(
        self,
        problem: dict[str, Any],
        inputs: str,
        ragged: Shapes | None,
        staging: dict[str, Any] | None,
    ) -> None:
        arguments = self.plugin, SimpleNamespace(**problem), inputs, ragged
        self.job = CudaJob(*arguments, staging) if staging else CpuJob(*arguments)

    def upload(self) -> None:
        assert isinstance(self.job, CudaJob)
        self.job.upload()

    def run(self, calls: list[tuple[int, int]], warm: bool) -> dict[str, Any]:
        assert self.job
        try:
            nanoseconds, first, last, self.payload = self.job.run(calls, warm)
        except Wrong as fault:
            return {"wrong": str(fault)}
        return {"timed": {"nanoseconds": nanoseconds, "first_reading": first, "last_reading": last}}

    def release(self) -> None:
        job, self.job = self.job, None
        if job:
            job.close()

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        ((verb, arguments),) = request.items()
        try:
            return {"done": getattr(self, verb)(**arguments)}
        except Refused as fault:
            return {"failed": str(fault)}
        except BaseException as error:
            if verb != "load" and isinstance(error, NotImplementedError):
                return {"unsupported": str(error) or "it raised NotImplementedError"}
            full = is_out_of_memory(error)
            full |= isinstance(error, OSError) and error.errno == errno.ENOMEM
            if full and verb != "load" and (self.plugin.info["device"] == "cuda" or has_ulimit()):
                return {"out_of_memory": str(error) or "it ran out of memory"}
            return {"failed": describe(error)}


def has_ulimit() -> bool:
    """Whether an allocation can fail though the machine has the memory."""
    limits = (resource.RLIMIT_AS, resource.RLIMIT_DATA)
    return any(resource.getrlimit(limit)[0] != resource.RLIM_INFINITY for limit in limits)


def describe(error: BaseException) -> str:
    """The traceback from the plugin's first frame on. Results store it, so it names no folder."""
    frame = error.__traceback__
    while frame and frame.tb_frame.f_code.co_filename.startswith("<topk_"):
        frame = frame.tb_next
    text = "".join(traceback.format_exception(type(error), error, frame))
    return re.sub(r'(?m)^([ |]*File ").*/', r"\1", text).rstrip().encode(errors="replace").decode()


def serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    host = Host()
    for line in requests:
        answers.write(json.dumps(host.answer(json.loads(line))).encode() + b"\n")
        answers.write(host.payload)
        answers.flush()
        host.payload = b""
