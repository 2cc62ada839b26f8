"""The manual's sources, Python and shell sessions do what it says."""

import os
import re
import subprocess

import pytest
from support import ROOT

import opsmith


def blocks(language):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(text, id=page.name)
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        for text in pattern.findall(page.read_text())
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
def test_commands_print_what_is_shown(session):
    environment = os.environ | {"PATH": f"{ROOT}/build/bin:{os.environ['PATH']}"}
    for exchange in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = exchange.partition("\n")
        done = subprocess.run(
            command, shell=True, cwd=ROOT, env=environment, capture_output=True, text=True
        )
        assert done.stdout + done.stderr == shown
