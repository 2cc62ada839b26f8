"""Source lines in refusals and in debuggers, `print`, and a compile's progress."""

import contextlib
import inspect
import os
import pty
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from commands import output_of
from support import OPSMITH, ROOT, compiled, skip_without_gdb

import opsmith
from opsmith.lang import Float, empty, i64, sizes

BUGGY, SLOW = ROOT / "examples/buggy.mlir", ROOT / "examples/slow.mlir"
T = Float("T")
m, n = sizes("m n")


def line_of(marker):
    lines = inspect.getsource(sys.modules[__name__]).splitlines()
    return 1 + next(i for i, line in enumerate(lines) if line.endswith(f"# {marker}"))


@pytest.mark.parametrize("target", ["native", "reference", "simulator"])
def test_a_refusal_names_the_line_of_its_load(target, tmp_path):
    (path := tmp_path / "pick.mlir").write_text("""opsmith.def @f(%x: f32[%n], %ids: i64[%m])
        -> (%out: f32[%m]) {
      %out[%i] = %x[%i]
        + %x[%ids[%i]]
    }""")
    op, x = compiled(path, target).f, np.ones(3, "float32")
    with pytest.raises(IndexError, match=r"\(pick.mlir:3\)$"):
        op(x, np.zeros(4, "int64"))
    with pytest.raises(IndexError, match=r"it comes from 'ids\[1\]' \(pick.mlir:4\)$"):
        op(x, np.int64([0, 3]))


def test_a_refusal_names_the_line_of_python():
    @opsmith.op
    def pick(x: T[n], ids: i64[m]) -> T[m]:
        out = empty(T[m])
        for i in range(m):
            out[i] = x[ids[i]]  # the load
        return out

    with pytest.raises(IndexError, match=rf"\(test_debugging.py:{line_of('the load')}\)$"):
        pick(np.ones(3), np.int64([3]))


def test_print_shows_each_dtype(capfd):
    source = """opsmith.def @f<T: any>(%x: T[%n]) { for (%i < %n) { print("{%d}", %i, %x[%i]) } }"""
    op = opsmith.jit(source, reference=True).f
    for x, shown in [
        (np.float32([0.1, -np.inf, np.nan]), ["0.1", "-inf", "nan"]),
        (np.float64([1 / 3]), ["0.3333333333333333"]),
        (np.float16([1.5]), ["1.5"]),
        (np.int8([-5]), ["-5"]),
        (np.uint64([2**64 - 1]), [str(2**64 - 1)]),
        (np.bool_([1, 0]), ["true", "false"]),
        (np.complex64([1 - 2j]), ["(1-2j)"]),
    ]:
        op(x)
        assert capfd.readouterr().out == "".join(f"{{%d}} {i} {s}\n" for i, s in enumerate(shown))


def test_print_keeps_the_order_and_the_count_of_the_source(capfd):
    source = """opsmith.def @f(%x: f32[%m, %n]) -> (%out: f32[%m]) {
      print("start", %m)
      %t = temp f32[%m]
      for (%i < %m) {
        print("temp", %i)
        %t[%i] = %x[%i, 0]
      }
      loop (%i < %m) {
        print("row", %i)
        loop (%j < %n) {
          if %x[%i, %j] > 0 { print("at", %j) }
        }
        %out[%i] = %t[%i] + %t[%i]
      }
    }"""
    op = opsmith.jit(source, reference=True).f
    assert op(np.float32([[1, 0], [0, 1]])).tolist() == [2, 0]
    shown = ["start 2", "temp 0", "temp 1", "row 0", "at 0", "row 1", "at 1"]
    assert capfd.readouterr().out.splitlines() == shown
    op(np.zeros((0, 1), "float32"))
    assert capfd.readouterr().out == "start 0\n"


def test_print_needs_reference_code():
    with pytest.raises(opsmith.Error, match="buggy.mlir:13:9: error: 'print' works only in ref"):
        opsmith.jit(BUGGY).entropy(np.ones((1, 1), "float32"))


