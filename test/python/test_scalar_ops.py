"""The rules and the error bounds that docs/reference/scalars.md states."""

import ctypes
import itertools
import re
import subprocess
from functools import cache

import numpy as np
import pytest
import torch
from support import CPUS, OPSMITH, assert_identical, compiled

import opsmith

TARGETS = ["reference", *CPUS, "simulator"]
FLOATS = ["float32", "float64"]

# The greatest error, in units of the last place.
UNARY = {
    **{"rsqrt": 1.5, "exp2": 1.5, "log2": 2.5, "log10": 2.5, "sin": 2.5, "cos": 2.5, "tan": 4},
    **{"asin": 2.5, "acos": 1.5, "atan": 2, "sinh": 2, "cosh": 2, "asinh": 2.5, "acosh": 2.5},
    **{"atanh": 2.5, "erf": 1.5, "erfc": 6},
}
BINARY = {"pow": 1, "atan2": 2.5}
EXACT = ["floor", "ceil", "round", "trunc", "sign", "copysign", "fmod", "mod", "floordiv"]
INTEGER = "floordiv mod fmod and or xor not shl shr popcount clz sign round pow".split()
LOGICAL = ["and", "or", "xor", "not"]
TAKES_TWO = "pow atan2 copysign fmod mod floordiv and or xor shl shr".split()
EXPONENTS = [-2, -1, 0, 0.5, 1, 2, 3, 8, 9]


def elementwise(name, dtypes, formulas, prologue="", result="T"):
    """A def with a result for each formula, such as "sin %x", of the elements %x and %y."""
    numbers = range(len(formulas))
    lines = "\n".join(f"%v{k} = {formula} : T" for k, formula in enumerate(formulas))
    return f"""
    opsmith.def @{name}<T: {dtypes}>(%a: T[%n], %b: T[%n])
        -> ({", ".join(f"%out{k}: {result}[%n]" for k in numbers)}) {{
      map {", ".join(f"%out{k}[%i]" for k in numbers)} {{
        %x = load %a[%i] : T
        %y = load %b[%i] : T
        {prologue}
        {lines}
        yield {", ".join(f"%v{k}" for k in numbers)} : {", ".join(result for _ in numbers)}
      }}
    }}"""


def calls(names):
    return [f"{name} %x, %y" if name in TAKES_TWO else f"{name} %x" for name in names]


def constants(numbers):
    return "\n".join(f"%c{k} = constant {number} : T" for k, number in enumerate(numbers))


