"""What a call from Python costs, and the kinds of tensor that it takes."""

import sys
import threading

import numpy as np
import pytest
import torch
from support import DTYPES, assert_identical

import opsmith
from opsmith import ops

HAS_EXCHANGE_API = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")


def python_functions_run_by(call):
    call()
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call()
    finally:
        sys.setprofile(None)
    return names[1:]


@pytest.mark.parametrize("framework", [np, torch] if HAS_EXCHANGE_API else [np])
def test_a_call_runs_no_python_code(framework):
    x, index = framework.ones((3, 3)), (1, slice(1, None))
    for call in [
        lambda: ops.matmul(x, x),
        lambda: ops.addmm(x, x, x, beta=2, out=x),
        lambda: ops.unstack(ops.stack([x, x], axis=1)),
        lambda: ops.setitem(x, index, 2),
        lambda: ops.eye(2, dtype=framework.float64),
    ]:
        assert python_functions_run_by(call) == []


def other_thread_runs_during(call):
    """With so long an interval, it can run only where the GIL is given up."""
    call()
    interval, go, ran = sys.getswitchinterval(), threading.Lock(), []
    sys.setswitchinterval(100)
    go.acquire()
    thread = threading.Thread(target=lambda: ran.append(go.acquire()))
    thread.start()
    go.release()
    for _ in range(300):
        call()
    has_run = bool(ran)
    sys.setswitchinterval(interval)
    thread.join()
    return has_run


def test_the_gil_is_released_for_long_work_alone():
    small, large = np.ones((8, 8)), np.ones((200, 200))
    assert not other_thread_runs_during(lambda: ops.matmul(small, small))
    assert other_thread_runs_during(lambda: ops.matmul(large, large))


@pytest.mark.parametrize("dtype", [*DTYPES, "longlong", "ulonglong"])
def test_every_dtype_of_numpy(dtype):
    x = np.arange(6).astype(dtype).reshape(2, 3)
    assert_identical(ops.stack([x.T])[0], x.T)
    assert_identical(ops.stack([x.view(np.recarray)])[0], x)


class Producer:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_any_dlpack_producer():
    x = np.arange(12.0).reshape(3, 4)[:, ::2]
    assert_identical(ops.sum(Producer(x), 0), x.sum(0))
    ops.fill(Producer(x), 5)
    assert x.min() == 5
    x.flags.writeable = False
    with pytest.raises(opsmith.Error, match="read-?only"):
        ops.fill(Producer(x), 6)
    if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
        assert ops.sum(Producer(x), 0).tolist() == [15, 15]


def test_a_parameter_is_refused_while_gradients_are_recorded():
    weight = torch.nn.Parameter(torch.ones(3))
    with pytest.raises(opsmith.Error, match="requires a gradient"):
        ops.fill(weight, 2)
    with torch.no_grad():
        ops.fill(weight, 2)
    assert weight.tolist() == [2, 2, 2] and weight._version == 1
    with torch.inference_mode():
        assert ops.sum(ops.copy(x := torch.ones(3), weight) or x, 0) == 6


def test_a_keyword_need_not_be_interned():
    assert ops.eye(2, **{"".join(["d", "type"]): "int8"}).dtype == "int8"
