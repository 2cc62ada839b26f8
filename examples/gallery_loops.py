"""The gallery's ops again, as the plain loops that one would give to Numba.

Each takes the same arguments as its twin in `opsmith.gallery`, and runs about as fast.
"""

from typing import Any

import opsmith
from opsmith.lang import (
    Float,
    OneOf,
    Real,
    cos,
    empty,
    erfc,
    exp,
    f16,
    f32,
    f64,
    i8,
    i32,
    i64,
    inf,
    log,
    popcount,
    rint,
    rsqrt,
    sin,
    sizes,
    sqrt,
    tanh,
    u8,
    u32,
    u64,
    zeros,
)  # fmt: skip

T: Any = Float("T")
R: Any = Real("R")
Id: Any = OneOf("Id", i32, i64)
Offset: Any = OneOf("Offset", i32, i64)
Word: Any = OneOf("Word", i64, u64)
shape, batch, space = sizes("*shape *batch *space")
b, c, d, h, k, m, n, s, w = sizes("b c d h k m n s w")
count, ends, group, groups, heads, shared = sizes("count ends group groups heads shared")

# Networks


@opsmith.op
def gelu(x: T[shape]) -> T[shape]:
    out = empty(T[shape])
    for i in range(shape):
        out[i] = 0.5 * x[i] * erfc(x[i] * -sqrt(0.5))
    return out


@opsmith.op
def rope(x: T[batch, s, 2 * d], positions: Id[s], base: float) -> T[batch, s, 2 * d]:
    rate, cosine, sine = empty(f64[d]), empty(T[s, d]), empty(T[s, d])
    for p in range(d):
        rate[p] = base ** (-p / d)
    for t in range(s):
        for p in range(d):
            angle = positions[t] * rate[p]
            cosine[t, p], sine[t, p] = cos(angle), sin(angle)
    out = empty(T[batch, s, 2 * d])
    for e in range(batch):
        for t in range(s):
            for p in range(d):
                u, v = x[e, t, p], x[e, t, p + d]
                out[e, t, p] = u * cosine[t, p] - v * sine[t, p]
                out[e, t, p + d] = v * cosine[t, p] + u * sine[t, p]
    return out


@opsmith.op
def attention(
    q: T[b, shared * group, m, d],
    keys: T[b, shared, n, d],
    v: T[b, shared, n, d],
    scale: T,
    causal: bool = False,
) -> T[b, shared * group, m, d]:
    out = empty(T[b, shared * group, m, d])
    for e in range(b):
        for head in range(shared * group):
            source = head // group
            for i in range(m):
                seen = i + n - m + 1 if causal else n
                scores = empty(T[n])
                peak = -inf
                for j in range(seen):
                    dot = 0.0
                    for p in range(d):
                        dot += q[e, head, i, p] * keys[e, source, j, p]
                    scores[j] = scale * dot
                    peak = max(peak, scores[j])
                total = 0.0
                for j in range(seen):
                    scores[j] = exp(scores[j] - peak)
                    total += scores[j]
                for p in range(d):
                    mix = 0.0
                    for j in range(seen):
                        mix += scores[j] * v[e, source, j, p]
                    out[e, head, i, p] = mix / total
    return out


@opsmith.op
def local_attention(
    q: T[b, heads, n, d],
    keys: T[b, heads, n, d],
    v: T[b, heads, n, d],
    slopes: T[heads],
    window: int,
    cap: T,
) -> T[b, heads, n, d]:
    assert window > 0, "the window must be positive"
    out = zeros(T[b, heads, n, d])
    for e in range(b):
        for head in range(heads):
            for i in range(n):
                first = max(i - window + 1, 0)
                scores = empty(T[n])
                peak = -inf
                for j in range(first, i + 1):
                    dot = 0.0
                    for p in range(d):
                        dot += q[e, head, i, p] * keys[e, head, j, p]
                    scores[j] = cap * tanh(dot / (cap * sqrt(d))) - slopes[head] * (i - j)
                    peak = max(peak, scores[j])
                total = 0.0
                for j in range(first, i + 1):
                    scores[j] = exp(scores[j] - peak)
                    total += scores[j]
                for j in range(first, i + 1):
                    for p in range(d):
                        out[e, head, i, p] += scores[j] * v[e, head, j, p]
                for p in range(d):
                    out[e, head, i, p] /= total
    return out


