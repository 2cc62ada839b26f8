"""Dtypes, type variables, and NumPy's rules for the dtype of a result.

Python's own numbers have the *weak* types `BOOL`, `INT`, `FLOAT` and `COMPLEX`. Beside a NumPy
scalar they take its dtype, so `x[i] * 0.5` is a float32 if `x` is.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from importlib import import_module
from typing import Any, NoReturn

import numpy as np

from opsmith._errors import ArgumentTypeError
from opsmith._python.shapes import Form, TensorType

# While an op is interpreted: the NumPy name of each type variable's dtype.
BINDING: ContextVar[Mapping[str, str]] = ContextVar("dtypes")

SIGNED = frozenset({"int8", "int16", "int32", "int64"})
INTEGERS = SIGNED | {"uint8", "uint16", "uint32", "uint64"}
FLOATS = frozenset({"float16", "bfloat16", "float32", "float64"})
COMPLEXES = frozenset({"complex64", "complex128"})
_WEAK_SAMPLES = {"True": True, "int": 0, "float": 0.0, "complex": 0j}
_FORMS = {
    "real": {"complex64": "float32", "complex128": "float64"},
    "complex": {"float16": "complex64", "bfloat16": "complex64", "float32": "complex64"}
    | {"float64": "complex128"},
}


class DType:
    """A dtype, or a type variable. `T[m, n]` is the type of a tensor, and `T(x)` converts a number.

    `name` is how Python writes it, and `spelling` how the dialect does. `members` has NumPy's name
    for each dtype that it may be.
    """

    def __init__(self, name: str, spelling: str, members: frozenset[str]) -> None:
        self.name, self.spelling, self.members = name, spelling, members
        self.variable: Variable | None = None  # the type variable that this is, or is derived from

    def __repr__(self) -> str:
        return self.name

    def __getitem__(self, dims: Any) -> Any:
        return TensorType(self, dims if isinstance(dims, tuple) else (dims,))

    def __call__(self, value: Any) -> Any:
        """A float saturates when it becomes an integer, and an integer wraps."""
        dtype = self.dtype
        if dtype.kind not in "bc":
            value = value.real
        if dtype.kind not in "iu":
            return dtype.type(value)
        limits = np.iinfo(dtype)
        if not isinstance(value, int | np.integer | np.bool_):
            value = 0 if math.isnan(value) else min(max(float(value), limits.min), limits.max)
        return dtype.type((int(value) - limits.min) % 2**limits.bits + limits.min)

    @property
    def dtype(self) -> "np.dtype[Any]":
        """NumPy looks for this attribute, so `np.zeros(n, T)` works."""
        if self.variable and self.variable.name not in BINDING.get({}):
            raise ArgumentTypeError(f"{self.name} stands for a dtype only inside an op")
        name = self.under(BINDING.get({}))
        return np.dtype(import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name)

    def under(self, binding: Mapping[str, str]) -> str:
        """Its NumPy name, given those of the type variables."""
        return next(iter(self.members))

    def is_in(self, names: frozenset[str]) -> bool:
        return self.members <= names

    @property
    def is_weak(self) -> bool:
        return self.members <= _WEAK_SAMPLES.keys()

    @property
    def is_bool(self) -> bool:
        return self in (BOOL, boolean)

    @property
    def may_be_complex(self) -> bool:
        return self is COMPLEX or bool(self.members & COMPLEXES)

    @property
    def is_whole(self) -> bool:
        return self is INT or self.is_in(INTEGERS)


class Variable(DType):
    def __init__(self, name: str, members: frozenset[str], default: Any, title: str) -> None:
        if not (name.isascii() and name.isidentifier() and name[0].isupper()):
            raise ArgumentTypeError(f"a type variable starts with a capital letter, got {name!r}")
        super().__init__(name, name, members)
        self.variable, self.default, self.title = self, default, title

    def under(self, binding: Mapping[str, str]) -> str:
        return binding[self.name]


class _Derived(DType):
    def __init__(self, form: str, variable: Variable) -> None:
        self.table = _FORMS[form]
        members = frozenset(self.table.get(name, name) for name in variable.members)
        super().__init__(f"{form}_of({variable})", f"{form}<{variable}>", members)
        self.variable = variable

    def under(self, binding: Mapping[str, str]) -> str:
        assert self.variable
        plain = binding[self.variable.name]
        return self.table.get(plain, plain)


class Class:
    """A set of dtypes. `Float("T")` makes a type variable that may be any of them."""

    def __init__(self, title: str, members: frozenset[str]) -> None:
        self.title, self.members = title, members

    def __repr__(self) -> str:
        return f"the class of dtypes '{self.title}'"

    def __getitem__(self, dims: Any) -> NoReturn:
        raise ArgumentTypeError("this is a class of dtypes; write T = Float('T'), and then T[n]")

    def __call__(self, name: str, default: Any = None) -> Any:
        is_wide = isinstance(default, Form) and isinstance(default.subject, Variable)
        if not (default is None or is_wide or isinstance(default, DType) and not default.variable):
            raise ArgumentTypeError("a default is a dtype of opsmith.lang, such as f32, or wide(T)")
        return Variable(name, self.members, default, self.title)


def _plain(name: str, spelling: str, member: str) -> DType:
    return DType(name, spelling, frozenset({member}))


BY_NAME = {
    "bool": _plain("boolean", "i1", "bool"),
    **{f"int{n}": _plain(f"i{n}", f"i{n}", f"int{n}") for n in (8, 16, 32, 64)},
    **{f"uint{n}": _plain(f"u{n}", f"ui{n}", f"uint{n}") for n in (8, 16, 32, 64)},
    **{f"float{n}": _plain(f"f{n}", f"f{n}", f"float{n}") for n in (16, 32, 64)},
    "bfloat16": _plain("bf16", "bf16", "bfloat16"),
    **{f"complex{n}": _plain(f"c{n}", f"complex<f{n // 2}>", f"complex{n}") for n in (64, 128)},
}
boolean, i64, f64 = BY_NAME["bool"], BY_NAME["int64"], BY_NAME["float64"]
BOOL, INT = _plain("bool", "i1", "True"), _plain("int", "index", "int")
FLOAT, COMPLEX = _plain("float", "f64", "float"), _plain("complex", "complex<f64>", "complex")
STRONG = {BOOL: boolean, INT: i64, FLOAT: f64, COMPLEX: BY_NAME["complex128"]}


def strong(dtype: DType) -> DType:
    """The dtype in which a tensor holds a value of that type, such as `f64` for a Python float."""
    return STRONG.get(dtype, dtype)


def class_of(*dtypes: DType | Class) -> Class:
    members = frozenset(name for dtype in dtypes for name in dtype.members)
    spellings = (dtype.spelling for name, dtype in BY_NAME.items() if name in members)
    return Class(f"[{', '.join(spellings)}]", members)


@functools.cache
def derive(form: str, dtype: DType) -> DType:
    """`real_of(T)` or `complex_of(T)`."""
    if dtype.is_weak:
        return COMPLEX if form == "complex" else FLOAT if dtype is COMPLEX else dtype
    if not dtype.variable:
        return BY_NAME[_FORMS[form].get(dtype.under({}), dtype.under({}))]
    if dtype is not dtype.variable:
        return derive(form, dtype.variable)
    return _Derived(form, dtype.variable) if dtype.members & _FORMS[form].keys() else dtype


@functools.cache
def promote_names(first: str, second: str) -> str:
    weak = [name for name in _WEAK_SAMPLES if name in (first, second)]
    if {first, second} == {*weak}:
        return weak[-1]
    if "bfloat16" in (first, second):
        other = second if first == "bfloat16" else first
        half = promote_names("float16", "float16" if other == "bfloat16" else other)
        return "float32" if other == "float16" else "bfloat16" if half == "float16" else half
    # With an array on one side, NumPy 1 and NumPy 2 agree.
    operands = (_WEAK_SAMPLES[x] if x in weak else np.empty(1, x) for x in (first, second))
    return np.result_type(*operands).name


def bindings(*dtypes: DType) -> Iterator[dict[str, str]]:
    """Each choice of dtypes for the type variables that these depend on."""
    variables = list(dict.fromkeys(dtype.variable for dtype in dtypes if dtype.variable))
    for chosen in itertools.product(*(sorted(variable.members) for variable in variables)):
        yield {variable.name: name for variable, name in zip(variables, chosen, strict=True)}


def find_dtype(rule: Callable[[Mapping[str, str]], str | None], *dtypes: DType) -> DType | None:
    """Finds one DType that equals `rule(binding)` for every binding of the type variables.

    For the rule "promote `T` with a Python float" that is `T`, if `T` is always a float. Bindings
    for which the rule gives None are ignored. Returns None if no DType fits.
    """
    wanted = [(binding, name) for binding in bindings(*dtypes) if (name := rule(binding))]
    derived = [derive(form, dtype) for dtype in dtypes for form in _FORMS]
    for candidate in (*dtypes, *STRONG, *BY_NAME.values(), *derived):
        if wanted and all(candidate.under(binding) == name for binding, name in wanted):
            return candidate
    return None


@functools.lru_cache(1024)
def promote(first: DType, second: DType) -> DType | None:
    """The dtype of `first + second`, unless no one dtype can name it."""
    if first is second:
        return first
    return find_dtype(lambda b: promote_names(first.under(b), second.under(b)), first, second)
