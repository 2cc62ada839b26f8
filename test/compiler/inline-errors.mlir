// RUN: opsmith-opt %s --split-input-file --verify-diagnostics --opsmith-inline

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{there is no op 'blend', here or among the standard ops}}
  call @blend(%x) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{'f' would call itself}}
  call @f(%x, %v, 1) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{'%x' is missing}}
  call @mv(%x) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{there are too many arguments}}
  call @mv(%x, %v, 1) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{it has no parameter 'z'}}
  call @mv(%x, z = %v) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{'%a' is given twice}}
  call @mv(%x, a = %v) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{it has 1 result(s), and the call has 0}}
  call @mv(%x, %v)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{'%a' is T[m, k], which [n] may not fit}}
  call @mv(%v, %v) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{'%x' must be a tensor}}
  call @mv(%x, 1) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{'%out' is written, and the caller's '%v' is an input}}
  call @mv(%x, %v) -> (%v)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{which is written; use a temp}}
  call @mv(%x, %y) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{needs a constant axis that is in range}}
  call @sum(%x, 2) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{must have the same dimensions in '*batch'}}
  call @layer_norm(%x, %v, %v) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{'%alpha' must be a number, or a scalar}}
  call @addmv(%v, %x, %v, alpha = %k + 1) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{'%n' must be an index}}
  call @eye(0.5) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{is a list or a subscript}}
  call @stack(%x) -> (%y)
}

// -----

opsmith.def @f<T: real>(%x: T[%n]) -> (%y: T[%n]) {
  // expected-error @below {{does not take every dtype that T may be}}
  call @softmax(%x) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%n]) -> (%y: f64[%n]) {
  // expected-error @below {{'%out' must be of f32, got f64}}
  call @softmax(%x) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%n], %v: optional f32[%n]) -> (%y: f32[]) {
  // expected-error @below {{'%y' is required, and '%v' may be left out}}
  call @dot(%x, %v) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%m, %n], %v: f32[%n], %k: index) -> (%y: f32[%m]) {
  // expected-error @below {{must be made of sizes}}
  for (%i < %m) { call @eye(%i + 1) -> (%y[at %i]) }
}

// -----

opsmith.def @g(%x: f32[%n]) -> (%y: f32[]) when %n > 0 {
  call @sum(%x, 0) -> (%y)
}

opsmith.def @f(%x: f32[%n]) -> (%y: f32[]) {
  // expected-error @below {{it has a 'when'}}
  call @g(%x) -> (%y)
}

// -----

// A host would get the first for some sizes.
opsmith.def @g(%x: inout f32[%n]) when %n > 3 {}
opsmith.def @g(%x: inout f32[%n]) {}

opsmith.def @f(%x: inout f32[%n]) {
  // expected-error @below {{it has a 'when'}}
  call @g(%x)
}

// -----

opsmith.def @g(%x: inout f32[%n]) {}
opsmith.def @g<T: float>(%x: inout T[%n]) {}

opsmith.def @f<T: float>(%x: inout T[%n]) {
  // expected-error @below {{does not take every dtype that T may be}}
  call @g(%x)
}

// -----

opsmith.def @g(%x: inout f32[%n]) {}
opsmith.def @g(%x: inout f32[*%any]) {}

opsmith.def @f(%x: inout f32[*%batch]) {
  // expected-error @below {{may not fit}}
  call @g(%x)
}

// -----

// In a flat index, the end of a row would run into the next.
opsmith.def @shift(%x: f32[(%h, %w)], %w: index) -> (%y: f32[%h, %w]) require %w > 0, "no width" {
  map %y[%i, %j] {
    %v = load %x[(%i, %j + 1)] else 0 : f32
    yield %v : f32
  }
}

opsmith.def @f(%x: f32[6]) -> (%y: f32[2, 3]) {
  // expected-error @below {{so declare that dimension of the caller's tensor with 2 factors too}}
  call @shift(%x, 3) -> (%y)
}

// -----

opsmith.def @f(%x: f32[%c, %h, %w], %k: f32[%f, %c, 1, 1]) -> (%y: f32[%f, %h, %w]) {
  // expected-error @below {{'%out' is indexed by the factors}}
  call @conv2d(%x, %k) -> (%y)
}

// -----

opsmith.def @shift(%x: broadcast f32[%n], %y: inout f32[%n]) {
  map %y[%i] {
    %v = load %x[%i + 1] else 0 : f32
    yield %v : f32
  }
}

opsmith.def @f(%x: f32[1], %y: inout f32[%n]) {
  // expected-error @below {{where its index is computed}}
  call @shift(%x, %y)
}