@opsmith.op
def linear_cross_entropy(x: T[m, d], weight: T[n, d], labels: Id[m]) -> T[m]:
    loss, logits = empty(T[m]), empty(T[n])
    for i in range(m):
        peak = -inf
        for j in range(n):
            dot = 0.0
            for p in range(d):
                dot += x[i, p] * weight[j, p]
            logits[j] = dot
            if dot > peak:
                peak = dot
        total = 0.0
        for j in range(n):
            total += exp(logits[j] - peak)
        loss[i] = peak - logits[labels[i]] + log(total)
    return loss


@opsmith.op
def group_norm(
    x: T[b, groups * c, space], groups: int, weight: T[groups * c], bias: T[groups * c],
    eps: T = 1e-5,
) -> T[b, groups * c, space]:  # fmt: skip
    assert groups > 0, "groups must be positive"
    out = empty(T[b, groups * c, space])
    for e in range(b):
        for g in range(groups):
            channels = range(g * c, (g + 1) * c)
            mean = 0.0
            for i in channels:
                for p in range(space):
                    mean += x[e, i, p]
            mean /= c * space
            variance = 0.0
            for i in channels:
                for p in range(space):
                    variance += (x[e, i, p] - mean) ** 2
            scale = rsqrt(variance / (c * space) + eps)
            for i in channels:
                for p in range(space):
                    out[e, i, p] = (x[e, i, p] - mean) * scale * weight[i] + bias[i]
    return out


@opsmith.op
def matmul_int8(left: i8[m, k], right: i8[n, k]) -> i32[m, n]:
    out = zeros(i32[m, n])
    for i in range(m):
        for j in range(n):
            for p in range(k):
                out[i, j] += i32(left[i, p]) * i32(right[j, p])
    return out


@opsmith.op
def matvec_int4(packed: u8[n, groups, 16], scales: f16[n, groups], x: T[groups * 2 * 16]) -> T[n]:
    out = empty(T[n])
    for i in range(n):
        total = 0.0
        for g in range(groups):
            scale = T(scales[i, g])
            for j in range(16):
                low, high = T(packed[i, g, j] & 15) - 8, T(packed[i, g, j] >> 4) - 8
                total += scale * (low * x[32 * g + j] + high * x[32 * g + j + 16])
        out[i] = total
    return out


@opsmith.op
def embedding_bag(table: T[n, d], ids: Id[count], offsets: Offset[ends]) -> T[ends - 1, d]:
    out = zeros(T[ends - 1, d])
    for bag in range(ends - 1):
        for p in range(offsets[bag], offsets[bag + 1]):
            row = ids[p]
            for j in range(d):
                out[bag, j] += table[row, j]
    return out


@opsmith.op
def selective_scan(
    u: T[b, s, d], delta: T[b, s, d], a: T[d, n], feed: T[b, s, n], read: T[b, s, n]
) -> T[b, s, d]:
    out = empty(T[b, s, d])
    for e in range(b):
        for i in range(d):
            state = zeros(T[n])
            for t in range(s):
                step, total = delta[e, t, i], 0.0
                for j in range(n):
                    state[j] = exp(step * a[i, j]) * state[j] + step * u[e, t, i] * feed[e, t, j]
                    total += state[j] * read[e, t, j]
                out[e, t, i] = total
    return out


def philox(counter: u64, key: u64) -> u32:
    """The first word of Philox4x32-10."""
    w0, w1, w2, w3 = u32(counter), u32(counter >> 32), u32(0), u32(0)
    k0, k1 = u32(key), u32(key >> 32)
    for _ in range(10):
        first, second = u64(w0) * 0xD2511F53, u64(w2) * 0xCD9E8D57
        w0, w1 = u32(second >> 32) ^ w1 ^ k0, u32(second)
        w2, w3 = u32(first >> 32) ^ w3 ^ k1, u32(first)
        k0, k1 = k0 + 0x9E3779B9, k1 + 0xBB67AE85
    return w0


@opsmith.op
def dropout(x: T[shape], p: float, seed: u64) -> T[shape]:
    out = empty(T[shape])
    for i in range(shape):
        draw = f32(i32(philox(u64(i), seed) >> 8)) / 2**24
        if f64(draw) >= p:
            out[i] = x[i] / (1 - p)
        else:
            out[i] = 0
    return out


