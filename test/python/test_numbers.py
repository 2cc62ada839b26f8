"""A number means what it says, in a source, a call and a command, or else it is refused."""

import subprocess
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import torch
from support import ALL, DTYPES, OPSMITH, ROOT, assert_identical, compiled

import opsmith
from opsmith import ops

SOURCE = "test/python/numbers.mlir"
# Each place where a source can write a number of a dtype.
PLACES = {
    "constant": "map %y[] { %v = constant # : T  yield %v : T }",
    "else": "map %y[] { %v = load %x[1] else # : T  yield %v : T }",
    "scatter": "scatter set %y from # over (%i < 0) { %v = load %x[0] : T  put %v at [] : T }",
    "reduce": """map %y[] {
        %r = reduce from # over (%i < 0) : T { %v = load %x[0] : T  yield %v : T }
            combine (%a), (%b) { %c = max %a, %b : T  yield %c : T }
        yield %r : T }""",
    "call": "call @fill(%y, #)",
}


def writing(number, dtype, body):
    source = f"opsmith.def @f(%x: T[1], %y: inout T[]) {{ {body} }}"
    return source.replace("#", number).replace("T", dtype)


@pytest.mark.parametrize("place", [*PLACES, "extern"])
@pytest.mark.parametrize(
    "number,dtype,problem",
    [
        ("128", "i8", "the number 128 does not fit in int8"),
        ("-129", "i8", "does not fit in int8"),
        ("-1", "ui64", "does not fit in uint64"),
        ("9223372036854775808", "i64", "does not fit in int64"),
        ("0x80000000", "i32", "0x80000000 does not fit in int32"),
        ("0.5", "i32", "0.5 does not fit in int32"),
        ("nan", "i32", "nan does not fit in int32"),
        ("2", "i1", "2 does not fit in bool"),
        ("65520", "f16", "65520 does not fit in float16"),
        ("-3.4e38", "bf16", "does not fit in bfloat16"),
        ("1.0e400", "f64", "does not fit in float64"),
        ("3.5e38", "f32", "does not fit in float32"),
        ("0x7F800000", "f32", "0x7F800000 could be an integer or the bits of a float32"),
    ],
)
def test_a_source_with_a_number_that_does_not_fit(place, number, dtype, problem):
    body = PLACES.get(place, 'extern "f" (# : T, inout %y) fortran')
    with pytest.raises(opsmith.CompileError, match=problem):
        opsmith.jit(writing(number, dtype, body))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "number,dtype,name,value",
    [
        ("-128", "i8", "int8", -128),
        ("inf", "i8", "int8", 127),
        ("18446744073709551615", "ui64", "uint64", 2**64 - 1),
        ("-0x10", "i32", "int32", -16),
        ("2.0", "i32", "int32", 2),
        ("true", "i1", "bool", True),
        ("65519", "f16", "float16", 65504),
        ("3.4028235e38", "f32", "float32", np.finfo("float32").max),
    ],
)
def test_a_source_with_a_number_that_just_fits(place, number, dtype, name, value):
    y = np.zeros((), name)
    opsmith.jit(writing(number, dtype, PLACES[place]), reference=True).f(np.zeros(1, name), y)
    assert y.item() == value


def test_a_default_in_hexadecimal_is_no_float():
    with pytest.raises(opsmith.CompileError, match="the bits of a float32"):
        opsmith.jit("opsmith.def @f(%x: inout f32[], %v: f32 = 0x3F800000) {}")


@pytest.fixture(scope="module", params=["jit", "ahead of time"])
def generic(request, tmp_path_factory):
    if request.param == "jit":
        return compiled(SOURCE, "reference")
    path = tmp_path_factory.mktemp("numbers") / "libnumbers.so"
    subprocess.run([OPSMITH, "compile", ROOT / SOURCE, "-O0", "-o", path], check=True)
    return opsmith.load(path)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_a_generic_op_refuses_only_the_dtypes_that_its_number_does_not_fit(generic, dtype):
    def filled(op):
        op(x := np.zeros(1, dtype))
        return x

    unsigned = ["uint8", "uint16", "uint32", "uint64"]
    inexact = [each for each in DTYPES if np.dtype(each).kind in "fc"]
    for call, value, refused in [
        (lambda: generic.plus_300(np.zeros(1, dtype)), 300, ["int8", "uint8"]),
        (lambda: generic.shift_in_minus_one(np.zeros(1, dtype)), -1, unsigned),
        (lambda: filled(generic.fill_70000), 70000, "int8 uint8 int16 uint16 float16".split()),
        (lambda: filled(generic.fill_0xff), 255, ["int8", *inexact]),
    ]:
        if dtype in refused:
            with pytest.raises(TypeError, match=f"(does not fit in|the bits of a) {dtype}"):
                call()
        else:
            assert call().tolist() == [value]


def test_a_number_of_a_derived_dtype(generic):
    assert generic.halve_size(np.zeros((), "complex64")) == 0.5
    with pytest.raises(TypeError, match="0.5 does not fit in int32"):
        generic.halve_size(np.zeros((), "int32"))


def test_a_caller_takes_over_what_its_callee_excludes(generic):
    z = np.array([1 + 2j])
    with pytest.raises(TypeError, match="assign: in copy, src is complex and dst is not"):
        generic.assign(np.zeros(1), z)
    generic.assign(to := np.zeros(1, "complex64"), z)
    assert to == z


