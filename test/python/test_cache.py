"""The JIT's cache on disk."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from support import BUILD, OPSMITH, ROOT

import opsmith

SOURCE = (ROOT / "examples/tutorial.mlir").read_text()
PROGRAM = (
    "import numpy, opsmith; "
    "print(opsmith.jit('examples/tutorial.mlir').tril(numpy.ones((3, 3))).sum())"
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OPSMITH_CACHE_DIR", str(tmp_path / "my cache"))
    monkeypatch.delenv("OPSMITH_CACHE_MB")
    return tmp_path / "my cache"


def entries(folder):
    return {path.name: path.stat().st_ino for path in folder.glob("llvmcache-*")}


def tril(source=SOURCE, dtype="float32", **options):
    return opsmith.jit(source, **options).tril(np.ones((3, 3), dtype)).sum()


def test_code_is_kept_privately_and_used_again(folder):
    assert tril() == 6
    first = entries(folder)
    assert first and folder.stat().st_mode & 0o777 == 0o700
    assert tril() == 6 and entries(folder) == first


def test_whatever_changes_the_code_has_an_entry_of_its_own(folder, tmp_path):
    counts = []
    for options in [{}, {"dtype": "int8"}, {"reference": True}, {"cpu": "x86-64"}]:
        assert tril(**options) == 6
        counts.append(len(entries(folder)))
    assert tril(SOURCE.replace("<= %k", "< %k")) == 3
    counts.append(len(entries(folder)))
    # A compiler is known by its build ID, which this copy has changed.
    library = (BUILD / "lib/libopsmith_jit.so.1").read_bytes()
    start = library.index(b"\x14\0\0\0\x03\0\0\0GNU\0") + 12
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libopsmith_jit.so.1").write_bytes(
        library.replace(library[start:][:20], bytes(20))
    )
    (tmp_path / "bin").mkdir()
    command = [
        shutil.copy(OPSMITH, tmp_path / "bin"),
        "run",
        ROOT / "examples/tutorial.mlir",
        "tril",
    ]
    subprocess.run([*command, "dense<1.0> : tensor<3x3xf32>"], check=True)
    counts.append(len(entries(folder)))
    assert counts == sorted(set(counts))


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:999] + b"?" + b[1000:]]
)
def test_a_damaged_entry_is_compiled_again(folder, damage):
    tril()
    whole = {path: path.read_bytes() for path in folder.glob("llvmcache-*")}
    for path, contents in whole.items():
        path.write_bytes(damage(contents))
    assert tril() == 6
    assert {path: path.read_bytes() for path in whole} == whole


def test_the_size_is_bounded(folder, monkeypatch):
    folder.mkdir(0o700)
    leftover = folder / "llvmcache-0.temp-stream-killed"
    leftover.write_bytes(bytes(2**20))
    os.utime(leftover, (0, 0))
    monkeypatch.setenv("OPSMITH_CACHE_MB", "1")
    tril()
    assert entries(folder) and not leftover.exists()


def test_processes_share_it_and_may_be_killed(folder):
    def start():
        return subprocess.Popen([sys.executable, "-c", PROGRAM], cwd=ROOT, stdout=subprocess.PIPE)

    victim, *others = (start() for _ in range(4))
    while victim.poll() is None and not any(folder.glob("llvmcache-*")):
        time.sleep(0.001)
    victim.kill()
    victim.communicate()
    assert {each.communicate()[0] for each in [*others, start()]} == {b"6.0\n"}


def test_a_cache_that_cannot_be_used_gives_one_warning(folder, monkeypatch):
    def assert_warns(problem):
        with pytest.warns(RuntimeWarning, match=problem) as warnings:
            assert tril() == 6
        assert len(warnings) == 1

    folder.touch()
    assert_warns("cannot cache compiled ops in '.*my cache': Not a directory")
    folder.unlink()
    folder.mkdir()
    folder.chmod(0o777)
    assert_warns("another user can write to it")
    monkeypatch.setenv("OPSMITH_CACHE_MB", "lots")
    assert_warns("OPSMITH_CACHE_MB is 'lots'")
    assert not entries(folder)


def test_a_warm_start_is_quick(folder):
    program = f"import numpy, time; start = time.process_time(); {PROGRAM}"
    program += "; print(time.process_time() - start)"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", program]
    cold, *warm = (
        float(subprocess.check_output(command, cwd=ROOT, env=environment).split()[1])
        for _ in range(6)
    )
    assert min(warm) < 0.6 * cold
