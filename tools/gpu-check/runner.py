"""Runs cases as processes with time limits, and records each one as soon as it ends."""

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

# A lost GPU can make every launch print an error, and the start and the end of that tell enough.
MOST_CHARACTERS = 40_000
# A case that would get less than this is not started.
LEAST_SECONDS = 3


@dataclass(frozen=True)
class Case:
    name: str
    command: Sequence[str | Path]
    seconds: float
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    case: Case
    # passed, skipped, FAILED or TIMED OUT. If its stage's time ran out: CUT SHORT or NOT RUN.
    verdict: str
    seconds: float = 0
    output: str = ""

    @property
    def is_good(self) -> bool:
        return self.verdict in ("passed", "skipped")


def wait_or_stop(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    """Returns the exit status, or None if the time ran out. The process's children end too."""
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        # On this signal, Python prints where it is.
        os.killpg(process.pid, signal.SIGABRT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        return None
    finally:
        # Nothing waits after this, since a hung GPU can keep a process from ending.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def run_case(case: Case, deadline: float) -> Result:
    start = time.monotonic()
    if deadline - start < LEAST_SECONDS:
        return Result(case, "NOT RUN")
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                case.command,
                env=os.environ | dict(case.environment),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            return Result(case, "FAILED", output=f"{error}\n")
        status = wait_or_stop(process, min(case.seconds, deadline - start))
        log.seek(0)
        output = log.read()
    if len(output) > MOST_CHARACTERS:
        output = f"{output[: MOST_CHARACTERS // 2]}\n[...]\n{output[-MOST_CHARACTERS // 2 :]}"
    if status is None:
        verdict = "TIMED OUT" if case.seconds < deadline - start else "CUT SHORT"
    elif status:
        verdict, output = "FAILED", f"{output}The exit status was {status}.\n"
    else:
        verdict = "skipped" if re.search(r"^OK \(skipped=", output, re.MULTILINE) else "passed"
    return Result(case, verdict, time.monotonic() - start, output)


class Report:
    """The files in the output folder. They are whole after each case, in case the run is killed."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.Lock()
        self.results: list[Result] = []
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("summary.md", "log.txt", "failures.txt", "timings.md"):
            (folder / name).write_text("")

    def append(self, name: str, text: str) -> None:
        with (self.folder / name).open("a") as file:
            file.write(text)

    def add(self, result: Result) -> None:
        name, verdict = result.case.name, result.verdict
        entry = f"== {name}: {verdict}\n{result.output}\n"
        with self.lock:
            self.results.append(result)
            print(f"{verdict:9} {result.seconds:5.1f} s  {name}", flush=True)
            self.append("summary.md", f"| {name} | {verdict} | {result.seconds:.1f} |\n")
            self.append("log.txt", entry)
            if not result.is_good:
                self.append("failures.txt", entry)
            self.append("timings.md", "".join(re.findall(r"^\| .* \|\n", result.output, re.M)))

    def totals(self) -> str:
        counts = Counter(result.verdict for result in self.results)
        return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())


def run_cases(cases: Sequence[Case], jobs: int, deadline: float, report: Report) -> None:
    with ThreadPoolExecutor(jobs) as threads:
        list(threads.map(lambda case: report.add(run_case(case, deadline)), cases))
