// LAPACK's matrices are column-major. Where a routine is declared `row_major` here, it is handed
// the transpose, which spares a row-major caller the copies.

opsmith.def @lu_factor<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %m, %n])
    -> (%lu: T[*%batch, %m, %n], %pivots: i32[*%batch, min(%m, %n)])
    doc "Factors a, with its rows exchanged, into a unit lower triangle and an upper one."
        "Row i was exchanged with row pivots[i] - 1. A singular matrix has a zero on the diagonal." {
  // LAPACK's status only locates such a zero, so it goes to scratch and is ignored.
  extern T [f32 "sgetrf_", f64 "dgetrf_", complex<f32> "cgetrf_", complex<f64> "zgetrf_"] (
      %m, %n, in %a into %lu, leading, out %pivots, scratch i32[]) from lapack
}

// The rounding error that a product adds to a pivot, or 0 if it is not subtracted from that pivot.
opsmith.func @last_place(%product: T, %is_subtracted) =
    real<T>(abs(%product)) * epsilon(real<T>) if %is_subtracted else 0

// Elimination makes pivot k by subtracting the products l[k, j] * u[j, k] from an element. If they
// cancel it, what remains is their rounding error, and dividing by that gives noise. The error
// grows with the sum of the products' magnitudes, so scaling a row or a column does not change the
// test. Errors of random sign add up to the square root of their number, so the bound is
// 4 * sqrt(k) * eps times that sum. The test reads the same for the transpose of lu. With no
// columns to solve for, any matrix will do.
opsmith.def private @check_pivots<T: [f32, f64, complex<f32>, complex<f64>]>(
    %lu: T[*%batch, %n, %n], %columns: index)
    let %used = %n * min(%columns, 1) {
  map %is_unusable[%b < %batch, %k < %used] {
    %rounding = sum(@last_place(%lu[%b, %k, %j] * %lu[%b, %j, %k], %j < %k) for %j < %n)
    %size = real<T>(abs(%lu[%b, %k, %k]))
    // LAPACK multiplies by the reciprocal, which overflows for 0 and for the least subnormals.
    yield %size <= %rounding * sqrt(16 * %k) or 1 / %size == inf
  }
  for (%b < %batch, %k < %used) {
    check not %is_unusable[%b, %k], linalg "the matrix is singular" in batch (%b)
  }
}

// lu_factor for small matrices, without LAPACK, so that it vectorizes over the batch and runs on a
// GPU. Row i of the factors comes from row order[i] of a.
opsmith.def private @eliminate<T: [f32, f64]>(%a: T[*%batch, %n, %n])
    -> (%lu: T[*%batch, %n, %n], %pivots: i32[*%batch, %n], %order: i32[*%batch, %n]) {
  for (%b < %batch) {
    %m[%i < %n, %j < %n] = %a[%b, %i, %j]
    %rows[%i < %n] = i32(%i)
    loop (%k < %n) {
      %greatest, %best = abs(%m[%k, %k]), %k
      loop (%k < %i < %n) {
        if abs(%m[%i, %k]) > %greatest {
          %greatest, %best = abs(%m[%i, %k]), %i
        }
      }
      %pivots[%b, %k] = i32(%best + 1)
      %rows[%k], %rows[%best] = %rows[%best] else 0, %rows[%k] else skip
      loop (%j < %n) {
        %m[%k, %j], %m[%best, %j] = %m[%best, %j] else 0, %m[%k, %j] else skip
      }
      loop (%k < %i < %n) {
        %ratio = %m[%i, %k] / %m[%k, %k] if %greatest != 0 else %m[%i, %k]
        %m[%i, %k] = %ratio
        loop (%k < %j < %n) {
          %m[%i, %j] -= %ratio * %m[%k, %j]
        }
      }
    }
    %lu[%b, %i, %j] = %m[%i, %j]
    %order[%b, %i] = %rows[%i]
  }
}

