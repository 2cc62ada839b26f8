"""`opsmith.torch`, which needs PyTorch 2. `tools/dev torch` runs these."""

import re
from functools import cache

import pytest
import torch
from support import ROOT
from torch._dynamo.testing import CompileCounterWithBackend

import opsmith
import opsmith.torch

AUTHORED = """
opsmith.def @scale_all(%xs: inout list<%n, f32[each *%shape]>, %by: f32 = 0.5, %flip: i1 = 0) {
  map %xs[%i][%j] {
    %v = load %xs[%i][%j] : f32
    %scaled = mul %v, %by : f32
    %negated = neg %scaled : f32
    %chosen = select %flip, %negated, %scaled : f32
    yield %chosen : f32
  }
}
opsmith.def @tail(%skip: index = 1, %x: f32[%n], *, %pad: optional f32[], %step: index = 1)
    -> (%y: f32[max(0, %n - %skip) ceildiv %step]) when %n > 3 {
  map %y[%i] { %v = load %x[%skip + %i * %step] : f32 yield %v : f32 }
}
opsmith.def @tail(%skip: index = 1, %x: f32[%n], *, %pad: optional f32[], %step: index = 1)
    -> (%y: f32[]) {
  map %y[] { %v = load %pad[] else 0 : f32 yield %v : f32 }
}
"""


@cache
def operators():
    assert "setitem" not in opsmith.torch.register(opsmith.ops, "standard")
    assert opsmith.torch.register(opsmith.jit(AUTHORED), "standard") == ["scale_all", "tail"]
    return torch.ops.standard


def t(*shape, dtype=torch.float32):
    return torch.rand(shape, dtype=dtype)


SQUARE = t(2, 3, 3) + 3 * torch.eye(3)
CALLS = [
    ("eye", [3], {}),
    ("eye", [3, 4, -1], {"dtype": torch.int32, "device": "cpu"}),
    ("fill", [t(2, 3), 1.5], {}),
    ("copy", [t(2, 3), t(3, dtype=torch.float64)], {}),
    ("im2col", [t(2, 3, 7, 8), (3, 3)], {"padding": (1, 2), "stride": (2, 2)}),
    ("col2im", [t(12, 6), (3, 4), (2, 2)], {}),
    ("conv2d", [t(2, 4, 7, 8), t(6, 2, 3, 2)], {"groups": 2}),
    ("conv2d", [t(4, 7, 8), t(6, 4, 3, 2), t(6), (2, 1)], {}),
    ("stack", [[t(2, 3), t(2, 3)], -1], {}),
    ("unstack", [t(2, 3, 4), 1], {}),
    ("concat", [[t(2, 3), t(2, 5), t(2, 0)], 1], {}),
    ("split", [t(7, 2), [3, 4]], {}),
    ("sum", [t(2, 3, 4), -2], {}),
    ("sum", [t(2, 3, 4), (0, 2)], {}),
    ("amax", [t(2, 3)], {}),
    ("argmax", [t(2, 3), 1], {}),
    ("cumsum", [t(2, 3), 0], {}),
    ("cumsum", [t(2, 3).to(torch.int8), -1], {}),
    ("permute", [t(2, 3, 4), (2, 0, 1)], {}),
    ("flip", [t(2, 3), 1], {}),
    ("roll", [t(2, 3), (1, -1)], {}),
    ("pad", [t(2, 3), (1, 0), [2]], {"value": 1.5}),
    ("softmax", [t(2, 3)], {}),
    ("layer_norm", [t(2, 3), t(3), t(3)], {}),
    ("matmul", [t(2, 1, 3, 4), t(5, 4, 6)], {}),
    ("matmul", [t(3, 4), t(4)], {}),
    ("matmul", [t(4), t(2, 4, 0)], {}),
    ("addmm", [t(5), t(3, 4), t(4, 5)], {"beta": 2}),
    ("solve", [SQUARE, t(3, 2)], {}),
    ("solve", [SQUARE, t(3)], {}),
    ("slogdet", [SQUARE.to(torch.complex64)], {}),
    ("lu_factor", [t(2, 5, 3)], {}),
    ("svd", [t(5, 3), 0], {}),
    ("eig", [SQUARE], {}),
    ("scale_all", [[t(2), t(3, 4)]], {"flip": True}),
    ("tail", [2, t(9)], {"step": 3}),
    ("tail", [2, t(2)], {"pad": t()}),
]