def outranks(u: R, v: R) -> Any:
    return u > v or (u != u and v == v)


@opsmith.op
def topk(x: R[batch, n], k: int) -> tuple[R[batch, k], i64[batch, k]]:
    assert k <= n, f"a row has only {n} elements"
    values, places = empty(R[batch, k]), empty(i64[batch, k])
    for e in range(batch):
        for i in range(n):
            v, slot = x[e, i], min(i, k)
            while slot > 0 and outranks(v, values[e, slot - 1]):
                if slot < k:
                    values[e, slot], places[e, slot] = values[e, slot - 1], places[e, slot - 1]
                slot -= 1
            if slot < k:
                values[e, slot], places[e, slot] = v, i
    return values, places


# Images


@opsmith.op
def blur(x: T[h, w], taps: T[k]) -> T[h, w]:
    assert k % 2 == 1, f"the number of taps must be odd, got {k}"
    radius = k // 2
    rows, out = empty(T[h, w]), empty(T[h, w])
    for i in range(h):
        for j in range(w):
            total = 0.0
            for p in range(k):
                total += taps[p] * x[i, min(max(j + p - radius, 0), w - 1)]
            rows[i, j] = total
    for i in range(h):
        for j in range(w):
            total = 0.0
            for p in range(k):
                total += taps[p] * rows[min(max(i + p - radius, 0), h - 1), j]
            out[i, j] = total
    return out


SOBEL = (1, 2, 1)


@opsmith.op
def harris(x: T[h, w]) -> T[h - 4, w - 4]:
    dx, dy, out = empty(T[h - 2, w - 2]), empty(T[h - 2, w - 2]), empty(T[h - 4, w - 4])
    for i in range(1, h - 1):
        for j in range(1, w - 1):
            across = down = 0.0
            for p in range(-1, 2):
                across += SOBEL[p + 1] * (x[i + p, j + 1] - x[i + p, j - 1])
                down += SOBEL[p + 1] * (x[i + 1, j + p] - x[i - 1, j + p])
            dx[i - 1, j - 1], dy[i - 1, j - 1] = across / 12, down / 12
    for i in range(h - 4):
        for j in range(w - 4):
            xx = yy = xy = 0.0
            for p in range(3):
                for q in range(3):
                    u, v = dx[i + p, j + q], dy[i + p, j + q]
                    xx += u * u
                    yy += v * v
                    xy += u * v
            out[i, j] = xx * yy - xy * xy - 0.04 * (xx + yy) ** 2
    return out


def neighbours(i: int, new: int, old: int) -> tuple[Any, ...]:
    place = max((i + 0.5) * old / new - 0.5, 0.0)
    first = min(max(int(place), 0), old - 1)
    return first, min(first + 1, old - 1), place - first


@opsmith.op
def resize(x: T[h, w, c], size: tuple[m, n]) -> T[m, n, c]:  # type: ignore[valid-type]
    assert min(h, w) > 0, "the image is empty"
    out = empty(T[m, n, c])
    for i in range(m):
        top, bottom, down = neighbours(i, m, h)
        for j in range(n):
            left, right, across = neighbours(j, n, w)
            for p in range(c):
                upper = x[top, left, p] + across * (x[top, right, p] - x[top, left, p])
                lower = x[bottom, left, p] + across * (x[bottom, right, p] - x[bottom, left, p])
                out[i, j, p] = upper + down * (lower - upper)
    return out


@opsmith.op
def mix_channels(x: u8[h, w, 3], matrix: f32[3, 3]) -> u8[h, w, 3]:
    out = empty(u8[h, w, 3])
    for i in range(h):
        for j in range(w):
            for channel in range(3):
                total = 0.0
                for p in range(3):
                    total += matrix[channel, p] * x[i, j, p]
                out[i, j, channel] = u8(rint(total))
    return out


@opsmith.op
def histogram(x: u8[h, w]) -> i64[256]:
    counts = zeros(i64[256])
    for row in x:
        for value in row:
            counts[value] += 1
    return counts


