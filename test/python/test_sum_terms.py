"""What stands around a product inside its sum: masks, scales, signs and other sums."""

import numpy as np
import pytest
from commands import output_of
from support import ALL, CPUS, OPSMITH, assert_identical, compiled, sample

SUM = """
opsmith.def @f<T: inexact>(%a: T[%m, %k], %b: T[%k, %n], %c: T[%m, %k], %d: T[%k, %n], %w: T[%k],
                           %s: T, %length: index) -> (%out: T[%m, %n]) {
  map %out[%i, %j] {
    %sum = reduce add over (%p < %k) : T {
      %x = load %a[%i, %p] : T
      %y = load %b[%p, %j] : T
      %u = load %c[%i, %p] : T
      %v = load %d[%p, %j] : T
      %weight = load %w[%p] : T
      %zero = constant 0 : T
      %counts = test %p < %length
      %xy = mul %x, %y : T
      %uv = mul %u, %v : T
      %inner = INNER : T
      %term = OUTER : T
      yield %term : T
    }
    yield %sum : T
  }
}"""
MASKED, ADDED = "select %counts, %xy, %zero", "add %xy, %uv"
TERMS = {
    "a mask, scaled": (MASKED, "mul %inner, %s"),
    "a mask, weighted": (MASKED, "mul %weight, %inner"),
    "a mask, divided": (MASKED, "div %inner, %s"),
    "a scale, masked": ("mul %xy, %s", "select %counts, %inner, %zero"),
    "two products, weighted": (ADDED, "mul %inner, %weight"),
    "two products, negated": (ADDED, "neg %inner"),
    "a conjugate, scaled": ("conj %xy", "mul %inner, %s"),
    "a scale, conjugated": ("mul %xy, %s", "conj %inner"),
}


def saved(folder, text):
    (folder / "op.mlir").write_text(text)
    return folder / "op.mlir"


def sum_of(folder, inner, outer):
    return saved(folder, SUM.replace("INNER", inner).replace("OUTER", outer))


@pytest.mark.parametrize("name", TERMS)
def test_the_sum_is_tiled_and_right(rng, tmp_path, name):
    source = sum_of(tmp_path, *TERMS[name])
    scheduled = output_of(OPSMITH, "compile", source, "--dtypes=f32", "--stop-after=schedule")
    assert "call @microkernel" in scheduled
    tensors = [sample(rng, shape, "complex64") for shape in [*[(20, 30), (30, 40)] * 2, (30,)]]
    expected = np.asarray(compiled(source, "reference").f(*tensors, 2j, 17))
    for target in ["native", "simulator"]:
        np.testing.assert_array_equal(compiled(source, target).f(*tensors, 2j, 17), expected)


@pytest.mark.parametrize(
    ("name", "expected"), [("a mask, scaled", np.nan), ("a scale, masked", np.inf)]
)
def test_a_scale_multiplies_masked_terms_only_from_outside(tmp_path, name, expected):
    a, b = np.ones((20, 30)), np.ones((30, 40))
    op = compiled(sum_of(tmp_path, *TERMS[name]), "native").f
    assert_identical(np.asarray(op(a, b, a, b, a[0], np.inf, 17)), np.full((20, 40), expected))


def test_a_difference_is_not_multiplied_out(tmp_path):
    a, b = np.full((20, 30), 2.0**24, "float32"), np.full((30, 40), 2.0**24 - 1, "float32")
    op = compiled(sum_of(tmp_path, "sub %x, %y", "mul %inner, %u"), "native").f
    actual = op(a, b, np.full_like(a, 3), b, a[0], 1, 0)
    assert_identical(np.asarray(actual), np.full((20, 40), 90, "float32"))


MEANS = """
opsmith.def @f(%a: f32[%h, %m, %k], %b: f32[%h, %k, %n], %by: f32) -> (%out: f32[%m, %n]) {
  map %out[%i, %j] {
    %total = reduce add over (%e < %h) : f32 {
      %sum = reduce add over (%p < %k) : f32 {
        %x = load %a[%e, %i, %p] : f32
        %y = load %b[%e, %p, %j] : f32
        %xy = mul %x, %y : f32
        yield %xy : f32
      }
      %mean = div %sum, %by : f32
      yield %mean : f32
    }
    yield %total : f32
  }
}"""


@pytest.mark.parametrize("target", ALL)
def test_a_divisor_of_an_inner_sum_stays_outside_it(tmp_path, target):
    op = compiled(saved(tmp_path, MEANS), target).f
    a, b = np.ones((2, 20, 30), "float32"), np.ones((2, 30, 40), "float32")
    a[..., 0] = 0
    assert np.isposinf(op(a, b, 0)).all()
    assert np.isnan(op(a[..., :0], b[:, :0], 0)).all()


SHIFTED = """
opsmith.def @f(%a: f32[%m, %k], %b: f32[%k, %n], %w: f32[%h], %by: index) -> (%out: f32[%m, %n]) {
  scatter add %out from 0 over (%e < %h, %i < %m, %j < %n) {
    %sum = reduce add over (%p < %k) : f32 {
      %x = load %a[%i, %p] : f32
      %y = load %b[%p, %j] : f32
      %xy = mul %x, %y : f32
      yield %xy : f32
    }
    %weight = load %w[%e] : f32
    %value = mul %sum, %weight : f32
    put %value at [%i + %by, %j] : f32
  }
}"""


@pytest.mark.parametrize("target", CPUS)
def test_a_scatter_that_does_not_iterate_writes_nowhere(tmp_path, target):
    op, a = compiled(saved(tmp_path, SHIFTED), target).f, np.ones((32, 32), "float32")
    assert_identical(np.asarray(op(a, a, a[0, :3], 0)), 96 * a)
    assert_identical(np.asarray(op(a, a, a[0, :0], 10**11)), 0 * a)
