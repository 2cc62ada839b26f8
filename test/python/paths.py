"""Tells which of its compiled paths a call takes, without timing it.

The compiler prints an op after the stage `schedule`, where each path is a nest or a call.
A store to a flag is put before each, and the compile resumes from there.
"""

import re
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from commands import output_of
from support import OPSMITH, ROOT

import opsmith

PATHS = ["small", "scalar", "vector", "lockstep", "tile copy", "tiles", "split", "blocks"]
FLAGS = np.zeros(len(PATHS), "int8")
CALLS = {"tile copy": r"call @tile_copy\.", "tiles": r"call @microkernel\.", "blocks": r'"tasks"\('}


def indent_of(line):
    return len(line) - len(line.lstrip())


def opens_nest(line):
    return line.lstrip().startswith(("nest [", "opsmith.nest ["))


def path_of_nest(lines):
    """The path of the nest that starts the lines, or None if it is not innermost or is a detail."""
    opening = next(number for number, line in enumerate(lines) if line.endswith("{"))
    end = next(
        number
        for number, line in enumerate(lines)
        if number > opening and indent_of(line) == indent_of(lines[0])
    )
    attributes = lines[opening]
    if "role<lockstep>" in attributes:
        return "lockstep"
    holds_another = any(
        opens_nest(line) or re.search(r"call_indirect|call @\S*\.nest", line)
        for line in lines[1:end]
    )
    if holds_another or "role<tile>" in attributes:
        return None
    for mark, path in [("small_call", "small"), ("totals", "split"), ("lanes =", "vector")]:
        if mark in attributes:
            return path
    return "scalar"


def with_flags(text):
    lines, edited, is_shared = text.splitlines(), [], False
    lockstep_end = None
    for number, line in enumerate(lines):
        # A lockstep nest may hold no store to a flag.
        if lockstep_end:
            lockstep_end = None if line == lockstep_end else lockstep_end
            edited.append(line)
            continue
        if "func.func" in line:
            is_shared = bool(re.search(r"@(tile_copy|microkernel|stream)", line))
        path = next((name for name, call in CALLS.items() if re.search(call, line)), None)
        path = path_of_nest(lines[number:]) if opens_nest(line) else path
        if path == "lockstep":
            lockstep_end = " " * indent_of(line) + "}"
        if path and not is_shared:
            edited += [
                f"%raised{number} = llvm.mlir.constant(1 : i8) : i8",
                f"%at{number} = llvm.mlir.constant({FLAGS[PATHS.index(path) :].ctypes.data}) : i64",
                f"%flag{number} = llvm.inttoptr %at{number} : i64 to !llvm.ptr",
                f"llvm.store %raised{number}, %flag{number} : i8, !llvm.ptr",
            ]
        edited.append(line)
    return "\n".join(edited)


@cache
def flagged(source, cpu):
    """The float32 ops of a source, each of whose paths raises its flag."""
    compile_it = [OPSMITH, "compile", ROOT / source, "--dtypes=f32,i64", f"--cpu={cpu}"]
    with tempfile.TemporaryDirectory() as folder:
        edited, library = Path(folder, "flagged.mlir"), Path(folder, "libflagged.so")
        edited.write_text(with_flags(output_of(*compile_it, "--stop-after=schedule")))
        output_of(*compile_it, "--resume", edited, "-o", library)
        return opsmith.load(library)


def paths_taken(call):
    FLAGS[:] = 0
    call()
    return {path for path, raised in zip(PATHS, FLAGS, strict=True) if raised}
