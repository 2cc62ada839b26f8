"""Compiles an op for a target, through the JIT's C API."""

import ctypes
import os
from functools import cache

from abi import JitOptions, Library, i64, pointer, text
from devices import BUILD, device_for


@cache
def jit():
    library = ctypes.CDLL(os.environ.get("OPSMITH_JIT", str(BUILD / "lib/libopsmith_jit.so.1")))
    library.opsmith_jit_error.restype = text
    library.opsmith_jit_library.restype = ctypes.POINTER(Library)
    return library


class Jitted:
    def __init__(self, source, target):
        self.device, self.handle, encoded = device_for(target), pointer(), source.encode()
        cpu = None if target in ("simulator", "cuda", "reference") else target.encode()
        options = JitOptions(ctypes.sizeof(JitOptions), target == "reference", cpu)
        jit().opsmith_jit_from_source(
            encoded, i64(len(encoded)), None, ctypes.byref(options), ctypes.byref(self.handle)
        )
        self.error = jit().opsmith_jit_error(self.handle).decode()
        self.op = None if self.error else jit().opsmith_jit_library(self.handle).contents.ops[0]

    def __del__(self):
        jit().opsmith_jit_destroy(self.handle)