@opsmith.op
def integral_image(x: u8[h, w]) -> i32[h, w]:
    out = empty(i32[h, w])
    for i in range(h):
        total = i32(0)
        for j in range(w):
            total += x[i, j]
            out[i, j] = total
    for i in range(1, h):
        for j in range(w):
            out[i, j] += out[i - 1, j]
    return out


# Numerics


@opsmith.op
def heat_step(x: T[d, h, w], rate: T) -> T[d, h, w]:
    out = empty(T[d, h, w])
    for i in range(d):
        for j in range(h):
            for p in range(w):
                around = 0.0
                if i > 0:
                    around += x[i - 1, j, p]
                if i < d - 1:
                    around += x[i + 1, j, p]
                if j > 0:
                    around += x[i, j - 1, p]
                if j < h - 1:
                    around += x[i, j + 1, p]
                if p > 0:
                    around += x[i, j, p - 1]
                if p < w - 1:
                    around += x[i, j, p + 1]
                out[i, j, p] = x[i, j, p] + rate * (around - 6 * x[i, j, p])
    return out


@opsmith.op
def nbody(positions: T[n, 3], masses: T[n], softening: T) -> T[n, 3]:
    out = zeros(T[n, 3])
    for i in range(n):
        for j in range(n):
            x = positions[j, 0] - positions[i, 0]
            y = positions[j, 1] - positions[i, 1]
            z = positions[j, 2] - positions[i, 2]
            strength = masses[j] * rsqrt(x * x + y * y + z * z + softening) ** 3
            out[i, 0] += x * strength
            out[i, 1] += y * strength
            out[i, 2] += z * strength
    return out


@opsmith.op
def spmv(values: T[count], columns: Id[count], offsets: Offset[ends], x: T[n]) -> T[ends - 1]:
    out = empty(T[ends - 1])
    for row in range(ends - 1):
        total = 0.0
        for p in range(offsets[row], offsets[row + 1]):
            total += values[p] * x[columns[p]]
        out[row] = total
    return out


def normal_cdf(x: T) -> T:
    return 0.5 * erfc(x * -sqrt(0.5))


@opsmith.op
def black_scholes(spot: T[n], strike: T[n], years: T[n], rate: T, volatility: T) -> T[n]:
    price = empty(T[n])
    for i in range(n):
        spread = volatility * sqrt(years[i])
        d1 = (log(spot[i] / strike[i]) + rate * years[i]) / spread + spread / 2
        discounted = strike[i] * exp(-rate * years[i])
        price[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return price


def escape_time(real: T, imaginary: T, limit: int) -> int:
    x = y = 0.0
    for step in range(limit):
        if x * x + y * y > 4:
            return step
        x, y = x * x - y * y + real, 2 * x * y + imaginary
    return limit


@opsmith.op
def mandelbrot(xs: T[w], ys: T[h], limit: int) -> i32[h, w]:
    out = empty(i32[h, w])
    for i in range(h):
        for j in range(w):
            out[i, j] = escape_time(xs[j], ys[i], limit)
    return out


@opsmith.op
def tridiagonal(
    lower: T[batch, n], diagonal: T[batch, n], upper: T[batch, n], rhs: T[batch, n]
) -> T[batch, n]:
    assert n > 0, "a system needs an equation"
    x = empty(T[batch, n])
    for e in range(batch):
        ratios, partial = empty(T[n]), empty(T[n])
        ratios[0], partial[0] = upper[e, 0] / diagonal[e, 0], rhs[e, 0] / diagonal[e, 0]
        for i in range(1, n):
            pivot = diagonal[e, i] - lower[e, i] * ratios[i - 1]
            ratios[i] = upper[e, i] / pivot
            partial[i] = (rhs[e, i] - lower[e, i] * partial[i - 1]) / pivot
        x[e, n - 1] = partial[n - 1]
        for i in range(n - 2, -1, -1):
            x[e, i] = partial[i] - ratios[i] * x[e, i + 1]
    return x


@opsmith.op
def hamming(left: Word[m, w], right: Word[n, w]) -> i32[m, n]:
    out = empty(i32[m, n])
    for i in range(m):
        for j in range(n):
            bits = i32(0)
            for p in range(w):
                bits += i32(popcount(left[i, p] ^ right[j, p]))
            out[i, j] = bits
    return out
