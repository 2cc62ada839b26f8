"""`//` after an index expression is a comment, unless it reads as Python's floor division."""

import numpy as np
import pytest

import opsmith

SOURCE = """opsmith.def @f(%x: i64[%n], %k: index = 1) -> (%out: i64[%m])
    let %m = {let}
{{
  map %out[%i] {{
    %j = eval {eval}
    %c = test {test}
    %v = load %x[{load}
    yield %v : i64
  }}
}}"""
USUAL = {"let": "%n", "eval": "%i", "test": "%i < %n", "load": "%j] : i64"}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "place,text",
    [
        ("let", "%n // 2"),
        ("let", "%n//2"),
        ("let", "%n // %k"),
        ("let", "(%n + 1) // 2 + 1"),
        ("let", "min(%n, 8) // (2 * %k)"),
        ("let", "%n // max(%k, 1)"),
        ("let", "%n // (%k // 2)"),
        ("let", "4 // 2"),
        ("let", "%n // 2.0"),
        ("let", "%n // 2**%k"),
        ("let", "%n // (1 << %k)"),
        ("let", "%n // -2 * -1"),
        ("let", "%n // 2 /* half */"),
        ("let", "%n // 2 when %n > 0"),
        ("let", '%n // 2 exclude i64: float, "no"'),
        ("let", "%n // 2 // half of it"),
        ("let", "%n // 2  # half of it"),
        ("let", "%n // 2;"),
        ("let", '%n // 2 require %n > 0, "empty"'),
        ("let", "(%n // 2\n)"),
        ("eval", "%i // 2 % 3"),
        ("eval", "%i // 2  %one = constant 1 : i64"),
        ("test", "%k == %i // 2"),
        ("test", "%k == %i // 2 and not %i >= 3"),
        ("load", "%i // 2] : i64"),
        ("load", "%i // 2] else 0 : i64"),
    ],
)
def test_a_division_is_refused(place, text, newline):
    source = SOURCE.format(**USUAL | {place: text}).replace("\n", newline)
    with pytest.raises(opsmith.CompileError, match="reads as a division; write 'floordiv'"):
        opsmith.jit(source)


@pytest.mark.parametrize("place", ["let", "eval", "test"])
@pytest.mark.parametrize(
    "comment",
    [
        "//",
        "// half",
        "/// 2",
        "\n// 2",
        "// 2 for each row",
        "// %n is even",
        "// 0",
        "// -1",
        "// 0 becomes the last",
        "// 1, 2, 3",
        "// 1..n",
        "// 1) first",
        "// (see above)",
        "// (%i, %j)",
        "// 2 when %k is 1",
        "// min of the two",
        "// 1 <= %j",
        "// 3x3",
        "// 100%",
    ],
)
def test_a_comment_is_kept(place, comment):
    source = SOURCE.format(**USUAL | {place: f"{USUAL[place]} {comment}"})
    assert opsmith.jit(source, reference=True).f(np.arange(4)).tolist() == [0, 1, 2, 3]


def in_formula(comment):
    return f"opsmith.def @f(%x: i64[%n]) -> (%y: i64[%n]) {{\n  %y[%i] = %x[%i] // {comment}\n}}"


@pytest.mark.parametrize(
    "text",
    [
        "2 if %x[%i] % 2 == 0 else 3 * %x[%i] + 1",
        "sum(%x[%j] for %j < %n)",
        "i64(%n)",
        "2 & 1",
        "2 == 1",
        "@clamp(%n, 1, 2)",
        "(%x[%i - 1] else 1)",
        "%x[0]",
    ],
)
def test_a_division_in_a_formula_is_refused(text):
    with pytest.raises(opsmith.Error, match="reads as a division"):
        opsmith.jit(in_formula(text))


@pytest.mark.parametrize(
    "comment", ["2 if it is even", "%x as it is", "O(n) steps", "(see above)", "2 for each row", ""]
)
def test_a_comment_after_a_formula_is_kept(comment):
    assert opsmith.jit(in_formula(comment), reference=True).f(np.array([6])) == 6
