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