@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: [v], lambda v: [[0, v]]])
@pytest.mark.parametrize(
    "dtype,value",
    [
        (torch.uint8, 256),
        (torch.uint8, -1),
        (torch.int32, 1.5),
        (torch.int32, np.nan),
        (torch.int64, 2**63),
        (torch.int64, -(2**63) - 1),
        (torch.float16, 70000),
        (torch.bfloat16, 3.4e38),
        (torch.float32, -1e39),
        (torch.float32, 1j),
        (torch.float32, np.complex64(1j)),
        (torch.complex64, 1e39j),
    ],
)
def test_a_value_that_does_not_fit_is_refused_alone_or_in_a_list(dtype, value, wrap):
    x = torch.zeros(1, 2, dtype=dtype)
    with pytest.raises(opsmith.Error, match="does not fit|complex"):
        ops.setitem(x, ..., wrap(value))
    assert x.tolist() == [[0, 0]]


@pytest.mark.parametrize(
    "dtype,values",
    [
        ("uint64", [2**64 - 1, 1]),
        ("int64", [2**63 - 1, 2.0]),
        ("float16", [65504, -np.inf]),
        ("float32", [2**100, 0.5]),
        ("complex64", [1j, 2]),
        ("bool", [True, 0]),
    ],
)
def test_a_list_that_fits(dtype, values):
    ops.setitem(x := np.zeros(2, dtype), ..., values)
    assert x.tolist() == values


def test_numbers_with_more_digits_than_a_double():
    ops.fill(x := np.zeros((), "int64"), Fraction(2**60 + 1))
    assert x == 2**60 + 1
    with pytest.raises(ValueError, match="too large for any dtype"):
        ops.fill(np.zeros(()), Decimal("1e400"))
    ops.fill(x := np.zeros(()), Decimal("-inf"))
    assert x == -np.inf


def test_imaginary_parts_are_kept_or_the_call_is_refused():
    x, z = np.zeros(2), np.array([1 + 2j, 3j])
    for call in (lambda: ops.setitem(x, ..., z), lambda: ops.copy(x, z)):
        with pytest.raises(TypeError, match="the imaginary parts would be lost"):
            call()
    ops.copy(flags := np.zeros(2, bool), z)
    assert flags.all() and not x.any()


@pytest.mark.parametrize(
    "x,value,shown",
    [
        ("dense<200> : tensor<1xi8>", "0", "the element 200 does not fit in int8"),
        ("dense<[1.0, -7.0e4]> : tensor<2xf16>", "0", "the element -7.0e4 does not fit in float16"),
        ("dense<(0.0, 1.0e39)> : tensor<complex<f32>>", "0", "1.0e39 does not fit in complex64"),
        ("dense<0.0> : tensor<f16>", "70000", "'value' = 70000 does not fit in float16"),
        ("dense<0.0> : tensor<f64>", "1e400", "'1e400' does not fit in any dtype"),
        ("dense<0.0> : tensor<f32>", "0x7F800000", "could be an integer or the bits of a float"),
        ("dense<0> : tensor<i64>", "-9223372036854775809", "does not fit in int64"),
        ("dense<0> : tensor<i64>", "-9223372036854775808", "x = dense<-9223372036854775808>"),
        ("dense<0x7FC00000> : tensor<f32>", "0x1.8p1", "x = dense<3.000000e+00>"),
        ("dense<200> : tensor<ui8>", "255", "x = dense<255>"),
    ],
)
def test_the_arguments_of_a_command(x, value, shown):
    command = [OPSMITH, "run", "-O0", ROOT / "ops/basic.mlir", "fill", x, value]
    done = subprocess.run(command, capture_output=True, text=True)
    assert shown in (done.stderr if done.returncode else done.stdout)
    assert done.returncode == (not shown.startswith("x ="))


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_are_compared_as_they_would_be_stored(rng, target, dtype):
    x, y = torch.tensor(rng.uniform(-3, 3, (2, 100))).to(dtype)
    x[0], x[1], y[1] = 0.1, torch.finfo(dtype).tiny, 1e-4
    stored = (x.double() * y.double()).to(dtype)
    results = compiled(SOURCE, target).compare_products(x, y, stored, 0.1, out=new_flags(100))
    equal, less, is_scalar, is_nonzero = results
    assert equal.all() and not less.any() and is_scalar[0]
    assert is_nonzero.tolist() == (stored != 0).tolist() and not is_nonzero[1]


def new_flags(count):
    return tuple(np.zeros(count, bool) for _ in range(4))


def test_a_scale_too_small_for_a_half_still_scales():
    a = np.full((1, 1), 2.0**8, "float16")
    assert ops.addmm(a, a, a, beta=2.0**-30, alpha=2.0**-30) == 2.0**-14 + 2.0**-22


@pytest.mark.parametrize("target", ALL)
def test_a_loaded_divisor_must_be_positive(target):
    library, d = compiled(SOURCE, target), np.arange(1, 101)
    floor, rest = library.divide(d)
    assert_identical(floor, 9 // d)
    assert_identical(rest, 9 % d)
    assert library.repeat(d[:2], np.array(2), 5).tolist() == [1, 1, 2, 2, 0]
    for bad in (0, -4):
        d[70], out = bad, (np.zeros(100, "int64"), np.zeros(100, "int64"))
        on_cpu = rf"is {bad}, and must be positive; it comes from 'd\[70\]'"
        with pytest.raises(ValueError, match=f"divide: a divisor ({on_cpu}|is not positive)"):
            library.divide(d, out=out)
        assert not np.any(out)
        with pytest.raises(ValueError, match="a divisor .* positive; it comes from 'times"):
            library.repeat(d, np.array(bad), 100, out=out[0])
    library.divide_clamped(d := np.array([-4, 0, 2]))
    assert d.tolist() == [9, 9, 4]