opsmith.def private @solve_by_elimination<T: [f32, f64]>(
    %a: T[*%batch, %n, %n], %b: T[broadcast *%batch, %n, %r]) -> (%x: T[*%batch, %n, %r]) {
  %lu = temp T[*%batch, %n, %n]
  %pivots = temp i32[*%batch, %n]
  %order = temp i32[*%batch, %n]
  call @eliminate(%a) -> (%lu, %pivots, %order)
  call @check_pivots(%lu, %r)
  for (%e < %batch, %c < %r) {
    %y[%i < %n] = %b[%e, %order[%e, %i], %c] else 0
    loop (%i < %n) {
      %v = %y[%i]
      loop (%j < %i) {
        %v -= %lu[%e, %i, %j] * %y[%j]
      }
      %y[%i] = %v
    }
    loop reversed (%i < %n) {
      %v = %y[%i]
      loop (%i < %j < %n) {
        %v -= %lu[%e, %i, %j] * %y[%j]
      }
      %y[%i] = %v / %lu[%e, %i, %i]
    }
    %x[%e, %i, %c] = %y[%i]
  }
}

opsmith.def @solve<T: [f32, f64]>(
    %a: T[broadcast *%batch, %n, %n], %b: T[broadcast *%batch, %n, %r]) -> (%x: T[*%batch, %n, %r])
    doc "The x for which a @ x is b. The batches of a and of a matrix b broadcast."
    shortcut when max(%n, %r) <= 8 {
  call @solve_by_elimination(%a, %b) -> (%x)
}

opsmith.def @solve<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[broadcast *%batch, %n, %n], %b: T[broadcast *%batch, %n, %r]) -> (%x: T[*%batch, %n, %r]) {
  %lu = temp T[*%batch, %n, %n]
  extern T [f32 "sgesv_", f64 "dgesv_", complex<f32> "cgesv_", complex<f64> "zgesv_"] (
      %n, %r, in %a into %lu, leading, scratch i32[%n], in %b into %x, leading, scratch i32[])
      from lapack
  call @check_pivots(%lu, %r)
}

opsmith.def @solve<T: [f32, f64]>(%a: T[*%batch, %n, %n], %b: T[%n]) -> (%x: T[*%batch, %n])
    doc "A b of rank 1 is one vector for the whole batch."
    shortcut when %n <= 8 {
  %column[%i < %n, %j < 1] = %b[%i]
  %columns = temp T[*%batch, %n, 1]
  call @solve_by_elimination(%a, %column) -> (%columns)
  %x[%e, %i] = %columns[%e, %i, 0]
}

opsmith.def @solve<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n], %b: T[%n])
    -> (%x: T[*%batch, %n]) {
  %lu = temp T[*%batch, %n, %n]
  extern T [f32 "sgesv_", f64 "dgesv_", complex<f32> "cgesv_", complex<f64> "zgesv_"] (
      %n, 1, in %a into %lu, leading, scratch i32[%n], in %b into %x, max(%n, 1), scratch i32[])
      from lapack
  call @check_pivots(%lu, 1)
}

opsmith.def @inv<T: [f32, f64]>(%a: T[*%batch, %n, %n]) -> (%out: T[*%batch, %n, %n])
    doc "The inverse of each matrix."
    shortcut when %n <= 8 {
  %identity[%i < %n, %j < %n] = T(%i == %j)
  call @solve_by_elimination(%a, %identity) -> (%out)
}

opsmith.def @inv<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch, %n, %n]) {
  %lu = temp T[*%batch, %n, %n]
  %out[%b, %i, %j] = T(%i == %j)
  extern T [f32 "sgesv_", f64 "dgesv_", complex<f32> "cgesv_", complex<f64> "zgesv_"] (
      %n, %n, in %a into %lu, leading, scratch i32[%n], inout %out, leading, scratch i32[])
      from lapack row_major
  call @check_pivots(%lu, 1)
}

opsmith.def @cholesky<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%lower: T[*%batch, %n, %n])
    doc "The lower triangle whose product with its adjoint is a. Only a's lower triangle is read." {
  %lower[%b, %i, %j] = %a[%b, %i, %j] if %j <= %i else 0
  extern T [f32 "spotrf_", f64 "dpotrf_", complex<f32> "cpotrf_", complex<f64> "zpotrf_"] (
      "U", %n, inout %lower, leading, status linalg "the matrix is not positive definite")
      from lapack row_major
}

