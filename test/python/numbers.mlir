// Ops for test_numbers.py.

opsmith.def @plus_300<T: number>(%x: T[%n]) -> (%y: T[%n]) {
  map %y[%i] { %v = load %x[%i] : T  %c = constant 300 : T  %s = add %v, %c : T  yield %s : T }
}

opsmith.def @shift_in_minus_one<T: any>(%x: T[%n]) -> (%y: T[%n]) {
  map %y[%i] { %v = load %x[%i - 1] else -1 : T  yield %v : T }
}

opsmith.def @fill_70000<T: number>(%x: inout T[%n]) {
  call @fill(%x, 70000)
}

opsmith.def @fill_0xff<T: number>(%x: inout T[%n]) {
  map %x[%i] { %c = constant 0xFF : T  yield %c : T }
}

opsmith.def @halve_size<T: [i32, complex<f32>]>(%x: T[]) -> (%y: real<T>[]) {
  map %y[] { %c = constant 0.5 : real<T>  yield %c : real<T> }
}

opsmith.def @assign<A: any, B: any>(%to: inout A[%n], %from: B[%n]) {
  call @copy(%to, %from)
}

opsmith.def @compare_products<T: float>(%x: T[%n], %y: T[%n], %z: T[%n], %s: T)
    -> (%equal: i1[%n], %less: i1[%n], %is_scalar: i1[%n], %is_nonzero: i1[%n]) {
  map %equal[%i], %less[%i], %is_scalar[%i], %is_nonzero[%i] {
    %u = load %x[%i] : T
    %v = load %y[%i] : T
    %w = load %z[%i] : T
    %uv = mul %u, %v : T
    %a = compare eq %uv, %w : T
    %b = compare lt %uv, %w : T
    %c = compare eq %u, %s : T
    %d = cast %uv : T to i1
    yield %a, %b, %c, %d : i1, i1, i1, i1
  }
}

opsmith.def @divide(%d: i64[%n]) -> (%floor: i64[%n], %rest: i64[%n]) {
  map %floor[%i], %rest[%i] {
    %v = load %d[%i] : i64
    %k = cast %v : i64 to index
    %q = eval 9 floordiv %k
    %r = eval 9 mod %k
    %a = cast %q : index to i64
    %b = cast %r : index to i64
    yield %a, %b : i64, i64
  }
}

opsmith.def @repeat(%x: i64[%m], %times: i64[], %n: index) -> (%y: i64[%n]) {
  map %y[%i] {
    %t = load %times[] : i64
    %k = cast %t : i64 to index
    %v = load %x[%i floordiv %k] else 0 : i64
    yield %v : i64
  }
}

opsmith.def @divide_clamped(%d: inout i64[%n]) {
  map %d[%i] {
    %v = load %d[%i] : i64
    %k = cast %v : i64 to index
    %q = eval 9 floordiv max(%k, 1)
    %y = cast %q : index to i64
    yield %y : i64
  }
}
