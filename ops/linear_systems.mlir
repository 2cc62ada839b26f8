// LAPACK's matrices are column-major. Where a routine is declared `row_major` here, it is handed
// the transpose, which spares a row-major caller the copies.

opsmith.def @lu_factor<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %m, %n])
    -> (%lu: T[*%batch, %m, %n], %pivots: i32[*%batch, min(%m, %n)])
    doc "Factors a, with its rows exchanged, into a unit lower triangle and an upper one."
        "Row i was exchanged with row pivots[i] - 1. A singular matrix has a zero on the diagonal." {
  // The status tells only where that zero is.
  extern T [f32 "sgetrf_", f64 "dgetrf_", complex<f32> "cgetrf_", complex<f64> "zgetrf_"] (
      %m, %n, in %a into %lu, leading, out %pivots, scratch i32[]) from lapack
}

// Elimination makes pivot k by subtracting the products l[k, j] * u[j, k] from an element. If they
// cancel it, what remains is their rounding error, and dividing by that gives noise. The error grows
// with the sum of the products' magnitudes, so scaling a row or a column does not change the test.
// Errors of random sign add up to the square root of their number, so the bound is 4 * sqrt(k) * eps
// times that sum.
// The test reads the same for the transpose of lu. With no columns to solve for, any matrix will do.
opsmith.def private @check_pivots<T: [f32, f64, complex<f32>, complex<f64>]>(
    %lu: T[*%batch, %n, %n], %columns: index)
    let %used = %n * min(%columns, 1) {
  %is_unusable = temp i1[*%batch, %used]
  map %is_unusable[%b, %k] {
    %rounding = reduce add over (%j < %n) : real<T> {
      %l = load %lu[%b, %k, %j] : T
      %u = load %lu[%b, %j, %k] : T
      %product = mul %l, %u : T
      %size = abs %product : T
      %real_size = cast %size : T to real<T>
      %eps = epsilon : real<T>
      %last_place = mul %real_size, %eps : real<T>
      %is_subtracted = test %j < %k
      %zero = constant 0 : real<T>
      %term = select %is_subtracted, %last_place, %zero : real<T>
      yield %term : real<T>
    }
    %sixteen_each = eval 16 * %k
    %count = cast %sixteen_each : index to real<T>
    %roundings = sqrt %count : real<T>
    %noise = mul %rounding, %roundings : real<T>
    %pivot = load %lu[%b, %k, %k] : T
    %size = abs %pivot : T
    %real_size = cast %size : T to real<T>
    %is_noise = compare le %real_size, %noise : real<T>
    // LAPACK multiplies by the reciprocal, which overflows for 0 and for the least subnormals.
    %one = constant 1 : real<T>
    %reciprocal = div %one, %real_size : real<T>
    %infinity = constant inf : real<T>
    %overflows = compare eq %reciprocal, %infinity : real<T>
    %either = add %is_noise, %overflows : i1
    yield %either : i1
  }
  for (%b < %batch, %k < %used) {
    %fails = load %is_unusable[%b, %k] : i1
    %no = constant false : i1
    %passes = compare eq %fails, %no : i1
    check %passes, linalg "the matrix is singular" in batch (%b)
  }
}

opsmith.def @solve<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[broadcast *%batch, %n, %n], %b: T[broadcast *%batch, %n, %r]) -> (%x: T[*%batch, %n, %r])
    doc "The x for which a @ x is b. The batches of a and of a matrix b broadcast." {
  %lu = temp T[*%batch, %n, %n]
  extern T [f32 "sgesv_", f64 "dgesv_", complex<f32> "cgesv_", complex<f64> "zgesv_"] (
      %n, %r, in %a into %lu, leading, scratch i32[%n], in %b into %x, leading, scratch i32[])
      from lapack
  call @check_pivots(%lu, %r : index)
}

opsmith.def @solve<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n], %b: T[%n])
    -> (%x: T[*%batch, %n])
    doc "A b of rank 1 is one vector for the whole batch." {
  %lu = temp T[*%batch, %n, %n]
  extern T [f32 "sgesv_", f64 "dgesv_", complex<f32> "cgesv_", complex<f64> "zgesv_"] (
      %n, 1, in %a into %lu, leading, scratch i32[%n], in %b into %x, max(%n, 1), scratch i32[])
      from lapack
  call @check_pivots(%lu, 1)
}

