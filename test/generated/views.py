"""The tensors that a caller passes where an op sees a permutation, a reversal or listed axes."""

from typing import NamedTuple


class Listed(NamedTuple):
    """The op's dimension `i` is the caller's `order[i]`, backwards if it is among `flipped`."""

    order: list
    flipped: list
    argument: list


def draw_listed(c, form, groups):
    """`groups` has the sizes that each of the tensor's dimensions or packs stands for."""
    rank = sum(map(len, groups))
    order, flipped, shuffled = list(range(rank)), [], c.shuffled("listed", range(rank))
    if form == "permutation":
        order = listed = shuffled
    elif form == "reversal":
        flipped = listed = shuffled[: c.below("count", rank + 1)]
    else:
        listed = shuffled[: len(groups[1])]
        order = sorted(set(order) - set(listed)) + sorted(listed)
    listed = [axis - rank * c["is negative"].chance(axis, 0.3) for axis in listed]
    is_one = len(listed) == 1 and form != "permutation" and c.chance("is one integer", 0.5)
    return Listed(order, flipped, ["int", *listed] if is_one else ["ints", listed])


def passed_shape(listed, shape):
    return [shape[listed.order.index(axis)] for axis in range(len(shape))]


def seen_strides(listed, shape, strides):
    """From the passed layout, the strides that the op sees and the offset of its first element."""
    start = sum(max(shape[axis] - 1, 0) * strides[axis] for axis in listed.flipped)
    return [strides[axis] * (-1 if axis in listed.flipped else 1) for axis in listed.order], start
