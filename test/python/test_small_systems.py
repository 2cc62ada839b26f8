"""inv, solve, det and slogdet of small matrices, which run across the batch without LAPACK."""

import itertools

import numpy as np
import pytest
from support import compiled, placed

import opsmith

# The most rows that need no LAPACK.
SOLVED, FACTORED = 8, 16


@pytest.fixture(params=["native", "simulator"])
def target(request):
    return request.param


@pytest.fixture
def ops(target):
    return compiled("ops/linear_systems.mlir", target)


def shuffled(rng, count, n, dtype):
    """Well conditioned, but each needs its own pivots, and has zeros where others have those."""
    a = rng.uniform(-1, 1, (count, n, n)) * (rng.random((count, n, n)) < 0.7) / max(n, 1)
    a += np.eye(n) * rng.choice([-1.5, 1.5], (count, n, 1))
    order = rng.random((count, n, 1)).argsort(1)
    return placed(rng, np.take_along_axis(a, order, 1).astype(dtype))[0]


def assert_near(actual, expected, dtype):
    assert (actual.shape, actual.dtype) == (expected.shape, dtype)
    bound = 50 * np.finfo(dtype).eps
    np.testing.assert_allclose(actual, expected, bound, bound)


@pytest.mark.parametrize(
    ("target", "dtype"), [("native", "float32"), ("native", "float64"), ("simulator", "float64")]
)
def test_every_size(rng, ops, target, dtype):
    counts = [0, 1, 7, 33, 131] if target == "native" else [0, 5]
    for n, count in itertools.product(range(18), counts):
        a = shuffled(rng, count, n, dtype)
        wide = a.astype("float64")
        if n <= FACTORED or target == "native":
            assert_near(ops.det(a), np.linalg.det(wide), dtype)
            for actual, expected in zip(ops.slogdet(a), np.linalg.slogdet(wide), strict=True):
                assert_near(actual, expected, dtype)
        if n <= SOLVED or target == "native":
            inverse = np.linalg.inv(wide)
            assert_near(ops.inv(a), inverse, dtype)
            for shape in [(n,), (n, 1), (count, n, 3), (1, n, SOLVED)]:
                b = placed(rng, rng.uniform(-1, 1, shape).astype(dtype))[0]
                assert_near(ops.solve(a, b), inverse @ b, dtype)


@pytest.mark.parametrize("threads", [1, 2], indirect=True)
def test_one_matrix_for_a_long_batch_and_results_in_place(rng, threads):
    ops = compiled("ops/linear_systems.mlir", "native")
    a, b = shuffled(rng, 5003, 4, "float64"), rng.uniform(-1, 1, (5003, 4, 2))
    inverse = np.linalg.inv(a)
    assert_near(ops.solve(a[7], b), inverse[7] @ b, "float64")
    expected = inverse @ b
    assert_near(ops.solve(a, b, out=b), expected, "float64")
    assert_near(ops.inv(a, out=a[::-1]), inverse, "float64")


@pytest.mark.parametrize("n", [1, 2, 5, SOLVED])
def test_a_singular_item_is_named_and_spoils_no_other(rng, ops, n):
    a = shuffled(rng, 37, n, "float64")
    a[19, :, n // 2], a[36] = 0, 0
    assert_near(ops.det(a), np.linalg.det(a), "float64")
    for actual, expected in zip(ops.slogdet(a), np.linalg.slogdet(a), strict=True):
        assert_near(actual, expected, "float64")
    for call in [ops.inv, lambda a: ops.solve(a, a), lambda a: ops.solve(a, np.ones(n))]:
        with pytest.raises(opsmith.LinAlgError, match=r"singular, in batch item \[19\]$"):
            call(a)


@pytest.mark.parametrize("n", [1, 2, 5, SOLVED])
def test_nan_stays_in_its_item(rng, ops, n):
    a = shuffled(rng, 37, n, "float64")
    determinants, inverse = np.linalg.det(a), np.linalg.inv(a)
    spoiled = np.arange(37) % 3 == 1
    a[spoiled, rng.integers(0, n, 12), rng.integers(0, n, 12)] = np.nan
    assert_near(ops.det(a), np.where(spoiled, np.nan, determinants), "float64")
    assert (np.isnan(ops.slogdet(a)[1]) == spoiled).all()
    actual = ops.inv(a)
    assert_near(actual[~spoiled], inverse[~spoiled], "float64")
    assert np.isnan(actual[spoiled]).any((1, 2)).all()


def test_nan_under_a_zero_pivot_reaches_the_determinant(ops):
    a = np.array([[[0, 1], [np.nan, 1]], [[0, np.nan], [0, 1]]])
    assert np.isnan(ops.det(a)).all()


def test_a_tiny_pivot_is_passed_over(ops):
    a = np.array([[1e-20, 1], [1, 1]])
    assert_near(ops.solve(a, np.array([1.0, 2])), np.ones(2), "float64")
