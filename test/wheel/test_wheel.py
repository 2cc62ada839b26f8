"""A wheel in new virtual environments. `tools/dev wheel-test` and `pip-build` run these."""

import re
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

import pytest
from commands import output_of
from environments import ROOT, TRIL, Environment, build_wheel

MAPPED = "open('/proc/self/maps').read()"


@pytest.fixture(scope="module")
def full(tmp_path_factory, wheel):
    return Environment(tmp_path_factory.mktemp("full"), wheel)


def test_a_new_environment_has_its_first_jit_result_in_30_seconds(tmp_path, wheel):
    # The release wheel has a second extension module, for Python 3.12 and later.
    newer = {"python": ROOT / "build/python3.12/bin/python"} if "abi3" in wheel.name else {}
    start = time.monotonic()
    environment = Environment(tmp_path, wheel, **newer)
    assert environment.python(f"print(opsmith.jit('my ops.mlir').{TRIL})") == "6.0\n"
    assert time.monotonic() - start < 30
    gelu = "from opsmith import gallery; print(gallery.gelu(opsmith.ops.eye(1, dtype=float) * 40))"
    assert environment.python(gelu) == "[[40.]]\n"
    environment.output("python", ROOT / "examples/tutorial.py")
    module = environment.python("print(opsmith._native.__file__)")
    assert ("abi3" in module) == ("abi3" in wheel.name)


def test_the_standard_ops_and_the_jit_use_no_llvm_of_the_machine(full):
    assert full.python("print(opsmith.ops.det(opsmith.ops.eye(2, dtype=float) * 3))") == "9.0\n"
    program = f"print(opsmith.jit('my ops.mlir').{TRIL}, 'LLVM' in {MAPPED}, 'MLIR' in {MAPPED})"
    assert full.python(program) == "6.0 False False\n"


def test_the_jit_exports_none_of_its_llvm(full):
    library = full.site / "opsmith/lib/libopsmith_jit.so.1"
    names = output_of("nm", "-DCj", "--defined-only", library).splitlines()
    assert "opsmith_jit_destroy" in names and all(name.startswith("opsmith") for name in names)


def test_the_sizes_and_the_licences(wheel):
    files = {each.filename: each.file_size for each in zipfile.ZipFile(wheel).infolist()}
    assert files["opsmith/lib/opsmith/libstd.so"] <= 50e6
    assert all(size < 1e5 for name, size in files.items() if name.startswith("opsmith/bin/"))
    licences = {Path(name).name for name in files if "/licenses/" in name and files[name] > 500}
    named = re.findall(r"`([\w-]+\.txt)`", (ROOT / "cmake/wheel-contents.md").read_text())
    assert licences == {*named, "README.md", "Apache-2.0", "GPL-3", "LGPL-2.1"}


def test_the_commands(full):
    matrix = "dense<1> : tensor<1x2xi8>"
    shown = full.output("opsmith", "run", "--target=simulator", "my ops.mlir", "tril", matrix)
    assert shown == "out = dense<[[1, 0]]> : tensor<1x2xi8>\n"
    assert "opsmith.def @pad" in full.output("opsmith-opt", "my ops.mlir")
    assert full.output("python", "-m", "opsmith", "--version").startswith("opsmith ")
    assert "language server" in full.output("opsmith-lsp-server", "--help")


def test_the_command_compiles_python_with_its_own_interpreter(full):
    command = [
        "opsmith",
        "compile",
        ROOT / "examples/tutorial.py",
        "--dtypes=f64",
        "-o",
        "libpy.so",
    ]
    full.output(*command)
    assert full.python("print(opsmith.load('libpy.so').normalize(np.ones(4)).sum())") == "2.0\n"


def test_cmake_finds_the_package_and_builds_the_examples(full, tmp_path):
    package = full.output("opsmith", "--cmake-dir").removesuffix("\n")
    output_of("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DOpsmith_DIR={package}")
    assert f"DLPACK_INCLUDE_DIR:PATH={full.site}" in (tmp_path / "CMakeCache.txt").read_text()
    output_of("cmake", "--build", tmp_path, "-j2")
    assert "  1  2  4  5\n" in output_of(tmp_path / "example-windows")
    assert "blur of 1..5: 3 6 9 12 9\n" in output_of(tmp_path / "example-jit")
    assert output_of(tmp_path / "example-jit-c") and output_of(tmp_path / "example-standard")

    command = ["cmake", "-S", ROOT / "examples/mlir-tool", "-B", tmp_path / "tool"]
    done = subprocess.run([*command, f"-DOpsmith_DIR={package}"], capture_output=True, text=True)
    assert "whose copy of MLIR is private" in " ".join(done.stderr.split())


