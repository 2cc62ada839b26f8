"""Sets of ops, from a source or from a compiled library."""

import json
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from opsmith import _native
from opsmith._errors import CompileError
from opsmith._native import Op
from opsmith._native_libraries import PACKAGE, load_openmp, offer_lapack

load_openmp()
offer_lapack()

COMPILER = os.fsencode(PACKAGE / "lib/libopsmith_jit.so.1")


class Origin:
    """Where an op comes from, and so where its gradient does."""

    def __init__(
        self,
        sources: list[tuple[bytes, bytes]] | None,
        cpu: str = "native",
        reference: bool = False,
        debug: bool = False,
        identity: object = None,
    ) -> None:
        # Each with its name. They are None for a compiled library, and empty for the standard ops.
        self.sources, self.cpu, self.reference, self.debug = sources, cpu, reference, debug
        self.identity = identity  # tells compiled libraries apart
        self.namespace: str | None = None  # of its operators in PyTorch, if it has a fixed one
        self.explain: Callable[[str], str] = str  # rewrites an error for whoever wrote the sources
        # By the name of a source that was made from Python: the Python of each line, as JSON.
        self.lines: dict[bytes, Callable[[], str]] = {}

    def extended(self, name: bytes, text: bytes) -> "Origin":
        """Adds a source, whose ops may use those of the others."""
        extended = Origin(
            [*(self.sources or []), (name, text)], self.cpu, self.reference, self.debug
        )
        extended.explain, extended.lines = self.explain, self.lines
        return extended

    def compile(self, with_lines: bool = False) -> "Library":
        """Has the ops of the last source.

        Python's lines are left out unless needed, so that the cache finds an op that has moved.
        """
        needed = with_lines or self.debug or os.environ.get("OPSMITH_DEBUG") == "1"
        lines = self.lines if needed else {}
        sources = [(*each, lines.get(each[0], str)().encode()) for each in self.sources or []]
        try:
            ops = _native.jit(COMPILER, sources, self.cpu, self.reference, self.debug)
        except CompileError as error:
            raise CompileError(self.explain(str(error))) from None
        return Library(ops, self)


class Library:
    """Ops by name: `library.pad` or `library["pad"]`. Iterating gives the names."""

    __module__ = "opsmith"

    def __init__(self, ops: _native.Ops, origin: Origin) -> None:
        self._native, self._origin = ops, origin
        self._ops = {op.__name__: op for op in ops.list()}
        for op in self._ops.values():
            op._origin, op._declared_gradients = origin, ()
        vars(self).update({name: op for name, op in self._ops.items() if name[0] != "_"})

    def __getitem__(self, name: str) -> Op:
        if name not in self._ops:
            raise KeyError(f"there is no op {name!r}; there are {', '.join(self)}")
        return self._ops[name]

    def __getattr__(self, name: str) -> Op:
        names = ", ".join(vars(self).get("_ops", ()))
        raise AttributeError(f"there is no op {name!r}; there are {names}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._ops)

    def __len__(self) -> int:
        return len(self._ops)

    def __repr__(self) -> str:
        return f"<opsmith.Library of {', '.join(self)}>"


def load(library: str | os.PathLike[str]) -> Library:
    """Opens a shared library that `opsmith compile` wrote. It needs no LLVM."""
    path = os.path.abspath(library)
    ops = _native.load(os.fsencode(path))
    loaded = Library(ops, Origin(None, identity=(path, os.stat(path).st_mtime_ns)))
    for op in loaded._ops.values():
        if '"gradient_of"' in op._description:
            forward = loaded._ops.get(json.loads(op._description).get("gradient_of"))
            if forward is not None:
                forward._declared_gradients += (op,)
    return loaded


def jit(
    path_or_source: str | os.PathLike[str],
    *,
    cpu: str = "native",
    reference: bool = False,
    debug: bool = False,
) -> Library:
    """Parses a source. Each op compiles at its first call, for that call's dtypes.

    A string with a newline or an `opsmith.def` in it is the source itself, and any other is a path.
    `reference` gives serial scalar loops with every access checked, as `-O0` does. With `debug`,
    gdb and perf show the source's lines, as with `-g`.
    """
    if isinstance(path_or_source, str) and re.search(r"\n|opsmith\.def\s", path_or_source):
        source, name = path_or_source.encode(), b"<source>"
    else:
        name = os.fsencode(path_or_source)
        try:
            source = Path(path_or_source).read_bytes()
        except OSError as error:
            raise CompileError(f"cannot read '{path_or_source}': {error.strerror}") from error
    library = Origin([(name, source)], cpu, reference, debug).compile()
    if warning := library._native.warning():
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return library


def kernel_count(library: Library) -> int:
    """How many kernels the JIT has compiled, or taken from its cache, for the library so far."""
    return library._native.kernel_count() if isinstance(library, Library) else 0
