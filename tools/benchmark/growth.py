"""Compares the compile of the standard library with that of ten renamed copies in one source."""

import os
import re
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FLAGS = ["--dtypes=f32,c64", "--cpu=x86-64-v3", "-j1"]


def measure(copies: int, folder: Path) -> tuple[float, float]:
    """Returns CPU seconds and peak megabytes."""
    text = "".join(path.read_text() for path in sorted(ROOT.glob("ops/*.mlir")))
    source = folder / "copies.mlir"
    source.write_text("".join(re.sub(r"@(\w+)", rf"@\1_{i}", text) for i in range(copies)))
    program = str(ROOT / "build/bin/opsmith")
    command = [program, "compile", str(source), *FLAGS, "-o", str(folder / "libcopies.so")]
    _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, program, command), 0)
    if status:
        sys.exit("the compile failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


with tempfile.TemporaryDirectory() as temporary:
    one, ten = (measure(copies, Path(temporary)) for copies in (1, 10))
print(f"one copy: {one[0]:.1f} s, {one[1]:.0f} MB; ten: {ten[0]:.1f} s, {ten[1]:.0f} MB")
if max(ten[0] / one[0], ten[1] / one[1]) > 13:
    sys.exit("that grows faster than the source")
