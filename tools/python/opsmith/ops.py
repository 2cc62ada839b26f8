"""The standard ops, which were compiled when the package was built."""

from opsmith import _library, _native, _native_libraries

_path = _native_libraries.PACKAGE / "lib/opsmith/libstd.so"
_ops: _library.Library | dict[str, _native.Op] = _library.load(_path) if _path.exists() else {}
__all__ = list(_ops)
for _name in __all__:
    globals()[_name] = _ops[_name]
    _ops[_name].__module__ = __name__
    # The JIT has their source, and derives their gradients from it.
    _ops[_name]._origin.sources, _ops[_name]._origin.namespace = [], "opsmith"


def __getattr__(name: str) -> _native.Op:
    others = ", ".join(_ops) or "none, since this install is runtime-only"
    raise AttributeError(f"there is no standard op {name!r}; there are {others}")
