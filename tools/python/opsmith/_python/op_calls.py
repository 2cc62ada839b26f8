"""Calls of other ops. The callee's description gives the shapes of its results."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from opsmith import _shapes
from opsmith._errors import Error
from opsmith._interface import Interface, interface_of
from opsmith._native import Op
from opsmith._python import dtypes, elements, objects
from opsmith._python.arithmetic import binary, extreme
from opsmith._python.conversions import as_int, convert
from opsmith._python.dtypes import INT, DType
from opsmith._python.errors import Refusal
from opsmith._python.text import Line
from opsmith._python.values import Scalar, Static, Tensor, Value, constant, describe

if TYPE_CHECKING:
    from opsmith._python.reader import Reader


def _number(size: Any) -> Scalar:
    return size.value if isinstance(size, _Symbol) else constant(size)


def _symbol(value: Scalar) -> Any:
    return _Symbol(value) if value.constant is None else int(value.constant)


def _operator(symbol: str, is_reflected: bool = False) -> Any:
    def apply(self: _Symbol, other: Any) -> Any:
        operands = [self.value, _number(other)]
        return _symbol(binary(symbol, *(operands[::-1] if is_reflected else operands)))

    return apply


class _Symbol:
    """A symbolic size for `_shapes`. Every comparison is false, and `_ARITHMETIC` skips the
    solver's checks. The compiler makes those checks on the real sizes."""

    def __init__(self, value: Scalar) -> None:
        self.value = value

    __add__, __radd__ = _operator("+"), _operator("+", is_reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", is_reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", is_reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", is_reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", is_reflected=True)

    def __neg__(self) -> Any:
        return 0 - self

    def __lt__(self, other: Any) -> bool:
        return False

    __le__ = __gt__ = __ge__ = __lt__


_ARITHMETIC = _shapes.Arithmetic(
    least=lambda a, b: _symbol(extreme("min", _number(a), _number(b), INT)),
    greatest=lambda a, b: _symbol(extreme("max", _number(a), _number(b), INT)),
    negation=lambda _: False,
    holds=lambda _: True,
)


def _for_shapes(value: Value, binding: Mapping[str, str]) -> Any:
    if isinstance(value, Tensor):
        return _shapes.Shaped(tuple(map(_symbol, value.dims)), value.storage.type.under(binding))
    if isinstance(value, tuple):
        return [_for_shapes(item, binding) for item in value]
    return _symbol(as_int(value)) if isinstance(value, Scalar) and value.type.is_whole else 0


def _allocate_results(
    reader: Reader, interface: Interface, named: dict[str, Value], chosen: DType | None
) -> list[Tensor]:
    types = [x.storage.type for x in named.values() if isinstance(x, Tensor)] + [chosen] * bool(
        chosen
    )
    known = [dtype for dtype in types if dtype]
    problems: list[Exception] = []

    def infer(binding: Mapping[str, str]) -> list[Any] | None:
        arguments = {name: _for_shapes(value, binding) for name, value in named.items()}
        dtype = chosen.under(binding) if chosen else None
        try:
            return _shapes.infer(
                interface.name, interface.description, arguments, dtype, _ARITHMETIC
            )
        except (Error, KeyError, TypeError) as error:
            problems.append(error)
            return None

    inferred = [(binding, infer(binding)) for binding in dtypes.bindings(*known)]
    shapes = next((results for _, results in inferred if results is not None), None)
    if shapes is None:
        is_clear = isinstance(problems[0], Error)
        raise Refusal(
            str(problems[0]) if is_clear else f"pass the result of '{interface.name}' as out="
        )
    tensors = []
    for number, shaped in enumerate(shapes):
        names = {str(binding): results[number].dtype for binding, results in inferred if results}
        dtype = dtypes.find_dtype(lambda binding: names.get(str(binding)), *known)  # noqa: B023
        if not dtype:
            raise Refusal(f"no one dtype names the result of '{interface.name}'; pass it as out=")
        tensors.append(elements.allocate(reader, dtype, [_number(size) for size in shaped.shape]))
    return tensors


def _spell_tensor(value: Value) -> str:
    if not isinstance(value, Tensor) or value.is_sequence or value.storage.length:
        raise Refusal(f"an op takes a tensor here, and got {describe(value)}")
    axes = [x.text for x in value.prefix if isinstance(x, Scalar) and x.is_axis]
    if len(axes) < len(value.prefix) or not all(dim.is_static for dim in value.dims):
        raise Refusal(
            "an op takes a whole tensor, or x[i] for the variable of a loop; copy this first"
        )
    return value.storage.name + (f"[{', '.join(f'at {axis}' for axis in axes)}]" if axes else "")


