"""Draws the sizes and parameters of a call, and cuts them down until the call is quick."""

from math import prod

from indices import Refusal, shape_of, size_of
from model import MOST_WHILE_STEPS, Loop, Tensor, has_role, is_derived
from walk import children

# A large call is large enough for threads.
MOST_ITERATIONS, USUAL_ITERATIONS = 200_000, 12_000
# The evaluator takes a loop's steps one at a time.
MOST_STEPS = 40
EXTREMES = [base + step for base in (2**31, 2**32, 2**62, 2**63 - 3) for step in (0, 1, -1, 2)]
# Around the lengths at which vectors, tiles and blocks end.
ODD = [3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 70]
LARGE = [100, 127, 129, 255, 257, 300, 513, 1025, 4099, 70_001]


def draw_extent(c, mood):
    kind = c.weigh(
        "kind",
        tiny=1 if mood in ("odd", "large") else 3,
        empty={"empty": 2, "extreme": 0.3}.get(mood, 0),
        odd={"odd": 4, "large": 2}.get(mood, 0.7),
        large=3 * (mood == "large"),
        extreme=2 * (mood == "extreme"),
    )
    sizes = {"tiny": [1, 2, 3, 4, 6], "empty": [0], "odd": ODD, "large": LARGE, "extreme": EXTREMES}
    return c.pick("size", sizes[kind])


def draw_size(c, size, mood):
    if size.role == "pack":
        rank = c.pick("rank", [1, 0, 1, 2, 2, 3, 5])
        return [draw_extent(c[i], "tiny" if i and mood != "empty" else mood) for i in range(rank)]
    if size.role == "extent":
        return draw_extent(c, mood)
    if size.role == "length":
        return c.pick("length", [1, 2, 3, 4, 5, 9, 17] + [70, 260] * (mood == "large"))
    if mood == "extreme" and c.chance("is extreme", 0.6):
        far = c.pick("value", EXTREMES)
        return -far - 1 if size.role == "offset" and c.chance("is negative", 0.5) else far
    if size.role == "step":
        return (
            -c.below("value", 2) if c.chance("is bad", 0.02) else c.pick("value", [1, 2, 3, 4, 5])
        )
    return c.pick("value", [0, 1, -1, 2, -2, 3, -3, -9, 18])


def draw_widths(c, rank, mood):
    """An integer for each dimension, or one for all."""

    def one(c):
        if mood == "extreme" and c.chance("is extreme", 0.3):
            return c.pick("far", EXTREMES) * c.pick("sign", [1, -1])
        return c.pick("value", [1, 0, 2, -1, 1, 0, 2, -2, 3, 9, 17, -3])

    return one(c) if c.chance("is one", 0.25) else [one(c[i]) for i in range(rank)]


def numbers_in(values):
    return [n for value in values for n in (value if isinstance(value, list) else [value])]


def greatest(dim, sizes):
    return max(numbers_in([size_of(dim, sizes)]))


def repeats(node, sizes):
    """How often a node runs its block, at most. A private temp counts its elements."""
    if isinstance(node, Tensor):
        return prod(greatest(dim, sizes) for dim in node.dims)
    if isinstance(node, Loop) and node.test:
        return MOST_WHILE_STEPS
    # The evaluator takes a step even of an empty range that varies.
    axes = getattr(node, "axes", [])
    return prod(max(greatest(axis.extent, sizes), not axis.is_whole) for axis in axes)


def iterations(node, sizes, kind=object):
    """Of the statement's busiest scope, counting only the nodes of that kind."""
    inner = max([1, *(iterations(each, sizes, kind) for each in children(node))])
    return inner * repeats(node, sizes) if isinstance(node, kind) else inner


def excess(op, most, sizes):
    """Sums the iteration and element counts that exceed `most`, so 0 means a quick call. It also
    computes the op's `let`s into `sizes`."""
    for size in (each for each in sizes if each.role == "let"):
        sizes[size] = size_of(size.formula, sizes)
        if sizes[size] < 0:
            raise Refusal("a require fails")
    sizes |= {pack: shape_of(pack, sizes) for pack in sizes if is_derived(pack)}
    counts = [iterations(each, sizes) for each in op.statements]
    counts += [iterations(each, sizes, Loop) * most // MOST_STEPS for each in op.statements]
    for tensor in op.tensors:
        dims = [sizes[d] if has_role(d, "pack") else greatest(d, sizes) for d in tensor.dims]
        shape = sorted(numbers_in(dims)) or [1]
        # An input may have one huge dimension, of which a few stretches are filled.
        is_sparse = tensor.kind == "input" and shape[-1] > 2**24
        counts.append(prod(shape[:-1]) * 48 if is_sparse else prod(shape))
        counts += [greatest(dim, sizes) >> 63 << 63 for dim in tensor.dims]
    return sum(count for count in counts if count > most)


def cut(sizes, size):
    def smaller(number):
        return number % 5 + 1 if abs(number) > 2**24 else (number + 2) // 3

    value = sizes[size]
    if isinstance(value, list):
        return sizes | {size: [smaller(n) if n == max(value, key=abs) else n for n in value]}
    each = {s: v[: smaller(value)] for s, v in sizes.items() if s.role == "each"}
    return sizes | {size: smaller(value)} | (each if size.role == "length" else {})


def draw_sizes(c, op, mood):
    """Cuts sizes down until the call is quick. One that no loop runs over stays large."""
    named, sizes = sorted(op.sizes, key=lambda size: size.role in ("each", "widths")), {}
    for size in named:
        if size.role == "each":
            length = next(value for each, value in sizes.items() if each.role == "length")
            places = range(length) if c.chance("is ragged", 0.6) else [0] * length
            sizes[size] = [draw_extent(c[i % 7], "empty" if i % 3 == 1 else mood) for i in places]
        elif size.role == "widths":
            sizes[size] = draw_widths(c[size.name], len(sizes[size.pack]), mood)
        else:
            sizes[size] = None if size.formula else draw_size(c[size.name], size, mood)
    extents = [sizes[size] for size in named if size.role == "extent"]
    for size in (each for each in named if each.role == "offset"):
        # Then just one element of a row is in range, which is where a split of its guard can err.
        if extents and c[size.name].chance("reaches the last", 0.25):
            sizes[size] = c[size.name].pick("of", extents) - 1
    most = MOST_ITERATIONS if mood == "large" else USUAL_ITERATIONS
    while now := excess(op, most, sizes):
        options = [size for size in named if not size.formula and cut(sizes, size) != sizes]
        options.sort(key=lambda size: -max(map(abs, numbers_in([sizes[size]]))))
        if not options:
            raise Refusal("no sizes are small enough")
        helpful = (size for size in options if excess(op, most, cut(sizes, size)) < now)
        sizes = cut(sizes, next(helpful, options[0]))
    return sizes
