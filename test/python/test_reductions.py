"""Reductions, `for`, temps and elementary functions. Most values are exact in any order."""

from functools import partial

import numpy as np
import pytest
import torch
from simulator import control
from support import (
    ALL,
    CPUS,
    DTYPES,
    GPUS,
    assert_identical,
    assert_writes,
    compiled,
    fenced,
    placed,
    sample,
)

import opsmith

STANDARD, AUTHORED = "ops/reductions.mlir", "test/python/reducing.mlir"
# Along and across memory; shorter than a vector, and longer than a block, a chunk and a piece.
SHAPES = [(1,), (7,), (5000,), (70001,), (3, 70, 5), (257, 129), (40, 1100), (20000, 6), (0, 4)]


def shapes_for(target):
    return [s for s in SHAPES if target not in GPUS or np.prod(s) < 6000] + [(1100, 3), (2, 8203)]


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "complex128"])
def test_sum_and_amax_along_any_axis(rng, target, dtype):
    ops = compiled(STANDARD, target)
    for shape in shapes_for(target):
        x = sample(rng, shape, dtype)
        for axis in range(len(shape)):
            total = np.asarray(x.sum(axis, "float64" if dtype == "float16" else dtype))
            assert_writes(rng, total.astype(dtype), lambda out: ops.sum(x, axis, out=out))
            if shape[axis] and dtype != "complex128":
                assert_identical(ops.amax(x, axis - len(shape)), np.asarray(x.max(axis)))


@pytest.mark.parametrize("target", ["native", "simulator"])
@pytest.mark.parametrize("dtype", [each for each in DTYPES if "int" in each])
def test_integers_are_summed_in_64_bits_unless_another_dtype_is_asked_for(target, dtype):
    ops, limits = compiled(STANDARD, target), np.iinfo(dtype)
    x = np.array([[limits.max] * 300, [limits.min] * 300], dtype)
    assert_identical(ops.sum(x, 1), x.sum(1))
    for asked in ["int8", "uint16", "int32", "uint32", "int64", "uint64"]:
        assert_identical(opsmith.ops.sum(x, 1, dtype=asked), x.sum(1, asked))
    assert_identical(ops.sum(x, 1, out=np.zeros(2, dtype)), x.sum(1, dtype))
    np.testing.assert_allclose(opsmith.ops.sum(x, 1, dtype=float), x.sum(1, float))


def test_floats_are_summed_in_the_dtype_of_the_result():
    x = np.float32([2**24, 1, 1, 1])
    assert opsmith.ops.sum(x, 0).dtype == "float32"
    assert opsmith.ops.sum(x, 0, dtype="float64") == 2**24 + 3
    with pytest.raises(TypeError, match="sum: floats are summed as floats"):
        opsmith.ops.sum(x, 0, dtype="int32")


@pytest.mark.parametrize("target", ALL)
def test_layer_norm_of_rows_that_hardly_vary(rng, target):
    for n in (3, 384, 1000, 4096):
        ones, zeros = np.ones(n, "float32"), np.zeros(n, "float32")
        x = np.float32([[1000.1], [-3e7], [0.1], [1e15], [1.1e30], [7e26]]) * ones
        assert not compiled(STANDARD, target).layer_norm(x, ones, zeros).any()
        x = (1000 + rng.normal(size=n) / 100).astype("float32")
        wide = x.astype(float)
        expected = (wide - wide.mean()) / np.sqrt(wide.var() + 1e-5)
        actual = compiled(STANDARD, target).layer_norm(x, ones, zeros)
        np.testing.assert_allclose(actual, expected, 0, 1e-5)


