"""Records a call in PyTorch's autograd, and runs its gradient.

The gradient is an op too, and is called as any other. So it is recorded in turn if a second
derivative is asked for.
"""

from importlib import import_module
from typing import Any

from opsmith._errors import ArgumentTypeError, ArgumentValueError
from opsmith._gradients import gradient_of, look_up
from opsmith._interface import flatten, interface_of, unflatten
from opsmith._native import Op

torch: Any = import_module("torch")

_functorch = getattr(torch._C, "_functorch", None)
_is_batched = getattr(_functorch, "is_legacy_batchedtensor", lambda tensor: False)


def _is_inexact(value: Any) -> bool:
    return any(x.is_floating_point() or x.is_complex() for x in flatten([value])[0])


def _as_stand_in(tensor: Any) -> Any:
    """Replaces an input of which the gradient needs only the shape, so that its memory can be
    freed.

    The stand-in has stride 0. An input that is not row-major is kept, because its gradient must get
    the same memory format.
    """
    if not torch.is_tensor(tensor) or not tensor.is_contiguous():
        return tensor
    return tensor.new_zeros(()).expand(tensor.shape)


def _snapshot(value: Any) -> Any:
    """A copy of an argument that autograd does not watch, and that the caller may change."""
    if type(value) in (list, tuple):
        return type(value)(map(_snapshot, value))
    if torch.is_tensor(value):
        return value.clone()
    return value.copy() if hasattr(value, "__array_interface__") else value


class Record:
    """What the backward needs to know of a call. The tensors are saved in autograd's context."""

    def __init__(self, op: Op, named: dict[str, Any], keeps_all: bool = False) -> None:
        self.op, self.interface, self.keeps_all = op, interface_of(op), keeps_all
        self.tensors = [name for name in self.interface.tensors if _holds_tensors(named.get(name))]
        self.lists = self.interface.lists
        self.others = {
            name: None if name in self.tensors else _snapshot(x) for name, x in named.items()
        }
        self.wanted = tuple(
            name for name in self.tensors if any(x.requires_grad for x in flatten([named[name]])[0])
        )

    def save(self, ctx: Any, named: dict[str, Any], results: Any) -> None:
        names = self.interface.result_names
        values = dict(zip(names, results if len(names) > 1 else [results], strict=True))
        self.outputs = tuple(name for name, value in values.items() if _is_inexact(value))
        flat, self.result_counts = flatten(values.values())
        self.kinds = [(x.shape, x.dtype, x.device) for x in flat]
        # An op that has no gradient fails only if one reaches it.
        found = look_up(self.op, self.wanted, self.outputs) if self.outputs and self.wanted else ""
        read, self.values = ((), []) if isinstance(found, str) else (found.read, [*found.values])
        kept = [named[name] for name in self.tensors]
        # If only some results get a cotangent, another gradient runs, which may read other inputs.
        keeps_all = self.keeps_all or len(self.outputs) > 1
        for number, name in enumerate(self.tensors):
            if name not in read and not keeps_all:
                is_list = name in self.lists
                kept[number] = (
                    [*map(_as_stand_in, kept[number])] if is_list else _as_stand_in(kept[number])
                )
        saved, self.saved_counts = flatten(kept + [values[name] for name in self.values])
        ctx.save_for_backward(*saved)
        ctx.set_materialize_grads(False)

    def restore(self, ctx: Any, cotangents: list[Any]) -> tuple[dict[str, Any], ...]:
        """Returns the arguments, the saved results and the cotangents that the gradient needs.

        Each is a dict by name. Autograd gives None for a cotangent of zeros, which is filled in
        here.
        """
        saved = unflatten(ctx.saved_tensors, self.saved_counts)
        named = self.others | dict(zip(self.tensors, saved, strict=False))
        values = dict(zip(self.values, saved[len(self.tensors) :], strict=True))
        names, places = self.interface.result_names, range(len(cotangents))
        groups = dict(zip(names, unflatten(places, self.result_counts), strict=True))
        given = tuple(
            name
            for name in self.outputs
            if any(cotangents[i] is not None for i in flatten([groups[name]])[0])
        )

        def cotangent(place: int) -> Any:
            shape, dtype, device = self.kinds[place]
            own = cotangents[place]
            return torch.zeros(shape, dtype=dtype, device=device) if own is None else own

        # A missing gradient is reported when the backward runs, and not when it is traced.
        found = look_up(self.op, self.wanted, given) if given else ""
        needed = given if isinstance(found, str) else found.cotangents
        return (
            named,
            values,
            {
                name: [*map(cotangent, group)] if isinstance(group, list) else cotangent(group)
                for name, group in groups.items()
                if name in needed
            },
        )

    def flatten_results(self, values: dict[str, Any]) -> list[Any]:
        return _flatten_with_gaps(values, self.interface.result_names, self.result_counts)


