"""The scalar functions that NumPy lacks, or has with another name or another meaning."""

import math

import numpy as np


def width(dtype):
    return 8 * dtype.stored.itemsize


def unsigned(dtype, x):
    return np.asarray(x).astype(f"u{dtype.stored.itemsize}").astype("u8")


def bits(dtype, x):
    """Along a new last dimension, the lowest first."""
    return unsigned(dtype, x)[..., None] >> np.arange(width(dtype), dtype="u8") & np.uint64(1)


def shifted(shift, beyond):
    def function(dtype, x, count):
        is_inside = (count >= 0) & (count < width(dtype))
        inside = shift(x, np.where(is_inside, count, 0).astype(dtype.held))
        return np.where(is_inside, inside, np.asarray(beyond(x)).astype(dtype.held))

    return function


def power(dtype, x, y):
    wrapped = np.power(unsigned(dtype, x), unsigned(dtype, y))
    return np.where((y < 0) & (x != 1) & (x != -1), np.uint64(0), wrapped)


ON_BITS = {
    "shl": shifted(np.left_shift, lambda x: 0),
    "shr": shifted(np.right_shift, lambda x: np.where(x < 0, -1, 0)),
    "popcount": lambda dtype, x: np.asarray(bits(dtype, x).sum(-1)),
    "clz": lambda dtype, x: np.asarray((bits(dtype, x)[..., ::-1].cumsum(-1) == 0).sum(-1)),
    "pow": power,
}
ELEMENTARY = {
    **{name: getattr(np, name) for name in "exp exp2 expm1 log log2 log10 log1p".split()},
    **{name: getattr(np, name) for name in "sin cos tan sinh cosh tanh".split()},
    **{"a" + name: getattr(np, "arc" + name) for name in "sin cos tan sinh cosh tanh tan2".split()},
    **{name: np.vectorize(getattr(math, name)) for name in ("erf", "erfc")},
    **{"pow": np.power, "rsqrt": lambda x: 1 / np.sqrt(x)},
}