// The determinant as a plain product, which may overflow on the way, and as sign * exp(log).
opsmith.def private @multiply_pivots<T: [f32, f64, complex<f32>, complex<f64>]>(
    %lu: T[*%batch, %n, %n], %pivots: i32[*%batch, %n])
    -> (%products: T[*%batch], %signs: T[*%batch], %logs: real<T>[*%batch]) {
  map %products[%b], %signs[%b], %logs[%b] {
    // Only an explicit `reduce` takes products and a sum in one pass.
    %product, %sign, %sum = reduce mul, mul, add over (%i < %n) : T, T, real<T> {
      %v = %lu[%b, %i, %i]
      %factor = -%v if %pivots[%b, %i] != i32(%i + 1) else %v
      yield %factor, 0 if %v == 0 else %factor / abs(%v), log(real<T>(abs(%v)))
    }
    // Adding 0 takes the sign off a zero.
    yield %product, %sign + 0, %sum
  }
}

opsmith.def private @determinants<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%products: T[*%batch], %signs: T[*%batch], %logs: real<T>[*%batch]) {
  %lu = temp T[*%batch, %n, %n]
  %pivots = temp i32[*%batch, %n]
  // The transpose has the same determinant.
  extern T [f32 "sgetrf_", f64 "dgetrf_", complex<f32> "cgetrf_", complex<f64> "zgetrf_"] (
      %n, %n, in %a into %lu, leading, out %pivots, scratch i32[]) from lapack row_major
  call @multiply_pivots(%lu, %pivots) -> (%products, %signs, %logs)
}

opsmith.def private @small_determinants<T: [f32, f64]>(%a: T[*%batch, %n, %n])
    -> (%products: T[*%batch], %signs: T[*%batch], %logs: T[*%batch]) {
  %lu = temp T[*%batch, %n, %n]
  %pivots = temp i32[*%batch, %n]
  %order = temp i32[*%batch, %n]
  call @eliminate(%a) -> (%lu, %pivots, %order)
  call @multiply_pivots(%lu, %pivots) -> (%products, %signs, %logs)
}

// The determinant: the plain product, or sign * exp(log) if that product overflowed or underflowed.
opsmith.func @sounder_of(%product: T, %sign: T, %log) {
  %is_sound = abs(log(real<T>(abs(%product))) - %log) < 0.001
  return %product if %is_sound else %sign * T(exp(%log))
}

opsmith.def @det<T: [f32, f64]>(%a: T[*%batch, %n, %n]) -> (%out: T[*%batch])
    doc "The determinant of each matrix."
    shortcut when %n <= 16 {
  %products = temp T[*%batch]
  %signs = temp T[*%batch]
  %logs = temp real<T>[*%batch]
  call @small_determinants(%a) -> (%products, %signs, %logs)
  %out[%b] = @sounder_of(%products[%b], %signs[%b], %logs[%b])
}

opsmith.def @det<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch]) {
  %products = temp T[*%batch]
  %signs = temp T[*%batch]
  %logs = temp real<T>[*%batch]
  call @determinants(%a) -> (%products, %signs, %logs)
  %out[%b] = @sounder_of(%products[%b], %signs[%b], %logs[%b])
}

opsmith.def @slogdet<T: [f32, f64]>(%a: T[*%batch, %n, %n])
    -> (%sign: T[*%batch], %logabsdet: T[*%batch])
    doc "The determinant, as sign * exp(logabsdet). For a singular matrix those are 0 and -inf."
    shortcut when %n <= 16 {
  %products = temp T[*%batch]
  call @small_determinants(%a) -> (%products, %sign, %logabsdet)
}

opsmith.def @slogdet<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%sign: T[*%batch], %logabsdet: real<T>[*%batch]) {
  %products = temp T[*%batch]
  call @determinants(%a) -> (%products, %sign, %logabsdet)
}

opsmith.def @logdet<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch])
    doc "The logarithm of the determinant. It is NaN if a real determinant is negative." {
  %signs = temp T[*%batch]
  %logs = temp real<T>[*%batch]
  call @slogdet(%a) -> (%signs, %logs)
  %out[%b] = T(%logs[%b]) + log(%signs[%b])
}

// The gradients. A^H is the conjugate transpose of A.

