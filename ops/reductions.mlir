opsmith.def @sum<T: number>(%x: T[*%outer, %n, *%inner], %axis: axis<%outer>)
    -> (%out: T[*%outer, *%inner])
    doc "Sums along an axis. The dtype is kept." {
  map %out[%o, %r] {
    %total = reduce add over (%i < %n) : T {
      %v = load %x[%o, %i, %r] : T
      yield %v : T
    }
    yield %total : T
  }
}

opsmith.def @amax<T: ordered>(%x: T[*%outer, %n, *%inner], %axis: axis<%outer>)
    -> (%out: T[*%outer, *%inner])
    doc "The greatest element along an axis, or NaN if there is one."
    require %n > 0, "an empty axis has no greatest element" {
  map %out[%o, %r] {
    %peak = reduce max over (%i < %n) : T {
      %v = load %x[%o, %i, %r] : T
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
    %squares = reduce add over (%i < %n) : T {
      %v = load %x[%b, %i] : T
      %centred = sub %v, %mean : T
      %square = mul %centred, %centred : T
      yield %square : T
    }
    %variance = div %squares, %count : T
    %padded = add %variance, %eps : T
    %deviation = sqrt %padded : T
    %one = constant 1 : T
    %scale = div %one, %deviation : T
    map %out[at %b, %i] {
      %v = load %x[%b, %i] : T
      %w = load %weight[%i] : T
      %shift = load %bias[%i] : T
      %centred = sub %v, %mean : T
      %normal = mul %centred, %scale : T
      %weighted = mul %normal, %w : T
      %y = add %weighted, %shift : T
      yield %y : T
    }
  }
}
