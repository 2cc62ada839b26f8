"""The standard ops, which were compiled when the package was built."""

from opsmith._library import PACKAGE, Library, load
from opsmith._native import Op

_path = PACKAGE / "libstd.so"
_library: Library | dict[str, Op] = load(_path) if _path.exists() else {}
__all__ = list(_library)
globals().update({name: _library[name] for name in _library})


def __getattr__(name: str) -> Op:
    others = ", ".join(_library) or "none, since this install is runtime-only"
    raise AttributeError(f"there is no standard op {name!r}; there are {others}")
