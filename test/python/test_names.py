"""Names and docs that C, a linker or a shell would misread."""

import os
import subprocess

import numpy as np
import pytest
from texts import FILL, compile_text

import opsmith


def assert_header_compiles(path):
    for language in (["-xc", "-std=c99"], ["-xc", "-std=gnu2x"], ["-xc++", "-std=gnu++20"]):
        included = [f"-include{name}.h" for name in ("errno", "stdio", "stdbool", "assert")]
        command = ["gcc", *language, "-Wall", "-Werror", "-fsyntax-only", *included, path]
        subprocess.run(command, check=True)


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
