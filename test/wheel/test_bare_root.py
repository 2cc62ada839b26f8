"""The wheel in a new Debian root that has only Python. `tools/dev bare` runs this, as root."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from commands import output_of
from environments import ROOT, TRIL


@pytest.fixture(scope="module")
def root(wheel):
    """It has no network, so it is given the wheels of NumPy and SciPy too."""
    with tempfile.TemporaryDirectory(dir=ROOT / "build", prefix="bare-") as folder:
        root = Path(folder)
        output_of("debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", root)
        output_of(sys.executable, "-m", "pip", "download", "-d", root / "wheels", "numpy", "scipy")
        shutil.copy(wheel, root / "wheels")
        shutil.copy(ROOT / "examples/tutorial.mlir", root)
        yield root


def run(root, script):
    private = ["unshare", "--mount", "--net", "--pid", "--fork", f"--root={root}", "--mount-proc"]
    variables = [
        "HOME=/root",
        "PATH=/venv/bin:/usr/bin",
        "PIP_NO_INDEX=1",
        "PIP_FIND_LINKS=/wheels",
    ]
    command = [*private, "env", "-i", *variables, "sh", "-ec", script]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def python(root, program):
    return run(root, f'python -c "import numpy as np, opsmith; print({program})"')


def test_the_wheel_needs_only_python(root):
    absent = ["bin/cc", "bin/gcc", "bin/ld", "lib/*/libgomp*", "lib/*/libLLVM*", "lib/*/*blas*"]
    assert not [path for pattern in absent for path in (root / "usr").glob(pattern)]

    start = time.monotonic()
    assert run(root, "python3 -m venv /venv; pip install --quiet opsmith") == ""
    assert python(root, f"opsmith.jit('tutorial.mlir').{TRIL}") == "6.0\n"
    seconds = time.monotonic() - start
    print(f"From a new virtual environment to the first JIT result: {seconds:.1f} s")
    assert seconds < 30

    for name in ("libmy.so", "libmy.a"):
        command = f"opsmith compile tutorial.mlir --target cpu,cuda --dtypes f64 -o {name}"
        assert run(root, command) == ""
    assert python(root, f"opsmith.load('libmy.so').{TRIL}") == "6.0\n"
    assert python(root, "opsmith.ops.sum(opsmith.ops.eye(3000), 0).sum()") == "3000.0\n"

    inverse = "opsmith.ops.inv(4 * np.eye(200)).trace()"
    assert "`pip install scipy`" in python(root, inverse)
    assert run(root, "pip install --quiet opsmith[linalg]") == ""
    assert python(root, inverse) == "50.0\n"