SOURCE = f"""
{elementwise("unary", "float", calls(UNARY))}
{elementwise("binary", "float", calls(BINARY))}
{elementwise("exact", "float", calls(EXACT))}
{elementwise("integers", "integer", calls(INTEGER))}
{elementwise("logical", "[i1, i32, ui32]", calls(LOGICAL))}
{elementwise("classify", "any", calls(["isnan", "isinf"]), result="i1")}
{elementwise("powers", "float", [f"pow %x, %c{k}" for k in range(9)], constants(EXPONENTS))}
{elementwise("by_five", "integer", ["pow %x, %c0", "floordiv %x, %c0"], constants([5]))}

opsmith.def @to_bits<T: float, U: [ui16, ui32, ui64]>(%x: T[%n], %like: U[%n]) -> (%out: U[%n])
    exclude T: [f16, bf16] and U: [ui32, ui64], "widths differ"
    exclude T: [f32] and U: [ui16, ui64], "widths differ"
    exclude T: [f64] and U: [ui16, ui32], "widths differ" {{
  map %out[%i] {{
    %v = load %x[%i] : T
    %bits = bitcast %v : T to U
    yield %bits : U
  }}
}}

opsmith.def @squared_half(%x: i16[%n]) -> (%bits: i16[%n], %infinite: i1[%n], %sign: f16[%n]) {{
  map %bits[%i], %infinite[%i], %sign[%i] {{
    %given = load %x[%i] : i16
    %v = bitcast %given : i16 to f16
    %square = mul %v, %v : f16
    %a = bitcast %square : f16 to i16
    %b = isinf %square : f16
    %c = sign %square : f16
    yield %a, %b, %c : i16, i1, f16
  }}
}}

opsmith.def @hashed(%table: f32[%m], %keys: i32[%n], %base: i32, %power: i32) -> (%out: f32[%n]) {{
  map %out[%i] {{
    %key = load %keys[%i] : i32
    %factor = pow %base, %power : i32
    %hash = mul %key, %factor : i32
    %size = cast %m : index to i32
    %bucket = mod %hash, %size : i32
    %at = cast %bucket : i32 to index
    %v = load %table[%at] : f32
    yield %v : f32
  }}
}}

opsmith.def @sum_of_sines(%x: f64[%m, %n]) -> (%out: f64[%m]) {{
  map %out[%i] {{
    %total = reduce add over (%j < %n) : f64 {{
      %v = load %x[%i, %j] : f64
      %sine = sin %v : f64
      yield %sine : f64
    }}
    yield %total : f64
  }}
}}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("scalars") / "scalars.mlir"
    path.write_text(SOURCE)
    return path


@pytest.fixture(params=TARGETS)
def ops(source, request):
    return compiled(source, request.param)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


class LongDouble(ctypes.c_longdouble):
    """ctypes would round a plain `c_longdouble` result to a Python float."""


def from_libm(name, x):
    function = ctypes.CDLL("libm.so.6")[name]
    function.argtypes, function.restype = [ctypes.c_longdouble], LongDouble
    return np.frombuffer(b"".join(bytes(function(v)) for v in x.tolist()), "longdouble")


def exactly(name, *operands):
    wide = [operand.astype("longdouble") for operand in operands]
    if name in ("erf", "erfc"):
        return from_libm(name + "l", operands[0])
    if name == "rsqrt":
        return 1 / np.sqrt(*wide)
    return getattr(np, {"pow": "power"}.get(name, re.sub("^a", "arc", name)))(*wide)


def errors_in_ulps(actual, exact):
    """It also checks the signs, and the results that are not finite."""
    rounded, greatest = exact.astype(actual.dtype), np.finfo(actual.dtype).max
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(actual[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(actual[finite]), np.signbit(exact[finite]))
    # NumPy's spacing overflows at the greatest number, so take that of the one before.
    place = np.spacing(np.minimum(np.abs(rounded), np.nextafter(greatest, -greatest)))
    return np.where(finite, np.abs(actual - exact) / place, 0)


def assert_same_floats(actual, expected):
    assert_identical(actual, expected)
    assert_identical(np.signbit(actual) | np.isnan(actual), np.signbit(expected) | np.isnan(actual))


def special_values(dtype):
    info = np.finfo(dtype)
    whole = 2.0**info.nmant
    values = [0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, whole - 0.5, whole + 1, 2 * whole, np.inf, np.nan]
    values += [1 - info.epsneg, 1 + info.eps, info.smallest_subnormal, info.tiny, info.max]
    return np.array(values + [-value for value in values], dtype)


def any_floats(rng, dtype, count):
    """Every exponent is as likely as any other. A NaN is quiet."""
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype) * np.ones(1, dtype)


def unary_arguments(dtype, count):
    rng, info = np.random.default_rng(1), np.finfo(dtype)
    limits = [0.01, 1, 2, 6, 28, 1.6 * np.log(info.max), 2**21, 2**41]
    near_one = 1 + rng.uniform(-1, 1, count) * 2.0 ** -rng.integers(1, info.nmant, count)
    turns = np.floor(2 ** rng.uniform(0, 42, count)) * np.arccos(np.longdouble(0))
    # The floats that are closest to a multiple of pi / 2, and those where a result overflows.
    hard = [16367173 * 2.0**72, 6381956970095103 * 2.0**797, 4e9, 1e300, 89.4, 710.47]
    parts = [rng.uniform(-limit, limit, count) for limit in limits]
    parts += [any_floats(rng, dtype, 2 * count), near_one, turns, rng.random(count) * info.tiny]
    return np.concatenate([*parts, hard, special_values(dtype)], dtype=dtype)


def binary_arguments(dtype, count):
    rng, info = np.random.default_rng(2), np.finfo(dtype)
    anywhere = [any_floats(rng, dtype, count) for _ in range(4)]
    pairs = [anywhere[:2], rng.uniform(-10, 10, (2, count)), rng.random((2, count)) * info.tiny]
    pairs += [(rng.uniform(-4, 4, count), rng.integers(-70, 70, count))]
    pairs += [(anywhere[2], rng.random(count) * info.tiny)]
    # Quotients that are nearly whole, and powers from the least to the greatest float.
    divisors = rng.uniform(-2, 2, count).astype(dtype)
    pairs += [(divisors * np.floor(2 ** rng.uniform(0, 60, count)), divisors)]
    for base in [np.abs(anywhere[3]), rng.uniform(0.5, 2, count)]:
        pairs += [(base, rng.uniform(-1.2, 1.05, count) * np.log(info.max) / np.log(base))]
    pairs += [np.transpose(list(itertools.product(special_values(dtype), repeat=2)))]
    return [np.concatenate(each, dtype=dtype) for each in zip(*pairs, strict=True)]


@cache
def unary_cases(dtype, count=6000):
    x = unary_arguments(dtype, count)
    return x, x, {name: exactly(name, x) for name in UNARY}


@cache
def binary_cases(dtype, count=6000):
    x, y = binary_arguments(dtype, count)
    return x, y, {name: exactly(name, x, y) for name in BINARY}


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_keep_their_bounds(ops, dtype):
    for op, bounds, cases in [(ops.unary, UNARY, unary_cases), (ops.binary, BINARY, binary_cases)]:
        x, y, exact = cases(dtype)
        for (name, bound), actual in zip(bounds.items(), op(x, y), strict=True):
            errors = errors_in_ulps(actual, exact[name])
            assert errors.max() <= bound, (name, x[errors.argmax()], y[errors.argmax()])
            if name in ("sin", "cos", "erf"):
                assert np.nanmax(np.abs(actual)) <= 1, name


@pytest.mark.parametrize("dtype", FLOATS)
def test_round_results_are_exact(ops, dtype):
    def unary(name, x):
        return ops.unary(*[np.array(x, dtype)] * 2)[list(UNARY).index(name)].tolist()

    assert unary("exp2", range(-149, 128)) == [2.0**k for k in range(-149, 128)]
    assert unary("log2", [2.0**k for k in range(-149, 128)]) == list(range(-149, 128))
    assert unary("log10", [10.0**k for k in range(11)]) == list(range(11))
    assert unary("erfc", [0, np.inf, -np.inf]) == [1, 0, 2]
    assert unary("erf", [np.inf, -np.inf]) == [1, -1]
    assert unary("cos", [0]) == unary("cosh", [0]) == [1]
    pairs = [(x, y) for x in range(-300, 300) for y in range(25) if abs(x**y) <= 2**24]
    x, y = np.array(pairs, dtype).T.copy()
    assert ops.binary(x, y)[0].tolist() == [x**y for x, y in pairs]


# Plain x86-64 has no instruction for `floor`.
@pytest.mark.parametrize("target", [*TARGETS, "x86-64"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_roundings_and_remainders_are_numpys(source, target, dtype):
    ops, (x, y, _) = compiled(source, target), binary_cases(dtype)
    names = {"round": "rint", "floordiv": "floor_divide"}
    for name, actual in zip(EXACT, ops.exact(x, y), strict=True):
        function = getattr(np, names.get(name, name))
        assert_same_floats(actual, function(*[x, y][: function.nin]))


def test_constant_exponents_keep_the_special_cases(ops):
    x, _, _ = unary_cases("float32")
    for exponent, actual in zip(EXPONENTS, ops.powers(x, x), strict=True):
        exact = exactly("pow", x, np.full_like(x, exponent))
        # A product that is nearly infinite may round either way.
        kept = np.abs(np.abs(exact) / np.finfo(x.dtype).max - 1) > 1e-6
        kept |= np.isnan(exact)
        bound = {-2: 3, 3: 2, 8: 7, 9: 1}.get(exponent, 0.501)
        assert errors_in_ulps(actual[kept], exact[kept]).max() <= bound, exponent


def integer_result(name, x, y, width):
    """In Python's integers, before wrapping."""
    bits, fits = x % 2**width, 0 <= y < width
    return {
        "floordiv": lambda: y and x // y,
        "mod": lambda: y and x % y,
        "fmod": lambda: y and abs(x) % abs(y) * (-1 if x < 0 else 1),
        "and": lambda: x & y,
        "or": lambda: x | y,
        "xor": lambda: x ^ y,
        "not": lambda: ~x,
        "shl": lambda: x << y if fits else 0,
        "shr": lambda: x >> (y if fits else width),
        "popcount": bits.bit_count,
        "clz": lambda: width - bits.bit_length(),
        "sign": lambda: (x > 0) - (x < 0),
        "round": lambda: x,
        "pow": lambda: pow(x, abs(y), 2**width) if y >= 0 or abs(x) == 1 else 0,
    }[name]()