// -Y^H @ G @ Y^H, for the inverse Y and its cotangent G.
opsmith.def private @inv_grad<T: [f32, f64, complex<f32>, complex<f64>]>(
    %out_value: T[*%batch, %n, %n], %out_grad: T[*%batch, %n, %n]) -> (%a_grad: T[*%batch, %n, %n])
    gradient of @inv {
  %left[%b < %batch, %i < %n, %j < %n] =
      sum(conj(%out_value[%b, %p, %i]) * %out_grad[%b, %p, %j] for %p < %n)
  %a_grad[%b, %i, %j] = -sum(%left[%b, %i, %p] * conj(%out_value[%b, %j, %p]) for %p < %n)
}

// The gradient of b solves A^H @ B = G, and that of a is -B @ X^H.
opsmith.def private @solve_grad<T: [f32, f64]>(
    %a: T[broadcast *%batch, %n, %n], %x_value: T[*%batch, %n, %r], %x_grad: T[*%batch, %n, %r],
    %b: T[broadcast *%batch, %n, %r])
    -> (%a_grad: T[*%batch, %n, %n], %b_grad: T[*%batch, %n, %r])
    gradient of @solve
    shortcut when max(%n, %r) <= 8 {
  %adjoint[%e < %batch, %i < %n, %j < %n] = %a[%e, %j, %i]
  call @solve_by_elimination(%adjoint, %x_grad) -> (%b_grad)
  %a_grad[%e, %i, %j] = -sum(%b_grad[%e, %i, %c] * %x_value[%e, %j, %c] for %c < %r)
}

opsmith.def private @solve_grad<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[broadcast *%batch, %n, %n], %x_value: T[*%batch, %n, %r], %x_grad: T[*%batch, %n, %r],
    %b: T[broadcast *%batch, %n, %r])
    -> (%a_grad: T[*%batch, %n, %n], %b_grad: T[*%batch, %n, %r])
    gradient of @solve {
  %adjoint[%e < %batch, %i < %n, %j < %n] = conj(%a[%e, %j, %i])
  call @solve(%adjoint, %x_grad) -> (%b_grad)
  %a_grad[%e, %i, %j] = -sum(%b_grad[%e, %i, %c] * conj(%x_value[%e, %j, %c]) for %c < %r)
}

opsmith.def private @solve_grad<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[*%batch, %n, %n], %x_value: T[*%batch, %n], %x_grad: T[*%batch, %n], %b: T[%n])
    -> (%a_grad: T[*%batch, %n, %n], %b_grad: T[%n])
    gradient of @solve {
  %adjoint[%e < %batch, %i < %n, %j < %n] = conj(%a[%e, %j, %i])
  %column[%e < %batch, %i < %n, %c < 1] = %x_grad[%e, %i]
  %solved = temp T[*%batch, %n, 1]
  call @solve(%adjoint, %column) -> (%solved)
  %b_grad[%i] = sum(%solved[%e, %i, 0] for %e < %batch)
  %a_grad[%e, %i, %j] = -%solved[%e, %i, 0] * conj(%x_value[%e, %j])
}

// S = L^-H @ P @ L^-1, where P is the lower triangle of L^H @ G with half its diagonal. An element
// below the diagonal of a stands for its mirror image too, and one above it is not read.
opsmith.def private @cholesky_grad<T: [f32, f64, complex<f32>, complex<f64>]>(
    %lower_value: T[*%batch, %n, %n], %lower_grad: T[*%batch, %n, %n])
    -> (%a_grad: T[*%batch, %n, %n])
    gradient of @cholesky {
  %upper[%b < %batch, %i < %n, %j < %n] = conj(%lower_value[%b, %j, %i])
  map %p[%b < %batch, %i < %n, %j < %n] {
    %product = sum(%upper[%b, %i, %k] * %lower_grad[%b, %k, %j] for %k < %n)
    yield %product if %j < %i else %product / 2 if %j == %i else 0
  }
  %half = temp T[*%batch, %n, %n]
  %s = temp T[*%batch, %n, %n]
  call @solve(%upper, %p) -> (%half)
  %turned[%b < %batch, %i < %n, %j < %n] = conj(%half[%b, %j, %i])
  call @solve(%upper, %turned) -> (%s)
  map %a_grad[%b, %i, %j] {
    %both = %s[%b, %i, %j] + conj(%s[%b, %j, %i])
    yield %both if %j < %i else %both / 2 if %j == %i else 0
  }
}

