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


@pytest.mark.parametrize(
    "saved,message",
    [
        (TUTORIAL.replace(" else ", " else\u00a0"), "this is a no-break space"),
        (TUTORIAL.replace(" else ", " else \u200b"), "this is a space of no width"),
        (TUTORIAL + "\ufeff", "this is a byte order mark"),
        (TUTORIAL + "\f", "this is a form feed"),
        (TUTORIAL.replace("border", "bördér").encode("latin-1"), "must be in UTF-8"),
        (TUTORIAL.replace("negative", "\\00"), "with no zero byte"),
    ],
    ids=["no-break", "no width", "BOM", "form feed", "Latin-1", "zero"],
)
def test_what_an_editor_hides_is_named(tmp_path, saved, message):
    assert message in compile_text(tmp_path, saved).stderr


def test_utf_16_is_named(tmp_path):
    assert (
        "is in UTF-16; save it as UTF-8" in compile_text(tmp_path, TUTORIAL.encode("utf-16")).stderr
    )
