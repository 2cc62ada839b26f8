"""The manual's examples do what it says. Its commands run on an installed copy."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from support import OPSMITH, ROOT, compiled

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


def increased(op):
    x = A.copy()
    op(x, np.s_[1:, [0, 2]], 2.0)
    return x


A = np.array([[4.0, 1, 2], [3, 5, 6], [7, 8, 9]])
Q = A[None, None]
# For each op that the manual defines: a call of it, and what that gives.
EXAMPLES = {
    "pad": (lambda op: op(A, (1, 2), 7), np.pad(A, [(1, 1), (2, 2)], constant_values=7)),
    "tril": (lambda op: op(A), np.tril(A)),
    "sum_and_difference": (lambda op: op(A, A[0]), (A + A[0], A - A[0])),
    "convolve": (lambda op: op(A[0], A[1, :2]), np.convolve(A[0], A[1, :2])),
    "scale": (lambda op: op(np.uint8([200]), np.uint8([2])), [400]),
    "feed_forward": (lambda op: op(A / 9, A / 9, A), np.tanh(A @ A / 81) @ A),
    "trace": (lambda op: (op(A), op(A[0])), (18, 7)),
    "triangular_inverse": (lambda op: op(np.tril(A)), np.linalg.inv(np.tril(A))),
    "logs": (lambda op: op(A), np.log(A)),
    "concat": (lambda op: op([A, A[:, :1]], 1), np.concatenate([A, A[:, :1]], 1)),
    "increase": (increased, A + [[0, 0, 0], [2, 0, 2], [2, 0, 2]]),
    "embedding": (lambda op: op(A, np.array([2, 0])), A[[2, 0]]),
    "mean": (lambda op: op(A, 0), A.mean(0)),
    "argmax": (lambda op: op(np.array([[1, 3, 3], [2, 0, 1]])), [1, 0]),
    "mean_square": (lambda op: (op(A), op(Q, (3, 2))[0, 0]), [(A * A).mean()] * 2),
    "pad_edges": (lambda op: op(A, (1, 2)), np.pad(A, [(1, 1), (2, 2)], "edge")),
    "rms_norm": (lambda op: op(A), A / np.sqrt((A * A).mean(1, keepdims=True) + 1e-6)),
    "scores": (lambda op: op(Q, Q, 0.5)[0, 0], np.where(np.tri(3), A @ A.T / 2, -np.inf)),
}


@pytest.mark.parametrize("source", blocks("mlir"))
def test_sources_compile_and_run(source, tmp_path):
    (path := tmp_path / "example.mlir").write_text(source)
    (name,) = opsmith.jit(path)
    call, expected = EXAMPLES[name]
    for target in ["native", "reference"] + ["simulator"] * ("extern" not in source):
        np.testing.assert_allclose(call(getattr(compiled(path, target), name)), expected, 0, 1e-12)
    # Ahead of time, it is compiled for every dtype that it takes.
    subprocess.run([OPSMITH, "compile", path, "-O0", "-o", tmp_path / "libexample.so"], check=True)
    np.testing.assert_allclose(
        call(opsmith.load(tmp_path / "libexample.so")[name]), expected, 0, 1e-12
    )
    if name in ("pad", "tril"):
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
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_generated_files_are_current():
    subprocess.run([sys.executable, ROOT / "tools/docs/generate.py", "--check"], check=True)
