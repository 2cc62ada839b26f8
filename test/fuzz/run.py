"""Runs the fuzzers of a sanitized build side by side: run.py BUILD SECONDS."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
build, seconds = Path(sys.argv[1]), int(sys.argv[2])
folder = build / "fuzz"


def seed_sources(corpus):
    """Each def of the project, valid or not, with its functions, and each of their words."""
    words = set()
    for path in ROOT.glob("[eot]*/**/*.mlir"):
        text = re.sub(r"//.*\n", "", path.read_text())
        parts = re.split(r"(?=^opsmith\.(?:def|func) )", text, flags=re.MULTILINE)[1:]
        functions = {part.split()[1].partition("(")[0]: part for part in parts if ".func " in part}
        defs = [
            part + "".join(each for name, each in functions.items() if name + "(" in part)
            for part in parts
            if part.startswith("opsmith.def")
        ]
        for number, each in enumerate(defs):
            (corpus / f"{path.stem}-{number}").write_text(each)
            words |= set(re.findall(r"(?<![%@\w])[a-z][\w.]+", re.sub('".*"', "", each)))
    words |= {"9223372036854775807", "-9223372036854775808", "4294967296", "1e-5", ".5"}
    words |= {"!=", "**", "<<", ">>", "<=", "+=", "&", "^", "~", " if ", " else ", " for "}
    (folder / "words").write_text("".join(f'"{word}"\n' for word in sorted(words)))
    return [f"-dict={folder}/words", "-max_len=2048"]


def start(name):
    corpus = folder / name
    corpus.mkdir(parents=True, exist_ok=True)
    flags = seed_sources(corpus) if name == "source" else ["-max_len=512", "-len_control=0"]
    flags += [f"-max_total_time={seconds}", "-timeout=60", f"-artifact_prefix={folder}/{name}-"]
    with (folder / f"{name}.log").open("w") as log:
        return subprocess.Popen([build / f"bin/opsmith-fuzz-{name}", *flags, corpus], stderr=log)


running = {name: start(name) for name in ("source", "binding")}
for name, process in running.items():
    shown = 60 if process.wait() else 2
    print(
        name, *(folder / f"{name}.log").read_text(errors="replace").splitlines()[-shown:], sep="\n"
    )
sys.exit(any(process.returncode for process in running.values()))
