"""Random variants of attention, and their gradients, in the GPU simulator beside -O0 in float64.

The main generator of ops compares exact values, which a softmax does not have. Run this file with a
first seed and a count to check more than pytest does.
"""

import random
import sys

import pytest
import torch
from simulator import run_on_h100

import opsmith

TOLERANCES = {torch.float64: 1e-10, torch.float32: 2e-4, torch.float16: 1e-2, torch.bfloat16: 6e-2}
Q, K, V = "%q[%e, %g, %i, %u]", "%k[%e, %j, %u]", "%v[%e, %j, %p]"
RANGES = [
    *["%j < %n"] * 3,
    "1 <= %j < %n",
    "%j < min(%i + 1, %n)",
    "%i <= %j < %n",
    "max(%i - 9, 0) <= %j < min(%i + 3, %n)",
    "%j < max(min(%lengths[%e], %n), 0)",
]
PRODUCTS = [
    *[f"{Q} * {K}"] * 3,
    f"{K} * {Q} / 2",
    f"-{Q} * %gain[%u] * {K}",
    f"({Q} + 1) * {K}",
    f"{Q} * %k[%e, %n - 1 - %j, %u]",
    f"{Q} * (%k[%e, %j + 1, %u] else 0)",
]
CHANGES = [
    "{} / 2",
    "{} + %bias[%j]",
    "{} * %bias[%j]",
    "{} - T(%i - %j) / 64",
    "2 * tanh({})",
    "{} if %j mod 3 != 1 or %j < 2 else -30",
    f"{{}} + sum({Q} * %k[%e, %j, %d - 1 - %u] for %u < %d)",
]


def make_source(r):
    keys, lines = r.choice(RANGES), []

    def name(stem, formula):
        """Returns an element of a new temp, or else the formula itself."""
        if r.random() < 0.25:
            return f"({formula})"
        lines.append(f"%{stem}{len(lines)}[{keys}] = {formula}")
        return f"%{stem}{len(lines) - 1}[%j]"

    score = name("s", f"sum({r.choice(PRODUCTS)} for %u < %d)")
    for change in r.sample(CHANGES, r.randrange(3)):
        score = name("s", change.format(score))
    label, extra = "%labels[%i]", "0"
    if keys == "%j < %n" and score.startswith("%") and r.random() < 0.5:
        own = score.replace("%j", label)
        lines.append(r.choice([f"{own} = {own} - 1", "%unused = 0"]))
        extra = own
    elif score.startswith("%") and r.random() < 0.3 and "min(" not in keys:
        extra = score.replace("%j", label)  # Outside the keys' range, it is 0.
    lines.append(f"%extra = T({extra})")

    lines.append(f"%most = max({score} for {keys})")
    lines.append(f"%peak = {r.choice(['%most', '%most', 'max(%most, 0)'])}")
    weight = name("w", r.choice([f"exp({score} - %peak)"] * 4 + [f"1 + tanh({score})"]))
    lines.append(f"%total = 1 + sum({weight} for {keys})")
    divisor = r.choice([" / %total", ""])
    weight = weight if divisor else name("w", f"{weight} / %total")
    value = r.choice([V, V, f"{V} * %bias[%j]", f"abs({V})"])
    out = "%out[%e, %g, %i, %p]"
    lines += r.choice(
        [
            *[[f"{out} = sum({weight} * {value} for {keys}){divisor}"]] * 3,
            [f"{out} += {weight}{divisor} * {value} for {keys}, %p < %c"],
            [
                f"%mix[%p < %c] = sum({value} * {weight} for {keys}){divisor}",
                f"{out} = %mix[%p] - sum(%mix[%r] for %r < %c) / %c",
            ],
        ]
    )
    summary = r.choice(["log(%total)", "max(%most, -9)", f"sum({weight} * {score} for {keys})"])
    lines.insert(r.choice([len(lines), -1]), f"%row[%e, %g, %i] = {summary} + %extra")
    body = "\n    ".join(lines)
    return f"""opsmith.def @f<T: float>(%q: T[%b, %h, %m, %d], %k: T[%b, %n, %d], %v: T[%b, %n, %c],
    %bias: T[%n], %gain: T[%d], %lengths: i64[%b], %labels: i64[%m])
    -> (%out: T[%b, %h, %m, %c], %row: T[%b, %h, %m]) {{
  for (%e < %b, %g < %h, %i < %m) {{
    {body}
  }}
}}
opsmith.gradient @g of @f(%q, %k, %v{r.choice(["", "", ", %bias", ", %gain"])})"""


def tensor(r, dtype, *shape):
    order = r.sample(range(len(shape)), len(shape)) if r.random() < 0.3 else range(len(shape))
    stored = (torch.randn([shape[axis] for axis in order]) * 0.7).to(dtype)
    return stored.permute([list(order).index(axis) for axis in range(len(shape))])


def check_seed(seed):
    """Returns how many of its calls copied tiles, as a sweep of aligned rows does."""
    r = random.Random(seed)
    torch.manual_seed(seed)
    source, dtype = make_source(r), r.choice([torch.float64, *TOLERANCES])
    # In a half, a maximum or an `abs` may pick another side, whose slope differs.
    name = "g" if r.random() < 0.5 and dtype == torch.float64 else "f"
    fast, reference = opsmith.jit(source)[name], opsmith.jit(source, reference=True)[name]
    swept = 0
    for _ in range(3):
        b, h, m = r.choice([1, 2]), r.choice([1, 3]), r.choice([1, 5, 30, 70])
        n, d, c = r.choice([3, 8, 33, 70, 140]), r.choice([1, 8, 16, 37]), r.choice([0, 5, 8, 72])
        shapes = [(b, h, m, d), (b, n, d), (b, n, c), [n], [d]]
        arguments = [tensor(r, dtype, *shape) for shape in shapes]
        arguments += [torch.randint(-1, n + 9, [b]), torch.randint(n, [m])]
        arguments += [tensor(r, dtype, b, h, m, c), tensor(r, dtype, b, h, m)] * (name == "g")
        expected = reference(*(x.double() if x.dtype == dtype else x for x in arguments))
        outs = tuple(torch.full_like(each, 77, dtype=dtype) for each in expected)
        swept += run_on_h100(fast, *arguments, out=outs).asynchronous_copies > 0
        for out, wanted in zip(outs, expected, strict=True):
            slack = TOLERANCES[dtype] * max([1, *wanted.abs().flatten().tolist()])
            assert torch.allclose(out.double(), wanted, rtol=0, atol=slack), (dtype, shapes, source)
    return swept


@pytest.mark.parametrize("first", [0, 8])
def test_generated_sweeps(first):
    assert sum(map(check_seed, range(first, first + 8))) >= 4


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        print(f"Seed {seed} ran {check_seed(seed)} sweeps.", flush=True)
