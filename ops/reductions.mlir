opsmith.def @sum<T: number, R: number = wide<T>>(
    %x: T[*%kept, *%reduced], %axis: axes<%reduced> = all) -> (%out: R[*%kept])
    doc "Sums along one axis, several, or by default all, in the dtype of the result."
        "By default that has 64 bits for integers, and is the dtype of x for the others."
    exclude T: integer and R: [f16, bf16, complex<f32>, complex<f64>],
        "integers are summed as integers, in float32 or in float64"
    exclude T: float and R: [i8, i16, i32, i64, ui8, ui16, ui32, ui64, complex<f32>, complex<f64>],
        "floats are summed as floats"
    exclude T: complex and R: real, "complex numbers are summed as complex numbers" {
  map %out[%k] {
    %total = reduce add over (%r < %reduced) : R {
      %v = load %x[%k, %r] : T
      %term = cast %v : T to R
      yield %term : R
    }
    yield %total : R
  }
}

opsmith.def @amax<T: ordered>(%x: T[*%kept, *%reduced], %axis: axes<%reduced> = all)
    -> (%out: T[*%kept])
    doc "The greatest element along one axis, several, or by default all. NaN is passed on."
    require %reduced > 0, "an empty axis has no greatest element" {
  map %out[%k] {
    %peak = reduce max over (%r < %reduced) : T {
      %v = load %x[%k, %r] : T
      yield %v : T
    }
    yield %peak : T
  }
}

opsmith.def @softmax<T: float>(%x: T[*%outer, %n, *%inner], %axis: axis<%outer> = -1)
    -> (%out: T[*%outer, %n, *%inner])
    doc "exp(x), scaled so that it sums to 1 along an axis." {
  for (%o < %outer, %r < %inner) {
    %peak = reduce max over (%i < %n) : T {
      %v = load %x[%o, %i, %r] : T
      yield %v : T
    }
    %total = reduce add over (%i < %n) : T {
      %v = load %x[%o, %i, %r] : T
      %shifted = sub %v, %peak : T
      %power = exp %shifted : T
      yield %power : T
    }
    %one = constant 1 : T
    %scale = div %one, %total : T
    map %out[at %o, %i, at %r] {
      %v = load %x[%o, %i, %r] : T
      %shifted = sub %v, %peak : T
      %power = exp %shifted : T
      %share = mul %power, %scale : T
      yield %share : T
    }
  }
}

opsmith.def @layer_norm<T: float>(
    %x: T[*%batch, %n], %weight: T[%n], %bias: T[%n], %eps: T = 1.0e-5) -> (%out: T[*%batch, %n])
    doc "Brings the last axis to mean 0 and variance 1, then multiplies by weight and adds bias." {
  for (%b < %batch) {
    %count = cast %n : index to T
    %total = reduce add over (%i < %n) : T {
      %v = load %x[%b, %i] : T
      yield %v : T
    }
    %mean = div %total, %count : T
    // The mean has a rounding error, which a row with a small spread would magnify. The residuals
    // add up to that error, so their own mean corrects it.
    %residuals, %squares = reduce add, add over (%i < %n) : T, T {
      %v = load %x[%b, %i] : T
      %residual = sub %v, %mean : T
      %square = mul %residual, %residual : T
      yield %residual, %square : T, T
    }
    %error = div %residuals, %count : T
    %mean_square = div %squares, %count : T
    %excess = mul %error, %error : T
    %difference = sub %mean_square, %excess : T
    %zero = constant 0 : T
    %not_negative = max %difference, %zero : T
    // If both squares have overflowed, their difference is NaN.
    %is_nan = compare ne %difference, %difference : T
    %variance = select %is_nan, %mean_square, %not_negative : T
    %padded = add %variance, %eps : T
    %deviation = sqrt %padded : T
    %one = constant 1 : T
    %scale = div %one, %deviation : T
    map %out[at %b, %i] {
      %v = load %x[%b, %i] : T
      %w = load %weight[%i] : T
      %shift = load %bias[%i] : T
      %residual = sub %v, %mean : T
      %centred = sub %residual, %error : T
      %normal = mul %centred, %scale : T
      %weighted = mul %normal, %w : T
      %y = add %weighted, %shift : T
      yield %y : T
    }
  }
}
