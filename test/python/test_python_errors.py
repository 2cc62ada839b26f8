"""What `@opsmith.op` refuses, and how it says so.

In each program, «» surround the text that the error must underline.
"""

import re
import runpy
from textwrap import dedent, indent

import numpy as np
import pytest
import torch

import opsmith
from opsmith import lang

PRELUDE = """\
import math, random, numpy as np, opsmith
from opsmith.lang import *
T, I, C, size = Float("T"), Integer("I"), Complex("C"), each("size")
m, n, shape, other = sizes("m n *shape *other")
"""
PARAMETERS = "x: T[n], y: T[m, n], ids: I[n], b: u8[n], z: C[n], k: int"
PACKED = "x: T[shape], y: T[other], v: T[n]"
LISTED = "x: T[n], xs: list[T[size]], ys: list[T[n]]"


def program(body, parameters=PARAMETERS, before="", loop="for i in range(n):"):
    """An op with that body in its loop."""
    return (
        f"{dedent(before)}\n@opsmith.op\ndef f({parameters}):\n    out = zeros_like(x)\n"
        f"    {loop}\n{indent(dedent(body), ' ' * 8)}\n    return out\n"
    )


def function(head, body="return x.copy()", before="", options=""):
    return f"{before}\n@opsmith.op{options}\ndef f{head}:\n{indent(dedent(body), ' ' * 4)}\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my ops.py"


def define(path, text):
    path.write_text(PRELUDE + re.sub("[«»]", "", text), "utf-8")
    return runpy.run_path(str(path))


def places_in(path, text):
    """For each marked text: its file and line, and the two lines that quote it."""
    for number, line in enumerate((PRELUDE + text).split("\n"), 1):
        if found := re.fullmatch(r"\s*(.*)«(.*)»(.*)", line):
            quote = f"    {''.join(found.groups())}\n    {' ' * len(found[1])}{'^' * len(found[2])}"
            yield f"{path}:{number}", quote


def assert_shows(error, path, text, advice):
    ((place, quote),) = places_in(path, text)
    first, _, rest = str(error).partition("\n")
    assert first.startswith(f"{place}: error: ") and advice in first, str(error)
    assert f"{rest}\n".startswith(f"{quote}\n"), str(error)
    # Neither the dialect's names nor the reader's classes mean anything to the user.
    assert not re.search(
        r"%\w|\bui\d|'let'|SSA|\ba map\b|<T>|opsmith\._|\b(Form|NumpyDType)\(", first
    ), first


def assert_refused(path, text, advice):
    with pytest.raises(opsmith.CompileError) as caught:
        define(path, text)
    assert_shows(caught.value, path, text, advice)
    return str(caught.value)


def table(*rows):
    """Names each case by its program."""
    names = [re.sub(r"[«»]|\s+", " ", row[0]).strip()[:60] for row in rows]
    return [pytest.param(*row, id=name) for row, name in zip(rows, names, strict=True)]


