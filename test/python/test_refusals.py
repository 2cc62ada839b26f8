"""Each way that a call can be wrong, with its exception and its message."""

import re

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import as_strided
from support import compiled

import opsmith
from opsmith import ops

mine = compiled("test/python/authored.mlir", "native")
odd = opsmith.jit("""
opsmith.def @quotient(%x: inout f32[(%a, %b)], %b: index) require %b < 9, "{{b}} is {b}" {}
opsmith.def @same(%x: inout f32[*%s], %y: f32[*%s]) {}
opsmith.def @deeper(%x: f32[*%s], %v: f32 = 0) -> (%y: f32[*%s, 1]) {
  map %y[%i, %j] { yield %v : f32 }
}""")
image, row = np.ones((2, 5, 5), "float32"), np.ones(6, "float32")
square = np.ones((3, 3), "float32")
packed = np.zeros(3, [("a", "u1"), ("b", "f4")])["b"]

WRONG_TYPES = {
    "eye: 'n' is missing": lambda: ops.eye(),
    "eye: takes at most 3 positional argument(s), got 4": lambda: ops.eye(1, 1, 1, 1),
    "eye: 'n' is given twice": lambda: ops.eye(1, n=1),
    "fill: there is no parameter 'out'": lambda: ops.fill(row, 1, out=row),
    "there is no parameter '\\ud800'": lambda: ops.eye(1, **{"\ud800": 1}),
    "eye: 'n' takes integers, got float": lambda: ops.eye(1.0),
    "as NumPy or PyTorch names it, got object": lambda: ops.eye(1, dtype=object),
    "'dtype' is int8, but 'out' is float32": lambda: ops.eye(3, dtype="int8", out=square),
    "pattern: 'out' needs a dtype": lambda: mine.pattern(1, 1),
    "pairs: 'out' must hold 2 tensor(s)": lambda: mine.pairs(square[:, :2], out=square),
    "'x' must be a NumPy array or a PyTorch tensor, got list": lambda: ops.fill([1], 1),
    "'value' must be a number, got str": lambda: ops.fill(row, "1"),
    "'value' must be a number for float32, got a complex number": lambda: ops.fill(row, 1j),
    "'src' is not in this machine's byte order": lambda: ops.copy(row, row.astype(">f4")),
    "'x' has an unsupported dtype": lambda: ops.fill(np.array(["a"]), 1),
    "'x' cannot be used: ": lambda: ops.fill(np.zeros(1, "M8[s]"), 1),
    "'src' cannot be used: ": lambda: ops.copy(row, torch.ones(6).to_sparse()),
    "'y' must be float32 like 'x', got float64": lambda: mine.ratio(row, np.ones(6)),
    "'x' must be one of float16, bfloat16, float32, float64, got bool": lambda: mine.ratio(
        row > 0, row
    ),
    "same: 'x' must be float32, got float64": lambda: odd.same(np.ones(6), row),
    "larger: 'a' is missing": lambda: mine.larger(b=row),
}
WRONG_VALUES = {
    "dimension n of 'out' must not be negative, got -1, where 'n' = -1": lambda: ops.eye(-1),
    "the byte count of 'out' overflows": lambda: ops.eye(2**40),
    "the byte count of 'parts' overflows": lambda: ops.split(
        torch.ones(1, 1).expand(2**31, 2**31), [0, 2**31]
    ),
    "eye: 'k' overflows a 64-bit index": lambda: ops.eye(1, 1, 2**63),
    "cannot allocate the float32 result": lambda: ops.im2col(image[None][:0], 1, 1, 2**30),
    "'kernel' must be one integer or 2 of them, got 3": lambda: ops.im2col(image, (1, 1, 1)),
    "'kernel' has too many items: 99": lambda: ops.im2col(image, range(99)),
    "must be positive, where 'kernel' = (3, 3), 'dilation' = (1, 1), 'stride' = (1, 0)": lambda: (
        ops.im2col(image, 3, stride=(1, 0))
    ),
    "does not fit the padded 5x5 image, where 'x' has shape (2, 5, 5)": lambda: ops.im2col(
        image, 6
    ),
    "floordiv sh + 1 overflows": lambda: ops.im2col(image, 1, padding=2**62),
    "dimension (oh, ow) of 'col' overflows": lambda: ops.im2col(image, 1, padding=2**40),
    "'x' must have at least 3 dimension(s) to be T[*batch, c, h, w], got shape (6,)": lambda: (
        ops.im2col(row, 1)
    ),
    "flip: 'x' must have 2 dimension(s)": lambda: mine.flip(row),
    "'col' must have shape (2, 25), got (3, 3)": lambda: ops.im2col(image, 1, out=square),
    "(c, kh, kw) of 'col' must be a multiple of 4, got 5": lambda: ops.col2im(image, (2, 6), 2),
    "dimension (oh, ow) of 'col' must be 4, got 5": lambda: ops.col2im(image, 2, 1),
    "does not tell what a is, since another factor is 0": lambda: odd.quotient(row, 0),
    "quotient: {b} is 9, where 'b' = 9": lambda: odd.quotient(row, 9),
    "divides by a number that is not positive, where": lambda: mine.pool(row, 0),
    "(6,) does not broadcast to (3, 3)": lambda: ops.copy(square, row),
    "(6,) does not broadcast to (0, 3)": lambda: ops.copy(square[:0], row),
    "(3, 3) does not equal (6,)": lambda: odd.same(row, square),
    "'value' = 256 does not fit in uint8": lambda: ops.fill(row.view("uint8"), 256),
    "'value' = 1.5 does not fit in int32": lambda: ops.fill(row.view("int32"), 1.5),
    "does not fit in int64": lambda: ops.fill(row.view("int64"), -(2**63) - 1),
    "'value' is an integer too large for any dtype": lambda: ops.fill(row, 10**400),
    "'x' is written, but is read-only": lambda: ops.fill(np.broadcast_to(row, 6), 0),
    "'x' has a stride of 5 bytes": lambda: ops.fill(packed, 0),
    "overlaps itself: its shape is (4,)": lambda: ops.fill(as_strided(row, (4,), (0,)), 0),
    "overlaps itself: its shape is (3, 2)": lambda: ops.fill(
        as_strided(image, (3, 2), (20, 40)), 0
    ),
    "the outputs 'even' and 'odd' overlap": lambda: mine.pairs(
        image[0, :2, :4], out=(row[:4].reshape(2, 2), row[2:].reshape(2, 2))
    ),
    "'src' requires a gradient": lambda: ops.copy(row, torch.ones(6, requires_grad=True)),
    "'src' is a lazy conjugate": lambda: ops.copy(row, torch.ones(6, dtype=torch.cfloat).conj()),
    "cannot load ": lambda: opsmith.load("absent.so"),
    "was not made by opsmith": lambda: opsmith.load(opsmith._native.__file__),
    "cannot read 'absent.mlir'": lambda: opsmith.jit("absent.mlir"),
    "<source>:1:15: error: expected '('": lambda: opsmith.jit("opsmith.def @f {}"),
}
CASES = [
    *((TypeError, *case) for case in WRONG_TYPES.items()),
    *((ValueError, *case) for case in WRONG_VALUES.items()),
    (IndexError, "may run from -6 to 5, but the size is 6", lambda: mine.reflect(row, 11)),
    (MemoryError, "cannot allocate the uint8 result", lambda: ops.eye(2**30, dtype="uint8")),
]


