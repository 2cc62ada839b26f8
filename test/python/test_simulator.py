"""The simulator finds the faults that it is there to find."""

import ctypes
import re
import subprocess

import numpy as np
import pytest
from simulator import DRIVER, OnGpu
from support import assert_identical, build

import opsmith

FLAGS = ["--target=cuda", "--cuda-arch=simulator"]


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """A library that is linked from printed code holds its kernels uncompressed."""
    folder = tmp_path_factory.mktemp("intact")
    printed = build(folder / "printed.mlir", *FLAGS, "--stop-after=llvm")
    return build(folder / "libintact.so", *FLAGS, "--resume", printed)


def transpose(library):
    src = np.arange(70 * 100, dtype="float32").reshape(70, 100).T
    dst = np.zeros(src.shape, "float32")
    library.copy(OnGpu(dst), OnGpu(src))
    assert_identical(dst, src)


def fill_odd(library):
    x = np.zeros(1001, "float32")
    library.fill(OnGpu(x), 1)
    assert x.all()


def test_a_shared_library_holds_its_kernels_compressed(intact, tmp_path):
    path = build(tmp_path / "libcompressed.so", *FLAGS)
    assert b"define ptx_kernel void" in intact.read_bytes()
    assert b"define ptx_kernel void" not in path.read_bytes()
    transpose(opsmith.load(path))
    assert "lzma" not in subprocess.check_output(["nm", "-D", "--defined-only", path], text=True)


BARRIER = rb"call void @llvm.nvvm.barrier[^\n]*"
RACE, STRAY = "depends on the threads' order", "outside every tensor"
# The kernel, a pattern and which match of it, what takes its place, a call, and the complaint.
FAULTS = {
    "the first barrier": (b"copy.*tiled", BARRIER, 0, b"", transpose, RACE),
    "the last barrier": (b"copy.*tiled", BARRIER, 1, b"", transpose, RACE),
    "a tile's bounds": (b"copy.*tiled", rb"and i1", 0, b"or i1", transpose, STRAY),
    "a row's end": (b"fill.*flat", rb"sgt i32 %\d+, 3", 1, b"ne i1 1, 0", fill_odd, STRAY),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_kernel_without(fault, intact, tmp_path):
    """The library holds the kernels as text, which is edited in place."""
    kernel, pattern, number, replacement, run, message = FAULTS[fault]
    text, edited = intact.read_bytes(), tmp_path / "libedited.so"
    body = re.search(rb"define ptx_kernel void @opsmith_%s_32\((?s:.*?)\n}" % kernel, text)
    begin, end = list(re.compile(pattern).finditer(text, *body.span()))[number].span()
    edited.write_bytes(text[:begin] + replacement.ljust(end - begin) + text[end:])
    run(opsmith.load(intact))
    with pytest.raises(RuntimeError, match=message):
        run(opsmith.load(edited))


def launch(body="", parameters=8, shared=4, blocks=1, threads=2):
    """Runs LLVM IR in which %x is 32 aligned bytes. Returns the driver's complaint, if any."""
    image = f"""
    @tile = internal addrspace(3) global [{shared} x i8] undef, align 16
    define ptx_kernel void @k_32(ptr byval([{parameters} x i8]) %words) {{
      %x = load ptr addrspace(1), ptr %words
      %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      store i8 0, ptr addrspace(3) @tile
      {body}
      ret void
    }}"""
    memory = np.zeros(64, "uint8")
    x = OnGpu(memory[-memory.ctypes.data % 32 :][:32])
    words = (ctypes.c_void_p * 1024)(x.lowest)
    context, module, function = (ctypes.c_void_p() for _ in range(3))
    assert not DRIVER.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not DRIVER.cuCtxPushCurrent_v2(context)
    assert not DRIVER.cuModuleLoadDataEx(ctypes.byref(module), image.encode(), 0, None, None)
    assert not DRIVER.cuModuleGetFunction(ctypes.byref(function), module, b"k_32")
    arguments = ctypes.byref(ctypes.pointer(words))
    error = DRIVER.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, None, arguments, None)
    text = ctypes.c_char_p()
    DRIVER.cuGetErrorString(error, ctypes.byref(text))
    complaint = text.value.decode() if error else None
    assert not DRIVER.cuCtxPopCurrent_v2(ctypes.byref(context))
    return complaint


@pytest.mark.parametrize(
    "name,most", [("parameters", 4096), ("shared", 48 << 10), ("blocks", 5), ("threads", 1024)]
)
def test_the_limits_of_a_launch(name, most):
    assert launch(**{name: most}) is None
    assert re.search("too (many|large)", launch(**{name: most + 1}))


@pytest.mark.parametrize(
    "space,base,offset,complaint",
    [
        (1, "%x", 16, None),
        (1, "%x", 8, "not a multiple of 16"),
        (1, "%x", 32, "outside every tensor"),
        (1, "%x", -16, "outside every tensor"),
        (3, "@tile", 16, None),
        (3, "@tile", 32, "outside its shared memory"),
    ],
)
@pytest.mark.parametrize("access", ["%v = load i128", "store i128 1"])
def test_bounds_and_alignment(access, space, base, offset, complaint):
    said = launch(
        f"""%at = getelementptr i8, ptr addrspace({space}) {base}, i64 {offset}
        {access}, ptr addrspace({space}) %at, align 16""",
        shared=32,
    )
    assert complaint in said if complaint else said is None


def test_two_threads_that_write_one_element():
    assert RACE in launch("store i32 %thread, ptr addrspace(1) %x")


def test_a_barrier_that_some_threads_skip():
    assert "the same barriers" in launch("""
      %first = icmp eq i32 %thread, 0
      br i1 %first, label %wait, label %end
    wait:
      call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
      br label %end
    end:""")
