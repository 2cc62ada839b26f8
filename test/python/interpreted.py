"""Checks that call an `@opsmith.op` both compiled and interpreted."""

import copy

import numpy as np
import pytest
from support import assert_identical


def agreed(op, *arguments, **keywords):
    """The op's results, which must be those of its interpreted function."""
    results, expected = op(*arguments, **keywords), op.interpret(*arguments, **keywords)
    pairs = zip(results, expected, strict=True) if type(results) is tuple else [(results, expected)]
    for result, wanted in pairs:
        assert result.dtype == wanted.dtype
        if result.dtype.kind in "fc":
            np.testing.assert_allclose(result, wanted, rtol=8 * np.finfo(result.dtype).eps)
        else:
            assert_identical(result, wanted)
    return results


def listed(op, *arguments, **keywords):
    results = agreed(op, *arguments, **keywords)
    return [x.tolist() for x in results] if type(results) is tuple else results.tolist()


def assert_same(actual, expected):
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert_identical(np.asarray(actual), np.asarray(expected))


def gives(expected, op, *arguments, **keywords):
    for run in (op, op.interpret):
        assert_same(run(*arguments, **keywords), expected)


def writes(expected, op, target, *arguments, **keywords):
    for run in (op, op.interpret):
        assert run(written := copy.deepcopy(target), *arguments, **keywords) is None
        assert_same(written, expected)


def refuses(error, message, op, *arguments, **keywords):
    for run in (op, op.interpret):
        with pytest.raises(error, match=message):
            run(*arguments, **keywords)