def wrapped(numbers, dtype):
    return np.array([number % 2**64 for number in numbers], "uint64").astype(dtype)


@cache
def integer_cases(dtype):
    rng, info = np.random.default_rng(3), np.iinfo(dtype)
    edges = [*range(-3, 4), 7, info.bits - 1, info.bits, info.min, info.min + 1, info.max]
    x, y = (wrapped(each, dtype) for each in zip(*itertools.product(edges, repeat=2), strict=True))
    x, y = (np.append(each, rng.integers(info.min, info.max, 500, dtype)) for each in (x, y))
    y[-400:] >>= rng.integers(0, info.bits, 400, dtype)
    pairs = list(zip(x.tolist(), y.tolist(), strict=True))
    results = [[integer_result(name, *pair, info.bits) for pair in pairs] for name in INTEGER]
    return x, y, [wrapped(each, dtype) for each in results]


@pytest.mark.parametrize("dtype", "int8 uint8 int16 int32 uint32 int64 uint64".split())
def test_integers_follow_their_rules(ops, dtype):
    x, y, results = integer_cases(dtype)
    for name, actual, expected in zip(INTEGER, ops.integers(x, y), results, strict=True):
        np.testing.assert_array_equal(actual, expected, name)


def test_integers_with_a_constant_operand(ops):
    x, _, _ = integer_cases("int32")
    for actual, expected in zip(ops.by_five(x, x), [x**5, x // 5], strict=True):
        assert_identical(actual, expected)


def test_logic_on_bools_and_on_code_that_two_dtypes_share(ops, rng):
    for dtype in ["bool", "int32", "uint32"]:
        x, y = rng.integers(-2, 2, (2, 99)).astype(dtype)
        for actual, expected in zip(ops.logical(x, y), [x & y, x | y, x ^ y, ~x], strict=True):
            assert_identical(actual, expected)


def test_isnan_and_isinf(ops):
    real = special_values("float32")
    both = np.array(list(itertools.product(real, repeat=2))).view("complex64").ravel()
    for x in [real, both, real.view("int32")]:
        for actual, expected in zip(ops.classify(x, x), [np.isnan(x), np.isinf(x)], strict=True):
            assert_identical(actual, expected)


def test_bitcast_keeps_every_bit(ops, rng):
    for width in [16, 32, 64]:
        bits = np.frombuffer(rng.bytes(8000), f"uint{width}")
        assert_identical(ops.to_bits(bits.view(f"float{width}"), bits), bits)


def test_a_half_is_rounded_before_it_is_inspected(ops):
    x = np.arange(0, 0x7C01, 7, dtype="int16")
    square = np.square(x.view("float16"))
    expected = [square.view("int16"), np.isinf(square), np.sign(square)]
    for actual, each in zip(ops.squared_half(x), expected, strict=True):
        assert_identical(actual, each)


def test_halves_are_computed_in_f32(source):
    ops, x = compiled(source, "reference"), torch.linspace(-3, 3, 101).bfloat16()
    for half, wide in zip(ops.unary(x, x), ops.unary(x.float(), x.float()), strict=True):
        torch.testing.assert_close(half, wide.bfloat16(), rtol=0, atol=0, equal_nan=True)


def test_a_remainder_as_a_subscript(ops, rng):
    table, keys = rng.random(37, "float32"), rng.integers(-(2**31), 2**31, 200, "int32")
    assert_identical(ops.hashed(table, keys, 7, 9), table[keys * np.int32(7**9) % 37])


@pytest.mark.parametrize("flags", ["--cpu=x86-64 -O0", "--cpu=aarch64 -O0", "--target=cuda"])
def test_no_function_calls_a_library(source, flags):
    form = "ptx" if "cuda" in flags else "asm"
    command = [OPSMITH, "compile", source, "--dtypes=f32,i32,u32", f"--emit={form}"]
    code = subprocess.check_output(command + flags.split(), text=True)
    called = re.findall(r"^\s*(?:call[\w.]*|bl)\s+(\S+)", code, re.MULTILINE)
    assert [name for name in called if "opsmith" not in name] == []


def test_a_rare_path_inside_a_reduction(ops, rng):
    x = rng.uniform(-9, 9, (5, 203))
    x[1:, ::37] *= 1e200
    np.testing.assert_allclose(ops.sum_of_sines(x), np.sin(x).sum(1), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("function", "identity", "error"),
    [("xor", 0, None), ("and", -1, None), ("xor", 1, "identity"), ("shl", 1, "identity")],
)
def test_a_combiner_of_bits_is_checked(function, identity, error):
    text = f"""
    opsmith.def @fold(%x: i32[%n]) -> (%out: i32[]) {{
      map %out[] {{
        %total = reduce from {identity} over (%i < %n) : i32 {{
          %v = load %x[%i] : i32
          yield %v : i32
        }} combine (%a), (%b) {{
          %c = {function} %a, %b : i32
          yield %c : i32
        }}
        yield %total : i32
      }}
    }}"""
    if error:
        with pytest.raises(opsmith.CompileError, match=error):
            opsmith.jit(text)
    else:
        x = np.arange(1024, 1999, dtype="int32")
        assert opsmith.jit(text).fold(x) == getattr(np, f"bitwise_{function}").reduce(x)