EXPRESSIONS = table(
    # Operators
    ("«2**5000»", "at most 64 bits"),
    ("«2**64»", "write a larger number as a float"),
    ("«1 / 0»", "division by zero"),
    ("«i + 2**63»", "compute in u64(...)"),
    ("«(x[i] > 0) + (x[i] > 1)»", "write int(...)"),
    ("«-(x[i] > 0)»", "write int(...)"),
    ("«~(i > 0)»", "write 'not'"),
    ("«~x[i]»", "'~' takes an integer, and not T"),
    ("«x[i] & 1»", "'&' takes integers, and not T"),
    ("abs(«z[i] ** 3»)", "but for the square"),
    ("«z[i] < 1»", "compare their abs(), .real or .imag"),
    ("«u64(k) < i8(k)»", "no dtype holds both u64 and i8; convert one side"),
    ("«b[i] + 300»", "300 does not fit in u8; convert the other side with int()"),
    ("«x[i] * ids[i]»", "would differ from call to call; convert one side, as in T(...)"),
    ("«i64(i) if x[i] > 0 else 0.5»", "no dtype holds both; convert one, as in i64(...)"),
    ("«x * 2»", "loop over the elements, or call an op"),
    ("«x[i] @ x[i]»", "or call an op"),
    ("sum(«[0] * n»)", "make a tensor, as in zeros(T[n])"),
    ("«x[i] or 1»", "write 'a if a else b' for a value"),
    ("«k is i»", "write '=='"),
    ("«i in ids»", "write any(... for ...)"),
    ("«'a' < 'b'»", "only be compared by '==' and '!='"),
    ("«x.dtype == np.float32»", "dtype"),
    # Kinds of expression
    ("sum(x[«1:»])", "loop over range(start, stop)"),
    ("sum(y[«:», 0])", "a slice can only be a ':' at the end"),
    ("(«a := 1»)", "assign on a line of its own"),
    ("sum((«*x», 1))", "name each item"),
    ("«{0: 1}»[i]", "use a tuple or a tensor"),
    ("i in «{0, 1}»", "use a tuple"),
    ("«f'{i}'»", "an op has no strings"),
    ("(«yield»)", "a function cannot yield"),
    # Subscripts
    ("«x[-1]»", "the last of n elements is at n - 1"),
    ("«y[0, 1 - 2]»", "an index cannot be negative"),
    ("«x[i, 0]»", "'x' takes 1 subscript(s), and this has more"),
    ("«x[i / 2]»", "an index must be an integer, and this is float; write int(...)"),
    ("«x[x[i]]»", "this is T; write int(...)"),
    ("«k[0]»", "a number of type int takes no subscript"),
    ("«(1, 2)[2]»", "this tuple has 2 item(s)"),
    ("sum(«(1, 2)[:i]»)", "only be sliced by constants"),
    ("«(x, x)[i]»[0]", "only a tuple of numbers can be indexed by a variable"),
    ("«((1, 2), (3, 4))[i][0, 0]»", "one subscript at a time"),
    ("sum(«[v for v in x][:]»)", "write a comprehension"),
    ("«get(y, i, 0)»", "this needs 1 more subscript(s)"),
    ("«get(y[k], i, 0)»", "give get() the whole tensor"),
    ("«get(zeros(T[i]), 0, 0)»", "test the index with 'if'"),
    ("«get(k, i, 0)»", "this needs a tensor, and got a number of type int"),
    # Names and attributes
    ("«later»", "'later' is not defined. What an op uses must exist before the op does"),
    ("«other»", "the size 'other' is no dimension of this op's parameters"),
    ("«math.tau2»", "'math' has no attribute 'tau2'"),
    ("«x.std»()", "write a loop over its elements"),
    ("«x[i].hex»()", "'.hex' of a number of type T is not supported"),
    # Calls
    (
        "«np.sort(x)»",
        "an op cannot call 'sort' of numpy. It can call the functions of opsmith.lang",
    ),
    ("«np.linalg.norm(x)»", "an op cannot call 'norm'"),
    ("«random.random()»", "an op cannot call 'random'"),
    ("«isinstance(i, int)»", "an op cannot call 'isinstance'"),
    ("«x(i)»", "an op cannot call a tensor"),
    ("«max(*x)»", "'*' can only unpack a tuple"),
    ("«max(**x)»", "name each argument"),
    ("«max(x, key=abs)»", "'key'"),
    ("«exp(x)»", "loop over its elements, as in x[i]"),
    ("«exp(ids[i])»", "exp() is not defined for I; give it a float"),
    ("«atan2(x[i])»", "takes 2 number(s) here, and got 1"),
    ("abs(«maximum(z[i], 0)»)", "complex numbers have no order"),
    ("«popcount(x[i])»", "popcount() takes an integer, and not T"),
    ("«pow(2, i)»", "with '**'"),
    ("«int(nan)»", "NaN"),
    ("«epsilon(k)»", "this needs a dtype, and got a number of type int"),
    ("sum(«zeros(n)»)", "as in empty(T[m, n])"),
    ("sum(«zeros(T[-1])»)", "a size cannot be negative"),
    ("«(lambda v=1: v)()»", "define this one outside"),
    ("«(lambda v: v)()»", "missing a required argument: 'v'"),
    # Sequences
    ("«sum(k)»", "a loop cannot run over a number of type int; write range(...)"),
    ("sum(«range()»)", "one, two or three integers"),
    ("sum(«range(0, n, 0)»)", "cannot be 0"),
    ("sum(u for u, _ in «zip(x, (1, 2))»)", "loop over range(len(...))"),
    ("sum(u for u, _ in «zip(x, y, strict=True)»)", "must have the same size"),
    ("«max(())»", "this sequence is empty"),
    ("«argmin(v for v in x if v > 0)»", "argmin takes one 'for', and no 'if'"),
    ("sum(«[v for v in x if v > 0]»)", "with no 'if' and no second 'for'"),
    ("«[row for row in y]»[0][0]", "make a tensor, as in zeros(T[m, n])"),
)


