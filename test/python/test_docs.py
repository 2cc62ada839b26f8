"""The manual's examples do what it says. Its commands run on an installed copy."""

import os
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from support import OPSMITH, ROOT, compiled, skip_without_gdb

import opsmith
from opsmith import gallery

pytestmark = pytest.mark.unsanitized
NOTEBOOK = "attention.md"  # Its cells build on one another.


def blocks(language):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(text, id=page.name)
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
        for text in pattern.findall(page.read_text())
        if "opsmith.torch" not in text  # which test/torch runs
    ]


def increased(op):
    x = A.copy()
    op(x, np.s_[1:, [0, 2]], 2.0)
    return x


def eliminated(op):
    """The product of the two triangles that the op leaves in place."""
    a = A.copy()
    op(a)
    return (np.tril(a, -1) + np.eye(3)) @ np.triu(a)


A = np.array([[4.0, 1, 2], [3, 5, 6], [7, 8, 9]])
Q = A[None, None]
GATE = np.tanh(np.logaddexp(0, A - 5))
SLOPES = A / np.cosh(A @ A / 99) ** 2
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
    "correlate": (lambda op: op(A.ravel(), A[1]), np.correlate(A.ravel(), A[1])),
    "logs": (lambda op: op(A), np.log(A)),
    "concat": (lambda op: op([A, A[:, :1]], 1), np.concatenate([A, A[:, :1]], 1)),
    "increase": (increased, A + [[0, 0, 0], [2, 0, 2], [2, 0, 2]]),
    "embedding": (lambda op: op(A, np.array([2, 0])), A[[2, 0]]),
    "mean": (lambda op: op(A, 0), A.mean(0)),
    "nearest": (lambda op: op(A, A[[2, 0, 0, 1]] + 0.5), [1, 3, 0]),
    "logsumexp": (lambda op: op(A), np.log(np.exp(A).sum(1))),
    "mean_square": (lambda op: (op(A), op(Q, (3, 2))[0, 0]), [(A * A).mean()] * 2),
    "pad_edges": (lambda op: op(A, (1, 2)), np.pad(A, [(1, 1), (2, 2)], "edge")),
    "rms_norm": (lambda op: op(A), A / np.sqrt((A * A).mean(1, keepdims=True) + 1e-6)),
    "scores": (lambda op: op(Q, Q, 0.5)[0, 0], np.where(np.tri(3), A @ A.T / 2, -np.inf)),
    "biased": (
        lambda op: op(A, A, A, -A @ A.T),
        np.broadcast_to(A.mean(0), A.shape),
    ),
    "softmax": (lambda op: op(A), np.exp(A) / np.exp(A).sum(1, keepdims=True)),
    "to_polar": (
        lambda op: op(A[:, :2]),
        np.stack([np.hypot(A[:, 0], A[:, 1]), np.arctan2(A[:, 1], A[:, 0])], 1),
    ),
    "segment_max": (
        lambda op: op(np.array([1, np.nan, 3]), np.int64([2, 0, 2]), 3),
        [-np.inf] * 2 + [3],
    ),
    "differences": (lambda op: op(A[0]), np.diff(A[0], prepend=A[0, 0])),
    "mish": (lambda op: op(A - 5), ((A - 5) * GATE, GATE)),
    "smooth": (lambda op: op(A.ravel()), np.convolve(A.ravel(), [1, 4, 6, 4, 1], "same") / 16),
    "segment_sums": (lambda op: op(A.ravel(), np.int64([0, 2, 2, 9])), [5, 0, 40]),
    "moving_average": (lambda op: op(A, 0.5), A @ [[4, 2, 1], [0, 4, 2], [0, 0, 4]] / 8),
    "search_sorted": (lambda op: op(A[1], A.ravel()), np.searchsorted(A[1], A.ravel())),
    "eliminate": (eliminated, A),
    "running": (lambda op: op(A), (A.cumsum(1), np.maximum.accumulate(A[:, ::-1], 1)[:, ::-1])),
    "recurrence": (lambda op: op(A[0], A[1]), (A[0].cumprod(), [3, 8, 22])),
    "lower_triangle": (lambda op: op(A), np.tril(A)),
    "shares": (lambda op: op(A)[1], (A / A.sum(1, keepdims=True)).sum(0)),
    "dense": (lambda op: op(A, A / 99), np.tanh(A @ A / 99)),
    "dense_grad": (lambda op: op(A, A / 99, A), (SLOPES @ A.T / 99, A.T @ SLOPES)),
    "dense_grad_w": (lambda op: op(A, A / 99, A), A.T @ SLOPES),
    "root": (lambda op: op(A[0]), np.sqrt(A[0])),
    "root_grad": (lambda op: op(A[0], A[1]), A[1] / A[0] / 2),
    "row_norms": (lambda op: op(A), np.linalg.norm(A, axis=1)),
    "brightness": (lambda op: op(np.uint8([[0, 255]])), [[0, 1]]),
    "running_sums": (lambda op: op(A), (A.cumsum(1), A.cumsum(1))),
}


