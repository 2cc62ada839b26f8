"""The devices that run a call. A GPU, real or simulated, uses host memory between guard pages
too."""

import ctypes
import os
from functools import cache
from pathlib import Path

import numpy as np
from abi import CPU, CUDA, i32, i64, pointer
from memory import PAGE

BUILD = Path(os.environ.get("OPSMITH_BUILD", Path(__file__).parent / "../../build")).resolve()
DEVICE_MAP = 2  # CU_MEMHOSTREGISTER_DEVICEMAP


class Cpu:
    dlpack = CPU

    def share(self, block):
        pass

    def unshare(self, block):
        pass

    def widen_indices(self, is_wide):
        pass

    def can_run(self, call):
        return True


class Gpu(Cpu):
    dlpack = CUDA

    def __init__(self, path):
        self.driver, context = ctypes.CDLL(path), pointer()
        self.do("cuInit", 0)
        self.do("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.do("cuCtxPushCurrent_v2", context)

    def do(self, name, *arguments):
        if error := getattr(self.driver, name)(*arguments):
            # After a kernel's fault the context is lost, so the worker must be replaced.
            print(f"{name} gave CUDA error {error}", flush=True)
            os._exit(1)

    def stretches(self, block):
        runs = np.split(block.known, np.flatnonzero(np.diff(block.known) > 1) + 1)
        return [(block.pages[run[0]].ctypes.data, run.size * PAGE) for run in runs if run.size]

    def share(self, block):
        for address, size in self.stretches(block):
            self.do("cuMemHostRegister_v2", pointer(address), i64(size), i32(DEVICE_MAP))

    def unshare(self, block):
        self.do("cuStreamSynchronize", None)
        for address, _ in self.stretches(block):
            self.do("cuMemHostUnregister", pointer(address))

    def can_run(self, call):
        """A shared page is pinned, so a tensor cannot have a huge dimension."""
        return call.fits_simulator and not any(view.is_huge for view in call.views)


class Simulator(Gpu):
    def __init__(self):
        self.driver = ctypes.CDLL(str(BUILD / "lib/opsmith/simulator/libcuda.so.1"))
        self.driver.opsmith_simulator_control.restype = ctypes.POINTER(i64)

    def stretches(self, block):
        return [(block.address, block.size)]

    def unshare(self, block):
        self.do("cuMemHostUnregister", pointer(block.address))

    def widen_indices(self, is_wide):
        self.driver.opsmith_simulator_control()[0] = 64 * is_wide

    def can_run(self, call):
        return call.fits_simulator


@cache
def device_for(target):
    if target == "simulator":
        return Simulator()
    return Gpu("libcuda.so.1") if target == "cuda" else Cpu()