@pytest.mark.parametrize("text, advice", EXPRESSIONS)
def test_expressions(path, text, advice):
    assert_refused(path, program(f"out[i] = {text}"), advice)


STATEMENTS = table(
    # A name needs a value on each path.
    (
        "if x[i] > 0:\n    a = x[i]\nout[i] = «a»",
        "'a' is set in only one branch of the 'if' at line 10; give it a value before that 'if'",
    ),
    ("if i > 1:\n    a = 1\nelif i > 0:\n    a = 2\nout[i] = «a»", "of the 'if' at line 12"),
    (
        "for j in range(m):\n    a = y[j, i]\nout[i] = «a»",
        "'a' is set only in the loop at line 10, which may not run; give it a value before",
    ),
    ("for j in range(m):\n    pass\nout[i] = «j»", "'j' is set only in the loop at line 10"),
    ("while out[i] < 1:\n    a = out[i] = 1\nout[i] = «a»", "set only in the loop at line 10"),
    ("out[i] = «a»\na = x[i]", "'a' has no value yet; assign to it before this line"),
    ("«total» += x[i]", "'total' has no value yet"),
    ("out[i] = «m»\nm = 1", "'m' has no value yet"),
    ("a = x\nif i:\n    a = y[0]\nout[i] = «a»[0]", "Copy the elements"),
    ("a = x\nif i:\n    a = 1\nout[i] = «a»", "a number of type int on one path and a tensor on"),
    ("a = 0.5\nif i:\n    a = i64(i)\nout[i] = «a»", "'a' is i64 on one path and float on another"),
    # Targets
    ("«x[i]» = 0", "'x' is an input; to write to it, annotate it as InOut[...]"),
    ("«y[0, i]» += 1", "'y' is an input"),
    ("«out[-1]» = 0", "the last of n elements is at n - 1"),
    ("«out += 1»", "loop over the elements"),
    ("«out[:]» = (1, 2)", "write a loop"),
    ("«out[:]» = y", "copy the elements in a loop"),
    ("«k[0]» = 1", "has no elements to assign to"),
    ("«x.shape» = 1", "only a name or an element can be assigned to"),
    ("«x.size += 1»", "only a name or an element can be updated"),
    ("a = [0, 0]\n«a[0]» = 1", "make a tensor, as in zeros(T[3])"),
    ("a = [0 for _ in x]\n«a[0]» = x[i]", "make it with zeros(T[...])"),
    ("«u, v = 1, 2, 3»", "there are 2 target(s), for a tuple of 3"),
    ("«for out[0] in x:»\n    pass", "the variable of a loop must be a name"),
    ("«a = (v for v in x)»", "use it where it is made, or make a list"),
    ("«a = zip(x, x)»", "an iterator cannot be kept in a name"),
    # Kinds of statement
    ("«out[i] == 1»", "assign it to a name or to an element"),
    ("«global total»", "return the value, or write to an InOut tensor"),
    ("def g():\n    «nonlocal k»\ng()", "return the value"),
    ("«import os»", "import at the top of the file"),
    ("«from os import sep»", "import at the top of the file"),
    ("«try:»\n    pass\nfinally:\n    pass", "test the condition with 'if'"),
    ("«match i:»\n    case 0:\n        pass", "write 'if' and 'elif'"),
    ("«del i»", "leave it out"),
    ("«with x:»\n    pass", "put it around the call of the op"),
    ("if x[i] < 0:\n    «return out»", "must be its last statement; use 'break' or 'if'"),
    ("«return»", "move this into a helper"),
    ("a = «[empty_like(x) for _ in range(n)]»", "can only be a result"),
    # Other ops
    ("if k:\n    «opsmith.ops.matmul(y, y)»", "call it before, or make it a helper"),
    ("«opsmith.ops.matmul(y, y, y, y)»", "'matmul' takes a, b"),
    ("«opsmith.ops.matmul(y, k)»", "an op takes a tensor here, and got a number of type int"),
    ("«opsmith.ops.softmax(y[0])»", "x[i] for the variable of a loop; copy this first"),
    ("«opsmith.ops.softmax(y, x)»", "'axis' takes a number, and got a tensor"),
    ("«opsmith.ops.softmax(y, i)»", "'axis' must be made of sizes and numbers"),
    ("«opsmith.ops.softmax(b)»", "uint8"),
    ("«opsmith.ops.softmax(x, out=x)»", "'x' is an input"),
)