@pytest.mark.parametrize("target", ALL)
def test_amax_passes_nan_on_from_any_place(target):
    for n in (3, 37, 150):
        x = np.where(np.eye(n + 1, n), np.nan, -np.inf).astype("float32")
        expected = np.array([np.nan] * n + [-np.inf], "float32")
        assert_identical(compiled(STANDARD, target).amax(x, 1), expected)
        assert_identical(compiled(STANDARD, target).amax(x.T.copy(), 0), expected)


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_softmax_and_layer_norm(rng, target, dtype):
    ops, bound = compiled(STANDARD, target), 4 * np.finfo(dtype).eps
    for shape in shapes_for(target):
        x = sample(rng, shape, dtype)
        wide = torch.from_numpy(x.astype("float64", order="C"))
        for axis in range(len(shape)):
            expected = torch.softmax(wide, axis).numpy()
            tiny = np.finfo(dtype).smallest_subnormal
            np.testing.assert_allclose(ops.softmax(x, axis), expected, 16 * bound, tiny)
        weight, bias = (sample(rng, shape[-1:], dtype) for _ in range(2))
        affine = [torch.from_numpy(each.astype("float64")) for each in (weight, bias)]
        expected = torch.layer_norm(wide, shape[-1:], *affine).numpy()
        np.testing.assert_allclose(ops.layer_norm(x, weight, bias), expected, bound, 64 * bound)


