"""Kernels that people usually write by hand, as plain formulas. Each compiles at its first call."""

from opsmith import _library, _native, _native_libraries

_folder = _native_libraries.PACKAGE / "lib/opsmith/gallery"
_ops: dict[str, _native.Op] = {}
for _path in sorted(_folder.glob("*.mlir")):
    _field = _library.jit(_path)
    _ops.update({_name: _field[_name] for _name in _field})
__all__ = list(_ops)
for _name in __all__:
    globals()[_name] = _ops[_name]
    _ops[_name].__module__ = __name__
    _ops[_name]._origin.namespace = "opsmith_gallery"


def __getattr__(name: str) -> _native.Op:
    others = ", ".join(_ops) or "none, since this install is runtime-only"
    raise AttributeError(f"the gallery has no op {name!r}; it has {others}")
