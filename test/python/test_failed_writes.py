"""Compiles that do not finish."""

import re
import subprocess

import numpy as np
import pytest
from support import OPSMITH, ROOT
from texts import FILL, compile_text

import opsmith

PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def earlier(tmp_path):
    """The files of a first compile, with their contents."""
    assert compile_text(tmp_path, FILL.format("old", "", ""), "out/libmy.so").returncode == 0
    return {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}


def compile_after(folder, script, wrapper=()):
    before = [*wrapper, "sh", "-c", script, "sh"]
    return compile_text(folder, FILL.format("new", "", ""), "out/libmy.so", before)


@pytest.mark.parametrize("trap", ["", "trap '' XFSZ;"])
def test_a_file_size_limit_leaves_the_earlier_output(tmp_path, earlier, trap):
    done = compile_after(tmp_path, f'{trap} exec prlimit --fsize=100:unlimited "$@"')
    assert done.returncode == 1 and "File too large" in done.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == earlier


def test_a_full_disk_leaves_the_earlier_output(tmp_path, earlier):
    script = """mv out kept; mkdir out; mount -t tmpfs -o size=20m full out; cp kept/* out
        cat /dev/zero > out/filler 2> /dev/null
        "$@"; echo $?; rm out/filler; diff -r kept out"""
    done = compile_after(tmp_path, script, PRIVATE_MOUNTS)
    assert (done.returncode, done.stdout) == (0, "1\n")
    assert "'out/libmy.so': No space left on device" in done.stderr


def test_a_full_temporary_folder_is_an_error_at_any_step_of_linking(tmp_path):
    """Bisects to the least room that is enough, so the last write is among those that fail."""
    (tmp_path / "small").mkdir()
    too_little, enough = 0, 2**14
    while enough - too_little > 8:
        kilobytes = (too_little + enough) // 2
        script = f'mount -t tmpfs -o size={kilobytes}k small small; TMPDIR=$PWD/small exec "$@"'
        done = compile_after(tmp_path, script, PRIVATE_MOUNTS)
        if done.returncode == 0:
            enough = kilobytes
        else:
            too_little = kilobytes
            assert re.fullmatch("opsmith: error: .*: No space left on device\n", done.stderr)
    opsmith.load(tmp_path / "out/libmy.so").new(x := np.zeros((), "float32"))
    assert too_little and x == 1


def test_printing_past_a_file_size_limit_is_an_error(tmp_path):
    command = ["prlimit", "--fsize=100", OPSMITH, "compile", ROOT / "ops/lists.mlir", "--emit=mlir"]
    with open(tmp_path / "printed", "w") as printed:
        done = subprocess.run([*command, "--dtypes=f32"], stdout=printed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        1,
        b"opsmith: error: 'standard output': File too large\n",
    )
