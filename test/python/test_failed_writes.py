"""Compiles that do not finish."""

import os
import subprocess

import pytest
from support import OPSMITH, ROOT
from texts import FILL, compile_text


@pytest.mark.parametrize("signal", ["default", "ignored"])
def test_a_compile_that_cannot_write_leaves_the_earlier_output(tmp_path, signal):
    """Each write is cut off at a size. The real linker is exempt, so the last one is reached."""
    assert compile_text(tmp_path, FILL.format("old", "", ""), "out/libmy.so").returncode == 0
    earlier = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    (tmp_path / "cc").write_text(
        f'#!/bin/sh\nulimit -Sf unlimited\nPATH="{os.environ["PATH"]}" cc "$@"\n'
        'for word; do [ "$last" = -o ] && truncate -s +20M "$word"; last=$word; done\n'
    )
    (tmp_path / "cc").chmod(0o755)
    trap = "trap '' XFSZ; " * (signal == "ignored")
    for size in (100, 10_000_000):
        before = [
            "sh",
            "-c",
            f'{trap}PATH=.:$PATH exec prlimit --fsize={size}:unlimited "$@"',
            "sh",
        ]
        done = compile_text(tmp_path, FILL.format("new", "", ""), "out/libmy.so", before)
        assert done.returncode == 1 and "File too large" in done.stderr
        assert all(path.read_bytes() == contents for path, contents in earlier.items())
    assert "'out/libmy.so': File too large" in done.stderr
    assert set((tmp_path / "out").iterdir()) == set(earlier)


def test_printing_past_a_file_size_limit_is_an_error(tmp_path):
    command = ["prlimit", "--fsize=100", OPSMITH, "compile", ROOT / "ops/lists.mlir", "--emit=mlir"]
    with open(tmp_path / "printed", "w") as printed:
        done = subprocess.run([*command, "--dtypes=f32"], stdout=printed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        1,
        b"opsmith: error: 'standard output': File too large\n",
    )
