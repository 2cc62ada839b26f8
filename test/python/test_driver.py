"""The runtime's use of the CUDA driver, as the simulator sees it."""

import gc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from simulator import OnGpu, control, controlled, counted
from support import ROOT, assert_identical, build

import opsmith
from opsmith import ops


@pytest.fixture
def library():
    return opsmith.jit(ROOT / "ops/basic.mlir")


@pytest.fixture
def x():
    return np.zeros(1000, "float32")


def test_one_library_follows_its_tensors(tmp_path, x):
    both = opsmith.load(
        build(tmp_path / "libboth.so", "--target=cpu,cuda", "--cuda-arch=simulator")
    )
    for value, (tensor, launches) in enumerate(
        [(x, 0), (OnGpu(x), 1), (OnGpu(x, kind=3), 0), (OnGpu(x, 1, kind=13), 1)], start=1
    ):
        before = control.launches
        both.fill(tensor, value)
        assert control.launches - before == launches and (x == value).all()
    assert control.device == 1


def test_a_module_loads_once_on_each_device_and_goes_with_its_jit(x):
    gc.collect()
    library, before = opsmith.jit(ROOT / "ops/basic.mlir"), control.modules
    for device in (0, 1, 0, 1):
        library.fill(OnGpu(x[device:], device), 1)
        assert control.device == device
    assert control.modules == before + 2
    # A graph may still hold its kernels.
    waits = control.synchronizations
    del library
    assert (control.modules, control.synchronizations) == (before + 2, waits)


def test_a_first_call_can_be_captured_and_leaves_nothing_behind(library, x):
    x[:] = np.arange(x.size)
    waits = control.synchronizations
    with controlled(is_capturing=1):
        library.copy(OnGpu(x), OnGpu(x[::-1]))
    assert_identical(x, np.arange(x.size, dtype="float32")[::-1])
    assert (control.synchronizations, control.allocations, control.current_contexts) == (
        waits,
        0,
        0,
    )


def test_the_stream_is_pytorchs_current_one(library, x, monkeypatch):
    tensor = OnGpu(x, 1)
    library.fill(tensor, 1)
    assert control.stream is None
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda i: 700 + i, raising=False)
    library.fill(tensor, 1)
    assert control.stream == 701 and tensor.streams == [1, 701]


@pytest.mark.whole
def test_an_empty_call_launches_nothing(x):
    before = control.launches, control.modules
    ops.copy(OnGpu(x[:0], 99), OnGpu(x[:1], 99))
    ops.eye(0, 5, out=OnGpu(np.empty((0, 5))))
    assert (control.launches, control.modules) == before


