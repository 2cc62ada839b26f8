// The forms of version 1 of the dialect.

opsmith.def @shift<T: any>(%x: T[*%batch, %n], %by: index = 1, *, %value: T = 0)
    -> (%out: T[*%batch, %n]) doc "Moves each row." "The rest is value." {
  map %out[%b, %i] {
    %v = load %x[%b, %i - %by] else %value : T
    yield %v : T
  }
}

opsmith.def @grid<T: [i32, f32] = f32>(%size: index[%h, %w] = [2, 3]) -> (%out: T[(%h, %w), %rest])
    require min(%h, %w) > 0 and not %h == 7 or %w >= 9, "{h} by {w} is " "no {{grid}}"
    let %rest = max(abs(-%w) ceildiv 2 - %h floordiv 2, %h mod 2) {
  map %out[(%i, %j), %r] {
    %place = eval %i * 10 + %j + %r
    %v = cast %place : index to T
    %is_low = test %j < %i or %j <= -1
    %minus = neg %v : T
    %w2 = select %is_low, %minus, %v : T
    yield %w2 : T
  }
}

opsmith.def @count<I: integer>(%bins: inout f32[%m], %ids: I[%n], %weights: optional f32[%n]) {
  scatter add %bins over (%i < %n) {
    %id = load %ids[%i] : I
    %bin = cast %id : I to index
    %weight = load %weights[%i] else 1 : f32
    put %weight at [%bin] else skip : f32
  }
}

opsmith.def @join<T: any>(%xs: list<%n, T[*%outer, each %size, *%inner]>, %axis: axis<%outer> = -1)
    -> (%out: T[*%outer, sum(%size), *%inner]) {
  map %out[%o, (%i, %j), %r] {
    %v = load %xs[%i][%o, %size - 1 - %j, %r] : T
    yield %v : T
  }
}

opsmith.def @ones(%sizes: list<%n, each %size>) -> (%out: list<%n, ui8[each %size]>) {
  map %out[%i][%j] {
    %one = constant 257 : ui8
    yield %one : ui8
  }
}

opsmith.def @raise<T: ordered>(%x: inout T[*%picked], %index: subscript<%x>, %to: T[broadcast *%picked] or T) {
  map %x[%p] {
    %old = load %x[%p] : T
    %floor = load %to[%p] : T
    %v = max %old, %floor : T
    yield %v : T
  }
}

opsmith.def private @span<T: real>(%x: T[%n], %scale: T) -> (%out: T[]) {
  map %out[] {
    %low, %high = reduce min, max over (%i < %n) : T, T {
      %v = load %x[%i] : T
      yield %v, %v : T, T
    }
    %gap = sub %high, %low : T
    %scaled = mul %gap, %scale : T
    yield %scaled : T
  }
}

opsmith.def @spans<T: float>(%x: T[%n]) -> (%out: T[]) when %n > 0 {
  call @span(%x, scale = 1) -> (%out)
}

opsmith.def @spans<T: float>(%x: T[%m, %n]) -> (%out: T[%m]) {
  for (%r < %m) {
    %roots = temp T[%n]
    map %roots[%i] {
      %v = load %x[%r, %i] : T
      %root = sqrt %v : T
      yield %root : T
    }
    call @span(%roots, 2) -> (%out[at %r])
  }
}

opsmith.def @gram<T: number>(%a: T[%n, %n], %c: broadcast T[%n, %n]) -> (%out: T[%n, %n]) {
  %square = temp T[%n, %n]
  call @matmul(%a, %a) -> (%square)
  map %out[%i, %j] {
    %u = load %square[%i, %j] : T
    %v = load %c[%i, %j] : T
    %sum = add %u, %v : T
    yield %sum : T
  }
}

opsmith.def @peak<T: inexact>(%x: T[%n]) -> (%out: real<T>[]) {
  map %out[] {
    %best = reduce from -inf over (%i < %n) : real<T> {
      %v = load %x[%i] : T
      %mirrored = conj %v : T
      %length = abs %mirrored : T
      %part = cast %length : T to real<T>
      yield %part : real<T>
    } combine (%a), (%b) {
      %above = compare gt %a, %b : real<T>
      %greater = select %above, %a, %b : real<T>
      yield %greater : real<T>
    }
    yield %best : real<T>
  }
}

opsmith.def @adler(%bytes: ui8[*%batch, %n]) -> (%sum: ui64[*%batch]) {
  extern "adler32" (1 : ui64, in %bytes, %n as ui32) -> out %sum from "libz.so.1"
}

opsmith.def @positive(%x: f32[%n]) {
  for (%i < %n) {
    %v = load %x[%i] : f32
    %zero = constant 0 : f32
    %holds = compare gt %v, %zero : f32
    check %holds, value "not positive"
  }
}
