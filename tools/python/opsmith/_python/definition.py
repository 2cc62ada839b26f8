"""`opsmith.op` and `opsmith.gradient`.

Defining an op only reads its Python. The JIT gets the text at the op's first use, so a module of
many ops imports quickly. The text has no file name and no line number in it, so the JIT's cache
still finds an op that has moved.
"""

import json
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any, overload

from opsmith import _native
from opsmith._errors import ArgumentTypeError, CompileError
from opsmith._library import Origin
from opsmith._native import Op
from opsmith._python import interpreter
from opsmith._python.errors import Place, place_of
from opsmith._python.options import Options
from opsmith._python.translation import Translation, translate

_NAME = "<python>"
# The compiler's advice, in Python's words.
_REWORDINGS = {
    r"%(?=\w)": "",
    r"; declare it with 'temp', or end": "; end",
    r"\bui(8|16|32|64)\b": r"u\1",
    r" floordiv ": " // ",
    r"\b(complex|real)<([A-Z]\w*)>": r"\1_of(\2)",
    r"a temp's dimensions must be made of sizes that are the same for the whole call": (
        "the op's sizes must tell how large this can be; write its size as min(..., n)"
    ),
    r"only a map can run over the items of (.*)": (
        r"a loop over the list \1 must write each element once, from the same item alone"
    ),
    r"only an outermost map can compute an index into a pack": (
        "ravel() can only be used in a loop that writes each element of its result once"
    ),
    r"it must be an index, a 'let', or an input's dimension or factor": (
        "it must be an int parameter, or a whole dimension or a factor of an input"
    ),
    r"(which is not defined for (float16|bfloat16)).*": r"\1; declare it as OneOf('T', f32, f64)",
    r"is written through a subscript, so only a map that writes it alone may use it": (
        "is written through a subscript, so one loop must write each of its elements, and "
        "no other tensor"
    ),
    r"it has a clause for each dimension of a pack, which only a host's call can evaluate": (
        "it takes an integer for each dimension, so only Python outside an op can call it"
    ),
    r"Write its gradient as a def with the clause 'gradient of @(\w+)'": (
        r"Write its gradient as an op with @opsmith.op(gradient_of=\1)"
    ),
}

# Lines of a source. One that came from a source in the dialect has no place.
Listing = list[tuple[str, Place | None]]


class Definition:
    """The Python behind an op: its overloads, and the gradient that was written for it."""

    def __init__(
        self, name: str, overloads: list[Translation], forward: "Definition | None"
    ) -> None:
        self.name, self.overloads, self.forward = name, overloads, forward
        self.written_gradients: list[Definition] = []
        self.declaration: tuple[str, Op] | None = None  # of a derived gradient, with its op
        self.place = overloads[0].head[0][1] if overloads else None
        self.origin = Origin([])
        self.compiled: Op | None = None

    def needs(self) -> list["Definition | bytes"]:
        """What must be in its source: other definitions, and sources in the dialect."""
        ops = [op for each in self.overloads for op in each.callees]
        ops += [self.declaration[1]] if self.declaration else []
        found: list[Definition | bytes] = [*filter(None, [self.forward]), *self.written_gradients]
        for op in ops:
            own = getattr(op, "_definition", None)
            found += [own] if own else [text for _, text in op._origin.sources]
        return found

    def spell(self, is_private: bool) -> Listing:
        if self.declaration:
            return [
                (f"opsmith.gradient {'private ' * is_private}{self.declaration[0]}", self.place)
            ]
        return [
            x for each in self.overloads for x in (*each.spell(self.name, is_private), ("", None))
        ][:-1]

    def refresh(self) -> str:
        """Returns its source, with all that it needs."""
        listing = list_source([self])
        text = "".join(f"{line}\n" for line, _ in listing)
        self.origin.sources = [(_NAME.encode(), text.encode())]
        self.origin.explain = lambda message: explain(message, listing)
        self.origin.lines = {_NAME.encode(): lambda: list_origins(listing)}
        return text

    def compile(self) -> Op:
        if not self.compiled:
            library = self.origin.compile()
            if warning := library._native.warning():
                warnings.warn(warning, RuntimeWarning, stacklevel=3)
            self.compiled = library[self.name]
        return self.compiled

    def check_compilable(self) -> None:
        for each in gather([self]):
            for translation in each.overloads if isinstance(each, Definition) else []:
                if translation.debugging:
                    raise CompileError(str(translation.debugging))


def gather(roots: Iterable[Definition]) -> list[Definition | bytes]:
    found: dict[Definition | bytes, None] = dict.fromkeys(roots)
    left = list(found)
    while left:
        item = left.pop(0)
        for other in item.needs() if isinstance(item, Definition) else []:
            left += [other] if other not in found else []
            found[other] = None
    return list(found)


def list_source(public: Sequence[Definition]) -> Listing:
    listing: Listing = []
    names: dict[str, Definition] = {}
    for item in sorted(gather(public), key=lambda each: each in public):
        listing += [("", None)] if listing else []
        if isinstance(item, bytes):
            text = item.decode(errors="replace").removeprefix("\ufeff")
            listing += [(line, None) for line in text.rstrip().split("\n")]
            continue
        if names.setdefault(item.name, item) is not item:
            message = f"two different ops are called '{item.name}', and one source needs both"
            raise _error_about(item, f"{message}; rename one, or define their callers again")
        listing += item.spell(is_private=item not in public)
    # A name in the source hides that of a standard op.
    taken = {
        name
        for line, _ in listing
        for name in re.findall(r"^opsmith\.\w+ (?:private )?@(\w+)", line)
    }
    for item in names.values():
        for callee in (x for each in item.overloads for x in each.callees):
            if not callee._origin.sources and callee.__name__ in taken:
                message = f"this calls opsmith.ops.{callee.__name__}, and another op has that name"
                raise _error_about(item, f"{message}; rename that one")
    return listing


