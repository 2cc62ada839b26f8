"""Wheels in a new virtual environment. `tools/dev wheel` runs these."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "examples/tutorial.mlir"


class Environment:
    def __init__(self, folder, source, define, settings=()):
        self.folder = folder
        subprocess.run([sys.executable, "-m", "venv", folder / "a venv"], check=True)
        settings = [*settings, *(f"cmake.define.{each}" for each in define)]
        options = [f"--config-settings={each}" for each in settings]
        self.output("pip", "wheel", "--no-deps", *options, source)
        self.output("pip", "install", *folder.glob("opsmith-*.whl"))
        shutil.copy(TUTORIAL, folder / "my ops.mlir")

    def run(self, program, *arguments):
        command = ["env", "-u", "PYTHONPATH", self.folder / "a venv/bin" / program, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def output(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, program):
        return self.output("python", "-c", "import numpy as np, opsmith\n" + program)


@pytest.fixture(scope="module")
def full(tmp_path_factory, request):
    folder, source = tmp_path_factory.mktemp("full"), request.config.getoption("source")
    if build := request.config.getoption("build_dir"):
        return Environment(folder, source, [], [f"build-dir={build}"])
    # The whole standard library takes minutes to compile, and other tests cover it.
    define = ["OPSMITH_TARGETS=cpu", "OPSMITH_STD_OPTIONS=--dtypes=f64,c128;--cpu=x86-64-v2"]
    return Environment(folder, source, define)


def test_the_standard_ops_and_the_jit(full):
    assert full.python("print(opsmith.ops.det(opsmith.ops.eye(2, dtype=float) * 3))") == "9.0\n"
    assert full.python("print(opsmith.jit('my ops.mlir').tril(np.ones((3, 3))).sum())") == "6.0\n"


def test_the_commands(full):
    matrix = "dense<1> : tensor<1x2xi8>"
    shown = full.output("opsmith", "run", "--target=simulator", "my ops.mlir", "tril", matrix)
    assert shown == "out = dense<[[1, 0]]> : tensor<1x2xi8>\n"
    assert "opsmith.def @pad" in full.output("opsmith-opt", "my ops.mlir")
    assert "--lit-test" in full.output("opsmith-lsp-server", "--help")


def test_the_stubs_catch_a_wrong_call(full):
    full.output("pip", "install", "mypy==1.18.*")
    program = "from opsmith import ops\nu, s, vh = ops.svd(ops.eye(3, k=1))\nops.eye(3, diagonal=1)"
    errors = full.run("mypy", "-c", program).stdout
    assert ':3: error: Unexpected keyword argument "diagonal"' in errors and "1 error" in errors


def test_a_runtime_only_install_loads_what_the_other_compiled(full, tmp_path, request):
    define = ["OPSMITH_RUNTIME_ONLY=ON", "CMAKE_DISABLE_FIND_PACKAGE_MLIR=ON"]
    lean = Environment(tmp_path, request.config.getoption("source"), define)
    full.output("opsmith", "compile", "my ops.mlir", "--dtypes=f64", "-o", tmp_path / "libmy.so")
    program = "print(opsmith.load('libmy.so').tril(np.ones((3, 3))).sum())\n"
    program += "print('LLVM' in open('/proc/self/maps').read())"
    assert lean.python(program) == "6.0\nFalse\n"
    assert "is runtime-only" in lean.run("opsmith", "--help").stderr
    for use, problem in [
        ("jit('my ops.mlir')", "needs a full install"),
        ("ops.eye", "runtime-only"),
    ]:
        assert problem in lean.run("python", "-c", f"import opsmith; opsmith.{use}").stderr