@pytest.mark.parametrize("name,arguments,keywords", CALLS, ids=[call[0] for call in CALLS])
def test_opcheck(name, arguments, keywords):
    report = torch.library.opcheck(getattr(operators(), name).default, tuple(arguments), keywords)
    assert set(report.values()) == {"SUCCESS"}


def test_one_graph_serves_every_size():
    ops = operators()

    def model(x, weight):
        columns = ops.im2col(x, (3, 3), padding=(1, 1), stride=(2, 2))
        scores = ops.softmax(ops.matmul(weight, columns), 1)
        ops.fill(scores[:, 0], 0.25)
        return ops.concat([scores, ops.eye(scores.shape[2]).expand(x.shape[0], -1, -1)], 1)

    counter = CompileCounterWithBackend("inductor")
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=counter)
    for batch, height, width in [(2, 9, 12), (4, 6, 7), (6, 17, 8)]:
        x, weight = t(batch, 3, height, width), t(5, 27)
        torch.testing.assert_close(compiled(x, weight), model(x, weight))
    assert counter.frame_count == 1


def test_shapes_are_refused_without_data():
    ops, meta = operators(), torch.empty(1, 2, 2, device="meta")
    with pytest.raises(opsmith.Error, match="im2col: the kernel does not fit the padded 2x2 image"):
        ops.im2col(meta, (3, 3))
    with pytest.raises(opsmith.Error, match="matmul: 'b' does not agree"):
        ops.matmul(meta, meta.new_empty(3, 3))
    with pytest.raises(IndexError, match="'axis' is out of range"):
        ops.sum(meta, 3)
    with pytest.raises(opsmith.Error, match="'a' cannot be int64"):
        ops.inv(meta.long())


def test_mutation_is_seen_and_a_gradient_is_never_dropped():
    x = t(3)
    operators().fill(x, 2)
    assert x._version > 0
    operators().sum(x.requires_grad_(), 0).backward()
    assert x.grad.tolist() == [1, 1, 1]
    with pytest.raises(opsmith.GradientError, match="'eig'"):
        operators().eig(x.diag())[0].abs().sum().backward()
    with pytest.raises(opsmith.Error, match="copy writes in place, so it has no gradient"):
        operators().copy(t(3), x)
    with pytest.raises(opsmith.Error, match="requires a gradient"):
        opsmith.ops.fill(t(3), x[0])
    with torch.autograd.forward_ad.dual_level(), pytest.raises(opsmith.Error, match="tangent"):
        opsmith.ops.sum(torch.autograd.forward_ad.make_dual(t(3), t(3)), 0)


def test_a_keyword_as_a_name_and_an_op_that_only_checks():
    library = opsmith.jit("""opsmith.def @above(%x: f32[%n], %from: f32) {
      for (%i < %n) {
        %v = load %x[%i] : f32
        %holds = compare gt %v, %from : f32
        check %holds, value "too low"
      }
    }""")
    opsmith.torch.register(library, "checking")

    @torch.compile(fullgraph=True, backend="aot_eager")
    def checked(x):
        torch.ops.checking.above(x, from_=1)
        return x + 1

    with pytest.raises(opsmith.Error, match="too low"):
        checked(torch.zeros(2))


def test_backwards_of_several_tensors_and_of_lists():
    backward = {
        "addmm": lambda g, c, a, b, beta, alpha: (beta * g, alpha * g @ b.T, alpha * a.T @ g),
        "stack": lambda g, xs, axis: torch.ops.trained.unstack(g, axis),
        "dot": lambda g, x, y: g * y,
    }
    opsmith.torch.register(opsmith.ops, "trained", names=[*backward, "unstack"], backward=backward)
    a, b, c = (t(3, 3, dtype=torch.float64).requires_grad_() for _ in range(3))
    assert torch.autograd.gradcheck(lambda *x: torch.ops.trained.addmm(*x, alpha=3), (a, b, c))
    assert torch.autograd.gradcheck(lambda *x: torch.ops.trained.stack(x, 1), (a, b))
    assert torch.autograd.gradcheck(lambda *x: torch.ops.trained.stack(x), (a, b))
    with pytest.raises(opsmith.Error, match="for each of x, y, and returned 1"):
        torch.ops.trained.dot(a[0], b[0]).backward()


