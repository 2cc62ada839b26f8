"""A `combine` region gives what a plain loop would at any length, or its source is refused."""

import re

import numpy as np
import pytest
from support import ALL, GPUS, compiled

import opsmith

SOURCE = "test/python/combiners.mlir"
FORMULAS = {
    "log_sum_exp": lambda x: np.logaddexp.reduce(x, 1),
    "variance": lambda x: x.var(1),
    "norm": lambda x: np.sqrt((x * x).sum(1)),
    "tempered_log_sum_exp": lambda x: 2 * np.logaddexp.reduce(x / 2, 1),
    "peak_or_one": lambda x: x.max(1, initial=1),
}


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("name", FORMULAS)
def test_lanes_and_threads_with_no_term_change_nothing(rng, target, name):
    op = getattr(compiled(SOURCE, target), name)
    for shape in [(2, n) for n in (1, 3, 8, 17, 32, 33, 100, 1000)] + [(40, 70), (1, 70001)]:
        if target in GPUS and shape[1] > 1000:
            shape = (1, 9001)
        x = rng.normal(size=shape).astype("float32")
        for layout in (x, np.asfortranarray(x)):
            np.testing.assert_allclose(op(layout), FORMULAS[name](x.astype(float)), 1e-4, 1e-6)


@pytest.mark.parametrize("target", ALL)
def test_one_pass_softmax_under_a_mask(rng, target):
    x = rng.normal(size=(70, 70)).astype("float32")
    for kept in (np.tri(70, k=-1), np.tri(70).T):
        masked = np.where(kept, x, np.float32(-np.inf))
        expected = np.logaddexp.reduce(masked.astype(float), 1)
        np.testing.assert_allclose(compiled(SOURCE, target).log_sum_exp(masked), expected, 1e-4)


def reduction(start, combine, dtype="i64"):
    return f"""opsmith.def @f<S: real>(%x: S[%n], %scale: {dtype}) -> (%out: {dtype}[]) {{
      map %out[] {{
        %s = reduce from {start} over (%i < %n) : {dtype} {{
          %v = load %x[%i] : S  %w = cast %v : S to {dtype}  yield %w : {dtype}
        }} combine (%a), (%b) {{ {combine.replace(";", f" : {dtype} ")} yield %c : {dtype} }}
        yield %s : {dtype}
      }}
    }}"""


@pytest.mark.parametrize(
    "start,combine,dtype,problem",
    [
        (10, "%c = add %a, %b;", "i64", "combine(10, 10) is 20; to start from a number"),
        (1, "%c = add %a, %b;", "f32", "combine(1, 1) is 2"),
        (2, "%c = mul %a, %b;", "ui8", "combine(2, 2) is 4"),
        (0, "%q = mul %b, %b; %c = add %a, %q;", "i64", "do any work on a single term"),
        (0, "%q = exp %b; %c = add %a, %q;", "f64", "must give the identity"),
        (0, "%q = abs %b; %c = add %a, %q;", "f32", "do any work on a single term"),
        ("1.0e-6", "%c = add %a, %b;", "f32", "must give the identity"),
        (0, "%k = constant 0.9999; %q = mul %a, %k; %c = add %q, %b;", "f32", "the identity"),
        (0, "%k = constant 1.0e-5; %q = mul %b, %k; %c = add %a, %q;", "f32", "the identity"),
        (0, "%k = constant 1000; %q = min %b, %k; %c = add %a, %q;", "i32", "associative"),
        (0, "%q = min %b, %scale; %c = add %a, %q;", "i32", "associative"),
        (
            0,
            "%k = constant 100; %e = compare gt %b, %k; %q = cast %e : i1 to i32 %c = add %a, %q;",
            "i32",
            "the identity",
        ),
        (0, "%c = sub %a, %b;", "S", "must give the identity"),
        (0, "%q = mul %a, %scale; %c = add %q, %b;", "f32", "must give the identity"),
        (0, "%z = constant 0; %q = add %a, %b; %c = max %q, %z;", "i32", "must be associative"),
        (
            0,
            "%z = constant 0; %e = compare eq %b, %z; %c = select %e, %a, %b;",
            "i64",
            "commutative",
        ),
    ],
)
def test_a_fold_is_refused_with_a_counterexample(start, combine, dtype, problem):
    with pytest.raises(opsmith.CompileError, match=re.escape(problem)) as refusal:
        opsmith.jit(reduction(start, combine, dtype))
    assert re.search(r"but combine\(.*\d.*\) is -?\d", str(refusal.value))


def test_an_argmax_must_break_its_ties():
    source = """opsmith.def @f(%x: f32[%n]) -> (%out: i64[]) {
      map %out[] {
        %best, %place = reduce from -inf, 0 over (%i < %n) : f32, i64 {
          %v = load %x[%i] : f32  %p = cast %i : index to i64  yield %v, %p : f32, i64
        } combine (%u, %p), (%v, %q) {
          %wins = compare ge %u, %v : f32
          %w = select %wins, %u, %v : f32  %r = select %wins, %p, %q : i64
          yield %w, %r : f32, i64
        }
        yield %place : i64
      }
    }"""
    with pytest.raises(opsmith.CompileError, match="commutative.*let an index break a tie"):
        opsmith.jit(source)


@pytest.mark.parametrize(
    "start,combine,dtype,expected",
    [
        (0, "%q = add %a, %b; %c = min %q, %scale;", "i64", 50),
        (0, "%p = mul %a, %b; %q = add %a, %b; %c = sub %q, %p;", "i32", 1),
        (
            0,
            "%q = add %a, %b; %r = sub %q, %scale; %e = compare lt %q, %scale; "
            "%c = select %e, %q, %r;",
            "ui32",
            1,
        ),
        ("false", "%c = compare ne %a, %b;", "i1", True),
        ("inf", "%e = compare lt %a, %b; %c = select %e, %a, %b;", "ui8", 1),
    ],
    ids=["capped sum", "either", "modular sum", "parity", "least"],
)
def test_a_lawful_region_is_accepted(start, combine, dtype, expected):
    assert opsmith.jit(reduction(start, combine, dtype)).f(np.ones(101, "int8"), 50) == expected