def test_python_prints_and_its_gradient_does_not(capfd):
    @opsmith.op(reference=True)
    def squares(x: T[n]) -> T[n]:
        out = empty(T[n])
        for i in range(n):
            print(f"x[{i}] =", x[i])
            out[i] = x[i] ** 2
        return out

    assert squares(np.array([3.0])) == 9
    assert capfd.readouterr().out == "x[0] = 3\n"
    assert opsmith.gradient(squares)(np.array([3.0]), np.array([1.0])) == 6
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("name", ["libslow.so", "libslow.a"])
def test_a_library_has_lines_only_with_the_flag(name, tmp_path):
    def lines(*flags):
        output_of(OPSMITH, "compile", SLOW, "--cpu=x86-64-v3", "-o", tmp_path / name, *flags)
        table = output_of("readelf", "--debug-dump=decodedline", tmp_path / name)
        return {int(line) for line in re.findall(r"^slow.mlir +(\d+)", table, re.MULTILINE)}

    assert lines() == set()
    assert {5, 6, 18, 22, 23, 36, 37, 43} <= lines("-g")


@pytest.mark.parametrize("cache", ["0", "10"])
def test_debug_code_gives_the_same_results(cache, monkeypatch, tmp_path):
    monkeypatch.setenv("OPSMITH_CACHE_MB", cache)
    monkeypatch.setenv("OPSMITH_CACHE_DIR", str(tmp_path))
    x = np.random.default_rng(0).random((300, 70), "float32")
    debugged = opsmith.jit(SLOW, debug=True).distances_expanded(x, x)
    assert (debugged == compiled(SLOW, "native").distances_expanded(x, x)).all()


def test_debug_code_shares_the_lock_of_serial_routines():
    source = """opsmith.def @nap(%x: f32[]) -> (%status: i32[]) {
      extern "usleep" (100000 : ui32) -> out %status from "libc.so.6" serial
    }"""
    naps = [opsmith.jit(source, debug=True).nap for _ in range(2)]
    for nap in naps:
        nap(np.zeros((), "float32"))
    start = time.monotonic()
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda nap: nap(np.zeros((), "float32")), naps))
    assert time.monotonic() - start >= 0.2


@pytest.mark.unsanitized
def test_gdb_stops_at_a_line_of_python_in_threaded_vector_code(monkeypatch):
    skip_without_gdb()
    monkeypatch.setenv("OPSMITH_DEBUG", "1")
    program = "import numpy, tutorial; tutorial.normalize(numpy.ones((2000, 2000)))"
    steps = ["set breakpoint pending on", "break tutorial.py:17", "run", "backtrace"]
    flags = [word for step in steps for word in ("-ex", step)]
    command = ["gdb", "-q", "-batch", *flags, "--args", sys.executable, "-B", "-c", program]
    text = output_of(*command, cwd=ROOT / "examples")
    assert re.search(r"#0 .*normalize.f64.* at \S*tutorial.py:17", text), text
    assert "out[b, i] = x[b, i] / max(length, least)" in text


@pytest.mark.unsanitized
def test_a_long_compile_shows_its_progress_only_on_a_terminal(tmp_path):
    command = [OPSMITH, "compile", ROOT / "ops/reductions.mlir", "--dtypes=f32,f64", "-j1"]
    command += ["-o", tmp_path / "libmine.so"]
    (ours, theirs), shown = pty.openpty(), ""
    with subprocess.Popen(command, stderr=theirs), open(ours, "rb", 0) as terminal:
        os.close(theirs)
        with contextlib.suppress(
            OSError
        ):  # which is how a terminal says that its program has ended
            while True:
                shown += terminal.read(4096).decode()
    quiet = subprocess.run(command, capture_output=True)
    assert re.search(r"\r\x1b\[Kcompil", shown) and shown.endswith("\r\x1b[K")
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, b"", b"")
