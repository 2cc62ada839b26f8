"""Plain calls under PyTorch's autograd, tracers and autocast, against PyTorch's own ops."""

import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from commands import output_of
from support import OPSMITH
from torch.autograd import grad, gradcheck, gradgradcheck
from torch.testing import assert_close

import opsmith
import opsmith.torch
from opsmith import gallery, ops

AUTHORED = """
opsmith.def @scaled<T: inexact>(%x: T[*%shape], %y: T[*%shape], %by: T = 2) -> (%out: T[*%shape]) {
  %out[%i] = %by * %x[%i] * %x[%i] * %y[%i]
}
opsmith.def @pair<T: float>(%x: T[%n], %y: T[%n]) -> (%sines: T[%n], %total: T[], %best: i64[])
    require %n > 0, "it is empty" {
  %sines[%i] = sin(%x[%i])
  %total[] = sum(%x[%i] * %y[%i] for %i < %n)
  %best[] = argmax(%x[%i] for %i < %n)
}
opsmith.def @product<T: float>(%a: T[%m, %k], %b: T[%k, %n]) -> (%out: T[%m, %n]) {
  %out[%i, %j] = sum(%a[%i, %p] * %b[%p, %j] for %p < %k)
}
opsmith.def @root<T: float>(%x: T[%n]) -> (%out: T[%n]) {
  %out[%i] = sqrt(%x[%i]) if %x[%i] > 0 else 3 * %x[%i]
}
opsmith.def @partly(%x: f64[%n]) -> (%cubes: f64[%n], %halves: f64[%n]) {
  %cubes[%i] = %x[%i] * %x[%i] * %x[%i]
  call @halved(%x, %x) -> (%halves)
}
opsmith.def @halved(%x: f64[%n], %y: f64[%n]) -> (%out: f64[%n]) {
  map %out[%i] {
    %v = %x[%i]
    while %v > 1 { %v = %v / 2 }
    yield %v * %y[%i]
  }
}
"""
mine = opsmith.jit(AUTHORED)


@pytest.fixture(autouse=True)
def _same_start():
    torch.manual_seed(0)
    yield
    if "torch._dynamo" in sys.modules:
        torch._dynamo.reset()


