"""tools/gpu-check, in the simulator and with cases that go wrong."""

import runpy
import shutil
import subprocess
import sys
import time

from commands import output_of
from environments import ROOT

runner = runpy.run_path(str(ROOT / "tools/gpu-check/runner.py"))


def test_it_passes_in_the_simulator_from_the_tree_and_the_wheel_alone(wheel, tmp_path):
    """The copy of the tree has no build. LLVM's libraries and the network are hidden."""
    tree, results = tmp_path / "tree", tmp_path / "results"
    for name in output_of("git", "-C", ROOT, "ls-files", "-z").split("\0")[:-1]:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tree / name)
    shutil.copy(wheel, tree)
    assert sum(path.stat().st_size for path in tree.rglob("*") if path.is_file()) < 60e6

    hide = """for file in $(realpath /usr/lib/*/lib{LLVM,MLIR}*.so* -qe | sort -u); do
                mount --bind /dev/null "$file"
              done
              for folder in /usr/lib/llvm-* "$0"/build/{bin,lib,python}; do
                mount -t tmpfs hidden "$folder"
              done
              exec "$@" """
    alone = ["unshare", "--map-root-user", "--mount", "--net", "bash", "-euc", hide, ROOT]
    script = [sys.executable, "tools/gpu-check/run.py", wheel.name, results]
    stages = ["standard", "jit", "gallery", "generated", "sanitizer", "timings", "peers"]
    flags = ["--on=simulator", "--generated=10", "--stages", *stages]
    done = subprocess.run([*alone, *script, *flags], cwd=tree)
    assert done.returncode == 0, (results / "failures.txt").read_text()
    summary = (results / "summary.md").read_text()
    assert "on the simulator, with no GPU" in summary
    for case in [
        "Sums.test_products",
        "Jit.test_loaded_indices",
        "Tiles.test_attention",
        "generated ops 0 to 9",
    ]:
        assert f"{case} | passed |" in summary
    timings = (results / "timings.md").read_text()
    assert "| eye 8 | " in timings and "| softmax 1x50257 | " in timings


def test_a_case_that_goes_wrong_stops_no_other(tmp_path):
    case, report = runner["Case"], runner["Report"](tmp_path)
    cases = [
        case("crash", ["sh", "-c", r"printf 'last words \377\n'; kill -SEGV $$"], 9),
        case(
            "hang", [sys.executable, "-X", "faulthandler", "-c", "import time; time.sleep(600)"], 1
        ),
        case("absent", ["/no/such/program"], 9),
        case("flood", ["sh", "-c", "seq 1000000; exit 1"], 9),
        case("good", ["echo", "| a row |"], 9),
    ]
    runner["run_cases"](cases, 1, time.monotonic() + 60, report)
    late = [case("long", ["sleep", "600"], 9), case("late", ["true"], 9)]
    runner["run_cases"](late, 1, time.monotonic() + 3.2, report)
    assert report.totals() == "3 FAILED, 1 TIMED OUT, 1 passed, 1 CUT SHORT, 1 NOT RUN"
    failures = (tmp_path / "failures.txt").read_text()
    for text in ["last words", 'File "<string>", line 1', "/no/such/program", "\n1000000\n"]:
        assert text in failures
    assert "good" not in failures and len(failures) < 50_000
    assert (tmp_path / "timings.md").read_text() == "| a row |\n"
