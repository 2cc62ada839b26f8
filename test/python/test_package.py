"""The package's surface."""

import copy
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT
from texts import FILL, compile_text

import opsmith
from opsmith.ops import eye

TUTORIAL = ROOT / "examples/tutorial.mlir"


def test_names_defaults_and_docs_come_from_the_def():
    assert str(inspect.signature(eye)) == "(n, m=n, k=0, *, dtype=None, device=None, out=None)"
    assert eye.__name__ == "eye" and "k-th diagonal" in eye.__doc__
    assert eye(2, None, k=1).tolist() == [[0, 1], [0, 0]]


def test_a_library_lists_its_ops():
    library = opsmith.jit(TUTORIAL)
    assert list(library) == ["pad", "tril"] and library["pad"] is library.pad
    with pytest.raises(AttributeError, match="there are pad, tril"):
        library.absent()


def test_an_op_outlives_its_library():
    assert opsmith.jit(str(TUTORIAL)).tril(np.ones((2, 2))).sum() == 3


def test_compiled_ops_load_no_llvm():
    program = "import opsmith; opsmith.ops.eye(1); print('LLVM' in open('/proc/self/maps').read())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_an_op_can_be_pickled_and_copied():
    assert pickle.loads(pickle.dumps(opsmith.ops.eye)) is copy.deepcopy(opsmith.ops.eye)


def test_the_ends_of_the_number_range():
    library = opsmith.jit("""
    opsmith.def @beyond(%n: index, %k: index) -> (%above: i1[%n], %below: i1[%n], %least: i1[%n]) {
      map %above[%i], %below[%i], %least[%i] {
        %a = test %i > %k
        %b = test %i < %k
        %c = constant -inf : i1
        yield %a, %b, %c : i1, i1, i1
      }
    }""")
    assert [x.sum() for x in library.beyond(99, 2**63 - 1)] == [0, 99, 0]
    assert [x.sum() for x in library.beyond(99, -(2**63))] == [99, 0, 0]
    assert [x.sum() for x in library.beyond(99, 40)] == [58, 40, 0]


def test_loading_a_rebuilt_library_gives_the_new_code(tmp_path):
    def loaded(number):
        source = FILL.format("set", "", "").replace("constant 1", f"constant {number}")
        assert compile_text(tmp_path, source).returncode == 0
        return opsmith.load(tmp_path / "libmy.so")

    def value_of(library):
        library.set(x := np.zeros((), "float32"))
        return x

    libraries = [loaded(1), loaded(2), loaded(3), opsmith.load(tmp_path / "libmy.so")]
    assert list(map(value_of, libraries)) == [1, 2, 3, 3]
    del libraries[0]
    assert value_of(loaded(4)) == 4
    kept = opsmith.load(tmp_path / "libmy.so")
    (tmp_path / "libmy.so").touch()
    assert value_of(opsmith.load(tmp_path / "libmy.so")) == 4
    with open(tmp_path / "libmy.so", "ab") as file:
        file.write(b"as cp would, this writes to the file itself")
    with pytest.raises(opsmith.Error, match="was overwritten while it is loaded"):
        opsmith.load(tmp_path / "libmy.so")
    assert value_of(kept) == 4