def _dtype_for(parameter: Any, interface: Interface, named: dict[str, Value]) -> DType | None:
    """The dtype of a scalar parameter, in the caller's terms."""
    form, name = (
        parameter["dtype"] if isinstance(parameter["dtype"], list) else (None, parameter["dtype"])
    )
    tensors = (named.get(x["name"]) for x in interface.inputs if x.get("dtype") == name)
    dtype = next(
        (x.storage.type for x in tensors if isinstance(x, Tensor)), dtypes.BY_NAME.get(name)
    )
    return dtypes.derive(form, dtype) if form and dtype else dtype


def _spell_argument(reader: Reader, parameter: Any, value: Value, dtype: DType | None) -> str:
    if parameter["kind"] in ("input", "inout"):
        if isinstance(value, Tensor):
            elements.note_use(value.storage, writes=False)
        if parameter["kind"] == "inout" and isinstance(value, Tensor):
            elements.check_writable(reader, value.storage)
        return _spell_tensor(value)
    if isinstance(value, tuple):
        return f"[{', '.join(_spell_argument(reader, parameter, x, dtype) for x in value)}]"
    if not isinstance(value, Scalar):
        raise Refusal(f"'{parameter['name']}' takes a number, and got {describe(value)}")
    if parameter["kind"] != "scalar" or isinstance(value.constant, bool):
        if not (value := as_int(value)).is_static:
            raise Refusal(f"'{parameter['name']}' must be made of sizes and numbers")
        return value.text
    if value.constant is not None and value.type is not dtypes.COMPLEX:
        return value.text
    dtype = dtype or dtypes.strong(value.type)
    if dtype.is_whole and not value.type.is_whole:
        raise Refusal(f"'{parameter['name']}' is {dtype}, and this is {value.type}; convert it")
    value = convert(value, dtype)
    name = value.text if value.is_name else reader.fresh(parameter["name"])
    reader.emit(f"{name} = {value.text}" * (name != value.text))
    return f"{name} : {dtype.spelling}"


def call(reader: Reader, op: Op, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if reader.path.is_conditional:
        raise Refusal("an op cannot be called under an 'if'; call it before, or make it a helper")
    if op._origin.sources is None:
        raise Refusal(
            f"'{op.__name__}' is from a compiled library, and only a source can be called"
        )
    # An op with a `print` cannot be compiled, but it can be described and interpreted.
    interface = interface_of(op._definition.compile() if hasattr(op, "_definition") else op)
    reader.callees[id(op)] = op
    out, dtype = (keywords.pop(name, Static(None)) for name in ("out", "dtype"))
    named = dict(zip(interface.input_names, arguments, strict=False))
    if len(arguments) > len(named) or keywords.keys() - ({*interface.input_names} - named.keys()):
        raise Refusal(f"'{interface.name}' takes {', '.join(interface.input_names)}, each once")
    named = {name: value for name, value in (named | keywords).items() if value != Static(None)}

    texts, is_by_name = [], False
    for parameter in interface.inputs:
        is_by_name |= parameter["name"] not in named or "keyword" in parameter
        if parameter["name"] in named:
            own = _dtype_for(parameter, interface, named) if parameter["kind"] == "scalar" else None
            text = _spell_argument(reader, parameter, named[parameter["name"]], own)
            texts.append(f"{parameter['name']} = {text}" if is_by_name else text)
    results: list[Value]
    if out == Static(None):
        chosen = None if dtype == Static(None) else objects.dtype_of(dtype)
        results = [*_allocate_results(reader, interface, named, chosen)]
    else:
        results = list(out) if isinstance(out, tuple) else [out]
    spelled = ", ".join(map(_spell_tensor, results))
    for result in results:
        assert isinstance(result, Tensor)
        elements.check_writable(reader, result.storage)
        elements.note_use(result.storage, writes=True)
    text = f"call @{interface.name}({', '.join(texts)})" + f" -> ({spelled})" * bool(results)
    # A call directly in the def's body can pass only scalars that are the def's parameters. An
    # empty `for` around it lifts that rule.
    scalars = (each.split(" : ")[0].split(" = ")[-1] for each in texts if " : " in each)
    if not reader.path.is_in_loop and any(x[1:] not in reader.names for x in scalars):
        reader.emit("for ()", [Line(text, reader.place)])
    else:
        reader.emit(text)
    return results[0] if len(results) == 1 else tuple(results) or Static(None)
