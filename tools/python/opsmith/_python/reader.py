"""The state of reading one op: the lines emitted so far, the names in use, and the current path."""

import ast
import contextlib
import itertools
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from opsmith._errors import CompileError
from opsmith._native import Op
from opsmith._python import calls, expressions, statements
from opsmith._python.dtypes import Variable
from opsmith._python.errors import Place, Refusal
from opsmith._python.frames import Frame, Function
from opsmith._python.text import Line
from opsmith._python.values import Fact, Level, Scalar, Value

Result = TypeVar("Result")
MOST_STEPS = 200_000


@dataclass(frozen=True)
class Path:
    """What is known about the conditions and loops around the current statement."""

    failure: str  # the variable that records the number of a failed check
    is_conditional: bool = False
    is_in_loop: bool = False
    is_late: bool = False  # it is under a condition that is known only while the op runs
    axes: frozenset[str] = frozenset()  # the axes of the enclosing loops
    facts: tuple[Fact, ...] = ()
    # A helper that is called inside an expression may write only to the tensors that it makes
    # itself, which are those whose `Storage.birth` is at least this.
    first_writable: int = 0

    @property
    def is_outermost(self) -> bool:
        return not (self.is_conditional or self.is_in_loop)


class Reader:
    def __init__(self, frame: Frame, is_reference: bool) -> None:
        self.frame, self.is_reference = frame, is_reference
        self.place = Place(frame.function.file, frame.function.node)
        self.lines: list[Line] = []
        self.clauses: list[Line] = []
        self.names: dict[Hashable, str] = {}
        self.sizes: dict[str, Value] = {}  # by the names of the signature's `Size`s
        self.path = Path(failure="")
        self.stem = "value"  # what to call a new name, usually the variable being assigned
        self.whole_value: ast.expr | None = None  # the right side of the current statement
        self.failures: dict[str, Place] = {}  # the messages of the checks, in order
        self.failure_count = self.steps = 0
        self.variables: dict[Variable, Place] = {}  # where each is first used
        self.functions: dict[Any, Function] = {}
        self.attributes: dict[Any, dict[str, Any]] = {}  # of modules, as they were when read
        self.callees: dict[int, Op] = {}
        self.debugging: CompileError | None = None  # about a `print`, which cannot be compiled

    # Reading

    @contextlib.contextmanager
    def at(self, node: ast.expr | ast.stmt | ast.arg) -> Iterator[None]:
        """Makes the node the current place, and turns a `Refusal` into an error that quotes it."""
        outer, self.place = self.place, Place(self.frame.function.file, node, self.frame.caller)
        try:
            self.steps += 1
            if self.steps > MOST_STEPS:
                raise Refusal("with its helpers and its loops over tuples, the op is too long")
            yield
        except Refusal as refusal:
            raise self.place.error(str(refusal)) from None
        finally:
            self.place = outer

    def evaluate(self, node: ast.expr) -> Value:
        with self.at(node):
            value = expressions.evaluate(self, node)
        return value.knowing(self.path.facts) if isinstance(value, Scalar) else value

    def test(self, node: ast.expr) -> Scalar:
        """The expression as a condition."""
        with self.at(node):
            return expressions.test(self, node)

    def call(self, callee: Value, arguments: list[Value]) -> Value:
        with self.along(first_writable=len(self.names) + 1):
            return calls.apply(self, callee, arguments, {})

    def run(self, block: list[ast.stmt]) -> None:
        for node in block:
            with self.at(node):
                statements.run(self, node)

    @contextlib.contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        outer, self.frame, stem = self.frame, frame, self.stem
        try:
            yield
        finally:
            self.frame, self.stem = outer, stem

    @contextlib.contextmanager
    def along(self, **changes: Any) -> Iterator[None]:
        """Changes those fields of the path for the length of a block."""
        outer, self.path = self.path, replace(self.path, **changes)
        try:
            yield
        finally:
            self.path = outer

    def under(self, condition: Scalar, holds: bool) -> contextlib.AbstractContextManager[None]:
        """Enters the branch in which the condition has the value `holds`."""
        return self.along(
            is_conditional=True,
            is_late=self.path.is_late or condition.is_late,
            facts=self.path.facts + (condition.facts_if if holds else condition.facts_unless),
        )

    def over(self, axis: Scalar) -> contextlib.AbstractContextManager[None]:
        """Enters a loop over the axis."""
        is_late = self.path.is_late or axis.is_late
        return self.along(is_in_loop=True, is_late=is_late, axes=self.path.axes | {axis.text})

    # Writing

    def emit(
        self, text: str, body: list[Line] | None = None, otherwise: list[Line] | None = None
    ) -> Line:
        self.lines.append(Line(text, self.place, body, otherwise))
        return self.lines[-1]

    def capture(self, read: Callable[[], Result]) -> tuple[Result, list[Line]]:
        """Returns the lines that `read` emits, and does not keep them."""
        outer, self.lines = self.lines, []
        try:
            return read(), self.lines
        finally:
            self.lines = outer

    def name_for(self, key: Hashable, stem: str) -> str:
        """The same key gives the same name, which nothing else in the op has."""
        if key not in self.names:
            stem = "%" + (re.sub(r"[^A-Za-z0-9_]+", "_", stem.strip()) or "_")
            taken, name, number = set(self.names.values()), stem, 1
            while name in taken:
                name, number = f"{stem}_{number + 1}", number + 1
            self.names[key] = name
        return self.names[key]

    def fresh(self, stem: str) -> str:
        return self.name_for(object(), stem)

    def fresh_axis(self, stem: str) -> str:
        """Loops that follow one another share the names of their axes."""
        names = (self.name_for(("axis", stem, depth), stem) for depth in itertools.count())
        return next(name for name in names if name not in self.path.axes)

    def named(self, value: Scalar, stem: str = "value") -> Scalar:
        """Assigns the value to a new name, and returns that. Constants and sizes need no name."""
        if value.constant is not None or value.is_static or value.is_per_dimension:
            return value
        name = self.fresh(stem)
        self.emit(f"{name} = {value.text}")
        return self.renamed(value, name, is_fleeting=False)

    @staticmethod
    def renamed(value: Scalar, name: str, is_fleeting: bool) -> Scalar:
        unknown: dict[str, Any] = {"factors": (), "difference": None, "indicator": None}
        unknown |= {"version": object(), "facts_if": (), "facts_unless": ()}
        unknown |= dict.fromkeys(["is_static", "may_wrap", "is_axis"], False)
        return replace(value, text=name, level=Level.ATOM, is_fleeting=is_fleeting, **unknown)

    def pinned(self, value: Scalar, stem: str = "value") -> Scalar:
        """The value, under a new name if a later assignment could change what its text means."""
        return self.named(value, stem) if value.is_fleeting else value

    def shared(self, value: Scalar, stem: str = "value") -> Scalar:
        """The value, under a new name unless its text is cheap to repeat, as `%x[%i]` is."""
        is_element = value.level is Level.ATOM and value.text[0] == "%" and not value.loads_an_index
        return value if is_element else self.named(value, stem)

    def fail_if(self, condition: Scalar, message: str) -> None:
        """Emits a run-time check. If the condition holds, the op records the message's number and
        goes on. A `check` at the op's end then fails the call."""
        if condition.constant is False:
            return
        self.failures.setdefault(message, self.place)
        number, name = list(self.failures).index(message) + 1, self.path.failure
        self.failure_count += 1
        self.emit(f"{name} = max({name}, {number} if {condition.within(Level.OR)} else 0)")
