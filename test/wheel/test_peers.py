"""The wheel beside PyPI's PyTorch, and compilers that carry another LLVM. It downloads gigabytes.

`tools/dev peers` runs this.
"""

import pytest
from environments import ROOT, TRIL, Environment

NEWER_PYTHON = ROOT / "build/python3.12/bin/python"

POOL = """
import os, {first}, {second}
def threads(): return set(os.listdir('/proc/self/task'))
torch.set_num_threads(5)
x = torch.ones(3000, 3000)
before = threads()
opsmith.ops.copy(x, x + 1), opsmith.jit('my ops.mlir').tril(x), x.sum()
assert threads() == before
torch.set_num_threads(9)
before = threads()
opsmith.ops.fill(x, 3)
print(len(threads() - before))
"""

USES = {
    "opsmith": f"import opsmith; assert opsmith.jit('my ops.mlir').{TRIL} == 6",
    "numba": """import numba
@numba.njit(parallel=True)
def total(x): return (x * 2).sum()
assert total(np.ones(10**6)) == 2e6""",
    "halide": """import halide as hl
x, f = hl.Var(), hl.Func()
f[x] = 2 * x
assert np.asarray(f.parallel(x).realize([4])).tolist() == [0, 2, 4, 6]""",
    "triton": """import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
@triton.jit
def ones(x): tl.store(x + tl.arange(0, 32), 1.0)
kernel = triton.compiler.ASTSource(ones, {'x': '*fp32'})
assert 'st.global' in triton.compile(kernel, GPUTarget('cuda', 90, 32)).asm['ptx']""",
}


@pytest.fixture(scope="module")
def peers(tmp_path_factory, wheel):
    packages = ["torch", "numba", "halide", "triton"]
    return Environment(tmp_path_factory.mktemp("peers"), wheel, *packages, python=NEWER_PYTHON)


@pytest.fixture(scope="module")
def older(tmp_path_factory, wheel):
    """This PyTorch's libgomp has a name of its own."""
    return Environment(tmp_path_factory.mktemp("older"), wheel, "torch==2.5.1", python=NEWER_PYTHON)


@pytest.mark.parametrize(
    "which,first,second",
    [("peers", "torch", "opsmith"), ("peers", "opsmith", "torch"), ("older", "torch", "opsmith")],
)
def test_one_pool_of_threads(request, which, first, second):
    """Ops start no thread in PyTorch's team of 5, and then 4 more when PyTorch asks for 9."""
    program = POOL.format(first=first, second=second)
    assert request.getfixturevalue(which).output("python", "-c", program) == "4\n"


@pytest.mark.parametrize("order", [1, -1])
def test_each_compiler_works_before_and_after_the_others(peers, tmp_path, order):
    uses = [*USES.values()][::order] * 2
    (tmp_path / "uses.py").write_text(
        "\n".join(["import numpy as np, torch", *uses, "print('ok')"])
    )
    assert peers.output("python", tmp_path / "uses.py", TRITON_CACHE_DIR=str(tmp_path)) == "ok\n"
