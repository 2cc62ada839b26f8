// Ops that use the corners of the language.

opsmith.def @reflect<T: any>(%x: T[*%batch, %n], %p: index) -> (%out: T[*%batch, %n + 2 * %p]) {
  map %out[%b, %i] {
    %last = eval %n - 1
    %v = load %x[%b, %last - abs(%last - abs(%i - %p))] : T
    yield %v : T
  }
}

opsmith.def @flip<T: any>(%x: T[%m, %n]) -> (%out: T[%m, %n]) {
  map %out[%i, %j] {
    %v = load %x[%i floordiv 2, %n - 1 - %j] : T
    yield %v : T
  }
}

opsmith.def @stencil<T: number>(%x: T[%m, %n]) -> (%out: T[%m, %n]) {
  map %out[%i, %j] {
    %left = load %x[%i, %j - 1] else 1 : T
    %right = load %x[%i, %j + 2] else 0 : T
    %above = load %x[%i - 1, %j] else %left : T
    %product = mul %left, %right : T
    %v = sub %product, %above : T
    yield %v : T
  }
}

opsmith.def @pairs<T: any>(%x: T[%m, (%n, 2)]) -> (%even: T[%m, %n], %odd: T[%n, %m]) {
  map %even[%i, %j], %odd[%j, %i] {
    %a = load %x[%i, (%j, 0)] : T
    %b = load %x[%i, 2 * %j + 1] : T
    yield %a, %b : T, T
  }
}

opsmith.def @axpy<T: number>(%y: inout T[*%s], %x: T[broadcast *%s], %a: T = 2) {
  map %y[%i] {
    %old = load %y[%i] : T
    %v = load %x[%i] : T
    %scaled = mul %v, %a : T
    %sum = add %old, %scaled : T
    yield %sum : T
  }
}

opsmith.def @larger<T: ordered>(%a: T[broadcast *%s], %b: T[broadcast *%s])
    -> (%most: T[*%s], %first: i1[*%s]) {
  map %most[%i], %first[%i] {
    %x = load %a[%i] : T
    %y = load %b[%i] : T
    %v = max %x, %y : T
    %wins = compare gt %x, %y : T
    yield %v, %wins : T, i1
  }
}

opsmith.def @pattern<T: real>(%m: index, %n: index) -> (%out: T[%m, %n]) {
  map %out[%i, %j] {
    %in_band = test (%j > 2 * %i and not %j >= 3 * %i + 9) or (%j - 7) mod 5 == 0
    %number = eval (%j - 2 * %i) ceildiv 3
    %v = cast %number : index to T
    %size = abs %v : T
    %negated = neg %size : T
    %chosen = select %in_band, %v, %negated : T
    yield %chosen : T
  }
}

opsmith.def @pool<T: ordered>(%x: T[*%batch, %n], %k: index) -> (%out: T[*%batch, %n floordiv %k]) {
  scatter max %out from -inf over (%b < %batch, %j < %k, %i < %n floordiv %k) {
    %v = load %x[%b, %i * %k + %j] : T
    put %v at [%b, %i] : T
  }
}

// The second statement adds to what the first one wrote.
opsmith.def @total<T: number>(%x: T[*%batch, %n]) -> (%out: T[%n]) {
  map %out[%i] {
    %one = constant 1 : T
    yield %one : T
  }
  scatter add %out over (%b < %batch, %i < %n) {
    %v = load %x[%b, %i] : T
    put %v at [%i] : T
  }
}

opsmith.def @last_wins<T: any>(%x: T[%n]) -> (%out: T[3]) {
  scatter set %out from 0 over (%i < %n) {
    %v = load %x[%i] : T
    put %v at [%i mod 3] : T
  }
}

opsmith.def @ratio<T: float>(%x: T[%n], %y: T[%n]) -> (%out: T[%n]) {
  map %out[%i] {
    %a = load %x[%i] : T
    %b = load %y[%i] : T
    %quotient = div %a, %b : T
    %least = min %quotient, %a : T
    yield %least : T
  }
}

// Its index counts as loaded, but the compiler can see that it is never negative.
opsmith.def @by_position<T: any>(%x: T[%n]) -> (%out: T[%n]) {
  map %out[%i] {
    %number = cast %i : index to i64
    %k = cast %number : i64 to index
    %v = load %x[%k] : T
    yield %v : T
  }
}
