"""How much of a GPU a call uses, and how much work it does there, as the simulator counts them."""

import numpy as np
import pytest
from simulator import run_on_h100
from support import ROOT, assert_identical, compiled, numbers

import opsmith

MULTIPROCESSORS = 132
ops = opsmith.jit("""
opsmith.def @add_rows<T: number>(%ids: i64[%m], %rows: T[%m, %d], %n: index) -> (%out: T[%n, %d]) {
  %out[%ids[%i], %j] += %rows[%i, %j] for %i < %m, %j < %d
}
opsmith.def @count<T: number>(%ids: i64[%m], %weights: T[%m], %n: index) -> (%out: T[%n]) {
  %out[%ids[%i]] += %weights[%i] for %i < %m
}
opsmith.def @last_wins(%x: inout f32[%n], %ids: i64[%m], %values: f32[%m]) {
  %x[%ids[%i]] = %values[%i] for %i < %m
}
opsmith.def @bags(%table: f32[%n, %d], %ids: i64[%count], %starts: i64[%m], %ends: i64[%m])
    -> (%out: f32[%m, %d]) {
  %out[%i, %j] = sum(%table[%ids[%p] else 1, %j] for %starts[%i] <= %p < %ends[%i])
}
opsmith.gradient @bags_grad of @bags""")


def standard(name):
    return compiled(f"ops/{name}.mlir", "native")


@pytest.mark.parametrize(
    ("shape", "fewest_blocks"),
    [((1, 50257), 50257 // 1024 + 2 * 12), ((32, 128256), 4 * MULTIPROCESSORS)],
)
def test_softmax_of_long_rows(shape, fewest_blocks, rng):
    x = rng.normal(size=shape).astype("float32")
    out = np.empty_like(x)
    work = run_on_h100(standard("reductions").softmax, x, out=out)
    np.testing.assert_allclose(out, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)
    assert work.blocks >= fewest_blocks


@pytest.mark.parametrize("shape", [(1, 600_000), (3, 5000), (200, 70), (5, 63)])
def test_a_scan(shape, rng):
    x = numbers(rng, shape, "float32")
    out = np.empty_like(x)
    work = run_on_h100(standard("reductions").cumsum, x, 1, out=out)
    assert_identical(out, x.cumsum(1))
    assert work.accesses < 7 * x.size
    assert x.size < 500_000 or work.blocks >= 2 * MULTIPROCESSORS


def test_a_running_sum_of_positive_floats_never_falls(rng):
    x = np.float32(rng.random(200_000) ** 40)
    out = np.empty_like(x)
    run_on_h100(standard("reductions").cumsum, x, 0, out=out)
    assert (np.diff(out) >= 0).all()
    np.testing.assert_allclose(out, x.cumsum(dtype="float64"), rtol=1e-5)


def assert_linear(accesses_at):
    assert accesses_at(8000) < 1.3 * 8 * accesses_at(1000)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int8"])
def test_a_scatter_of_rows_is_linear_and_keeps_their_order(dtype, rng):
    def accesses_at(size):
        ids, rows = rng.integers(0, size, size), (rng.normal(size=(size, 8)) * 9).astype(dtype)
        out, expected = np.empty_like(rows), np.zeros_like(rows)
        np.add.at(expected, ids, rows)
        work = run_on_h100(ops.add_rows, ids, rows, size, out=out)
        assert_identical(out, expected)
        return work.accesses

    assert_linear(accesses_at)


@pytest.mark.parametrize("bins", [1, 3, 70_000])
def test_a_histogram(bins, rng):
    ids, weights = rng.integers(0, bins, 5000), numbers(rng, 5000, "float32")
    out = np.empty(bins, "float32")
    run_on_h100(ops.count, ids, weights, bins, out=out)
    assert_identical(out, np.float32(np.bincount(ids, weights, bins)))


def test_the_last_write_wins(rng):
    ids, values = rng.integers(0, 300, 2000), np.arange(2000, dtype="float32")
    x, expected = np.full((2, 400), -1, "float32")
    expected[ids] = values
    run_on_h100(ops.last_wins, x, ids, values)
    assert_identical(x, expected)


@pytest.mark.parametrize("name", ["embedding_bag", "spmv"])
def test_the_gradient_of_a_loaded_range_is_linear(name, rng):
    path = f"ops/gallery/{'networks' if name == 'embedding_bag' else 'numerics'}.mlir"
    source = (ROOT / path).read_text() + f"opsmith.gradient @g of @{name}"
    fast, reference = opsmith.jit(source).g, opsmith.jit(source, reference=True).g

    def accesses_at(size):
        ids, offsets = rng.integers(0, size, size), np.sort(rng.integers(0, size, size // 4 + 1))
        rest = (4,) if name == "embedding_bag" else ()
        values, cotangent = (numbers(rng, (n, *rest), "float32") for n in (size, size // 4))
        arguments = [values, ids, offsets, *[values] * (name == "spmv"), cotangent]
        expected = reference(*arguments)
        out = tuple(map(np.empty_like, expected)) if name == "spmv" else np.empty_like(expected)
        work = run_on_h100(fast, *arguments, out=out)
        assert_identical(np.array(out), np.array(expected))
        assert work.blocks > size / 256
        return work.accesses

    assert_linear(accesses_at)


def test_ranges_that_overlap_and_pass_their_tensor(rng):
    table, cotangent = numbers(rng, (6, 3), "float32"), numbers(rng, (30, 3), "float32")
    arguments = [table, rng.integers(0, 6, 20), *rng.integers(-5, 25, (2, 30)), cotangent]
    out = np.empty_like(table)
    run_on_h100(ops.bags_grad, *arguments, out=out)
    assert_identical(out, ops.bags_grad(*arguments))


def test_index_arrays_stay_on_the_device(rng):
    x, expected = np.zeros((2, 50, 60, 3), "float32")
    index = rng.integers(-50, 50, (40, 1)), np.int32(rng.integers(0, 60, 30))
    expected[index] = values = rng.normal(size=(40, 30, 3)).astype("float32")
    work = run_on_h100(standard("indexing").setitem, x, index, values)
    assert_identical(x, expected)
    assert work.transferred_bytes <= 8


def test_a_list_of_mixed_sizes_shares_launches(rng):
    shapes = [(size, size % 7 + 1) for size in range(1, 400, 4)] + [(0,), (300, 300)]
    lists = [[rng.random(shape, "float32") for shape in shapes] for _ in range(4)]
    expected = [[each.copy() for each in items] for items in lists]
    adam = compiled("examples/models.mlir", "native").adam
    adam(*expected, 3.0)
    work = run_on_h100(adam, *lists, 3.0)
    assert work.launches <= 5 and work.blocks >= MULTIPROCESSORS
    for actual, wanted in zip(sum(lists, []), sum(expected, []), strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("place", [3, 2999])
def test_a_bad_index_anywhere_in_a_long_loaded_range(place):
    ids, table = np.zeros(3000, "int64"), np.ones((2, 1), "float32")
    ids[place] = 2
    bags = compiled("ops/gallery/networks.mlir", "simulator").embedding_bag
    with pytest.raises(IndexError, match="comes from 'ids'"):
        bags(table, ids, np.array([0, 3000]), out=np.empty((1, 1), "float32"))