@pytest.mark.parametrize("text, advice", STATEMENTS)
def test_statements(path, text, advice):
    assert_refused(path, program(text), advice)


@pytest.mark.parametrize("subscript", ["[0, 1]", "i > 0", "x[i] > 0"])
def test_a_list_or_a_condition_is_no_subscript(path, subscript):
    """To NumPy, these pick several rows."""
    assert_refused(path, program(f"a = y.copy()\n«a[{subscript}]» = 1\nout[i] = a[0, i]"), "")


PACKS = table(
    ("out[p] = «x[0]»", "must be the variable of a loop over range(shape) that has no 'break'"),
    ("out[p] = «y[p]»", "'other' stands for any number of dimensions of 'y'"),
    ("«out[p]» = 1\nbreak", "that has no 'break'"),
    ("«for q in reversed(range(shape)):»\n    out[q] = 1", "cannot run backwards"),
    ("a = «dims(n)»", "a size that was made with a star"),
    ("a = «pack(n)»", "such as dims(shape) + 2"),
    ("a = «pack(dims(shape) + 1)»", "outside any 'if' or loop"),
    ("a = «unravel(p, other)»", "the variable of a loop over that pack"),
    ("a = «ravel(p, shape)»", "as unravel() gives"),
    ("a = «dims(shape) * 0.5»", "can only meet such indices, sizes and integers"),
    ("out[p] = «v[unravel(p, shape)]»", "make it one index with ravel(...)"),
    ("out[p] = «v[ravel(unravel(p, shape), shape)]»", "does not belong to that dimension of 'v'"),
    ("«assert all(dims(shape) > 0)»", "can only be asserted, outside any 'if' or loop"),
    ("a = dims(shape)\nif n:\n    a = a + 1\nb = «a»", "so it can be assigned once"),
)


@pytest.mark.parametrize("text, advice", PACKS)
def test_packs(path, text, advice):
    assert_refused(path, program(text, PACKED, loop="for p in range(shape):"), advice)


LISTS = table(
    ("out[i] = «ys[0]»[i]", "all in turn, as in 'for x in xs'"),
    ("out[i] = «size[0]»", "all in turn"),
    ("for t in range(len(ys)):\n    out[i] = «ys[t, i]»", "as in xs[i][j]"),
    ("«opsmith.ops.softmax(ys)»", "an op takes a tensor here, and got a list"),
)


@pytest.mark.parametrize("text, advice", LISTS)
def test_lists(path, text, advice):
    assert_refused(path, program(text, LISTED), advice)


