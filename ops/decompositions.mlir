// Given NaN or infinity, LAPACK's iterative routines may print, or never end.
opsmith.def private @check_finite<T: inexact>(%x: T[*%shape]) {
  for (%i < %shape) {
    check not isnan(%x[%i] - %x[%i]), linalg "an input holds NaN or infinity"
  }
}

opsmith.def @qr<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %m, %n])
    -> (%q: T[*%batch, %m, %k], %r: T[*%batch, %k, %n])
    doc "Factors a into orthonormal columns and an upper triangle."
    let %k = min(%m, %n) {
  %packed = temp T[*%batch, %m, %n]
  %scales = temp T[*%batch, %k]
  extern T [f32 "sgeqrf_", f64 "dgeqrf_", complex<f32> "cgeqrf_", complex<f64> "zgeqrf_"] (
      %m, %n, in %a into %packed, leading, out %scales, workspace T[%n], length,
      status linalg "the factorization failed") from lapack
  extern T [f32 "sorgqr_", f64 "dorgqr_", complex<f32> "cungqr_", complex<f64> "zungqr_"] (
      %m, %k, %k, in %packed into %q, leading, in %scales, workspace T[%k], length,
      status linalg "the factorization failed") from lapack
  map %r[%b, %i, %j] {
    %v = %packed[%b, %i, %j]
    yield %v if %i <= %j else 0
  }
}

opsmith.def @svd<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[*%batch, %m, %n], %full_matrices: index = 1)
    -> (%u: T[*%batch, %m, %p], %s: real<T>[*%batch, %k], %vh: T[*%batch, %q, %n])
    doc "Factors a into u * s @ vh, with the singular values s in descending order."
        "With full_matrices, u and vh are square. Otherwise they have a vector for each value."
    require %full_matrices == 0 or %full_matrices == 1, "full_matrices must be true or false"
    let %k = min(%m, %n)
    let %p = max(%k, %m * %full_matrices)
    let %q = max(%k, %n * %full_matrices) {
  call @check_finite(%a)
  // LAPACK is skipped for an empty matrix, whose u and vh then stay these identities.
  %u[%b, %i, %j] = T(%i == %j)
  %vh[%b, %i, %j] = T(%i == %j)
  extern T [f32 "sgesdd_", f64 "dgesdd_", complex<f32> "cgesdd_", complex<f64> "zgesdd_"] (
      "A" if %full_matrices == 1 else "S", %m, %n, overwrite %a, leading, out %s,
      inout %u, leading, inout %vh, leading,
      workspace T[4 * %k * %k + 7 * %k + max(%m, %n)], length,
      scratch real<T>[%k * max(5 * %k + 7, 2 * max(%m, %n) + 2 * %k + 1)] only complex,
      scratch i32[8 * %k], status linalg "the singular values did not converge")
      from lapack skip if %k == 0
}

opsmith.def @pinv<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %m, %n])
    -> (%out: T[*%batch, %n, %m])
    doc "The pseudo-inverse."
        "Singular values up to max(m, n) * eps of the largest count as zero."
    let %k = min(%m, %n) {
  %u = temp T[*%batch, %m, %k]
  %s = temp real<T>[*%batch, %k]
  %vh = temp T[*%batch, %k, %n]
  %scaled = temp T[*%batch, %k, %n]
  call @svd(%a, 0) -> (%u, %s, %vh)
  map %scaled[%b, %p, %i] {
    %value, %cutoff = %s[%b, %p], max(%m, %n) * epsilon(real<T>) * %s[%b, 0]
    %quotient = %vh[%b, %p, %i] / T(%value)
    yield %quotient if %value > %cutoff else 0
  }
  %out[%b, %i, %j] = conj(sum(%scaled[%b, %p, %i] * %u[%b, %j, %p] for %p < %k))
}

// LAPACK's rcond: a singular value counts as zero if it is at most this times the largest.
opsmith.def private @relative_cutoff<T: [f32, f64]>(%longer: index) -> (%cutoff: T[]) {
  %cutoff[] = %longer * epsilon(T)
}

