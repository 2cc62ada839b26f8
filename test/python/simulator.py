"""Host arrays as tensors on the simulator's GPUs, and libraries that run all their calls there."""

import ctypes
import os
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

BUILD = Path(os.environ.get("OPSMITH_BUILD", Path(__file__).parents[2] / "build"))
PATH = BUILD / "lib/opsmith/simulator/libcuda.so.1"
DRIVER = ctypes.CDLL(str(PATH))
i32, i64, pointer = ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p


class Control(ctypes.Structure):
    """tools/simulator/Control.h"""

    numbers = "index_bits arch is_capturing launch_error allocation_error launches modules"
    numbers += " allocations synchronizations current_contexts requests blocks accesses"
    numbers += " matrix_products asynchronous_copies requested_bytes transferred_bytes"
    numbers = (numbers + " unused_requests device widest_access").split()
    _fields_ = [(name, i64) for name in numbers]
    _fields_ += [("stream", pointer), ("kernel", ctypes.c_char_p)]

    @property
    def form(self):
        return "_".join(self.kernel.decode().split("_")[-2:])


DRIVER.opsmith_simulator_control.restype = ctypes.POINTER(Control)
control = DRIVER.opsmith_simulator_control().contents


@contextmanager
def controlled(**settings):
    for name, value in settings.items():
        setattr(control, name, value)
    try:
        yield
    finally:
        for name in settings:
            setattr(control, name, 0)


@contextmanager
def counted():
    """Gives an object that, after the block, has what each of the control's totals grew by."""
    growth, before = SimpleNamespace(), {name: getattr(control, name) for name in Control.numbers}
    yield growth
    vars(growth).update({name: getattr(control, name) - old for name, old in before.items()})


class ManagedTensor(ctypes.Structure):
    _fields_ = [
        *[("data", pointer), ("device", i32 * 2), ("rank", i32), ("dtype", ctypes.c_uint8 * 4)],
        *[("shape", pointer), ("strides", pointer), ("offset", i64), ("owner", pointer * 2)],
    ]


class OnGpu:
    """A DLPack producer. While it lives, kernels may touch the array's span and no byte more."""

    def __init__(self, array, device=0, kind=2):
        if torch.is_tensor(array) and array.dtype == torch.bfloat16:
            array, code = array.view(torch.int16).numpy(), 4
        else:
            array = np.asarray(array)
            code = "iuf  cb".index(array.dtype.kind)
        self.array, self.device, self.streams = array, (kind, device), []
        self.sizes = np.array([array.shape, [s // array.itemsize for s in array.strides]], "int64")
        self.tensor = ManagedTensor(
            array.ctypes.data if array.size else None,
            self.device,
            array.ndim,
            (code, 8 * array.itemsize, 1, 0),
            *(row.ctypes.data for row in self.sizes),
        )
        reaches = [(n - 1) * s for n, s in zip(array.shape, array.strides, strict=True)]
        self.lowest = pointer(array.ctypes.data + sum(r for r in reaches if r < 0))
        span = sum(map(abs, reaches)) + array.itemsize if array.size else 0
        DRIVER.cuMemHostRegister_v2(self.lowest, ctypes.c_size_t(span), 0)

    def __del__(self, unregister=DRIVER.cuMemHostUnregister):
        unregister(self.lowest)

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        create = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, ctypes.c_char_p, pointer)
        return create(("PyCapsule_New", ctypes.pythonapi))(
            ctypes.addressof(self.tensor), b"dltensor", None
        )


def moved(value, device=0):
    """The value with each tensor wrapped as one on a simulated GPU.

    Device 1 has an H100's 132 multiprocessors. Device 0 has few, so that its blocks must loop.
    """
    if isinstance(value, tuple | list):
        return type(value)(moved(each, device) for each in value)
    is_tensor = isinstance(value, np.ndarray) or torch.is_tensor(value)
    return OnGpu(value, device) if is_tensor else value


def run_on_h100(op, *arguments, out=None):
    """Calls an op on device 1, and returns what that added to the control's totals."""
    with counted() as work:
        op(*moved(arguments, 1), **({} if out is None else {"out": moved(out, 1)}))
    assert work.unused_requests == 0
    return work


class Simulated:
    """Stands in for a library. A call without `out` takes its results' shapes from the CPU."""

    def __init__(self, library, on_cpu, index_bits=0):
        self.library, self.on_cpu, self.index_bits = library, on_cpu, index_bits

    def __getattr__(self, name):
        op = self.library[name]
        signature = op.__doc__.split("\n")[0]
        is_index = [part.startswith("index") for part in signature.split(": ")[1:]]

        def call(*arguments, **keywords):
            if "out" not in keywords and " -> " in signature:
                keywords["out"] = out = self.on_cpu[name](*arguments, **keywords)
                for result in out if isinstance(out, tuple | list) else [out]:
                    result[...] = 77
            given = [a if i else moved(a) for a, i in zip(arguments, is_index, strict=False)]
            with controlled(index_bits=self.index_bits):
                op(*given, **{key: moved(value) for key, value in keywords.items()})
            return keywords.get("out")

        call.__name__ = name
        return call
