"""`check`, derived dtypes and the functions of complex numbers, on every target."""

import numpy as np
import pytest
from support import ALL, GPUS, assert_identical, compiled, placed

import opsmith

pytestmark = pytest.mark.parametrize("target", ALL)


def library(target):
    return compiled("test/python/checks.mlir", target)


@pytest.mark.parametrize("shape", [(5,), (3, 4), (2, 1, 3, 700)])
def test_a_check_names_the_first_failure(rng, target, shape):
    x = placed(rng, np.ones(shape, "int32"))[0]
    library(target).assert_digits(x)
    place = np.unravel_index(x.size // 2, shape)
    ending = "" if target in GPUS else f", at {list(map(int, place))}"
    x[place] = x[(-1,) * x.ndim] = 10
    with pytest.raises(opsmith.LinAlgError) as failure:
        library(target).assert_digits(x)
    assert str(failure.value) == "assert_digits: x is large" + ending
    x[place] = -1
    with pytest.raises(ValueError) as failure:
        library(target).assert_digits(x)
    assert str(failure.value) == "assert_digits: x is {negative}" + ending + " (checks.mlir:7)"
    assert not isinstance(failure.value, opsmith.LinAlgError)


def test_checks_without_axes(target):
    library(target).assert_true(np.array(True))
    with pytest.raises(opsmith.CheckError, match=r"x is false \(checks.mlir:68\)$"):
        library(target).assert_true(np.array(False))
    with pytest.raises(IndexError, match="size"):
        library(target).pick(
            np.ones(3, "float32"), np.array(3, "int32"), out=np.ones((), "float32")
        )


def test_a_check_of_nothing_is_skipped(target):
    assert library(target).assert_digits(np.zeros((2**40, 0), "int32")) is None


@pytest.mark.parametrize("shape", [(3, 5), (2, 70000), (300, 40)])
def test_a_check_may_reduce_and_read_a_temp(target, shape):
    x = np.ones(shape)
    assert_identical(library(target).shares(x), x / shape[1])
    x[1, -1] = -shape[1]
    with pytest.raises(
        ValueError, match="outweighs its row" + r", at \[1\]" * (target not in GPUS)
    ):
        library(target).shares(x, out=np.empty(shape))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_functions_keep_their_bounds(rng, target, dtype):
    info, count = np.finfo(dtype), 2000 if target in GPUS else 200_000
    sizes = np.exp2(rng.uniform(info.minexp + 1, info.maxexp - 2, count))
    sizes[::2] = rng.uniform(0.5, 2, count // 2)
    x, y = (sizes * np.exp(1j * rng.uniform(-np.pi, np.pi, (2, count)))).astype(dtype)
    exact = x.astype("clongdouble")
    size, quotient, logarithm, conjugate = library(target).of_complex(x, y)
    assert (size.dtype, logarithm.dtype) == (info.dtype, dtype)
    assert np.max(abs(size / abs(exact) - 1)) < 3 * info.eps
    assert np.max(abs(quotient / (exact / y) - 1)) < 3 * info.eps
    assert np.max(abs(logarithm - np.log(exact)) / np.maximum(1, abs(np.log(exact)))) < 3 * info.eps
    assert_identical(conjugate, x.conj())


def test_complex_functions_at_the_edges(target):
    parts = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 1e-320]
    x = np.array([complex(real, imaginary) for real in parts for imaginary in parts])
    size, _, logarithm, _ = library(target).of_complex(x, x)
    with np.errstate(all="ignore"):
        expected = np.log(x)
    np.testing.assert_allclose(size, np.hypot(x.real, x.imag), 1e-15, 1e-323)
    np.testing.assert_allclose(logarithm.real, expected.real, 1e-15)
    np.testing.assert_allclose(logarithm.imag, expected.imag, 1e-15)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_derived_dtypes_follow_their_variable(target, dtype):
    x, info = np.arange(5).astype(dtype), np.finfo(dtype)
    expected = (x + 2j * info.eps * x).astype(np.result_type(dtype, "complex64"))
    assert_identical(library(target).widen(x, x.real, 2), expected)
    if dtype != "complex64":
        assert_identical(library(target).widen_real(x), expected)
    with pytest.raises(TypeError, match=f"'y' must be {info.dtype} to go with 'x', got int8"):
        library(target).widen(x, np.zeros(5, "int8"))
