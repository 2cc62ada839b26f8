"""What reductions and scans give, in NumPy.

`group(ufunc, array, identity)` combines the elements that belong to each result. For a scan, those
are the elements so far.
"""

import numpy as np
from arithmetic import Value, compared, fold, identity
from dtypes import I64

NOWHERE = I64.limits[1]


def identities(combiners, dtypes):
    names = {"argmax": ["max", "min"], "best": ["max", "min"], "argmin": ["min", "min"]}
    names |= {"compose": ["mul", "add"], "latest": ["add"]}
    hows = names[combiners] if isinstance(combiners, str) else combiners
    return [Value(identity(how, dtype)) for how, dtype in zip(hows, dtypes, strict=True)]


def best(dtype, terms, places, group):
    # The region compares, so halves that round alike tie.
    is_rounded = compared(terms, dtype).data != terms.data
    peak = fold("max", dtype, Value(terms.data, terms.unsure | is_rounded), group)
    unsure = peak.unsure | (peak.data != peak.data)
    first = fold("min", I64, Value(np.where(terms.data == peak.data, places.data, NOWHERE)), group)
    return [Value(peak.data, unsure), Value(first.data, unsure)]


def place(how, dtype, terms, places, group):
    """NaN wins, the first of equals wins, and no terms give -1."""
    terms = compared(terms, dtype)
    peak = fold(how, dtype, terms, group)
    wins = (terms.data == peak.data) | (terms.data != terms.data)
    first = fold("min", I64, Value(np.where(wins, places.data, NOWHERE)), group).data
    return [Value(np.where(first == NOWHERE, -1, first), peak.unsure)]


def reduced(combiners, dtypes, terms, group):
    if combiners == "best":
        return best(dtypes[0], *terms, group)
    if combiners in ("argmax", "argmin"):
        return place(combiners.removeprefix("arg"), dtypes[0], *terms, group)
    return [fold(*each, group) for each in zip(combiners, dtypes, terms, strict=True)]


def scanned(combiners, dtypes, terms, along):
    """Each term has the whole length of dimension `along`."""

    def group(ufunc, array, start):
        return ufunc.accumulate(np.broadcast_to(array, shape), along, start.dtype)

    shape = np.broadcast_shapes(*(np.shape(part) for term in terms for part in term))
    if combiners not in ("compose", "latest"):
        return reduced(combiners, dtypes, terms, group)
    rows = [np.moveaxis(np.broadcast_to(term.data, shape).copy(), along, 0) for term in terms]
    for at in range(1, shape[along]):
        if combiners == "latest":
            rows[0][at] = np.where(rows[0][at] != 0, rows[0][at], rows[0][at - 1])
        else:
            rows[1][at] += rows[0][at] * rows[1][at - 1]
            rows[0][at] *= rows[0][at - 1]
    # For floats, `compose` multiplies only by -1, 0 or 1. So the state is exact wherever the plain
    # sum of its terms is exact and finite.
    last = terms[-1]
    is_wild = ~np.isfinite(last.data) & (combiners == "compose")
    doubts = Value(last.data, last.unsure | terms[0].unsure | is_wild)
    unsure = fold("add", dtypes[-1], doubts, group).unsure
    return [Value(np.moveaxis(row, 0, along), unsure) for row in rows]