// det(A) * A^-T, which exists for a singular matrix too. A pivot that is 0 is replaced by a tiny one,
// which the product then cancels.
opsmith.def private @cofactors<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch, %n, %n]) {
  %lu = temp T[*%batch, %n, %n]
  %pivots = temp i32[*%batch, %n]
  %products = temp T[*%batch]
  %signs = temp T[*%batch]
  %logs = temp real<T>[*%batch]
  call @lu_factor(%a) -> (%lu, %pivots)
  for (%b < %batch) {
    %greatest = max(real<T>(abs(%a[%b, %i, %j])) for %i < %n, %j < %n)
    %tiny = T(epsilon(real<T>) ** 2 * (%greatest if %greatest > 0 else 1))
    for (%i < %n) {
      %lu[%b, %i, %i] = %tiny if %lu[%b, %i, %i] == 0 else %lu[%b, %i, %i]
    }
  }
  call @multiply_pivots(%lu, %pivots) -> (%products, %signs, %logs)
  %out[%b, %i, %j] = @sounder_of(%products[%b], %signs[%b], %logs[%b]) if %i == %j else 0
  extern T [f32 "sgetrs_", f64 "dgetrs_", complex<f32> "cgetrs_", complex<f64> "zgetrs_"] (
      "T", %n, %n, in %lu, leading, in %pivots, inout %out, leading, scratch i32[]) from lapack
}

opsmith.def private @cofactors_grad<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[*%batch, %n, %n], %out_value: T[*%batch, %n, %n], %out_grad: T[*%batch, %n, %n])
    -> (%a_grad: T[*%batch, %n, %n])
    gradient of @cofactors {
  %inverse = temp T[*%batch, %n, %n]
  call @inv(%a) -> (%inverse)
  %left[%b < %batch, %i < %n, %j < %n] =
      sum(conj(%out_value[%b, %i, %p]) * %out_grad[%b, %j, %p] for %p < %n)
  %trace[%b < %batch] = sum(%left[%b, %i, %i] for %i < %n)
  %a_grad[%b, %i, %j] = %trace[%b] * conj(%inverse[%b, %j, %i]) -
                        sum(%left[%b, %i, %p] * conj(%inverse[%b, %j, %p]) for %p < %n)
}

opsmith.def private @det_grad<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[*%batch, %n, %n], %out_grad: T[*%batch]) -> (%a_grad: T[*%batch, %n, %n])
    gradient of @det {
  %cofactors = temp T[*%batch, %n, %n]
  call @cofactors(%a) -> (%cofactors)
  %a_grad[%b, %i, %j] = %out_grad[%b] * conj(%cofactors[%b, %i, %j])
}

// The gradient is a multiple of A^-H. A real sign is constant, so it adds nothing. A complex sign
// is exp(i * imag(log(det(A)))), so its cotangent adds an imaginary part to that multiple.
opsmith.def private @slogdet_grad<T: [f32, f64]>(
    %a: T[*%batch, %n, %n], %sign_value: T[*%batch], %sign_grad: T[*%batch],
    %logabsdet_grad: T[*%batch]) -> (%a_grad: T[*%batch, %n, %n])
    gradient of @slogdet
    shortcut when %n <= 8 {
  %identity[%i < %n, %j < %n] = T(%i == %j)
  %inverse = temp T[*%batch, %n, %n]
  call @solve_by_elimination(%a, %identity) -> (%inverse)
  %a_grad[%b, %i, %j] = %logabsdet_grad[%b] * %inverse[%b, %j, %i]
}

opsmith.def private @slogdet_grad<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[*%batch, %n, %n], %sign_value: T[*%batch], %sign_grad: T[*%batch],
    %logabsdet_grad: real<T>[*%batch]) -> (%a_grad: T[*%batch, %n, %n])
    gradient of @slogdet {
  %inverse = temp T[*%batch, %n, %n]
  call @inv(%a) -> (%inverse)
  map %a_grad[%b, %i, %j] {
    %turn = conj(%sign_value[%b]) * %sign_grad[%b]
    yield (T(%logabsdet_grad[%b]) + (%turn - conj(%turn)) / 2) * conj(%inverse[%b, %j, %i])
  }
}
