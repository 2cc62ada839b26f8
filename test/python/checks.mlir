opsmith.def @assert_digits<T: real>(%x: T[*%batch, %n]) {
  for (%b < %batch, %i < %n) {
    %v = load %x[%b, %i] : T
    %zero = constant 0 : T
    %nine = constant 9 : T
    %is_natural = compare ge %v, %zero : T
    check %is_natural, value "x is {negative}"
    %is_small = compare le %v, %nine : T
    check %is_small, linalg "x is large"
  }
}

opsmith.def @shares<T: float>(%x: T[%m, %n]) -> (%out: T[%m, %n]) {
  %totals = temp T[%m]
  call @sum(%x, 1) -> (%totals)
  for (%i < %m) {
    %peak = reduce max over (%j < %n) : T {
      %v = load %x[%i, %j] : T
      yield %v : T
    }
    %total = load %totals[%i] : T
    %holds = compare le %peak, %total : T
    check %holds, value "an element outweighs its row"
  }
  map %out[%i, %j] {
    %v = load %x[%i, %j] : T
    %total = load %totals[%i] : T
    %share = div %v, %total : T
    yield %share : T
  }
}

opsmith.def @of_complex<T: complex>(%x: T[%n], %y: T[%n])
    -> (%size: real<T>[%n], %quotient: T[%n], %logarithm: T[%n], %conjugate: T[%n]) {
  map %size[%i], %quotient[%i], %logarithm[%i], %conjugate[%i] {
    %u = load %x[%i] : T
    %v = load %y[%i] : T
    %a = abs %u : T
    %r = cast %a : T to real<T>
    %q = div %u, %v : T
    %l = log %u : T
    %c = conj %u : T
    yield %r, %q, %l, %c : real<T>, T, T, T
  }
}

opsmith.def @widen<T: [f32, f64, complex<f32>]>(%x: T[%n], %y: real<T>[%n], %scale: real<T> = 1)
    -> (%z: complex<T>[%n]) {
  map %z[%i] {
    %u = load %x[%i] : T
    %real = cast %u : T to real<T>
    %v = load %y[%i] : real<T>
    %eps = epsilon : real<T>
    %small = mul %v, %eps : real<T>
    %imaginary = mul %small, %scale : real<T>
    %both = complex %real, %imaginary : real<T>
    yield %both : complex<T>
  }
}

opsmith.def @widen_real<T: [f32, f64]>(%x: T[%n]) -> (%z: complex<T>[%n]) {
  call @widen(%x, %x, 2) -> (%z)
}

opsmith.def @assert_true(%x: i1[]) {
  for () {
    %v = load %x[] : i1
    check %v, value "x is false"
  }
}

opsmith.def @pick(%x: f32[%n], %place: i32[]) -> (%out: f32[]) {
  map %out[] {
    %loaded = load %place[] : i32
    %i = cast %loaded : i32 to index
    %v = load %x[%i] : f32
    yield %v : f32
  }
}
