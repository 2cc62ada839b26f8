"""Handles the calls that PyTorch may have to record, trace or autocast.

The extension module runs all other calls itself, without going through Python.
"""

import sys
from importlib import import_module
from typing import Any

from opsmith import _autocast, _autograd
from opsmith._errors import ArgumentValueError, InPlaceGradientError
from opsmith._frameworks import refuse_transforms
from opsmith._interface import interface_of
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
    if not torch.is_grad_enabled():
        return op._run(**named)
    wanted = tuple(name for name in interface.tensors if _requires_gradient(named.get(name)))
    if not wanted and not _requires_gradient(named.get("out")):
        return op._run(**named)
    if any(named.get(name) is not None for name in (*interface.mutated, "out")):
        raise InPlaceGradientError(
            f"{op.__name__}: '{(*wanted, 'out')[0]}' requires a gradient, and a call that writes "
            "in place or to 'out' has none; detach() it, or call the op under torch.no_grad()"
        )
    return _autograd.record(op, named)


def _requires_gradient(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_requires_gradient, value))
    return bool(getattr(value, "requires_grad", False))


def _trace(op: Op, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if not hasattr(getattr(torch, "library", None), "custom_op"):
        raise ArgumentValueError(
            f"{op.__name__}: PyTorch is tracing, and for that an op needs PyTorch 2.4 or later"
        )
    return op._traceable(*arguments, **keywords)


def call_untraced(op: Op, /, *arguments: Any, **keywords: Any) -> Any:
    """Makes a call that no PyTorch operator can express. Under a tracer it raises, because the
    tracer would silently leave the call out of its graph."""
    if is_tracing():
        raise ArgumentValueError(
            f"{op.__name__}: PyTorch is tracing, and cannot record this call. A traced call takes "
            "PyTorch's tensors, no tensor in place of a number, and no subscript; under "
            "torch.jit.trace it takes no 'device' either"
        )
    return op(*arguments, **keywords)


# After a break in its graph, `torch.compile` would otherwise trace these functions.
call = getattr(torch, "_disable_dynamo", lambda function: function)(_call)
