"""A host outlives whatever goes wrong around an op: its own exit, and limits on its resources."""

import shutil
import signal
import subprocess
import sys

import pytest
from support import OPSMITH, ROOT, python_output

pytestmark = pytest.mark.unsanitized
WITH_TORCH = "import torch; torch_tensor = torch.ones(200, 200)"
PRELUDE = """
import atexit, os, resource, signal, sys, threading, time
import numpy as np, opsmith
from opsmith import ops

def leave(megabytes):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), -1))
"""


def output_of(program, before="", **environment):
    return python_output("-c", before + PRELUDE + program, **environment)


@pytest.mark.parametrize(
    "call",
    [
        "ops.softmax(a)",
        "ops.eigh(a)",
        "opsmith.jit('ops/basic.mlir').eye(3)",
        "ops.sum(Slow(), 0)",
        "ops.softmax(torch_tensor)",
    ],
)
def test_exit_while_daemon_threads_call(call):
    program = f"""
a = np.eye(200, dtype="float32")
class Slow:
    __dlpack_device__ = a.__dlpack_device__
    def __dlpack__(self, **_):
        time.sleep(0.01)
        return ops.softmax(a).__dlpack__()
def work():
    while True:
        {call}
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
print("kept")
time.sleep(0.3)
"""
    for _ in range(2):
        assert output_of(program, WITH_TORCH * ("torch" in call)) == "kept\n"


@pytest.mark.parametrize(
    "step",
    ["ops.softmax(large)", "torch.empty_like(large)"],
    ids=["as its call ends", "between calls"],
)
def test_exit_while_a_daemon_thread_frees_a_torch_tensor(step):
    """PyTorch releases the GIL to free a tensor, and asks for it again in a C++ destructor."""
    program = f"""
large, has_called = torch.ones(4000, 4000), threading.Event()
def work():
    ops.softmax(large)
    has_called.set()
    while True:
        {step}
threading.Thread(target=work, daemon=True).start()
has_called.wait()
time.sleep(0.1)
"""
    for _ in range(2):
        assert output_of(program, "import torch") == ""


def test_terminate_on_the_exiting_thread_still_aborts():
    program = """
import ctypes
class Terminates:
    def __del__(self, terminate=ctypes.CDLL("libstdc++.so.6")._ZSt9terminatev):
        terminate()
last = Terminates()
ops.eye(3)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
"""
    done = subprocess.run([sys.executable, "-c", PRELUDE + program], timeout=100)
    assert done.returncode == -signal.SIGABRT


def test_an_exit_function_may_wait_for_a_daemon_threads_call():
    before = """
import atexit, threading
go, done = threading.Event(), threading.Event()
atexit.register(lambda: go.set() or print(done.wait(20)))
"""
    program = """
def work():
    go.wait()
    ops.eye(300)
    done.set()
threading.Thread(target=work, daemon=True).start()
"""
    assert output_of(program, before) == "True\n"


def test_a_forked_child_does_not_wait_for_its_parents_calls():
    program = """
import warnings
warnings.simplefilter("ignore")
entered, leave_now = threading.Event(), threading.Event()
class Waits:
    def __index__(self):
        entered.set()
        return leave_now.wait() + 1
threading.Thread(target=ops.eye, args=[Waits()], daemon=True).start()
entered.wait()
if os.fork():
    print(os.wait()[1])
    leave_now.set()
"""
    assert output_of(program) == "0\n"


@pytest.mark.parametrize(
    "environment",
    [{"OMP_THREAD_LIMIT": "1"}, {"OMP_THREAD_LIMIT": "3"}, {"OMP_DYNAMIC": "true"}]
    + [{"OMP_MAX_ACTIVE_LEVELS": "0"}],
)
def test_lapack_when_openmp_gives_fewer_threads_than_it_names(environment):
    """A dynamic team has at most a thread for each core."""
    program = """
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
a = np.random.default_rng(0).random((300, 300))
print(ops.eigh(a)[0].shape, ops.eigh(a.reshape(4, 150, 150))[0].shape)
"""
    threads = {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}
    assert output_of(program, **threads | environment) == "(300,) (4, 150)\n"


