from collections.abc import Callable
from typing import Any

from opsmith._inspection import Explanation, Timing

version: str

class Op:
    __name__: str
    _description: str
    _traceable: Any
    _origin: Any
    _declared_gradients: tuple[Op, ...]
    _definition: Any
    source: str
    interpret: Callable[..., Any]
    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation: ...
    def bench(self, /, *args: Any, **kwargs: Any) -> Timing: ...
    def _run(self, *args: Any, **kwargs: Any) -> Any: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

class Ops:
    def list(self) -> list[Op]: ...
    def warning(self) -> str: ...
    def kernel_count(self) -> int: ...

def defer() -> Op: ...
def load(path: bytes, /) -> Ops: ...
def jit(
    path: bytes,
    sources: list[tuple[bytes, bytes, bytes]],
    cpu: str,
    reference: bool,
    debug: bool,
    /,
) -> Ops: ...
def inspect(
    path: bytes, op: Op, times: bool, arguments: tuple[Any, ...], keywords: dict[str, Any], /
) -> str: ...
def chart(path: bytes, sweep: str, size_name: str, title: str | None, /) -> str: ...
