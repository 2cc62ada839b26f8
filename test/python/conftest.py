import os
import zlib

import numpy as np
import pytest

# The tests are of the compiler, and leave the user's cache alone.
os.environ["OPSMITH_CACHE_MB"] = "0"


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
