"""Takes the calls that PyTorch may have to record, trace or autocast. No other call comes here."""

import sys
from importlib import import_module
from typing import Any

from opsmith import _autocast, _autograd
from opsmith._errors import ArgumentValueError
from opsmith._frameworks import refuse_transforms
from opsmith._interface import flatten, interface_of
from opsmith._native import Op

torch: Any = import_module("torch")

_TRACERS = ("ProxyTorchDispatchMode", "FakeTensorMode", "FunctionalTensorMode")
_count_modes = getattr(torch._C, "_len_torch_dispatch_stack", int)
_count_function_modes = getattr(torch._C, "_len_torch_function_stack", int)


def is_tracing() -> bool:
    """Whether `torch.jit.trace` or `make_fx` is recording, or tensors are fake."""
    modes = (torch._C._get_dispatch_stack_at(i) for i in range(_count_modes()))
    if torch._C._is_tracing() or any(type(mode).__name__ in _TRACERS for mode in modes):
        return True
    # `make_fx(pre_dispatch=True)` keeps its mode on a stack of its own.
    proxies = _count_function_modes() and sys.modules.get("torch.fx.experimental.proxy_tensor")
    return bool(getattr(proxies, "get_proxy_mode", bool)())


def _call(op: Op, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    refuse_transforms(op.__name__)
    if is_tracing():
        return _trace(op, arguments, keywords)
    interface = interface_of(op)
    named = _autocast.cast(op, interface.by_name(arguments, keywords))
    written = [named.get(name) for name in (*interface.mutated, "out")]
    tensors = flatten(
        flatten([*(named.get(name) for name in interface.tensors), named.get("out")])[0]
    )[0]
    if not (torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in tensors)):
        return op._run(**named)
    if any(each is not None for each in written):
        raise ArgumentValueError(
            f"{op.__name__}: a tensor requires a gradient, and a call that writes in place or to "
            "'out' has none; detach() it, or call the op under torch.no_grad()"
        )
    return _autograd.record(op, named)


def _trace(op: Op, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if not hasattr(getattr(torch, "library", None), "custom_op"):
        raise ArgumentValueError(
            f"{op.__name__}: PyTorch is tracing, and for that an op needs PyTorch 2.4 or later"
        )
    return op._traceable(*arguments, **keywords)


# After a break in its graph, `torch.compile` would otherwise trace these functions.
call = getattr(torch, "_disable_dynamo", lambda function: function)(_call)
