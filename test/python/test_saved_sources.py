"""Sources as people save them."""

import pytest
from support import ROOT
from texts import compile_text

TUTORIAL = (ROOT / "examples/tutorial.mlir").read_text()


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
