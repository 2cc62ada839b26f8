"""An op's parameters and results, from its description: the JSON of docs/reference/c.md."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from opsmith._errors import ArgumentTypeError

if TYPE_CHECKING:
    from opsmith._native import Op

Json = Any


class Interface:
    """Overloads agree on names and kinds, so those of the first stand for all."""

    def __init__(self, op: "Op") -> None:
        self.name, self.description = op.__name__, json.loads(op._description)
        parameters = self.description["overloads"][0]["parameters"]
        self.inputs: list[Json] = [each for each in parameters if each["kind"] != "result"]
        self.results: list[Json] = [each for each in parameters if each["kind"] == "result"]
        self.input_names = [each["name"] for each in self.inputs]
        self.result_names = [each["name"] for each in self.results]
        self.tensors = [x["name"] for x in self.inputs if x["kind"] in ("input", "inout")]
        self.mutated = [each["name"] for each in self.inputs if each["kind"] == "inout"]
        self.lists = {each["name"] for each in parameters if "length" in each} & {*self.tensors}
        self.unread = {
            name
            for number, name in enumerate(self.input_names)
            if all("unread" in each["parameters"][number] for each in self.description["overloads"])
        }

    def by_name(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
        """A call's arguments by name. The extension module has checked their number and names."""
        named = dict(zip(self.input_names, arguments, strict=False))
        named.update(keywords)
        for name in self.lists:
            try:
                named[name] = list(named[name])
            except (KeyError, TypeError) as error:
                message = f"{self.name}: '{name}' must be a list of tensors"
                raise ArgumentTypeError(message) from error
        return named


def interface_of(op: "Op") -> Interface:
    known: Interface | None = getattr(op, "_interface", None)
    if known is None:
        known = op._interface = Interface(op)  # type: ignore[attr-defined]
    return known


def is_pack(dim: Json) -> bool:
    return isinstance(dim, list) and dim[0] in ("pack", "broadcast_pack")


def packs_of(tensor: Json) -> list[str]:
    return [dim[1] for dim in tensor["dims"] if is_pack(dim)]


def find_view(parameters: Iterable[Json], tensor: Json) -> Json | None:
    """The `axes`, `permutation` or `reversal` parameter through which the op sees the tensor."""
    for each in parameters:
        if each["kind"] in ("permutation", "reversal") and tensor["name"] in each["dims"]:
            return each
        if each["kind"] == "axes" and each["dims"] == packs_of(tensor)[1:]:
            return each
    return None


def stem_of(name: str, suffix: str) -> str | None:
    """`x`, for a gradient's tensor `x_grad`. If that name was taken, it has gained underscores."""
    name = name.rstrip("_")
    return name.removesuffix(suffix) if name.endswith(suffix) else None


def flatten(values: Iterable[Any]) -> tuple[list[Any], list[int | None]]:
    """Takes lists apart. Also returns the length of each, or None for a value that is no list."""
    flat: list[Any] = []
    counts: list[int | None] = []
    for value in values:
        is_list = isinstance(value, list | tuple)
        flat += value if is_list else [value]
        counts.append(len(value) if is_list else None)
    return flat, counts


def unflatten(flat: Iterable[Any], counts: Iterable[int | None]) -> list[Any]:
    items = iter(flat)
    return [next(items) if n is None else [next(items) for _ in range(n)] for n in counts]
