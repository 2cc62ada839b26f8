"""setitem, and a user's ops with subscripts and loaded indices."""

import numpy as np
import pytest
import torch
from simulator import OnGpu, control, controlled
from support import (
    ALL,
    CPUS,
    ROOT,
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

SOURCE, AUTHORED = "ops/indexing.mlir", "test/python/lists.mlir"


def random_index(rng, shape, arrays, masks=True):
    def bound():
        return None if rng.random() < 0.5 else int(rng.integers(-9, 10))

    parts, axis, count = [], 0, int(rng.integers(0, 5))
    skipped = rng.integers(0, len(shape) + 2)
    while axis < len(shape):
        size, choice = shape[axis], rng.integers(8 if arrays else 4)
        if axis == skipped:
            parts.append(...)
            skipped, axis = -1, axis + rng.integers(0, len(shape) - axis + 1) - 1
        elif choice == 0:
            parts.append(None)
            axis -= 1
        elif choice == 1 and size:
            parts.append(int(rng.integers(-size, size)))
        elif choice in (4, 5) and size:
            block = [(count,), (2, 1), (1,), (2, count)][rng.integers(4)]
            parts.append(
                placed(rng, rng.integers(-size, size, block, rng.choice(["int16", "int64"])))[0]
            )
        elif choice == 6 and masks:
            mask = np.zeros(shape[axis : axis + rng.integers(0, 3)], bool)
            if mask.size >= count:
                mask.ravel()[rng.choice(mask.size, count, replace=False)] = True
                parts.append(placed(rng, mask)[0])
                axis += mask.ndim
            axis -= 1 if mask.size >= count else 0
            if mask.size < count:
                parts.append(slice(None))
        else:
            parts.append(slice(bound(), bound(), [None, 1, 2, -1, -3][rng.integers(5)]))
        axis += 1
    return tuple(parts)


def copied(value):
    if isinstance(value, tuple):
        return tuple(map(copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def assert_sets(rng, library, shape, dtype, index, value, dense=None):
    x, memory = placed(rng, numbers(rng, shape, dtype), dense)
    before = memory.copy()
    # Of repeated indices, NumPy takes the last in memory.
    x[copied(index)] = copied(value)
    expected = memory.copy()
    memory[...] = before
    library.setitem(x, index, value)
    assert_identical(memory, expected)


@pytest.mark.parametrize("arrays", [False, True])
@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("target", ALL)
def test_setitem_is_numpys(rng, target, dtype, arrays):
    for _ in range(80):
        shape = [*rng.integers(1, 6, 3), length(rng)][rng.integers(5) :]
        index = random_index(rng, shape, arrays)
        picked = np.empty(shape)[index].shape
        kept = [n if rng.random() < 0.7 else 1 for n in picked[rng.integers(len(picked) + 1) :]]
        value = 7 if rng.random() < 0.3 else sample(rng, kept, dtype)
        assert_sets(rng, compiled(SOURCE, target), shape, dtype, index, value)


@pytest.mark.parametrize("source", ["same", "int16"])
@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("target", CPUS)
def test_values_that_are_copied_in_tiles(rng, target, dtype, source):
    def value(*shape):
        return sample(rng, shape, dtype if source == "same" else source, dense=True)

    for rows, columns in [
        (3, 500),
        (17, 33),
        (300, 270),
        (1000, 2),
        (9000, 3),
        (130, 4),
        (90, 7),
        (40_000, 5),
    ]:
        spaced = [value(rows, (columns - 1) * step + 1)[:, ::step] for step in (2, 3, 4)]
        repeated = [
            value(columns),
            value(rows, 1),
            value(2, 1, columns),
            value(2 * columns - 1)[::2],
        ]
        for each in [value(columns, rows).T, value(columns, rows, 2).T, *spaced, *repeated]:
            assert_sets(rng, compiled(SOURCE, target), (2, rows, columns), dtype, ..., each, True)
        assert_sets(
            rng,
            compiled(SOURCE, target),
            (rows, columns + 1),
            dtype,
            np.s_[:, 1:],
            value(columns, rows).T,
            True,
        )


def test_outputs_beyond_the_cache(rng):
    v = numbers(rng, (3001, 3003), "float32")
    for index, value in [(np.s_[:, 1:-1], v.T), (np.s_[:, 2:], v[0, :-2])]:
        assert_sets(rng, ops, (3003, 3003), "float32", index, value)
    assert_sets(rng, ops, (30_000, 304), "float32", np.s_[:, 1:-2], v.ravel()[:301], True)


@pytest.mark.parametrize("target", ["native", "simulator"])
@pytest.mark.parametrize("size", [50, 10**6])
def test_the_last_of_repeated_indices_wins(rng, target, size):
    index, x = rng.choice(rng.integers(0, size, 50), 200_000 if size == 50 else 500), np.zeros(size)
    value, expected = np.arange(len(index), dtype=float), x.copy()
    np.maximum.at(expected, index, value)
    compiled(SOURCE, target).setitem(x, index, value)
    assert_identical(x, expected)


def test_what_python_writes_between_brackets(rng):
    huge, row = 2**70, torch.tensor([0, 2])
    for index in [
        [0, 2],
        [],
        ([0, 1], (2, 3)),
        range(2),
        True,
        False,
        np.int8(-1),
        np.array(1),
        np.True_,
        [True, False, True],
        slice(-huge, huge, huge),
        slice(huge, -huge, -huge),
        np.array([2], "uint64"),
        (),
    ]:
        assert_sets(rng, ops, (3, 4), "float32", index, 5)
    for value in [[1, 2, 3, 4], np.float16(2), True, np.ones((1, 1, 4), "int64")]:
        assert_sets(rng, ops, (3, 4), "float32", 1, value)
    assert_sets(rng, ops, (2,), "uint64", ..., [2**63 + 1, 1])
    as_in_numpy_2_6 = type("Scalar", (np.float32,), {"__dlpack__": None})(1.5)
    for value in (np.float32(1.5), as_in_numpy_2_6, [float("nan")], [1j]):
        with pytest.raises(opsmith.Error, match="'value'"):
            ops.setitem(np.zeros(1, "int32"), ..., value)
    with pytest.raises(IndexError, match="integers that fit"):
        ops.setitem(np.zeros(1), [huge], 1)
    x = torch.zeros(3)
    ops.setitem(x, row, torch.tensor([1, 2]))
    assert x.tolist() == [1, 0, 2]


@pytest.mark.parametrize("target", ["native", "simulator"])
def test_the_value_and_the_index_may_overlap_the_target(rng, target):
    library = compiled(SOURCE, target)
    for index, value in [(np.s_[1:], np.s_[:-1]), (np.s_[::-1], ...), (..., ...)]:
        x = np.arange(1000)
        expected = x.copy()
        expected[index] = x[value]
        library.setitem(x, index, x[value])
        assert_identical(x, expected)
    x = rng.permutation(1000)
    expected = np.empty_like(x)
    expected[x] = x[::-1]
    library.setitem(x, x, x[::-1])
    assert_identical(x, expected)
    mask = rng.random(1000) < 0.5
    library.setitem(mask, mask[::-1], True)
    assert_identical(mask, mask[::-1])
    expected = x[x]
    compiled(AUTHORED, target).getitem(x, x, out=x)
    assert_identical(x, expected)


LAST_IS_BAD = np.append(np.zeros(999_999, "int32"), 4).reshape(1000, 1000)
REFUSALS = {
    "'index[1]' is -6, but axis 1 of 'x' has size 5": (IndexError, (0, -6), 0),
    "'index' indexes 3 dimension(s), but 'x' has shape (4, 5)": (IndexError, (0, 0, 0), 0),
    "'index[1]' is a second ellipsis": (IndexError, (..., ...), 0),
    "'index[0]' is a slice whose step is 0": (ValueError, np.s_[::0], 0),
    "'index' takes integers in a slice, got float": (TypeError, np.s_[1.5:], 0),
    "'index[1]' must be an integer, a slice, '...', None or an array, got str": (
        IndexError,
        (0, "a"),
        0,
    ),
    "'index' cannot become an array": (ValueError, [[0], [1, 2]], 0),
    "'index[0]' must hold integers or bools, got float64": (IndexError, np.zeros(1), 0),
    "'index[0][999, 999]' is 4, but axis 0 of 'x' has size 4": (IndexError, LAST_IS_BAD, 0),
    "'index[0][0]' is 9223372036854775807 or more": (
        IndexError,
        np.array([2**64 - 1], "uint64"),
        0,
    ),
    "'index[1]' is a mask of shape (4,), for dimensions (5,)": (
        IndexError,
        (0, np.ones(4, bool)),
        0,
    ),
    "'index[1]' picks shape (3,), which does not broadcast with (2,)": (
        IndexError,
        ([0, 1], [0, 1, 2]),
        0,
    ),
    "'index' picks more than 64 dimensions": (IndexError, (None,) * 63, 0),
    "'value' has shape (4,), and 'x[index]' has shape (3, 5)": (ValueError, np.s_[1:], np.zeros(4)),
    "'value' = 300 does not fit in int8": (ValueError, 0, 300),
}


@pytest.mark.filterwarnings(
    "error::numpy.VisibleDeprecationWarning" if np.__version__ < "2" else "error"
)
@pytest.mark.parametrize("target", ["native", "simulator"])
@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_writes_nothing(message, target):
    (kind, index, value), x = REFUSALS[message], np.ones((4, 5), "int8")
    with pytest.raises(kind) as refusal:
        compiled(SOURCE, target).setitem(x, index, value)
    assert isinstance(refusal.value, opsmith.Error)
    assert f"setitem: {message}" in str(refusal.value)
    assert x.all()
    assert control.allocations == control.current_contexts == 0


def test_a_gpu_waits_and_allocates_only_for_arrays():
    setitem, x = compiled(SOURCE, "native").setitem, np.zeros(6, "float32")
    before = control.requests, control.synchronizations
    with controlled(is_capturing=1):
        setitem(OnGpu(x), np.s_[::2], 1.5)
        with pytest.raises(ValueError, match="must wait for the GPU"):
            setitem(OnGpu(x), [1], 2)
    assert (control.requests, control.synchronizations) == before
    setitem(OnGpu(x), [1], 2)
    assert x.tolist() == [1.5, 2, 1.5, 0, 1.5, 0]
    with pytest.raises(ValueError, match="is on cuda:0, but 'x' is on the CPU"):
        setitem(x, OnGpu(np.zeros(1, int)), 2)


@pytest.mark.parametrize("target", ALL)
def test_a_users_subscripts(rng, target):
    library = compiled(AUTHORED, target)
    for _ in range(60):
        x = sample(rng, [*rng.integers(1, 6, 2), length(rng)], "float32")
        index = random_index(rng, x.shape, arrays=True, masks=False)
        assert_writes(rng, np.asarray(x[index]), lambda out: library.getitem(x, index, out=out))
        expected, by = x.copy(), 2 if rng.random() < 0.5 else sample(rng, x[index].shape, "float32")
        expected[copied(index)] += by
        library.increase(x, index, by)
        assert_identical(x, expected)
    with pytest.raises(ValueError, match="no result's shape may depend on data"):
        library.getitem(x, x > 0)


@pytest.mark.parametrize("target", ALL)
def test_loaded_indices(rng, target):
    library = compiled(AUTHORED, target)
    for kind in ["int8", "int32", "int64", "uint64"] * 3:
        n, d, k = 1 + length(rng) % 100, length(rng), length(rng) % 40
        table, ids = (
            sample(rng, (n, d), "float32"),
            placed(rng, rng.integers(0, n, (2, k), kind))[0],
        )
        assert_writes(rng, table[ids], lambda out: library.embedding(table, ids, out=out))

        columns = rng.choice([*range(-2, d + 2), 2**32, -(2**63), 2**62], (n, k))
        padded = np.pad(table, [(0, 0), (0, 1)], constant_values=9)
        expected = np.take_along_axis(
            padded, np.where((columns >= 0) & (columns < d), columns, d), 1
        )
        assert_writes(rng, expected, lambda out: library.gather(table, columns, out=out))

        for dtype in ("float32", "float16"):
            x, v, rows = (
                sample(rng, (n % 9 + 1, d), dtype),
                sample(rng, (k, d), dtype),
                rng.integers(0, n % 9 + 1, k),
            )
            expected = x.copy()
            np.add.at(expected, rows, v)
            library.index_add(x, rows, v)
            assert_identical(x, expected)
    x, links, starts = np.arange(10.0), np.array([4, 0, 2], "int32"), np.array([2, 0, 1], "int32")
    assert library.follow(x, links, starts).tolist() == [4, 9, 0]


@pytest.mark.parametrize("target", ALL)
def test_a_bad_loaded_index_writes_nothing(target):
    library, on_cpu = compiled(AUTHORED, target), not target.startswith("simulator")
    out = np.ones((1000, 1000, 1), "float32")
    message = (
        "is 4, but the size is 4; it comes from 'ids[999, 999]'"
        if on_cpu
        else "size of 4; it comes from 'ids'"
    )
    with pytest.raises(
        IndexError, match="embedding: the index into dimension n of 'table'"
    ) as refusal:
        library.embedding(np.zeros((4, 1), "float32"), LAST_IS_BAD, out=out)
    assert message in str(refusal.value)
    with pytest.raises(IndexError, match="dimension n of 'x'"):
        library.index_add(out[0], np.array([0, -1]), out[1, :2])
    for links, starts, tensor in [([0, 1], [0, 2], "links"), ([0, 5], [0, 1], "x")]:
        with pytest.raises(IndexError, match=f"of '{tensor}'"):
            library.follow(out[9, :10, 0] * 2, np.int32(links), np.int32(starts), out=out[0, :2, 0])
    assert (out == 1).all()


def test_a_captured_call_skips_a_bad_loaded_index_and_the_next_reports_it():
    out = np.ones((2, 1), "float32")
    with controlled(is_capturing=1):
        compiled(AUTHORED, "simulator").embedding(out * 5, np.array([2**32, 1]), out=out)
    assert out.tolist() == [[0], [5]]
    with pytest.raises(IndexError, match="an earlier call of 'embedding'"):
        compiled(AUTHORED, "simulator").embedding(out * 5, np.array([0, 1]), out=out)


def test_a_loaded_index_cannot_be_divided_by_a_size_of_zero():
    source = (ROOT / AUTHORED).read_text().replace("%x[%i, %column]", "%x[%i, %column mod %m]")
    gather = opsmith.jit(source).gather
    assert gather(np.array([[1, 2]]), np.array([[-1, 4]])).tolist() == [[2, 1]]
    with pytest.raises(ValueError, match="divides by a number that is not positive"):
        gather(np.ones((1, 0)), np.array([[3]]))
