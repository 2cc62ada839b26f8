"""Kernels from many fields, written as a Numba user would write them, against NumPy.

Their loops are deliberately untuned: each tests a spelling that a newcomer is likely to try.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import opsmith
from opsmith.lang import (
    Float,
    argmax,
    boolean,
    empty,
    empty_like,
    floor,
    full,
    i32,
    i64,
    inf,
    sigmoid,
    sizes,
    sqrt,
    tanh,
    u8,
    u32,
    zeros,
    zeros_like,
)

T = Float("T")
b, c, d, f, h, k, m, n, r, s, w = sizes("b c d f h k m n r s w")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def integers(end, *shape):
    return np.random.default_rng(shape).integers(end, size=shape, dtype=np.uint8)


def close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


@opsmith.op
def depthwise_conv(x: T[b, c, h, w], weight: T[c, r, s], bias: T[c]):
    out = empty(T[b, c, h - r + 1, w - s + 1])
    for e in range(b):
        for ch in range(c):
            for i in range(h - r + 1):
                for j in range(w - s + 1):
                    acc = bias[ch]
                    for u in range(r):
                        for v in range(s):
                            acc += x[e, ch, i + u, j + v] * weight[ch, u, v]
                    out[e, ch, i, j] = max(acc, 0)
    return out


def test_depthwise_conv():
    x, weight, bias = normal(2, 3, 6, 21), normal(3, 2, 3), normal(3)
    windows = sliding_window_view(x, (2, 3), (2, 3))
    expected = np.einsum("bcijuv,cuv->bcij", windows, weight) + bias[:, None, None]
    close(depthwise_conv(x, weight, bias), np.maximum(expected, 0))


@opsmith.op
def causal_conv(x: T[b, c, n], weight: T[f, c, k], dilation: int):
    out = zeros(T[b, f, n])
    for e in range(b):
        for o in range(f):
            for ch in range(c):
                for tap in range(k):
                    for t in range(n):
                        if t - tap * dilation >= 0:
                            out[e, o, t] += weight[o, ch, tap] * x[e, ch, t - tap * dilation]
    return out


def test_causal_conv():
    x, weight = normal(2, 5, 37), normal(7, 5, 3)
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (4, 0)]), 5, 2)[..., ::-2]
    close(causal_conv(x, weight, 2), np.einsum("bctk,fck->bft", windows, weight))


@opsmith.op
def batch_norm_columns(x: T[n, c], gamma: T[c], beta: T[c], eps: float = 1e-5):
    out = empty_like(x)
    for j in range(c):
        mean = 0.0
        for i in range(n):
            mean += x[i, j]
        mean /= n
        var = 0.0
        for i in range(n):
            var += (x[i, j] - mean) ** 2
        scale = gamma[j] / sqrt(var / n + eps)
        for i in range(n):
            out[i, j] = (x[i, j] - mean) * scale + beta[j]
    return out


def test_batch_norm_columns():
    x = normal(23, 19)
    gamma, beta = normal(2, 19)
    expected = (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5) * gamma + beta
    close(batch_norm_columns(x, gamma, beta), expected)


@opsmith.op
def kmeans_step(x: T[n, d], centers: T[k, d]):
    labels = empty(i64[n])
    sums = zeros(T[k, d])
    counts = zeros(i64[k])
    for i in range(n):
        best, best_dist = 0, inf
        for j in range(k):
            dist = 0.0
            for p in range(d):
                dist += (x[i, p] - centers[j, p]) ** 2
            if dist < best_dist:
                best, best_dist = j, dist
        labels[i] = best
        counts[best] += 1
        for p in range(d):
            sums[best, p] += x[i, p]
    for j in range(k):
        for p in range(d):
            sums[j, p] /= max(counts[j], 1)
    return sums, labels


def test_kmeans_step():
    x, centers = normal(70, 3), normal(5, 3)
    centers[4] = 100  # This cluster stays empty.
    nearest = ((x[:, None] - centers) ** 2).sum(2).argmin(1)
    means, labels = kmeans_step(x, centers)
    assert_array_equal(labels, nearest)
    close(means, [x[nearest == j].sum(0) / max((nearest == j).sum(), 1) for j in range(5)])


@opsmith.op
def edit_distance(x: u8[b, m], y: u8[b, n]):
    out = empty(i32[b])
    for e in range(b):
        table = empty(i32[m + 1, n + 1])
        for i in range(m + 1):
            table[i, 0] = i
        for j in range(n + 1):
            table[0, j] = j
        for i in range(1, m + 1):
            for j in range(1, n + 1):
                cost = 0 if x[e, i - 1] == y[e, j - 1] else 1
                table[i, j] = min(
                    table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost
                )
        out[e] = table[m, n]
    return out


def test_edit_distance():
    x, y = integers(3, 19, 7), integers(3, 19, 9)
    steps = np.arange(10)
    row = np.tile(steps, (19, 1))
    for i in range(7):
        row[:, 1:] = np.minimum(row[:, 1:] + 1, row[:, :-1] + (x[:, i, None] != y))
        row[:, 0] = i + 1
        row = np.minimum.accumulate(row - steps, 1) + steps
    assert_array_equal(edit_distance(x, y), row[:, -1])


@opsmith.op
def sort_rows(x: T[m, n]):
    out = x.copy()
    for row in range(m):
        for i in range(1, n):
            key = out[row, i]
            j = i - 1
            while j >= 0 and out[row, j] > key:
                out[row, j + 1] = out[row, j]
                j -= 1
            out[row, j + 1] = key
    return out


def test_sort_rows():
    x = normal(19, 13)
    assert_array_equal(sort_rows(x), np.sort(x))


def iou(p, q):
    width = max(0, min(p[2], q[2]) - max(p[0], q[0]))
    height = max(0, min(p[3], q[3]) - max(p[1], q[1]))
    both = width * height
    return both / ((p[2] - p[0]) * (p[3] - p[1]) + (q[2] - q[0]) * (q[3] - q[1]) - both)


@opsmith.op
def nms(boxes: T[n, 4], threshold: float):
    keep = full(boolean[n], True)
    for i in range(n):
        if not keep[i]:
            continue
        for j in range(i + 1, n):
            if iou(boxes[i], boxes[j]) > threshold:
                keep[j] = False
    return keep


def test_nms():
    corners = normal(60, 2)
    low, high = corners, corners + 1 + abs(normal(2, 60).T)
    both = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
    area = (high - low).prod(1)
    overlaps = both / (area[:, None] + area - both) > 0.3
    keep = np.zeros(60, bool)
    for i in range(60):
        keep[i] = not overlaps[i, keep].any()
    assert 1 < keep.sum() < 60
    assert_array_equal(nms(np.hstack([low, high]), 0.3), keep)


@opsmith.op
def compact(x: T[n], threshold: T):
    out = zeros(T[n])
    count = 0
    for i in range(n):
        if x[i] > threshold:
            out[count] = x[i]
            count += 1
    return out, count


def test_compact():
    x = normal(50)
    kept = x[x > 0.25]
    out, count = compact(x, 0.25)
    assert count == len(kept)
    assert_array_equal(out, np.pad(kept, (0, 50 - len(kept))))


@opsmith.op
def deposit(points: T[n, 2], mass: T[n], size: int):
    grid = zeros(T[size, size])
    for p in range(n):
        x, y = points[p, 0] * size, points[p, 1] * size
        i, j = int(floor(x)), int(floor(y))
        fx, fy = x - i, y - j
        grid[i % size, j % size] += mass[p] * (1 - fx) * (1 - fy)
        grid[(i + 1) % size, j % size] += mass[p] * fx * (1 - fy)
        grid[i % size, (j + 1) % size] += mass[p] * (1 - fx) * fy
        grid[(i + 1) % size, (j + 1) % size] += mass[p] * fx * fy
    return grid


def test_deposit():
    points, mass = normal(40, 2), normal(40)
    apart = (points[:, :, None] * 8 - np.arange(8)) % 8
    shares = np.maximum(1 - np.minimum(apart, 8 - apart), 0)
    close(deposit(points, mass, 8), np.einsum("p,pi,pj->ij", mass, shares[:, 0], shares[:, 1]))


@opsmith.op
def elman(x: T[s, b, d], wx: T[h, d], wh: T[h, h], bias: T[h]):
    out = empty(T[s, b, h])
    for t in range(s):
        for e in range(b):
            for j in range(h):
                acc = bias[j] + sum(wx[j, p] * x[t, e, p] for p in range(d))
                if t > 0:
                    acc += sum(wh[j, p] * out[t - 1, e, p] for p in range(h))
                out[t, e, j] = tanh(acc)
    return out


def test_elman():
    x, wx, wh, bias = normal(4, 3, 5), normal(11, 5), normal(11, 11) / 4, normal(11)
    states = [np.zeros((3, 11))]
    for step in x:
        states.append(np.tanh(step @ wx.T + states[-1] @ wh.T + bias))
    close(elman(x, wx, wh, bias), states[1:])


@opsmith.op
def lstm_cell(gates: T[b, 4 * h], cell: T[b, h]):
    hidden, state = empty_like(cell), empty_like(cell)
    for e in range(b):
        for j in range(h):
            i, forget, g, o = [gates[e, q * h + j] for q in range(4)]
            state[e, j] = sigmoid(forget) * cell[e, j] + sigmoid(i) * tanh(g)
            hidden[e, j] = sigmoid(o) * tanh(state[e, j])
    return hidden, state


def test_lstm_cell():
    gates, cell = normal(3, 44), normal(3, 11)
    i, forget, _, o = np.split(1 / (1 + np.exp(-gates)), 4, 1)
    expected = forget * cell + i * np.tanh(gates[:, 22:33])
    hidden, state = lstm_cell(gates, cell)
    close(state, expected)
    close(hidden, o * np.tanh(expected))


@opsmith.op
def fnv1a(data: u8[m, n]):
    out = empty(u32[m])
    for i in range(m):
        state = np.uint32(2166136261)
        for byte in data[i]:
            state = (state ^ byte) * np.uint32(16777619)
        out[i] = state ^ (state >> 16)
    return out


def test_fnv1a():
    data = integers(256, 37, 11)
    state = np.full(37, 2166136261, np.uint32)
    for column in data.T:
        state = (state ^ column) * np.uint32(16777619)
    assert_array_equal(fnv1a(data), state ^ (state >> 16))


@opsmith.op
def manhattan(x: T[m, d], y: T[n, d]):
    out = zeros(T[m, n])
    for i in range(m):
        for j in range(n):
            for p in range(d):
                out[i, j] += abs(x[i, p] - y[j, p])
    return out


def test_manhattan():
    x, y = normal(9, 21), normal(13, 21)
    close(manhattan(x, y), abs(x[:, None] - y).sum(2))


@opsmith.op
def floyd_warshall(weights: T[n, n]):
    dist = weights.copy()
    for via in range(n):
        for i in range(n):
            for j in range(n):
                dist[i, j] = min(dist[i, j], dist[i, via] + dist[via, j])
    return dist


def test_floyd_warshall():
    weights = dist = abs(normal(13, 13))
    for via in range(13):
        dist = np.minimum(dist, dist[:, via, None] + dist[via])
    close(floyd_warshall(weights), dist)


@opsmith.op
def viterbi(emit: T[b, n, s], move: T[s, s]):
    path = empty(i64[b, n])
    for e in range(b):
        score = empty(T[n, s])
        back = empty(i64[n, s])
        score[0] = emit[e, 0]
        for t in range(1, n):
            for j in range(s):
                best = argmax(score[t - 1, i] + move[i, j] for i in range(s))
                back[t, j] = best
                score[t, j] = score[t - 1, best] + move[best, j] + emit[e, t, j]
        state = argmax(score[n - 1])
        for t in range(n - 1, 0, -1):
            path[e, t] = state
            state = back[t, state]
        path[e, 0] = state
    return path


def test_viterbi():
    emit, move = normal(19, 5, 3), normal(3, 3)
    paths = np.array(list(np.ndindex((3,) * 5)))
    scores = emit[:, np.arange(5), paths].sum(2) + move[paths[:, :-1], paths[:, 1:]].sum(1)
    chosen = np.ravel_multi_index(viterbi(emit, move).T, (3,) * 5)
    close(scores[np.arange(19), chosen], scores.max(1))


@opsmith.op
def life(board: u8[h, w]):
    out = empty_like(board)
    for i in range(h):
        for j in range(w):
            around = 0
            for di in (-1, 0, 1):
                for dj in (-1, 0, 1):
                    if di != 0 or dj != 0:
                        around += board[(i + di) % h, (j + dj) % w]
            out[i, j] = around == 3 or (around == 2 and board[i, j] == 1)
    return out


def test_life():
    board = integers(2, 7, 70)
    around = sliding_window_view(np.pad(board, 1, "wrap"), (3, 3)).sum((2, 3)) - board
    assert_array_equal(life(board), (around == 3) | (around == 2) & (board == 1))


@opsmith.op
def knapsack(weights: i64[n], values: T[n], capacity: int):
    best = zeros(T[capacity + 1])
    for i in range(n):
        for room in range(capacity, weights[i] - 1, -1):
            best[room] = max(best[room], best[room - weights[i]] + values[i])
    return best


def test_knapsack():
    weights, values = np.int64([3, 1, 4, 25, 5, 9]), abs(normal(6))
    subsets = np.array(list(np.ndindex((2,) * 6)))
    expected = [(subsets @ values)[subsets @ weights <= room].max() for room in range(21)]
    close(knapsack(weights, values, 20), expected)


@opsmith.op
def cholesky(a: T[b, n, n]):
    low = zeros_like(a)
    for e in range(b):
        for i in range(n):
            for j in range(i + 1):
                rest = a[e, i, j] - sum(low[e, i, p] * low[e, j, p] for p in range(j))
                if i == j:
                    low[e, i, j] = math.sqrt(rest)
                else:
                    low[e, i, j] = rest / low[e, j, j]
    return low


def test_cholesky():
    x = normal(11, 6, 6)
    a = x @ x.transpose(0, 2, 1) + np.eye(6, dtype=np.float32)
    close(cholesky(a), np.linalg.cholesky(a))
