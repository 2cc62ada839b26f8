// Scatters that a GPU has to invert in each of its ways.

opsmith.def @line<T: number>(%x: T[*%batch, %m, %n], %size: index, %a: index, %b: index, %c: index)
    -> (%out: T[*%batch, %size]) {
  scatter add %out from 0 over (%q < %batch, %i < %m, %j < %n) {
    %v = load %x[%q, %i, %j] : T
    put %v at [%q, %a * %i + %b * %j + %c] else skip : T
  }
}

// Three unknowns, and two subscripts that share them. The last value wins, so order shows.
opsmith.def @coupled<T: any>(%x: T[%l, %m, %n], %size: index, %a: index, %b: index, %c: index)
    -> (%out: T[%size, %size]) {
  scatter set %out from 0 over (%i < %l, %j < %m, %k < %n) {
    %v = load %x[%i, %j, %k] : T
    put %v at [%a * %i + %j - %k * %b + 3, %c * %j + %i] else skip : T
  }
}

// One unknown alone, into a target that keeps what is not reached.
opsmith.def @spaced<T: number>(%y: inout T[%m, %size], %x: T[%m, %n], %a: index, %c: index) {
  scatter mul %y over (%j < %n, %i < %m) {
    %v = load %x[%i, %j] : T
    put %v at [%i, %a * %j + %c] else skip : T
  }
}

opsmith.def @diagonal<T: ordered>(%x: T[*%batch, %n]) -> (%out: T[%n, (%n, 2)]) {
  scatter min %out from 1 over (%i < %n, %q < %batch) {
    %v = load %x[%q, %i] : T
    put %v at [%i, (%i, 1)] : T
  }
}

opsmith.def @everything<T: number>(%x: T[*%shape]) -> (%out: T[]) {
  scatter add %out from 0 over (%i < %shape) {
    %v = load %x[%i] : T
    put %v at [] : T
  }
}
