"""Runs clang-tidy on every source of the build: python tools/tidy.py CLANG_TIDY BUILD_FOLDER.

clang-tidy spends about ten seconds on MLIR's headers for each file, and under one on the file
itself. So the MLIR sources of a folder are checked as one file that includes them all. A batch that
fails is halved and tried again. It may fail only because two of its files use one private name, so
a finding counts only once it shows in a single file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"
NOT_OURS = re.compile("/nanobind/|precompiled|cmake_pch")

Flags = tuple[str, ...]


def find_batches(build: Path) -> list[tuple[Flags, list[Path]]]:
    """Sources that share a folder and their compiler's flags. The largest batch comes first."""
    batches: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if NOT_OURS.search(entry["file"]):
            continue
        source, command = Path(entry["file"]), shlex.split(entry["command"])
        # LLVM and MLIR each have a `Value`, so only one of their namespaces can be opened.
        opened = re.findall(r"^using namespace (llvm|mlir);", source.read_text(), re.MULTILINE)
        if opened == ["mlir"]:
            batches[source.parent, tuple(command[1 : command.index("-o")])].append(source)
        else:
            batches[source, ()] = [source]
    found = [(flags, sources) for (_, flags), sources in batches.items()]
    return sorted(found, key=lambda batch: -len(batch[1]))


def check(tidy: list[str], flags: Flags, sources: list[Path]) -> bool:
    """Prints the findings, and returns whether there were none."""
    if len(sources) == 1:
        done = subprocess.run([*tidy, sources[0]], capture_output=True, text=True)
        if done.returncode:
            print(done.stdout + done.stderr, flush=True)
        return done.returncode == 0
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as batch:
        print(*(f'#include "{source}"' for source in sources), sep="\n", file=batch, flush=True)
        if subprocess.run([*tidy, batch.name, "--", *flags], capture_output=True).returncode == 0:
            return True
    half = len(sources) // 2
    return check(tidy, flags, sources[:half]) & check(tidy, flags, sources[half:])


def main() -> int:
    build = Path(sys.argv[2]).resolve()
    tidy = [sys.argv[1], "--quiet", f"--config-file={CONFIG}", "-p", str(build)]
    tidy += [f"--extra-arg-before=-isystem{build / path}" for path in ("lint", "lint/opsmith")]
    batches = find_batches(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda batch: check(tidy, *batch), batches))
    print(f"clang-tidy checked {sum(len(sources) for _, sources in batches)} files")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
