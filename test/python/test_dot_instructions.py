"""The code around each dot-product instruction, run on a CPU that may lack the instruction.

The compiler prints a product after the stage `vectors`. Each instruction is replaced by its
definition in the vendor's manual, and the compile resumes for this machine.
"""

import itertools
import re

import numpy as np
import pytest
import torch
from commands import output_of
from support import OPSMITH

import opsmith

CALL = re.compile(
    r'(%\w+) = llvm.call_intrinsic "[\w.]+\.(vpdpbusd|sdot|dpbf16ps|bfdot)[\w.]*"'
    r"\((\S+), (\S+), (\S+)\) : \(vector<(\d+)x(\w+)>, (\S+), \S+\) -> \S+"
)
# How each widens its two factors, and how many products it adds to a lane.
DEFINITIONS = {
    "vpdpbusd": ("extui", "extsi", 4),
    "sdot": ("extsi", "extsi", 4),
    "dpbf16ps": ("extf", "extf", 2),
    "bfdot": ("extf", "extf", 2),
}


def definition(call):
    result, name, total, left, right, lanes, dtype, narrow = call.groups()
    widen_left, widen_right, count = DEFINITIONS[name]
    own, kind, lanes = f"%dot{call.start()}", dtype[0], int(lanes)
    wide, sums = f"vector<{lanes * count}x{dtype}>", f"vector<{lanes}x{dtype}>"
    lines = [
        f"{own}_a = arith.{widen_left} {left} : {narrow} to {wide}",
        f"{own}_b = arith.{widen_right} {right} : {narrow} to {wide}",
        f"{own}_p = arith.mul{kind} {own}_a, {own}_b : {wide}",
    ]
    for first in range(count):
        places = list(range(first, lanes * count, count))
        before, total = total, result if first == count - 1 else f"{own}_s{first}"
        lines += [
            f"{own}_{first} = vector.shuffle {own}_p, {own}_p {places} : {wide}, {wide}",
            f"{total} = arith.add{kind} {before}, {own}_{first} : {sums}",
        ]
    return "\n".join(lines)


def emulated(folder, cpu, left, right, total):
    source, edited, library = folder / "dot.mlir", folder / "edited.mlir", folder / "libdot.so"
    source.write_text(
        f"opsmith.def @dot(%a: {left}[%m, %k], %b: {right}[%n, %k]) -> (%out: {total}[%m, %n]) {{\n"
        f"  %out[%i, %j] = sum({total}(%a[%i, %p]) * {total}(%b[%j, %p]) for %p < %k)\n}}\n"
    )
    text, own = (
        output_of(OPSMITH, "compile", source, f"--cpu={each}", "--stop-after=vectors")
        for each in (cpu, "x86-64-v2")
    )
    # The first line says which CPU the rest may be resumed for.
    text = "\n".join(own.splitlines()[:1] + text.splitlines()[1:])
    text, calls = CALL.subn(definition, text)
    text, queries = re.subn(r'\S*runtime "cpu_dots".*', "arith.constant -1 : i32", text)
    assert calls and queries
    edited.write_text(re.sub(r", passthrough = \[\[.*?\]\]", "", text))
    output_of(OPSMITH, "compile", source, "--cpu=x86-64-v2", "--resume", edited, "-o", library)
    return opsmith.load(library).dot


SIZES = list(itertools.product([2, 7], [5, 33], [64, 67, 131, 4500]))


@pytest.mark.parametrize(
    ("cpu", "left", "right"),
    [
        ("x86-64-v3", "i8", "i8"),
        ("x86-64-v3", "ui8", "i8"),
        ("x86-64-v4", "i8", "ui8"),
        ("x86-64-v4", "i8", "i8"),
        ("aarch64", "i8", "i8"),
        ("aarch64", "ui8", "i8"),
    ],
)
def test_bytes_are_multiplied_exactly(rng, tmp_path, cpu, left, right):
    dot = emulated(tmp_path, cpu, left, right, "i32")
    for m, n, k in SIZES:
        a, b = (
            rng.integers(0, 256, (rows, k), "uint8").view("int8" if dtype == "i8" else "uint8")
            for rows, dtype in [(m, left), (n, right)]
        )
        np.testing.assert_array_equal(dot(a, b), a.astype("int32") @ b.astype("int32").T)


@pytest.mark.parametrize("cpu", ["x86-64-v4", "aarch64"])
def test_bfloat16_is_summed_in_float32(rng, tmp_path, cpu):
    dot = emulated(tmp_path, cpu, "bf16", "bf16", "f32")
    for m, n, k in SIZES:
        a, b = (torch.from_numpy(rng.integers(-9, 10, (rows, k))).float() for rows in (m, n))
        assert torch.equal(dot(a.bfloat16(), b.bfloat16()), a @ b.T)
