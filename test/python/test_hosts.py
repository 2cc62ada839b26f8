"""Opsmith inside another program: PyTorch, threads and fork."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import ROOT, assert_identical, python_output

import opsmith
from opsmith import ops


def output_of(program, **environment):
    return python_output("-W", "ignore", "-c", program, **environment)


def test_pytorch_tensors_are_used_in_place():
    x = torch.rand(2, 3, 9, 8).contiguous(memory_format=torch.channels_last)
    col = ops.im2col(x, (3, 2), 2, 1, 2)
    assert torch.equal(col, torch.nn.functional.unfold(x, (3, 2), 2, 1, 2))
    ops.fill(x[0], 5)
    assert (x[0] == 5).all() and (x[1] < 1).all()
    assert torch.equal(ops.eye(2, dtype=torch.int16), torch.eye(2, dtype=torch.int16))


def test_autograd_notices_a_write():
    weights, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    total = (weights * saved).sum()
    ops.fill(saved, 7)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        total.backward()


def test_a_medium_call_ends_none_of_the_hosts_threads():
    program = """
import os, numpy, opsmith
seen = set()
for size in [10**7, 80_000] * 5:
    opsmith.ops.fill(numpy.empty(size, "float32"), 1)
    seen |= set(os.listdir("/proc/self/task"))
print(len(seen))
"""
    assert output_of(program, OMP_NUM_THREADS="8", OPENBLAS_NUM_THREADS="1") == "8\n"


def test_halves_accumulate_in_float32():
    ones = torch.ones(1, 30 * 30, 30 * 30, dtype=torch.bfloat16)
    assert ops.col2im(ones, 59, 30).max() == 900


def test_each_python_thread_may_call(rng):
    library = opsmith.jit(ROOT / "ops/basic.mlir")
    calls = [(int(rng.integers(900)), str(rng.choice(["int8", "f4", "f8"]))) for _ in range(40)]
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(lambda call: library.eye(call[0], dtype=call[1]), calls)
        for (n, dtype), result in zip(calls, results, strict=True):
            assert_identical(result, np.eye(n, dtype=dtype))


def test_no_bit_depends_on_the_thread_count():
    program = """
import zlib, numpy, opsmith
col = numpy.random.default_rng(0).random((3, 7 * 9, 100 * 100), "float32")
for dtype in ("float32", "float16"):
    print(zlib.crc32(opsmith.ops.col2im(col.astype(dtype), 102, 3)))
"""
    assert len({output_of(program, OMP_NUM_THREADS=count) for count in "137"}) == 1


def test_a_forked_child_can_call_and_load():
    program = """
import os, signal, opsmith
opsmith.ops.eye(1500)
if os.fork() == 0:
    signal.alarm(20)
    print(opsmith.jit("ops/basic.mlir").eye(1500).sum() + opsmith.ops.eye(1500).sum())
else:
    os.wait()
"""
    assert output_of(program, OMP_NUM_THREADS="2") == "3000.0\n"


@pytest.mark.parametrize("imports", ["opsmith, torch", "torch, opsmith"])
def test_one_pool_serves_pytorch_and_opsmith(imports):
    program = f"""
import os, {imports}
torch.set_num_threads(3)
x = torch.ones(1500, 1500).add(1)
before = len(os.listdir("/proc/self/task"))
opsmith.ops.fill(x, 0), opsmith.jit("ops/basic.mlir").fill(x, 1)
print(len(os.listdir("/proc/self/task")) - before, bool(x.all()))
"""
    assert output_of(program) == "0 True\n"


@pytest.mark.parametrize("cores", [1, 64])
def test_the_jit_works_on_any_number_of_cores_and_leaves_no_thread(cores):
    program = f"""
import os, numpy, opsmith
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{cores}])
library, x = opsmith.jit("ops/windows.mlir"), numpy.arange(16.0).reshape(1, 4, 4)
before = set(os.listdir("/proc/self/task"))
print(library.im2col(x, 3)[-1], len(set(os.listdir("/proc/self/task")) - before))
"""
    assert output_of(program) == "[10. 11. 14. 15.] 0\n"


@pytest.mark.unsanitized
def test_a_call_fits_in_half_a_megabyte_of_stack():
    program = """
import threading, numpy
from opsmith import ops
x = numpy.ones((512, 512), "float32").T
def call():
    results = ops.softmax(x, 1), ops.layer_norm(x, x[0], x[0])
    results += ops.matmul(x, x), ops.stack([x, x], 2)
    print(*(float(each.sum()) for each in results))
threading.stack_size(512 << 10)
threading.Thread(target=call).start()
"""
    assert output_of(program, OMP_STACKSIZE="512K") == "512.0 262144.0 134217728.0 524288.0\n"


def test_a_new_shape_compiles_nothing():
    library = opsmith.jit(ROOT / "ops/windows.mlir")
    library.im2col(np.ones((1, 4, 4), "float32"), 2)
    library.im2col(np.ones((2, 5, 3, 90, 70), "float32").T, 3, 2, 4, 2)
    assert opsmith.kernel_count(library) == 1


@pytest.mark.unsanitized
@pytest.mark.alone
def test_a_first_call_compiles_quickly():
    program = """
import time, numpy, opsmith
start = time.perf_counter()
opsmith.jit("ops/windows.mlir").im2col(numpy.ones((1, 4, 4), "float32"), 2)
print(time.perf_counter() - start)
"""
    assert min(float(output_of(program, OPSMITH_CACHE_MB="0")) for _ in range(5)) < 0.6
