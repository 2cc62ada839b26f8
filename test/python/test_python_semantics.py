"""The body of an `@opsmith.op` means what it means to Python, on NumPy 2's scalars."""

import math
import runpy

import numpy as np
import pytest
from support import assert_identical

import opsmith
from opsmith import lang
from opsmith.lang import (
    Complex,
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
    real_of,
    sizes,
    u8,
    zeros,
    zeros_like,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

T, C = Float("T"), Complex("C")
m, n = sizes("m n")
X = np.array([3.0, -1.0, 4.0, -1.5, 5.0])
PRELUDE = "import math, numpy as np, opsmith\nfrom opsmith.lang import *\n(n,) = sizes('n')\n"


def define(folder, text):
    (path := folder / "ops.py").write_text(f"{PRELUDE}@opsmith.op\n{text}\n")
    return runpy.run_path(str(path))["f"]


def agreed(op, *arguments, **keywords):
    """The op's results, which must be those of its interpreted function."""
    results, expected = op(*arguments, **keywords), op.interpret(*arguments, **keywords)
    pairs = zip(results, expected, strict=True) if type(results) is tuple else [(results, expected)]
    for result, wanted in pairs:
        assert result.dtype == wanted.dtype
        if result.dtype.kind in "fc":
            np.testing.assert_allclose(result, wanted, rtol=8 * np.finfo(result.dtype).eps)
        else:
            assert_identical(result, wanted)
    return results


def listed(op, *arguments, **keywords):
    results = agreed(op, *arguments, **keywords)
    return [x.tolist() for x in results] if type(results) is tuple else results.tolist()


# Numbers

# Each is a parameter, so that nothing is folded: its annotation, and its value.
OPERANDS = {
    "yes": ("boolean", True),
    "a8": ("i8", -128),
    "b8": ("u8", 200),
    "a16": ("i16", -300),
    "a32": ("i32", -7),
    "b32": ("u32", 7),
    "a64": ("i64", 2**53 + 1),
    "b64": ("u64", 2**64 - 1),
    "h": ("f16", 1.5),
    "s": ("f32", -2.5),
    "d": ("f64", 0.1),
    "q": ("f64", math.nan),
    "z": ("c64", 3 + 4j),
    "k": ("int", 7),
    "r": ("float", 2.5),
    "flag": ("bool", True),
}

# A formula, then the dtype and the value of its result.
FORMULAS = {
    "promotion": """
        b8 + a32; int32; 193
        b8 + a8; int16; 72
        b32 + a32; int64; 0
        b64 + a32; float64; 2.0**64
        h + a8; float16; -126.5
        h * a16; float32; -450
        s * a32; float64; 17.5
        h + s; float32; -1
        z + s; complex64; 0.5 + 4j
        z * a32; complex128; -21 - 28j
        yes + a8; int8; -127
        yes * s; float32; -2.5
        a32 / a32; float64; 1
        b8 / b8; float64; 1
        yes & (s < 0); bool; True
    """,
    "Python's numbers": """
        b8 + 100; uint8; 44
        b8 + k; uint8; 207
        b8 * 0.5; float64; 100
        s * 0.5 + k; float32; 5.75
        s * r; float32; -6.25
        h + flag; float16; 2.5
        s * 1j; complex64; 0 - 2.5j
        k / 2; float64; 3.5
        k * r; float64; 17.5
        flag + flag; int64; 2
        yes + 1; int64; 2
        k**2; int64; 49
        k**-1; float64; 1 / 7
        2**k; int64; 128
        ~k; int64; -8
        s * (r if s < 0 else 1); float32; -6.25
        s * np.float64(2); float64; -5
    """,
    "division": """
        a32 // 2; int32; -4
        a32 % 2; int32; 1
        a32 // -2; int32; 3
        7 % a32; int32; 0
        a32 % -4; int32; -3
        a8 // -1; int8; -128
        a32 // (a32 + 7); int32; 0
        -k // 2; int64; -4
        k % -4; int64; -1
        s // 2; float32; -2
        s % 2; float32; 1.5
        r % -2; float64; -1.5
        divmod(a32, 3)[0]; int32; -3
        divmod(a32, 3)[1]; int32; 2
        fmod(a32, 4); int32; -3
        s / 0; float32; -inf
    """,
    "bits": """
        -a8; int8; -128
        abs(a8); int8; -128
        -b8; uint8; 56
        ~b8; uint8; 55
        ~yes; bool; False
        b8 << 1; uint8; 144
        a32 >> 1; int32; -4
        b8 >> 9; uint8; 0
        1 << k; int64; 128
        a32 & 12 | 1 ^ 3; int32; 10
        b64 + 2; uint64; 1
        a64 + 2; int64; 2**53 + 3
        b8**2; uint8; 64
        popcount(a32); int32; 30
        clz(b32); uint32; 29
        bitcast(s, u32); uint32; 0xC0200000
    """,
    "precedence": """
        -s**2; float32; -6.25
        (-s)**2; float32; 6.25
        2**-a32; int32; 128
        (r**2)**0.5; float64; 2.5
        k - (a32 - 1); int32; 15
        k - -a32; int32; 0
        r / (r * 2); float64; 0.5
        k * (k // 2); int64; 21
        k << 1 + 1; int64; 28
        (k & 3) + 1; int64; 4
        (1 if s < 0 else 2) * 3; int64; 3
        (s < 0) == (r < 0); bool; False
        not s < 0 or flag; bool; True
    """,
    "integers that do not fit": """
        b8 < 300; bool; True
        b8 > -1; bool; True
        b8 == k + 449; bool; False
    """,
    "comparisons": """
        b8 > a8; bool; True
        b64 > 0; bool; True
        a64 == 2**53; bool; False
        f32(d) == 0.1; bool; True
        f32(d) == d; bool; False
        q == q; bool; False
        q != q; bool; True
        not q < 0; bool; True
        a32 < 0 < k <= 7; bool; True
        a32 < k < 0; bool; False
        k in (1, 7); bool; True
        s not in (1, -2.5); bool; False
        z == 3 + 4j; bool; True
    """,
    "conversions": """
        i8(b8); int8; -56
        u8(a32); uint8; 249
        u8(s); uint8; 0
        i8(r * 100); int8; 127
        i32(q); int32; 0
        i32(s); int32; -2
        u8(300); uint8; 44
        int(s); int64; -2
        int(b8) + 100; int64; 300
        float(s) * h; float16; -3.75
        float(a64); float64; 2.0**53
        bool(q); bool; True
        bool(a32 + 7); bool; False
        f32(yes); float32; 1
        np.float32(k); float32; 7
        s.dtype.type(k); float32; 7
        round(r); int64; 2
        round(s - 1); int64; -4
        math.floor(s); int64; -3
        math.ceil(s); int64; -2
    """,
    "extremes": """
        max(q, d); float64; nan
        max(d, q); float64; 0.1
        min(q, d); float64; nan
        min(d, q); float64; 0.1
        max(d, q, r); float64; 2.5
        maximum(d, q); float64; nan
        minimum(q, d); float64; nan
        np.maximum(s, 0); float32; 0
        max(s, 0); float32; 0
        min(k, 3); int64; 3
        max(a8, b8); int16; 200
        clamp(s, -1, 1); float32; -1
        clamp(q, 0, 1); float64; nan
        np.clip(a32, 0, 5); int32; 0
        amax((d, q)); float64; nan
        max((d, q)); float64; 0.1
    """,
    "families of functions": """
        sqrt(s * s); float32; 2.5
        np.sqrt(s * s); float32; 2.5
        math.sqrt(s * s); float64; 2.5
        sqrt(r * r) * s; float32; -6.25
        np.sqrt(r * r) * s; float64; -6.25
        math.sqrt(r * r) * s; float32; -6.25
        np.sqrt(a32 * a32); float64; 7
        floor(s); float32; -3
        rint(s); float32; -2
        sign(a32); int32; -1
        math.fabs(a32); float64; 7
        math.pow(a32, 2); float64; 49
        pow(s, 2); float32; 6.25
        isnan(q); bool; True
        math.isinf(s / 0); bool; True
        math.isfinite(q); bool; False
        epsilon(f32); float32; 2**-23
    """,
    "complex numbers": """
        z.real; float32; 3
        z.imag; float32; 4
        abs(z); float32; 5
        conj(z); complex64; 3 - 4j
        z.conjugate() * z; complex64; 25
        z**2; complex64; -7 + 24j
        z / 2j; complex64; 2 - 1.5j
        -z + 1; complex64; -2 - 4j
        complex(s, k); complex128; -2.5 + 7j
        complex(s, k) * z; complex64; -35.5 + 11j
        c64(s); complex64; -2.5
        s.imag; float32; 0
        bool(z - 3); bool; True
    """,
}


@pytest.mark.parametrize("group", FORMULAS)
def test_formulas(tmp_path, group):
    rows = [line.strip().split("; ") for line in FORMULAS[group].strip().split("\n")]
    parameters = ", ".join(f"{name}: {kind}" for name, (kind, _) in OPERANDS.items())
    op = define(tmp_path, f"def f({parameters}):\n    return {', '.join(row[0] for row in rows)}")
    arguments = [value for _, value in OPERANDS.values()]
    expected = {text: repr(np.array(eval(value), dtype)) for text, dtype, value in rows}
    # NumPy 1 has no mode in which it compares those as NumPy 2 does.
    overflows = group == "integers that do not fit" and np.__version__.startswith("1.")
    for run in [op] if overflows else [op, op.interpret]:
        # Adding 0 removes the sign of a zero.
        results = [x + np.zeros_like(x) if x.dtype.kind == "c" else x for x in run(*arguments)]
        assert dict(zip(expected, map(repr, map(np.asarray, results)), strict=True)) == expected


def over_pairs(folder, first, second, formulas, dtype):
    """An op with a row of its result for each formula of `a` and `b`."""
    lines = [
        f"def f(x: {first}[n], y: {second}[n]):",
        f"    out = empty({dtype}[{len(formulas)}, n])",
        "    for i, (a, b) in enumerate(zip(x, y)):",
        *(f"        out[{number}, i] = {text}" for number, text in enumerate(formulas)),
        "    return out",
    ]
    return define(folder, "\n".join(lines))


def edges(dtype):
    if dtype.kind == "f":
        return np.array([-inf, -7.5, -2, -0.0, 0.25, 1, 3, inf, nan], dtype)
    limits = np.iinfo(dtype)
    return np.array(
        [x for x in (limits.min, -7, -1, 0, 1, 3, limits.max) if x >= limits.min], dtype
    )


@pytest.mark.parametrize(
    "first, second", [("i8", "i8"), ("u8", "i32"), ("i64", "u32"), ("f32", "f32"), ("i16", "f64")]
)
def test_operators_at_the_edges(tmp_path, first, second):
    formulas = [f"a {symbol} b" for symbol in "+ - * // % < <= == !=".split()]
    formulas += ["min(a, b)", "max(a, b)", "minimum(a, b)", "maximum(a, b)", "a if a else b"]
    is_float = second[0] == "f"
    formulas += (
        ["a / b"] if is_float else ["a & b", "a | b", "a ^ b", "a << (b & 3)", "a >> (b & 3)"]
    )
    op = over_pairs(tmp_path, first, second, formulas, "f64" if is_float else "i64")
    x, y = map(np.ravel, np.meshgrid(*(edges(getattr(lang, x).dtype) for x in (first, second))))
    for text, row, expected in zip(formulas, op(x, y), op.interpret(x, y), strict=True):
        np.testing.assert_array_equal(row, expected, text)


def test_functions_of_floats(tmp_path):
    names = """sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh
        tanh asinh atanh erf erfc sigmoid floor ceil trunc rint sign""".split()
    formulas = [f"{name}(a)" for name in names]
    formulas += ["acosh(a + 1)", "atan2(a, b)", "copysign(a, b)", "fmod(b, a)", "a**b"]
    formulas += ["math.erf(a)", "math.atan2(a, b)", "np.arcsin(a)", "np.arctan2(a, b)", "np.abs(b)"]
    op = over_pairs(tmp_path, "f64", "f64", formulas, "f64")
    results = agreed(op, np.array([0.25, 0.5, 0.875]), np.array([-3.0, 2.0, 0.5]))
    first = dict(zip(formulas, results[:, 0], strict=True))
    expected = {"rsqrt(a)": 2, "log2(a)": -2, "a**b": 64, "sigmoid(a)": 0.5621765008857981}
    assert {text: first[text] for text in expected} == pytest.approx(expected)


def test_random_numbers(tmp_path):
    formulas = ["uniform(a, b) * 2**24", *(f"philox(a, b)[{word}]" for word in range(4))]
    op = over_pairs(tmp_path, "u64", "u64", formulas, "i64")
    results = agreed(op, np.array([0, 2**40 + 1], "uint64"), np.array([0, 2**63 + 5], "uint64"))
    assert results[:, 0].tolist() == [0x6627E8, 0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_a_sum_has_the_dtype_of_its_terms():
    @opsmith.op
    def totals(b: u8[n], x: T[n]):
        running = 0
        for v in x:
            running += v
        return sum(b), sum(b, i32(0)), sum(v > 100 for v in b), prod(b), running, sum(x, 0.5)

    results = agreed(totals, np.array([200, 100, 3], "uint8"), np.array([1, 2, 4], "float32"))
    assert [x.item() for x in results] == [47, 303, 1, 96, 7, 7.5]
    assert [x.dtype.name for x in results] == "uint8 int32 int64 uint8 float32 float32".split()


def test_a_store_converts():
    @opsmith.op
    def stored(x: f64[n]):
        whole, flags = empty(i32[n]), empty(lang.boolean[n])
        for i in range(n):
            whole[i] = x[i]
            whole[i] += 0.75
            flags[i] = x[i] + 1
        return whole, flags

    assert listed(stored, X) == [[3, 0, 4, 0, 5], [True, False, True, True, True]]


def test_a_divisor_that_is_made_of_sizes():
    @opsmith.op
    def guarded(x: f64[n], k: int):
        out = empty(i64[2, n])
        for i in range(n):
            out[0, i] = i % k if k > 0 else 9
            out[1, i] = i // (n - 3) if n > 3 else 9
        return out

    assert listed(guarded, X, 2) == [[0, 1, 0, 1, 0], [0, 0, 1, 1, 2]]
    assert listed(guarded, X[:3], 0) == [[9, 9, 9], [9, 9, 9]]


def test_complex_tensors():
    @opsmith.op
    def polar(z: C[n]):
        radius, turned = empty(real_of(C)[n]), empty_like(z)
        for i, v in enumerate(z):
            radius[i], turned[i] = abs(v), v * 1j + v.imag
        return radius, turned, sum(v * v.conjugate() for v in z).real

    z = np.array([3 + 4j, -2j], "complex64")
    assert listed(polar, z) == [[5, 2], [3j, 0], 29]
    assert polar(z)[0].dtype == "float32"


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
