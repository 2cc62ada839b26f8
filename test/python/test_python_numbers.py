"""Operators, functions and conversions in an `@opsmith.op` give what they give in NumPy 2."""

import math
import runpy

import numpy as np
import pytest
from interpreted import agreed, listed

import opsmith
from opsmith import lang
from opsmith.lang import (
    Complex,
    Float,
    empty,
    empty_like,
    f64,
    i32,
    i64,
    inf,
    nan,
    prod,
    real_of,
    sizes,
    u8,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

T, C = Float("T"), Complex("C")
(n,) = sizes("n")
X = np.array([3.0, -1.0, 4.0, -1.5, 5.0])
PRELUDE = "import math, numpy as np, opsmith\nfrom opsmith.lang import *\n(n,) = sizes('n')\n"


def define(folder, text):
    (path := folder / "ops.py").write_text(f"{PRELUDE}@opsmith.op\n{text}\n")
    return runpy.run_path(str(path))["f"]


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