opsmith.def @inv<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch, %n, %n])
    doc "The inverse of each matrix." {
  %lu = temp T[*%batch, %n, %n]
  map %out[%b, %i, %j] {
    %on_diagonal = test %i == %j
    %v = cast %on_diagonal : i1 to T
    yield %v : T
  }
  extern T [f32 "sgesv_", f64 "dgesv_", complex<f32> "cgesv_", complex<f64> "zgesv_"] (
      %n, %n, in %a into %lu, leading, scratch i32[%n], inout %out, leading, scratch i32[])
      from lapack row_major
  call @check_pivots(%lu, 1)
}

opsmith.def @cholesky<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%lower: T[*%batch, %n, %n])
    doc "The lower triangle whose product with its adjoint is a. Only a's lower triangle is read." {
  map %lower[%b, %i, %j] {
    %v = load %a[%b, %i, %j] : T
    %zero = constant 0 : T
    %is_kept = test %j <= %i
    %kept = select %is_kept, %v, %zero : T
    yield %kept : T
  }
  extern T [f32 "spotrf_", f64 "dpotrf_", complex<f32> "cpotrf_", complex<f64> "zpotrf_"] (
      "U", %n, inout %lower, leading, status linalg "the matrix is not positive definite")
      from lapack row_major
}

// The determinant as a plain product, which may overflow on the way, and as sign * exp(log).
opsmith.def private @determinants<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%products: T[*%batch], %signs: T[*%batch], %logs: real<T>[*%batch]) {
  %lu = temp T[*%batch, %n, %n]
  %pivots = temp i32[*%batch, %n]
  // The transpose has the same determinant.
  extern T [f32 "sgetrf_", f64 "dgetrf_", complex<f32> "cgetrf_", complex<f64> "zgetrf_"] (
      %n, %n, in %a into %lu, leading, out %pivots, scratch i32[]) from lapack row_major
  map %products[%b], %signs[%b], %logs[%b] {
    %zero = constant 0 : T
    %product, %sign, %sum = reduce mul, mul, add over (%i < %n) : T, T, real<T> {
      %v = load %lu[%b, %i, %i] : T
      %pivot = load %pivots[%b, %i] : i32
      %next = eval %i + 1
      %own = cast %next : index to i32
      %is_exchanged = compare ne %pivot, %own : i32
      %negated = neg %v : T
      %factor = select %is_exchanged, %negated, %v : T
      %size = abs %v : T
      %ratio = div %factor, %size : T
      %is_zero = compare eq %v, %zero : T
      %unit = select %is_zero, %zero, %ratio : T
      %real_size = cast %size : T to real<T>
      %log = log %real_size : real<T>
      yield %factor, %unit, %log : T, T, real<T>
    }
    // Adding 0 takes the sign off a zero.
    %plain = add %sign, %zero : T
    yield %product, %plain, %sum : T, T, real<T>
  }
}

opsmith.def @det<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch])
    doc "The determinant of each matrix." {
  %products = temp T[*%batch]
  %signs = temp T[*%batch]
  %logs = temp real<T>[*%batch]
  call @determinants(%a) -> (%products, %signs, %logs)
  map %out[%b] {
    %product = load %products[%b] : T
    %size = abs %product : T
    %real_size = cast %size : T to real<T>
    %log_of_product = log %real_size : real<T>
    %log = load %logs[%b] : real<T>
    %difference = sub %log_of_product, %log : real<T>
    %gap = abs %difference : real<T>
    %tolerance = constant 0.001 : real<T>
    %is_sound = compare lt %gap, %tolerance : real<T>
    %sign = load %signs[%b] : T
    %real_power = exp %log : real<T>
    %power = cast %real_power : real<T> to T
    %rebuilt = mul %sign, %power : T
    %determinant = select %is_sound, %product, %rebuilt : T
    yield %determinant : T
  }
}

opsmith.def @slogdet<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%sign: T[*%batch], %logabsdet: real<T>[*%batch])
    doc "The determinant, as sign * exp(logabsdet). For a singular matrix those are 0 and -inf." {
  %products = temp T[*%batch]
  call @determinants(%a) -> (%products, %sign, %logabsdet)
}

opsmith.def @logdet<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch])
    doc "The logarithm of the determinant. It is NaN if a real determinant is negative." {
  %signs = temp T[*%batch]
  %logs = temp real<T>[*%batch]
  call @slogdet(%a) -> (%signs, %logs)
  map %out[%b] {
    %sign = load %signs[%b] : T
    %turn = log %sign : T
    %real_log = load %logs[%b] : real<T>
    %log = cast %real_log : real<T> to T
    %sum = add %log, %turn : T
    yield %sum : T
  }
}
