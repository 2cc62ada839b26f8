"""The left sides of assignments and of `for`s, and the subscripts that loads share with them."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from opsmith._python import elements, variables
from opsmith._python.errors import Refusal
from opsmith._python.values import Scalar, Tensor, Value, constant, describe

if TYPE_CHECKING:
    from opsmith._python.reader import Reader


def _is_everything(node: ast.expr) -> bool:
    if isinstance(node, ast.Slice):
        return not (node.lower or node.upper or node.step)
    return isinstance(node, ast.Constant) and node.value is Ellipsis


def subscript(reader: Reader, tensor: Tensor, index: ast.expr) -> Tensor:
    """`x[i, j]`. Subscripts at the end may be left out, or be `:`."""
    nodes = list(index.elts) if isinstance(index, ast.Tuple) else [index]
    if tensor.is_sequence and len(nodes) != 1:
        raise Refusal("a list takes one subscript at a time, as in xs[i][j]")
    if sum(not isinstance(x, ast.Constant) for x in nodes) <= len(tensor.dims):
        while nodes and _is_everything(nodes[-1]):
            nodes.pop()
    for node in nodes:
        value = reader.evaluate(node)
        is_spread = type(value) is tuple and node is index and not tensor.is_sequence
        for each in value if isinstance(value, tuple) and is_spread else [value]:
            # A computed index under a condition may be negative. In `x[j - 1] if j > i else 0`, it
            # is -1 when the first term is read with `j` as 0, and is then not used.
            may_be_unused = reader.path.is_conditional and isinstance(node, ast.BinOp)
            if isinstance(each, Scalar) and (each.constant or 0) < 0 and not may_be_unused:
                raise Refusal("an index cannot be negative; the last of n elements is at n - 1")
            tensor = elements.pick(tensor, each)
    return tensor


def find_element(reader: Reader, target: ast.Subscript) -> Tensor:
    base = reader.evaluate(target.value)
    if isinstance(base, tuple) or isinstance(base, Tensor) and base.storage.kind == "table":
        raise Refusal("these items cannot be changed; make a tensor, as in zeros(T[3])")
    if not isinstance(base, Tensor):
        raise Refusal(f"{describe(base)} has no elements to assign to")
    return subscript(reader, base, target.slice)


def unpack(reader: Reader, target: ast.expr, value: Value) -> list[tuple[ast.expr, Value]]:
    """Each name or element of the target, with its value."""
    if not isinstance(target, ast.Tuple | ast.List):
        return [(target, value)]
    if isinstance(value, Tensor) and value.dims and value.dims[0].constant == len(target.elts):
        parts = [elements.pick(value, constant(n)) for n in range(len(target.elts))]
        value = tuple(elements.item_of(reader, part) for part in parts)
    if any(isinstance(each, ast.Starred) for each in target.elts):
        raise Refusal("'*' cannot collect items; name each one")
    if not isinstance(value, tuple) or len(value) != len(target.elts):
        count = f" of {len(value)}" if isinstance(value, tuple) else ""
        raise Refusal(f"there are {len(target.elts)} target(s), for {describe(value)}{count}")
    return [x for pair in zip(target.elts, value, strict=True) for x in unpack(reader, *pair)]


def kept(reader: Reader, value: Value) -> Value:
    """The value, with each number in it safe from later assignments. See `Reader.pinned`."""
    if isinstance(value, tuple):
        return type(value)(kept(reader, item) for item in value)
    return reader.pinned(value) if isinstance(value, Scalar) else value


def assign(reader: Reader, targets: list[ast.expr], value: Value) -> None:
    """As in Python, the whole value is computed before the first target changes."""
    if len(targets) > 1 and isinstance(value, Scalar):
        value = reader.named(value)
    pairs = [pair for target in targets for pair in unpack(reader, target, value)]
    names = [(target.id, item) for target, item in pairs if isinstance(target, ast.Name)]
    if len(names) == len(pairs):
        variables.assign(reader, names)
        return
    if len(pairs) > 1:
        pairs = [(target, kept(reader, item)) for target, item in pairs]
    for target, item in pairs:
        with reader.at(target):
            if isinstance(target, ast.Name):
                variables.assign(reader, [(target.id, item)])
            elif isinstance(target, ast.Subscript):
                elements.store(reader, find_element(reader, target), item)
            else:
                raise Refusal("only a name or an element can be assigned to")


def bind_item(reader: Reader, target: ast.expr, value: Value, is_inline: bool = False) -> None:
    """Gives a loop's variables their values.

    No assignment is emitted for an axis, which has a name already. With `is_inline` none is emitted
    at all, because the loop is a formula, which cannot hold one.
    """
    for node, item in unpack(reader, target, value):
        if not isinstance(node, ast.Name):
            raise Refusal("the variable of a loop must be a name")
        if is_inline or isinstance(item, Scalar) and item.is_axis:
            reader.frame.names[node.id] = item
        else:
            variables.assign(reader, [(node.id, item)])


def stem_of(target: ast.expr, default: str = "i") -> str:
    return target.id if isinstance(target, ast.Name) else default
