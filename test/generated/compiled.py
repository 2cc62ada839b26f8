"""Compiles an op for a target, through the JIT's C API."""

import ctypes
import os
from functools import cache

from abi import JitOptions, Library, i64, pointer, text
from devices import BUILD, device_for
from print_formulas import FOR_REFERENCE


@cache
def jit():
    library = ctypes.CDLL(os.environ.get("OPSMITH_JIT", str(BUILD / "lib/libopsmith_jit.so.1")))
    library.opsmith_jit_error.restype = text
    library.opsmith_jit_library.restype = ctypes.POINTER(Library)
    return library


def explain(*call):
    """Takes what `opsmith_call` does, and drops the text."""
    found = text()
    jit().opsmith_jit_explain(*call, ctypes.byref(found))
    ctypes.CDLL(None).free(found)


class Jitted:
    """The target "explained" is this CPU, where each call is explained before it is made."""

    def __init__(self, source, target):
        self.explain = explain if target == "explained" else None
        self.prints = target == "reference" and FOR_REFERENCE in source
        encoded = (source.replace(FOR_REFERENCE, "") if self.prints else source).encode()
        self.device, self.handle = device_for(target), pointer()
        cpu = target.encode() if target.startswith("x86") else None
        options = JitOptions(ctypes.sizeof(JitOptions), target == "reference", cpu)
        jit().opsmith_jit_from_source(
            encoded, i64(len(encoded)), None, ctypes.byref(options), ctypes.byref(self.handle)
        )
        self.error = jit().opsmith_jit_error(self.handle).decode()
        self.op = None if self.error else jit().opsmith_jit_library(self.handle).contents.ops[0]

    def __del__(self):
        jit().opsmith_jit_destroy(self.handle)
