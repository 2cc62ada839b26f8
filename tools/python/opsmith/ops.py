"""The standard ops, which were compiled when the package was built."""

from opsmith._library import PACKAGE, load
from opsmith._native import Op

_library = load(PACKAGE / "libstd.so")
__all__ = list(_library)
globals().update({name: _library[name] for name in _library})


def __getattr__(name: str) -> Op:
    raise AttributeError(f"there is no standard op {name!r}; there are {', '.join(_library)}")
