"""The C ABI, for ctypes."""

import ctypes

i32, i64, pointer, text = ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p, ctypes.c_char_p

OK, OVERFLOW, MEMORY = 0, 4, 7
REFUSALS = range(2, 8)
KINDS = {"default": 0, "tensor": 1, "int": 2, "ints": 6, "list": 7}
CPU, CUDA = (1, 0), (2, 0)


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
Op = structure(
    size=i32,
    flags=i32,
    name=text,
    doc=text,
    signature=text,
    parameter_count=i32,
    result_count=i32,
    parameters=pointer,
    results=pointer,
    call=ctypes.CFUNCTYPE(i32, pointer, pointer, i32, pointer, i32, pointer),
)
Library = structure(abi_version=i32, size=i32, op_count=i32, ops=ctypes.POINTER(ctypes.POINTER(Op)))
JitOptions = structure(size=i32, reference=i32, cpu=text)
