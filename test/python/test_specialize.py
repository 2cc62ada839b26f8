"""The clauses `specialize` and `shortcut when`, in the JIT and in a compiled library."""

import itertools

import numpy as np
import pytest
from commands import output_of
from numpy.lib.stride_tricks import sliding_window_view as windows
from support import OPSMITH, ROOT, assert_identical, compiled, numbers, sample

import opsmith

SOURCE = "test/python/specialized.mlir"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("specialized") / "libspecialized.so"
    output_of(OPSMITH, "compile", ROOT / SOURCE, "--cpu=x86-64-v2", "-o", path)
    return path


@pytest.fixture(params=["native", "reference", "simulator", "library"])
def ops(request):
    if request.param == "library":
        return opsmith.load(request.getfixturevalue("library"))
    return compiled(SOURCE, request.param)


def test_listed_and_unlisted_sizes(rng, ops):
    for (dtype, k), n in itertools.product(
        [("float32", 3), ("int32", 3), *[("float32", k) for k in (0, 1, 32, 33, 40)]], [40, 47, 301]
    ):
        x, w = sample(rng, (n,), dtype), sample(rng, (k,), dtype)
        assert_identical(ops.filter(x, w), windows(x, k) @ w)
        if dtype == "float32":
            assert_identical(ops.calls_filter(x, w), windows(x, k) @ w)


def test_two_sizes(rng, ops):
    for (kh, kw), shape in itertools.product([(3, 3), (1, 5), (5, 1)], [(1, 1), (2, 9), (19, 67)]):
        x, taps = sample(rng, shape, "float32"), sample(rng, (kh, kw), "float32")
        seen = windows(np.pad(x, [(kh // 2,), (kw // 2,)]), (kh, kw))
        assert_identical(ops.filter2d(x, taps), np.einsum("ijab,ab->ij", seen, taps))


def test_an_index_and_a_size_that_follows_from_it(rng, ops):
    x = sample(rng, (211,), "float32")
    for radius in [0, 1, 2, 33]:
        k = 2 * radius + 1
        assert_identical(ops.pool(x, radius), windows(x, k)[::k].max(1))
    for by in [-2, 0, 1, -3]:
        x = sample(rng, (37,), "int32")
        expected = np.pad(x, 3, constant_values=-1)[3 + by : 40 + by] + by
        assert_identical(ops.shift(x, by), expected)


def test_a_specialized_kernel_refuses_what_the_general_one_does(rng, ops):
    x = numbers(rng, (9, 3), "float32")
    with pytest.raises(ValueError, match="the radius is wrong"):
        ops.pool(x[:, 0], 4)
    assert_identical(ops.third(x), x[:, 2])
    with pytest.raises(IndexError, match="the size is 2"):
        ops.third(x[:, :2])
    assert ops.third(x[:0, :2]).shape == (0,)


def test_the_jit_compiles_once_for_each_small_or_listed_value():
    ops, x = opsmith.jit(ROOT / SOURCE), np.ones(50, "float32")
    # 33, 41 and 0 share the general kernel.
    for k, count in [(2, 1), (2, 1), (1, 2), (33, 3), (41, 3), (0, 3), (40, 4), (2, 4)]:
        assert ops.filter(x, x[:k]).tolist() == [k] * (51 - k)
        assert opsmith.kernel_count(ops) == count


def test_a_library_has_kernels_for_the_listed_values_alone(library):
    symbols = output_of("nm", library)
    for name in ["filter.f32.3", "filter.f32.40", "filter2d.only.1x5", "shift.only.-2"]:
        assert name in symbols
    assert "filter2d.only.3x5" not in symbols


def test_a_call_passes_over_a_shortcut(ops):
    for n, added in [(1, 1), (4, 1), (5, 2)]:
        x = np.zeros(n, "float32")
        assert_identical(ops.which(x), x + added)
        assert_identical(ops.calls_which(x), x + 2)
