"""Values from products over ragged ranges, of narrow factors, and of few rows."""

import itertools

import numpy as np
import pytest
import torch
from support import CPUS, assert_identical, assert_writes, compiled, layouts, numbers, placed

pytestmark = pytest.mark.parametrize(
    ("ops", "threads"), [*zip(CPUS, [1, 2, 2], strict=True), (CPUS[1], 1)], indirect=True
)
ROWS_AND_WIDTHS = [(1, 1), (2, 17), (7, 8), (33, 31), (67, 64), (131, 33), (307, 47)]


@pytest.fixture
def ops(request, threads):
    return compiled("test/python/fast_paths.mlir", request.param)


def small(rng, *shape):
    return rng.integers(-2, 3, shape).astype("float32")


def masked_product(a, v, seen):
    """`a @ v`, in which a term that is not `seen` counts for nothing, even if it is NaN."""
    with np.errstate(invalid="ignore"):
        return np.stack(
            [(row[own, None] * v[own]).sum(0) for row, own in zip(a, seen, strict=True)]
        )


def attend(q, k, v, seen):
    with np.errstate(invalid="ignore"):
        return masked_product((q[:, None] * k).sum(-1), v, seen)


@pytest.mark.parametrize(("m", "d"), ROWS_AND_WIDTHS)
def test_a_causal_row_is_not_spoiled_by_later_keys(rng, ops, m, d):
    q, k, v = small(rng, 3, m, d)
    k[m - 1, 0], v[m // 2, d // 2], v[m * 2 // 3, 0] = np.nan, np.nan, np.inf
    expected = attend(q, k, v, np.tri(m, dtype=bool))
    for given in zip(*(layouts(rng, x) for x in (q, k, v)), strict=True):
        assert_writes(rng, expected, lambda out, given=given: ops.causal(*given, out=out))


@pytest.mark.parametrize(("m", "d"), ROWS_AND_WIDTHS)
def test_a_band_reads_nothing_outside_it(rng, ops, m, d):
    for width in [0, 1, 5, 70, 1000]:
        seen = np.tri(m, dtype=bool) & ~np.tri(m, k=-width, dtype=bool)
        a, v = np.where(seen, small(rng, m, m), np.nan), small(rng, m, d)
        v[m // 2, 0] = np.inf
        for given in layouts(rng, a):
            actual = ops.banded(given, placed(rng, v)[0], width)
            assert_identical(actual, masked_product(a, v, seen))


@pytest.mark.parametrize(("m", "d"), ROWS_AND_WIDTHS)
def test_ranges_that_are_loaded(rng, ops, m, d):
    n, rows = 149, np.arange(m)
    for firsts, lasts in [
        rng.integers(-5, n + 5, (2, m)),
        (rng.integers(3, 9, m), rng.integers(n - 20, n - 2, m)),
        (rows // 50 * 50, rows // 50 * 50 + 50),
        (np.full(m, 3), np.where(rows % 29 == 5, -(2**62), n - 2)),
        (np.full(m, 2**62), np.full(m, 7)),
    ]:
        seen = (firsts[:, None] <= np.arange(n)) & (np.arange(n) < lasts[:, None])
        q, (k, v) = small(rng, m, d), small(rng, 2, n, d)
        k[~seen.any(0)], v[~seen.any(0)], v[5, 0] = np.nan, np.inf, np.nan
        given = [placed(rng, x)[0] for x in (q, k, v, firsts, lasts)]
        assert_identical(ops.ranged(*given), attend(q, k, v, seen))


# Rows, columns and depth. Dot kernels start at a depth of 64, and cut it into boxes of 4096 bytes.
PRODUCTS = [(1, 1, 64), (1, 37, 65), (2, 5, 63), (3, 4, 127), (5, 67, 129), (7, 3, 4099)]
PRODUCTS += [(4, 131, 257), (13, 17, 97), (67, 35, 191), (33, 9, 8209), (3, 5, 0)]


@pytest.mark.parametrize(
    ("left", "right"),
    [*itertools.product(["int8", "uint8"], repeat=2), ("int16", "int16"), ("int16", "int8")],
)
def test_integer_products_do_not_saturate(rng, ops, left, right):
    def extremes(shape, dtype):
        info = np.iinfo(dtype)
        x = rng.integers(info.min, info.max, shape, dtype, endpoint=True)
        x[::3], x[1::4] = info.min or info.max, info.max
        return x

    for m, n, k in PRODUCTS:
        x, w = extremes((m, k), left), extremes((n, k), right)
        expected = (x.astype("int64") @ w.T.astype("int64")).astype("int32")
        for given in zip(layouts(rng, x), layouts(rng, w), strict=True):
            assert_writes(rng, expected, lambda out, x=given: ops.integer_linear(*x, out=out))
        same = np.broadcast_to(x[:1], x.shape)
        assert_identical(ops.integer_linear(same, w), expected[[0] * m])


def test_bfloat16_products_are_summed_in_float32(rng, ops):
    for m, n, k in PRODUCTS:
        x, w = (torch.from_numpy(numbers(rng, (rows, k), "float32")) for rows in (m, n))
        x[-1, -1:], w[0, :1] = torch.inf, torch.nan
        expected = (x[:, None] * w).sum(-1).bfloat16()
        for given in (w.bfloat16(), w.bfloat16().T.contiguous().T):
            actual = ops.linear(x.bfloat16(), given)
            torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_products_of_few_rows(rng, ops, dtype):
    sizes = [(1, 64), (3, 65), (37, 63), (67, 131), (1031, 67), (2053, 9), (5, 2053), (1100, 300)]
    for m, (n, k) in itertools.product([1, 2, 3, 4, 5, 9, 17], sizes):
        x, w = numbers(rng, (m, k), dtype), numbers(rng, (n, k), dtype)
        # A term that two vectors share, or a padded lane, would turn this into NaN.
        x[0, -1], w[:, -1] = np.inf, 1
        expected = np.einsum("ip,jp->ij", x, w)
        for given in layouts(rng, w)[:2]:
            both = placed(rng, x)[0], given
            assert_writes(rng, expected, lambda out, both=both: ops.linear(*both, out=out))