@pytest.mark.parametrize("megabytes", [0, 2, 8, 15, 70, 320])
@pytest.mark.parametrize("ready", range(3), ids=["to load", "to parse", "to compile"])
def test_the_jit_with_little_memory_left(ready, megabytes):
    program = f"""
x = np.ones((2, 2), "float32")
library = opsmith.jit("ops/products.mlir") if {ready} else None
def call():
    return (library if {ready} == 2 else opsmith.jit("ops/products.mlir")).matmul(x, x).sum()
leave({megabytes})
try:
    print(call())
except MemoryError as error:
    print(isinstance(error, opsmith.Error) or {megabytes} == 0)
resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
print(call())
"""
    first, second = output_of(program).split()
    assert first in ("True", "8.0") and second == "8.0"
    assert first == "8.0" or not (ready and megabytes == 320)


@pytest.mark.parametrize("left,stack", [(2, {}), (100, {"OMP_STACKSIZE": "64M"})])
def test_a_call_with_no_room_for_threads_runs_on_one(left, stack):
    program = f'x = np.zeros(10**7, "int8"); leave({left}); ops.fill(x, 1); print(x.all())'
    assert output_of(program, OMP_NUM_THREADS="4", **stack) == "True\n"


def test_room_that_appears_during_a_call_is_safe_to_use(tmp_path):
    """Each thread needs scratch. The routine lifts the limit, RLIMIT_AS, between statements."""
    (tmp_path / "f.mlir").write_text("""
    opsmith.def @f(%limits: inout i64[2], %x: f32[%m, %n]) -> (%y: f32[%m, %n]) {
      extern "setrlimit" (9, inout %limits) from "libc.so.6"
      for (%i < %m) {
        %t = temp f32[%n]
        map %t[%j] { %v = load %x[%i, %j] : f32  yield %v : f32 }
        map %y[at %i, %j] { %v = load %t[%n - 1 - %j] : f32  yield %v : f32 }
      }
    }""")
    program = f"""
f, limits = opsmith.jit("{tmp_path}/f.mlir").f, np.array([-1, -1])
x = np.arange(2**22, dtype="float32").reshape(16, -1)
f(limits, x[:1, :1])
y, before = np.zeros_like(x), len(os.listdir("/proc/self/task"))
leave(30)
f(limits, x, out=y)
print((y == x[:, ::-1]).all(), len(os.listdir("/proc/self/task")) - before)
"""
    assert output_of(program, OMP_NUM_THREADS="4", OMP_STACKSIZE="64M") == "True 3\n"


@pytest.mark.parametrize("megabytes", [100, 250])
def test_lapack_with_little_memory_left(megabytes):
    program = f"""
a = np.eye(300)
leave({megabytes})
try:
    ops.inv(a)
except MemoryError as error:
    print(error)
"""
    assert output_of(program).startswith("inv: OpenBLAS needs")


def test_a_file_size_limit_only_keeps_the_jit_from_caching(tmp_path):
    program = """
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, -1))
print(opsmith.jit("ops/basic.mlir").eye(2).sum())
"""
    assert output_of(program, OPSMITH_CACHE_MB="9", OPSMITH_CACHE_DIR=str(tmp_path)) == "2.0\n"


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs Debian's qemu-user")
@pytest.mark.parametrize(
    "cpu,best",
    [
        ("qemu64", "x86-64"),
        ("Nehalem,vendor=CentaurHauls", "x86-64-v2"),
        ("Haswell,-xsave", "x86-64-v2"),
        ("Dhyana", "x86-64-v3"),
        ("Haswell,vendor=  Shanghai  ", "x86-64-v3"),
    ],
)
def test_a_cpu_is_judged_by_its_features_and_not_its_maker(cpu, best):
    command = [
        "qemu-x86_64",
        "-cpu",
        cpu,
        OPSMITH,
        "run",
        "--cpu=x86-64-v4",
        "ops/basic.mlir",
        "eye",
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stderr.endswith(f"its best is {best}\n")