def test_threads_may_call_at_once(library):
    def fill(number):
        x = np.zeros(500, ["int8", "float32"][number % 2])
        library.fill(OnGpu(x, number // 2 % 2), number)
        return (x == number).all()

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(fill, range(48)))


def refused(kind, message):
    return pytest.raises(kind, match=re.escape(message))


def test_wrong_devices(library, x):
    one = np.ones(1, "float32")
    for dst, src, message in [
        (OnGpu(x), one, "copy: 'dst' is on cuda:0, but 'src' is on the CPU"),
        (OnGpu(x), OnGpu(one, 1), "'dst' is on cuda:0, but 'src' is on cuda:1"),
        (x[:0], OnGpu(one), "'dst' is on the CPU, but 'src' is on cuda:0"),
        (OnGpu(x, 2), OnGpu(one, 2), "the tensors are on cuda:2, but there are 2 CUDA device(s)"),
        (x, OnGpu(one, kind=10), "'src' must be on the CPU or a CUDA device, got DLPack device"),
        (OnGpu(x.view("u1")[1:5].view("f4")), OnGpu(one), "must be a multiple of 4, got 0x"),
    ]:
        with refused(ValueError, message):
            library.copy(dst, src)
    assert not x.any() and control.current_contexts == 0


def test_results_that_cannot_be_placed(x):
    with refused(TypeError, "only PyTorch's results can be allocated on a GPU; pass 'out'"):
        ops.im2col(OnGpu(x.reshape(10, 10, 10)), 1)
    with refused(TypeError, "'out' decides the device"):
        ops.eye(1, device="cpu", out=x)
    with refused(ValueError, "eye: PyTorch cannot use device 'cuda:99'"):
        ops.eye(1, device="cuda:99")
    assert torch.equal(ops.eye(2, device="cpu"), torch.eye(2))


def test_no_code_for_the_device(tmp_path, x):
    with refused(ValueError, "on a GPU, and the library was compiled without --target cuda"):
        opsmith.load(build(tmp_path / "libcpu.so", "--cpu=native")).fill(OnGpu(x), 1)
    gpu = opsmith.load(build(tmp_path / "libgpu.so", "--target=cuda", "--cuda-arch=sm_90"))
    with refused(ValueError, "on the CPU, and the library was compiled without --target cpu"):
        gpu.fill(x, 1)
    with refused(ValueError, "the library was not compiled for float64"):
        gpu.fill(OnGpu(x.view("float64")), 1)
    with controlled(arch=86), pytest.raises(ValueError, match="is sm_86, .* for .*sm_90 and later"):
        gpu.fill(OnGpu(x), 1)
    with (
        controlled(arch=120),
        pytest.raises(RuntimeError, match="could not load the kernels.*; its compiler says: ."),
    ):
        gpu.fill(OnGpu(x), 1)
    with refused(opsmith.Error, "reference code is for the CPU alone"):
        opsmith.jit(ROOT / "ops/basic.mlir", reference=True).fill(OnGpu(x), 1)
    assert not x.any()


def test_a_failed_launch(library, x):
    message = "copy: cuda:0 could not launch a kernel: a simulated failure (CUDA error 719)"
    with controlled(launch_error=719), refused(RuntimeError, message):
        library.copy(OnGpu(x), OnGpu(x[::-1]))
    assert (control.allocations, control.current_contexts) == (0, 0)


def test_a_failed_allocation_names_its_cause(library, x):
    with controlled(allocation_error=2), pytest.raises(MemoryError):
        library.copy(OnGpu(x), OnGpu(x[::-1]))
    message = "could not allocate scratch memory: a simulated failure (CUDA error 801)"
    with controlled(allocation_error=801), refused(RuntimeError, message):
        library.copy(OnGpu(x), OnGpu(x[::-1]))


def test_scratch_comes_from_pytorch_once_it_has_started_cuda(library, x, monkeypatch):
    blocks, requests = {}, []

    def allocate(size, device, stream):
        requests.append((size, device, stream))
        block = OnGpu(np.empty(size + 256, "uint8"))
        address = -block.array.ctypes.data // 256 * -256
        blocks[address] = block
        return address

    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda i: 700 + i, raising=False)
    monkeypatch.setattr(torch.cuda, "caching_allocator_alloc", allocate)
    monkeypatch.setattr(torch.cuda, "caching_allocator_delete", blocks.pop)
    x[:] = np.arange(x.size)
    with counted() as work:
        library.copy(OnGpu(x, 1), OnGpu(x[::-1], 1))
    assert x[0] == 999 and not work.requests and not blocks
    assert [(size >= x.nbytes, *rest) for size, *rest in requests] == [(True, 1, 701)]

    def run_out(*_):
        raise torch.cuda.OutOfMemoryError

    monkeypatch.setattr(torch.cuda, "caching_allocator_alloc", run_out)
    with pytest.raises(MemoryError):
        library.copy(OnGpu(x), OnGpu(x[::-1]))


def test_a_bad_index_in_a_graph_fails_the_next_call_once(library, x):
    embedding = opsmith.jit(ROOT / "test/python/lists.mlir").embedding
    table, ids, out = np.ones((3, 2), "float32"), np.array([1, 2]), np.empty((2, 2), "float32")
    for ids[1] in (2, 3):
        with controlled(is_capturing=1):
            embedding(OnGpu(table), OnGpu(ids), out=OnGpu(out))
    assert out.tolist() == [[1, 1], [0, 0]]
    with refused(IndexError, "fill: an earlier call of 'embedding' met an index out of range"):
        library.fill(OnGpu(x), 1)
    assert not x.any()
    library.fill(OnGpu(x), 1)
    assert x.all()


@pytest.mark.skipif(
    b"libcuda.so.1" in subprocess.check_output(["/sbin/ldconfig", "-p"]),
    reason="this machine has a driver",
)
@pytest.mark.whole
def test_no_driver():
    program = """
import ctypes, unittest.mock, numpy, opsmith
with unittest.mock.patch("ctypes.CDLL"):
    from simulator import OnGpu
for library in opsmith.ops, opsmith.jit("../../ops/basic.mlir"):
    library.fill(OnGpu(numpy.ones(0)), 1)
    try:
        library.fill(OnGpu(numpy.ones(1)), 1)
    except RuntimeError as error:
        print(error)
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", "import torch" + program], cwd=ROOT / "test/python", text=True
    )
    assert printed.count("fill: the tensors are on a GPU, but there is no CUDA driver: ") == 2
