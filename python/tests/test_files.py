"""The command on files that the real libraries write, with their default settings."""

import gzip
import json
import os
import pickle
import shlex
import subprocess

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

TOPK = os.path.abspath(os.environ["TOPK"]) if "TOPK" in os.environ else "topk"
NAN = float("nan")
TABLE = [[0.5, -np.inf, 1.5], [-2.25, 8.0, 1e-7]]
INTEGERS = [[5, 3], [2**60 + 1, 2**60]]
COLUMN = [-1.5, -0.25, -7.125]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def topk(*args, **how):
    return subprocess.run([TOPK, *args], capture_output=True, **how)


def rows(*flags, file="x"):
    """Each row as {index: value}, once a path and a pipe have given the same answer."""
    args = ["-k", "100%", "--json", *flags]
    done = topk("select", file, *args)
    assert done.returncode == 0, done.stderr
    with open(file, "rb") as saved:
        assert topk("select", "-", *args, input=saved.read()).stdout == done.stdout
    answer = json.loads(done.stdout)
    pairs = zip(answer["indices"], answer["values"], strict=True)
    return [dict(zip(*row, strict=True)) for row in pairs]


def held(table):
    """What `rows` should give. None is a value that is skipped."""
    spell = {"nan": "nan", "inf": "inf", "-inf": "-inf"}
    return [{i: spell.get(str(x), x) for i, x in enumerate(r) if x is not None} for r in table]


def refusal(*flags, file="x"):
    done = topk("select", file, "-k", "1", *flags)
    assert (done.returncode, done.stdout) == (2, b"")
    return done.stderr.decode()


def named(table):
    return {f"c{number}": list(column) for number, column in enumerate(zip(*table, strict=True))}


