import os
import re
import subprocess
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

# The tests are of the compiler, and leave the user's cache alone.
os.environ["OPSMITH_CACHE_MB"] = "0"


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def threads(request):
    """Opsmith shares PyTorch's OpenMP runtime, and so its thread count. Pass it indirectly."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed copy, which has been moved since."""
    folder, build = tmp_path_factory.mktemp("installed"), Path(__file__).parents[1] / "build"
    command = ["cmake", "--install", build, "--prefix", folder / "first"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (folder / "first").rename(folder / "opsmith")


def pytest_addoption(parser):
    parser.addoption("--wheel", help="the wheel that test/wheel tests")
    parser.addoption("--source", help="a folder or a git URL, for pip to build that wheel from")


def pytest_terminal_summary(terminalreporter):
    """A green run on a machine without AVX-512 has not tried that code, and must say so."""
    reasons = [str(report.longrepr) for report in terminalreporter.stats.get("skipped", [])]
    counts = Counter(cpu for text in reasons for cpu in re.findall(r"cannot run (\S+) code", text))
    for cpu, count in sorted(counts.items()):
        terminalreporter.write_line(
            f"NOT TESTED: {cpu} code, which this machine cannot run ({count} tests skipped)",
            yellow=True,
        )
