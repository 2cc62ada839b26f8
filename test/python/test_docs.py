"""The manual's examples do what it says. Its commands run on an installed copy."""

import os
import re
import subprocess
import sys

import pytest
from support import ROOT

import opsmith

pytestmark = pytest.mark.unsanitized


def blocks(language):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(text, id=page.name)
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        for text in pattern.findall(page.read_text())
        if "opsmith.torch" not in text  # which test/torch runs
    ]


@pytest.mark.parametrize("source", blocks("mlir"))
def test_sources_compile(source):
    assert len(opsmith.jit(source)) == 1
    if re.search("@pad|@tril", source):
        assert source in (ROOT / "examples/tutorial.mlir").read_text()


@pytest.mark.parametrize("program", blocks("python"))
def test_python_runs(program, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "assert" in program
    exec(program, {})


@pytest.mark.parametrize("session", blocks("console"))
def test_commands_print_what_is_shown(session, prefix):
    folder = prefix / "share/doc/opsmith"
    (folder / "build").mkdir(exist_ok=True)
    environment = os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CMAKE_PREFIX_PATH": str(prefix),
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }
    for exchange in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = exchange.partition("\n")
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.stdout + done.stderr == shown
        assert shown or done.returncode == 0


@pytest.mark.parametrize("excerpt", blocks(r"(?:c|c\+\+|cmake)"))
def test_excerpts_are_from_programs_that_run(excerpt):
    files = [path for path in (ROOT / "examples").rglob("*") if path.is_file()]
    assert any(" ".join(excerpt.split()) in " ".join(path.read_text().split()) for path in files)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_generated_files_are_current():
    subprocess.run([sys.executable, ROOT / "tools/docs/generate.py", "--check"], check=True)