@pytest.mark.parametrize("target", CPUS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_transposed_rows_give_the_bits_of_dense_ones(rng, target, dtype):
    ops = compiled(STANDARD, target)
    for shape in [(3, 8), (2, 133, 9), (5, 96), (701, 40), (37, 2051), (19, 8192)]:
        x = sample(rng, shape, dtype)
        transposed = np.ascontiguousarray(x.swapaxes(-1, -2)).swapaxes(-1, -2)
        for view in (transposed, transposed[..., ::-1]):
            dense = np.ascontiguousarray(view)
            if shape[-1] >= 32:
                assert_identical(ops.softmax(view), ops.softmax(dense))
            np.testing.assert_allclose(ops.softmax(view), ops.softmax(dense), 1e-3, 1e-7)


@pytest.mark.parametrize("target", ALL)
def test_softmax_in_place_and_with_infinities(rng, target):
    ops = compiled(STANDARD, target)
    assert ops.softmax(np.array([-np.inf, 1e30, 1e30], "float32")).tolist() == [0, 0.5, 0.5]
    for axis in (0, 1):
        x = sample(rng, (45, 37), "float32")
        expected = ops.softmax(x, axis, out=np.empty_like(x))
        ops.softmax(x, axis, out=x)
        np.testing.assert_allclose(x, expected, 1e-6)


@pytest.mark.parametrize("target", ["reference", *CPUS])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_sums_keep_their_digits(target, dtype):
    n = 2**22
    for term in np.array([0.1, 1.9], dtype):
        check = partial(np.testing.assert_allclose, rtol=0, atol=32 * np.spacing(term) * n)
        for shape in [(n,), (n, 2), (n, 8)]:
            for x in (np.broadcast_to(term, shape), np.full(shape, term)):
                check(compiled(STANDARD, target).sum(x, 0), float(term) * n)
        for width in (1, 2, 8, 16, 64):
            x = np.full((n // width, width), term)
            check(compiled(AUTHORED, target).total(x), float(term) * n)


@pytest.mark.parametrize("target", GPUS[:1])
def test_long_sums_keep_their_digits_on_a_gpu(target):
    x = np.broadcast_to(np.float32(0.1), (2**18,))
    np.testing.assert_allclose(compiled(STANDARD, target).sum(x, 0), float(x[0]) * len(x), 2e-6)


@pytest.mark.parametrize("target", GPUS[:1])
def test_a_gpu_splits_a_sum_of_many_terms_and_no_other(target):
    for shape, launches in [((200, 200), 2), ((1, 40000), 2), ((2, 200), 1)]:
        before = control.launches
        assert compiled(AUTHORED, target).total(np.ones(shape, "float32")) == np.prod(shape)
        assert control.launches - before == launches


@pytest.mark.parametrize("target", ALL)
def test_halves_are_summed_and_counted_in_f32(target):
    ops = compiled(STANDARD, target)
    assert ops.sum(np.ones((5000, 5), "float16"), 0).tolist() == [5000] * 5
    x = np.tile(np.array([1, -1], "float16"), 35000)
    assert_identical(ops.layer_norm(x, np.ones_like(x), np.zeros_like(x)), x)


@pytest.mark.parametrize("target", GPUS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_warp_loads_aligned_rows_16_bytes_at_a_time_with_the_same_result(rng, target, dtype):
    ops, products = compiled(STANDARD, target), compiled("ops/products.mlir", target)
    width = np.dtype(dtype).itemsize
    for op in (lambda x: ops.sum(x, 1), ops.softmax, lambda x: products.mv(x, x[0])):
        for n in (40, 504):
            values, results = rng.standard_normal((3, n)), set()
            for skew, widest in [(0, 16), (1, width)]:
                x = fenced(4 * n * width, at_end=False).view(dtype)[skew:][: 3 * n].reshape(3, n)
                x[...] = values
                results.add(op(x).tobytes())
                assert control.widest_access == widest
            assert len(results) == 1


@pytest.mark.parametrize("target", CPUS)
def test_bits_depend_on_neither_threads_nor_alignment(rng, target):
    ops, products = compiled(STANDARD, target), compiled("ops/products.mlir", target)
    cases = [(lambda x: ops.sum(x, 0), s) for s in [(300001,), (50000, 6), (3000, 7), (900, 1030)]]
    cases += [(lambda x: ops.softmax(x, 0), (999, 131)), (lambda x: ops.sum(x, 1), (131, 5003))]
    cases += [(lambda x: ops.softmax(x.T), (99, 2131))]
    cases += [(lambda x: products.matmul(x, x.T), s) for s in [(301, 700), (70, 50)]]
    before = torch.get_num_threads()
    try:
        for op, shape in cases:
            values, results = rng.standard_normal(shape, "float32"), set()
            for threads in (1, 2, 3, 7):
                torch.set_num_threads(threads)
                x = np.empty(values.size + threads, "float32")[threads:].reshape(shape)
                x[...] = values
                results.add(op(x).tobytes())
            assert len(results) == 1
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_several_values_and_a_region_to_combine_them(rng, target, dtype):
    ops = compiled(AUTHORED, target)
    for shape in shapes_for(target):
        x = sample(rng, shape, dtype)
        total, least, any_zero = ops.summary(x)
        greatest = np.inf if dtype == "float32" else 32767
        assert (total, least) == (x.sum(dtype=dtype), x.min(initial=greatest))
        assert any_zero == (x == 0).any()
        for axis in np.flatnonzero(shape):
            best, where = ops.argmax(x, int(axis))
            assert_identical(best, np.asarray(x.max(axis)))
            assert_identical(where, np.asarray(x.argmax(axis)))


@pytest.mark.parametrize("target", ALL)
def test_a_reduction_over_nothing_is_its_identity(target):
    ops = compiled(AUTHORED, target)
    assert ops.product(np.ones((0, 9), "complex64")).tolist() == [1] * 9
    assert ops.largest_row_sum(np.ones((2, 0, 3), "int16")).tolist() == [-32768] * 2
    assert ops.largest_row_sum(np.ones((2, 3, 0), "int16")).tolist() == [0] * 2
    assert ops.summary(np.ones((2**40, 0), "float32")) == (0, np.inf, False)
    assert ops.window_sum(np.ones(20, "float32"), 0, 5).tolist() == [0] * 20


@pytest.mark.parametrize("target", ALL)
def test_products_nested_reductions_and_windows(rng, target):
    ops = compiled(AUTHORED, target)
    for _ in range(4):
        x = placed(rng, 1j ** rng.integers(0, 4, rng.integers(1, 70, 2)))[0].round()
        assert_identical(ops.product(x), x.prod(0))
        x = sample(rng, rng.integers(1, 50, 3), "float32")
        assert_identical(ops.largest_row_sum(x), x.sum(2).max(1))
        for k, s, p in [(3, 1, 1), (3, 2, 1), (2, 3, 1)]:
            expected = torch.max_pool2d(torch.from_numpy(x.copy()), k, s, p).numpy()
            assert_identical(ops.max_pool(x, k, s, p), expected)
        x, k, back = sample(rng, (90,), "float32"), *map(int, rng.integers(1, 100, 2))
        expected = [x[max(0, i - back) : max(0, i - back + k)].sum() for i in range(90)]
        assert ops.window_sum(x, k, back).tolist() == expected


@pytest.mark.parametrize("target", ALL)
def test_reductions_with_loaded_indices_lists_and_scatters(rng, target):
    ops = compiled(AUTHORED, target)
    table, ids = sample(rng, (11, 45), "float32"), rng.integers(0, 11, (6, 40))
    assert_identical(ops.bag(table, ids), table[ids].sum(1))
    assert_identical(ops.bag(table[:0], ids[:, :0]), np.zeros((6, 45), "float32"))
    xs = [sample(rng, (9, k), "float32") for k in (50, 50, 0, 3)]
    assert_identical(ops.row_sums(xs), np.stack([x.sum(1) for x in xs]))
    expected = np.bincount(ids[0, :11], table.sum(1), 11).astype("float32")
    assert_identical(ops.bucket_sums(table, ids[0, :11], 11), expected)
    ids[5, 39] = 11
    with pytest.raises(IndexError, match="dimension rows of 'table'"):
        ops.bag(table, ids, out=np.zeros((6, 45), "float32"))


def test_ranges_and_indices_in_a_reduction_are_checked():
    ops, x = compiled(AUTHORED, "native"), np.ones((2, 5), "float32")
    assert ops.prefix_sum(x, 5).tolist() == [5, 5]
    assert ops.prefix_sum(x[:0], 6).tolist() == []
    with pytest.raises(IndexError, match="may run from 0 to 5, but the size is 5"):
        ops.prefix_sum(x, 6)
    with pytest.raises(ValueError, match="the range k must not be negative, got -1"):
        ops.prefix_sum(x, -1)
    with pytest.raises(opsmith.Error, match="the number of iterations overflows"):
        ops.window_sum(x[0], 2**62, 0)
    with pytest.raises(ValueError, match="amax: an empty axis"):
        compiled(STANDARD, "native").amax(x[:0, :0], 1)


@pytest.mark.parametrize("target", ALL)
def test_an_iteration_has_its_own_temp_and_slice(rng, target):
    ops = compiled(AUTHORED, target)
    for shape in [(5,), (3, 4, 70), (4, 0), (37, 9), (40 if target in GPUS else 3000, 100)]:
        x = sample(rng, shape, "float32")
        out, sums = ops.mirror(x)
        assert_identical(sums, np.asarray(x.sum(-1)))
        assert_identical(out, (x - sums[..., None])[..., ::-1])
        if x.ndim == 2:
            expected = (x - x.max(0)) * np.where(x[0] < 0, -1, 1).astype("float32")
            ops.centre(x)
            assert_identical(x, expected)


# The bounds that docs/reference/reductions.md states, in units of the last place.
FUNCTIONS = {"exp": 1.5, "expm1": 2, "log": 1.5, "log1p": 2, "tanh": 3, "sqrt": 0.501}


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_elementary_functions_keep_their_bounds(rng, target, dtype):
    info, count = np.finfo(dtype), 3000 if target in GPUS else 200_000
    anywhere = np.frombuffer(rng.bytes(count * info.bits // 8), dtype)
    near = [rng.uniform(-s, s, count) for s in (0.01, 1, 4, 45, 1.2 * np.log(info.max))]
    edges = [0, np.inf, np.nan, 1, info.tiny, info.smallest_subnormal, info.max, np.log(info.max)]
    with np.errstate(all="ignore"):
        subnormal = rng.random(count) * info.tiny
        x = np.concatenate([anywhere, *near, subnormal, edges, np.negative(edges)], dtype=dtype)
        results = compiled(AUTHORED, target).functions(x)
        for (name, bound), actual in zip(FUNCTIONS.items(), results, strict=True):
            exact = getattr(np, name)(x.astype("longdouble"))
            rounded = exact.astype(dtype)
            finite = np.isfinite(rounded)
            np.testing.assert_array_equal(actual[~finite], rounded[~finite], name)
            np.testing.assert_array_equal(np.signbit(actual[finite]), np.signbit(exact[finite]))
            # NumPy's spacing overflows at the greatest number, so take that of the one before.
            place = np.spacing(np.minimum(np.abs(rounded), np.nextafter(info.max, -info.max)))
            assert np.max((np.abs(actual - exact) / place)[finite]) <= bound, name
