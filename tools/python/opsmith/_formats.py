"""Gives a PyTorch result the memory format that one of PyTorch's own ops would give it.

If `x` is transposed, so are `gelu(x)` and the gradient of `x`. If `x` is channels-last, so is
`conv2d(x, w)`. Any other result is row-major. The input that a result follows is its *leader*.
"""

from importlib import import_module
from typing import Any

from opsmith._interface import Json, find_view, flatten, interface_of, is_pack, packs_of, stem_of
from opsmith._native import Op

torch: Any = import_module("torch")

_IMAGE_FORMATS = {4: torch.channels_last, 5: torch.channels_last_3d}


def _may_be_image(tensor: Json) -> bool:
    """Whether a tensor's declared shape may be that of images, as `[*batch, c, h, w]` is.

    This rules out the shapes of ops whose results are always row-major in PyTorch: a softmax's
    `[*outer, n, *inner]`, a layer norm's `[*batch, n]` and a product's `[broadcast *batch, m, k]`.
    """
    packs = [*filter(is_pack, tensor["dims"])]
    if "length" in tensor or not packs:
        return True
    named = len(tensor["dims"]) - len(packs)
    return (
        len(packs) == 1 and packs[0][0] == "pack" and (named != 1 or tensor["dims"][0] != packs[0])
    )


def _find_leaders(op: Op) -> list[tuple[list[int], list[int]]]:
    """For each result, two lists of input numbers: the inputs whose order of dimensions it may
    copy, and those from which it may copy channels-last."""
    interface = interface_of(op)
    # A reversal, as that of `flip`, leaves the dimensions in their order.
    reordering = [each for each in interface.inputs if each["kind"] != "reversal"]
    tensors = {n: each for n, each in enumerate(interface.inputs) if each["kind"] == "input"}
    plain = {n: each for n, each in tensors.items() if not find_view(reordering, each)}
    leaders: list[tuple[list[int], list[int]]] = []
    for result in interface.results:
        if "gradient_of" in interface.description:
            stem = stem_of(result["name"], "_grad")
            leaders.append(([n for n, each in tensors.items() if each["name"] == stem], []))
            continue
        packs = packs_of(result) if len(result["dims"]) == 1 else []
        alike = [
            n for n, x in plain.items() if packs and len(x["dims"]) == 1 and packs_of(x) == packs
        ]
        images = [n for n, each in plain.items() if _may_be_image(each) or "length" in result]
        leaders.append((alike, [] if alike else images))
    return leaders


def _leaders_of(op: Op) -> list[tuple[list[int], list[int]]]:
    known = vars(interface_of(op))
    if "leaders" not in known:
        known["leaders"] = _find_leaders(op)
    return known["leaders"]  # type: ignore[no-any-return]


def may_follow(op: Op) -> bool:
    return any(alike or images for alike, images in _leaders_of(op))


def _order_of(tensor: Any) -> list[int]:
    """The dimensions by falling stride. One of size 1 or stride 0 keeps its place."""
    strides = tensor.stride()
    moving = [dim for dim, size in enumerate(tensor.shape) if size > 1 and strides[dim] > 0]
    # This is an insertion sort, because symbolic strides cannot be sort keys.
    ordered: list[int] = []
    for dim in moving:
        ordered.insert(sum(bool(strides[other] >= strides[dim]) for other in ordered), dim)
    places = dict(zip(moving, ordered, strict=True))
    return [places.get(dim, dim) for dim in range(tensor.dim())]


def _empty_in_order(order: list[int], shape: Any, dtype: Any, device: Any) -> Any:
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim], step = step, step * getattr(torch, "sym_max", max)(shape[dim], 1)
    return torch.empty_strided(shape, strides, dtype=dtype, device=device)


def empty_like(leader: Any, shape: Any, dtype: Any) -> Any:
    return _empty_in_order(_order_of(leader), shape, dtype, leader.device)


def conform(gradient: Any, leader: Any) -> Any:
    """The gradient, copied if need be to have exactly the strides that `empty_like` gives."""
    result = empty_like(leader, leader.shape, leader.dtype)
    return gradient if gradient.stride() == result.stride() else result.copy_(gradient)


def _is_channels_last(tensor: Any) -> bool:
    order = _order_of(tensor)
    images = [0, *range(2, tensor.dim()), 1]
    moves = [bool(size > 1) for size in tensor.shape]
    return order != sorted(order) and [d for d in order if moves[d]] == [
        d for d in images if moves[d]
    ]


def follow(op: Op, arguments: list[Any], number: int, result: Any) -> Any:
    """Takes the op's result of that number, newly allocated and row-major. Returns it, or an empty
    tensor in its leader's format to use instead."""
    alike, images = _leaders_of(op)[number]
    if isinstance(result, list):
        given = [arguments[n] for n in alike]
        if given and isinstance(given[0], list | tuple):
            pairs = zip(given[0], result, strict=True)
            return [_follow_one([leader], [], item) for leader, item in pairs]
        return [_follow_one([], [arguments[n] for n in images], item) for item in result]
    return _follow_one([arguments[n] for n in alike], [arguments[n] for n in images], result)


def _follow_one(alike: list[Any], images: list[Any], result: Any) -> Any:
    rank, shape = result.dim(), result.shape
    for leader in alike:
        if torch.is_tensor(leader) and leader.shape == shape:
            order = _order_of(leader)
            if order == sorted(order):
                return result
            return _empty_in_order(order, shape, result.dtype, result.device)
    for leader in flatten(images)[0] if rank in _IMAGE_FORMATS else []:
        if torch.is_tensor(leader) and leader.dim() == rank and _is_channels_last(leader):
            return torch.empty_like(result, memory_format=_IMAGE_FORMATS[rank])
    return result
