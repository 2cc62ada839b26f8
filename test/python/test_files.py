"""Sources as people save them, names that C would misread, and compiles that do not finish."""

import os
import subprocess

import numpy as np
import pytest
from support import OPSMITH, ROOT

import opsmith

TUTORIAL = (ROOT / "examples/tutorial.mlir").read_text()
FILL = (
    "opsmith.def @{}({}%x: inout f32[]) {} "
    "{{ map %x[] {{ %v = constant 1 : f32 yield %v : f32 }} }}"
)


def compile_text(folder, text, output="libmy.so", before=()):
    (folder / "my ops é.mlir").write_bytes(text.encode() if isinstance(text, str) else text)
    command = [*before, OPSMITH, "compile", "my ops é.mlir", "-O0", "--dtypes=f32", "-o", output]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")


def assert_header_compiles(path):
    for language in (["-xc", "-std=c99"], ["-xc", "-std=gnu2x"], ["-xc++", "-std=gnu++20"]):
        included = [f"-include{name}.h" for name in ("errno", "stdio", "stdbool", "assert")]
        command = ["gcc", *language, "-Wall", "-Werror", "-fsyntax-only", *included, path]
        subprocess.run(command, check=True)


@pytest.mark.parametrize(
    "saved",
    [
        TUTORIAL.replace("\n", "\r\n"),
        TUTORIAL.replace("\n", "\r"),
        "\ufeff" + TUTORIAL,
        TUTORIAL.replace("  ", "\t"),
        '// Größe, ∑ ("{\n' + TUTORIAL,
        b"// Gr\xf6\xdfe\n" + TUTORIAL.encode(),
        TUTORIAL.rstrip(),
        TUTORIAL + "// the end",
    ],
    ids=["CRLF", "CR", "BOM", "tabs", "accents", "Latin-1", "no newline", "last comment"],
)
def test_a_saved_file_gives_what_a_clean_one_does(tmp_path, saved):
    for name, text in [("clean", TUTORIAL), ("as saved", saved)]:
        assert compile_text(tmp_path, text, f"{name}/libmy.so").stderr == ""
    for file in ("libmy.so", "my.h"):
        assert (tmp_path / "clean" / file).read_bytes() == (
            tmp_path / "as saved" / file
        ).read_bytes()


def test_utf_16_is_named(tmp_path):
    assert (
        "is in UTF-16; save it as UTF-8" in compile_text(tmp_path, TUTORIAL.encode("utf-16")).stderr
    )


def test_names_that_c_keeps(tmp_path):
    words = (
        "int class errno NULL stdin linux bool context results DLTensor int64_t opsmith_call _Bool"
    )
    parameters = "".join(f"%{word}: index, " for word in words.split())
    text = "\n".join(FILL.format(name, parameters, "") for name in ("for", "main", "EOF", "_"))
    assert compile_text(tmp_path, text).stderr == ""
    assert_header_compiles(tmp_path / "my.h")
    x = np.zeros((), "float32")
    opsmith.load(tmp_path / "libmy.so")["for"](*range(len(words.split())), x)
    assert x == 1


@pytest.mark.parametrize(
    "doc", ["*/ int x; /*", 'a "quote"', "ends in \\", "ends in ??/", "*\\\n/", "$(rm x) `y` %s é"]
)
def test_a_doc_stays_text(tmp_path, doc):
    escaped = "".join(f"\\{byte:02X}" for byte in doc.encode())
    assert compile_text(tmp_path, FILL.format("f", "", f'doc "{escaped}" "The end."')).stderr == ""
    assert_header_compiles(tmp_path / "my.h")
    assert doc in opsmith.load(tmp_path / "libmy.so").f.__doc__


@pytest.mark.parametrize("name", ["a$(touch b)", "a;'b\"", "a,-z,b", "a*", "-v", "é"])
def test_a_librarys_name_stays_text(tmp_path, name):
    assert compile_text(tmp_path, FILL.format("f", "", ""), f"out/lib{name}.so").stderr == ""
    assert sorted(os.listdir(tmp_path / "out")) == sorted([f"lib{name}.so", f"{name}.h"])
    assert_header_compiles(tmp_path / f"out/{name}.h")
    assert list(opsmith.load(tmp_path / f"out/lib{name}.so")) == ["f"]


@pytest.mark.parametrize(
    "library,op,message",
    [
        ("static", "cast", "'static_cast' is reserved in C or C++"),
        ("int64", "t", "'int64_t' is reserved in C or C++"),
        ("opsmith_op", "f", "'opsmith_op' cannot be a library's name"),
        ("3d", "f", "'3d' cannot be a library's name"),
        ("my", '"a*/b"', "an op must be named with letters, digits and underscores"),
    ],
)
def test_a_name_that_cannot_be_is_refused(tmp_path, library, op, message):
    assert message in compile_text(tmp_path, FILL.format(op, "", ""), f"lib{library}.so").stderr


@pytest.mark.parametrize("signal", ["killed", "ignored"])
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
        assert done.returncode != 0
        assert all(path.read_bytes() == contents for path, contents in earlier.items())
    if signal == "ignored":
        assert "'out/libmy.so': File too large" in done.stderr
        assert set((tmp_path / "out").iterdir()) == set(earlier)
