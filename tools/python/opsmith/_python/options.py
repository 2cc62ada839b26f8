"""The decorator's options, as clauses of a def."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from opsmith._python import dtypes, objects
from opsmith._python.errors import Refusal
from opsmith._python.reader import Reader
from opsmith._python.signature import Signature
from opsmith._python.text import quote
from opsmith._python.values import Scalar


@dataclass(frozen=True)
class Options:
    specialize: Any = None
    exclude: Any = ()
    gradient_of: str | None = None
    scope: dict[str, Any] = field(default_factory=dict)  # the names around the function
    is_reference: bool = False

    def find_exclusion(self, binding: dict[str, str]) -> str | None:
        """The message that refuses these dtypes of the type variables, if there is one."""
        for classes, message in self.exclude:
            pairs = classes.items()
            if all(x.under(binding) in dtypes.class_of(*_as_tuple(y)).members for x, y in pairs):
                return str(message)
        return None


def _as_tuple(thing: Any) -> tuple[Any, ...]:
    return thing if isinstance(thing, tuple) else (thing,)


def _spell_exclusion(signature: Signature, exclusion: Any) -> str:
    match exclusion:
        case (dict(classes), str(message)) if classes:
            parts = []
            for variable, excluded in classes.items():
                members = _as_tuple(excluded)
                if not all(isinstance(x, dtypes.DType | dtypes.Class) for x in members):
                    raise Refusal("'exclude' takes dtypes of opsmith.lang, or classes such as Real")
                parts.append(
                    f"{signature.use(variable).spelling}: {dtypes.class_of(*members).title}"
                )
            return f"exclude {' and '.join(parts)}, {quote(message)}"
    raise Refusal('write exclude=[({T: Complex, R: (f16, f32)}, "message")]')


def _spell_specialization(reader: Reader, option: Any) -> str:
    usage = 'write specialize=k, specialize="k" for an int parameter, or specialize={k: [3, 5]}'
    (sizes, values), *others = (option.items() if isinstance(option, dict) else []) or [
        (option, [])
    ]
    names = []
    for size in sizes if isinstance(sizes, tuple | list) else [sizes]:
        value = (
            reader.frame.names.get(size) if isinstance(size, str) else objects.lift(reader, size)
        )
        if not (isinstance(value, Scalar) and value.is_static and value.is_name):
            raise Refusal(usage)
        names.append(value.text)
    if others or not isinstance(values, list | tuple | range):
        raise Refusal(usage)
    sets = [list(each) if isinstance(each, tuple | list) else [each] for each in values]
    if any(len(each) != len(names) or {*map(type, each)} != {int} for each in sets):
        raise Refusal(f"{usage}, with an integer for each size")
    return f"specialize {', '.join(names)}" + f" for {', '.join(map(str, sets))}" * bool(sets)


def spell_options(reader: Reader, signature: Signature, options: Options) -> Iterator[str]:
    is_list = isinstance(options.exclude, list | tuple)
    for exclusion in options.exclude if is_list else [None]:
        yield _spell_exclusion(signature, exclusion)
    if options.specialize is not None:
        yield _spell_specialization(reader, options.specialize)
    if options.gradient_of:
        yield f"gradient of @{options.gradient_of}"
