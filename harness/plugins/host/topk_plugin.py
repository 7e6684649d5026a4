"""Loads a plugin's file, reads its INFO, and binds its function to a problem."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import os
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

NUMPY_TYPES = {
    "f32": "float32",
    "f64": "float64",
    "f16": "float16",
    "i32": "int32",
    "u32": "uint32",
    "i64": "int64",
    "u64": "uint64",
    "i8": "int8",
    "u8": "uint8",
    "i16": "int16",
    "u16": "uint16",
}
# The types that numpy lacks, by their names in torch and in ml_dtypes.
OTHER_TYPES = {"bf16": "bfloat16", "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2"}
# Each key of INFO, with its default and the type or the values that it takes.
KEYS: dict[str, tuple[Any, Any]] = {
    "task": ("topk", str),
    "summary": ("", str),
    "version": ("0", str),
    "device": ("cpu", ["cpu", "cuda"]),
    "array": (None, ["numpy", "torch", "cupy"]),
    "dtypes": (["f32", "f64", "f16", "i32", "u32", "i64", "u64"], (list, tuple)),
    "max_n": (None, int),
    "max_k": (None, int),
    "ragged": (False, bool),
    "exact": (True, bool),
    "ties": ("any", ["any", "lower-index"]),
    "nan": (False, bool),
    "params": ({}, dict),
}
RESERVED = ("x", "k", "largest", "sorted", "threads", "stream", "row_lens", "row_ks")

# For each shape of a ragged problem, its rows' lengths and their values of k.
Shapes = list[list[list[int]]]


class Refused(Exception):
    """A fault that its message explains, with no traceback."""


class Wrong(Exception):
    """An answer that is wrong in a way that its indices cannot show."""


class Plugin:
    def __init__(self, path: str, name: str, text: str | None) -> None:
        """`text` is the source of a plugin that is built into the harness."""
        self.name = name
        self.module = types.ModuleType("topk_user_plugin")
        self.module.__file__ = path
        sys.modules[self.module.__name__] = self.module
        # Last, so that a plugin named after a library still imports that library.
        sys.path.append(os.path.dirname(path))
        code = compile(text or Path(path).read_bytes(), path, "exec", dont_inherit=True)
        exec(code, vars(self.module))
        if not callable(getattr(self.module, "topk", None)):
            raise Refused("it lacks the function `topk(x, k, largest, sorted)`")
        self.info = read_info(getattr(self.module, "INFO", {}))
        self.params = {name: read_param(name, spec) for name, spec in self.info["params"].items()}
        array = self.info["array"]
        self.library = importlib.import_module(array) if array in ("torch", "cupy") else None

    def describe(self) -> dict[str, Any]:
        info = self.info
        docstring = (self.module.__doc__ or "").strip().partition("\n")[0]
        params = [
            {
                "name": name,
                "summary": str(param["summary"]),
                "default": to_text(param["default"]),
                "choices": [to_text(choice) for choice in param["choices"]],
            }
            for name, param in self.params.items()
        ]
        return {
            **{key: info[key] for key in ("version", "max_n", "max_k", "ragged", "exact", "nan")},
            "name": self.name,
            "task": info["task"],
            "summary": info["summary"] or docstring,
            "cuda": info["device"] == "cuda",
            "dtypes": [str(dtype) for dtype in info["dtypes"]],
            "lower_index_ties": info["ties"] == "lower-index",
            "params": params,
        }

    def bind(
        self, problem: types.SimpleNamespace, ragged: Shapes | None, stream: int | None
    ) -> list[Callable[..., Any]]:
        """Lets the plugin prepare, and returns `topk` with its keywords, for each shape."""
        problem.params = {
            name: from_text(name, text, self.params[name]["default"])
            for name, text in problem.params.items()
        }
        problem.settings = {name: as_number(text) for name, text in problem.settings.items()}
        keywords = dict(problem.params)
        if hasattr(self.module, "prepare"):
            self.module.prepare(problem)
        topk: Callable[..., Any] = self.module.topk
        # A compiled function may have no signature to read.
        if inspect.isfunction(inspect.unwrap(topk)):
            offered = {"threads": problem.threads, "stream": stream, **problem.settings}
            named = inspect.signature(topk).parameters
            keywords.update({name: value for name, value in offered.items() if name in named})
        if not self.info["ragged"]:
            return [functools.partial(topk, **keywords) if keywords else topk]
        return [
            functools.partial(topk, row_lens=np.array(lens), row_ks=np.array(ks), **keywords)
            for lens, ks in ragged or [[[problem.n] * problem.rows, [problem.k] * problem.rows]]
        ]


def read_info(declared: object) -> dict[str, Any]:
    if not isinstance(declared, dict):
        raise Refused("its INFO is not a dict")
    info = {key: default for key, (default, _) in KEYS.items()}
    for key, value in declared.items():
        if key not in KEYS:
            raise Refused(f"its INFO has the unknown key {key!r}; the keys are {', '.join(KEYS)}")
        default, allowed = KEYS[key]
        if value is None and default is None:
            continue
        if isinstance(allowed, list):
            fits, wanted = value in allowed, " or ".join(map(repr, allowed))
        elif allowed is int:
            fits, wanted = type(value) is int and 0 <= value < 2**64, "a whole number"
        else:
            fits, wanted = isinstance(value, allowed), f"a {type(default).__name__}"
        if not fits:
            raise Refused(f"its INFO[{key!r}] is {value!r}, and has to be {wanted}")
        info[key] = value
    if (info["array"], info["device"]) in (("numpy", "cuda"), ("cupy", "cpu")):
        raise Refused(f"its INFO asks for {info['array']} arrays on the device {info['device']}")
    return info


def read_param(name: object, spec: Any) -> dict[str, Any]:
    """A parameter is its default, a list of choices that starts with it, or a dict."""
    if not isinstance(name, str) or name in RESERVED:
        raise Refused(f"a parameter cannot be named {name!r}")
    if isinstance(spec, (list, tuple)):
        spec = {"default": next(iter(spec), None), "choices": spec}
    param = {"default": None, "choices": (), "summary": ""}
    given = spec if isinstance(spec, dict) else {"default": spec}
    if not given.keys() <= param.keys() or type(given.get("default")) not in (
        bool,
        int,
        float,
        str,
    ):
        raise Refused(
            f"the parameter {name!r} needs a default that is a bool, int, float or str, "
            f"and no keys but {', '.join(param)}"
        )
    return {**param, **given}


def to_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def from_text(name: str, text: str, default: object) -> object:
    """The value, in the type of its default."""
    kind: Any = type(default)
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise Refused(f"the parameter `{name}` takes {kind.__name__}, not `{text}`") from None


def as_number(text: str) -> int | float | str:
    """A setting of the task, as the number that it spells if it spells one."""
    for kind in int, float:
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def storage_type(dtype: str) -> np.dtype[Any]:
    """The bits of a type that numpy lacks are held as integers."""
    return np.dtype(NUMPY_TYPES.get(dtype, "int16" if dtype == "bf16" else "int8"))


def retyped(stored: Any, dtype: str, library: Any) -> Any:
    """An array or tensor of the storage type, as the type that torch or ml_dtypes has for it."""
    return stored.view(getattr(library, OTHER_TYPES[dtype])) if dtype in OTHER_TYPES else stored


def check_answer(shape: tuple[int, ...], dtype: np.dtype[Any], wanted: tuple[int, int]) -> None:
    if dtype.kind not in "iu" or shape != wanted:
        raise Wrong(
            f"it returned {dtype} of shape {shape}, and not integer indices of shape {wanted}"
        )
