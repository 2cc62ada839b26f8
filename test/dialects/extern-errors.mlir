// RUN: opsmith-opt %s --split-input-file --verify-diagnostics

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'a b' cannot be a routine's symbol}}
  extern "a b" (out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{from 'lapack', or from one file}}
  extern "f" (out %x) from ""
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{expected 'lapack', or a library's file}}
  extern "f" (out %x) from blas
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{two symbols for float32}}
  extern T [f32 "f", f32 "g"] (out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{no symbol for float64, which 'T' may be}}
  extern T [f32 "f"] (out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'%o' is a list, is subscripted, or may be absent}}
  extern "f" (in %o, out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  %t = temp f16[%n]
  // expected-error @below {{'%t' is a temp, which holds halves in f32}}
  extern "f" (out %t)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'%x' does not end in 3 dimensions}}
  extern "f" (out %x rank 3)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'%a' is an input, which a routine may read}}
  extern "f" (inout %a)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'%x' is written, so it can be passed only once}}
  extern "f" (in %x, out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'%y' must have the dtype of '%h'}}
  extern "f" (in %h into %y)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'%x' has no values yet}}
  extern "f" (inout %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'n > 0' is not an expression of sizes}}
  extern "f" (%n > 0, out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'n' is not a condition on sizes}}
  extern "f" ("A" if %n else "B", out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'only' needs a symbol for each dtype}}
  extern "f" (1 only float, out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{the two texts must have one length}}
  extern "f" ("A" if %n > 0 else "BC", out %x) fortran
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'extern' is not defined for complex64}}
  extern "f" (1 : complex<f32>, out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'extern' is not defined for float32}}
  extern "f" (%n as f32, out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{at most 48 arguments}}
  extern "f" (1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, out %x)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'leading' must follow a tensor whose items are matrices}}
  extern "f" (out %y, leading)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'length' must follow a 'workspace'}}
  extern T [f32 "f", f64 "g"] (out %y, workspace T only [f32], length)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{takes a 'length'}}
  extern "f" (out %y, workspace T)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{a routine has one 'status'}}
  extern "f" (out %y, status value "a") -> status value "b"
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{expected a kind of failure}}
  extern "f" (out %y, status)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{the routine writes no tensor}}
  extern "f" (in %a)
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{a routine returns a 'status', or one element}}
  extern "f" () -> out %y
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{a routine's integer is i32 or i64}}
  extern "f" (out %y) integer i16
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{an 'extern' must be in the body of an op}}
  for (%i < %n) { extern "f" (out %y) }
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{a 'check' must be directly in an outermost 'for'}}
  map %y[%i] { %t = test %i < 1 check %t, value "a" %u = load %v[%i] : T yield %u : T }
}

// -----

opsmith.def @f<T: [f32, f64]>(%a: T[*%b, %n, %n], %v: T[%n], %h: f16[%n], %o: optional T[%n]) -> (%x: T[*%b, %n, %n], %y: T[%n]) {
  // expected-error @below {{'real<T>' is always T here, so write that}}
  %t = temp real<T>[%n]
}

// -----

opsmith.def @f<T: float>(%y: inout T[%n]) {
  // expected-error @below {{'complex<T>' is not defined for float16}}
  %t = temp complex<T>[%n]
}

// -----

// expected-error @below {{'%s' is of real<T>, so it must come after an input tensor of T}}
opsmith.def @f<T: complex>(%s: real<T>[%n], %y: inout T[%n]) {}

// -----

opsmith.def @f(%x: inout f32[%n]) {
  // expected-error @below {{'threaded' cannot follow 'serial'}}
  extern "f" (out %x) serial threaded
}

// -----

opsmith.def @f(%x: inout f32[%n]) {
  // expected-error @below {{'n' is not a condition on sizes}}
  extern "f" (inout %x) skip if %n
}