opsmith.def @lstsq<T: [f32, f64, complex<f32>, complex<f64>]>(
    %a: T[broadcast *%batch, %m, %n], %b: T[broadcast *%batch, %m, %r]) -> (%x: T[*%batch, %n, %r])
    doc "Of the x that bring a @ x nearest to b, the one of least norm. Batches broadcast."
        "Singular values count as zero as they do in pinv." {
  call @check_finite(%a)
  call @check_finite(%b)
  %cutoff = temp real<T>[]
  call @relative_cutoff(max(%m, %n)) -> (%cutoff)
  extern T [f32 "sgelsd_", f64 "dgelsd_", complex<f32> "cgelsd_", complex<f64> "zgelsd_"] (
      %m, %n, %r, overwrite %a, leading, in %b into %x, leading, scratch real<T>[min(%m, %n)],
      in %cutoff, scratch i32[], workspace T, length, workspace real<T> only complex, workspace i32,
      status linalg "the singular values did not converge") from lapack skip if %m == 0
}

opsmith.def @lstsq<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %m, %n], %b: T[%m])
    -> (%x: T[*%batch, %n])
    doc "A b of rank 1 is one vector for the whole batch." {
  call @check_finite(%a)
  call @check_finite(%b)
  %cutoff = temp real<T>[]
  call @relative_cutoff(max(%m, %n)) -> (%cutoff)
  extern T [f32 "sgelsd_", f64 "dgelsd_", complex<f32> "cgelsd_", complex<f64> "zgelsd_"] (
      %m, %n, 1, overwrite %a, leading, in %b into %x, max(%m, %n),
      scratch real<T>[min(%m, %n)], in %cutoff, scratch i32[],
      workspace T, length, workspace real<T> only complex, workspace i32,
      status linalg "the singular values did not converge") from lapack skip if %m == 0
}

opsmith.def @eigh<T: [f32, f64, complex<f32>, complex<f64>]>(%a: T[*%batch, %n, %n])
    -> (%w: real<T>[*%batch, %n], %v: T[*%batch, %n, %n])
    doc "The eigenvalues of a Hermitian matrix in ascending order, and its eigenvectors as columns."
        "Only the lower triangle is read." {
  %lower[%b < %batch, %i < %n, %j < %n] = %a[%b, %i, %j] if %j <= %i else 0
  call @check_finite(%lower)
  extern T [f32 "ssyevd_", f64 "dsyevd_", complex<f32> "cheevd_", complex<f64> "zheevd_"] (
      "V", "L", %n, in %a into %v, leading, out %w,
      workspace T[2 * %n * %n + 6 * %n + 1] only float, length only float,
      workspace T only complex, length only complex,
      workspace real<T>[2 * %n * %n + 5 * %n + 1] only complex, length only complex,
      workspace i32, length, status linalg "the eigenvalues did not converge") from lapack
}

opsmith.def @eig<T: complex>(%a: T[*%batch, %n, %n]) -> (%w: T[*%batch, %n], %v: T[*%batch, %n, %n])
    doc "The eigenvalues, and unit eigenvectors as columns. Both are always complex." {
  call @check_finite(%a)
  extern T [complex<f32> "cgeev_", complex<f64> "zgeev_"] (
      "N", "V", %n, overwrite %a, leading, out %w, scratch T[], 1, out %v, leading,
      workspace T, length, scratch real<T>[2 * %n],
      status linalg "the eigenvalues did not converge") from lapack
}

opsmith.def @eig<T: [f32, f64]>(%a: T[*%batch, %n, %n])
    -> (%w: complex<T>[*%batch, %n], %v: complex<T>[*%batch, %n, %n]) {
  call @check_finite(%a)
  %real = temp T[*%batch, %n]
  %imaginary = temp T[*%batch, %n]
  %parts = temp T[*%batch, %n, %n]
  extern T [f32 "sgeev_", f64 "dgeev_"] (
      "N", "V", %n, overwrite %a, leading, out %real, out %imaginary, scratch T[], 1,
      out %parts, leading, workspace T, length,
      status linalg "the eigenvalues did not converge") from lapack
  %w[%b, %j] = complex(%real[%b, %j], %imaginary[%b, %j])
  // For a conjugate pair, LAPACK's two columns are the first vector's real and imaginary parts.
  map %v[%b, %i, %j] {
    %y, %own = %imaginary[%b, %j], %parts[%b, %i, %j]
    %before, %after = %parts[%b, %i, %j - 1] else 0, %parts[%b, %i, %j + 1] else 0
    yield complex(%before if %y < 0 else %own, -%own if %y < 0 else %after if %y > 0 else 0)
  }
}
