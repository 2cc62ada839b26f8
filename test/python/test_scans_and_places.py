"""The standard ops `cumsum` and `argmax`."""

import numpy as np
import pytest
from support import ALL, DTYPES, GPUS, assert_identical, assert_writes, compiled, sample

SOURCE = "ops/reductions.mlir"
FEW = ["reference", "native", "simulator"]
# Along and across memory; shorter than a vector, and long enough for threads.
SHAPES = [(1,), (7,), (3000,), (70001,), (3, 70, 5), (2, 3, 4, 5), (257, 129), (1100, 3), (0, 4)]


def shapes_for(target):
    return [shape for shape in SHAPES if target not in GPUS or np.prod(shape) < 4000]


def running_sums(x, axis):
    """A half is rounded once, from the exact sum."""
    return x.cumsum(axis, float).astype(x.dtype) if x.dtype == "float16" else x.cumsum(axis)


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("dtype", ["uint8", "int32", "float16", "float32", "complex128"])
def test_cumsum_along_any_axis(rng, target, dtype):
    cumsum = compiled(SOURCE, target).cumsum
    for shape in shapes_for(target):
        x = sample(rng, shape, dtype)
        for axis in range(len(shape)):
            assert_writes(rng, running_sums(x, axis), lambda out: cumsum(x, axis, out=out))
        assert_identical(cumsum(x, -1), running_sums(x, -1))


@pytest.mark.parametrize("dtype", [each for each in DTYPES if "int" in each])
def test_integers_are_summed_in_64_bits(dtype):
    limits = np.iinfo(dtype)
    x = np.array([[limits.max] * 300, [limits.min] * 300], dtype)
    assert_identical(compiled(SOURCE, "native").cumsum(x, 1), x.cumsum(1))


@pytest.mark.parametrize("target", FEW)
def test_a_sum_of_floats_keeps_counting(target):
    x = np.float32([2**24] + [1] * 100)
    assert_identical(compiled(SOURCE, target).cumsum(x, 0), x.cumsum(0, float).astype("float32"))


@pytest.mark.parametrize("target", FEW)
def test_infinities_and_nan_stay_in_a_sum(target):
    x = np.array([[1, np.inf, 2, -np.inf, 3], [1, 2, np.nan, 3, 4]])
    expected = np.array([[1, np.inf, np.inf, np.nan, np.nan], [1, 3, np.nan, np.nan, np.nan]])
    assert_identical(compiled(SOURCE, target).cumsum(x, 1), expected)


@pytest.mark.parametrize("target", FEW)
def test_cumsum_may_overwrite_its_input(rng, target):
    x = sample(rng, (40, 50), "float32")
    for view in (x, x[::-1]):
        expected = view.cumsum(0)
        compiled(SOURCE, target).cumsum(view, 0, out=x)
        assert_identical(x, expected)


def test_cumsum_has_one_result_dtype_for_each_input():
    cumsum = compiled(SOURCE, "native").cumsum
    for given, asked in [("int8", "int8"), ("int8", "uint64"), ("uint8", "int64"), ("f4", "f8")]:
        with pytest.raises(TypeError, match="cumsum: "):
            cumsum(np.ones(3, given), 0, out=np.ones(3, asked))
    with pytest.raises(TypeError, match="cumsum: "):
        cumsum(np.ones(3, bool), 0)


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float32", "int64"])
def test_argmax_finds_the_first_of_equals_along_any_axis(rng, target, dtype):
    argmax = compiled(SOURCE, target).argmax
    for shape in shapes_for(target):
        x = sample(rng, shape, dtype)
        for axis in (axis for axis, size in enumerate(shape) if size):
            expected = np.asarray(x.argmax(axis))
            assert_writes(rng, expected, lambda out: argmax(x, axis - len(shape), out=out))


@pytest.mark.parametrize("target", ALL)
def test_the_first_nan_wins_from_any_place(target):
    argmax = compiled(SOURCE, target).argmax
    for n in (3, 37, 150):
        x = np.where(np.tri(n).T, np.nan, np.inf).astype("float32")
        assert_identical(argmax(x, 1), np.arange(n))
        assert_identical(argmax(x.T.copy(), 0), np.arange(n))


@pytest.mark.parametrize("target", FEW)
@pytest.mark.parametrize("least", [False, np.uint8(0), np.int64(-(2**63)), np.float32(-np.inf)])
def test_argmax_of_a_row_that_equals_the_identity(target, least):
    assert compiled(SOURCE, target).argmax(np.full((2, 100), least), 1).tolist() == [0, 0]


def test_argmax_of_a_long_row(rng):
    x = rng.random(1_000_003, "float32")
    x[[700_001, 999_999]] = 2
    assert compiled(SOURCE, "native").argmax(x, 0) == 700_001


def test_refusals():
    ops = compiled(SOURCE, "native")
    with pytest.raises(ValueError, match="argmax: an empty axis has no greatest element"):
        ops.argmax(np.ones((3, 0)), 1)
    with pytest.raises(TypeError, match="argmax: "):
        ops.argmax(np.ones(3, complex), 0)
    for op in (ops.argmax, ops.cumsum):
        with pytest.raises(IndexError):
            op(np.ones((2, 3)), 2)
