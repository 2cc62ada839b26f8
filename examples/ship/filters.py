import opsmith
from opsmith.lang import Float, empty, sizes

T = Float("T")
batch, n = sizes("*batch n")


@opsmith.op
def smooth(x: T[batch, n]) -> T[batch, n - 2]:
    """The mean of each three neighbours in a row."""
    out = empty(T[batch, n - 2])
    for b in range(batch):
        for i in range(n - 2):
            out[b, i] = (x[b, i] + x[b, i + 1] + x[b, i + 2]) / 3
    return out