@pytest.mark.parametrize("source", blocks("mlir"))
def test_sources_compile_and_run(source, tmp_path):
    (path := tmp_path / "example.mlir").write_text(source)
    names = list(opsmith.jit(path))
    assert names
    targets = ["native", "reference"] + ["simulator"] * ("extern" not in source)
    # Ahead of time, it is compiled for every dtype that it takes.
    subprocess.run([OPSMITH, "compile", path, "-O0", "-o", tmp_path / "libexample.so"], check=True)
    libraries = [compiled(path, target) for target in targets]
    for library in [*libraries, opsmith.load(tmp_path / "libexample.so")]:
        for name in names:
            call, expected = EXAMPLES[name]
            np.testing.assert_allclose(call(getattr(library, name)), expected, 0, 1e-12)
    if names[0] in ("pad", "tril"):
        assert source in (ROOT / "examples/tutorial.mlir").read_text()


def test_the_gallery_page_lists_every_op():
    rows = re.findall(
        r"^\| `(\w+)\(", (ROOT / "docs/reference/gallery.md").read_text(), re.MULTILINE
    )
    assert sorted(rows) == sorted(gallery.__all__)


def run_as_script(program, folder):
    assert "assert" in program
    (folder / "example.py").write_text(program)
    runpy.run_path(str(folder / "example.py"), run_name="__main__")


@pytest.mark.parametrize("program", [x for x in blocks("python") if x.id != NOTEBOOK])
def test_python_runs(program, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    run_as_script(program, tmp_path)
    if "def normalize" in program:
        assert program == (ROOT / "examples/tutorial.py").read_text()


def test_the_notebook_runs(tmp_path):
    run_as_script("".join(x.values[0] for x in blocks("python") if x.id == NOTEBOOK), tmp_path)


def without_figures(report):
    """The entries of a report of `explain` or `bench`, less what depends on the machine."""
    # On a busy machine, the plain loops that measure a limit may be slower than the call.
    report = report.replace(
        ", which no plain loop beats on this machine", ". This machine's limit is 1 B/s, or 1 s"
    )
    report = re.sub(
        r"x86-64-v\d|(?<![\w\[])[\d.]+(?: ?(?:%|[numkMGT]?(?:s|B|B/s|flop|flop/s)\b))?", "#", report
    )
    report = re.sub("memory|arithmetic", "limit", report)
    # The instruction set decides whether a short row runs as a vector under a mask.
    report = report.replace("scalar, in rows of fewer than #", "vectors of # lanes")
    entries = re.sub(r"\n {14}(?=\S)", " ", report).splitlines()
    return [" ".join(entry.split()) for entry in entries if entry]


@pytest.mark.parametrize("session", blocks("console"))
def test_commands_print_what_is_shown(session, prefix):
    folder = prefix / "share/doc/opsmith"
    (folder / "build").mkdir(exist_ok=True)
    environment = os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "OMP_NUM_THREADS": "2",
        "OPSMITH_PYTHON": sys.executable,
        "CMAKE_PREFIX_PATH": str(prefix),
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }
    for exchange in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = exchange.partition("\n")
        if command.startswith("gdb"):
            skip_without_gdb()
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        if re.match(r"opsmith (explain|bench) .*'f32\[", command):
            # A machine with a small cache may add a line, such as one about streaming stores.
            printed = iter(without_figures(done.stdout + done.stderr))
            assert all(entry in printed for entry in without_figures(shown)), done
        else:
            assert done.stdout + done.stderr == shown
        assert shown or done.returncode == 0


@pytest.mark.parametrize("excerpt", blocks(r"(?:c|c\+\+|cmake|\w+ excerpt)"))
def test_excerpts_are_from_programs_that_run(excerpt):
    files = [path for path in (ROOT / "examples").rglob("*") if path.is_file()]
    assert any(" ".join(excerpt.split()) in " ".join(path.read_text().split()) for path in files)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_generated_files_are_current():
    subprocess.run([sys.executable, ROOT / "tools/docs/generate.py", "--check"], check=True)
