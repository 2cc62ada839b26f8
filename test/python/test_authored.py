"""Ops that the compiler was not written for, against NumPy, on every target."""

import numpy as np
import pytest
from support import ALL, assert_identical, assert_writes, compiled, length, sample

pytestmark = [
    pytest.mark.parametrize("target", ALL),
    pytest.mark.parametrize("dtype", ["int8", "float16", "float64"]),
]


@pytest.fixture
def mine(target):
    return compiled("test/python/authored.mlir", target)


@pytest.fixture
def matrices(rng, dtype):
    return [sample(rng, (rng.integers(0, 6), length(rng)), dtype) for _ in range(40)]


def test_the_tutorial(rng, target, dtype, matrices):
    tutorial = compiled("examples/tutorial.mlir", target)

    def check(x, rows, columns, k):
        padded = np.pad(x, [(rows, rows), (columns, columns)], constant_values=3)
        assert_writes(rng, padded, lambda out: tutorial.pad(x, (rows, columns), 3, out=out))
        expected = np.tril(x, k)
        assert_writes(rng, expected, lambda out: tutorial.tril(x, k, out=out))
        assert_identical(tutorial.tril(x, k, out=x), expected)

    for x in [*matrices, sample(rng, (700, 900), dtype)]:
        check(x, rng.integers(3), length(rng), length(rng) - 5)


def test_indices_that_are_not_linear(rng, mine, matrices):
    for x in matrices:
        assert_identical(mine.flip(x), x[np.arange(len(x)) // 2, ::-1])
        if x.shape[1]:
            p = rng.integers(x.shape[1])
            assert_identical(mine.reflect(x, p), np.pad(x, [(0, 0), (p, p)], "reflect"))


def test_several_guards(mine, matrices):
    for x in matrices:
        left, right, above = np.ones_like(x), np.zeros_like(x), np.ones_like(x)
        left[:, 1:], right[:, :-2] = x[:, :-1], x[:, 2:]
        above[:1], above[1:] = left[:1], x[:-1]
        assert_identical(mine.stencil(x, out=x), left * right - above)


def test_several_outputs(rng, mine, dtype, matrices):
    for x in matrices:
        whole = x[:, : x.shape[1] // 2 * 2]
        even, odd = mine.pairs(whole)
        assert_identical(even, whole[:, ::2])
        assert_identical(odd, whole[:, 1::2].T)
        a, b = x[:, None], sample(rng, (3, 1), dtype)
        most, first = mine.larger(b, a)
        assert_identical(most, np.maximum(b, a))
        assert_identical(first, b > a)


def test_in_place(rng, mine, dtype, matrices):
    for y in matrices:
        for x in (sample(rng, y.shape[1:], dtype), y, y[::-1]):
            expected = y + x * np.array(2, dtype)
            mine.axpy(y, x)
            assert_identical(y, expected)


def test_conditions_and_index_arithmetic(mine, dtype, matrices):
    for x in matrices:
        i, j = np.indices(x.shape)
        number = (-((2 * i - j) // 3)).astype(dtype)
        in_band = (j > 2 * i) & (j < 3 * i + 9) | ((j - 7) % 5 == 0)
        assert_identical(
            mine.pattern(*x.shape, dtype=dtype), np.where(in_band, number, -abs(number))
        )


def test_scatters(rng, mine, dtype, matrices):
    for x in matrices:
        k, (m, n) = int(rng.integers(1, 6)), x.shape
        assert_identical(mine.pool(x, k), x[:, : n // k * k].reshape(m, n // k, k).max(2))
        assert_identical(mine.total(x[None]), (1 + x.sum(0)).astype(dtype))
        expected = np.zeros(3, dtype)
        expected[np.arange(x.size) % 3] = x.ravel()
        assert_identical(mine.last_wins(x.ravel()), expected)


def test_an_index_that_went_through_an_integer(mine, matrices):
    for x in matrices:
        assert_identical(mine.by_position(x.ravel()), x.ravel())


@pytest.mark.filterwarnings("ignore:divide by zero", "ignore:invalid value")
def test_division_and_nan(rng, mine, dtype):
    x, y = (sample(rng, 500, np.promote_types(dtype, "float16")) for _ in range(2))
    assert_identical(mine.ratio(x, y), np.minimum(x / y, x))
