"""stack, unstack, concat and split, and a user's ops over lists."""

import time

import numpy as np
import pytest
import torch
from simulator import control
from support import (
    ALL,
    CPUS,
    GPUS,
    WIDTHS,
    assert_identical,
    assert_writes,
    compiled,
    length,
    numbers,
    placed,
    sample,
)

import opsmith
from opsmith import ops

SOURCE, AUTHORED = "ops/lists.mlir", "test/python/lists.mlir"


def assert_fills(rng, expected, write, dense=None):
    outs, memories = zip(
        *(placed(rng, np.ones_like(part), dense) for part in expected), strict=True
    )
    before = [memory.copy() for memory in memories]
    write(list(outs))
    for out, part, memory, untouched in zip(outs, expected, memories, before, strict=True):
        assert_identical(out, part)
        out[...] = 1
        assert_identical(memory, untouched)


def check_stack(rng, library, count, shape, axis, dtype, dense):
    xs = [sample(rng, shape, dtype, dense) for _ in range(count)]
    stacked = np.stack(xs, axis)
    assert_writes(rng, stacked, lambda out: library.stack(xs, axis, out=out), dense)
    x = placed(rng, stacked, dense)[0]
    assert_fills(rng, xs, lambda out: library.unstack(x, axis, out=out), dense)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("target", ALL)
