"""Arrays in awkward places, and the sources under test for each target."""

import ctypes
import mmap
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from simulator import BUILD, Simulated

import opsmith

ROOT = Path(__file__).parents[2]
OPSMITH = BUILD / "bin/opsmith"
CPUS = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]
# GPU code in the simulator, at the index width that each call chooses, and always at the wider.
GPUS = ["simulator", "simulator-64"]
TARGETS = [*CPUS, *GPUS]
ALL = ["reference", *TARGETS]
# One type of each size.
WIDTHS = ["uint8", "float16", "float32", "int64", "complex128"]
DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
    "float16 float32 float64 complex64 complex128"
).split()


@cache
def compiled(path, target):
    """`target` may be "reference", for -O0."""
    if target == "reference":
        return opsmith.jit(ROOT / path, reference=True)
    if target.startswith("simulator"):
        bits = int(target.partition("-")[2] or 0)
        return Simulated(compiled(path, "native"), compiled(path, "reference"), bits)
    try:
        return opsmith.jit(ROOT / path, cpu=target)
    except opsmith.Error as error:
        if "this machine cannot run" in str(error):
            pytest.skip(str(error))
        raise


def build(path, *flags):
    """Compiles the basic ops for float32, ahead of time."""
    source = ROOT / "ops/basic.mlir"
    command = [OPSMITH, "compile", source, "--dtypes=f32", "-o", path, *flags]
    subprocess.run(command, check=True)
    return path


def python_output(*arguments, **environment):
    """What a new Python process prints. It must succeed, and write nothing to standard error."""
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert (done.returncode, done.stderr) == (0, ""), done
    return done.stdout


def skip_without_gdb():
    """A container may forbid one process to trace another."""
    done = subprocess.run(["gdb", "-batch", "-ex", "run", "true"], capture_output=True, text=True)
    if "exited normally" not in done.stdout:
        pytest.skip(f"gdb cannot run a program here: {done.stderr}")


def fenced(size, at_end):
    """Bytes that touch an unreadable page on one side, so that going past them crashes."""
    page = mmap.PAGESIZE
    usable = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, usable + 2 * page), "uint8")
    for start in (0, page + usable):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + start), page, 0) == 0
    first = page + (usable - size if at_end else 0)
    return memory[first : first + size]


def numbers(rng, shape, dtype):
    """Small multiples of a quarter, so that sums are exact in any order."""
    values = rng.integers(-8, 9, shape)
    kind = np.dtype(dtype).kind
    if kind == "c":
        values = values + 1j * rng.integers(-8, 9, shape)
    return np.asarray(values / 4 if kind in "fc" else values).astype(dtype)


def placed(rng, values, dense=None):
    """Copies the values next to a guard page, and returns that view and the memory under it.

    Unless `dense`, the view's axes are shuffled, spaced and reversed. None chooses at random.
    """
    if dense is None:
        dense = rng.random() < 0.6
    order = np.arange(values.ndim) if dense else rng.permutation(values.ndim)
    steps = [1 if dense else int(rng.choice([1, 1, -1, 2])) for _ in order]
    stored = [max(0, (values.shape[a] - 1) * abs(s) + 1) for a, s in zip(order, steps, strict=True)]
    memory = fenced(int(np.prod(stored)) * values.itemsize, rng.random() < 0.5)
    memory[:] = 1
    view = memory.view(values.dtype).reshape(stored)[(..., *(slice(None, None, s) for s in steps))]
    view = view.transpose(np.argsort(order))
    view[...] = values
    return view, memory


def layouts(rng, values):
    """Copies beside a guard page: row-major, column-major, with axis 1 last, and a random one."""
    axes = list(range(values.ndim))
    orders = [axes, axes[::-1], axes[:1] + axes[2:] + axes[1:2]]
    dense = [placed(rng, values.transpose(o), True)[0].transpose(np.argsort(o)) for o in orders]
    return [*dense, placed(rng, values, False)[0]]


def sample(rng, shape, dtype, dense=None):
    return placed(rng, numbers(rng, shape, dtype), dense)[0]


def assert_identical(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)


def assert_writes(rng, expected, write, dense=None):
    """`write(out)` gives `expected` in any layout, and leaves the gaps in `out` alone."""
    out, memory = placed(rng, np.ones_like(expected), dense)
    before = memory.copy()
    write(out)
    assert_identical(out, expected)
    out[...] = 1
    assert_identical(memory, before)


def length(rng):
    """A random length, around those at which vector code changes its plan."""
    return int(rng.integers(0, rng.choice([5, 20, 70, 300])))
