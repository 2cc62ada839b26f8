"""What lanes that run side by side must not change: the reads, the digits and the bits."""

import numpy as np
import pytest
import torch

import opsmith

SOURCE = """
opsmith.def @guarded(%x: f32[%n, %n], %w: f32[%k], %far: index) -> (%out: f32[%n]) {
  map %out[%i] {
    %s = f32(0)
    loop (%p < %i) {
      %s = tanh(%s * 0.5 + (%w[%p + %far] if %p == %i else %x[%p, %i]))
    }
    yield %s
  }
}

opsmith.def @triangles(%x: f32[%m, %n, %n]) -> (%out: f32[%n]) {
  %out[%i] = sum(tanh(%x[%p, %q, %i]) for %q < %i, %p < %m)
}

opsmith.def @prefixes(%x: f32[%m, %k, %n], %lengths: i32[%n]) -> (%out: f32[%n]) {
  %out[%i] = sum(tanh(%x[%p, %q, %i]) for %p < %lengths[%i], %q < %k)
}
"""


@pytest.fixture(scope="module")
def ops():
    return opsmith.jit(SOURCE)


def test_a_lane_that_is_done_reads_nothing(ops):
    """The condition holds only in the iteration after a lane's last."""
    expected = np.zeros(256)
    for i in range(1, 256):
        expected[i] = np.tanh(expected[i - 1] * 0.5 + 1)
    actual = ops.guarded(np.ones((256, 256), "float32"), np.ones(4, "float32"), 1 << 40)
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_a_ragged_sum_has_the_same_bits_on_any_threads(rng, ops, threads):
    x = rng.standard_normal((50, 100, 100), "float32")
    shared = ops.triangles(x)
    torch.set_num_threads(1)
    np.testing.assert_array_equal(ops.triangles(x), shared)


def test_a_long_ragged_sum_keeps_its_digits(ops):
    x = np.broadcast_to(np.full(16, 0.1, "float32"), (300_000, 20, 16))
    actual = ops.prefixes(x, np.full(16, 300_000, "int32"))
    np.testing.assert_allclose(actual, 6_000_000 * np.tanh(0.1), rtol=1e-5)
