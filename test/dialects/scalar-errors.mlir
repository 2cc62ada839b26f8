// RUN: opsmith-opt %s --split-input-file --verify-diagnostics --opsmith-expand-functions

opsmith.def @f(%v: f32) -> (%y: i64[]) {
  map %y[] {
    // expected-error @below {{'bitcast' needs dtypes of one width, but f32 has 32 bits and i64 has 64}}
    %bits = bitcast %v : f32 to i64
    yield %bits : i64
  }
}

// -----

opsmith.def @f<T: [f32, f64]>(%x: T[]) -> (%y: i32[]) {
  map %y[] {
    %v = load %x[] : T
    // expected-error @below {{'bitcast' needs dtypes of one width, but f64 has 64 bits and i32 has 32}}
    %bits = bitcast %v : T to i32
    yield %bits : i32
  }
}

// -----

opsmith.def @f(%v: i1) -> (%y: i8[]) {
  map %y[] {
    // expected-error @below {{'bitcast' is not defined for bool}}
    %bits = bitcast %v : i1 to i8
    yield %bits : i8
  }
}

// -----

opsmith.def @f<T: real>(%x: T[]) -> (%y: T[]) {
  map %y[] {
    %v = load %x[] : T
    // expected-error @below {{'xor' is not defined for float16, which 'T' may be}}
    %w = xor %v, %v : T
    yield %w : T
  }
}

// -----

opsmith.def @f(%v: i1) -> (%y: i1[]) {
  map %y[] {
    // expected-error @below {{'shl' is not defined for bool}}
    %w = shl %v, %v : i1
    yield %w : i1
  }
}

// -----

func.func @f(%x: f32) -> f32 {
  // expected-error @below {{names no scalar function of that many operands}}
  %y = opsmith.deferred "pow"(%x) : f32
  return %y : f32
}

// -----

func.func @f(%x: i32) -> i32 {
  // expected-error @below {{there is no deferred code for 'sin' of 'i32'}}
  %y = opsmith.deferred "sin"(%x) : i32
  return %y : i32
}