def _flatten_with_gaps(
    values: dict[str, Any], names: list[str], counts: list[int | None]
) -> list[Any]:
    """The tensors of those names in one list, with None for each tensor that `values` lacks."""
    pairs = zip(names, counts, strict=True)
    return flatten(values.get(name, n if n is None else [None] * n) for name, n in pairs)[0]


def _holds_tensors(value: Any) -> bool:
    return torch.is_tensor(value) or (
        isinstance(value, list | tuple) and all(map(torch.is_tensor, value))
    )


def _as_plain(cotangent: Any) -> Any:
    """Converts a cotangent to an ordinary dense tensor.

    Autograd may pass a sparse tensor or a lazy conjugate. For the gradient of a sum it passes one
    element with stride 0, which would rule out vector loads.
    """
    if isinstance(cotangent, list):
        return [_as_plain(each) for each in cotangent]
    if cotangent.layout != torch.strided:
        return cotangent.to_dense()
    cotangent = cotangent.resolve_conj().resolve_neg()
    return cotangent.contiguous() if 0 in cotangent.stride() else cotangent


def find_gradients(
    op: Op,
    named: dict[str, Any],
    wanted: tuple[str, ...],
    values: dict[str, Any],
    cotangents: dict[str, Any],
) -> dict[str, Any]:
    """Calls the op's gradient, and returns the gradient of each input in `wanted`.

    `named` has the forward call's arguments, and `values` those of its results that were saved.
    """
    gradient = gradient_of(op, wanted, tuple(cotangents))
    if any(map(_is_batched, flatten(cotangents.values())[0])):
        raise ArgumentValueError(
            f"{op.__name__}: a gradient cannot run under vmap, which is_grads_batched and "
            "vectorize=True use"
        )
    if not gradient.values.keys() <= values.keys():
        # Only the results that the full gradient takes were saved. This gradient has fewer
        # cotangents and takes other results, so the op runs again.
        values = dict(zip(interface_of(op).result_names, op(**named), strict=True))
    keywords = {name: named[name] for name in gradient.inputs if name in named}
    keywords |= {own: values[name] for name, own in gradient.values.items()}
    keywords |= {own: _as_plain(cotangents[name]) for name, own in gradient.cotangents.items()}
    results = gradient.op(**keywords)
    results = results if len(gradient.gradients) > 1 else [results]
    # The gradient of an input that was broadcast has the shape that it was broadcast to.
    return {
        name: x
        if isinstance(x, list) or x.shape == named[name].shape
        else x.sum_to_size(named[name].shape)
        for name, x in zip(gradient.gradients, results, strict=True)
        if name in wanted
    }


class OpsmithFunction(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, record: Record, named: dict[str, Any], *tensors: Any) -> Any:
        results = record.op._run(**named)
        record.save(ctx, named, results)
        ctx.record, ctx.counts = record, flatten(named[name] for name in record.tensors)[1]
        return tuple(flatten(results if len(record.result_counts) > 1 else [results])[0])

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        record = ctx.record
        named, values, given = record.restore(ctx, list(cotangents))
        found = find_gradients(record.op, named, record.wanted, values, given) if given else {}
        return None, None, *_flatten_with_gaps(found, record.tensors, ctx.counts)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> None:
        raise ArgumentValueError(
            f"{ctx.record.op.__name__}: a tensor has a tangent, and an op has no forward "
            "derivative; use reverse mode, or detach() it first"
        )


def _as_tensor(value: Any) -> Any:
    """Another library's array becomes a constant tensor, so that the results are PyTorch's."""
    if torch.is_tensor(value) or not hasattr(value, "__dlpack__"):
        return value
    if hasattr(value, "__array_interface__"):
        return torch.from_numpy(value.copy())
    return torch.from_dlpack(value).clone()


def record(op: Op, named: dict[str, Any]) -> Any:
    """Calls the op so that autograd can differentiate its results."""
    interface = interface_of(op)
    if not interface.results:
        return op._run(**named)
    for name, value in named.items():
        if name in interface.lists:
            named[name] = [*map(_as_tensor, value)]
        elif name in interface.tensors:
            named[name] = _as_tensor(value)
        elif getattr(value, "requires_grad", False):
            raise ArgumentValueError(
                f"{op.__name__}: '{name}' requires a gradient, but the op takes it as a number; "
                "detach() it first, or declare the parameter as a tensor of rank 0"
            )
    own = Record(op, named)
    if mixed := interface.lists.difference(own.tensors):
        raise ArgumentTypeError(f"{op.__name__}: '{min(mixed)}' must be a list of tensors")
    flat = OpsmithFunction.apply(own, named, *flatten(named[name] for name in own.tensors)[0])
    results = unflatten(flat, own.result_counts)
    return results[0] if len(results) == 1 else tuple(results)