def test_the_jit_links_by_its_plain_name(full, tmp_path):
    prefix, program = full.site / "opsmith", tmp_path / "jit"
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lopsmith_jit"]
    output_of("cc", ROOT / "examples/jit.c", *flags, "-o", program)
    assert output_of(program)


def python_without(environment, pattern, program):
    """Runs the program while the system's libraries that match the pattern cannot be loaded."""
    hide = f"""for file in $(realpath /usr/lib/*/{pattern} | sort -u); do
                 mount --bind /dev/null "$file"
               done
               exec "$@" """
    alone = ["--map-root-user", "--mount", "sh", "-ec", hide, "sh", environment.bin / "python"]
    done = environment.run(shutil.which("unshare"), *alone, "-c", f"import opsmith\n{program}")
    return done.stdout + done.stderr


def test_the_wheels_libgomp_serves_where_the_system_has_none(full):
    program = f"print(opsmith.ops.eye(2000).sum(), '/openmp/libgomp' in {MAPPED})"
    assert python_without(full, "libgomp.so.1", program) == "2000.0 True\n"
    assert full.python(program) == "2000.0 False\n"


def test_scipys_lapack_serves_where_the_system_has_none(full):
    inverse = "print(opsmith.ops.inv(opsmith.ops.eye(200, dtype=float) * 4).trace())"
    assert "`pip install scipy`" in python_without(full, "libopenblas.so.0", inverse)
    full.output("pip", "install", "scipy", "threadpoolctl")
    assert python_without(full, "libopenblas.so.0", inverse) == "50.0\n"
    chosen = f"import os; os.environ['OPSMITH_LAPACK'] = 'libopenblas.so.0'; {inverse}"
    assert "cannot load LAPACK" in python_without(full, "libopenblas.so.0", chosen)

    # While Opsmith's threads share a batch, OpenBLAS uses none of its own, and then has them back.
    watch = """import numpy as np, scipy.linalg, threading, threadpoolctl
pools = threadpoolctl.ThreadpoolController().lib_controllers
(pool,) = [each for each in pools if "scipy.libs" in each.filepath]
pool.set_num_threads(3)
batch = np.random.default_rng(0).random((300, 100, 100))
seen, call = set(), threading.Thread(target=opsmith.ops.svd, args=[batch])
call.start()
while call.is_alive():
    seen.add(pool.get_num_threads())
print(min(seen), pool.get_num_threads())"""
    assert python_without(full, "libopenblas.so.0", watch) == "1 3\n"


def test_the_stubs_catch_a_wrong_call(full):
    full.output("pip", "install", "mypy==1.18.*")
    program = "from opsmith import ops\nu, s, vh = ops.svd(ops.eye(3, k=1))\nops.eye(3, diagonal=1)"
    errors = full.run("mypy", "-c", program).stdout
    assert ':3: error: Unexpected keyword argument "diagonal"' in errors and "1 error" in errors


def test_a_runtime_only_install_loads_what_the_other_compiled(full, tmp_path, request):
    source = request.config.getoption("source") or ROOT
    define = ["OPSMITH_RUNTIME_ONLY=ON", "CMAKE_DISABLE_FIND_PACKAGE_MLIR=ON"]
    lean = Environment(tmp_path, build_wheel(tmp_path, source, *define))
    full.output("opsmith", "compile", "my ops.mlir", "--dtypes=f64", "-o", tmp_path / "libmy.so")
    assert lean.python(f"print(opsmith.load('libmy.so').{TRIL})") == "6.0\n"
    assert "is runtime-only" in lean.run("opsmith", "--help").stderr
    for use, problem in [
        ("jit('my ops.mlir')", "needs a full install"),
        ("ops.eye", "runtime-only"),
    ]:
        assert problem in lean.run("python", "-c", f"import opsmith; opsmith.{use}").stderr