PARAMETER_LISTS = table(
    ("«x»", "'x' needs an annotation: a tensor such as T[n]"),
    ("«x: np.ndarray»", "the annotation must be a tensor such as T[n]"),
    ("«x: Float»", "T[n]"),
    ("«x: 'U[n]'»", "cannot be evaluated: name 'U' is not defined"),
    ("x: T[n], *«more»", "for many tensors, write list[T[n]]"),
    ("x: T[n], **«options»", "an op names each parameter"),
    *((f"x: T[n], «{name}: int»", "rename it") for name in ["out", "dtype", "threads", "größe"]),
    ("«x: T[n, 2.5]»", "a size from sizes(...) or a number, and not 2.5"),
    ("«x: T['n']»", "a size from sizes(...)"),
    ("«x: T[-1]»", "and not -1"),
    ("x: T[n], «y: T[sizes('*n')]»", "'n' names both a pack and a single size"),
    ("x: T[n], «y: Float('T')[n]»", "two different type variables are called 'T'"),
    ("«x: T[n] | int»", "is no dtype of opsmith.lang"),
    ("«x: List[T[n]]»", "List[count, T[n]]"),
    ("«x: InOut[int]»", "this needs a tensor such as T[n]"),
    ("x: T[n], «axis: Axis[n]»", "as in Axis[outer]"),
    ("«order: Permutation[shape]», x: T[shape]", "a pack of an earlier tensor"),
    ("«x: T[n]» = None", "its type must be T[...] | None"),
    ("x: T[n], «k: int» = None", "only a tensor can default to None"),
    ("x: T[n], «a: complex» = 1j", "a default must be a real number"),
    ("x: T[n], «k: int» = 2.5", "integer"),
    ("x: T[n], «k: tuple[int, int]» = [1, 2]", "the default is of type list"),
)


@pytest.mark.parametrize("text, advice", PARAMETER_LISTS)
def test_parameters(path, text, advice):
    assert_refused(path, function(f"({text})"), advice)


DEFINITIONS = table(
    ("«return x»", "", "return a .copy() of this"),
    ("a = x.copy()\n«return a, a»", "", "each new tensor once"),
    ("a = zeros(T[2, n])\n«return a[0]»", "", "and whole"),
    ("«return (x.copy(),)»", "", "one tensor by itself, or a tuple of several"),
    ("«return [v for v in x]»", "", "returns tensors or numbers, and not a list"),
    ("«return zeros(T[int(x[0])])»", "", "sizes that follow from the shapes and the int"),
    ("«return»", "", "must return a tensor, or write to an InOut parameter"),
    ("«return x.copy()»", "-> tuple[T[n], T[n]]", "the annotation has 2 result(s), and this 1"),
    ("«return x.copy()»", "-> None", "the annotation has 0 result(s)"),
    ("«return x.copy()»", "-> f32[n]", "this is T[n], and the annotation says f32[n]"),
    ("«return x.copy()»", "-> T[n, n]", "the annotation says T[n, n]"),
    ("«return x.copy()»", "-> np.ndarray", "must be a tensor such as T[n]"),
    ("«return x.copy()»", "-> list[T[n]]", "annotation"),
    ("return T(«I»(1))", "", "'I' is the dtype of none of this op's tensors"),
    ("if «x[0] > 0»:\n    return NotImplemented\nreturn x.copy()", "", "a condition on sizes"),
    ("if n:\n    «return x.copy()»\nreturn x.copy()", "", "must be its last statement"),
)


@pytest.mark.parametrize("body, returns, advice", DEFINITIONS)
def test_results(path, body, returns, advice):
    assert_refused(path, function(f"(x: T[n]){returns}", body), advice)


