"""Declared gradients, called as any other op, beside values that are worked out by hand."""

import numpy as np
import pytest

import opsmith


def gradient_of(source):
    return opsmith.jit(source + "\nopsmith.gradient @g of @f").g


def test_a_maximum_that_a_scatter_adds_is_no_shift_that_cancels():
    g = gradient_of("""opsmith.def @f(%x: f64[%m, %n], %ids: i64[%m]) -> (%out: f64[2]) {
      %out[%ids[%i]] += max(%x[%i, %j] for %j < %n) for %i < %m }""")
    x = np.array([[1.0, 2], [4, 3], [5, 5]])
    assert g(x, np.array([0, 1, 1]), np.array([2.0, 6])).tolist() == [[0, 2], [6, 0], [3, 3]]


def test_each_link_of_a_chain_of_fallbacks_gets_its_share():
    g = gradient_of("""opsmith.def @f(%a: f64[1], %b: f64[2], %c: f64[3]) -> (%out: f64[3]) {
      map %out[%i] {
        %last = load %c[%i] : f64
        %middle = load %b[%i] else %last : f64
        %first = load %a[%i] else %middle : f64
        yield %first : f64
      } }""")
    found = g(np.ones(1), np.ones(2), np.ones(3), np.array([5.0, 6, 7]))
    assert [each.tolist() for each in found] == [[5], [0, 6], [0, 0, 7]]


def test_a_sigmoid_has_a_slope_where_its_exponential_overflows():
    g = gradient_of("""opsmith.def @f(%x: f32[%n]) -> (%out: f32[%n]) {
      %out[%i] = %x[%i] / (1 + exp(-%x[%i])) }""")
    slopes = g(np.array([-100, 0, 100], "f4"), np.ones(3, "f4"))
    assert slopes == pytest.approx([0, 0.5, 1], abs=1e-6)


def test_a_loaded_range_is_not_stored_for_all_that_its_dtype_could_hold():
    g = gradient_of("""opsmith.def @f(%rows: ui16[%m + 1], %columns: ui16[%m + 1],
        %a: f32[%m, %k, %e], %b: f32[%k, %n, %e]) -> (%out: f32[%n, %m]) {
      %out[%i, %s] = sum(%a[%s, %r, %c] * tan(%b[%r, %i, %c])
          for %rows[%s] <= %r < %rows[%s + 1], %columns[%s] <= %c < %columns[%s + 1]) }""")
    ends, ones = np.array([0, 1], "u2"), np.ones((1, 1, 1), "f4")
    a_grad, b_grad = g(ends, ends, ones, ones, ones[0])
    assert [a_grad.item(), b_grad.item()] == pytest.approx([np.tan(1), np.cos(1) ** -2])


@pytest.mark.parametrize(("window", "stride"), [(1, 1), (3, 1), (3, 2), (9, 1)])
def test_the_weight_of_a_convolution(window, stride):
    """A short window is multiplied by dot products, and a long one by panels."""
    g = gradient_of("""opsmith.def @f(%x: f32[%b, %c, %n], %w: f32[%f, %c, %k], %s: index)
        -> (%out: f32[%b, %f, 50]) {
      %out[%e, %o, %z] = sum(%w[%o, %p, %j] * %x[%e, %p, %z * %s + %j - 1] else 0
                             for %p < %c, %j < %k) }""")
    rng = np.random.default_rng(0)
    shapes = (13, 21, 47 * stride), (19, 21, window), (13, 19, 50)
    x, w, cotangent = (rng.integers(-3, 4, shape).astype("f4") for shape in shapes)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 20)])
    patches = padded[:, :, np.arange(50)[:, None] * stride + np.arange(window)]
    expected = np.einsum("eoz,epzj->opj", cotangent, patches)
    np.testing.assert_array_equal(g(x, w, stride, cotangent)[1], expected)
