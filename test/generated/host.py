"""Calls the JIT through the C ABI, with scratch memory that is fenced and can be made to fail."""

import ctypes
import os
import re
from pathlib import Path

from memory import Fenced

BUILD = Path(os.environ.get("OPSMITH_BUILD", Path(__file__).parents[2] / "build"))
JIT = ctypes.CDLL(os.environ.get("OPSMITH_JIT", str(BUILD / "lib/libopsmith_jit.so.1")))
DRIVER = ctypes.CDLL(str(BUILD / "lib/opsmith/simulator/libcuda.so.1"))
i32, i64, pointer = ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p
DRIVER.cuMemHostRegister_v2.argtypes = [pointer, i64, i32]
DRIVER.cuMemHostUnregister.argtypes = [pointer]
DRIVER.opsmith_simulator_control.restype = ctypes.POINTER(i64)
JIT.opsmith_jit_error.restype = ctypes.c_char_p

OK, OVERFLOW, MEMORY = 0, 4, 7
REFUSALS = range(2, 8)
MOST_SCRATCH = 2**28


def structure(**members):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(members.items())})


DLTensor = structure(
    data=pointer,
    device=i32 * 2,
    rank=i32,
    dtype=ctypes.c_uint8 * 4,
    shape=ctypes.POINTER(i64),
    strides=ctypes.POINTER(i64),
    offset=i64,
)
Value = structure(kind=i32, flags=i32, first=i64, count=i64)
Allocate = ctypes.CFUNCTYPE(pointer, pointer, i64, ctypes.c_size_t, ctypes.c_size_t)
Release = ctypes.CFUNCTYPE(None, pointer, i64, pointer)
Context = structure(
    size=i32,
    threads=i32,
    stream=pointer,
    allocate=Allocate,
    release=Release,
    allocator=pointer,
    flags=i64,
    message=ctypes.c_char * 512,
)
Function = ctypes.CFUNCTYPE(i32, pointer, pointer, i32, pointer, i32, pointer)
Op = structure(before=i64 * 7, call=Function)
Library = structure(before=i32 * 3, ops=ctypes.POINTER(ctypes.POINTER(Op)))
Options = structure(size=i32, reference=i32, cpu=ctypes.c_char_p)
JIT.opsmith_jit_library.restype = ctypes.POINTER(Library)


class Allocator:
    def __init__(self, failing=None):
        self.failing, self.requests, self.live, self.has_failed = failing, 0, {}, False

    def allocate(self, _, device, size, alignment):
        self.requests += 1
        if self.requests - 1 == self.failing or size > MOST_SCRATCH:
            self.has_failed = True
            return None
        block = Fenced(size, skew=-size % alignment)
        block.close_fences(all_unknown=False)
        block.pages[1:-1] = 0xFF
        DRIVER.cuMemHostRegister_v2(block.address, size, 0)
        self.live[block.address] = block
        return block.address

    def release(self, _, device, address):
        DRIVER.cuMemHostUnregister(address)
        del self.live[address]


class Compiled:
    """A source's one op, for "reference", a CPU's name or "simulator"."""

    def __init__(self, source, target):
        self.is_gpu, self.handle, text = target == "simulator", pointer(), source.encode()
        cpu = None if self.is_gpu or target == "reference" else target.encode()
        options = Options(ctypes.sizeof(Options), target == "reference", cpu)
        JIT.opsmith_jit_from_source(
            text, i64(len(text)), None, ctypes.byref(options), ctypes.byref(self.handle)
        )
        self.name = re.findall(r"opsmith\.def @(\w+)", source)[0]
        self.error = JIT.opsmith_jit_error(self.handle).decode()

    def __del__(self):
        JIT.opsmith_jit_destroy(self.handle)

    def call(self, call, memory, allocator, is_varied=False):
        """Returns the status and the message. `is_varied` means one thread, or 64-bit indices."""
        kept = []

        def array(kind, items):
            kept.append((kind * len(items))(*items))
            return kept[-1]

        def tensor(view):
            sizes = array(i64, view.shape), array(i64, view.strides)
            device = (2 if self.is_gpu else 1, 0)
            return DLTensor(memory.address(view), device, len(view.shape), view.type.dlpack, *sizes)

        def value(kind, content):
            if kind in ("default", "int"):
                return Value(2 * (kind == "int"), 0, content or 0)
            if kind == "ints":
                return Value(6, 0, ctypes.addressof(array(i64, content)), len(content))
            views = [call.views[number] for number in (content if kind == "list" else [content])]
            tensors = array(DLTensor, list(map(tensor, views)))
            return Value(7 if kind == "list" else 1, 0, ctypes.addressof(tensors), len(views))

        arguments, results = (
            array(Value, [value(*each) for each in group])
            for group in (call.arguments, call.results)
        )
        hooks = Allocate(allocator.allocate), Release(allocator.release)
        context = Context(ctypes.sizeof(Context), is_varied, None, *hooks)
        regions = list(memory.regions.values()) * self.is_gpu
        for region in regions:
            DRIVER.cuMemHostRegister_v2(region.address, region.size, 0)
        DRIVER.opsmith_simulator_control()[0] = 64 * is_varied
        op = JIT.opsmith_jit_library(self.handle).contents.ops[0]
        status = op.contents.call(
            op, arguments, len(arguments), results, len(results), ctypes.byref(context)
        )
        for region in regions:
            DRIVER.cuMemHostUnregister(region.address)
        return status, context.message.decode()
