"""`opsmith run` reads what NumPy saves, and writes what NumPy loads."""

import subprocess

import ml_dtypes
import numpy as np
import pytest
from commands import output_of
from support import DTYPES, OPSMITH, ROOT, assert_identical, numbers

SOURCE = """
opsmith.def @same<T: any>(%x: T[*%shape]) -> (%out: T[*%shape]) { %out[%i] = %x[%i] }
opsmith.def @both(%x: inout f32[%n]) -> (%low: f32[%n], %high: f32[%n]) {
  %low[%i] = %x[%i] - 1
  %high[%i] = %x[%i] + 1
  %x[%i] = 0
}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ops.mlir").write_text(SOURCE)
    return tmp_path


def copied():
    assert output_of(OPSMITH, "run", "-O0", "ops.mlir", "same", "in.npy", "-o", "out.npy") == ""
    return np.load("out.npy")


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_in_each_order(dtype):
    x = numbers(np.random.default_rng(0), (3, 4, 2), dtype)
    np.save("in.npy", np.asfortranarray(x.astype(x.dtype.newbyteorder(">"))))
    assert_identical(copied(), x)


@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (1,) * 9])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_shape_and_version(shape, version, folder):
    x = numbers(np.random.default_rng(0), shape, "float32")
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, x, version)
    assert_identical(copied(), x)
    np.save("in.npy", x)
    assert (folder / "out.npy").read_bytes()[:8] == (folder / "in.npy").read_bytes()[:8]


def test_bfloat16():
    x = np.array([1.5, -3], ml_dtypes.bfloat16)
    np.save("in.npy", x)
    assert_identical(copied().view(x.dtype), x)


def test_outputs_are_saved_by_name_or_in_turn():
    np.save("x.npy", np.float32([5]))
    printed = output_of(OPSMITH, "run", "ops.mlir", "both", "x=x.npy", "-o", "high=h.npy")
    assert [line.split()[0] for line in printed.splitlines()] == ["x", "low"]
    assert np.load("h.npy") == 6 and np.load("x.npy") == 5


def test_lists():
    np.save("a.npy", np.int8([1, 2]))
    lists = [OPSMITH, "run", ROOT / "ops/lists.mlir"]
    output_of(*lists, "stack", "[a.npy, a.npy]", "-o", "pair.npy")
    output_of(*lists, "unstack", "pair.npy", "1", "-o", "parts.npy")
    assert [np.load(f"parts.{i}.npy").tolist() for i in range(2)] == [[1, 1], [2, 2]]


def cut(file):
    np.save(file, np.ones(9))
    file.truncate(150)


@pytest.mark.parametrize(
    "write, message",
    [
        (cut, "it is cut short: its shape needs 72 bytes, and it has 22"),
        (lambda file: np.savez(file, np.ones(2)), "it is an .npz archive"),
        (lambda file: file.write(b"1, 2, 3"), "it is not a file that numpy.save wrote"),
        (lambda file: file.write(b"\x93NUMPY\1\0\xff"), "its header is damaged"),
        (lambda file: np.save(file, np.array(["a"])), "its dtype is '<U1'"),
        (lambda file: np.save(file, np.array([None])), "its dtype is '|O'"),
        (lambda file: np.save(file, np.zeros(1, "f4, f4")), "its dtype is structured"),
    ],
)
def test_a_bad_file_is_refused_and_the_output_is_kept(write, message, folder):
    with open("in.npy", "wb") as file:
        write(file)
    (folder / "out.npy").write_text("earlier")
    command = [OPSMITH, "run", "ops.mlir", "same", "in.npy", "-o", "out.npy"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and f"cannot read 'in.npy': {message}" in done.stderr
    assert (folder / "out.npy").read_text() == "earlier"