PROGRAMS = table(
    ("@opsmith.op\n«def größe(x: T[n]):»\n    return x.copy()", "an ASCII name"),
    ("f = opsmith.op(«lambda x: x»)", "an op must be a 'def'"),
    (
        function("(x: T[n], bias: T[n] | None = None)", "return «bias[0]»"),
        "'bias' may be None; use it under 'if bias is not None'",
    ),
    (function("(x: T[shape], axis: Axis[shape])", "return «axis»"), "and has no value"),
    (function("(xs: list[T[s]])", "return «sum(s)»", "s = each('*s')"), "has no sum"),
    # An op freezes its globals, so it takes none that could change unseen.
    *(
        (f"TABLE = {value}" + function("(x: T[n])", "return «TABLE»[0]"), "as a parameter")
        for value in ["[1, 2]", "{0: 1}", "np.ones(2)", "([1], 2)"]
    ),
    (
        "def h(**options):\n    return 1" + function("(x: T[n])", "return «h()»"),
        "'h' takes '**options'",
    ),
    (
        "def h(v):\n    if v > 0:\n        return v" + function("(x: T[n])", "return «h(x[0])»"),
        "in 'h', the result is a number of type T on one path and None on another",
    ),
    ("def h(v):\n    return v" + function("(x: T[n])", "return «h(1, 2)»"), "this call of 'h'"),
)


@pytest.mark.parametrize("text, advice", PROGRAMS)
def test_programs(path, text, advice):
    assert_refused(path, text, advice)


def test_the_underline_counts_characters(path):
    assert_refused(path, program("größe = 'é'; out[i] = «x[-1]»  # ü"), "cannot be negative")


def test_an_expression_of_several_lines_is_quoted_by_its_first(path):
    assert_refused(path, program("out[i] = «(x[i] > 0) + (»\n    x[i] > 1\n)"), "write int(...)")


@pytest.mark.parametrize(
    "options",
    [
        "specialize={n: [3], k: [4]}",
        "specialize={n: 3}",
        "specialize={n: ['a']}",
        "specialize=3",
        "specialize=n + 1",
        "specialize='q'",
        "exclude=[T]",
        "exclude={T: Float}",
        "exclude=[({}, 'message')]",
        "exclude=[({T: Float}, 3)]",
    ],
)
def test_a_malformed_option_is_shown_how_to_write(path, options):
    text = f"k = 'k'\n@opsmith.op({options})\n«def f(x: T[n], k: int):»\n    return x.copy()"
    assert_refused(path, text, options.partition("=")[0])


@pytest.mark.parametrize(
    "text, advice",
    table(
        ("sizes('m 2n')", "write as in sizes"),
        ("Float('t')", "starts with a capital letter"),
        ("Float('R', default=np.float32)", "default"),
        ("OneOf('I', np.int32)", "as in OneOf('I', i32, i64)"),
        ("T(1)", "T stands for a dtype only inside an op"),
        ("range(n)", "the size n has a value only in an op's body"),
        ("T[min(m, n)]", "leave out the return annotation"),
        ("T[n / 2]", "//"),
        ("Float[n]", "Float("),
        ("opsmith.op(len)", "takes a function"),
        ("opsmith.op(gradient_of=len)", "'gradient_of' takes an op that was made by @opsmith.op"),
        ("opsmith.op(overload_of=opsmith.ops.matmul)", "'overload_of' takes an op that was made"),
        ("opsmith.gradient(len)", "takes an op that has a source"),
        ("opsmith.gradient(opsmith.ops.softmax, name='a b')", "'a b' is no name"),
    ),
)
def test_misuse_outside_an_op_is_a_type_error(text, advice):
    names = dict(vars(lang))
    exec(PRELUDE, names)
    with pytest.raises(TypeError, match=re.escape(advice)) as caught:
        eval(text, names)
    assert isinstance(caught.value, opsmith.Error)


# Helpers


def test_an_error_in_a_helper_shows_each_call(path):
    text = """
def last(row):
    return «row[-1]»

def twice(row):
    value = «last(row)»
    return 2 * value
""" + program("out[i] = «twice(x)» + 1")
    with pytest.raises(opsmith.CompileError) as caught:
        define(path, text)
    (place, quote), *callers = places_in(path, text)
    assert str(caught.value) == (
        f"{place}: error: an index cannot be negative; the last of n elements is at n - 1\n{quote}"
        + "".join(f"\n{place}: note: called here\n{quote}" for place, quote in callers)
    )