@pytest.mark.parametrize("kind,message,call", CASES, ids=[case[1] for case in CASES])
def test_refused_without_writing(kind, message, call):
    with pytest.raises(kind, match=re.escape(message)) as caught:
        call()
    assert isinstance(caught.value, opsmith.Error)
    assert (image == 1).all() and (row == 1).all() and (square == 1).all()


@pytest.mark.filterwarnings("ignore:TypedStorage")
def test_a_view_without_storage():
    view = torch.ones(3)[1:]
    view.storage().resize_(0)
    with pytest.raises(opsmith.Error, match="its data is NULL|cannot be used"):
        ops.fill(view, 0)


def test_a_result_of_too_high_a_rank():
    with pytest.raises(opsmith.Error, match="'y' would have rank 65, and the limit is 64"):
        odd.deeper(memoryview(bytes(4)).cast("f", [1] * 64))


def test_a_message_shows_no_default_that_is_not_yet_known():
    late = opsmith.jit("""
    opsmith.def @f(%x: inout f32[(%c, %a)], %s: index[%a, %b] = [1, %c]) require %a > 1, "no" {}""")
    with pytest.raises(opsmith.Error, match="^f: no$"):
        late.f(row)


def test_outputs_are_refused_exactly_when_they_overlap(rng):
    memory = np.arange(400.0)
    for _ in range(2000):
        even, odd = (
            as_strided(
                np.arange(400.0)[rng.integers(180, 220) :], shape, rng.integers(-25, 25, 2) * 8
            )
            for shape in [(3, 4), (4, 3)]
        )
        places = np.append(even, odd)
        out = [as_strided(memory[int(v[0, 0]) :], v.shape, v.strides) for v in (even, odd)]
        try:
            mine.pairs(np.zeros((3, 8)), out=out)
        except opsmith.Error as error:
            assert "overlap" in str(error) and len(set(places)) < len(places)
        else:
            assert len(set(places)) == len(places)


def test_a_negative_factor_is_named(tmp_path):
    source = tmp_path / "groups.mlir"
    source.write_text("opsmith.def @f(%x: inout f32[(%g, %c)], %g: index) {}")
    with pytest.raises(ValueError, match=r"g in dimension \(g, c\) of 'x' must not be negative"):
        opsmith.jit(source).f(np.ones(6, "float32"), -2)
