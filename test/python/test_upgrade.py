"""`opsmith upgrade` keeps the meaning that release 0.1.0 gave to a source, and all other text."""

import subprocess

import pytest
from support import OPSMITH

OLD = """\ufeff// 300 in a comment stays.\r
opsmith.def @f(%x: i8[%n]) -> (%y: i8[%m])\r
    let %m = %n // 2\r
{\r
  map %y[%i] { %v = load %x[300] else 300 : i8  yield %v : i8 }\r
}\r
"""
CONSTANT = "opsmith.def @f{}(%y: inout T[]) {{ map %y[] {{ %v = constant {} : T yield %v : T }} }}"


def upgrade(folder, text, *flags):
    (folder / "old.mlir").write_bytes(text.encode())
    return subprocess.run([OPSMITH, "upgrade", *flags, "old.mlir"], cwd=folder, capture_output=True)


def test_a_source_is_rewritten_in_place(tmp_path):
    assert upgrade(tmp_path, OLD, "-o", "old.mlir").returncode == 0
    new = OLD.replace("// 2", "/// 2").replace("else 300", "else 44")
    assert (tmp_path / "old.mlir").read_bytes() == new.encode()
    assert upgrade(tmp_path, new).stdout == new.encode()


@pytest.mark.parametrize(
    "dtype,old,new",
    [
        ("ui8", "257", "1"),
        ("ui64", "-1", "18446744073709551615"),
        ("i32", "0x9E3779B9", "-1640531527"),
        ("i32", "-0.5", "0"),
        ("i32", "1.0e+30", "2147483647"),
        ("i32", "nan", "0"),
        ("i1", "7", "1"),
        ("f32", "-1.0e39", "-inf"),
        ("f32", "0xff", "255"),
    ],
)
def test_a_number_becomes_what_it_was_converted_to(tmp_path, dtype, old, new):
    source = CONSTANT.replace("T", dtype)
    assert upgrade(tmp_path, source.format("", old)).stdout.decode() == source.format("", new)


def test_a_minus_sign_in_a_subscript_is_left_alone(tmp_path):
    source = OLD.replace("i8", "ui8").replace("[300] else 300", "[%i -1] else -1")
    assert b"load %x[%i -1] else 255 : ui8" in upgrade(tmp_path, source).stdout


def test_a_number_that_fits_no_dtype_of_a_variable(tmp_path):
    done = upgrade(tmp_path, CONSTANT.format("<T: integer>", "2.5"))
    assert done.stdout.decode() == CONSTANT.format("<T: integer>", "2")


def test_a_scalar_for_an_op_in_another_file(tmp_path):
    (tmp_path / "first.mlir").write_text(
        "opsmith.def @set(%y: inout i8[], %v: i8) { map %y[] { yield %v : i8 } }"
    )
    source = "opsmith.def @f(%y: inout i8[]) { call @set(%y, v = 200) }"
    assert upgrade(tmp_path, source, "first.mlir").stdout.decode() == source.replace("200", "-56")


@pytest.mark.parametrize(
    "source,problem",
    [
        (CONSTANT.replace("T", "f16").format("", "70000"), "70000 does not fit in float16"),
        (
            CONSTANT.format("<T: integer>", "300").replace("@f", "private @g")
            + "\nopsmith.def @f(%y: inout i8[]) { call @g(%y) }",
            "that line 2 gives it, and is not written there; replace it by 44",
        ),
        ("opsmith.def @f(", "error"),
    ],
)
def test_what_cannot_be_rewritten_is_named_and_left_alone(tmp_path, source, problem):
    done = upgrade(tmp_path, source, "-o", "old.mlir")
    assert done.returncode == 1 and problem in done.stderr.decode()
    assert (tmp_path / "old.mlir").read_text() == source


def test_dtypes_that_a_generic_op_loses_are_named(tmp_path):
    source = CONSTANT.format("<T: [i8, i32]>", "300")
    done = upgrade(tmp_path, source)
    assert (done.returncode, done.stdout.decode()) == (0, source)
    assert b"@f now refuses some calls, since the number 300 does not fit in int8" in done.stderr