def test_an_error_in_a_helper_of_another_file_names_that_file(path):
    library, helper = path.with_name("library.py"), "def last(row):\n    return «row[-1]»\n"
    define(library, helper)
    before = f"import runpy; last = runpy.run_path({str(library)!r})['last']"
    with pytest.raises(opsmith.CompileError) as caught:
        define(path, program("out[i] = last(x)", before=before))
    assert_shows(caught.value, library, helper, "cannot be negative")
    assert f"{path}:10: note: called here" in str(caught.value)


@pytest.mark.parametrize(
    "helper, call, advice",
    table(
        ("def h(j):\n    return «h(j - 1)» if j else 1", "h(i)", "write recursion as a loop"),
        ("def h(t):\n    «t[0]» = 1\n    return 1", "h(x)", "'x' is an input"),
        ("def h(t):\n    «t[0]» = 1\n    return 1", "out[0] + h(out)", "a statement of its own"),
        ("def h(v):\n    if v:\n        a = v\n    return «a»", "h(x[i])", "only one branch"),
        ("count = 0\ndef h():\n    «global count»\n    count += 1", "h()", "change a global"),
        ("h = lambda v: «v[-1]»", "h(x)", "cannot be negative"),
    ),
)
def test_errors_in_helpers(path, helper, call, advice):
    message = assert_refused(path, program(f"out[i] = {call}", before=helper), advice)
    assert f"note: called here\n    out[i] = {call}\n" in message


@pytest.mark.parametrize(
    "body, advice",
    [
        ("if x[i] > 0:\n    if x[i] > 1:\n        continue\n" * 20, "split it into helpers"),
        ("out[i] = " + " + ".join(["x[i]"] * 900), "give its parts names"),
    ],
    ids=["ways", "depth"],
)
def test_an_op_that_is_too_large_is_refused(path, body, advice):
    with pytest.raises(opsmith.CompileError, match=rf"my ops.py:\d+: error: .*{advice}"):
        define(path, program(body))


def test_an_op_that_unrolls_too_far_is_refused(path, monkeypatch):
    monkeypatch.setattr("opsmith._python.reader.MOST_STEPS", 1000)
    text = program("for a in R:\n    for c in R:\n        out[i] += 1", before="R = (1,) * 40")
    with pytest.raises(opsmith.CompileError, match=r"my ops.py:1\d: error: .*the op is too long"):
        define(path, text)


def test_two_callees_cannot_share_a_name(path):
    first = function("(x: T[n])").replace("def f", "def g")
    text = f"{first}a = g{first}{function('(x: T[n])', 'return a(g(x))')}"
    with pytest.raises(opsmith.CompileError, match="ops are called 'g'.*rename one"):
        define(path, text)


def test_an_op_cannot_have_the_name_of_a_standard_op_that_it_calls(path):
    text = "@opsmith.op\n«def matmul(x: T[n, n]):»\n    return opsmith.ops.matmul(x, x)"
    assert_refused(path, text, "another op has that name; rename")


# What only the compiler finds


AT_THE_FIRST_CALL = table(
    ("«def f(x: f64[n + 1]):»\n    return x.copy()", "'n' cannot be worked out"),
    ("def f(x: f64[n]):\n    «return f64(bitcast(x[0], u32))»", "f64 has 64 bits and u32 has 32"),
    (
        "def f(x: f64[n]):\n    a = «[x[j] for j in range(int(x[0]))]»\n    return sum(a)",
        "end the range at min(..., n)",
    ),
    (
        "def f(x: f64[n]):\n    «print(x[0])»\n    return x.copy()",
        "'print' works only under .interpret(...), or in an op with @opsmith.op(reference=True); "
        "remove it to call the op",
    ),
    ("«def f(x: T[n]):»\n    return zeros(complex_of(T)[n])", "OneOf("),
    ("def f(x: f64[n]):\n    «breakpoint()»\n    return x.copy()", "only under .interpret(...)"),
)


