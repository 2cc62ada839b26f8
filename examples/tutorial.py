import numpy as np

import opsmith
from opsmith.lang import Float, empty, sizes, sqrt

T = Float("T")
batch, n = sizes("*batch n")


@opsmith.op
def normalize(x: T[batch, n], least: T = 1e-12) -> T[batch, n]:
    """Brings each row to length 1."""
    out = empty(T[batch, n])
    for b in range(batch):
        length = sqrt(sum(x[b, i] ** 2 for i in range(n)))
        for i in range(n):
            out[b, i] = x[b, i] / max(length, least)
    return out


if __name__ == "__main__":
    x = np.array([[3.0, 4], [0, 0]])
    assert normalize(x).tolist() == normalize.interpret(x).tolist() == [[0.6, 0.8], [0, 0]]
