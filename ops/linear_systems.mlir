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

opsmith.def @solve<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[broadcast *%batch, %n, %n], %b: T[broadcast *%batch, %n, %r]) -> (%x: T[*%batch, %n, %r])
    doc "The x for which a @ x is b. b is a matrix, and batches broadcast." {
  extern T [f32 "sgesv_", f64 "dgesv_", complex<f32> "cgesv_", complex<f64> "zgesv_"] (
      %n, %r, overwrite %a, leading, scratch i32[%n], in %b into %x, leading,
      status linalg "the matrix is singular") from lapack
}

opsmith.def @inv<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch, %n, %n])
    doc "The inverse of each matrix." {
  map %out[%b, %i, %j] {
    %on_diagonal = test %i == %j
    %v = cast %on_diagonal : i1 to T
    yield %v : T
  }
  extern T [f32 "sgesv_", f64 "dgesv_", complex<f32> "cgesv_", complex<f64> "zgesv_"] (
      %n, %n, overwrite %a, leading, scratch i32[%n], inout %out, leading,
      status linalg "the matrix is singular") from lapack row_major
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

// Numbers whose product is the determinant.
opsmith.def private @determinant_factors<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[*%batch, %n, %n]) -> (%factors: T[*%batch, %n]) {
  %lu = temp T[*%batch, %n, %n]
  %pivots = temp i32[*%batch, %n]
  call @lu_factor(%a) -> (%lu, %pivots)
  map %factors[%b, %i] {
    %v = load %lu[%b, %i, %i] : T
    %pivot = load %pivots[%b, %i] : i32
    %next = eval %i + 1
    %own = cast %next : index to i32
    %is_exchanged = compare ne %pivot, %own : i32
    %negated = neg %v : T
    %factor = select %is_exchanged, %negated, %v : T
    yield %factor : T
  }
}

opsmith.def @det<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%out: T[*%batch])
    doc "The determinant of each matrix." {
  %factors = temp T[*%batch, %n]
  call @determinant_factors(%a) -> (%factors)
  map %out[%b] {
    %product = reduce mul over (%i < %n) : T {
      %v = load %factors[%b, %i] : T
      yield %v : T
    }
    // Adding 0 takes the sign off a zero.
    %zero = constant 0 : T
    %plain = add %product, %zero : T
    yield %plain : T
  }
}

opsmith.def @slogdet<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%sign: T[*%batch], %logabsdet: real<T>[*%batch])
    doc "The determinant, as sign * exp(logabsdet). For a singular matrix those are 0 and -inf." {
  %factors = temp T[*%batch, %n]
  call @determinant_factors(%a) -> (%factors)
  map %sign[%b], %logabsdet[%b] {
    %zero = constant 0 : T
    %product, %sum = reduce mul, add over (%i < %n) : T, real<T> {
      %v = load %factors[%b, %i] : T
      %size = abs %v : T
      %ratio = div %v, %size : T
      %is_zero = compare eq %v, %zero : T
      %unit = select %is_zero, %zero, %ratio : T
      %real_size = cast %size : T to real<T>
      %log = log %real_size : real<T>
      yield %unit, %log : T, real<T>
    }
    %plain = add %product, %zero : T
    yield %plain, %sum : T, real<T>
  }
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