def t(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def square(n, dtype=torch.float64):
    return (t(2, n, n, dtype=dtype) + n * torch.eye(n)).detach().requires_grad_()


def listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def assert_agrees(ours, theirs, *inputs, **tolerances):
    """Compares the results, and the gradients that random cotangents give."""
    actual, expected = listed(ours(*inputs)), listed(theirs(*inputs))
    assert_close(actual, expected, **tolerances)
    assert [x.requires_grad for x in actual] == [x.requires_grad for x in expected]
    cotangents = [torch.randn_like(x) for x in expected if x.requires_grad]
    wanted = [x for x in inputs if x.requires_grad]
    found = [
        grad([x for x in results if x.requires_grad], wanted, cotangents)
        for results in (actual, expected)
    ]
    assert_close(*found, **tolerances)


# Ours, PyTorch's, and the shapes of the inputs.
CASES = {
    "softmax": (lambda x: ops.softmax(x, 1), lambda x: x.softmax(1), [(2, 5, 3)]),
    "keywords": (
        lambda x, w, b: ops.layer_norm(bias=b, x=x, weight=w, eps=0.1),
        lambda x, w, b: F.layer_norm(x, [5], w, b, 0.1),
        [(3, 5), (5,), (5,)],
    ),
    "gallery": (gallery.gelu, F.gelu, [(3, 5)]),
    "authored": (lambda x, y: mine.scaled(x, y), lambda x, y: 2 * x * x * y, [(4,), (4,)]),
    "one tensor twice": (lambda x: mine.scaled(x, x, 0.3), lambda x: 0.3 * x**3, [(4,)]),
    "empty": (lambda x, y: mine.scaled(x, y), lambda x, y: x * y, [(0, 2), (0, 2)]),
    "broadcast batches": (ops.matmul, torch.matmul, [(2, 1, 3, 4), (5, 4, 2)]),
    "overload": (ops.matmul, torch.matmul, [(3, 4), (4,)]),
    "broadcast and scalars": (
        lambda *x: ops.addmm(*x, beta=0.5, alpha=-3),
        lambda *x: torch.addmm(*x, beta=0.5, alpha=-3),
        [(2,), (3, 4), (4, 2)],
    ),
    "list": (lambda *x: ops.concat(x, 1), lambda *x: torch.cat(x, 1), [(2, 3), (2, 0), (2, 1)]),
    "list result": (lambda x: ops.split(x, [1, 3]), lambda x: x.split([1, 3]), [(4, 2)]),
    "one item used": (lambda x: ops.split(x, [1, 3])[1], lambda x: x[1:], [(4, 2)]),
    "optional given": (ops.conv2d, F.conv2d, [(2, 3, 5, 4), (2, 3, 2, 2), (2,)]),
    "optional absent": (ops.conv2d, F.conv2d, [(2, 3, 5, 4), (2, 3, 2, 2)]),
    "optional None": (lambda *x: ops.conv2d(*x, None), F.conv2d, [(2, 3, 5, 4), (2, 3, 2, 2)]),
    "several results": (
        lambda x, y: mine.pair(x, y),
        lambda x, y: (x.sin(), x @ y, x.argmax()),
        [(5,), (5,)],
    ),
    "one result used": (lambda x, y: mine.pair(x, y)[1], torch.dot, [(5,), (5,)]),
    "axes": (lambda x: ops.sum(x, (0, 2)), lambda x: x.sum((0, 2)), [(2, 3, 4)]),
    "dtype": (
        lambda x: ops.sum(x.float(), 0, dtype=torch.float64).float(),
        lambda x: x.float().sum(0),
        [(3, 2)],
    ),
    "topk": (lambda x: gallery.topk(x, 3), lambda x: tuple(x.topk(3)), [(2, 7)]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_plain_call(name):
    ours, theirs, shapes = CASES[name]
    tolerances = {"rtol": 1e-5, "atol": 1e-6} if name == "dtype" else {}
    assert_agrees(ours, theirs, *(t(*shape) for shape in shapes), **tolerances)


def test_only_the_wanted_gradients_are_computed():
    """The gradient by x would pass through a while, and so be refused."""
    x, y = torch.tensor([5.0, 0.5], dtype=torch.float64), t(2)
    mine.halved(x, y).sum().backward()
    assert y.grad.tolist() == [0.625, 0.5]
    assert_agrees(lambda *x: ops.concat(x), lambda *x: torch.cat(x), t(2).detach(), t(3))


def test_a_result_that_has_no_gradient_does_no_harm_while_it_is_not_used():
    assert_agrees(lambda x: mine.partly(x)[0], lambda x: x**3, t(3))


def test_other_kinds_of_array_are_constants():
    x, constant = t(3), np.arange(3.0)
    assert grad(mine.scaled(constant, x).sum(), x)[0].tolist() == [0, 2, 8]
    joined = ops.concat([constant, x])
    assert grad(joined @ joined, x)[0].tolist() == (2 * x).tolist()


def test_a_number_that_requires_a_gradient_is_refused():
    for x in (t(3), t(3).detach()):
        with pytest.raises(opsmith.Error, match="'by' requires a gradient.*takes it as a number"):
            mine.scaled(x, x, t())


def test_the_backward_sees_the_arguments_of_the_forward():
    x, by, sizes = t(4), torch.tensor(3.0), np.array([1, 3])
    y = ops.split(mine.scaled(x, torch.ones_like(x), by), sizes)[0]
    by.zero_()
    sizes[:] = 3, 1
    assert_close(grad(y.sum(), x)[0], 6 * x * torch.tensor([1, 0, 0, 0]))
    y = mine.scaled(changed := x.clone(), x)
    changed.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_result_can_be_changed_in_place_and_checkpointed():
    from torch.utils.checkpoint import checkpoint

    assert_agrees(
        lambda x, y: checkpoint(lambda: mine.scaled(x, y).relu_(), use_reentrant=False),
        lambda x, y: (2 * x * x * y).relu(),
        t(4),
        t(4),
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_half_precision(dtype):
    bound = 4 * torch.finfo(dtype).eps
    assert_agrees(
        lambda a, b: ops.softmax(ops.matmul(a, b)),
        lambda a, b: (a.float() @ b.float()).to(dtype).float().softmax(-1).to(dtype),
        t(3, 4, dtype=dtype),
        t(4, 5, dtype=dtype),
        rtol=bound,
        atol=bound,
    )


def test_complex_numbers():
    a, b = t(2, 2, dtype=torch.complex128), t(2, 2, dtype=torch.complex128)
    assert gradcheck(lambda a, b: mine.scaled(a, b, 1 + 2j), (a, b))
    assert gradcheck(lambda a, b: ops.matmul(a, b).conj(), (a, b))


def test_second_derivatives():
    assert gradgradcheck(ops.softmax, t(2, 3))
    assert gradgradcheck(mine.scaled, (t(3), t(3)))
    assert gradgradcheck(lambda *x: ops.concat(x) ** 2, (t(2), t(1)))
    assert gradgradcheck(ops.inv, square(2))


LINEAR_ALGEBRA = {
    "inv": (ops.inv, torch.linalg.inv),
    "det": (ops.det, torch.linalg.det),
    "slogdet": (lambda a: ops.slogdet(a)[1], lambda a: torch.linalg.slogdet(a)[1]),
    "logdet": (ops.logdet, torch.logdet),
}


@pytest.mark.parametrize("name", LINEAR_ALGEBRA)
def test_written_gradients(name):
    assert_agrees(*LINEAR_ALGEBRA[name], square(5))


def test_a_complex_sign_has_a_gradient():
    assert_agrees(ops.slogdet, torch.linalg.slogdet, square(3, torch.complex128))


@pytest.mark.parametrize("shape", [(3,), (3, 4)], ids=["vector", "broadcast"])
def test_solve(shape):
    assert_agrees(ops.solve, torch.linalg.solve, square(3), t(*shape))


def test_cholesky_has_the_gradient_of_the_triangle_that_it_reads():
    def theirs(a):
        return torch.linalg.cholesky(a.tril() + a.tril(-1).mT)

    assert_agrees(ops.cholesky, theirs, square(5))


def test_a_singular_determinant_has_its_cofactors_as_gradient():
    a = torch.tensor([[1.0, 2], [2, 4]], dtype=torch.float64, requires_grad=True)
    assert_close(grad(ops.det(a), a)[0], a.new_tensor([[4, -2], [-2, 1]]))


def test_the_side_that_is_not_taken_adds_nothing():
    x = torch.tensor([-1.0, 0, 4], requires_grad=True)
    assert grad(mine.root(x).sum(), x)[0].tolist() == [3, 3, 0.25]


def test_tied_maxima_share_evenly():
    x = torch.tensor([[1.0, 3, 3, 3], [2, 2, 0, 1]], requires_grad=True)
    assert_agrees(lambda x: ops.amax(x, 1), lambda x: x.amax(1), x)


def model(x, weight):
    left, right = ops.split(ops.matmul(x, weight), [2, 2], 1)
    return ops.softmax(ops.concat([gallery.gelu(left), mine.scaled(left, right)], 1))


def their_model(x, weight):
    left, right = (x @ weight).split([2, 2], 1)
    return torch.cat([F.gelu(left), 2 * left * left * right], 1).softmax(-1)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compile(backend):
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=backend)
    for rows in (3, 6):
        assert_agrees(compiled, their_model, t(rows, 5), t(5, 4))
    with torch.no_grad():
        assert_close(compiled(*(inputs := (t(3, 5), t(5, 4)))), their_model(*inputs))


@pytest.mark.parametrize("name", [name for name in CASES if name != "dtype"])
def test_each_kind_of_call_compiles(name):
    ours, theirs, shapes = CASES[name]
    compiled = torch.compile(lambda *x: ours(*x), fullgraph=True, backend="aot_eager")
    assert_agrees(compiled, theirs, *(t(*shape) for shape in shapes))


@pytest.mark.parametrize("strict", [False, True])
def test_export(strict):
    class Model(torch.nn.Module):
        def forward(self, x, weight):
            return model(x, weight)

    shapes = ({0: torch.export.Dim("rows")}, None)
    program = torch.export.export(Model(), (t(3, 5), t(5, 4)), dynamic_shapes=shapes, strict=strict)
    assert torch.ops.opsmith.matmul.default in [node.target for node in program.graph.nodes]
    assert_agrees(program.module(), their_model, t(6, 5), t(5, 4))


@pytest.mark.parametrize("compiles", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("source", ["standard", "jit"])
def test_autocast_runs_a_product_in_its_dtype(source, compiles):
    matmul = ops.matmul if source == "standard" else mine.product

    def under_autocast(function):
        def run(a, b):
            with torch.autocast("cpu", torch.bfloat16):
                return function(a, b)

        return run

    ours, theirs = under_autocast(matmul), under_autocast(torch.matmul)
    ours = torch.compile(ours, fullgraph=True, backend="aot_eager") if compiles else ours
    a, b = t(3, 4, dtype=torch.float32), t(4, 5, dtype=torch.float32)
    assert_agrees(ours, theirs, a, b, rtol=0.02, atol=0.02)
    assert ours(a.double(), b.double()).dtype == torch.float64


def test_autocast_widens_for_any_other_op():
    x, y = t(4, dtype=torch.bfloat16), t(4, dtype=torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        assert mine.scaled(x, x).dtype == torch.bfloat16
        assert_agrees(mine.scaled, lambda x, y: 2 * x.float() ** 2 * y, x, y)


def test_autocast_leaves_the_gradient_of_an_earlier_call_alone():
    a, b = t(3, 4, dtype=torch.float32), t(4, 5, dtype=torch.float32)
    total, expected = mine.product(a, b).sum(), b.sum(1).expand(3, 4)
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(grad(total, a)[0], expected)


def test_forward_mode_and_transforms_are_refused():
    x, forward = t(2, 3), torch.autograd.forward_ad
    for primal in (x, x.detach()):
        with forward.dual_level(), pytest.raises(opsmith.Error, match="no forward derivative"):
            ops.softmax(forward.make_dual(primal, torch.ones_like(x)))
        for call in [
            lambda: torch.vmap(ops.softmax)(primal),
            lambda: torch.func.jvp(ops.softmax, (primal,), (primal,)),
            lambda: torch.func.grad(ops.sum)(primal),
            lambda: torch.autograd.functional.jacobian(ops.softmax, primal, vectorize=True),
        ]:
            with pytest.raises(opsmith.Error, match="(softmax|sum): .*(vmap|no forward)"):
                call()


@pytest.mark.parametrize("compiles", [False, True], ids=["eager", "compiled"])
def test_an_op_with_no_gradient_raises_when_one_reaches_it(compiles):
    def prepared(op):
        return torch.compile(lambda *x: op(*x), backend="aot_eager") if compiles else op

    values = prepared(ops.eig)(square(2))[0]
    with pytest.raises(opsmith.GradientError, match="'eig'"):
        values.abs().sum().backward()
    halved = prepared(mine.halved)(t(2), t(2))
    with pytest.raises(opsmith.GradientError, match="(?s)'halved'.*while"):
        halved.sum().backward()


def test_a_write_in_place_has_no_gradient():
    x, target = t(3), torch.zeros(3, dtype=torch.float64)
    for name, call in [
        ("copy", lambda: ops.copy(target, x)),
        ("fill", lambda: ops.fill(x * 1, 2)),
        ("softmax", lambda: ops.softmax(x, out=target)),
        ("softmax", lambda: ops.softmax(target, out=x * 1)),
    ]:
        with pytest.raises(opsmith.GradientError, match=f"{name}.*in place"):
            call()
    assert not target.any()


def test_a_compiled_write_to_out_is_differentiated():
    def into(x):
        return ops.softmax(x, out=torch.empty_like(x))

    compiled = torch.compile(into, fullgraph=True, backend="aot_eager")
    assert_agrees(compiled, lambda x: x.softmax(-1), t(2, 3))
    wider = torch.compile(lambda x: ops.softmax(x, out=x.new_empty(2, 3)), backend="aot_eager")
    with pytest.raises(opsmith.Error, match="'out'"):
        wider(torch.ones(3))


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_call_that_no_operator_can_stand_for_breaks_the_graph_and_refuses_a_trace():
    def assign(x):
        ops.setitem(y := x + 1, (slice(1, None),), x[:1])
        return y

    def with_numpy(x):
        return mine.scaled(x, np.ones(3), 1)

    def with_a_tensor_as_number(x):
        return mine.scaled(x, x, x[0])

    x = t(3).detach()
    for function in (assign, with_numpy, with_a_tensor_as_number):
        assert_close(torch.compile(function, backend="aot_eager")(x), function(x))
        with pytest.raises(opsmith.Error, match="PyTorch is tracing"):
            torch.jit.trace(function, x)


@pytest.mark.parametrize("compiles", [False, True], ids=["eager", "compiled"])
def test_channels_last_stays_so(compiles):
    def is_channels_last(x):
        return x.is_contiguous(memory_format=torch.channels_last) and not x.is_contiguous()

    def layer(x, weight):
        y = ops.conv2d(x, weight)
        return y, gallery.gelu(y)

    layer = torch.compile(layer, fullgraph=True, backend="aot_eager") if compiles else layer
    x, weight = (
        each.detach().contiguous(memory_format=torch.channels_last).requires_grad_()
        for each in (t(2, 3, 5, 4), t(2, 3, 2, 2))
    )
    assert_agrees(layer, lambda *x: (y := F.conv2d(*x), F.gelu(y)), x, weight)
    results = layer(x, weight)
    assert all(map(is_channels_last, [*results, *grad(results[1].sum(), [x, weight])]))
    assert is_channels_last(gallery.gelu(x.detach())) and is_channels_last(ops.flip(x, 2))
    assert torch.equal(ops.flip(x, 2), x.flip(2))
    assert ops.softmax(x).is_contiguous() and x.softmax(-1).is_contiguous()


def test_a_compiled_library_trains_if_it_declares_the_gradient(tmp_path):
    definition = """(%x: f64[%n], %y: f64[%n]) -> (%out: f64[%n]) { %out[%i] = %x[%i] * %y[%i] }"""
    source = tmp_path / "trained.mlir"
    source.write_text(
        f"opsmith.def @f{definition}\nopsmith.def @g{definition}\nopsmith.gradient @f_grad of @f\n"
    )
    output_of(OPSMITH, "compile", source, "-O0", "-o", tmp_path / "libtrained.so")
    library = opsmith.load(tmp_path / "libtrained.so")
    assert_agrees(library.f, torch.mul, t(3), t(3))
    assert_agrees(library.f, torch.mul, t(3).detach(), t(3))
    compiled = torch.compile(lambda x, y: library.f(x, y), fullgraph=True, backend="aot_eager")
    assert_agrees(compiled, torch.mul, t(3), t(3))
    with pytest.raises(opsmith.GradientError, match="Add 'opsmith.gradient @g_grad of @g'"):
        library.g(t(3), t(3)).sum().backward()


def test_a_registered_op_derives_its_gradient_unless_it_is_given_one():
    backward = {"root": lambda g, x: 7 * g}
    opsmith.torch.register(mine, "derived", backward=backward)
    x = t(3)
    assert_agrees(torch.ops.derived.scaled, lambda x, y: 2 * x * x * y, x, t(3))
    assert gradgradcheck(torch.ops.derived.scaled, (x, t(3)))
    report = torch.library.opcheck(torch.ops.derived.pair.default, (x, t(3)))
    assert set(report.values()) == {"SUCCESS"}
    assert grad(torch.ops.derived.root(x).sum(), x)[0].tolist() == [7, 7, 7]


@pytest.mark.filterwarnings("ignore:Warning only once for all operators")
def test_a_registered_op_takes_a_backward_from_register_autograd():
    opsmith.torch.register(mine, "replaced", names=["root"])
    torch.library.register_autograd("replaced::root", lambda ctx, g: 5 * g)
    x = t(2)
    assert grad(torch.ops.replaced.root(x).sum(), x)[0].tolist() == [5, 5]


@pytest.mark.parametrize("x", [np.ones(8, np.float32), torch.ones(8)], ids=["numpy", "torch"])
def test_a_call_that_records_nothing_runs_no_python(x):
    ops.softmax(x)
    frames = []
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame.f_code.co_name))
    try:
        ops.softmax(x)
    finally:
        sys.setprofile(None)
    assert frames == []
