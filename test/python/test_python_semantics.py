"""Loops, reductions, helpers and assertions in an `@opsmith.op` mean what they mean to Python."""

import numpy as np
import pytest
from interpreted import agreed, listed

import opsmith
from opsmith.lang import (
    Float,
    InOut,
    amax,
    amin,
    argmax,
    argmin,
    empty,
    empty_like,
    exp,
    f64,
    full,
    get,
    i32,
    i64,
    inf,
    maximum,
    minimum,
    nan,
    prod,
    sizes,
    zeros,
    zeros_like,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

T = Float("T")
m, n = sizes("m n")
X = np.array([3.0, -1.0, 4.0, -1.5, 5.0])


# Reductions


@opsmith.op
def extremes(x: f64[n]):
    python = numpy = -inf
    for v in x:
        python, numpy = max(python, v), maximum(numpy, v)
    low = inf
    for v in x:
        low = minimum(low, v)
    return max(x), min(x), amax(x), amin(x), argmax(x), argmin(x), python, numpy, low


@pytest.mark.parametrize(
    "x, expected",
    [
        ([1, 3, 3, 0, 0], [3, 0, 3, 0, 1, 3, 3, 3, 0]),
        ([1, nan, 3, nan], [3, 1, nan, nan, 1, 1, 3, nan, nan]),
        ([nan, 1, 3], [nan, nan, nan, nan, 0, 0, 3, nan, nan]),
        ([2] * 40 + [nan] + [1, 3] * 20, [3, 1, nan, nan, 40, 40, 3, nan, nan]),
    ],
)
def test_nan_in_extremes(x, expected):
    np.testing.assert_array_equal(listed(extremes, np.array(x, float)), expected)


def test_extremes_of_nothing():
    assert [x.item() for x in extremes(X[:0])] == [-inf, inf, -inf, inf, -1, -1, -inf, -inf, inf]


def test_generators():
    @opsmith.op
    def reduced(x: f64[n]):
        out = empty(f64[9])
        out[0] = sum(x[i] * x[j] for i in range(n) for j in range(i) if x[j] > 0)
        out[1] = sum(x[i] for i in range(n) if i % 2 for _ in range(2))
        out[2] = prod(v for v in x if v < 0)
        out[3] = max(v for v in x if v < 0)
        out[4] = any(v > 4 for v in x) + 2 * all(v > -1.5 for v in x)
        out[5] = argmin(x[i] for i in range(2, n))
        out[6] = argmax(v for v in reversed(x))
        out[7] = min(max(x[j] for j in range(i, n)) - x[i] for i in range(n - 1))
        i = 2
        out[8] = sum(i for i in range(i + 2)) + i
        return out

    assert listed(reduced, X) == [33.5, -5, 1.5, -1, 1, 1, 0, 1, 8]


def test_lists_and_windows():
    @opsmith.op
    def windows(x: f64[n], counts: i64[n], width: int):
        out = empty(f64[4, n])
        for i in range(n):
            first = max(i - width + 1, 0)
            window = [x[j] for j in range(first, i + 1)]
            out[0, i] = sum(window) + 100 * len(window)
            out[1, i] = sum(window[j - first] * j for j in range(first, i + 1))
            window[0] = 0.5
            out[2, i] = sum(k * v for k, v in enumerate(window, 1))
            out[3, i] = sum([v * v for v in [x[j] for j in range(min(counts[i], n))]])
        return out

    assert listed(windows, X, np.array([0, 1, -4, 2, 99]), 2) == [
        [103, 202, 203, 202.5, 203.5],
        [0, -1, 7, 3.5, 15.5],
        [0.5, -1.5, 8.5, -2.5, 10.5],
        [0, 9, 0, 10, 53.25],
    ]


def test_a_softmax_over_a_causal_window(rng):
    @opsmith.op
    def attend(s: T[n, n], causal: bool):
        out = zeros_like(s)
        for i in range(n):
            end = i + 1 if causal else n
            weights = [exp(s[i, j]) for j in range(end)]
            total = sum(weights)
            for j, weight in enumerate(weights):
                out[i, j] = weight / total
        return out

    s = rng.random((5, 5))
    for causal, weights in [(True, np.tril(np.exp(s))), (False, np.exp(s))]:
        np.testing.assert_allclose(agreed(attend, s, causal), weights / weights.sum(1)[:, None])


# Loops


def test_ranges():
    """The digits of each result are the values that its loop took."""

    def digits(items):
        value = 0
        for item in items:
            value = 10 * value + item
        return value

    @opsmith.op
    def ranges(x: i64[n], k: int):
        out = empty(i64[10])
        out[0] = digits(range(1, n))
        out[1] = digits(range(1, n, 2))
        out[2] = digits(range(n - 1, -1, -1))
        out[3] = digits(range(n, 0, -2))
        out[4] = digits(range(1, n + 3, k))
        out[5] = digits(range(n, 2))
        out[6] = digits(range(x[0], x[1], x[2]))
        out[7] = digits(x)
        out[8] = len(range(n, 0, -2)) + 10 * len(range(n, 2))
        last = -1
        for last in range(3, n):  # noqa: B007
            pass
        out[9] = last
        return out

    x = np.array([1, 9, 3, 4, 5])
    assert listed(ranges, x, 3) == [1234, 13, 43210, 531, 147, 0, 147, 19345, 3, 4]
    assert listed(ranges, x[:3], 9) == [12, 1, 210, 31, 1, 0, 147, 193, 2, -1]


def test_enumerate_zip_and_reversed():
    @opsmith.op
    def walks(x: i64[n], y: i64[m]):
        a = b = c = d = e = 0
        for i, v in enumerate(reversed(x), 1):
            a = 100 * a + 10 * i + v
        for u, v in zip(x, reversed(y)):  # noqa: B905
            b = 100 * b + 10 * u + v
        for i in reversed(range(1, 2 * n, 2)):
            c = 10 * c + i
        for i, (u, v) in enumerate(zip((1, 2), (x[0], y[0]), strict=True)):
            d = 100 * d + 10 * (i + u) + v
        end = n
        for i in range(end):
            end, i = end - 1, i + 1
            e = 10 * e + i
        return a, b, c, d, e

    assert listed(walks, np.array([4, 5, 6]), np.array([7, 8])) == [162534, 4857, 531, 1437, 123]


def test_break_continue_and_else():
    @opsmith.op
    def jumps(x: f64[n], limit: float):
        out = zeros(f64[6])
        for v in x:
            if v < 0:
                continue
            if v > limit:
                break
            out[0] += v
        else:
            out[1] = 1
        i = 0
        while i < n:
            i += 1
            if x[i - 1] > limit:
                break
        else:
            i = -1
        out[2] = i
        for j in range(n):
            for k in range(j):
                if x[k] + x[j] > limit + 3:
                    break
            else:
                out[3] += 1
                continue
            break
        for step in (1, 2, 4, 8):
            if step > limit:
                break
            out[4] += step
        for j in reversed(range(n)):
            if x[j] < limit:
                out[5] = j
                break
        return out

    assert listed(jumps, X, 3.5) == [3, 0, 3, 2, 3, 3]
    assert listed(jumps, X, 9) == [12, 1, -1, 5, 15, 4]
    assert listed(jumps, X[:0], 0) == [0, 1, -1, 0, 0, 0]


def test_assignments_happen_at_once():
    @opsmith.op
    def shuffled(x: f64[n]):
        out, a, b = x.copy(), 0, 1
        for i in range(n // 2):
            out[i], out[n - 1 - i] = out[n - 1 - i], out[i]
        for _ in range(2 * n):
            a, b = b, a + b
        j = 0
        j, out[j] = 1, out[j] + 10
        old = out[2]
        out[2] = out[3] = old + 1
        return out, a, old

    assert listed(shuffled, X) == [[5, 15, 5, 5, 3], 55, 4]


def test_rows():
    @opsmith.op
    def rows(x: f64[m, n]):
        out = full(f64[m + 2, n], 7)
        j = 0
        first = x[j]
        j += 1
        out[0], out[1, :] = first, x[j]
        alias = out[2]
        alias[0] = x[1][2] + x.size + len(x) + x.shape[1]
        out[m + 1] = get(x, (m, 0), -1) + get(x, (0, n - 1), -1)
        return out

    x = np.arange(6.0).reshape(2, 3)
    assert listed(rows, x) == [[0, 1, 2], [3, 4, 5], [16, 7, 7], [1, 1, 1]]


def test_a_temp_in_a_loop_starts_anew():
    @opsmith.op
    def private(x: f64[n]):
        out = np.empty(n, x.dtype)
        for i in range(n):
            blank, ones = empty(f64[n]), np.ones((2, n))
            blank[i] += x[i]
            ones[1, i] = 0
            out[i] = sum(blank) + sum(ones[1])
        return out

    assert listed(private, X) == (X + 4).tolist()


def test_short_circuits():
    @opsmith.op
    def guarded(x: f64[n], ids: i64[m]):
        out = zeros(f64[5, m])
        for i, j in enumerate(ids):
            out[0, i] = 0 <= j < n and x[j] > 0
            out[1, i] = j < 0 or j >= n or x[j] > 0
            out[2, i] = x[j] if 0 <= j and j < n else -9
            out[3, i] = i > 0 and ids[i - 1] < j
            k = 0
            while k < n and x[k] < j:
                k += 1
            out[4, i] = k
        return out

    assert listed(guarded, X, np.array([-1, 1, 4, 10**9])) == [
        [0, 0, 1, 0],
        [1, 0, 1, 1],
        [-9, -1, 5, -9],
        [0, 1, 1, 1],
        [0, 0, 2, 5],
    ]


# Tuples

WEIGHTS, OFFSETS = (0.5, 0.25, 2), ((0, 1), (1, 0), (2, 2))


def test_tuples_and_tables():
    @opsmith.op
    def tables(x: T[n], ids: i32[n]):
        out = empty(T[5, n])
        for i in range(n):
            out[0, i] = x[i] * WEIGHTS[ids[i]]
            row, column = OFFSETS[ids[i]]
            out[1, i] = 10 * row + column
            pair = (x[i], i) if x[i] > 0 else (-x[i], -i)
            out[2, i] = pair[0] + pair[-1]
            out[3, i] = (x[i], 2 * x[i], 7)[ids[i]]
            out[4, i] = sum(w * x[i] for w in WEIGHTS[1:]) + max(*WEIGHTS) + len(OFFSETS)
        return out

    x = np.array([4, -8, 2], "float32")
    expected = [[8, -4, 0.5], [22, 1, 10], [4, 7, 4], [7, -8, 4], [14, -13, 9.5]]
    assert listed(tables, x, np.array([2, 0, 1], "int32")) == expected
    with pytest.raises((IndexError, opsmith.CheckError)):
        tables(x, np.array([0, 3, 0], "int32"))


# Helpers


def find(row, value):
    for i, v in enumerate(row):
        if v == value:
            return i
    return -1


def halvings(value, limit=1):
    count = 0
    while True:
        if value <= limit:
            return count, value
        value, count = value / 2, count + 1


def scaled(*terms, by=n):
    return by * sum(terms)


def apply(function, value):
    return function(function(value))


def test_helpers():
    @opsmith.op
    def helped(x: f64[n]):
        out = empty(f64[5, n])
        for i in range(n):
            v = x[i]
            out[0, i] = find(x, v + 1)
            count, rest = halvings(v)
            out[1, i] = 10 * count + rest + v
            out[2, i] = halvings(limit=2, value=v)[0]
            out[3, i] = scaled(v, 1) + scaled(by=2)
            out[4, i] = apply(lambda a: a * v, 2) + apply(abs, v)
        return out

    assert listed(helped, X[:3]) == [
        [2, -1, -1],
        [23.75, -2, 25],
        [1, 0, 1],
        [12, 0, 15],
        [21, 3, 36],
    ]


def swap(row, i, j):
    row[i], row[j] = row[j], row[i]


def take(counter):
    counter[0] += 1
    return counter[0]


def test_a_helper_writes_to_its_tensor():
    @opsmith.op
    def sort(x: InOut[f64[n]]):
        counter = zeros(i64[1])
        for _ in range(n):
            for i in range(n - 1):
                if x[i] > x[i + 1]:
                    swap(x, i, i + 1)
                    take(counter)
        count = take(counter)
        return count

    for run in (sort, sort.interpret):
        assert run(x := X.copy()) == 5 and x.tolist() == sorted(X)


def test_a_helper_may_return_a_call_that_writes():
    def take_again(counter):
        return take(counter)

    @opsmith.op
    def counted(x: i64[n]):
        out = x.copy()
        take_again(out)
        return out

    assert listed(counted, np.array([1, 2])) == [2, 2]


def test_a_closure_sees_names_as_they_are_when_it_is_called():
    @opsmith.op
    def closed(x: f64[n]):
        out, offset = empty_like(x), 0.0

        def shifted(j):
            value = x[j] + offset
            return value

        for i in range(n):
            value = 100
            offset = x[i]
            out[i] = shifted(0) + value
        return out

    assert listed(closed, X) == (X + 103).tolist()


def test_a_returned_closure_keeps_its_helpers_arguments():
    def constant(value):
        return lambda: value

    def constant_by_def(value):
        def read():
            return value

        return read

    @opsmith.op
    def kept(x: f64[n]):
        out, a = x.copy(), x[0]
        first, second, third = constant(a), constant(out[1]), constant_by_def(a)
        a = a + 10
        out[1] = 10
        return first(), second(), third()

    assert listed(kept, X) == [3, -1, 3]


# Failures while the op runs


def test_an_index_that_is_checked_first_leaves_tensors_alone():
    @opsmith.op
    def gather(target: InOut[f64[m]], x: f64[n], ids: i64[m]):
        for i in range(m):
            target[i] = x[ids[i]]

    for bad in (5, -1):
        with pytest.raises(IndexError, match="'x'"):
            gather(target := np.zeros(2), X, np.array([0, bad]))
        assert not target.any()


def test_an_index_that_only_the_op_knows():
    @opsmith.op
    def compact(kept: InOut[f64[m]], x: f64[n]):
        count = 0
        for v in x:
            if v > 0:
                kept[count] = v
                count += 1
        return count

    memory = np.zeros(4)
    with pytest.raises(opsmith.CheckError, match=r"an index is out of range in kept\[count\]"):
        compact(memory[:2], X)
    assert not memory[2:].any()
    with pytest.raises(IndexError):
        compact.interpret(memory[:2], X)
    assert compact(memory[:3], X) == 3 and memory.tolist() == [3, 4, 5, 0]


def test_a_while_ends_at_a_bad_index():
    @opsmith.op
    def search(x: f64[n]):
        i = 0
        while x[i] < 4:
            i += 1
        return i

    assert listed(search, X) == 2
    with pytest.raises(opsmith.CheckError, match=r"x\[i\]"):
        search(X[:2])


def test_assertions():
    @opsmith.op
    def checked(x: f64[n], k: int):
        assert k > 0, f"got {k} for {{{n}}}"
        assert k != 7
        if k > n + 5:
            raise ValueError("too far")
        out = empty_like(x)
        for i, v in enumerate(x):
            assert v != 0, "a zero"
            if v < 100:
                root = v * k
            else:
                raise ValueError(f"too large: {v}")
            out[i] = root
        return out

    assert listed(checked, X, 2) == (2 * X).tolist()
    for k, message in [(-3, r"got -3 for \{5\}"), (7, "must hold: k != 7"), (11, "too far")]:
        for run in (checked, checked.interpret):
            with pytest.raises(ValueError, match=message):
                run(X, k)
    for value, message in [(0, "a zero"), (100, "too large")]:
        with pytest.raises(opsmith.CheckError, match=message):
            checked(np.append(X, value), 1)
        with pytest.raises((AssertionError, ValueError), match=message):
            checked.interpret(np.append(X, value), 1)


def test_failures_of_ranges_and_powers():
    @opsmith.op
    def fragile(x: i64[2]):
        step = 0
        for v in x:
            step += v
        return sum(range(0, 5, step)), 2 ** int(x[1])

    assert listed(fragile, np.array([-1, 3])) == [6, 8]
    for x, message in [([0, 0], "step of a range"), ([2, -1], "negative exponent")]:
        with pytest.raises(opsmith.CheckError, match=message):
            fragile(np.array(x))
