"""Arguments from Python that could be taken for something else."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from simulator import OnGpu
from support import compiled

import opsmith
from opsmith import ops


def test_masked_elements_are_refused_wherever_they_are():
    x, masked = np.zeros(3), np.ma.array([0, 1, 2], mask=[0, 0, 1])
    for call in [
        lambda: ops.sum(masked, 0),
        lambda: ops.stack([masked.data, masked]),
        lambda: ops.fill(masked, 1),
        lambda: ops.fill(x, np.ma.masked),
        lambda: ops.eye(np.ma.array(2, mask=True)),
        lambda: ops.setitem(x, masked, 1),
        lambda: ops.setitem(x, [masked], 1),
        lambda: ops.setitem(x, ..., [[masked]]),
        lambda: ops.setitem(x, ..., [1, 2, np.ma.masked]),
    ]:
        with pytest.raises(opsmith.Error, match="has masked elements"):
            call()
    assert not x.any() and ops.sum(masked[:2], 0) == 1


def test_no_axis_is_not_the_default_axis():
    x = np.ones((2, 3))
    for call in [
        lambda: ops.concat([x, x], axis=None),
        lambda: ops.softmax(x, None),
        lambda: ops.unstack(x, None),
    ]:
        with pytest.raises(TypeError, match="'axis' must be an integer, got None; to work on all"):
            call()


@pytest.mark.parametrize("name", ["i1", "i8", "u8"])
def test_a_dtype_that_numpy_and_a_source_read_differently(name):
    with pytest.raises(TypeError, match=f"'{name}' is .* to Opsmith but {np.dtype(name)} to NumPy"):
        ops.eye(1, dtype=name)


def test_the_other_short_names_of_dtypes():
    short = "ui8 i16 u32 f16 f64 c64 f4 i4 c16 <i8".split()
    full = "uint8 int16 uint32 float16 float64 complex64 float32 int32 complex128 int64".split()
    assert [ops.eye(1, dtype=name).dtype.name for name in short] == full


def without_a_buffer(producer):
    """Like an array of CuPy or JAX on a GPU, it has the buffer protocol but gives no buffer."""

    class Array(np.ndarray):
        __dlpack__, __dlpack_device__ = producer.__dlpack__, producer.__dlpack_device__

    return np.zeros(1, "datetime64[s]").view(Array)


def test_dlpack_serves_when_the_buffer_fails():
    x, y = np.arange(4.0), np.zeros(4)
    library = compiled("ops/indexing.mlir", "native")
    library.setitem(without_a_buffer(OnGpu(y)), ..., without_a_buffer(OnGpu(x)))
    assert y.tolist() == [0, 1, 2, 3]
    with pytest.raises(TypeError, match="'x' cannot be used"):
        ops.sum(np.zeros(1, "datetime64[s]"), 0)


def test_none_is_no_element():
    for dtype in ("float32", "int32", "bool"):
        with pytest.raises(ValueError, match="it holds None"):
            ops.setitem(np.zeros(2, dtype), slice(None), [1, None])


def test_numpy_alone_has_no_bfloat16():
    """In a new process, since importing ml_dtypes teaches NumPy the name for good."""
    code = "from opsmith import ops; ops.eye(1, dtype='bfloat16')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "TypeError: eye: numpy has no dtype bfloat16" in done.stderr


def test_bfloat16_of_ml_dtypes():
    import ml_dtypes

    x = np.arange(12).reshape(3, 4).astype(ml_dtypes.bfloat16)[:, ::-2]
    total = ops.sum(x, 0)
    assert total.dtype == x.dtype and total.astype(float).tolist() == [21, 15]
    ops.setitem(x, 0, ml_dtypes.bfloat16(1.5))
    assert ops.stack([x, x]).astype(float)[1, 0].tolist() == [1.5, 1.5]
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ops.fill(x, 0)


@pytest.mark.filterwarnings("ignore:.*(trace|deprecated)")
def test_a_direct_call_is_traced_or_refuses_to_be():
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.ones(3)
    for function in [
        lambda t: ops.softmax(t) + t,
        lambda t: ops.fill(t, 2) or t + 1,
        lambda t: ops.eye(3, dtype=torch.float32) + t,
    ]:
        for trace in (lambda: torch.jit.trace(function, x), lambda: make_fx(function)(x)):
            if hasattr(torch.library, "custom_op"):
                other = torch.arange(3.0)
                assert torch.equal(trace()(other.clone()), function(other))
                continue
            with pytest.raises(opsmith.Error, match="PyTorch is tracing.*needs PyTorch 2.4"):
                trace()
    with pytest.raises(opsmith.Error, match="PyTorch is tracing"):
        torch.jit.trace(lambda t: ops.eye(3, device="cpu") + t, x)
    assert ops.sum(torch.ones(3), 0) == 3


def test_a_parameter_gets_its_gradient():
    weight = torch.nn.Parameter(torch.arange(3.0))
    both = ops.concat([weight, torch.ones(1), weight])
    (slope,) = torch.autograd.grad(ops.dot(both, both), weight, create_graph=True)
    assert slope.tolist() == [0, 4, 8]
    slope.sum().backward()
    assert weight.grad.tolist() == [4, 4, 4]