def test_what_cannot_be_registered():
    for options, problem in [
        ({"names": ["setitem"]}, "setitem takes a subscript"),
        ({"backward": {"absent": print}}, "a backward for 'absent'"),
        ({"namespace": "a b"}, "must be an identifier"),
    ]:
        with pytest.raises(opsmith.Error, match=problem):
            opsmith.torch.register(opsmith.ops, **{"namespace": "refused"} | options)
    assert not hasattr(torch.ops.refused, "eye")


def test_the_manual(monkeypatch):
    monkeypatch.chdir(ROOT)
    programs = re.findall(
        "```python\n(.*?)```", (ROOT / "docs/how-to/pytorch.md").read_text(), re.DOTALL
    )
    assert programs
    exec("\n".join(programs), {"__name__": __name__})


def test_a_backward_that_calls_another_registered_op():
    def im2col_backward(gradient, x, kernel, dilation, padding, stride):
        return torch.ops.windows.col2im(gradient, x.shape[-2:], kernel, dilation, padding, stride)

    library = opsmith.jit(ROOT / "ops/windows.mlir")
    opsmith.torch.register(library, "windows", backward={"im2col": im2col_backward})
    x = t(2, 3, 5, 6, dtype=torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(
        lambda x: torch.ops.windows.im2col(x, (3, 3), padding=(1, 1)), x, fast_mode=True
    )
    report = torch.library.opcheck(torch.ops.windows.im2col.default, (x, (2, 3)))
    assert set(report.values()) == {"SUCCESS"}


def test_forward_mode_is_refused_and_never_zero():
    x, softmax = t(3), operators().softmax
    forward = torch.autograd.forward_ad

    def dual():
        with forward.dual_level():
            return softmax(forward.make_dual(x, x))

    for call in [
        dual,
        lambda: torch.func.jvp(softmax, (x,), (x,)),
        lambda: torch.func.jacfwd(softmax)(x),
        lambda: torch.func.jvp(lambda v: operators().stack([v, v]), (x,), (x,)),
        lambda: torch.func.jvp(lambda v: operators().copy(x.clone(), v) or v, (x,), (x,)),
    ]:
        with pytest.raises((opsmith.Error, RuntimeError), match="no forward derivative|mutate"):
            call()
    slope = torch.func.jvp(lambda v: v * operators().eye(3)[0], (x,), (x,))[1]
    assert slope.tolist() == [x[0], 0, 0]


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_trace_replays_a_registered_op_and_a_direct_call():
    from torch.fx.experimental.proxy_tensor import make_fx

    x, y, softmax = t(3), t(3) + torch.arange(3), operators().softmax
    for trace in [
        lambda f: torch.jit.trace(f, x),
        lambda f: make_fx(f)(x),
        lambda f: make_fx(f, pre_dispatch=True)(x),
    ]:
        for op in (softmax, opsmith.ops.softmax):
            assert torch.equal(trace(lambda v: op(v))(y), opsmith.ops.softmax(y))


def test_a_sum_widens_in_a_graph_too_and_its_backward_needs_no_dtype():
    backward = {"sum": lambda g, x, axis: g.unsqueeze(axis).expand_as(x)}
    opsmith.torch.register(opsmith.ops, "summed", names=["sum"], backward=backward)
    x = t(2, 3, dtype=torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: torch.ops.summed.sum(x, 1), x)
    bytes_ = torch.ones(300, dtype=torch.int8)
    assert torch.ops.summed.sum(bytes_, 0) == 300
    assert torch.ops.summed.sum(bytes_.to("meta"), 0).dtype == torch.int64
