import os
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest

# The tests are of the compiler, and leave the user's cache alone.
os.environ["OPSMITH_CACHE_MB"] = "0"


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed copy, which has been moved since."""
    folder, build = tmp_path_factory.mktemp("installed"), Path(__file__).parents[1] / "build"
    command = ["cmake", "--install", build, "--prefix", folder / "first"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (folder / "first").rename(folder / "opsmith")


def pytest_addoption(parser):
    parser.addoption("--source", help="what test/wheel has pip build: a folder or a git URL")
    parser.addoption("--build-dir", help="a build of that folder, for pip to go on from")
