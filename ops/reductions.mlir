opsmith.def @sum<T: number, R: number = wide<T>>(
    %x: T[*%kept, *%reduced], %axis: axes<%reduced> = all) -> (%out: R[*%kept])
    doc "Sums along one axis, several, or by default all, in the dtype of the result."
        "By default that has 64 bits for integers, and is the dtype of x for the others."
    exclude T: integer and R: [f16, bf16, complex<f32>, complex<f64>],
        "integers are summed as integers, in float32 or in float64"
    exclude T: float and R: [i8, i16, i32, i64, ui8, ui16, ui32, ui64, complex<f32>, complex<f64>],
        "floats are summed as floats"
    exclude T: complex and R: real, "complex numbers are summed as complex numbers" {
  %out[%k] = sum(R(%x[%k, %r]) for %r < %reduced)
}

opsmith.def @amax<T: ordered>(%x: T[*%kept, *%reduced], %axis: axes<%reduced> = all)
    -> (%out: T[*%kept])
    doc "The greatest element along one axis, several, or by default all. NaN is passed on."
    require %reduced > 0, "an empty axis has no greatest element" {
  %out[%k] = max(%x[%k, %r] for %r < %reduced)
}

opsmith.def @argmax<T: ordered>(%x: T[*%outer, %n, *%inner], %axis: axis<%outer>)
    -> (%out: i64[*%outer, *%inner])
    doc "The place of the first greatest element along an axis. NaN is the greatest."
    require %n > 0, "an empty axis has no greatest element" {
  %out[%o, %r] = argmax(%x[%o, %i, %r] for %i < %n)
}

// The exclusions leave only `wide<T>` for `R`, so that each `T` is compiled once.
opsmith.def @cumsum<T: number, R: number = wide<T>>(
    %x: T[*%outer, %n, *%inner], %axis: axis<%outer>) -> (%out: R[*%outer, %n, *%inner])
    doc "The running sums along an axis. Those of integers have 64 bits."
    exclude T: integer and R: [i8, i16, i32, ui8, ui16, ui32], "integers are summed in 64 bits"
    exclude T: [i8, i16, i32, i64] and R: [ui64], "signed integers are summed in int64"
    exclude T: [ui8, ui16, ui32, ui64] and R: [i64], "unsigned integers are summed in uint64"
    exclude T: integer and R: inexact, "integers are summed as integers"
    exclude T: float and R: complex, "floats are summed as floats"
    exclude T: float and R: integer, "floats are summed as floats"
    exclude T: complex and R: real, "complex numbers are summed as complex numbers"
    exclude T: [f16] and R: [bf16, f32, f64], "the sums keep the dtype of x"
    exclude T: [bf16] and R: [f16, f32, f64], "the sums keep the dtype of x"
    exclude T: [f32] and R: [f16, bf16, f64], "the sums keep the dtype of x"
    exclude T: [f64] and R: [f16, bf16, f32], "the sums keep the dtype of x"
    exclude T: [complex<f32>] and R: [complex<f64>], "the sums keep the dtype of x"
    exclude T: [complex<f64>] and R: [complex<f32>], "the sums keep the dtype of x" {
  %out[%o, %i, %r] = scan(R(%x[%o, %i, %r]) along %i)
}

opsmith.def @softmax<T: float>(%x: T[*%outer, %n, *%inner], %axis: axis<%outer> = -1)
    -> (%out: T[*%outer, %n, *%inner])
    doc "exp(x), scaled so that it sums to 1 along an axis." {
  for (%o < %outer, %r < %inner) {
    %peak = max(%x[%o, %i, %r] for %i < %n)
    %scale = 1 / sum(exp(%x[%o, %i, %r] - %peak) for %i < %n)
    %out[%o, %i, %r] = exp(%x[%o, %i, %r] - %peak) * %scale
  }
}

opsmith.def @layer_norm<T: float>(
    %x: T[*%batch, %n], %weight: T[%n], %bias: T[%n], %eps: T = 1e-5) -> (%out: T[*%batch, %n])
    doc "Brings the last axis to mean 0 and variance 1, then multiplies by weight and adds bias." {
  for (%b < %batch) {
    %mean = sum(%x[%b, %i] for %i < %n) / %n
    // The mean has a rounding error, which a row with a small spread would magnify. The residuals
    // add up to that error, so their own mean corrects it.
    %residuals, %squares = sum(%x[%b, %i] - %mean, (%x[%b, %i] - %mean) ** 2 for %i < %n)
    %error, %mean_square = %residuals / %n, %squares / %n
    %difference = %mean_square - %error ** 2
    // If both squares have overflowed, their difference is NaN.
    %variance = %mean_square if isnan(%difference) else max(%difference, 0)
    %scale = 1 / sqrt(%variance + %eps)
    %out[%b, %i] = (%x[%b, %i] - %mean - %error) * %scale * %weight[%i] + %bias[%i]
  }
}