def _error_about(definition: Definition, message: str) -> CompileError:
    return definition.place.error(message) if definition.place else CompileError(message)


def list_origins(listing: Listing) -> str:
    """The line of Python behind each line of the source, as SourceLines.h takes it."""

    def describe(place: Place) -> list[str | int]:
        name, line = place.file.name, place.file.lines[place.node.lineno - 1]
        name, line = (text.encode(errors="replace").decode() for text in (name, line))
        return [name, place.node.lineno, line]

    return json.dumps([place and describe(place) for _, place in listing])


def explain(message: str, listing: Listing) -> str:
    """Replaces each line of the dialect that the message cites by the Python that it came from."""

    def rewrite(match: re.Match[str]) -> str:
        number = int(match[1]) - 1
        place = listing[number][1] if number < len(listing) else None
        if not place:
            return match[0]
        text = match[3]
        for pattern, replacement in _REWORDINGS.items():
            text = re.sub(pattern, replacement, text)
        return str(place.error(text)).replace(": error: ", f": {match[2]}: ", 1)

    def rename(match: re.Match[str]) -> str:
        place = listing[int(match[1]) - 1][1] if int(match[1]) <= len(listing) else None
        return f"({Path(str(place)).name})" if place else match[0]

    message = re.sub(rf"\({_NAME}:(\d+)\)$", rename, message)
    return re.sub(rf"{_NAME}:(\d+):\d+: (error|note): (.*)(?:\n.*\n *\^.*)?", rewrite, message)


def _make_op(definition: Definition, module: str, doc: str | None) -> Any:
    def compile_op() -> Op:
        definition.check_compilable()
        return definition.compile()

    made: Any = _native.defer()
    made.__name__, made.__module__, made.__doc__ = definition.name, module, doc
    made._definition, made._compile = definition, compile_op
    made._origin, made._declared_gradients = definition.origin, ()
    made.source = definition.refresh()
    return made


def _definition_of(thing: Any, option: str) -> Definition | None:
    if thing is not None and not getattr(getattr(thing, "_definition", None), "overloads", None):
        raise ArgumentTypeError(f"'{option}' takes an op that was made by @opsmith.op")
    return thing and thing._definition  # type: ignore[no-any-return]


@overload
def op(function: Callable[..., Any], /) -> Op: ...
@overload
def op(
    *,
    gradient_of: Op = ...,
    overload_of: Op = ...,
    specialize: Any = ...,
    exclude: Any = ...,
    reference: bool = ...,
    debug: bool = ...,
) -> Callable[[Callable[..., Any]], Op]: ...
def op(
    function: Any = None,
    /,
    *,
    gradient_of: Any = None,
    overload_of: Any = None,
    specialize: Any = None,
    exclude: Any = (),
    reference: bool = False,
    debug: bool = False,
) -> Any:
    """Compiles a function of loops over tensors. See docs/reference/python-ops.md.

    The op has `source`, which is its text in the dialect, and `interpret`, which runs the function
    as plain Python. `reference` and `debug` are as for `opsmith.jit`.
    """
    forward, earlier = (
        _definition_of(gradient_of, "gradient_of"),
        _definition_of(overload_of, "overload_of"),
    )
    forward = earlier.forward if earlier else forward
    # Postponed annotations may name the locals of the function around the op.
    scope = dict(sys._getframe(1).f_locals)

    def decorate(function: Any) -> Any:
        if not isinstance(function, FunctionType):
            raise ArgumentTypeError(f"opsmith.op takes a function, and got {function!r}")
        options = Options(specialize, exclude, forward.name if forward else None, scope, reference)
        overloads = [*(earlier.overloads if earlier else []), translate(function, options)]
        definition = Definition(earlier.name if earlier else function.__name__, overloads, forward)
        definition.origin.reference, definition.origin.debug = reference, debug
        if forward:
            others = [x for x in forward.written_gradients if x.name != definition.name]
            forward.written_gradients = [*others, definition]
        made = _make_op(
            definition,
            function.__module__,
            function.__doc__ or getattr(overload_of, "__doc__", None),
        )
        made.interpret = interpreter.Interpreter(overloads, definition.compile)
        if gradient_of is not None and forward:
            gradient_of.source, gradient_of._interface = forward.refresh(), None
        return made

    return decorate if function is None else decorate(function)


def gradient(
    of: Op,
    *,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    name: str | None = None,
) -> Op:
    """The derived gradient of an op, as an op of its own, for a compiled library or to call."""
    if not isinstance(of, Op) or of._origin.sources is None:
        raise ArgumentTypeError("opsmith.gradient takes an op that has a source")
    name = name or f"{of.__name__}_grad"
    lists = [[x] if isinstance(x, str) else x for x in (inputs, outputs)]
    for word in (name, *(word for names in lists for word in names or ())):
        if not (word.isascii() and word.isidentifier()):
            raise ArgumentTypeError(f"{word!r} is no name of an op, a parameter or a result")
    own, results = (names and f"({', '.join(f'%{x}' for x in names)})" for names in lists)
    definition = Definition(name, [], None)
    text = f"@{name} of @{of.__name__}{own or ''}" + (f" -> {results}" if results else "")
    definition.declaration = text, of
    caller = sys._getframe(1)
    definition.place, module = place_of(caller), caller.f_globals.get("__name__", "")
    made: Op = _make_op(definition, module, f"The gradient of {of.__name__}.")
    return made