WRITERS = {
    "pandas": lambda table: pd.DataFrame(named(table)).to_csv("x"),
    "pandas, numbered": lambda table: pd.DataFrame(table).to_csv("x"),
    "pandas, no index": lambda table: pd.DataFrame(named(table)).to_csv("x", index=False),
    "pandas, words": lambda table: pd.DataFrame(table).rename(index="no. {}, b".format).to_csv("x"),
    "pandas, tabs": lambda table: pd.DataFrame(table).to_csv("x", sep="\t"),
    "pandas, gzip": lambda table: pd.DataFrame(table).to_csv("x", compression="gzip"),
    "polars": lambda table: pl.DataFrame(named(table)).write_csv("x"),
    "pyarrow": lambda table: pyarrow.csv.write_csv(pa.table(named(table)), "x"),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_table_needs_no_flag(write):
    for table in (TABLE, INTEGERS):
        write(table)
        assert rows() == held(table)
    write([[value] for value in COLUMN])
    assert rows() == held([COLUMN])


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_missing_value_keeps_its_place(write):
    table = [[None, 2.25, 1.5], [None, None, None], [4.5, 8.5, None]]
    column = [None, -1.5, None, -7.125]
    for saved, expected in ((table, table), ([[value] for value in column], [column])):
        write(saved)
        assert "--missing nan|skip" in refusal()
        assert rows("--missing", "skip") == held(expected)
        with_nan = [[NAN if value is None else value for value in row] for row in expected]
        assert rows("--missing", "nan") == held(with_nan)


def test_a_row_of_nan_counts_under_a_column():
    pd.DataFrame({"a": [0.5, NAN, 4], "b": [2.25, NAN, 8.5]}).to_csv("x", index=False)
    assert "--skip-blank-lines" in refusal("--column", "b")
    assert rows("--column", "b", "--missing", "skip") == held([[2.25, None, 8.5]])


def test_timestamps_with_a_gap_stay_exact():
    stamps = [1700000000000000001, None, 1700000000000000002]
    pl.DataFrame({"t": stamps}).write_csv("x")
    assert rows("--missing", "skip") == held([stamps])
    assert "would round" in refusal("--missing", "nan")


@pytest.mark.parametrize("table", [TABLE, INTEGERS, [[0.5, 2.25]]])
def test_numbered_headings_are_never_values(table):
    pd.DataFrame(table).to_csv("x", index=False)
    assert "--header-lines 1" in refusal()
    assert rows("--header-lines", "1") == held(table)
    assert rows("--column", "1") == held([[row[1] for row in table]])


def test_a_series():
    pd.Series(COLUMN).to_csv("x")
    assert rows() == held([COLUMN])
    pd.Series(COLUMN).to_csv("x", index=False)
    assert "--header-lines 1" in refusal()
    pd.Series(COLUMN, pd.Index(["a", "b", "c"], name="key")).to_csv("x")
    assert rows("--column", "0") == held([COLUMN])


def test_json():
    pd.Series([1.5, None, -2]).to_json("x")
    assert rows("--missing", "skip") == held([[1.5, None, -2]])
    pd.DataFrame(INTEGERS).to_json("x")
    assert rows() == held(INTEGERS)
    pd.DataFrame({"name": ["a", "b", "c"], "score": COLUMN}).to_json("x")
    assert "--column" in refusal()
    assert rows("--column", "score") == held([COLUMN])
    pl.DataFrame({"id": [1, 2, 3], "score": COLUMN}).write_json("x")
    assert "--column" in refusal()
    assert rows("--column", "score") == held([COLUMN])


def test_numpy_text_and_archives():
    for file, how in (("x", {}), ("x.gz", {}), ("x.csv", {"delimiter": ",", "header": "a,b,c"})):
        np.savetxt(file, TABLE, **how)
        assert rows(file=file) == held(TABLE)
    for save in (np.savez, np.savez_compressed):
        save("x.npz", np.asfortranarray(TABLE))
        assert rows(file="x.npz") == held(TABLE)
        save("x.npz", logits=TABLE, ids=INTEGERS)
        assert "--tensor from `logits`, `ids`" in refusal(file="x.npz")
        assert rows("--tensor", "ids", file="x.npz") == held(INTEGERS)
    with gzip.open("x", "wb") as file:
        np.save(file, TABLE)
    assert rows() == rows("--algo", "heap") == held(TABLE)


def test_bfloat16_in_every_verb():
    np.save("x.npy", np.array(COLUMN, ml_dtypes.bfloat16))
    assert "--dtype bf16" in refusal(file="x.npy")
    assert rows("--dtype", "bf16", file="x.npy") == held([COLUMN])
    assert topk("filter", "x.npy", "-k1", "--dtype=bf16").stdout == b"-inf\t-0.25\t-inf\n"
    assert topk("sample", "x.npy", "-t0", "--dtype=bf16").stdout == b"1\n"


def test_float8_as_numpy_and_torch_save_it():
    import safetensors.torch
    import torch

    column = [-1.5, 0.25, NAN, 448.0]
    for name, flags in [("float8_e4m3fn", ["--dtype=f8e4m3"]), ("float8_e5m2", [])]:
        np.save("x.npy", np.array(column, getattr(ml_dtypes, name)))
        safetensors.torch.save_file({"x": torch.tensor(column).to(getattr(torch, name))}, "x")
        assert rows(*flags, file="x.npy") == rows() == held([column])
    np.save("x.npy", np.ones(2, ml_dtypes.float8_e5m2fnuz))
    assert "no stated type" in refusal(file="x.npy")


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize(
    "descr",
    [
        "=f4",
        "f4",
        "<f",
        ">d",
        "|f4",
        "e",
        "float32",
        ">h",
        "l",
        "L",
        "b",
        "B",
        "?",
        "|b1",
        "uint64",
    ],
)
def test_a_npy_header_means_what_it_does_to_numpy(descr):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': (3L,), }}\n".encode()
    data = bytes(range(61, 61 + 3 * np.dtype(descr).itemsize))
    with open("x", "wb") as file:
        file.write(b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + data)
    assert rows() == held([np.load("x").tolist()])


def save_tensor(frame):
    import torch

    torch.save({"step": 3, "x": torch.tensor(frame.to_numpy())}, "x")


def save_pickle(frame):
    with open("x", "wb") as file:
        pickle.dump(frame.to_numpy(), file)


@pytest.mark.parametrize(
    ("name", "save", "converted"),
    [
        ("Parquet", lambda frame: frame.to_parquet("x"), "out.csv"),
        ("Feather", lambda frame: frame.to_feather("x"), "out.csv"),
        (".xlsx", lambda frame: frame.to_excel("x", engine="openpyxl"), "out.csv"),
        (".pt", save_tensor, "out.safetensors"),
        ("pickle", save_pickle, "out.npy"),
        ("pickle", lambda frame: frame.to_pickle("x"), "out.csv"),
    ],
)
def test_another_format_is_named_with_a_line_that_converts_it(name, save, converted):
    save(pd.DataFrame(named(TABLE)))
    cause, command = refusal().split("convert it with: python ")
    assert name in cause
    # Here the libraries are already imported, which in a new interpreter takes seconds.
    flag, code = shlex.split(command.replace("FILE", "x"))
    assert flag == "-c"
    exec(code, {})
    assert rows(file=converted) == held(TABLE)