@pytest.mark.parametrize("text, advice", AT_THE_FIRST_CALL)
def test_errors_at_the_first_call(path, text, advice):
    text = f"@opsmith.op\n{text}"
    op = define(path, text)["f"]
    for _ in range(2):
        with pytest.raises(opsmith.CompileError) as caught:
            op(np.ones(3))
        assert_shows(caught.value, path, text, advice)


def test_a_loop_over_a_list_cannot_sum_its_items(path):
    text = function(
        "(xs: list[T[n]])",
        """\
        out = zeros(T[n])
        for x in xs:
            for i in range(n):
                «out[i]» = out[i] * out[i] + x[i]
        return out""",
    )
    with pytest.raises(opsmith.CompileError) as caught:
        define(path, text)["f"]([np.ones(3)])
    assert_shows(caught.value, path, text, "must write each element once, from the same item alone")


def test_a_tensor_under_a_subscript_is_written_whole(path):
    signature = "(x: InOut[T[shape]], index: Subscript[shape])"
    x = np.arange(4.0)
    define(path, function(signature, "for p in range(shape):\n    x[p] = -x[p]"))["f"](
        x, np.s_[1::2]
    )
    assert x.tolist() == [0, -1, 2, -3]
    body = "for p in range(shape):\n    if x[p] > 0:\n        x[p] = 0"
    with pytest.raises(opsmith.CompileError, match="'x' is written through a subscript"):
        define(path, function(signature, body))["f"](x, 0)


def test_an_error_in_a_callee_shows_the_callee(path):
    callee = "@opsmith.op\ndef g(x: f64[n]):\n    «return f64(bitcast(x[0], u32))»"
    text = function("(x: f64[n])", "return g(x)", callee)
    with pytest.raises(opsmith.CompileError) as caught:
        define(path, text)["f"](np.ones(3))
    assert_shows(caught.value, path, text, "dtypes of one width")


@pytest.mark.parametrize(
    "loop",
    ["«while a > 1:»\n    a = a / 2", "«for v in x:»\n    if v > a:\n        break\n    a *= v"],
)
def test_a_gradient_that_cannot_be_derived_shows_the_loop(path, loop):
    text = program(f"a = x[i]\n{loop}\nout[i] = a", "x: T[n]")
    op, advice = define(path, text)["f"], "@opsmith.op(gradient_of=f)"
    ((place, quote),) = places_in(path, text)
    x = torch.tensor([4.0, 9.0], requires_grad=True)
    with pytest.raises(opsmith.GradientError) as by_torch:
        op(x).sum().backward()
    with pytest.raises(opsmith.CompileError) as by_declaration:
        opsmith.gradient(op)(np.ones(2), np.ones(2))
    for message in (str(by_torch.value), str(by_declaration.value)):
        assert f"{place}: " in message and quote in message and advice in message, message
        assert "<python>" not in message and "%" not in message, message


@pytest.mark.parametrize("options", [{"inputs": "y"}, {"outputs": "y"}])
def test_a_gradient_of_an_unknown_name_is_refused_in_pythons_words(path, options):
    op = define(path, function("(x: T[n])"))["f"]
    with pytest.raises(opsmith.CompileError, match="'y'") as caught:
        opsmith.gradient(op, **options)(np.ones(2), np.ones(2))
    assert "<python>" not in str(caught.value) and "%" not in str(caught.value)


def test_a_written_gradient_must_use_the_names_of_its_op(path):
    text = function("(x: T[n])") + (
        "@opsmith.op(gradient_of=f)\n«def g(seed: T[n]):»\n"
        "    x_grad = seed.copy()\n    return x_grad"
    )
    with pytest.raises(opsmith.CompileError) as caught:
        define(path, text)["g"](np.ones(2))
    assert_shows(caught.value, path, text, "'seed'")