def test_stack_and_unstack(rng, target, dtype):
    for count in [1, 2, 3, 4, 5, 17, 65] * 4:
        shape = [int(rng.integers(0, 4)), int(rng.integers(1, 4)), length(rng)][rng.integers(4) :]
        axis = int(rng.integers(-len(shape) - 1, len(shape) + 1))
        check_stack(
            rng, compiled(SOURCE, target), count, shape, axis, dtype, rng.choice([True, None])
        )


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("target", CPUS)
def test_the_last_axis_in_every_kind_of_tile(rng, target, dtype):
    for count in [2, 3, 4, 5, 15, 16, 33, 64, 130, 300]:
        for size in [7, 67, 1000 + length(rng), 300_000 // count]:
            check_stack(rng, compiled(SOURCE, target), count, [size], 1, dtype, True)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("target", ALL)
def test_concat_and_split(rng, target, dtype):
    library = compiled(SOURCE, target)
    for _ in range(20):
        shape = [int(rng.integers(0, 4)), 3, length(rng)][rng.integers(3) :]
        axis, dense = int(rng.integers(len(shape))), rng.choice([True, None])
        sizes = [int(n) for n in rng.choice([0, 1, 2, 2, 2, 19], rng.integers(1, 9))]
        xs = [sample(rng, (*shape[:axis], n, *shape[axis + 1 :]), dtype, dense) for n in sizes]
        joined = np.concatenate(xs, axis)
        assert_writes(rng, joined, lambda out: library.concat(xs, axis - len(shape), out=out))
        assert_fills(rng, xs, lambda out: library.split(joined, sizes, axis, out=out), dense)
        for part, x in zip(library.split(joined, sizes, axis), xs, strict=True):
            assert_identical(part, x)


@pytest.mark.parametrize("count", [1, 65, 5000])
@pytest.mark.parametrize("target", ["native", *GPUS])
def test_long_lists(rng, target, count):
    library, x = compiled(SOURCE, target), numbers(rng, (count, 2, 33), "float32")
    for axis in range(3):
        stacked = np.stack(x, axis)
        assert_identical(library.stack(list(x), axis), stacked)
        assert_identical(np.array(library.unstack(stacked, axis)), x)
    sizes = [int(n) for n in np.sort(rng.integers(0, 30, count))]
    whole = numbers(rng, (3, sum(sizes)), "float32")
    assert_identical(library.concat(library.split(whole, sizes, 1), 1), whole)


def test_threads_share_a_list_of_small_items_that_differ(rng):
    xs = [numbers(rng, (int(n), 7), "int32") for n in rng.integers(0, 99, 3000)]
    joined = ops.concat(xs)
    assert_identical(joined, np.concatenate(xs))
    for part, x in zip(ops.split(joined, [len(x) for x in xs]), xs, strict=True):
        assert_identical(part, x)


def test_a_gpu_takes_its_pointers_as_parameters(rng):
    library, x = compiled(SOURCE, "simulator"), numbers(rng, (600, 64), "float32")
    for axis, form in [(0, "flat_32"), (1, "tiled_32")]:
        for call in (
            lambda: library.stack(list(x), axis),
            lambda: library.unstack(x.T.copy() if axis else x, axis),
        ):
            launches, requests = control.launches, control.requests
            call()
            assert (control.launches - launches, control.requests, control.form) == (
                3,
                requests,
                form,
            )
            assert axis or control.widest_access == 16


def test_results_are_lists_of_the_callers_kind():
    parts = ops.unstack(torch.arange(6).reshape(2, 3), 1)
    assert [part.tolist() for part in parts] == [[0, 3], [1, 4], [2, 5]]
    assert torch.equal(ops.stack(tuple(parts), 1), torch.arange(6).reshape(2, 3))
    assert len(ops.split(torch.arange(6), torch.tensor([2, 4]))[1]) == 4
    assert ops.unstack(np.zeros((3, 0)), 1) == ops.split(np.zeros(0), []) == []


@pytest.mark.parametrize("target", ["native", "simulator"])
def test_items_that_overlap_an_output_are_read_first(rng, target):
    library = compiled(SOURCE, target)
    for count in (3, 40, 200):
        x = numbers(rng, (count, count), "float32")
        expected = x[::-1].T.copy()
        library.stack(list(x[::-1]), 1, out=x)
        assert_identical(x, expected)
        library.unstack(x, 0, out=list(x.T))
        assert_identical(x, expected.T)
        library.concat([x[1:], np.zeros((0, count), "float32"), x[:1]], out=x)
        assert_identical(x, np.roll(expected.T, -1, 0))


def test_overlap_is_checked_in_about_linear_time():
    def seconds(count):
        a, b = np.zeros((2, 2, count), "float32")
        inputs, outputs = list(a.T), list(b.T[::-1])
        start = time.process_time()
        compiled(AUTHORED, "native").step(outputs, inputs, np.zeros(count, "float32"))
        ops.stack(inputs, 1, out=a)
        return time.process_time() - start

    assert min(seconds(100_000) for _ in range(3)) < 100 * min(seconds(5000) for _ in range(3))


@pytest.mark.parametrize("target", ALL)
def test_a_users_lists(rng, target):
    library = compiled(AUTHORED, target)
    shapes = [(), (3,), (3,), (0, 2), (2, 70), (2, 70), (5, 1, 2)] + [(4,)] * 200
    weights, gradients = ([sample(rng, shape, "float32") for shape in shapes] for _ in range(2))
    rates = numbers(rng, len(shapes), "float32")
    expected = [w - g * rate for w, g, rate in zip(weights, gradients, rates, strict=True)]
    library.step(weights, gradients, rates)
    for actual, wanted in zip(weights, expected, strict=True):
        assert_identical(actual, np.asarray(wanted))

    rows = [sample(rng, [n], "int32") for n in (3, 3, 2, 50, 2)]
    padded = [[*row[:9], *[i] * (9 - len(row))] for i, row in enumerate(rows)]
    assert library.pad_rows(rows, 9).tolist() == padded
    assert library.reverse_heads(rows, 2).tolist() == [row[:-3:-1].tolist() for row in rows]
    out = np.ones((5, 3), "int32")
    with pytest.raises(IndexError, match=r"from -1 to 1, but the size is 2.*'rows\[2\]' has shape"):
        library.reverse_heads(rows, 3, out=out)
    assert out.all()

    for count in (3, 40):
        a, b = numbers(rng, (2, count, 300), "int16")
        assert_identical(library.add_lists(list(a), list(b)), (a + b).T)


def test_a_list_of_a_free_dtype():
    ranges = compiled(AUTHORED, "native").ranges
    assert [part.tolist() for part in ranges([2, 0, 3], dtype="int8")] == [[0, 1], [], [0, 1, 2]]
    assert ranges([], dtype="int8") == ranges([], out=[]) == []


def ones(*shape):
    return np.ones(shape)


SHARED = np.ones(9)
REFUSALS = {
    "stack: 'xs' is empty": lambda: ops.stack([]),
    "'xs' must be a list of tensors, got int": lambda: ops.stack(3),
    "'xs[1]' must be a NumPy array": lambda: ops.stack([ones(), 1]),
    "'xs[2]' must have shape (0, 3), got (0, 4)": lambda: ops.stack(
        [ones(0, 3)] * 2 + [ones(0, 4)]
    ),
    "'xs[99999]' must be float64 like 'xs', got int8": lambda: ops.stack(
        [ones(1)] * 99_999 + [np.ones(1, "int8")]
    ),
    "'axis' must be from -2 to 1, got -3": lambda: ops.stack([ones(3)], -3),
    "'axis' must be from -1 to 0, got 1": lambda: ops.unstack(ones(3), 1),
    "'xs[0]' must have at least 1 dimension": lambda: ops.concat([ones()]),
    "'xs[1]' must have 2 dimension(s), got shape (3,)": lambda: ops.concat([ones(2, 3), ones(3)]),
    "'xs[1]' must have shape (5, 3), got (5, 4)": lambda: ops.concat([ones(2, 3), ones(5, 4)]),
    "must be 4, got 5, where 'x' has shape (5,), 'sizes' = (2, 2)": lambda: ops.split(
        ones(5), [2, 2]
    ),
    "'sizes[1]' must not be negative, got -1": lambda: ops.split(ones(5), [6, -1]),
    "the sum of the sizes in 'sizes' overflows": lambda: ops.split(ones(0), [2**62] * 4),
    "'sizes' must be a list of integers, got an integer": lambda: ops.split(ones(4), 2),
    "'parts' must have 2 item(s), got 1": lambda: ops.unstack(ones(2, 3), out=[ones(3)]),
    "'parts[1]' must have shape (3,), got (2,)": lambda: ops.split(
        ones(5), [2, 3], out=[ones(2), ones(2)]
    ),
    "the outputs 'parts[0]' and 'parts[2]' overlap": lambda: ops.unstack(
        ones(3, 2), out=[SHARED[:2], SHARED[5:7], SHARED[1:3]]
    ),
    "'out' would have rank 65": lambda: ops.stack([torch.ones([1] * 64)]),
    "'gradients' must have 1 item(s) like 'weights', got 2": lambda: compiled(
        AUTHORED, "native"
    ).step([ones()], [ones()] * 2, ones(1)),
    "'gradients[1]' must have shape (2,), got (3,)": lambda: compiled(AUTHORED, "native").step(
        [ones(3), ones(2)], [ones(3)] * 2, ones(2)
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(opsmith.Error) as refusal:
        REFUSALS[message]()
    assert message in str(refusal.value)
