"""The linear algebra ops, against NumPy in double precision."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from simulator import OnGpu
from support import OPSMITH, ROOT, assert_identical, compiled, placed

import opsmith
from opsmith import ops

DTYPES = ["float32", "float64", "complex64", "complex128"]
OF_ONE_MATRIX = "inv det slogdet logdet cholesky lu_factor qr svd eigh eig pinv".split()
EVERY_OP = {name: getattr(ops, name) for name in OF_ONE_MATRIX} | {
    "solve": lambda a: ops.solve(a, a),
    "lstsq": lambda a: ops.lstsq(a, a),
}
BATCHES = [(), (0,), (3, 2)]


def matrices(rng, shape, dtype, diagonal=0):
    parts = rng.uniform(-1, 1, (2, *shape))
    values = parts[0] + 1j * parts[1] if dtype.startswith("complex") else parts[0]
    return placed(rng, (values + diagonal * np.eye(*shape[-2:])).astype(dtype))[0]


def wide(a):
    return a.astype(np.result_type(a, "float64"))


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def assert_near(actual, expected, dtype=None):
    assert actual.shape == expected.shape and actual.dtype == (dtype or actual.dtype)
    bound = 300 * np.finfo(actual.dtype).eps * max(1, np.abs(expected).max(initial=0))
    np.testing.assert_allclose(actual, expected, 0, bound)


def assert_orthonormal(q):
    gram = adjoint(q) @ q
    assert_near(gram, np.broadcast_to(np.eye(q.shape[-1]), gram.shape))


@pytest.mark.parametrize("dtype", DTYPES)
def test_square_matrices(rng, dtype):
    real = np.finfo(dtype).dtype
    for batch, n in itertools.product(BATCHES, [0, 1, 2, 7, 20]):
        a = matrices(rng, (*batch, n, n), dtype, diagonal=-2 * n**0.5)[..., ::-1, :]
        b, kept = matrices(rng, (*batch[1:], n, n % 4), dtype), a.copy()
        assert_near(ops.inv(a), np.linalg.inv(wide(a)), dtype)
        assert_near(ops.solve(a, b), np.linalg.inv(wide(a)) @ b, dtype)
        assert_near(ops.det(a), np.linalg.det(wide(a)), dtype)
        sign, log = ops.slogdet(a)
        assert_near(sign, np.linalg.slogdet(wide(a))[0], dtype)
        assert_near(log, np.linalg.slogdet(wide(a))[1], real)
        with np.errstate(invalid="ignore"):
            expected = np.log(np.linalg.det(wide(a)))
        np.testing.assert_allclose(ops.logdet(a), expected, 1e-4, 1e-5)
        w, v = ops.eig(a)
        assert_near(v * w[..., None, :], wide(a) @ v, np.result_type(dtype, "complex64"))
        assert_near(np.linalg.norm(v, axis=-2), np.ones(w.shape))
        assert_identical(a, kept)


@pytest.mark.parametrize("dtype", DTYPES)
def test_hermitian_ops_read_the_lower_triangle(rng, dtype):
    for batch, n in itertools.product(BATCHES, [0, 1, 5, 40]):
        a = matrices(rng, (*batch, n, n), dtype, diagonal=3 * n**0.5)
        whole = wide(a) @ adjoint(wide(a))
        lower = placed(rng, np.where(np.tri(n), whole, np.nan).astype(dtype))[0]
        assert_near(ops.cholesky(lower), np.linalg.cholesky(whole), dtype)
        w, v = ops.eigh(lower)
        assert_near(w, np.linalg.eigvalsh(whole), np.finfo(dtype).dtype)
        assert_near(v * w[..., None, :], whole @ v, dtype)
        assert_orthonormal(v)


@pytest.mark.parametrize("dtype", DTYPES)
def test_rectangular_matrices(rng, dtype):
    for batch, m, n in itertools.product(BATCHES, [0, 1, 6, 40], [0, 3, 30]):
        a, b = matrices(rng, (*batch, m, n), dtype), matrices(rng, (m, 2), dtype)
        k, kept = min(m, n), a.copy()
        assert_near(ops.pinv(a), np.linalg.pinv(wide(a)), dtype)
        assert_near(ops.lstsq(a, b), np.linalg.pinv(wide(a)) @ b, dtype)
        q, r = ops.qr(a)
        assert_near(q @ r, wide(a), dtype)
        assert_orthonormal(q)
        assert_identical(r, np.triu(r))
        for full in (False, True):
            u, s, vh = ops.svd(a, full_matrices=full)
            assert (u.shape[-1], vh.shape[-2]) == ((m, n) if full else (k, k))
            assert_near(u[..., :k] * s[..., None, :] @ vh[..., :k, :], wide(a), dtype)
            assert_orthonormal(u)
            assert_orthonormal(adjoint(vh))
        lu, pivots = ops.lu_factor(a)
        for item in np.ndindex(*batch):
            order = list(range(m))
            for row, pivot in enumerate(pivots[item] - 1):
                order[row], order[pivot] = order[pivot], order[row]
            lower = (np.tril(lu[item], -1) + np.eye(m, n, dtype=dtype))[:, :k]
            assert_near(lower @ np.triu(lu[item])[:k], wide(a[item][order]))
        assert_identical(a, kept)


def test_large_matrices_and_long_batches(rng):
    for shape in [(2, 300, 300), (3001, 3, 3)]:
        a = matrices(rng, shape, "float64", diagonal=40)
        expected = np.linalg.inv(a)
        assert_near(ops.solve(a, np.eye(shape[-1])), expected)
        assert_near(ops.pinv(a), expected)
        assert_near(ops.inv(a, out=a), expected)


def test_rank_deficient_matrices(rng):
    a, b = rng.random((9, 2)) @ rng.random((2, 5)), rng.random((9, 3))
    for matrix in (a, 0 * a):
        assert_near(ops.pinv(matrix), np.linalg.pinv(matrix, 1e-10))
        assert_near(ops.lstsq(matrix, b), np.linalg.pinv(matrix, 1e-10) @ b)


def test_what_remains_of_empty_matrices():
    u, _, vh = ops.svd(np.ones((2, 3, 0)))
    assert_identical(u, np.stack([np.eye(3)] * 2))
    assert_identical(ops.svd(np.ones((0, 2)))[2], np.eye(2))
    out = np.ones((3, 2))
    assert not ops.lstsq(np.ones((0, 3)), np.ones((0, 2)), out=out).any()
    assert ops.inv(np.ones((2**50, 0, 0))).shape == (2**50, 0, 0)


def bordered(a, n):
    """The matrices in the corner of an identity. From 17 rows on, LAPACK does all the work."""
    a = np.asarray(a)
    n = max(n, a.shape[-1])
    whole = np.broadcast_to(np.eye(n, dtype=a.dtype), (*a.shape[:-2], n, n)).copy()
    whole[..., : a.shape[-1], : a.shape[-1]] = a
    return whole


@pytest.mark.parametrize("n", [2, 17])
def test_singular_matrices(n):
    batch = bordered([np.eye(2), -np.eye(2)[::-1], [[1, 1], [-1, -1]], np.zeros((2, 2))], n)
    assert str(ops.det(batch).tolist()) == "[1.0, -1.0, 0.0, 0.0]"
    assert [part.tolist() for part in ops.slogdet(batch)] == [
        [1, -1, 0, 0],
        [0, 0, -np.inf, -np.inf],
    ]
    assert ops.det(bordered(np.diag(np.float32([1e30, 1e30, 0])), n)) == 0
    assert abs(ops.det(np.diag(np.float32([1e20] * 16 + [1e-20] * 16))) - 1) < 1e-3
    assert str(ops.logdet(batch).tolist()) == "[0.0, nan, -inf, -inf]"
    for name, item in [("inv", "1, 0"), ("solve", "1, 0"), ("cholesky", "0, 1")]:
        with pytest.raises(opsmith.LinAlgError, match=rf"^{name}: .*, in batch item \[{item}\]"):
            EVERY_OP[name](batch.reshape(2, 2, n, n))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["inv", "solve"])
@pytest.mark.parametrize("n", [2, 17])
def test_a_pivot_that_is_only_rounding_error_is_singular_at_any_scale(n, name, dtype):
    singular = [[[3, 5], [3, 5]], [[0.1, 0.3], [0.2, 0.6]], [[1, 2, 3], [4, 5, 6], [7, 8, 9]]]
    for rows, exponent in itertools.product(singular, [0, 20, -20]):
        a = np.array(rows, dtype)
        scales = (2.0 ** (exponent * np.arange(len(a)))).astype(dtype)
        regular = a + np.eye(len(a), dtype=dtype) / 64
        for scaled in (lambda m: m * scales, lambda m: (m * scales).T):
            assert np.isfinite(EVERY_OP[name](bordered(scaled(regular), n))).all()
            with pytest.raises(opsmith.LinAlgError, match=r"singular, in batch item \[1\]$"):
                EVERY_OP[name](bordered([scaled(regular), scaled(a), 0 * a], n))
    tiny = np.finfo(dtype).smallest_subnormal
    with pytest.raises(opsmith.LinAlgError, match="the matrix is singular$"):
        EVERY_OP[name](bordered(np.diag([tiny, 1]).astype(dtype), n))


@pytest.mark.parametrize(
    "dims,shape,ending",
    [("", (), ""), ("%p, %q, ", (1, 2), r", in batch item \[0, 1\]")],
)
def test_a_called_op_names_its_callers_batch_item(dims, shape, ending):
    tensor = f"f64[{dims}%n, %n]"
    mine = opsmith.jit(
        (ROOT / "ops/linear_systems.mlir").read_text()
        + f"opsmith.def @f(%a: {tensor}) -> (%x: {tensor}) {{ call @inv(%a) -> (%x) }}"
    )
    a = np.broadcast_to(np.eye(2), (*shape, 2, 2)).copy()
    a.reshape(-1, 2, 2)[-1] = [[0.1, 0.3], [0.2, 0.6]]
    with pytest.raises(opsmith.LinAlgError, match=f"singular{ending}$"):
        mine.f(a)


def test_an_ill_conditioned_matrix_is_still_inverted():
    hilbert = 1 / (1 + np.add.outer(np.arange(10), np.arange(10)))
    assert abs(ops.inv(hilbert)[0, 0] - 100) < 0.1


def test_no_pivot_is_checked_if_there_is_nothing_to_solve():
    assert ops.solve(np.zeros((3, 3)), np.zeros((3, 0))).shape == (3, 0)
    assert ops.inv(np.zeros((2**40, 0, 0))).shape == (2**40, 0, 0)


@pytest.mark.parametrize("n", [2, 17])
def test_a_failure_in_place_keeps_the_inputs(n):
    a = bordered([2 * np.eye(2), [[1, 2], [2, 4]]], n)
    b, before = a.copy(), a.copy()
    for call in [
        lambda: ops.inv(a, out=a),
        lambda: ops.inv(a, out=a[::-1]),
        lambda: ops.cholesky(a, out=a),
        lambda: ops.solve(a, b, out=a),
        lambda: ops.solve(a, b, out=b),
    ]:
        with pytest.raises(opsmith.LinAlgError):
            call()
        assert (a == before).all() and (b == before).all()
    assert (ops.inv(a[0], out=a[0]) == bordered(np.eye(2) / 2, n)).all()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", EVERY_OP)
def test_nan_and_infinity_are_quiet(rng, capfd, name, dtype):
    for n, bad, count in itertools.product([1, 3, 9, 70], [np.nan, np.inf, -np.inf], [1, 99]):
        a = matrices(rng, (2, n, n), dtype, diagonal=2 * n) / (2 * n)
        rows, columns = np.sort(rng.integers(0, n, (2, count)), axis=0)[::-1]
        a[1, rows, columns] = bad
        try:
            results = EVERY_OP[name](a)
        except opsmith.LinAlgError as error:
            assert "[1" in str(error)
            continue
        results = results if isinstance(results, tuple) else (results,)
        assert all(np.isfinite(result[0]).all() for result in results if name != "logdet")
        assert not np.isnan(bad) or any(np.isnan(result[1]).any() for result in results)
    assert capfd.readouterr() == ("", "")


def test_a_matrix_too_large_for_lapack_is_refused():
    a = np.broadcast_to(np.float32(1), (33000, 33000))
    with pytest.raises(ValueError, match="eigh: .* does not fit the int32 of ssyevd_"):
        ops.eigh(a)


def test_gpu_tensors_are_refused():
    a = OnGpu(np.eye(17))
    for inv in (ops.inv, compiled("ops/linear_systems.mlir", "native").inv):
        with pytest.raises(opsmith.Error, match="on a GPU, and this op runs on the CPU alone"):
            inv(a, out=OnGpu(np.eye(17)))


def run(program, **environment):
    command = [sys.executable, "-c", "import numpy as np, opsmith\n" + program]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, timeout=60)
    return done.stdout.decode() + done.stderr.decode()


def test_a_missing_lapack_spoils_only_its_own_ops():
    output = run(
        "print(opsmith.ops.eye(1)); opsmith.ops.inv(np.eye(17))", OPSMITH_LAPACK="absent.so"
    )
    assert output.startswith("[[1.]]") and "inv: cannot load LAPACK: absent.so" in output


def test_a_lapack_with_64_bit_integers_is_refused(tmp_path):
    source, other = tmp_path / "wide.c", tmp_path / "libwide.so"
    source.write_text("""void ilaver_(long *a, long *b, long *c) { *a = 3, *b = 11, *c = 0; }
                         void dgesv_(void) { __builtin_trap(); }""")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", other], check=True)
    output = run("opsmith.ops.inv(np.eye(17))", OPSMITH_LAPACK=str(other))
    assert "has 64-bit integers (ILP64), and 'dgesv_' is declared with 32-bit ones" in output


def test_another_lapack_by_a_flag(tmp_path):
    path, source = tmp_path / "libsystems.so", ROOT / "ops/linear_systems.mlir"
    command = [OPSMITH, "compile", source, "--dtypes=f64", "-O0", "-o", path]
    subprocess.run([*command, "--lapack", "libm.so.6"], check=True)
    with pytest.raises(OSError, match="there is no routine 'dgesv_' in libm.so.6"):
        opsmith.load(path).inv(np.eye(17))
    program = f"print(opsmith.load({str(path)!r}).det(np.diag([3.0] * 2 + [1] * 15)))"
    assert run(program, OPSMITH_LAPACK="liblapack.so.3") == "9.0\n"


@pytest.mark.unsanitized  # Sanitizers forbid deep binding.
def test_a_lapack_that_the_host_holds_is_not_used(tmp_path):
    source, other = tmp_path / "other.c", tmp_path / "libother.so"
    names = ["dgesdd_", "dlange_", "dgebrd_", "dgemm_"]
    source.write_text("".join(f"void {name}(void) {{ __builtin_trap(); }}" for name in names))
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", other], check=True)
    # Without NumPy, which may have loaded OpenBLAS already.
    command = [OPSMITH, "run", ROOT / "ops/decompositions.mlir", "svd"]
    command.append("dense<[[0.0, 2.0], [3.0, 0.0]]> : tensor<2x2xf64>")
    output = subprocess.check_output(command, env=os.environ | {"LD_PRELOAD": other}, text=True)
    assert "s = dense<[3.000000e+00, 2.000000e+00]>" in output


def test_a_forked_child_does_not_hang():
    program = """
import os, warnings
warnings.simplefilter("ignore")
a = np.random.default_rng(0).random((400, 400))
expected = opsmith.ops.inv(a)
if os.fork() == 0:
    os._exit(not np.allclose(opsmith.ops.inv(a), expected))
print(os.wait()[1])"""
    assert run(program) == "0\n"
