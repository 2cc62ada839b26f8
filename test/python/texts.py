"""Compiles a text with the command, from a file whose path has spaces and an accent."""

import subprocess

from support import OPSMITH

FILL = (
    "opsmith.def @{}({}%x: inout f32[]) {} "
    "{{ map %x[] {{ %v = constant 1 : f32 yield %v : f32 }} }}"
)


def compile_text(folder, text, output="libmy.so", before=()):
    (folder / "my ops é.mlir").write_bytes(text.encode() if isinstance(text, str) else text)
    command = [*before, OPSMITH, "compile", "my ops é.mlir", "-O0", "--dtypes=f32", "-o", output]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
