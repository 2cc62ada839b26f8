"""Gets an op for a target: by JIT, or for a real GPU from a library, which needs no LLVM."""

import ctypes
import hashlib
import os
import re
from functools import cache
from pathlib import Path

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
        cpu = None if target in ("simulator", "reference") else target.encode()
        options = JitOptions(ctypes.sizeof(JitOptions), target == "reference", cpu)
        jit().opsmith_jit_from_source(
            encoded, i64(len(encoded)), None, ctypes.byref(options), ctypes.byref(self.handle)
        )
        self.error = jit().opsmith_jit_error(self.handle).decode()
        self.op = None if self.error else jit().opsmith_jit_library(self.handle).contents.ops[0]

    def __del__(self):
        jit().opsmith_jit_destroy(self.handle)


def tag_of(source):
    return hashlib.sha256(source.encode()).hexdigest()[:12]


def joined(sources):
    """One source with all their ops, under the names that `Prebuilt` looks for."""
    return "".join(
        re.sub(r"@(\w+)", rf"@\1_{tag_of(each)}", each) for each in dict.fromkeys(sources)
    )


@cache
def prebuilt_ops():
    getter = ctypes.CDLL(str(Path(__file__).with_name("libgenerated.so"))).opsmith_library
    getter.restype = ctypes.POINTER(Library)
    library = getter().contents
    return {op.contents.name.decode(): op for op in library.ops[: library.op_count]}


class Prebuilt:
    def __init__(self, source, target):
        self.device, self.op = device_for(target), prebuilt_ops().get(f"f_{tag_of(source)}")
        self.error = "" if self.op else "libgenerated.so does not hold it"


def compile_source(source, target):
    return (Prebuilt if target == "cuda" else Jitted)(source, target)
