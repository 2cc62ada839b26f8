from pathlib import Path

import numpy as np
import pytest

import opsmith

INPUTS = Path(__file__).parent / "Inputs"


def test_a_stored_library_and_its_source():
    x = np.ones(2, "float32")
    stored = opsmith.load(INPUTS / "stored/libsmall.so")
    for library in stored, opsmith.jit(INPUTS / "small.mlir", cpu="native", reference=True):
        assert list(library) == ["scale"]
        assert library.scale(x).tolist() == [2, 2]
        assert library["scale"](x, by=3, out=np.empty_like(x)).tolist() == [3, 3]
        with pytest.raises(opsmith.Error):
            library.scale(x, out=x[:1])
