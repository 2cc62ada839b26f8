"""The evaluator's tensors: where an element is, and how it is loaded and stored."""

import operator
from functools import reduce
from math import prod

import arithmetic
import numpy as np
from arithmetic import Value
from indices import compute, dimensions_of, lifted
from lanes import Lanes
from model import Access, Axis, Expr, expr, has_role, is_op, names_in


def confined(index, extent):
    inside = compute(">=", index, lifted(0)) & compute("<", index, lifted(extent))
    return np.where(inside, index, 0), inside


class Storage(Lanes):
    def __init__(self, sizes, read):
        """`read(tensor, item, indices)` gives an input's elements, or None if it is left out."""
        super().__init__(sizes)
        self.read, self.stored, self.owners = read, {}, {}

    def place(self, dim, subscript):
        """The index into a dimension, or 0 where it is outside, and where it is inside."""
        if is_op(dim, "sum"):
            before = sum(self.sizes[dim.args[0]][: self.item])
            return self.index(subscript.args[1]) + before, np.True_
        if is_op(dim, "factors"):
            (high, a), (low, b) = map(self.place, dim.args, subscript.args)
            return compute("+", compute("*", high, lifted(self.extent(dim.args[1]))), low), a & b
        if has_role(dim, "pack") and isinstance(subscript, Expr):
            return self.place_in_pack(dim, subscript)
        return confined(self.index(subscript), self.extent(dim))

    def place_in_pack(self, pack, subscript):
        """The subscript is evaluated once for each dimension, from the last to the first."""
        [axis] = {each for each in names_in(subscript) if isinstance(each, Axis)}
        outer, left = self.env, self.env[axis]
        at, stride, inside = lifted(0), 1, lifted(1) > 0
        for own in reversed(dimensions_of(pack.pack or pack, self.sizes)):
            left, position = np.divmod(left, own[axis.extent])
            self.env = outer | {size: lifted(n) for size, n in own.items()} | {axis: position}
            index, fits = confined(self.index(subscript), own[pack])
            at = compute("+", at, compute("*", index, lifted(stride)))
            stride, inside = stride * own[pack], inside & fits
        self.env = outer
        return at, inside

    def locate(self, access):
        """Returns an element's indices, and the lanes in which it is touched."""
        tensor = access.tensor
        parts = list(map(self.place, tensor.dims, access.subscripts))[tensor.is_list :]
        inside = reduce(operator.and_, [inside for _, inside in parts], lifted(1) > 0)
        if not access.guarded:
            self.require(inside, f"an index into {tensor.name} is out of range")
        return [np.where(inside, index, 0).astype("i8") for index, _ in parts], inside

    def declare(self, tensor):
        """Each lane gets a private temp of its own, full of zeros."""
        self.stored.pop((tensor, 0), None)
        self.owners[tensor] = np.arange(prod(self.grid())).reshape(self.grid())

    def flat(self, tensor, indices):
        """The storage of a tensor that the op writes, and the places of these elements in it."""
        parts = [(self.owners[tensor], self.owners[tensor].size)] if tensor in self.owners else []
        parts += zip(indices, map(self.extent, tensor.dims[tensor.is_list :]), strict=True)
        key, count = (tensor, self.item * tensor.is_list), prod(count for _, count in parts)
        if key not in self.stored:
            data = np.zeros(count, tensor.dtype.held)
            if tensor.kind == "inout" and count:
                everywhere = np.unravel_index(np.arange(count), [n for _, n in parts] or [1])
                data[:] = self.read(*key, everywhere[: len(parts)])
            self.stored[key] = Value(data, np.zeros(count, bool))
            data[:] = np.array(tensor.entries, data.dtype) if tensor.entries else data
        return self.stored[key], reduce(lambda at, part: at * part[1] + part[0], parts, lifted(0))

    def load(self, access, otherwise):
        tensor = access.tensor
        indices, inside = self.locate(access)
        if not inside.any():
            return otherwise
        if tensor.kind == "input":
            data = self.read(tensor, self.item * tensor.is_list, indices)
            value = otherwise if data is None else Value(data)
        else:
            stored, at = self.flat(tensor, indices)
            value = Value(stored.data[at], stored.unsure[at])
        return arithmetic.select(Value(inside), value, otherwise)

    def targets(self, access, value):
        """Returns the storage, and the places and the values of the writes, in row-major order."""
        indices, inside = self.locate(access)
        stored, at = self.flat(access.tensor, indices)
        happens = np.broadcast_to(inside & self.active, self.grid())
        at, *value = (np.broadcast_to(each, self.grid())[happens] for each in (at, *value))
        return stored, at, Value(*value)

    def assign(self, tensor, stored, at, value):
        if tensor.kind in ("result", "inout"):
            value = arithmetic.rounded(value, tensor.dtype)
        stored.data[at], stored.unsure[at] = value

    def store(self, access, value):
        self.assign(access.tensor, *self.targets(access, value))

    def fill(self, access, fixed, value):
        """Sets the slice that those axes pick, where they are subscripts by themselves."""

        def whole(dim, subscript):
            if is_op(dim, "factors"):
                parts = subscript.args if isinstance(subscript, Expr) else [None, None]
                return expr("factors", *map(whole, dim.args, parts))
            if fixed(subscript):
                return subscript
            axes.append(Axis("", dim))
            return axes[-1]

        axes, tensor = [], access.tensor
        given = access.subscripts + [None] * len(tensor.dims)
        everything = Access(tensor, list(map(whole, tensor.dims, given)), access.guarded)
        self.within(axes, lambda: self.store(everything, value))
